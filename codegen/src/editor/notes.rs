//! The doc text of stubs: the API's own, and what a language's types cannot show.

use super::outline::{Argument, Spelling, arguments, is_copied, results};
use crate::model::{Callable, Decl, Field, Model, Type};

pub(super) const COPIED: &str = "Reading it gives a copy.";

/// Whether a script must define the hook.
pub(super) fn hook_note(hook: &Callable) -> String {
    let verb = if hook.is_optional { "may" } else { "must" };
    format!("A script {verb} define this function, which the host calls.")
}

/// The doc comment, and the advice if it is deprecated.
pub(super) fn notes(decl: &Decl) -> Vec<String> {
    let advice = decl.deprecated.iter().map(|advice| match advice.as_str() {
        "" => "Deprecated.".to_owned(),
        advice => format!("Deprecated: {advice}"),
    });
    [decl.doc.clone()].into_iter().chain(advice).collect()
}

/// [`notes`], and the field's limits.
pub(super) fn field_notes(field: &Field) -> Vec<String> {
    let mut all = notes(&field.decl);
    all.extend(limits(&field.ty, None));
    all.extend(is_copied(field).then(|| COPIED.to_owned()));
    all
}

/// The limits of each argument, and whether it is changed in place.
pub(super) fn argument_notes(arguments: &[Argument<'_>], name: Spelling) -> Vec<String> {
    let mut all = Vec::new();
    for it in arguments {
        let name = format!("`{}`", name(&it.decl.name));
        all.extend(limits(it.ty, Some(&name)));
        all.extend(
            it.is_in_place
                .then(|| format!("{name} is changed in place.")),
        );
    }
    all
}

/// A sentence on the `@range`, `@min` or `@max` of a type, or of the numbers that it holds.
fn limits(ty: &Type, name: Option<&str>) -> Option<String> {
    let range = ty.layers().find_map(|it| match it {
        Type::Limited { min, max, .. } => match (min, max) {
            (Some(min), Some(max)) => Some(format!("from {min} to {max}")),
            (Some(min), None) => Some(format!("at least {min}")),
            (None, max) => max.map(|it| format!("at most {it}")),
        },
        _ => None,
    })?;
    let mut outer = ty.walk(|it| matches!(it, Type::Optional(_) | Type::Boxed(_)));
    let is_one = outer.any(|it| matches!(it, Type::Limited { .. }));
    Some(match (name, is_one) {
        (Some(name), true) => format!("{name} is {range}."),
        (Some(name), false) => format!("Each number in {name} is {range}."),
        (None, true) => format!("It is {range}."),
        (None, false) => format!("Each number is {range}."),
    })
}

impl Model {
    /// [`notes`], and what a signature does not show.
    pub(super) fn call_notes(&self, decl: &Decl, call: &Callable, name: Spelling) -> Vec<String> {
        let mut all = notes(decl);
        let documented = call.params.iter().filter(|it| !it.decl.doc.is_empty());
        all.extend(documented.map(|it| format!("`{}`: {}", name(&it.decl.name), it.decl.doc)));
        all.extend(argument_notes(&arguments(call), name));
        let results = results(call);
        if results.iter().any(|it| it.0.is_some()) {
            let named = |it: &Decl| format!("`{}`", name(&it.name));
            let names = results
                .iter()
                .map(|it| it.0.map_or("its result".into(), named));
            all.push(format!("Returns {}.", names.collect::<Vec<_>>().join(", ")));
        }
        if call.is_async {
            all.push(match &call.result {
                Some(ty) => format!("Waiting for the task gives `{}`.", self.spell_type(ty)),
                None => "Waiting for the task gives nothing.".into(),
            });
        }
        let raised = self.raised(call).into_iter();
        let raised: Vec<_> = raised
            .map(|it| self.local_names(it, name).join("."))
            .collect();
        if !raised.is_empty() {
            all.push(format!("Raises `{}`.", raised.join("`, `")));
        }
        all
    }
}
