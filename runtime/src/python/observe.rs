//! Python's call stack, for the debugger and the profiler.
//!
//! Only the GIL can interrupt a script on any thread. So a helper thread asks for that, and works while
//! the script waits to have it back.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use pyo3::intern;

use super::ffi::frames::VmThread;
use super::ffi::interpreter::with_gil;
use super::prelude::*;
use crate::backend::observe::{
    ANONYMOUS, CallStack, FrameId, Frames, MAX_FRAMES, ScriptFrame, TOP_LEVEL, Waker,
};
use crate::binding::attention::{Attention, Flag};
use crate::sys::catch_panic;
use crate::vm::observe::lock;

/// How long a script keeps the GIL once the helper has asked, in seconds. Python's own is 5 ms.
const SAMPLED_SWITCH_INTERVAL: f64 = 20e-6;

#[derive(Default)]
pub(super) struct Observed {
    helper: OnceCell<(Arc<Helper>, std::thread::Thread)>,
    /// The switch interval from before the profiler started.
    switch_interval: RefCell<Option<Obj>>,
    /// While the debugger shows an error, the frames that it has left, each with its line.
    pub unwound: RefCell<Vec<(Obj, u32)>>,
}

pub(super) struct Helper {
    pub thread: VmThread,
    vm: u64,
    attention: Arc<Attention>,
    /// A `Tracer` of `glue/debugger.py`.
    pub tracer: Mutex<Option<Py<PyAny>>>,
    samples: Mutex<HashMap<Vec<ScriptFrame>, u64>>,
}

impl Helper {
    fn run(&self) {
        while self.thread.is_open() {
            std::thread::park();
            if self.thread.is_open() && self.attention.is_wanted() {
                let _ = with_gil(null_mut(), || catch_panic(|| self.work()));
            }
        }
    }

    fn work(&self) -> Result<()> {
        let attention = &self.attention;
        if attention.innermost.load(Relaxed) == self.vm && attention.has(Flag::Sample) {
            let frames = self.thread.with_frame(py(), |it| {
                Vec::from_iter(outwards(it).filter_map(|it| describe(&it, Some(0))))
            });
            if !frames.is_empty() && attention.take(Flag::Sample) {
                *lock(&self.samples).entry(frames).or_default() += attention.take_time();
                attention.raise(Flag::Tick);
            }
        }
        match self.tracer().filter(|_| attention.has(Flag::Editor)) {
            Some(tracer) => object::call_member(&tracer, "wake", &[]).map(drop),
            None => Ok(()),
        }
    }

    pub fn tracer(&self) -> Option<Obj> {
        Some(lock(&self.tracer).as_ref()?.bind(py()).clone())
    }
}

/// A frame, and those that have led to it.
pub(super) fn outwards(innermost: Option<Obj>) -> impl Iterator<Item = Obj> {
    let outer = |it: &Obj| {
        it.getattr(intern!(py(), "f_back"))
            .ok()
            .filter(|it| !it.is_none())
    };
    std::iter::successors(innermost, outer).take(MAX_FRAMES)
}

/// `None` for the runtime's own code and Python's importer. Without `line`, it asks the frame.
pub(super) fn describe(frame: &Obj, line: Option<u32>) -> Option<ScriptFrame> {
    let (py, code) = (py(), frame.getattr(intern!(py(), "f_code")).ok()?);
    let file: String = code
        .getattr(intern!(py, "co_filename"))
        .ok()?
        .extract()
        .ok()?;
    if file.starts_with("<yaga") || file.starts_with("<frozen") {
        return None;
    }
    let key = if cfg!(Py_3_11) {
        intern!(py, "co_qualname")
    } else {
        intern!(py, "co_name")
    };
    let name: String = code.getattr(key).ok()?.extract().ok()?;
    let first: u32 = code
        .getattr(intern!(py, "co_firstlineno"))
        .ok()?
        .extract()
        .ok()?;
    let line = line.or_else(|| frame.getattr(intern!(py, "f_lineno")).ok()?.extract().ok());
    let (name, defined) = match name.rsplit("<locals>.").next()? {
        "<module>" => (TOP_LEVEL, 0),
        "<lambda>" => (ANONYMOUS, first),
        name => (name, first),
    };
    Some(ScriptFrame {
        name: name.to_owned(),
        file,
        defined,
        line: line.unwrap_or(first),
    })
}

impl Interp {
    pub(super) fn helper(&self) -> Result<&Arc<Helper>> {
        if let Some((helper, _)) = self.observed.helper.get() {
            return Ok(helper);
        }
        self.check_open()?;
        let helper = Arc::new(Helper {
            thread: VmThread::of(self),
            vm: self.state.id.number(),
            attention: Arc::clone(&self.state.attention),
            tracer: Mutex::default(),
            samples: Mutex::default(),
        });
        let (own, builder) = (Arc::clone(&helper), std::thread::Builder::new());
        let thread = builder
            .name("yaga observer".into())
            .spawn(move || own.run())?;
        Ok(&self
            .observed
            .helper
            .get_or_init(|| (helper, thread.thread().clone()))
            .0)
    }

    /// Gives `look` the innermost frame, with the GIL. It runs no script.
    pub(super) fn with_frame<R>(&self, look: impl FnOnce(Option<Obj>) -> R) -> R {
        with_gil(self.thread.get(), || {
            VmThread::of(self).with_frame(self.py, look)
        })
    }

    /// A step of closing, which has the GIL.
    pub(super) fn end_observation(&self) {
        self.set_sampled(false);
        if let Some((helper, thread)) = self.observed.helper.get() {
            let tracer = lock(&helper.tracer).take().map(|it| it.into_bound(self.py));
            let _ = tracer.map(|it| object::call_member(&it, "close", &[]));
            // It may be waiting for the GIL, so it is not joined.
            #[cfg(all(feature = "debugger", not(Py_3_12)))]
            if self.state.observed.agent.get().is_some() {
                helper.thread.set_trace(&self.none());
            }
            helper.thread.close(self.py);
            thread.unpark();
        }
    }
}

impl CallStack for Interp {
    fn frames(&self) -> Frames {
        self.with_frame(|innermost| {
            let unwound = self.observed.unwound.borrow().clone().into_iter();
            let all = unwound
                .map(|it| (it.0, Some(it.1)))
                .chain(outwards(innermost).map(|it| (it, None)));
            all.map(|(frame, line)| (frame.as_ptr().addr(), describe(&frame, line)))
                .collect()
        })
    }

    fn innermost_frame(&self) -> FrameId {
        self.with_frame(|it| it.map_or(0, |it| it.as_ptr().addr()))
    }

    fn waker(&self) -> Result<Waker> {
        self.helper()?;
        let thread = self.observed.helper.get().map(|it| it.1.clone());
        Ok(Arc::new(move || thread.iter().for_each(|it| it.unpark())))
    }

    fn set_sampled(&self, is_sampled: bool) {
        let saved = &self.observed.switch_interval;
        if is_sampled == saved.borrow().is_some() {
            return;
        }
        let _ = self.with_gil(|| {
            let sys = self.py.import("sys")?;
            match saved.take() {
                Some(before) => sys.call_method1("setswitchinterval", (before,))?,
                None => {
                    saved.replace(Some(sys.call_method0("getswitchinterval")?));
                    sys.call_method1("setswitchinterval", (SAMPLED_SWITCH_INTERVAL,))?
                }
            };
            Ok(())
        });
    }

    fn take_samples(&self) -> Vec<(Vec<ScriptFrame>, u64)> {
        let helper = self.observed.helper.get();
        helper
            .map(|it| lock(&it.0.samples).drain().collect())
            .unwrap_or_default()
    }
}
