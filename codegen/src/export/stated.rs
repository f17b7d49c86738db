//! A function's exceptions and the names of its results, which its Rust signature may not show.

use syn::ext::IdentExt;
use syn::{Expr, GenericArgument, PathArguments, ReturnType};

use super::options::{Names, Options, named};
use super::types::{bare, ungrouped};
use super::{Reader, fail};
use crate::language::{self, Position};
use crate::model::{Callable, MethodRole, Tokens};

/// The options of a function, method or callback that [`Reader::state`] reads.
pub(super) const STATED: [&str; 2] = ["raises", "results"];

/// The paths in `option = path` or `option = (first, second)`.
fn paths(options: &Options, option: &str) -> syn::Result<Vec<syn::Path>> {
    let listed = match options
        .value(option)
        .cloned()
        .map(syn::parse2)
        .transpose()?
        .map(ungrouped)
    {
        None => Vec::new(),
        Some(Expr::Tuple(it)) => it.elems.into_iter().collect(),
        Some(Expr::Paren(it)) => vec![*it.expr],
        Some(only) => vec![only],
    };
    let path = |it| match ungrouped(it) {
        Expr::Path(it) => Ok(it.path),
        other => fail(
            other,
            format!("`{option}` takes a name, or several in parentheses"),
        ),
    };
    listed.into_iter().map(path).collect()
}

impl Reader {
    pub(super) fn state(&self, callable: &mut Callable, options: &Options) -> syn::Result<()> {
        callable.releases_gil = options.has("release_gil");
        let holds_a_script =
            !callable.contexts.is_empty() || callable.params.iter().any(|it| it.closure.is_some());
        if let Some(key) = options.key("release_gil").filter(|_| holds_a_script) {
            return fail(
                key,
                "a function with a context or a closure cannot release the GIL",
            );
        }
        if let Some(name) = options.value("role") {
            let role = MethodRole::named(&name.to_string()).or_else(|it| fail(name, it))?;
            if !role.suits(callable) {
                return fail(name, role.misfit());
            }
            callable.role = Some(role);
        }
        let raises = paths(options, "raises")?.into_iter();
        callable.stated.raises = raises.map(|it| Tokens(self.detach(it))).collect();
        let mut names = Names::default();
        for param in &callable.params {
            names.claim(&param.decl, options.key("results"))?;
        }
        for path in paths(options, "results")? {
            let name = path.require_ident()?.unraw().to_string();
            if let Some(why) = language::objection(&name) {
                return fail(path, format!("`{name}` cannot name a result: {why}"));
            }
            names.claim(&named(&name, Position::Other), &path)?;
            callable.stated.results.push(name);
        }
        Ok(())
    }

    /// A result that is named like a `Result`, without its success, which may be an `impl` type.
    pub(super) fn fallible(&self, output: &ReturnType) -> Option<Tokens> {
        let ReturnType::Type(_, ty) = output else {
            return None;
        };
        let syn::Type::Path(mut ty) = bare(ty).clone() else {
            return None;
        };
        let last = ty.path.segments.last_mut()?;
        let is_named_so = last.ident.to_string().ends_with("Result");
        if let PathArguments::AngleBracketed(it) = &mut last.arguments
            && let Some(GenericArgument::Type(success)) = it.args.first_mut()
        {
            *success = syn::parse_quote!(());
        }
        is_named_so.then(|| Tokens(self.detach(ty)))
    }
}
