//! What the IDL of other tools means: CORBA's value types and names, ROS 2's output, DDS's limits.

use super::{check, valid};
use crate::canonical::text;

/// Checks that `written` is valid, and that scripts see it as they see `plain`.
#[track_caller]
fn means(written: &str, plain: &str) {
    let [written, plain] = [written, plain].map(|idl| {
        let (model, report) = check("test.idl", idl);
        text(&model.unwrap_or_else(|| panic!("{}", report.render(false))))
    });
    assert_eq!(written, plain);
}

#[test]
fn a_value_type_with_only_state_is_a_struct() {
    means(
        "valuetype Link; valuetype Link { public Link next; private long n; factory make(in long n); };",
        "struct Link { optional<Link> next; long n; };",
    );
    means(
        "valuetype A : ValueBase { public long a; init(in long a); }; typedef A Old;
         eventtype B : truncatable Old { public struct Part { long n; } part; };",
        "struct A { long a; }; typedef A Old; struct B : A { struct Part { long n; }; Part part; };",
    );
}

#[test]
fn value_types_that_inheritance_connects_to_behaviour_are_interfaces() {
    means(
        "valuetype A { public long a; private long hidden; }; typedef A Old; valuetype B : Old { void f(); };",
        "interface A { attribute long a; }; typedef A Old; interface B : A { void f(); };",
    );
    means(
        "abstract valuetype A; interface I {}; valuetype B : A {}; custom valuetype C supports I {};",
        "interface A {}; interface I {}; interface B : A {}; interface C : I {};",
    );
    means(
        "valuetype A : CORBA::CustomMarshal {};",
        "module CORBA { interface CustomMarshal {}; }; interface A : CORBA::CustomMarshal {};",
    );
}

#[test]
fn a_value_box_may_declare_its_content() {
    means(
        "valuetype A struct S { long n; }; valuetype B enum E { X }; void f(A a, B b);",
        "struct S { long n; }; enum E { X }; void f(optional<S> a, optional<E> b);",
    );
}

#[test]
fn fixed_is_a_double() {
    means(
        "const fixed RATE = 1.5d; fixed<9, 2> price();",
        "const double RATE = 1.5; double price();",
    );
}

#[test]
fn what_has_no_meaning_is_left_out_unless_it_is_used() {
    means(
        "component C; component C { provides I port; }; home H manages C {}; interface I {};",
        "interface I {};",
    );
}

#[test]
fn only_the_corba_names_that_are_used_join_the_api() {
    means(
        "CORBA::OctetSeq f(CORBA::InterfaceDef d) raises (CORBA::TIMEOUT);",
        "module CORBA {
             enum CompletionStatus { COMPLETED_YES, COMPLETED_NO, COMPLETED_MAYBE };
             exception TIMEOUT { uint32 minor; CompletionStatus completed; };
         };
         sequence<octet> f(object d) raises (CORBA::TIMEOUT);",
    );
    let own = "module org { module CORBA { struct Current {}; }; void f(CORBA::Current c); };";
    assert_eq!(valid(own).roots.len(), 1);
}

#[test]
fn the_built_in_corba_names_are_no_file_for_cargo_to_watch() {
    let (model, report) = check("test.idl", "interface I : CORBA::PolicyCurrent {};");
    assert!(model.is_some());
    assert_eq!(report.sources.paths().count(), 0);
}

#[test]
fn a_keyword_is_a_name_where_nothing_else_could_stand() {
    means(
        "module interface { enum E { default, in }; struct S { string string; float float[2]; interface::E case = E::in; }; };
         void switch(long in, out long out);",
        "module _interface { enum E { _default, _in }; struct S { string _string; float _float[2]; E _case = _in; }; };
         void _switch(long _in, out long _out);",
    );
}

#[test]
fn numbers_that_are_not_finite_have_several_spellings() {
    means(
        r#"struct S { @default(value=NaN) float a; @default(value="(nan, -inf)") double b[2]; double c = Infinity; };"#,
        "struct S { float a = nan; double b[2] = {nan, -inf}; double c = inf; };",
    );
    means(
        "const double inf = 3; const double X = inf;",
        "const double inf = 3; const double X = 3;",
    );
}

#[test]
fn limits_are_read_as_other_tools_write_them() {
    means(
        r#"struct S { @range(min="1", max=10.0) long a; @min(value=-1) @max(256) octet b; };"#,
        "struct S { @range(1, 10) long a = 1; @range(min = 0, max = 255) octet b; };",
    );
    means(
        "@min(0) typedef long Count; @max(9) iterator<Count> f(@max(1) map<long, optional<float>> m);",
        "iterator<@range(0, 9) long> f(map<long, optional<@max(1) float>> m);",
    );
}
