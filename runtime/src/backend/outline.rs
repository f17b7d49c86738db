//! How a language reports what each top-level statement and function of a file reads, writes and calls.

use std::hash::{DefaultHasher, Hash, Hasher};

/// A top-level variable, followed by the constant keys after it: `config.audio.volume`.
///
/// A variable that has no plain name has a `#` in it: `x#1` is a Lua local, and `tuning#module` is
/// an imported module.
pub(crate) type Place = Vec<String>;

/// The variable that holds a file's result.
pub(crate) const RESULT: &str = "#result";

pub(crate) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The kind of an [`Event`]. Precompiled files store these numbers, and `python/glue/outline.py`
/// repeats them.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Tag {
    /// Starts a top-level statement. The number is its line.
    Statement,
    /// Starts a function. The number is its line, and the place is its name.
    Function,
    /// Ends a statement or function. The number is a hash of its code, without the bodies of the
    /// functions in it.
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

    pub fn is_assignment(self) -> bool {
        use Tag::*;
        matches!(
            self,
            Assign | AssignContainer | AssignSometimes | AssignInLoop
        )
    }
}

/// A [`Tag`] by its number, and the number and the place that go with it.
pub(crate) type Event = (u8, u64, Place);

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
