//! `#[script_export]` on a `mod` with items, which puts the attribute on each one that is `pub`.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Item, ItemMod, Meta, Visibility};

use super::operator;
use super::options::Options;
use super::types::{head, referent};

fn is_export(attribute: &Attribute) -> bool {
    attribute
        .path()
        .segments
        .last()
        .is_some_and(|it| it.ident == "script_export")
}

/// The attributes of an item that can be exported, and its name if that is `pub` and means one.
fn parts(item: &mut Item) -> Option<(&mut Vec<Attribute>, Option<String>)> {
    let public = |visibility: &Visibility, name: &syn::Ident| {
        matches!(visibility, Visibility::Public(_)).then(|| name.to_string())
    };
    Some(match item {
        Item::Struct(it) => (&mut it.attrs, public(&it.vis, &it.ident)),
        Item::Enum(it) => (&mut it.attrs, public(&it.vis, &it.ident)),
        Item::Trait(it) => (&mut it.attrs, public(&it.vis, &it.ident)),
        Item::Const(it) => (&mut it.attrs, public(&it.vis, &it.ident)),
        Item::Fn(it) => (&mut it.attrs, public(&it.vis, &it.sig.ident)),
        Item::Mod(it) => (
            &mut it.attrs,
            public(&it.vis, &it.ident).filter(|_| it.content.is_some()),
        ),
        Item::Type(it) => (&mut it.attrs, None),
        Item::Macro(it) => (&mut it.attrs, None),
        Item::Impl(it) => (&mut it.attrs, None),
        _ => return None,
    })
}

/// Whether an `impl` block adds to one of the `exported` types something that scripts can use.
fn is_wanted(item: &syn::ItemImpl, exported: &HashSet<String>) -> bool {
    let owner = head(referent(
        operator::reflected_owner(item).unwrap_or(&item.self_ty),
    ));
    let name = item
        .trait_
        .as_ref()
        .and_then(|it| it.0.segments.last())
        .map(|it| it.ident.to_string());
    owner.is_some_and(|it| exported.contains(&it.0))
        && name.is_none_or(|it| {
            it == "Display" || exported.contains(&it) || !operator::of_trait(&it).is_empty()
        })
}

pub(super) fn expand(written: TokenStream, mut module: ItemMod) -> syn::Result<TokenStream> {
    let options = Options::parse(written.clone())?;
    options.expect("a `mod`", &["module", "name", "global"])?;
    let path = options
        .text("module")?
        .map_or(module.ident.unraw().to_string(), |it| it.value());
    let items = &mut module.content.get_or_insert_default().1;
    let (mut exported, mut skipped) = (HashSet::new(), HashSet::new());
    for (index, item) in items.iter_mut().enumerate() {
        let (span, inner) = (
            item.span(),
            if let Item::Mod(it) = item {
                format!("{path}.{}", it.ident.unraw())
            } else {
                path.clone()
            },
        );
        let is_block = matches!(item, Item::Impl(_));
        let Some((attributes, name)) = parts(item) else {
            continue;
        };
        if Options::read(attributes)?.has("skip") {
            attributes.retain(|it| !it.path().is_ident("script"));
            skipped.insert(index);
            continue;
        }
        let own = attributes.iter().position(is_export);
        if is_block || (own.is_none() && name.is_none()) {
            continue;
        }
        let own = match own.map(|at| attributes.remove(at).meta) {
            Some(Meta::List(it)) => it.tokens,
            _ => TokenStream::new(),
        };
        let given = Options::parse(own.clone())?;
        let place =
            (!given.has("module") && !given.has("within")).then(|| quote!(module = #inner,));
        attributes.insert(
            0,
            syn::parse_quote_spanned!(span=> #[::yaga::script_export(#place #own)]),
        );
        // An error's `Display` is its message, and a plain struct has no members.
        exported.extend(name.filter(|_| !given.has("error") && !given.has("plain")));
    }
    for (index, item) in items.iter_mut().enumerate() {
        if let Item::Impl(it) = item
            && !skipped.contains(&index)
        {
            let is_marked = it.attrs.extract_if(.., |it| is_export(it)).count() > 0;
            if is_marked || is_wanted(it, &exported) {
                it.attrs.insert(
                    0,
                    syn::parse_quote_spanned!(it.span()=> #[::yaga::script_export]),
                );
            }
        }
    }
    let place = (!options.has("module")).then(|| quote!(module = #path,));
    let docs = module
        .attrs
        .iter()
        .filter(|it| it.path().is_ident("doc"))
        .map(|it| &it.meta);
    let described = quote_spanned!(module.ident.span()=> #[::yaga::script_export(#place #written)] #(#[#docs])* mod __script_module {});
    module
        .content
        .get_or_insert_default()
        .1
        .push(Item::Verbatim(described));
    Ok(module.into_token_stream())
}
