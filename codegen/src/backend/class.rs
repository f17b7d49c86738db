//! Classes, and what interfaces share with them.

use proc_macro2::TokenStream;
use quote::quote;

use super::Code;
use super::call::inputs;
use super::dispatch::Virtual;
use super::scope::Scope;
use super::text::{about, listed, origin};
use crate::model::{Callable, Class, Constructor, Direction, ItemId, ItemKind, Members};

impl Scope<'_> {
    pub fn class(self, id: ItemId, class: &Class) -> Code {
        let decl = &self.model[id].decl;
        let (tag, table, path) = (self.tag_of(id), self.table(id), self.path(id));
        let (about, scope) = (about(decl), self.script_scope(id));
        let virtuals = self.virtuals(id);
        let base = class.base.map(|base| {
            let heir = &decl.name.script;
            let origin = origin(decl, &format!("{heir} : {}", self.model.spell_item(base)));
            let (table, base) = (self.table(base), self.path(base));
            quote!(.base(&#table, #origin &p::Upcast::<#path, #base>(AsRef::as_ref, AsMut::as_mut)))
        });
        let constructor = self.constructors(id, class);
        let members = self.class_members(id, &class.interfaces, &class.members);
        let operators = self.operators(id, class.display);
        let slots = virtuals.iter().map(|it| self.class_slot(id, it));
        let slots = listed("slots", &slots.collect::<Vec<_>>());
        let glue = self.class_glue(id, &class.ancestors, &virtuals);
        let saved = class.save.then(|| {
            let origin = origin(decl, &format!("@save class {}", decl.name.script));
            quote!(.saved(#origin &p::Saving::of::<#path, _>()))
        });
        let ext = class.ext_trait.iter();
        Code {
            public: ext.map(|it| self.ext_trait(id, it, &virtuals)).collect(),
            glue: quote! {
                #glue
                pub(crate) static #table: p::Class = p::Class::new::<#tag>(#about, #scope)
                    #base #constructor #members #operators #slots #saved
                    .trace(|value, tracer| {
                        use p::{TraceNone as _, TraceOwn as _};
                        (&p::Probe::<#path>::new()).trace_private(value, tracer)
                    });
            },
        }
    }

    /// The tag of a class or an interface, its dispatchers, and the traits of its handle.
    pub fn class_glue(
        self,
        id: ItemId,
        ancestors: &[ItemId],
        virtuals: &[Virtual<'_>],
    ) -> TokenStream {
        let (tag, table, pointee) = (self.tag_of(id), self.whole_table(id), self.pointee(id));
        let declare_tag = self.declare_tag(id);
        let traits = ancestors.iter().chain([&id]).filter_map(|&item| {
            let name = match &self.model[item].kind {
                _ if self.export.is_some() => return None,
                ItemKind::Class(it) => it.ext_trait.as_ref()?,
                ItemKind::Interface(it) => &it.ext_trait,
                _ => return None,
            };
            Some(self.beside(item, name))
        });
        let decl = &self.model[id].decl;
        let origin = origin(decl, &decl.name.script);
        let dispatchers = self.dispatchers(id, virtuals);
        quote! {
            #declare_tag
            impl p::ClassTag for #tag {
                #origin
                type Rust = #pointee;
                const CLASS: fn() -> &'static p::Class = #table;
            }
            #(impl #traits for Handle<#pointee> {})*
            #dispatchers
        }
    }

    /// The builder calls for what both classes and interfaces hold.
    pub fn class_members(
        self,
        id: ItemId,
        interfaces: &[ItemId],
        members: &Members,
    ) -> TokenStream {
        let interfaces = interfaces.iter().map(|&it| self.table(it));
        let interfaces: Vec<_> = interfaces.map(|it| quote!(&#it)).collect();
        let fields: Vec<_> = members.fields.iter().map(|it| self.field(id, it)).collect();
        let methods = self.methods(id, &members.methods);
        let calls = [
            listed("interfaces", &interfaces),
            listed("fields", &fields),
            listed("methods", &methods),
            self.nested(id),
        ];
        quote!(#(#calls)*)
    }

    /// The builder call that gives a class its constructors, if it has any.
    pub fn constructors(self, id: ItemId, class: &Class) -> Option<TokenStream> {
        let all = Vec::from_iter(class.constructors.iter().map(|it| self.constructor(id, it)));
        match &all[..] {
            [] => None,
            [only] => Some(quote!(.constructor(&#only))),
            _ => Some(quote!(.constructor(&p::Function::overloaded(&[#(&#all),*])))),
        }
    }

    fn constructor(self, id: ItemId, constructor: &Constructor) -> TokenStream {
        let Constructor { decl, callable, .. } = constructor;
        let (tag, class) = (self.tag_of(id), self.path(id));
        let bound = constructor.rust_path.as_ref();
        let new = bound.map_or_else(
            || self.associated(id, &decl.name.rust),
            |it| self.bound_function(it),
        );
        let (loads, passes) = self.load(callable);
        let origin = origin(decl, &callable.signature);
        let new = self.invoke(callable, &new, &passes);
        let owner = self.owner_tag();
        let construct = match self.export {
            Some(_) => quote! {
                let new = || p::made::<#class, _>(#new);
                <#owner as p::Owner>::make(call, out, new)
            },
            None => quote! {
                let new = || p::made::<#class, _>(#new);
                call.construct::<#tag>(out, new)
            },
        };
        let body = quote!(#origin #loads #construct);
        self.function("method", decl, &callable.signature, callable, &body)
    }

    pub fn class_slot(self, id: ItemId, member: &Virtual<'_>) -> TokenStream {
        let (class, name, access) = (self.path(id), &member.name, member.access());
        let bound = member.method.map(|it| self.native_method(id, it));
        let function = bound.unwrap_or_else(|| quote!(#class::#name));
        // The class may implement an interface by its trait, or by methods of its own.
        let is_interface = matches!(self.model[member.first].kind, ItemKind::Interface(_));
        let interface = is_interface.then(|| self.path(member.first)).into_iter();
        let (mut lend, mut passes) = lend(&member.callable);
        lend.extend(self.supply(&quote!(target), &member.callable.contexts, &mut passes));
        let signature = self.label(id, &member.callable.signature);
        let origin = self.declared(member.decl, &signature, &member.callable);
        let body = quote! {
            #(use #interface as _;)*
            #lend
            let mut this = target.#access::<#class>()?;
            #origin
            let result = #function(this.pass()? #(, #passes)*);
            p::owned(result)
        };
        self.slot(member, &body)
    }
}

/// The statements and expressions that pass a dispatcher's arguments in the user's own forms.
pub(super) fn lend(callable: &Callable) -> (TokenStream, Vec<TokenStream>) {
    let mut lend = TokenStream::new();
    let passes = inputs(callable).map(|(local, param)| {
        if param.direction == Direction::InOut {
            return quote!(#local);
        }
        lend.extend(quote!(let mut #local = p::lent(#local);));
        quote!(#local.pass()?)
    });
    let passes = passes.collect();
    (lend, passes)
}
