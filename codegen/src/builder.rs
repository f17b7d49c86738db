//! The entry point for `build.rs`.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use yaga_idl::{Input, Options};

use crate::model::Model;
use crate::report::Report;
use crate::{backend, check};

/// Generates bindings from IDL files, in a build script.
///
/// ```no_run
/// yagagen::Builder::new()
///     .file("idl/game.idl")
///     .include_dir("idl/common")
///     .define("MAX_PLAYERS", "8")
///     .build();
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "nothing is generated until `build` is called"]
pub struct Builder {
    files: Vec<Input>,
    options: Options,
    out_dir: Option<PathBuf>,
    #[cfg(feature = "stubs")]
    stubs_dir: Option<PathBuf>,
    #[cfg(feature = "stubs")]
    stub_languages: Vec<crate::Language>,
}

impl Builder {
    /// A builder with no files.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an IDL file. All files form one API, and one that several include counts once.
    pub fn file(mut self, path: impl AsRef<Path>) -> Self {
        self.files.push(Input::file(path.as_ref()));
        self
    }

    /// Adds a directory for `#include` to search.
    pub fn include_dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.options.include_dirs.push(dir.as_ref().to_owned());
        self
    }

    /// Defines a macro, as `#define name value` would at the top of each file.
    pub fn define(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.options.defines.push((name.into(), value.into()));
        self
    }

    /// Writes to this directory in place of cargo's `OUT_DIR`.
    pub fn out_dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.out_dir = Some(dir.as_ref().to_owned());
        self
    }

    /// Also writes stubs for script authors' editors, as `yagagen stubs` does. This needs the
    /// feature `stubs`. Give the directory to one builder only, since stubs of other modules are
    /// removed from it. The text of a file such as `game.lua.extra` there is added to `game.lua`.
    ///
    /// ```no_run
    /// yagagen::Builder::new()
    ///     .file("idl/game.idl")
    ///     .stubs("scripts/stubs")
    ///     .stub_language(yagagen::Language::Lua)
    ///     .build();
    /// ```
    #[cfg(feature = "stubs")]
    pub fn stubs(mut self, dir: impl AsRef<Path>) -> Self {
        self.stubs_dir = Some(dir.as_ref().to_owned());
        self
    }

    /// Adds a language for [`stubs`](Self::stubs). With none, it writes those of every language.
    #[cfg(feature = "stubs")]
    pub fn stub_language(mut self, language: crate::Language) -> Self {
        self.stub_languages.push(language);
        self
    }

    /// Generates the bindings. On an error it prints the diagnostics and ends the process with
    /// status 1, which fails the build without a panic's trace.
    pub fn build(self) {
        if let Err(error) = self.try_build() {
            eprintln!("{error}");
            std::process::exit(1);
        }
    }

    /// Generates the bindings, and tells cargo about warnings and about every file that was read.
    /// A file whose content is unchanged is not written again.
    ///
    /// # Errors
    ///
    /// When the IDL is invalid, or a file cannot be read or written.
    pub fn try_build(self) -> Result<(), Error> {
        if self.files.is_empty() {
            return Err(Error::new(
                "there is no IDL file; name one with `Builder::file`",
            ));
        }
        let (model, report) = self.load();
        for path in report.sources.paths() {
            println!("cargo:rerun-if-changed={}", path.display());
        }
        let model = model.ok_or_else(|| Error {
            text: report.render(false).trim_end().to_owned(),
        })?;
        for warning in &report.diagnostics {
            println!("cargo:warning={}", report.summary(warning));
        }
        // The runtime's build script sets these where the linker takes an rpath. Without one, a
        // program built against pyenv's or conda's Python would load the system's.
        for key in ["DEP_YAGA_SHIPPED_PYTHON_LIB_DIR", "DEP_YAGA_PYTHON_LIB_DIR"] {
            if let Some(dir) = env::var_os(key).filter(|it| !it.is_empty()) {
                println!("cargo:rustc-link-arg=-Wl,-rpath,{}", dir.display());
            }
        }
        #[cfg(feature = "stubs")]
        if let Some(dir) = &self.stubs_dir {
            let mut stubs = crate::editor::stubs(&model, &self.stub_languages);
            for path in crate::editor::merge_additions(&mut stubs, dir)? {
                println!("cargo:rerun-if-changed={}", path.display());
            }
            // Cargo is not told about the stubs, or writing them would start the next build.
            stubs.write(dir)?;
        }
        let out_dir = self
            .out_dir
            .or_else(|| env::var_os("OUT_DIR").map(PathBuf::from));
        let outside =
            || Error::new("`OUT_DIR` is not set; outside a build script, call `Builder::out_dir`");
        write(&model, &out_dir.ok_or_else(outside)?)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn input(mut self, input: Input) -> Self {
        self.files.push(input);
        self
    }

    pub(crate) fn load(&self) -> (Option<Model>, Report) {
        load(&self.files, &self.options)
    }
}

/// Reads and checks. There is a model only when there is no error.
pub(crate) fn load(files: &[Input], options: &Options) -> (Option<Model>, Report) {
    let mut parsed = yaga_idl::parse(files, options);
    (check::check(&mut parsed), Report::new(parsed))
}

/// Leaves unchanged files alone, so that cargo does not rebuild what includes them.
fn write(model: &Model, dir: &Path) -> Result<(), Error> {
    let failed =
        |path: &Path, why| Error::new(&format!("cannot write `{}`: {why}", path.display()));
    fs::create_dir_all(dir).map_err(|why| failed(dir, why))?;
    for file in backend::generate(model) {
        let path = dir.join(&file.name);
        if !fs::read(&path).is_ok_and(|old| old == file.text.as_bytes()) {
            fs::write(&path, &file.text).map_err(|why| failed(&path, why))?;
        }
    }
    Ok(())
}

/// Why no bindings were generated. It displays as the diagnostics, ready to print.
pub struct Error {
    text: String,
}

impl Error {
    pub(crate) fn new(message: &str) -> Self {
        Self {
            text: format!("error: {message}"),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The same as `Display`, since `unwrap` and `main` show this one.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Error {}
