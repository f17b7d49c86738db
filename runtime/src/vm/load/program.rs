//! A compiled file.

use std::rc::Rc;

use super::outline::{Outline, label};
use crate::Object;
use crate::backend::Event;

/// One version of a file.
pub(crate) struct Program {
    pub code: Object,
    pub outline: Outline,
    #[cfg(feature = "reload")]
    pub plan: crate::vm::Plan,
}

impl Program {
    pub fn new(code: Object, events: Vec<Event>) -> Rc<Self> {
        let outline = Outline::new(events);
        Rc::new(Self {
            code,
            #[cfg(feature = "reload")]
            plan: crate::vm::Plan::new(&outline),
            outline,
        })
    }

    /// The name of the function that starts on this line, if it is the only one and has a name.
    pub fn function_at(&self, line: u32) -> Option<String> {
        let mut found = self.outline.functions.iter().filter(|it| it.line == line);
        let name = label(&found.next().filter(|_| found.next().is_none())?.name);
        (!name.is_empty() && !name.ends_with(['(', ')', ']'])).then_some(name)
    }
}
