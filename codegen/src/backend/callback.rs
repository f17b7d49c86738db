//! Callbacks: typed handles to a script function or a Rust closure.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::Code;
use super::call::Callee;
use super::dispatch::{ScriptCall, Signature};
use super::scope::Scope;
use crate::model::{Callable, Closure, ItemId};

impl Scope<'_> {
    /// The closure that the user's function gets for the `ClosureArgument` in `local`.
    pub fn closure(self, local: &Ident, closure: &Closure) -> TokenStream {
        let Signature {
            locals,
            types,
            result,
            ..
        } = self.signature(&closure.callable);
        let ScriptCall {
            prepare,
            lists,
            finish,
        } = self.script_call(&closure.callable);
        let (wrapper, run) = (
            &closure.wrapper,
            if closure.is_fallible {
                quote!(run_fallible)
            } else {
                quote!(run)
            },
        );
        let body =
            quote!(function.#run(|| -> #result { #prepare function.call(#lists)?; #finish }));
        let wrapped = |function| quote!(#wrapper({ let function = #function; move |#(#locals: #types),*| #body }));
        if closure.is_optional {
            let wrapped = wrapped(quote!(function));
            quote!(match #local.optional() { Some(function) => Some(#wrapped), None => None })
        } else {
            wrapped(quote!(#local.required()))
        }
    }

    pub fn callback(self, id: ItemId, callable: &Callable) -> Code {
        let decl = &self.model[id].decl;
        let (tag, table, path) = (self.tag_of(id), self.table(id), self.path(id));
        let docs = self.public_docs(decl, " A script function or a Rust closure.");
        let (name, label) = (self.name(id), &decl.name.script);
        let head = self.export.map_or(quote!(pub struct #name), |it| {
            let visibility = &it.visibility;
            quote!(#visibility struct #path)
        });
        let declare_tag = self.declare_tag(id);
        let Signature { types, result, .. } = self.public().signature(callable);
        let public = quote! {
            #docs
            #[derive(Clone, Debug, PartialEq)]
            #head {
                callback: ::yaga::__private::Callback<dyn ::std::ops::Fn(#(#types),*) -> #result>,
            }
        };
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
        let closure = quote!(Fn(#(#types),*) -> #result);
        let callee = Callee::method(quote!(#tag::call), "shared", &path);
        let body = self.thunk(decl, &callable.signature, callable, callee);
        let function = self.function("method", decl, &callable.signature, callable, &body);
        let scope = self.script_scope(id);
        let glue = quote! {
            #declare_tag
            impl p::CallbackTag for #tag {
                type Rust = #path;
                type Closure = dyn #closure;
                const FUNCTION: fn() -> &'static p::Function = || &#table;
                const SCOPE: &'static str = #scope;
                fn wrap(callback: p::Callback<Self::Closure>) -> #path { #path { callback } }
                fn inner(value: &#path) -> &p::Callback<Self::Closure> { &value.callback }
            }
            impl #tag {
                fn call(this: &#path #(, #locals: #types)*) -> #result {
                    let Some(closure) = this.callback.closure() else {
                        #prepare
                        this.callback.script(#label, #lists)?;
                        #finish
                    };
                    closure(#(#locals),*)
                }
            }
            impl #path {
                #[doc = " Wraps a Rust closure."]
                pub fn new(closure: impl #closure + 'static) -> Self {
                    let closure: std::rc::Rc<dyn #closure> = std::rc::Rc::new(closure);
                    Self { callback: p::Callback::native(closure) }
                }
                #[doc = " Calls the script function or the closure."]
                pub fn call(&self #(, #names: #types)*) -> #result {
                    #tag::call(self #(, #names)*)
                }
            }
            impl ::yaga::Trace for #path {
                fn trace(&self, tracer: &mut ::yaga::Tracer) {
                    ::yaga::Trace::trace(&self.callback, tracer);
                }
            }
            pub(crate) static #table: p::Function = #function;
        };
        Code {
            public: vec![public],
            glue,
        }
    }
}
