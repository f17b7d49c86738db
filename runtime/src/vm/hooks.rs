//! Supplies what the lower layers need from this one. Each function only forwards.

use std::any::{Any, TypeId};
use std::rc::Rc;

use super::{VmState, each_open, enter, open_vms};
use crate::backend::{Backend, Callee};
use crate::binding::{
    self, Argument, BindingState, Class, Override, RootedHalf, Sink, SlotRef, Views,
};
use crate::handle::{self, Raw, Token, Upper, VmId, WrapperAddress};
use crate::{Object, Result};

/// Defines each `fn signature = expression;` as a function that is always inlined.
macro_rules! forward {
    ($(fn $name:ident $(<$life:lifetime>)? ($($arg:ident: $ty:ty),*) $(-> $result:ty)? = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name $(<$life>)? ($($arg: $ty),*) $(-> $result)? {
            $body
        }
    )*};
}

impl handle::Hooks for Upper {
    type Vm = dyn Backend;
    type Class = Class;
    type Views = Views;
    type WrapperViews = binding::InlineViews;

    forward! {
        fn language_name(vm: &dyn Backend) -> &'static str = vm.state().language.conventions().name;
        fn base_init(vm: &dyn Backend, class: &str) -> String =
            vm.state().language.conventions().base_init.replace("{class}", class);
        fn root(vm: &dyn Backend, wrapper: Token) -> Option<WrapperAddress> = vm.root(wrapper);
        fn unroot(vm: &dyn Backend, wrapper: Token) = vm.unroot(wrapper);
        fn release(vm: &dyn Backend, state: Token) = vm.release(state);
        fn is_held_by_script(vm: &dyn Backend, wrapper: Token) -> bool = vm.is_held_by_script(wrapper);
        fn is_in_memory(vm: &dyn Backend, wrapper: Token) -> bool = vm.is_in_memory(wrapper);
        fn classes(id: TypeId) -> impl Iterator<Item = &'static Class> = binding::registry::classes(id);
        fn class_name(class: &Class) -> &'static str = class.about.name.text;
        fn stored_type(class: &Class) -> TypeId = class.stored;
        fn is_interface(class: &Class) -> bool = class.is_interface();
        fn derives_from(class: &'static Class, base: &'static Class) -> bool = class.derives_from(base);
        fn base_part<'a>(class: &Class, of: &'a dyn Any, id: TypeId) -> Option<&'a dyn Any> =
            class.base_part(of, id);
        fn base_mut<'a>(class: &Class, of: &'a mut dyn Any, id: TypeId) -> Option<&'a mut dyn Any> =
            class.base_part_mut(of, id);
        fn before_change(object: &Raw) = object.mark_elements();
        fn before_drop(views: &Views, class: &'static Class, value: &dyn Any) =
            binding::orphan(views, class, value);
    }
}

impl binding::Hooks for Upper {
    type State = VmState;

    #[cfg(observable)]
    fn settle_time() {
        super::observe::settle_time();
    }

    forward! {
        fn bindings(vm: &Rc<dyn Backend>) -> &BindingState = vm.state();
        fn each_open(only: Option<VmId>, visit: impl FnMut(&BindingState)) = each_open(only, visit);
        fn warn(id: VmId, text: String) =
            (open_vms().iter().find(|vm| vm.state().id == id)).map_or((), |vm| vm.state().report_warning(text));
        fn report_leniency(id: VmId, what: &'static str) =
            (open_vms().iter().find(|vm| vm.state().id == id)).map_or((), |vm| super::report::leniency(&**vm, what));
        fn same(vm: &Rc<dyn Backend>, a: Token, b: Token) -> bool = vm.same(a, b);
        fn is_callable(object: &Object) -> bool = object.is_callable();
    fn report(function: &Object, error: crate::Error) =
        function.require().map_or((), |it| it.vm.state().report(&crate::Message::of_error(error)));
        fn call(function: &Object, args: &[&dyn Argument], results: &mut [&mut dyn Sink]) -> Result<()> =
            function.call_with(args, results);
        fn run_override(vm: Rc<dyn Backend>, half: RootedHalf<'_>, slot: usize, call: &mut Override<'_, '_>) -> Result<bool> =
            vm.run_override(half, slot, call);
        fn call_override(vm: &Rc<dyn Backend>, half: Token, slot: SlotRef, call: &mut Override<'_, '_>) -> Result<bool> =
            enter(vm, || vm.call(Callee::Override(half, slot), call.args, call.results));
    }
}
