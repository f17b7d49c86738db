//! Operators and `@display`, bound to the standard library's traits.

use proc_macro2::TokenStream;
use quote::quote;

use super::scope::Scope;
use super::text::{ident, listed, origin};
use crate::model::{Int, ItemId, ItemKind, Operator, OperatorForm, OperatorKind, Type};

impl Scope<'_> {
    /// The builder call that lists a type's operators.
    pub fn operators(self, owner: ItemId, display: bool) -> Option<TokenStream> {
        let declared = self.model[owner].kind.members();
        let declared = declared.iter().flat_map(|it| &it.operators);
        let mut entries: Vec<_> = declared.map(|it| self.operator(owner, it)).collect();
        entries.extend(display.then(|| self.display(owner)));
        listed("operators", &entries)
    }

    fn operator(self, owner: ItemId, operator: &Operator) -> TokenStream {
        let Operator { decl, callable, .. } = operator;
        let (path, method) = (self.path(owner), ident(&decl.name.rust));
        let (kind, form) = (operator.kind, operator.form);
        let op = ident(&match form {
            OperatorForm::Plain => format!("{kind:?}"),
            OperatorForm::Reflected => format!("{kind:?}Reflected"),
            OperatorForm::Assigning => format!("{kind:?}Assign"),
        });
        let operand = callable.params.first().map(|it| &it.ty);
        let (mut loads, passes) = self.load_by("arg_inline", callable);
        if let (OperatorKind::Index, Some(Type::Int(int))) = (kind, operand.map(Type::unlimited))
            && int.bits() < Int::I32.bits()
        {
            loads = index_from_narrow(
                &self.tag(&callable.params[0].ty),
                &self.rust(&Type::Int(*int)),
            );
        }
        let callee = if self.export.is_some() {
            self.associated(owner, &decl.name.rust)
        } else {
            let standard = self.standard_trait(owner, (kind, form), operand.map(Type::unlimited));
            quote!(<#standard>::#method)
        };
        let signature = self.label(owner, &callable.signature);
        let origin = self.declared(decl, &signature, callable);
        let result = callable.result.as_ref().unwrap_or(&Type::Bool);
        let tag = self.tag(result);
        let is_text = matches!(result, Type::String { .. } | Type::Bytes { .. });
        let reply = match operator.kind {
            OperatorKind::Index if self.export.is_some() => {
                let rust = self.rust(result);
                quote!(p::snapshot::<#tag, _>(&p::owned::<#rust, _>(result)?, out))
            }
            OperatorKind::Index if !is_text => quote!(p::snapshot::<#tag, _>(result, out)),
            _ => quote!(out.result_inline::<#tag, _>(result)),
        };
        let mut arguments = [vec![quote!(this.pass()?)], passes].concat();
        // A trait takes the operands in their order, and a method takes its receiver first.
        if form == OperatorForm::Reflected && self.export.is_none_or(|it| it.is_trait_impl) {
            arguments.reverse();
        }
        let (constructor, access, reply) = match form {
            OperatorForm::Assigning => (
                "mutator",
                quote!(exclusive),
                quote!(out.result::<(), _>(result)),
            ),
            _ => ("method", quote!(shared_inline), reply),
        };
        let body = quote! {
            #origin
            #loads
            let mut this = call.this().#access::<#path>()?;
            let result = #callee(#(#arguments),*);
            #reply
        };
        let function = self.function(constructor, decl, &signature, callable, &body);
        let is_own_order = matches!(kind, OperatorKind::Lt | OperatorKind::Le)
            && match self.export {
                Some(export) => export.is_trait_impl && !export.has_trait_arguments,
                None => {
                    matches!(self.model[owner].kind, ItemKind::Class(_))
                        && matches!(operand, Some(Type::Named(it)) if *it == owner)
                }
            };
        let comparing = is_own_order.then(|| quote!(.comparing::<#path>(#callee)));
        match operand.map(|it| (self.tag(it), self.owner_of(it))) {
            Some((tag, rust)) => {
                quote!(p::Operator::binary::<#tag, #rust>(p::Op::#op, #function) #comparing)
            }
            None => quote!(p::Operator::unary(p::Op::#op, #function)),
        }
    }

    /// `Type as Trait<Operand>`, written out because inference cannot choose among overloads.
    fn standard_trait(
        self,
        owner: ItemId,
        (kind, form): (OperatorKind, OperatorForm),
        operand: Option<&Type>,
    ) -> TokenStream {
        let path = self.path(owner);
        let compares = matches!(kind, OperatorKind::Eq | OperatorKind::Lt | OperatorKind::Le);
        // The comparison traits add the reference themselves.
        let reference = (!compares).then(|| quote!(&));
        let operand = operand.map(|ty| match ty {
            Type::Int(_) if kind == OperatorKind::Index => quote!(usize),
            Type::String { .. } => quote!(#reference str),
            Type::Named(item) if matches!(self.model[*item].kind, ItemKind::Class(_)) => {
                let class = self.path(*item);
                quote!(#reference #class)
            }
            _ => self.rust(ty),
        });
        let name = ident(&format!(
            "{kind:?}{}",
            if form == OperatorForm::Assigning {
                "Assign"
            } else {
                ""
            }
        ));
        let reference = reference.filter(|_| self.is_handle(owner));
        if form == OperatorForm::Reflected {
            return quote!(#operand as std::ops::#name<#reference #path>);
        }
        let operand = operand.map(|it| quote!(<#it>));
        match kind {
            OperatorKind::Eq => quote!(#path as PartialEq #operand),
            OperatorKind::Lt | OperatorKind::Le => quote!(#path as PartialOrd #operand),
            OperatorKind::Index => quote!(#path as std::ops::Index #operand),
            _ if form == OperatorForm::Assigning => quote!(#path as std::ops::#name #operand),
            _ => quote!(#reference #path as std::ops::#name #operand),
        }
    }

    fn display(self, owner: ItemId) -> TokenStream {
        let (item, path, tag) = (&self.model[owner], self.path(owner), self.tag_of(owner));
        let this = match item.kind {
            ItemKind::Enum(_) => quote!(&call.this().enumerator::<#tag>()?),
            _ => quote!(call.this().shared::<#path>()?.pass()?),
        };
        let owner_tag = self.owner_tag();
        let text = match self.export {
            Some(_) => {
                quote!(<#owner_tag as p::Owner>::display(call.this(), <#path as ToString>::to_string)?)
            }
            None => quote!(<#path as ToString>::to_string(#this)),
        };
        let origin = origin(&item.decl, &format!("@display {}", item.decl.name.script));
        let signature = self.label(owner, "display()");
        let function = quote!(p::Function::method(about("display"), #signature, &[], |call, out| {
            #origin
            let result = #text;
            out.result::<tag::Text, _>(result)
        }));
        quote!(p::Operator::unary(p::Op::Display, #function))
    }
}

/// `usize` is a form of the wide integers only, so a narrow index is checked as both.
fn index_from_narrow(tag: &TokenStream, declared: &TokenStream) -> TokenStream {
    quote! {
        let _: #declared = call.arg::<#tag, _>(0)?.into_value()?;
        let mut a0 = call.arg::<i64, _>(0)?;
    }
}
