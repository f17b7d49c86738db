//! How each target language spells a name.

pub(crate) mod rust;

pub(crate) use yaga_idl::script_names::{Position, objection, objection_at};

use crate::model::Name;

/// A name in each script language, with a trailing underscore where it is reserved.
pub(crate) fn script_names(script: &str, position: Position) -> Name {
    let [lua, python, rhai] = yaga_idl::script_names::reserved(script, position)
        .map(|is_reserved| script.to_owned() + if is_reserved { "_" } else { "" });
    Name {
        script: script.to_owned(),
        lua,
        python,
        rhai,
        rust: String::new(),
    }
}
