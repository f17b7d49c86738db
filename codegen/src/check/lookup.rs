//! Scopes, and finding what a name refers to.

use std::collections::HashMap;

use yaga_idl::ast::Path;
use yaga_idl::{Diagnostic, Span, closest};

use super::{ANCESTORS, Checker, Sort, types};
use crate::model::{ItemId, ItemKind, ModuleId, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ScopeId(pub usize);

/// The scope outside every module, which all entry files share.
pub(super) const GLOBAL: ScopeId = ScopeId(0);

#[derive(Default)]
pub(super) struct Scope<'a> {
    pub parent: Option<ScopeId>,
    pub module: Option<ModuleId>,
    /// The type whose body this is.
    pub owner: Option<ItemId>,
    pub names: HashMap<&'a str, (Symbol, Span)>,
    /// The entries of the enums declared here. OMG IDL puts them in this scope, but two enums
    /// may share an entry's name as long as no use of it is ambiguous.
    pub enumerators: HashMap<&'a str, Vec<(ItemId, usize)>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Symbol {
    Module(ScopeId),
    Item(ItemId),
    Enumerator(ItemId, usize),
    /// An entry of both of these enums.
    Ambiguous(ItemId, ItemId),
    /// Declared forward here, and never defined.
    Undefined(Span),
    /// It has no meaning for scripts. This is an index into [`Checker::unsupported`].
    Unsupported(usize),
    /// Its declaration is in error, so its uses are not.
    Refused,
}

/// What a name is needed as. Others of that name are passed over, so a function or an enum's
/// entry may be named like a type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Want {
    Type,
    Value,
    Anything,
}

impl Checker<'_> {
    fn fits(&self, symbol: Symbol, want: Want) -> bool {
        match (symbol, want) {
            (Symbol::Refused | Symbol::Unsupported(_), _) | (_, Want::Anything) => true,
            (Symbol::Item(id), Want::Type) => {
                !matches!(self.sort(id), Sort::Const | Sort::Function | Sort::Variable)
            }
            (Symbol::Item(id), Want::Value) => self.sort(id) == Sort::Const,
            (Symbol::Enumerator(..) | Symbol::Ambiguous(..), _) => want == Want::Value,
            (Symbol::Undefined(_), _) => want == Want::Type,
            (Symbol::Module(_), _) => false,
        }
    }

    pub(super) fn describe_symbol(&self, symbol: Symbol) -> &'static str {
        match symbol {
            Symbol::Module(_) => "a module",
            Symbol::Item(id) => self.sort(id).describe(),
            Symbol::Enumerator(..) | Symbol::Ambiguous(..) => "an enum value",
            Symbol::Undefined(_) | Symbol::Unsupported(_) | Symbol::Refused => "a type",
        }
    }

    /// A scope, then those of its type's bases. Inheritance may not have been checked yet, so
    /// this bounds itself.
    fn with_bases(&self, scope: ScopeId) -> Vec<ScopeId> {
        let mut scopes = vec![scope];
        let mut next = 0;
        while let Some(owner) = scopes.get(next).and_then(|it| self.scopes[it.0].owner) {
            for base in self.entries[owner.0]
                .bases
                .iter()
                .map(|it| self.entries[it.0].scope)
            {
                if scopes.len() <= ANCESTORS && !scopes.contains(&base) {
                    scopes.push(base);
                }
            }
            next += 1;
        }
        scopes
    }

    fn outward(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |it| self.scopes[it.0].parent)
    }

    pub(super) fn find_in(&self, scope: ScopeId, name: &str, want: Want) -> Option<Symbol> {
        self.with_bases(scope).into_iter().find_map(|scope| {
            let scope = &self.scopes[scope.0];
            let entry = scope.enumerators.get(name).map(|all| match all[..] {
                [(first, _), (second, _), ..] => Symbol::Ambiguous(first, second),
                _ => Symbol::Enumerator(all[0].0, all[0].1),
            });
            let declared = scope.names.get(name).map(|it| it.0);
            declared
                .into_iter()
                .chain(entry)
                .find(|it| self.fits(*it, want))
        })
    }

    /// The scope that `symbol::` leads into.
    fn enter(&mut self, symbol: Symbol, span: Span) -> Option<ScopeId> {
        let id = match symbol {
            Symbol::Module(scope) => return Some(scope),
            Symbol::Item(id) if self.sort(id) == Sort::Typedef => {
                self.define(id, span)?;
                let ItemKind::Typedef(Type::Named(target)) = self.model[id].kind else {
                    return None;
                };
                target
            }
            Symbol::Item(id) => id,
            _ => return None,
        };
        let scope = self.entries[id.0].scope;
        (self.scopes[scope.0].owner == Some(id)).then_some(scope)
    }

    /// Follows a path from one scope. The error is the segment that was not found, and where.
    fn follow(
        &mut self,
        path: &Path,
        mut scope: ScopeId,
        want: Want,
    ) -> Result<Symbol, (usize, ScopeId)> {
        let last = path.segments.len() - 1;
        for (at, segment) in path.segments[..last].iter().enumerate() {
            scope = match self.find_in(scope, &segment.text, Want::Anything) {
                Some(it @ (Symbol::Refused | Symbol::Unsupported(_))) => return Ok(it),
                found => found
                    .and_then(|it| self.enter(it, segment.span))
                    .ok_or((at, scope))?,
            };
        }
        self.find_in(scope, &path.last().text, want)
            .ok_or((last, scope))
    }

    /// Searches outward. The error is that of the attempt that got furthest.
    fn search(
        &mut self,
        path: &Path,
        scope: ScopeId,
        want: Want,
    ) -> Result<Symbol, (usize, ScopeId)> {
        let start = if path.absolute { GLOBAL } else { scope };
        let (mut next, mut furthest) = (Some(start), (0, start));
        while let Some(scope) = next {
            match self.follow(path, scope, want) {
                Ok(symbol) => return Ok(symbol),
                Err(failure) if failure.0 > furthest.0 => furthest = failure,
                Err(_) => {}
            }
            next = self.scopes[scope.0].parent;
        }
        Err(furthest)
    }

    /// Reports nothing when there is no such name, since it may be a built-in one.
    pub(super) fn find(&mut self, path: &Path, scope: ScopeId, want: Want) -> Option<Symbol> {
        self.search(path, scope, want).ok()
    }

    /// Reports the use of a [`Symbol::Unsupported`].
    pub(super) fn refuse_use<T>(&mut self, path: &Path, index: usize) -> Option<T> {
        let (what, declared) = self.unsupported[index];
        let message = format!("`{path}` needs {what}, which has no meaning for scripts");
        self.report(Diagnostic::error(path.span, message).note(declared, "declared here"));
        None
    }

    /// Explains why [`Self::find`] found nothing.
    pub(super) fn unknown<T>(&mut self, path: &Path, scope: ScopeId, want: Want) -> Option<T> {
        let skipped = path
            .segments
            .iter()
            .any(|it| self.parsed.skipped_names.contains(&it.text));
        if skipped || self.diagnostics.is_full() {
            return None;
        }
        let noun = if want == Want::Type {
            "type"
        } else {
            "constant"
        };
        let (at, stop) = match self.search(path, scope, Want::Anything) {
            Ok(symbol) => {
                let what = self.describe_symbol(symbol);
                return self.fail(path.span, format!("`{path}` is {what}, not a {noun}"));
            }
            Err(failure) => failure,
        };
        let segment = &path.segments[at];
        let is_last = at + 1 == path.segments.len();
        let reach = if at == 0 { usize::MAX } else { 1 };
        let scopes: Vec<_> = self
            .outward(stop)
            .take(reach)
            .flat_map(|it| self.with_bases(it))
            .collect();
        let mut candidates = self.names_in(&scopes, if is_last { want } else { Want::Anything });
        if path.single().is_some() {
            candidates.extend(if want == Want::Type {
                types::BUILT_IN
            } else {
                &["TRUE", "FALSE"]
            });
        }
        let similar = closest(&segment.text, candidates).map(str::to_owned);
        // What is missing may well have declared the name, unless it looks like a slip.
        let mut owners = scopes.iter().filter_map(|it| self.scopes[it.0].owner);
        let lost_base = owners.any(|it| self.lost_base(it));
        if similar.is_none() && (self.parsed.incomplete || lost_base) {
            return None;
        }
        let message = match at {
            0 if is_last => format!("unknown {noun} `{path}`"),
            0 => format!("unknown module or type `{}`", segment.text),
            _ => format!(
                "there is no `{}` in `{}`",
                segment.text,
                path.segments[at - 1].text
            ),
        };
        let error = Diagnostic::error(segment.span, message);
        let foreign = types::foreign_spelling(&segment.text).filter(|_| want == Want::Type);
        let fix = foreign.map(str::to_owned).or(similar);
        let fix = fix.or_else(|| self.elsewhere(&segment.text, want).filter(|_| is_last));
        self.report(error.suggest(fix.as_deref()));
        None
    }

    fn names_in(&self, scopes: &[ScopeId], want: Want) -> Vec<&str> {
        let mut names = Vec::new();
        for scope in scopes.iter().map(|it| &self.scopes[it.0]) {
            names.extend(
                scope
                    .names
                    .iter()
                    .filter(|it| self.fits(it.1.0, want))
                    .map(|it| *it.0),
            );
            names.extend(scope.enumerators.keys().filter(|_| want == Want::Value));
        }
        names
    }

    /// The full path of an item of this name in some other scope.
    fn elsewhere(&self, name: &str, want: Want) -> Option<String> {
        let matches = |id: &ItemId| {
            self.entries[id.0].decl.name.text == name && self.fits(Symbol::Item(*id), want)
        };
        let id = (0..self.entries.len()).map(ItemId).find(matches)?;
        let modules = self.model.module_path(self.model[id].module);
        let modules: Vec<_> = modules
            .iter()
            .map(|it| &*self.module_names[it.0].text)
            .collect();
        Some(format!(
            "{}::{}",
            modules.join("::"),
            self.model.spell_item(id)
        ))
    }
}
