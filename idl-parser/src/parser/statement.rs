//! Runs the grammar on the tokens of one statement.

use pest::Parser as _;
use pest::error::{ErrorVariant, InputLocation};

use super::build::{Builder, Statement};
use crate::Diagnostic;
use crate::lexer::{Kind, Token};

#[derive(pest_derive::Parser)]
#[grammar = "parser/grammar.pest"]
struct Grammar;

pub(super) type Pair<'a> = pest::iterators::Pair<'a, Rule>;

/// A statement at the start of some tokens.
pub(super) struct Success {
    pub statement: Statement,
    /// How many tokens it took.
    pub len: usize,
    /// Mistakes that the grammar lets through, such as malformed numbers.
    pub diagnostics: Vec<Diagnostic>,
}

/// The furthest that the grammar got.
pub(super) struct Failure {
    /// The token that does not fit, or the number of tokens if they ran out.
    pub at: usize,
    pub expected: Vec<Rule>,
}

pub(super) fn read(rule: Rule, tokens: &[Token]) -> Result<Success, Failure> {
    let mut text = String::new();
    let mut starts = Vec::with_capacity(tokens.len());
    for token in tokens {
        starts.push(text.len());
        match token.kind {
            Kind::Number => text.push('0'),
            Kind::String | Kind::Header => text.push('"'),
            Kind::Char => text.push('\''),
            Kind::Annotation => text.extend(token.text.split_whitespace()),
            _ => text.push_str(&token.text),
        }
        text.push(' ');
    }
    match Grammar::parse(rule, &text).map(|mut pairs| pairs.next()) {
        Ok(Some(pair)) => {
            let mut builder = Builder {
                tokens,
                starts: &starts,
                diagnostics: Vec::new(),
            };
            let len = builder.range(&pair).end;
            let statement = builder.statement(&pair);
            Ok(Success {
                statement,
                len,
                diagnostics: builder.diagnostics,
            })
        }
        Ok(None) => Err(Failure {
            at: 0,
            expected: Vec::new(),
        }),
        Err(error) => {
            let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
            let expected = match error.variant {
                ErrorVariant::ParsingError { positives, .. } => positives,
                ErrorVariant::CustomError { .. } => Vec::new(),
            };
            Err(Failure {
                at: starts.partition_point(|&start| start < offset),
                expected,
            })
        }
    }
}

/// Whether a word cannot be a name.
pub(super) fn is_reserved(word: &str) -> bool {
    Grammar::parse(Rule::reserved, &format!("{word} ")).is_ok()
}

impl Failure {
    /// What would have fitted, in a user's words.
    pub fn wanted(&self, entry: Rule) -> String {
        let has = |rules: &[Rule]| rules.iter().any(|rule| self.expected.contains(rule));
        if self.at == 0 {
            return match entry {
                Rule::in_enum => "a name",
                Rule::end_plain | Rule::end_declaring => "`;`",
                _ => "a declaration",
            }
            .into();
        }
        if has(&[Rule::expr, Rule::bound, Rule::literal, Rule::argument]) {
            return "a value".into();
        }
        if has(&[Rule::type_spec, Rule::element, Rule::param, Rule::field]) {
            return "a type".into();
        }
        if has(&[Rule::name, Rule::path, Rule::declarator, Rule::enumerator]) {
            return "a name".into();
        }
        let marks = [
            (Rule::switch, "`switch`"),
            (Rule::comma, "`,`"),
            (Rule::semi, "`;`"),
            (Rule::rparen, "`)`"),
            (Rule::rbracket, "`]`"),
            (Rule::gt, "`>`"),
            (Rule::lbrace, "`{`"),
            (Rule::rbrace, "`}`"),
        ];
        // These may nearly always come next, so they are named only when nothing else may.
        let rare = [
            (Rule::equals, "`=`"),
            (Rule::colon, "`:`"),
            (Rule::lt, "`<`"),
            (Rule::lparen, "`(`"),
            (Rule::params, "`(`"),
            (Rule::string, "a string"),
        ];
        let mut names: Vec<_> = marks
            .iter()
            .filter(|it| has(&[it.0]))
            .map(|it| it.1)
            .collect();
        if names.is_empty() {
            names.extend(rare.iter().find(|it| has(&[it.0])).map(|it| it.1));
        }
        if names.is_empty() {
            "the rest of the declaration".into()
        } else {
            names.join(" or ")
        }
    }
}
