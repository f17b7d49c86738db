//! Which views Python's other threads may use.

use super::View;
use super::node::{Parent, Source, Step};

impl View {
    /// Whether any thread may use it: whether it is plain data, or a part of some.
    pub fn is_sendable(&self) -> bool {
        let this = self.current();
        let is_plain =
            || this.record().is_some_and(|it| it.is_send) || this.number_kind().is_some();
        !this.0.is_bound_to_thread.get()
            && match this.source() {
                // A getter of plain data can return anything.
                Source::Part(Parent::View(parent), Step::Computed(_)) => {
                    is_plain() && parent.is_sendable()
                }
                Source::Part(Parent::View(parent), _) => parent.is_sendable(),
                Source::Part(Parent::Object(_), _) => false,
                _ => is_plain(),
            }
    }

    /// Keeps it, and what it is a part of, on the VM's thread, since it leads to a view that must
    /// stay there.
    pub(super) fn bind_to_thread(&self) {
        for holder in Parent::View(self.clone()).ancestors() {
            if let Parent::View(view) = holder {
                view.current().0.is_bound_to_thread.set(true);
            }
        }
    }
}
