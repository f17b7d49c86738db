//! [`Backend`], the trait through which the core drives an interpreter, and the smaller traits
//! beside it.

use std::any::Any;
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::{Coroutines, Limiter, Reloads, Saves, Scripts};
use crate::binding::{
    Argument, Container, Hooks, Item, ModuleDef, Override, RootedHalf, Sink, SlotRef, View,
};
use crate::handle::{Token, Upper, WrapperAddress};
use crate::sys::Origin;
use crate::{Object, Result, Tracer};

/// What a call from Rust runs.
#[derive(Clone, Copy)]
pub(crate) enum Callee<'a> {
    /// A pinned function.
    Pinned(Token),
    /// The override of a slot in this script half. For a getter or setter it reads or writes
    /// the script's field or property of that name.
    Override(Token, SlotRef),
    /// A method of a pinned value, which is passed as its receiver.
    Method(Token, &'a str),
}

/// A script to run that comes from a string and not from a file.
pub(crate) struct Source<'a> {
    /// What errors call it.
    pub name: &'a str,
    /// With `\n` line ends and no byte order mark.
    pub text: &'a str,
}

/// One running interpreter. Each language implements this, and `Vm` is a thin layer over it.
///
/// The core calls the methods that run scripts only while the VM is open, and from inside
/// [`enter`](crate::vm::enter). It may call `root`, `unroot`, `release` and `trace` at any
/// time: from a finalizer, inside a coroutine, during `close` and after it.
pub(crate) trait Backend: Any {
    /// The `VmState` that the language holds for the core.
    fn state(&self) -> &<Upper as Hooks>::State;

    fn limiter(&self) -> &dyn Limiter;

    /// Makes a top-level module, and those nested in it, available to scripts. Types need no
    /// installing before their values cross: a backend sets each one up on first sight.
    fn install(&self, module: &'static ModuleDef) -> Result<()>;

    fn console(&self) -> &dyn Console;

    fn globals(&self) -> &dyn Globals;

    fn coroutines(&self) -> &dyn Coroutines;

    /// Runs text in the VM's globals. With a `result`, the text may be a lone expression, and its
    /// value goes there.
    fn run(&self, source: &Source<'_>, result: Option<&mut dyn Sink>) -> Result<()>;

    fn scripts(&self) -> &dyn Scripts;

    #[cfg(feature = "reload")]
    fn reloads(&self) -> &dyn Reloads;

    #[cfg(observable)]
    fn call_stack(&self) -> &dyn super::observe::CallStack;

    #[cfg(feature = "debugger")]
    fn debuggee(&self) -> &dyn super::observe::Debuggee;

    /// Reads a global, or a member of a pinned value. Returns `false` if there is none.
    fn get(&self, owner: Option<Token>, name: &str, result: &mut dyn Sink) -> Result<bool>;

    /// Writes a global, or a member of a pinned value.
    fn set(&self, owner: Option<Token>, name: &str, value: &dyn Argument) -> Result<()>;

    /// Returns `false`, having run no script, for an `Override` that the script does not define.
    /// With no `results`, whatever the function returns is ignored.
    fn call(
        &self,
        callee: Callee<'_>,
        args: &[&dyn Argument],
        results: &mut [&mut dyn Sink],
    ) -> Result<bool>;

    /// The fast path for calling a pinned function, outside `enter`. It returns `None`, having run no
    /// script, to fall back to [`call`](Self::call).
    fn call_fast(
        self: Rc<Self>,
        _function: Token,
        _args: &[&dyn Argument],
        _results: &mut [&mut dyn Sink],
    ) -> Option<Result<()>> {
        None
    }

    /// The fast path for calling an override. `slot` is the slot's id. An implementation falls back
    /// to [`Override::run_slow`] for any case that it does not handle.
    fn run_override(
        self: Rc<Self>,
        _half: RootedHalf<'_>,
        _slot: usize,
        call: &mut Override<'_, '_>,
    ) -> Result<bool> {
        call.run_slow()
    }

    /// Whether `call` would find an override.
    fn overrides(&self, half: Token, slot: SlotRef) -> bool;

    /// Reads a pinned value.
    fn read(&self, pinned: Token, result: &mut dyn Sink) -> Result<()>;

    /// How many positional arguments a pinned value declares, if it is a script's function.
    fn arity(&self, pinned: Token) -> Result<Option<RangeInclusive<usize>>>;

    /// Whether two pinned values are the same one.
    fn same(&self, a: Token, b: Token) -> bool;

    /// Releases a pinned value, or a script half that an object owned.
    fn release(&self, token: Token);

    /// Keeps a wrapper alive until `unroot`. Runs no script. Returns `None` if the collector
    /// has already condemned the wrapper.
    fn root(&self, wrapper: Token) -> Option<WrapperAddress>;

    fn unroot(&self, wrapper: Token);

    /// Whether a rooted wrapper has other references too. A language that cannot tell calls
    /// `anchor_wrappers` on the object before it frees the wrapper.
    fn is_held_by_script(&self, _wrapper: Token) -> bool {
        false
    }

    /// Whether it is certain that a wrapper's memory has not been freed. It runs no script.
    fn is_in_memory(&self, _wrapper: Token) -> bool {
        true
    }

    /// The script values that carry a view or a callback, in a language with a collector.
    fn carriers(&self) -> Vec<(Token, View)> {
        Vec::new()
    }

    /// Reports the references inside a pinned value or a script half, in a language without a
    /// collector. It must report only references that the value alone owns.
    fn trace(&self, _token: Token, _tracer: &mut Tracer) {}

    /// The values that can form a cycle with no object in it, in a language without a collector.
    fn containers(&self) -> Vec<Rc<dyn Container>> {
        Vec::new()
    }

    /// Runs the language's own collector in full, finalizers included.
    fn collect_garbage(&self) -> Result<()>;

    /// Says which suspects scripts can still reach, directly or through other suspects.
    fn reachable(&self, suspects: &[Suspect]) -> Result<Vec<bool>>;

    fn saves(&self) -> &dyn Saves;

    /// Runs the scripts' exit handlers, while all their objects are still usable.
    fn prepare_to_close(&self) {}

    /// Shuts the interpreter down and lets go of every pinned value. Called once, when no call
    /// from Rust is running in it.
    fn close(&self);
}

/// A language's ways to print, to warn and to describe its values.
pub(crate) trait Console {
    /// Sends all printed text and warnings to the VM's listener from now on.
    fn capture(&self) -> Result<()>;

    /// The line of the script that is calling Rust.
    fn caller(&self) -> Origin;

    /// The calls that led to the running native function, in the form of an error's traceback.
    fn traceback(&self) -> Result<String>;

    /// How scripts write nil, false and true.
    fn keywords(&self) -> [&'static str; 3];

    /// Describes a pinned value that is not a number, a string or a native value.
    fn appearance(&self, pinned: Token) -> Result<Appearance>;

    /// The name of a script half's subclass, if it has one.
    fn subclass_name(&self, half: Token) -> Result<Option<String>>;
}

/// How `yaga.inspect` shows one of a language's own values.
#[derive(Default)]
pub(crate) struct Appearance {
    /// The text before its contents, or all of its text if it has none.
    pub label: String,
    /// A list or a map that can be read without running a script, or nil.
    pub contents: Object,
    /// Its address, if it could be inside itself.
    pub address: Option<usize>,
}

/// A language's global names.
pub(crate) trait Globals {
    /// Returns the reason why `item` cannot be a global of this name, or `None` if it can.
    fn objection(&self, name: &str, item: &Item) -> Result<Option<&'static str>>;

    /// Makes globals of the items of a module that has just been installed.
    fn expose(&self, module: &'static ModuleDef) -> Result<()>;
}

pub(crate) const TAKEN: &str = "is already a global";

/// How the VM that is being collected holds a [`Suspect`].
#[derive(Clone, Copy)]
pub(crate) enum Hold {
    Nothing,
    /// The object's wrapper. Each keeps the other alive.
    Wrapper {
        token: Token,
        is_rooted: bool,
    },
    /// The suspect is this script value, which carries a view.
    Carrier(Token),
    /// The suspect is this pinned value.
    Pin(Token),
}

/// An object or pinned value that may be garbage: Rust holds it only through other suspects.
///
/// It is alive if scripts can reach its wrapper, leaving aside the roots of `Wrapper`s and `Pin`s,
/// or if a live suspect has an edge to it.
pub(crate) struct Suspect {
    pub hold: Hold,
    /// The indexes of the suspects that it holds.
    pub edges: Vec<usize>,
}
