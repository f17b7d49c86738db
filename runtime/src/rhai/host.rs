//! What the host does to globals, pinned values and overrides.

use rhai::{Dynamic, FnPtr};

use super::frame::Values;
use super::member::Name;
use super::store::Stored;
use super::value::Kind;
use super::vm::Runtime;
use super::{Outcome, RHAI};
use crate::api::{SlotRef, SlotRole};
use crate::script::Token;
use crate::{Error, ErrorKind, Result};

impl Runtime {
    pub(super) fn global(&self, name: &str) -> Result<Option<Dynamic>> {
        let variable = self.globals().get(name);
        if !matches!(variable, Ok(Some(_))) && self.library.borrow().has_function(name) {
            return Ok(FnPtr::new(name).ok().map(Dynamic::from));
        }
        variable
    }

    pub(super) fn member_of_pinned(&self, owner: Token, name: &str) -> Result<Option<Dynamic>> {
        let owner = self.pinned(owner)?.lend()?;
        match Kind::of(&owner)? {
            Some(kind) => self.find_member(&kind, &Name::new(name), false),
            None => Ok(owner
                .as_map_ref()
                .map_err(|_| self.no_members(&owner))?
                .get(name)
                .cloned()),
        }
    }

    pub(super) fn no_members(&self, owner: &Dynamic) -> Error {
        Error::of(
            ErrorKind::Type,
            format_args!("a value of type {} has no members", self.type_of(owner)),
        )
    }

    pub(super) fn call_method(
        &self,
        owner: Token,
        name: &str,
        mut args: Values,
    ) -> Result<Outcome> {
        let mut this = self.pinned(owner)?.lend()?;
        if let Some(kind) = Kind::of(&this)? {
            let result = self.call_member(
                &kind,
                &Name::new(name),
                &args.iter_mut().collect::<Vec<_>>(),
            );
            return result.transpose().ok_or_else(|| kind.no_member(name));
        }
        let missing = || {
            Error::of(
                ErrorKind::Member,
                format_args!("the value has no method `{name}`"),
            )
        };
        let function: FnPtr = self
            .member_of_pinned(owner, name)?
            .and_then(Dynamic::try_cast)
            .ok_or_else(missing)?;
        let mut this = this.write_lock::<Dynamic>().ok_or_else(missing)?;
        Ok(self.invoke(&function, Some(&mut this), args, || Some(name.to_owned())))
    }

    /// `None` if the script does not define the slot.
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
                let _old = half.fields.borrow_mut().insert(name.as_ref().into(), value);
                Some(Ok(Dynamic::UNIT))
            }
            SlotRole::Setter => None,
        })
    }
}
