//! `module members`.

use std::collections::BTreeMap;
use std::ops::Mul;

yaga::include_bindings!("members");

impl Figure {
    const UNIT: Self = Self::Square { side: 1 };

    fn of_side(side: i32) -> Self {
        Self::Square { side }
    }

    fn area(&self, count: i32) -> i32 {
        match self {
            Self::Dot => 0,
            Self::Square { side } => side * side * count,
        }
    }
}

impl Mul<i32> for Figure {
    type Output = Self;

    fn mul(self, factor: i32) -> Self {
        match self {
            Self::Dot => self,
            Self::Square { side } => Self::of_side(side * factor),
        }
    }
}

impl Jam {
    fn is_fatal(&self) -> bool {
        self.code > 9
    }

    fn explain(&self) -> String {
        format!("jam {}", self.code)
    }

    fn worst() -> Self {
        Self { code: 10 }
    }
}

fn jam(code: i32) -> Result<(), Jam> {
    Err(Jam { code })
}

impl Step {
    const UP: Self = Self { x: 0, y: 1 };
}

const PRIMES: &[i32] = &[2, 3, 5];

fn prices() -> BTreeMap<String, i32> {
    [("sword".into(), 30)].into()
}

fn walk(step: Step, limit: f64, tolls: BTreeMap<String, i32>) -> String {
    format!("{} {} {limit} {}", step.x, step.y, tolls.len())
}
