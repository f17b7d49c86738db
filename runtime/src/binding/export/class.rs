//! Merges a class or an interface, and checks it against what it inherits.

use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use super::part::{Members, Part, Table};
use super::{Nested, leak};
use crate::binding::{Class, Function, Slot};
use crate::sys::suggestion;

impl Table for Class {
    fn functions(&self) -> impl Iterator<Item = &Function> {
        self.methods.iter().chain(self.constructor)
    }

    fn set_scope(&mut self, scope: &'static str) {
        self.scope = scope;
    }

    fn merge(&self, parts: &[&'static Part], flaws: &mut Vec<String>) -> Self {
        let name = self.about.name.text;
        let mut members = Members::gather(name, (self.fields, self.methods), parts, flaws);
        let base = parts.iter().find_map(|it| it.base);
        let base = base.map(|(class, part)| (class(), part));
        let interfaces = parts.iter().flat_map(|it| it.interfaces);
        let interfaces: Vec<_> = interfaces.map(|it| it()).collect();
        let inherited = base.map_or(&[][..], |it| it.0.lineage());
        let mut above = inherited.to_vec();
        for &interface in interfaces.iter().flat_map(|it| it.lineage()) {
            if has(&above, interface) {
                continue;
            }
            if !has(&interfaces, interface) {
                flaws.push(self.unlisted(interface));
            }
            above.push(interface);
        }

        let (mut slots, mut overrides) = (self.slots.to_vec(), Vec::new());
        for part in parts {
            part.first_slot.store(slots.len(), Ordering::Relaxed);
            slots.extend(part.slots);
            for slot in &part.slots[part.introduced..] {
                flaws.extend(check_override(name, slot, &above).err());
                overrides.push(slot.about.name.text);
            }
        }
        for method in &mut members.methods {
            method.mutates = false;
            if overrides.contains(&method.about.name.text) {
                keep_defaults(method, &above);
            }
        }
        members.methods = Function::join_overloads(&members.methods);
        for method in members.methods.iter().filter(|it| !it.overloads.is_empty()) {
            let method = method.about.name.text;
            if slots.iter().any(|it| it.about.name.text == method) {
                flaws.push(format!("`{name}.{method}` is virtual, and a script's override is one function, so it cannot have overloads: rename one"));
            }
        }
        let fields = members.fields.iter().map(|it| it.about.name.text);
        let own = fields.chain(members.methods.iter().map(|it| it.about.name.text));
        let own = own.filter(|it| !overrides.contains(it));
        flaws.extend(own.filter_map(|member| check_hiding(name, member, &above).err()));

        // As in the IDL, a class has the members of the interfaces that it is first to implement.
        if !self.is_interface() {
            for interface in &above[inherited.len()..] {
                members.fields.extend(interface.fields);
                let methods = interface.methods.iter();
                let methods = methods.filter(|it| !overrides.contains(&it.about.name.text));
                members.methods.extend(methods);
            }
        }
        let casts = parts.iter().filter_map(|it| it.cast);
        let casts: Vec<_> = self.traits.iter().copied().chain(casts).collect();
        Self {
            base,
            interfaces: interfaces.leak(),
            traits: casts.leak(),
            constructor: constructor(self, parts),
            fields: members.fields.leak(),
            methods: members.methods.leak(),
            operators: members.operators.leak(),
            nested: Nested::with(members.nested, members.inner),
            slots: slots.leak(),
            linked: OnceLock::new(),
            ..*self
        }
    }
}

impl Class {
    /// The error for implementing `interface` only through another interface, which gives no cast
    /// to it.
    fn unlisted(&self, interface: &Class) -> String {
        let (name, interface) = (self.about.name.text, interface.about.name.text);
        let fix = if self.is_interface() {
            "name it among the supertraits too".to_owned()
        } else {
            format!("put `#[script_export]` on `impl {interface} for {name}`")
        };
        format!("`{name}` inherits the interface `{interface}`: {fix}")
    }
}

fn has(list: &[&Class], class: &Class) -> bool {
    list.iter().any(|it| std::ptr::eq(*it, class))
}

fn constructor(class: &Class, parts: &[&Part]) -> Option<&'static Function> {
    let name = class.about.name;
    let all = parts
        .iter()
        .filter_map(|it| it.constructor)
        .flat_map(Function::forms)
        .map(|&(mut it)| {
            (it.about.name, it.signature) = (name, name.text);
            it
        });
    Function::join_overloads(&Vec::from_iter(all))
        .pop()
        .map(leak)
}

fn check_override(owner: &str, slot: &Slot, above: &[&Class]) -> Result<(), String> {
    let name = slot.about.name.text;
    let inherited = || {
        above
            .iter()
            .flat_map(|it| it.slots.iter().map(move |slot| (it, slot)))
    };
    let found = inherited().find(|(_, it)| (it.about.name.text, it.role) == (name, slot.role));
    match found {
        Some((_, first)) if first.has_signature_of(slot) => Ok(()),
        Some((class, _)) => Err(format!(
            "`{owner}.{name}` has another signature than `{}.{name}`: \
             give it the same Rust types for its parameters and result",
            class.about.name.text
        )),
        None => {
            let hint = suggestion(name, inherited().map(|(_, it)| it.about.name.text));
            Err(format!(
                "`{owner}.{name}` overrides nothing: no base has a virtual method of that name{hint}"
            ))
        }
    }
}

fn check_hiding(owner: &str, name: &str, above: &[&Class]) -> Result<(), String> {
    let hidden = above.iter().find(|class| {
        let fields = class.fields.iter().map(|it| &it.about);
        let mut all = fields.chain(class.methods.iter().map(|it| &it.about));
        all.any(|it| it.name.text == name)
    });
    let Some(class) = hidden else { return Ok(()) };
    let fix = if class.slots.iter().any(|it| it.about.name.text == name) {
        "mark it `#[script(override)]`"
    } else {
        "rename or skip it"
    };
    let base = class.about.name.text;
    Err(format!("`{owner}.{name}` hides `{base}.{name}`: {fix}"))
}

/// Gives an override the default arguments of its base, since a caller does not know which one it
/// reaches.
fn keep_defaults(method: &mut Function, above: &[&Class]) {
    let mut inherited = above.iter().flat_map(|it| it.methods);
    if let Some(first) = inherited.find(|it| it.about.name.text == method.about.name.text)
        && first.params.len() == method.params.len()
        && method.params.iter().all(|it| it.default.is_none())
    {
        let mut params = method.params.to_vec();
        for (param, original) in params.iter_mut().zip(first.params) {
            param.default = original.default;
        }
        (method.params, method.required) = (params.leak(), first.required);
    }
}
