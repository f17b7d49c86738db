//! Tokens and attributes as text.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Attribute;

/// Attributes that change nothing for a user.
const UNSEEN: &[&str] = &[
    "allow",
    "cold",
    "diagnostic",
    "doc",
    "expect",
    "inline",
    "macro_export",
    "warn",
];

/// Gives a path the name that users know it by.
pub type Rename<'a> = &'a dyn Fn(&[String]) -> String;

pub fn is_hidden(all: &[Attribute]) -> bool {
    all.iter().any(|it| plain(&it.meta) == "doc(hidden)")
}

fn joined(all: &[Attribute], keep: impl Fn(&str) -> bool) -> String {
    let kept = (all.iter()).filter(|it| keep(&it.path().segments[0].ident.to_string()));
    kept.map(|it| format!("#[{}] ", plain(&it.meta))).collect()
}

pub fn gates(all: &[Attribute]) -> String {
    joined(all, |name| name == "cfg")
}

pub fn attributes(all: &[Attribute]) -> String {
    joined(all, |name| !UNSEEN.contains(&name))
}

/// `tokens` on one line, as they are written.
pub fn plain(tokens: impl ToTokens) -> String {
    line(tokens.into_token_stream(), &|path| path.join("::"))
}

/// `tokens` on one line, with each path renamed, and without the commas that a line break adds.
pub fn line(tokens: TokenStream, rename: Rename<'_>) -> String {
    let tokens = Vec::from_iter(tokens);
    let is = |at: usize, mark| matches!(tokens.get(at), Some(TokenTree::Punct(it)) if it.as_char() == mark);
    let (mut text, mut at) = (String::new(), 0);
    while let Some(token) = tokens.get(at) {
        let is_path = !text.ends_with(['\'', '$']) && !text.ends_with("::");
        let ends_word = text.ends_with(|it: char| it.is_alphanumeric() || "_>)*".contains(it));
        let gap = if ends_word { " " } else { "" };
        at += 1;
        match token {
            TokenTree::Ident(first) => {
                let mut path = vec![first.to_string()];
                while is(at, ':')
                    && is(at + 1, ':')
                    && let Some(TokenTree::Ident(next)) = tokens.get(at + 2)
                {
                    path.push(next.to_string());
                    at += 3;
                }
                // A lone name in lower case is a keyword, a parameter or the item's own.
                let is_type = path.len() > 1 || path[0].starts_with(char::is_uppercase);
                let name = if is_path && is_type {
                    rename(&path)
                } else {
                    path.join("::")
                };
                let space = ["for", "mut"].contains(&&*name) && !is(at, '<');
                text += &format!("{gap}{name}{}", if space { " " } else { "" });
            }
            TokenTree::Literal(it) => text += &format!("{gap}{it}"),
            TokenTree::Group(it) => {
                let inner = line(it.stream(), rename);
                text += &match it.delimiter() {
                    Delimiter::Parenthesis => format!("({inner})"),
                    Delimiter::Bracket => format!("[{inner}]"),
                    Delimiter::Brace | Delimiter::None => format!(" {{ {inner} }}"),
                };
            }
            TokenTree::Punct(it) => match it.as_char() {
                ',' if at == tokens.len() || is(at, '>') => {}
                mark @ (':' | '-' | '=') if is(at, if mark == ':' { ':' } else { '>' }) => {
                    text += &if mark == ':' {
                        "::".into()
                    } else {
                        format!(" {mark}> ")
                    };
                    at += 1;
                }
                mark @ (',' | ':' | ';') => text += &format!("{mark} "),
                mark @ ('=' | '+') => text += &format!(" {mark} "),
                '$' => text += &format!("{gap}$"),
                mark => text.push(mark),
            },
        }
    }
    text.trim().to_owned()
}
