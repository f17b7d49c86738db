use std::fs;
use std::path::Path;

use crate::list;

/// A change here is a change to a promise: see `docs/stability.md` before `cargo insta review`.
#[test]
fn the_public_api_is_as_promised() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(root.join("snapshots/api"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    for (name, folder) in [
        ("yaga-runtime", "runtime"),
        ("yagagen", "codegen"),
        ("yaga-macros", "derive-macros"),
        ("yaga-idl", "idl-parser"),
    ] {
        let api = list(&root.join(folder), &|path| fs::read_to_string(path).ok());
        settings.bind(|| insta::assert_snapshot!(name, api));
    }
}

const MANIFEST: &str = "[features]\ndefault = []\nlua = [\"dep:mlua\"]\n[dependencies]\n";

const SOURCE: &str = r#"
    pub use door::{Door, Lock, State, open};
    #[doc(hidden)]
    pub mod __private { pub use crate::hinge::*; }
    #[macro_export]
    macro_rules! knock { () => { 1 }; }

    mod door {
        use std::time::Duration;
        /// A door.
        #[derive(Clone)]
        pub struct Door { pub width: u8, secret: u8 }
        #[non_exhaustive]
        pub enum State { Shut, Ajar(f32) }
        pub trait Lock { fn turn(&self) {} }
        pub fn open(wait: Duration) {}
        pub struct Frame;
        macro_rules! from { ($($ty:ty),*) => {$( impl From<$ty> for Door {} )*}; }
        from!(u8);
    }
    #[cfg(feature = "lua")]
    mod lua {
        impl crate::Door { pub fn push(&self) -> u8 { 1 } fn creak() {} }
        impl Default for super::State {}
    }
    mod hinge {
        pub struct Door;
        impl Door { pub fn oil() {} }
        pub trait Swing {}
        impl Swing for crate::Door {}
    }
"#;

/// Whether the list changes when the first `old` becomes `new`.
fn shows(old: &str, new: &str) -> bool {
    assert!(SOURCE.contains(old) || MANIFEST.contains(old), "no `{old}`");
    let listed = |new| {
        list(Path::new(""), &|path| {
            let text = if path.ends_with("lib.rs") {
                SOURCE
            } else {
                MANIFEST
            };
            Some(text.replacen(old, new, 1))
        })
    };
    listed(old) != listed(new)
}

#[test]
fn each_public_change_shows() {
    for (old, new) in [
        ("Door, Lock", "Door, Frame, Lock"),
        (", open}", "}"),
        ("fn creak", "pub fn creak"),
        ("pub fn push", "pub(crate) fn push"),
        ("push(&self)", "push(&mut self)"),
        ("-> u8", "-> u16"),
        ("std::time::Duration", "chrono::Duration"),
        ("width: u8", "width: u16"),
        (", secret: u8", ""),
        ("Shut,", "Shut, Gone,"),
        ("Ajar(f32)", "Ajar(f64)"),
        ("#[non_exhaustive]", ""),
        ("derive(Clone)", "derive(Clone, Copy)"),
        ("turn(&self) {}", "turn(&self);"),
        ("trait Lock", "trait Lock: Send"),
        ("impl Default for super::State {}", ""),
        ("impl Swing for", "impl Drop for"),
        ("from!(u8)", "from!(u8, u16)"),
        ("impl From<$ty>", "impl AsRef<$ty>"),
        ("feature = \"lua\"", "feature = \"rhai\""),
        ("pub use door", "#[cfg(unix)] pub use door"),
        ("() => { 1 };", "() => { 1 }; ($times:expr) => { 2 };"),
        ("#[doc(hidden)]", ""),
        ("lua = [", "luau = ["),
        ("default = []", "default = [\"lua\"]"),
    ] {
        assert!(shows(old, new), "`{old}` to `{new}` went unseen");
    }
}

#[test]
fn no_private_change_shows() {
    for (old, new) in [
        ("/// A door.", "/// A way in."),
        ("secret: u8", "secret: u16, other: u8"),
        ("-> u8 { 1 }", "-> u8 { 2 }"),
        ("push(&self)", "push(\n&self,\n)"),
        ("fn creak()", "fn creak(loudly: bool)"),
        ("pub fn oil()", "pub fn grease()"),
        ("impl Swing for crate::Door {}", ""),
        ("pub struct Frame;", ""),
        ("wait: Duration", "wait: std::time::Duration"),
        ("dep:mlua", "dep:other"),
    ] {
        assert!(!shows(old, new), "`{old}` to `{new}` changed the list");
    }
}
