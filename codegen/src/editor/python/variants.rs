//! The variants of an enum with data, in a `.pyi` file.

use super::types::{Form, string};
use super::{Def, Stub};
use crate::editor::notes::{argument_notes, field_notes, notes};
use crate::editor::outline::{self, PYTHON, sorted};
use crate::model::{DataEnum, Field, ItemId, Variant};

impl Stub<'_> {
    pub(super) fn variants(&mut self, id: ItemId, choice: &DataEnum) {
        let (own, variants) = (self.own_type(id), sorted(&choice.variants, |it| &it.decl));
        let mut fields = outline::variant_fields(&choice.variants);
        let read = |stub: &mut Self, fields: &[&Field]| {
            let types = fields.iter().map(|it| (&it.ty, Form::ReadOnlyView));
            stub.names.union(types)
        };
        for variant in &variants {
            let (decl, name) = (&variant.decl, &variant.decl.name.python);
            let stored = outline::stored(&variant.fields);
            let twin =
                fields.binary_search_by_key(&&decl.name.script, |it| &it[0].decl.name.script);
            if let Ok(twin) = twin {
                // As in a union: the type has a constructor of this name, and a value a field.
                let make = if stored.is_empty() {
                    own.clone()
                } else {
                    let types = stored.iter().map(|it| self.names.ty(it.ty, Form::Accepted));
                    let types = types.collect::<Vec<_>>().join(", ");
                    let callable = self.names.library("collections.abc", "Callable");
                    format!("{callable}[[{types}], {own}]")
                };
                let (member, read) = (self.names.yaga("Member"), read(self, &fields.remove(twin)));
                self.variable(format!("{name}: {member}[{make}, {read}]"), &notes(decl));
            } else if stored.is_empty() {
                let shared = self.names.typing("ClassVar");
                self.variable(format!("{name}: {shared}[{own}]"), &notes(decl));
            } else {
                self.variant_class(id, variant);
            }
        }
        // The fields depend on the variant, so they are no properties of the class.
        let fixed = self.names.typing("Final");
        if variants.iter().all(|it| it.decl.name.python != "kind") {
            let kinds: Vec<_> = variants
                .iter()
                .map(|it| string(&it.decl.name.script))
                .collect();
            let kinds = format!("{}[{}]", self.names.typing("Literal"), kinds.join(", "));
            self.variable(format!("kind: {fixed}[{kinds}]"), &[]);
        }
        for group in fields {
            let (decl, ty) = (&group[0].decl, read(self, &group));
            self.variable(format!("{}: {fixed}[{ty}]", decl.name.python), &notes(decl));
        }
        let never = self.names.qualified("typing_extensions", "Never");
        self.def(Def {
            name: "__call__".into(),
            params: vec![
                "self".into(),
                format!("*args: {never}"),
                format!("**fields: {never}"),
            ],
            result: own,
            notes: vec!["A variant with no fields may be called, and gives itself.".into()],
            ..Def::default()
        });
    }

    /// A variant with fields. As a subclass of its enum, it lets `match` and `isinstance` narrow a value.
    fn variant_class(&mut self, id: ItemId, variant: &Variant) {
        // The enum is final, and so are the fields that this declares again.
        self.unchecked.insert("misc");
        let (decl, stored) = (&variant.decl, outline::stored(&variant.fields));
        let mut decorators = self.deprecation(decl);
        decorators.push(self.names.typing("final"));
        let bases = vec![self.own_type(id), self.names.yaga("Variant")];
        let members = stored.iter().map(|it| it.decl.name.python.clone());
        let doc = [notes(decl), argument_notes(&stored, PYTHON)].concat();
        self.body(
            decorators,
            &decl.name.python,
            bases,
            &doc,
            members.collect(),
            |stub| {
                stub.match_args(&stored);
                for field in &variant.fields {
                    let (fixed, ty) = (
                        stub.names.typing("Final"),
                        stub.names.ty(&field.ty, Form::ReadOnlyView),
                    );
                    stub.variable(
                        format!("{}: {fixed}[{ty}]", field.decl.name.python),
                        &field_notes(field),
                    );
                }
                let def = Def {
                    name: "__new__".into(),
                    params: stub.params(Some("cls"), &stored, Form::Accepted),
                    result: stub.own_type(id),
                    ..Def::default()
                };
                stub.def(def);
            },
        );
    }
}
