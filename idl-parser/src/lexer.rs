//! Text to tokens. Comments go, except that doc comments stay attached to a token.

use std::rc::Rc;

use crate::{Diagnostic, FileId, SourceFile, Span, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    /// `@name` or `@scope::name`. One token, since `@key ::m::T` must not read as `@key::m::T`.
    Annotation,
    Number,
    String,
    Char,
    Punct,
    /// The file name of an `#include`, with its delimiters.
    Header,
    /// Text that is no token. That is an error only if it survives the preprocessor.
    Invalid,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub text: Rc<str>,
    pub span: Span,
    pub starts_line: bool,
    pub follows_space: bool,
    /// An invalid token was dropped just before this one, so a syntax error here is no news.
    pub follows_damage: bool,
    /// A macro's name met inside its own expansion, which never expands again.
    pub frozen: bool,
    pub doc_before: Option<Rc<str>>,
    pub doc_after: Option<Rc<str>>,
}

impl Token {
    pub fn new(kind: Kind, text: &str, span: Span) -> Self {
        Self {
            kind,
            text: text.into(),
            span,
            starts_line: false,
            follows_space: false,
            follows_damage: false,
            frozen: false,
            doc_before: None,
            doc_after: None,
        }
    }

    pub fn is(&self, text: &str) -> bool {
        &*self.text == text
    }

    /// Why this token, which is [`Kind::Invalid`] or a stray `#`, cannot be used.
    pub fn complaint(&self) -> Diagnostic {
        let error = |message: String| Diagnostic::error(self.span, message);
        let first = self.text.chars().next().unwrap_or(' ');
        match first {
            _ if self.text.contains(char::REPLACEMENT_CHARACTER) => {
                error("this text is not valid UTF-8".into()).help("save the file as UTF-8")
            }
            '"' => error("this string is never closed".into()),
            '\'' => error("this character literal is never closed".into()),
            _ if self.text.len() > limits::WORD_LENGTH && is_word(first) => error(format!(
                "this is longer than the limit of {} characters",
                limits::WORD_LENGTH
            )),
            '“' | '”' | '‘' | '’' => {
                error(format!("unknown character `{first}`")).help("use straight quotes")
            }
            _ if first.is_alphabetic() => error(format!("unknown character `{first}`"))
                .help("names are made of ASCII letters, digits and `_`"),
            _ => error(
                format!(
                    "unknown character `{}`",
                    first.escape_debug().collect::<String>()
                )
                .replace(r"\\", r"\"),
            ),
        }
    }
}

/// The tokens of a file, and the start of a comment that runs to its end, if there is one.
pub(crate) fn lex(source: &SourceFile, file: FileId) -> (Vec<Token>, Option<Span>) {
    let text = source.text();
    let mut tokens: Vec<Token> = Vec::new();
    let mut docs = Docs::default();
    let (mut at, mut starts_line, mut follows_space) = (0, true, false);
    // One token past the limit is enough for the preprocessor to refuse the file.
    while let Some(first) = text[at..].chars().next()
        && tokens.len() <= limits::TOKENS
    {
        let rest = &text[at..];
        let blank = if first.is_ascii_alphabetic() {
            0
        } else if first.is_whitespace() || first == '\u{feff}' {
            starts_line |= first == '\n';
            first.len_utf8()
        } else if let Some(len) = continuation(rest) {
            len
        } else if rest.starts_with("//") {
            let len = rest.find('\n').unwrap_or(rest.len());
            docs.line(&rest[..len], starts_line, &tokens);
            len
        } else if let Some(inside) = rest.strip_prefix("/*") {
            let Some(len) = inside.find("*/") else {
                return (tokens, Some(Span::new(file, at..at + 2)));
            };
            docs.block(&inside[..len], &tokens);
            len + 4
        } else {
            0
        };
        if blank > 0 {
            at += blank;
            follows_space = true;
            continue;
        }
        let in_include = !starts_line
            && matches!(&tokens[..], [.., hash, word] if hash.is("#") && word.is("include"));
        let (kind, len) = in_include
            .then(|| header(rest))
            .flatten()
            .unwrap_or_else(|| scan(rest));
        let is_damaged = source.is_damaged && rest[..len].contains(char::REPLACEMENT_CHARACTER);
        let kind = if is_damaged { Kind::Invalid } else { kind };
        let doc_before = docs.take(&mut tokens);
        let token = Token::new(kind, &rest[..len], Span::new(file, at..at + len));
        tokens.push(Token {
            starts_line,
            follows_space,
            doc_before,
            ..token
        });
        (at, starts_line, follows_space) = (at + len, false, false);
    }
    docs.take(&mut tokens);
    (tokens, None)
}

/// The length of a backslash that ends its line. Blanks after it are invisible, so they count.
fn continuation(text: &str) -> Option<usize> {
    let after = text
        .strip_prefix('\\')?
        .trim_start_matches([' ', '\t'])
        .strip_prefix('\n')?;
    Some(text.len() - after.len())
}

fn header(text: &str) -> Option<(Kind, usize)> {
    let close = match text.as_bytes()[0] {
        b'<' => '>',
        b'"' => '"',
        _ => return None,
    };
    let end = 1 + text[1..].find([close, '\n'])?;
    text[end..]
        .starts_with(close)
        .then_some((Kind::Header, end + 1))
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub(crate) fn word_len(text: &str) -> usize {
    let mut rest = text.as_bytes();
    while let [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_', after @ ..] = rest {
        rest = after;
    }
    text.len() - rest.len()
}

/// The kind and length of the token that `text`, which is not empty, starts with.
pub(crate) fn scan(text: &str) -> (Kind, usize) {
    const LONG: [&str; 10] = ["...", "::", "<<", "<=", ">=", "==", "!=", "&&", "||", "##"];
    let limited = |kind, len| {
        (
            if len > limits::WORD_LENGTH {
                Kind::Invalid
            } else {
                kind
            },
            len,
        )
    };
    match text.as_bytes() {
        [b'"' | b'\'', ..] => quoted(text, 0),
        [b'L', b'"' | b'\'', ..] => quoted(text, 1),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => limited(Kind::Number, number_len(text)),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => limited(Kind::Word, word_len(text)),
        [b'@', ..] => annotation(text),
        [b'(' | b')' | b',' | b';', ..] => (Kind::Punct, 1),
        [first, ..] if b"{}()[]<>;:,=+-*/%&|^~!?#.".contains(first) => {
            // `>>` stays two tokens, because it may close two templates.
            (
                Kind::Punct,
                LONG.iter()
                    .find(|it| text.starts_with(**it))
                    .map_or(1, |it| it.len()),
            )
        }
        _ if text.starts_with(['“', '‘']) => {
            // A word processor's quotes and all between them are one mistake.
            let end = text
                .char_indices()
                .find(|(_, c)| matches!(c, '”' | '’' | ';' | '\n'));
            let end = end.map(|(at, c)| if c.is_ascii() { at } else { at + c.len_utf8() });
            (Kind::Invalid, end.unwrap_or(text.len()))
        }
        _ => {
            // A run of foreign characters is one mistake.
            let run = text.find(|c: char| c.is_ascii_graphic() || c.is_whitespace());
            (Kind::Invalid, run.unwrap_or(text.len()).max(1))
        }
    }
}

fn annotation(text: &str) -> (Kind, usize) {
    let mut rest = text[1..].trim_start_matches([' ', '\t']);
    let mut len = None;
    loop {
        rest = rest.strip_prefix("::").unwrap_or(rest);
        if word_len(rest) == 0 {
            break;
        }
        rest = &rest[word_len(rest)..];
        len = Some(text.len() - rest.len());
    }
    match len {
        Some(len) if len <= limits::WORD_LENGTH => (Kind::Annotation, len),
        _ => (Kind::Invalid, 1),
    }
}

fn number_len(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_hex = matches!(bytes, [b'0', b'x' | b'X', ..]);
    let ends = |&at: &usize| match bytes[at] {
        b'+' | b'-' => is_hex || !matches!(bytes[at - 1], b'e' | b'E'),
        byte => byte != b'.' && !is_word(byte.into()),
    };
    (1..bytes.len()).find(ends).unwrap_or(bytes.len())
}

fn quoted(text: &str, open: usize) -> (Kind, usize) {
    let bytes = text.as_bytes();
    let mut at = open + 1;
    while at < bytes.len() && bytes[at] != b'\n' {
        if bytes[at] == bytes[open] {
            return (
                if bytes[open] == b'"' {
                    Kind::String
                } else {
                    Kind::Char
                },
                at + 1,
            );
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    if open == 0 {
        (Kind::Invalid, at.min(bytes.len()))
    } else {
        (Kind::Word, 1)
    }
}

/// The doc comments since the last token.
#[derive(Default)]
struct Docs {
    before_next: Vec<String>,
    after_last: Vec<String>,
}

impl Docs {
    fn line(&mut self, comment: &str, starts_line: bool, tokens: &[Token]) {
        let Some(text) = comment
            .strip_prefix("///")
            .filter(|it| !it.starts_with('/'))
        else {
            return;
        };
        let ends_member = !starts_line && tokens.last().is_some_and(|it| !it.is("{"));
        let marked = text
            .strip_prefix('<')
            .filter(|it| !starts_line || it.starts_with(' '));
        let trails = marked.is_some() || ends_member;
        let lines = if trails {
            &mut self.after_last
        } else {
            &mut self.before_next
        };
        lines.push(clean(marked.unwrap_or(text)));
    }

    fn block(&mut self, inside: &str, tokens: &[Token]) {
        let Some(text) = inside.strip_prefix('*').filter(|it| !it.starts_with('*')) else {
            return;
        };
        let marked = text.strip_prefix('<').filter(|_| !tokens.is_empty());
        let lines = marked
            .unwrap_or(text)
            .trim_end_matches('*')
            .lines()
            .map(|line| {
                let line = line.trim_start();
                clean(line.strip_prefix('*').unwrap_or(line))
            });
        // An earlier block, such as a licence, is not about this declaration.
        *(if marked.is_some() {
            &mut self.after_last
        } else {
            &mut self.before_next
        }) = lines.collect();
    }

    /// Gives the last token its comment, and returns the next one's.
    fn take(&mut self, tokens: &mut [Token]) -> Option<Rc<str>> {
        let join = |lines: &mut Vec<String>| {
            (!lines.is_empty()).then(|| std::mem::take(lines).join("\n").trim_matches('\n').into())
        };
        if let Some(last) = tokens.last_mut() {
            last.doc_after = join(&mut self.after_last);
        }
        join(&mut self.before_next)
    }
}

fn clean(line: &str) -> String {
    line.strip_prefix(' ').unwrap_or(line).trim_end().to_owned()
}
