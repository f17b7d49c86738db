//! Where a new project finds yagagen's crates.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use super::Refusal;
use super::folder::resolve;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const EITHER: &str = "pass `--git URL` for yagagen's repository, or `--path CHECKOUT` for a copy \
    of it on this machine";

/// Each package, and its directory in a checkout.
pub(super) const CRATES: [(&str, &str); 4] = [
    ("yaga-idl", "idl-parser"),
    ("yaga-macros", "derive-macros"),
    ("yaga-runtime", "runtime"),
    ("yagagen", "codegen"),
];

/// A path in here is as the project's manifest has it.
pub(super) enum Source {
    Git {
        url: String,
        rev: Option<String>,
    },
    Checkout(String),
    /// A directory with what `cargo package` made, unpacked.
    Packages(String),
    /// The default registry, or the source that cargo's configuration puts in its place.
    Registry,
}

impl Source {
    pub fn git(url: &str) -> Result<Self, Refusal> {
        let is_scheme = |it: &str| {
            it.starts_with(|it: char| it.is_ascii_alphabetic())
                && (it.chars()).all(|it| it.is_ascii_alphanumeric() || "+-.".contains(it))
        };
        let parts = url.split_once("://");
        if parts.is_some_and(|(scheme, rest)| is_scheme(scheme) && !rest.is_empty()) {
            let url = url.to_owned();
            return Ok(Self::Git { url, rev: None });
        }
        let help = match url.split_once(':') {
            _ if Path::new(url).is_dir() => "for a directory, pass `--path`".to_owned(),
            Some((host, path)) if host.contains('@') && !host.contains('/') => {
                format!(
                    "write it as `ssh://{host}/{}`",
                    path.trim_start_matches('/')
                )
            }
            _ => "a URL starts with `https://`, `ssh://` or `file://`".to_owned(),
        };
        let message = format!("`{url}` is not a URL that cargo accepts");
        Err(Refusal::new(message, help))
    }

    /// A relative path stays relative, so that the two directories can move together.
    pub fn path(given: &Path, project: &Path) -> Result<Self, Refusal> {
        let shown = given.display();
        let help = "pass the top directory of yagagen's repository, which has `codegen` and \
            `runtime`, or one in which its four packages are unpacked";
        let dir = resolve(given).and_then(|it| fs::read_dir(&it).map(|_| it));
        let dir = dir.map_err(|why| Refusal::new(format!("cannot read `{shown}`: {why}"), help))?;
        let Some(kind) = Self::kind_of(&dir) else {
            let message = format!("`{shown}` is not a checkout of yagagen");
            let above = dir.ancestors().find(|it| Self::kind_of(it).is_some());
            let above = above.map(|it| format!("did you mean `{}`?", it.display()));
            return Err(Refusal::new(message, above.as_deref().unwrap_or(help)));
        };
        let relative = given.is_relative().then(|| relative(project, &dir));
        let written = relative.flatten().unwrap_or(dir);
        let written = written.into_os_string().into_string().map_err(|_| {
            let message = format!("the path of `{shown}` is not UTF-8, as Cargo.toml must be");
            Refusal::new(message, "rename the directory, or pass `--git URL`")
        })?;
        Ok(kind(written))
    }

    /// Where this program came from.
    pub fn installed() -> Result<Self, Refusal> {
        if let Some(source) = install_record().as_deref().and_then(Self::recorded) {
            return Ok(source);
        }
        let built_in = Path::new(env!("CARGO_MANIFEST_DIR"));
        let dir = built_in.parent().unwrap_or(built_in);
        // Cargo marks the copies in its own cache, which it may delete.
        let is_cached = [built_in, dir]
            .iter()
            .any(|it| it.join(".cargo-ok").exists());
        match Self::path(dir, dir) {
            Ok(source) if !is_cached => Ok(source),
            _ => Err(Refusal::new(
                format!(
                    "cannot tell where the project should take yagagen from: this command was \
                    built in `{}`, which is not a checkout that it can use",
                    dir.display()
                ),
                EITHER,
            )),
        }
    }

    /// From cargo's name for a source, such as `git+URL?branch=main#COMMIT`.
    fn recorded(id: &str) -> Option<Self> {
        if id.starts_with("registry+") && id.ends_with("/rust-lang/crates.io-index") {
            return Some(Self::Registry);
        }
        let (url, rev) = id.strip_prefix("git+")?.rsplit_once('#')?;
        let url = url.split_once('?').map_or(url, |it| it.0).to_owned();
        // This commit, since the templates are those of this commit.
        let rev = Some(rev.to_owned());
        Some(Self::Git { url, rev })
    }

    fn kind_of(dir: &Path) -> Option<fn(String) -> Self> {
        let has = |folder: &str, name: &str| {
            let manifest = fs::read_to_string(dir.join(folder).join("Cargo.toml"));
            manifest.is_ok_and(|it| it.contains(&format!("name = \"{name}\"")))
        };
        if CRATES.iter().all(|(name, folder)| has(folder, name)) {
            Some(Self::Checkout)
        } else if CRATES.iter().all(|(name, _)| has(&unpacked(name), name)) {
            Some(Self::Packages)
        } else {
            None
        }
    }

    /// The TOML keys that locate one of the [`CRATES`].
    pub fn keys(&self, name: &str) -> String {
        match self {
            Self::Git { url, rev: None } => format!("git = {}", quoted(url)),
            Self::Git {
                url,
                rev: Some(rev),
            } => format!("git = {}, rev = {}", quoted(url), quoted(rev)),
            Self::Checkout(dir) => {
                let found = CRATES.iter().find(|it| it.0 == name);
                path_key(dir, found.expect("it is one of our crates").1)
            }
            Self::Packages(_) | Self::Registry => format!("version = \"{VERSION}\""),
        }
    }

    /// The lines of `[patch.crates-io]`. A package asks for the others by version alone.
    pub fn patches(&self) -> Vec<String> {
        let Self::Packages(dir) = self else {
            return Vec::new();
        };
        let line = |(name, _)| format!("{name} = {{ {} }}", path_key(dir, &unpacked(name)));
        CRATES.map(line).into()
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Git { url, .. } => write!(f, "`{url}`"),
            Self::Checkout(dir) => write!(f, "the checkout `{dir}`"),
            Self::Packages(dir) => write!(f, "the packages in `{dir}`"),
            Self::Registry => f.write_str("the registry that this command was installed from"),
        }
    }
}

/// The source that `cargo install` noted for this program, beside the `bin` that holds it.
fn install_record() -> Option<String> {
    let program = env::current_exe().and_then(|it| resolve(&it)).ok()?;
    let record = fs::read(program.parent()?.parent()?.join(".crates2.json")).ok()?;
    let record: serde_json::Value = serde_json::from_slice(&record).ok()?;
    let start = format!("yagagen {VERSION} (");
    let mut installs = record.get("installs")?.as_object()?.keys();
    installs.find_map(|it| Some(it.strip_prefix(&start)?.strip_suffix(')')?.to_owned()))
}

fn unpacked(name: &str) -> String {
    format!("{name}-{VERSION}")
}

fn path_key(dir: &str, folder: &str) -> String {
    format!("path = {}", quoted(&format!("{dir}/{folder}")))
}

/// The way between two resolved directories. There is none between two of Windows' drives.
fn relative(from: &Path, to: &Path) -> Option<PathBuf> {
    let (steps, shared) = (from.ancestors().enumerate()).find(|(_, it)| to.starts_with(it))?;
    let down = to.strip_prefix(shared).ok()?.iter();
    Some(
        std::iter::repeat_n("..".as_ref(), steps)
            .chain(down)
            .collect(),
    )
}

/// A TOML string. Its escapes include JSON's, and it wants one for DEL too.
fn quoted(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    json.replace('\x7f', "\\u007f")
}
