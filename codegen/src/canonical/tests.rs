//! Canonical IDL reads back to itself, and says nothing that scripts cannot see.

use std::path::{Path, PathBuf};
use std::{env, fs};

use yaga_idl::outline::{Node, print};
use yaga_idl::{Input, Options};

use super::{Outliner, text};
use crate::builder::load;
use crate::model::Model;

fn read(idl: &str) -> Model {
    let (model, report) = load(&[Input::memory("api.idl", idl)], &Options::default());
    assert_eq!(report.render(false), "", "in\n{idl}");
    model.unwrap()
}

fn check_round_trip(model: &Model) {
    let first = text(model);
    let again = read(&first);
    assert_eq!(text(&again), first);
    assert_eq!(crate::diff::compare(model, &again), []);
    for &root in &model.roots {
        let tree = Outliner::new(model, None).module(root);
        let stored = Node::decode(&tree.encode()).unwrap();
        assert_eq!(print(&stored), print(&tree));
    }
}

/// Returns how many of the files are valid.
fn check_files(files: impl IntoIterator<Item = (PathBuf, PathBuf)>) -> usize {
    let models = files.into_iter().filter_map(|(file, include_dir)| {
        println!("{}", file.display());
        let mut options = Options::default();
        options.include_dirs.push(include_dir);
        load(&[Input::file(file)], &options).0
    });
    models.map(|it| check_round_trip(&it)).count()
}

fn idl_under(dir: &Path) -> Vec<PathBuf> {
    let is_source = |it: &PathBuf| {
        !["target", ".git", "invalid"]
            .iter()
            .any(|name| it.ends_with(name))
    };
    let entries = fs::read_dir(dir).unwrap().map(|it| it.unwrap().path());
    let found = entries.filter(is_source).flat_map(|it| match it.is_dir() {
        true => idl_under(&it),
        false => vec![it],
    });
    found
        .filter(|it| it.extension().is_some_and(|it| it == "idl"))
        .collect()
}

#[test]
fn every_idl_in_the_repository_reads_back() {
    let files = idl_under(Path::new("..")).into_iter();
    assert!(check_files(files.map(|it| (it, ".".into()))) >= 12);
}

#[test]
fn the_corpus_reads_back() {
    let Some(folder) = env::var_os("YAGA_CORPUS").filter(|it| !it.is_empty()) else {
        return;
    };
    let manifest = fs::read_to_string(Path::new(&folder).join("MANIFEST.tsv")).unwrap();
    let files = Vec::from_iter(manifest.lines().skip(1).map(|line| {
        let mut paths = line.split('\t').map(|it| Path::new(&folder).join(it));
        (paths.next().unwrap(), paths.next().unwrap())
    }));
    let total = files.len();
    assert_eq!(check_files(files), total);
}

#[test]
fn awkward_input_matches_its_snapshot() {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("../../../snapshots/canonical");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let canonical = text(&read(include_str!("awkward.idl")));
    settings.bind(|| insta::assert_snapshot!("awkward", canonical));
}

#[test]
fn what_scripts_cannot_see_leaves_no_trace() {
    let plain = "module m {
        class C { long a; long b; long f(long x); void g(); };
        bitmask F { A };
        @opaque struct Id {};
        struct S { optional<S> next; sequence<octet> data; };
    };";
    let dressed = r#"module m {
        typedef long Count;
        @opaque struct Id { uint64_t index; };
        @rust("x::S") struct S { @external optional<S> next; sequence<uint8> data; };
        @bit_bound(8) bitmask F { @position(0) A };
    };
    module m {
        @name("C") class Other {
            @reentrant @context(Scene) void g();
            @rust("h") Count f(in int32_t x) const;
            @computed Count b;
            @lent Count a;
        };
    };"#;
    assert_eq!(text(&read(dressed)), text(&read(plain)));
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn any_text_survives(letters in proptest::collection::vec(proptest::char::any(), 0..24)) {
        use crate::model::{ItemKind, Value};

        let given = String::from_iter(letters);
        let mut model = read(r#"const string S = "";"#);
        let item = &mut model.items[0];
        item.decl.doc = given.replace(|it: char| it.is_control() || it > '\u{2000}', "\n");
        let ItemKind::Const { value, .. } = &mut item.kind else { unreachable!() };
        *value = Value::String(given.clone());
        check_round_trip(&model);
        let again = read(&text(&model));
        assert!(matches!(&again.items[0].kind, ItemKind::Const { value: Value::String(it), .. } if *it == given));
    }
}

#[test]
fn each_porting_form_is_printed() {
    let printed = text(&read(include_str!("../../../tests/conformance/port.idl")));
    for line in [
        "@script interface Pilot {",
        "@optional void on_hit();",
        "@plain struct Options {",
        "@required_fields struct Point {",
        "@copied sequence<int32_t> cargo;",
        "@async int32_t tide(int32_t height);",
        "Ship();",
        "Ship(string name);",
        "string dock(string bay, optional<int32_t> berth);",
    ] {
        assert!(
            printed.lines().any(|it| it.trim() == line),
            "{line}\n{printed}"
        );
    }
    assert_eq!(printed.matches("string kind(").count(), 6);
}

#[test]
fn bits_must_fit_an_integer() {
    for (field, cause) in [
        ("@bits(3) float x;", "only an integer can have `@bits`"),
        ("@bits(9) uint8 x;", "must be from 1 to 8"),
        ("@bits(2) uint8 x = 4;", "out of range"),
    ] {
        let input = Input::memory("api.idl", format!("struct S {{ {field} }};"));
        let (model, report) = load(&[input], &Options::default());
        assert!(
            model.is_none() && report.render(false).contains(cause),
            "{field}"
        );
    }
}
