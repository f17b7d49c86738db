//! Runs the grammar on the tokens of one statement.

use pest::Parser as _;

use super::build::{Builder, Statement};
use super::shape::Shapes;
use crate::Diagnostic;
use crate::lexer::Token;

#[derive(pest_derive::Parser)]
#[grammar = "parser/grammar.pest"]
pub(super) struct Grammar;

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

impl Shapes {
    pub fn read(&mut self, rule: Rule, tokens: &[Token]) -> Result<Success, Failure> {
        let found = self.find(rule, tokens)?;
        let mut builder = Builder {
            tokens,
            diagnostics: Vec::new(),
        };
        Ok(Success {
            statement: builder.statement(found),
            len: found.tokens.end,
            diagnostics: builder.diagnostics,
        })
    }
}

/// Reads a statement whose shape is not worth keeping.
pub(super) fn read(rule: Rule, tokens: &[Token]) -> Result<Success, Failure> {
    Shapes::default().read(rule, tokens)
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
