//! What each top-level statement and each function of a file reads, writes and calls.
//!
//! A language reports this as a flat list of [`Event`]s, which is also how a precompiled file
//! stores it. The analysis is by name and may miss an alias. That can make a reload list an edit
//! that it could have applied.

use std::collections::HashSet;

use crate::backend::{Event, Place, RESULT, Tag, hash_of};

/// A place as a script's author knows it.
pub(crate) fn label(place: &[String]) -> String {
    let root = place.first().map_or("", |it| match it.as_str() {
        RESULT => "the file's result",
        name => plain(name),
    });
    let keys = place.iter().skip(1).map(String::as_str);
    let name = [root].into_iter().chain(keys).collect::<Vec<_>>().join(".");
    name.trim_start_matches('.')
        .replace(".()", "(...)")
        .replace(".[]", "[...]")
}

/// A variable's name without its `#` part.
pub(crate) fn plain(name: &str) -> &str {
    name.split('#').next().unwrap_or(name)
}

/// One statement or function.
#[derive(Default)]
pub(crate) struct Body {
    pub line: u32,
    pub name: Place,
    /// A hash of its code, without the bodies of the functions in it.
    pub shape: u64,
    /// A hash of all its code.
    pub text: u64,
    /// For a function, the function and the statement that it is in.
    pub parent: Option<usize>,
    pub statement: Option<usize>,
    /// In the order in which they first happen.
    pub uses: Vec<(Tag, Place)>,
}

#[derive(Default)]
pub(crate) struct Outline {
    pub statements: Vec<Body>,
    /// In the order in which they start, which is how a language numbers them.
    pub functions: Vec<Body>,
}

impl Outline {
    pub fn new(events: Vec<Event>) -> Self {
        let mut outline = Self::default();
        // Each body that has started, with its index if it is a function, and the uses seen in it.
        let mut open: Vec<(Option<usize>, Body, HashSet<u64>)> = Vec::new();
        for (tag, number, place) in events {
            match Tag::from_number(tag) {
                Some(tag @ (Tag::Statement | Tag::Function)) => {
                    let is_in_statement = open.first().is_some_and(|it| it.0.is_none());
                    let body = Body {
                        line: u32::try_from(number).unwrap_or(0),
                        name: match open.last().filter(|_| place.is_empty()) {
                            Some(outer) if outer.0.is_some() => {
                                [&outer.1.name[..], &["()".to_owned()]].concat()
                            }
                            _ => place,
                        },
                        parent: open.last().and_then(|it| it.0),
                        statement: is_in_statement.then_some(outline.statements.len()),
                        ..Body::default()
                    };
                    let index = (tag == Tag::Function).then_some(outline.functions.len());
                    outline.functions.extend(index.map(|_| Body::default()));
                    open.push((index, body, HashSet::new()));
                }
                Some(Tag::End) if let Some((index, mut body, _)) = open.pop() => {
                    (body.shape, body.text) = (number, hash_of((body.text, number)));
                    if let Some((_, outer, _)) = open.last_mut() {
                        outer.text = hash_of((outer.text, body.text));
                    }
                    match index {
                        Some(index) => outline.functions[index] = body,
                        None => outline.statements.push(body),
                    }
                }
                Some(tag) if let Some((_, body, seen)) = open.last_mut() => {
                    let is_new = !place.is_empty() && seen.insert(hash_of((tag, &place)));
                    body.uses.extend(is_new.then_some((tag, place)));
                }
                _ => {}
            }
        }
        outline
    }
}
