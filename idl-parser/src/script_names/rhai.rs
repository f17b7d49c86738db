//! Rhai's reserved names, from the tokenizer of Rhai 1.27.

use super::Position;

/// None of these parses after `.` or `::`, except `call`, `curry`, `is_shared` and `type_of` as
/// methods, and the engine answers those itself.
const KEYWORDS: &[&str] = &[
    "Fn",
    "as",
    "async",
    "await",
    "break",
    "call",
    "case",
    "catch",
    "const",
    "continue",
    "curry",
    "debug",
    "default",
    "do",
    "else",
    "eval",
    "export",
    "false",
    "fn",
    "for",
    "go",
    "goto",
    "if",
    "import",
    "in",
    "is",
    "is_def_fn",
    "is_def_var",
    "is_shared",
    "let",
    "loop",
    "match",
    "module",
    "new",
    "nil",
    "null",
    "package",
    "print",
    "private",
    "protected",
    "public",
    "return",
    "shared",
    "spawn",
    "static",
    "super",
    "switch",
    "sync",
    "this",
    "thread",
    "throw",
    "true",
    "try",
    "type_of",
    "until",
    "use",
    "var",
    "void",
    "while",
    "with",
    "yield",
];

pub(super) fn is_reserved(name: &str, position: Position) -> bool {
    KEYWORDS.contains(&name)
        || matches!(
            (position, name),
            (Position::ClassMember, "init" | "extend" | "base" | "create")
                | (Position::TopLevelModule, "global")
        )
}
