//! The Rust behind `forms.idl`.

#![expect(missing_docs, reason = "the IDL describes these")]

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::fmt::{self, Display, Formatter};
use std::ops::{Add, Index, Mul, Range, Rem};

yaga::include_bindings!("forms");

#[derive(Clone, Debug, PartialEq)]
pub enum Sound {
    Beep { pitch: usize },
    Quiet,
}

impl Display for Suit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "the suit {self:?}")
    }
}

#[expect(clippy::cast_precision_loss, clippy::cast_possible_truncation)]
impl Money {
    fn units(self) -> f64 {
        self.cents as f64 / 100.0
    }

    fn set_units(&mut self, units: f64) {
        self.cents = (units * 100.0) as i64;
    }

    fn whole(units: i64) -> Self {
        Self { cents: units * 100 }
    }
}

impl Mul<i64> for Money {
    type Output = Self;

    fn mul(self, factor: i64) -> Self {
        let cents = self.cents * factor;
        Self { cents }
    }
}

impl Mul for Money {
    type Output = i64;

    fn mul(self, other: Self) -> i64 {
        self.cents * other.cents
    }
}

impl Rem<i64> for Money {
    type Output = Self;

    fn rem(self, divisor: i64) -> Self {
        let cents = self.cents % divisor;
        Self { cents }
    }
}

impl PartialEq for Money {
    fn eq(&self, other: &Self) -> bool {
        self.cents.abs() == other.cents.abs()
    }
}

impl PartialOrd for Money {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.cents.abs().partial_cmp(&other.cents.abs())
    }
}

impl Display for Money {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} cents", self.cents)
    }
}

#[derive(PartialEq, PartialOrd)]
pub struct Deck {
    cards: VecDeque<i32>,
    name: String,
}

impl Deck {
    fn with_size(size: usize) -> Self {
        Self {
            cards: (1..).take(size).collect(),
            name: "deck".into(),
        }
    }

    fn take_from(&mut self, other: Option<&mut Self>) -> usize {
        if let Some(other) = other {
            self.cards.append(&mut other.cards);
        }
        self.cards.len()
    }

    fn clone(&self, suffix: Option<String>, extra: &[i32], other: &Self) -> String {
        let suffix = suffix.unwrap_or_default();
        format!("{}{suffix} {extra:?} {}", self.name, other.cards.len())
    }
}

impl Named for Deck {
    fn greet(&self, who: &str, count: &mut i32) -> yaga::Result<String> {
        *count += 1;
        Ok(format!("{} greets {who}", self.name))
    }

    fn name(&self) -> yaga::Result<String> {
        Ok(self.name.clone())
    }

    fn set_name(&mut self, name: &str) -> yaga::Result<()> {
        name.clone_into(&mut self.name);
        Ok(())
    }
}

impl Index<usize> for Deck {
    type Output = i32;

    fn index(&self, index: usize) -> &i32 {
        &self.cards[index]
    }
}

impl Add for &Deck {
    type Output = Deck;

    fn add(self, other: Self) -> Deck {
        Deck::with_size(self.cards.len() + other.cards.len())
    }
}

impl Display for Deck {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} cards", self.cards.len())
    }
}

fn top_card(deck: &Deck) -> Result<&i32, &'static str> {
    deck.cards.back().ok_or("the deck is empty")
}

pub mod inner {
    use super::Deck;

    pub struct Loaded(Deck);

    impl Loaded {
        pub(super) fn new() -> Self {
            Self(Deck::with_size(1))
        }

        pub(super) fn greet(&self, mut who: String, count: &mut i32) -> String {
            *count += 10;
            who.push_str(&self.0.name);
            who
        }
    }

    impl AsRef<Deck> for Loaded {
        fn as_ref(&self) -> &Deck {
            &self.0
        }
    }

    impl AsMut<Deck> for Loaded {
        fn as_mut(&mut self) -> &mut Deck {
            &mut self.0
        }
    }
}

pub struct Counter {
    suit: Suit,
}

impl Counter {
    fn new(suit: Suit) -> Self {
        Self { suit }
    }
}

fn check(value: i32) -> Result<i32, TooLowOrTooHigh> {
    match value {
        ..0 => Err(TooLow { by: -value }.into()),
        10.. => Err(TooHigh { by: value - 9 }.into()),
        _ => Ok(value),
    }
}

fn deal(cards: &mut Vec<i32>) -> (&'static str, Deck, usize) {
    cards.pop();
    ("dealt", Deck::with_size(2), cards.len())
}

fn twice(value: &mut i32) {
    *value *= 2;
}

fn split(splitter: &Splitter) -> yaga::Result<String> {
    let (number, rest) = splitter.call("ab")?;
    Ok(format!("{number} {rest}"))
}

fn compare(a: &Range<i32>, b: Option<&Range<i32>>) -> Ordering {
    a.len().cmp(&b.map_or(0, Range::len))
}
