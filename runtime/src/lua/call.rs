//! Calls from Rust to a script's functions.

use std::ffi::c_int;

use super::fast::layout::Value;
use super::fast::lookup::Method;
use super::ffi::registry::Shelf;
use super::ffi::stack::Stack;
use super::ffi::version::SEND;
use super::vm::Interpreter;
use crate::backend::Callee;
use crate::binding::{Argument, Override, Sink, SlotRole};
use crate::handle::Token;
use crate::{Error, ErrorKind, Result};

/// Sets a stack's top when it is dropped.
pub(super) struct Restore<'a>(pub Stack<'a>, pub c_int);

impl Drop for Restore<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.set_top(self.1);
    }
}

impl Interpreter {
    /// What a script half has for the slot with this id, if that can be seen with no preparation.
    #[inline(always)]
    pub(super) fn known_method(&self, half: Token, slot: usize) -> Option<Method> {
        if SEND || self.gate.get().is_null() || self.lifted.get() {
            return None;
        }
        self.method_of(half, slot)
    }

    /// Calls the override that `known_method` has just found.
    #[inline(always)]
    pub(super) fn call_known(
        &self,
        [handler, function, receiver]: [Value; 3],
        call: &mut Override<'_, '_>,
    ) -> Result<()> {
        let stack = Stack {
            vm: self,
            state: self.running_thread(),
        };
        // Growing the stack runs no finalizer, so the three values stay where they were found.
        stack.reserve(0)?;
        let restore = Restore(stack, stack.top());
        stack.push_value(handler);
        stack.push_value(function);
        stack.push_value(receiver);
        let ([only], []) = (call.args, &call.results) else {
            return stack.call_with(restore.1 + 1, call.args, call.results);
        };
        // As in `update(seconds)`.
        only.emit(stack.out())?;
        stack.call_counted(restore.1 + 1, 2, 0)?;
        std::mem::forget(restore);
        stack.pop(1);
        Ok(())
    }

    #[inline(never)]
    pub(super) fn call_slow(
        &self,
        callee: Callee<'_>,
        args: &[&dyn Argument],
        results: &mut [&mut dyn Sink],
    ) -> Result<bool> {
        self.with(|stack| {
            let handler = stack.push_handler();
            match callee {
                Callee::Pinned(function) => _ = stack.fetch(Shelf::Roots, function),
                Callee::Override(half, slot) if slot.slot.role != SlotRole::Method => {
                    return stack.access_attribute(half, slot, args, results);
                }
                Callee::Override(half, slot) => {
                    if !stack.push_override(half, slot)? {
                        return Ok(false);
                    }
                }
                Callee::Method(owner, name) => {
                    if !stack.push_member_of(Some(owner), name)? {
                        return Err(Error::of(
                            ErrorKind::Member,
                            format_args!("the value has no method `{name}`"),
                        ));
                    }
                    stack.fetch(Shelf::Roots, owner);
                }
            }
            stack.call_with(handler, args, results).map(|()| true)
        })
    }
}

impl Stack<'_> {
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
        args.iter()
            .try_for_each(|argument| argument.emit(self.out()))?;
        self.call(handler, results.len() as c_int)?;
        results
            .iter_mut()
            .zip(handler + 1..)
            .try_for_each(|(result, index)| result.accept(self.input(index)))
    }
}
