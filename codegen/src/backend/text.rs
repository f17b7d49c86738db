//! Names, comments and layout.

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::quote;

use crate::model::Decl;

/// Starts a doc comment that is to become a plain one, since tokens cannot hold those. No text
/// of the user's can imitate it: docs have no control characters, and strings escape them.
const PLAIN_COMMENT: &str = "\u{1}";

/// The text of a file that holds `items`.
pub(super) fn format(items: TokenStream) -> String {
    let code = pretty(items);
    format!("{}\n\n{code}", super::BANNER)
}

pub(crate) fn pretty(items: TokenStream) -> String {
    let file = syn::parse2(items).expect("the backend writes valid Rust");
    let code = prettyplease::unparse(&file).replace(&format!("///{PLAIN_COMMENT}"), "// ");
    separate_items(&repeat_origins(&join_type_arguments(&code)))
}

/// An expression, on one line.
pub(super) fn expression(tokens: &TokenStream) -> String {
    one_line(quote!(const X: X = #tokens;))
}

/// A type, on one line.
pub(super) fn type_name(tokens: &TokenStream) -> String {
    one_line(quote!(type X = #tokens;))
}

/// What follows the `=` of `item`.
fn one_line(item: TokenStream) -> String {
    let mut text = String::new();
    for line in pretty(item).lines().map(str::trim_start) {
        if line.starts_with([')', ']', '>']) {
            text.truncate(text.trim_end_matches(',').len());
        } else if !line.starts_with('.') && !text.ends_with(['(', '[', '<']) {
            text.push(' ');
        }
        text.push_str(line);
    }
    let value = text.split_once("= ").and_then(|it| it.1.strip_suffix(';'));
    value.expect("the item has a value").to_owned()
}

/// prettyplease gives each argument of a `::<..>` a line of its own whenever the call is long.
fn join_type_arguments(code: &str) -> String {
    let (mut text, mut depth) = (String::with_capacity(code.len()), 0_usize);
    for line in code.lines() {
        let content = line.trim_start();
        if depth > 0 && content.starts_with(['>', ')']) {
            text.truncate(text.trim_end_matches([',', ' ']).len());
            depth -= usize::from(content.starts_with('>'));
        }
        let is_continued = !text.is_empty() && !text.ends_with('\n');
        text.push_str(if is_continued { content } else { line });
        let opener = if depth == 0 { "::<" } else { "<" };
        depth += usize::from(content.ends_with(opener) && !content.starts_with("//"));
        match depth {
            0 => text.push('\n'),
            _ if !content.ends_with(['<', '(']) => text.push(' '),
            _ => {}
        }
    }
    text
}

/// The compiler shows only the line that is wrong, so each line that can disagree with the user's
/// Rust ends with the file and line of the [`origin`] above it.
fn repeat_origins(code: &str) -> String {
    const SUSPECTS: [&str; 9] = [
        "call.arg",
        ".pass()",
        "result",
        "Stored",
        "&it.",
        "type Rust",
        "Upcast",
        "new",
        "value",
    ];
    let (mut text, mut origin) = (String::with_capacity(code.len()), None);
    for line in code.lines() {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        text.push_str(line);
        origin.take_if(|&mut (_, within)| indent < within);
        if let Some(comment) = content.strip_prefix("// ") {
            origin = comment.split_once(": ").map(|it| (it.0, indent));
        } else if let Some((place, _)) = origin
            && SUSPECTS.iter().any(|it| content.contains(it))
        {
            text.extend([" // ", place]);
        }
        text.push('\n');
    }
    text
}

/// prettyplease leaves no line between items.
fn separate_items(code: &str) -> String {
    const STARTS: [&str; 6] = ["#[", "///", "pub", "impl", "fn ", "p::inventory"];
    let (mut text, mut ended) = (String::with_capacity(code.len()), false);
    for line in code.lines() {
        let content = line.trim_start();
        if ended && STARTS.iter().any(|it| content.starts_with(it)) {
            text.push('\n');
        }
        ended = content.ends_with(['}', ';']) && !content.starts_with("//");
        text.extend([line, "\n"]);
    }
    text
}

/// An identifier that may start with `r#`.
pub(super) fn ident(name: &str) -> Ident {
    match name.strip_prefix("r#") {
        Some(keyword) => Ident::new_raw(keyword, Span::call_site()),
        // A crate of an older edition may use this name bare, but our tokens are of ours.
        None if name == "gen" => Ident::new_raw(name, Span::call_site()),
        None => Ident::new(name, Span::call_site()),
    }
}

/// A field's name, or its index in a tuple.
pub(super) fn member(name: &str) -> syn::Member {
    name.parse::<usize>()
        .map_or_else(|_| ident(name).into(), Into::into)
}

pub(super) fn number(value: usize) -> Literal {
    Literal::usize_unsuffixed(value)
}

/// An included file cannot have inner attributes, so each of its items carries this.
pub(super) fn allow() -> TokenStream {
    quote!(#[allow(warnings, unused, missing_docs, clippy::all, clippy::pedantic)])
}

/// The comment that leads from a compiler's error to the IDL.
pub(super) fn origin(decl: &Decl, shown: &str) -> TokenStream {
    if decl.location.file.is_empty() {
        // It is the user's own Rust, where the compiler points by itself.
        return TokenStream::new();
    }
    let text = format!("{PLAIN_COMMENT}{}: {}", place(decl), declaration(shown));
    quote!(#[doc = #text])
}

/// A declaration's file and line.
pub(super) fn place(decl: &Decl) -> String {
    let (file, line) = (&decl.location.file, decl.location.line);
    format!("{file}:{line}")
}

/// As much of a declaration as a comment shows.
pub(super) fn declaration(text: &str) -> &str {
    &text[..text.floor_char_boundary(200)]
}

/// A declaration's doc comment, as rustdoc.
pub(super) fn docs(decl: &Decl) -> TokenStream {
    let doc = &decl.doc;
    // Rustdoc would run a fenced or indented block as a test.
    let has_block = ["```", "~~~", "    "].iter().any(|it| doc.contains(it));
    let mut lines: Vec<_> = doc.lines().map(|it| format!(" {it}")).collect();
    if has_block {
        let longest = doc.split(|it| it != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        lines.insert(0, format!(" {fence}text"));
        lines.push(format!(" {fence}"));
    }
    let lines = lines.iter().map(|it| it.trim_end());
    quote!(#(#[doc = #lines])*)
}

/// A declaration's `About`.
pub(super) fn about(decl: &Decl) -> TokenStream {
    let (name, doc) = (&decl.name, &decl.doc);
    let script = &name.script;
    let mut about = quote!(about(#script));
    let spellings = [
        ("Lua", &name.lua),
        ("Python", &name.python),
        ("Rhai", &name.rhai),
    ];
    for (language, _) in spellings.into_iter().filter(|it| it.1 != script) {
        let language = ident(language);
        about.extend(quote!(.reserved(Language::#language)));
    }
    if !doc.is_empty() {
        about.extend(quote!(.doc(#doc)));
    }
    if let Some(advice) = &decl.deprecated {
        about.extend(quote!(.deprecated(&#advice)));
    }
    about
}

/// The builder call `.method(&[entries])`, or nothing when there are none.
pub(super) fn listed(method: &str, entries: &[TokenStream]) -> Option<TokenStream> {
    let method = ident(method);
    (!entries.is_empty()).then(|| quote!(.#method(&[#(#entries),*])))
}

/// Nothing as `()`, one as itself, and several as a tuple.
pub(super) fn tuple(parts: &[TokenStream]) -> TokenStream {
    match parts {
        [only] => only.clone(),
        _ => quote!((#(#parts),*)),
    }
}
