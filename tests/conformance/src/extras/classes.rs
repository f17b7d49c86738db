//! The classes of `module extras`.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Index;

use yaga::{Object, Result, Value};

use super::{Color, Counter, Grid, Node, Point, StoreMode};

#[derive(Default)]
pub struct Store {
    pub mode: StoreMode,
    pub grid: Grid,
    pub table: [[i16; 2]; 2],
    pub by_id: BTreeMap<i32, Point>,
    pub by_color: BTreeMap<Color, Vec<String>>,
    pub spot: Option<Point>,
    pub limit: Option<i32>,
    pub held: Object,
    pub note: Value,
    pub trees: BTreeMap<String, Node>,
    pub origin: Point,
    pub writes: u32,
    centre: Point,
    evens: Vec<i32>,
}

impl Store {
    pub fn new() -> Self {
        let tree = Node {
            children: vec![Node::default()],
            ..Node::default()
        };
        Self {
            trees: [("oak".to_owned(), tree)].into(),
            ..Self::default()
        }
    }

    pub fn centre(&self) -> Point {
        self.centre
    }

    pub fn set_centre(&mut self, centre: Point) {
        self.centre = centre;
        self.writes += 1;
    }

    pub fn evens(&self) -> &[i32] {
        &self.evens
    }

    pub fn set_evens(&mut self, evens: Vec<i32>) -> Result<(), String> {
        if let Some(odd) = evens.iter().find(|&number| number % 2 != 0) {
            return Err(format!("{odd} is odd"));
        }
        self.evens = evens;
        Ok(())
    }

    pub fn corner(&self) -> Point {
        self.origin
    }
}

/// Implements its interfaces with methods of the same names, where [`Tally`] uses the trait.
#[derive(Default)]
pub struct Watch {
    count: i32,
}

impl Watch {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn name(&self) -> &'static str {
        "watch"
    }

    pub fn count(&self) -> i32 {
        self.count
    }

    pub fn set_count(&mut self, count: i32) {
        self.count = count;
    }

    pub fn step(&mut self, by: i32) -> i32 {
        self.count += by;
        self.count
    }

    pub fn split(&mut self) -> (i32, i32) {
        (self.count / 60, self.count % 60)
    }
}

pub(super) struct Tally(pub i32);

impl Counter for Tally {
    fn count(&self) -> Result<i32> {
        Ok(self.0)
    }

    fn set_count(&mut self, count: i32) -> Result<()> {
        self.0 = count;
        Ok(())
    }

    fn step(&mut self, by: i32) -> Result<i32> {
        self.0 += by;
        Ok(self.0)
    }
}

pub struct Token {
    pub id: i32,
}

pub struct Route(Vec<Point>);

impl Route {
    pub fn new(points: Vec<Point>) -> Self {
        Self(points)
    }
}

impl Index<usize> for Route {
    type Output = Point;

    fn index(&self, index: usize) -> &Point {
        &self.0[index]
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "route of {}", self.0.len())
    }
}

#[derive(Default)]
pub struct Awkward;

/// Defines methods that return a name.
macro_rules! named {
    ($($method:ident => $name:literal),*) => {$(
        pub(super) fn $method(&self) -> &'static str {
            $name
        }
    )*};
}

impl Awkward {
    pub fn new() -> Self {
        Self
    }

    named!(destroy => "destroy", clone => "clone", borrow => "borrow", end => "end", from => "from");
    named!(none => "None", r#type => "type", self_ => "self", r#match => "match", new_ => "new", init => "init");
}
