//! Turns the grammar's flat chains of operators into postfix expressions.

use super::build::Builder;
use super::shape::Match;
use super::statement::Rule;
use crate::ast::{Expr, ExprKind, Term};
use crate::constant::Constant;
use crate::lexer::Kind;
use crate::{Diagnostic, Span, literal};

impl Builder<'_> {
    /// The list or expression directly inside `found`.
    pub fn value_in(&mut self, found: &Match) -> Option<Expr> {
        found
            .parts
            .iter()
            .find(|it| is_value(it))
            .map(|it| self.expr(it))
    }

    pub fn expr(&mut self, found: &Match) -> Expr {
        let kind = if found.rule == Rule::list {
            let items = found.parts.iter().filter(|it| is_value(it));
            ExprKind::List(items.map(|it| self.expr(it)).collect())
        } else {
            let mut terms = Vec::new();
            self.postfix(found, &mut terms);
            ExprKind::Postfix(terms.into())
        };
        Expr {
            kind,
            span: self.span(found),
        }
    }

    /// Dijkstra's shunting yard.
    fn postfix(&mut self, found: &Match, output: &mut Vec<(Term, Span)>) {
        let mut waiting: Vec<(Term, Span)> = Vec::new();
        let mut follows_string = false;
        for part in &found.parts {
            let span = self.span(part);
            let symbol = char::from(part.text.as_bytes()[0]);
            match part.rule {
                Rule::unary => waiting.push((Term::Unary(symbol), span)),
                Rule::binary | Rule::shift_right => {
                    let op = Term::Binary(symbol);
                    while let Some(top) = waiting.pop_if(|it| precedence(&it.0) >= precedence(&op))
                    {
                        output.push(top);
                    }
                    waiting.push((op, span));
                }
                Rule::literal | Rule::string => match (self.literal(part), output.last_mut()) {
                    (
                        Term::Literal(Constant::String(more)),
                        Some((Term::Literal(Constant::String(text)), _)),
                    ) if follows_string => text.push_str(&more),
                    (term, _) => output.push((term, span)),
                },
                Rule::path => output.push((Term::Name(self.path(part)), span)),
                Rule::expr => self.postfix(part, output),
                _ => {}
            }
            follows_string = part.rule == Rule::string;
        }
        output.extend(waiting.into_iter().rev());
    }

    fn literal(&mut self, found: &Match) -> Term {
        let token = self.token(found);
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

fn is_value(found: &Match) -> bool {
    matches!(found.rule, Rule::list | Rule::expr)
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
