//! A change to what scripts see fails here, until `cargo insta review` accepts it.

#[test]
fn script_api() {
    insta::assert_snapshot!(playground::api());
}
