//! What this layer needs from a running VM. `vm/hooks.rs` supplies it.

use std::rc::Rc;

use super::{Argument, BindingState, Object, Override, RootedHalf, Sink, SlotRef};
use crate::Result;
use crate::handle::{self, Token, Upper, VmId};

pub(crate) type Vm = <Upper as handle::Hooks>::Vm;

pub(crate) trait Hooks {
    /// The whole of a VM's state, of which [`BindingState`] is a part.
    type State;

    fn bindings(vm: &Rc<Vm>) -> &BindingState;
    /// Visits this thread's VMs. `visit` must run no script.
    fn each_open(only: Option<VmId>, visit: impl FnMut(&BindingState));
    /// Reports a warning about the script line that is calling Rust.
    fn warn(vm: VmId, text: String);
    /// Warns that `what` was accepted, unless that has been said of the running line.
    fn report_leniency(vm: VmId, what: &'static str);

    /// Reports the error of a script's function that has no caller to return it to.
    fn report(function: &Object, error: crate::Error);

    /// Gives the profiler's new time to the side that this thread is about to leave.
    #[cfg(observable)]
    fn settle_time();

    /// Whether two pinned values are the same one.
    fn same(vm: &Rc<Vm>, a: Token, b: Token) -> bool;
    fn is_callable(object: &Object) -> bool;
    fn call(function: &Object, args: &[&dyn Argument], results: &mut [&mut dyn Sink])
    -> Result<()>;

    /// The fast path to an override, by its slot's id. It may fall back to [`Override::run_slow`].
    fn run_override(
        vm: Rc<Vm>,
        half: RootedHalf<'_>,
        slot: usize,
        call: &mut Override<'_, '_>,
    ) -> Result<bool>;
    /// Enters the VM and runs the override. Returns `false` if there is none.
    fn call_override(
        vm: &Rc<Vm>,
        half: Token,
        slot: SlotRef,
        call: &mut Override<'_, '_>,
    ) -> Result<bool>;
}
