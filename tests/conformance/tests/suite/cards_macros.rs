//! The API of `cards.idl`, in attributes, with other containers where it has a choice.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::{AddAssign, Index, Range, Sub};
use std::path::{Path, PathBuf};

use conformance::card_rules;
use yaga::script_export;

pub fn module() -> yaga::Module {
    yaga::module!("cards")
}

#[script_export(module = "cards")]
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Suit {
    #[default]
    Clubs,
    Hearts,
}

#[script_export]
impl Suit {
    pub fn is_red(self) -> bool {
        self == Self::Hearts
    }

    pub fn trumps() -> Self {
        Self::Hearts
    }
}

#[script_export(value, frozen, module = "cards")]
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Card {
    pub suit: Suit,
    pub rank: u8,
}

#[script_export(value, module = "cards")]
#[derive(Clone, Copy, Default)]
pub struct Spot {
    pub x: f32,
    pub y: f32,
}

#[script_export]
impl Spot {
    pub fn shift(&mut self, by: f32) -> &mut Self {
        self.x += by;
        self
    }
}

#[script_export]
impl Sub<Spot> for f32 {
    type Output = Spot;

    fn sub(self, spot: Spot) -> Spot {
        Spot {
            x: self - spot.x,
            y: self - spot.y,
        }
    }
}

#[script_export]
impl AddAssign for Spot {
    fn add_assign(&mut self, other: Self) {
        (self.x, self.y) = (self.x + other.x, self.y + other.y);
    }
}

#[script_export(untagged, module = "cards")]
#[derive(Clone)]
pub enum Stake {
    Whole(i64),
    Part(f64),
}

#[script_export(error, extends = ValueError, module = "cards")]
#[derive(Clone, Debug)]
pub struct Misdeal {
    pub wanted: u32,
}

impl std::fmt::Display for Misdeal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "there are not {} cards", self.wanted)
    }
}

#[script_export(module = "cards")]
#[derive(Clone, Default)]
pub struct Deck {
    ranks: Vec<u8>,
    #[script(readonly)]
    pub is_open: bool,
    #[script(min = 1, max = 8)]
    pub players: u8,
    #[script(min = 0)]
    pub odds: Vec<f64>,
    pub tags: HashSet<String>,
    pub scores: HashMap<Card, i32>,
    pub best: (String, i32),
    pub tricks: Vec<(i32, BTreeSet<Suit>)>,
    pub weights: Vec<f32>,
    #[script(buffer)]
    pub pixels: Vec<u8>,
}

#[script_export]
impl Deck {
    pub fn new(size: u8) -> Self {
        Self {
            ranks: (1..=size).collect(),
            is_open: true,
            players: 2,
            ..Self::default()
        }
    }

    #[script(role = length)]
    pub fn size(&self) -> usize {
        self.ranks.len()
    }

    #[script(role = iterate)]
    pub fn ranks(&self) -> impl Iterator<Item = u16> {
        self.ranks.iter().map(|&it| it.into())
    }

    #[script(role = contains)]
    pub fn has(&self, rank: u8) -> bool {
        self.ranks.contains(&rank)
    }

    #[script(role = assign)]
    pub fn put(&mut self, index: usize, rank: u8) {
        self.ranks[index] = rank;
    }

    #[script(virtual, role = call)]
    pub fn draw(&mut self) -> u8 {
        self.ranks.pop().unwrap_or(0)
    }

    #[script(role = close)]
    pub fn fold(&mut self) {
        self.is_open = false;
    }

    #[script(role = clone)]
    pub fn twin(&self) -> Self {
        self.clone()
    }

    pub fn add(&mut self, rank: u8) -> &mut Self {
        *self += rank;
        self
    }

    pub fn deal(&mut self, count: u32) -> Result<(), Misdeal> {
        let left = self.ranks.len().checked_sub(count as usize);
        self.ranks.truncate(left.ok_or(Misdeal { wanted: count })?);
        Ok(())
    }

    #[script(getter)]
    pub fn loads(&self) -> Vec<f32> {
        self.weights.clone()
    }

    #[script(setter)]
    pub fn set_loads(&mut self, loads: Vec<f32>) {
        self.weights = loads;
    }

    pub fn clear_weights(&mut self) {
        self.weights = Vec::new();
    }
}

#[script_export]
impl Index<usize> for Deck {
    type Output = u8;

    fn index(&self, index: usize) -> &u8 {
        &self.ranks[index]
    }
}

#[script_export]
impl AddAssign<u8> for Deck {
    fn add_assign(&mut self, rank: u8) {
        self.ranks.push(rank);
    }
}

#[script_export(module = "cards")]
pub struct Shoe([u8; 3]);

#[script_export]
impl Shoe {
    pub fn new() -> Self {
        Self([7, 8, 9])
    }
}

#[script_export]
impl Index<usize> for Shoe {
    type Output = u8;

    fn index(&self, index: usize) -> &u8 {
        &self.0[index]
    }
}

#[script_export(module = "cards")]
fn union_of(a: &HashSet<i32>, b: HashSet<i32>) -> BTreeSet<i32> {
    a.union(&b).copied().collect()
}

#[script_export(module = "cards")]
fn grid(cells: &[(i32, i32)]) -> BTreeMap<(i32, i32), String> {
    cells.iter().map(|it| (*it, format!("{it:?}"))).collect()
}

#[script_export(module = "cards")]
fn widen(span: Range<i64>) -> Range<i64> {
    span.start - 1..span.end + 1
}

#[script_export(module = "cards")]
fn beside(file: &Path) -> PathBuf {
    file.with_extension("bak")
}

#[script_export(module = "cards")]
fn echo(stake: Stake) -> Stake {
    stake
}

#[script_export(module = "cards")]
fn negate(flag: bool) -> bool {
    !flag
}

#[script_export(module = "cards")]
fn bet(
    #[script(min = 1, max = 100)] chips: i32,
    #[script(keyword, default = false)] twice: bool,
) -> i32 {
    chips << i32::from(twice)
}

#[script_export(module = "cards")]
#[deprecated = "use bet"]
fn wager() -> i32 {
    1
}

#[script_export(module = "cards")]
#[script(release_gil)]
fn total(numbers: &[f32]) -> f64 {
    card_rules::total(numbers)
}

#[script_export(module = "cards")]
fn address_of(numbers: &[f32]) -> usize {
    card_rules::address_of(numbers)
}

#[script_export(module = "cards")]
fn double_all(numbers: &mut [f32]) {
    card_rules::double_all(numbers);
}

#[script_export(module = "cards")]
#[script(buffer)]
fn ramp(count: u32) -> Vec<f32> {
    card_rules::ramp(count)
}

#[script_export(module = "cards")]
#[script(release_gil)]
fn meet() -> Result<(), &'static str> {
    card_rules::meet()
}

#[script_export(module = "cards")]
fn read_rules(file: &Path) -> std::io::Result<String> {
    card_rules::read_rules(file)
}

#[script_export(module = "cards")]
fn refuse(kind: &str) -> yaga::Result<()> {
    card_rules::refuse(kind)
}

#[script_export(module = "cards")]
fn relay(action: &yaga::Object) -> Result<(), Box<dyn std::error::Error>> {
    card_rules::relay(action)
}
