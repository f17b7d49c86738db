//! Runs the table in `rules.txt`.

use yaga_idl::{Input, Options};

use super::{Change, Verdict, compare};
use crate::builder::load;
use crate::model::Model;

const RULES: &str = include_str!("rules.txt");

fn version(marked: &str, is_new: bool) -> Model {
    let mut pieces = marked.split(['«', '»']);
    let mut text = String::from(pieces.next().unwrap());
    while let Some((choice, rest)) = pieces.next().zip(pieces.next()) {
        let (old, new) = choice.split_once('→').unwrap();
        text.extend([if is_new { new } else { old }, rest]);
    }
    if !text.contains("module m") {
        text = format!("module m {{ {text} }};");
    }
    let input = Input::memory("api.idl", text.replace("\\n", "\n"));
    let (model, report) = load(&[input], &Options::default());
    model.unwrap_or_else(|| panic!("{marked}\n{}", report.render(false)))
}

fn holds(verdict: &str, changes: &[Change], expected: &str) -> bool {
    let says =
        |it: &Change| it.to_string().starts_with(verdict) && it.to_string().contains(expected);
    let breaks = changes.iter().any(|it| it.verdict == Verdict::Breaking);
    match verdict {
        "same" => changes.is_empty(),
        _ => breaks == (verdict == "breaking") && changes.iter().any(says),
    }
}

#[test]
fn every_rule_holds() {
    let (mut failures, mut count) = (String::new(), 0);
    for row in RULES
        .lines()
        .filter(|it| !it.is_empty() && !it.starts_with('#'))
    {
        let (verdict, rest) = row.split_once(' ').unwrap();
        let (idl, expected) = rest.split_once(" => ").unwrap_or((rest, ""));
        let (old, new) = (version(idl, false), version(idl, true));
        assert_eq!(compare(&old, &old), [], "{row}");
        let changes = compare(&old, &new);
        if !holds(verdict, &changes, expected) {
            failures += &format!("{row}\n");
            failures.extend(changes.iter().map(|it| format!("    {it}\n")));
        }
        count += 1;
    }
    assert!(failures.is_empty(), "\n{failures}");
    assert!(count > 100);
}

#[test]
fn a_change_to_a_base_is_listed_once() {
    let idl = "class A { «void f();→» }; class B : A {}; class C : B {};";
    let changes = compare(&version(idl, false), &version(idl, true));
    let lines = Vec::from_iter(changes.iter().map(Change::to_string));
    assert_eq!(lines, ["breaking: m.A.f: method removed"]);
}

#[test]
#[should_panic(expected = "breaks scripts:\nbreaking: api.f: function removed")]
fn a_break_fails_a_test() {
    super::assert_compatible("void f();", "void g();");
}

#[test]
#[should_panic(expected = "the new API is not valid IDL")]
fn invalid_idl_fails_a_test() {
    super::assert_compatible("void f();", "void f()");
}
