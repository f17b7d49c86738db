//! The comparison, for a project's own tests.

use yaga_idl::{Input, Options};

use super::{Verdict, compare};
use crate::builder::load;

/// Fails a test when scripts written for the IDL `old` could break on `new`.
///
/// It judges as `yagagen diff` does, and needs the feature `review`. Usually `old` is the API as
/// it was released, and `new` is `module.api()`.
///
/// ```
/// let released = "module game { void heal(int32_t amount); };";
/// yagagen::assert_compatible(released, "module game { void heal(int32_t amount = 1); };");
/// ```
///
/// # Panics
///
/// With the list of breaking changes, or with the diagnostics if either text is not valid IDL.
#[track_caller]
pub fn assert_compatible(old: &str, new: &str) {
    let read = |side: &str, text: &str| {
        // One file name, since it names the module of declarations that are in none.
        let (model, report) = load(&[Input::memory("api.idl", text)], &Options::default());
        model.ok_or_else(|| format!("the {side} API is not valid IDL:\n{}", report.render(false)))
    };
    let changes = match read("old", old).and_then(|old| Ok(compare(&old, &read("new", new)?))) {
        Ok(changes) => changes,
        Err(diagnostics) => panic!("{diagnostics}"),
    };
    let breaks = changes.iter().filter(|it| it.verdict == Verdict::Breaking);
    let breaks = String::from_iter(breaks.map(|it| format!("\n{it}")));
    assert!(breaks.is_empty(), "the new API breaks scripts:{breaks}");
}
