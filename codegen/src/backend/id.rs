//! Opaque structs.

use quote::quote;

use super::Code;
use super::scope::Scope;
use super::text::{about, docs, listed};
use crate::model::{ItemId, ItemKind, OperatorKind, Struct, Type};

impl Scope<'_> {
    pub fn opaque(self, id: ItemId, it: &Struct) -> Code {
        let (item, tag, table) = (&self.model[id], self.tag_of(id), self.table(id));
        let mut code = self.record(id);
        if !self.is_bound(id) {
            let copy = item.derives.copy.then(|| quote!(Copy,));
            // With `<` or `<=`, the order is the user's to write.
            let mut operators = it.members.operators.iter();
            let orders = !operators
                .any(|it| matches!(it.kind, OperatorKind::Lt | OperatorKind::Le))
                && it.hidden.iter().all(|it| self.is_ordered(&it.ty));
            let order = orders.then(|| quote!(PartialOrd, Ord,));
            let (docs, name) = (docs(&item.decl), self.name(id));
            let fields = self.declare_fields(&it.hidden, &quote!(pub));
            code.public.push(quote! {
                #docs
                #[derive(Clone, #copy Debug, PartialEq, Eq, #order Hash)]
                pub struct #name #fields
            });
        }
        let (name, about) = (&item.decl.name.script, about(&item.decl));
        let fields = it.members.fields.iter().map(|it| self.field(id, it));
        let methods = listed("methods", &self.methods(id, &it.members.methods));
        let (operators, nested) = (self.operators(id, it.display), self.nested(id));
        let scope = self.script_scope(id);
        let hiding = self.hiding(id);
        code.glue.extend(quote! {
            pub(crate) static #table: p::Record = p::Record::opaque::<#tag>(
                #about,
                #scope,
                &p::Variant::opaque(about(#name), &[#(#fields),*]),
            ) #methods #operators #nested #hiding;
        });
        code
    }

    pub fn is_opaque(self, id: ItemId) -> bool {
        matches!(&self.model[id].kind, ItemKind::Struct(it) if it.opaque)
    }

    /// Whether a type that hashes has `Ord` too, which a map's key needs.
    fn is_ordered(self, ty: &Type) -> bool {
        match ty {
            Type::Sequence { element: inner, .. }
            | Type::Array { element: inner, .. }
            | Type::Set { element: inner, .. }
            | Type::Optional(inner) => self.is_ordered(inner),
            Type::Tuple(parts) => parts.iter().all(|it| self.is_ordered(it)),
            Type::Named(id) if self.model[*id].derives.order => true,
            Type::Named(id) => matches!(
                self.model[*id].kind,
                ItemKind::Enum(_) | ItemKind::Bitmask(_)
            ),
            ty => !matches!(ty, Type::Boxed(_) | Type::Range(_)),
        }
    }
}
