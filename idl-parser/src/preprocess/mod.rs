//! The C preprocessor, on tokens, so that spans survive it.

mod condition;
mod include;
mod macros;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::lexer::{Kind, Token, lex};
use crate::{Diagnostic, FileId, Input, Options, Parsed, Span, closest, limits};
use macros::Macros;

const DIRECTIVES: [&str; 13] = [
    "include", "define", "undef", "if", "ifdef", "ifndef", "elif", "else", "endif", "error",
    "warning", "line", "pragma",
];

/// An entry file after preprocessing.
pub(crate) struct Output {
    pub file: FileId,
    pub tokens: Vec<Token>,
    /// Text is missing, so an unfinished declaration at the end is no mistake of its own.
    pub cut_short: bool,
}

/// A limit was passed, and nothing more is read.
struct Fatal(Diagnostic);

/// An open `#if`.
struct Conditional {
    span: Span,
    /// Whether the present branch is read.
    active: bool,
    /// Whether no later branch can be.
    settled: bool,
    seen_else: bool,
}

struct Preprocessor<'a> {
    options: &'a Options,
    parsed: &'a mut Parsed,
    macros: Macros,
    output: Output,
    lexed: HashMap<FileId, Rc<[Token]>>,
    /// The files that said `#pragma once`.
    once: HashSet<FileId>,
    /// The files known to be empty while a macro is defined.
    guards: HashMap<FileId, Rc<str>>,
    /// The files being read, outermost first.
    stack: Vec<FileId>,
    includes: usize,
    tokens_read: usize,
    damaged: bool,
}

/// Preprocesses one entry file; `None` when it cannot be read.
pub(crate) fn run(entry: &Input, options: &Options, parsed: &mut Parsed) -> Option<Output> {
    let loaded = match &entry.bytes {
        Some(bytes) => parsed.sources.add_bytes(&entry.path, bytes),
        None => parsed.sources.load(&entry.path),
    };
    let file = match loaded {
        Ok(file) => file,
        Err(why) => {
            let message = format!("cannot read `{}`: {why}", entry.path.display());
            parsed.diagnostics.push(Diagnostic::error(None, message));
            parsed.incomplete = true;
            return None;
        }
    };
    let mut predefined = String::from("#define __YAGAGEN__ 1\n");
    for (name, value) in &options.defines {
        predefined += &format!("#define {name} {}\n", value.replace(['\n', '\r'], " "));
    }
    let predefined = parsed.sources.builtin("<command line>", &predefined);
    let mut this = Preprocessor {
        options,
        parsed,
        macros: Macros::default(),
        output: Output {
            file,
            tokens: Vec::new(),
            cut_short: false,
        },
        lexed: HashMap::new(),
        once: HashSet::new(),
        guards: HashMap::new(),
        stack: Vec::new(),
        includes: 0,
        tokens_read: 0,
        damaged: false,
    };
    if let Err(Fatal(diagnostic)) = this.read(predefined).and_then(|()| this.read(file)) {
        this.cut_short(diagnostic);
        this.output.tokens.clear();
    }
    this.output.cut_short |= this.damaged;
    Some(this.output)
}

impl Preprocessor<'_> {
    fn report(&mut self, diagnostic: Diagnostic) {
        self.parsed.diagnostics.push(diagnostic);
    }

    fn cut_short(&mut self, diagnostic: Diagnostic) {
        self.report(diagnostic);
        self.parsed.incomplete = true;
        self.output.cut_short = true;
    }

    fn tokens(&mut self, file: FileId) -> Result<Rc<[Token]>, Fatal> {
        if !self.lexed.contains_key(&file) {
            let text = self.parsed.sources[file].text();
            if let Some(at) = text.find('\0') {
                let span = Span::new(file, at..at + 1);
                return Err(Fatal(Diagnostic::error(
                    span,
                    "this is not text: it has a NUL byte",
                )));
            }
            let (tokens, open_comment) = lex(&self.parsed.sources[file], file);
            if let Some(span) = open_comment {
                let error = Diagnostic::error(span, "this comment is never closed");
                self.cut_short(error.help("end it with `*/`"));
            }
            self.guards
                .extend(include::guard(&tokens).map(|name| (file, name)));
            self.lexed.insert(file, tokens.into());
        }
        let tokens = self.lexed[&file].clone();
        self.tokens_read += tokens.len();
        match tokens.first() {
            Some(first) if self.tokens_read > limits::TOKENS => {
                let message = format!("the input passes the limit of {} tokens", limits::TOKENS);
                Err(Fatal(Diagnostic::error(first.span, message)))
            }
            _ => Ok(tokens),
        }
    }

    fn read(&mut self, file: FileId) -> Result<(), Fatal> {
        let tokens = self.tokens(file)?;
        self.stack.push(file);
        let mut open: Vec<Conditional> = Vec::new();
        let mut rest = &tokens[..];
        while let Some(first) = rest.first() {
            let directive = starts_directive(first);
            let ends = |it: &Token| {
                if directive {
                    it.starts_line
                } else {
                    starts_directive(it)
                }
            };
            let len = rest[1..]
                .iter()
                .position(ends)
                .map_or(rest.len(), |at| at + 1);
            let (run, later) = rest.split_at(len);
            rest = later;
            if directive {
                self.directive(run, &mut open)?;
            } else if open.last().is_none_or(|it| it.active) {
                self.text(run)?;
            }
        }
        if let Some(last) = open.last().filter(|_| !self.output.cut_short) {
            let error = Diagnostic::error(last.span, "this conditional has no `#endif`");
            if last.active {
                self.report(error)
            } else {
                self.cut_short(error)
            }
        }
        self.stack.pop();
        Ok(())
    }

    fn expand(&mut self, tokens: &[Token]) -> Result<Vec<Token>, Fatal> {
        self.macros.expand(tokens, &mut self.parsed.diagnostics)
    }

    fn text(&mut self, tokens: &[Token]) -> Result<(), Fatal> {
        for mut token in self.expand(tokens)? {
            if token.kind == Kind::Invalid || token.is("#") || token.is("##") {
                self.report(token.complaint());
                self.damaged = true;
                // A name that is too long still stands where a name belongs.
                if token.text.starts_with(|it: char| it.is_ascii_alphabetic()) {
                    let name = Token::new(Kind::Word, &shorten(&token.text), token.span);
                    self.output.tokens.push(name);
                }
            } else {
                token.follows_damage |= std::mem::take(&mut self.damaged);
                self.output.tokens.push(token);
            }
        }
        Ok(())
    }

    fn directive(&mut self, line: &[Token], open: &mut Vec<Conditional>) -> Result<(), Fatal> {
        let [hash, name, args @ ..] = line else {
            return Ok(());
        };
        let span = hash.span.to(name.span);
        let active = open.last().is_none_or(|it| it.active);
        match &*name.text {
            "if" | "ifdef" | "ifndef" => {
                let holds = active && self.test(name, args)?;
                let settled = holds || !active;
                open.push(Conditional {
                    span,
                    active: holds,
                    settled,
                    seen_else: false,
                });
            }
            "elif" | "else" | "endif" if open.is_empty() => {
                self.report(Diagnostic::error(
                    span,
                    format!("`#{}` without an `#if`", name.text),
                ));
            }
            "endif" => drop(open.pop()),
            "elif" | "else" => {
                let at = open.len() - 1;
                let last = &mut open[at];
                if last.seen_else {
                    self.report(Diagnostic::error(
                        span,
                        format!("`#{}` after `#else`", name.text),
                    ));
                }
                last.seen_else |= name.is("else");
                last.active = !last.settled && (name.is("else") || self.test(name, args)?);
                last.settled |= last.active;
            }
            _ if !active => {}
            "include" => self.include(span, args)?,
            "define" => self.macros.define(span, args, &mut self.parsed.diagnostics),
            "undef" => {
                if let Some(name) = self.macro_name(name, args) {
                    self.macros.undefine(name);
                }
            }
            "error" => self.report(Diagnostic::error(span, self.message(name, args))),
            "warning" => self.report(Diagnostic::warning(span, self.message(name, args))),
            "pragma" if args.first().is_some_and(|it| it.is("once")) => {
                self.once.insert(span.file());
            }
            // A diagnostic shows the line that it is about, so it keeps that line's real number.
            "pragma" | "line" => {}
            _ if name.kind == Kind::Number => {}
            other => {
                let message = format!("unknown directive `#{}`", shorten(other));
                self.report(Diagnostic::error(span, message).suggest(closest(other, DIRECTIVES)));
                self.parsed.incomplete = true;
            }
        }
        Ok(())
    }

    fn macro_name<'t>(&mut self, directive: &Token, args: &'t [Token]) -> Option<&'t str> {
        let name = args.first().filter(|it| it.kind == Kind::Word);
        if name.is_none() {
            let message = format!("`#{}` needs a macro's name", directive.text);
            self.report(Diagnostic::error(directive.span, message));
        }
        name.map(|it| &*it.text)
    }

    fn test(&mut self, directive: &Token, args: &[Token]) -> Result<bool, Fatal> {
        if directive.is("ifdef") || directive.is("ifndef") {
            let name = self.macro_name(directive, args);
            return Ok(name.is_some_and(|it| self.macros.is_defined(it)) == directive.is("ifdef"));
        }
        // Twice: `defined` must see its operand unexpanded, and macros may produce more of it.
        let tokens = condition::replace_defined(args, &self.macros);
        let tokens = condition::replace_defined(&self.expand(&tokens)?, &self.macros);
        Ok(
            condition::evaluate(&tokens, directive.span).unwrap_or_else(|error| {
                self.report(error);
                self.parsed.incomplete = true;
                false
            }),
        )
    }

    fn message(&self, directive: &Token, args: &[Token]) -> String {
        let span = directive.span.to(args.last().unwrap_or(directive).span);
        format!(
            "#{}",
            shorten(&self.parsed.sources[span.file()].text()[span.range()])
        )
    }
}

fn starts_directive(token: &Token) -> bool {
    token.starts_line && token.is("#")
}

/// Keeps a message short, whatever text it quotes.
fn shorten(text: &str) -> String {
    text.chars().take(limits::WORD_LENGTH).collect()
}
