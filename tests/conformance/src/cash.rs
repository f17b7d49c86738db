//! A type with its own name and traits, which the IDL binds as `Money`.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Mul, Rem};

#[derive(Clone, Debug, Default)]
pub struct Cash {
    pub cents: i32,
    pub memo: String,
}

impl Mul<i32> for Cash {
    type Output = Self;

    fn mul(self, factor: i32) -> Self {
        Self {
            cents: self.cents * factor,
            ..self
        }
    }
}

impl Add<&str> for Cash {
    type Output = Self;

    fn add(self, memo: &str) -> Self {
        Self {
            memo: self.memo + memo,
            ..self
        }
    }
}

impl Add for Cash {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            cents: self.cents + other.cents,
            ..self
        }
    }
}

impl Rem<i32> for Cash {
    type Output = Self;

    fn rem(self, divisor: i32) -> Self {
        Self {
            cents: self.cents % divisor,
            ..self
        }
    }
}

impl PartialEq for Cash {
    fn eq(&self, other: &Self) -> bool {
        self.cents == other.cents
    }
}

impl PartialOrd for Cash {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.cents.partial_cmp(&other.cents)
    }
}

impl fmt::Display for Cash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${}.{:02}", self.cents / 100, self.cents % 100)
    }
}
