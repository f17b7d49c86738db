//! The values of number, character and string tokens.

use std::iter::Peekable;
use std::num::IntErrorKind;
use std::str::Chars;

use crate::constant::Constant;
use crate::lexer::{Kind, Token};

/// The value of a literal token, or what is wrong with it.
pub(crate) fn value(token: &Token) -> Result<Constant, String> {
    if token.kind == Kind::Number {
        return number(&token.text);
    }
    let quoted = token.text.trim_start_matches('L');
    let text = unescape(&quoted[1..quoted.len() - 1])?;
    if token.kind == Kind::String {
        return Ok(Constant::String(text));
    }
    let mut chars = text.chars();
    match (chars.next(), chars.next()) {
        (Some(only), None) => Ok(Constant::Char(only)),
        _ => Err("single quotes hold exactly one character; a string takes double quotes".into()),
    }
}

fn number(written: &str) -> Result<Constant, String> {
    let text = written.to_ascii_lowercase();
    let malformed = || format!("`{written}` is not a number");
    let too_large = || format!("`{written}` is too large for any type");
    if !text.starts_with("0x") && text.contains(['.', 'e', 'd', 'f']) {
        let digits = text.strip_suffix(['d', 'f', 'l']).unwrap_or(&text);
        let value: f64 = digits.parse().map_err(|_| malformed())?;
        return if value.is_finite() {
            Ok(Constant::Float(value))
        } else {
            Err(too_large())
        };
    }
    let digits = text.trim_end_matches(['u', 'l']);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        [b'0', _, ..] => (&digits[1..], 8),
        _ => (digits, 10),
    };
    match u64::from_str_radix(digits, radix) {
        Ok(value) => Ok(Constant::Int(value.into())),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Err(too_large()),
        Err(_) if radix == 8 => Err(format!("{}: a leading 0 makes it octal", malformed())),
        Err(_) => Err(malformed()),
    }
}

fn unescape(text: &str) -> Result<String, String> {
    let mut result = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if c != '\\' {
            result.push(c);
        } else if chars.peek().is_some_and(|it| it.is_digit(8)) {
            result.push(code(&mut chars, 8, 3)?);
        } else {
            match chars.next() {
                Some('\n') | None => {}
                Some('n') => result.push('\n'),
                Some('t') => result.push('\t'),
                Some('r') => result.push('\r'),
                Some('v') => result.push('\x0b'),
                Some('b') => result.push('\x08'),
                Some('f') => result.push('\x0c'),
                Some('a') => result.push('\x07'),
                Some('x') => result.push(code(&mut chars, 16, 2)?),
                Some('u') => result.push(code(&mut chars, 16, 4)?),
                Some(c @ ('\\' | '?' | '\'' | '"')) => result.push(c),
                // Generated files copy prose and TeX into strings without escaping them.
                Some(other) => result.extend(['\\', other]),
            }
        }
    }
    Ok(result)
}

fn code(chars: &mut Peekable<Chars>, radix: u32, most: usize) -> Result<char, String> {
    let digits = std::iter::from_fn(|| chars.next_if(|it| it.is_digit(radix))?.to_digit(radix));
    let code = digits.take(most).reduce(|code, digit| code * radix + digit);
    code.and_then(char::from_u32)
        .ok_or_else(|| "`\\x` and `\\u` must be followed by a character's code in hex".into())
}
