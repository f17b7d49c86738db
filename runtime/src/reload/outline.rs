//! What each top-level statement and each function of a file reads, writes and calls.
//!
//! A language reports this as a flat list of [`Event`]s, which is also how a precompiled file
//! stores it. The analysis is by name and may miss an alias. That can make a reload list an edit
//! that it could have applied.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// A top-level variable, followed by the constant keys after it: `config.audio.volume`.
///
/// A variable that has no plain name has a `#` in it: `x#1` is a Lua local, and `tuning#module` is
/// an imported module.
pub(crate) type Place = Vec<String>;

/// The variable that holds a file's result.
pub(crate) const RESULT: &str = "#result";

/// A place as a script's author knows it.
pub(super) fn label(place: &[String]) -> String {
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
pub(super) fn plain(name: &str) -> &str {
    name.split('#').next().unwrap_or(name)
}

pub(crate) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Its number is a part of the format of precompiled files, and `python/glue/outline.py` has it too.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Tag {
    /// Starts a top-level statement. The number is its line.
    Statement,
    /// Starts a function. The number is its line, and the place is its name.
    Function,
    /// Ends either. The number is a hash of its code, without the bodies of the functions in it.
    End,
    Read,
    /// A call of the place. One whose root is not a top-level variable has an empty root.
    Call,
    Assign,
    /// An assignment of a table, list or map that is written out.
    AssignContainer,
    /// An assignment under a condition.
    AssignSometimes,
    /// An assignment in a loop, to a variable that may be only the loop's own.
    AssignInLoop,
    /// A change inside the place's value, such as `list[i] = x` or `list.append(x)`.
    Change,
    /// Every variable of a module is imported.
    ImportAll,
    /// The place is an argument of a call, which may run it or keep it if it is a function.
    Pass,
}

impl Tag {
    pub fn from_number(number: u8) -> Option<Self> {
        use Tag::*;
        let all = [
            Statement,
            Function,
            End,
            Read,
            Call,
            Assign,
            AssignContainer,
            AssignSometimes,
            AssignInLoop,
            Change,
            ImportAll,
            Pass,
        ];
        all.get(usize::from(number)).copied()
    }

    pub(super) fn is_assignment(self) -> bool {
        use Tag::*;
        matches!(
            self,
            Assign | AssignContainer | AssignSometimes | AssignInLoop
        )
    }
}

/// A [`Tag`] by its number, and the number and the place that go with it.
pub(crate) type Event = (u8, u64, Place);

/// One statement or function.
#[derive(Default)]
pub(super) struct Body {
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
pub(super) struct Outline {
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

/// Gathers the events of a language whose parser is in Rust.
#[cfg(any(feature = "mlua", feature = "rhai"))]
#[derive(Default)]
pub(crate) struct Recorder {
    pub events: Vec<Event>,
    /// One for each statement or function that has started.
    hashers: Vec<DefaultHasher>,
}

#[cfg(any(feature = "mlua", feature = "rhai"))]
impl Recorder {
    /// The place that stands for a function which is written where it is called or passed.
    pub fn function(index: usize) -> Place {
        vec![String::new(), format!("#{index}")]
    }

    pub fn start(&mut self, tag: Tag, line: usize, name: Place) {
        self.events.push((tag as u8, line as u64, name));
        self.hashers.push(DefaultHasher::new());
    }

    pub fn end(&mut self) {
        let hash = self.hashers.pop().map_or(0, |it| it.finish());
        self.events.push((Tag::End as u8, hash, Place::new()));
    }

    /// Adds a piece of code to the hash of the innermost statement or function.
    pub fn code(&mut self, piece: impl Hash) {
        if let Some(hasher) = self.hashers.last_mut() {
            piece.hash(hasher);
        }
    }

    pub fn note(&mut self, tag: Tag, place: Place) {
        self.events.push((tag as u8, 0, place));
    }
}
