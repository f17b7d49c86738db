//! Runs `switch`. The parser keeps only the hashes of the cases, and only Rhai can compute such a
//! hash, so we ask Rhai which case matches and cache the answer.

use std::cell::RefCell;

use rhai::{BinaryExpr, Dynamic, Expr, INT, Position, RangeCase, Stmt, SwitchCasesCollection};

use super::frame::{Frame, Run};
use super::hand_off::block_expr;
use super::tree::Node;
use crate::rhai::Outcome;
use crate::rhai::registry::same;

/// How many values one `switch` caches the matching case for.
const MAX_CACHED_CASES: usize = 16;

pub(crate) struct Switch {
    pub value: Node,
    /// A condition and a result for each arm.
    pub arms: Vec<(Node, Node)>,
    /// For each value that is written as a case, the arms that have it.
    pub cases: Vec<Vec<usize>>,
    pub ranges: Vec<RangeCase>,
    pub default: Option<usize>,
    /// A `switch` on `this` that gives an index into `cases`, or `()`.
    pub lookup: Expr,
    seen: RefCell<Vec<(Dynamic, Option<usize>)>>,
}

impl Switch {
    pub fn new(
        value: &Expr,
        all: &SwitchCasesCollection,
        lower: &mut dyn FnMut(&Expr) -> Outcome<Node>,
    ) -> Outcome<Self> {
        let mut lookup = SwitchCasesCollection {
            expressions: Default::default(),
            cases: all.cases.clone(),
            ranges: Default::default(),
            def_case: None,
        };
        let mut cases = Vec::new();
        for (case, number) in lookup.cases.values_mut().zip(0..) {
            let arms = std::mem::replace(&mut case.blocks, [cases.len()].into_iter().collect());
            cases.push(arms.to_vec());
            lookup.expressions.push(BinaryExpr {
                lhs: Expr::BoolConstant(true, Position::NONE),
                rhs: Expr::IntegerConstant(number, Position::NONE),
            });
        }
        let this = Expr::ThisPtr(Position::NONE);
        let lookup = Stmt::Switch((this, lookup).into(), Position::NONE);
        let value = lower(value)?;
        let arms = (all.expressions.iter()).map(|it| Ok((lower(&it.lhs)?, lower(&it.rhs)?)));
        Ok(Self {
            value,
            arms: arms.collect::<Outcome<_>>()?,
            cases,
            ranges: all.ranges.to_vec(),
            default: all.def_case,
            lookup: block_expr([lookup]),
            seen: RefCell::default(),
        })
    }

    fn case_of(&self, frame: &Frame<'_>, value: &mut Dynamic) -> Outcome<Option<usize>> {
        let is_simple = value.is_int() || value.is_string() || value.is_char() || value.is_bool();
        if is_simple && let Some(seen) = self.seen.borrow().iter().find(|it| same(&it.0, value)) {
            return Ok(seen.1);
        }
        let number: Option<INT> = frame.hand_off(Some(value), &self.lookup)?.as_int().ok();
        let case = number.and_then(|it| it.try_into().ok());
        let mut seen = self.seen.borrow_mut();
        if is_simple && seen.len() < MAX_CACHED_CASES && (case.is_some() || !value.is_string()) {
            seen.push((value.clone(), case));
        }
        Ok(case)
    }
}

impl Frame<'_> {
    #[inline(never)]
    pub(crate) fn switch(&self, switch: &Switch) -> Run {
        let mut value = self.value(&switch.value)?;
        self.vm.expand_view(&mut value)?;
        let case = switch.case_of(self, &mut value)?;
        let exact = case.map_or(&[][..], |it| &switch.cases[it]);
        let ranged = switch.ranges.iter().filter(|it| it.contains(&value));
        for arm in exact.iter().copied().chain(ranged.map(RangeCase::index)) {
            let (condition, result) = &switch.arms[arm];
            if self.test(condition)? {
                return self.value(result);
            }
        }
        (switch.default).map_or(Ok(Dynamic::UNIT), |it| self.value(&switch.arms[it].1))
    }
}
