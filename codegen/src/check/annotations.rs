//! Annotations: which are ours, where each belongs, and their arguments.

use yaga_idl::ast::{Annotation, Expr};
use yaga_idl::constant::Constant;
use yaga_idl::{Diagnostic, closest};

use super::Checker;
use super::lookup::ScopeId;

/// OMG's, which keep their meaning when a file declares them for itself.
const STANDARD: &[&str] = &[
    "default",
    "default_literal",
    "value",
    "position",
    "bit_bound",
    "external",
    "optional",
    "range",
    "min",
    "max",
];

const OURS: &[&str] = &[
    "name",
    "deprecated",
    "rust",
    "computed",
    "bits",
    "reentrant",
    "display",
    "save",
    "strings",
    "untagged",
    "rest",
    "context",
    "opaque",
    "global",
    "role",
    "reflected",
    "frozen",
    "keyword",
    "chain",
    "release_gil",
    "plain",
    "required_fields",
    "async",
    "script",
    "lent",
    "lent_mut",
    "copied",
];
/// Other tools' annotations that only look like a misspelling of ours.
const FOREIGN: &[&str] = &[
    "same", "safe", "string", "test", "reset", "content", "values", "must", "rule", "roles",
    "keywords", "mix", "main", "map",
];

/// The annotations that limit a number. They belong wherever a type is written.
pub(super) const LIMITS: [&str; 3] = ["range", "min", "max"];

impl Checker<'_> {
    fn is_honoured(&self, name: &str) -> bool {
        STANDARD.contains(&name) || !self.own_annotations.contains(name)
    }

    /// Reports those of ours that do not belong here, and near misses. `@name` and `@deprecated`
    /// belong everywhere.
    pub(super) fn expect_annotations(&mut self, all: &[Annotation], allowed: &[&str]) {
        for annotation in all {
            let (name, span) = (annotation.name.text.as_str(), annotation.name.span);
            let known = || [STANDARD, OURS].into_iter().flatten().copied();
            let is_limit = LIMITS.contains(&name) && allowed.contains(&"range");
            if allowed.contains(&name) || is_limit || matches!(name, "name" | "deprecated") {
                continue;
            }
            if !self.is_honoured(name) || FOREIGN.contains(&name) {
                continue;
            }
            if known().any(|it| it == name) {
                self.report(Diagnostic::warning(
                    span,
                    format!("`@{name}` has no effect here"),
                ));
            } else if let Some(meant) = closest(name, known()).filter(|it| one_typo(name, it)) {
                let warning =
                    Diagnostic::warning(span, format!("unknown annotation `@{name}` is ignored"));
                self.report(warning.suggest(Some(&format!("@{meant}"))));
            }
        }
    }

    pub(super) fn annotation<'n>(
        &self,
        all: &'n [Annotation],
        name: &str,
    ) -> Option<&'n Annotation> {
        all.iter()
            .rfind(|it| it.name.text == name && self.is_honoured(name))
    }

    /// The one argument of an annotation, if it is present.
    pub(super) fn argument<'n>(&mut self, all: &'n [Annotation], name: &str) -> Option<&'n Expr> {
        let annotation = self.annotation(all, name)?;
        match &annotation.args[..] {
            [(key, value)] if key.as_ref().is_none_or(|it| it.text == "value") => Some(value),
            _ => self.fail(
                annotation.name.span,
                format!("`@{name}` takes one value: `@{name}(...)`"),
            ),
        }
    }

    /// Whether an annotation is present, and not switched off as in `@optional(FALSE)`.
    pub(super) fn flag(&mut self, all: &[Annotation], name: &str, scope: ScopeId) -> bool {
        let Some(annotation) = self.annotation(all, name) else {
            return false;
        };
        if annotation.args.is_empty() {
            return true;
        }
        let Some(argument) = self.argument(all, name) else {
            return false;
        };
        match self.evaluate(argument, None, scope) {
            Some(Constant::Bool(value)) => return value,
            Some(_) => self.error(
                argument.span,
                format!("`@{name}` takes `TRUE`, `FALSE` or nothing"),
            ),
            None => {}
        }
        false
    }

    pub(super) fn text(&mut self, argument: &Expr, scope: ScopeId) -> Option<String> {
        match self.evaluate(argument, None, scope)? {
            Constant::String(text) => Some(text),
            other => self.fail(
                argument.span,
                format!("expected a string, found {}", other.describe()),
            ),
        }
    }

    pub(super) fn rust_path(&mut self, all: &[Annotation], scope: ScopeId) -> Option<String> {
        let argument = self.argument(all, "rust")?;
        let path = self.text(argument, scope)?;
        if parse_path(&path).is_some() {
            return Some(path);
        }
        let error = Diagnostic::error(argument.span, "this is not a Rust path");
        self.report(error.help("write one such as `@rust(\"glam::Vec2\")`"));
        None
    }
}

pub(super) fn parse_path(path: &str) -> Option<syn::Path> {
    // Bounded first, since syn recurses into whatever it is given.
    let plain = |it: char| it.is_alphanumeric() || "_:<>, #[];".contains(it);
    let simple = path.chars().all(plain) && path.matches(['<', '[']).count() <= 8;
    (simple && path.len() <= 255).then(|| syn::parse_str(path).ok())?
}

fn one_typo(written: &str, meant: &str) -> bool {
    strsim::osa_distance(&written.to_lowercase(), meant) <= 1
}
