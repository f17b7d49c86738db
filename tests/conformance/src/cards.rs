//! The Rust side of `cards.idl`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{AddAssign, Index, Range, Sub};
use std::path::{Path, PathBuf};

use crate::card_rules::{address_of, double_all, meet, ramp, read_rules, refuse, relay, total};

yaga::include_bindings!("cards");

impl Suit {
    fn is_red(&self) -> bool {
        *self == Self::Hearts
    }

    fn trumps() -> Self {
        Self::Hearts
    }
}

impl Spot {
    fn shift(&mut self, by: f32) -> &mut Self {
        self.x += by;
        self
    }
}

impl Sub<Spot> for f32 {
    type Output = Spot;

    fn sub(self, spot: Spot) -> Spot {
        Spot {
            x: self - spot.x,
            y: self - spot.y,
        }
    }
}

impl AddAssign for Spot {
    fn add_assign(&mut self, other: Self) {
        (self.x, self.y) = (self.x + other.x, self.y + other.y);
    }
}

#[derive(Clone, Default)]
pub struct Deck {
    ranks: Vec<u8>,
    is_open: bool,
    players: u8,
    odds: Vec<f64>,
    tags: BTreeSet<String>,
    scores: BTreeMap<Card, i32>,
    best: (String, i32),
    tricks: Vec<(i32, BTreeSet<Suit>)>,
    weights: Vec<f32>,
    pixels: Vec<u8>,
}

impl Deck {
    fn new(size: u8) -> Self {
        Self {
            ranks: (1..=size).collect(),
            is_open: true,
            players: 2,
            ..Self::default()
        }
    }

    fn size(&self) -> usize {
        self.ranks.len()
    }

    fn ranks(&self) -> Vec<u16> {
        self.ranks.iter().map(|&it| it.into()).collect()
    }

    fn has(&self, rank: u8) -> bool {
        self.ranks.contains(&rank)
    }

    fn put(&mut self, index: usize, rank: u8) {
        self.ranks[index] = rank;
    }

    fn draw(&mut self) -> u8 {
        self.ranks.pop().unwrap_or(0)
    }

    fn fold(&mut self) {
        self.is_open = false;
    }

    fn twin(&self) -> Self {
        self.clone()
    }

    fn add(&mut self, rank: u8) -> &mut Self {
        *self += rank;
        self
    }

    fn deal(&mut self, wanted: u32) -> Result<(), Misdeal> {
        let left = self.ranks.len().checked_sub(wanted as usize);
        self.ranks.truncate(left.ok_or(Misdeal { wanted })?);
        Ok(())
    }

    fn loads(&self) -> Vec<f32> {
        self.weights.clone()
    }

    fn set_loads(&mut self, loads: Vec<f32>) {
        self.weights = loads;
    }

    fn clear_weights(&mut self) {
        self.weights = Vec::new();
    }
}

impl Index<usize> for Deck {
    type Output = u8;

    fn index(&self, index: usize) -> &u8 {
        &self.ranks[index]
    }
}

impl AddAssign<u8> for Deck {
    fn add_assign(&mut self, rank: u8) {
        self.ranks.push(rank);
    }
}

pub struct Shoe([u8; 3]);

impl Shoe {
    fn new() -> Self {
        Self([7, 8, 9])
    }
}

impl Index<usize> for Shoe {
    type Output = u8;

    fn index(&self, index: usize) -> &u8 {
        &self.0[index]
    }
}

fn union_of(a: &BTreeSet<i32>, b: &BTreeSet<i32>) -> BTreeSet<i32> {
    a | b
}

fn grid(cells: &[(i32, i32)]) -> BTreeMap<(i32, i32), String> {
    cells.iter().map(|it| (*it, format!("{it:?}"))).collect()
}

fn widen(span: Range<i64>) -> Range<i64> {
    span.start - 1..span.end + 1
}

fn beside(file: &Path) -> PathBuf {
    file.with_extension("bak")
}

fn echo(stake: Stake) -> Stake {
    stake
}

fn negate(flag: bool) -> bool {
    !flag
}

fn bet(chips: i32, twice: bool) -> i32 {
    chips << i32::from(twice)
}

fn wager() -> i32 {
    1
}
