//! Finds the tokens that the next statement can span, before the grammar recurses into them.

use crate::lexer::{Kind, Token};
use crate::{Diagnostic, limits};

/// The tokens up to and including the first that must end a statement, and an error if they
/// pass a limit.
pub(super) fn window(tokens: &[Token], in_enum: bool) -> (&[Token], Option<Diagnostic>) {
    let (mut parens, mut lists, mut brackets, mut angles, mut sizes) = (0, 0, 0, 0, 0);
    let close = |open: &mut usize| *open = open.saturating_sub(1);
    let mut error = None;
    for (at, token) in tokens.iter().enumerate() {
        let back = |n: usize| at.checked_sub(n).map_or("", |at| &*tokens[at].text);
        let mut ends = false;
        match &*token.text {
            "{" if lists > 0 || matches!(back(1), "=" | "(" | "[" | "," | "default") => lists += 1,
            "{" if (back(3), back(2)) == ("(", "enum") => lists += 1,
            "}" if lists > 0 => lists -= 1,
            ";" | "{" | "}" => ends = true,
            "," => ends = in_enum && parens + lists == 0,
            "(" => parens += 1,
            ")" => close(&mut parens),
            "[" => {
                sizes = if back(1) == "]" { sizes + 1 } else { 1 };
                brackets += 1;
            }
            "]" => close(&mut brackets),
            "<" => angles += 1,
            ">" if !is_shift(tokens, at) && !is_shift(tokens, at.saturating_sub(1)) => {
                close(&mut angles);
            }
            _ => {}
        }
        if error.is_none() && (parens + lists + brackets + angles).max(sizes) > limits::NESTING {
            let message = format!("this nests deeper than the limit of {}", limits::NESTING);
            error = Some(Diagnostic::error(token.span, message));
        } else if error.is_none() && at == limits::DECLARATION_TOKENS {
            let message = format!("this declaration is longer than the limit of {at} tokens");
            error = Some(Diagnostic::error(tokens[0].span, message));
        }
        if ends {
            return (&tokens[..=at], error);
        }
    }
    (tokens, error)
}

/// Whether `>>` starts at `at` with an operand after it, so that it closes no template.
fn is_shift(tokens: &[Token], at: usize) -> bool {
    let [first, second, operand, next, ..] = &tokens[at..] else {
        return false;
    };
    let is_operand = match operand.kind {
        Kind::Word => !matches!(&*next.text, ";" | "," | "(" | "[" | "="),
        Kind::Annotation => false,
        _ => !matches!(&*operand.text, ">" | ","),
    };
    first.is(">") && second.is(">") && is_operand
}
