//! Structs, exceptions and enums with data.

use proc_macro2::TokenStream;
use quote::quote;

use super::Code;
use super::scope::Scope;
use super::text::{about, docs, ident, listed, member, number};
use crate::model::{DataEnum, Field, ItemId, ItemKind, Role, Struct, Variant};

fn stored(fields: &[Field]) -> impl Iterator<Item = &Field> {
    fields.iter().filter(|it| it.computed.is_none())
}

impl Scope<'_> {
    /// A struct or an exception.
    pub fn structure(self, id: ItemId, it: &Struct) -> Code {
        let (item, fields) = (&self.model[id], &it.members.fields);
        let (tag, table, path) = (self.tag_of(id), self.table(id), self.path(id));
        let mut code = self.record(id);
        let is_probed = matches!(item.kind, ItemKind::Struct(_))
            && self.export.is_some_and(|it| it.can_assemble());
        let make = if self.export.is_some() && matches!(item.kind, ItemKind::Exception(_)) {
            // Few errors have `Default`, and all the fields of this one are known.
            let defaults = self.defaults(fields);
            quote!(|| #path #defaults)
        } else if is_probed || (it.required && self.is_bound(id)) {
            TokenStream::new()
        } else if self.is_bound(id) {
            let preset = self
                .preset(id)
                .map(|_| quote!(<#tag as p::RecordTag>::preset(&mut it);));
            let body = quote!(let mut it = <#path as Default>::default(); #preset it);
            code.glue.extend(self.initial(id, &body));
            quote!(#tag::initial)
        } else {
            let is_derived =
                !it.lacks_default && stored(fields).all(|it| self.custom_default(it).is_none());
            if !is_derived && !it.lacks_default {
                let defaults = self.defaults(fields);
                code.glue.extend(self.initial(id, &quote!(Self #defaults)));
            }
            let (head, name) = (self.head(id, is_derived), self.name(id));
            let fields = self.declare_fields(fields, &quote!(pub));
            code.public.push(quote!(#head pub struct #name #fields));
            quote!(Default::default)
        };
        let kind = match item.kind {
            ItemKind::Exception(_) => quote!(exception),
            _ => quote!(structure),
        };
        let (name, about, scope) = (
            &item.decl.name.script,
            about(&item.decl),
            self.script_scope(id),
        );
        let (kind_of_variant, maker) = match (is_probed, it.required) {
            (false, false) => (quote!(new), quote!(p::Maker::<#path>(#make, |_| true))),
            (true, _) => (
                quote!(assembled),
                self.assembled(id, fields, &self.probe_default(id)),
            ),
            (false, true) => (quote!(assembled), self.assembled(id, fields, &quote!(None))),
        };
        let (fields, plain) = (
            fields.iter().map(|it| self.field(id, it)),
            it.plain.then(|| quote!(.plain())),
        );
        let only =
            quote!(p::Variant::#kind_of_variant(about(#name), &#maker, &[#(#fields),*]) #plain);
        let base = it.base.iter().map(|&it| self.table(it));
        let methods = listed("methods", &self.methods(id, &it.members.methods));
        let (operators, nested) = (self.operators(id, it.display), self.nested(id));
        let hiding = self.hiding(id);
        // Scripts could not tell apart two values that differ only in a field that they do not see.
        let frozen = it.frozen.then(|| match hiding {
            Some(_) => quote!(.frozen_by_traits::<#tag>()),
            None => quote!(.frozen::<#tag>()),
        });
        let built_in_base = it.built_in_base.iter();
        code.glue.extend(quote! {
            pub(crate) static #table: p::Record = p::Record::#kind::<#tag>(#about, #scope, &#only)
                #(.base(&#base))* #(.built_in_base(#built_in_base))* #frozen #methods #operators #nested #hiding;
        });
        code
    }

    /// The function that gives the default of the user's struct, if it has one.
    pub fn probe_default(self, id: ItemId) -> TokenStream {
        let path = self.path(id);
        quote!(({ use p::NoDefault as _; p::Initial::<#path>::MAKE }))
    }

    /// What makes a struct from `initial`, or without that from its fields.
    fn assembled(self, id: ItemId, fields: &[Field], initial: &TokenStream) -> TokenStream {
        let values = stored(fields).map(|field| {
            let (member, name, tag) = (
                member(&field.decl.name.rust),
                &field.decl.name.script,
                self.tag(&field.ty),
            );
            let default = field
                .default
                .as_ref()
                .and_then(|_| self.custom_default(field))
                .map_or(quote!(None), |it| quote!(Some(|| #it)));
            quote!(#member: parts.take::<#tag, _>(#name, #default)?)
        });
        let (path, tag) = (self.path(id), self.tag_of(id));
        quote!(p::Assembled::<#path> { initial: #initial, preset: <#tag as p::RecordTag>::preset, assemble: |parts| Ok(#path { #(#values),* }) })
    }

    /// What a save must know of a struct that may have more than its exported fields.
    pub fn hiding(self, id: ItemId) -> Option<TokenStream> {
        let (may_hide, is_certain) = match self.export {
            _ if self.is_opaque(id) => (true, true),
            Some(it) => (it.hides_fields || it.is_remote, it.hides_fields),
            None => (self.is_bound(id), false),
        };
        let path = self.path(id);
        may_hide.then(|| {
            quote!(.hiding(|| {
                use p::{CompareNone as _, CompareOwn as _, SaveNone as _, SaveOwn as _};
                let it = &p::Probe::<#path>::new();
                p::Hidden { saving: it.saving(), equal: it.equal(), is_certain: #is_certain }
            }))
        })
    }

    pub fn data_enum(self, id: ItemId, it: &DataEnum) -> Code {
        let (tag, table) = (self.tag_of(id), self.table(id));
        let mut code = self.record(id);
        if !it.lacks_default {
            let initial = self.make_variant(id, &it.variants[it.default]);
            code.glue.extend(self.initial(id, &initial));
        }
        if it.rust_path.is_none() {
            let variants = it.variants.iter().map(|Variant { decl, fields }| {
                let (docs, name) = (docs(decl), ident(&decl.name.rust));
                let fields = (!fields.is_empty()).then(|| self.declare_fields(fields, &quote!()));
                quote!(#docs #name #fields)
            });
            let (head, name) = (self.head(id, false), self.name(id));
            let public = quote!(#head pub enum #name { #(#variants,)* });
            code.public.push(public);
        }
        let (about, scope) = (about(&self.model[id].decl), self.script_scope(id));
        let variants = it
            .variants
            .iter()
            .map(|variant| self.variant(id, variant, it.untagged));
        let default = number(it.default);
        let untagged = it.untagged.then(|| quote!(.untagged()));
        let methods = it.members.methods.iter().map(|it| self.method(id, it));
        let methods = listed("methods", &methods.collect::<Vec<_>>());
        let (operators, nested) = (self.operators(id, it.display), self.nested(id));
        code.glue.extend(quote! {
            pub(crate) static #table: p::Record =
                p::Record::choice::<#tag>(#about, #scope, #default, &[#(#variants),*])
                #untagged #methods #operators #nested;
        });
        code
    }

    fn variant(self, id: ItemId, variant: &Variant, is_untagged: bool) -> TokenStream {
        let (path, name) = (self.path(id), ident(&variant.decl.name.rust));
        let fields = variant.fields.iter().map(|field| {
            let (member, tag) = (member(&field.decl.name.rust), self.tag(&field.ty));
            let get =
                quote!(|it| match it { #path::#name { #member: it, .. } => Some(it), _ => None });
            let (about, origin) = (about(&field.decl), self.field_origin(id, field));
            let access = quote!(p::VariantField::<#path, #tag, _>::new(#get, #get));
            quote!(#origin p::Field::variant(#about, &#access))
        });
        let (about, make) = (about(&variant.decl), self.make_variant(id, variant));
        let matches = quote!(|it| matches!(it, #path::#name { .. }));
        if let (true, [only]) = (is_untagged, &variant.fields[..]) {
            let (member, tag) = (member(&only.decl.name.rust), self.tag(&only.ty));
            let read = quote!(|it| Ok(#path::#name { #member: p::Convert::<#tag>::read(it)? }));
            return quote!(p::Variant::bare(#about, &p::Bare(#read, #matches), &[#(#fields),*]));
        }
        let maker = quote!(p::Maker(|| #make, #matches));
        quote!(p::Variant::new(#about, &#maker, &[#(#fields),*]))
    }

    fn make_variant(self, id: ItemId, variant: &Variant) -> TokenStream {
        let (path, name) = (self.path(id), ident(&variant.decl.name.rust));
        let defaults = self.defaults(&variant.fields);
        quote!(#path::#name #defaults)
    }

    /// The tag of any record, and its `Trace`.
    pub fn record(self, id: ItemId) -> Code {
        let (tag, table, path) = (self.tag_of(id), self.whole_table(id), self.path(id));
        let declare_tag = self.declare_tag(id);
        let is_struct = matches!(&self.model[id].kind, ItemKind::Struct(it) if !it.opaque && !it.frozen && !it.plain);
        let is_plain = self.plain[id.0];
        let trace = (!is_plain && !self.is_bound(id)).then(|| {
            quote!(impl ::yaga::Trace for #path {
                fn trace(&self, tracer: &mut ::yaga::Tracer) {
                    p::Convert::<tag::Record<#tag>>::trace(self, tracer);
                }
            })
        });
        let is_plain = match self.export {
            // Whatever holds a reference, or holds itself, has something to drop.
            Some(_) => quote!(!std::mem::needs_drop::<#path>()),
            None => quote!(#is_plain),
        };
        let preset = self.preset(id);
        let is_untagged = matches!(&self.model[id].kind, ItemKind::DataEnum(it) if it.untagged);
        let untagged = is_untagged.then(|| {
            quote!(
                const UNTAGGED: bool = true;
            )
        });
        Code {
            public: Vec::new(),
            glue: quote! {
                            #declare_tag
                            impl p::RecordTag for #tag {
                                type Rust = #path;
                                const RECORD: fn() -> &'static p::Record = #table;
                                const PLAIN: bool = #is_plain;
                                const STRUCT: bool = #is_struct;
            const SEND: bool = { use p::Lacking as _; p::Traits::<#path>::SEND };
            const COPY: bool = { use p::Lacking as _; p::Traits::<#path>::COPY };
                                #untagged
                                #preset
                            }
                            #trace
                        },
        }
    }

    /// The function that gives a struct of the user's its base's defaults, and then its own.
    fn preset(self, id: ItemId) -> Option<TokenStream> {
        let (ItemKind::Struct(it), true) = (&self.model[id].kind, self.is_bound(id)) else {
            return None;
        };
        let mut body = match self.export.map(|it| &it.role) {
            Some(Role::Heir { field, base }) => {
                quote!(<p::resolve!(AsBase::Kind, #base) as p::ValueKind>::preset(&mut it.#field);)
            }
            _ => TokenStream::new(),
        };
        for field in stored(&it.members.fields).filter(|it| it.default.is_some()) {
            let (name, value) = (member(&field.decl.name.rust), self.custom_default(field));
            body.extend(quote!(it.#name = #value;));
        }
        let path = self.path(id);
        (!body.is_empty()).then(|| quote!(fn preset(it: &mut #path) { #body }))
    }

    /// The function that makes a record with its defaults. A `@rust` type cannot be given
    /// `Default`, so there it belongs to the tag.
    fn initial(self, id: ItemId, body: &TokenStream) -> TokenStream {
        let (tag, path) = (self.tag_of(id), self.path(id));
        if self.is_bound(id) {
            quote!(impl #tag { pub(crate) fn initial() -> #path { #body } })
        } else {
            quote!(impl Default for #path { fn default() -> Self { #body } })
        }
    }

    fn defaults(self, fields: &[Field]) -> TokenStream {
        let names = stored(fields).map(|it| member(&it.decl.name.rust));
        let values = stored(fields).map(|it| self.custom_default(it));
        let values = values.map(|it| it.unwrap_or_else(|| quote!(Default::default())));
        quote!({ #(#names: #values),* })
    }

    pub fn declare_fields(self, fields: &[Field], visibility: &TokenStream) -> TokenStream {
        let fields = stored(fields).map(|field| {
            let (docs, name) = (docs(&field.decl), ident(&field.decl.name.rust));
            let ty = self.public().rust(&field.ty);
            quote!(#docs #visibility #name: #ty)
        });
        quote!({ #(#fields,)* })
    }

    /// The attributes of a generated record.
    fn head(self, id: ItemId, derives_default: bool) -> TokenStream {
        let item = &self.model[id];
        let traits = [
            ("Clone", true),
            ("Copy", item.derives.copy),
            ("Debug", true),
            ("Default", derives_default),
            ("PartialEq", !item.declares_equality(id)),
            ("Eq", item.derives.hash),
            ("PartialOrd", item.derives.order),
            ("Ord", item.derives.order),
            ("Hash", item.derives.hash),
        ];
        let traits = traits.iter().filter(|it| it.1).map(|it| ident(it.0));
        let docs = docs(&item.decl);
        quote!(#docs #[derive(#(#traits),*)])
    }
}
