//! A crate that adds to the module of another, and whose types that one builds on.

#![forbid(unsafe_code, missing_docs, dead_code, deprecated)]
#![deny(warnings, clippy::pedantic)]

use yaga::{Handle, Result, script_export};

/// A place on the map.
#[script_export(value, module = "crates")]
#[derive(Clone, Copy, Default)]
pub struct Cell {
    /// From the left.
    pub column: u8,
}

/// Something on the map.
#[script_export(module = "crates")]
pub struct Piece {
    /// Where it stands.
    pub cell: Cell,
}

#[script_export]
impl Piece {
    /// How far it goes in one turn.
    #[script(virtual)]
    #[must_use]
    pub fn reach(&self) -> u8 {
        self.cell.column + 1
    }
}

#[script_export(module = "secret")]
struct Trap;

// Its `TrapExt` is public, and must not lack documentation.
#[script_export]
impl Trap {
    #[script(virtual)]
    pub fn spring(this: &Handle<Self>) -> Result<()> {
        this.borrow().map(drop)
    }
}

/// Twice the reach of whatever the piece really is.
///
/// # Errors
/// If a script's override fails.
#[script_export(module = "crates.rules")]
pub fn charge(piece: &Handle<Piece>) -> Result<u8> {
    Ok(piece.reach()? * 2)
}

/// In the module that has this crate's name.
#[script_export]
pub const VERSION: &str = "1.2";

/// That module.
#[must_use]
pub fn module() -> yaga::Module {
    yaga::module!()
}
