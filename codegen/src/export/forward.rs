//! The members of a foreign type that are listed by signature, and the bodies that forward to them.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::{
    Attribute, FnArg, Ident, ImplItem, ItemImpl, ReceiverKind, Signature, Token, Visibility,
};

use super::operator;
use super::options::Options;

/// `tokens` with `foreign` in place of each `Self`.
fn retarget(tokens: TokenStream, foreign: &TokenStream) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(it) if it == "Self" => foreign.clone(),
        TokenTree::Group(it) => {
            let mut group = Group::new(it.delimiter(), retarget(it.stream(), foreign));
            group.set_span(it.span());
            group.into_token_stream()
        }
        other => other.into_token_stream(),
    };
    tokens.into_iter().flat_map(replace).collect()
}

fn function(mut signature: Signature, options: &Options) -> syn::Result<TokenStream> {
    let (name, mut arguments) = (signature.ident.clone(), Vec::new());
    let (mut has_receiver, mut is_borrowed) = (false, false);
    for input in &mut signature.inputs {
        match input {
            FnArg::Typed(it) => arguments.push(it.pat.to_token_stream()),
            FnArg::Receiver(it) => {
                let reference = match &it.kind {
                    ReceiverKind::Reference(_, lifetime, mutable) => {
                        Some(quote!(&#lifetime #mutable))
                    }
                    _ => None,
                };
                (has_receiver, is_borrowed) = (true, reference.is_some());
                *input = syn::parse_quote_spanned!(name.span()=> this: #reference Self);
            }
        }
    }
    let this = Ident::new("this", name.span());
    let place = if is_borrowed {
        quote!((*#this))
    } else {
        quote!(#this)
    };
    let symbol = options
        .value("operator")
        .and_then(|it| operator::symbol(&it.to_string()));
    let body = match (symbol.as_deref(), &arguments[..]) {
        (Some("[]"), [index]) => quote!(::core::clone::Clone::clone(&#place[#index])),
        (Some(_), []) => quote!(-#place),
        (Some(symbol), [other]) => {
            let symbol: TokenStream = symbol.parse()?;
            if options.has("reflected") {
                quote!(#other #symbol #place)
            } else {
                quote!(#place #symbol #other)
            }
        }
        _ if has_receiver => quote!(#this.#name(#(#arguments),*)),
        _ => quote!(<Self>::#name(#(#arguments),*)),
    };
    Ok(quote_spanned!(name.span()=> #signature { #body }))
}

fn member(input: ParseStream<'_>) -> syn::Result<TokenStream> {
    let (attributes, visibility) = (
        input.call(Attribute::parse_outer)?,
        input.parse::<Visibility>()?,
    );
    let whole = if input.peek(Token![const]) && input.peek2(Ident) {
        let (_, name) = (input.parse::<Token![const]>()?, input.parse::<Ident>()?);
        let (_, ty) = (input.parse::<Token![:]>()?, input.parse::<syn::Type>()?);
        quote_spanned!(name.span()=> const #name: #ty = <Self>::#name;)
    } else {
        function(input.parse()?, &Options::read(&attributes)?)?
    };
    input.parse::<Token![;]>()?;
    Ok(quote!(#(#attributes)* #[allow(clippy::all)] #visibility #whole))
}

/// Gives a body to each function or constant of `block` that has none. There `Self` is the foreign type.
pub(super) fn add_bodies(block: &mut ItemImpl) {
    let own = &block.self_ty;
    let foreign = quote!(<#own as ::yaga::__private::Bound>::Rust);
    for item in block.items.iter_mut().filter(|_| block.trait_.is_none()) {
        if let ImplItem::Verbatim(tokens) = item
            && let Ok(whole) = member
                .parse2(tokens.clone())
                .and_then(|it| syn::parse2(retarget(it, &foreign)))
        {
            *item = whole;
        }
    }
}
