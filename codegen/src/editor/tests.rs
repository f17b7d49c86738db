//! Tests of the text. `tests/stubs/run` gives it to the real tools.

#![cfg(feature = "cli")]

use std::path::Path;

use yaga_idl::{Input, Options};

use super::{Language, reference, stubs};
use crate::backend::File;
use crate::builder::load;
use crate::canonical;
use crate::model::Model;

fn model(input: Input) -> Model {
    let (model, report) = load(&[input], &Options::default());
    model.unwrap_or_else(|| panic!("{}", report.render(false)))
}

fn repository(path: &str) -> Input {
    Input::file(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path))
}

/// The files that depend on the API, each behind its name.
fn joined(files: Vec<File>) -> String {
    let is_fixed = |name: &str| name.starts_with("yaga.") || name.starts_with("src/yaga/");
    let files = files.into_iter().filter(|it| !is_fixed(&it.name));
    files
        .map(|it| format!("==== {} ====\n{}\n", it.name, it.text))
        .collect()
}

#[test]
fn the_files_match_their_snapshots() {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("../../../snapshots/stubs");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let _bound = settings.bind_to_scope();
    for (name, path) in [
        ("sample", "codegen/src/editor/sample.idl"),
        ("text", "tests/stubs/text.idl"),
        ("port", "tests/conformance/port.idl"),
    ] {
        let model = model(repository(path));
        for language in Language::ALL {
            let name = format!("{name}_{language:?}").to_lowercase();
            insta::assert_snapshot!(name, joined(stubs(&model, &[language]).files));
        }
        let book = joined(reference(&model, "A \"title\"").files);
        insta::assert_snapshot!(format!("{name}_reference"), book);
    }
}

#[test]
fn an_idl_and_its_canonical_form_give_the_same_files() {
    let everything =
        |model: &Model| joined(stubs(model, &[]).files) + &joined(reference(model, "").files);
    for path in [
        "codegen/src/editor/sample.idl",
        "tests/conformance/cards.idl",
        "tests/conformance/extras.idl",
        "tests/corpus/awkward/casing.idl",
        "tests/corpus/awkward/keywords.idl",
        "tests/corpus/awkward/shadowing.idl",
        "tests/corpus/awkward/shapes.idl",
        "examples/playground/engine.idl",
        "tests/stubs/hiding.idl",
        "tests/stubs/mixed.idl",
        "tests/stubs/porting.idl",
        "tests/conformance/port.idl",
        "tests/stubs/text.idl",
    ] {
        let written = model(repository(path));
        let read_back = model(Input::memory("api.idl", canonical::text(&written)));
        let (written, read_back) = (everything(&written), everything(&read_back));
        for (a, b) in written.lines().zip(read_back.lines()) {
            assert_eq!(a, b, "{path}");
        }
        assert_eq!(written.len(), read_back.len(), "{path}");
    }
}

#[test]
fn no_two_pages_differ_only_in_case() {
    let text = "module m { struct a {}; struct A {}; struct index {}; }; module M_ {};
                module n { module x {}; module X {}; };";
    let files = reference(&model(Input::memory("m.idl", text)), "").files;
    let names: std::collections::HashSet<_> =
        files.iter().map(|it| it.name.to_lowercase()).collect();
    assert_eq!(names.len(), files.len());
}
