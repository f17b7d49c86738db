//! Modules, and the items that are too small for a file of their own.

use proc_macro2::TokenStream;
use quote::quote;

use super::Code;
use super::call::Callee;
use super::direct::Written;
use super::scope::Scope;
use super::text::{about, allow, docs, ident, listed, origin};
use super::types::unbounded;
use crate::canonical::Hole;
use crate::model::{Function, ItemId, ItemKind, Model, ModuleId, Type, Value};

/// The contents of a top-level module's file.
pub(super) fn root(
    model: &Model,
    plain: &[bool],
    root: ModuleId,
    holes: &[Hole],
    written: &Written,
) -> TokenStream {
    let scope = Scope {
        model,
        modules: &[root],
        plain,
        is_glue: true,
        export: None,
        written: Some(written),
    };
    let mut items = vec![quote! {
        #[doc = " This module's script API, for `Vm::install`."]
        pub fn module() -> ::yaga::Module { __yaga::MODULE.module() }
    }];
    scope.add_aliases(root, &mut items);
    items.extend(scope.context_aliases(root));
    items.extend(scope.contents(root, holes));
    let allow = allow();
    let version = env!("CARGO_PKG_VERSION");
    quote! {
        ::yaga::__private::generated_by!(#version);
        #(#allow #items)*
    }
}

impl Scope<'_> {
    /// A `@rust` path means what it does in the top-level module, so it is written only there.
    fn add_aliases(self, module: ModuleId, items: &mut Vec<TokenStream>) {
        for &id in &self.model[module].items {
            if let Some(path) = self.bound_type(id) {
                let (decl, alias) = (&self.model[id].decl, self.alias(id));
                let origin = origin(decl, &format!("@rust {}", decl.name.script));
                items.push(quote!(#[doc(hidden)] #origin pub type #alias = #path;));
            }
        }
        for &child in &self.model[module].children {
            self.add_aliases(child, items);
        }
    }

    fn contents(self, id: ModuleId, holes: &[Hole]) -> Vec<TokenStream> {
        let module = &self.model[id];
        let mut all = Code::default();
        for &item in &module.items {
            let code = self.item(item);
            all.public.extend(code.public);
            all.glue.extend(code.glue);
        }
        let items = module.items.iter().copied();
        let unowned = items.clone().filter(|&it| self.model[it].owner.is_none());
        let groups = super::call::by_name(unowned.map(|it| (&self.model[it].decl, it)));
        let mut entries: Vec<_> = groups
            .iter()
            .filter_map(|group| match group[..] {
                [only] => self.entry(only),
                _ => {
                    let tables = group.iter().map(|&it| self.table(it));
                    let function =
                        super::call::overloaded(&Vec::from_iter(tables.map(|it| quote!(&#it))));
                    Some(quote!(p::Item::Function(#function)))
                }
            })
            .collect();
        for &child in &module.children {
            let modules = &[self.modules, &[child]].concat();
            let contents = Scope { modules, ..self }.contents(child, holes);
            let decl = &self.model[child].decl;
            let (docs, name) = (docs(decl), ident(&decl.name.rust));
            let child = quote!(#docs pub mod #name { #(#contents)* });
            all.public.push(child);
            entries.push(quote!(p::Item::Module(&super::#name::__yaga::MODULE)));
        }
        let codecs: Vec<_> = items.filter_map(|it| self.codec(it)).collect();
        let (about, codecs, glue) = (about(&module.decl), listed("codecs", &codecs), all.glue);
        let outline = module.parent.is_none().then(|| self.outline(id, holes));
        let global = module.is_global.then(|| quote!(.global()));
        let register = (module.parent.is_none()).then(
            || quote!(p::inventory::submit!(p::Registration::Module(&MODULE, module_path!()));),
        );
        all.public.push(quote! {
            pub(crate) mod __yaga {
                use ::yaga::__private::{self as p, about, tag};
                use ::yaga::{Handle, Language, Object, Result, Value};
                #glue
                pub(crate) static MODULE: p::ModuleDef =
                    p::ModuleDef::new(#about, &[#(#entries),*]) #codecs #outline #global;
                #register
            }
        });
        all.public
    }

    pub fn item(self, id: ItemId) -> Code {
        match &self.model[id].kind {
            ItemKind::Const {
                value: Value::Native { ty, source, .. },
                ..
            } => self.native_constant(id, ty, source),
            ItemKind::Const { ty, value } => self.constant(id, ty, value),
            // It has the name of a type that the user already has.
            ItemKind::Typedef(Type::Rust(it)) if it.name == self.model[id].decl.name.script => {
                Code::default()
            }
            ItemKind::Typedef(ty) => self.typedef(id, ty),
            ItemKind::Struct(it) if it.opaque => self.opaque(id, it),
            ItemKind::Struct(it) => self.structure(id, it),
            ItemKind::Exception(it) => self.exception(id, it),
            ItemKind::Enum(it) => self.enumeration(id, it),
            ItemKind::Bitmask(it) => self.bitmask(id, it),
            ItemKind::DataEnum(it) => self.data_enum(id, it),
            ItemKind::Class(it) => self.class(id, it),
            ItemKind::Interface(it) => self.interface(id, it),
            ItemKind::Callback(it) => self.callback(id, it),
            ItemKind::Script(it) => self.script_kind(id, it),
            ItemKind::Function(it) => self.free_function(id, it),
            ItemKind::Variable(it) => self.variable(id, it),
            ItemKind::ErrorSet(it) => self.error_set(id, it),
        }
    }

    /// The `Item` through which scripts find `id`, if they can.
    fn entry(self, id: ItemId) -> Option<TokenStream> {
        let kind = match &self.model[id].kind {
            ItemKind::Const { .. } => quote!(Constant),
            ItemKind::Struct(_) | ItemKind::Exception(_) | ItemKind::DataEnum(_) => quote!(Record),
            ItemKind::Enum(_) | ItemKind::Bitmask(_) => quote!(Enumeration),
            ItemKind::Class(_) | ItemKind::Interface(_) => quote!(Class),
            ItemKind::Function(_) => quote!(Function),
            ItemKind::Variable(_) => quote!(Variable),
            ItemKind::Typedef(Type::Named(target)) => {
                let (about, target) = (about(&self.model[id].decl), self.entry(*target)?);
                return Some(quote!(p::Item::Alias(&#about, &#target)));
            }
            ItemKind::Typedef(_)
            | ItemKind::Callback(_)
            | ItemKind::Script(_)
            | ItemKind::ErrorSet(_) => return None,
        };
        let table = self.table(id);
        Some(quote!(p::Item::#kind(&#table)))
    }

    /// The builder call that lists what is declared inside a type.
    pub fn nested(self, id: ItemId) -> Option<TokenStream> {
        let nested = self.model[id].nested.iter();
        let entries: Vec<_> = nested.filter_map(|&it| self.entry(it)).collect();
        listed("nested", &entries)
    }

    /// Lets the host convert a named type that has no table to hold its codec.
    fn codec(self, id: ItemId) -> Option<TokenStream> {
        let ty = match &self.model[id].kind {
            ItemKind::Callback(_) => Type::Named(id),
            ItemKind::Typedef(
                ty @ (Type::Sequence { .. }
                | Type::Array { .. }
                | Type::Map { .. }
                | Type::Set { .. }
                | Type::Tuple(_)
                | Type::Optional(_)),
            ) => unbounded(ty),
            _ => return None,
        };
        let (tag, path) = (self.tag(&ty), self.path(id));
        Some(quote!(p::Codec::of::<#tag, #path>()))
    }

    fn constant(self, id: ItemId, ty: &Type, value: &Value) -> Code {
        let (decl, public) = (&self.model[id].decl, self.public());
        let (docs, name) = (docs(decl), self.name(id));
        let (rust, value) = (public.trait_form(ty), public.literal(ty, value));
        let (table, about, tag, path) = (self.table(id), about(decl), self.tag(ty), self.path(id));
        Code {
            public: vec![quote!(#docs pub const #name: #rust = #value;)],
            glue: quote! {
                pub(crate) static #table: p::Constant =
                    p::Constant::new(#about, |out| out.result::<#tag, _>(#path));
            },
        }
    }

    fn typedef(self, id: ItemId, ty: &Type) -> Code {
        let (docs, name) = (docs(&self.model[id].decl), self.name(id));
        let ty = self.public().rust(ty);
        Code {
            public: vec![quote!(#docs pub type #name = #ty;)],
            glue: TokenStream::new(),
        }
    }

    fn free_function(self, id: ItemId, it: &Function) -> Code {
        let (decl, callable) = (&self.model[id].decl, &it.callable);
        let bound = it.rust_path.as_ref();
        let path = bound.map_or_else(|| self.path(id), |it| self.bound_function(it));
        let body = self.thunk(decl, &callable.signature, callable, Callee::free(path));
        let function = self.function("new", decl, &callable.signature, callable, &body);
        let table = self.table(id);
        Code {
            public: Vec::new(),
            glue: quote!(pub(crate) static #table: p::Function = #function;),
        }
    }
}
