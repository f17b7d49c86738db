//! Tests of the front end as a whole: text in, a model or diagnostics out.

mod diagnostics;
#[cfg(feature = "cli")]
mod dialects;
mod limits;
mod model;
mod porting;
mod robustness;

use yaga_idl::{Input, Options};

use crate::builder::load;
use crate::model::Model;
use crate::report::Report;

/// A valid file that uses most of the language.
const SAMPLE: &str = include_str!("sample.idl");

fn check(name: &str, bytes: impl Into<Vec<u8>>) -> (Option<Model>, Report) {
    load(&[Input::memory(name, bytes)], &Options::default())
}

/// The model of text that must give no diagnostic at all.
fn valid(bytes: impl Into<Vec<u8>>) -> Model {
    let (model, report) = check("test.idl", bytes);
    assert_eq!(report.render(false), "");
    model.expect("there were no errors")
}
