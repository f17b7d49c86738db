//! Views of sequences and maps.

use rhai::{Array, Dynamic, Map};

use super::member::Lent;
use crate::binding::{Convert, View};
use crate::rhai::RawArgs;
use crate::rhai::input::Held;
use crate::rhai::value::Kind;
use crate::rhai::vm::Runtime;
use crate::{Error, ErrorKind, Result};

/// The position that `index` stands for. A negative one counts from the end.
fn position(view: &View, index: &Dynamic) -> Result<usize> {
    let index =
        <i64 as Convert<i64>>::read(Held::new(index).input()).map_err(|it| it.at_name("index"))?;
    if let Ok(index) = usize::try_from(index) {
        return Ok(index);
    }
    let len = view.len()?;
    let back = usize::try_from(index.unsigned_abs()).ok();
    back.and_then(|back| len.checked_sub(back)).ok_or_else(|| {
        let message = format_args!("index {index} is out of range: the length is {len}");
        Error::of(ErrorKind::Index, message)
    })
}

/// Runs `access` at `index`, and names the index if it is out of range.
fn at<T>(view: &View, index: &Dynamic, access: impl FnOnce(usize) -> Result<T>) -> Result<T> {
    let result = access(position(view, index)?);
    result.map_err(|error| match error.kind() {
        ErrorKind::Index => Error::of(
            ErrorKind::Index,
            format_args!("{} (it is {index})", error.message()),
        ),
        _ => error,
    })
}

fn length(view: &View) -> Result<Dynamic> {
    Ok(i64::try_from(view.len()?).unwrap_or(i64::MAX).into())
}

impl Runtime {
    /// `view += value`. A sequence takes the elements of an array or view, and any other value as
    /// one element. A map takes the entries of another.
    pub(crate) fn append(&self, view: &View, value: &Dynamic) -> Result<()> {
        let mut value = value.clone();
        self.expand_view(&mut value)?;
        if view.is_set() {
            let members = if value.is_array() {
                value.cast()
            } else {
                vec![value]
            };
            view.ty()
                .read(Held::new(&Dynamic::from_array(members.clone())).input())?;
            return members
                .iter()
                .try_for_each(|it| Self::set_item(view, it, &Dynamic::TRUE));
        }
        if view.is_map() {
            let held = Held::new(&value);
            return match value.is_map() {
                true => view.store_all(held.input()),
                false => Err(held.input().mismatch("a map")),
            };
        }
        let (len, held) = (view.len()?, Held::new(&value));
        match value.is_array() {
            true => view.replace(len..len, held.input()),
            false => view.push(held.input()),
        }
    }

    /// Evaluates `view + value`. The result is a plain Rhai array or map.
    pub(crate) fn joined(&self, view: &View, value: &Dynamic) -> Result<Dynamic> {
        let (mut all, mut more) = (self.contents(view)?, value.clone());
        self.expand_view(&mut more)?;
        let wanted = if all.is_map() { "a map" } else { "an array" };
        let mismatch = || Held::new(value).input().mismatch(wanted);
        if let Some(mut items) = all.write_lock::<Array>() {
            items.extend(more.try_cast::<Array>().ok_or_else(mismatch)?);
        } else if let Some(mut map) = all.write_lock::<Map>() {
            map.extend(more.try_cast::<Map>().ok_or_else(mismatch)?);
        }
        Ok(all)
    }

    /// Copies a view into a Rhai array or map. Elements that are structs or containers are still
    /// views.
    pub(crate) fn contents(&self, view: &View) -> Result<Dynamic> {
        if view.is_set() {
            return self.keys(view).map(Dynamic::from_array);
        }
        if view.is_sequence() {
            return self.elements(view, 0..view.len()?).map(Dynamic::from_array);
        }
        let mut map = Map::new();
        for key in self.keys(view)? {
            let name = match Kind::of(&key)? {
                Some(kind) => self.display(&kind)?,
                None => key.to_string(),
            };
            map.insert(name.into(), self.get_item(view, &key)?);
        }
        Ok(map.into())
    }

    /// Replaces a view of a sequence or map by its [`contents`](Self::contents), and says whether
    /// it was one.
    #[inline]
    pub(crate) fn expand_view(&self, value: &mut Dynamic) -> Result<bool> {
        match Kind::of(value)? {
            Some(Kind::View(view, _)) if view.record().is_none() => {
                *value = self.contents(&view)?
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(crate) fn lend_item(&self, view: &View, key: &Dynamic) -> Result<Lent> {
        if view.is_map() {
            return self.lend(|out| view.lookup(Held::new(key).input(), out).map(drop));
        }
        at(view, key, |index| self.lend(|out| view.get(index, out)))
    }

    /// A sequence's element, or a map's value, which is `()` for a missing key.
    pub(crate) fn get_item(&self, view: &View, key: &Dynamic) -> Result<Dynamic> {
        if view.is_map() {
            return self.make(|out| view.lookup(Held::new(key).input(), out).map(drop));
        }
        at(view, key, |index| self.make(|out| view.get(index, out)))
    }

    pub(crate) fn set_item(view: &View, key: &Dynamic, value: &Dynamic) -> Result<()> {
        if view.is_map() {
            view.store(Held::new(key).input(), Held::new(value).input())
        } else {
            at(view, key, |index| view.set(index, Held::new(value).input()))
        }
    }

    /// The properties that an array has.
    pub(crate) fn get_on_sequence(view: &View, name: &str) -> Result<Option<Dynamic>> {
        Ok(match name {
            "len" => Some(length(view)?),
            "is_empty" => Some((view.len()? == 0).into()),
            _ => None,
        })
    }

    pub(crate) fn elements(&self, view: &View, range: std::ops::Range<usize>) -> Result<Array> {
        range
            .map(|index| self.make(|out| view.get(index, out)))
            .collect()
    }

    pub(crate) fn keys(&self, view: &View) -> Result<Array> {
        let keys = self.make(|out| view.keys(out))?;
        Ok(keys.into_array().unwrap_or_default())
    }

    pub(crate) fn call_on_view(
        &self,
        view: &View,
        name: &str,
        args: &RawArgs<'_>,
    ) -> Result<Option<Dynamic>> {
        let remove = |index| self.make(|out| view.remove(index, Some(out)));
        Ok(Some(match (name, args, view.is_map()) {
            ("len" | "is_empty", [], _) => return Self::get_on_sequence(view, name),
            ("clear", [], _) => view.clear()?.into(),
            ("insert" | "push", [member], true) if view.is_set() => {
                Self::set_item(view, member, &Dynamic::TRUE)?.into()
            }
            ("remove", [member], true) if view.is_set() => {
                view.delete(Held::new(member).input(), None)?.into()
            }
            ("set", [key, value], true) => Self::set_item(view, key, value)?.into(),
            ("push", [value], false) => view.push(Held::new(value).input())?.into(),
            ("append", [values], false) | ("mixin", [values], true) => {
                self.append(view, values)?.into()
            }
            ("pop" | "shift", [], false) if view.len()? == 0 => Dynamic::UNIT,
            ("pop", [], false) => remove(view.len()? - 1)?,
            ("shift", [], false) => remove(0)?,

            ("get", [key], true) => self.get_item(view, key)?,
            ("contains", [key], true) => view.contains(Held::new(key).input())?.into(),
            ("remove", [key], true) => {
                self.make(|out| view.delete(Held::new(key).input(), Some(out)).map(drop))?
            }
            ("keys", [], true) => self.keys(view)?.into(),
            ("values", [], true) => {
                let keys = self.keys(view)?.into_iter();
                let values = keys.map(|key| self.get_item(view, &key));
                Dynamic::from_array(values.collect::<Result<_>>()?)
            }
            _ => return Ok(None),
        }))
    }
}
