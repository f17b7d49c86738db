//! Lua's reserved names.

use super::Position;

const KEYWORDS: &[&str] = &[
    "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "goto", "if", "in",
    "local", "nil", "not", "or", "repeat", "return", "then", "true", "until", "while",
];

pub(super) fn is_reserved(name: &str, position: Position) -> bool {
    KEYWORDS.contains(&name)
        || (position == Position::ClassMember && matches!(name, "init" | "extend"))
}
