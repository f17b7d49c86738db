//! Bytecode for shipping, wrapped so that a wrong or damaged file never reaches an interpreter.
//!
//! A file is [`MAGIC`], the CRC-32 of the rest in four little-endian bytes, a line that names the
//! interpreter, and the bytecode.

use std::path::Path;

use super::File;
use super::search::unreadable;
use crate::backend::{Backend, SourceText};
use crate::vm::enter;
use crate::{Result, Vm};

/// No language lets a script start with an escape.
const MAGIC: &[u8] = b"\x1bYaga";

/// Changes when the runtime compiles the same text to code that an older one would misuse.
const FORMAT: u32 = 2;

fn version(vm: &dyn Backend) -> Result<String> {
    let interpreter = vm.scripts().bytecode_version()?;
    Ok(format!("{interpreter} (format {FORMAT})"))
}

/// The bytecode in `file`, or `None` if it is source text.
pub(super) fn open<'a>(vm: &dyn Backend, file: &'a File) -> Result<Option<&'a [u8]>> {
    let refuse = |why: &str| unreadable(&file.path, why);
    let Some(rest) = file.bytes.strip_prefix(MAGIC) else {
        return match file.bytes[..] {
            [0x1b, b'L', b'u', b'a', ..] | [_, 0x0d | 0x0e, b'\r', b'\n', 0..=3, 0, 0, 0, ..] => {
                Err(refuse("it is bytecode that `Vm::precompile` did not make"))
            }
            [0x1b, ..] => Err(refuse("it is a damaged precompiled script")),
            _ => Ok(None),
        };
    };
    if vm.state().limits.sandboxed.get() {
        return Err(refuse(
            "it is precompiled, and a sandbox loads only source text",
        ));
    }
    if !vm.state().loader.allows_precompiled.get() {
        return Err(refuse(
            "it is precompiled, and the host has not called `Vm::allow_precompiled`",
        ));
    }
    let (made_by, bytecode) = rest
        .split_first_chunk()
        .filter(|(sum, rest)| u32::from_le_bytes(**sum) == crc32fast::hash(rest))
        .and_then(|(_, rest)| Some(rest.split_at(rest.iter().position(|&it| it == b'\n')?)))
        .ok_or_else(|| refuse("it is a damaged precompiled script"))?;
    let (made_by, own) = (String::from_utf8_lossy(made_by), version(vm)?);
    if made_by != own {
        return Err(refuse(&format!(
            "it was precompiled for {made_by}, and this is {own}"
        )));
    }
    Ok(Some(&bytecode[1..]))
}

impl Vm {
    /// Compiles a Lua or Python file without running it. Ship the result under the file's own
    /// name, and call [`allow_precompiled`](Self::allow_precompiled) in the game.
    ///
    /// # Errors
    /// If the file cannot be read or does not compile, and always for Rhai.
    pub fn precompile(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        let (vm, path) = (self.backend(), path.as_ref());
        let file = self.loader().search.find(path)?;
        if file.bytes.starts_with(MAGIC) {
            return Err(unreadable(&file.path, "it is already precompiled"));
        }
        let source = SourceText::new(&file.name(), &file.bytes)?;
        // The name ships, so it is the one given and not this machine's search path.
        let name = path.to_string_lossy();
        let rest = enter(vm, || {
            let line = format!("{}\n", version(&**vm)?);
            Ok([line.into_bytes(), vm.scripts().precompile(&name, &source)?].concat())
        })?;
        Ok([MAGIC, &crc32fast::hash(&rest).to_le_bytes(), &rest].concat())
    }

    /// Accepts what [`precompile`](Self::precompile) made wherever a script file is read.
    ///
    /// Accidental damage is an error, but bytecode that was crafted can crash the host. Call this
    /// only if you trust everyone who can write to the search path. A sandbox refuses them even so.
    pub fn allow_precompiled(&self) {
        self.loader().allows_precompiled.set(true);
    }
}
