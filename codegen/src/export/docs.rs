//! What Rust's own attributes add to a declaration.

use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Lit, Meta, Token};

use super::types::ungrouped;
use crate::model::Decl;

/// Carries over the doc comment and `#[deprecated]`.
pub(super) fn annotate(decl: &mut Decl, attributes: &[Attribute]) {
    (decl.doc, decl.deprecated) = (doc(attributes), deprecation(attributes));
}

fn string(meta: &Meta) -> Option<String> {
    text(meta.require_name_value().ok()?.value.clone())
}

/// The text of a literal, or of the macros that other macros write their docs with.
fn text(expression: Expr) -> Option<String> {
    match ungrouped(expression) {
        Expr::Lit(it) => match it.lit {
            Lit::Str(it) => Some(it.value()),
            Lit::Char(it) => Some(it.value().into()),
            Lit::Int(it) => Some(it.base10_digits().into()),
            Lit::Float(it) => Some(it.base10_digits().into()),
            Lit::Bool(it) => Some(it.value.to_string()),
            _ => None,
        },
        Expr::Macro(it) => match it.mac.path.segments.last()?.ident.to_string().as_str() {
            "stringify" => Some(it.mac.tokens.to_string()),
            "concat" => {
                let parser = Punctuated::<Expr, Token![,]>::parse_terminated;
                let parts = it.mac.parse_body_with(parser).ok()?;
                parts.into_iter().map(text).collect()
            }
            _ => None,
        },
        _ => None,
    }
}

/// A `/** */` comment without the star that may start each line after its first.
fn unstarred(comment: String) -> String {
    let Some((first, rest)) = comment.trim_end().split_once('\n') else {
        return comment;
    };
    let rest = rest.lines().map(|it| it.trim_start().strip_prefix('*'));
    let lines: Option<Vec<_>> = std::iter::once(Some(first)).chain(rest).collect();
    lines.map(|it| it.join("\n")).unwrap_or(comment)
}

fn doc(attributes: &[Attribute]) -> String {
    let comments = attributes.iter().filter(|it| it.path().is_ident("doc"));
    let comments = comments.filter_map(|it| string(&it.meta)).map(unstarred);
    let text = comments.collect::<Vec<_>>().join("\n");
    let lines = text.lines().map(|it| it.strip_prefix(' ').unwrap_or(it));
    lines.collect::<Vec<_>>().join("\n").trim().to_owned()
}

fn deprecation(attributes: &[Attribute]) -> Option<String> {
    let attribute = attributes
        .iter()
        .find(|it| it.path().is_ident("deprecated"))?;
    let note = || {
        let parser = Punctuated::<Meta, Token![,]>::parse_terminated;
        let parts = attribute.parse_args_with(parser).ok()?;
        string(parts.iter().find(|it| it.path().is_ident("note"))?)
    };
    Some(string(&attribute.meta).or_else(note).unwrap_or_default())
}
