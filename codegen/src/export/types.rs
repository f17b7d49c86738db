//! Written types, made fit to stand outside their item.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, GenericArgument, Generics, Lit, PathArguments, TypeParamBound};

use super::options::Options;
use super::{Reader, fail};
use crate::model::{Collect, Place, RustType, Tokens, Type, Value};

/// The options that narrow a type, each with the runtime's trait for it, in the order that they apply.
const LIMITS: &[(&str, &str)] = &[
    ("bits", "Narrowed"),
    ("bound", "Bounded"),
    ("min", "AtLeast"),
    ("max", "AtMost"),
    ("buffer", "Buffered"),
];

/// `ty` without the parentheses or the macro's invisible group around it.
pub(super) fn bare(ty: &syn::Type) -> &syn::Type {
    match ty {
        syn::Type::Group(it) => bare(&it.elem),
        syn::Type::Paren(it) => bare(&it.elem),
        _ => ty,
    }
}

/// `expression` without the invisible group that a `macro_rules!` fragment comes in.
pub(super) fn ungrouped(expression: Expr) -> Expr {
    match expression {
        Expr::Group(it) => ungrouped(*it.expr),
        other => other,
    }
}

pub(super) fn referent(ty: &syn::Type) -> &syn::Type {
    match bare(ty) {
        syn::Type::Reference(it) => bare(&it.elem),
        ty => ty,
    }
}

/// The last name of a path, and its first type argument.
pub(super) fn head(ty: &syn::Type) -> Option<(String, Option<&syn::Type>)> {
    let syn::Type::Path(path) = bare(ty) else {
        return None;
    };
    let last = path.path.segments.last()?;
    let first = arguments(last).find_map(|it| match it {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    Some((last.ident.to_string(), first))
}

pub(super) fn arguments(segment: &syn::PathSegment) -> impl Iterator<Item = &GenericArgument> {
    let list = match &segment.arguments {
        PathArguments::AngleBracketed(it) => Some(&it.args),
        _ => None,
    };
    list.into_iter().flatten()
}

/// The `T` of what is written as a `Result<T, ..>`, or else `ty`. `None` stands for `()`.
pub(super) fn success(ty: &syn::Type) -> Option<&syn::Type> {
    let ty = match head(ty) {
        Some((name, inner))
            if name.ends_with("Result") && (inner.is_some() || name == "Result") =>
        {
            inner?
        }
        _ => ty,
    };
    Some(bare(ty)).filter(|it| !matches!(it, syn::Type::Tuple(it) if it.elems.is_empty()))
}

/// The first `impl` among `tokens`.
pub(super) fn opaque(tokens: impl ToTokens) -> Option<Ident> {
    word(tokens, "impl")
}

/// The first `name` among `tokens`, at any depth.
pub(super) fn word(tokens: impl ToTokens, name: &str) -> Option<Ident> {
    tokens
        .into_token_stream()
        .into_iter()
        .find_map(|token| match token {
            TokenTree::Ident(it) if it == name => Some(it),
            TokenTree::Group(it) => word(it.stream(), name),
            _ => None,
        })
}

/// Refuses generics. Lifetimes are harmless on a function.
pub(super) fn concrete(generics: &Generics, is_function: bool) -> syn::Result<()> {
    let is_lifetime = |it: &&syn::GenericParam| matches!(it, syn::GenericParam::Lifetime(_));
    let is_closure = |it: &&syn::GenericParam| matches!(it, syn::GenericParam::Type(it) if super::closure::bound_of(generics, &it.ident).is_some());
    match generics
        .params
        .iter()
        .find(|it| !(is_function && (is_lifetime(it) || is_closure(it))))
    {
        None => Ok(()),
        Some(it) if is_lifetime(&it) => fail(
            it,
            "a script may keep a value for ever, so it cannot borrow: export a type that owns its data",
        ),
        Some(it) => fail(
            it,
            "scripts cannot choose a generic parameter: export a wrapper with concrete types",
        ),
    }
}

/// Whether, and when, a result is an iterator that may borrow from the function's arguments.
pub(super) fn collect(ty: &syn::Type, has_references: bool) -> Option<Collect> {
    let iterator = success(ty).filter(|_| has_references)?;
    let (bounds, captures) = match (iterator, head(iterator)) {
        (syn::Type::ImplTrait(it), _) => (&it.bounds, true),
        (_, Some((name, Some(inner))))
            if name == "Box"
                && let syn::Type::TraitObject(it) = bare(inner) =>
        {
            (&it.bounds, false)
        }
        _ => return None,
    };
    let mut edition = captures.then(|| Tokens::of(Ident::new("expr", iterator.span())));
    let mut borrows = captures;
    for bound in bounds {
        match bound {
            TypeParamBound::Lifetime(it) if it.ident == "static" => return None,
            TypeParamBound::PreciseCapture(it) if it.params.is_empty() => return None,
            TypeParamBound::Lifetime(_) | TypeParamBound::PreciseCapture(_) => {
                (borrows, edition) = (true, None)
            }
            // In any edition, it captures a lifetime that its items have.
            _ if has_lifetime(bound.to_token_stream()) => (borrows, edition) = (true, None),
            _ => {}
        }
    }
    borrows.then(|| Collect {
        is_in_result: !std::ptr::eq(iterator, bare(ty)),
        edition,
    })
}

/// The `T` of `impl Future<Output = T>`.
pub(super) fn future_output(ty: &syn::Type) -> Option<&syn::Type> {
    let syn::Type::ImplTrait(it) = bare(ty) else {
        return None;
    };
    let traits = it.bounds.iter().filter_map(|it| match it {
        TypeParamBound::Trait(it) => it.path.segments.last(),
        _ => None,
    });
    traits
        .filter(|it| it.ident == "Future")
        .flat_map(arguments)
        .find_map(|it| match it {
            GenericArgument::AssocType(it) => Some(&it.ty),
            _ => None,
        })
}

/// What a getter's result lends, and whether for writing. It is a reference, or a guard with one
/// of the usual names.
pub(super) fn lent(ty: &syn::Type) -> Option<(&syn::Type, bool)> {
    let (target, is_mutable) = match (bare(ty), head(ty)) {
        (syn::Type::Reference(it), _) => (bare(&it.elem), it.mutability.is_some()),
        (_, Some((name, Some(inner))))
            if matches!(&*name, "Ref" | "RefMut" | "Mut") && has_lifetime(ty.to_token_stream()) =>
        {
            (inner, name != "Ref")
        }
        _ => return None,
    };
    let is_unsized = matches!(target, syn::Type::Slice(_))
        || head(target).is_some_and(|it| it.0 == "str" || it.0 == "Path");
    (!is_unsized).then_some((target, is_mutable))
}

/// Whether a type has a reference or a lifetime in it that is not `'static`.
pub(super) fn has_lifetime(tokens: TokenStream) -> bool {
    let text = tokens
        .to_string()
        .replace("& 'static", "")
        .replace("&'static", "")
        .replace("'static", "");
    text.contains(['&', '\''])
}

/// A nameable type for one that holds `impl Iterator<Item = T>`.
pub(super) fn name_iterator(ty: &syn::Type) -> syn::Result<TokenStream> {
    let Some(keyword) = opaque(ty) else {
        return Ok(ty.to_token_stream());
    };
    if let Some(syn::Type::ImplTrait(it)) = success(ty) {
        let traits = it.bounds.iter().filter_map(|it| match it {
            TypeParamBound::Trait(it) => it.path.segments.last(),
            _ => None,
        });
        let iterators = traits.filter(|it| it.ident.to_string().ends_with("Iterator"));
        for argument in iterators.flat_map(arguments) {
            if let GenericArgument::AssocType(item) = argument {
                let boxed = quote_spanned!(keyword.span()=> ::std::boxed::Box);
                // Not with the user's span, for which the 2015 edition would start a path here.
                let object = quote!(dyn);
                let object = quote_spanned!(item.span()=> #object ::std::iter::Iterator<#item>);
                return Ok(quote_spanned!(item.span()=> #boxed<#object>));
            }
        }
    }
    fail(
        keyword,
        "the only `impl` type that scripts can receive is `impl Iterator<Item = T>`: name the type",
    )
}

impl Reader {
    /// `tokens` without `Self` and named lifetimes.
    pub(super) fn detach(&self, tokens: impl ToTokens) -> TokenStream {
        let (mut detached, mut is_lifetime) = (TokenStream::new(), false);
        for token in tokens.into_token_stream() {
            match (&token, &self.this) {
                (TokenTree::Ident(it), _) if is_lifetime && it != "static" => {
                    Ident::new("_", it.span()).to_tokens(&mut detached);
                }
                (TokenTree::Ident(it), Some(this)) if it == "Self" => {
                    detached.extend(this.clone().into_iter().map(|mut token| {
                        token.set_span(token.span().located_at(it.span()));
                        token
                    }));
                }
                (TokenTree::Group(it), _) => {
                    let mut group = Group::new(it.delimiter(), self.detach(it.stream()));
                    group.set_span(it.span());
                    group.to_tokens(&mut detached);
                }
                _ => token.to_tokens(&mut detached),
            }
            is_lifetime = matches!(token, TokenTree::Punct(it) if it.as_char() == '\'');
        }
        detached
    }

    pub(super) fn rust_type(&self, tokens: impl ToTokens, place: Place) -> RustType {
        let tokens = self.detach(tokens);
        let is_reference = syn::parse2(tokens.clone())
            .is_ok_and(|it| matches!(bare(&it), syn::Type::Reference(_)));
        RustType {
            name: tokens.to_string(),
            tokens: Tokens(tokens),
            place,
            is_reference,
            limits: Vec::new(),
        }
    }

    pub(super) fn ty(&self, tokens: impl ToTokens, place: Place) -> Type {
        Type::Rust(self.rust_type(tokens, place))
    }

    /// Gives `ty` the limits among `options`.
    pub(super) fn limit(&self, ty: &mut Type, options: &Options) {
        match ty {
            Type::Optional(inner) => self.limit(inner, options),
            Type::Rust(it) => it
                .limits
                .extend(LIMITS.iter().filter_map(|&(option, name)| {
                    let value = options
                        .key(option)
                        .map(|_| self.detach(options.value(option)))?;
                    Some((
                        name,
                        Tokens(match option {
                            "buffer" => quote!(true),
                            "min" | "max" => quote!(::yaga::__private::limit!(#value)),
                            _ => value,
                        }),
                    ))
                })),
            _ => {}
        }
    }

    /// The type of a parameter that Rust may pass to a script.
    pub(super) fn sent(&self, ty: &syn::Type) -> Type {
        match head(ty) {
            Some((name, Some(inner)))
                if name == "Option" && matches!(bare(inner), syn::Type::Reference(_)) =>
            {
                Type::Optional(Box::new(self.ty(inner, Place::Sent)))
            }
            _ => self.ty(ty, Place::Sent),
        }
    }

    /// The type that owns what `ty` may only borrow.
    pub(super) fn owned(&self, ty: &syn::Type) -> Type {
        fn owned(ty: &syn::Type) -> TokenStream {
            match (bare(ty), head(ty)) {
                (syn::Type::Reference(it), _) => match (bare(&it.elem), head(&it.elem)) {
                    (syn::Type::Slice(syn::TypeSlice { elem, .. }), _) => {
                        quote_spanned!(ty.span()=> ::std::vec::Vec<#elem>)
                    }
                    (inner, Some((name, None))) if name == "str" || name == "Path" => {
                        quote_spanned!(ty.span()=> <#inner as ::std::borrow::ToOwned>::Owned)
                    }
                    (inner, _) => inner.to_token_stream(),
                },
                (_, Some((name, Some(inner))))
                    if name == "Option" && matches!(bare(inner), syn::Type::Reference(_)) =>
                {
                    let inner = owned(inner);
                    quote_spanned!(ty.span()=> ::std::option::Option<#inner>)
                }
                _ => ty.to_token_stream(),
            }
        }
        self.ty(owned(ty), Place::Stored)
    }

    /// The value of `default = expression`, for the type `ty`.
    pub(super) fn default_value(&self, expression: &TokenStream, ty: RustType) -> Value {
        match syn::parse2(expression.clone()).map(ungrouped) {
            Ok(Expr::Lit(ExprLit {
                lit: Lit::Str(text),
                ..
            })) => Value::String(text.value()),
            Ok(Expr::Path(it)) if it.path.is_ident("None") => Value::Null,
            _ => Value::Rust {
                ty,
                expression: Tokens(self.detach(expression)),
            },
        }
    }
}
