//! The spellings of an IDL type: in Rust, as a runtime tag, and as a trait's parameter.

use proc_macro2::{Group, Literal, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};

use super::scope::Scope;
use super::text::number;
use crate::model::{Int, ItemId, ItemKind, Limit, Place, RustType, Type};

pub(super) fn integer(int: Int) -> TokenStream {
    let name = format_ident!("{}{}", if int.is_signed() { "i" } else { "u" }, int.bits());
    quote!(#name)
}

impl Scope<'_> {
    /// `name` from `module`. The glue has all of these in scope.
    fn library(self, module: TokenStream, name: TokenStream) -> TokenStream {
        if self.is_glue {
            name
        } else {
            quote!(::#module::#name)
        }
    }

    pub fn option(self, inner: &TokenStream) -> TokenStream {
        self.library(quote!(std::option), quote!(Option<#inner>))
    }

    pub fn fallible(self, inner: &TokenStream) -> TokenStream {
        self.library(quote!(yaga), quote!(Result<#inner>))
    }

    pub fn handle(self, item: ItemId) -> TokenStream {
        let pointee = self.pointee(item);
        self.library(quote!(yaga), quote!(Handle<#pointee>))
    }

    /// The Rust type that owns a value of `ty`.
    pub fn rust(self, ty: &Type) -> TokenStream {
        match ty {
            Type::Bool => quote!(bool),
            Type::Int(storage) | Type::Bits { storage, .. } => integer(*storage),
            Type::F32 => quote!(f32),
            Type::F64 => quote!(f64),
            Type::Char => quote!(char),
            Type::String { .. } => self.library(quote!(std::string), quote!(String)),
            Type::Bytes { .. } => self.library(quote!(std::vec), quote!(Vec<u8>)),
            Type::Sequence { element, .. }
            | Type::Buffer { element, .. }
            | Type::Iterator(element) => {
                let element = self.rust(element);
                self.library(quote!(std::vec), quote!(Vec<#element>))
            }
            Type::Array { element, len } => {
                let (element, len) = (self.rust(element), number(*len));
                quote!([#element; #len])
            }
            Type::Map { key, value, .. } => {
                let (key, value) = (self.rust(key), self.rust(value));
                quote!(::std::collections::BTreeMap<#key, #value>)
            }
            Type::Set { element, .. } => {
                let element = self.rust(element);
                quote!(::std::collections::BTreeSet<#element>)
            }
            Type::Tuple(parts) => {
                let parts = parts.iter().map(|it| self.rust(it));
                quote!((#(#parts),*))
            }
            Type::Range(number) => {
                let number = self.rust(number);
                quote!(::std::ops::Range<#number>)
            }
            Type::Limited { number, .. } => self.rust(number),
            Type::Optional(inner) => self.option(&self.rust(inner)),
            Type::Boxed(inner) => {
                let inner = self.rust(inner);
                self.library(quote!(std::boxed), quote!(Box<#inner>))
            }
            Type::Rust(it) => it.tokens.to_token_stream(),
            Type::Path => quote!(::std::path::PathBuf),
            Type::Any => self.library(quote!(yaga), quote!(Value)),
            Type::Object => self.library(quote!(yaga), quote!(Object)),
            Type::Named(item) if self.is_handle(*item) => self.handle(*item),
            Type::Named(item) => self.path(*item),
        }
    }

    /// The same, in an expression, for a type that may be written as a reference.
    pub fn owner_of(self, ty: &Type) -> TokenStream {
        match ty {
            Type::Rust(it) => resolved(it, &quote!(Owned)),
            Type::Optional(inner) => self.option(&self.owner_of(inner)),
            _ => self.rust(ty),
        }
    }

    pub fn is_handle(self, item: ItemId) -> bool {
        let kind = &self.model[item].kind;
        matches!(kind, ItemKind::Class(_) | ItemKind::Interface(_))
    }

    /// The reference that a generated trait takes for `ty`, unless it takes the value.
    pub fn reference(self, ty: &Type) -> Option<TokenStream> {
        let referent = match ty {
            Type::Rust(it) if it.is_reference => return Some(self.rust(ty)),
            Type::String { .. } => quote!(str),
            Type::Bytes { .. } => quote!([u8]),
            Type::Sequence { element, .. } => {
                let element = self.rust(element);
                quote!([#element])
            }
            Type::Named(item) if self.is_handle(*item) => self.handle(*item),
            _ => return None,
        };
        Some(quote!(&#referent))
    }

    /// What a generated trait takes for `ty`.
    pub fn trait_form(self, ty: &Type) -> TokenStream {
        let borrowed = match ty {
            Type::Optional(inner) => self.reference(inner).map(|it| self.option(&it)),
            _ => self.reference(ty),
        };
        borrowed.unwrap_or_else(|| self.rust(ty))
    }

    /// The runtime's tag for `ty`.
    pub fn tag(self, ty: &Type) -> TokenStream {
        let bounded = |bound: &Option<usize>| bound.map(number).map(|it| quote!(, #it));
        let limited = |bound: &Option<usize>| bound.map(number).map(|it| quote!(<#it>));
        let (name, parameters) = match ty {
            Type::Bits { width, storage } => {
                let (storage, width) = (integer(*storage), Literal::u32_unsuffixed(*width));
                (quote!(Bits), quote!(<#storage, #width>))
            }
            Type::String { bound } => (quote!(Text), limited(bound).unwrap_or_default()),
            Type::Bytes { bound } => (quote!(Bytes), limited(bound).unwrap_or_default()),
            Type::Sequence { element, bound } => {
                let (element, bound) = (self.tag(element), bounded(bound));
                (quote!(Sequence), quote!(<#element #bound>))
            }
            Type::Array { element, len } => {
                let (element, len) = (self.tag(element), number(*len));
                (quote!(Array), quote!(<#element, #len>))
            }
            Type::Map { key, value, bound } => {
                let (key, value, bound) = (self.tag(key), self.tag(value), bounded(bound));
                (quote!(Map), quote!(<#key, #value #bound>))
            }
            Type::Set { element, bound } => {
                let (element, bound) = (self.tag(element), bounded(bound));
                (quote!(Set), quote!(<#element #bound>))
            }
            Type::Buffer { element, bound } => {
                let (element, bound) = (self.tag(element), bounded(bound));
                (quote!(Buffer), quote!(<#element #bound>))
            }
            Type::Tuple(parts) => {
                let parts = parts.iter().map(|it| self.tag(it));
                (quote!(Tuple), quote!(<(#(#parts),*)>))
            }
            Type::Path => (quote!(Mapped), quote!(<tag::Path>)),
            Type::Range(number) => (quote!(Range), angled(&self.tag(number))),
            Type::Limited { number, min, max } => {
                let [min, max] = [min, max].map(|it| match it.map(Limit::value) {
                    None => quote!({ p::NO_LIMIT }),
                    Some(value) => {
                        let (value, number) = (self.literal(number, &value), self.rust(number));
                        quote!({ p::limit!(#value as #number) })
                    }
                });
                let number = self.tag(number);
                (quote!(Limited), quote!(<#number, #min, #max>))
            }
            Type::Optional(inner) => (quote!(Optional), angled(&self.tag(inner))),
            Type::Iterator(inner) => (quote!(Iterator), angled(&self.tag(inner))),
            Type::Boxed(inner) => (quote!(Boxed), angled(&self.tag(inner))),
            Type::Named(item) => {
                let name = match self.model[*item].kind {
                    ItemKind::Enum(_) | ItemKind::Bitmask(_) => quote!(Enum),
                    ItemKind::Class(_) | ItemKind::Interface(_) => quote!(Class),
                    ItemKind::Callback(_) => quote!(Callback),
                    _ => quote!(Record),
                };
                (name, angled(&self.tag_of(*item)))
            }
            Type::Rust(it) => {
                let kind = with_inner_bounds(it).unwrap_or_else(|| resolved(it, &quote!(Kind)));
                return it.limits.iter().fold(kind, |kind, (name, limit)| {
                    let name = super::text::ident(name);
                    quote!(<#kind as p::#name<{ #limit }>>::Kind)
                });
            }
            _ => return self.rust(ty),
        };
        quote!(tag::#name #parameters)
    }
}

/// An associated type that rustc finds for `ty`. It can stand only in an expression.
fn resolved(ty: &RustType, associated: &TokenStream) -> TokenStream {
    let place = match ty.place {
        Place::Parameter => quote!(AsParameter),
        Place::Mutable => quote!(AsMutable),
        Place::Stored => quote!(AsStored),
        Place::Result => quote!(AsResult),
        Place::Sent => quote!(AsSent),
    };
    let ty = &ty.tokens;
    quote!(p::resolve!(#place::#associated, #ty))
}

/// The tag of a type that mentions the alias `yaga::Bounded`, which rustc would see through.
fn with_inner_bounds(ty: &RustType) -> Option<TokenStream> {
    fn mark(tokens: TokenStream, found: &mut bool) -> TokenStream {
        let is =
            |token: Option<&TokenTree>, text: &str| token.is_some_and(|it| it.to_string() == text);
        let (mut marked, mut rest) = (Vec::new(), tokens.into_iter().peekable());
        while let Some(token) = rest.next() {
            match token {
                TokenTree::Ident(it) if it == "Bounded" && is(rest.peek(), "<") => {
                    while is(marked.last(), ":") || is(marked.last(), "yaga") {
                        marked.pop();
                    }
                    *found = true;
                    marked.extend(quote!(::yaga::__private::Limit));
                }
                TokenTree::Group(it) => {
                    marked.push(Group::new(it.delimiter(), mark(it.stream(), found)).into());
                }
                other => marked.push(other),
            }
        }
        marked.into_iter().collect()
    }
    let mut found = false;
    let marked = mark(ty.tokens.to_token_stream(), &mut found);
    let kind = match ty.place {
        Place::Result => quote!(Results),
        _ => quote!(Kind),
    };
    found.then(|| quote!(<#marked as p::IdlTypeOf<_>>::#kind))
}

fn angled(inner: &TokenStream) -> TokenStream {
    quote!(<#inner>)
}

/// `ty` without its bounds, which a Rust type does not show.
pub(super) fn unbounded(ty: &Type) -> Type {
    let inside = |it: &Type| Box::new(unbounded(it));
    match ty {
        Type::String { .. } => Type::String { bound: None },
        Type::Bytes { .. } => Type::Bytes { bound: None },
        Type::Sequence { element, .. } => Type::Sequence {
            element: inside(element),
            bound: None,
        },
        Type::Array { element, len } => Type::Array {
            element: inside(element),
            len: *len,
        },
        Type::Map { key, value, .. } => Type::Map {
            key: inside(key),
            value: inside(value),
            bound: None,
        },
        Type::Optional(inner) => Type::Optional(inside(inner)),
        Type::Set { element, .. } => Type::Set {
            element: inside(element),
            bound: None,
        },
        Type::Tuple(parts) => Type::Tuple(parts.iter().map(unbounded).collect()),
        Type::Limited { number, .. } => (**number).clone(),
        _ => ty.clone(),
    }
}
