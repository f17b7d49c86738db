//! The front end for `#[script_export]`: one Rust item to a small model.
//!
//! It sees one item at a time and resolves no type. What needs more is left to the runtime's
//! traits, or to `Vm::install`.

mod block;
mod cfg;
mod closure;
mod data;
mod docs;
mod flags;
mod forward;
mod interface;
mod item;
mod operator;
mod options;
mod signature;
mod stated;
#[cfg(test)]
mod tests;
mod types;
mod variable;
mod whole_mod;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Item, ItemFn, ItemMod, ItemType};

use crate::language::{self, Position};
use crate::model::{self, Decl, Derives, Export, ItemId, ItemKind, ModuleId, Role, Tokens};
use options::Options;

/// Expands `#[script_export(options)] item` in the crate `krate`.
#[must_use]
pub fn script_export(options: TokenStream, item: TokenStream, krate: Option<&str>) -> TokenStream {
    let mut item = match syn::parse2::<Item>(item.clone()) {
        Ok(item) => item,
        // rustc accepts more than syn does, such as the 2015 edition's names.
        Err(error) => {
            let message = format!("`#[script_export]` cannot read this: {error}");
            let error = syn::Error::new(error.span(), message).into_compile_error();
            return quote!(#item #error);
        }
    };
    if let Item::Mod(module) = &item
        && module.content.as_ref().is_some_and(|it| !it.1.is_empty())
    {
        return whole_mod::expand(options, module.clone()).unwrap_or_else(|error| {
            let error = error.into_compile_error();
            quote!(#item #error)
        });
    }
    if let Item::Impl(block) = &mut item {
        forward::add_bodies(block);
    }
    if let Some(branches) = cfg::branch(&options, &item) {
        return branches;
    }
    let mut reader = Reader::default();
    let export = reader.read(options, &item, krate);
    cfg::retain(&mut item, &mut |attributes| {
        attributes.retain(|it| !it.path().is_ident("script"));
        true
    });
    if let Item::Fn(ItemFn { attrs, .. }) | Item::Type(ItemType { attrs, .. }) = &mut item {
        attrs.retain(|it| !it.path().is_ident("script"));
    }
    // The item stays even after an error, so that its uses still resolve.
    let output = match export {
        Ok(export) => {
            let glue = crate::backend::export(&export);
            match export.model.items.first().map(|it| &it.kind) {
                Some(ItemKind::Callback(_) | ItemKind::Script(_)) => glue,
                _ if export.is_remote => quote!(#[allow(dead_code)] #item #glue),
                _ => quote!(#item #glue),
            }
        }
        Err(error) => {
            reader.errors.push(error);
            item.into_token_stream()
        }
    };
    let errors = reader.errors.iter().map(syn::Error::to_compile_error);
    quote!(#output #(#errors)*)
}

/// Builds one [`Export`].
struct Reader {
    export: Export,
    /// What `Self` stands for.
    this: Option<TokenStream>,
    /// Those of members that were left out.
    errors: Vec<syn::Error>,
}

impl Default for Reader {
    fn default() -> Self {
        let export = Export {
            model: model::Model::default(),
            paths: Vec::new(),
            local: Tokens::default(),
            functions: Tokens::default(),
            visibility: Tokens::default(),
            placement: (None, false),
            modules: Vec::new(),
            within: None,
            is_remote: false,
            is_trait_impl: false,
            has_trait_arguments: false,
            hides_fields: false,
            display: false,
            uses_deprecated: false,
            role: Role::Item,
        };
        Self {
            export,
            this: None,
            errors: Vec::new(),
        }
    }
}

impl Reader {
    fn read(
        &mut self,
        options: TokenStream,
        item: &Item,
        krate: Option<&str>,
    ) -> syn::Result<Export> {
        let options = &Options::parse(options)?;
        match item {
            Item::Struct(it) => self.structure(options, it)?,
            Item::Macro(it) => self.bitflags(options, it)?,
            Item::Enum(it) => self.enumeration(options, it)?,
            Item::Impl(it) => self.block(options, it)?,
            Item::Trait(it) => self.interface(options, it)?,
            Item::Fn(it) => self.function(options, it)?,
            Item::Const(it) => self.constant(options, it)?,
            Item::Type(it) => self.alias(options, it)?,
            Item::Mod(it) => self.module(options, it, krate)?,
            _ => {
                let message = "`#[script_export]` goes on a struct, enum, `impl` block, trait, \
                               function, constant, type alias or `mod`";
                return Err(syn::Error::new(Span::call_site(), message));
            }
        }
        options.one_of(&["module", "within"])?;
        options.one_of(&["callback", "within"])?;
        self.export.uses_deprecated = types::word(item, "deprecated").is_some();
        self.export.within = options.value("within").map(Tokens::of);
        if !matches!(item, Item::Impl(_) | Item::Mod(_)) && !options.has("within") {
            self.export.modules = modules(options, krate)?;
        }
        Ok(std::mem::replace(&mut self.export, Self::default().export))
    }

    fn module(
        &mut self,
        options: &Options,
        item: &ItemMod,
        krate: Option<&str>,
    ) -> syn::Result<()> {
        options.expect("a `mod`", &["module", "name", "global"])?;
        if item.content.is_none() {
            return fail(
                &item.ident,
                "`#[script_export]` cannot see into another file: write the `mod` with its items in braces",
            );
        }
        self.export.role = Role::Module;
        self.export.modules = modules(options, krate)?;
        if let Some(key) = options.key("global").or(options.key("name"))
            && self.export.modules.len() > 1
        {
            return fail(key, format!("`{key}` is only for a top-level module"));
        }
        let rename = || options.describe(&item.ident, &[], Position::TopLevelModule);
        let renamed = options.has("name").then(rename).transpose()?;
        self.export.placement = (renamed, options.has("global"));
        if let Some(last) = self.export.modules.last_mut() {
            docs::annotate(last, &item.attrs);
        }
        Ok(())
    }

    /// Goes on without the members that failed, so that what uses the item has no errors of its own.
    fn tolerate(&mut self, members: syn::Result<()>) {
        self.errors.extend(members.err());
    }

    /// Adds an item to the model, with the Rust that it stands for.
    fn add(&mut self, decl: Decl, kind: ItemKind, path: impl ToTokens) -> ItemId {
        self.export.paths.push(Tokens::of(path));
        self.export.model.items.push(model::Item {
            decl,
            module: ModuleId(0),
            owner: None,
            nested: Vec::new(),
            derives: Derives::default(),
            kind,
        });
        ItemId(self.export.paths.len() - 1)
    }
}

fn modules(options: &Options, krate: Option<&str>) -> syn::Result<Vec<Decl>> {
    let (path, span) = match (options.text("module")?, krate) {
        (Some(path), _) => (path.value(), path.span()),
        (None, Some(krate)) => (krate.to_owned(), Span::call_site()),
        (None, None) => {
            let message = "the crate's name is not known here: add `module = \"...\"`";
            return Err(syn::Error::new(Span::call_site(), message));
        }
    };
    let positions = [Position::TopLevelModule].into_iter();
    let positions = positions.chain(std::iter::repeat(Position::Other));
    let segments = path.split('.').zip(positions);
    let decls = segments.map(|(name, position)| match language::objection(name) {
        Some(why) => {
            let message = format!("`{path}` cannot name a module: {why}, and dots join them");
            Err(syn::Error::new(span, message))
        }
        None => Ok(options::named(name, position)),
    });
    decls.collect()
}

fn fail<T>(tokens: impl ToTokens, message: impl std::fmt::Display) -> syn::Result<T> {
    Err(syn::Error::new_spanned(tokens, message))
}

/// Reads every member, so that one run reports all their errors.
fn each<I>(
    members: impl IntoIterator<Item = I>,
    read: impl FnMut(I) -> syn::Result<()>,
) -> syn::Result<()> {
    let errors = members.into_iter().map(read).filter_map(Result::err);
    let all = errors.reduce(|mut all, next| {
        all.combine(next);
        all
    });
    all.map_or(Ok(()), Err)
}
