//! Random scripts, checked against a plain model of the rules for views.
//!
//! In the model every slot is a shared cell, and a view is another reference to that cell.
//! Overwriting a slot puts a new cell there, which leaves its views with the old value. Moving an
//! element moves its cell.

use std::cell::{Cell, RefCell};
use std::fmt::Write;
use std::rc::Rc;

use super::playground::game::Entity;
use yaga::{Error, Result};

use super::stage::{Stage, drivers};

drivers![views];

const STEPS: usize = 250;

fn views(vm: Stage) -> Result<()> {
    let seeds = std::env::var("CONFORMANCE_SEEDS").map_or(4, |it| it.parse().unwrap());
    for seed in 0..seeds {
        let script = Model::new(&vm, seed).script();
        vm.run(&script).map_err(|error| {
            Error::new(format!("seed {seed}: {error:#}\nin\n{}", numbered(&script)))
        })?;
        vm.collect()?;
        assert_eq!(Entity::live_count(), 1, "seed {seed}");
    }
    Ok(())
}

fn numbered(script: &str) -> String {
    (1..)
        .zip(script.lines())
        .map(|(number, line)| format!("{number:4} {line}\n"))
        .collect()
}

/// A `Vec2`'s `x`, or how many tags an `Item` has. `None` once the view is stale.
type Slot = Rc<Cell<Option<usize>>>;
type Sequence = Rc<RefCell<Vec<Slot>>>;

fn slot(value: usize) -> Slot {
    Rc::new(Cell::new(Some(value)))
}

fn copy(from: &Slot) -> Slot {
    Rc::new(Cell::new(from.get()))
}

fn assign(to: &mut Slot, from: &Slot) {
    if !Rc::ptr_eq(to, from) {
        *to = copy(from);
    }
}

struct Owner {
    pos: Slot,
    path: Sequence,
    bag: Vec<Slot>,
}

impl Owner {
    fn new() -> Self {
        Self {
            pos: slot(0),
            path: Sequence::default(),
            bag: Vec::new(),
        }
    }
}

/// The script's variables: entities `e0`.., `Vec2`s `p0`.., paths `s0`.. and an item's tags `t`.
struct Model<'a> {
    vm: &'a Stage,
    random: u64,
    text: String,
    owners: [Owner; 2],
    points: [Slot; 4],
    paths: [Sequence; 2],
    tags: Slot,
}

impl<'a> Model<'a> {
    fn new(vm: &'a Stage, seed: u64) -> Self {
        let owners = [Owner::new(), Owner::new()];
        let points = [0, 1, 0, 1].map(|n| owners[n].pos.clone());
        let paths = [0, 1].map(|n| owners[n].path.clone());
        Self {
            vm,
            random: seed,
            text: String::new(),
            owners,
            points,
            paths,
            tags: slot(0),
        }
    }

    fn script(mut self) -> String {
        let variables = [
            ("e0", "@Entity(\"a\")"),
            ("e1", "@Entity(\"b\")"),
            ("p0", "e0.pos"),
            ("p1", "e1.pos"),
            ("p2", "e0.pos"),
            ("p3", "e1.pos"),
            ("s0", "e0.path"),
            ("s1", "e1.path"),
            ("t", "@Item().tags"),
            ("held", "0"),
        ];
        for (name, value) in variables {
            self.line(format!("{}{name} = {value}", self.vm.pick("", "", "let ")));
        }
        for _ in 0..STEPS {
            self.change();
            self.check();
        }
        for (name, _) in variables {
            self.line(format!("{name} = 0"));
        }
        self.text
    }

    /// Adds a statement, in which `@` stands for the module and `~` for a method call's dot.
    fn line(&mut self, statement: String) {
        let statement = statement.replace('@', self.vm.pick("game.", "game.", "game::"));
        let statement = statement.replace("~push", self.vm.pick(":push", ".append", ".push"));
        let statement = statement.replace("~remove", self.vm.pick(":remove", ".pop", ".remove"));
        writeln!(
            self.text,
            "{};",
            statement.replace('~', self.vm.pick(":", ".", "."))
        )
        .unwrap();
    }

    fn below(&mut self, limit: usize) -> usize {
        self.random = self
            .random
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.random >> 33) as usize % limit
    }

    /// An index for the model, and the same for the script.
    fn index(&mut self, len: usize) -> (usize, usize) {
        let index = self.below(len.max(1));
        (index, index + self.vm.pick(1, 0, 0))
    }

    /// A path, through its entity or through a variable.
    fn path(&mut self) -> (String, Sequence) {
        let n = self.below(2);
        match self.below(3) {
            0 => (format!("s{n}"), self.paths[n].clone()),
            _ => (format!("e{n}.path"), self.owners[n].path.clone()),
        }
    }

    /// A `Vec2` to store: a new one, or a variable that is not stale.
    fn source(&mut self) -> (String, Slot) {
        let (p, value) = (self.below(8), self.below(1000));
        match self.points.get(p).filter(|point| point.get().is_some()) {
            Some(point) => (format!("p{p}"), point.clone()),
            None => (format!("@Vec2({value})"), slot(value)),
        }
    }

    fn change(&mut self) {
        let (e, p, s, value) = (
            self.below(2),
            self.below(4),
            self.below(2),
            self.below(1000),
        );
        let ((path, sequence), (source, from)) = (self.path(), self.source());
        let len = sequence.borrow().len();
        let ((i, at), (j, other)) = (self.index(len), self.index(len));
        let new = format!("@Vec2({source}.x)");
        let statement = match self.below(48) {
            0..6 => {
                sequence.borrow_mut().push(copy(&from));
                format!("{path}~push({new})")
            }
            6..8 => {
                sequence.borrow_mut().insert(i, copy(&from));
                format!("{path}~insert({at}, {new})")
            }
            8..10 if len > 0 => {
                let moved = sequence.borrow_mut().remove(i);
                sequence.borrow_mut().insert(j, moved);
                format!("held = {path}~remove({at}); {path}~insert({other}, held)")
            }
            10..13 if len > 0 => {
                sequence.borrow_mut().remove(i);
                format!("{path}~remove({at})")
            }
            13..16 if len > 0 => {
                sequence.borrow_mut()[i] = copy(&from);
                format!("{path}[{at}] = {new}")
            }
            16..18 if len > 0 => {
                sequence.borrow_mut().swap(i, j);
                format!(
                    "held = {path}[{at}]; {path}[{at}] = {path}[{other}]; {path}[{other}] = held"
                )
            }
            18..25 if len > 0 => {
                self.points[p] = sequence.borrow()[i].clone();
                format!("p{p} = {path}[{at}]")
            }
            25..30 if self.points[p].get().is_some() => {
                self.points[p].set(Some(value));
                format!("p{p}.x = {value}")
            }
            30 => {
                self.points[p] = self.owners[e].pos.clone();
                format!("p{p} = e{e}.pos")
            }
            31 => {
                assign(&mut self.owners[e].pos, &from);
                format!("e{e}.pos = {source}")
            }
            32 => {
                self.paths[s] = sequence;
                format!("s{s} = {path}")
            }
            33 => {
                if !Rc::ptr_eq(&self.owners[e].path, &sequence) {
                    self.owners[e].path =
                        Rc::new(RefCell::new(sequence.borrow().iter().map(copy).collect()));
                }
                format!("e{e}.path = {path}")
            }
            34 if value < 400 => {
                sequence.borrow_mut().clear();
                format!("{path}~clear()")
            }
            35 if value < 400 => {
                self.owners[e] = Owner::new();
                format!("e{e} = @Entity(\"c\")")
            }
            36..38 => self.advance(e),
            38 => self
                .vm
                .pick("yaga.collect()", "yaga.collect()", "yaga::collect()")
                .to_owned(),
            _ => self.change_bag(e),
        };
        self.line(statement);
    }

    /// Rust removes the first point, which makes every view of an element stale.
    fn advance(&mut self, e: usize) -> String {
        let Owner { pos, path, .. } = &self.owners[e];
        let old = path.take();
        if let Some((first, rest)) = old.split_first() {
            pos.set(first.get());
            path.replace(rest.iter().map(copy).collect());
            old.iter().for_each(|slot| slot.set(None));
        }
        format!("e{e}~advance()")
    }

    /// The same rules one level down, where `t` is a view of a field of an element.
    fn change_bag(&mut self, e: usize) -> String {
        let len = self.owners[e].bag.len();
        let ((i, at), (j, other), choice) = (self.index(len), self.index(len), self.below(7));
        let bag = &mut self.owners[e].bag;
        match choice {
            0 | 1 => {
                self.tags.set(self.tags.get().map(|count| count + 1));
                "t~push(\"x\")".to_owned()
            }
            2 if len > 0 => {
                self.tags = bag[i].clone();
                format!("t = e{e}.bag[{at}].tags")
            }
            3 if len > 0 => {
                bag.remove(i);
                format!("e{e}.bag~remove({at})")
            }
            4 if len > 0 => {
                bag.swap(i, j);
                format!(
                    "held = e{e}.bag[{at}]; e{e}.bag[{at}] = e{e}.bag[{other}]; e{e}.bag[{other}] = held"
                )
            }
            _ => {
                bag.insert(i, slot(0));
                format!("e{e}.bag~insert({at}, @Item())")
            }
        }
    }

    /// Reads one thing of each kind.
    fn check(&mut self) {
        let (e, p, (path, sequence)) = (self.below(2), self.below(4), self.path());
        let vm = self.vm;
        let length = |of: &str| {
            vm.pick(
                format!("#{of}"),
                format!("len({of})"),
                format!("{of}.len()"),
            )
        };
        let number = |slot: &Slot| slot.get().unwrap();

        let point = match self.points[p].get() {
            Some(value) => format!("eq(p{p}.x, {value})"),
            None => vm
                .pick(
                    "fails(function() return P.x end, \"changed\")",
                    "with fails(\"changed\"): P.x",
                    "fails(|| P.x, \"changed\")",
                )
                .replace('P', &format!("p{p}")),
        };
        self.line(point);

        let xs: Vec<_> = sequence
            .borrow()
            .iter()
            .map(|slot| format!("{}.0", number(slot)))
            .collect();
        let (open, close) = vm.pick(("{", "}"), ("[", "]"), ("[", "]"));
        let (xs, pos) = (xs.join(", "), number(&self.owners[e].pos));
        let mut rest = format!(
            "eq(xs({path}), {open}{xs}{close}); eq(e{e}.pos.x, {pos}); eq({}, {})",
            length("t"),
            number(&self.tags)
        );
        let (i, at) = self.index(self.owners[e].bag.len());
        if let Some(item) = self.owners[e].bag.get(i) {
            write!(
                rest,
                "; eq({}, {})",
                length(&format!("e{e}.bag[{at}].tags")),
                number(item)
            )
            .unwrap();
        }
        self.line(rest);
    }
}
