//! `require`, of the files that the loader finds.

use crate::backend::Role;
use crate::lua::prelude::*;
use crate::vm::{File, run_module};

impl Stack<'_> {
    fn push_searchers(self) -> Result<bool> {
        self.push_loaded()?;
        Ok(self.get_field(-1, "package")? == api::LUA_TTABLE
            && self.get_field(-1, "searchers")? == api::LUA_TTABLE)
    }

    /// Makes `require` ask the loader, after `package.preload` and before anything else.
    pub fn add_searcher(self) -> Result<()> {
        if !self.push_searchers()? {
            return Ok(());
        }
        let (searchers, count) = (self.top(), self.raw_len(-1) as i64);
        for position in (2..=count).rev() {
            self.raw_get_at(searchers, position);
            self.raw_set_at(searchers, position + 1)?;
        }
        self.push_function(0, |stack| stack.find_module())?;
        self.vm().searcher.set(self.address(-1));
        self.raw_set_at(searchers, (count + 1).min(2))
    }

    /// Undoes [`add_searcher`](Self::add_searcher), for a Lua that outlives its VM.
    pub fn remove_searcher(self) -> Result<()> {
        let own = self.vm().searcher.get();
        if !self.push_searchers()? {
            return Ok(());
        }
        let (searchers, count, mut found) = (self.top(), self.raw_len(-1) as i64, false);
        for position in 1..=count {
            self.raw_get_at(searchers, position);
            found |= self.address(-1) == own;
            self.pop(1);
            self.raw_get_at(searchers, position + i64::from(found));
            self.raw_set_at(searchers, position)?;
        }
        Ok(())
    }

    /// An entry of `package.searchers`.
    fn find_module(self) -> Result<c_int> {
        let Some(name) = &self.text(1) else {
            return Ok(0);
        };
        let search = &self.state().loader.search;
        match search.find_module(Language::Lua, name, &search.module_folders(None))? {
            Ok(file) => {
                self.push_text(&file.name())?;
                self.push_bytes(&file.bytes)?;
                self.push_text(name)?;
                self.push_function(3, |stack| stack.run_found())?;
                self.push_text(&file.name()).map(|()| 2)
            }
            Err(tried) if tried.is_empty() => Ok(0),
            Err(tried) => self.push_text(&tried.join("\n\t")).map(|()| 1),
        }
    }

    /// The loader that [`find_module`](Self::find_module) returns.
    fn run_found(self) -> Result<c_int> {
        let text = |number| self.text(upvalue(number)).unwrap_or_default();
        let (path, name) = (&*text(1), &*text(3));
        let file = File {
            path: path.into(),
            bytes: self.bytes(upvalue(2)).unwrap_or_default(),
        };
        let new_scope = |_| self.new_scope(Role::Module, Some((name, path)));
        let scope = run_module(&(self.vm().rc() as _), file, new_scope, None);
        let scope = scope.map_err(|error| self.keep_origin(error))?;
        self.call_helper_on("finish_module", &[scope.token])?;
        Ok(1)
    }

    /// Gives a syntax error a value, or it would be blamed on the line that called `require`.
    fn keep_origin(self, error: Error) -> Error {
        if error.kind() != ErrorKind::Syntax || error.value().is_some() {
            return error;
        }
        let text = self.push_text(&error.to_string());
        match text.and_then(|()| self.pin_top()) {
            Ok(text) => error.raised_as(text),
            Err(_) => error,
        }
    }

    /// Whether a file gave the module `name`, so that a native one may take its place.
    pub fn is_script_module(self, name: &str) -> Result<bool> {
        self.call_helper("is_script_module", || self.push_text(name))?;
        Ok((self.is_true(-1), self.pop(1)).0)
    }
}
