//! Classes that the engine keeps in pointers of its own.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use yaga::{Handle, script_export};

use crate::stage::each;

#[script_export(module = "sh")]
#[derive(Default)]
pub struct Clip {
    pub notes: Vec<i32>,
}

#[script_export(module = "sh")]
#[derive(Default)]
pub struct Deck {
    pub clips: HashMap<String, Arc<Mutex<Clip>>>,
    pub next: Option<Rc<RefCell<Deck>>>,
}

#[script_export]
impl Clip {
    pub fn new(notes: Vec<i32>) -> Self {
        Self { notes }
    }
}

#[script_export]
impl Deck {
    pub fn new() -> yaga::Result<Rc<RefCell<Self>>> {
        Ok(Rc::default())
    }

    pub fn chain(this: &Rc<RefCell<Self>>, before: Option<&Rc<RefCell<Deck>>>) {
        if let Some(before) = before {
            before.borrow_mut().next = Some(Rc::clone(this));
        }
    }

    #[script(virtual)]
    pub fn insert(&mut self, clip: Arc<Mutex<Clip>>) -> Vec<Arc<Mutex<Clip>>> {
        self.clips.insert("last".into(), clip);
        self.clips.values().cloned().collect()
    }

    #[script(getter)]
    pub fn last(&self) -> Option<Arc<Mutex<Clip>>> {
        self.clips.get("last").cloned()
    }
}

#[test]
fn signatures_and_fields_keep_their_pointers() {
    each(&yaga::module!("sh"), |vm| {
        vm.does("let a = sh::Deck(); let b = sh::Deck(); let clip = sh::Clip([1])");
        vm.does("b->chain(a); a.next->insert(clip); b.last.notes = [2, 3]");
        vm.gives(&[("a.next == b", "true"), ("clip.notes", "[2, 3]")]);
        let deck: Rc<RefCell<Deck>> = vm.get("b").unwrap();
        assert_eq!(deck.borrow().clips["last"].lock().unwrap().notes, [2, 3]);
        let clips = Handle::from_rc(&deck).insert(Arc::default()).unwrap();
        assert_eq!(clips.len(), 1);
    });
}

#[test]
fn the_api_shows_only_the_class() {
    let api = yaga::module!("sh").api();
    for part in [
        "optional<Deck> next;",
        "map<string, Clip> clips;",
        "Deck();",
    ] {
        assert!(api.contains(part), "no `{part}` in {api}");
    }
}
