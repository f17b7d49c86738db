//! The variables of modules.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::Code;
use super::context::annotation;
use super::scope::Scope;
use super::text::{about, ident, origin};
use crate::model::{Field, ItemId, Role};

impl Scope<'_> {
    pub fn variable(self, id: ItemId, field: &Field) -> Code {
        let Some(accessors) = &field.computed else {
            unreachable!("a variable is a computed field");
        };
        let is_setter = self
            .export
            .is_some_and(|it| matches!(it.role, Role::Setter));
        let get = if is_setter {
            quote!(p::Variable::unreadable(this))
        } else {
            self.accessor(&self.path(id), None, &accessors.contexts, false)
        };
        let setter = accessors.setter.as_ref().map(|name| match self.export {
            Some(_) => self.path(id),
            None => self.at_root(id, &ident(name)),
        });
        let set = setter
            .as_ref()
            .map(|it| self.accessor(it, None, &accessors.setter_contexts, true));
        let (table, module) = (self.table(id), self.script_scope(id));
        let (name, ty) = (&field.decl.name.script, self.model.spell_type(&field.ty));
        let contexts = annotation(&accessors.contexts);
        let origin = origin(&field.decl, &format!("attribute {ty} {name}{contexts}"));
        let (about, copied) = (
            about(&field.decl),
            accessors.copies.then(|| quote!(.copied())),
        );
        let (kind, access) = match accessors.lends {
            true => (
                quote!(lent),
                self.lending(field, accessors, [Some(self.path(id)), setter], None),
            ),
            false => (quote!(computed), self.computed(&field.ty, &get, set)),
        };
        let make = format_ident!("{}", if is_setter { "setter" } else { "new" });
        let glue: TokenStream = quote! {
            pub(crate) static #table: p::Variable = {
                struct __Module;
                impl p::ModuleTag for __Module { const NAME: &'static str = #module; }
                #origin
                p::Variable::#make::<__Module>(p::Field::#kind(#about, &#access) #copied)
            };
        };
        Code {
            public: Vec::new(),
            glue,
        }
    }
}
