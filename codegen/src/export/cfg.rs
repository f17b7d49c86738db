//! `#[cfg]` and `#[cfg_attr]` on members.
//!
//! rustc has not evaluated these when the macro runs. So the item is written twice for the first
//! condition, once for each outcome, and the macro runs again on the copy that survives.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Attribute, Fields, FnArg, ImplItem, Item, Meta, Token, TraitItem, Type, parse_quote};

/// The two copies, unless no condition is left.
pub(super) fn branch(options: &TokenStream, item: &Item) -> Option<TokenStream> {
    let mut first = None;
    retain(&mut item.clone(), &mut |attributes| {
        if first.is_none() {
            first = attributes.iter().find_map(conditional).map(|it| it.0);
        }
        true
    });
    let condition = first?;
    let [holds, fails] = [true, false].map(|outcome| {
        let mut item = item.clone();
        retain(&mut item, &mut |attributes| {
            settle(attributes, &condition.to_string(), outcome)
        });
        quote!(#[::yaga::script_export(#options)] #item)
    });
    Some(quote!(#[cfg(#condition)] #holds #[cfg(not(#condition))] #fails))
}

/// An attribute's condition, and for `cfg_attr` the attributes that depend on it.
fn conditional(attribute: &Attribute) -> Option<(TokenStream, Option<Vec<Meta>>)> {
    let is_cfg = attribute.path().is_ident("cfg");
    if !is_cfg && !attribute.path().is_ident("cfg_attr") {
        return None;
    }
    let parser = |input: ParseStream<'_>| {
        let mut condition = TokenStream::new();
        while !input.is_empty() && !input.peek(Token![,]) {
            input
                .parse::<proc_macro2::TokenTree>()?
                .to_tokens(&mut condition);
        }
        input.parse::<Option<Token![,]>>()?;
        let rest = Punctuated::<Meta, Token![,]>::parse_terminated(input)?;
        Ok((condition, (!is_cfg).then(|| rest.into_iter().collect())))
    };
    attribute.parse_args_with(parser).ok()
}

/// Applies the outcome of `condition`, and says whether the member stays.
fn settle(attributes: &mut Vec<Attribute>, condition: &str, holds: bool) -> bool {
    for attribute in std::mem::take(attributes) {
        match conditional(&attribute).filter(|it| it.0.to_string() == condition) {
            None => attributes.push(attribute),
            Some((_, None)) if !holds => return false,
            Some((_, Some(inner))) if holds => {
                attributes.extend(inner.iter().map(|it| parse_quote!(#[#it])));
            }
            Some(_) => {}
        }
    }
    true
}

type Keep<'a> = &'a mut dyn FnMut(&mut Vec<Attribute>) -> bool;

/// Shows `keep` the attributes of every member and parameter, and drops those that it refuses.
pub(super) fn retain(item: &mut Item, keep: Keep<'_>) {
    match item {
        Item::Struct(it) => fields(&mut it.fields, keep),
        Item::Enum(it) => list(&mut it.variants, |it| {
            fields(&mut it.fields, keep);
            keep(&mut it.attrs)
        }),
        Item::Fn(it) => parameters(&mut it.sig, keep),
        Item::Impl(it) => it.items.retain_mut(|member| match member {
            ImplItem::Fn(it) => {
                parameters(&mut it.sig, keep);
                keep(&mut it.attrs)
            }
            ImplItem::Const(it) => keep(&mut it.attrs),
            ImplItem::Type(it) => keep(&mut it.attrs),
            ImplItem::Macro(it) => keep(&mut it.attrs),
            _ => true,
        }),
        Item::Trait(it) => it.items.retain_mut(|member| match member {
            TraitItem::Fn(it) => {
                parameters(&mut it.sig, keep);
                keep(&mut it.attrs)
            }
            TraitItem::Const(it) => keep(&mut it.attrs),
            TraitItem::Type(it) => keep(&mut it.attrs),
            TraitItem::Macro(it) => keep(&mut it.attrs),
            _ => true,
        }),
        Item::Type(it) => {
            if let Type::FnPtr(function) = &mut *it.ty {
                list(&mut function.inputs, |it| keep(&mut it.attrs));
            }
        }
        _ => {}
    }
}

fn fields(fields: &mut Fields, keep: Keep<'_>) {
    match fields {
        Fields::Named(it) => list(&mut it.named, |it| keep(&mut it.attrs)),
        Fields::Unnamed(it) => list(&mut it.unnamed, |it| keep(&mut it.attrs)),
        Fields::Unit => {}
    }
}

fn parameters(signature: &mut syn::Signature, keep: Keep<'_>) {
    list(&mut signature.inputs, |input| match input {
        FnArg::Receiver(it) => keep(&mut it.attrs),
        FnArg::Typed(it) => keep(&mut it.attrs),
    });
}

fn list<T>(list: &mut Punctuated<T, Token![,]>, mut keep: impl FnMut(&mut T) -> bool) {
    let pairs = std::mem::take(list).into_pairs();
    list.extend(pairs.filter_map(|mut it| keep(it.value_mut()).then_some(it)));
}
