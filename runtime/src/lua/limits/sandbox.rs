//! Taking from Lua's libraries what reaches outside the VM, or runs where no hook can stop it.

use std::ffi::c_int;

use super::pattern::{Capture, Matcher};
use crate::backend::Backend;
use crate::lua::ffi::stack::Stack;
use crate::{Error, Result};

impl Stack<'_> {
    pub fn confine(self) -> Result<()> {
        for source in [
            include_str!("../glue/sandbox.lua"),
            include_str!("../glue/patterns.lua"),
        ] {
            let handler = self.push_handler();
            self.push_own_chunk(source)?;
            self.push_function(0, |stack| {
                stack.vm.state().limits.signal.check().map(|()| 0)
            })?;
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
    let (Some(text), Some(mut pattern), Some(from)) =
        (stack.bytes(1), stack.bytes(2), stack.int(3))
    else {
        return Err(Error::new("expected a string, a pattern and a position"));
    };
    let (how, last) = (stack.text(4), stack.int(5));
    let from = usize::try_from(from)
        .unwrap_or(usize::MAX)
        .saturating_sub(1);
    let mut to = text.len();
    if let (None, [b'^', rest @ ..]) = (how, pattern) {
        (pattern, to) = (rest, to.min(from));
    }
    let mut matcher = Matcher::new(text, &stack.vm.state().limits.signal);
    for start in from..=to {
        let end = if how == Some("plain") {
            matcher.literal(start, pattern)?
        } else {
            matcher.matches(start, pattern)?
        };
        let Some(end) = end.filter(|&end| Some(end as i64) != last) else {
            continue;
        };
        stack.reserve(matcher.captures.len())?;
        stack.push_int(start as i64 + 1);
        stack.push_int(end as i64);
        for capture in &matcher.captures {
            match capture {
                Capture::Text(range) => stack.push_bytes(&text[range.clone()])?,
                Capture::Position(at) => stack.push_int(*at as i64 + 1),
                Capture::Open(_) => return Err(Error::new("unfinished capture")),
            }
        }
        return Ok(2 + matcher.captures.len() as c_int);
    }
    stack.push_nil();
    Ok(1)
}
