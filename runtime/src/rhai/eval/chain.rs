//! Evaluates chains such as `a.b[c].d()` through Rhai's own values, in place and without copies.
//!
//! A variable or a script field is locked while a chain is inside it. The lock ends as soon as the
//! chain comes to a native value, a function or a result, so a call on those can use the variable.

use rhai::{
    ASTFlags, Array, BinaryExpr, Blob, Dynamic, EvalAltResult, Expr, ImmutableString, Map,
    OpAssignment, Position, Stmt,
};

use super::assign::Store;
use super::closure::Callee;
use super::frame::{Frame, Place, Run, Values, located};
use super::hand_off::{block_expr, constant_expr};
use super::tree::{Chain, Keyword, Link, LinkKind, Method, NodeKind, Property};
use crate::rhai::Outcome;
use crate::rhai::registry::same;
use crate::rhai::value::Kind;

/// The state of one evaluation of a chain.
pub(crate) struct Walk<'w> {
    pub frame: &'w Frame<'w>,
    pub links: &'w [Link],
    pub operands: &'w mut [Dynamic],
    /// For an assignment, the value to store at the end of the chain.
    pub store: Option<Store<'w>>,
    /// Whether a call or an assignment may have changed a value on the way.
    pub has_changed: bool,
}

/// Where a walk has stopped, and why. Each number is the index of the next link.
pub(crate) enum Progress {
    Done(Dynamic),
    /// An assignment has replaced this value, which is to be dropped once no lock is held.
    Replaced(Dynamic),
    /// The walk goes on from a temporary value, such as a call's result.
    Value(Dynamic, usize),
    Native(Kind, usize),
    /// The next link is `call`.
    Function(Callee, usize),
}

/// The position that an index stands for. A negative one counts from the end.
#[inline(always)]
fn position_in(len: usize, index: &Dynamic) -> Option<usize> {
    let index = index.is_int().then(|| index.as_int().ok())??;
    let position = usize::try_from(index).ok();
    let from_end = || len.checked_sub(usize::try_from(index.unsigned_abs()).ok()?);
    position.or_else(from_end).filter(|&it| it < len)
}

impl Frame<'_> {
    #[inline(never)]
    pub(crate) fn chain(&self, chain: &Chain, store: Option<Store<'_>>) -> Run {
        let mut operands = Values::new();
        self.push_values(&chain.operands, &mut operands)?;
        if store.is_none()
            && let Some(result) = self.call_method_of(chain, &mut operands)
        {
            return Ok(result?);
        }
        self.walk(chain, &mut operands, store)
    }

    #[inline(never)]
    fn walk(&self, chain: &Chain, operands: &mut [Dynamic], store: Option<Store<'_>>) -> Run {
        let mut walk = Walk {
            frame: self,
            links: &chain.links,
            operands,
            store,
            has_changed: false,
        };
        if let NodeKind::Variable(variable) = &chain.root.kind
            && let Some(place) = self.place(variable)
        {
            if let LinkKind::Method(Method {
                keyword: Some(Keyword::IsShared),
                ..
            }) = chain.links[0].kind
            {
                return Ok(walk.finish(Progress::Value(place.is_captured().into(), 1))?);
            }
            let result = walk.start_in(&place, &variable.name, self.depth_of(variable), 0);
            return Ok(located(result, variable.position)?);
        }
        let mut root = self.value(&chain.root)?;
        // What a module or the engine supplies is a constant.
        if let NodeKind::Variable(_) | NodeKind::Qualified(_) = &chain.root.kind
            && !matches!(&chain.root.kind, NodeKind::Qualified(it) if it.is_call())
        {
            if let (Some(store), Some(Kind::Struct(_) | Kind::View(..))) =
                (&walk.store, Kind::of(&root).ok().flatten())
            {
                return Err(store.refused().into());
            }
            root = root.into_read_only();
        }
        Ok(walk.finish(Progress::Value(root, 0))?)
    }
}

impl<'w> Walk<'w> {
    /// Follows the links from index `at`, starting in a variable or a script field.
    #[inline]
    pub fn start_in(&mut self, place: &Place<'_>, name: &str, depth: usize, at: usize) -> Outcome {
        match place.with(name, |value| self.inside(value, depth, at))? {
            Progress::Done(value) => Ok(value),
            Progress::Native(kind, next) => {
                let (result, replaced) = self.on_native(kind, next)?;
                if let Some(value) = replaced {
                    let mut back = self.writing_back(next, value);
                    let _old = place.with(name, |it| back.inside(it, depth, at))?;
                }
                Ok(result)
            }
            other => self.finish(other),
        }
    }

    /// Makes a walk that assigns `value` to the part of the chain before link `end`. This writes
    /// back what a function assigned to `this`, when `this` was a native value.
    pub fn writing_back(&mut self, end: usize, value: Dynamic) -> Walk<'_> {
        let store = Store {
            value,
            operator: None,
            root: "this",
            position: self.links[end].position,
        };
        Walk {
            frame: self.frame,
            links: &self.links[..end],
            operands: self.operands,
            store: Some(store),
            has_changed: false,
        }
    }

    /// Follows the remaining links, with no variable locked.
    pub fn finish(&mut self, mut progress: Progress) -> Outcome {
        loop {
            progress = match progress {
                Progress::Done(value) => return Ok(value),
                Progress::Replaced(_old) => return Ok(Dynamic::UNIT),
                Progress::Value(value, at) if at == self.links.len() => return Ok(value),
                Progress::Value(mut value, at) => self.inside(&mut value, 0, at)?,
                Progress::Native(kind, at) => return Ok(self.on_native(kind, at)?.0),
                Progress::Function(callee, at) => {
                    let link = &self.links[at];
                    let args = &mut self.operands[link.operands.clone()];
                    let result = self
                        .frame
                        .call_pointer(&callee, None, args, link.position)?;
                    Progress::Value(result, at + 1)
                }
            };
        }
    }

    /// Follows the links from index `at` for as long as they stay inside `target`, which is nested
    /// in `depth` arrays and maps.
    pub fn inside(&mut self, target: &mut Dynamic, depth: usize, at: usize) -> Outcome<Progress> {
        let Some(link) = self.links.get(at) else {
            let Some(store) = self.store.take() else {
                return Ok(Progress::Done(target.clone()));
            };
            self.has_changed = true;
            return Ok(Progress::Replaced(self.frame.store(target, depth, store)?));
        };
        if target.is_variant()
            && let Some(kind) = located(Kind::of(target).map_err(Into::into), link.position)?
        {
            return Ok(Progress::Native(kind, at));
        }
        if link.is_optional && target.is_unit() {
            return Ok(Progress::Done(Dynamic::UNIT));
        }
        match &link.kind {
            LinkKind::Method(method) => self.method(method, target, depth, at),
            LinkKind::Property(property) if target.is_map() => {
                self.entry(&property.name.text, target, depth, at)
            }
            LinkKind::Property(property) => self.accessor(property, target, at),
            LinkKind::Index => {
                let index = &self.operands[link.operands.start];
                if let Some(mut array) = target.write_lock::<Array>()
                    && let Some(position) = position_in(array.len(), index)
                {
                    return self.inside(&mut array[position], depth + 1, at + 1);
                }
                match index.read_lock::<ImmutableString>().map(|it| it.clone()) {
                    Some(key) if target.is_map() => self.entry(&key, target, depth, at),
                    _ => self.indexer(index.clone(), target, at),
                }
            }
        }
    }

    fn method(
        &mut self,
        method: &Method,
        target: &mut Dynamic,
        depth: usize,
        at: usize,
    ) -> Outcome<Progress> {
        if let Some(Keyword::Call) = method.keyword
            && let Some(callee) = Callee::of(target)
        {
            return Ok(Progress::Function(callee, at));
        }
        let (frame, link) = (self.frame, &self.links[at]);
        let args = &mut self.operands[link.operands.clone()];
        // A call that fails may have changed something first.
        let had_changed = std::mem::replace(&mut self.has_changed, true);
        let (result, has_changed) =
            frame.call_method(method, (target, depth), args, link.position)?;
        self.has_changed = had_changed || has_changed;
        Ok(Progress::Value(result, at + 1))
    }

    fn entry(
        &mut self,
        key: &ImmutableString,
        target: &mut Dynamic,
        depth: usize,
        at: usize,
    ) -> Outcome<Progress> {
        let (is_constant, is_last) = (target.is_read_only(), at + 1 == self.links.len());
        let Some(mut map) = target.write_lock::<Map>() else {
            return Ok(Progress::Done(Dynamic::UNIT));
        };
        if let Some(value) = map.get_mut(key.as_str()) {
            return self.inside(value, depth + 1, at + 1);
        }
        if let Some(store) = self.store.as_ref().filter(|_| is_last) {
            if is_constant {
                return Err(store.refused());
            }
            let position = store.position;
            let entry = map.entry(key.as_str().into()).or_default();
            let progress = self.inside(entry, depth + 1, at + 1)?;
            drop(map);
            return located(self.frame.check_growth(target), position).map(|()| progress);
        }
        drop(map);
        // The host may have a callback for a missing key, or may forbid one.
        if self.frame.vm.state.has_foreign_bindings.get() {
            return self.indexer(key.clone().into(), target, at);
        }
        Ok(Progress::Value(Dynamic::UNIT, at + 1))
    }

    /// Follows the links after `at` on `copy`, and passes the copy to `write` if they change it.
    pub fn through_copy(
        &mut self,
        mut copy: Dynamic,
        at: usize,
        write: impl FnOnce(&Dynamic, Dynamic) -> Outcome<()>,
    ) -> Outcome<Progress> {
        let is_method = |it: &Link| matches!(it.kind, LinkKind::Method(_));
        if self.store.is_none() && !self.links[at + 1..].iter().any(is_method) {
            return Ok(Progress::Value(copy, at + 1));
        }
        let is_assigned = self.store.is_some();
        let (before, had_changed) = (copy.clone(), std::mem::take(&mut self.has_changed));
        let progress = self.inside(&mut copy, 0, at + 1);
        // Values of the host's own types cannot be compared, so an assignment always counts as a
        // change.
        let is_stored = is_assigned && self.store.is_none() && progress.is_ok();
        if self.has_changed && (is_stored || !same(&before, &copy)) {
            let written = located(write(&before, copy), self.links[at].position);
            return progress.and_then(|it| written.map(|()| it));
        }
        self.has_changed = had_changed;
        progress
    }

    /// The value to store, if the link `at` is the last of a plain assignment.
    pub fn assigned_at(&mut self, at: usize) -> Option<Store<'w>> {
        let is_last = at + 1 == self.links.len();
        let store = self.store.take_if(|it| is_last && it.operator.is_none())?;
        self.has_changed = true;
        Some(store)
    }

    /// A property that the engine has a getter for, such as `len` or one of a host's type.
    #[inline(never)]
    fn accessor(
        &mut self,
        property: &Property,
        target: &mut Dynamic,
        at: usize,
    ) -> Outcome<Progress> {
        let (frame, position) = (self.frame, self.links[at].position);
        let name = || Dynamic::from(property.name.text.clone());
        // Rhai falls back on an indexer, and otherwise reports the missing accessor.
        let or_indexer = |error, target: &mut Dynamic, value| match frame.index_in_rhai(
            target,
            name(),
            value,
            position,
        ) {
            Err(other) if matches!(*other, EvalAltResult::ErrorIndexingType(..)) => Err(error),
            other => other,
        };
        let Property { getter, setter, .. } = property;
        let set = |target: &mut Dynamic, mut value: Dynamic| match setter.call(
            frame,
            &mut [target, &mut value],
            true,
            position,
        ) {
            Err(error) if setter.is_missing(&error) && target.is_variant() => {
                or_indexer(error, target, Some(value))
            }
            result => result.map(|it| it.0),
        };
        if let Some(store) = self.assigned_at(at) {
            return set(target, store.value).map(|_| Progress::Done(Dynamic::UNIT));
        }
        let value = match getter.call(frame, &mut [target], true, position) {
            Err(error) if getter.is_missing(&error) && target.is_variant() => {
                or_indexer(error, target, None)
            }
            result => result.map(|it| it.0),
        }?;
        let is_assigned = self.store.is_some() && at + 1 == self.links.len();
        self.through_copy(value, at, |_, value| match set(target, value) {
            // As in Rhai, a read-only property of the host's does not stop a call on its copy.
            Err(error) if property.setter.is_missing(&error) && !is_assigned => Ok(()),
            result => result.map(drop),
        })
    }

    /// An index into a string, a blob, an integer or a host's type, or one that is an error.
    #[inline(never)]
    fn indexer(&mut self, index: Dynamic, target: &mut Dynamic, at: usize) -> Outcome<Progress> {
        let (frame, position) = (self.frame, self.links[at].position);
        if let Some(store) = self.store.as_ref().filter(|_| target.is_read_only()) {
            return Err(store.refused());
        }
        let set = |target: &mut Dynamic, value: Dynamic| {
            if let Some(mut bytes) = target.write_lock::<Blob>()
                && let (Some(position), true) = (position_in(bytes.len(), &index), value.is_int())
            {
                bytes[position] = value.as_int().unwrap_or_default().to_le_bytes()[0];
                return Ok(());
            }
            (frame.index_in_rhai(target, index.clone(), Some(value), position)).map(drop)
        };
        if let Some(store) = self.assigned_at(at) {
            return set(target, store.value).map(|()| Progress::Done(Dynamic::UNIT));
        }
        let byte = || {
            let bytes = target.read_lock::<Blob>()?;
            let at = position_in(bytes.len(), &index)?;
            Some(Dynamic::from_int(bytes[at].into()))
        };
        let letter = || {
            let text = target.read_lock::<ImmutableString>()?;
            let at = index.is_int().then(|| index.as_int().ok())??;
            text.chars().nth(at.try_into().ok()?).map(Dynamic::from)
        };
        let value = match byte().or_else(letter) {
            Some(value) => value,
            None => frame.index_in_rhai(target, index.clone(), None, position)?,
        };
        let is_assigned = self.store.is_some() && at + 1 == self.links.len();
        // As in Rhai, a method changes only a copy of a character, a byte, a bit or a missing
        // entry.
        let is_copy = target.is_map() || !(target.is_variant() || self.store.is_some());
        self.through_copy(value, at, |_, value| match is_copy {
            true => Ok(()),
            false => set(target, value).or_else(|error| match *error {
                EvalAltResult::ErrorIndexingType(..) if !is_assigned => Ok(()),
                _ => Err(error),
            }),
        })
    }
}

impl Frame<'_> {
    /// Has Rhai evaluate `target[index]`, or `target[index] = value`.
    fn index_in_rhai(
        &self,
        target: &mut Dynamic,
        index: Dynamic,
        value: Option<Dynamic>,
        position: Position,
    ) -> Outcome {
        let (lhs, rhs) = (Expr::ThisPtr(position), constant_expr(index, position));
        let lhs = Expr::Index(BinaryExpr { lhs, rhs }.into(), ASTFlags::BREAK, position);
        let Some(rhs) = value.map(|it| constant_expr(it, position)) else {
            return Ok(self.hand_off(Some(target), &lhs)?.flatten());
        };
        let assignment = OpAssignment::new_assignment(position);
        let parts = (assignment, BinaryExpr { lhs, rhs });
        let _ = self.hand_off(Some(target), &block_expr([Stmt::Assignment(parts.into())]))?;
        located(self.check_growth(target), position).map(|()| Dynamic::UNIT)
    }
}
