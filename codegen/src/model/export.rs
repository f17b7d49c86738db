//! What the model holds of the user's own Rust.

use std::hash::{Hash, Hasher};

use proc_macro2::{Delimiter, Group, TokenStream};
use quote::{ToTokens, TokenStreamExt};

use super::{Decl, Model};

/// Rust as the user wrote it, with its spans. It prints as one invisible group, by which the
/// backend tells it from its own tokens.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tokens(pub TokenStream);

impl Tokens {
    pub fn of(tokens: impl ToTokens) -> Self {
        Self(tokens.into_token_stream())
    }
}

impl ToTokens for Tokens {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.append(Group::new(Delimiter::None, self.0.clone()));
    }
}

impl PartialEq for Tokens {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_string() == other.0.to_string()
    }
}

impl Eq for Tokens {}

impl Hash for Tokens {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_string().hash(state);
    }
}

/// A type that only rustc can resolve.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RustType {
    /// For messages.
    pub name: String,
    pub tokens: Tokens,
    pub place: Place,
    pub is_reference: bool,
    /// Each is a trait of the runtime that narrows its tag, and the constant that it takes.
    pub limits: Vec<(&'static str, Tokens)>,
}

/// Where a [`RustType`] stands, which decides what it may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Parameter,
    /// A `&mut` parameter.
    Mutable,
    /// Owned, and converted both ways.
    Stored,
    /// A function's whole result, where a tuple is several results.
    Result,
    /// A parameter of something that a script can implement.
    Sent,
}

/// One use of `#[script_export]`.
#[derive(Debug)]
pub(crate) struct Export {
    /// Its first item is the one under the attribute; an `impl` block is a class with no stored
    /// fields. The rest are that block's constants, or a trait's supertraits.
    pub model: Model,
    /// The Rust for each item of the model.
    pub paths: Vec<Tokens>,
    /// The type that the attribute is on, or its `impl` is for. With `remote` it is not the path.
    pub local: Tokens,
    /// What the block's functions are reached through: `<Vec2>` or `<Vec2 as Add>`.
    pub functions: Tokens,
    pub visibility: Tokens,
    /// For an empty `mod`: its module's new name, and whether that is global.
    pub placement: (Option<super::Decl>, bool),
    /// The script modules around it, from the top-level one.
    pub modules: Vec<Decl>,
    /// The type that it is declared inside, which then decides its module.
    pub within: Option<Tokens>,
    pub is_remote: bool,
    /// Whether it is the `impl` of an operator's trait.
    pub is_trait_impl: bool,
    /// Whether that trait names an operand, as `PartialOrd<f32>` does.
    pub has_trait_arguments: bool,
    /// Whether it is a struct with fields that scripts do not see.
    pub hides_fields: bool,
    /// Whether it gives its type `Display`.
    pub display: bool,
    /// Whether something in it is deprecated, or is allowed to use what is.
    pub uses_deprecated: bool,
    pub role: Role,
}

impl Export {
    /// Whether its struct can be made from the exported fields alone, and so needs no `Default`.
    pub fn can_assemble(&self) -> bool {
        !self.hides_fields && !self.is_remote && matches!(self.role, Role::Item)
    }
}

/// What an [`Export`] says beyond its model.
#[derive(Debug)]
pub(crate) enum Role {
    Item,
    /// A class or struct whose base is this field, of this type.
    Heir {
        field: Tokens,
        base: Tokens,
    },
    /// An `impl` block. Its virtual methods come before its overrides.
    Members {
        virtuals: usize,
    },
    /// An `impl` of this exported trait.
    Implements(Tokens),
    /// An `impl` of `ScriptValue` for this type.
    Mapped(RustType),
    /// An error that scripts see as a kind and a message: each pattern with its kind.
    Failure(Vec<(Tokens, String)>),
    /// The setter of a module's variable. Its getter is another export.
    Setter,
    /// Another name for the type at its path.
    Alias,
    /// The description of the last of its modules. Its model is empty.
    Module,
}
