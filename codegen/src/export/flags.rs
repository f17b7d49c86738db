//! A whole `bitflags!` call, in which the flags' own doc comments can be seen.

use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Attribute, Expr, Ident, ItemMacro, ItemStruct, Token, Visibility, parse_quote};

use super::docs::annotate;
use super::options::{Options, named};
use super::{Reader, fail};
use crate::language::Position;
use crate::model::{Flag, ItemKind};

fn parse(input: ParseStream<'_>) -> syn::Result<(ItemStruct, Vec<Flag>)> {
    let attributes = input.call(Attribute::parse_outer)?;
    let visibility: Visibility = input.parse()?;
    input.parse::<Token![struct]>()?;
    let name: Ident = input.parse()?;
    input.parse::<Token![:]>()?;
    input.parse::<syn::Type>()?;
    let body;
    syn::braced!(body in input);
    if !input.is_empty() {
        return Err(input.error("give each exported struct a `bitflags!` of its own"));
    }
    let mut flags = Vec::new();
    while !body.is_empty() {
        let attributes = body.call(Attribute::parse_outer)?;
        body.parse::<Token![const]>()?;
        let name = body.call(Ident::parse_any)?;
        body.parse::<Token![=]>()?;
        body.parse::<Expr>()?;
        body.parse::<Token![;]>()?;
        let mut decl = named(&name.unraw().to_string(), Position::Flag);
        annotate(&mut decl, &attributes);
        // The runtime reads the bits from the type itself.
        flags.push(Flag { decl, position: 0 });
    }
    Ok((
        parse_quote!(#(#attributes)* #visibility struct #name;),
        flags,
    ))
}

impl Reader {
    pub(super) fn bitflags(&mut self, options: &Options, item: &ItemMacro) -> syn::Result<()> {
        if !options.has("flags") {
            let message =
                "the only macro that can be exported is `bitflags!`, with the option `flags`";
            return fail(&item.mac.path, message);
        }
        let (structure, flags) = item.mac.parse_body_with(parse)?;
        self.structure(options, &structure)?;
        if let Some(ItemKind::Bitmask(bitmask)) =
            self.export.model.items.first_mut().map(|it| &mut it.kind)
        {
            bitmask.flags = flags;
        }
        Ok(())
    }
}
