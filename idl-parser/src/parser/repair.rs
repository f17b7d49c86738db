//! Explains a syntax error by finding the one small edit that makes the statement parse.
//!
//! The repaired statement is kept, so what it declares causes no further errors.

use super::habit;
use super::statement::{self, Failure, Rule, Success, is_reserved};
use crate::lexer::{Kind, Token};
use crate::{Diagnostic, Span, closest};

/// The words that a misspelling may have meant.
const KEYWORDS: &str = "module struct union enum interface exception typedef const switch case \
    default attribute readonly raises in out inout unsigned short long double string wstring \
    sequence map optional iterator bitmask bitset bitfield class callback operator static virtual \
    override oneway native local abstract getraises setraises";

/// How far before the failing token the mistake is looked for.
const REACH: usize = 12;

pub(super) struct Repair<'a> {
    pub rule: Rule,
    pub tokens: &'a [Token],
    /// The token before the statement.
    pub previous: Option<&'a Token>,
    /// Whether the file has more `}` than `{`.
    pub lacks_open_brace: bool,
}

type Repaired = Option<(Success, Diagnostic)>;

impl Repair<'_> {
    /// The statement as it was probably meant, its length counted in the original tokens.
    pub fn run(&self, failure: &Failure) -> Repaired {
        let at = failure.at;
        // `Vec2 a` then `Vec2 b;` can fail well after the end of the line that lacks the `;`.
        let line_ends = || {
            let near = (at.saturating_sub(REACH)..=at).rev();
            near.filter(|&at| self.tokens.get(at).is_none_or(|it| it.starts_line))
        };
        let places = || line_ends().chain([at]);
        let brace = || {
            self.lacks_open_brace
                .then(|| places().find_map(|at| self.insert("{", at)))
        };
        self.respell(at)
            .or_else(|| brace().flatten())
            .or_else(|| {
                places()
                    .filter(|&at| self.resumes(at))
                    .find_map(|at| self.end(at))
            })
            .or_else(|| {
                [")", ">", "]", ",", ":", "=", "("]
                    .iter()
                    .find_map(|it| self.insert(it, at))
            })
            .or_else(|| self.escape(at))
            .or_else(|| line_ends().find_map(|at| self.end(at)))
    }

    /// Whether a good statement, or the end of a body, starts at `at`.
    fn resumes(&self, at: usize) -> bool {
        let rest = &self.tokens[at..];
        rest.first().is_none_or(|it| it.is("}")) || statement::read(Rule::in_module, rest).is_ok()
    }

    fn end(&self, at: usize) -> Repaired {
        let next = self.tokens.get(at);
        let starts = |it: &Token| {
            matches!(it.kind, Kind::Word | Kind::Annotation) || it.is("}") || it.is("::")
        };
        next.is_none_or(starts)
            .then(|| self.insert(";", at))
            .flatten()
    }

    fn insert(&self, mark: &str, at: usize) -> Repaired {
        let before = self.tokens[..at].last().or(self.previous)?;
        let span = before.span.after();
        let mut tokens = self.tokens.to_vec();
        tokens.insert(at, Token::new(Kind::Punct, mark, span));
        let mut success = statement::read(self.rule, &tokens)
            .ok()
            .filter(|it| it.len > at)?;
        success.len -= 1;
        let message = format!("missing `{mark}` after {}", describe(Some(before)));
        Some((success, Diagnostic::error(span, message)))
    }

    fn replace(&self, at: usize, word: &str) -> Option<Success> {
        let mut tokens = self.tokens.to_vec();
        tokens[at].text = word.into();
        statement::read(self.rule, &tokens).ok()
    }

    fn respell(&self, failed: usize) -> Repaired {
        let near = self.tokens.iter().enumerate().take(failed + 1);
        let mut words = near
            .skip(failed.saturating_sub(REACH))
            .filter(|it| it.1.kind == Kind::Word);
        words.find_map(|(at, token)| {
            let known = KEYWORDS.split(' ').any(|it| token.is(it)) || is_reserved(&token.text);
            let keyword = closest(&token.text, KEYWORDS.split(' ')).filter(|_| !known)?;
            let error = Diagnostic::error(token.span, format!("`{}` is not a keyword", token.text));
            Some((self.replace(at, keyword)?, error.suggest(Some(keyword))))
        })
    }

    fn escape(&self, at: usize) -> Repaired {
        let token = self.tokens.get(at).filter(|it| is_reserved(&it.text))?;
        let word = &token.text;
        let error = Diagnostic::error(
            token.span,
            format!("expected a name, found the keyword `{word}`"),
        )
        .help(format!(
            "write `_{word}` to use it as a name; the underscore is dropped"
        ));
        Some((self.replace(at, &format!("_{word}"))?, error))
    }

    /// The error when no edit helps. `end` stands for the end of the file.
    pub fn give_up(&self, failure: &Failure, end: Span) -> Diagnostic {
        let found = self.tokens.get(failure.at);
        let span = match (self.tokens[..failure.at].last(), found) {
            // What is missing belongs to the line that stops short.
            (Some(last), Some(found)) if found.starts_line => last.span.after(),
            (_, Some(found)) => found.span,
            (_, None) => end,
        };
        let message = format!(
            "expected {}, found {}",
            failure.wanted(self.rule),
            describe(found)
        );
        let error = Diagnostic::error(span, message);
        match habit::advice(self.tokens, failure.at) {
            Some(advice) => error.help(advice),
            None => error,
        }
    }
}

fn describe(token: Option<&Token>) -> String {
    match token {
        None => "the end of the file".into(),
        Some(token) if token.kind == Kind::String => "a string".into(),
        Some(token) if token.kind == Kind::Char => "a character".into(),
        Some(token) => format!("`{}`", token.text),
    }
}
