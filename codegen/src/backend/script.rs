//! Kinds of script: a type that loads a file, and has a method for each of its hooks.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::Code;
use super::call::inputs;
use super::dispatch::{ScriptCall, Signature, outputs};
use super::scope::Scope;
use super::text::{about, ident, number};
use crate::model::{Callable, Direction, ItemId, Members, Method, Param};

impl Scope<'_> {
    pub fn script_kind(self, id: ItemId, members: &Members) -> Code {
        let (decl, path, name) = (&self.model[id].decl, self.path(id), self.name(id));
        let docs = self.public_docs(decl, " One loaded script of this kind.");
        let head = self.export.map_or(quote!(pub struct #name), |it| {
            let visibility = &it.visibility;
            quote!(#visibility struct #path)
        });
        let public = quote!(#docs #[derive(Debug)] #head { hooked: ::yaga::__private::Hooked });

        let params = members
            .fields
            .iter()
            .map(|it| Param::plain(it.decl.clone(), it.ty.clone(), Direction::In));
        let variables = Callable {
            params: params.collect(),
            ..Callable::default()
        };
        let Signature {
            names,
            locals,
            types,
            ..
        } = self.signature(&variables);
        let sends = inputs(&variables).map(|(local, it)| self.send(&local, it));
        let abouts = members.fields.iter().map(|it| about(&it.decl));
        let [vm, file] = ["vm", "path"].map(|it| {
            format_ident!(
                "{it}{}",
                if names.iter().any(|name| name == it) {
                    "_"
                } else {
                    ""
                }
            )
        });
        let hooks = members.methods.iter().map(|Method { decl, callable, .. }| {
            let (about, params, is_optional) = (about(decl), number(inputs(callable).count()), callable.is_optional);
            let names = Vec::from_iter(inputs(callable).map(|it| &*it.1.decl.name.script));
            let signature = format!("{}({})", decl.name.script, names.join(", "));
            quote!(p::Hook { about: #about, signature: #signature, params: #params, is_optional: #is_optional })
        });
        let (kind, callers) = (
            &decl.name.script,
            members
                .methods
                .iter()
                .enumerate()
                .map(|(at, it)| self.hook_caller(at, it)),
        );
        let glue = quote! {
            impl #path {
                #[doc = " Runs a file as a new script, with its variables set first, and checks its hooks."]
                pub fn load(#vm: &::yaga::Vm, #file: impl AsRef<::std::path::Path> #(, #names: #types)*) -> Result<Self> {
                    static HOOKS: &[p::Hook] = &[#(#hooks),*];
                    let (#(#locals,)*) = (#(#names,)*);
                    let hooked = p::Hooked::load(#vm, #file.as_ref(), (#kind, HOOKS), &[#(#abouts),*], &[#(#sends),*])?;
                    Ok(Self { hooked })
                }
                #(#callers)*
            }
            impl ::std::ops::Deref for #path {
                type Target = ::yaga::Script;
                fn deref(&self) -> &::yaga::Script { &self.hooked.script }
            }
            impl ::yaga::Trace for #path {
                fn trace(&self, tracer: &mut ::yaga::Tracer) { ::yaga::Trace::trace(&self.hooked, tracer); }
            }
        };
        Code {
            public: vec![public],
            glue,
        }
    }

    /// An optional hook that has results gives `None` if the script lacks it.
    fn hook_caller(self, index: usize, Method { decl, callable, .. }: &Method) -> TokenStream {
        let Signature {
            names,
            locals,
            types,
            result,
        } = self.signature(callable);
        let ScriptCall {
            prepare,
            lists,
            finish,
        } = self.script_call(callable);
        let (docs, name, index) = (
            self.public_docs(decl, " Calls the hook."),
            ident(&decl.name.rust),
            number(index),
        );
        let results = Vec::from_iter(outputs(callable).map(|it| self.rust(it)));
        let (declared, body) = match (callable.is_optional, results.is_empty()) {
            (false, _) => (result.clone(), quote!(call())),
            (true, true) => (
                result.clone(),
                quote!(if self.hooked.has(#index)? { call() } else { Ok(()) }),
            ),
            (true, false) => (
                quote!(Result<Option<(#(#results),*)>>),
                quote!(self.hooked.has(#index)?.then(call).transpose()),
            ),
        };
        quote! {
            #docs
            pub fn #name(&self #(, #names: #types)*) -> #declared {
                let (#(#locals,)*) = (#(#names,)*);
                let mut call = || -> #result { #prepare self.hooked.call(#index, #lists)?; #finish };
                #body
            }
        }
    }
}
