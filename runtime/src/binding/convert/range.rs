//! Ranges. One of integers is the language's own range where it has them. Any other is a pair.

use std::ops::Range;

use super::{Convert, Emit, tag};
use crate::binding::{In, Out, Wanted};
use crate::{Result, Value};

type Pair<K> = tag::Tuple<(K, K)>;

/// Its ends, if a script's range can hold them.
fn integers<K, T: Emit<K>>(range: &Range<T>) -> Result<Option<(i64, i64)>> {
    let [start, end] = [&range.start, &range.end].map(|it| Out::capture(|out| it.emit(out)));
    Ok(match (start?, end?) {
        (Value::Int(start), Value::Int(end)) => Some((start, end)),
        _ => None,
    })
}

impl<K, T: Emit<K> + Clone> Emit<tag::Range<K>> for Range<T> {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        match integers(self)? {
            Some((start, end)) => out.range(start, end),
            None => Emit::<Pair<K>>::emit(&(self.start.clone(), self.end.clone()), out),
        }
    }
}

impl<K: 'static, T: Convert<K>> Convert<tag::Range<K>> for Range<T> {
    fn name() -> String {
        format!("range<{}>", T::name())
    }

    fn is_exactly(value: In<'_>) -> bool {
        value.coerced(Wanted::Range, |_| Ok(())).is_some()
    }

    fn read(value: In<'_>) -> Result<Self> {
        let read = <(T, T) as Convert<Pair<K>>>::read;
        let ends = value.coerced(Wanted::Range, read).unwrap_or_else(|| {
            read(value).map_err(|error| {
                match error.is_plain_mismatch() && error.kind() == crate::ErrorKind::Type {
                    true => value.mismatch(<Self as Convert<tag::Range<K>>>::name()),
                    false => error,
                }
            })
        });
        ends.map(|(start, end)| start..end)
    }

    fn same(&self, other: &Self) -> bool {
        self.start.same(&other.start) && self.end.same(&other.end)
    }

    fn emit_part(&self, out: Out<'_>) -> Result<()> {
        match integers(self)?.filter(|_| out.conventions().has_ranges) {
            Some((start, end)) => out.range(start, end),
            None => Convert::<Pair<K>>::emit_part(&(self.start.clone(), self.end.clone()), out),
        }
    }
}
