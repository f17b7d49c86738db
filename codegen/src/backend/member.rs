//! The fields and methods of structs, classes and interfaces.

use proc_macro2::TokenStream;
use quote::quote;

use super::call::Callee;
use super::context::annotation;
use super::scope::Scope;
use super::text::{about, ident, member, origin};
use crate::model::{
    Accessors, Callable, Context, Field, ItemId, ItemKind, Method, Receiver, Slot, Type,
};

/// How a method's receiver is obtained from a `This` or a `Target`.
pub(super) fn access(method: &Method) -> &'static str {
    match method.receiver {
        _ if method.reentrant => "handle",
        Receiver::Exclusive => "exclusive",
        Receiver::Shared | Receiver::Static => "shared",
    }
}

impl Scope<'_> {
    /// The comment that names a field's declaration.
    pub fn field_origin(self, owner: ItemId, field: &Field) -> TokenStream {
        let label = self.label(owner, &field.decl.name.script);
        let ty = self.model.spell_type(&field.ty);
        let contexts = field.computed.as_ref().map(|it| annotation(&it.contexts));
        origin(
            &field.decl,
            &format!("{ty} {label}{}", contexts.unwrap_or_default()),
        )
    }

    /// An entry of a list of `Field`s.
    pub fn field(self, owner: ItemId, field: &Field) -> TokenStream {
        let (about, origin) = (about(&field.decl), self.field_origin(owner, field));
        let tag = self.tag(&field.ty);
        let Some(accessors) = &field.computed else {
            let (owner, name) = (self.path(owner), member(&field.decl.name.rust));
            let access =
                quote!(p::Stored::<#owner, #tag, _>::new(|it| &it.#name, |it| &mut it.#name));
            let readonly = field.readonly.then(|| quote!(.readonly()));
            let defaulted = field.default.as_ref().map(|_| quote!(.defaulted()));
            return quote!(#origin p::Field::stored(#about, &#access) #readonly #defaulted);
        };
        let copied = accessors.copies.then(|| quote!(.copied()));
        if accessors.lends {
            let functions = [Some(&field.decl.name.rust), accessors.setter.as_ref()]
                .map(|it| Some(self.associated(owner, it?)));
            let access = self.lending(field, accessors, functions, Some(&self.path(owner)));
            return quote!(#origin p::Field::lent(#about, &#access) #copied);
        }
        let (get, set) = match accessors.slot {
            Some(slot) => self.virtual_accessors(owner, field, accessors, slot),
            None => self.plain_accessors(owner, field, accessors),
        };
        let access = self.computed(&field.ty, &get, set);
        quote!(#origin p::Field::computed(#about, &#access) #copied)
    }

    /// A `Lending` around the user's two `functions`, which are methods if there is an `owner`.
    pub fn lending(
        self,
        field: &Field,
        accessors: &Accessors,
        functions: [Option<TokenStream>; 2],
        owner: Option<&TokenStream>,
    ) -> TokenStream {
        let thunk =
            |function: TokenStream, contexts: &[Context], is_exclusive: bool, lend: TokenStream| {
                let access = ident(if is_exclusive { "exclusive" } else { "shared" });
                let mut arguments = Vec::from_iter(
                    contexts
                        .iter()
                        .map(|it| self.context_type(it))
                        .map(|ty| quote!(loans.keep(this.context::<#ty>()?).pass()?)),
                );
                arguments.splice(
                    ..0,
                    owner.map(|it| quote!(loans.keep(this.#access::<#it>()?).pass()?)),
                );
                quote!(|this, loans| loans.#lend(#function(#(#arguments),*)))
            };
        let [get, get_mut] = functions;
        let get = get.map(|it| {
            thunk(
                it,
                &accessors.contexts,
                accessors.getter_is_exclusive,
                quote!(lend),
            )
        });
        let get_mut = get_mut.map(|it| {
            thunk(
                it,
                &accessors.setter_contexts,
                !accessors.setter_is_const,
                quote!(lend_mut),
            )
        });
        let (tag, rust, get_mut) = (
            self.tag(&field.ty),
            self.rust(&field.ty),
            get_mut.map_or(quote!(None), |it| quote!(Some(#it))),
        );
        quote!(p::Lending::<#tag, #rust>::new(#get, #get_mut))
    }

    /// A `Computed` with these bodies.
    pub fn computed(self, ty: &Type, get: &TokenStream, set: Option<TokenStream>) -> TokenStream {
        let set = set.map_or(quote!(None), |it| quote!(Some(|this, value| #it)));
        let (tag, rust) = (self.tag(ty), self.rust(ty));
        quote!(p::Computed::<#tag, #rust>::new(|this| #get, #set))
    }

    /// The body that calls the user's getter or setter.
    pub fn accessor(
        self,
        function: &TokenStream,
        receiver: Option<TokenStream>,
        contexts: &[Context],
        is_setter: bool,
    ) -> TokenStream {
        let mut arguments = Vec::from_iter(is_setter.then(|| quote!(p::lent(value).pass()?)));
        let finds = self.supply(&quote!(this), contexts, &mut arguments);
        let arguments = receiver.into_iter().chain(arguments);
        let call = quote!(p::owned(#function(#(#arguments),*)));
        if finds.is_empty() {
            call
        } else {
            quote!({ #finds let result = #call; result })
        }
    }

    fn plain_accessors(
        self,
        owner: ItemId,
        field: &Field,
        accessors: &Accessors,
    ) -> (TokenStream, Option<TokenStream>) {
        let getter = self.associated(owner, &field.decl.name.rust);
        let setter = accessors.setter.as_ref();
        let (setter, owner) = (
            setter.map(|it| self.associated(owner, it)),
            self.path(owner),
        );
        let this = |access| Some(quote!(this.#access::<#owner>()?.pass()?));
        let get = self.accessor(&getter, this(ident("shared")), &accessors.contexts, false);
        let set = setter.map(|setter| {
            let access = if accessors.setter_is_const {
                "shared"
            } else {
                "exclusive"
            };
            self.accessor(
                &setter,
                this(ident(access)),
                &accessors.setter_contexts,
                true,
            )
        });
        (get, set)
    }

    fn virtual_accessors(
        self,
        owner: ItemId,
        field: &Field,
        accessors: &Accessors,
        slot: Slot,
    ) -> (TokenStream, Option<TokenStream>) {
        let (through, first) = (self.tag_of(owner), self.tag_of(slot.owner));
        let route = quote!(this.route::<#through>()?);
        let value = match &field.ty {
            Type::Optional(inner) if self.reference(inner).is_some() => match **inner {
                Type::Named(_) => quote!(value.as_ref()),
                _ => quote!(value.as_deref()),
            },
            ty if self.reference(ty).is_some() => quote!(&value),
            _ => quote!(value),
        };
        let getter = ident(&field.decl.name.rust);
        let setter = accessors.setter.as_deref().map(ident);
        let set = setter.map(|setter| quote!(#first::#setter(#route, #value)));
        (quote!(#first::#getter(#route)), set)
    }

    /// The user's function for a method of `owner`.
    pub fn native_method(self, owner: ItemId, method: &Method) -> TokenStream {
        match &method.rust_path {
            Some(path) => self.bound_function(path),
            None => self.associated(owner, &method.decl.name.rust),
        }
    }

    /// The constructor of a method's `Function`.
    pub fn method_kind(self, owner: ItemId, method: &Method) -> &'static str {
        match (method.receiver, &self.model[owner].kind) {
            (Receiver::Static, _) => "new",
            (Receiver::Exclusive, ItemKind::Struct(_)) => "mutator",
            // Whether an `impl` block is a struct's shows only when it is merged.
            (Receiver::Exclusive, _) if self.export.is_some() => "mutator",
            _ => "method",
        }
    }

    /// A method's `Function`.
    pub fn method(self, owner: ItemId, method: &Method) -> TokenStream {
        let Method { decl, callable, .. } = method;
        let callee = if let Some(slot) = method.slot {
            let (through, first) = (self.tag_of(owner), self.tag_of(slot.owner));
            let name = ident(&decl.name.rust);
            let route = quote!(let route = call.this().route::<#through>()?;);
            Callee {
                path: quote!(#first::#name),
                receiver: Some((route, quote!(route))),
            }
        } else if method.receiver == Receiver::Static {
            Callee::free(self.native_method(owner, method))
        } else {
            let path = self.native_method(owner, method);
            Callee::method(path, access(method), &self.path(owner))
        };
        let kind = self.method_kind(owner, method);
        let signature = self.label(owner, &callable.signature);
        let body = if method.slot.is_some() {
            // Each implementation takes its own contexts, and a script's override takes none.
            let contexts = Vec::new();
            self.thunk(
                decl,
                &signature,
                &Callable {
                    contexts,
                    ..callable.clone()
                },
                callee,
            )
        } else {
            self.thunk(decl, &signature, callable, callee)
        };
        self.function(kind, decl, &signature, callable, &body)
    }
}
