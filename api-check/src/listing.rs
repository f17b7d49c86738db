//! What users can reach, and its declarations.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Fields, ImplItem, Item, ItemImpl, ItemMacro, TraitItem};

use crate::names::{Found, Modules, Place, declared, inside, is_public};
use crate::text::{attributes, is_hidden, line, plain};

const PRIVATE: &str = "{private}";

struct Listing<'a> {
    modules: &'a Modules,
    /// Each item that users can reach, with their path to it.
    public: BTreeMap<Place, String>,
    /// The lines about each of those, by rank: the item itself, its members, its traits.
    lines: BTreeMap<String, BTreeSet<(usize, String)>>,
}

pub fn print(modules: &Modules) -> String {
    let mut listing = Listing {
        modules,
        public: BTreeMap::new(),
        lines: BTreeMap::new(),
    };
    listing.reach(&[], "", "");
    for (place, module) in &modules.0 {
        for item in &module.items {
            listing.item(place, item);
        }
    }
    let sections = listing.lines.into_iter().map(|(name, lines)| {
        let lines = String::from_iter(lines.into_iter().map(|it| format!("    {}\n", it.1)));
        format!("\n{name}\n{lines}")
    });
    sections.collect()
}

impl Listing<'_> {
    fn add(&mut self, owner: &str, rank: usize, line: String) {
        let lines = self.lines.entry(owner.to_owned()).or_default();
        lines.insert((rank, line));
    }

    /// Notes what the module at `place` offers. Users write `prefix` before its names.
    fn reach(&mut self, place: &[String], prefix: &str, gates: &str) {
        let modules = self.modules;
        let module = &modules.0[place];
        for (name, visibility, attributes) in module.items.iter().filter_map(declared) {
            if is_public(visibility, attributes) {
                self.offer(inside(place, &name), &format!("{prefix}{name}"), gates);
            }
        }
        for import in module.imports.iter().filter(|it| it.is_public) {
            let name = format!("{prefix}{}", import.name);
            let gates = format!("{gates}{}", import.gates);
            match modules.resolve(place, &import.path, true) {
                Found::Local(other) if import.name == "*" => self.reach(&other, prefix, &gates),
                Found::Local(other) => self.offer(other, &name, &gates),
                Found::Foreign(path) => {
                    self.add(&name, 0, format!("{gates}pub use {}", path.join("::")))
                }
            }
        }
    }

    fn offer(&mut self, place: Place, name: &str, gates: &str) {
        if !gates.is_empty() {
            self.add(name, 0, format!("{gates}pub use"));
        }
        if let Some(first) = self.public.get(&place) {
            return self.add(name, 0, format!("pub use {first}"));
        }
        self.public.insert(place.clone(), name.to_owned());
        if self.modules.0.contains_key(&place) {
            self.reach(&place, &format!("{name}::"), "");
        }
    }

    /// `tokens`, with our types under their public names, and others under their full paths.
    fn text(&self, place: &[String], tokens: impl ToTokens) -> String {
        line(
            tokens.into_token_stream(),
            &|path| match self.modules.resolve(place, path, false) {
                Found::Local(it) => self.public.get(&it).map_or(PRIVATE, String::as_str).into(),
                Found::Foreign(it) => it.join("::"),
            },
        )
    }

    /// The public item that an `impl` is listed under: its type, or else the last that it names.
    /// One that names a private type or trait is no part of the API.
    fn owner(&self, header: &str) -> Option<String> {
        let names = |text: &str| {
            let words = text.split(|it: char| !it.is_alphanumeric() && !"_:".contains(it));
            let mut ours = words.filter(|word| self.public.values().any(|it| it == word));
            ours.next().map(str::to_owned)
        };
        let ty = header.rsplit(" for ").next()?;
        names(ty)
            .or_else(|| names(header))
            .filter(|_| !header.contains(PRIVATE))
    }

    fn item(&mut self, place: &[String], item: &Item) {
        let gates = &self.modules.0[place].gates;
        match item {
            Item::Impl(it) => return self.implementation(place, gates, it),
            Item::Macro(it) => return self.macro_item(place, gates, it),
            _ => {}
        }
        let Some((name, _, attrs)) = declared(item) else {
            return;
        };
        let Some(owner) = self.public.get(&inside(place, &name)).cloned() else {
            return;
        };
        let (head, members) = self.parts(place, item);
        self.add(&owner, 1, format!("{gates}{}pub {head}", attributes(attrs)));
        for (index, member) in members.into_iter().enumerate() {
            self.add(&owner, 2 + index, format!("    {member}"));
        }
    }

    /// An item's first line, and its fields, variants or methods in their order.
    fn parts(&self, place: &[String], item: &Item) -> (String, Vec<String>) {
        let text = |tokens: TokenStream| self.text(place, tokens);
        let head = |word: &str, name: &syn::Ident, generics: &syn::Generics| {
            let bounds = &generics.where_clause;
            format!("{word} {name}{}", text(quote!(#generics #bounds)))
        };
        let fields = |fields: &Fields, all_public: bool| {
            let shown = fields.iter().zip(fields.members());
            let shown = shown.filter(|(it, _)| all_public || is_public(&it.vis, &it.attrs));
            let mut shown = Vec::from_iter(shown.map(|(it, name)| {
                let ty = self.text(place, &it.ty);
                format!("{}{}: {ty}", attributes(&it.attrs), plain(name))
            }));
            shown.extend((shown.len() < fields.len()).then(|| "..".to_owned()));
            shown
        };
        match item {
            Item::Struct(it) => (
                head("struct", &it.ident, &it.generics),
                fields(&it.fields, false),
            ),
            Item::Enum(it) => {
                let variants = it.variants.iter().map(|it| {
                    let (attrs, name) = (attributes(&it.attrs), &it.ident);
                    let number = it
                        .discriminant
                        .as_ref()
                        .map(|it| format!(" = {}", plain(&it.1)));
                    let data = fields(&it.fields, true).join(", ");
                    let data = if data.is_empty() {
                        data
                    } else {
                        format!(" {{ {data} }}")
                    };
                    format!("{attrs}{name}{data}{}", number.unwrap_or_default())
                });
                (head("enum", &it.ident, &it.generics), variants.collect())
            }
            Item::Trait(it) => {
                let members = it.items.iter().map(|member| match member.clone() {
                    TraitItem::Fn(it) => {
                        let body = if it.default.is_some() { " { .. }" } else { "" };
                        format!(
                            "{}{}{body}",
                            attributes(&it.attrs),
                            self.text(place, it.sig)
                        )
                    }
                    TraitItem::Type(mut it) => {
                        attributes(&std::mem::take(&mut it.attrs)) + &self.text(place, it)
                    }
                    TraitItem::Const(mut it) => {
                        attributes(&std::mem::take(&mut it.attrs)) + &self.text(place, it)
                    }
                    other => self.text(place, other),
                });
                let (colon, bases) = (&it.colon_token, &it.supertraits);
                let word = if it.unsafety.is_some() {
                    "unsafe trait"
                } else {
                    "trait"
                };
                (
                    head(word, &it.ident, &it.generics) + &text(quote!(#colon #bases)),
                    members.collect(),
                )
            }
            Item::Fn(it) => (self.signature(place, &it.sig), vec![]),
            Item::Type(it) => (
                format!(
                    "{} = {}",
                    head("type", &it.ident, &it.generics),
                    self.text(place, &it.ty)
                ),
                vec![],
            ),
            Item::Const(it) => (
                format!("const {}: {}", it.ident, self.text(place, &it.ty)),
                vec![],
            ),
            Item::Mod(it) => (format!("mod {}", it.ident), vec![]),
            other => (plain(other), vec![]),
        }
    }

    fn signature(&self, place: &[String], signature: &syn::Signature) -> String {
        self.text(place, signature).replace("(mut self", "(self")
    }

    fn implementation(&mut self, place: &[String], gates: &str, it: &ItemImpl) {
        let (ty, generics, bounds) = (&it.self_ty, &it.generics, &it.generics.where_clause);
        let of = it.trait_.as_ref().map(|(path, word)| quote!(#path #word));
        let header = self.text(place, quote!(#of #ty));
        let Some(owner) = self.owner(&header).filter(|_| !is_hidden(&it.attrs)) else {
            return;
        };
        let (generics, bounds) = (self.text(place, generics), self.text(place, bounds));
        let head = format!(
            "{gates}{}impl{generics} {header} {bounds}",
            attributes(&it.attrs)
        );
        let head = head.trim_end();
        let members = it.items.iter().filter_map(|member| match member {
            ImplItem::Fn(it) if is_public(&it.vis, &it.attrs) => Some(format!(
                "{}pub {}",
                attributes(&it.attrs),
                self.signature(place, &it.sig)
            )),
            ImplItem::Const(it) if is_public(&it.vis, &it.attrs) => Some(format!(
                "{}pub const {}: {}",
                attributes(&it.attrs),
                it.ident,
                self.text(place, &it.ty)
            )),
            ImplItem::Type(it) => Some(format!("type {} = {}", it.ident, self.text(place, &it.ty))),
            ImplItem::Macro(it) => Some(plain(&it.mac)),
            _ => None,
        });
        let rank = usize::MAX - usize::from(of.is_none());
        for member in Vec::from_iter(members) {
            self.add(&owner, rank, format!("{head} {{ {member} }}"));
        }
        if of.is_some() {
            self.add(&owner, rank, head.to_owned());
        }
    }

    fn macro_item(&mut self, place: &[String], gates: &str, it: &ItemMacro) {
        let gates = format!("{gates}{}", attributes(&it.attrs));
        if let Some(name) = &it.ident {
            let is_exported = it.attrs.iter().any(|it| it.path().is_ident("macro_export"));
            if is_exported && !is_hidden(&it.attrs) {
                // A rule is a pattern, `=`, `>`, a body and `;`.
                for pattern in it.mac.tokens.clone().into_iter().step_by(5) {
                    self.add(&format!("{name}!"), 1, format!("{gates}{}", plain(pattern)));
                }
            }
            return;
        }
        let definition = self.modules.0[place]
            .items
            .iter()
            .find_map(|item| match item {
                Item::Macro(other)
                    if other.ident.is_some() && other.ident.as_ref() == it.mac.path.get_ident() =>
                {
                    Some(other)
                }
                _ => None,
            });
        let (call, mut found) = (self.text(place, &it.mac), Vec::new());
        impls(
            definition.map_or(&it.mac, |it| &it.mac).tokens.clone(),
            &mut found,
        );
        for (header, body) in found {
            let header = self.text(place, header);
            let owner = match header.contains(PRIVATE) {
                true => None,
                false => self.owner(&header).or_else(|| self.owner(&call)),
            };
            // A trait decides its own members. Others cannot be told apart, so all are listed.
            let body = if header.contains(" for ") {
                String::new()
            } else {
                format!(" {}", plain(body))
            };
            if let Some(owner) = owner {
                self.add(&owner, usize::MAX, format!("{gates}{header}{body}"));
                self.add(&owner, usize::MAX, format!("{gates}{call}"));
            }
        }
    }
}

/// Finds the header and the body of each `impl` block in a macro.
fn impls(tokens: TokenStream, found: &mut Vec<(TokenStream, TokenTree)>) {
    let mut header: Option<TokenStream> = None;
    for token in tokens {
        match (&token, &mut header) {
            (TokenTree::Ident(it), None) if it == "impl" => header = Some(token.into()),
            (TokenTree::Group(it), Some(_)) if it.delimiter() == Delimiter::Brace => {
                found.extend(header.take().map(|it| (it, token)));
            }
            (_, Some(header)) => header.extend([token]),
            (TokenTree::Group(it), None) => impls(it.stream(), found),
            _ => {}
        }
    }
}
