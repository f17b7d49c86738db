//! Parameters that are Rust closures: `impl Fn(..)`, `Box<dyn Fn(..)>` and their like.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{
    Generics, ParenthesizedGenericArguments, PathArguments, ReturnType, Token, TypeParamBound,
    WherePredicate,
};

use super::Reader;
use super::signature::{Input, Written};
use super::types::{bare, head};
use crate::model::{Closure, Tokens};

type Signature = ParenthesizedGenericArguments;

fn signature_in(bounds: &Punctuated<TypeParamBound, Token![+]>) -> Option<&Signature> {
    bounds.iter().find_map(|bound| match bound {
        TypeParamBound::Trait(it) => match &it.path.segments.last()?.arguments {
            PathArguments::Parenthesized(it) => Some(it),
            _ => None,
        },
        _ => None,
    })
}

/// The `Fn` bound of the type parameter `name`.
pub(super) fn bound_of<'a>(generics: &'a Generics, name: &Ident) -> Option<&'a Signature> {
    let own = generics
        .type_params()
        .filter(|it| it.ident == *name)
        .map(|it| &it.bounds);
    let later = generics
        .where_clause
        .iter()
        .flat_map(|it| &it.predicates)
        .filter_map(|it| match it {
            WherePredicate::Type(it) if head(&it.bounded_ty).is_some_and(|it| *name == it.0) => {
                Some(&it.bounds)
            }
            _ => None,
        });
    own.chain(later).find_map(signature_in)
}

/// A closure's signature, and what makes a `ty` of the bare closure.
fn unwrap<'a>(ty: &'a syn::Type, generics: &'a Generics) -> Option<(&'a Signature, TokenStream)> {
    let (inner, wrapper) = match (bare(ty), head(ty)) {
        (syn::Type::Reference(it), _) => {
            (&*it.elem, it.mutability.map_or(quote!(&), |_| quote!(&mut)))
        }
        (_, Some((name, Some(inner)))) if name == "Box" => (inner, quote!(::std::boxed::Box::new)),
        (_, Some((name, Some(inner)))) if name == "Rc" => (inner, quote!(::std::rc::Rc::new)),
        _ => (ty, quote!()),
    };
    let signature = match bare(inner) {
        syn::Type::ImplTrait(it) => signature_in(&it.bounds),
        syn::Type::TraitObject(it) => signature_in(&it.bounds),
        syn::Type::Path(it) => bound_of(generics, it.path.get_ident()?),
        _ => None,
    };
    Some((signature?, wrapper))
}

impl Reader {
    /// The closure that a parameter of type `ty` is, if it is one.
    pub(super) fn closure(
        &self,
        name: String,
        ty: &syn::Type,
        generics: &Generics,
    ) -> syn::Result<Option<Closure>> {
        let content = head(ty).filter(|it| it.0 == "Option").and_then(|it| it.1);
        let Some((signature, wrapper)) = unwrap(content.unwrap_or(ty), generics) else {
            return Ok(None);
        };
        let inputs = signature.inputs.iter().map(|it| Input {
            attributes: &[],
            name: None,
            ty: &it.ty,
        });
        let written = Written::of_inputs(inputs.collect(), &signature.output);
        let is_fallible = matches!(&signature.output, ReturnType::Type(_, ty) if head(ty).is_some_and(|it| it.0.ends_with("Result")));
        let mut callable = self.callable(&name, &written, true)?;
        callable.stated.fallible = None;
        Ok(Some(Closure {
            name,
            callable,
            wrapper: Tokens(wrapper),
            is_optional: content.is_some(),
            is_fallible,
        }))
    }
}
