//! Counting and limiting the memory of a Lua that we started.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;

use mlua::Lua;

use crate::lua::prelude::*;
use crate::sys::allocator::{Account, unmetered};
use crate::sys::free_list::FreeList;

/// mlua aborts the process when the system refuses memory, so there is always some limit. It must
/// be well within the address space.
const DEFAULT_MEMORY: usize = if usize::BITS < 64 { 1 << 30 } else { 2 << 30 };

/// The most bytes that a Lua keeps for reuse.
#[inline(always)]
fn most_kept(account: &Account) -> usize {
    (account.ceiling() / 16).min(4 << 20)
}

/// Wraps mlua's allocator, so that Lua's memory and Rust's count towards one limit.
pub(super) struct CountingAllocator {
    allocator: api::lua_Alloc,
    data: *mut c_void,
    account: Arc<Account>,
    free_list: FreeList,
}

impl CountingAllocator {
    /// Gives the blocks that are kept for reuse back to mlua's allocator.
    fn trim(&self) {
        for (block, size) in self.free_list.drain() {
            // SAFETY: that allocator made the block with this size, and Lua has freed it.
            unsafe { (self.allocator)(self.data, block.as_ptr(), size, 0) };
        }
    }
}

// SAFETY: `data` belongs to the Lua that owns this, and is used only by whoever runs that Lua.
unsafe impl Send for CountingAllocator {}

unsafe extern "C" fn allocate(
    counter: *mut c_void,
    block: *mut c_void,
    old: usize,
    new: usize,
) -> *mut c_void {
    // SAFETY: the Lua drops its counter only after it has freed everything.
    let counter = unsafe { &*counter.cast::<CountingAllocator>() };
    let account = &*counter.account;
    match NonNull::new(block) {
        // With no block, Lua passes the type of the object instead of a size.
        None if old != api::LUA_TTHREAD as usize && account.has_room(new) => {
            if let Some(block) = counter.free_list.take(new) {
                account.set_heap(account.heap() + new);
                return block.as_ptr();
            }
        }
        // SAFETY: Lua has finished with the block, which has that size.
        Some(block)
            if new == 0 && unsafe { counter.free_list.keep(block, old, most_kept(account)) } =>
        {
            account.shrink_heap(old);
            return std::ptr::null_mut();
        }
        _ => {}
    }
    // SAFETY: these are Lua's own arguments.
    unsafe { pass_on(counter, block, old, new) }
}

/// # Safety
/// The arguments must be those of a call of the Lua's allocator.
#[inline(never)]
unsafe extern "C" fn pass_on(
    counter: &CountingAllocator,
    block: *mut c_void,
    old: usize,
    new: usize,
) -> *mut c_void {
    let had = if block.is_null() { 0 } else { old };
    if block.is_null() && old == api::LUA_TTHREAD as usize {
        super::alarm::before_new_coroutine();
    }
    if new > had && !counter.account.has_room(new - had) {
        return std::ptr::null_mut();
    }
    // SAFETY: promised by the caller, and that allocator made every block.
    let block = unmetered(|| unsafe { (counter.allocator)(counter.data, block, old, new) });
    if new == 0 || !block.is_null() {
        counter.account.set_heap(counter.account.heap() + new - had);
    }
    block
}

impl Interpreter {
    pub fn counts_allocations(&self) -> bool {
        self.lua.allocator.get().is_some()
    }

    /// Installs the allocator, unless the Lua has closed or already has it.
    pub fn count_allocations(&self) -> Result<()> {
        let is_new = |lua: &Lua| lua.app_data_ref::<Box<CountingAllocator>>().is_none();
        let Some(lua) = self.lua.handle().filter(is_new) else {
            return Ok(());
        };
        // With a limit of its own, mlua expects allocations to fail.
        lua.set_memory_limit(usize::MAX)?;
        let account = Arc::clone(&self.state().limits.account);
        account.set_ceiling(DEFAULT_MEMORY);
        account.set_heap(lua.used_memory());
        let mut data = std::ptr::null_mut();
        // SAFETY: the Lua is open, and this only reads.
        let allocator = unsafe { api::lua_getallocf(self.lua.main, &raw mut data) };
        lua.set_app_data(Box::new(CountingAllocator {
            allocator,
            data,
            account,
            free_list: FreeList::new(),
        }));
        if let Some(counter) = lua.app_data_ref::<Box<CountingAllocator>>() {
            let counter = &raw const **counter;
            self.lua.allocator.set(Some(counter));
            // SAFETY: it passes every request on, and mlua drops it only after closing the Lua.
            unsafe { api::lua_setallocf(self.lua.main, allocate, counter.cast_mut().cast()) };
        }
        Ok(())
    }

    /// Frees the blocks that are kept for reuse.
    pub fn trim_memory(&self) {
        // SAFETY: the Lua, which owns the counter, is open, and this is under its lock.
        self.locked(|| {
            self.lua
                .allocator
                .get()
                .inspect(|it| unsafe { (**it).trim() })
        });
    }

    /// mlua frees its allocator's state only if it finds that allocator in place.
    pub(super) fn restore_allocator(&self) {
        if let Some(lua) = self.lua.handle()
            && let Some(counter) = self.lua.allocator.take()
        {
            // SAFETY: the Lua, which owns the counter, is still open, and this is under its lock.
            lua.exec_raw_lua(|raw| unsafe {
                (*counter).trim();
                api::lua_setallocf(raw.state(), (*counter).allocator, (*counter).data);
            });
            let _ = lua.set_memory_limit(DEFAULT_MEMORY.max(lua.used_memory()));
        }
    }
}
