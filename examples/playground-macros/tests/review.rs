//! A change to what scripts see fails here, until `cargo insta review` accepts it.

#[test]
fn script_api() {
    insta::assert_snapshot!(playground_macros::api());
}

/// Accepting a snapshot cannot silence this one. A game would name the API of its last release.
#[test]
fn existing_scripts_still_work() {
    let released = include_str!("../../playground/playground.idl");
    yagagen::assert_compatible(released, &playground_macros::api());
}
