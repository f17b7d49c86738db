//! Traits, and the methods and computed fields that `impl` blocks have too.

use proc_macro2::Ident;
use syn::ext::IdentExt;
use syn::{Attribute, ItemTrait, TraitItem, TypeParamBound};

use super::options::{Names, Options};
use super::signature::Written;
use super::stated::STATED;
use super::types::{concrete, lent, opaque, word};
use super::{Reader, each, fail};
use crate::language::{self, Position};
use crate::model::{
    Accessors, Context, Decl, Field, Interface, ItemId, ItemKind, Members, Method, Name, Receiver,
    Slot, Tokens,
};

/// Supertraits that are no interfaces.
const STANDARD: &[&str] = &["Any", "Debug", "Display", "Send", "Sync", "Trace", "Unpin"];

/// The members of one block, as they are read.
#[derive(Default)]
pub(super) struct Gathered {
    pub members: Members,
    pub names: Names,
    overrides: Vec<Method>,
    /// Each with the name of its field.
    setters: Vec<(String, Setter)>,
}

struct Setter {
    ident: Ident,
    contexts: Vec<Context>,
    is_const: bool,
    /// Whether it is a getter that lends for writing.
    lends: bool,
}

impl Gathered {
    pub fn finish(mut self) -> syn::Result<Members> {
        each(
            self.setters,
            |(
                name,
                Setter {
                    ident: setter,
                    contexts,
                    is_const,
                    lends,
                },
            )| {
                let mut fields = self.members.fields.iter_mut();
                let is_its = |it: &Decl| {
                    it.name.script == name || it.name.rust.trim_start_matches("r#") == name
                };
                let Some(field) = fields.find(|it| is_its(&it.decl)) else {
                    let message = format!(
                        "a setter needs its getter: put `#[script(getter)]` on `fn {name}` in this block"
                    );
                    return fail(setter, message);
                };
                field.readonly = false;
                let accessors = field.computed.get_or_insert_default();
                (accessors.setter_contexts, accessors.setter_is_const) = (contexts, is_const);
                if lends && !accessors.lends {
                    return fail(setter, format!("`{name}` must return a reference too"));
                }
                accessors.lends = lends;
                match accessors.setter.replace(setter.to_string()) {
                    Some(first) => fail(
                        setter,
                        format!("`{first}` already sets `{name}`: remove one"),
                    ),
                    None => Ok(()),
                }
            },
        )?;
        self.members.methods.append(&mut self.overrides);
        Ok(self.members)
    }
}

/// The slot of the member at `index`. An override has one of its own too, as its base is unseen.
fn slot(index: usize) -> Slot {
    Slot {
        owner: ItemId(0),
        index,
    }
}

impl Reader {
    pub(super) fn interface(&mut self, options: &Options, item: &ItemTrait) -> syn::Result<()> {
        options.expect("a trait", &["module", "name", "script", "within"])?;
        options.one_of(&["script", "within"])?;
        let is_script = options.has("script");
        concrete(&item.generics, false)?;
        let decl = options.describe(&item.ident, &item.attrs, Position::Other)?;
        let id = self.add(decl, ItemKind::Interface(Interface::default()), &item.ident);
        self.export.visibility = Tokens::of(&item.vis);
        let mut all = Gathered::default();
        let members = each(&item.items, |member| {
            let TraitItem::Fn(it) = member else {
                return fail(
                    member,
                    "a script can implement only methods: move this out of the trait",
                );
            };
            let options = Options::bounded(
                &it.attrs,
                "a trait's method",
                match is_script {
                    true => &["getter", "name", "optional", "raises", "results"],
                    false => &[
                        "getter", "setter", "name", "skip", "raises", "results", "role",
                    ],
                },
            )?;
            if options.has("skip") {
                return Ok(());
            }
            let written = Written::read(&it.sig, false)?;
            if !it
                .sig
                .receiver()
                .is_some_and(|it| matches!(it.kind, syn::ReceiverKind::Reference(..)))
            {
                let message = "an interface's method takes `&self` or `&mut self`: add that, or `#[script(skip)]`";
                return fail(&it.sig.ident, message);
            }
            if let Some(bound) = word(&it.sig.generics.where_clause, "Sized") {
                let message = "an interface is used as a `dyn` type, which lacks this method: \
                               remove the bound, or add `#[script(skip)]`";
                return fail(bound, message);
            }
            let role = options.one_of(&["getter", "setter"])?.or(Some("virtual"));
            self.gather(
                role,
                &options,
                (&it.sig.ident, &it.attrs),
                &written,
                &mut all,
            )
        });
        self.tolerate(members);
        let mut members = all.finish()?;
        for (index, field) in members.fields.iter_mut().enumerate() {
            field.computed.get_or_insert_default().slot = Some(slot(index));
        }
        if is_script {
            // They are top-level names, so those that a class reserves are free.
            for decl in members
                .fields
                .iter_mut()
                .map(|it| &mut it.decl)
                .chain(members.methods.iter_mut().map(|it| &mut it.decl))
            {
                decl.name = Name {
                    rust: std::mem::take(&mut decl.name.rust),
                    ..language::script_names(&decl.name.script, Position::Other)
                };
            }
            self.export.model[id].kind = ItemKind::script(members);
            return Ok(());
        }
        let mut ancestors = Vec::new();
        for bound in &item.supertraits {
            if let TypeParamBound::Trait(base) = bound
                && base
                    .path
                    .segments
                    .last()
                    .is_some_and(|it| !STANDARD.iter().any(|name| it.ident == name))
            {
                let kind = ItemKind::Interface(Interface::default());
                ancestors.push(self.add(Decl::default(), kind, &base.path));
            }
        }
        self.export.model[id].kind = ItemKind::Interface(Interface {
            bases: Vec::new(),
            ancestors,
            members,
            ext_trait: format!("{}Ext", item.ident.unraw()),
        });
        Ok(())
    }

    /// Reads a method or an accessor, whose `role` is the option that says which.
    pub(super) fn gather(
        &self,
        role: Option<&str>,
        options: &Options,
        (ident, attributes): (&Ident, &[Attribute]),
        written: &Written<'_>,
        all: &mut Gathered,
    ) -> syn::Result<()> {
        let decl = options.describe(ident, attributes, Position::ClassMember)?;
        options.one_of(&["virtual", "override", "release_gil"])?;
        if let Some(key) = options
            .key("role")
            .filter(|_| written.receiver == Receiver::Static)
        {
            return fail(
                key,
                "only a method can have a role: give it `&self` or `&mut self`",
            );
        }
        for option in STATED.into_iter().chain(["role", "release_gil"]) {
            options.one_of(&["getter", "setter", option])?;
        }
        if role.is_some() {
            written.refuse_async()?;
        }
        if let Some(key) = options.key("copy").filter(|_| role != Some("getter")) {
            return fail(key, "`copy` goes with `getter`");
        }
        // A script can implement a trait's getter, so only that of an `impl` block lends.
        let loan = written
            .success()
            .and_then(lent)
            .filter(|_| role == Some("getter") && self.this.is_some());
        let lender = |ident: &Ident| Setter {
            ident: ident.clone(),
            contexts: self.contexts(written),
            is_const: written.receiver == Receiver::Shared,
            lends: true,
        };
        if let (Some(name), Some((_, true))) = (decl.name.script.strip_suffix("_mut"), loan) {
            all.setters.push((name.to_owned(), lender(ident)));
            return Ok(());
        }
        if role == Some("setter") {
            options.refuse_bounds()?;
            let name = &decl.name.script;
            let name = name
                .strip_prefix("set_")
                .or(options.has("name").then_some(name));
            let is_fit = written.receiver != Receiver::Static
                && !written.is_reentrant
                && written.inputs.len() == 1
                && written.success().is_none();
            let Some(name) = name.filter(|_| is_fit) else {
                return fail(
                    ident,
                    "write a setter as `fn set_name(&mut self, value: T)`",
                );
            };
            let setter = Setter {
                ident: ident.clone(),
                contexts: self.contexts(written),
                is_const: written.receiver == Receiver::Shared,
                lends: false,
            };
            all.setters.push((name.to_owned(), setter));
            return Ok(());
        }
        let is_namesake =
            |it: &Method| it.decl.name.script == decl.name.script && it.slot.is_none();
        if role.is_some() || !all.members.methods.iter().any(is_namesake) {
            all.names.claim(&decl, ident)?;
        }
        if role == Some("getter") {
            let is_exclusive =
                written.receiver == Receiver::Exclusive && loan.is_some() && !written.is_reentrant;
            let is_fit =
                (written.receiver == Receiver::Shared || is_exclusive) && written.inputs.is_empty();
            let Some(ty) = written
                .success()
                .filter(|it| is_fit && opaque(it).is_none())
            else {
                return fail(ident, "write a getter as `fn name(&self) -> T`");
            };
            let mut ty = self.owned(loan.map_or(ty, |it| it.0));
            self.limit(&mut ty, options);
            if let Some((_, true)) = loan {
                all.setters.push((decl.name.script.clone(), lender(ident)));
            }
            all.members.fields.push(Field {
                decl,
                ty,
                default: None,
                readonly: true,
                computed: Some(Accessors {
                    contexts: self.contexts(written),
                    lends: loan.is_some(),
                    getter_is_exclusive: is_exclusive,
                    copies: options.has("copy"),
                    ..Accessors::default()
                }),
            });
            return Ok(());
        }
        if role.is_some() && written.receiver == Receiver::Static {
            return fail(
                ident,
                "only a method can be overridden: give it `&self` or `&mut self`",
            );
        }
        let mut callable = self.callable(&decl.name.script, written, role.is_some())?;
        self.limit_result(&mut callable, options)?;
        callable.is_optional = options.has("optional");
        let method = Method {
            callable,
            decl,
            receiver: written.receiver,
            reentrant: written.is_reentrant,
            slot: role.map(|_| slot(all.members.methods.len())),
            rust_path: None,
        };
        match role {
            Some("override") => all.overrides.push(method),
            _ => all.members.methods.push(method),
        }
        Ok(())
    }
}
