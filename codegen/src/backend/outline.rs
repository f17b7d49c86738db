//! What `Module::api` prints from: a tree as one string, and what fills its holes.

use proc_macro2::TokenStream;
use quote::quote;

use super::File;
use super::scope::Scope;
use crate::canonical::{Hole, Outliner};
use crate::model::{Export, ItemId, ItemKind, Model, ModuleId, Role, Type};

fn file_name(model: &Model, root: ModuleId) -> String {
    format!("{}.outline", model[root].decl.name.script)
}

/// The tree of a top-level module. In a file of its own, it leaves the Rust short enough to read.
pub(super) fn of_module(model: &Model, root: ModuleId) -> (File, Vec<Hole>) {
    let mut outliner = Outliner::new(model, None);
    let text = outliner.module(root).encode() + "\n";
    let name = file_name(model, root);
    (File { name, text }, outliner.holes)
}

impl Scope<'_> {
    /// The builder call that gives a top-level module its outline.
    pub fn outline(self, root: ModuleId, holes: &[Hole]) -> TokenStream {
        let file = file_name(self.model, root);
        let holes = holes.iter().map(|it| self.hole(it));
        quote!(.outlines(&[&p::Outline::new(include_str!(#file), &[#(#holes),*])]))
    }

    pub fn submit_outline(self, export: &Export, site: &TokenStream) -> Option<TokenStream> {
        let mut outliner = Outliner::new(self.model, Some(export));
        let tree = outliner.exported()?.encode();
        let holes = outliner.holes.iter().map(|it| self.hole(it));
        let error = matches!(export.role, Role::Failure(_)).then(|| {
            let (error, tag) = (&export.local, self.tag(&Type::Named(ItemId(0))));
            quote!(.error::<#error, #tag>())
        });
        Some(
            quote!(p::inventory::submit!(p::Outline::new(#tree, &[#(#holes),*]).at(#site) #error);),
        )
    }

    fn hole(self, hole: &Hole) -> TokenStream {
        let tag = match hole {
            Hole::Type(ty) => self.tag(ty),
            Hole::Owner => self.owner_tag(),
            Hole::Outer(outer) => quote!(<#outer as p::Outer>::Kind),
            // The same words as elsewhere in the glue, so that rustc reports a mistake once.
            Hole::Exported(base) => match self.model[ItemId(0)].kind {
                ItemKind::Struct(_) => quote!(p::resolve!(AsBase::Kind, #base)),
                _ => quote!(<#base as p::IdlTypeOf<_>>::Kind),
            },
            Hole::Value(value) => {
                let value = self.script_value(value);
                return quote!(p::Hole::Computed(|| #value));
            }
            Hole::Failure(ty) => {
                return quote!(p::Hole::Error(p::failure!(#ty)));
            }
            Hole::Exception(ty) => return quote!(p::Hole::exception::<#ty>()),
            Hole::Required => {
                let initial = self.probe_default(ItemId(0));
                return quote!(p::Hole::Required(#initial.is_none()));
            }
            Hole::Entries => return quote!(p::Hole::Entries(|| __MERGED.get())),
        };
        quote!(p::Hole::Type(<#tag as p::Spelled>::TYPE))
    }
}
