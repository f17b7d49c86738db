//! Tokens to declarations: nests the statements that the grammar reads, and goes on after errors.

mod build;
mod declarator;
mod expr;
mod habit;
mod repair;
mod shape;
mod statement;
mod types;
mod window;

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::ast::{Decl, DeclKind, Keyword};
use crate::lexer::{Kind, Token};
use crate::preprocess::Output;
use crate::{Diagnostic, Parsed, Span, limits};
use build::Statement;
use declarator::{Declarator, Head};
use repair::Repair;
use shape::Shapes;
use statement::Rule;

/// Repairs try many edits, so they stop once failed statements have had this many tokens.
const REPAIR_TOKENS: usize = 20_000;

/// Identifies a declaration by its place, its enclosing modules and its tokens.
pub(crate) type Fingerprint = (Span, u64);

struct Parser<'a> {
    tokens: &'a [Token],
    at: usize,
    parsed: &'a mut Parsed,
    seen: &'a mut HashSet<Fingerprint>,
    /// The names of the open bodies.
    scope: Vec<String>,
    /// The count of `}` less the count of `{`.
    surplus_closers: isize,
    /// The first `{` whose `}` is indented differently: the likely one, if a `}` is missing.
    misaligned: Option<Span>,
    /// Whether running out of tokens has been explained already.
    end_explained: bool,
    skipped: usize,
    failed_tokens: usize,
    shapes: Shapes,
}

pub(crate) fn run(
    input: &Output,
    seen: &mut HashSet<Fingerprint>,
    parsed: &mut Parsed,
) -> Vec<Decl> {
    let count = |mark| input.tokens.iter().filter(|it| it.is(mark)).count() as isize;
    let mut parser = Parser {
        tokens: &input.tokens,
        at: 0,
        parsed,
        seen,
        scope: Vec::new(),
        surplus_closers: count("}") - count("{"),
        misaligned: None,
        end_explained: input.cut_short,
        skipped: 0,
        failed_tokens: 0,
        shapes: Shapes::default(),
    };
    let mut decls = parser.statements(Rule::in_module);
    while let Some(stray) = parser.tokens.get(parser.at) {
        parser.report(Diagnostic::error(stray.span, "this `}` closes nothing"));
        parser.parsed.incomplete = true;
        parser.at += 1;
        decls.extend(parser.statements(Rule::in_module));
    }
    decls
}

impl Parser<'_> {
    fn report(&mut self, diagnostic: Diagnostic) {
        self.parsed.diagnostics.push(diagnostic);
    }

    fn abandon(&mut self) {
        self.at = self.tokens.len();
        self.end_explained = true;
        self.parsed.incomplete = true;
        self.skipped += 1;
    }

    /// Reads up to a `}` or the end.
    fn statements(&mut self, mut rule: Rule) -> Vec<Decl> {
        let (mut decls, opening) = (Vec::new(), self.at);
        while let Some(first) = self.tokens.get(self.at).filter(|it| !it.is("}")) {
            let (start, known) = (self.at, decls.len());
            // In an enum, a `;` ends the entries, and members follow.
            if rule == Rule::in_enum && self.tokens[start - 1].is(";") {
                if self.starts_entry() {
                    let message = "entries are separated by `,`, not `;`";
                    self.report(Diagnostic::error(self.tokens[start - 1].span, message));
                } else if self.surplus_closers < 0
                    && first.starts_line
                    && self.indent(first.span) <= self.indent(self.tokens[opening - 1].span)
                {
                    break;
                } else {
                    rule = Rule::in_type;
                }
            }
            if self.parsed.diagnostics.is_full() {
                self.abandon();
            } else if first.is(";") {
                self.at += 1;
            } else if rule == Rule::in_enum && self.surplus_closers < 0 && self.leaves_enum() {
                break;
            } else {
                match self.statement(rule) {
                    Some(Statement::Decls(new)) => decls.extend(new),
                    Some(Statement::Open(head)) => self.definition(*head, rule, &mut decls),
                    Some(Statement::End(_)) | None => {}
                }
            }
            let is_module = |it: &Decl| matches!(it.kind, DeclKind::Module(_));
            if rule == Rule::in_module
                && decls.get(known).is_some_and(|it| !is_module(it))
                && self.is_repeat(start)
            {
                decls.truncate(known);
            }
        }
        decls
    }

    /// An enum that lacks its `}` would otherwise make an error of every later statement.
    fn leaves_enum(&self) -> bool {
        statement::is_reserved(&self.tokens[self.at].text)
    }

    /// Whether what comes next is a name with no type before it.
    fn starts_entry(&self) -> bool {
        matches!(&self.tokens[self.at..], [name, next, ..]
            if name.kind == Kind::Word && matches!(&*next.text, "," | ";" | "}" | "=" | "("))
    }

    /// Whether the same text was read in the same module before. ROS 2 and others include a file
    /// twice without any guard.
    fn is_repeat(&mut self, start: usize) -> bool {
        let mut hasher = DefaultHasher::new();
        self.scope.hash(&mut hasher);
        self.tokens[start..self.at]
            .iter()
            .for_each(|token| token.text.hash(&mut hasher));
        !self.seen.insert((self.tokens[start].span, hasher.finish()))
    }

    /// Reads one statement; `None` when it had to be skipped.
    fn statement(&mut self, rule: Rule) -> Option<Statement> {
        let all = self.tokens;
        let (tokens, excess) = window::window(&all[self.at..], rule == Rule::in_enum);
        if let Some(error) = excess {
            self.report(error);
            self.skip(tokens);
            return None;
        }
        let success = (self.shapes.read(rule, tokens))
            .map_or_else(|it| self.recover(rule, tokens, &it), Some)?;
        success
            .diagnostics
            .into_iter()
            .for_each(|it| self.report(it));
        self.at += success.len;
        Some(success.statement)
    }

    fn recover(
        &mut self,
        rule: Rule,
        tokens: &[Token],
        failure: &statement::Failure,
    ) -> Option<statement::Success> {
        let previous = self.tokens[..self.at].last();
        let repair = Repair {
            rule,
            tokens,
            previous,
            lacks_open_brace: self.surplus_closers > 0,
        };
        let explained = tokens
            .iter()
            .take(failure.at + 2)
            .any(|it| it.follows_damage)
            || (self.end_explained && failure.at == tokens.len());
        self.failed_tokens += tokens.len();
        if !explained
            && self.failed_tokens <= REPAIR_TOKENS
            && let Some((success, error)) = repair.run(failure)
        {
            if matches!(success.statement, Statement::Open(_)) && !tokens[success.len - 1].is("{") {
                self.surplus_closers -= 1;
            }
            self.report(error);
            return Some(success);
        }
        if let Some(last) = self.tokens.last().filter(|_| !explained) {
            self.report(repair.give_up(failure, last.span.after()));
        }
        self.end_explained |= failure.at == tokens.len();
        self.skip(tokens);
        None
    }

    /// Passes over a bad statement. A body that it opens is still searched for syntax errors.
    fn skip(&mut self, tokens: &[Token]) {
        let start = self.at;
        let last = tokens.last();
        let closes = last.is_some_and(|it| it.is("}"));
        self.at += tokens.len() - usize::from(closes);
        self.skipped += 1;
        if last.is_some_and(|it| it.is("{")) {
            let has = |word| tokens.iter().any(|it| it.is(word));
            if has("enum") || has("bitmask") {
                self.body(Rule::in_enum, "");
            } else if ["module", "struct", "union", "interface", "class"]
                .into_iter()
                .any(has)
            {
                self.body(Rule::in_module, "");
            } else {
                self.skip_body();
            }
            let declarator = self.tokens.get(self.at + 1).is_some_and(|it| it.is(";"));
            self.at += usize::from(declarator && self.tokens[self.at].kind == Kind::Word);
        }
        self.forget(start);
    }

    fn skip_body(&mut self) {
        let mut depth = 1;
        while let Some(token) = self.tokens.get(self.at).filter(|_| depth > 0) {
            depth += i32::from(token.is("{")) - i32::from(token.is("}"));
            self.at += 1;
        }
    }

    /// Records that the words from `start` on may have declared something.
    fn forget(&mut self, start: usize) {
        for token in self.tokens[start..self.at]
            .iter()
            .filter(|it| it.kind == Kind::Word)
        {
            self.parsed
                .skipped_names
                .insert(build::unescape(&token.text).to_owned());
        }
    }

    /// Reads the body and the end of a declaration whose head has been read.
    fn definition(&mut self, mut head: Head, outer: Rule, decls: &mut Vec<Decl>) {
        let (start, skipped) = (self.at, self.skipped);
        let name = head.decl.name.text.clone();
        match &mut head.decl.kind {
            DeclKind::Module(body) => *body = self.body(Rule::in_module, &name),
            DeclKind::Type(it) => {
                let listed = matches!(it.keyword, Keyword::Enum | Keyword::Bitmask);
                it.body
                    .extend(self.body(if listed { Rule::in_enum } else { Rule::in_type }, &name));
                it.damaged = self.skipped > skipped;
            }
            DeclKind::Annotation => drop(self.body(Rule::in_type, &name)),
            DeclKind::Unsupported(_) => self.skip_body(),
            _ => {
                self.skip_body();
                self.forget(start);
            }
        }
        let declares =
            matches!(head.decl.kind, DeclKind::Type(_)) && (head.typedef || outer == Rule::in_type);
        let closed = self.tokens[self.at - 1].is("}");
        let end = closed.then(|| self.end(declares)).flatten();
        let mut errors = Vec::new();
        decls.extend(head.finish(end.unwrap_or_default(), &mut errors));
        errors.into_iter().for_each(|it| self.report(it));
    }

    fn end(&mut self, declares: bool) -> Option<Vec<Declarator>> {
        let close = &self.tokens[self.at - 1];
        let next = self.tokens.get(self.at);
        // Whatever starts the next line is a statement of its own, even a faulty one.
        if !declares && next.is_some_and(|it| it.starts_line && !it.is(";")) {
            self.report(Diagnostic::error(
                close.span.after(),
                "missing `;` after `}`",
            ));
            return None;
        }
        match self.statement(if declares {
            Rule::end_declaring
        } else {
            Rule::end_plain
        })? {
            Statement::End(declarators) => Some(declarators),
            _ => None,
        }
    }

    /// Reads from after a `{` to after its `}`.
    fn body(&mut self, rule: Rule, name: &str) -> Vec<Decl> {
        let open = self.tokens[self.at - 1].span;
        if self.scope.len() == limits::NESTING {
            let message = format!("this nests deeper than the limit of {}", limits::NESTING);
            self.report(Diagnostic::error(open, message));
            self.abandon();
            return Vec::new();
        }
        self.scope.push(name.to_owned());
        let decls = self.statements(rule);
        self.scope.pop();
        if let Some(close) = self.tokens.get(self.at).filter(|it| it.is("}")) {
            self.at += 1;
            if self.surplus_closers < 0 && self.indent(open) != self.indent(close.span) {
                self.misaligned.get_or_insert(open);
            }
        } else if !self.end_explained {
            let at_end = self.at == self.tokens.len();
            let span = self.misaligned.filter(|_| at_end).unwrap_or(open);
            self.report(Diagnostic::error(span, "this `{` is never closed").help("add `};`"));
            self.surplus_closers += 1;
            self.skipped += 1;
            self.end_explained = at_end;
            self.parsed.unbalanced |= at_end;
        }
        decls
    }

    fn indent(&self, span: Span) -> usize {
        let file = &self.parsed.sources[span.file()];
        let line = &file.text()[file.line_range(span.range().start)];
        line.bytes()
            .take(limits::WORD_LENGTH)
            .take_while(u8::is_ascii_whitespace)
            .count()
    }
}
