//! What the core asks of a running interpreter.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::num::NonZeroU64;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{In, Language, Out, Peek};
use crate::api::{About, ModuleDef, Override, SlotRef};
use crate::collect::{Suspect, Tracer};
use crate::limits::{Governor, Limits};
use crate::load::{Loader, Scripts};
use crate::report::{Console, Listener};
use crate::task::{Coroutines, Scheduler};
use crate::view::View;
use crate::vm::AmpleStack;
use crate::{Error, ErrorKind, Result};

/// A backend's own name for a wrapper, a pinned value or a script half.
pub(crate) type Token = usize;

/// Tells VMs apart. An id is never used again.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct VmId(NonZeroU64);

/// The state that every VM has, whatever its language.
pub(crate) struct Shared {
    pub id: VmId,
    pub language: Language,
    /// False from the moment that [`Backend::close`] has returned.
    pub open: Cell<bool>,
    /// How many calls from Rust are running in it.
    pub running: Cell<u32>,
    /// Its `Vm` was dropped during one of those calls, so the last of them closes it.
    pub abandoned: Cell<bool>,
    /// For an extension module or a Lua C module, the name of its API.
    pub guest: OnceCell<String>,
    /// Whether the host has reached the interpreter itself, and so may have bound functions by hand.
    pub has_foreign_bindings: Cell<bool>,
    pub limits: Limits,
    pub pace: crate::collect::Pace,
    pub ample_stack: AmpleStack,
    pub installed: RefCell<Vec<&'static ModuleDef>>,
    pub listener: Listener,
    pub contexts: crate::context::Contexts,
    pub ids: crate::api::Ids,
    pub stand_ins: crate::api::StandIns,
    pub tasks: Scheduler,
    pub loader: Loader,
    pub subclasses: crate::save::Subclasses,
    warned: RefCell<BTreeSet<usize>>,
}

impl Shared {
    pub fn new(language: Language) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self {
            id: VmId(NonZeroU64::MIN.saturating_add(NEXT.fetch_add(1, Ordering::Relaxed))),
            language,
            open: Cell::new(true),
            running: Cell::new(0),
            abandoned: Cell::new(false),
            guest: OnceCell::new(),
            has_foreign_bindings: Cell::new(false),
            limits: Limits::new(),
            pace: Default::default(),
            ample_stack: AmpleStack::new(language),
            installed: RefCell::default(),
            listener: Listener::default(),
            contexts: Default::default(),
            ids: Default::default(),
            stand_ins: Default::default(),
            tasks: Scheduler::default(),
            loader: Loader::default(),
            subclasses: Default::default(),
            warned: RefCell::default(),
        }
    }

    /// Notes a script's new subclass, so that saves can name it. `pin` gives it, and its address.
    pub fn define_subclass(
        &self,
        native: &crate::api::Class,
        names: (&str, Option<&str>),
        pin: impl FnOnce() -> Result<(crate::Object, usize)>,
    ) -> Result<()> {
        if native.is_saved() {
            let author = self.loader.author.borrow().clone();
            self.subclasses.define(native, names, pin()?, author);
        }
        Ok(())
    }

    /// Warns, the first time only, if `about` is deprecated.
    #[inline]
    pub fn note_use(&self, about: &'static About) {
        if let Some(advice) = about.deprecated {
            self.warn(about, advice);
        }
    }

    #[cold]
    fn warn(&self, about: &'static About, advice: &str) {
        if self
            .warned
            .borrow_mut()
            .insert(std::ptr::from_ref(about).addr())
        {
            let name = about.name.spelled(Some(self.language));
            let colon = if advice.is_empty() { "" } else { ": " };
            self.report_warning(format!("`{name}` is deprecated{colon}{advice}"));
        }
    }
}

/// A Rust value that is passed to a script.
pub trait Argument {
    /// Writes the value.
    fn emit(&self, out: Out<'_>) -> Result<()>;
}

/// The receiver of one result of a script.
pub trait Sink {
    /// Converts and keeps the value.
    fn accept(&mut self, value: In<'_>) -> Result<()>;
}

impl dyn Sink + '_ {
    /// Hands out what a function returned, in a language where several results are one list.
    pub(crate) fn unpack(value: In<'_>, results: &mut [&mut dyn Sink]) -> Result<()> {
        let wanted = results.len();
        match results {
            [] => Ok(()),
            [only] => only.accept(value),
            _ if !matches!(value.peek()?, Peek::List) => {
                Err(value.mismatch(format_args!("{wanted} results")))
            }
            _ => {
                let wrong = |got| {
                    Error::of(
                        ErrorKind::Type,
                        format_args!("expected {wanted} results, got {got}"),
                    )
                };
                let mut rest = results.iter_mut();
                value.items(|len, item| match rest.next() {
                    Some(result) if len == wanted => result.accept(item),
                    _ => Err(wrong(len)),
                })?;
                if rest.len() == 0 {
                    Ok(())
                } else {
                    Err(wrong(wanted - rest.len()))
                }
            }
        }
    }
}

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

/// A script to run that is no file.
pub(crate) struct Source<'a> {
    /// What errors call it.
    pub name: &'a str,
    /// With `\n` line ends and no byte order mark.
    pub text: &'a str,
}

/// An interpreter.
///
/// The core calls the methods that run scripts only while the VM is open, and from inside
/// [`enter`](crate::vm::enter). It may call `root`, `unroot`, `release` and `trace` at any
/// time: from a finalizer, inside a coroutine, during `close` and after it.
pub(crate) trait Backend: Any {
    fn shared(&self) -> &Shared;

    fn governor(&self) -> &dyn Governor;

    /// Makes a top-level module, and those nested in it, available to scripts. Types need no
    /// installing before their values cross: a backend sets each one up on first sight.
    fn install(&self, module: &'static ModuleDef) -> Result<()>;

    fn console(&self) -> &dyn Console;

    fn globals(&self) -> &dyn crate::api::Globals;

    fn coroutines(&self) -> &dyn Coroutines;

    fn run(&self, source: &Source<'_>) -> Result<()>;

    fn scripts(&self) -> &dyn Scripts;

    fn reloads(&self) -> &dyn crate::reload::Reloads;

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

    /// The short way to an override, by its slot's id, on the wrapper `half`, which Rust holds. What
    /// it cannot settle at a glance it leaves to [`Override::run_in_full`].
    fn run_override(
        self: Rc<Self>,
        _half: Token,
        _slot: usize,
        call: &mut Override<'_, '_>,
    ) -> Result<bool> {
        call.run_in_full()
    }

    /// Whether `call` would find an override.
    fn overrides(&self, half: Token, slot: SlotRef) -> bool;

    /// Whether it can tell, at once and with no script run, that `call` would find none. The
    /// core asks this outside `enter`, where the last call found none.
    fn surely_inherits(&self, _half: Token, _slot: SlotRef) -> bool {
        false
    }

    /// Reads a pinned value.
    fn read(&self, pinned: Token, result: &mut dyn Sink) -> Result<()>;

    /// Whether two pinned values are the same one.
    fn same(&self, a: Token, b: Token) -> bool;

    /// Lets go of a pinned value, or of state that an object owned.
    fn release(&self, token: Token);

    /// Keeps a wrapper alive until `unroot`. Runs no script. Returns `false` if the collector
    /// has already condemned the wrapper.
    fn root(&self, wrapper: Token) -> bool;

    fn unroot(&self, wrapper: Token);

    /// Whether a rooted wrapper has other references too. A language that cannot tell calls
    /// `anchor_wrappers` on the object before it frees the wrapper.
    fn is_held_by_script(&self, _wrapper: Token) -> bool {
        false
    }

    /// The script values that carry a view or a callback, in a language with a collector.
    fn carriers(&self) -> Vec<(Token, View)> {
        Vec::new()
    }

    /// Reports the counts inside a pinned value or owned state, in a language without a
    /// collector. It must report only counts that the value alone owns.
    fn trace(&self, _token: Token, _tracer: &mut Tracer) {}

    /// What can form a cycle with no object in it, in a language without a collector.
    fn containers(&self) -> Vec<Rc<dyn crate::collect::Container>> {
        Vec::new()
    }

    /// Runs the language's own collector in full, finalizers included.
    fn collect_garbage(&self) -> Result<()>;

    /// Says which suspects scripts can still reach, directly or through other suspects.
    fn reachable(&self, suspects: &[Suspect]) -> Result<Vec<bool>>;

    fn saves(&self) -> &dyn crate::save::Saves;

    /// Runs what scripts have left for the end, while all their objects are still whole.
    fn prepare_to_close(&self) {}

    /// Shuts the interpreter down and lets go of every pinned value. Called once, when no call
    /// from Rust is running in it.
    fn close(&self);
}
