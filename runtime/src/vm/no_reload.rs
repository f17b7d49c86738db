//! Stands in for `reload` without that feature. A file then runs with no record of what it did.

use std::rc::{Rc, Weak};

use super::{Author, Program};
use crate::Result;
use crate::backend::Backend;
use crate::binding::Pinned;
use crate::handle::Token;

/// One run of a file.
pub(crate) struct Instance {
    scope: Weak<Pinned>,
    author: Author,
    statements: usize,
}

impl Instance {
    pub fn new(scope: &Rc<Pinned>, author: Author, program: &Rc<Program>) -> Rc<Self> {
        Rc::new(Self {
            scope: Rc::downgrade(scope),
            author,
            statements: program.outline.statements.len(),
        })
    }

    pub fn is_alive(&self) -> bool {
        self.scope.strong_count() > 0
    }

    /// Runs the file. `statement` runs one statement, and says whether that ended the file.
    pub fn run(
        &self,
        vm: &Rc<dyn Backend>,
        _scope: Token,
        statement: &mut dyn FnMut(usize) -> Result<bool>,
    ) -> Result<()> {
        for number in 0..self.statements {
            if self.author.run(vm, || statement(number))? {
                break;
            }
        }
        Ok(())
    }
}
