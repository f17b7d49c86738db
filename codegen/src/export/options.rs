//! The options of `#[script_export]` and `#[script]`, and what Rust's own attributes add.

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Expr, LitStr, Token, Visibility};

use super::docs::annotate;
use super::fail;
use crate::language::{self, Position};
use crate::model::Decl;

/// The options that take a value, each with an example of one.
const VALUED: &[(&str, &str)] = &[
    ("name", "\"other\""),
    ("module", "\"game\""),
    ("default", "0"),
    ("bits", "3"),
    ("bound", "16"),
    ("min", "0"),
    ("max", "10"),
    ("role", "length"),
    ("extends", "ValueError"),
    ("remote", "glam::Vec2"),
    ("within", "Outer"),
    ("operator", "Add"),
    ("raises", "Full"),
    ("results", "(quotient, remainder)"),
];

/// The options that change what a type is to scripts.
const NARROWING: [&str; 4] = ["bound", "buffer", "min", "max"];

#[derive(Default)]
pub(super) struct Options(Vec<(Ident, Option<TokenStream>)>);

impl Options {
    pub fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Self::default();
        (|input: ParseStream<'_>| options.extend(input)).parse2(tokens)?;
        Ok(options)
    }

    /// The `#[script]` options of a member, which is `what` and may have those in `allowed`.
    pub fn of(attributes: &[Attribute], what: &str, allowed: &[&str]) -> syn::Result<Self> {
        let options = Self::read(attributes)?;
        options.expect(what, allowed)?;
        Ok(options)
    }

    /// Whatever `#[script]` options there are.
    pub fn read(attributes: &[Attribute]) -> syn::Result<Self> {
        let mut options = Self::default();
        for attribute in attributes.iter().filter(|it| it.path().is_ident("script")) {
            attribute.parse_args_with(|input: ParseStream<'_>| options.extend(input))?;
        }
        Ok(options)
    }

    /// The same, for a member with a type or a result, which may be narrowed too.
    pub fn bounded(attributes: &[Attribute], what: &str, allowed: &[&str]) -> syn::Result<Self> {
        Self::of(attributes, what, &[allowed, &NARROWING].concat())
    }

    fn extend(&mut self, input: ParseStream<'_>) -> syn::Result<()> {
        while !input.is_empty() {
            let key = input.call(Ident::parse_any)?;
            let value = match input.parse::<Option<Token![=]>>()? {
                Some(_) if key == "remote" => Some(input.parse::<syn::Path>()?.into_token_stream()),
                Some(_) if key == "within" => Some(input.parse::<syn::Type>()?.into_token_stream()),
                Some(_) => Some(input.parse::<Expr>()?.into_token_stream()),
                None => None,
            };
            if self.has(&key.to_string()) {
                return fail(&key, format!("`{key}` is given twice: remove one"));
            }
            self.0.push((key, value));
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(())
    }

    pub fn expect(&self, what: &str, allowed: &[&str]) -> syn::Result<()> {
        for (key, value) in &self.0 {
            let name = key.to_string();
            if !allowed.contains(&name.as_str()) {
                let fix = match yaga_idl::closest(&name, allowed.iter().copied()) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None if allowed.is_empty() => "it takes none".to_owned(),
                    None => format!("it takes `{}`", allowed.join("`, `")),
                };
                return fail(key, format!("{what} has no option `{name}`: {fix}"));
            }
            match (VALUED.iter().find(|it| it.0 == name), value) {
                (Some((_, example)), None) => {
                    return fail(key, format!("`{name}` needs a value: `{name} = {example}`"));
                }
                (None, Some(value)) => return fail(value, format!("`{name}` takes no value")),
                _ => {}
            }
        }
        Ok(())
    }

    /// For a function without one result that a bound could apply to.
    pub fn refuse_bounds(&self) -> syn::Result<()> {
        match NARROWING.iter().find_map(|it| self.key(it)) {
            Some(key) => fail(
                key,
                format!("`{key}` here needs a single result to apply to: remove it"),
            ),
            None => Ok(()),
        }
    }

    pub fn key(&self, name: &str) -> Option<&Ident> {
        self.0.iter().map(|it| &it.0).find(|it| *it == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.key(name).is_some()
    }

    pub fn value(&self, name: &str) -> Option<&TokenStream> {
        self.0.iter().find(|it| it.0 == name)?.1.as_ref()
    }

    pub fn text(&self, name: &str) -> syn::Result<Option<LitStr>> {
        let text = self.value(name).map(|value| {
            syn::parse2(value.clone())
                .or_else(|_| fail(value, format!("`{name}` is a string: put it in quotes")))
        });
        text.transpose()
    }

    /// The one of `names` that is given, if any.
    pub fn one_of(&self, names: &[&'static str]) -> syn::Result<Option<&'static str>> {
        let mut given = names.iter().copied().filter(|it| self.has(it));
        match (given.next(), given.next()) {
            (Some(first), Some(second)) => fail(
                self.key(second),
                format!("`{first}` and `{second}` do not go together: remove one"),
            ),
            (first, _) => Ok(first),
        }
    }

    /// Whether a member with these options is for scripts.
    pub fn exports(&self, visibility: &Visibility) -> syn::Result<bool> {
        match (visibility, self.0.first()) {
            _ if self.has("skip") => Ok(false),
            (Visibility::Public(_), _) => Ok(true),
            (_, None) => Ok(false),
            (_, Some((key, _))) => fail(key, "only what is `pub` is exported: make this `pub`"),
        }
    }

    /// Describes what Rust calls `ident`, and scripts call `name` unless an option renames it.
    pub fn describe_as(
        &self,
        (ident, name): (&dyn ToTokens, &str),
        attributes: &[Attribute],
        position: Position,
    ) -> syn::Result<Decl> {
        let renamed = self.text("name")?;
        let name = renamed.as_ref().map_or(name.to_owned(), LitStr::value);
        if let Some(why) = language::objection_at(&name, position) {
            let place = renamed.map_or(ident.to_token_stream(), |it| it.into_token_stream());
            let fix = "choose another with `name = \"...\"`";
            return fail(
                place,
                format!("`{name}` cannot be a name in scripts: {why}; {fix}"),
            );
        }
        let position = if self.has("within") {
            Position::ClassMember
        } else {
            position
        };
        let mut decl = named(&name, position);
        decl.name.rust = ident.to_token_stream().to_string();
        annotate(&mut decl, attributes);
        Ok(decl)
    }

    pub fn describe(
        &self,
        ident: &Ident,
        attributes: &[Attribute],
        position: Position,
    ) -> syn::Result<Decl> {
        self.describe_as((ident, &ident.unraw().to_string()), attributes, position)
    }
}

pub(super) fn named(name: &str, position: Position) -> Decl {
    let mut decl = Decl {
        name: language::script_names(name, position),
        ..Decl::default()
    };
    name.clone_into(&mut decl.name.rust);
    decl
}

/// The script names within one item. Those of different items meet only at `install`.
#[derive(Default)]
pub(super) struct Names(HashMap<(usize, String), String>);

impl Names {
    pub fn claim(&mut self, decl: &Decl, place: impl ToTokens) -> syn::Result<()> {
        let name = &decl.name;
        for (language, spelling) in [&name.lua, &name.python, &name.rhai]
            .into_iter()
            .enumerate()
        {
            if let Some(first) = self
                .0
                .insert((language, spelling.clone()), name.rust.clone())
            {
                let fix = "rename one with `#[script(name = \"...\")]`";
                return fail(
                    place,
                    format!("`{first}` is already `{spelling}` in scripts: {fix}"),
                );
            }
        }
        Ok(())
    }
}
