//! Signatures.

use super::Comparison;
use super::types::Flow;
use super::values::shown;
use crate::model::{Callable, Direction, Param, Raises, Type};

/// What scripts do with a signature.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Called,
    Implemented,
    /// A virtual method, or an interface's.
    Both,
}

impl Use {
    /// The ways that its arguments go, and those that its results do.
    fn flows(self) -> (&'static [Flow], &'static [Flow]) {
        use Flow::{FromRust, ToRust};
        match self {
            Self::Called => (&[ToRust], &[FromRust]),
            Self::Implemented => (&[FromRust], &[ToRust]),
            Self::Both => (&[ToRust, FromRust], &[FromRust, ToRust]),
        }
    }
}

pub(super) fn passed(callable: &Callable) -> Vec<&Param> {
    let params = callable.params.iter();
    params.filter(|it| it.direction != Direction::Out).collect()
}

fn results(callable: &Callable) -> Vec<&Type> {
    let outs = (callable.params.iter()).filter(|it| it.direction != Direction::In);
    callable
        .result
        .iter()
        .chain(outs.map(|it| &it.ty))
        .collect()
}

impl Comparison<'_> {
    pub(super) fn call(&mut self, path: &str, old: &Callable, new: &Callable, used: Use) {
        let (is_called, is_implemented) = (used != Use::Implemented, used != Use::Called);
        let unready = match used {
            Use::Both => ", which existing overrides do not expect",
            _ => "",
        };
        let (was, is) = (passed(old), passed(new));
        for (index, (a, b)) in was.iter().zip(&is).enumerate() {
            let (before, after) = (&a.decl.name.script, &b.decl.name.script);
            if before != after {
                // Python passes arguments by keyword.
                let message = format!(
                    "parameter {} was `{before}`, and is now `{after}`",
                    index + 1
                );
                self.note(is_called, path, message);
            }
            self.parameter(path, a, b, used);
        }
        for gone in was.iter().skip(is.len()) {
            self.note(
                true,
                path,
                format!("parameter `{}` removed", gone.decl.name.script),
            );
        }
        for added in is.iter().skip(was.len()) {
            let is_optional = added.default.is_some() || added.rest;
            let sort = if is_optional { "optional" } else { "required" };
            let message = format!(
                "{sort} parameter `{}` added{unready}",
                added.decl.name.script
            );
            self.note(is_implemented || !is_optional, path, message);
        }

        let (was, is) = (results(old), results(new));
        if was.len() == is.len() {
            for (index, (a, b)) in was.iter().zip(&is).enumerate() {
                let what = match was.len() {
                    1 => "result".to_owned(),
                    _ => format!("result {}", index + 1),
                };
                self.retyped(path, &what, (a, b), used.flows().1);
            }
        } else {
            // A caller may ignore a new result, and Rust ignores one that it no longer wants.
            let breaks = (is_called && !was.is_empty()) || (is_implemented && !is.is_empty());
            let count = |all: &[&Type]| match all.len() {
                0 => "nothing".to_owned(),
                1 => "1 value".to_owned(),
                count => format!("{count} values"),
            };
            let message = format!("returned {}, and now returns {}", count(&was), count(&is));
            self.note(breaks, path, message);
        }
        self.raises(path, &old.raises, &new.raises, used);
        if old.is_async != new.is_async {
            let now = if new.is_async { "now" } else { "no longer" };
            self.note(
                true,
                path,
                format!("{now} `@async`, so a call {now} gives a task"),
            );
        }
        // Another thread may need to run before the call can end.
        self.ability(
            path,
            "release_gil",
            old.releases_gil,
            new.releases_gil,
            true,
        );
        if new.chains && !old.chains && !was.is_empty() {
            self.note(
                true,
                path,
                "`@chain` added, so the result is now the receiver itself",
            );
        } else {
            self.ability(path, "chain", old.chains, new.chains, true);
        }
    }

    fn parameter(&mut self, path: &str, old: &Param, new: &Param, used: Use) {
        let (name, is_called) = (&new.decl.name.script, used != Use::Implemented);
        let what = format!("parameter `{name}`");
        self.described(path, &old.decl, &new.decl);
        if old.rest != new.rest {
            let now = if new.rest { "now" } else { "no longer" };
            return self.note(true, path, format!("{what} is {now} `@rest`"));
        }
        if old.keyword != new.keyword {
            let now = if new.keyword { "now" } else { "no longer" };
            self.note(new.keyword, path, format!("{what} is {now} `@keyword`"));
        }
        if old.in_place != new.in_place {
            let now = if new.in_place { "now" } else { "no longer" };
            self.note(true, path, format!("{what} is {now} changed in place"));
        }
        self.retyped(path, &what, (&old.ty, &new.ty), used.flows().0);
        match (&old.default, &new.default) {
            (Some(_), None) => self.note(is_called, path, format!("{what} lost its default")),
            (None, Some(_)) => self.note(false, path, format!("{what} now has a default")),
            (Some(a), Some(b)) if !self.same_value((&old.ty, a), (&new.ty, b)) => {
                let (was, is) = (shown(self.old, a), shown(self.new, b));
                let message = format!("the default of {what} changed from {was} to {is}");
                self.note(is_called, path, message);
            }
            _ => {}
        }
    }

    /// An exception is a result: callers must expect it, and implementations may give it.
    pub(super) fn raises(&mut self, path: &str, old: &Raises, new: &Raises, used: Use) {
        let mut added = new.exceptions.clone();
        for id in &old.exceptions {
            let now = self.counterparts.get(id);
            if let Some(at) = added.iter().position(|it| Some(it) == now) {
                added.remove(at);
            } else {
                let message = format!("no longer raises `{}`", self.old.spell_item(*id));
                self.note(used != Use::Called, path, message);
            }
        }
        for id in added {
            let message = format!("now raises `{}`", self.new.spell_item(id));
            self.note(used != Use::Implemented, path, message);
        }
    }
}
