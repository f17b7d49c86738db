//! Merges records and enums.

use super::Nested;
use super::part::{Members, Part, Table, member_of};
use crate::binding::{
    About, EnumTag, Enumeration, Enumerator, Function, Op, Record, RecordKind, about,
};

impl Table for Record {
    fn functions(&self) -> impl Iterator<Item = &Function> {
        self.methods.iter()
    }

    fn set_scope(&mut self, scope: &'static str) {
        self.scope = scope;
    }

    fn merge(&self, parts: &[&'static Part], flaws: &mut Vec<String>) -> Self {
        let (name, mut variants) = (self.about.name.text, self.variants.to_vec());
        let is_enum = self.kind == RecordKind::Enum;
        let mut base = parts
            .iter()
            .find_map(|it| it.extends)
            .map(|(record, part)| (record(), part));
        if let Some((record, _)) = base.take_if(|it| it.0.kind != RecordKind::Struct) {
            let base = record.about.name.text;
            flaws.push(format!(
                "`{name}` has the base `{base}`, which is no struct: remove `base`"
            ));
        }
        if let Some((record, _)) = base.take_if(|it| it.0.identity.is_some()) {
            let (base, form) = (record.about.name.text, record.identity_form());
            flaws.push(format!(
                "`{name}` has the base `{base}`, which is {form}: make it an ordinary field"
            ));
        }
        let mut own = Vec::new();
        if let Some((record, part)) = base {
            let fields = record.default_variant().stored();
            own.extend(fields.map(|it| it.inherited(self.id, part)));
        }
        if !is_enum {
            own.extend(variants[0].fields);
        }
        let mut members = Members::gather(name, (&own, &[]), parts, flaws);
        for part in parts {
            for new in part.constructor.into_iter().flat_map(Function::forms) {
                let mut new = member_of(name, new);
                new.is_method = false;
                let from = part.site.to_string();
                if members
                    .methods
                    .iter()
                    .all(|it| it.about.name.text != new.about.name.text)
                {
                    flaws.extend(members.names.claim(name, &new.about, &from).err());
                }
                members.methods.push(new);
            }
        }
        let fields = members.fields.iter_mut().map(|it| &mut it.about);
        fields
            .chain(members.methods.iter_mut().map(|it| &mut it.about))
            .for_each(unescape);
        if self.kind != RecordKind::Struct || self.identity.is_some() {
            flaws.extend(members.mutators(name));
        }
        if self.identity.is_some() && !self.is_opaque() {
            let setters = members
                .fields
                .iter()
                .filter(|it| !it.readonly)
                .map(|it| it.about.name.text);
            flaws.extend(setters.map(|it| {
                format!("`{name}.{it}` has a setter, but `{name}` is frozen: remove it")
            }));
        }
        if self.kind != RecordKind::Struct {
            flaws.extend(members.roles());
        }
        if self.is_plain_data() {
            let computed = members
                .fields
                .iter()
                .filter(|it| it.owner.is_none())
                .map(|it| &it.about);
            let functions = members
                .methods
                .iter()
                .filter(|it| it.is_method)
                .chain(members.operators.iter().map(|it| &it.function));
            flaws.extend(computed.chain(functions.map(|it| &it.about)).map(|it| format!("`{name}.{}` cannot be exported: scripts get a plain struct as their own table, so export a function", it.name.text)));
        }
        if self.identity.is_some() && members.operators.iter().any(|it| it.op == Op::Eq) {
            let form = self.identity_form();
            flaws.push(format!(
                "`{name}` is {form}, so its `Eq` is its `==` already: do not export the operator"
            ));
        }
        let is_flat = members.fields.iter().all(|it| !it.viewed)
            && members.methods.iter().all(|it| !it.chains);
        if self.is_untagged {
            let methods = members.methods.iter().map(|it| &it.about);
            let operators = members.operators.iter().map(|it| &it.function.about);
            let nested = members.nested.iter().map(|it| it.about());
            let inner = members.inner.iter().map(|it| &it.about);
            flaws.extend(methods.chain(operators).chain(nested).chain(inner).map(|it| {
                format!(
                    "`{name}.{}` cannot be exported: scripts get an untagged enum's bare value, \
                     so export a function",
                    it.name.text
                )
            }));
        }
        if is_enum {
            let fields = variants.iter().flat_map(|it| it.fields).map(|it| &it.about);
            let taken = variants.iter().map(|it| &it.about).chain(fields);
            let taken = Vec::from_iter(taken.map(|it| it.name.text).chain(["kind"]));
            let methods = members.methods.iter().map(|it| it.about.name.text);
            flaws.extend(methods.filter(|it| taken.contains(it)).map(|it| {
                format!(
                    "`{name}.{it}` is a method, and also a variant, its field or its `kind`: \
                     give the method another `name`"
                )
            }));
            flaws.extend(members.fields.iter().map(|it| {
                let field = it.about.name.text;
                format!("`{name}.{field}` is a getter, which an enum cannot have: make it a method")
            }));
        } else {
            variants[0].fields = members.fields.leak();
        }
        Self {
            variants: variants.leak(),
            base: base.map(|it| it.0),
            upcast: base.map(|it| it.1),
            methods: Function::join_overloads(&members.methods).leak(),
            operators: members.operators.leak(),
            nested: Nested::with(members.nested, members.inner),
            inline: self.inline.filter(|_| is_flat),
            ..*self
        }
    }
}

impl Record {
    fn identity_form(&self) -> &'static str {
        if self.is_opaque() { "opaque" } else { "frozen" }
    }
}

impl Members {
    /// The errors for the members that would change a value of `owner`, which scripts cannot.
    fn mutators(&self, owner: &str) -> impl Iterator<Item = String> {
        let all = self
            .methods
            .iter()
            .chain(self.operators.iter().map(|it| &it.function));
        all.filter(|it| it.mutates).map(move |it| {
            let label = it.label();
            format!("`{label}` takes `&mut self`, but scripts cannot change a {owner}: return the new value")
        })
    }

    /// The errors for the roles of a type that can have none.
    fn roles(&self) -> impl Iterator<Item = String> {
        let labels = self
            .methods
            .iter()
            .filter(|it| it.role.is_some())
            .map(|it| it.label());
        labels.map(|it| {
            format!("`{it}` has a role, which only a class, an interface or a struct can have")
        })
    }
}

impl Table for Enumeration {
    fn functions(&self) -> impl Iterator<Item = &Function> {
        self.methods.iter()
    }

    fn set_scope(&mut self, scope: &'static str) {
        self.scope = scope;
    }

    fn merge(&self, parts: &[&'static Part], flaws: &mut Vec<String>) -> Self {
        let name = self.about.name.text;
        let mut members = Members::gather(name, (&[], &[]), parts, flaws);
        for new in parts
            .iter()
            .filter_map(|it| it.constructor)
            .flat_map(Function::forms)
        {
            let mut new = member_of(name, new);
            new.is_method = false;
            members.methods.push(new);
        }
        let has_methods = !self.is_flags && !self.is_strings;
        let operators = members.operators.iter().filter(|it| it.op != Op::Display);
        let functions = (members.methods.iter().filter(|_| !has_methods))
            .chain(operators.map(|it| &it.function));
        let others = (functions.map(|it| &it.about))
            .chain(members.fields.iter().map(|it| &it.about))
            .chain(members.nested.iter().map(|it| it.about()));
        let rule = match has_methods {
            true => "an enum without data has only methods and `Display`",
            false => "flags and enums of strings have no members",
        };
        flaws.extend(others.map(|it| {
            format!(
                "`{name}.{}` cannot be exported: {rule}, so export a function",
                it.name.text
            )
        }));
        flaws.extend(
            members
                .mutators(name)
                .chain(members.roles())
                .filter(|_| has_methods),
        );
        let taken = Vec::from_iter(
            self.values
                .iter()
                .map(|it| it.0.name.text)
                .chain(["name", "value"]),
        );
        let methods = members.methods.iter().map(|it| it.about.name.text);
        flaws.extend(methods.filter(|it| has_methods && taken.contains(it)).map(|it| {
            format!("`{name}.{it}` is a method, and also a value, its `name` or its `value`: give the method another `name`")
        }));
        members
            .methods
            .iter_mut()
            .for_each(|it| unescape(&mut it.about));
        Self {
            methods: Function::join_overloads(&members.methods).leak(),
            operators: members.operators.leak(),
            values: self.listed.map_or(self.values, |list| list().leak()),
            ..*self
        }
    }
}

/// An `impl` block escapes these names in case its type is a class.
fn unescape(member: &mut About) {
    if matches!(member.name.text, "init" | "extend" | "base" | "create") {
        member.name.reserved = 0;
    }
}

impl Enumeration {
    /// Flags whose values only `bitflags` knows.
    pub const fn listed_by(mut self, list: fn() -> Vec<Enumerator>) -> Self {
        self.listed = Some(list);
        self
    }

    /// The single bits of `E`. `escaped` has the names that are documented or reserved.
    pub fn single_flags<E: EnumTag<Rust: bitflags::Flags>>(escaped: &[About]) -> Vec<Enumerator> {
        let mut values = Vec::<Enumerator>::new();
        for flag in <E::Rust as bitflags::Flags>::FLAGS {
            let (name, bits) = (flag.name(), E::number(flag.value()));
            if flag.is_named() && bits.count_ones() == 1 && values.iter().all(|it| it.1 != bits) {
                let escaped = escaped.iter().find(|it| it.name.text == name);
                values.push(Enumerator(escaped.copied().unwrap_or(about(name)), bits));
            }
        }
        values
    }
}
