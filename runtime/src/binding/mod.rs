//! What generated code is made of: the tables of an API, conversions, views and shared thunks.
//!
//! All of it is compiled once, for all languages. It reaches a language only through the enums in
//! `dispatch`, and a VM only through [`Hooks`].

#[cfg(observable)]
pub(crate) mod attention;
mod context;
mod conventions;
mod convert;
mod dispatch;
#[cfg(feature = "dynamic")]
#[warn(missing_docs)]
pub mod dynamic;
mod export;
mod fast;
mod hooks;
mod input;
#[warn(missing_docs)]
mod language;
mod lenient;
mod native;
#[warn(missing_docs)]
mod object;
mod output;
#[warn(missing_docs)]
mod raised;
#[warn(missing_docs)]
mod review;
mod saving;
mod state;
mod tables;
#[warn(missing_docs)]
mod trace;
#[warn(missing_docs)]
mod value;
mod view;

#[cfg(feature = "python")]
pub(crate) use view::HAS_OTHER_THREADS;
pub(crate) mod weight;

use std::cell::Cell;

pub use context::*;
pub(crate) use conventions::Conventions;
pub use convert::*;
pub use dispatch::*;
pub use export::*;
pub use fast::Loans;
pub use fast::*;
pub(crate) use hooks::{Hooks, Vm as AnyVm};
pub use input::*;
pub use language::Language;
pub use lenient::Conversions;
pub(crate) use native::*;
pub use object::*;
pub use output::*;
pub(crate) use raised::Thrown;
pub use review::*;
pub use saving::*;
pub(crate) use state::{BindingState, wrong_thread};
pub use tables::*;
pub use trace::*;
pub use value::*;
pub(crate) use view::*;

/// This layer's state for one thread. It has no destructor.
struct Local {
    /// The VM that is the default source of contexts. See [`Innermost`].
    innermost: Cell<Option<crate::handle::VmId>>,
    /// How deeply the value that is being converted is nested so far, and how deeply it may be.
    depth: Cell<usize>,
    deepest: Cell<usize>,
    /// How many lists and maps it has held so far.
    containers: Cell<usize>,
    /// How many untagged enums are being tried, one inside the other.
    untagged_depth: Cell<usize>,
    /// Whether a conversion is one of several that are tried. See [`trying`].
    is_trying: Cell<bool>,
    /// Where the last search in a `Value::Map` ended.
    last_entry: Cell<usize>,
    results: view::GetterResults,
    /// Set while the thread may have [lazy views](LazyStep).
    join_lazy_views: Cell<Option<fn()>>,
    #[cfg(observable)]
    native: Cell<Option<&'static Function>>,
    #[cfg(observable)]
    has_called_back: Cell<bool>,
}

thread_local! {
    static LOCAL: Local = const {
        Local {
            innermost: Cell::new(None),
            depth: Cell::new(0),
            deepest: Cell::new(MAX_VALUE_DEPTH),
            containers: Cell::new(0),
            untagged_depth: Cell::new(0),
            is_trying: Cell::new(false),
            last_entry: Cell::new(0),
            results: view::GetterResults::new(),
            join_lazy_views: Cell::new(None),
            #[cfg(observable)]
            native: Cell::new(None),
            #[cfg(observable)]
            has_called_back: Cell::new(false),
        }
    };
}
