//! Taking from Lua's libraries what reaches outside the VM, or runs where no hook can stop it.

use super::pattern::{Capture, Matcher};
use crate::lua::prelude::*;

impl Stack<'_> {
    pub fn confine(self) -> Result<()> {
        for source in [
            include_str!("../glue/sandbox.lua"),
            include_str!("../glue/patterns.lua"),
        ] {
            let handler = self.start_glue(source)?;
            self.push_function(0, |stack| stack.state().limits.signal.check().map(|()| 0))?;
            self.push_function(0, search)?;
            self.call(handler, 0)?;
        }
        Ok(())
    }
}

/// `search(text, pattern, from, how, last)` gives the first and last position of the first match
/// that does not end at `last`, and its captures. With `how` as `"plain"` nothing in the pattern
/// is special, and with `"loose"` a `^` is not.
fn search(stack: Stack<'_>) -> Result<c_int> {
    let (from, last, signal) = (stack.int(3), stack.int(5), &stack.state().limits.signal);
    let found = stack.with_bytes([1, 2, 4], |[text, pattern, how]| {
        let (Some(text), Some(mut pattern), Some(from)) = (text, pattern, from) else {
            return Err(Error::new("expected a string, a pattern and a position"));
        };
        let from = usize::try_from(from).map_or(usize::MAX, |it| it.saturating_sub(1));
        let mut to = text.len();
        if let (None, [b'^', rest @ ..]) = (how, pattern) {
            (pattern, to) = (rest, to.min(from));
        }
        let mut matcher = Matcher::new(text, signal);
        for start in from..=to {
            let end = match how {
                Some(b"plain") => matcher.literal(start, pattern)?,
                _ => matcher.matches(start, pattern)?,
            };
            if let Some(end) = end.filter(|&end| Some(end as i64) != last) {
                return Ok(Some((start, end, matcher.captures)));
            }
        }
        Ok(None)
    })?;
    let Some((start, end, captures)) = found else {
        stack.push_nil();
        return Ok(1);
    };
    stack.reserve(captures.len())?;
    stack.push_int(start as i64 + 1);
    stack.push_int(end as i64);
    for capture in &captures {
        match capture {
            Capture::Text(range) => stack.push_substring(1, range.clone())?,
            Capture::Position(at) => stack.push_int(*at as i64 + 1),
            Capture::Open(_) => return Err(Error::new("unfinished capture")),
        }
    }
    Ok(2 + captures.len() as c_int)
}
