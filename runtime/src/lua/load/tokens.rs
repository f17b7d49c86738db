//! Splits Lua source into tokens. Lua has compiled the text already, so nothing here reports errors.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TokenKind {
    /// A name or a keyword.
    Word,
    Text,
    Number,
    Symbol,
    End,
}

#[derive(Clone)]
pub(crate) struct SourceToken {
    pub kind: TokenKind,
    pub span: Range<usize>,
    pub line: usize,
}

/// The length of the long bracket at the start of `text`, such as `[==[ ... ]==]`.
fn long_bracket(text: &[u8]) -> Option<usize> {
    let level = text.strip_prefix(b"[")?.iter().position(|&it| it != b'=')?;
    let closing = [b"]", &text[1..=level], b"]"].concat();
    let end =
        (text[level + 1] == b'[').then(|| text.windows(level + 2).position(|it| it == closing))?;
    Some(end.map_or(text.len(), |it| it + level + 2))
}

fn quoted(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != text[0] {
        at += 1 + usize::from(text[at] == b'\\');
    }
    (at + 1).min(text.len())
}

fn number(text: &[u8]) -> usize {
    let is_hex = matches!(text, [b'0', b'x' | b'X', ..]);
    let exponent = if is_hex { b'p' } else { b'e' };
    let goes_on = |pair: &[u8]| match pair[1] {
        b'+' | b'-' => pair[0].to_ascii_lowercase() == exponent,
        next => next.is_ascii_alphanumeric() || next == b'.',
    };
    1 + text.windows(2).take_while(|it| goes_on(it)).count()
}

/// The last token is always [`TokenKind::End`].
pub(crate) fn split(text: &[u8]) -> Vec<SourceToken> {
    let (mut tokens, mut at, mut line) = (Vec::new(), 0, 1);
    while at < text.len() {
        let rest = &text[at..];
        let run = |goes_on: fn(&u8) -> bool| rest.iter().take_while(|it| goes_on(it)).count();
        let (kind, len) = match rest {
            [b' ' | b'\t'..=b'\r', ..] => (None, 1),
            [b'-', b'-', comment @ ..] => {
                let len = long_bracket(comment).map(|it| it + 2);
                (None, len.unwrap_or_else(|| run(|&it| it != b'\n')))
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Some(TokenKind::Number), number(rest)),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.., ..] => {
                let is_word = |it: &u8| it.is_ascii_alphanumeric() || matches!(it, b'_' | 0x80..);
                (Some(TokenKind::Word), run(is_word))
            }
            [b'"' | b'\'', ..] => (Some(TokenKind::Text), quoted(rest)),
            _ if let Some(len) = long_bracket(rest) => (Some(TokenKind::Text), len),
            [b'.', b'.', b'.', ..] => (Some(TokenKind::Symbol), 3),
            [b'=' | b'~' | b'<' | b'>', b'=', ..] => (Some(TokenKind::Symbol), 2),
            [first @ (b'.' | b':' | b'<' | b'>' | b'/'), second, ..] if first == second => {
                (Some(TokenKind::Symbol), 2)
            }
            _ => (Some(TokenKind::Symbol), 1),
        };
        let span = at..at + len;
        tokens.extend(kind.map(|kind| SourceToken { kind, span, line }));
        line += rest[..len].iter().filter(|&&it| it == b'\n').count();
        at += len;
    }
    let (kind, span) = (TokenKind::End, at..at);
    tokens.push(SourceToken { kind, span, line });
    tokens
}
