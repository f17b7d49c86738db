//! The part of the public API that the source does not spell out, and so `api-check` cannot list.

use std::marker::PhantomData;

use crate::*;

/// An inherent constant comes before a trait's, but only where its bound holds.
struct Probe<T>(PhantomData<T>);

trait Neither {
    const SEND: bool = false;
    const SYNC: bool = false;
}

impl<T> Neither for Probe<T> {}

impl<T: Send> Probe<T> {
    const SEND: bool = true;
}

impl<T: Sync> Probe<T> {
    const SYNC: bool = true;
}

macro_rules! crosses_threads {
    ($expected:literal: $($ty:ty),*) => {$(
        assert_eq!([Probe::<$ty>::SEND, Probe::<$ty>::SYNC], [$expected; 2], stringify!($ty));
    )*};
}

#[test]
fn send_and_sync_are_as_promised() {
    crosses_threads!(true: Collected, Error, ErrorKind, GcStep, Interop<u8>, Interrupter, Language);
    crosses_threads!(true: Memory, Message, MessageKind, Metered, Module, Reloaded, Tally);
    crosses_threads!(true: TaskCounts, VmBuilder);
    crosses_threads!(false: Exported, Function<(), ()>, Handle<u8>, Object, Ref<'_, u8>);
    crosses_threads!(false: RefMut<'_, u8>, SaveFields, Script, Signal, Task, Tracer, Value);
    crosses_threads!(false: Vm, Weak<u8>);
}
