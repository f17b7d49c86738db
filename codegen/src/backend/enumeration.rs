//! Plain enums and bitmasks.

use std::collections::HashSet;

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use super::Code;
use super::scope::Scope;
use super::text::{about, docs, ident, listed, origin};
use super::types::integer;
use crate::model::{Bitmask, Decl, Enum, ItemId};

fn derives() -> TokenStream {
    quote!(#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)])
}

fn enumerator(decl: &Decl, number: impl ToTokens) -> TokenStream {
    let about = about(decl);
    quote!(p::Enumerator(#about, #number))
}

impl Scope<'_> {
    pub fn enumeration(self, id: ItemId, it: &Enum) -> Code {
        let decl = &self.model[id].decl;
        let (tag, table, path) = (self.tag_of(id), self.table(id), self.path(id));
        let values = || it.values.iter();
        let names: Vec<_> = values().map(|it| ident(&it.decl.name.rust)).collect();
        let numbers = values().zip(&names).map(|(it, name)| match self.export {
            Some(_) => quote!(#path::#name as i64),
            None => Literal::i64_unsuffixed(it.value).into_token_stream(),
        });
        let numbers: Vec<_> = numbers.collect();
        let patterns = numbers.iter().map(|number| match self.export {
            Some(_) => quote!(_ if number == #number),
            None => number.clone(),
        });
        let is_generated = it.rust_path.is_none();
        let number = if is_generated {
            quote!(*value as i64)
        } else {
            let origin = origin(decl, &format!("enum {}", decl.name.script));
            // The type may have more variants. The runtime refuses a number that it does not know.
            let taken: HashSet<_> = values().map(|it| it.value).collect();
            let unknown = (0..).find(|it| !taken.contains(it));
            let unknown = self.export.map_or(unknown, |_| Some(i64::MIN));
            let unknown = unknown.map(Literal::i64_unsuffixed);
            quote!(#origin match value { #(#path::#names => #numbers,)* _ => #unknown })
        };
        let value = quote!(match number { #(#patterns => Some(#path::#names),)* _ => None });
        let glue = self.enum_tag(id, &number, &value);
        let (about, scope, default) = (about(decl), self.script_scope(id), &numbers[it.default]);
        let enumerators = values()
            .zip(&numbers)
            .map(|(it, number)| enumerator(&it.decl, number));
        let operators = self.operators(id, it.display);
        let methods = listed("methods", &self.methods(id, &it.members.methods));
        let strings = it.strings.then(|| quote!(.strings()));
        let public = is_generated.then(|| {
            let attributes = values().enumerate().map(|(index, value)| {
                let (docs, default) = (docs(&value.decl), index == it.default);
                let default = default.then(|| quote!(#[default]));
                quote!(#docs #default)
            });
            // A discriminant is an `isize`, which may have only 32 bits.
            let is_wide = values().any(|it| i32::try_from(it.value).is_err());
            let repr = is_wide.then(|| quote!(#[repr(i64)]));
            let (docs, derives, name) = (docs(decl), derives(), self.name(id));
            quote!(#docs #derives #repr pub enum #name { #(#attributes #names = #numbers,)* })
        });
        Code {
            public: public.into_iter().collect(),
            glue: quote! {
                #glue
                pub(crate) static #table: p::Enumeration =
                    p::Enumeration::new::<#tag>(#about, #scope, #default, &[#(#enumerators),*])
                    #strings #methods #operators;
            },
        }
    }

    pub fn bitmask(self, id: ItemId, it: &Bitmask) -> Code {
        let decl = &self.model[id].decl;
        let (tag, table, path) = (self.tag_of(id), self.table(id), self.path(id));
        let (name, storage) = (self.name(id), integer(it.storage));
        let value = quote!(#path::from_bits(number as #storage));
        let glue = self.enum_tag(id, &quote!(value.bits() as i64), &value);
        let flags = it.flags.iter().map(|flag| {
            let (docs, name) = (docs(&flag.decl), ident(&flag.decl.name.rust));
            let bit = Literal::u64_unsuffixed(1 << flag.position);
            quote!(#docs const #name = #bit;)
        });
        let enumerators = it.flags.iter();
        let enumerators =
            enumerators.map(|it| enumerator(&it.decl, Literal::i64_unsuffixed(1 << it.position)));
        let (about, scope) = (about(decl), self.script_scope(id));
        let (docs, derives) = (docs(decl), derives());
        // The macro's expansion is not safe from the user's names, so it gets a module of its own.
        let home = ident(&format!("{name}Flags"));
        Code {
            public: vec![quote!(#[doc(inline)] pub use self::__yaga::#home::#name;)],
            glue: quote! {
                pub(super) mod #home {
                    ::yaga::__private::bitflags::bitflags! {
                        #docs #derives pub struct #name: #storage { #(#flags)* }
                    }
                }
                #glue
                pub(crate) static #table: p::Enumeration =
                    p::Enumeration::flags::<#tag>(#about, #scope, &[#(#enumerators),*]);
            },
        }
    }

    pub fn enum_tag(self, id: ItemId, number: &TokenStream, value: &TokenStream) -> TokenStream {
        let (tag, table, path) = (self.tag_of(id), self.whole_table(id), self.path(id));
        let declare_tag = self.declare_tag(id);
        quote! {
            #declare_tag
            impl p::EnumTag for #tag {
                type Rust = #path;
                const ENUMERATION: fn() -> &'static p::Enumeration = #table;
                fn number(value: &#path) -> i64 { #number }
                fn value(number: i64) -> Option<#path> { #value }
            }
        }
    }
}
