//! Interfaces, which become traits.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::Code;
use super::call::inputs;
use super::dispatch::{Signature, Virtual};
use super::scope::Scope;
use super::text::{about, docs, listed};
use crate::model::{Interface, ItemId};

impl Scope<'_> {
    pub fn interface(self, id: ItemId, interface: &Interface) -> Code {
        let (tag, table, path) = (self.tag_of(id), self.table(id), self.path(id));
        let (about, scope) = (about(&self.model[id].decl), self.script_scope(id));
        let virtuals = self.virtuals(id);
        let casts = [&id].into_iter().chain(&interface.ancestors).map(|&it| {
            let ancestor = self.pointee(it);
            quote!(&p::Ancestor::<#ancestor>(
                |it| Some(&**it.downcast_ref::<Box<dyn #path>>()?),
                |it| Some(&mut **it.downcast_mut::<Box<dyn #path>>()?),
            ))
        });
        let members = self.class_members(id, &interface.bases, &interface.members);
        let slots = virtuals.iter().map(|it| self.interface_slot(id, it));
        let slots = listed("slots", &slots.collect::<Vec<_>>());
        let glue = self.class_glue(id, &interface.ancestors, &virtuals);
        let traits = || {
            vec![
                self.public().interface_trait(id, interface, &virtuals),
                self.ext_trait(id, &interface.ext_trait, &virtuals),
            ]
        };
        Code {
            public: self.export.map_or_else(traits, |_| Vec::new()),
            glue: quote! {
                #glue
                impl dyn #path {
                    #[doc = " Makes a handle from a Rust implementation."]
                    pub fn new(value: impl #path + 'static) -> Handle<dyn #path> {
                        p::Class::implement::<#tag>(Box::new(value))
                    }
                }
                pub(crate) static #table: p::Class =
                    p::Class::interface::<#tag>(#about, #scope, &[#(#casts),*]) #members #slots;
            },
        }
    }

    fn interface_trait(
        self,
        id: ItemId,
        interface: &Interface,
        virtuals: &[Virtual<'_>],
    ) -> TokenStream {
        let methods = virtuals.iter().map(|member| {
            let (docs, name) = (docs(member.decl), &member.name);
            let mutable = (!member.is_const).then(|| quote!(mut));
            let Signature {
                names,
                types,
                result,
                ..
            } = self.signature(&member.callable);
            let contexts = member.callable.contexts.iter().map(|it| {
                let (name, ty) = (
                    format_ident!("__context{}", it.position),
                    self.context_type(it),
                );
                quote!(#name: &#mutable #ty)
            });
            quote!(#docs fn #name(&#mutable self #(, #contexts)* #(, #names: #types)*) -> #result;)
        });
        let colon = interface.bases.first().map(|_| quote!(:));
        let bases = interface.bases.iter().map(|&it| self.path(it));
        let (docs, name) = (docs(&self.model[id].decl), self.name(id));
        quote!(#docs pub trait #name #colon #(#bases)+* { #(#methods)* })
    }

    fn interface_slot(self, id: ItemId, member: &Virtual<'_>) -> TokenStream {
        let (path, name) = (self.path(id), &member.name);
        let this = if member.is_const {
            quote!(&*target.implementation::<dyn #path>()?)
        } else {
            quote!(&mut *target.implementation_mut::<dyn #path>()?)
        };
        if self.export.is_some() {
            // The trait is the user's, so its signatures are not the dispatcher's.
            let (mut lend, mut passes) = super::class::lend(&member.callable);
            lend.extend(self.supply(&quote!(target), &member.callable.contexts, &mut passes));
            let call = quote!(#path::#name(#this #(, #passes)*));
            return self.slot(member, &quote!(#lend p::owned(#call)));
        }
        let locals = inputs(&member.callable).map(|(local, _)| quote!(#local));
        let mut passes = locals.collect();
        let finds = self.supply(&quote!(target), &member.callable.contexts, &mut passes);
        self.slot(member, &quote!(#finds #path::#name(#this #(, #passes)*)))
    }
}
