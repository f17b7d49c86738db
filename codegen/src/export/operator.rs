//! Operators, from a trait's `impl` or from a method that is marked as one.

use proc_macro2::Ident;
use quote::{ToTokens, quote};
use syn::{Attribute, GenericArgument, ImplItem, ImplItemFn, ItemImpl};

use super::options::{Options, named};
use super::signature::{Input, Written};
use super::types::{arguments, bare, head, referent};
use super::{Reader, fail};
use crate::language::Position;
use crate::model::{
    Decl, Direction, Operator, OperatorForm, OperatorKind, Place, Receiver, Tokens, Type,
};

/// One operator that Rust can export.
#[derive(Clone)]
pub(super) struct Row {
    kind: OperatorKind,
    form: OperatorForm,
    /// Its name in `operator = ..`.
    name: String,
    rust_trait: String,
    method: String,
    symbol: String,
}

fn rows() -> impl Iterator<Item = Row> {
    use OperatorKind::{Add, Div, Eq, Index, Le, Lt, Mul, Neg, Rem, Sub};
    let symbols = [
        (Add, "+"),
        (Sub, "-"),
        (Mul, "*"),
        (Div, "/"),
        (Rem, "%"),
        (Neg, "-"),
        (Eq, "=="),
        (Lt, "<"),
        (Le, "<="),
        (Index, "[]"),
    ];
    symbols.into_iter().flat_map(|(kind, symbol)| {
        let name = format!("{kind:?}");
        let rust_trait = match kind {
            Eq => "PartialEq",
            Lt | Le => "PartialOrd",
            _ => &name,
        };
        let plain = Row {
            kind,
            form: OperatorForm::Plain,
            rust_trait: rust_trait.into(),
            method: name.to_lowercase(),
            symbol: symbol.into(),
            name,
        };
        let assigning = kind.is_arithmetic().then(|| Row {
            kind,
            form: OperatorForm::Assigning,
            name: format!("{kind:?}Assign"),
            rust_trait: format!("{kind:?}Assign"),
            method: format!("{}_assign", plain.method),
            symbol: format!("{symbol}="),
        });
        [plain].into_iter().chain(assigning)
    })
}

/// How Rust writes the operator that `operator = name` means.
pub(super) fn symbol(name: &str) -> Option<String> {
    rows().find(|it| it.name == name).map(|it| it.symbol)
}

/// The operators that the trait of this name stands for.
pub(super) fn of_trait(name: &str) -> Vec<Row> {
    rows().filter(|it| it.rust_trait == name).collect()
}

/// The `Vec2` of `impl Mul<Vec2> for f32`, where only the right operand can be an exported type.
pub(super) fn reflected_owner(item: &ItemImpl) -> Option<&syn::Type> {
    const BUILT_IN: &str = "bool char f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize str String";
    let (left, _) = head(referent(&item.self_ty))?;
    let name = item.trait_.as_ref()?.0.segments.last()?;
    let is_arithmetic = |it: &Row| it.kind.is_arithmetic() && it.form == OperatorForm::Plain;
    let is_reflected = BUILT_IN.split(' ').any(|it| it == left)
        && of_trait(&name.ident.to_string()).iter().any(is_arithmetic);
    match arguments(name).next()? {
        GenericArgument::Type(right) if is_reflected => Some(right),
        _ => None,
    }
}

impl Reader {
    /// A method with `operator = ..`.
    pub(super) fn marked_operator(
        &self,
        options: &Options,
        item: &ImplItemFn,
        written: &Written<'_>,
    ) -> syn::Result<Operator> {
        let given = options.value("operator");
        let Some(mut row) =
            rows().find(|it| given.is_some_and(|given| given.to_string() == it.name))
        else {
            let known = Vec::from_iter(rows().map(|it| it.name)).join("`, `");
            return fail(
                given,
                format!("there is no such operator: write one of `{known}`"),
            );
        };
        if let Some(key) = options.key("reflected") {
            if !row.kind.is_arithmetic() || row.form != OperatorForm::Plain {
                return fail(key, "only arithmetic on two operands can be `reflected`");
            }
            row.form = OperatorForm::Reflected;
        }
        let mut operator = self.operator(&row, &item.sig.ident, &item.attrs, written)?;
        self.limit_result(&mut operator.callable, options)?;
        Ok(operator)
    }

    /// The operators of a trait's `impl`, whose first method is `function`.
    pub(super) fn trait_operators(
        &mut self,
        rows: Vec<Row>,
        (item, path): (&ItemImpl, &syn::Path),
        function: &ImplItemFn,
    ) -> syn::Result<Vec<Operator>> {
        self.export.has_trait_arguments = path
            .segments
            .last()
            .is_some_and(|it| !it.arguments.is_none());
        let (this, path) = (self.detach(&item.self_ty), self.detach(path));
        self.export.functions = Tokens(quote!(<#this as #path>));
        self.export.is_trait_impl = true;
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
        let is_reflected = reflected_owner(item).is_some();
        if is_reflected {
            let left = Ident::new("left", function.sig.ident.span());
            return self.reflected(rows, (&left, &item.self_ty), output, function);
        }
        let output = match output {
            Some(ty) if rows[0].kind == OperatorKind::Index => syn::parse_quote!(-> &#ty),
            Some(ty) => syn::parse_quote!(-> #ty),
            None if rows[0].form == OperatorForm::Assigning => syn::ReturnType::Default,
            None => syn::parse_quote!(-> bool),
        };
        self.each_operator(
            &rows,
            function,
            &Written {
                output: &output,
                ..written
            },
        )
    }

    fn reflected(
        &self,
        mut rows: Vec<Row>,
        (name, ty): (&Ident, &syn::Type),
        output: Option<&syn::Type>,
        function: &ImplItemFn,
    ) -> syn::Result<Vec<Operator>> {
        rows[0].form = OperatorForm::Reflected;
        let output = output.map_or(syn::ReturnType::Default, |ty| syn::parse_quote!(-> #ty));
        let written = Written::of_inputs(
            vec![Input {
                attributes: &[],
                name: Some(name),
                ty,
            }],
            &output,
        );
        self.each_operator(
            &rows,
            function,
            &Written {
                receiver: Receiver::Shared,
                ..written
            },
        )
    }

    fn each_operator(
        &self,
        rows: &[Row],
        function: &ImplItemFn,
        written: &Written<'_>,
    ) -> syn::Result<Vec<Operator>> {
        let operator = |row: &Row| {
            let ident = Ident::new(&row.method, function.sig.ident.span());
            self.operator(row, &ident, &function.attrs, written)
        };
        rows.iter().map(operator).collect()
    }

    fn operator(
        &self,
        row: &Row,
        ident: &Ident,
        attributes: &[Attribute],
        written: &Written<'_>,
    ) -> syn::Result<Operator> {
        let (&Row { kind, form, .. }, name) = (row, format!("operator{}", row.symbol));
        let mut callable = self.callable(&name, written, false)?;
        let operands = usize::from(kind != OperatorKind::Neg);
        let is_plain = callable.params.iter().all(|it| {
            it.direction == Direction::In
                && it.default.is_none()
                && !it.rest
                && !it.keyword
                && !it.in_place
                && it.closure.is_none()
        });
        let (receiver, shown, result) = match form {
            OperatorForm::Assigning => (Receiver::Exclusive, "`&mut self`", "nothing"),
            _ => (Receiver::Shared, "`self` or `&self`", "a value"),
        };
        if written.receiver != receiver
            || written.is_reentrant
            || callable.params.len() != operands
            || !is_plain
            || written.success().is_some() == (form == OperatorForm::Assigning)
        {
            let operand = ["", " and one plain operand"][operands];
            return fail(
                ident,
                format!("`{name}` takes {shown}{operand}, and returns {result}"),
            );
        }
        callable.result = written.success().map(|result| match kind {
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
            form,
            decl,
            callable,
        })
    }
}
