//! `#define`, and the expansion of macros.

use std::collections::HashMap;
use std::rc::Rc;

use super::{Fatal, shorten};
use crate::lexer::{Kind, Token, scan};
use crate::{Diagnostic, Diagnostics, Span, limits};

struct Macro {
    span: Span,
    /// Each parameter's position; `None` for a macro without parentheses.
    params: Option<HashMap<Rc<str>, usize>>,
    variadic: bool,
    body: Vec<Token>,
}

/// What is still to be scanned.
enum Pending {
    Token(Token),
    /// The end of the innermost active macro's replacement.
    End,
}

/// Replacements waiting to be rescanned, last first, in front of the text that follows them.
struct Stream<'a> {
    pending: Vec<Pending>,
    rest: &'a [Token],
}

#[derive(Default)]
pub(super) struct Macros {
    table: HashMap<Rc<str>, Rc<Macro>>,
    /// The macros being expanded, which do not expand again.
    active: Vec<Rc<str>>,
    /// How many arguments are being expanded, one inside another.
    arguments: usize,
    bytes: usize,
}

impl Macros {
    pub fn is_defined(&self, name: &str) -> bool {
        self.table.contains_key(name)
    }

    pub fn undefine(&mut self, name: &str) {
        self.table.remove(name);
    }

    pub fn define(&mut self, directive: Span, line: &[Token], sink: &mut Diagnostics) {
        let Some((name, rest)) = line.split_first().filter(|(it, _)| it.kind == Kind::Word) else {
            return sink.push(Diagnostic::error(
                directive,
                "`#define` needs a macro's name",
            ));
        };
        let new = match Macro::parse(name.span, rest) {
            Ok(new) => Rc::new(new),
            Err(error) => return sink.push(error),
        };
        if let Some(old) = self.table.insert(name.text.clone(), new.clone())
            && !old
                .body
                .iter()
                .map(|it| &it.text)
                .eq(new.body.iter().map(|it| &it.text))
        {
            let message = format!("the macro `{}` is redefined", name.text);
            sink.push(Diagnostic::warning(name.span, message).note(old.span, "first defined here"));
        }
    }

    pub fn expand(
        &mut self,
        tokens: &[Token],
        sink: &mut Diagnostics,
    ) -> Result<Vec<Token>, Fatal> {
        let mut stream = Stream {
            pending: Vec::new(),
            rest: tokens,
        };
        let mut output = Vec::with_capacity(tokens.len());
        while let Some(mut token) = self.next(&mut stream) {
            let found = (token.kind == Kind::Word && !token.frozen)
                .then(|| self.table.get(&token.text).cloned())
                .flatten();
            token.frozen |= found.is_some() && self.active.contains(&token.text);
            let Some(found) = found.filter(|it| !token.frozen && stream.can_call(it)) else {
                output.push(token);
                continue;
            };
            if self.active.len().max(self.arguments) >= limits::MACRO_DEPTH {
                let message = format!(
                    "macros nest deeper than the limit of {}",
                    limits::MACRO_DEPTH
                );
                return Err(Fatal(Diagnostic::error(token.span, message)));
            }
            let (args, span) = self.read_arguments(&token, &found, &mut stream)?;
            let wanted = found.params.as_ref().map_or(0, HashMap::len);
            if args.len() != wanted {
                let (name, given) = (&token.text, args.len());
                let plural = if wanted == 1 { "" } else { "s" };
                let message = format!("`{name}` takes {wanted} argument{plural}, not {given}");
                sink.push(Diagnostic::error(span, message).note(found.span, "defined here"));
                output.push(Token {
                    follows_damage: true,
                    ..token
                });
                continue;
            }
            let mut replacement = self.substitute(&found, &args, span, sink)?;
            if let Some(first) = replacement.first_mut() {
                (first.starts_line, first.follows_space) = (token.starts_line, token.follows_space);
                first.doc_before = token.doc_before.or(first.doc_before.take());
            }
            self.active.push(token.text);
            stream.pending.push(Pending::End);
            stream
                .pending
                .extend(replacement.into_iter().rev().map(Pending::Token));
        }
        Ok(output)
    }

    fn next(&mut self, stream: &mut Stream) -> Option<Token> {
        loop {
            match stream.pending.pop() {
                Some(Pending::Token(token)) => return Some(token),
                Some(Pending::End) => drop(self.active.pop()),
                None => return stream.rest.split_off_first().cloned(),
            }
        }
    }

    fn charge(&mut self, tokens: &[Token], span: Span) -> Result<(), Fatal> {
        self.bytes += tokens.iter().map(|it| it.text.len() + 1).sum::<usize>();
        if self.bytes <= limits::MACRO_BYTES {
            return Ok(());
        }
        let message = format!(
            "macros expand past the limit of {} MiB",
            limits::MACRO_BYTES >> 20
        );
        Err(Fatal(Diagnostic::error(span, message)))
    }

    /// The arguments of a call, and the span of the whole call.
    fn read_arguments(
        &mut self,
        name: &Token,
        called: &Macro,
        stream: &mut Stream,
    ) -> Result<(Vec<Vec<Token>>, Span), Fatal> {
        let Some(params) = &called.params else {
            return Ok((Vec::new(), name.span));
        };
        self.next(stream);
        let (mut args, mut arg, mut depth) = (Vec::new(), Vec::new(), 0);
        while let Some(token) = self.next(stream) {
            self.charge(std::slice::from_ref(&token), name.span)?;
            let takes_rest = called.variadic && args.len() + 1 == params.len();
            if depth == 0 && token.is(")") {
                if !(params.is_empty() && args.is_empty() && arg.is_empty()) {
                    args.push(arg);
                }
                if called.variadic && args.len() + 1 == params.len() {
                    args.push(Vec::new());
                }
                return Ok((args, name.span.to(token.span)));
            } else if depth == 0 && token.is(",") && !takes_rest {
                args.push(std::mem::take(&mut arg));
            } else {
                depth += i32::from(token.is("(")) - i32::from(token.is(")"));
                arg.push(token);
            }
        }
        let message = format!(
            "missing `)` after the arguments of the macro `{}`",
            name.text
        );
        Err(Fatal(Diagnostic::error(name.span, message)))
    }

    /// A macro's body for one call. Its own tokens take the call's span; arguments keep theirs.
    fn substitute(
        &mut self,
        called: &Macro,
        args: &[Vec<Token>],
        span: Span,
        sink: &mut Diagnostics,
    ) -> Result<Vec<Token>, Fatal> {
        self.charge(&called.body, span)?;
        let arg = |token: &Token| Some(&args[*called.params.as_ref()?.get(&token.text)?]);
        let mut result: Vec<Token> = Vec::new();
        let mut body = called.body.iter().peekable();
        // Where the left operand of a `##` would start; an empty argument leaves none.
        let (mut operand, mut pasting) = (0, false);
        while let Some(token) = body.next() {
            if token.is("##") {
                pasting = true;
                continue;
            }
            let quoted = body.peek().filter(|_| token.is("#")).and_then(|it| arg(it));
            let mut piece = match (quoted, arg(token)) {
                (Some(raw), _) => {
                    body.next();
                    vec![stringify(raw, span)]
                }
                (_, Some(raw)) if pasting || body.peek().is_some_and(|it| it.is("##")) => {
                    raw.clone()
                }
                (_, Some(raw)) => {
                    self.arguments += 1;
                    let expanded = self.expand(raw, sink)?;
                    self.arguments -= 1;
                    expanded
                }
                _ => vec![Token {
                    span,
                    ..token.clone()
                }],
            };
            if token.is("#") || arg(token).is_some() {
                self.charge(&piece, span)?;
            }
            if let Some(first) = piece.first_mut() {
                first.follows_space = token.follows_space;
            }
            if !std::mem::take(&mut pasting) {
                operand = result.len();
            } else if let ([.., left], [right, ..]) = (&mut result[operand..], &piece[..]) {
                match paste(left, right, span) {
                    Ok(token) => *left = token,
                    Err(error) => sink.push(error),
                }
                self.charge(std::slice::from_ref(left), span)?;
                piece.remove(0);
            }
            result.append(&mut piece);
        }
        Ok(result)
    }
}

impl Macro {
    fn parse(span: Span, rest: &[Token]) -> Result<Self, Diagnostic> {
        if !rest
            .first()
            .is_some_and(|it| it.is("(") && !it.follows_space)
        {
            return Ok(Self {
                span,
                params: None,
                variadic: false,
                body: rest.to_vec(),
            });
        }
        let close = rest.iter().position(|it| it.is(")"));
        let unclosed =
            || Diagnostic::error(rest[0].span, "missing `)` after the macro's parameters");
        let close = close.ok_or_else(unclosed)?;
        let (mut params, mut variadic) = (HashMap::new(), false);
        for param in rest[1..close].split(|it| it.is(",")).filter(|_| close > 1) {
            let name = match param {
                _ if variadic => None,
                [dots] if dots.is("...") => Some("__VA_ARGS__".into()),
                [name] if name.kind == Kind::Word => Some(name.text.clone()),
                _ => None,
            };
            variadic = name.as_deref() == Some("__VA_ARGS__");
            if name.is_none_or(|name| params.insert(name, params.len()).is_some()) {
                let message = "a macro's parameters must be distinct names, separated by commas";
                return Err(Diagnostic::error(
                    param.first().unwrap_or(&rest[0]).span,
                    message,
                ));
            }
        }
        Ok(Self {
            span,
            params: Some(params),
            variadic,
            body: rest[close + 1..].to_vec(),
        })
    }
}

impl Stream<'_> {
    /// The name of a macro with parameters is an ordinary word unless `(` follows.
    fn can_call(&self, called: &Macro) -> bool {
        let pending = self.pending.iter().rev().filter_map(|it| match it {
            Pending::Token(token) => Some(token),
            Pending::End => None,
        });
        called.params.is_none() || pending.chain(self.rest).next().is_some_and(|it| it.is("("))
    }
}

fn stringify(tokens: &[Token], span: Span) -> Token {
    let mut text = String::new();
    for token in tokens {
        if token.follows_space && !text.is_empty() {
            text.push(' ');
        }
        text += &token.text.replace('\\', "\\\\").replace('"', "\\\"");
    }
    Token::new(Kind::String, &format!("\"{text}\""), span)
}

fn paste(left: &Token, right: &Token, span: Span) -> Result<Token, Diagnostic> {
    let text = format!("{}{}", left.text, right.text);
    match scan(&text) {
        (kind, len) if len == text.len() => Ok(Token {
            kind,
            text: text.into(),
            span,
            frozen: false,
            ..left.clone()
        }),
        _ => {
            let message = format!("`##` makes `{}`, which is not one token", shorten(&text));
            Err(Diagnostic::error(span, message))
        }
    }
}
