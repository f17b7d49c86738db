//! Warnings about a subclass's methods that look like misspelled overrides.
//!
//! A script may add methods one at a time, so `onHurt` can still be followed by `on_hurt`. A
//! warning therefore waits until the script has run, or makes an instance of any subclass.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use super::VmState;
use crate::binding::{Class, SlotRole};
use crate::sys::Origin;
use crate::{Message, MessageKind};

struct Pending {
    /// The address of the subclass.
    subclass: usize,
    /// The virtual method that was probably meant.
    meant: String,
    message: Message,
}

#[derive(Default)]
pub(crate) struct NearMisses {
    pending: RefCell<Vec<Pending>>,
    has_pending: Cell<bool>,
    /// The file and text of each warning so far. A file can run many times.
    reported: RefCell<HashSet<(Option<String>, String)>>,
}

/// Whether `name` is probably a misspelling of `meant`, and not another word.
pub(super) fn is_near_miss(name: &str, meant: &str) -> bool {
    // `_update` is a usual name for the helper of `update`.
    if name.starts_with('_') || name.ends_with('_') || name == meant {
        return false;
    }
    let letters = |text: &str| text.replace('_', "").to_ascii_lowercase().into_bytes();
    let (name, meant) = (letters(name), letters(meant));
    let same = name
        .iter()
        .zip(&meant)
        .take_while(|it| it.0 == it.1)
        .count();
    let longest = name.len().max(meant.len());
    match (&name[same..], &meant[same..]) {
        ([], []) => true,
        // Another first letter or another number makes another name: `set_x`, `fire2`.
        _ if same == 0 => false,
        ([digit, ..], _) | (_, [digit, ..]) if digit.is_ascii_digit() => false,
        // So does another ending, as in `updated`, unless it only repeats a letter.
        ([extra], []) => *extra == name[same - 1],
        ([a, b, rest @ ..], [c, d, others @ ..]) if (a, b, rest) == (d, c, others) => longest >= 4,
        // Short words are often one letter apart.
        ([_, longer @ ..], shorter) if longer == shorter => longest >= 6,
        (shorter, [_, longer @ ..]) if longer == shorter => longest >= 6,
        ([_, rest @ ..], [_, others @ ..]) => rest == others && !rest.is_empty() && longest >= 8,
        _ => false,
    }
}

impl VmState {
    /// Notes that a script has given its subclass of `native` a method. `subclass` is that one's
    /// name and address, and `defines` says whether it has a member of its own with some name.
    pub fn note_method(
        &self,
        native: &'static Class,
        (subclass, address): (&str, usize),
        name: &str,
        defines: impl Fn(&str) -> bool,
        origin: impl FnOnce() -> Origin,
    ) {
        let (all, language) = (&self.near_misses, Some(self.language));
        (all.pending.borrow_mut()).retain(|it| (it.subclass, &*it.meant) != (address, name));
        let mut methods = native.lineage().iter().flat_map(|it| it.methods);
        if methods.any(|it| it.about.name.is(name, language)) {
            return;
        }
        let slots = native
            .all_slots()
            .filter(|it| it.slot.role == SlotRole::Method);
        let mut names = slots.map(|it| it.slot.about.name.spelled(language));
        let Some(meant) = names.find(|it| is_near_miss(name, it) && !defines(it)) else {
            return;
        };
        let text = format!("`{subclass}.{name}` overrides nothing; did you mean `{meant}`?");
        let pending = Pending {
            subclass: address,
            meant: meant.into_owned(),
            message: Message::new(MessageKind::Warning, text, origin()),
        };
        all.pending.borrow_mut().push(pending);
        all.has_pending.set(true);
    }

    /// Reports the warnings that are waiting. The host's callback may run scripts.
    #[inline]
    pub fn report_near_misses(&self) {
        let all = &self.near_misses;
        if all.has_pending.take() {
            crate::sys::out_of_line(|| {
                for Pending { message, .. } in all.pending.take() {
                    let key = (message.file.clone(), message.text.clone());
                    if all.reported.borrow_mut().insert(key) {
                        self.report(&message);
                    }
                }
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_near_miss;

    #[test]
    fn misspellings_are_told_from_other_words() {
        let misspelled = "updte:update udpate:update updat:update updatee:update Update:update \
            onHurt:on_hurt onhurt:on_hurt armour:armor on_colkision:on_collision";
        let others = "update:update _update:update updated:update updates:update update2:update \
            update_ai:update do_update:update center:enter thing:think stat:start on_hunt:on_hurt \
            on_clone:on_close set_health:get_health on_mouse_y:on_mouse_x on_slot2_use:on_slot1_use";
        for (pairs, expected) in [(misspelled, true), (others, false)] {
            for (name, meant) in pairs.split(' ').filter_map(|it| it.split_once(':')) {
                assert_eq!(is_near_miss(name, meant), expected, "{name}");
            }
        }
    }
}
