//! Pointers to the functions and closures of a `Script`.
//!
//! Rhai finds a function by name, among those that its caller knows. So each such pointer names
//! a relay that all code knows, and carries a [`Binding`] as its first argument. The name is
//! looked up at each call, which is how it follows a reload.

use std::collections::HashMap;

use rhai::{
    Array, Caches, Dynamic, EvalAltResult, EvalContext, FnPtr, ImmutableString, Map, Position,
    Scope, ScriptFuncDef, Shared,
};

use super::Outcome;
use super::current::current;
use super::frame::Values;
use super::library::Library;
use super::node::Node;
use super::realm::{Realm, take};
use super::syntax::Templates;
use super::variables::push_all;
use super::vm::Runtime;

const RELAY: &str = "anon$relay";

/// Code that is already running cannot learn of more relays, so this many are there from the start.
const USUAL_ARGUMENTS: usize = 16;

#[derive(Clone)]
pub(super) struct Binding {
    pub realm: Realm,
    pub file: usize,
    pub name: ImmutableString,
}

impl Binding {
    pub fn of(function: &FnPtr) -> Option<Self> {
        Some(function.curry().first()?.read_lock::<Self>()?.clone())
    }

    pub fn same(a: &Dynamic, b: &Dynamic) -> bool {
        let both = a.read_lock::<Self>().zip(b.read_lock::<Self>());
        both.is_some_and(|(a, b)| a.realm.address() == b.realm.address() && a.name == b.name)
    }
}

/// A function as a relay runs it.
pub(super) struct Body {
    pub params: Vec<ImmutableString>,
    pub node: Node,
}

/// A file's functions by name, one for each number of parameters.
pub(super) type Bodies = HashMap<ImmutableString, Vec<Shared<Body>>>;

/// For each number of arguments, a relay whose name takes any number and one whose name does not.
/// Rhai's `map` and its like try several numbers, and go on only if they find no function.
#[derive(Default)]
pub(super) struct Relays {
    template: Option<ScriptFuncDef>,
    params: Vec<ImmutableString>,
    pointers: Vec<[FnPtr; 2]>,
}

impl Library {
    pub fn add_relays(&mut self, templates: &mut Templates, arguments: usize) -> Outcome<()> {
        let mut relay = match self.relays.template.take() {
            Some(relay) => relay,
            None => templates.function(Node::Relay)?,
        };
        while self.relays.pointers.len() <= arguments.max(USUAL_ARGUMENTS) {
            let params = &mut self.relays.params;
            params.push(format!("argument {}", params.len()).into());
            relay.params = params.iter().cloned().collect();
            let pointers = [RELAY.to_owned(), format!("{RELAY}{}$", params.len())].map(|name| {
                relay.name = name.into();
                let relay = Shared::new(relay.clone());
                self.add_function(Shared::clone(&relay));
                relay.into()
            });
            self.relays.pointers.push(pointers);
        }
        self.relays.template = Some(relay);
        Ok(())
    }

    /// A pointer to one of a `Script`'s functions, if its file has that name.
    pub fn pointer(&self, binding: Binding, is_exact: bool) -> Option<FnPtr> {
        let bodies = self.files[binding.file].bodies.get(&binding.name)?;
        let pointers = self.relays.pointers.get(bodies.first()?.params.len())?;
        let mut pointer = pointers[usize::from(is_exact && bodies.len() == 1)].clone();
        pointer.add_curry(Dynamic::from(binding));
        Some(pointer)
    }
}

/// A waiting task may have locked `value`, on which Rhai's `as_array_ref` and its like panic.
pub(super) fn holds_a_function(value: &Dynamic) -> bool {
    value.is_fnptr()
        || crate::vm::is_stack_low()
        || value
            .read_lock::<Array>()
            .is_some_and(|it| it.iter().any(holds_a_function))
        || value
            .read_lock::<Map>()
            .is_some_and(|it| it.values().any(holds_a_function))
}

/// Visits the function pointers in a value, but not those in the variables that they capture.
pub(super) fn each_function(value: &mut Dynamic, visit: &mut dyn FnMut(&mut FnPtr)) {
    if value.is_shared() || crate::vm::is_stack_low() {
        return;
    }
    if let Ok(mut items) = value.as_array_mut() {
        return items.iter_mut().for_each(|it| each_function(it, visit));
    }
    if let Ok(mut entries) = value.as_map_mut() {
        return entries.values_mut().for_each(|it| each_function(it, visit));
    }
    if let Some(mut function) = value.write_lock::<FnPtr>() {
        visit(&mut function);
    }
}

pub(super) fn bind(vm: &Runtime, value: &mut Dynamic, file: usize, realm: &Realm) {
    each_function(value, &mut |function| {
        let (realm, name) = (realm.clone(), function.fn_name().into());
        let pointer = vm
            .library
            .borrow()
            .pointer(Binding { realm, file, name }, true);
        if let Some(mut pointer) = pointer {
            pointer.extend(function.iter_curry().cloned());
            *function = pointer;
        }
    });
}

/// The body of a relay.
pub(super) fn relay(context: &mut EvalContext) -> Outcome {
    let vm = current()?;
    let mut args = Values::new();
    for name in &vm.library.borrow().relays.params {
        if !context.scope().contains(name) {
            break;
        }
        args.push(take(context.scope_mut(), name));
    }
    let binding = (!args.is_empty()).then(|| args.remove(0).try_cast::<Binding>());
    let binding = binding
        .flatten()
        .ok_or("this function has lost its script")?;
    let body = vm.body(&binding, args.len())?;
    let mut scope = Scope::new();
    push_all(&mut scope, &body.params, args);

    let (edition, spare) = {
        let mut library = vm.library.borrow_mut();
        (library.edition, library.files[binding.file].caches.pop())
    };
    let spare = spare.filter(|it| it.0 == edition);
    let mut caches = spare.map_or_else(Caches::new, |it| it.1);
    let (engine, mut this) = (context.engine(), context.this_ptr_mut().map(Dynamic::take));
    let global = context.global_runtime_state_mut();
    let outer = vm
        .library
        .borrow()
        .visit(global, binding.file, Some(&binding.realm))?;
    let mut inner = EvalContext::new(engine, global, &mut caches, &mut scope, this.as_mut());
    let result = body.node.run(&mut inner, &[]);
    outer.restore(context.global_runtime_state_mut());
    if let Some((place, this)) = context.this_ptr_mut().zip(this) {
        *place = this;
    }
    vm.library.borrow_mut().files[binding.file]
        .caches
        .push((edition, caches));
    result.map_err(|error| {
        if error.is_pseudo_error() || error.is_system_exception() {
            return error;
        }
        let name = binding.name.to_string();
        let source = context.source().unwrap_or_default().to_owned();
        EvalAltResult::ErrorInFunctionCall(name, source, error, Position::NONE).into()
    })
}

impl Runtime {
    fn body(&self, binding: &Binding, given: usize) -> Outcome<Shared<Body>> {
        let (library, name) = (self.library.borrow(), &binding.name);
        let file = library.files.get(binding.file);
        let bodies = file.and_then(|it| it.bodies.get(name));
        let bodies = bodies.ok_or_else(|| format!("its file no longer has a function `{name}`"))?;
        let body = bodies.iter().find(|it| it.params.len() == given);
        body.cloned().ok_or_else(|| {
            let count = bodies[0].params.len();
            let plural = if count == 1 { "" } else { "s" };
            format!("{name} takes {count} argument{plural}, got {given}").into()
        })
    }
}
