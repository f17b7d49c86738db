//! Turns the grammar's matches into types and annotations.

use std::rc::Rc;

use super::build::{Builder, all, find, part};
use super::shape::Match;
use super::statement::Rule;
use crate::ast::{Annotation, Expr, ExprKind, Ident, Term, TypeExpr, TypeKind};
use crate::constant::Constant;

impl Builder<'_> {
    /// The type of a declaration that must have one.
    pub fn type_in(&mut self, found: &Match) -> TypeExpr {
        self.type_spec(part(found, Rule::type_spec))
    }

    pub fn type_spec(&mut self, whole: &Match) -> TypeExpr {
        let found = whole.parts.first().expect("a type has one form");
        let bound = find(found, Rule::bound).map(|it| self.expr(it));
        let mut elements = all(found, Rule::element);
        let mut element = || self.element(elements.next().expect("the grammar requires it"));
        let kind = match found.rule {
            Rule::primitive => TypeKind::Primitive(found.text.trim().to_owned()),
            Rule::string_type => TypeKind::String(bound),
            Rule::sequence => TypeKind::Sequence(element(), bound),
            Rule::map => TypeKind::Map(element(), element(), bound),
            Rule::optional => TypeKind::Optional(element()),
            Rule::iterator => TypeKind::Iterator(element()),
            Rule::set => TypeKind::Set(element(), bound),
            Rule::buffer => TypeKind::Buffer(element(), bound),
            Rule::range => TypeKind::Range(element()),
            Rule::tuple => TypeKind::Tuple(all(found, Rule::element).map(|_| element()).collect()),
            Rule::fixed => {
                TypeKind::Fixed(all(found, Rule::bound).map(|it| self.expr(it)).collect())
            }
            _ => TypeKind::Named(self.path(found)),
        };
        let span = self.span(whole);
        let typed = |kind| TypeExpr {
            kind: Rc::new(kind),
            span,
        };
        let sizes = self.sizes(whole).into_iter().rev();
        sizes.fold(typed(kind), |ty, size| typed(TypeKind::Array(ty, size)))
    }

    pub fn element(&mut self, found: &Match) -> TypeExpr {
        let (annotations, ty) = (self.annotations(found), self.type_in(found));
        if annotations.is_empty() {
            return ty;
        }
        TypeExpr {
            span: ty.span,
            kind: Rc::new(TypeKind::Annotated(annotations.into(), ty)),
        }
    }

    pub fn annotations(&mut self, found: &Match) -> Vec<Annotation> {
        all(found, Rule::annotation)
            .map(|it| self.annotation(it))
            .collect()
    }

    pub fn annotation(&mut self, found: &Match) -> Annotation {
        let token = self.token(found);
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
            args: all(found, Rule::argument)
                .map(|it| self.argument(it))
                .collect(),
        }
    }

    fn argument(&mut self, found: &Match) -> (Option<Ident>, Expr) {
        let value = self.value_in(found).unwrap_or_else(|| {
            let words = part(found, Rule::words);
            let tokens = self.tokens[words.tokens.clone()].iter();
            let text = Vec::from_iter(tokens.map(|it| &*it.text)).join(" ");
            let span = self.span(words);
            let terms = [(Term::Literal(Constant::String(text)), span)];
            Expr {
                kind: ExprKind::Postfix(terms.into()),
                span,
            }
        });
        (find(found, Rule::word).map(|it| self.ident(it)), value)
    }
}
