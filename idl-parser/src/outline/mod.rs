//! What scripts can see of an API, as a tree, and its one layout as canonical IDL.
//!
//! The generator builds the tree, and either prints it or stores it in the program. There the
//! runtime fills in what only rustc knew, joins the pieces and prints it with the same code. So
//! this module needs no other, and is all that is left of the crate without the feature `parser`.

mod layout;
mod names;
mod types;

use std::fmt::Display;

pub use layout::print;

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident)*) => {
        /// What a [`Node`] stands for, which decides what its text and children mean.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind { $($(#[$doc])* $kind),* }

        const KINDS: &[Kind] = &[$(Kind::$kind),*];
    };
}

kinds! {
    // Declarations. The text is the name that scripts see.
    Module Struct Exception Enum Bitmask Class Interface Callback Function Const Typedef
    Constructor Method Operator Field Param
    /// A flag, a variant, or a value of an enum.
    Entry

    // Parts of a declaration.
    Doc
    /// The text is the advice.
    Deprecated
    /// An annotation without its `@`.
    Note
    /// A modifier, such as `static` or `out`.
    Word
    /// Holds the declaration's type, or its result.
    Type
    /// Holds its value or default.
    Value
    /// Holds the base class or struct.
    Base
    /// Holds an interface above it.
    Implements
    /// Holds an exception. The text is the keyword before it.
    Raises
    /// The name of one of the last of several results.
    ResultName

    // Types.
    /// The text is a word of the IDL, and the children are its `<..>`.
    BuiltIn
    /// The text is a path from the top-level module, joined by dots.
    Named
    /// The text is the length.
    Array
    /// The text is the width.
    Bits
    /// A function's several results.
    Several

    // Values.
    /// A number, a boolean or `null`.
    Literal
    Text
    /// Holds an `Entry` of an enum, or any number of flags.
    Entries
    List
    /// A value that the IDL has no way to write, as scripts would print it.
    Shown

    // Only in a stored tree.
    /// The text is an index into a list beside the tree.
    Hole
    /// Its first child is a type, to which the rest belong.
    Within
    /// Makes the module's attribute of this name writable.
    Setter

    /// A value that only Rust knows. The text is what a review can say of it.
    Native
    /// A number with limits. The text is their annotation, without its `@`.
    Limited
}

impl Kind {
    /// Whether it is a module or a type, whose name a path can hold.
    pub fn is_scope(self) -> bool {
        use Kind::*;
        matches!(
            self,
            Module | Struct | Exception | Enum | Bitmask | Class | Interface | Callback | Typedef
        )
    }
}

/// The annotation, without its `@`, that gives a number these limits.
pub fn limits(min: Option<impl Display>, max: Option<impl Display>) -> String {
    match (min, max) {
        (Some(min), Some(max)) => format!("range(min = {min}, max = {max})"),
        (Some(min), None) => format!("min({min})"),
        (None, max) => max.map(|it| format!("max({it})")).unwrap_or_default(),
    }
}

/// One part of an API.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub kind: Kind,
    pub text: String,
    pub children: Vec<Node>,
}

impl Node {
    pub fn new(kind: Kind, text: impl ToString) -> Self {
        Self {
            kind,
            text: text.to_string(),
            children: Vec::new(),
        }
    }

    #[must_use]
    pub fn with(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }

    /// Adds a child with no children, if `condition` holds.
    #[must_use]
    pub fn with_if(self, condition: bool, kind: Kind, text: &str) -> Self {
        self.with(condition.then(|| Self::new(kind, text)))
    }

    /// A declaration with its doc comment and deprecation.
    pub fn declaration(kind: Kind, name: &str, doc: &str, deprecated: Option<&str>) -> Self {
        Self::new(kind, name)
            .with_if(!doc.is_empty(), Kind::Doc, doc)
            .with(deprecated.map(|it| Self::new(Kind::Deprecated, it)))
    }

    /// This, as the only child of a new node.
    #[must_use]
    pub fn inside(self, kind: Kind) -> Self {
        Self::new(kind, "").with([self])
    }

    fn all(&self, kind: Kind) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |it| it.kind == kind)
    }

    fn has(&self, kind: Kind, text: &str) -> bool {
        self.all(kind).any(|it| it.text == text)
    }

    /// What its children of this kind hold.
    fn held(&self, kind: Kind) -> impl Iterator<Item = &Self> {
        self.all(kind).flat_map(|it| &it.children)
    }

    /// The tree as one line, which costs rustc a single token.
    pub fn encode(&self) -> String {
        let mut line = String::new();
        self.append_to(&mut line);
        line
    }

    fn append_to(&self, line: &mut String) {
        line.extend(['(', char::from(b'0' + self.kind as u8)]);
        for letter in self.text.chars() {
            match letter {
                '\n' => line.push_str("~n"),
                '(' | ')' | '~' => line.extend(['~', letter]),
                _ => line.push(letter),
            }
        }
        self.children.iter().for_each(|it| it.append_to(line));
        line.push(')');
    }

    /// The inverse of [`encode`](Self::encode).
    pub fn decode(line: &str) -> Option<Self> {
        let (mut open, mut letters) = (Vec::<Self>::new(), line.chars());
        loop {
            match letters.next()? {
                '(' => {
                    let kind = (letters.next()? as usize).checked_sub('0' as usize)?;
                    open.push(Self::new(*KINDS.get(kind)?, ""));
                }
                ')' => match (open.pop()?, open.last_mut()) {
                    (node, Some(parent)) => parent.children.push(node),
                    (node, None) => return Some(node),
                },
                '~' => {
                    let letter = letters.next().map(|it| if it == 'n' { '\n' } else { it });
                    open.last_mut()?.text.push(letter?);
                }
                letter => open.last_mut()?.text.push(letter),
            }
        }
    }
}
