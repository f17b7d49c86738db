//! A kind of script, as protocols that the script's module can be checked against.

use super::types::Form;
use super::{Def, Stub};
use crate::editor::notes::{hook_note, notes};
use crate::editor::outline::{self, sorted};
use crate::model::{Field, ItemId, Members, Method};

impl Stub<'_> {
    /// A protocol has no optional members, so each optional hook gets one of its own.
    pub(super) fn script_kind(&mut self, id: ItemId, members: &Members) {
        let decl = &self.model[id].decl;
        let (name, hooks) = (&decl.name.python, outline::methods(members).into_iter());
        let (optional, required): (Vec<_>, Vec<_>) = hooks.partition(|it| it.callable.is_optional);
        let mut doc = notes(decl);
        doc.push(
            "A kind of script: the variables that the host sets, and the hooks that it calls."
                .into(),
        );
        self.protocol(
            name,
            &doc,
            &sorted(&members.fields, |it| &it.decl),
            &required,
        );
        for hook in optional {
            let own = self
                .names
                .claim(&format!("{name}_{}", hook.decl.name.python));
            let doc = [format!("A `{name}` that has this optional hook.")];
            self.protocol(&own, &doc, &[], &[hook]);
        }
    }

    fn protocol(&mut self, name: &str, doc: &[String], variables: &[&Field], hooks: &[&Method]) {
        let decorators = vec![self.names.typing("type_check_only")];
        let bases = vec![self.names.typing("Protocol")];
        let decls = variables
            .iter()
            .map(|it| &it.decl)
            .chain(hooks.iter().map(|it| &it.decl));
        let members = decls.map(|it| it.name.python.clone()).collect();
        self.body(decorators, name, bases, doc, members, |stub| {
            for it in variables {
                let ty = stub.names.ty(&it.ty, Form::Plain);
                stub.property(it, ty);
            }
            for Method { decl, callable, .. } in hooks {
                let mut notes = stub.model.call_notes(decl, callable, outline::PYTHON);
                notes.push(hook_note(callable));
                let def = stub.implemented(&decl.name.python, callable);
                stub.def(Def { notes, ..def });
            }
        });
    }
}
