//! Makes glue safe to put among the user's own items.
//!
//! Glue is written with short names, for a module of its own. A macro has no such module, and an
//! import could hide the user's `Result` or `Value`, so here each name becomes a whole path.

use proc_macro2::{Delimiter, Group, Spacing, Span, TokenStream, TokenTree};
use quote::quote;

/// `glue` with absolute paths and local variables of its own. The user's tokens stay as they are.
pub(super) fn isolate(glue: TokenStream) -> TokenStream {
    let tokens: Vec<_> = glue.into_iter().collect();
    let mut isolated = TokenStream::new();
    for (at, token) in tokens.iter().enumerate() {
        let (before, after) = (&tokens[..at], &tokens[at + 1..]);
        match token {
            TokenTree::Group(it) if it.delimiter() == Delimiter::None => {
                isolated.extend(it.stream());
            }
            TokenTree::Group(it) => {
                let group = Group::new(it.delimiter(), isolate(it.stream()));
                isolated.extend([TokenTree::from(group)]);
            }
            TokenTree::Ident(it) => {
                let path = absolute(&it.to_string(), after).filter(|_| !is_qualified(before));
                let mut own = it.clone();
                own.set_span(it.span().resolved_at(Span::mixed_site()));
                isolated.extend(path.unwrap_or_else(|| quote!(#own)));
            }
            _ => isolated.extend([token.clone()]),
        }
    }
    isolated
}

fn starts_separator(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(it) if it.as_char() == ':' && it.spacing() == Spacing::Joint)
}

/// Whether a name after these tokens is a member or a declaration, and so is not looked up.
fn is_qualified(before: &[TokenTree]) -> bool {
    match before {
        [.., first, _] if starts_separator(first) => true,
        [.., TokenTree::Punct(it)] => it.as_char() == '.',
        [.., TokenTree::Ident(it)] => it == "fn",
        _ => false,
    }
}

fn absolute(name: &str, after: &[TokenTree]) -> Option<TokenStream> {
    let is_module = after.first().is_some_and(starts_separator);
    let is_called = matches!(after.first(), Some(TokenTree::Group(_)));
    let follows =
        |mark| matches!(after.first(), Some(TokenTree::Punct(it)) if it.as_char() == mark);
    let prefix = match name {
        // A field of the user's.
        _ if follows(':') && !is_module => return None,
        "matches" if follows('!') => quote!(::std),
        "p" if is_module => return Some(quote!(::yaga::__private)),
        "std" if is_module => quote!(),
        "tag" if is_module => quote!(::yaga::__private),
        "about" if is_called => quote!(::yaga::__private),
        "Handle" | "Language" | "Object" | "Result" | "Value" => quote!(::yaga),
        "Some" | "None" => quote!(::std::option::Option),
        "Ok" => quote!(::std::result::Result),
        "AsMut" | "AsRef" | "From" => quote!(::std::convert),
        "Fn" => quote!(::std::ops),
        "Sized" => quote!(::std::marker),
        "Option" => quote!(::std::option),
        "Box" => quote!(::std::boxed),
        "String" | "ToString" => quote!(::std::string),
        "Default" => quote!(::std::default),
        _ => return None,
    };
    let name = super::text::ident(name);
    Some(quote!(#prefix::#name))
}
