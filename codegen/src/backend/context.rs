//! Contexts: the hidden arguments of the user's functions.

use std::collections::BTreeMap;
use std::fmt::Write;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};

use super::scope::Scope;
use super::text::origin;
use crate::model::{Context, Decl, Field, ItemKind, ModuleId};

/// An IDL's path means what it does in the top-level module, so it is reached through this.
fn alias(context: &Context) -> Ident {
    let mut name = String::from("__Context_");
    for it in spelled(context).chars() {
        if it.is_ascii_alphanumeric() {
            name.push(it);
        } else {
            let _ = write!(name, "_{:x}_", u32::from(it));
        }
    }
    format_ident!("{name}")
}

fn spelled(context: &Context) -> String {
    context.ty.0.to_string().replace(' ', "")
}

/// What the comment on a declaration adds for its contexts, which may be written far from it.
pub(super) fn annotation(contexts: &[Context]) -> String {
    let names: Vec<_> = contexts.iter().map(spelled).collect();
    if names.is_empty() {
        return String::new();
    }
    format!(
        " with @context({}); write @context() on it for none",
        names.join(", ")
    )
}

/// Each declaration of an item that may have contexts.
fn users<'m>(decl: &'m Decl, kind: &'m ItemKind) -> Vec<(&'m Decl, &'m [Context])> {
    let of_field = |it: &'m Field| Some((&it.decl, &it.computed.as_ref()?.contexts[..]));
    let mut all = Vec::new();
    match kind {
        ItemKind::Function(it) => all.push((decl, &it.callable.contexts[..])),
        ItemKind::Variable(it) => all.extend(of_field(it)),
        ItemKind::Class(it) => {
            all.extend((it.constructors.iter()).map(|it| (&it.decl, &it.callable.contexts[..])));
        }
        _ => {}
    }
    if let Some(members) = kind.members() {
        all.extend(members.fields.iter().filter_map(of_field));
        all.extend((members.methods.iter()).map(|it| (&it.decl, &it.callable.contexts[..])));
    }
    all
}

impl Scope<'_> {
    /// The alias of each context that is used in `root` or below it.
    pub fn context_aliases(self, root: ModuleId) -> impl Iterator<Item = TokenStream> {
        let (mut aliases, mut pending) = (BTreeMap::new(), vec![root]);
        while let Some(module) = pending.pop() {
            pending.extend(&self.model[module].children);
            let items = self.model[module].items.iter().map(|&it| &self.model[it]);
            for (decl, contexts) in items.flat_map(|it| users(&it.decl, &it.kind)) {
                for context in contexts {
                    aliases.entry(alias(context)).or_insert((decl, context));
                }
            }
        }
        aliases.into_iter().map(|(alias, (decl, context))| {
            let origin = origin(decl, &format!("@context({})", spelled(context)));
            let ty = &context.ty.0;
            quote!(#[doc(hidden)] #origin pub type #alias = #ty;)
        })
    }

    pub fn context_type(self, context: &Context) -> TokenStream {
        if self.export.is_some() {
            return context.ty.to_token_stream();
        }
        let (root, alias) = (self.route(&self.modules[..1]), alias(context));
        quote!(#root #alias)
    }

    /// Puts `contexts` among the `arguments` of a call, and gives the statements that find them.
    /// `source` is a `This` or a `Target`.
    pub fn supply(
        self,
        source: &TokenStream,
        contexts: &[Context],
        arguments: &mut Vec<TokenStream>,
    ) -> TokenStream {
        let finds = contexts.iter().enumerate().map(|(index, context)| {
            let (local, ty) = (format_ident!("c{index}"), self.context_type(context));
            arguments.insert(context.position, quote!(#local.pass()?));
            quote!(let mut #local = #source.context::<#ty>()?;)
        });
        finds.collect()
    }
}
