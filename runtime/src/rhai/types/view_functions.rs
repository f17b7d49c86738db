//! Makes Rhai's array and map functions work on views.
//!
//! Functions that touch only a few elements are implemented here, so that they cost no more than on
//! an array. The rest run on a copy of the contents, and their changes are then applied to the
//! view.

use std::ops::{Range, RangeInclusive};

use rhai::{Array, Dynamic, FnPtr, INT, Map, NativeCallContext, Position};

use crate::binding::View;
use crate::rhai::Outcome;
use crate::rhai::eval::{Builtin, Frame};
use crate::rhai::input::Held;
use crate::rhai::limits::size::{check_padding, count};
use crate::rhai::registry::alike;
use crate::rhai::value::Kind;
use crate::rhai::vm::Runtime;

/// Calls the engine's function on a value, or gives `None` if there is no such function.
type EngineFn<'a> = &'a dyn Fn(&mut Dynamic, &mut [Dynamic]) -> Outcome<Option<Dynamic>>;

/// The functions that only move or remove elements.
const REARRANGING: [&str; 10] = [
    "dedup",
    "drain",
    "order",
    "order_by",
    "order_desc",
    "retain",
    "reverse",
    "sort",
    "sort_by",
    "sort_desc",
];

/// Whether both are the same element, or equal plain values.
fn is_unchanged(a: &Dynamic, b: &Dynamic) -> bool {
    // An enum with data, or an id, is a new copy each time that it is read.
    alike(a, b, &|a, b| {
        let is_value = matches!(a, Kind::View(view, _) if view.is_owned());
        a.is(b) || (is_value && crate::rhai::registry::same(&a.clone().wrap(), &b.clone().wrap()))
    })
}

fn changed_meanwhile(name: &str) -> Box<rhai::EvalAltResult> {
    format!("{name}: its callback has changed the same sequence or map in another way").into()
}

fn int(value: &Dynamic) -> Option<INT> {
    value.is_int().then(|| value.as_int().ok())?
}

/// The position that `start` stands for, or the nearer end. A negative one counts from the end.
fn clamped(len: usize, start: INT) -> usize {
    match start < 0 {
        true => len.saturating_sub(usize::try_from(start.unsigned_abs()).unwrap_or(usize::MAX)),
        false => count(start).min(len),
    }
}

/// The position of the element at `index`, if there is one.
fn existing(len: usize, index: INT) -> Option<usize> {
    let is_before = index < 0 && index.unsigned_abs() > len as u64;
    Some(clamped(len, index)).filter(|&it| it < len && !is_before)
}

/// The elements that a range, or a start and a length, select.
fn selected(len: usize, args: &[Dynamic]) -> Option<Range<usize>> {
    let (start, most) = match args {
        [start, most] => (clamped(len, int(start)?), count(int(most)?)),
        [range] => {
            let exclusive = range
                .read_lock::<Range<INT>>()
                .map(|it| (it.start, count(it.end)));
            let inclusive = || {
                let range = range.read_lock::<RangeInclusive<INT>>()?;
                let end = count(*range.end()).max(count(*range.start()));
                Some((*range.start(), end.saturating_add(1)))
            };
            let (start, end) = exclusive.or_else(inclusive)?;
            (count(start).min(len), end.saturating_sub(count(start)))
        }
        _ => return None,
    };
    Some(start..start.saturating_add(most).min(len))
}

impl Runtime {
    fn take_elements(&self, view: &View, range: Range<usize>) -> Outcome {
        let elements = self.elements(view, range.clone())?;
        view.remove_range(range)?;
        Ok(elements.into())
    }

    /// Implements the functions that take positions. As on an array, a position out of range is no
    /// error.
    fn call_at_position(
        &self,
        view: &View,
        name: &str,
        args: &mut [Dynamic],
    ) -> Outcome<Option<Dynamic>> {
        let (len, first) = (view.len()?, args.first().and_then(int));
        let range = selected(len, args);
        Ok(Some(match (name, first, args) {
            ("get", Some(index), [_]) => match existing(len, index) {
                Some(at) => self.make(|out| view.get(at, out))?,
                None => Dynamic::UNIT,
            },
            ("set", Some(index), [_, value]) => {
                let set = |at| view.set(at, Held::new(value).input());
                Some(clamped(len, index))
                    .filter(|&it| it < len)
                    .map_or(Ok(()), set)?
                    .into()
            }
            ("remove", Some(index), [_]) => match existing(len, index) {
                Some(at) => self.make(|out| view.remove(at, Some(out)))?,
                None => Dynamic::UNIT,
            },
            ("insert", Some(index), [_, value]) => view
                .insert(clamped(len, index), Held::new(value).input())?
                .into(),
            ("truncate", Some(kept), [_]) => view.remove_range(count(kept).min(len)..len)?.into(),
            ("chop", Some(kept), [_]) => view
                .remove_range(0..len.saturating_sub(count(kept)))?
                .into(),
            ("pad", Some(wanted), [_, item]) => {
                let added = count(wanted).saturating_sub(len);
                check_padding(len, added, item)?;
                let items = Dynamic::from_array(vec![item.clone(); added]);
                view.replace(len..len, Held::new(&items).input())?.into()
            }
            ("split", Some(start), [_]) => self.take_elements(view, clamped(len, start)..len)?,
            ("extract", Some(start), [_]) => self.elements(view, clamped(len, start)..len)?.into(),
            ("extract", ..) if let Some(range) = range => self.elements(view, range)?.into(),
            ("drain", ..) if let Some(range) = range => self.take_elements(view, range)?,
            ("splice", _, [place @ .., items]) if let Some(range) = selected(len, place) => {
                self.expand_view(items)?;
                view.replace(range, Held::new(items).input())?.into()
            }
            _ => return Ok(None),
        }))
    }
}

impl Frame<'_> {
    /// Calls an array or map function on a view. Returns `None` if no such function takes these
    /// arguments.
    pub(crate) fn call_on_contents(
        &self,
        view: &View,
        name: &str,
        args: &mut [Dynamic],
        function: EngineFn<'_>,
    ) -> Outcome<Option<Dynamic>> {
        self.vm.guarded(|vm| {
            if view.is_map() {
                return self.call_on_map(view, name, args, function);
            }
            if let Some(result) = vm.call_at_position(view, name, args)? {
                return Ok(Some(result));
            }
            match self.search(view, name, args)? {
                Some(result) => Ok(Some(result)),
                None => self.call_on_array(view, name, args, function),
            }
        })
    }

    /// Implements the functions that stop at the first matching element.
    fn search(&self, view: &View, name: &str, args: &[Dynamic]) -> Outcome<Option<Dynamic>> {
        let (wanted, start) = match (name, args) {
            ("contains" | "some" | "all" | "index_of" | "find" | "find_map", [wanted]) => {
                (wanted, 0)
            }
            ("index_of" | "find" | "find_map", [wanted, start]) if let Some(start) = int(start) => {
                (wanted, start)
            }
            _ => return Ok(None),
        };
        let test = wanted.read_lock::<FnPtr>().filter(|_| name != "contains");
        // A string may name a function here, which only Rhai's own versions find.
        if test.is_none() && !(name == "contains" || (name == "index_of" && !wanted.is_string())) {
            return Ok(None);
        }
        let state = self.vm.rhai_state(self.engine, self.globals)?;
        let equals = Builtin::named("==");
        let context = NativeCallContext::from((self.engine, name, None, &*state, Position::NONE));
        let mut at = clamped(view.len()?, start);
        while at < view.len()? {
            let before = self.vm.make(|out| view.get(at, out))?;
            let index = Dynamic::from_int(at as INT);
            let mut item = before.clone();
            let answer = match &test {
                Some(test) => test.call_raw_with_extra_args(
                    name,
                    &context,
                    Some(&mut item),
                    [],
                    [index.clone()],
                    Some(0),
                )?,
                None => (equals.try_call(
                    self,
                    &mut [&mut item, &mut wanted.clone()],
                    Position::NONE,
                )?)
                .map_or(Dynamic::FALSE, |it| it.0),
            };
            if !is_unchanged(&before, &item) {
                view.set(at, Held::new(&item).input())?;
            }
            match (name, answer.as_bool() == Ok(true)) {
                ("find_map", _) if !answer.is_unit() => return Ok(Some(answer)),
                ("all", false) => return Ok(Some(Dynamic::FALSE)),
                ("contains" | "some", true) => return Ok(Some(Dynamic::TRUE)),
                ("index_of", true) => return Ok(Some(index)),
                ("find", true) => return Ok(Some(item)),
                _ => at += 1,
            }
        }
        Ok(Some(match name {
            "all" => Dynamic::TRUE,
            "contains" | "some" => Dynamic::FALSE,
            "index_of" => Dynamic::NEGATIVE_ONE,
            _ => Dynamic::UNIT,
        }))
    }

    fn call_on_array(
        &self,
        view: &View,
        name: &str,
        args: &mut [Dynamic],
        function: EngineFn<'_>,
    ) -> Outcome<Option<Dynamic>> {
        let before = self.vm.elements(view, 0..view.len()?)?;
        let mut array = before.clone();
        // Each element is tagged with its position, to see where it moves. A tag has only 16 bits
        // on a 32-bit target, so tags repeat, and the element itself settles which position is meant.
        const TAGS: usize = i16::MAX as usize;
        let tags = (1..=i16::MAX).cycle();
        let rearranges = REARRANGING.contains(&name);
        for (element, tag) in array.iter_mut().zip(tags).filter(|_| rearranges) {
            element.set_tag(std::convert::From::from(tag));
        }
        let mut array = Dynamic::from_array(array);
        // If the function fails part of the way, its changes so far still apply, as they would to
        // an array.
        let mut result = function(&mut array, args);
        if let Ok(Some(result)) = &mut result
            && let Some(mut items) = result.write_lock::<Array>().filter(|_| rearranges)
        {
            items.iter_mut().for_each(|it| _ = it.set_tag(0));
        }
        let mut after =
            (array.try_cast::<Array>()).ok_or_else(|| format!("a view has no member `{name}`"))?;
        let mut is_placed = vec![false; before.len()];
        let origin = |element: &mut Dynamic| {
            let first = usize::try_from(element.tag()).ok()?.checked_sub(1)?;
            let (element, mut places) = (element.set_tag(0), (first..before.len()).step_by(TAGS));
            let origin = places.find(|&it| !is_placed[it] && is_unchanged(&before[it], element))?;
            is_placed[origin] = true;
            Some(origin)
        };
        let moved = after.iter_mut().filter(|_| rearranges);
        let order: Vec<_> = moved.map(origin).collect();
        let is_same = |a: &[Dynamic], b: &[Dynamic]| {
            a.len() == b.len() && a.iter().zip(b).all(|it| is_unchanged(it.0, it.1))
        };
        let order = Option::<Vec<_>>::from_iter(order).filter(|_| rearranges);
        let is_in_order = order
            .as_ref()
            .is_none_or(|it| it.iter().copied().eq(0..it.len()));
        if is_in_order && is_same(&before, &after) {
            return result;
        }
        if !is_same(&before, &self.vm.elements(view, 0..view.len()?)?) {
            return Err(changed_meanwhile(name));
        }
        match order {
            Some(order) => view.rearrange(&order)?,
            None if before.len() == after.len() => {
                let elements = after.iter().enumerate();
                let changed = elements.filter(|it| !is_unchanged(&before[it.0], it.1));
                let changed: Vec<_> = changed.map(|(at, it)| (at, Held::new(it))).collect();
                view.set_each(changed.iter().map(|it| (it.0, it.1.input())))?;
            }
            None => view.replace(0..before.len(), Held::new(&after.into()).input())?,
        }
        result
    }

    fn call_on_map(
        &self,
        view: &View,
        name: &str,
        args: &mut [Dynamic],
        function: EngineFn<'_>,
    ) -> Outcome<Option<Dynamic>> {
        let before = self.vm.contents(view)?;
        let mut after = before.clone();
        let result = function(&mut after, args);
        if is_unchanged(&before, &after) {
            return result;
        }
        if !is_unchanged(&before, &self.vm.contents(view)?) {
            return Err(changed_meanwhile(name));
        }
        let (Some(before), Some(mut after)) = (before.try_cast::<Map>(), after.try_cast::<Map>())
        else {
            return Err(format!("a view has no member `{name}`").into());
        };
        let gone = Vec::from_iter(before.keys().filter(|it| !after.contains_key(*it)));
        after.retain(|key, new| !before.get(key).is_some_and(|old| is_unchanged(old, new)));
        view.store_all(Held::new(&after.into()).input())?;
        for key in gone {
            view.delete(Held::new(&key.as_str().into()).input(), None)?;
        }
        result
    }
}
