//! Inheritance: finds each type's bases, and an order in which bases come first.

use std::collections::HashSet;

use yaga_idl::Diagnostic;
use yaga_idl::ast::{DeclKind, Path};

use super::graph::components;
use super::lookup::GLOBAL;
use super::{ANCESTORS, Checker, Entry, INHERITANCE_DEPTH, Sort};
use crate::model::{ItemId, Type};

impl<'a> Checker<'a> {
    fn written_bases(&self, id: ItemId) -> &'a [Path] {
        match &self.entries[id.0].decl.kind {
            DeclKind::Type(it) => &it.bases,
            _ => &[],
        }
    }

    /// Whether an error cost a type one of its bases.
    pub(super) fn lost_base(&self, id: ItemId) -> bool {
        let entry = &self.entries[id.0];
        entry.damaged && entry.bases.len() < self.written_bases(id).len()
    }

    /// Returns every item, in declaration order except that a base precedes its heirs.
    pub(super) fn resolve_bases(&mut self) -> Vec<ItemId> {
        for id in (0..self.entries.len()).map(ItemId) {
            for path in self.written_bases(id) {
                if self.add_base(id, path).is_none() {
                    self.entries[id.0].damaged = true;
                }
            }
        }
        let bases = |entry: &Entry| entry.bases.iter().map(|it| it.0).collect();
        let edges: Vec<Vec<usize>> = self.entries.iter().map(bases).collect();
        let mut depths = vec![0; edges.len()];
        let mut order = Vec::new();
        for group in components(&edges).groups {
            if group.len() > 1 || edges[group[0]].contains(&group[0]) {
                self.report_loop(&group);
            }
            for id in group.into_iter().map(ItemId) {
                self.gather_ancestors(id, &mut depths);
                order.push(id);
            }
        }
        order
    }

    fn add_base(&mut self, id: ItemId, path: &Path) -> Option<()> {
        let Entry { scope, sort, .. } = self.entries[id.0];
        if sort == Sort::Exception {
            // It is one of Python's, which is checked with the exception.
            return Some(());
        }
        let outer = self.scopes[scope.0].parent.unwrap_or(GLOBAL);
        let base = match self.named_type(path, outer)? {
            // Every CORBA interface is an `Object`, and some say so.
            Type::Object if sort == Sort::Interface => return Some(()),
            Type::Named(base) => base,
            other => {
                let spelled = self.model.spell_type(&other);
                return self.fail(
                    path.span,
                    format!("{} cannot inherit from `{spelled}`", sort.describe()),
                );
            }
        };
        let (bases, base_sort) = (&self.entries[id.0].bases, self.sort(base));
        let problem = match (sort, base_sort) {
            _ if bases.len() == ANCESTORS => format!("this passes the limit of {ANCESTORS} bases"),
            _ if bases.contains(&base) => format!("`{path}` is listed twice"),
            (Sort::Class | Sort::Interface, Sort::Interface) => String::new(),
            (Sort::Class | Sort::Struct | Sort::Bitset, _) if sort == base_sort => {
                match bases.iter().find(|it| self.sort(**it) == sort) {
                    Some(first) => format!(
                        "{} can extend only one other, and this one extends `{}`",
                        sort.describe(),
                        self.model.spell_item(*first)
                    ),
                    None => String::new(),
                }
            }
            _ => format!(
                "{} cannot inherit from `{path}`, which is {}",
                sort.describe(),
                base_sort.describe()
            ),
        };
        if !problem.is_empty() {
            return self.fail(path.span, problem);
        }
        self.entries[id.0].bases.push(base);
        Some(())
    }

    fn report_loop(&mut self, group: &[usize]) {
        let first = &self.entries[group[0]].decl.name;
        let mut error =
            Diagnostic::error(first.span, format!("`{}` inherits from itself", first.text));
        for other in group[1..]
            .iter()
            .take(4)
            .map(|it| &self.entries[*it].decl.name)
        {
            error = error.note(other.span, format!("through `{}`", other.text));
        }
        self.report(error);
        group.iter().for_each(|it| self.disinherit(ItemId(*it)));
    }

    fn disinherit(&mut self, id: ItemId) {
        self.entries[id.0].bases.clear();
        self.entries[id.0].damaged = true;
    }

    fn gather_ancestors(&mut self, id: ItemId, depths: &mut [usize]) {
        let Entry { decl, bases, .. } = &self.entries[id.0];
        let mut seen = HashSet::new();
        let above = bases
            .iter()
            .flat_map(|base| self.entries[base.0].ancestors.iter().chain([base]));
        let ancestors: Vec<_> = above.copied().filter(|it| seen.insert(*it)).collect();
        let damaged = bases.iter().any(|it| self.entries[it.0].damaged);
        depths[id.0] = bases.iter().map(|it| depths[it.0] + 1).max().unwrap_or(0);
        if depths[id.0] > INHERITANCE_DEPTH || ancestors.len() > ANCESTORS {
            // Heirs of a type that is past the limit are not reported again.
            if !damaged {
                let message = match ancestors.len() > ANCESTORS {
                    true => format!("this passes the limit of {ANCESTORS} bases"),
                    false => format!("inheritance is deeper than the limit of {INHERITANCE_DEPTH}"),
                };
                self.error(decl.name.span, message);
            }
            return self.disinherit(id);
        }
        self.entries[id.0].ancestors = ancestors;
        self.entries[id.0].damaged |= damaged;
    }
}
