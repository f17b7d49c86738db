//! How the host gives a VM its contexts.

use std::any::TypeId;

use crate::binding::Innermost;
use crate::handle::Lent;
use crate::{Handle, Vm};

impl Vm {
    /// Gives the API's functions the context of type `T` from now on, in place of any earlier one.
    ///
    /// `T` may be any type, and needs no script binding. The VM holds the handle until it closes.
    ///
    /// ```
    /// #[derive(Default)]
    /// pub struct Score(u32);
    ///
    /// #[yaga::script_export(module = "game")]
    /// pub fn add_points(#[script(context)] score: &mut Score, points: u32) {
    ///     score.0 += points;
    /// }
    ///
    /// for language in yaga::Language::enabled() {
    ///     let vm = yaga::Vm::new(language)?;
    ///     vm.install(yaga::module!("game"))?;
    ///     let script = match language {
    ///         yaga::Language::Lua => "require('game').add_points(5)",
    ///         yaga::Language::Python => "import game; game.add_points(5)",
    ///         _ => "game::add_points(5);",
    ///     };
    ///
    ///     let kept = yaga::Handle::new(Score::default());
    ///     vm.provide(kept.clone());
    ///     vm.run(script)?;
    ///
    ///     let mut lent = Score(100);
    ///     vm.with(&mut lent, || vm.run(script))?;
    ///     assert_eq!((kept.borrow()?.0, lent.0), (5, 105));
    /// }
    /// # Ok::<(), yaga::Error>(())
    /// ```
    pub fn provide<T: 'static>(&self, context: Handle<T>) {
        let contexts = &self.backend().state().contexts;
        contexts.provide(TypeId::of::<T>(), context.raw);
    }

    /// Lends the API's functions the context of type `T` until `body` returns. Meanwhile it hides
    /// any other of that type. For several contexts, nest the calls.
    ///
    /// [`provide`](Self::provide) has an example. As with [`Handle::lend`], the process aborts if
    /// Rust code still holds a borrow when the loan ends.
    pub fn with<T: 'static, R>(&self, context: &mut T, body: impl FnOnce() -> R) -> R {
        self.lend(Lent::Exclusive(context), body)
    }

    /// The same as [`with`](Self::with), for a context that may only be read. A function that takes it
    /// as `&mut T` fails.
    pub fn with_ref<T: 'static, R>(&self, context: &T, body: impl FnOnce() -> R) -> R {
        self.lend(Lent::Shared(context), body)
    }

    fn lend<T: 'static, R>(&self, context: Lent<'_, T>, body: impl FnOnce() -> R) -> R {
        let vm = self.backend().state();
        let _innermost = Innermost::new(vm);
        vm.contexts.lend(context, body)
    }
}
