use std::fs;
use std::path::Path;

use super::python::merge;
use crate::{Language, write_stubs};

const API: &str = "module game { struct Vec2 { float x; }; };";

fn read(dir: &Path, name: &str) -> String {
    fs::read_to_string(dir.join(name)).unwrap()
}

#[test]
fn an_addition_is_in_each_new_version_of_its_stub() {
    let temporary = tempfile::tempdir().unwrap();
    let dir = temporary.path();
    write_stubs(API, dir, &[]).unwrap();
    let additions = [
        ("game.lua", "function game.roll() end", "\n\nreturn game\n"),
        ("game.pyi", "def roll() -> int: ...", "\n"),
        ("game.d.rhai", "fn roll() -> int;", "\n"),
    ];
    for (name, text, _) in additions {
        fs::write(
            dir.join(format!("{name}.extra")),
            format!("\u{feff}{text}\r\n"),
        )
        .unwrap();
    }
    let changed = write_stubs(API, dir, &[]).unwrap();
    assert_eq!(changed, additions.map(|it| dir.join(it.0)));
    assert!(write_stubs(API, dir, &[]).unwrap().is_empty());
    write_stubs("module game { void heal(); };", dir, &[]).unwrap();
    for (name, text, end) in additions {
        let stub = read(dir, name);
        assert!(
            stub.contains("heal") && stub.ends_with(&format!("\n{text}{end}")),
            "{stub}"
        );
    }
}

#[test]
fn an_addition_with_no_stub_is_an_error_in_its_own_language() {
    let temporary = tempfile::tempdir().unwrap();
    let dir = temporary.path();
    fs::write(dir.join("gmae.pyi.extra"), "x: int").unwrap();
    let error = write_stubs(API, dir, &[]).unwrap_err().to_string();
    assert!(error.contains("the API has no `gmae.pyi`"), "{error}");
    assert!(!dir.join("game.lua").exists());
    write_stubs(API, dir, &[Language::Lua]).unwrap();
    assert_eq!(read(dir, "gmae.pyi.extra"), "x: int");
}

#[test]
fn members_go_into_the_class_of_their_name() {
    let stub = "@final\nclass A(Value):\n    class B(Value): ...\n    x: int\n\nclass C(Value): ...\n\ny: int\n";
    let addition = "import os\nclass A:  # ours\n\tclass B:\n\t\tz: int\n# Of A.\n\tdef f(\nself): ...\n\
                    class C:\n  w: int\n# New.\n@final\nclass D: ...\n";
    let merged = "@final\nclass A(Value):\n    class B(Value):\n        # Added.\n        z: int\n    x: int\n\n    \
                  # Added.\n    # Of A.\n    def f(\n    self): ...\n\nclass C(Value):\n    # Added.\n    w: int\n\n\
                  y: int\n\n# Added.\nimport os\n# New.\n@final\nclass D: ...\n";
    assert_eq!(merge(stub, addition, "Added.").unwrap(), merged);
}

#[test]
fn a_class_in_a_docstring_is_text() {
    let text = "\"\"\"It's (\\\"\"\"\nclass A:\n\"\"\"\n";
    let merged = merge(
        &format!("{text}class A(Value): ...\n"),
        &format!("{text}class A:\n    x: int\n"),
        "Added.",
    );
    let class = "class A(Value):\n    # Added.\n    x: int\n";
    assert_eq!(merged.unwrap(), format!("{text}{class}\n# Added.\n{text}"));
}

#[test]
fn a_generated_class_takes_no_bases_or_decorators() {
    for addition in [
        "class A(B):\n    x: int\n",
        "@final\nclass A:\n    x: int\n",
        "class A: x: int\n",
    ] {
        let error = merge("class A(Value): ...\n", addition, "").unwrap_err();
        assert!(error.contains("write only `class A:`"), "{error}");
    }
}
