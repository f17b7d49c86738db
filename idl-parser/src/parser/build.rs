//! Turns the grammar's matches into declarations.

use std::ops::Range;
use std::rc::Rc;

use super::declarator::{Declarator, Head, Labels, bare, named, plain_field};
use super::statement::{Pair, Rule};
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
    /// Where each token starts in the text that the grammar saw.
    pub starts: &'a [usize],
    pub diagnostics: Vec<Diagnostic>,
}

pub(super) fn all<'a>(pair: &Pair<'a>, rule: Rule) -> impl Iterator<Item = Pair<'a>> + use<'a> {
    pair.clone()
        .into_inner()
        .filter(move |it| it.as_rule() == rule)
}

pub(super) fn find<'a>(pair: &Pair<'a>, rule: Rule) -> Option<Pair<'a>> {
    all(pair, rule).next()
}

/// A part that the grammar requires.
pub(super) fn part<'a>(pair: &Pair<'a>, rule: Rule) -> Pair<'a> {
    find(pair, rule).expect("the grammar requires this part")
}

/// OMG IDL escapes a keyword with a leading underscore, which is no part of the name.
pub(super) fn unescape(word: &str) -> &str {
    let rest = word.strip_prefix('_');
    rest.filter(|it| it.starts_with(|c: char| c.is_ascii_alphabetic()))
        .unwrap_or(word)
}

impl Builder<'_> {
    /// The tokens that a match covers.
    pub fn range(&self, pair: &Pair) -> Range<usize> {
        let index = |offset| self.starts.partition_point(|&start| start < offset);
        index(pair.as_span().start())..index(pair.as_span().end())
    }

    pub fn token(&self, pair: &Pair) -> &Token {
        &self.tokens[self.range(pair).start]
    }

    pub fn span(&self, pair: &Pair) -> Span {
        self.token(pair)
            .span
            .to(self.tokens[self.range(pair).end - 1].span)
    }

    pub fn ident(&self, pair: &Pair) -> Ident {
        let token = self.token(pair);
        Ident {
            text: unescape(&token.text).to_owned(),
            span: token.span,
        }
    }

    pub fn path(&self, pair: &Pair) -> Path {
        let segments = all(pair, Rule::name).map(|it| self.ident(&it)).collect();
        Path {
            absolute: self.token(pair).is("::"),
            segments,
            span: self.span(pair),
        }
    }

    /// The paths in each of `pair`'s clauses of one kind.
    fn paths(&self, pair: &Pair, clause: Rule) -> Vec<Path> {
        all(pair, clause)
            .flat_map(|it| all(&it, Rule::path))
            .map(|it| self.path(&it))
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

    pub fn statement(&mut self, whole: &Pair) -> Statement {
        let is_prefix = |it: &Pair| matches!(it.as_rule(), Rule::annotation | Rule::label);
        let pair = whole.clone().into_inner().find(|it| !is_prefix(it));
        let is_end = matches!(whole.as_rule(), Rule::end_plain | Rule::end_declaring);
        let Some(pair) = pair.filter(|_| !is_end) else {
            return Statement::End(self.declarators(whole));
        };
        let mut annotations = self.annotations(whole);
        annotations.extend(self.annotations(&pair));
        let labels: Labels = all(whole, Rule::label)
            .map(|it| {
                (
                    find(&it, Rule::expr).map(|it| self.expr(&it)),
                    self.span(&it),
                )
            })
            .collect();
        let rule = pair.as_rule();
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
            span: self.token(&pair).span,
        };
        let decl = Decl {
            name: find(&pair, Rule::name).map_or(unnamed, |it| self.ident(&it)),
            annotations: annotations.into(),
            doc: self.doc(self.range(whole), self.range(&pair).start),
            kind: DeclKind::Refused,
        };
        let decls = match rule {
            Rule::alias | Rule::field | Rule::attribute => self.declared(&pair, &decl, labels),
            Rule::bitfield => self.bitfields(&pair, &decl),
            Rule::repository_id => Vec::new(),
            Rule::import => {
                let warning = Diagnostic::warning(self.span(&pair), "`import` has no effect");
                self.diagnostics
                    .push(warning.help("use `#include` to read another file"));
                Vec::new()
            }
            _ => {
                let decl = self.single(&pair, decl);
                if self.tokens[self.range(whole).end - 1].is("{") {
                    let typedef = find(&pair, Rule::typedef).is_some();
                    return Statement::Open(Box::new(Head {
                        decl,
                        typedef,
                        labels,
                    }));
                }
                vec![decl]
            }
        };
        Statement::Decls(decls)
    }

    /// Completes a declaration of one name.
    fn single(&mut self, pair: &Pair, mut decl: Decl) -> Decl {
        let typedef = |kind, span| {
            DeclKind::Typedef(TypeExpr {
                kind: Rc::new(kind),
                span,
            })
        };
        decl.kind = match pair.as_rule() {
            Rule::module_head => DeclKind::Module(Vec::new()),
            Rule::annotation_head => DeclKind::Annotation,
            Rule::type_head => DeclKind::Type(self.type_head(pair)),
            Rule::forward => DeclKind::Forward(keyword(pair)),
            Rule::native => typedef(TypeKind::Native, decl.name.span),
            Rule::value_box => typedef(TypeKind::Optional(self.type_in(pair)), decl.name.span),
            Rule::constant => match self.value_in(pair) {
                Some(value) => DeclKind::Const(self.type_in(pair), value),
                None => DeclKind::Refused,
            },
            Rule::enumerator => DeclKind::Enumerator(self.params(pair), self.value_in(pair)),
            Rule::refused => {
                self.refuse(pair, &mut decl);
                DeclKind::Refused
            }
            _ => DeclKind::Operation(self.operation(pair, &mut decl)),
        };
        decl
    }

    fn refuse(&mut self, pair: &Pair, decl: &mut Decl) {
        let (what, help) = match find(pair, Rule::refused_word) {
            Some(word) if word.as_str().contains("type ") && !word.as_str().contains("port") => (
                format!("`{}`", word.as_str().trim()),
                "use a struct for data, or an interface",
            ),
            Some(word) => (format!("`{}`", word.as_str().trim()), "use an interface"),
            None => {
                // An instance, `module A<long> B;`, declares its last word.
                let last = &self.tokens[self.range(pair).end - 2];
                decl.name = Ident {
                    text: last.text.to_string(),
                    span: last.span,
                };
                (
                    "a template module".into(),
                    "write the module out, or use a macro",
                )
            }
        };
        let error = Diagnostic::error(self.token(pair).span, format!("{what} is not supported"));
        self.diagnostics.push(error.help(help));
    }

    fn type_head(&mut self, pair: &Pair) -> TypeDecl {
        let mut decl = empty(keyword(pair));
        decl.bases = self.paths(pair, Rule::bases);
        let Some(switch) = find(pair, Rule::switch) else {
            return decl;
        };
        decl.switch = Some(match find(&switch, Rule::inline_enum) {
            Some(inline) => {
                let nested = self.inline_enum(&inline);
                let ty = named(&nested.name);
                decl.body.push(nested);
                ty
            }
            None => self.element(&part(&switch, Rule::element)),
        });
        decl
    }

    fn inline_enum(&mut self, pair: &Pair) -> Decl {
        let mut nested = empty(Keyword::Enum);
        let mut annotations = Vec::new();
        for it in pair.clone().into_inner() {
            if it.as_rule() == Rule::annotation {
                annotations.push(self.annotation(&it));
            } else if it.as_rule() == Rule::enumerator {
                let mut decl = bare(self.ident(&it), DeclKind::Refused);
                decl.annotations = std::mem::take(&mut annotations).into();
                nested.body.push(self.single(&it, decl));
            }
        }
        bare(self.ident(&part(pair, Rule::name)), DeclKind::Type(nested))
    }

    fn declarators(&mut self, pair: &Pair) -> Vec<Declarator> {
        all(pair, Rule::declarator)
            .map(|it| self.declarator(&it))
            .collect()
    }

    fn declarator(&mut self, pair: &Pair) -> Declarator {
        Declarator {
            name: self.ident(&part(pair, Rule::name)),
            annotations: self.annotations(pair),
            sizes: self.sizes(pair),
            default: self.value_in(pair),
        }
    }

    /// The array lengths after a name or a type.
    pub fn sizes(&mut self, pair: &Pair) -> Vec<Expr> {
        all(pair, Rule::size)
            .map(|it| self.expr(&part(&it, Rule::expr)))
            .collect()
    }

    /// The typedefs, fields or attributes of one statement.
    fn declared(&mut self, pair: &Pair, common: &Decl, labels: Labels) -> Vec<Decl> {
        let mut field = plain_field(self.type_in(pair), labels);
        field.modifiers = self.modifiers(pair);
        field.attribute = pair.as_rule() == Rule::attribute;
        let get_raises = [Rule::raises, Rule::get_raises].map(|rule| self.paths(pair, rule));
        field.get_raises = get_raises.concat().into();
        field.set_raises = self.paths(pair, Rule::set_raises).into();
        let typedef = pair.as_rule() == Rule::alias;
        let declarators = self.declarators(pair).into_iter();
        declarators
            .map(|it| it.declare(common, &field, typedef, &mut self.diagnostics))
            .collect()
    }

    fn bitfields(&mut self, pair: &Pair, common: &Decl) -> Vec<Decl> {
        let ty = find(pair, Rule::type_spec).map(|it| self.type_spec(&it));
        let kind = DeclKind::Bitfield(self.expr(&part(pair, Rule::bound)), ty);
        let first = Decl {
            kind,
            ..common.clone()
        };
        let others = all(pair, Rule::name).skip(1);
        let others = others.map(|it| Decl {
            name: self.ident(&it),
            ..first.clone()
        });
        std::iter::once(first.clone()).chain(others).collect()
    }

    fn modifiers(&self, pair: &Pair) -> Vec<(Modifier, Span)> {
        let words = all(pair, Rule::modifier).chain(all(pair, Rule::qualifier));
        let known = words.filter_map(|it| {
            let modifier = match it.as_str().trim() {
                "static" => Modifier::Static,
                "virtual" => Modifier::Virtual,
                "override" => Modifier::Override,
                "readonly" => Modifier::Readonly,
                "const" => Modifier::Const,
                // `oneway` is about delivery over a network.
                _ => return None,
            };
            Some((modifier, self.span(&it)))
        });
        known.collect()
    }

    fn operation(&mut self, pair: &Pair, decl: &mut Decl) -> Operation {
        let kind = match (pair.as_rule(), find(pair, Rule::symbol)) {
            (Rule::callback, _) => OperationKind::Callback,
            (Rule::constructor, _) => OperationKind::Constructor,
            (_, None) => OperationKind::Function,
            (_, Some(symbol)) => {
                let text = symbol.as_str().split(' ').take(3).collect();
                decl.name = Ident {
                    text,
                    span: self.span(&symbol),
                };
                OperationKind::Operator
            }
        };
        let result = find(pair, Rule::type_spec).filter(|it| it.as_str() != "void ");
        Operation {
            kind,
            modifiers: self.modifiers(pair),
            result: result.map(|it| self.type_spec(&it)),
            params: self.params(pair),
            raises: self.paths(pair, Rule::raises),
        }
    }

    fn params(&mut self, pair: &Pair) -> Vec<Param> {
        let params = all(pair, Rule::params).flat_map(|it| all(&it, Rule::param));
        params.map(|it| self.param(&it)).collect()
    }

    fn param(&mut self, pair: &Pair) -> Param {
        let mut declarator = self.declarator(&part(pair, Rule::declarator));
        declarator.annotations.extend(self.annotations(pair));
        let mut range = self.range(pair);
        range.end += usize::from(self.tokens[range.end].is(","));
        Param {
            ty: declarator.sized(&self.type_in(pair)),
            name: declarator.name,
            annotations: declarator.annotations.into(),
            doc: self.doc(range.clone(), range.start),
            direction: match find(pair, Rule::direction).as_ref().map(Pair::as_str) {
                Some("out ") => Direction::Out,
                Some("inout ") => Direction::InOut,
                _ => Direction::In,
            },
            default: declarator.default,
        }
    }
}

fn keyword(pair: &Pair) -> Keyword {
    match part(pair, Rule::keyword).as_str().trim() {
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
    }
}
