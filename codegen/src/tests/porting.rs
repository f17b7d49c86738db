//! Overloads, hooks, and the other forms that fit an API to an existing engine.

use super::{check, valid};
use crate::model::{ItemKind, Value};

#[test]
fn overloads_that_scripts_can_tell_apart_get_their_own_rust_names() {
    for [first, second] in [
        ["", "long a"],
        ["long a", "double a"],
        ["long a", "boolean a"],
        ["long a", "any a"],
        ["optional<long> a", "string a"],
        ["sequence<long> a", "sequence<string> a"],
        ["long a", "@rest sequence<long> a"],
    ] {
        let model = valid(format!("void f({first}); void f({second});"));
        let [a, b] = [0, 1].map(|at| &model.items[at].decl.name);
        assert_eq!(a.script, b.script);
        assert_ne!(a.rust, b.rust);
    }
}

#[test]
fn only_trailing_optionals_get_a_default() {
    let model = valid(
        "void f(optional<long> a, long b, optional<long> c, long d = 1, optional<long> e, out long g);",
    );
    let ItemKind::Function(it) = &model.items[0].kind else {
        panic!("no function")
    };
    let implied = it
        .callable
        .params
        .iter()
        .filter(|it| it.is_default_implied && it.default == Some(Value::Null));
    assert_eq!(
        Vec::from_iter(implied.map(|it| &*it.decl.name.script)),
        ["c", "e"]
    );
}

#[test]
fn a_hook_gets_every_argument_and_leaves_load_to_the_host() {
    let model = valid("@script interface K { @optional void load(optional<long> a); };");
    let ItemKind::Script(it) = &model.items[0].kind else {
        panic!("no kind of script")
    };
    let hook = &it.methods[0];
    assert!(hook.callable.is_optional && hook.callable.params[0].default.is_none());
    assert_ne!(hook.decl.name.rust, "load");
}

#[test]
fn a_name_has_at_most_64_overloads() {
    for (start, head, end) in [
        ("", "void f", ""),
        ("class C {", "void f", "};"),
        ("class C {", "C", "};"),
    ] {
        let text = |count| {
            let types = (0..count).map(|it| format!("struct S{it} {{}};"));
            let overloads = (0..count).map(|it| format!("{head}(S{it} a);"));
            format!(
                "{}{start}{}{end}",
                String::from_iter(types),
                String::from_iter(overloads)
            )
        };
        valid(text(64));
        let report = check("m.idl", text(500)).1;
        assert_eq!(report.diagnostics.len(), 1, "{start}{head}");
        assert!(report.render(false).contains("at most 64 overloads"));
    }
}
