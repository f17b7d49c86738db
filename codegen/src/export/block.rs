//! `impl` blocks.

use proc_macro2::Ident;
use quote::{ToTokens, quote};
use syn::{Attribute, ImplItem, ImplItemFn, ItemImpl};

use super::interface::Gathered;
use super::options::{Options, named};
use super::signature::Written;
use super::stated::STATED;
use super::types::{bare, concrete, head, referent};
use super::{Reader, each, fail};
use crate::language::Position;
use crate::model::{
    Callable, Class, Constructor, Decl, Direction, ItemId, ItemKind, Operator, OperatorKind, Place,
    Receiver, Role, Tokens, Type,
};

/// Each operator: its name in `operator = ..`, its trait, that trait's method, and its symbol.
const OPERATORS: [(OperatorKind, &str, &str, &str); 10] = [
    (OperatorKind::Add, "Add", "add", "+"),
    (OperatorKind::Sub, "Sub", "sub", "-"),
    (OperatorKind::Mul, "Mul", "mul", "*"),
    (OperatorKind::Div, "Div", "div", "/"),
    (OperatorKind::Rem, "Rem", "rem", "%"),
    (OperatorKind::Neg, "Neg", "neg", "-"),
    (OperatorKind::Eq, "PartialEq", "eq", "=="),
    (OperatorKind::Lt, "PartialOrd", "lt", "<"),
    (OperatorKind::Le, "PartialOrd", "le", "<="),
    (OperatorKind::Index, "Index", "index", "[]"),
];

/// Standard traits that someone might expect to mean something to scripts.
const MEANINGLESS: &[&str] = &[
    "AddAssign",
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
    "DivAssign",
    "Drop",
    "Eq",
    "From",
    "FromStr",
    "Hash",
    "IndexMut",
    "Into",
    "IntoIterator",
    "Iterator",
    "MulAssign",
    "Not",
    "Ord",
    "RemAssign",
    "Shl",
    "Shr",
    "SubAssign",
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
        let local = self.detach(referent(&item.self_ty));
        let name = head(referent(&item.self_ty))
            .map(|it| it.0)
            .unwrap_or_default();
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
        let allowed = [&ROLES[..], &STATED, &["name", "skip"]].concat();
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
            && !options.has("name");
        match options.one_of(&ROLES)?.or(is_new.then_some("constructor")) {
            Some("constructor") => {
                options.refuse_bounds()?;
                let constructor = self.constructor(&options, item, &written)?;
                match class.constructor.replace(constructor) {
                    Some(_) => fail(
                        ident,
                        "a type has one constructor: give `new` another `name`, or `skip` it",
                    ),
                    None => Ok(()),
                }
            }
            Some("operator") => {
                let given = options.value("operator");
                let name = given.map(ToString::to_string);
                let Some(row) = OPERATORS
                    .iter()
                    .find(|it| Some(format!("{:?}", it.0)) == name)
                else {
                    let known = OPERATORS.map(|it| format!("`{:?}`", it.0)).join(", ");
                    return fail(
                        given,
                        format!("there is no such operator: write one of {known}"),
                    );
                };
                let mut operator = self.operator((row.0, row.3), ident, &item.attrs, &written)?;
                self.limit_result(&mut operator.callable, &options)?;
                all.members.operators.push(operator);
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
        let rows: Vec<_> = OPERATORS.iter().filter(|it| it.1 == name).collect();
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
            let message = "scripts have no use for this trait: export a method. They know `Add`, `Sub`, \
                           `Mul`, `Div`, `Rem`, `Neg`, `PartialEq`, `PartialOrd`, `Index` and `Display`";
            return fail(path, message);
        } else if rows.is_empty() {
            self.export.role = Role::Implements(Tokens::of(path));
        } else if let Some(call) = item.items.iter().find_map(|it| match it {
            ImplItem::Macro(it) => Some(&it.mac.path),
            _ => None,
        }) {
            return fail(call, UNEXPANDED);
        } else if let Some(function) = functions.next() {
            let (this, path) = (&self.this, self.detach(path));
            self.export.functions = Tokens(quote!(<#this as #path>));
            let output = item.items.iter().find_map(|it| match it {
                ImplItem::Type(it) => Some(&it.ty),
                _ => None,
            });
            // The signature may say `Self::Output`, which means nothing outside the block.
            let mut written = Written::read(&function.sig, true)?;
            for input in &mut written.inputs {
                let is_output = matches!(bare(input.ty), syn::Type::Path(it)
                    if it.path.segments.iter().map(|it| &it.ident).eq(["Self", "Output"]));
                input.ty = output.filter(|_| is_output).unwrap_or(input.ty);
            }
            let output = match output {
                Some(ty) if name == "Index" => syn::parse_quote!(-> &#ty),
                Some(ty) => syn::parse_quote!(-> #ty),
                None => syn::parse_quote!(-> bool),
            };
            let written = Written {
                output: &output,
                ..written
            };
            for &(kind, _, method, symbol) in rows {
                let ident = Ident::new(method, function.sig.ident.span());
                let operator = self.operator((kind, symbol), &ident, &function.attrs, &written)?;
                class.members.operators.push(operator);
            }
        }
        Ok(class)
    }

    fn operator(
        &self,
        (kind, symbol): (OperatorKind, &str),
        ident: &Ident,
        attributes: &[Attribute],
        written: &Written<'_>,
    ) -> syn::Result<Operator> {
        let name = format!("operator{symbol}");
        let mut callable = self.callable(&name, written, false)?;
        let operands = usize::from(kind != OperatorKind::Neg);
        let is_plain = callable
            .params
            .iter()
            .all(|it| it.direction == Direction::In && it.default.is_none() && !it.rest);
        let is_fit =
            written.receiver == Receiver::Shared && callable.params.len() == operands && is_plain;
        let Some(result) = written.success().filter(|_| is_fit) else {
            let operand = ["", " and one plain operand"][operands];
            return fail(
                ident,
                format!("`{name}` takes `self` or `&self`{operand}, and returns a value"),
            );
        };
        callable.result = Some(match kind {
            OperatorKind::Eq | OperatorKind::Lt | OperatorKind::Le => Type::Bool,
            OperatorKind::Index => self.owned(result),
            _ => self.ty(result, Place::Result),
        });
        let described = Options::default().describe(ident, attributes, Position::Other)?;
        let mut decl = Decl {
            name: named(&name, Position::Other).name,
            ..described
        };
        decl.name.rust = ident.to_token_stream().to_string();
        Ok(Operator {
            kind,
            decl,
            callable,
        })
    }
}
