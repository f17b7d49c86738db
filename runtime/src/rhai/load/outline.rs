//! Makes a file's outline: what each top-level statement and function reads, writes and calls, and
//! a hash of its code. A hot reload compares two outlines to decide what to run again.

use std::collections::HashMap;
use std::rc::Rc;

use rhai::{Expr, ImmutableString};

use crate::backend::{Event, Place, RESULT, Recorder, Tag, hash_of};
use crate::rhai::eval::lower::Program;
use crate::rhai::eval::operator::Operator;
use crate::rhai::eval::tree::{
    Block, Chain, Function, Keyword, LinkKind, Node, NodeKind, Storage, Target, Variable,
};

/// Rhai's functions that change their first argument.
const MUTATORS: &str = "push append insert pop shift remove clear mixin set reverse sort dedup retain \
                        drain splice truncate chop pad fill_with for_each";
/// Rhai's functions that call a function argument at once, and do not keep it.
const CALLERS: &str = "map filter reduce reduce_rev sort some all find find_map index_of retain drain \
                       dedup for_each zip call";

fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|it| it == name)
}

pub(crate) struct Outline {
    pub events: Vec<Event>,
    /// In the order of their events.
    pub functions: Vec<Rc<Function>>,
    /// For each top-level variable, the last statement that declares it.
    pub declarations: HashMap<ImmutableString, usize>,
}

/// With `has_result`, the value of the last statement is the file's result.
pub(crate) fn outline(program: &Program, has_result: bool) -> Outline {
    let mut walker = Walker {
        recorder: Recorder::default(),
        functions: Vec::new(),
        imports: HashMap::new(),
        function: None,
        is_nested: false,
        name: Place::new(),
    };
    let (statements, mut declarations) = (&program.statements.body.statements, HashMap::new());
    for (index, statement) in statements.iter().enumerate() {
        let line = line_of(statement);
        walker.recorder.start(Tag::Statement, line, Place::new());
        walker.node(statement);
        match &statement.kind {
            NodeKind::Let(it) if let Storage::TopLevel(name, _) = &it.storage => {
                _ = declarations.insert(name.clone(), index)
            }
            NodeKind::Assign(_) | NodeKind::Import(_) | NodeKind::Export(_) => {}
            _ if has_result && index + 1 == statements.len() => {
                walker.assign(vec![RESULT.to_owned()], statement)
            }
            _ => {}
        }
        walker.recorder.end();
    }
    for function in &program.functions {
        walker.name = vec![function.name.to_string()];
        let line = function.body.statements.first().map_or(0, line_of);
        walker.function(function, Vec::new(), line);
    }
    Outline {
        events: walker.recorder.events,
        functions: walker.functions,
        declarations,
    }
}

fn line_of(node: &Node) -> usize {
    node.position.line().unwrap_or(0)
}

fn joined(place: &[String], key: &str) -> Place {
    [place, &[key.to_owned()]].concat()
}

struct Walker {
    recorder: Recorder,
    functions: Vec<Rc<Function>>,
    /// A hash of the path that each alias imports.
    imports: HashMap<ImmutableString, u64>,
    function: Option<Rc<Function>>,
    /// Whether the code is in a block or a function.
    is_nested: bool,
    /// The name that the next closure gets, such as the variable that it is assigned to.
    name: Place,
}

impl Walker {
    fn note(&mut self, tag: Tag, place: Place) {
        if matches!(tag, Tag::Call | Tag::Pass) || !place[0].is_empty() {
            self.recorder.note(tag, place);
        }
    }

    fn assign(&mut self, place: Place, value: &Node) {
        let tag = match value.kind {
            _ if self.is_nested => Tag::AssignSometimes,
            NodeKind::Array(_) | NodeKind::Map(_) => Tag::AssignContainer,
            _ => Tag::Assign,
        };
        self.note(tag, place);
    }

    fn is_top_level(&self, variable: &Variable) -> bool {
        let function = self.function.as_ref();
        let captures = function.and_then(|it| it.top_level_captures.get());
        // A closure's captures have the slots after that of `this`.
        variable
            .slot
            .is_none_or(|slot| captures.and_then(|it| it.get(slot.checked_sub(1)?)) == Some(&true))
    }

    fn variable(&mut self, variable: &Variable) -> Place {
        self.recorder.code(&variable.name);
        let root = (!self.is_top_level(variable)).then(String::new);
        root.into_iter()
            .chain([variable.name.to_string()])
            .collect()
    }

    fn function(&mut self, function: &Rc<Function>, top_level_captures: Vec<bool>, line: usize) {
        self.functions.push(Rc::clone(function));
        let params = &function.params[top_level_captures.len()..];
        let _ = function.top_level_captures.set(top_level_captures);
        self.recorder.start(Tag::Function, line, self.name.clone());
        self.recorder
            .code((params, &function.this_type, function.is_private));
        let outer_function = self.function.replace(Rc::clone(function));
        let outer_name = std::mem::take(&mut self.name);
        self.block(&function.body);
        (self.function, self.name) = (outer_function, outer_name);
        self.recorder.end();
    }

    fn named(&mut self, name: Place, node: &Node) {
        let outer = std::mem::replace(&mut self.name, name);
        self.node(node);
        self.name = outer;
    }

    fn all(&mut self, nodes: &[Node]) {
        self.recorder.code(nodes.len());
        nodes.iter().for_each(|it| self.node(it));
    }

    fn block(&mut self, block: &Block) {
        let outer = std::mem::replace(&mut self.is_nested, true);
        self.all(&block.statements);
        self.is_nested = outer;
    }

    fn storage(&mut self, storage: &Storage) {
        match storage {
            Storage::Slot(_) => {}
            Storage::Named(name) | Storage::TopLevel(name, _) => self.recorder.code(name),
        }
    }

    fn operator(&mut self, operator: &Operator) {
        self.recorder.code(&operator.builtin.name);
    }

    fn call(&mut self, callee: Place, args: &[Node]) {
        let called = callee.last().map_or("", String::as_str);
        let tag = if is_among(CALLERS, called) {
            Tag::Call
        } else {
            Tag::Pass
        };
        self.recorder.code((called, args.len()));
        for arg in args {
            let first = self.functions.len();
            let name = Some(&self.name).filter(|it| !it.is_empty());
            let name = name.unwrap_or(&callee);
            match &arg.kind {
                NodeKind::Closure(..) => {
                    self.named(joined(name, "()"), arg);
                    self.note(tag, Recorder::function(first));
                }
                NodeKind::Variable(variable) => {
                    let place = self.variable(variable);
                    self.note(Tag::Read, place.clone());
                    self.note(tag, place);
                }
                _ => self.named(name.clone(), arg),
            }
        }
        self.note(Tag::Call, callee);
    }

    /// Returns the place that `node` names, such as `config.speed`, and whether the place is the
    /// whole node. The caller records the read.
    fn place(&mut self, node: &Node) -> (Place, bool) {
        match &node.kind {
            NodeKind::Variable(variable) => (self.variable(variable), true),
            NodeKind::Qualified(name) => {
                let import = self.imports.get(&name.modules[0]);
                self.recorder.code((&name.modules, &name.name, import));
                let parts = name.modules.iter().chain([&name.name]);
                let mut place: Place = parts.map(ToString::to_string).collect();
                match &*place[0] {
                    "global" => drop(place.remove(0)),
                    _ => place[0] += "#module",
                }
                let Some(args) = &name.args else {
                    return (place, true);
                };
                self.call(place, args);
                (vec![String::new()], true)
            }
            _ => {
                self.node(node);
                (vec![String::new()], true)
            }
        }
    }

    fn chain(&mut self, chain: &Chain) -> (Place, bool) {
        let (mut place, mut is_whole) = self.place(&chain.root);
        for link in &chain.links {
            let operands = &chain.operands[link.operands.clone()];
            self.recorder
                .code((std::mem::discriminant(&link.kind), link.is_optional));
            let key = match (&link.kind, operands) {
                (LinkKind::Property(property), _) => Some(property.name.text.to_string()),
                (LinkKind::Index, [index])
                    if let NodeKind::Constant(key) = &index.kind
                        && key.is_string() =>
                {
                    Some(key.to_string())
                }
                (LinkKind::Index, _) => None,
                (LinkKind::Method(method), _) => {
                    let name = method.name.text.as_str();
                    self.note(Tag::Read, place.clone());
                    let callee = match is_whole {
                        true => joined(&place, name),
                        false => vec![String::new(), name.into()],
                    };
                    self.call(callee, operands);
                    if is_among(MUTATORS, name) {
                        self.note(Tag::Change, place);
                    }
                    (place, is_whole) = (vec![String::new()], true);
                    continue;
                }
            };
            self.recorder.code(&key);
            match key {
                Some(key) if is_whole => place.push(key),
                _ => {
                    self.note(Tag::Read, place.clone());
                    self.all(operands);
                    is_whole = false;
                }
            }
        }
        (place, is_whole)
    }

    fn node(&mut self, node: &Node) {
        self.recorder.code(std::mem::discriminant(&node.kind));
        match &node.kind {
            NodeKind::Constant(value) => self.recorder.code(format!("{value:?}")),
            NodeKind::Variable(_) | NodeKind::Qualified(_) => {
                let place = self.place(node).0;
                self.note(Tag::Read, place);
            }
            NodeKind::Chain(chain) => {
                let place = self.chain(chain).0;
                self.note(Tag::Read, place);
            }
            NodeKind::Text(parts, _)
            | NodeKind::And(parts)
            | NodeKind::Or(parts)
            | NodeKind::Coalesce(parts) => self.all(parts),
            NodeKind::Array(items) => {
                let inner = joined(&self.name, "[]");
                let outer = std::mem::replace(&mut self.name, inner);
                self.all(items);
                self.name = outer;
            }
            NodeKind::Map(entries) => {
                self.recorder.code(entries.len());
                for (key, value) in entries {
                    self.recorder.code(key);
                    self.named(joined(&self.name, key), value);
                }
            }
            NodeKind::Unary(parts) => {
                self.operator(&parts.0);
                self.node(&parts.1);
            }
            NodeKind::Binary(parts) => {
                self.operator(&parts.0);
                self.node(&parts.1);
                self.node(&parts.2);
            }
            NodeKind::Call(call) => {
                self.call(vec![call.name.text.to_string()], &call.args);
                if let Some(NodeKind::Variable(first)) = call.args.first().map(|it| &it.kind)
                    && is_among(MUTATORS, &call.name.text)
                {
                    let place = self.variable(first);
                    self.note(Tag::Change, place);
                }
            }
            NodeKind::Keyword(Keyword::Call, args) => {
                self.call(vec![String::new(), "call".into()], args)
            }
            NodeKind::Keyword(keyword, args) => {
                self.recorder.code(std::mem::discriminant(keyword));
                self.all(args);
            }
            NodeKind::Closure(function, captures) => {
                let captures = captures.iter().map(|it| self.is_top_level(it)).collect();
                self.function(function, captures, line_of(node));
            }
            NodeKind::Custom(custom) => {
                self.recorder.code(&custom.parsed.tokens[..]);
                for input in &custom.parsed.inputs {
                    let name = match input {
                        Expr::Variable(parts, ..) => Some(&parts.1),
                        _ => None,
                    };
                    self.recorder
                        .code((name, format!("{:?}", input.get_literal_value(None))));
                }
                custom.inputs.iter().for_each(|it| self.node(&it.1));
                self.note(Tag::Call, vec![String::new(), "custom syntax".into()]);
            }
            NodeKind::Block(block) => self.block(block),
            NodeKind::Let(declaration) => {
                self.storage(&declaration.storage);
                self.recorder
                    .code((declaration.is_constant, declaration.is_exported));
                let Storage::TopLevel(name, _) = &declaration.storage else {
                    return self.node(&declaration.value);
                };
                self.named(vec![name.to_string()], &declaration.value);
                self.assign(vec![name.to_string()], &declaration.value);
            }
            NodeKind::Assign(assignment) => {
                let (place, is_whole) = match &assignment.target {
                    Target::Variable(variable) => (self.variable(variable), true),
                    Target::Chain(chain) => self.chain(chain),
                };
                if let Some(operator) = &assignment.operator {
                    self.operator(operator);
                    self.note(Tag::Read, place.clone());
                }
                self.named(place.clone(), &assignment.value);
                match is_whole {
                    true => self.assign(place, &assignment.value),
                    false => self.note(Tag::Change, place),
                }
            }
            NodeKind::If(parts) => {
                self.node(&parts.0);
                self.block(&parts.1);
                self.block(&parts.2);
            }
            NodeKind::Switch(switch) => {
                let cases = format!("{:?} {:?}", switch.lookup, switch.ranges);
                self.recorder.code((cases, &switch.cases, switch.default));
                self.node(&switch.value);
                let outer = std::mem::replace(&mut self.is_nested, true);
                (switch.arms.iter().flat_map(|it| [&it.0, &it.1])).for_each(|it| self.node(it));
                self.is_nested = outer;
            }
            NodeKind::Loop(repetition) => {
                self.recorder
                    .code((repetition.continues_if, repetition.tests_first));
                repetition.condition.iter().for_each(|it| self.node(it));
                self.block(&repetition.body);
            }
            NodeKind::For(iteration) => {
                self.recorder.code(iteration.counter.is_some());
                self.node(&iteration.items);
                self.block(&iteration.body);
            }
            NodeKind::Try(attempt) => {
                self.block(&attempt.body);
                self.block(&attempt.handler);
            }
            NodeKind::Return(value) if self.function.is_none() => {
                self.node(value);
                self.assign(vec![RESULT.to_owned()], value);
            }
            NodeKind::Break(value) | NodeKind::Return(value) | NodeKind::Throw(value) => {
                self.node(value)
            }
            NodeKind::Continue => {}
            NodeKind::Import(parts) => {
                self.node(&parts.0);
                self.recorder.code(&parts.1);
                if let NodeKind::Constant(path) = &parts.0.kind {
                    self.imports
                        .insert(parts.1.clone(), hash_of(path.to_string()));
                }
            }
            NodeKind::Export(parts) => self.recorder.code((&parts.0.name, &parts.1)),
        }
    }
}
