//! Turns the grammar's matches into types and annotations.

use std::rc::Rc;

use super::build::{Builder, all, find, part};
use super::statement::{Pair, Rule};
use crate::ast::{Annotation, Expr, ExprKind, Ident, Term, TypeExpr, TypeKind};
use crate::constant::Constant;

impl Builder<'_> {
    /// The type of a declaration that must have one.
    pub fn type_in(&mut self, pair: &Pair) -> TypeExpr {
        self.type_spec(&part(pair, Rule::type_spec))
    }

    pub fn type_spec(&mut self, whole: &Pair) -> TypeExpr {
        let pair = whole
            .clone()
            .into_inner()
            .next()
            .expect("a type has one form");
        let bound = find(&pair, Rule::bound).map(|it| self.expr(&it));
        let mut elements = all(&pair, Rule::element);
        let mut element = || self.element(&elements.next().expect("the grammar requires it"));
        let kind = match pair.as_rule() {
            Rule::primitive => TypeKind::Primitive(pair.as_str().trim().to_owned()),
            Rule::string_type => TypeKind::String(bound),
            Rule::sequence => TypeKind::Sequence(element(), bound),
            Rule::map => TypeKind::Map(element(), element(), bound),
            Rule::optional => TypeKind::Optional(element()),
            Rule::iterator => TypeKind::Iterator(element()),
            Rule::fixed => TypeKind::Fixed,
            _ => TypeKind::Named(self.path(&pair)),
        };
        let span = self.span(whole);
        let typed = |kind| TypeExpr {
            kind: Rc::new(kind),
            span,
        };
        let sizes = self.sizes(whole).into_iter().rev();
        sizes.fold(typed(kind), |ty, size| typed(TypeKind::Array(ty, size)))
    }

    pub fn element(&mut self, pair: &Pair) -> TypeExpr {
        let (annotations, ty) = (self.annotations(pair), self.type_in(pair));
        if annotations.is_empty() {
            return ty;
        }
        TypeExpr {
            span: ty.span,
            kind: Rc::new(TypeKind::Annotated(annotations.into(), ty)),
        }
    }

    pub fn annotations(&mut self, pair: &Pair) -> Vec<Annotation> {
        all(pair, Rule::annotation)
            .map(|it| self.annotation(&it))
            .collect()
    }

    pub fn annotation(&mut self, pair: &Pair) -> Annotation {
        let token = self.token(pair);
        let text = token.text[1..]
            .trim_start()
            .trim_start_matches("::")
            .to_owned();
        let name = Ident {
            text,
            span: token.span,
        };
        Annotation {
            name,
            args: all(pair, Rule::argument)
                .map(|it| self.argument(&it))
                .collect(),
        }
    }

    fn argument(&mut self, pair: &Pair) -> (Option<Ident>, Expr) {
        let value = self.value_in(pair).unwrap_or_else(|| {
            let words = part(pair, Rule::words);
            let (text, span) = (words.as_str().trim().to_owned(), self.span(&words));
            let terms = [(Term::Literal(Constant::String(text)), span)];
            Expr {
                kind: ExprKind::Postfix(terms.into()),
                span,
            }
        });
        (find(pair, Rule::word).map(|it| self.ident(&it)), value)
    }
}
