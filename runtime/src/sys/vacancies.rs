//! The unused indexes of a table.

use std::collections::VecDeque;

const GROUP: usize = u64::BITS as usize;

/// A set of indexes that gives them out in runs, one group of neighbours after another. So values that
/// are made together are close in memory, in whatever order the earlier ones were freed.
#[derive(Default)]
pub(crate) struct Vacancies {
    /// A bit for each index that is in the set.
    groups: Vec<u64>,
    /// The groups that have any. The first is used until it has none.
    queue: VecDeque<usize>,
    len: usize,
}

impl Vacancies {
    #[inline(always)]
    pub fn take(&mut self) -> Option<usize> {
        let at = *self.queue.front()?;
        let group = &mut self.groups[at];
        let index = at * GROUP + group.trailing_zeros() as usize;
        *group &= *group - 1;
        self.len -= 1;
        if *group == 0 {
            self.queue.pop_front();
        }
        Some(index)
    }

    /// The index must not be in the set.
    #[inline(always)]
    pub fn insert(&mut self, index: usize) {
        let (at, bit) = (index / GROUP, 1 << (index % GROUP));
        self.len += 1;
        match self.groups.get_mut(at) {
            Some(group) if *group != 0 => *group |= bit,
            _ => self.start_group(at, bit),
        }
    }

    #[inline(never)]
    fn start_group(&mut self, at: usize, bit: u64) {
        if self.groups.len() <= at {
            self.groups.resize(at + 1, 0);
        }
        self.groups[at] = bit;
        self.queue.push_back(at);
    }

    #[cfg(feature = "mlua")]
    pub fn len(&self) -> usize {
        self.len
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scattered_indexes_come_back_once_each_and_in_runs() {
        let mut set = Vacancies::default();
        (0..1000).for_each(|it| set.insert(it * 919 % 1000));
        let mut taken = Vec::from_iter(std::iter::from_fn(|| set.take()));
        let runs = taken.chunk_by(|a, b| a + 1 == *b).count();
        assert!(runs <= 1000_usize.div_ceil(GROUP), "{runs} runs");
        taken.sort();
        assert_eq!(taken, Vec::from_iter(0..1000));
    }
}
