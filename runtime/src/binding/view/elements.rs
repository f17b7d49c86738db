//! The live views of one sequence's elements, by index.
//!
//! An insertion or removal renumbers every later element, and a Lua loop leaves a view of each
//! for the collector. So the views are kept in blocks that share a base index, and one addition
//! renumbers a whole block.

use std::cell::{Cell, RefCell};
use std::cmp::Ordering;
use std::ops::Range;
use std::rc::{Rc, Weak};

use smallvec::SmallVec;

use super::node::ViewNode;

const BLOCK_SIZE: usize = 64;

/// The index of an element's view, as an offset from its block's base. The sum may wrap.
#[derive(Default)]
pub(super) struct Index {
    base: RefCell<Option<Rc<Cell<usize>>>>,
    offset: Cell<usize>,
}

impl Index {
    #[inline]
    pub fn get(&self) -> usize {
        let base = self.base.borrow().as_ref().map_or(0, |it| it.get());
        base.wrapping_add(self.offset.get())
    }
}

/// It is never empty.
#[derive(Default)]
struct Block {
    /// It is 0 until the block is first renumbered.
    base: Option<Rc<Cell<usize>>>,
    /// With their offsets, in order of index. A loop in Python holds two at a time.
    views: SmallVec<[(usize, Weak<ViewNode>); 2]>,
}

impl Block {
    #[inline(always)]
    fn base(&self) -> usize {
        self.base.as_ref().map_or(0, |it| it.get())
    }

    #[inline(always)]
    fn index_at(&self, position: usize) -> usize {
        self.base().wrapping_add(self.views[position].0)
    }

    /// Adds `step` to the index of each view.
    fn renumber(&mut self, step: usize) {
        match &self.base {
            Some(base) => base.set(base.get().wrapping_add(step)),
            None => {
                self.base = Some(Rc::new(step.into()));
                self.publish_all();
            }
        }
    }

    fn publish_all(&self) {
        (0..self.views.len()).for_each(|position| self.publish(position));
    }

    /// The position of the first view at `index` or after it.
    fn position_of(&self, index: usize) -> usize {
        let base = self.base();
        (self.views).partition_point(|it| base.wrapping_add(it.0) < index)
    }

    /// Tells the view at `position` its index.
    fn publish(&self, position: usize) {
        let (offset, view) = &self.views[position];
        if let Some(node) = view.upgrade() {
            node.index.base.replace(self.base.clone());
            node.index.offset.set(*offset);
        }
    }
}

#[derive(Default)]
pub(super) struct Elements(SmallVec<[Block; 1]>);

impl Elements {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The block and the position in it of the first view at `index` or after it.
    #[inline(always)]
    fn find(&self, index: usize) -> Option<(usize, usize)> {
        // A loop goes forwards, and so asks about the last view or the place after it.
        let last = self.0.last()?;
        let end = last.views.len() - 1;
        match last.index_at(end).cmp(&index) {
            Ordering::Less => None,
            Ordering::Equal => Some((self.0.len() - 1, end)),
            Ordering::Greater => self.search(index),
        }
    }

    #[inline(never)]
    fn search(&self, index: usize) -> Option<(usize, usize)> {
        let at = (self.0).partition_point(|it| it.index_at(it.views.len() - 1) < index);
        Some((at, self.0.get(at)?.position_of(index)))
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&Weak<ViewNode>> {
        let (at, position) = self.find(index)?;
        let block = &self.0[at];
        (block.index_at(position) == index).then(|| &block.views[position].1)
    }

    /// The index must have no view.
    pub fn insert(&mut self, index: usize, view: Weak<ViewNode>) {
        let (at, position) = self.find(index).unwrap_or_else(|| {
            if self.0.last().is_none_or(|it| it.views.len() >= BLOCK_SIZE) {
                self.0.push(Block::default());
            }
            (self.0.len() - 1, self.0[self.0.len() - 1].views.len())
        });
        let block = &mut self.0[at];
        let offset = index.wrapping_sub(block.base());
        block.views.insert(position, (offset, view));
        block.publish(position);
        if block.views.len() > BLOCK_SIZE {
            let second = Block {
                base: block.base.as_deref().cloned().map(Rc::new),
                views: block.views.drain(BLOCK_SIZE / 2..).collect(),
            };
            second.publish_all();
            self.0.insert(at + 1, second);
        }
    }

    pub fn remove(&mut self, index: usize, is_meant: impl FnOnce(&Weak<ViewNode>) -> bool) {
        if let Some((at, position)) = self.find(index)
            && self.0[at].index_at(position) == index
            && is_meant(&self.0[at].views[position].1)
        {
            self.0[at].views.remove(position);
            if self.0[at].views.is_empty() {
                self.0.remove(at);
            }
        }
    }

    /// The views in `range`, with their indexes.
    pub fn within(&self, range: Range<usize>) -> impl Iterator<Item = (usize, &Weak<ViewNode>)> {
        let (at, skipped) = self.find(range.start).unwrap_or((self.0.len(), 0));
        let all = self.0[at..].iter().flat_map(|block| {
            (0..block.views.len()).map(|it| (block.index_at(it), &block.views[it].1))
        });
        all.skip(skipped).take_while(move |it| it.0 < range.end)
    }

    /// Forgets the views in `range`, and renumbers the later ones as if it now had `added` elements.
    pub fn splice(&mut self, range: Range<usize>, added: usize) {
        let Some((first, _)) = self.find(range.start) else {
            return;
        };
        let step = added.wrapping_sub(range.len());
        let mut has_emptied = false;
        for block in &mut self.0[first..] {
            if block.index_at(0) >= range.end {
                if step == 0 {
                    break;
                }
                block.renumber(step);
                continue;
            }
            let gone = block.position_of(range.start)..block.position_of(range.end);
            block.views.drain(gone.clone());
            has_emptied |= block.views.is_empty();
            for position in (gone.start..block.views.len()).filter(|_| step != 0) {
                block.views[position].0 = block.views[position].0.wrapping_add(step);
                block.publish(position);
            }
        }
        if has_emptied {
            self.0.retain(|it| !it.views.is_empty());
        }
    }
}
