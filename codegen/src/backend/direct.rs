//! The commonest methods, whose thunk only hands the user's function to one in the runtime.
//!
//! These are most of a large API, and cargo does not optimise a build script, where making tokens
//! and laying them out takes a millisecond for each. So they are written straight as text, which
//! takes the place of a marker once the rest is laid out.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Write;
use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::quote;

use super::scope::Scope;
use super::text::{self, declaration};
use crate::model::{Decl, Direction, ItemId, Method, ModuleId, Receiver, Type};

/// The runtime has no shared thunk for more.
const MOST_PARAMS: usize = 6;

/// Starts the doc comment of a marker. No text of the user's has a control character.
const MARKER: &str = "\u{2}";

/// A longer list of parameters takes a line for each.
const WIDEST_PARAMS: usize = 72;

/// The text of one file's direct methods.
#[derive(Default)]
pub(super) struct Written {
    /// The lines for each marker.
    runs: RefCell<Vec<Vec<String>>>,
    tags: RefCell<HashMap<(ModuleId, Type), Rc<str>>>,
}

impl Written {
    /// An element of an array, which stands for `lines`.
    fn marker(&self, lines: Vec<String>) -> TokenStream {
        let mut runs = self.runs.borrow_mut();
        let marker = format!("{MARKER}{}", runs.len());
        runs.push(lines);
        quote!(#[doc = #marker] marker)
    }

    /// `code` with the text in place of each marker.
    pub fn fill(self, code: &str) -> String {
        let (runs, start) = (self.runs.into_inner(), format!("///{MARKER}"));
        let (mut text, mut rest) = (String::new(), code);
        while let Some((before, marker)) = rest.split_once(&start) {
            let (index, marker) = marker.split_once('\n').expect("a comment ends its line");
            let (before, indent) = before.split_at(before.trim_end_matches(' ').len());
            text.push_str(before);
            for line in &runs[index.parse::<usize>().expect("a marker holds a number")] {
                text.push_str(indent);
                text.push_str(line);
                text.push('\n');
            }
            rest = marker.split_once('\n').expect("an element ends its line").1;
        }
        text + rest
    }
}

fn is_direct(method: &Method) -> bool {
    let params = &method.callable.params;
    method.slot.is_none()
        && !method.reentrant
        && !method.callable.is_extern
        && method.callable.role.is_none()
        && !method.callable.chains
        && !method.callable.is_async
        && !method.callable.releases_gil
        && method.callable.collect.is_none()
        && method.receiver != Receiver::Static
        && method.callable.contexts.is_empty()
        && params.len() <= MOST_PARAMS
        && (params.iter()).all(|it| {
            it.direction == Direction::In
                && !it.rest
                && !it.keyword
                && !it.in_place
                && it.closure.is_none()
        })
}

impl Scope<'_> {
    /// The elements of the array of a type's `Function`s.
    pub fn methods(self, owner: ItemId, methods: &[Method]) -> Vec<TokenStream> {
        let overloads = methods
            .iter()
            .filter(|it| it.callable.is_overload)
            .map(|it| (&it.decl, self.method(owner, it)));
        let joined = super::call::by_name(overloads).into_iter();
        let mut elements =
            Vec::from_iter(joined.map(|it| quote!(p::Function::overloaded(&[#(&#it),*]))));
        for run in methods
            .split(|it| it.callable.is_overload)
            .flat_map(|it| it.chunk_by(|a, b| is_direct(a) == is_direct(b)))
        {
            let Some(written) = self.written.filter(|_| is_direct(&run[0])) else {
                let is_shared = self.export.is_some() && is_direct(&run[0]);
                let write = if is_shared {
                    Self::direct_tokens
                } else {
                    Self::method
                };
                elements.extend(run.iter().map(|it| write(self, owner, it)));
                continue;
            };
            let (path, mut lines) = (self.path(owner).to_string().replace(' ', ""), Vec::new());
            for method in run {
                self.direct(written, owner, &path, method, &mut lines);
            }
            elements.push(written.marker(lines));
        }
        elements
    }

    /// The same for an attribute, whose types are tokens with the user's spans.
    fn direct_tokens(self, owner: ItemId, method: &Method) -> TokenStream {
        let Method { decl, callable, .. } = method;
        let (access, path) = (text::ident(access(method)), self.path(owner));
        let tags = callable.params.iter().map(|it| self.tag(&it.ty));
        let result = (callable.result.as_ref()).map_or_else(|| quote!(()), |it| self.tag(it));
        let function = self.native_method(owner, method);
        let thunk = quote!({
            fn __thunk(call: &p::Call<'_>, out: p::Out<'_>) -> Result<()> {
                call.direct::<p::#access<#path>, (#(#tags,)*), #result>(out).to(#function)
            }
            __thunk
        });
        let signature = self.label(owner, &callable.signature);
        let kind = self.method_kind(owner, method);
        self.function_of(kind, decl, &signature, callable, &thunk)
    }

    fn direct(
        self,
        written: &Written,
        owner: ItemId,
        path: &str,
        method: &Method,
        lines: &mut Vec<String>,
    ) {
        let Method { decl, callable, .. } = method;
        let (kind, signature) = (
            self.method_kind(owner, method),
            self.label(owner, &callable.signature),
        );
        let place = text::place(decl);
        let result = callable.result.as_ref();
        let spelled = result.map_or_else(|| "void".to_owned(), |it| self.model.spell_type(it));
        lines.push(format!(
            "// {place}: {}",
            declaration(&format!("{spelled} {signature}"))
        ));
        lines.push(format!("p::Function::{kind}("));
        lines.push(format!("    {},", about(decl)));
        lines.push(format!("    {signature:?},"));

        let (mut params, mut tags) = (Vec::new(), String::new());
        for param in &callable.params {
            let mut entry = format!("p::param({})", about(&param.decl));
            if let Some(default) = &param.default {
                let _ = write!(
                    entry,
                    ".default(|| {})",
                    text::expression(&self.script_value(default))
                );
            }
            params.push(entry);
            tags.push_str(&self.tag_text(written, &param.ty));
            tags.push_str(", ");
        }
        // A tuple of one keeps its comma.
        tags.truncate(
            tags.len()
                .saturating_sub(if params.len() == 1 { 1 } else { 2 }),
        );
        let joined = params.join(", ");
        if joined.len() <= WIDEST_PARAMS {
            lines.push(format!("    &[{joined}],"));
        } else {
            lines.push("    &[".into());
            lines.extend(params.iter().map(|it| format!("        {it},")));
            lines.push("    ],".into());
        }

        let access = access(method);
        let result = result.map(|it| self.tag_text(written, it));
        let result = result.as_deref().unwrap_or("()");
        let name = &decl.name.rust;
        let function = if method.rust_path.is_some() {
            text::expression(&self.native_method(owner, method))
        } else if self.is_bound(owner) {
            // Only a trait of the user's can add a function to a foreign type.
            let root = path.trim_end_matches(|it| it != ':');
            format!("{{ use {root}*; {path}::{name} }}")
        } else {
            format!("{path}::{name}")
        };
        // This compiles to one jump. A closure would first copy `out`.
        lines.extend([
            "    {".into(),
            "        fn thunk(call: &p::Call<'_>, out: p::Out<'_>) -> Result<()> {".into(),
            format!(
                "            call.direct::<p::{access}<{path}>, ({tags}), {result}>(out) // {place}"
            ),
            format!("                .to({function}) // {place}"),
            "        }".into(),
            "        thunk".into(),
            "    },".into(),
        ]);
        lines.push("),".into());
    }

    fn tag_text(self, written: &Written, ty: &Type) -> Rc<str> {
        let mut tags = written.tags.borrow_mut();
        let known = tags.entry((self.modules[self.modules.len() - 1], ty.clone()));
        Rc::clone(known.or_insert_with(|| text::type_name(&self.tag(ty)).into()))
    }
}

fn access(method: &Method) -> &'static str {
    match method.receiver {
        Receiver::Exclusive => "Mut",
        _ => "Const",
    }
}

fn about(decl: &Decl) -> String {
    let (name, doc) = (&decl.name, &decl.doc);
    let script = &name.script;
    if decl.deprecated.is_some()
        || name.lua != *script
        || name.python != *script
        || name.rhai != *script
    {
        text::expression(&text::about(decl))
    } else if doc.is_empty() {
        format!("about({script:?})")
    } else {
        format!("about({script:?}).doc({doc:?})")
    }
}
