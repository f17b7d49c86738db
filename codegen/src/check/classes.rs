//! Classes and interfaces: constructors, what they inherit, and overrides.

use std::collections::HashMap;

use yaga_idl::{Diagnostic, Span, ast, closest};

use super::members::Table;
use super::{Checker, Entry, Sort, UNKNOWN};
use crate::model::{
    Accessors, Callable, Class, Constructor, Direction, Field, Interface, ItemId, Method, Name,
    Receiver, Slot,
};

/// A member of an ancestor, where it was first declared.
#[derive(Clone)]
pub(super) struct Inherited {
    from: ItemId,
    span: Span,
    member: Member,
}

#[derive(Clone)]
enum Member {
    Field(Field),
    Method(Method),
}

impl Member {
    fn name(&self) -> &Name {
        match self {
            Self::Field(it) => &it.decl.name,
            Self::Method(it) => &it.decl.name,
        }
    }

    /// The Rust functions that stand for it.
    fn functions(&self) -> Vec<&String> {
        match self {
            Self::Field(Field { computed: None, .. }) => Vec::new(),
            Self::Field(Field {
                computed: Some(it), ..
            }) => [&self.name().rust].into_iter().chain(&it.setter).collect(),
            Self::Method(_) => vec![&self.name().rust],
        }
    }
}

impl Checker<'_> {
    pub(super) fn interface(&mut self, id: ItemId) -> Interface {
        let mut table = self.inherit(id);
        if self.is_script(id) {
            table.functions.reserve("load");
        }
        self.fill(&mut table);
        let Entry {
            bases, ancestors, ..
        } = &self.entries[id.0];
        Interface {
            bases: bases.clone(),
            ancestors: ancestors.clone(),
            members: self.finish(table),
            ext_trait: String::new(),
        }
    }

    pub(super) fn class(&mut self, id: ItemId) -> Class {
        let Entry { decl, scope, .. } = self.entries[id.0];
        let is_class = |it: &ItemId| self.sort(*it) == Sort::Class;
        let base = self.entries[id.0].bases.iter().copied().find(is_class);
        let interfaces = self.entries[id.0]
            .bases
            .iter()
            .copied()
            .filter(|it| !is_class(it))
            .collect();
        let mut table = self.inherit(id);
        self.fill(&mut table);
        self.implement_interfaces(base, &mut table);
        Class {
            base,
            interfaces,
            ancestors: self.entries[id.0].ancestors.clone(),
            constructors: table.constructors.drain(..).map(|it| it.0).collect(),
            members: self.finish(table),
            ext_trait: None,
            save: self.flag(&decl.annotations, "save", scope),
            display: self.flag(&decl.annotations, "display", scope),
            rust_path: self.rust_path(&decl.annotations, scope),
        }
    }

    /// The members that `id` is the first to declare.
    fn introduced(&self, id: ItemId) -> Vec<Inherited> {
        let Some(members) = self.model[id].kind.members() else {
            return Vec::new();
        };
        let own = |slot: Option<Slot>| slot.is_none_or(|it| it.owner == id);
        let fields = members
            .fields
            .iter()
            .filter(|it| own(it.computed.as_ref().and_then(|it| it.slot)));
        let methods = members.methods.iter().filter(|it| own(it.slot));
        let all = fields
            .cloned()
            .map(Member::Field)
            .chain(methods.cloned().map(Member::Method));
        let spans = &self.entries[id.0].member_spans;
        all.map(|member| Inherited {
            from: id,
            span: spans[&member.name().script],
            member,
        })
        .collect()
    }

    /// A table that holds the names of all that `id` inherits.
    fn inherit(&mut self, id: ItemId) -> Table {
        let mut table = Table::new(id);
        table.functions.reserve("new");
        let mut functions: HashMap<String, Span> = HashMap::new();
        let mut clashes = Vec::new();
        for new in self.entries[id.0]
            .ancestors
            .iter()
            .flat_map(|it| self.introduced(*it))
        {
            let name = new.member.name();
            if table
                .inherited
                .get(&name.script)
                .is_some_and(|it| it.from == new.from)
            {
                // It is an overload of the one before.
                table.functions.reserve(&name.rust);
                continue;
            }
            let mut clash = table
                .scripts
                .claim(name, new.span)
                .err()
                .map(|it| (it.notes[0].0, "in scripts"));
            for function in new.member.functions() {
                table.functions.reserve(function);
                let first = functions.insert(function.clone(), new.span);
                clash = clash.or(first.filter(|it| *it != new.span).map(|it| (it, "in Rust")));
            }
            match clash {
                Some((first, place)) => clashes.push((name.script.clone(), place, first, new.span)),
                None => drop(table.inherited.insert(name.script.clone(), new)),
            }
        }
        // Heirs inherit the clash too, and need not hear of it.
        let damaged_base = self.entries[id.0]
            .bases
            .iter()
            .any(|it| self.entries[it.0].damaged);
        self.entries[id.0].damaged |= damaged_base;
        if !self.entries[id.0].damaged {
            let heir = &self.entries[id.0].decl.name;
            for (name, place, first, second) in clashes {
                let message = format!(
                    "`{}` inherits two members that are `{name}` {place}",
                    heir.text
                );
                self.report(
                    Diagnostic::error(heir.span, message)
                        .note(first, "one is here")
                        .note(second, "the other is here"),
                );
                self.entries[id.0].damaged = true;
            }
        }
        table
    }

    /// A class implements every member of its new interfaces, whether it repeats them or not.
    fn implement_interfaces(&mut self, base: Option<ItemId>, table: &mut Table) {
        let entry = &self.entries[table.owner.0];
        let is_new = |it: &&ItemId| {
            self.sort(**it) == Sort::Interface
                && base.is_none_or(|base| !self.entries[base.0].ancestors.contains(it))
        };
        for inherited in entry
            .ancestors
            .iter()
            .filter(is_new)
            .flat_map(|it| self.introduced(*it))
        {
            match inherited.member {
                member if entry.member_spans.contains_key(&member.name().script) => {}
                Member::Field(it) => table.members.fields.push(it),
                Member::Method(it) => table.members.methods.push(it),
            }
        }
    }

    pub(super) fn constructor(
        &mut self,
        member: &ast::Decl,
        written: &ast::Operation,
        table: &mut Table,
    ) {
        let (owner, name) = (table.owner, &member.name);
        let Entry {
            decl: class,
            scope,
            sort,
            ..
        } = self.entries[owner.0];
        if name.text != class.name.text {
            let error = Diagnostic::error(name.span, format!("`{}` has no result type", name.text));
            let meant =
                closest(&name.text, [class.name.text.as_str()]).filter(|_| sort == Sort::Class);
            return self.report(
                error
                    .help("write `void` if it returns nothing")
                    .suggest(meant),
            );
        }
        if sort != Sort::Class {
            return self.error(
                name.span,
                format!("{} cannot have a constructor", sort.describe()),
            );
        }
        self.expect_modifiers(&written.modifiers, &[], "a constructor");
        self.expect_annotations(&member.annotations, &["rust", "context"]);
        if let Some(param) = written
            .params
            .iter()
            .find(|it| it.direction != ast::Direction::In)
        {
            self.error(
                param.name.span,
                "a constructor's parameter cannot be `out` or `inout`",
            );
        }
        let mut decl = self.describe_unnamed(name.span, &member.doc, &member.annotations, scope);
        decl.name = Name {
            rust: "new".into(),
            ..self.model[owner].decl.name.clone()
        };
        let mut callable = self.callable(owner, &decl.name.script, member, written);
        callable.contexts = self.member_contexts(&member.annotations, owner);
        let rust_path = self.rust_path(&member.annotations, scope);
        if self.has_room(table.constructors.len(), name.span) {
            for (earlier, first) in &mut table.constructors {
                if !self.overload([&mut earlier.callable, &mut callable], [*first, name.span]) {
                    break;
                }
            }
        }
        if !table.constructors.is_empty() {
            decl.name.rust = table.functions.claim("new_");
        }
        table.constructors.push((
            Constructor {
                decl,
                callable,
                rust_path,
            },
            name.span,
        ));
    }

    pub(super) fn overrides_nothing(&mut self, name: &str, span: Span, table: &Table) {
        if self.entries[table.owner.0].damaged {
            return;
        }
        let overridable =
            |it: &Inherited| matches!(&it.member, Member::Method(it) if it.slot.is_some());
        let candidates = table
            .inherited
            .iter()
            .filter(|it| overridable(it.1))
            .map(|it| it.0.as_str());
        let error = Diagnostic::error(span, format!("`{name}` overrides nothing"))
            .help("no base class or interface has a virtual method of this name");
        self.report(error.suggest(closest(name, candidates)));
    }

    /// Finds what a member redeclares, if the owner may redeclare it.
    fn redeclared(&mut self, name: &str, span: Span, table: &Table) -> Option<Inherited> {
        let old = table.inherited.get(name)?.clone();
        if let Some(first) = self.entries[table.owner.0]
            .member_spans
            .insert(name.to_owned(), span)
        {
            let error = Diagnostic::error(span, format!("`{name}` is declared twice"));
            self.report(error.note(first, "first declared here"));
            return None;
        }
        Some(old)
    }

    fn hides(&mut self, old: &Inherited, span: Span, table: &Table) {
        let (name, from) = (&old.member.name().script, self.model.spell_item(old.from));
        let error = Diagnostic::error(
            span,
            format!("`{name}` hides the member of that name in `{from}`"),
        )
        .note(old.span, "first declared here");
        let could_be_virtual = self.sort(table.owner) == Sort::Class
            && matches!(&old.member, Member::Method(it) if it.slot.is_none() && it.receiver != Receiver::Static);
        self.report(error.help(if could_be_virtual {
            "declare that one `virtual` to override it"
        } else {
            "rename or remove one of them"
        }));
    }

    fn mismatch(&mut self, old: &Inherited, span: Span, difference: &str) {
        let (name, from) = (&old.member.name().script, self.model.spell_item(old.from));
        let message = format!("`{name}` does not match its declaration in `{from}`: {difference}");
        self.report(Diagnostic::error(span, message).note(old.span, "first declared here"));
    }

    pub(super) fn redeclare_field(&mut self, mut new: Field, span: Span, table: &mut Table) {
        let Some(old) = self.redeclared(&new.decl.name.script, span, table) else {
            return;
        };
        let implements =
            (self.sort(table.owner), self.sort(old.from)) == (Sort::Class, Sort::Interface);
        let (Member::Field(first), true) = (&old.member, implements) else {
            return self.hides(&old, span, table);
        };
        if new.computed.is_none() {
            self.mismatch(&old, span, "it must be an `attribute` or `@computed`");
        } else if new.ty != first.ty && ![&new.ty, &first.ty].contains(&&UNKNOWN) {
            self.mismatch(
                &old,
                span,
                &format!("its type must be `{}`", self.model.spell_type(&first.ty)),
            );
        } else if new.readonly != first.readonly {
            self.mismatch(&old, span, "only one of them is `readonly`");
        } else if let Some((own, declared)) = new.computed.as_ref().zip(first.computed.as_ref())
            && (own.lends || (own.copies && !declared.copies))
        {
            self.mismatch(
                &old,
                span,
                "it cannot have a `@lent`, `@lent_mut` or `@copied` of its own",
            );
        }
        new.decl.name = first.decl.name.clone();
        let contexts = new.computed.take().unwrap_or_default().contexts;
        let computed = first.computed.clone();
        let computed = computed.map(|it| Accessors {
            setter_contexts: contexts.clone(),
            contexts,
            ..it
        });
        table.members.fields.push(Field { computed, ..new });
    }

    pub(super) fn redeclare_method(&mut self, mut new: Method, span: Span, table: &mut Table) {
        let Some(old) = self.redeclared(&new.decl.name.script, span, table) else {
            return;
        };
        let (Member::Method(first @ Method { slot: Some(_), .. }), Sort::Class) =
            (&old.member, self.sort(table.owner))
        else {
            return self.hides(&old, span, table);
        };
        if let Some(difference) = self.difference(first, &new) {
            self.mismatch(&old, span, &difference);
        }
        // A caller does not know which override it reaches, so defaults carry over.
        if new.callable.params.iter().all(|it| it.default.is_none()) {
            for (param, original) in new.callable.params.iter_mut().zip(&first.callable.params) {
                param.default.clone_from(&original.default);
            }
            new.callable.signature = self
                .model
                .spell_signature(&new.decl.name.script, &new.callable);
        }
        new.decl.name = first.decl.name.clone();
        new.callable.raises = first.callable.raises.clone();
        new.callable.role = first.callable.role;
        if let Some(role) = new.callable.role {
            table
                .roles
                .entry(role)
                .or_insert_with(|| new.decl.name.script.clone());
        }
        table.members.methods.push(Method {
            slot: first.slot,
            ..new
        });
    }

    fn difference(&self, first: &Method, new: &Method) -> Option<String> {
        let (old, callable) = (&first.callable, &new.callable);
        let in_error = |it: &Callable| {
            it.params
                .iter()
                .map(|it| &it.ty)
                .chain(&it.result)
                .any(|it| *it == UNKNOWN)
        };
        let shape = |it: &Callable| {
            Vec::from_iter(it.params.iter().map(|it| (it.ty.clone(), it.direction)))
        };
        if in_error(old) || in_error(callable) {
            None
        } else if shape(old) != shape(callable) {
            let spell = |(ty, direction)| {
                let prefix = match direction {
                    Direction::In => "",
                    Direction::Out => "out ",
                    Direction::InOut => "inout ",
                };
                format!("{prefix}{}", self.model.spell_type(&ty))
            };
            let params = Vec::from_iter(shape(old).into_iter().map(spell)).join(", ");
            Some(format!("its parameters must be `({params})`"))
        } else if callable
            .params
            .iter()
            .zip(&old.params)
            .any(|(new, old)| new.rest && !old.rest)
        {
            Some("only one of them has `@rest`".into())
        } else if callable.role.is_some_and(|it| old.role != Some(it)) {
            Some("an override cannot have a `@role` of its own".into())
        } else if callable.releases_gil
            || callable.chains
            || callable.params.iter().any(|it| it.keyword)
        {
            Some("an override cannot have `@release_gil`, `@chain` or `@keyword`".into())
        } else if old.result != callable.result {
            let result = old
                .result
                .as_ref()
                .map_or("void".into(), |it| self.model.spell_type(it));
            Some(format!("it must return `{result}`"))
        } else if new.receiver == Receiver::Static {
            Some("it cannot be `static`".into())
        } else if first.receiver != new.receiver {
            Some("only one of them is `const`".into())
        } else if callable
            .raises
            .exceptions
            .iter()
            .any(|it| !old.raises.exceptions.contains(it))
        {
            Some("it raises an exception that the first does not".into())
        } else {
            None
        }
    }
}
