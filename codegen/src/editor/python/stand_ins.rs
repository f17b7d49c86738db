//! The dicts, tuples and lists that convert to a struct.

use std::collections::HashMap;

use super::Stub;
use super::names::{StandIns, declared};
use super::types::Form;
use crate::editor::notes::field_notes;
use crate::editor::outline::{PYTHON, free_name, is_required};
use crate::model::{ItemId, ItemKind, Model};

/// A struct that tuples of more lengths than this convert to takes a tuple of any length.
const MOST_LENGTHS: usize = 8;

/// Names the types that stand for each struct.
pub(super) fn names(model: &Model) -> HashMap<ItemId, StandIns> {
    let mut names = HashMap::new();
    for module in model.sorted_modules() {
        let mut taken = declared(model, module);
        let mut items = model[module].items.clone();
        items.sort_by_cached_key(|&it| model.local_names(it, PYTHON));
        for id in items {
            if let ItemKind::Struct(it) | ItemKind::Exception(it) = &model[id].kind
                && !it.opaque
            {
                let own = model.local_names(id, PYTHON).concat();
                // Python would change a name with two leading underscores inside a class.
                let any = format!("_{}Like", own.trim_start_matches('_'));
                let mut claim = |wanted: String| {
                    let name = free_name(&wanted, |it| taken.contains(it) || it == "TypedDict");
                    taken.insert(name.clone());
                    name
                };
                let data = it.plain.then(|| claim(format!("{own}Data")));
                let [dict, any] = [own + "Dict", any].map(claim);
                names.insert(id, StandIns { dict, any, data });
            }
        }
    }
    names
}

impl Stub<'_> {
    /// The dict that scripts get for a plain struct.
    pub(super) fn data(&mut self, id: ItemId) {
        let Some(name) = self.names.stand_ins[&id].data.clone() else {
            return;
        };
        let fields = self.model.fields(id);
        let members = fields
            .iter()
            .map(|it| it.decl.name.python.clone())
            .collect();
        let decorators = vec![self.names.typing("type_check_only")];
        let bases = vec![self.names.typing("TypedDict")];
        let owner = self.model.local_names(id, PYTHON).join(".");
        let doc = [format!("The dict that scripts get for `{owner}`.")];
        self.body(decorators, &name, bases, &doc, members, |stub| {
            for field in fields {
                let ty = stub.names.ty(&field.ty, Form::Plain);
                stub.variable(
                    format!("{}: {ty}", field.decl.name.python),
                    &field_notes(field),
                );
            }
        });
    }

    pub(super) fn dict(&mut self, id: ItemId) {
        let model = self.model;
        let mut fields = model.fields(id);
        fields.retain(|it| it.computed.is_none());
        let members = fields
            .iter()
            .map(|it| it.decl.name.python.clone())
            .collect();
        let decorators = vec![self.names.typing("type_check_only")];
        let bases = vec![self.names.typing("TypedDict"), "total=False".into()];
        let owner = model.local_names(id, PYTHON).join(".");
        let doc = [format!("A dict that converts to `{owner}`.")];
        let name = self.names.stand_ins[&id].dict.clone();
        self.body(decorators, &name, bases, &doc, members, |stub| {
            for field in fields {
                let mut ty = stub.names.ty(&field.ty, Form::Accepted);
                if matches!(&model[id].kind, ItemKind::Struct(it) if is_required(it, field)) {
                    ty = format!("{}[{ty}]", stub.names.typing("Required"));
                }
                stub.variable(format!("{}: {ty}", field.decl.name.python), &[]);
            }
        });
    }

    /// The alias for all that converts to a struct.
    pub(super) fn any_form(&mut self, id: ItemId) {
        let mut fields = self.model.fields(id);
        fields.retain(|it| it.computed.is_none());
        let parts = Vec::from_iter(fields.iter().map(|it| &it.ty));
        // A tuple can leave out the last fields, if they have defaults.
        let required = fields.iter().rposition(|it| it.default.is_none());
        let lengths = required.map_or(0, |it| it + 1)..parts.len() + 1;
        let names = &mut self.names;
        let mut all = vec![names.data(id)];
        all.extend(self.model.is_plain_struct(id).then(|| names.plain_view()));
        all.extend(names.dict(id));
        if lengths.len() > MOST_LENGTHS {
            let each = names.union(parts.iter().map(|it| (*it, Form::Accepted)));
            all.push(format!("{}[{each}, ...]", names.builtin("tuple")));
        } else {
            all.extend(lengths.map(|it| names.tuple_of(&parts[..it], Form::Accepted)));
        }
        all.extend((!parts.is_empty()).then(|| names.row(&parts)));
        let (alias, name) = (names.typing("TypeAlias"), &names.stand_ins[&id].any);
        let text = format!("{name}: {alias} = (\n    {}\n)", all.join("\n    | "));
        self.variable(text, &[]);
    }
}
