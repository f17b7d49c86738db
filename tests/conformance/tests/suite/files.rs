//! A folder of script files for one case.

use std::fs;
use std::path::PathBuf;

use yaga::{Result, Script, Vm};

use super::stage::Stage;

pub struct Folder {
    pub path: PathBuf,
    extension: &'static str,
}

impl Folder {
    /// An empty folder, with a space in its path, that no other case uses.
    pub fn new(vm: &Vm) -> Result<Self> {
        let (case, extension) = (
            crate::CASE.with_borrow(String::clone),
            vm.language().extension(),
        );
        let case = case.replace("::", " ");
        let path = crate::scratch()?.join(extension).join(case);
        if path.exists() {
            fs::remove_dir_all(&path)?;
        }
        fs::create_dir_all(&path)?;
        Ok(Self { path, extension })
    }

    /// The same, as the whole search path.
    pub fn searched(vm: &Vm) -> Result<Self> {
        let folder = Self::new(vm)?;
        vm.set_search_path([&folder.path]);
        Ok(folder)
    }

    pub fn name(&self, stem: &str) -> String {
        format!("{stem}.{}", self.extension)
    }

    pub fn write(&self, stem: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let file = self.path.join(self.name(stem));
        fs::create_dir_all(file.parent().unwrap())?;
        fs::write(&file, content)?;
        Ok(file)
    }
}

/// Calls a hook that takes nothing.
pub fn call<R: 'static>(script: &Script, hook: &str) -> Result<R> {
    script.function::<(), R>(hook)?.expect(hook).call(())
}

/// A module whose `answer()` gives `value`.
pub fn answering(vm: &Stage, value: &str) -> String {
    let text = vm.pick(
        "local M = {}\nfunction M.answer() return VALUE end\nreturn M\n",
        "def answer():\n    return VALUE\n",
        "fn answer() { VALUE }\n",
    );
    text.replace("VALUE", value)
}

/// Code that imports the module `name`, which has `/` between its parts, as `lib`.
pub fn importing(vm: &Stage, name: &str) -> String {
    let dotted = name.replace('/', ".");
    vm.pick(
        format!("lib = require '{dotted}'\n"),
        format!("import {dotted} as lib\n"),
        format!("import \"{name}\" as lib;\n"),
    )
}

/// Imports a module, and gives its `answer()`.
pub fn answer_of(vm: &Stage, name: &str) -> Result<String> {
    vm.run(&importing(vm, name))?;
    vm.eval(vm.pick("lib.answer()", "lib.answer()", "lib::answer()"))
}
