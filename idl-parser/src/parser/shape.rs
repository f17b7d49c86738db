//! Runs the grammar once for each shape of statement.
//!
//! Cargo does not optimise a build script, and there pest is most of the cost of reading. But the
//! grammar treats all names alike, and without them an API's statements repeat each other.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use pest::Parser as _;
use pest::error::{ErrorVariant, InputLocation};

use super::statement::{Failure, Grammar, Rule};
use crate::lexer::{Kind, Token, word_len};

/// What one rule matched.
pub(super) struct Match {
    pub rule: Rule,
    pub tokens: Range<usize>,
    /// As the grammar saw it, in which only keywords and punctuation are themselves.
    pub text: String,
    pub parts: Vec<Match>,
}

/// The matches so far, by entry rule and text.
#[derive(Default)]
pub(super) struct Shapes(HashMap<(Rule, String), Match>);

impl Shapes {
    pub fn find(&mut self, rule: Rule, tokens: &[Token]) -> Result<&Match, Failure> {
        let mut text = String::new();
        let mut starts = Vec::with_capacity(tokens.len());
        for token in tokens {
            starts.push(text.len());
            match token.kind {
                Kind::Number => text.push('0'),
                Kind::String | Kind::Header => text.push('"'),
                Kind::Char => text.push('\''),
                Kind::Annotation => text.extend(token.text.split_whitespace()),
                Kind::Word if is_only_a_name(&token.text) => text.push('_'),
                _ => text.push_str(&token.text),
            }
            text.push(' ');
        }
        match self.0.entry((rule, text)) {
            Entry::Occupied(known) => Ok(known.into_mut()),
            Entry::Vacant(place) => {
                let found = parse(rule, &place.key().1, &starts)?;
                Ok(place.insert(found))
            }
        }
    }
}

/// Whether the grammar takes `word` as a name, and nowhere asks for it in particular.
fn is_only_a_name(word: &str) -> bool {
    static MENTIONED: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let grammar = include_str!("grammar.pest");
        let words = grammar.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        words.collect()
    });
    word_len(word) == word.len() && !MENTIONED.contains(word)
}

/// `starts` says where each token starts in `text`.
fn parse(rule: Rule, text: &str, starts: &[usize]) -> Result<Match, Failure> {
    match Grammar::parse(rule, text).map(|mut pairs| pairs.next()) {
        Ok(Some(pair)) => Ok(matched(pair, starts)),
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
            let at = token_at(starts, offset);
            Err(Failure { at, expected })
        }
    }
}

fn matched(pair: pest::iterators::Pair<'_, Rule>, starts: &[usize]) -> Match {
    let span = pair.as_span();
    Match {
        rule: match pair.as_rule() {
            Rule::keyword_name => Rule::name,
            rule => rule,
        },
        tokens: token_at(starts, span.start())..token_at(starts, span.end()),
        text: span.as_str().to_owned(),
        parts: pair.into_inner().map(|it| matched(it, starts)).collect(),
    }
}

fn token_at(starts: &[usize], offset: usize) -> usize {
    starts.partition_point(|&start| start < offset)
}
