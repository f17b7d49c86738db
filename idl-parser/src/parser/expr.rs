//! Turns the grammar's flat chains of operators into postfix expressions.

use super::build::Builder;
use super::statement::{Pair, Rule};
use crate::ast::{Expr, ExprKind, Term};
use crate::constant::Constant;
use crate::lexer::Kind;
use crate::{Diagnostic, Span, literal};

impl Builder<'_> {
    /// The list or expression directly inside `pair`.
    pub fn value_in(&mut self, pair: &Pair) -> Option<Expr> {
        pair.clone()
            .into_inner()
            .find(is_value)
            .map(|it| self.expr(&it))
    }

    pub fn expr(&mut self, pair: &Pair) -> Expr {
        let kind = if pair.as_rule() == Rule::list {
            let items = pair.clone().into_inner().filter(is_value);
            ExprKind::List(items.map(|it| self.expr(&it)).collect())
        } else {
            let mut terms = Vec::new();
            self.postfix(pair, &mut terms);
            ExprKind::Postfix(terms.into())
        };
        Expr {
            kind,
            span: self.span(pair),
        }
    }

    /// Dijkstra's shunting yard.
    fn postfix(&mut self, pair: &Pair, output: &mut Vec<(Term, Span)>) {
        let mut waiting: Vec<(Term, Span)> = Vec::new();
        let mut follows_string = false;
        for part in pair.clone().into_inner() {
            let span = self.span(&part);
            let symbol = char::from(part.as_str().as_bytes()[0]);
            match part.as_rule() {
                Rule::unary => waiting.push((Term::Unary(symbol), span)),
                Rule::binary | Rule::shift_right => {
                    let op = Term::Binary(symbol);
                    while let Some(top) = waiting.pop_if(|it| precedence(&it.0) >= precedence(&op))
                    {
                        output.push(top);
                    }
                    waiting.push((op, span));
                }
                Rule::literal | Rule::string => match (self.literal(&part), output.last_mut()) {
                    (
                        Term::Literal(Constant::String(more)),
                        Some((Term::Literal(Constant::String(text)), _)),
                    ) if follows_string => text.push_str(&more),
                    (term, _) => output.push((term, span)),
                },
                Rule::path => output.push((Term::Name(self.path(&part)), span)),
                Rule::expr => self.postfix(&part, output),
                _ => {}
            }
            follows_string = part.as_rule() == Rule::string;
        }
        output.extend(waiting.into_iter().rev());
    }

    fn literal(&mut self, pair: &Pair) -> Term {
        let token = self.token(pair);
        let value = match token.kind {
            Kind::Header => Err("`#include` must start its line".into()),
            _ => literal::value(token),
        };
        let span = token.span;
        value.map(Term::Literal).unwrap_or_else(|why| {
            self.diagnostics.push(Diagnostic::error(span, why));
            Term::Invalid
        })
    }
}

fn is_value(pair: &Pair) -> bool {
    matches!(pair.as_rule(), Rule::list | Rule::expr)
}

fn precedence(op: &Term) -> u8 {
    match op {
        Term::Binary('|') => 0,
        Term::Binary('^') => 1,
        Term::Binary('&') => 2,
        Term::Binary('<' | '>') => 3,
        Term::Binary('+' | '-') => 4,
        Term::Binary(_) => 5,
        _ => 6,
    }
}
