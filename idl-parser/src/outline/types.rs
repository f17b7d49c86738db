//! Types and values as text.

use std::fmt::Write;

use super::names::{Role, Scopes, identifier};
use super::{Kind, Node};

/// Whether a character would break a line, or change how the text around it looks.
pub(super) fn is_hidden(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub(super) fn quoted(text: &str, quote: char) -> String {
    let mut literal = String::from(quote);
    for letter in text.chars() {
        match letter {
            '\n' => literal.push_str("\\n"),
            '\t' => literal.push_str("\\t"),
            _ if letter == quote || letter == '\\' => literal.extend(['\\', letter]),
            _ if is_hidden(letter) => drop(write!(literal, "\\u{:04x}", u32::from(letter))),
            _ => literal.push(letter),
        }
    }
    literal.push(quote);
    literal
}

/// Keeps in review what the IDL cannot say.
pub(super) fn remark(text: &str) -> String {
    let text = text.replace("*/", "* /").replace(is_hidden, " ");
    format!("/* {text} */")
}

fn is(ty: &Node, word: &str) -> bool {
    ty.kind == Kind::BuiltIn && ty.text == word
}

/// `ty` without its `optional`s and its limits.
fn content(ty: &Node) -> &Node {
    match &ty.children[..] {
        [inner] if is(ty, "optional") || ty.kind == Kind::Limited => content(inner),
        _ => ty,
    }
}

impl Scopes<'_> {
    /// A type, and the array lengths that go after the name that it declares.
    pub fn declared_type(&self, ty: &Node) -> (String, String) {
        let parts = || Vec::from_iter(ty.children.iter().map(|it| self.ty(it)));
        match ty.kind {
            Kind::Named => (self.reference(&ty.text), String::new()),
            Kind::Bits => self.declared_type(&ty.children[0]),
            Kind::Array => {
                let (element, lengths) = self.declared_type(&ty.children[0]);
                (element, format!("[{}]{lengths}", ty.text))
            }
            Kind::Limited => (format!("@{} {}", ty.text, parts().concat()), String::new()),
            Kind::Several => (format!("tuple<{}>", parts().join(", ")), String::new()),
            _ if is(ty, "optional") && is(&ty.children[0], "optional") => {
                self.declared_type(&ty.children[0])
            }
            _ if ty.children.is_empty() => (ty.text.clone(), String::new()),
            _ => {
                let mut parts = parts();
                if (is(ty, "sequence") || is(ty, "buffer")) && parts[0] == "uint8_t" {
                    parts[0] = "octet".into();
                }
                (format!("{}<{}>", ty.text, parts.join(", ")), String::new())
            }
        }
    }

    pub fn ty(&self, ty: &Node) -> String {
        let (element, lengths) = self.declared_type(ty);
        element + &lengths
    }
}

/// The types whose values are written as a list.
const LISTED: [&str; 5] = ["sequence", "set", "buffer", "tuple", "range"];

/// A value of the type `ty`, unless the IDL cannot write it.
pub(super) fn value(it: &Node, ty: &Node) -> Option<String> {
    if (it.kind, &*it.text) == (Kind::Literal, "null") {
        return is(ty, "optional").then(|| "null".into());
    }
    let ty = content(ty);
    match it.kind {
        _ if is(ty, "any") || is(ty, "object") => None,
        Kind::Literal if is(ty, "float") || is(ty, "double") => {
            let number: f64 = it.text.parse().ok()?;
            if number.is_nan() {
                return Some("nan".into());
            }
            let text = match is(ty, "float") {
                true => format!("{:?}", number as f32),
                false => format!("{number:?}"),
            };
            // As an integer, a negative zero would lose its sign.
            let whole = text.strip_suffix(".0").filter(|it| *it != "-0");
            Some(whole.unwrap_or(&text).to_owned())
        }
        Kind::Literal if ty.kind != Kind::Named => Some(it.text.clone()),
        Kind::Text if is(ty, "char") => Some(quoted(&it.text, '\'')),
        Kind::Text if is(ty, "string") || is(ty, "path") => Some(quoted(&it.text, '"')),
        Kind::Text if ty.has(Kind::Word, "enum") => Some(identifier(&it.text, Role::Value)),
        Kind::Entries if it.children.is_empty() => Some("0".into()),
        Kind::Entries => {
            let names = it.children.iter();
            let names = Vec::from_iter(names.map(|it| identifier(&it.text, Role::Value)));
            Some(names.join(" | "))
        }
        Kind::List if ty.kind == Kind::Array || LISTED.iter().any(|it| is(ty, it)) => {
            let part = |at| ty.children.get(if is(ty, "tuple") { at } else { 0 });
            let items = it.children.iter().enumerate();
            let items = items.map(|(at, it)| value(it, part(at)?));
            let items = items.collect::<Option<Vec<_>>>()?;
            Some(format!("{{{}}}", items.join(", ")))
        }
        _ => None,
    }
}

/// A value for a reader, whether or not the IDL can write it.
pub(super) fn shown(it: &Node) -> String {
    let parts = Vec::from_iter(it.children.iter().map(shown));
    match it.kind {
        Kind::Text => quoted(&it.text, '"'),
        Kind::Entries => parts.join(" | "),
        Kind::List => format!("{{{}}}", parts.join(", ")),
        _ => it.text.clone(),
    }
}
