//! Rewrites a Lua file so that a reload can run one statement of it, or remake one function.
//! Nothing moves to another line.
//!
//! Running the rewritten file runs none of its statements. It fills the table `__yaga_file` with a
//! function for each of them, and with one for each top-level local, which has it as an upvalue (its "cell"):
//!
//! ```lua
//! -- local speed = 3
//! __yaga_file[1] = function(__yaga_statement) local speed = 3; __yaga_file[-1](nil, speed) return __yaga_statement end
//! local speed; __yaga_file[-1] = function(__yaga_setter, ...) speed = ... end __yaga_file["speed#1"] = function() return speed end
//! ```
//!
//! Every function of the file ends in a statement that never runs. It makes the closure hold
//! `__yaga_file`, which says what scope it is from, and has a local whose name is the function's index.

use std::ops::Range;

use super::outline::Outline;

/// The name of the first parameter of a top-level statement's function.
pub(crate) const STATEMENT: &str = "__yaga_statement";
/// The same for the function that stores a statement's new locals, which a debugger passes over.
pub(crate) const SETTER: &str = "__yaga_setter";
/// What the name of the local that numbers a function starts with.
pub(crate) const MARKER: &str = "__yaga_function_";

/// The first line that has a name which could be one of ours.
pub(crate) fn line_of_reserved_name(text: &[u8]) -> Option<usize> {
    const PREFIX: &[u8] = b"__yaga_";
    text.windows(PREFIX.len()).find(|it| *it == PREFIX)?;
    let mut tokens = super::tokens::split(text).into_iter();
    let reserved = tokens.find(|it| text[it.span.clone()].starts_with(PREFIX))?;
    Some(reserved.line)
}

pub(crate) struct Rewriter<'a> {
    text: &'a [u8],
    outline: &'a Outline,
    /// What to put in the place of these parts of the text, in order.
    edits: Vec<(Range<usize>, String)>,
}

impl<'a> Rewriter<'a> {
    pub fn new(text: &'a [u8], outline: &'a Outline) -> Self {
        let mut edits = Vec::new();
        for (index, function) in outline.functions.iter().enumerate() {
            let Range { start, end } = function.body;
            edits.push((start..start, " do ".to_owned()));
            let marker = format!(" end do return end local {MARKER}{index}_ = __yaga_file ");
            edits.push((end..end, marker));
        }
        // Lua copies a constant into the functions that use it, where no reload could find it.
        for span in &outline.constants {
            let lines = text[span.clone()].iter().filter(|&&it| it == b'\n').count();
            edits.push((span.clone(), format!(" {}", "\n".repeat(lines))));
        }
        edits.sort_by_key(|it| it.0.start);
        Self {
            text,
            outline,
            edits,
        }
    }

    fn copy(&self, span: Range<usize>, out: &mut Vec<u8>) {
        let [first, last] =
            [span.start, span.end].map(|at| self.edits.partition_point(|it| it.0.start < at));
        let mut at = span.start;
        for (replaced, text) in &self.edits[first..last] {
            out.extend(&self.text[at..replaced.start]);
            out.extend(text.as_bytes());
            at = replaced.end;
        }
        out.extend(&self.text[at..span.end]);
    }

    /// The chunk that takes a scope's globals and the table to fill.
    pub fn statements(&self) -> Vec<u8> {
        let (mut out, mut at) = (b"local _ENV, __yaga_file = ...; ".to_vec(), 0);
        for (statement, number) in self.outline.statements.iter().zip(1..) {
            let names: Vec<_> = statement.locals.iter().map(|it| it.0.as_str()).collect();
            let (names, mut span) = (names.join(", "), statement.span.clone());
            let mut cells = format!("local {names}; ");
            for (name, root) in &statement.locals {
                cells += &format!("__yaga_file[\"{root}\"] = function() return {name} end ");
            }
            // In Lua 5.5, `...` takes up one of a function's 200 locals.
            let has_dots = self.text[span.clone()].windows(3).any(|it| it == b"...");
            let dots = if has_dots { ", ..." } else { "" };
            let start = format!("__yaga_file[{number}] = function({STATEMENT}{dots}) ");
            let end = format!(" return {STATEMENT} end ");
            out.extend(&self.text[at..span.start]);
            let (before, after) = if statement.is_local_function {
                span.start += "local".len();
                (cells + start.as_str(), end)
            } else if statement.locals.is_empty() {
                (start + "do ", format!(" end{end}"))
            } else {
                let setter =
                    format!("__yaga_file[-{number}] = function({SETTER}, ...) {names} = ... end ");
                let after = format!("; __yaga_file[-{number}](nil, {names}){end}{cells}{setter}");
                (start, after)
            };
            out.extend(before.as_bytes());
            at = span.end;
            self.copy(span, &mut out);
            out.extend(after.as_bytes());
        }
        out
    }

    /// Chunks that each take two tables. By a function's index, the first gets what makes a closure
    /// of it with cells of its own, and the second gets the top-level locals among those cells.
    ///
    /// There is one for each depth, since functions of one depth do not overlap.
    pub fn makers(&self) -> Vec<Vec<u8>> {
        let mut chunks = Vec::<(Vec<u8>, usize)>::new();
        for (index, function) in self.outline.functions.iter().enumerate() {
            if chunks.len() <= function.depth {
                chunks.push((b"local makers, roots = ...; ".to_vec(), 1));
            }
            let (out, line) = &mut chunks[function.depth];
            let (mut names, mut roots) = (String::new(), String::new());
            for (name, root) in function.captures.iter().filter(|it| it.0 != "_ENV") {
                names += &format!(", {name}");
                roots.extend(root.iter().map(|root| format!("{name} = \"{root}\", ")));
            }
            let (gap, implied) = ("\n".repeat(function.lines.0 - *line), function.implied);
            let start = format!(
                "{gap} roots[{index}] = {{ {roots} }} \
                 makers[{index}] = function(_ENV, __yaga_file{names}) return function({implied}"
            );
            out.extend(start.as_bytes());
            self.copy(function.span.clone(), out);
            out.extend(b" end");
            *line = function.lines.1;
        }
        chunks.into_iter().map(|it| it.0).collect()
    }
}
