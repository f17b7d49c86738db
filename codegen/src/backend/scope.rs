//! Where code is being written, and the paths from there to everything else.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};

use super::direct::Written;
use super::text::{docs, ident};
use crate::model::{Decl, Export, ItemId, ItemKind, Model, ModuleId, Type};

/// A generated module, or the `__yaga` inside it.
#[derive(Clone, Copy)]
pub(super) struct Scope<'m> {
    pub model: &'m Model,
    /// The modules from the top-level one down to this one.
    pub modules: &'m [ModuleId],
    /// For each item, whether it is a record that needs no tracing.
    pub plain: &'m [bool],
    pub is_glue: bool,
    /// Set for `#[script_export]`, whose glue is beside the user's item and has no modules.
    pub export: Option<&'m Export>,
    /// Set for an IDL, whose code ends up as text.
    pub written: Option<&'m Written>,
}

impl Scope<'_> {
    /// The module around this `__yaga`.
    pub fn public(self) -> Self {
        Self {
            is_glue: false,
            ..self
        }
    }

    /// The prefix that leads to the last of `target`, a chain like [`Self::modules`].
    pub fn route(self, target: &[ModuleId]) -> TokenStream {
        let pairs = self.modules.iter().zip(target);
        let shared = pairs.take_while(|(a, b)| a == b).count();
        let levels = self.modules.len() - shared + usize::from(self.is_glue);
        let up = std::iter::repeat_n(quote!(super), levels);
        let down = target[shared..].iter();
        let down = down.map(|&it| ident(&self.model[it].decl.name.rust));
        quote!(#(#up::)* #(#down::)*)
    }

    /// The path of `name` in the module of `item`.
    pub fn beside(self, item: ItemId, name: &str) -> TokenStream {
        let prefix = self.route(&self.model.module_path(self.model[item].module));
        let name = ident(name);
        quote!(#prefix #name)
    }

    /// The path of `name` beside the `include_bindings!` that `item` comes from.
    pub fn at_root(self, item: ItemId, name: &Ident) -> TokenStream {
        let prefix = self.route(&self.model.module_path(self.model[item].module)[..1]);
        quote!(#prefix #name)
    }

    /// An item's Rust name.
    pub fn name(self, item: ItemId) -> Ident {
        ident(&self.model[item].decl.name.rust)
    }

    /// The Rust item that `item` stands for, whether generated or the user's.
    pub fn path(self, item: ItemId) -> TokenStream {
        if let Some(export) = self.export {
            return export.paths[item.0].to_token_stream();
        }
        match &self.model[item].kind {
            _ if self.bound_type(item).is_some() => self.at_root(item, &self.alias(item)),
            ItemKind::Class(_) | ItemKind::Function(_) | ItemKind::Variable(_) => {
                self.at_root(item, &self.name(item))
            }
            _ => self.beside(item, &self.model[item].decl.name.rust),
        }
    }

    /// The `T` of a class's or an interface's `Handle<T>`.
    pub fn pointee(self, item: ItemId) -> TokenStream {
        let path = self.path(item);
        match self.model[item].kind {
            ItemKind::Interface(_) => quote!(dyn #path),
            _ => path,
        }
    }

    /// Whether a type is the user's own, and not generated.
    pub fn is_bound(self, item: ItemId) -> bool {
        self.export.is_some() || self.bound_type(item).is_some()
    }

    /// The path in a type's `@rust`.
    pub fn bound_type(self, item: ItemId) -> Option<syn::Path> {
        let path = match &self.model[item].kind {
            ItemKind::Struct(it) => &it.rust_path,
            ItemKind::Enum(it) => &it.rust_path,
            ItemKind::DataEnum(it) => &it.rust_path,
            ItemKind::Class(it) => &it.rust_path,
            _ => return None,
        };
        path.as_deref().map(parse_path)
    }

    /// The alias in the top-level module through which a `@rust` type is reached.
    pub fn alias(self, item: ItemId) -> Ident {
        match self.model[self.model[item].module].parent {
            None => format_ident!("__{}", self.name(item)),
            Some(_) => format_ident!("__{}_{}", item.0, self.name(item)),
        }
    }

    /// The function that a `@rust` path names, looked up as if in the top-level module.
    pub fn bound_function(self, path: &str) -> TokenStream {
        self.bound_in(self.modules[0], path)
    }

    /// The same, as if in the top-level module `root`.
    pub fn bound_in(self, root: ModuleId, path: &str) -> TokenStream {
        let (root, mut path) = (self.route(&[root]), parse_path(path));
        let first = path.segments[0].ident.to_string();
        match first.as_str() {
            _ if path.leading_colon.is_some() => quote!(#path),
            "crate" => quote!(#path),
            "super" => quote!(#root #path),
            "self" if path.segments.len() > 1 => {
                path.segments = path.segments.into_iter().skip(1).collect();
                quote!(#root #path)
            }
            // It may start with a crate's name or with a local one.
            _ => quote!(({ use #root *; #path })),
        }
    }

    fn in_glue_of(self, item: ItemId, name: &Ident) -> TokenStream {
        let module = self.model[item].module;
        if self.is_glue && self.modules.last() == Some(&module) {
            return name.to_token_stream();
        }
        let prefix = self.route(&self.model.module_path(module));
        quote!(#prefix __yaga::#name)
    }

    /// The type that stands for `item` in the runtime's traits.
    pub fn tag_of(self, item: ItemId) -> TokenStream {
        if self.export.is_some() {
            return quote!(__Tag);
        }
        self.in_glue_of(item, &format_ident!("{}Tag", self.name(item)))
    }

    /// The static that describes `item`.
    pub fn table(self, item: ItemId) -> TokenStream {
        if self.export.is_some() {
            return format_ident!("__TABLE{}", item.0).into_token_stream();
        }
        self.in_glue_of(item, &format_ident!("{}_TABLE", self.name(item)))
    }

    /// The function that gives the whole table of a type, with all that `impl` blocks add.
    pub fn whole_table(self, item: ItemId) -> TokenStream {
        let table = self.table(item);
        match self.export {
            Some(_) => quote!(|| __MERGED.get()),
            None => quote!(|| &#table),
        }
    }

    /// Declares the tag of `item`, and makes it the one that Rust signatures imply.
    pub fn declare_tag(self, item: ItemId) -> TokenStream {
        let (name, tag, pointee) = (
            self.tag_of(item),
            self.tag(&Type::Named(item)),
            self.pointee(item),
        );
        // A tag may be no more visible than the types that it names, which may be the user's.
        let visibility = match (self.export, &self.model[item].kind) {
            (Some(export), _) => export.visibility.to_token_stream(),
            (_, ItemKind::Class(_) | ItemKind::Callback(_)) => quote!(pub(crate)),
            _ if self.bound_type(item).is_some() => quote!(pub(crate)),
            _ => quote!(pub),
        };
        quote! {
            #visibility struct #name;
            impl p::Binding<#name> for #pointee { type Kind = #tag; }
        }
    }

    /// The tag of the type that a `#[script_export]` is on, or that its `impl` is for.
    pub fn owner_tag(self) -> TokenStream {
        let local = self.export.map(|it| &it.local);
        quote!(<#local as p::Bound>::Kind)
    }

    /// The user's function `name` in an `impl` of `owner`.
    pub fn associated(self, owner: ItemId, name: &str) -> TokenStream {
        let prefix = self.export.map(|it| it.functions.to_token_stream());
        let (prefix, name) = (prefix.unwrap_or_else(|| self.path(owner)), ident(name));
        if self.export.is_none() && self.bound_type(owner).is_some() {
            // Only a trait of the user's can add a function to a foreign type.
            let root = self.route(&self.modules[..1]);
            return quote!(({ use #root *; #prefix::#name }));
        }
        quote!(#prefix::#name)
    }

    /// The modules and types around `item`, as scripts write them.
    pub fn script_scope(self, item: ItemId) -> String {
        if let Some(export) = self.export {
            let names = export.modules.iter().map(|it| it.name.script.as_str());
            return names.collect::<Vec<_>>().join(".");
        }
        let model = self.model;
        let owners = std::iter::successors(model[item].owner, |&it| model[it].owner);
        let owners = owners.map(|it| &model[it].decl);
        let decls = owners.chain(self.modules.iter().rev().map(|&it| &model[it].decl));
        let mut names: Vec<_> = decls.map(|it| it.name.script.as_str()).collect();
        names.reverse();
        names.join(".")
    }

    /// Rustdoc for what is generated from `decl`. An attribute's output cannot allow
    /// `missing_docs`, which the crate may forbid, so there it is at least `usual`.
    pub fn public_docs(self, decl: &Decl, usual: &str) -> TokenStream {
        match self.export {
            Some(_) if decl.doc.is_empty() => quote!(#[doc = #usual]),
            _ => docs(decl),
        }
    }

    /// A member behind the name of its owner, as errors show it.
    pub fn label(self, owner: ItemId, member: &str) -> String {
        format!("{}.{member}", self.model[owner].decl.name.script)
    }
}

fn parse_path(text: &str) -> syn::Path {
    syn::parse_str(text).expect("the checker has parsed this path")
}
