//! The calls that are running, across coroutines. Looking at them runs no script and no finalizer.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use crate::backend::observe::FrameId;
use crate::lua::prelude::*;

/// A running call. It is valid only while the script that it belongs to stands still.
pub(crate) struct Level<'a> {
    thread: Stack<'a>,
    info: MaybeUninit<api::lua_Debug>,
}

/// The Lua function of a [`Level`].
pub(crate) struct Running<'a> {
    /// The file's full name, if the chunk is one. Otherwise what Lua shows in messages.
    pub file: &'a [u8],
    /// Both are 0 for a whole chunk.
    pub first_line: u32,
    pub last_line: u32,
}

impl Level<'_> {
    /// The address of Lua's record of the call, which is the last field of a `lua_Debug`.
    pub fn id(&self) -> FrameId {
        // SAFETY: `lua_getstack` has set that field, a pointer, and no padding follows it.
        unsafe { self.info.as_ptr().add(1).cast::<usize>().sub(1).read() }
    }

    /// Fills in some fields. The options must push nothing.
    fn ask(&mut self, options: &CStr) -> *const api::lua_Debug {
        // SAFETY: the call is running, and these options neither allocate nor raise.
        unsafe { api::lua_getinfo(self.thread.raw, options.as_ptr(), self.info.as_mut_ptr()) };
        self.info.as_ptr()
    }

    /// `None` for a C function, and for the runtime's own Lua code.
    #[inline]
    pub fn function(&mut self) -> Option<Running<'_>> {
        let info = self.ask(c"S");
        // SAFETY: `S` has set these fields, and the running function owns the text.
        unsafe {
            let source = std::slice::from_raw_parts((*info).source.cast::<u8>(), (*info).srclen);
            let file = match source {
                b"=[C]" | b"=[yaga]" | b"=?" => return None,
                [b'@', file @ ..] => file,
                _ => CStr::from_ptr((&raw const (*info).short_src).cast()).to_bytes(),
            };
            Some(Running {
                file,
                first_line: (*info).linedefined.try_into().ok()?,
                last_line: (*info).lastlinedefined.try_into().ok()?,
            })
        }
    }

    pub fn line(&mut self) -> u32 {
        let info = self.ask(c"l");
        // SAFETY: `l` has set the field.
        unsafe { (*info).currentline }.try_into().unwrap_or(0)
    }

    /// The name by which its caller has reached the function.
    pub fn called_as(&mut self) -> Option<String> {
        let info = self.ask(c"n");
        // SAFETY: `n` has set the field, to null or a C string.
        unsafe { text((*info).name) }
    }

    /// The name of a global that holds the function. Lua knows no other for one that Rust has called.
    pub fn global_name(&mut self) -> Option<String> {
        let raw = self.thread.raw;
        // SAFETY: there is room for the function, the globals, a key and a value. Nothing here
        // allocates or raises, and the table does not change during the walk.
        unsafe {
            (api::lua_checkstack(raw, 4) != 0).then_some(())?;
            let (top, mut name) = (api::lua_gettop(raw), None);
            api::lua_getinfo(raw, c"f".as_ptr(), self.info.as_mut_ptr());
            let globals = api::lua_rawgeti(raw, api::LUA_REGISTRYINDEX, api::LUA_RIDX_GLOBALS);
            api::lua_pushnil(raw);
            while globals == api::LUA_TTABLE && name.is_none() && api::lua_next(raw, -2) != 0 {
                if api::lua_rawequal(raw, -1, top + 1) != 0
                    && api::lua_type(raw, -2) == api::LUA_TSTRING
                {
                    name = text(api::lua_tolstring(raw, -2, std::ptr::null_mut()));
                }
                api::lua_pop(raw, 1);
            }
            api::lua_settop(raw, top);
            name
        }
    }

    pub fn first_parameter(&self) -> Option<String> {
        let raw = self.thread.raw;
        // SAFETY: the call is running, there is room for the value, and a name is a C string.
        unsafe {
            (api::lua_checkstack(raw, 1) != 0).then_some(())?;
            text(api::lua_getlocal(raw, self.info.as_ptr(), 1)).inspect(|_| api::lua_pop(raw, 1))
        }
    }
}

/// # Safety
/// It must be null or a C string.
unsafe fn text(text: *const c_char) -> Option<String> {
    // SAFETY: promised by the caller.
    (!text.is_null()).then(|| {
        unsafe { CStr::from_ptr(text) }
            .to_string_lossy()
            .into_owned()
    })
}

impl<'a> Stack<'a> {
    /// Gives `look` the call at a level, where 0 is the innermost. `look` must not resume this thread.
    #[inline]
    pub fn at_level<R>(self, level: c_int, look: impl FnOnce(&mut Level<'a>) -> R) -> Option<R> {
        let mut found = Level {
            thread: self,
            info: MaybeUninit::uninit(),
        };
        // SAFETY: it only writes to the record, and never raises.
        let exists = unsafe { api::lua_getstack(self.raw, level, found.info.as_mut_ptr()) } != 0;
        exists.then(|| look(&mut found))
    }

    /// Pushes another thread, as a value.
    #[cfg(feature = "debugger")]
    pub fn push_other(self, thread: Stack<'_>) -> Result<()> {
        thread.reserve(0)?;
        // SAFETY: it has room, and pushing never raises.
        unsafe { api::lua_pushthread(thread.raw) };
        thread.move_to(self, 1);
        Ok(())
    }

    /// Runs `body` with a new thread as the running one. This one's calls then keep their levels, and
    /// limits still apply, although Lua calls no hook of a thread that is inside one.
    #[cfg(feature = "debugger")]
    pub fn on_new_thread(self, body: &mut dyn FnMut()) -> Result<()> {
        self.push_thread()?;
        // SAFETY: it stays on this stack until the caller's `with` ends.
        let thread = unsafe { Self::new(self.vm(), api::lua_tothread(self.raw, -1)) };
        thread.trace(0);
        thread.install_hook();
        let _noted = super::resume::Noted::new(self);
        let outer = self.vm().lua.current.replace(thread.raw);
        // The new thread may nest as many C calls again.
        let outcome = catch_panic(|| {
            crate::sys::stack::with_room(Language::Lua.conventions().stack_size, body)
        });
        self.vm().lua.current.set(outer);
        outcome
    }
}

impl Interpreter {
    /// Gives `body` the threads that are in a call, from the innermost on. It must resume none.
    pub fn with_threads<R: Default>(&self, body: impl FnOnce(&[Stack<'_>]) -> R) -> R {
        let result = self.locked(|| {
            let mut threads: Vec<Stack<'_>> = Vec::new();
            let resumed = self.lua.resumed.borrow().clone();
            for raw in [self.lua.main]
                .into_iter()
                .chain(resumed)
                .chain([self.running_thread()])
            {
                if !threads.iter().any(|it| it.raw == raw) {
                    // SAFETY: each is in a call, which keeps it alive, and the Lua is locked.
                    threads.push(unsafe { Stack::new(self, raw) });
                }
            }
            threads.reverse();
            body(&threads)
        });
        result.unwrap_or_default()
    }

    pub fn innermost_call(&self) -> Option<FrameId> {
        // SAFETY: the Lua is open and locked, and this is its running thread.
        self.locked(|| {
            unsafe { Stack::new(self, self.running_thread()) }.at_level(0, |it| it.id())
        })?
    }
}
