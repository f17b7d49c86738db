//! Recognises Rust and C++ in a statement that does not parse, and gives the IDL's way to say it.

use crate::lexer::{Kind, Token};

/// `at` is the token that does not fit.
pub(super) fn advice(tokens: &[Token], at: usize) -> Option<&'static str> {
    let text = |index: Option<usize>| {
        index
            .and_then(|it| tokens.get(it))
            .map_or("", |it| &*it.text)
    };
    let (before, found) = (text(at.checked_sub(1)), text(Some(at)));
    let is_word = |index: usize| tokens.get(index).is_some_and(|it| it.kind == Kind::Word);
    Some(match (text(Some(0)), before, found) {
        ("pub", ..) | ("public" | "private" | "protected", _, ":") => {
            "scripts see all that the IDL declares, so leave out what is private"
        }
        ("fn", ..) => "the result and the types come first, as in `void heal(int32_t amount);`",
        (_, "Vec" | "VecDeque" | "vector" | "list" | "List" | "array", "<") | (_, "[", "]") => {
            "a list is `sequence<T>`, and an array has a length, as in `float weights[4]`"
        }
        (_, "HashMap" | "BTreeMap" | "unordered_map", "<") => "a map is `map<K, V>`",
        (_, "Handle" | "Box" | "Rc" | "Arc" | "shared_ptr" | "unique_ptr", "<") => {
            "write the type alone: a class or an interface is already a reference"
        }
        (_, "(" | ",", "const") | (_, _, "&") => {
            "write the type alone: the Rust function chooses whether to take a reference"
        }
        ("case" | "default" | "struct" | "class" | "interface" | "enum" | "union", ..) => {
            return None;
        }
        (_, _, ":") if is_word(at.checked_sub(1)?) && is_word(at + 1) => {
            "the type comes before the name, as in `float speed`"
        }
        _ => return None,
    })
}
