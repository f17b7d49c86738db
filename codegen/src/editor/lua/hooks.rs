//! A kind of script, whose variables and hooks are globals of its files.

use super::{Form, Stub, spell};
use crate::editor::notes::{field_notes, hook_note};
use crate::editor::outline::{self, LUA, sorted};
use crate::model::{Decl, ItemId, Members};

impl Stub<'_> {
    /// The server cannot limit a global to some files, so each one's doc names its kind.
    pub(super) fn script_kind(&mut self, id: ItemId, members: &Members) {
        let model = self.model;
        let kind = format!("In a `{}` script.", model.full_names(id, LUA).join("."));
        let global = |stub: &mut Self, decl: &Decl, mut notes: Vec<String>, ty: String| {
            notes.push(kind.clone());
            stub.noted_value(decl, &notes, &format!("_G.{}", decl.name.lua), &ty);
        };
        for it in sorted(&members.fields, |it| &it.decl) {
            let mut notes = field_notes(it);
            notes.push("The host sets it before the file runs.".into());
            global(self, &it.decl, notes, spell(model, &it.ty, Form::Plain));
        }
        for it in outline::methods(members) {
            let mut notes = model.call_notes(&it.decl, &it.callable, LUA);
            notes.push(hook_note(&it.callable));
            let ty = self.implemented(&it.callable);
            global(self, &it.decl, notes, ty);
        }
    }
}
