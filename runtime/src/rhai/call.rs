//! Calls from Rust into Rhai: reading globals, using pinned values, and running overrides.

use rhai::{Dynamic, FnPtr};

use super::eval::Values;
use super::registry::{Stored, locked};
use super::types::member::Name;
use super::value::Kind;
use super::vm::Runtime;
use super::{Outcome, RHAI};
use crate::binding::{SlotRef, SlotRole};
use crate::handle::Token;
use crate::{Error, ErrorKind, Result};

impl Runtime {
    pub(super) fn global(&self, name: &str) -> Result<Option<Dynamic>> {
        let variable = self.main.get(name);
        if !matches!(variable, Ok(Some(_)))
            && let Some(function) = self.pointer_to(&self.main, name)?
        {
            return Ok(Some(function.into()));
        }
        variable
    }

    /// Runs `body` on a pinned value in place, so that changes to an array or map last.
    pub(super) fn with_pinned<R>(
        &self,
        token: Token,
        body: impl FnOnce(&mut Dynamic) -> Result<R>,
    ) -> Result<R> {
        match self.pinned(token)? {
            Stored::Container(variable) => body(&mut *variable.lock("").map_err(|_| locked())?),
            other => body(&mut other.copy()?),
        }
    }

    pub(super) fn member_of_pinned(&self, owner: Token, name: &str) -> Result<Option<Dynamic>> {
        self.with_pinned(owner, |owner| match Kind::of(owner)? {
            Some(kind) => self.find_member(&kind, &Name::new(name)),
            None => Ok((owner.as_map_ref().map_err(|_| self.no_members(owner))?)
                .get(name)
                .cloned()),
        })
    }

    pub(super) fn no_members(&self, owner: &Dynamic) -> Error {
        let message = format_args!("a value of type {} has no members", self.type_of(owner));
        Error::of(ErrorKind::Type, message)
    }

    pub(super) fn call_method(
        &self,
        owner: Token,
        name: &str,
        mut args: Values,
    ) -> Result<Outcome> {
        if let Some(kind) = self.with_pinned(owner, |it| Kind::of(it))? {
            let args: Vec<_> = args.iter_mut().collect();
            let result = self.call_member(&kind, &Name::new(name), &args);
            return result.transpose().ok_or_else(|| kind.no_member(name));
        }
        let missing = || {
            let message = format_args!("the value has no method `{name}`");
            Error::of(ErrorKind::Member, message)
        };
        let function: FnPtr = self
            .member_of_pinned(owner, name)?
            .and_then(Dynamic::try_cast)
            .ok_or_else(missing)?;
        let label = || Some(name.to_owned());
        self.with_pinned(owner, |this| {
            Ok(self.invoke(&function, Some(this), args, label))
        })
    }

    /// Runs the script's override of a virtual member. Returns `None` if there is none.
    pub(super) fn call_override(
        &self,
        half: Token,
        slot: SlotRef,
        args: impl FnOnce() -> Result<Values>,
    ) -> Result<Option<Outcome>> {
        let Some(half) = self.half(half) else {
            return Ok(None);
        };
        let name = slot.slot.about.name.spelled(RHAI);
        Ok(match slot.slot.role {
            SlotRole::Method => match (Self::find_method(&half, &name), half.object.keep()) {
                (Some((function, owner)), Some(object)) => Some(self.run_method(
                    &object,
                    &function,
                    (owner, half.class.as_ref()),
                    &name,
                    args()?,
                )),
                _ => None,
            },
            SlotRole::Getter => half.find(&name).map(|it| it.copy()).transpose()?.map(Ok),
            SlotRole::Setter if half.implements_interface() => {
                let value = Stored::new(&args()?.pop().unwrap_or_default());
                let _old = half.set(&name.as_ref().into(), value);
                Some(Ok(Dynamic::UNIT))
            }
            SlotRole::Setter => None,
        })
    }
}
