//! Calls from Rust to a script's functions, and reads of its members.

use super::prelude::*;
use crate::binding::{Number, Plain};

impl Stack<'_> {
    /// Pushes a member of a pinned value, or a global, as a script would read it.
    pub fn push_member_of(self, owner: Option<Token>, name: &str) -> Result<bool> {
        let handler = self.start_access(owner, name)?;
        self.call(handler, 1)?;
        self.remove(handler);
        Ok(!self.is_nil(-1))
    }

    pub fn start_access(self, owner: Option<Token>, name: &str) -> Result<c_int> {
        let handler = self.push_handler();
        self.push_accessor();
        match owner {
            Some(token) => _ = self.push_root(token),
            None => self.push_globals(),
        }
        self.push_text(name)?;
        Ok(handler)
    }

    /// Pushes a method of a pinned value, and then the value. `noun` is what an error calls it.
    pub fn push_method_of(self, owner: Token, name: &str, noun: &str) -> Result<()> {
        if !self.push_member_of(Some(owner), name)? {
            return Err(error!(Member, "the {noun} has no method `{name}`"));
        }
        self.push_root(owner);
        Ok(())
    }

    /// Pushes exactly one value.
    #[inline(always)]
    pub fn push_argument(self, argument: &dyn Argument) -> Result<()> {
        match argument.plain() {
            Plain::Number(Number::Float(it)) => self.push_float(it),
            Plain::Number(Number::Int(it)) => self.push_int(it),
            _ => return argument.emit(self.out()),
        }
        Ok(())
    }

    /// Finishes a call whose function, and receiver if any, are already above `handler`.
    #[inline(always)]
    pub fn call_with(
        self,
        handler: c_int,
        args: &[&dyn Argument],
        results: &mut [&mut dyn Sink],
    ) -> Result<()> {
        if args.len() + results.len() > 4 {
            self.reserve(args.len() + results.len())?;
        }
        args.iter().try_for_each(|it| self.push_argument(*it))?;
        self.call(handler, results.len() as c_int)?;
        let mut results = results.iter_mut().zip(handler + 1..);
        results.try_for_each(|(result, index)| result.accept(self.input(index)))
    }
}
