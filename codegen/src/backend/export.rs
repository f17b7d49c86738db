//! The output of `#[script_export]`: the same tables as for an IDL, and what submits them.

use proc_macro2::TokenStream;
use quote::quote;

use super::Code;
use super::dispatch::Virtual;
use super::scope::Scope;
use super::text::{about, ident, listed, number};
use crate::model::{Bitmask, Class, Export, Interface, ItemId, ItemKind, Role, Tokens, Type};

/// The item under the attribute.
const ID: ItemId = ItemId(0);

/// What goes after the user's item.
pub(crate) fn export(export: &Export) -> TokenStream {
    let scope = Scope {
        written: None,
        model: &export.model,
        modules: &[],
        plain: &[false],
        is_glue: true,
        export: Some(export),
    };
    let Code { public, glue } = Writer { scope, export }.code();
    // Allowing a lint by name is an error in a crate that forbids it.
    let deprecated = export.uses_deprecated.then(|| quote!(deprecated,));
    let allow = quote!(#[allow(warnings, #deprecated clippy::all, clippy::pedantic)]);
    let outline = scope.submit_outline(export, &site());
    super::hygiene::isolate(quote! {
        #(#allow #public)*
        #allow
        const _: () = { #glue #outline };
    })
}

fn site() -> TokenStream {
    quote!(p::Site {
        module: std::module_path!(),
        file: std::file!(),
        line: std::line!()
    })
}

/// Lets the host convert a type that has no table to hold its codecs.
fn codecs(tag: &TokenStream, path: &TokenStream) -> TokenStream {
    quote! {
        static __CODECS: [p::Codec; 3] = p::Codec::family::<#tag, #path>();
        p::inventory::submit!(p::Registration::Codecs(&__CODECS));
    }
}

fn glue(glue: TokenStream) -> Code {
    Code {
        public: Vec::new(),
        glue,
    }
}

#[derive(Clone, Copy)]
struct Writer<'m> {
    scope: Scope<'m>,
    export: &'m Export,
}

impl Writer<'_> {
    fn code(self) -> Code {
        if let Role::Module = self.export.role {
            let (site, modules) = (site(), self.export.modules.iter().map(about));
            let (renamed, is_global) = &self.export.placement;
            let placed = (renamed.is_some() || *is_global).then(|| {
                let name = &self.export.modules[0].name.script;
                let renamed = match renamed.as_ref().map(about) {
                    Some(it) => quote!(::std::option::Option::Some(#it)),
                    None => quote!(::std::option::Option::None),
                };
                quote!(p::inventory::submit!(p::Registration::Placed(#name, #renamed, #is_global));)
            });
            return glue(quote! {
                p::inventory::submit!(p::Registration::Described(#site, &[#(#modules),*]));
                #placed
            });
        }
        let (scope, table) = (self.scope, self.scope.table(ID));
        match (&self.export.role, &scope.model[ID].kind) {
            (&Role::Members { virtuals }, ItemKind::Class(it)) => self.members(it, virtuals),
            (Role::Implements(interface), _) => glue(self.implements(interface)),
            (Role::Mapped(ty), _) => {
                let (tag, path) = (scope.tag(&Type::Rust(ty.clone())), &ty.tokens);
                glue(codecs(&tag, &quote!(#path)))
            }
            (Role::Alias, _) => glue(self.alias()),
            (_, ItemKind::Interface(it)) => self.interface(it),
            (_, ItemKind::Script(it)) => scope.script_kind(ID, it),
            (_, ItemKind::Callback(it)) => {
                let mut code = scope.callback(ID, it);
                let (tag, path) = (scope.tag(&Type::Named(ID)), scope.path(ID));
                code.glue.extend(codecs(&tag, &path));
                code
            }
            (
                _,
                kind @ (ItemKind::Function(_) | ItemKind::Variable(_) | ItemKind::Const { .. }),
            ) => {
                let entry = match kind {
                    ItemKind::Function(_) => quote!(p::Item::Function(&#table)),
                    ItemKind::Variable(_) => quote!(p::Item::Variable(&#table)),
                    _ => quote!(p::Item::Constant(&#table)),
                };
                let (item, submit) = (
                    scope.item(ID).glue,
                    self.submit(&entry, &quote!(std::vec![])),
                );
                glue(quote!(#item #submit))
            }
            (_, kind) => glue(self.named_type(kind)),
        }
    }

    /// Lists `item` in its module, or in the type around it.
    fn submit(self, item: &TokenStream, flaws: &TokenStream) -> TokenStream {
        if let Some(outer) = &self.export.within {
            let about = about(&self.scope.model[ID].decl);
            let part = Self::part(
                &quote!(<#outer as p::Outer>::Kind),
                &quote!(.inner(&p::Inner { about: #about, item: || #item, flaws: || #flaws })),
            );
            // The item may have a part of its own.
            return quote!(const _: () = { #part };);
        }
        let (site, modules) = (site(), self.export.modules.iter().map(about));
        quote! {
            static __EXPORT: p::Export =
                p::Export { site: #site, modules: &[#(#modules),*], item: || #item, flaws: || #flaws };
            p::inventory::submit!(p::Registration::Export(&__EXPORT));
        }
    }

    /// Lists a type, whose `table` is of this sort, together with its parts.
    fn submit_merged(self, sort: &str) -> TokenStream {
        let (sort, table) = (ident(sort), self.scope.table(ID));
        let tag = self.scope.tag(&Type::Named(ID));
        let submit = self.submit(
            &quote!(p::Item::#sort(__MERGED.get())),
            &quote!(__MERGED.flaws()),
        );
        let outer = self.export.within.iter();
        quote! {
            static __MERGED: p::Merged<p::#sort> =
                p::Merged::of::<#tag>(&#table) #(.within(<#outer as p::Outer>::PATH))*;
            #submit
        }
    }

    /// Lets other items be `within` the Rust type `ty`.
    fn outer(self, ty: &TokenStream) -> TokenStream {
        let name = &self.scope.model[ID].decl.name.script;
        let path = if let Some(outer) = &self.export.within {
            quote!(Some(<#outer as p::Outer>::PATH), #name)
        } else {
            let path = format!("{}.{name}", self.scope.script_scope(ID));
            quote!(None, #path)
        };
        let tag = self.scope.tag(&Type::Named(ID));
        quote!(impl p::Outer for #ty { type Kind = #tag; const PATH: &'static p::Path = &p::Path(#path); })
    }

    /// Adds to the type with the tag `owner` what these builder calls list.
    fn part(owner: &TokenStream, calls: &TokenStream) -> TokenStream {
        let site = site();
        quote! {
            static __PART: p::Part = p::Part::of::<#owner>(#site) #calls;
            p::inventory::submit!(p::Registration::Part(&__PART));
        }
    }

    /// A struct, an enum or flags.
    fn named_type(self, kind: &ItemKind) -> TokenStream {
        let (scope, local) = (self.scope, &self.export.local);
        let (path, tag) = (scope.path(ID), scope.tag(&Type::Named(ID)));
        let (mut glue, sort) = match kind {
            ItemKind::Class(it) => (scope.class(ID, it).glue, "Class"),
            ItemKind::Bitmask(it) => (self.flags(it), "Enumeration"),
            ItemKind::Enum(it) => (scope.enumeration(ID, it).glue, "Enumeration"),
            ItemKind::Exception(it) => (scope.structure(ID, it).glue, "Record"),
            _ => (scope.item(ID).glue, "Record"),
        };
        glue.extend(self.submit_merged(sort));
        if let Role::Failure(kinds) = &self.export.role {
            glue.extend(self.failure(kinds));
            return glue;
        }
        glue.extend(quote!(impl p::Bound for #local { type Rust = #path; type Kind = #tag; }));
        glue.extend((sort != "Enumeration").then(|| self.outer(&quote!(#local))));
        let own = scope.tag_of(ID);
        glue.extend(match kind {
            // The orphan rule forbids these on a type of another crate.
            _ if self.export.is_remote => quote!(),
            ItemKind::Class(_) => quote!(impl p::Derives<#path> for #path {}),
            ItemKind::Exception(_) => quote! {
                impl From<#path> for ::yaga::Error {
                    fn from(error: #path) -> Self { p::Record::raise::<#own>(error) }
                }
            },
            _ => quote!(),
        });
        let mut calls = scope.operators(ID, self.export.display).unwrap_or_default();
        if let (Role::Heir { field, base }, ItemKind::Struct(_)) = (&self.export.role, kind) {
            calls.extend(
                quote!(.extends::<p::resolve!(AsBase::Kind, #base), #path, #base>(
                    &p::Upcast(|it| &it.#field, |it| &mut it.#field)
                )),
            );
        } else if let Role::Heir { field, base } = &self.export.role {
            glue.extend(quote! {
                impl AsRef<#base> for #path { fn as_ref(&self) -> &#base { &self.#field } }
                impl AsMut<#base> for #path { fn as_mut(&mut self) -> &mut #base { &mut self.#field } }
                impl<__B: ?Sized> p::Derives<__B> for #path where #base: p::Derives<__B> {}
            });
            calls.extend(
                quote!(.base::<<#base as p::IdlTypeOf<_>>::Kind, #path, #base>(
                    &p::Upcast(AsRef::as_ref, AsMut::as_mut)
                )),
            );
        }
        glue.extend((!calls.is_empty()).then(|| Self::part(&tag, &calls)));
        glue
    }

    fn flags(self, it: &Bitmask) -> TokenStream {
        let scope = self.scope;
        let (tag, table, path) = (scope.tag_of(ID), scope.table(ID), scope.path(ID));
        let value = quote!(#path::from_bits(number as _));
        let glue = scope.enum_tag(ID, &quote!(value.bits() as i64), &value);
        let escaped = it.flags.iter().map(|it| about(&it.decl));
        let (about, home) = (about(&scope.model[ID].decl), scope.script_scope(ID));
        quote! {
            #glue
            static #table: p::Enumeration = p::Enumeration::flags::<#tag>(#about, #home, &[])
                .listed_by(|| p::Enumeration::single_flags::<#tag>(&[#(#escaped),*]));
        }
    }

    /// The struct that stands for an error, and the conversion to it.
    fn failure(self, kinds: &[(Tokens, String)]) -> TokenStream {
        let (error, path, tag) = (
            &self.export.local,
            self.scope.path(ID),
            self.scope.tag_of(ID),
        );
        let arms = kinds
            .iter()
            .map(|(pattern, kind)| quote!(#pattern => #kind,));
        quote! {
            #[derive(Clone)]
            struct #path { kind: String, message: String }
            impl From<#error> for ::yaga::Error {
                fn from(error: #error) -> Self {
                    let kind: &str = match error { #(#arms)* };
                    let message = <#error as ToString>::to_string(&error);
                    p::Record::raise::<#tag>(#path { kind: From::from(kind), message })
                }
            }
            p::inventory::submit!(p::Registration::errors::<#error>());
        }
    }

    fn alias(self) -> TokenStream {
        let (about, path) = (about(&self.scope.model[ID].decl), self.scope.path(ID));
        let target = quote!(<<#path as p::IdlTypeOf<_>>::Kind as p::Owner>::item);
        let submit = self.submit(
            &quote!(p::Item::Alias(&__ABOUT, &__TARGET)),
            &quote!(std::vec![]),
        );
        quote! {
            static __ABOUT: p::About = #about;
            static __TARGET: std::sync::LazyLock<p::Item> = std::sync::LazyLock::new(#target);
            #submit
        }
    }

    fn members(self, class: &Class, introduced: usize) -> Code {
        let scope = self.scope;
        let (tag, path, owner) = (scope.tag_of(ID), scope.path(ID), scope.owner_tag());
        let constants = scope.model[ID].nested.iter();
        let mut code = glue(constants.map(|&it| scope.item(it).glue).collect());
        let constructor = scope.constructors(ID, class);
        let members = scope.class_members(ID, &[], &class.members);
        let operators = scope.operators(ID, self.export.display);
        let mut calls = quote!(#constructor #members #operators);
        let virtuals = scope.virtuals(ID);
        if let Some(dispatchers) = scope.dispatchers(ID, &virtuals) {
            let slots = virtuals.iter().map(|it| scope.class_slot(ID, it));
            let introduced = number(introduced);
            calls.extend(quote!(.slots(#introduced, &[#(#slots),*])));
            code.glue.extend(quote! {
                struct #tag;
                impl p::ClassTag for #tag {
                    type Rust = #path;
                    const CLASS: fn() -> &'static p::Class = <#owner as p::ClassKind>::class;
                }
                #dispatchers
            });
        }
        if let Some(name) = &class.ext_trait {
            let bound = quote!(p::Derives<#path>);
            self.extend_handles(name, &bound, &virtuals[..introduced], &mut code);
        }
        code.glue.extend(Self::part(&owner, &calls));
        code
    }

    fn interface(self, it: &Interface) -> Code {
        let (scope, path) = (self.scope, self.scope.path(ID));
        let mut code = glue(scope.interface(ID, it).glue);
        self.extend_handles(&it.ext_trait, &path, &scope.virtuals(ID), &mut code);
        code.glue.extend(self.submit_merged("Class"));
        code.glue.extend(self.outer(&quote!(dyn #path)));
        let bases = it.ancestors.iter().map(|&it| class_of(&scope.pointee(it)));
        if let Some(bases) = listed("interfaces", &bases.collect::<Vec<_>>()) {
            let tag = scope.tag(&Type::Named(ID));
            code.glue.extend(Self::part(&tag, &bases));
        }
        code
    }

    fn implements(self, interface: &Tokens) -> TokenStream {
        let (path, owner) = (self.scope.path(ID), self.scope.owner_tag());
        let class = class_of(&quote!(dyn #interface));
        let part = Self::part(
            &owner,
            &quote!(.interfaces(&[#class]).cast(&p::Ancestor::<dyn #interface>(
                |it| Some(it.downcast_ref::<#path>()?),
                |it| Some(it.downcast_mut::<#path>()?),
            ))),
        );
        quote!(const _: fn() -> &'static p::Class = <#owner as p::ClassKind>::class; #part)
    }

    /// Declares the trait `name`, and gives it to the handles of every type within `bound`.
    fn extend_handles(
        self,
        name: &str,
        bound: &TokenStream,
        members: &[Virtual<'_>],
        code: &mut Code,
    ) {
        let (doc, name) = (self.scope.ext_doc(ID), ident(name));
        let methods = members.iter().map(|it| self.scope.ext_method(ID, it));
        let (heads, bodies): (Vec<_>, Vec<_>) = methods.unzip();
        let visibility = &self.export.visibility;
        code.public
            .push(quote!(#doc #visibility trait #name { #(#heads;)* }));
        code.glue.extend(quote! {
            impl<__T: #bound + ?Sized> #name for Handle<__T> { #(#heads #bodies)* }
        });
    }
}

/// The function that gives the table of the class or interface `pointee`.
fn class_of(pointee: &TokenStream) -> TokenStream {
    quote!(<<#pointee as p::IdlTypeOf<_>>::Kind as p::ClassKind>::class)
}
