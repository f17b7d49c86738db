//! Python's reserved names.

use super::Position;

/// Soft keywords, such as `match` and `type`, are ordinary names.
const KEYWORDS: &[&str] = &[
    "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue",
    "def", "del", "elif", "else", "except", "finally", "for", "from", "global", "if", "import",
    "in", "is", "lambda", "nonlocal", "not", "or", "pass", "raise", "return", "try", "while",
    "with", "yield",
];

pub(super) fn is_reserved(name: &str, position: Position) -> bool {
    KEYWORDS.contains(&name)
        || (matches!(position, Position::EnumValue | Position::Flag) && enum_rejects(name))
}

/// `enum.Enum` refuses `mro` and `_sunder_` names as members.
fn enum_rejects(name: &str) -> bool {
    name == "mro" || (name.starts_with('_') && name.ends_with('_') && !name.ends_with("__"))
}
