//! Printed text, warnings and the errors that have no caller.

mod message;

use std::cell::RefCell;
use std::io::Write;
use std::rc::Rc;

pub use message::{Message, MessageKind};

use super::{VmState, enter, open_vms};
use crate::sys::catch_panic;
use crate::{Error, Result, Vm};

type Callback = Rc<RefCell<dyn FnMut(&Message)>>;

/// The host's callback, if it has set one.
#[derive(Default)]
pub(crate) struct Listener(RefCell<Option<Callback>>);

impl Listener {
    pub fn is_set(&self) -> bool {
        self.0.borrow().is_some()
    }

    /// The callback may hold script values, and so its own VM.
    pub fn clear(&self) {
        drop(self.0.take());
    }

    fn hear(&self, message: &Message) -> bool {
        let Some(callback) = self.0.borrow().clone() else {
            return false;
        };
        // Passing on what the callback itself causes might never end.
        let Ok(mut callback) = callback.try_borrow_mut() else {
            return false;
        };
        let call = || {
            callback(message);
            Ok(())
        };
        catch_panic(call).is_ok()
    }
}

impl VmState {
    /// Gives `message` to the host's callback, which may run scripts, or else prints it.
    pub fn report(&self, message: &Message) {
        let acting = self.loader.acting_script().map(|it| Message {
            script: Some(it.id),
            ..message.clone()
        });
        let message = acting.as_ref().unwrap_or(message);
        #[cfg(feature = "debugger")]
        super::debugger::note_message(self, message);
        if !self.listener.hear(message) {
            // A closed stream is no reason to fail the script.
            let _ = match message.kind {
                MessageKind::Print => writeln!(std::io::stdout(), "{message}"),
                _ => writeln!(std::io::stderr(), "{message:#}"),
            };
        }
    }

    /// Reports an error that has no caller.
    #[cold]
    pub fn report_error(&self, error: Error) {
        self.report(&Message::of_error(error));
    }

    #[cold]
    pub fn report_warning_at(&self, text: String, file: String, line: u32) {
        let origin = crate::sys::Origin {
            file: Some(file),
            line: Some(line),
            traceback: None,
        };
        self.report(&Message::new(MessageKind::Warning, text, origin));
    }

    /// Reports a warning about the script line that is calling Rust.
    #[cold]
    pub fn report_warning(&self, text: String) {
        let mut vms = open_vms().into_iter();
        let vm = vms.find(|vm| vm.state().id == self.id && self.listener.is_set());
        let origin = vm.map(|vm| vm.console().caller()).unwrap_or_default();
        self.report(&Message::new(MessageKind::Warning, text, origin));
    }
}

/// Warns that a lenient VM has accepted `what`, once for each line.
pub(super) fn leniency(vm: &dyn crate::backend::Backend, what: &'static str) {
    let origin = vm.console().caller();
    let is_new =
        vm.state()
            .leniency
            .reported
            .borrow_mut()
            .insert((origin.file.clone(), origin.line, what));
    if is_new {
        let text = format!("accepted {what}, which a strict VM refuses");
        vm.state()
            .report(&Message::new(MessageKind::Warning, text, origin));
    }
}

impl Vm {
    /// Sends what scripts print, warnings, and the errors that have no caller to `callback`,
    /// in place of stdout and stderr. It replaces any earlier callback.
    ///
    /// The callback may use the VM. What is reported meanwhile goes to stdout or stderr, and so
    /// does a message on which the callback panics.
    ///
    /// ```
    /// for language in yaga::Language::enabled() {
    ///     let vm = yaga::Vm::new(language)?;
    ///     let (console, lines) = std::sync::mpsc::channel();
    ///     vm.on_report(move |message| _ = console.send((message.line, message.text.clone())))?;
    ///     vm.run("print(6 * 7)")?;
    ///     assert_eq!(lines.try_recv(), Ok((Some(1), "42".to_owned())));
    /// }
    /// # Ok::<(), yaga::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the interpreter is out of memory, or the first callback is set while Rhai runs a script.
    pub fn on_report(&self, callback: impl FnMut(&Message) + 'static) -> Result<()> {
        let vm = self.backend();
        let listener = &vm.state().listener;
        if !listener.is_set() {
            enter(vm, || vm.console().capture())?;
        }
        drop(listener.0.replace(Some(Rc::new(RefCell::new(callback)))));
        Ok(())
    }
}
