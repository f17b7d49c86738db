//! Lua's patterns, matched in a way that can be stopped. Lua's own matcher can take exponential
//! time in one call, and no hook runs inside it.

use std::ops::Range;

use crate::lua::prelude::*;
use crate::vm::StopSignal;

/// Lua's own limits.
const MAX_CAPTURES: usize = 32;
const MAX_DEPTH: usize = 200;
/// About how many bytes are compared between two checks of the time limit.
const STEPS: usize = 4096;

/// Where a match ends, or `None` if there is no match.
type Outcome = Result<Option<usize>>;

#[derive(Clone)]
pub(crate) enum Capture {
    Open(usize),
    Text(Range<usize>),
    Position(usize),
}

pub(crate) struct Matcher<'a> {
    text: &'a [u8],
    signal: &'a StopSignal,
    steps: usize,
    pub captures: Vec<Capture>,
}

fn in_class(class: u8, byte: u8) -> bool {
    let is_member = match class.to_ascii_lowercase() {
        b'a' => byte.is_ascii_alphabetic(),
        b'c' => byte.is_ascii_control(),
        b'd' => byte.is_ascii_digit(),
        b'g' => byte.is_ascii_graphic(),
        b'l' => byte.is_ascii_lowercase(),
        b'p' => byte.is_ascii_punctuation(),
        b's' => matches!(byte, b' ' | b'\t'..=b'\r'),
        b'u' => byte.is_ascii_uppercase(),
        b'w' => byte.is_ascii_alphanumeric(),
        b'x' => byte.is_ascii_hexdigit(),
        b'z' => byte == 0,
        _ => return class == byte,
    };
    is_member == class.is_ascii_lowercase()
}

fn in_set(mut set: &[u8], byte: u8) -> bool {
    loop {
        let (found, rest) = match set {
            [] => return false,
            [b'%', class, rest @ ..] => (in_class(*class, byte), rest),
            [b'%'] => return byte == b']',
            [low, b'-', high, rest @ ..] => ((*low..=*high).contains(&byte), rest),
            [only, rest @ ..] => (*only == byte, rest),
        };
        if found {
            return true;
        }
        set = rest;
    }
}

/// Whether a single-byte item, such as `.`, `%a` or `[xy]`, matches `byte`.
fn accepts(item: &[u8], byte: u8) -> bool {
    match item {
        [b'.'] => true,
        [b'%', class] => in_class(*class, byte),
        [b'[', b'^', set @ .., b']'] => !in_set(set, byte),
        [b'[', set @ .., b']'] => in_set(set, byte),
        _ => item == [byte],
    }
}

/// Splits off a pattern's first item.
fn split_item(pattern: &[u8]) -> Result<(&[u8], &[u8])> {
    let len = match pattern {
        [b'%'] => return Err(Error::new("malformed pattern (ends with '%')")),
        [b'%', ..] => 2,
        [b'[', rest @ ..] => {
            // The first member may be `]`.
            let mut at = 1 + usize::from(rest.starts_with(b"^"));
            loop {
                at += match pattern.get(at) {
                    None => return Err(Error::new("malformed pattern (missing ']')")),
                    Some(b'%') => 2,
                    Some(_) => 1,
                };
                if pattern.get(at) == Some(&b']') {
                    break at + 1;
                }
            }
        }
        _ => 1,
    };
    Ok(pattern.split_at(len))
}

impl<'a> Matcher<'a> {
    pub fn new(text: &'a [u8], signal: &'a StopSignal) -> Self {
        Self {
            text,
            signal,
            steps: 0,
            captures: Vec::new(),
        }
    }

    #[inline]
    fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps + 1;
        if self.steps >= STEPS {
            self.steps = 0;
            self.signal.check()?;
        }
        Ok(())
    }

    /// Where `literal` ends, if it is at `at`.
    pub fn literal(&mut self, at: usize, literal: &[u8]) -> Outcome {
        self.spend(literal.len())?;
        let found = self.text[at..].starts_with(literal);
        Ok(found.then_some(at + literal.len()))
    }

    /// Where the match of `pattern` that starts at `at` ends.
    pub fn matches(&mut self, at: usize, pattern: &[u8]) -> Outcome {
        self.captures.clear();
        self.rest(at, pattern, 0)
    }

    fn takes(&mut self, item: &[u8], at: usize) -> Result<bool> {
        self.spend(item.len())?;
        Ok(self.text.get(at).is_some_and(|&byte| accepts(item, byte)))
    }

    fn rest(&mut self, mut at: usize, mut pattern: &[u8], depth: usize) -> Outcome {
        if depth >= MAX_DEPTH {
            return Err(Error::new("pattern too complex"));
        }
        let depth = depth + 1;
        loop {
            self.spend(0)?;
            let (end, rest) = match pattern {
                [] => return Ok(Some(at)),
                [b'$'] => return Ok((at == self.text.len()).then_some(at)),
                [b'(', b')', rest @ ..] => {
                    return self.open(Capture::Position(at), at, rest, depth);
                }
                [b'(', rest @ ..] => return self.open(Capture::Open(at), at, rest, depth),
                [b')', rest @ ..] => return self.close(at, rest, depth),
                [b'%', b'b', open, close, rest @ ..] => (self.balanced(at, *open, *close)?, rest),
                [b'%', b'b', ..] => {
                    return Err(Error::new("malformed pattern (missing arguments to '%b')"));
                }
                [b'%', b'f', rest @ ..] => self.frontier(at, rest)?,
                [b'%', digit @ b'0'..=b'9', rest @ ..] => {
                    (self.back_reference(at, digit - b'0')?, rest)
                }
                _ => match split_item(pattern)? {
                    (item, [how @ (b'?' | b'*' | b'-'), rest @ ..]) => {
                        if self.takes(item, at)? {
                            let end = match how {
                                b'*' => return self.longest(item, at, rest, depth),
                                b'-' => return self.shortest(item, at, rest, depth),
                                _ => self.rest(at + 1, rest, depth)?,
                            };
                            if end.is_some() {
                                return Ok(end);
                            }
                        }
                        (Some(at), rest)
                    }
                    (item, [b'+', rest @ ..]) if self.takes(item, at)? => {
                        return self.longest(item, at + 1, rest, depth);
                    }
                    (item, rest) => (self.takes(item, at)?.then_some(at + 1), rest),
                },
            };
            let Some(end) = end else { return Ok(None) };
            (at, pattern) = (end, rest);
        }
    }

    fn longest(&mut self, item: &[u8], at: usize, rest: &[u8], depth: usize) -> Outcome {
        let mut last = at;
        while self.takes(item, last)? {
            last += 1;
        }
        let attempt = |at| self.rest(at, rest, depth).transpose();
        (at..=last).rev().find_map(attempt).transpose()
    }

    fn shortest(&mut self, item: &[u8], mut at: usize, rest: &[u8], depth: usize) -> Outcome {
        loop {
            let end = self.rest(at, rest, depth)?;
            if end.is_some() || !self.takes(item, at)? {
                return Ok(end);
            }
            at += 1;
        }
    }

    fn open(&mut self, capture: Capture, at: usize, rest: &[u8], depth: usize) -> Outcome {
        if self.captures.len() == MAX_CAPTURES {
            return Err(Error::new("too many captures"));
        }
        self.captures.push(capture);
        let end = self.rest(at, rest, depth)?;
        if end.is_none() {
            self.captures.pop();
        }
        Ok(end)
    }

    fn close(&mut self, at: usize, rest: &[u8], depth: usize) -> Outcome {
        let open = |(index, capture): (usize, &Capture)| match capture {
            Capture::Open(start) => Some((index, *start)),
            _ => None,
        };
        let innermost = self.captures.iter().enumerate().rev().find_map(open);
        let (index, start) = innermost.ok_or_else(|| Error::new("invalid pattern capture"))?;
        self.captures[index] = Capture::Text(start..at);
        let end = self.rest(at, rest, depth)?;
        if end.is_none() {
            self.captures[index] = Capture::Open(start);
        }
        Ok(end)
    }

    /// `%bxy`.
    fn balanced(&mut self, at: usize, open: u8, close: u8) -> Outcome {
        if self.text.get(at) != Some(&open) {
            return Ok(None);
        }
        let mut unclosed = 1_usize;
        for at in at + 1..self.text.len() {
            self.spend(0)?;
            match self.text[at] {
                byte if byte == close && unclosed == 1 => return Ok(Some(at + 1)),
                byte if byte == close => unclosed -= 1,
                byte => unclosed += usize::from(byte == open),
            }
        }
        Ok(None)
    }

    /// `%f[set]`. It also gives the rest of the pattern.
    fn frontier<'p>(&mut self, at: usize, pattern: &'p [u8]) -> Result<(Option<usize>, &'p [u8])> {
        if !pattern.starts_with(b"[") {
            return Err(Error::new("missing '[' after '%f' in pattern"));
        }
        let (set, rest) = split_item(pattern)?;
        self.spend(set.len())?;
        let inside = |at: usize| accepts(set, self.text.get(at).copied().unwrap_or(0));
        let crosses = inside(at) && !inside(at.wrapping_sub(1));
        Ok((crosses.then_some(at), rest))
    }

    /// `%1` to `%9`.
    fn back_reference(&mut self, at: usize, number: u8) -> Outcome {
        match self.captures.get(usize::from(number).wrapping_sub(1)) {
            Some(Capture::Text(range)) => self.literal(at, &self.text[range.clone()]),
            Some(Capture::Position(_)) => Ok(None),
            _ => Err(Error::new(format_args!("invalid capture index %{number}"))),
        }
    }
}
