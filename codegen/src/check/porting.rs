//! The annotations that fit an API to an engine as it is: `@script`, `@plain`, `@lent`, `@copied`
//! and `@async`.

use yaga_idl::ast::{self, Annotation};

use super::{Checker, Sort};
use crate::model::{Accessors, Callable, Direction, ItemId, ItemKind, Receiver, Type};

impl Checker<'_> {
    pub(super) fn is_script(&self, id: ItemId) -> bool {
        self.sort(id) == Sort::Interface
            && self
                .annotation(&self.entries[id.0].decl.annotations, "script")
                .is_some()
    }

    /// A kind of script is checked as an interface, and only then told from one.
    pub(super) fn make_scripts(&mut self) {
        for id in (0..self.entries.len()).map(ItemId) {
            let (is_script, span) = (self.is_script(id), self.entries[id.0].decl.name.span);
            let is_nested = self.model[id].owner.is_some() || !self.model[id].nested.is_empty();
            let (ItemKind::Interface(it), true) = (&mut self.model[id].kind, is_script) else {
                continue;
            };
            let (is_derived, members) = (!it.bases.is_empty(), std::mem::take(&mut it.members));
            self.model[id].kind = ItemKind::script(members);
            if is_derived || is_nested {
                self.error(span, "a kind of script has only hooks and attributes, has no base, and is declared in a module");
            }
        }
    }

    pub(super) fn check_plain_structs(&mut self) {
        for id in (0..self.entries.len()).map(ItemId) {
            let ItemKind::Struct(it) = &self.model[id].kind else {
                continue;
            };
            let has_code = !it.members.operators.is_empty()
                || it
                    .members
                    .methods
                    .iter()
                    .any(|it| it.receiver != Receiver::Static)
                || it.members.fields.iter().any(|it| it.computed.is_some());
            let message = if it.plain && (it.opaque || it.frozen || it.display || has_code) {
                "scripts get a `@plain` struct as their own table, so it has only stored fields and static methods, and cannot be `@opaque`, `@frozen` or `@display`"
            } else if it.required && it.opaque {
                "scripts cannot make an `@opaque` struct, so it has no `@required_fields`"
            } else {
                continue;
            };
            self.error(self.entries[id.0].decl.name.span, message);
        }
    }

    /// Reads how a field of `owner`, or the variable that `owner` is, gives its value.
    pub(super) fn lending(
        &mut self,
        annotations: &[Annotation],
        name: &ast::Ident,
        owner: ItemId,
    ) -> Accessors {
        let scope = self.entries[owner.0].scope;
        let [has_two, has_one, copies] =
            ["lent", "lent_mut", "copied"].map(|it| self.flag(annotations, it, scope));
        if has_one && self.is_frozen(owner) {
            self.error(
                name.span,
                "a `@frozen` struct never changes, so write `@lent`",
            );
        }
        if (has_two || has_one) && self.sort(owner) == Sort::Interface {
            self.error(name.span, "what a script can implement cannot be lent");
        }
        Accessors {
            lends: has_two || has_one,
            getter_is_exclusive: has_one && !self.is_opaque(owner),
            getter_writes: has_one,
            copies,
            ..Accessors::default()
        }
    }

    pub(super) fn is_async(
        &mut self,
        decl: &ast::Decl,
        callable: &Callable,
        is_open: bool,
        user: ItemId,
    ) -> bool {
        let is_async = self.flag(&decl.annotations, "async", self.entries[user.0].scope);
        let problem = if is_open {
            "be one that a script can implement"
        } else if callable
            .params
            .iter()
            .any(|it| it.direction != Direction::In || it.in_place)
        {
            "have an `out`, `inout` or `buffer` parameter"
        } else if callable.chains
            || callable.role.is_some()
            || matches!(callable.result, Some(Type::Iterator(_)))
        {
            "have a role, be a `@chain` or return an `iterator`"
        } else {
            return is_async;
        };
        if is_async {
            self.error(
                decl.name.span,
                format!("an `@async` function cannot {problem}"),
            );
        }
        false
    }
}
