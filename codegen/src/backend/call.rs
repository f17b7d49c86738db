//! Calls from scripts: a `Function` table and the thunk inside it.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::scope::Scope;
use super::text::{about, ident, number, origin};
use crate::model::{Callable, Collect, Decl, Direction, Param, Type};

/// The local variable for the parameter at `index`. The IDL's name could hide one of ours.
pub(super) fn argument(index: usize) -> Ident {
    format_ident!("a{index}")
}

/// The parameters that a caller passes, each with its local variable.
pub(super) fn inputs(callable: &Callable) -> impl Iterator<Item = (Ident, &Param)> {
    let params = callable.params.iter();
    let passed = params.filter(|it| it.direction != Direction::Out);
    passed.enumerate().map(|(at, it)| (argument(at), it))
}

/// The Rust that a thunk calls.
pub(super) struct Callee {
    pub path: TokenStream,
    /// A statement that runs after the arguments are converted, and the argument that it provides.
    pub receiver: Option<(TokenStream, TokenStream)>,
}

impl Callee {
    pub fn free(path: TokenStream) -> Self {
        Self {
            path,
            receiver: None,
        }
    }

    /// A method whose receiver comes from `call.this().access::<owner>()`.
    pub fn method(path: TokenStream, access: &str, owner: &TokenStream) -> Self {
        let access = ident(access);
        let borrow = quote!(let mut this = call.this().#access::<#owner>()?;);
        Self {
            path,
            receiver: Some((borrow, quote!(this.pass()?))),
        }
    }
}

impl Scope<'_> {
    /// A `Function`, made by its constructor `kind`, around a thunk with this `body`.
    pub fn function(
        self,
        kind: &str,
        decl: &Decl,
        signature: &str,
        callable: &Callable,
        body: &TokenStream,
    ) -> TokenStream {
        let thunk = quote!(|call, out| { #body });
        self.function_of(kind, decl, signature, callable, &thunk)
    }

    /// The same, given the whole thunk.
    pub fn function_of(
        self,
        kind: &str,
        decl: &Decl,
        signature: &str,
        callable: &Callable,
        thunk: &TokenStream,
    ) -> TokenStream {
        let params = inputs(callable).map(|(_, param)| {
            let about = about(&param.decl);
            let default = param.default.iter().map(|it| self.script_value(it));
            // An IDL's types are in the signature's text, but overloads, and Rhai's globals, are chosen by them.
            let typed =
                (self.export.is_some() || callable.is_overload || kind == "new").then(|| {
                    let (tag, owned) = (self.tag(&param.ty), self.owner_of(&param.ty));
                    quote!(.typed::<#tag, #owned>())
                });
            let rest = param.rest.then(|| quote!(.rest()));
            let keyword = param.keyword.then(|| quote!(.keyword()));
            quote!(p::param(#about) #typed #rest #keyword #(.default(|| #default))*)
        });
        let (kind, about) = (ident(kind), about(decl));
        let role = callable.role.iter().map(|it| ident(&format!("{it:?}")));
        let chains = callable.chains.then(|| quote!(.chains()));
        quote!(p::Function::#kind(#about, #signature, &[#(#params),*], #thunk) #(.role(p::Role::#role))* #chains)
    }

    /// The statements that convert every argument, and the expressions that then pass them.
    pub fn load(self, callable: &Callable) -> (TokenStream, Vec<TokenStream>) {
        self.load_by("arg", callable)
    }

    /// The same, where `method` is the one of `Call` that converts an argument.
    pub fn load_by(self, method: &str, callable: &Callable) -> (TokenStream, Vec<TokenStream>) {
        let mut loads = TokenStream::new();
        let passes = inputs(callable).enumerate().map(|(index, (local, param))| {
            let (tag, index) = (self.tag(&param.ty), number(index));
            let load = ident(if param.rest { "rest" } else { method });
            let held = quote!(call.#load::<#tag, _>(#index)?);
            if let Some(closure) = &param.closure {
                let ty = match closure.is_optional { true => quote!(::core::option::Option<p::ScriptFunction>), false => quote!(p::ScriptFunction) };
loads.extend(quote!(let #local: #ty = #held.into_value()?; let #local = p::ClosureArgument::new(#local);));
                self.closure(&local, closure)
            } else if param.direction == Direction::InOut {
                loads.extend(quote!(let mut #local = #held.into_value()?;));
                quote!(&mut #local)
            } else {
                loads.extend(quote!(let mut #local = #held;));
                quote!(#local.pass()?)
            }
        });
        let mut passes = passes.collect();
        loads.extend(self.supply(&quote!(call.this()), &callable.contexts, &mut passes));
        (loads, passes)
    }

    /// The expression that calls the user's function.
    pub fn invoke(
        self,
        callable: &Callable,
        path: &TokenStream,
        arguments: &[TokenStream],
    ) -> TokenStream {
        let mut call = quote!(#path(#(#arguments),*));
        if callable.releases_gil {
            let locals = Vec::from_iter((0..arguments.len()).map(|it| format_ident!("p{it}")));
            call = quote!({
                #(let #locals = #arguments;)*
                // This call settles the types, so that they are known when the closure is checked.
                if false { #path(#(#locals),*) } else { call.without_gil(move || #path(#(#locals),*)) }
            });
        }
        let unfinished = inputs(callable).filter(|it| it.1.in_place || it.1.closure.is_some());
        match &Vec::from_iter(unfinished.map(|it| it.0))[..] {
            [] => call,
            locals => quote!({ let result = #call; #(#locals.finish()?;)* result }),
        }
    }

    /// The body of a thunk.
    pub fn thunk(
        self,
        decl: &Decl,
        signature: &str,
        callable: &Callable,
        callee: Callee,
    ) -> TokenStream {
        let is_number = |ty: &Type| matches!(ty, Type::Bool | Type::Int(_) | Type::F32 | Type::F64);
        let is_light = callee.receiver.is_none() && inputs(callable).all(|it| is_number(&it.1.ty));
        let (loads, passes) = self.load_by(if is_light { "arg_inline" } else { "arg" }, callable);
        let (borrow, receiver) = callee.receiver.unzip();
        let arguments = Vec::from_iter(receiver.into_iter().chain(passes));
        let (path, origin) = (callee.path, self.declared(decl, signature, callable));
        let is_plain = |it: &crate::model::Param| it.direction == Direction::In;
        let reply = match &callable.result {
            result if callable.is_async => {
                let tag = result.as_ref().map_or(quote!(()), |it| self.tag(it));
                quote!(p::spawn::<#tag, _, _>(call, result, out))
            }
            Some(ty) if is_light && is_number(ty) && callable.params.iter().all(is_plain) => {
                let tag = self.tag(ty);
                quote!(out.result_inline::<#tag, _>(result))
            }
            _ => self.reply(callable),
        };
        let call = self.invoke(callable, &path, &arguments);
        if callable.chains {
            return quote! {
                            #origin
                            #loads
                            #borrow
                            let receiver = this.address();
                            let result = p::Chained::address(#call)?;
                            std::mem::drop(this);
            call.this().give_back(result == receiver, out)
                        };
        }
        let collect = callable.collect.as_ref().map(collect);
        quote! {
            #origin
            #loads
            #borrow
            let result = #call;
            #collect
            #reply
        }
    }

    /// The comment that names a callable's declaration.
    pub fn declared(self, decl: &Decl, signature: &str, callable: &Callable) -> TokenStream {
        let result = callable.result.as_ref().map(|it| self.model.spell_type(it));
        let result = result.as_deref().unwrap_or("void");
        let contexts = super::context::annotation(&callable.contexts);
        origin(decl, &format!("{result} {signature}{contexts}"))
    }

    /// Writes `result`, and then the `out` and `inout` parameters in their order.
    fn reply(self, callable: &Callable) -> TokenStream {
        let (mut returned, mut replies) = (Vec::new(), Vec::new());
        let mut next_returned = || {
            returned.push(format_ident!("r{}", returned.len()));
            returned[returned.len() - 1].clone()
        };
        replies.extend(callable.result.iter().map(|ty| (ty, next_returned())));
        let mut passed = 0;
        for param in &callable.params {
            match param.direction {
                Direction::In => {}
                Direction::InOut => replies.push((&param.ty, argument(passed))),
                Direction::Out => replies.push((&param.ty, next_returned())),
            }
            passed += usize::from(param.direction != Direction::Out);
        }
        let blanks = returned.iter().map(|_| quote!(_));
        let unpack = match &returned[..] {
            [] if replies.is_empty() => return quote!(out.result::<(), _>(result)),
            [] => quote!(p::owned::<(), _>(result)?;),
            [_] if replies.len() == 1 => {
                let tag = self.tag(replies[0].0);
                return quote!(out.result::<#tag, _>(result));
            }
            [only] => quote!(let #only = result;),
            _ => quote!(let (#(#returned),*) = p::owned::<(#(#blanks),*), _>(result)?;),
        };
        let tags: Vec<_> = replies.iter().map(|it| self.tag(it.0)).collect();
        let locals = replies.iter().map(|it| &it.1);
        if replies.len() == 1 {
            quote!(#unpack #(out.result::<#tags, _>(#locals))*)
        } else {
            quote!(#unpack p::several(&[#(&p::returned::<#tags, _>(#locals)),*], out))
        }
    }
}

/// Wraps a `result` that is an iterator which may borrow, so that its items are read at once.
fn collect(how: &Collect) -> TokenStream {
    let wrapped = match how.is_in_result {
        true => quote!(result.map(p::Collected)),
        false => quote!(p::Collected(result)),
    };
    let Some(expr) = &how.edition else {
        return quote!(let result = #wrapped;);
    };
    // Only from edition 2024 does `_` count as an `expr`.
    quote! {
        macro_rules! by_edition {
            ($it:#expr) => { #wrapped };
            ($it:tt) => { result };
        }
        let result = by_edition!(_);
    }
}

/// The `Function` that chooses among those that `functions` refer to, or the only one.
pub(super) fn overloaded(functions: &[TokenStream]) -> TokenStream {
    match functions {
        [only] => only.clone(),
        _ => {
            quote!({ static OVERLOADED: p::Function = p::Function::overloaded(&[#(#functions),*]); &OVERLOADED })
        }
    }
}

/// Groups `all` by name, in the order of each name's first use.
pub(super) fn by_name<'a, T>(all: impl Iterator<Item = (&'a Decl, T)>) -> Vec<Vec<T>> {
    let (mut groups, mut places) = (Vec::<Vec<T>>::new(), std::collections::HashMap::new());
    for (decl, it) in all {
        let at = *places.entry(&decl.name.script).or_insert(groups.len());
        match groups.get_mut(at) {
            Some(group) => group.push(it),
            None => groups.push(vec![it]),
        }
    }
    groups
}
