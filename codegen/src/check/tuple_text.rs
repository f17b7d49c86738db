//! Values spelled inside a string. ROS 2 writes the default of an array as a Python tuple:
//! `@default(value="(1, 2)")`.

use yaga_idl::constant::Constant;

pub(super) enum Spelled {
    One(Constant),
    Many(Vec<Constant>),
}

pub(super) fn parse(text: &str) -> Option<Spelled> {
    let text = text.trim();
    let between = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    let Some(mut rest) = between('(', ')')
        .or_else(|| between('[', ']'))
        .map(str::trim)
    else {
        return scalar(text)
            .filter(|(_, rest)| rest.is_empty())
            .map(|(value, _)| Spelled::One(value));
    };
    let mut values = Vec::new();
    while !rest.is_empty() {
        let (value, after) = scalar(rest)?;
        values.push(value);
        rest = match after.trim_start() {
            "" => "",
            after => after.strip_prefix(',')?.trim_start(),
        };
    }
    Some(Spelled::Many(values))
}

/// The value that `text` starts with, and what follows it.
fn scalar(text: &str) -> Option<(Constant, &str)> {
    if text.starts_with(['\'', '"']) {
        return string(text);
    }
    let (word, rest) = text.split_at(text.find(',').unwrap_or(text.len()));
    let value = match word.trim() {
        "True" | "TRUE" | "true" => Constant::Bool(true),
        "False" | "FALSE" | "false" => Constant::Bool(false),
        word => match word.parse() {
            Ok(integer) => Constant::Int(integer),
            // A number that overflows is not a way to write infinity.
            Err(_) => Constant::Float(word.parse().ok().filter(|it: &f64| {
                it.is_finite() || !word.contains(|it: char| it.is_ascii_digit())
            })?),
        },
    };
    Some((value, rest))
}

fn string(text: &str) -> Option<(Constant, &str)> {
    let mut chars = text.chars();
    let quote = chars.next()?;
    let mut value = String::new();
    loop {
        value.push(match chars.next()? {
            end if end == quote => return Some((Constant::String(value), chars.as_str())),
            '\\' => match chars.next()? {
                'n' => '\n',
                't' => '\t',
                'r' => '\r',
                other => other,
            },
            other => other,
        });
    }
}
