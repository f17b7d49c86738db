//! The expressions of `#if` and `#elif`.

use super::{Macros, shorten};
use crate::constant::{self, Constant};
use crate::lexer::{Kind, Token};
use crate::{Diagnostic, Span, limits, literal};

/// The binary operators, loosest first.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Turns `defined X` and `defined(X)` into 1 or 0.
pub(super) fn replace_defined(mut tokens: &[Token], macros: &Macros) -> Vec<Token> {
    let mut result = Vec::new();
    while let [first, rest @ ..] = tokens {
        let (name, rest) = match rest {
            _ if !first.is("defined") => (None, rest),
            [open, name, close, rest @ ..] if open.is("(") && close.is(")") => (Some(name), rest),
            [name, rest @ ..] if name.kind == Kind::Word => (Some(name), rest),
            _ => (None, rest),
        };
        result.push(match name.map(|it| macros.is_defined(&it.text)) {
            Some(defined) => Token::new(Kind::Number, if defined { "1" } else { "0" }, first.span),
            None => first.clone(),
        });
        tokens = rest;
    }
    result
}

/// Whether a condition holds, once its macros are expanded.
pub(super) fn evaluate(tokens: &[Token], directive: Span) -> Result<bool, Diagnostic> {
    let end = tokens.last().map_or(directive, |it| it.span).after();
    let mut reader = Reader {
        tokens,
        end,
        depth: 0,
    };
    let value = reader.choice(true)?;
    if reader.tokens.is_empty() {
        Ok(value != 0)
    } else {
        Err(reader.expected("an operator"))
    }
}

/// In its methods, `live` is false in an operand that short-circuiting skips, where dividing by
/// zero is no error.
struct Reader<'a> {
    tokens: &'a [Token],
    end: Span,
    depth: usize,
}

type Outcome = Result<i128, Diagnostic>;

impl Reader<'_> {
    fn span(&self) -> Span {
        self.tokens.first().map_or(self.end, |it| it.span)
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let found = match self.tokens.first() {
            Some(token) => format!("`{}`", shorten(&token.text)),
            None => "the end of the line".into(),
        };
        Diagnostic::error(
            self.span(),
            format!("expected {what} in this condition, found {found}"),
        )
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.tokens.first().is_some_and(|it| it.is(text));
        self.tokens = &self.tokens[usize::from(found)..];
        found
    }

    fn expect(&mut self, text: &str) -> Result<(), Diagnostic> {
        if self.eat(text) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{text}`")))
        }
    }

    fn nested(&mut self, read: fn(&mut Self, bool) -> Outcome, live: bool) -> Outcome {
        if self.depth == limits::NESTING {
            let message = format!("this nests deeper than the limit of {}", limits::NESTING);
            return Err(Diagnostic::error(self.span(), message));
        }
        self.depth += 1;
        let value = read(self, live);
        self.depth -= 1;
        value
    }

    fn choice(&mut self, live: bool) -> Outcome {
        let test = self.binary(0, live)?;
        if !self.eat("?") {
            return Ok(test);
        }
        let yes = self.nested(Self::choice, live && test != 0)?;
        self.expect(":")?;
        let no = self.nested(Self::choice, live && test == 0)?;
        Ok(if test != 0 { yes } else { no })
    }

    fn binary(&mut self, loosest: usize, live: bool) -> Outcome {
        let mut left = self.operand(live)?;
        loop {
            let (op, len, span) = match self.tokens {
                [a, b, ..] if a.is(">") && b.is(">") => (">>", 2, a.span),
                [a, ..] => (&*a.text, 1, a.span),
                [] => return Ok(left),
            };
            let level = LEVELS.iter().position(|ops| ops.contains(&op));
            let Some(level) = level.filter(|it| *it >= loosest) else {
                return Ok(left);
            };
            self.tokens = &self.tokens[len..];
            let decided = (op == "&&" && left == 0) || (op == "||" && left != 0);
            let right = self.binary(level + 1, live && !decided)?;
            left = match op {
                "||" => (left != 0 || right != 0).into(),
                "&&" => (left != 0 && right != 0).into(),
                "==" => (left == right).into(),
                "!=" => (left != right).into(),
                "<" => (left < right).into(),
                ">" => (left > right).into(),
                "<=" => (left <= right).into(),
                ">=" => (left >= right).into(),
                _ if !live => 0,
                _ => constant::integer(op.as_bytes()[0].into(), left, right)
                    .map_err(|why| Diagnostic::error(span, why))?,
            };
        }
    }

    fn operand(&mut self, live: bool) -> Outcome {
        if self.eat("(") {
            let value = self.nested(Self::choice, live)?;
            return self.expect(")").map(|()| value);
        }
        if let Some(op) = ["!", "~", "-", "+"].into_iter().find(|op| self.eat(op)) {
            let value = self.nested(Self::operand, live)?;
            return Ok(match op {
                "!" => (value == 0).into(),
                "~" => !value,
                "-" => value.wrapping_neg(),
                _ => value,
            });
        }
        let value = match self.tokens.first() {
            Some(word) if word.kind == Kind::Word => (word.is("true") || word.is("TRUE")).into(),
            Some(token) if matches!(token.kind, Kind::Number | Kind::Char) => {
                match literal::value(token).map_err(|why| Diagnostic::error(token.span, why))? {
                    Constant::Int(value) => value,
                    Constant::Char(value) => u32::from(value).into(),
                    _ => return Err(self.expected("an integer")),
                }
            }
            _ => return Err(self.expected("an integer")),
        };
        self.tokens = &self.tokens[1..];
        Ok(value)
    }
}
