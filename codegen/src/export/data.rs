//! Structs and enums.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Fields, ItemEnum, ItemStruct, Visibility};

use super::options::{Names, Options, named};
use super::types::concrete;
use super::{Reader, each, fail};
use crate::language::Position;
use crate::model::{
    Bitmask, Class, DataEnum, Decl, Enum, EnumValue, Field, Flag, Int, ItemKind, Members, Place,
    Role, Struct, Tokens, Type, Variant, built_in_error,
};

/// The reserved words that a constant might be named.
const RESERVED_FLAGS: [&str; 5] = ["False", "Fn", "None", "True", "contains"];

#[derive(Clone, Copy, PartialEq)]
enum Holder {
    Class,
    Value,
    Error,
    Variant,
}

impl Reader {
    /// Notes what all types have, and returns the path of the Rust type.
    fn begin_type(
        &mut self,
        options: &Options,
        ident: &Ident,
        visibility: &Visibility,
    ) -> syn::Result<TokenStream> {
        let remote = options.value("remote");
        self.export.local = Tokens::of(ident);
        self.export.visibility = Tokens::of(visibility);
        self.export.is_remote = remote.is_some();
        self.export.display = options.has("display");
        options.one_of(&["error", "remote"])?;
        options.one_of(&["save", "remote"])?;
        options.one_of(&["error", "display"])?;
        options.one_of(&["plain", "frozen"])?;
        for (option, needed) in [("frozen", "value"), ("extends", "error")] {
            if let Some(key) = options.key(option).filter(|_| !options.has(needed)) {
                return fail(key, format!("`{option}` goes with `{needed}`"));
            }
        }
        let mut path: syn::Path = syn::parse2(remote.cloned().unwrap_or(ident.to_token_stream()))?;
        for segment in &mut path.segments {
            // The path also starts expressions and patterns.
            if let syn::PathArguments::AngleBracketed(it) = &mut segment.arguments {
                it.colon2_token.get_or_insert_default();
            }
        }
        Ok(self.this.insert(path.into_token_stream()).clone())
    }

    pub(super) fn structure(&mut self, options: &Options, item: &ItemStruct) -> syn::Result<()> {
        let allowed = [
            "value", "opaque", "error", "flags", "module", "name", "remote", "display", "save",
            "within", "frozen", "extends", "plain",
        ];
        options.expect("a struct", &allowed)?;
        concrete(&item.generics, false)?;
        let decl = options.describe(&item.ident, &item.attrs, Position::Other)?;
        let path = self.begin_type(options, &item.ident, &item.vis)?;
        for other in ["opaque", "error", "flags", "save", "display"] {
            options.one_of(&["plain", other])?;
        }
        let kind = match options
            .one_of(&["value", "opaque", "error", "flags", "save"])?
            .or(options.has("plain").then_some("value"))
        {
            Some("flags") => {
                let flag = |name| Flag {
                    decl: named(name, Position::Flag),
                    position: 0,
                };
                ItemKind::Bitmask(Bitmask {
                    storage: Int::U64,
                    flags: RESERVED_FLAGS.map(flag).into(),
                })
            }
            Some("value") => {
                let (mut fields, frozen) = (
                    self.fields(&item.fields, Holder::Value)?,
                    options.has("frozen"),
                );
                if frozen && matches!(self.export.role, Role::Heir { .. }) {
                    return fail(
                        options.key("frozen"),
                        "a frozen struct cannot have a base: make it an ordinary field",
                    );
                }
                fields.iter_mut().for_each(|it| it.readonly |= frozen);
                ItemKind::Struct(Struct {
                    frozen,
                    plain: options.has("plain"),
                    ..record(fields)
                })
            }
            Some("opaque") => {
                for field in &item.fields {
                    Options::of(&field.attrs, "an opaque struct's field", &[])?;
                }
                ItemKind::Struct(Struct {
                    opaque: true,
                    ..Struct::default()
                })
            }
            Some("error") => {
                let fields = self.fields(&item.fields, Holder::Error)?;
                if fields.len() < item.fields.len() {
                    let kind = decl.name.script.clone();
                    return self.failure(decl, vec![(Tokens(quote!(_)), kind)], options);
                }
                exception(fields, options)?
            }
            _ => ItemKind::Class(Class {
                members: Members {
                    fields: self.fields(&item.fields, Holder::Class)?,
                    ..Members::default()
                },
                save: options.has("save"),
                ..Class::default()
            }),
        };
        self.add(decl, kind, path);
        Ok(())
    }

    pub(super) fn enumeration(&mut self, options: &Options, item: &ItemEnum) -> syn::Result<()> {
        options.expect(
            "an enum",
            &[
                "error", "module", "name", "remote", "display", "within", "strings", "untagged",
                "extends",
            ],
        )?;
        concrete(&item.generics, false)?;
        let decl = options.describe(&item.ident, &item.attrs, Position::Other)?;
        let path = self.begin_type(options, &item.ident, &item.vis)?;
        let (is_error, is_untagged) = (options.has("error"), options.has("untagged"));
        let is_plain = item.variants.iter().all(|it| it.fields.is_empty());
        check_form(options, item, is_plain)?;
        let position = if options.has("strings") {
            Position::Quoted
        } else if is_plain {
            Position::EnumValue
        } else {
            Position::Other
        };
        let allowed: &[_] = if is_error {
            &["name"]
        } else {
            &["name", "skip"]
        };
        let (mut variants, mut kinds, mut default) = (Vec::new(), Vec::new(), 0);
        let mut names = Names::default();
        let outcome = each(&item.variants, |variant| {
            let (options, ident) = (
                Options::of(&variant.attrs, "a variant", allowed)?,
                &variant.ident,
            );
            if options.has("skip") {
                return Ok(());
            }
            if is_untagged && variant.fields.len() != 1 {
                let message = "a variant of an `untagged` enum has exactly one field: \
                               put several in a struct, and for none use an `Option` of the enum";
                return fail(ident, message);
            }
            let decl = options.describe(ident, &variant.attrs, position)?;
            names.claim(&decl, ident)?;
            if is_error {
                kinds.push((Tokens(quote!(#path::#ident { .. })), decl.name.script));
                return Ok(());
            }
            if variant.attrs.iter().any(|it| it.path().is_ident("default")) {
                default = variants.len();
            }
            let fields = self.fields(&variant.fields, Holder::Variant)?;
            variants.push(Variant { decl, fields });
            Ok(())
        });
        // An error's conversion needs every variant, and any other enum at least one.
        if is_error || variants.is_empty() {
            outcome?;
        } else {
            self.tolerate(outcome);
        }
        if is_error {
            return self.failure(decl, kinds, options);
        }
        if variants.is_empty() {
            return fail(
                &item.ident,
                "scripts could never hold this enum: export at least one variant",
            );
        }
        let rust_path = Some(path.to_string());
        let kind = if is_plain {
            // Only rustc knows the discriminants, so the backend asks it for them.
            let values = variants.into_iter().zip(0..);
            let values = values.map(|(it, value)| EnumValue {
                decl: it.decl,
                value,
            });
            ItemKind::Enum(Enum {
                values: values.collect(),
                members: Members::default(),
                default,
                strings: options.has("strings"),
                display: false,
                rust_path,
            })
        } else {
            ItemKind::DataEnum(DataEnum {
                variants,
                members: Members::default(),
                default,
                untagged: is_untagged,
                lacks_default: is_untagged,
                display: false,
                rust_path,
            })
        };
        self.add(decl, kind, path);
        Ok(())
    }

    /// An error whose fields scripts do not see, so that they may be of any type.
    fn failure(
        &mut self,
        decl: Decl,
        kinds: Vec<(Tokens, String)>,
        options: &Options,
    ) -> syn::Result<()> {
        let field = |name| Field {
            decl: named(name, Position::Other),
            ty: Type::String { bound: None },
            default: None,
            readonly: false,
            computed: None,
        };
        let fields = ["kind", "message"].map(field).into();
        (self.export.role, self.export.visibility) = (Role::Failure(kinds), Tokens::default());
        self.add(decl, exception(fields, options)?, quote!(__Raised));
        Ok(())
    }

    fn fields(&mut self, written: &Fields, holder: Holder) -> syn::Result<Vec<Field>> {
        let (what, allowed, position): (_, &[_], _) = match holder {
            Holder::Class => (
                "a class's field",
                &["base", "bits", "name", "readonly", "skip"],
                Position::ClassMember,
            ),
            Holder::Value => (
                "a value's field",
                &["base", "bits", "default", "name", "readonly", "skip"],
                Position::Other,
            ),
            Holder::Error => (
                "an error's field",
                &["bits", "default", "name", "readonly", "skip"],
                Position::Other,
            ),
            Holder::Variant => (
                "a variant's field",
                &["bits", "default", "name"],
                Position::VariantField,
            ),
        };
        let (mut fields, mut names) = (Vec::new(), Names::default());
        let outcome = each(written.iter().zip(written.members()), |(field, member)| {
            let options = Options::bounded(&field.attrs, what, allowed)?;
            if let Some(key) = options.key("base") {
                options.expect("a base", &["base"])?;
                return self.base(key, holder, &member, &field.ty);
            }
            if holder != Holder::Variant && !options.exports(&field.vis)? {
                self.export.hides_fields = true;
                return Ok(());
            }
            let name = match &member {
                syn::Member::Named(ident) => ident.unraw().to_string(),
                syn::Member::Unnamed(_) if written.len() == 1 => "value".to_owned(),
                syn::Member::Unnamed(it) => format!("item{}", it.index),
            };
            let decl = options.describe_as((&member, &name), &field.attrs, position)?;
            names.claim(&decl, field)?;
            let rust = self.rust_type(&field.ty, Place::Stored);
            let default = options
                .value("default")
                .map(|it| self.default_value(it, rust.clone()));
            let mut ty = Type::Rust(rust);
            self.limit(&mut ty, &options);
            fields.push(Field {
                decl,
                default,
                ty,
                readonly: holder == Holder::Variant || options.has("readonly"),
                computed: None,
            });
            Ok(())
        });
        // A variant cannot be made without one of its fields.
        if holder == Holder::Variant {
            outcome?;
        } else {
            self.tolerate(outcome);
        }
        Ok(fields)
    }

    fn base(
        &mut self,
        key: &Ident,
        holder: Holder,
        field: &syn::Member,
        ty: &syn::Type,
    ) -> syn::Result<()> {
        if self.export.is_remote && holder == Holder::Class {
            return fail(
                key,
                "a `remote` class cannot have a base: wrap it in a class of your own",
            );
        }
        if matches!(self.export.role, Role::Heir { .. }) {
            let message = match holder {
                Holder::Class => "a class has one base class: export the other as a trait",
                _ => "a value has one base: make the other an ordinary field",
            };
            return fail(key, message);
        }
        self.export.role = Role::Heir {
            field: Tokens::of(field),
            base: Tokens::of(ty),
        };
        Ok(())
    }
}

/// Refuses `strings` and `untagged` where they could not mean what they say.
fn check_form(options: &Options, item: &ItemEnum, is_plain: bool) -> syn::Result<()> {
    options.one_of(&["error", "strings", "untagged"])?;
    options.one_of(&["display", "strings", "untagged"])?;
    if options.has("strings") && !is_plain {
        let message =
            "`strings` is for an enum without data: for one of several types, use `untagged`";
        return fail(&item.ident, message);
    }
    if options.has("untagged") && is_plain {
        let message = "`untagged` is for an enum with data: for names as strings, use `strings`";
        return fail(&item.ident, message);
    }
    Ok(())
}

fn record(fields: Vec<Field>) -> Struct {
    Struct {
        members: Members {
            fields,
            ..Members::default()
        },
        ..Struct::default()
    }
}

fn exception(fields: Vec<Field>, options: &Options) -> syn::Result<ItemKind> {
    let base = options
        .value("extends")
        .map(|it| built_in_error(&it.to_string()).or_else(|why| fail(it, why)));
    Ok(ItemKind::Exception(Struct {
        built_in_base: base.transpose()?,
        ..record(fields)
    }))
}
