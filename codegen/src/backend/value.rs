//! Constants and defaults, as expressions.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use super::Code;
use super::scope::Scope;
use super::text::{about, ident, origin};
use crate::model::{Field, ItemId, ItemKind, RustType, Source, Type, Value};

/// The longest array for which the standard library implements `Default`.
const LONGEST_DEFAULT_ARRAY: usize = 32;

impl Scope<'_> {
    /// `value` as a Rust constant, in which a string is a `&str`.
    pub fn literal(self, ty: &Type, value: &Value) -> TokenStream {
        match value {
            Value::Bool(it) => quote!(#it),
            Value::Int(it) => Literal::i128_unsuffixed(*it).into_token_stream(),
            Value::Float(it) if !it.is_finite() => {
                let number = float(*it);
                quote!((#number as _))
            }
            Value::Float(it) => float(*it),
            Value::Char(it) => quote!(#it),
            Value::String(it) => quote!(#it),
            Value::Enum { item, index } => self.enumerator(*item, *index),
            Value::Flags { item, bits } => {
                let (path, bits) = (self.path(*item), Literal::u64_unsuffixed(*bits));
                quote!(#path::from_bits_retain(#bits))
            }
            Value::List(values) => {
                // Bytes have no part, and a tuple has one for each value.
                let parts = ty.parts().into_iter().cycle().chain(std::iter::repeat(ty));
                let values = parts.zip(values).map(|(ty, it)| self.owned_value(ty, it));
                match ty {
                    Type::Tuple(_) => quote!((#(#values),*)),
                    Type::Range(_) => quote!((#(#values)..*)),
                    _ => quote!([#(#values),*]),
                }
            }
            Value::Rust { expression, .. } => quote!(#expression),
            Value::Native { source, .. } => self.native_value(ty, source),
            Value::Null => quote!(None),
        }
    }

    fn native_value(self, ty: &Type, source: &Source) -> TokenStream {
        match source {
            Source::Default => self.type_default(ty).unwrap_or_else(|| {
                let rust = self.rust(ty);
                quote!(<#rust as Default>::default())
            }),
            Source::Member { owner, name } => self.associated(*owner, name),
            Source::Path {
                root,
                path,
                is_called,
            } => {
                let (path, call) = (self.bound_in(*root, path), is_called.then(|| quote!(())));
                quote!(#path #call)
            }
        }
    }

    /// A constant that the user defines, so that only its table is generated.
    pub fn native_constant(self, id: ItemId, ty: &Type, source: &Source) -> Code {
        let (decl, value) = (&self.model[id].decl, self.native_value(ty, source));
        let (table, about, tag) = (self.table(id), about(decl), self.tag(ty));
        let origin = origin(decl, &format!("const {}", self.model.spell_item(id)));
        Code {
            public: Vec::new(),
            glue: quote! {
                pub(crate) static #table: p::Constant = p::Constant::new(#about, |out| {
                    #origin
                    let value = #value;
                    out.result::<#tag, _>(value)
                });
            },
        }
    }

    fn enumerator(self, item: ItemId, index: usize) -> TokenStream {
        let ItemKind::Enum(it) = &self.model[item].kind else {
            unreachable!("an enumerator belongs to an enum");
        };
        let (path, name) = (self.path(item), ident(&it.values[index].decl.name.rust));
        quote!(#path::#name)
    }

    fn owned_value(self, ty: &Type, value: &Value) -> TokenStream {
        match (ty, value) {
            (_, Value::Null) => quote!(None),
            (_, Value::Rust { expression, .. }) => quote!(#expression),
            (
                _,
                Value::Native {
                    source: Source::Default,
                    ..
                },
            ) => self
                .type_default(ty)
                .unwrap_or_else(|| quote!(Default::default())),
            (
                _,
                Value::Native {
                    ty: own, source, ..
                },
            ) if own == ty => {
                let value = self.native_value(ty, source);
                quote!(#value.into())
            }
            // The field is boxed, and the constant is not.
            (
                Type::Optional(_),
                Value::Native {
                    ty: own @ Type::Optional(_),
                    source,
                    ..
                },
            ) => {
                let value = self.native_value(own, source);
                quote!(#value.map(Into::into))
            }
            (Type::Optional(inner), _) => {
                let inner = self.owned_value(inner, value);
                quote!(Some(#inner))
            }
            (Type::Boxed(inner), _) => {
                let inner = self.owned_value(inner, value);
                quote!(Box::new(#inner))
            }
            (Type::Array { .. } | Type::Tuple(_) | Type::Range(_), _) => self.literal(ty, value),
            (_, Value::String(_) | Value::List(_)) => {
                let literal = self.literal(ty, value);
                quote!(#literal.into())
            }
            _ => self.literal(ty, value),
        }
    }

    /// What a stored field starts as, unless that is `Default::default()`.
    pub fn custom_default(self, field: &Field) -> Option<TokenStream> {
        match &field.default {
            Some(value) => Some(self.owned_value(&field.ty, value)),
            None => self.type_default(&field.ty),
        }
    }

    fn type_default(self, ty: &Type) -> Option<TokenStream> {
        match ty {
            Type::Array { element, len } => {
                let is_long = *len > LONGEST_DEFAULT_ARRAY;
                let element = self.type_default(element);
                let element = element.or_else(|| is_long.then(|| quote!(Default::default())))?;
                Some(quote!(std::array::from_fn(|_| #element)))
            }
            // Spelled out, so that a type without `Default` is the one that rustc points at.
            Type::Rust(RustType { tokens, .. }) if self.export.is_some() => {
                Some(quote!(<#tokens as Default>::default()))
            }
            Type::Tuple(parts) => {
                let parts = Vec::from_iter(parts.iter().map(|it| self.type_default(it)));
                parts.iter().flatten().next()?;
                let parts = parts
                    .into_iter()
                    .map(|it| it.unwrap_or(quote!(Default::default())));
                Some(quote!((#(#parts),*)))
            }
            Type::Limited { .. } => Some(self.literal(ty, &ty.nearest_to_zero()?)),
            Type::Boxed(inner) => self.type_default(inner).map(|it| quote!(Box::new(#it))),
            Type::Named(item) if self.bound_type(*item).is_some() && !self.is_opaque(*item) => {
                let tag = self.tag_of(*item);
                Some(match &self.model[*item].kind {
                    ItemKind::Enum(it) => self.enumerator(*item, it.default),
                    _ => quote!(#tag::initial()),
                })
            }
            _ => None,
        }
    }

    /// `value` as a `yaga::Value`, which converts to whatever form the user's function takes.
    pub fn script_value(self, value: &Value) -> TokenStream {
        let exported = |item, number| {
            let (table, number) = (self.table(item), Literal::i64_unsuffixed(number));
            quote!(#table.value(#number))
        };
        match value {
            Value::Bool(it) => quote!(Value::Bool(#it)),
            Value::Int(it) => {
                let number = Literal::i128_unsuffixed(*it);
                match i64::try_from(*it) {
                    Ok(_) => quote!(Value::Int(#number)),
                    Err(_) => quote!(Value::UInt(#number)),
                }
            }
            Value::Float(it) => {
                let number = float(*it);
                quote!(Value::Float(#number))
            }
            Value::Char(it) => quote!(Value::String(#it.into())),
            Value::String(it) => quote!(Value::String(#it.into())),
            Value::Enum { item, index } => match &self.model[*item].kind {
                ItemKind::Enum(it) if it.strings => {
                    let name = &it.values[*index].decl.name.script;
                    quote!(Value::String(#name.into()))
                }
                ItemKind::Enum(it) => exported(*item, it.values[*index].value),
                _ => unreachable!("an enumerator belongs to an enum"),
            },
            Value::Flags { item, bits } => exported(*item, bits.cast_signed()),
            Value::List(values) => {
                let values = values.iter().map(|it| self.script_value(it));
                quote!(Value::List([#(#values),*].into()))
            }
            Value::Rust { ty, expression } => {
                let (tag, ty) = (self.tag(&Type::Rust(ty.clone())), &ty.tokens);
                quote!({ let value: #ty = #expression; p::captured::<#tag, _>(value) })
            }
            Value::Native { ty, source, .. } => {
                let (tag, value) = (self.tag(ty), self.native_value(ty, source));
                quote!(p::captured::<#tag, _>(#value))
            }
            Value::Null => quote!(Value::Nil),
        }
    }
}

/// `Debug` gives an exponent, where `Literal` would write hundreds of digits.
fn float(value: f64) -> TokenStream {
    match value {
        f64::INFINITY => quote!(::std::primitive::f64::INFINITY),
        f64::NEG_INFINITY => quote!(::std::primitive::f64::NEG_INFINITY),
        _ if value.is_nan() => quote!(::std::primitive::f64::NAN),
        _ => format!("{value:?}")
            .parse()
            .expect("a finite float prints as a literal"),
    }
}
