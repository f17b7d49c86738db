//! Functions, constants, callbacks and aliases.

use quote::ToTokens;
use syn::{ItemConst, ItemFn, ItemType};

use super::options::Options;
use super::signature::{Input, Written};
use super::stated::STATED;
use super::types::{bare, concrete};
use super::{Reader, fail};
use crate::language::Position;
use crate::model::{Function, ItemKind, Place, Receiver, Role, Tokens, Type, Value};

impl Reader {
    pub(super) fn function(&mut self, options: &Options, item: &ItemFn) -> syn::Result<()> {
        options.expect("a function", &["module", "name", "getter", "setter"])?;
        let written = Written::read(&item.sig, false)?;
        if written.receiver != Receiver::Static {
            return fail(
                &item.sig.ident,
                "put `#[script_export]` on the whole `impl` block",
            );
        }
        if options.one_of(&["getter", "setter"])?.is_some() {
            return self.variable(options, item, &written);
        }
        let decl = options.describe(&item.sig.ident, &item.attrs, Position::Other)?;
        let mut callable = self.callable(&decl.name.script, &written, false)?;
        self.limit_result(
            &mut callable,
            &Options::bounded(
                &item.attrs,
                "a function",
                &[&STATED[..], &["release_gil"]].concat(),
            )?,
        )?;
        let function = Function {
            callable,
            rust_path: None,
        };
        self.add(decl, ItemKind::Function(function), &item.sig.ident);
        Ok(())
    }

    pub(super) fn constant(&mut self, options: &Options, item: &ItemConst) -> syn::Result<()> {
        options.expect("a constant", &["module", "name", "within"])?;
        let decl = options.describe(&item.ident, &item.attrs, Position::Other)?;
        self.add(decl, self.constant_of(&item.ty, &item.ident), &item.ident);
        Ok(())
    }

    pub(super) fn constant_of(&self, ty: &syn::Type, path: impl ToTokens) -> ItemKind {
        let (ty, expression) = (self.rust_type(ty, Place::Result), Tokens::of(path));
        ItemKind::Const {
            ty: Type::Rust(ty.clone()),
            value: Value::Rust { ty, expression },
        }
    }

    pub(super) fn alias(&mut self, options: &Options, item: &ItemType) -> syn::Result<()> {
        options.expect("a type alias", &["callback", "module", "name", "within"])?;
        concrete(&item.generics, false)?;
        let decl = options.describe(&item.ident, &item.attrs, Position::Other)?;
        self.export.visibility = Tokens::of(&item.vis);
        let function = match (bare(&item.ty), options.has("callback")) {
            (syn::Type::FnPtr(function), true) => function,
            (syn::Type::FnPtr(_), false) => {
                return fail(
                    &item.ty,
                    "a function type needs `#[script_export(callback)]`",
                );
            }
            (_, true) => return fail(&item.ty, "write a callback as `fn(name: Type) -> Type`"),
            (_, false) => {
                Options::of(&item.attrs, "a type alias", &[])?;
                self.export.role = Role::Alias;
                self.add(
                    decl,
                    ItemKind::Typedef(self.ty(&item.ty, Place::Stored)),
                    &item.ident,
                );
                return Ok(());
            }
        };
        let inputs = function.inputs.iter().map(|it| Input {
            attributes: &it.attrs,
            name: it.name.as_ref().map(|it| &it.0).filter(|it| *it != "_"),
            ty: &it.ty,
        });
        let written = Written::of_inputs(inputs.collect(), &function.output);
        for input in &written.inputs {
            Options::bounded(
                input.attributes,
                "a callback's parameter",
                &["inout", "name"],
            )?;
        }
        let mut callable = self.callable(&decl.name.script, &written, true)?;
        self.limit_result(
            &mut callable,
            &Options::bounded(&item.attrs, "a callback's result", &STATED)?,
        )?;
        self.add(decl, ItemKind::Callback(callable), &item.ident);
        Ok(())
    }
}
