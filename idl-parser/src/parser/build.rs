//! Turns the grammar's matches into declarations.

use std::ops::Range;
use std::rc::Rc;

use super::declarator::{Declarator, Head, Labels, bare, named, plain_field};
use super::shape::Match;
use super::statement::Rule;
use crate::ast::{
    Decl, DeclKind, Direction, Expr, Ident, Keyword, Modifier, Operation, OperationKind, Param,
    Path, TypeDecl, TypeExpr, TypeKind,
};
use crate::lexer::Token;
use crate::{Diagnostic, Span};

pub(super) enum Statement {
    Decls(Vec<Decl>),
    /// A declaration up to its `{`.
    Open(Box<Head>),
    /// What follows a `}`.
    End(Vec<Declarator>),
}

pub(super) struct Builder<'a> {
    pub tokens: &'a [Token],
    pub diagnostics: Vec<Diagnostic>,
}

pub(super) fn all(found: &Match, rule: Rule) -> impl Iterator<Item = &Match> {
    let mut rest = &found.parts[..];
    std::iter::from_fn(move || take(&mut rest, rule))
}

pub(super) fn find(found: &Match, rule: Rule) -> Option<&Match> {
    take(&mut &found.parts[..], rule)
}

/// Goes past the next match of `rule`. Unoptimised, iterators would take several times as long.
fn take<'a>(rest: &mut &'a [Match], rule: Rule) -> Option<&'a Match> {
    while let [first, after @ ..] = *rest {
        *rest = after;
        if first.rule as usize == rule as usize {
            return Some(first);
        }
    }
    None
}

/// A part that the grammar requires.
pub(super) fn part(found: &Match, rule: Rule) -> &Match {
    find(found, rule).expect("the grammar requires this part")
}

/// OMG IDL escapes a keyword with a leading underscore, which is no part of the name.
pub(super) fn unescape(word: &str) -> &str {
    let rest = word.strip_prefix('_');
    rest.filter(|it| it.starts_with(|c: char| c.is_ascii_alphabetic()))
        .unwrap_or(word)
}

impl Builder<'_> {
    pub fn token(&self, found: &Match) -> &Token {
        &self.tokens[found.tokens.start]
    }

    pub fn span(&self, found: &Match) -> Span {
        self.token(found)
            .span
            .to(self.tokens[found.tokens.end - 1].span)
    }

    pub fn ident(&self, found: &Match) -> Ident {
        let token = self.token(found);
        Ident {
            text: unescape(&token.text).to_owned(),
            span: token.span,
        }
    }

    pub fn path(&self, found: &Match) -> Path {
        let segments = all(found, Rule::name).map(|it| self.ident(it)).collect();
        Path {
            absolute: self.token(found).is("::"),
            segments,
            span: self.span(found),
        }
    }

    /// The paths in each of `found`'s clauses of one kind.
    fn paths(&self, found: &Match, clause: Rule) -> Vec<Path> {
        all(found, clause)
            .flat_map(|it| all(it, Rule::path))
            .map(|it| self.path(it))
            .collect()
    }

    /// The comment before a declaration, on either side of its annotations, or else after it.
    fn doc(&self, whole: Range<usize>, after_annotations: usize) -> Rc<str> {
        let tokens = &self.tokens[whole.start..=after_annotations];
        let before = tokens.iter().find_map(|it| it.doc_before.clone());
        let after = || {
            self.tokens[whole]
                .iter()
                .rev()
                .take(2)
                .find_map(|it| it.doc_after.clone())
        };
        before.or_else(after).unwrap_or_default()
    }

    pub fn statement(&mut self, whole: &Match) -> Statement {
        let is_prefix = |it: &Match| matches!(it.rule, Rule::annotation | Rule::label);
        let found = whole.parts.iter().find(|it| !is_prefix(it));
        let is_end = matches!(whole.rule, Rule::end_plain | Rule::end_declaring);
        let Some(found) = found.filter(|_| !is_end) else {
            return Statement::End(self.declarators(whole));
        };
        let mut annotations = self.annotations(whole);
        annotations.extend(self.annotations(found));
        let labels: Labels = all(whole, Rule::label)
            .map(|it| (find(it, Rule::expr).map(|it| self.expr(it)), self.span(it)))
            .collect();
        let rule = found.rule;
        if let Some((_, span)) = labels
            .first()
            .filter(|_| !matches!(rule, Rule::field | Rule::type_head))
        {
            self.diagnostics.push(Diagnostic::error(
                *span,
                "only a field can follow a case label",
            ));
        }
        let unnamed = Ident {
            text: String::new(),
            span: self.token(found).span,
        };
        let decl = Decl {
            name: find(found, Rule::name).map_or(unnamed, |it| self.ident(it)),
            annotations: annotations.into(),
            doc: self.doc(whole.tokens.clone(), found.tokens.start),
            kind: DeclKind::Refused,
        };
        let decls = match rule {
            Rule::alias | Rule::field | Rule::attribute => self.declared(found, &decl, labels),
            Rule::bitfield => self.bitfields(found, &decl),
            Rule::repository_id => Vec::new(),
            Rule::import => {
                let warning = Diagnostic::warning(self.span(found), "`import` has no effect");
                self.diagnostics
                    .push(warning.help("use `#include` to read another file"));
                Vec::new()
            }
            _ => {
                let decl = self.single(found, decl);
                if self.tokens[whole.tokens.end - 1].is("{") {
                    let typedef = find(found, Rule::typedef).is_some();
                    return Statement::Open(Box::new(Head {
                        decl,
                        typedef,
                        box_name: find(found, Rule::box_name)
                            .map(|it| self.ident(part(it, Rule::name))),
                        access: find(found, Rule::access).map(|it| {
                            match self.token(it).is("public") {
                                true => (Modifier::Public, self.span(it)),
                                false => (Modifier::Private, self.span(it)),
                            }
                        }),
                        labels,
                    }));
                }
                vec![decl]
            }
        };
        Statement::Decls(decls)
    }

    /// Completes a declaration of one name.
    fn single(&mut self, found: &Match, mut decl: Decl) -> Decl {
        let typedef = |kind, span| {
            DeclKind::Typedef(TypeExpr {
                kind: Rc::new(kind),
                span,
            })
        };
        decl.kind = match found.rule {
            Rule::module_head => DeclKind::Module(Vec::new()),
            Rule::annotation_head => DeclKind::Annotation,
            Rule::type_head => DeclKind::Type(self.type_head(found)),
            Rule::forward => DeclKind::Forward(keyword(found)),
            Rule::value_head => DeclKind::Type(self.value_head(found)),
            Rule::value_forward => DeclKind::Forward(Keyword::ValueType),
            Rule::native => typedef(TypeKind::Native, decl.name.span),
            Rule::value_box => typedef(TypeKind::Optional(self.type_in(found)), decl.name.span),
            Rule::constant => match self.value_in(found) {
                Some(value) => DeclKind::Const(self.type_in(found), value),
                None => DeclKind::Refused,
            },
            Rule::enumerator => DeclKind::Enumerator(self.params(found), self.value_in(found)),
            Rule::unsupported => self.unsupported(found, &mut decl),
            _ => DeclKind::Operation(self.operation(found, &mut decl)),
        };
        decl
    }

    fn unsupported(&mut self, found: &Match, decl: &mut Decl) -> DeclKind {
        let what = match find(found, Rule::unsupported_word) {
            Some(word) => format!("a `{}`", word.text.trim()),
            None => {
                // An instance, `module A<long> B;`, declares its last word.
                let last = &self.tokens[found.tokens.end - 2];
                decl.name = Ident {
                    text: last.text.to_string(),
                    span: last.span,
                };
                "a template module".into()
            }
        };
        let message = format!("{what} has no meaning for scripts, so it is left out");
        self.diagnostics
            .push(Diagnostic::warning(self.token(found).span, message));
        DeclKind::Unsupported(what)
    }

    fn value_head(&mut self, found: &Match) -> TypeDecl {
        let is_abstract = part(found, Rule::value_word).text.starts_with("abstract");
        let mut decl = empty(match is_abstract || find(found, Rule::supports).is_some() {
            true => Keyword::Interface,
            false => Keyword::ValueType,
        });
        decl.bases = [Rule::value_bases, Rule::supports]
            .map(|it| self.paths(found, it))
            .concat();
        decl.nullable = true;
        decl
    }

    fn type_head(&mut self, found: &Match) -> TypeDecl {
        let mut decl = empty(keyword(found));
        decl.bases = self.paths(found, Rule::bases);
        let Some(switch) = find(found, Rule::switch) else {
            return decl;
        };
        decl.switch = Some(match find(switch, Rule::inline_enum) {
            Some(inline) => {
                let nested = self.inline_enum(inline);
                let ty = named(&nested.name);
                decl.body.push(nested);
                ty
            }
            None => self.element(part(switch, Rule::element)),
        });
        decl
    }

    fn inline_enum(&mut self, found: &Match) -> Decl {
        let mut nested = empty(Keyword::Enum);
        let mut annotations = Vec::new();
        for it in &found.parts {
            if it.rule == Rule::annotation {
                annotations.push(self.annotation(it));
            } else if it.rule == Rule::enumerator {
                let mut decl = bare(self.ident(it), DeclKind::Refused);
                decl.annotations = std::mem::take(&mut annotations).into();
                nested.body.push(self.single(it, decl));
            }
        }
        bare(self.ident(part(found, Rule::name)), DeclKind::Type(nested))
    }

    fn declarators(&mut self, found: &Match) -> Vec<Declarator> {
        all(found, Rule::declarator)
            .map(|it| self.declarator(it))
            .collect()
    }

    fn declarator(&mut self, found: &Match) -> Declarator {
        Declarator {
            name: self.ident(part(found, Rule::name)),
            annotations: self.annotations(found),
            sizes: self.sizes(found),
            default: self.value_in(found),
        }
    }

    /// The array lengths after a name or a type.
    pub fn sizes(&mut self, found: &Match) -> Vec<Expr> {
        all(found, Rule::size)
            .map(|it| self.expr(part(it, Rule::expr)))
            .collect()
    }

    /// The typedefs, fields or attributes of one statement.
    fn declared(&mut self, found: &Match, common: &Decl, labels: Labels) -> Vec<Decl> {
        let mut field = plain_field(self.type_in(found), labels);
        field.modifiers = self.modifiers(found);
        field.attribute = found.rule == Rule::attribute;
        let get_raises = [Rule::raises, Rule::get_raises].map(|rule| self.paths(found, rule));
        field.get_raises = get_raises.concat().into();
        field.set_raises = self.paths(found, Rule::set_raises).into();
        let typedef = found.rule == Rule::alias;
        let declarators = self.declarators(found).into_iter();
        declarators
            .map(|it| it.declare(common, &field, typedef, &mut self.diagnostics))
            .collect()
    }

    fn bitfields(&mut self, found: &Match, common: &Decl) -> Vec<Decl> {
        let ty = find(found, Rule::type_spec).map(|it| self.type_spec(it));
        let kind = DeclKind::Bitfield(self.expr(part(found, Rule::bound)), ty);
        let first = Decl {
            kind,
            ..common.clone()
        };
        let others = all(found, Rule::name).skip(1);
        let others = others.map(|it| Decl {
            name: self.ident(it),
            ..first.clone()
        });
        std::iter::once(first.clone()).chain(others).collect()
    }

    fn modifiers(&self, found: &Match) -> Vec<(Modifier, Span)> {
        let words = all(found, Rule::modifier).chain(all(found, Rule::qualifier));
        let known = words.filter_map(|it| {
            let modifier = match it.text.trim() {
                "static" => Modifier::Static,
                "virtual" => Modifier::Virtual,
                "override" => Modifier::Override,
                "readonly" => Modifier::Readonly,
                "const" => Modifier::Const,
                "public" => Modifier::Public,
                "private" => Modifier::Private,
                // `oneway` is about delivery over a network.
                _ => return None,
            };
            Some((modifier, self.span(it)))
        });
        known.collect()
    }

    fn operation(&mut self, found: &Match, decl: &mut Decl) -> Operation {
        let kind = match (found.rule, find(found, Rule::symbol)) {
            (Rule::callback, _) => OperationKind::Callback,
            (Rule::constructor, _) => OperationKind::Constructor,
            (_, None) => OperationKind::Function,
            (_, Some(symbol)) => {
                let text = symbol.text.split(' ').take(3).collect();
                decl.name = Ident {
                    text,
                    span: self.span(symbol),
                };
                OperationKind::Operator
            }
        };
        let result = find(found, Rule::type_spec).filter(|it| it.text != "void ");
        Operation {
            kind,
            modifiers: self.modifiers(found),
            result: result.map(|it| self.type_spec(it)),
            params: self.params(found),
            raises: self.paths(found, Rule::raises),
        }
    }

    fn params(&mut self, found: &Match) -> Vec<Param> {
        let params = all(found, Rule::params).flat_map(|it| all(it, Rule::param));
        params.map(|it| self.param(it)).collect()
    }

    fn param(&mut self, found: &Match) -> Param {
        let mut declarator = self.declarator(part(found, Rule::declarator));
        declarator.annotations.extend(self.annotations(found));
        let mut range = found.tokens.clone();
        range.end += usize::from(self.tokens[range.end].is(","));
        Param {
            ty: declarator.sized(&self.type_in(found)),
            name: declarator.name,
            annotations: declarator.annotations.into(),
            doc: self.doc(range.clone(), range.start),
            direction: match find(found, Rule::direction).map(|it| &*it.text) {
                Some("out ") => Direction::Out,
                Some("inout ") => Direction::InOut,
                _ => Direction::In,
            },
            default: declarator.default,
        }
    }
}

fn keyword(found: &Match) -> Keyword {
    match part(found, Rule::keyword).text.trim() {
        "struct" => Keyword::Struct,
        "exception" => Keyword::Exception,
        "union" => Keyword::Union,
        "enum" => Keyword::Enum,
        "bitmask" => Keyword::Bitmask,
        "bitset" => Keyword::Bitset,
        "class" => Keyword::Class,
        _ => Keyword::Interface,
    }
}

fn empty(keyword: Keyword) -> TypeDecl {
    TypeDecl {
        keyword,
        bases: Vec::new(),
        switch: None,
        body: Vec::new(),
        damaged: false,
        nullable: false,
    }
}
