//! Doc comments on modules.

use yaga::script_export;

use crate::stage::each;

/// The world.
#[script_export(module = "told")]
mod world {}

/// Its plugin.
#[script_export(module = "told")]
mod plugin {}

#[script_export(module = "told.ai")]
mod ai {
    //! Minds.
}

/// Nothing yet.
#[script_export(module = "told.later")]
mod later {}

#[script_export(module = "told.ai")]
const DEPTH: u8 = 3;

#[test]
fn an_empty_mod_documents_a_module() {
    each(&yaga::module!("told"), |vm| {
        vm.gives(&[("told::ai::DEPTH", "3")]);
        // Only Python shows doc comments to scripts.
        let python = r"docs = told.__doc__, told.ai.__doc__, told.later.__doc__
assert docs == ('The world.\n\nIts plugin.', 'Minds.', 'Nothing yet.'), docs";
        vm.raw("", python, "");
    });
}
