//! The graph of references between this thread's objects and pinned values, for finding dead
//! cycles.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::report::Holder;
use crate::backend::{Backend, Hold, Suspect};
use crate::binding::{CLASS, Container, Pinned, Referent, Tracer};
use crate::handle::{Keep, Raw, Token, VmId};

pub(super) enum Subject {
    Object(Keep),
    Pin(Rc<Pinned>),
    Container(Rc<dyn Container>),
    Carrier(Token),
}

pub(super) struct Vertex {
    pub subject: Subject,
    edges: Vec<usize>,
    /// How many of the references to it come from other nodes.
    explained: usize,
    /// How many of the references to its shared pointer come from other nodes.
    explained_foreign: usize,
    pub holders: Vec<Holder>,
}

pub(super) struct Graph {
    pub nodes: Vec<Vertex>,
    by_address: HashMap<usize, usize>,
}

impl Graph {
    /// Traces every object, and what else the scripts of `vm` hold in Rust. It runs no script.
    pub fn trace(vm: &dyn Backend) -> Self {
        let mut graph = Self {
            nodes: Vec::new(),
            by_address: HashMap::new(),
        };
        for object in Raw::all().iter().filter_map(|it| it.keep()) {
            graph.add(object.address(), Subject::Object(object));
        }
        for container in vm.containers() {
            graph.add(Rc::as_ptr(&container).addr(), Subject::Container(container));
        }
        for (token, view) in vm.carriers() {
            // What is a part of an object is traced with that.
            if view.owner().is_none() {
                let view = view.into_container();
                let to = graph.add(Rc::as_ptr(&view).addr(), Subject::Container(view));
                graph.nodes[to].explained += 1;
                graph
                    .nodes
                    .push(Vertex::new(Subject::Carrier(token), vec![to]));
            }
        }
        let mut counted = HashSet::new();
        let mut from = 0;
        while let Some(node) = graph.nodes.get(from) {
            let (class, tracer) = node.subject.trace();
            for edge in tracer.edges.unwrap_or_default() {
                let is_foreign = matches!(edge.target, Referent::Shared(_));
                let (to, blamed) = match edge.target {
                    Referent::Object(address) => match graph.by_address.get(&address) {
                        Some(&to) => (to, to),
                        None => continue,
                    },
                    Referent::Shared(object) => {
                        let to = graph.add(object.address(), Subject::Object(object));
                        (to, to)
                    }
                    Referent::Pin(pin) => {
                        (graph.add(Rc::as_ptr(&pin).addr(), Subject::Pin(pin)), from)
                    }
                    Referent::Container(it) => (
                        graph.add(Rc::as_ptr(&it).addr(), Subject::Container(it)),
                        from,
                    ),
                };
                graph.nodes[from].edges.push(to);
                let (node, count) = (&mut graph.nodes[to], counted.insert((edge.holder, to)));
                node.explained += usize::from(count && !is_foreign);
                node.explained_foreign += usize::from(count && is_foreign);
                let holders = &mut graph.nodes[blamed].holders;
                if let Some(holder) = class
                    .map(|class| (class, edge.label))
                    .filter(|it| it.1 != CLASS && !holders.contains(it))
                {
                    holders.push(holder);
                }
            }
            from += 1;
        }
        graph
    }

    fn add(&mut self, address: usize, subject: Subject) -> usize {
        *self.by_address.entry(address).or_insert_with(|| {
            self.nodes.push(Vertex::new(subject, Vec::new()));
            self.nodes.len() - 1
        })
    }

    /// The nodes that nothing outside the graph leads to, except perhaps scripts in `vm`: their
    /// indexes here, and their description for that VM.
    pub fn suspects(&self, vm: VmId) -> (Vec<usize>, Vec<Suspect>) {
        let mut held: Vec<_> = self.nodes.iter().map(|it| it.is_held_outside(vm)).collect();
        let mut pending: Vec<_> = (0..held.len()).filter(|&index| held[index]).collect();
        while let Some(index) = pending.pop() {
            let edges = self.nodes[index].edges.iter();
            pending.extend(edges.filter(|&&to| !std::mem::replace(&mut held[to], true)));
        }
        let indexes: Vec<_> = (0..held.len()).filter(|&index| !held[index]).collect();
        let mut renumbered = vec![None; held.len()];
        for (new, &old) in indexes.iter().enumerate() {
            renumbered[old] = Some(new);
        }
        let suspects = indexes.iter().map(|&index| {
            let node = &self.nodes[index];
            Suspect {
                hold: node.subject.hold(vm),
                edges: node.edges.iter().filter_map(|&to| renumbered[to]).collect(),
            }
        });
        let suspects = suspects.collect();
        (indexes, suspects)
    }
}

impl Subject {
    /// Its class's name, and the counts that it holds.
    fn trace(&self) -> (Option<&'static str>, Tracer) {
        let mut tracer = Tracer::new(Some(Vec::new()));
        let object = match self {
            Self::Pin(pin) => {
                pin.vm.trace(pin.token, &mut tracer);
                return (None, tracer);
            }
            Self::Container(container) => {
                container.trace(&mut tracer);
                return (None, tracer);
            }
            Self::Carrier(_) => return (None, tracer),
            Self::Object(object) => object,
        };
        if let (Some(class), Ok(value)) = (object.class(), object.try_lock()) {
            class.trace_value(&*value, &mut tracer);
        }
        if let (Some((vm, state)), None) = (object.home(), object.is_rooted()) {
            tracer.label("(script fields)");
            vm.trace(state, &mut tracer);
        }
        (Some(object.class_name()), tracer)
    }

    fn hold(&self, vm: VmId) -> Hold {
        match self {
            Self::Pin(pin) if pin.vm.state().id == vm => Hold::Pin(pin.token),
            Self::Pin(_) | Self::Container(_) => Hold::Nothing,
            Self::Carrier(token) => Hold::Carrier(*token),
            Self::Object(object) => (object.wrapper(vm)).map_or(Hold::Nothing, |token| {
                let is_rooted = object.is_rooted_in(vm);
                Hold::Wrapper { token, is_rooted }
            }),
        }
    }
}

impl Vertex {
    fn new(subject: Subject, edges: Vec<usize>) -> Self {
        Self {
            subject,
            edges,
            explained: 0,
            explained_foreign: 0,
            holders: Vec::new(),
        }
    }

    /// Whether something outside the graph holds it: it has more references than the other nodes
    /// and its wrapper in `vm` account for. The graph itself holds one on each node.
    fn is_held_outside(&self, vm: VmId) -> bool {
        match &self.subject {
            Subject::Pin(pin) => Rc::strong_count(pin) != self.explained + 1,
            Subject::Container(it) => Rc::strong_count(it) != self.explained + 1,
            Subject::Carrier(_) => false,
            Subject::Object(object) => {
                let keeps = 1 + usize::from(object.wrapper(vm).is_some());
                object.handle_count() != self.explained + usize::from(object.is_anchored())
                    || object.foreign_count() != self.explained_foreign
                    || object.keep_count() != keeps
                    || object.is_borrowed()
            }
        }
    }
}
