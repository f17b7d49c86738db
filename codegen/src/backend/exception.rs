//! What makes exceptions, and sets of them, Rust errors.

use proc_macro2::TokenStream;
use quote::quote;

use super::Code;
use super::scope::Scope;
use super::text::ident;
use crate::model::{ErrorVariant, ItemId, Struct};

impl Scope<'_> {
    pub fn exception(self, id: ItemId, it: &Struct) -> Code {
        let (mut code, tag) = (self.structure(id, it), self.tag_of(id));
        let show = quote!(f.write_str(&p::Record::describe::<#tag>(self)));
        let raise = quote!(p::Record::raise::<#tag>(error));
        code.glue.extend(self.error_traits(id, &show, &raise));
        code
    }

    pub fn error_set(self, id: ItemId, variants: &[ErrorVariant]) -> Code {
        let (name, path) = (self.name(id), self.path(id));
        let names: Vec<_> = variants.iter().map(|it| ident(&it.rust)).collect();
        let show = quote!(match self { #(Self::#names(it) => std::fmt::Display::fmt(it, f),)* });
        let raise = quote!(match error { #(#path::#names(it) => Self::from(it),)* });
        let traits = self.error_traits(id, &show, &raise);
        let public = variants.iter().map(|it| self.public().path(it.exception));
        let exceptions: Vec<_> = variants.iter().map(|it| self.path(it.exception)).collect();
        Code {
            public: vec![quote! {
                #[doc = " One of the exceptions of a `raises` clause."]
                #[derive(Clone, Debug, PartialEq)]
                pub enum #name { #(#names(#public),)* }
            }],
            glue: quote! {
                #traits
                #(impl From<#exceptions> for #path {
                    fn from(error: #exceptions) -> Self { Self::#names(error) }
                })*
                p::inventory::submit!(p::Registration::errors::<#path>());
            },
        }
    }

    fn error_traits(self, id: ItemId, show: &TokenStream, raise: &TokenStream) -> TokenStream {
        let path = self.path(id);
        quote! {
            impl std::fmt::Display for #path {
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result { #show }
            }
            impl std::error::Error for #path {}
            impl From<#path> for ::yaga::Error {
                fn from(error: #path) -> Self { #raise }
            }
        }
    }
}
