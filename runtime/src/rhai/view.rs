//! Views of sequences and maps.

use rhai::{Array, Dynamic, NativeCallContext};

use super::input::Held;
use super::member::is_not_found;
use super::store::same;
use super::value::Kind;
use super::vm::Runtime;
use super::{Given, Outcome};
use crate::convert::Form;
use crate::view::View;
use crate::{Error, ErrorKind, Result};

/// Rhai's array functions that only move elements.
const REORDERING: [&str; 7] = [
    "reverse",
    "sort",
    "sort_by",
    "sort_desc",
    "order",
    "order_by",
    "order_desc",
];

/// The position that `index` stands for. A negative one counts from the end.
fn position(view: &View, index: &Dynamic) -> Result<usize> {
    let index =
        <i64 as Form<i64>>::read(Held::new(index).input()).map_err(|it| it.at_name("index"))?;
    if let Ok(index) = usize::try_from(index) {
        return Ok(index);
    }
    let len = view.len()?;
    let back = usize::try_from(index.unsigned_abs()).ok();
    back.and_then(|back| len.checked_sub(back)).ok_or_else(|| {
        Error::of(
            ErrorKind::Index,
            format_args!("index {index} is out of range: the length is {len}"),
        )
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

/// Adds the elements of an array or view to a sequence, or any other value as one element.
pub(super) fn append(view: &View, value: &Dynamic) -> Result<()> {
    let is_list =
        value.is_array() || matches!(Kind::of(value)?, Some(Kind::View(it, _)) if it.is_sequence());
    let (len, value) = (view.len()?, Held::new(value));
    if is_list {
        view.replace(len..len, value.input())
    } else {
        view.push(value.input())
    }
}

impl Runtime {
    /// A sequence's element, or a map's value, which is `()` for a missing key.
    pub(super) fn get_item(&self, view: &View, key: &Dynamic) -> Result<Dynamic> {
        if view.is_map() {
            return self.make(|out| view.lookup(Held::new(key).input(), out).map(drop));
        }
        at(view, key, |index| self.make(|out| view.get(index, out)))
    }

    pub(super) fn set_item(view: &View, key: &Dynamic, value: &Dynamic) -> Result<()> {
        if view.is_map() {
            view.store(Held::new(key).input(), Held::new(value).input())
        } else {
            at(view, key, |index| view.set(index, Held::new(value).input()))
        }
    }

    /// The properties that an array has.
    pub(super) fn get_on_sequence(view: &View, name: &str) -> Result<Option<Dynamic>> {
        Ok(match name {
            "len" => Some(length(view)?),
            "is_empty" => Some((view.len()? == 0).into()),
            _ => None,
        })
    }

    pub(super) fn elements(&self, view: &View) -> Result<Array> {
        (0..view.len()?)
            .map(|index| self.make(|out| view.get(index, out)))
            .collect()
    }

    pub(super) fn keys(&self, view: &View) -> Result<Array> {
        Ok(self
            .make(|out| view.keys(out))?
            .into_array()
            .unwrap_or_default())
    }

    pub(super) fn call_on_view(
        &self,
        view: &View,
        name: &str,
        args: &Given<'_>,
    ) -> Result<Option<Dynamic>> {
        let remove = |index| self.make(|out| view.remove(index, Some(out)));
        Ok(Some(match (name, args, view.is_map()) {
            ("len" | "is_empty", [], _) => return Self::get_on_sequence(view, name),
            ("clear", [], _) => view.clear()?.into(),
            ("set", [key, value], _) => Self::set_item(view, key, value)?.into(),

            ("push", [value], false) => view.push(Held::new(value).input())?.into(),
            ("append", [values], false) => append(view, values)?.into(),
            ("insert", [index, value], false) => at(view, index, |index| {
                view.insert(index, Held::new(value).input())
            })?
            .into(),
            ("remove", [index], false) => at(view, index, remove)?,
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
                let values = self
                    .keys(view)?
                    .into_iter()
                    .map(|key| self.get_item(view, &key));
                Dynamic::from_array(values.collect::<Result<_>>()?)
            }
            _ => return Ok(None),
        }))
    }

    /// Runs one of Rhai's array functions on the elements, and stores what it changed.
    pub(super) fn call_as_array(
        &self,
        context: &NativeCallContext<'_>,
        view: &View,
        name: &str,
        args: &mut Given<'_>,
    ) -> Outcome<Option<Dynamic>> {
        let reorders = REORDERING.contains(&name);
        let mut before = self.elements(view)?;
        if reorders {
            // The tags show where each element went, so that its views can follow it.
            for (element, index) in before.iter_mut().zip(0..) {
                element.set_tag(index);
            }
        }
        let mut array = Dynamic::from_array(before.clone());
        let mut all: Vec<_> = [&mut array]
            .into_iter()
            .chain(args.iter_mut().map(|it| &mut **it))
            .collect();
        let result = match context.call_native_fn_raw(name, true, &mut all) {
            Err(error) if is_not_found(&error, name) => return Ok(None),
            result => result?,
        };
        let after = array
            .as_array_ref()
            .map_err(|_| format!("a view has no member `{name}`"))?;
        if reorders && after.len() == before.len() {
            let order = after
                .iter()
                .map(|it| usize::try_from(it.tag()).unwrap_or(usize::MAX));
            view.permute(&order.collect::<Vec<_>>())?;
        } else {
            let unchanged = |pair: &(&Dynamic, &Dynamic)| same(pair.0, pair.1);
            let head = before
                .iter()
                .zip(after.iter())
                .take_while(unchanged)
                .count();
            let (old, new) = (&before[head..], &after[head..]);
            let tail = old
                .iter()
                .rev()
                .zip(new.iter().rev())
                .take_while(unchanged)
                .count();
            if old.len() > tail || new.len() > tail {
                let new = Dynamic::from_array(new[..new.len() - tail].to_vec());
                view.replace(head..before.len() - tail, Held::new(&new).input())?;
            }
        }
        Ok(Some(result))
    }
}
