//! Each misuse of the attribute is one error, on the user's own tokens, that gives the fix.
//!
//! Every case uses its item in `main`, so a missing item would show as a second error. Set
//! `TRYBUILD=overwrite` to record new messages.

#[test]
fn each_misuse_is_one_plain_error() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
