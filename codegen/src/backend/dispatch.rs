//! Calls from Rust that may reach a script: virtual members, and what callbacks share with them.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::call::inputs;
use super::member::access;
use super::scope::Scope;
use super::text::{about, ident, number, tuple};
use crate::model::{Callable, Decl, Direction, Field, ItemId, Method, Param, Receiver, Role, Type};

/// A virtual method, or one accessor of an attribute, as one class or interface lists it.
pub(super) struct Virtual<'m> {
    /// The constructor of its `Slot`.
    role: &'static str,
    pub decl: &'m Decl,
    pub name: Ident,
    pub callable: Callable,
    pub is_const: bool,
    /// The class or interface that introduced it.
    pub first: ItemId,
    /// `None` for an accessor.
    pub method: Option<&'m Method>,
}

impl Virtual<'_> {
    /// How its native implementation in a class gets its receiver.
    pub fn access(&self) -> Ident {
        let plain = if self.is_const { "shared" } else { "exclusive" };
        ident(self.method.map_or(plain, access))
    }
}

fn accessors(field: &Field) -> Vec<Virtual<'_>> {
    let Some((slot, own)) = (field.computed.as_ref()).and_then(|it| Some((it.slot?, it))) else {
        return Vec::new();
    };
    let accessor = |role, name: &str, params, result: Option<Type>| Virtual {
        role,
        decl: &field.decl,
        name: ident(name),
        is_const: result.is_some(),
        callable: Callable {
            signature: field.decl.name.script.clone(),
            contexts: if result.is_some() {
                &own.contexts
            } else {
                &own.setter_contexts
            }
            .clone(),
            params,
            result,
            ..Callable::default()
        },
        first: slot.owner,
        method: None,
    };
    let mut value = Param::plain(Decl::default(), field.ty.clone(), Direction::In);
    value.decl.name.rust = "value".into();
    let getter = &field.decl.name.rust;
    let getter = accessor("getter", getter, Vec::new(), Some(field.ty.clone()));
    let setter = own.setter.as_ref();
    let setter = setter.map(|name| accessor("setter", name, vec![value], None));
    [getter].into_iter().chain(setter).collect()
}

/// The types of what Rust gets back: the result, then the `out` parameters.
pub(super) fn outputs(callable: &Callable) -> impl Iterator<Item = &Type> {
    let params = callable.params.iter();
    let outs = params.filter(|it| it.direction == Direction::Out);
    callable.result.iter().chain(outs.map(|it| &it.ty))
}

/// A callable's signature in the forms that generated traits use.
pub(super) struct Signature {
    /// The parameters' names in the IDL.
    pub names: Vec<Ident>,
    /// Their names in the glue.
    pub locals: Vec<Ident>,
    pub types: Vec<TokenStream>,
    pub result: TokenStream,
}

/// The parts of a call into a script.
pub(super) struct ScriptCall {
    /// Statements that prepare for the results.
    pub prepare: TokenStream,
    /// The list of arguments and the list of sinks.
    pub lists: TokenStream,
    /// Statements that store each `inout` parameter and return the rest.
    pub finish: TokenStream,
}

impl<'m> Scope<'m> {
    /// What `owner` declares or overrides, in the order of its slots.
    pub fn virtuals(self, owner: ItemId) -> Vec<Virtual<'m>> {
        let Some(members) = self.model[owner].kind.members() else {
            return Vec::new();
        };
        let methods = members.methods.iter().filter_map(|method| {
            Some(Virtual {
                first: method.slot?.owner,
                role: "method",
                decl: &method.decl,
                name: ident(&method.decl.name.rust),
                callable: method.callable.clone(),
                is_const: method.receiver == Receiver::Shared,
                method: Some(method),
            })
        });
        let attributes = members.fields.iter().flat_map(accessors);
        methods.chain(attributes).collect()
    }

    pub fn signature(self, callable: &Callable) -> Signature {
        let types = inputs(callable).map(|(_, param)| match param.direction {
            Direction::InOut => {
                let ty = self.rust(&param.ty);
                quote!(&mut #ty)
            }
            _ => self.trait_form(&param.ty),
        });
        let names = inputs(callable).map(|it| ident(&it.1.decl.name.rust));
        let results: Vec<_> = outputs(callable).map(|it| self.rust(it)).collect();
        Signature {
            names: names.collect(),
            locals: inputs(callable).map(|it| it.0).collect(),
            types: types.collect(),
            result: self.fallible(&tuple(&results)),
        }
    }

    pub fn send(self, local: &Ident, param: &Param) -> TokenStream {
        let (ty, value) = match &param.ty {
            ty if param.direction == Direction::InOut => (ty, quote!(Some(&*#local))),
            Type::Optional(inner) if self.reference(inner).is_some() => (&**inner, quote!(#local)),
            ty if self.reference(ty).is_some() => (ty, quote!(Some(#local))),
            ty => (ty, quote!(Some(&#local))),
        };
        let tag = self.tag(ty);
        quote!(&p::send::<#tag, _>(#value))
    }

    pub fn script_call(self, callable: &Callable) -> ScriptCall {
        let sends = inputs(callable).map(|(local, param)| self.send(&local, param));
        let result = callable.result.iter().map(|ty| (ty, "result", None));
        let mut locals = inputs(callable).map(|it| it.0);
        let params = callable.params.iter().filter_map(|param| {
            let is_passed = param.direction != Direction::Out;
            let local = is_passed.then(|| locals.next()).flatten();
            let name = param.decl.name.script.as_str();
            (param.direction != Direction::In).then_some((&param.ty, name, local))
        });
        let (mut prepare, mut finish) = (TokenStream::new(), TokenStream::new());
        let (mut sinks, mut returned) = (Vec::new(), Vec::new());
        for (index, (ty, name, inout)) in result.chain(params).enumerate() {
            let (sink, tag, rust) = (format_ident!("r{index}"), self.tag(ty), self.rust(ty));
            prepare.extend(quote!(let mut #sink = p::Receive::<#tag, #rust>::new(#name);));
            match inout {
                Some(local) => finish.extend(quote!(*#local = #sink.take()?;)),
                None => returned.push(quote!(#sink.take()?)),
            }
            sinks.push(sink);
        }
        let returned = tuple(&returned);
        ScriptCall {
            prepare,
            lists: quote!(&[#(#sends),*], &mut [#(&mut #sinks),*]),
            finish: quote!(#finish return Ok(#returned);),
        }
    }

    /// The type of the function pointer in each slot for this member.
    fn native_type(self, member: &Virtual<'_>) -> TokenStream {
        let Signature { types, result, .. } = self.signature(&member.callable);
        quote!(fn(p::Target<'_> #(, #types)*) -> #result)
    }

    /// A `Slot`, whose native implementation has this `body`.
    pub fn slot(self, member: &Virtual<'_>, body: &TokenStream) -> TokenStream {
        let (role, about) = (ident(member.role), about(member.decl));
        let locals = inputs(&member.callable).map(|it| it.0);
        let ty = self.native_type(member);
        quote!(p::Slot::#role(#about, &((|target #(, #locals)*| { #body }) as #ty)))
    }

    /// For each member that `owner` introduces, the function through which every call of it goes.
    pub fn dispatchers(self, owner: ItemId, members: &[Virtual<'_>]) -> Option<TokenStream> {
        let own = members.iter().enumerate().filter(|it| it.1.first == owner);
        let functions: Vec<_> = own.map(|(at, it)| self.dispatcher(at, it)).collect();
        let tag = self.tag_of(owner);
        (!functions.is_empty()).then(|| quote!(impl #tag { #(#functions)* }))
    }

    fn dispatcher(self, index: usize, member: &Virtual<'_>) -> TokenStream {
        let Signature {
            locals,
            types,
            result,
            ..
        } = self.signature(&member.callable);
        let ScriptCall {
            prepare,
            lists,
            finish,
        } = self.script_call(&member.callable);
        let (name, index, native) = (&member.name, number(index), self.native_type(member));
        // The slots of an `impl` block follow those of the class's other blocks.
        let index = match self.export.map(|it| &it.role) {
            Some(Role::Members { .. }) => quote!(__PART.slot::<Self>(#index)),
            _ => quote!(#index),
        };
        quote! {
            pub(crate) fn #name(route: p::Route<'_> #(, #locals: #types)*) -> #result {
                let dispatch = p::Dispatch::new::<Self>(&route, #index);
                #prepare
                if dispatch.script(#lists)? { #finish }
                let (native, target) = dispatch.native::<#native>()?;
                native(target #(, #locals)*).map_err(|error| dispatch.named(error))
            }
        }
    }

    /// The trait that gives handles the virtual members that `owner` introduces.
    pub fn ext_trait(self, owner: ItemId, name: &str, members: &[Virtual<'_>]) -> TokenStream {
        let methods = members.iter().filter(|it| it.first == owner).map(|member| {
            let (head, body) = self.ext_method(owner, member);
            quote!(#head #body)
        });
        let (doc, name) = (self.ext_doc(owner), ident(name));
        quote!(#doc pub trait #name: ::yaga::__private::Receiver { #(#methods)* })
    }

    pub fn ext_doc(self, owner: ItemId) -> TokenStream {
        let owner = &self.model[owner].decl.name.rust;
        let doc = format!(" Calls the virtual members of `{owner}`, or a script's overrides.");
        quote!(#[doc = #doc])
    }

    /// The signature and the body of one method of that trait.
    pub fn ext_method(self, owner: ItemId, member: &Virtual<'_>) -> (TokenStream, TokenStream) {
        let docs = self.public_docs(
            member.decl,
            " Runs the override, or else the native member.",
        );
        let (name, tag) = (&member.name, self.public().tag_of(owner));
        let Signature {
            names,
            types,
            result,
            ..
        } = self.public().signature(&member.callable);
        (
            quote!(#docs fn #name(&self #(, #names: #types)*) -> #result),
            quote!({ #tag::#name(::yaga::__private::Receiver::route(self) #(, #names)*) }),
        )
    }
}
