//! `impl` blocks.

use quote::quote;
use syn::{Attribute, ImplItem, ImplItemFn, ItemImpl};

use super::interface::Gathered;
use super::options::{Options, named};
use super::signature::Written;
use super::stated::STATED;
use super::types::{concrete, head, referent};
use super::{Reader, each, fail, operator};
use crate::language::Position;
use crate::model::{
    Callable, Class, Constructor, Direction, ItemId, ItemKind, Place, Receiver, Role, Tokens,
};

/// Standard traits that someone might expect to mean something to scripts.
const MEANINGLESS: &[&str] = &[
    "AsMut",
    "AsRef",
    "BitAnd",
    "BitOr",
    "BitXor",
    "Clone",
    "Debug",
    "Default",
    "Deref",
    "DerefMut",
    "Drop",
    "Eq",
    "From",
    "FromStr",
    "Hash",
    "IndexMut",
    "Into",
    "IntoIterator",
    "Iterator",
    "Not",
    "Ord",
    "Shl",
    "Shr",
    "TryFrom",
];

const ROLES: [&str; 6] = [
    "constructor",
    "getter",
    "setter",
    "operator",
    "virtual",
    "override",
];

const UNEXPANDED: &str = "`#[script_export]` cannot see what this macro expands to: \
                          have the macro write a whole `impl` block, with the attribute";

/// Refuses a macro among the members, since what it makes `pub` would not be exported.
fn unexpanded(attributes: &[Attribute], call: &syn::Macro) -> syn::Result<()> {
    if Options::of(attributes, "a macro", &["skip"])?.has("skip") {
        return Ok(());
    }
    fail(
        &call.path,
        format!("{UNEXPANDED}, or mark it `#[script(skip)]`"),
    )
}

impl Reader {
    pub(super) fn block(&mut self, options: &Options, item: &ItemImpl) -> syn::Result<()> {
        options.expect("an `impl` block", &[])?;
        concrete(&item.generics, item.trait_.is_some())?;
        let this = self.detach(&item.self_ty);
        let owner = referent(operator::reflected_owner(item).unwrap_or(&item.self_ty));
        let local = self.detach(owner);
        let name = head(owner).map(|it| it.0).unwrap_or_default();
        let kind = ItemKind::Class(Class::default());
        let path = quote!(<#local as ::yaga::__private::Bound>::Rust);
        let id = self.add(named(&name, Position::Other), kind, path);
        self.export.local = Tokens(local);
        self.export.visibility = Tokens(quote!(pub));
        self.export.functions = Tokens(quote!(<#this>));
        self.export.role = Role::Members { virtuals: 0 };
        self.this = Some(this);
        let class = match &item.trait_ {
            Some((path, _)) => self.trait_block(path, item)?,
            None => self.inherent_block(&name, item)?,
        };
        self.export.model[id].kind = ItemKind::Class(class);
        Ok(())
    }

    fn inherent_block(&mut self, name: &str, item: &ItemImpl) -> syn::Result<Class> {
        let (mut class, mut all) = (Class::default(), Gathered::default());
        let members = each(&item.items, |member| match member {
            ImplItem::Fn(it) => self.member(it, &mut class, &mut all),
            ImplItem::Const(it) => {
                let options = Options::of(&it.attrs, "a constant", &["name", "skip"])?;
                if options.exports(&it.vis)? {
                    let decl = options.describe(&it.ident, &it.attrs, Position::ClassMember)?;
                    all.names.claim(&decl, &it.ident)?;
                    let (owner, ident) = (&self.export.functions.0, &it.ident);
                    let path = quote!(#owner::#ident);
                    let id = self.add(decl, self.constant_of(&it.ty, &path), path);
                    self.export.model[ItemId(0)].nested.push(id);
                }
                Ok(())
            }
            ImplItem::Macro(it) => unexpanded(&it.attrs, &it.mac),
            _ => Ok(()),
        });
        self.tolerate(members);
        let slotted = all.members.methods.iter().filter(|it| it.slot.is_some());
        let virtuals = slotted.count();
        self.export.role = Role::Members { virtuals };
        class.ext_trait = (virtuals > 0).then(|| format!("{}Ext", name.trim_start_matches("r#")));
        class.members = all.finish()?;
        Ok(class)
    }

    fn member(&self, item: &ImplItemFn, class: &mut Class, all: &mut Gathered) -> syn::Result<()> {
        let allowed = [
            &ROLES[..],
            &STATED,
            &["name", "skip", "reflected", "release_gil", "role", "copy"],
        ]
        .concat();
        let (options, ident) = (
            Options::bounded(&item.attrs, "a method", &allowed)?,
            &item.sig.ident,
        );
        if !options.exports(&item.vis)? {
            return Ok(());
        }
        let written = Written::read(&item.sig, true)?;
        // A `new` that returns neither a plain value nor a shared pointer is a static method.
        let is_wrapped = written
            .success()
            .and_then(head)
            .is_none_or(|it| it.1.is_some() && !matches!(&*it.0, "Rc" | "Arc"));
        let is_new = ident == "new"
            && written.receiver == Receiver::Static
            && !is_wrapped
            && written.asyncness.is_none()
            && !options.has("name")
            && !options.has("role");
        if let Some(key) = options
            .key("reflected")
            .filter(|_| !options.has("operator"))
        {
            return fail(key, "`reflected` goes with `operator`");
        }
        for option in ["release_gil", "role"] {
            options.one_of(&["operator", option])?;
        }
        match options.one_of(&ROLES)?.or(is_new.then_some("constructor")) {
            Some("constructor") => {
                options.refuse_bounds()?;
                written.refuse_async()?;
                class
                    .constructors
                    .push(self.constructor(&options, item, &written)?);
                Ok(())
            }
            Some("operator") => {
                written.refuse_async()?;
                all.members
                    .operators
                    .push(self.marked_operator(&options, item, &written)?);
                Ok(())
            }
            role => self.gather(role, &options, (ident, &item.attrs), &written, all),
        }
    }

    fn constructor(
        &self,
        options: &Options,
        item: &ImplItemFn,
        written: &Written<'_>,
    ) -> syn::Result<Constructor> {
        let ident = &item.sig.ident;
        let decl = options.describe(ident, &item.attrs, Position::Other)?;
        let mut callable = self.callable(&decl.name.script, written, false)?;
        self.state(&mut callable, options)?;
        if written.receiver != Receiver::Static
            || callable
                .params
                .iter()
                .any(|it| it.direction != Direction::In)
        {
            return fail(
                ident,
                "a constructor has no receiver and no `inout` parameter",
            );
        }
        let callable = Callable {
            result: None,
            ..callable
        };
        Ok(Constructor {
            decl,
            callable,
            rust_path: None,
        })
    }

    fn trait_block(&mut self, path: &syn::Path, item: &ItemImpl) -> syn::Result<Class> {
        let mut class = Class::default();
        let name = path
            .segments
            .last()
            .map(|it| it.ident.to_string())
            .unwrap_or_default();
        let rows = operator::of_trait(&name);
        let mut functions = item.items.iter().filter_map(|it| match it {
            ImplItem::Fn(it) => Some(it),
            _ => None,
        });
        for function in functions.clone() {
            Options::of(&function.attrs, "a method of a trait's `impl`", &[])?;
        }
        if name == "Display" {
            self.export.display = true;
        } else if name == "ScriptValue" {
            self.export.role = Role::Mapped(self.rust_type(&item.self_ty, Place::Stored));
        } else if MEANINGLESS.contains(&name.as_str()) {
            let message = "scripts have no use for this trait: export a method, perhaps with a `role`. They know \
                `Add`, `Sub`, `Mul`, `Div`, `Rem`, `AddAssign` and its like, `Neg`, `PartialEq`, `PartialOrd`, \
                `Index` and `Display`";
            return fail(path, message);
        } else if rows.is_empty() {
            self.export.role = Role::Implements(Tokens::of(path));
        } else if let Some(call) = item.items.iter().find_map(|it| match it {
            ImplItem::Macro(it) => Some(&it.mac.path),
            _ => None,
        }) {
            return fail(call, UNEXPANDED);
        } else if let Some(function) = functions.next() {
            class.members.operators = self.trait_operators(rows, (item, path), function)?;
        }
        Ok(class)
    }
}
