//! Evaluates the links of a chain that go through native values: their fields, indexes and methods.

use rhai::{Dynamic, Position};

use super::builtin::Builtin;
use super::chain::{Progress, Walk};
use super::frame::{Frame, Invocation, Place, located};
use super::tree::{LinkKind, Method};
use crate::binding::{Args, RecordKind};
use crate::handle::Raw;
use crate::rhai::Outcome;
use crate::rhai::fast::property::FieldPath;
use crate::rhai::input::with_values;
use crate::rhai::registry::same;
use crate::rhai::types::instance::Member;
use crate::rhai::types::member::{Key, Lent, Name};
use crate::rhai::types::module::Path;
use crate::rhai::value::{Kind, TYPE_NAME};
use crate::rhai::vm::Runtime;

/// A call's result, and the new `this` if the function assigned to it.
type Called = (Dynamic, Option<Dynamic>);

/// Returns `this` if a function has replaced it, so that it is no longer the native value `kind`.
fn replaced(kind: &Kind, this: Dynamic) -> Option<Dynamic> {
    Kind::with(&this, |now| now.is(kind).then_some(()))
        .is_none()
        .then_some(this)
}

impl Walk<'_> {
    /// Follows the links from index `at`, starting with a native value.
    pub fn on_native(&mut self, kind: Kind, at: usize) -> Outcome<Called> {
        let (frame, link) = (self.frame, &self.links[at]);
        frame.note_location("", link.position);
        let result = match &link.kind {
            LinkKind::Method(method) => {
                let args = &mut self.operands[link.operands.clone()];
                let (result, replaced) =
                    frame.method_of_native(&kind, method, args, link.position)?;
                return Ok((self.finish(Progress::Value(result, at + 1))?, replaced));
            }
            LinkKind::Property(property)
                if let Some(LinkKind::Method(_)) = self.links.get(at + 1).map(|it| &it.kind)
                    && let Some(base) = frame.vm.base_named(&kind, &property.name) =>
            {
                match self.on_native(base, at + 1)? {
                    (result, None) => Ok(result),
                    (result, Some(replaced)) => frame
                        .vm
                        .guarded(|vm| Ok(vm.set_member(&kind, &property.name, &replaced)?))
                        .map(|()| result),
                }
            }
            LinkKind::Property(property) => match self.in_stored_field(&kind, &property.name, at) {
                Some(result) => Ok(result),
                None => self.through_member(&kind, Key::Name(&property.name), at),
            },
            LinkKind::Index => {
                let index = self.operands[link.operands.start].clone();
                self.through_member(&kind, Key::Index(&index), at)
            }
        };
        Ok((located(result, link.position)?, None))
    }

    /// A fast path for a chain such as `e.pos.x`, which needs no view. `None` falls back to the slow path.
    #[inline]
    fn in_stored_field(&mut self, kind: &Kind, name: &Name, at: usize) -> Option<Dynamic> {
        let (frame, vm, rest) = (self.frame, self.frame.vm, &self.links[at + 1..]);
        if let LinkKind::Method(_) = rest.last()?.kind {
            return None;
        }
        let keys = rest.iter().map(|link| match &link.kind {
            LinkKind::Property(it) => Some(Key::Name(&it.name)),
            LinkKind::Index => Some(Key::Index(&self.operands[link.operands.start])),
            LinkKind::Method(_) => None,
        });
        let part = FieldPath::find(vm, kind, name, keys)?;
        let Some(store) = &self.store else {
            return part.get(vm);
        };
        match store.operator {
            Some(operator) => {
                part.set(&operator.updated(frame, &part.get(vm)?, &store.value)?)?
            }
            None => part.set(&store.value)?,
        }
        self.store = None;
        Some(Dynamic::UNIT)
    }

    fn through_member(&mut self, kind: &Kind, key: Key<'_>, at: usize) -> Outcome {
        let vm = self.frame.vm;
        let set = |value: &Dynamic| vm.guarded(|vm| Ok(vm.set_part(kind, key, value)?));
        let lend = || vm.guarded(|vm| Ok(vm.lend_part(kind, key)?));
        if let Some(store) = self.assigned_at(at) {
            return set(&store.value).map(|()| Dynamic::UNIT);
        }
        let is_last = at + 1 == self.links.len();
        let mut value = match lend()? {
            Lent::Value(value) => value,
            // `this.log += [x]` on a member of the class gives the object a field of its own.
            Lent::Inherited(variable) if is_last => variable.copy(&key.text())?,
            Lent::Variable(variable) | Lent::Inherited(variable) => {
                return self.start_in(&Place::Shared(variable), &key.text(), 0, at + 1);
            }
        };
        if is_last {
            let Some(store) = self.store.take() else {
                return Ok(value);
            };
            let before = Kind::of(&value)?;
            let _ = self.frame.store(&mut value, 0, store)?;
            // `+=` on a view has changed it in place.
            let value = match &before {
                Some(kind) => replaced(kind, value),
                None => Some(value),
            };
            return value.map_or(Ok(()), |it| set(&it)).map(|()| Dynamic::UNIT);
        }
        if let Some(next) = Kind::of(&value)? {
            drop(value);
            let (result, replaced) = self.on_native(next, at + 1)?;
            return replaced.map_or(Ok(()), |it| set(&it)).map(|()| result);
        }
        // Rhai cannot change a native number, string or blob in place, so it changes a copy that we
        // write back.
        let progress = self.through_copy(value, at, |before, after| match lend()? {
            Lent::Value(now) if same(&now, before) => set(&after),
            _ => Err(format!(
                "`{}` was changed in two ways at once: through `this`, and by its name",
                key.text()
            )
            .into()),
        })?;
        self.finish(progress)
    }
}

impl Frame<'_> {
    /// The fast path for a method of an object, a struct or a class, which comes before any
    /// function of that name. `None` falls back to the slow path.
    #[inline(always)]
    pub(super) fn call_own_fast(
        &self,
        kind: &Kind,
        method: &Method,
        args: &mut [Dynamic],
    ) -> Option<Outcome> {
        let (vm, name) = (self.vm, method.keyword.is_none().then_some(&method.name)?);
        let member = match kind {
            Kind::Instance(object)
                if let Some(result) = self.script_method_of(object, name, args) =>
            {
                return Some(result);
            }
            Kind::Instance(object) | Kind::Base(object, None) => Member::of_object(object, name),
            Kind::Base(..) | Kind::Type(_) => None,
            _ => {
                let this = kind.native()?;
                this.record().filter(|it| it.kind == RecordKind::Struct)?;
                Some(Member::of_value(&this, name).ok()??)
            }
        };
        match (member, kind) {
            (Some(Member::Method(function)), _) => {
                let this = kind.native()?;
                let call = |args: Args<'_>| vm.make(|out| function.call(Some(&this), args, out));
                Some(vm.guarded(|_| Ok(with_values(args.iter(), call)?)))
            }
            (None, Kind::Base(..) | Kind::Type(_)) if !vm.is_field(kind, name) => self
                .own_method(kind, name, args, Position::NONE)
                .transpose(),
            _ => None,
        }
    }

    /// Calls the method that the object's script half has, if it has one of this name.
    #[inline(always)]
    fn script_method_of(&self, object: &Raw, name: &Name, args: &mut [Dynamic]) -> Option<Outcome> {
        let half = self.vm.half_of(object)?;
        let (function, owner) = Runtime::find_method(&half, &name.text)?;
        let (classes, args) = (
            (owner, half.class.as_ref()),
            args.iter_mut().map(Dynamic::take),
        );
        Some(
            (self.vm).guarded(|vm| {
                vm.run_method(object, &function, classes, &name.text, args.collect())
            }),
        )
    }

    fn method_of_native(
        &self,
        kind: &Kind,
        method: &Method,
        args: &mut [Dynamic],
        position: Position,
    ) -> Outcome<Called> {
        if let Some(result) = self.call_own_fast(kind, method, args) {
            return Ok((located(result, position)?, None));
        }
        if let Some(keyword) = method.keyword {
            if matches!(keyword, super::tree::Keyword::Call) {
                let raw = Vec::from_iter(args.iter_mut());
                let result = self
                    .vm
                    .guarded(|vm| vm.call_role(kind, crate::binding::Role::Call, &raw));
                if let Some(result) = located(result, position)? {
                    return Ok((result, None));
                }
            }
            let mut this = kind.clone().wrap();
            let result = self.keyword_method(keyword, (&mut this, 0), args, position)?;
            return Ok((result, replaced(kind, this)));
        }
        let types = || [self.vm.type_of(&kind.clone().wrap()), TYPE_NAME.to_owned()];
        let Some((function, globals)) = self.script_method(method, args.len(), types) else {
            if let Some(global) = self.global_method(method) {
                return self.global_on_native(&global, kind, method, args, position);
            }
            let called =
                self.call_on_native(kind, &method.name, &method.builtin, args, position)?;
            let missing = || kind.no_member(&method.name.text).into();
            return located(called.ok_or_else(missing), position);
        };
        // The value's own method comes before a `fn` of the same name.
        if !self.vm.is_field(kind, &method.name)
            && let Some(result) = self.own_method(kind, &method.name, args, position)?
        {
            return Ok((result, None));
        }
        let mut this = kind.clone().wrap();
        let invocation = Invocation::new(&function, &globals, position);
        let result = self.invoke(invocation, Some((&mut this, 0)), args)?;
        Ok((result, replaced(kind, this)))
    }

    /// Calls the value's own method, or else a global or a function of the engine.
    #[inline(never)]
    fn global_on_native(
        &self,
        global: &Path,
        kind: &Kind,
        method: &Method,
        args: &mut [Dynamic],
        position: Position,
    ) -> Outcome<Called> {
        let (Method { name, builtin, .. }, mut this) = (method, kind.clone().wrap());
        if !self.vm.is_field(kind, name)
            && let Some(result) = self.own_method(kind, name, args, position)?
        {
            return Ok((result, None));
        }
        if !self.prefers_global((global, builtin), Some(&mut this), args)
            && let Some(called) = self.engine_on_native(kind, name, builtin, args, position)?
        {
            return Ok(called);
        }
        Ok((
            self.call_global(global, Some(&mut this), args, position)?,
            None,
        ))
    }

    #[inline]
    fn own_method(
        &self,
        kind: &Kind,
        name: &Name,
        args: &mut [Dynamic],
        position: Position,
    ) -> Outcome<Option<Dynamic>> {
        let mut raw = smallvec::SmallVec::<[_; 6]>::new();
        args.iter_mut().for_each(|it| raw.push(it));
        let result = self.vm.guarded(|vm| vm.call_member(kind, name, &raw));
        located(result, position)
    }

    /// Calls a member of a native value, or else a function of the engine, if there is either.
    pub(crate) fn call_on_native(
        &self,
        kind: &Kind,
        name: &Name,
        builtin: &Builtin,
        args: &mut [Dynamic],
        position: Position,
    ) -> Outcome<Option<Called>> {
        if let Some(result) = self.own_method(kind, name, args, position)? {
            return Ok(Some((result, None)));
        }
        self.engine_on_native(kind, name, builtin, args, position)
    }

    /// Calls a function of the engine on a native value, if there is one.
    fn engine_on_native(
        &self,
        kind: &Kind,
        name: &Name,
        builtin: &Builtin,
        args: &mut [Dynamic],
        position: Position,
    ) -> Outcome<Option<Called>> {
        self.note_location(&builtin.name, position);
        let call = |this: &mut Dynamic, args: &mut [Dynamic]| {
            let result = self.call_builtin(builtin, Some((this, 0)), args, position);
            match result {
                Err(error) if builtin.is_missing(&error) => Ok(None),
                result => result.map(|it| Some(it.0)),
            }
        };
        // These functions take any value, so they apply to the view itself and not to its contents.
        let is_generic = matches!(
            name.text.as_str(),
            "take" | "print" | "debug" | "to_string" | "to_debug"
        );
        if let Kind::View(view, _) = kind
            && view.record().is_none()
            && !is_generic
            && let Some(result) = located(
                self.call_on_contents(view, &name.text, args, &call),
                position,
            )?
        {
            return Ok(Some((result, None)));
        }
        let mut this = kind.clone().wrap();
        Ok(call(&mut this, args)?.map(|result| (result, replaced(kind, this))))
    }
}
