//! glam's vectors, quaternions and matrices, ready to install.
//!
//! With this feature, an exported signature or field may use these types with no binding of your own.
//!
//! ```
//! for language in yaga::Language::enabled() {
//!     let vm = yaga::Vm::new(language)?;
//!     vm.install(yaga::glam::module().global())?;
//!     assert_eq!(vm.eval::<glam::Vec2>("2 * Vec2(1, 2) + Vec2(1, 0)")?, glam::vec2(3.0, 4.0));
//! }
//! # Ok::<(), yaga::Error>(())
//! ```

// Other crates' signatures find a binding through its stand-in, which must therefore be public.
#[doc(hidden)]
pub mod integers;
#[doc(hidden)]
pub mod rotations;
#[doc(hidden)]
pub mod vectors;

/// Vectors, quaternions and matrices. Angles are in radians.
#[crate::script_export(module = "glam")]
mod docs {}

/// The script module `glam`.
#[must_use]
pub fn module() -> crate::Module {
    crate::module!("glam")
}
