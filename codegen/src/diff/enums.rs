//! Enums of every sort, and bitmasks.

use std::collections::HashMap;

use super::Comparison;
use super::types::Flow;
use crate::model::{Bitmask, DataEnum, Decl, Enum, Variant};

impl Comparison<'_> {
    /// Reports the entries that came or went, and returns those in both with their paths.
    fn entries<'e, T>(
        &mut self,
        (path, noun): (&str, &str),
        (old, new): (&'e [T], &'e [T]),
        is_relied_on: bool,
        decl: fn(&T) -> &Decl,
    ) -> Vec<(String, &'e T, &'e T)> {
        let mut added: HashMap<_, _> = new.iter().map(|it| (&decl(it).name.script, it)).collect();
        let mut both = Vec::new();
        for was in old {
            let name = &decl(was).name.script;
            let path = format!("{path}.{name}");
            match added.remove(name) {
                Some(is) => {
                    self.described(&path, decl(was), decl(is));
                    both.push((path, was, is));
                }
                None => self.note(is_relied_on, &path, format!("{noun} removed")),
            }
        }
        for name in added.keys() {
            self.note(false, &format!("{path}.{name}"), format!("{noun} added"));
        }
        both
    }

    fn default_entry(&mut self, path: &str, old: &Decl, new: &Decl) {
        let (was, is) = (&old.name.script, &new.name.script);
        if was != is {
            self.note(
                true,
                path,
                format!("the default changed from `{was}` to `{is}`"),
            );
        }
    }

    /// `is_relied_on` is false when scripts only receive its values, as strings.
    pub(super) fn plain_enum(&mut self, path: &str, old: &Enum, new: &Enum, is_relied_on: bool) {
        let values = (&old.values[..], &new.values[..]);
        for (path, was, is) in self.entries((path, "value"), values, is_relied_on, |it| &it.decl) {
            if !old.strings && was.value != is.value {
                self.note(
                    true,
                    &path,
                    format!("value changed from {} to {}", was.value, is.value),
                );
            }
        }
        // Scripts cannot call a `@strings` enum, so its default shows only in fields.
        if !old.strings {
            self.default_entry(
                path,
                &old.values[old.default].decl,
                &new.values[new.default].decl,
            );
            self.ability(path, "display", old.display, new.display, false);
        }
    }

    pub(super) fn bitmask(&mut self, path: &str, old: &Bitmask, new: &Bitmask) {
        let flags = (&old.flags[..], &new.flags[..]);
        for (path, was, is) in self.entries((path, "flag"), flags, true, |it| &it.decl) {
            let (was, is) = (1_u64 << was.position, 1_u64 << is.position);
            if was != is {
                self.note(true, &path, format!("value changed from {was} to {is}"));
            }
        }
    }

    pub(super) fn data_enum(&mut self, path: &str, old: &DataEnum, new: &DataEnum) {
        let variants = (&old.variants[..], &new.variants[..]);
        for (path, was, is) in self.entries((path, "variant"), variants, true, |it| &it.decl) {
            let fields = (&was.fields[..], &is.fields[..]);
            for (path, was, is) in self.entries((&path, "field"), fields, true, |it| &it.decl) {
                self.field(&path, was, is, true);
            }
            self.positions(&path, fields.0, fields.1);
        }
        let (was, is) = (&old.variants[old.default], &new.variants[new.default]);
        self.default_entry(path, &was.decl, &is.decl);
        self.ability(path, "display", old.display, new.display, false);
    }

    /// Scripts see only the types of its variants.
    pub(super) fn untagged(&mut self, path: &str, old: &DataEnum, new: &DataEnum, flow: Flow) {
        let name = |it: &Variant| it.decl.name.script.clone();
        let (was, is) = (&old.variants, &new.variants);
        for (at, a) in was.iter().enumerate() {
            let (path, ty) = (format!("{path}.{}", name(a)), &a.fields[0].ty);
            let kept = is.iter().find(|it| name(it) == name(a));
            let taker = is
                .iter()
                .find(|it| self.serves(ty, &it.fields[0].ty, Flow::ToRust));
            let Some(kept) = kept else {
                self.note(
                    flow == Flow::ToRust && taker.is_none(),
                    &path,
                    "variant removed",
                );
                continue;
            };
            self.described(&path, &a.decl, &kept.decl);
            self.retyped(&path, "type", (ty, &kept.fields[0].ty), &[flow]);
            // The first variant that converts wins.
            let is_news = |it: &&Variant| was[..=at].iter().all(|old| name(old) != name(it));
            if let Some(taker) = taker.filter(is_news) {
                let message = format!("its values now convert to `{}`", name(taker));
                self.note(flow == Flow::ToRust, &path, message);
            }
        }
        for b in is
            .iter()
            .filter(|it| was.iter().all(|old| name(old) != name(it)))
        {
            let mut known = was.iter().map(|it| &it.fields[0].ty);
            let breaks =
                flow == Flow::FromRust && !known.any(|it| self.serves(it, &b.fields[0].ty, flow));
            self.note(breaks, &format!("{path}.{}", name(b)), "variant added");
        }
    }
}
