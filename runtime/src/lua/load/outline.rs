//! Finds a Lua file's top-level statements and its functions, and what each uses.
//!
//! Lua has compiled the text already, which also bounds how deeply it nests.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::tokens::{SourceToken, TokenKind, split};
use crate::backend::{Event, Place, RESULT, Recorder, Tag};
use crate::lua::ffi::IS_5_5;

/// Lua allows a function about 130,000 inner ones, and a statement can need three.
const MAX_STATEMENTS: usize = 30_000;
const OPERATORS: &str = "+ - * / // % ^ .. == ~= < <= > >= and or & | ~ << >>";
/// The library's functions that change their first argument.
const MUTATORS: [&str; 6] = ["setmetatable", "rawset", "insert", "remove", "sort", "move"];
/// Those that call a function which they are given, and do not keep it.
const CALLERS: [&str; 4] = ["pcall", "xpcall", "sort", "gsub"];

pub(crate) struct Statement {
    pub span: Range<usize>,
    /// The top-level locals that it declares, each with its unique name, such as `speed#1`.
    pub locals: Vec<(String, String)>,
    pub is_local_function: bool,
}

pub(crate) struct Function {
    /// From just after the `(` to just after the `end`.
    pub span: Range<usize>,
    pub body: Range<usize>,
    /// The lines of the `(` and of the `end`.
    pub lines: (usize, usize),
    /// What a method has in front of its parameters.
    pub implied: &'static str,
    /// How many functions it is in.
    pub depth: usize,
    /// The outer locals that it uses. A top-level one has its unique name.
    pub captures: BTreeMap<String, Option<String>>,
}

#[derive(Default)]
pub(crate) struct Outline {
    pub events: Vec<Event>,
    pub statements: Vec<Statement>,
    pub functions: Vec<Function>,
    /// Where `<const>` is written.
    pub constants: Vec<Range<usize>>,
}

impl Outline {
    /// The line on which each function ends.
    pub fn last_lines(&self) -> Vec<u64> {
        self.functions.iter().map(|it| it.lines.1 as u64).collect()
    }
}

/// Parses a file. The statements from number `joined_from` on count as one statement.
pub(crate) fn outline(text: &[u8], joined_from: usize) -> Outline {
    let mut parser = Parser {
        text,
        tokens: split(text),
        must_join_from: usize::MAX,
        ..Parser::default()
    };
    parser.file(joined_from.min(MAX_STATEMENTS));
    if parser.must_join_from < joined_from {
        return outline(text, parser.must_join_from);
    }
    parser.outline.events = parser.recorder.events;
    parser.outline
}

struct Local {
    name: String,
    /// For a top-level one, its unique name, with which a [`Place`] starts.
    root: Option<String>,
    /// How many functions it is in.
    depth: usize,
}

/// What an expression is, as far as it matters here.
#[derive(Clone)]
enum Expression {
    /// Its root is empty if it starts from something that is not a top-level variable.
    Place(Place),
    /// Something inside a place, by a key that is not constant.
    Inside(Place),
    Table,
    Function(usize),
    Text(String),
    Other,
}

#[derive(Default)]
struct Parser<'a> {
    text: &'a [u8],
    tokens: Vec<SourceToken>,
    at: usize,
    recorder: Recorder,
    outline: Outline,
    locals: Vec<Local>,
    /// How many top-level locals have had each name.
    declared: HashMap<String, usize>,
    /// The functions that have started and not ended.
    open: Vec<usize>,
    /// How many blocks and functions the current statement is in.
    blocks: usize,
    /// The first statement that cannot run apart from the later ones.
    must_join_from: usize,
}

fn joined(place: &[String], key: &str) -> Place {
    [place, &[key.to_owned()]].concat()
}

impl<'a> Parser<'a> {
    fn word(&self, ahead: usize) -> &'a [u8] {
        let token = self.tokens.get(self.at + ahead);
        token.map_or(b"", |it| &self.text[it.span.clone()])
    }

    fn token(&self) -> &SourceToken {
        &self.tokens[self.at]
    }

    fn last_end(&self) -> usize {
        self.tokens[self.at - 1].span.end
    }

    fn advance(&mut self) -> String {
        let word = self.word(0);
        if word != b";" {
            self.recorder.code(word);
        }
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        String::from_utf8_lossy(word).into_owned()
    }

    fn skip(&mut self, word: &str) -> bool {
        let is_there = self.word(0) == word.as_bytes();
        is_there.then(|| self.advance()).is_some()
    }

    fn is_block_end(&self) -> bool {
        matches!(self.word(0), b"" | b"end" | b"else" | b"elseif" | b"until")
    }

    fn file(&mut self, joined_from: usize) {
        while self.token().kind != TokenKind::End {
            if self.skip(";") {
                continue;
            }
            let (start, known) = (self.token().span.start, self.locals.len());
            let is_local_function = (self.word(0), self.word(1)) == (b"local", b"function");
            let is_joined = self.outline.statements.len() >= joined_from;
            self.recorder
                .start(Tag::Statement, self.token().line, Place::new());
            if is_joined {
                self.block();
            } else {
                self.statement();
            }
            self.recorder.end();
            let named = |it: &Local| Some((it.name.clone(), it.root.clone()?));
            self.outline.statements.push(Statement {
                span: start..self.last_end(),
                locals: self.locals[known..].iter().filter_map(named).collect(),
                is_local_function: is_local_function && !is_joined,
            });
        }
    }

    fn join_from(&mut self, statement: usize) {
        if self.blocks == 0 {
            self.must_join_from = self.must_join_from.min(statement);
        }
    }

    /// Runs `body` in a scope of its own.
    fn scoped(&mut self, body: impl FnOnce(&mut Self)) {
        let known = self.locals.len();
        self.blocks += 1;
        body(self);
        self.blocks -= 1;
        self.locals.truncate(known);
    }

    fn statements(&mut self) {
        while !self.is_block_end() {
            self.statement();
        }
    }

    fn block(&mut self) {
        self.scoped(Self::statements);
    }

    /// The place that a local will have once it is declared.
    fn new_local(&mut self, name: &str) -> Place {
        if self.blocks > 0 {
            return vec![String::new(), name.to_owned()];
        }
        let count = self.declared.entry(name.to_owned()).or_default();
        *count += 1;
        vec![format!("{name}#{count}")]
    }

    fn declare(&mut self, name: String, place: &Place) {
        let root = place.first().filter(|it| !it.is_empty()).cloned();
        let depth = self.open.len();
        self.locals.push(Local { name, root, depth });
    }

    fn variable(&mut self, name: String) -> Place {
        let Some(local) = self.locals.iter().rfind(|it| it.name == name) else {
            let has_own_globals = name != "_ENV" && self.locals.iter().any(|it| it.name == "_ENV");
            if !has_own_globals {
                return vec![name];
            }
            self.variable("_ENV".to_owned());
            return vec![String::new(), name];
        };
        for &function in &self.open[local.depth..] {
            (self.outline.functions[function].captures).insert(name.clone(), local.root.clone());
        }
        self.recorder.code(&local.root);
        let root = local.root.clone();
        root.map_or_else(|| vec![String::new(), name], |it| vec![it])
    }

    fn note(&mut self, tag: Tag, place: &Place) {
        if tag == Tag::Call || !place[0].is_empty() {
            self.recorder.note(tag, place.clone());
        }
    }

    fn assign(&mut self, target: &Expression, value: Option<&Expression>) {
        let (tag, place) = match (target, value) {
            (Expression::Place(place), _) if self.blocks > 0 => (Tag::AssignSometimes, place),
            (Expression::Place(place), Some(Expression::Table)) => (Tag::AssignContainer, place),
            (Expression::Place(place), _) => (Tag::Assign, place),
            (Expression::Inside(place), _) => (Tag::Change, place),
            _ => return,
        };
        self.note(tag, place);
    }

    fn statement(&mut self) {
        let is_global = self.word(0) == b"global"
            && IS_5_5
            && (self.tokens[self.at + 1].kind == TokenKind::Word
                || matches!(self.word(1), b"*" | b"<"));
        match self.word(0) {
            b";" | b"break" => drop(self.advance()),
            b"goto" => drop((self.advance(), self.advance())),
            b"::" => {
                self.join_from(0);
                drop((self.advance(), self.advance(), self.advance()));
            }
            b"if" | b"while" | b"do" => {
                while !self.skip("end") && self.token().kind != TokenKind::End {
                    if matches!(&*self.advance(), "if" | "elseif" | "while") {
                        self.expression(&Place::new());
                        self.advance();
                    }
                    self.block();
                }
            }
            b"repeat" => self.scoped(|this| {
                this.advance();
                this.statements();
                this.advance();
                this.expression(&Place::new());
            }),
            b"for" => self.scoped(|this| {
                let mut names = Vec::new();
                while matches!(&*this.advance(), "for" | ",") {
                    names.push(this.advance());
                }
                this.expressions(&[]);
                for name in names {
                    this.declare(name, &Place::new());
                }
                this.advance();
                this.statements();
                this.advance();
            }),
            b"function" => self.function_statement(),
            b"local" => self.declaration(true),
            _ if is_global => {
                self.join_from(self.outline.statements.len());
                self.declaration(false);
            }
            b"return" => {
                self.advance();
                let result = [Expression::Place(vec![RESULT.to_owned()])];
                // Only a `return` outside every function gives the file its result.
                let result = &result[..usize::from(self.open.is_empty())];
                let has_values = !self.is_block_end() && self.word(0) != b";";
                let values = has_values.then(|| self.expressions(result));
                let values = values.unwrap_or_default();
                result.iter().for_each(|it| self.assign(it, values.first()));
            }
            _ => {
                let mut targets = vec![self.suffixed(&Place::new())];
                while self.skip(",") {
                    targets.push(self.suffixed(&Place::new()));
                }
                if self.skip("=") {
                    let values = self.expressions(&targets);
                    (targets.iter().zip(0..)).for_each(|(it, at)| self.assign(it, values.get(at)));
                }
            }
        }
    }

    fn function_statement(&mut self) {
        self.advance();
        let name = self.advance();
        let (mut place, mut is_method) = (self.variable(name), false);
        while matches!(self.word(0), b"." | b":") {
            is_method = self.advance() == ":";
            place.push(self.advance());
        }
        self.function(&place, is_method);
        self.assign(&Expression::Place(place), None);
    }

    fn attribute(&mut self) {
        let start = self.token().span.start;
        if self.skip("<") {
            let (attribute, _) = (self.advance(), self.advance());
            match &*attribute {
                "const" => self.outline.constants.push(start..self.last_end()),
                _ => self.join_from(self.outline.statements.len()),
            }
        }
    }

    /// `local ...`, or Lua 5.5's `global ...`.
    fn declaration(&mut self, is_local: bool) {
        self.advance();
        let (is_function, mut names, mut targets) = (self.skip("function"), Vec::new(), Vec::new());
        self.attribute();
        while names.is_empty() || self.skip(",") {
            let name = self.advance();
            if name == "_ENV" {
                self.join_from(self.outline.statements.len());
            }
            let local = is_local.then(|| self.new_local(&name));
            let place = local.unwrap_or_else(|| vec![name.clone()]);
            names.push((name, place.clone()));
            targets.push(Expression::Place(place));
            self.attribute();
        }
        let values = self.skip("=").then(|| self.expressions(&targets));
        let values = values.unwrap_or_default();
        for (index, (name, place)) in names.into_iter().enumerate() {
            if is_local {
                self.recorder.code(&place[0]);
                self.declare(name, &place);
            }
            if is_function {
                self.function(&place, false);
            }
            self.assign(&targets[index], values.get(index));
        }
    }

    /// From the `(` on.
    fn function(&mut self, name: &Place, is_method: bool) -> usize {
        let index = self.outline.functions.len();
        let (line, start) = (self.token().line, self.token().span.end);
        let implied = match (is_method, self.word(1)) {
            (false, _) => "",
            (true, b")") => "self",
            (true, _) => "self, ",
        };
        self.outline.functions.push(Function {
            span: start..start,
            body: start..start,
            lines: (line, line),
            implied,
            depth: self.open.len(),
            captures: BTreeMap::new(),
        });
        self.recorder.start(Tag::Function, line, name.clone());
        self.recorder.code(is_method);
        self.open.push(index);
        self.scoped(|this| {
            if is_method {
                this.declare("self".to_owned(), &Place::new());
            }
            while !this.skip(")") && this.token().kind != TokenKind::End {
                let (kind, word) = (this.token().kind, this.advance());
                if kind == TokenKind::Word {
                    this.declare(word, &Place::new());
                }
            }
            let body = this.last_end();
            this.statements();
            let (end, function) = (this.token().clone(), &mut this.outline.functions[index]);
            (function.body, function.span.end) = (body..end.span.start, end.span.end);
            function.lines.1 = end.line;
            this.advance();
        });
        self.open.pop();
        self.recorder.end();
        index
    }

    /// Functions in the values are named after `targets`.
    fn expressions(&mut self, targets: &[Expression]) -> Vec<Expression> {
        let mut values = Vec::new();
        while values.is_empty() || self.skip(",") {
            values.push(match targets.get(values.len()) {
                Some(Expression::Place(name)) => self.expression(name),
                Some(Expression::Inside(name)) => self.expression(&joined(name, "[]")),
                _ => self.expression(&Place::new()),
            });
        }
        values
    }

    /// Precedence makes no difference here.
    fn expression(&mut self, name: &Place) -> Expression {
        let mut is_simple = true;
        loop {
            while matches!(self.word(0), b"not" | b"-" | b"#" | b"~") {
                self.advance();
                is_simple = false;
            }
            let operand = match (self.token().kind, self.word(0)) {
                (_, b"function") => {
                    self.advance();
                    Expression::Function(self.function(name, false))
                }
                (_, b"{") => self.table(name),
                (TokenKind::Text, _) => self.string(),
                (TokenKind::Number, _) | (_, b"nil" | b"true" | b"false" | b"...") => {
                    self.advance();
                    Expression::Other
                }
                _ => self.suffixed(name),
            };
            self.read(&operand);
            let word = self.word(0);
            if word.is_empty() || !OPERATORS.split(' ').any(|it| it.as_bytes() == word) {
                return match is_simple {
                    true => operand,
                    false => Expression::Other,
                };
            }
            self.advance();
            is_simple = false;
        }
    }

    fn read(&mut self, value: &Expression) {
        if let Expression::Place(place) = value {
            self.note(Tag::Read, place);
        }
    }

    fn string(&mut self) -> Expression {
        let text = self.advance();
        let quotes = ['"', '\''];
        let inner = || text.strip_prefix(quotes)?.strip_suffix(quotes);
        let plain = inner().filter(|it| !it.contains('\\'));
        plain.map_or(Expression::Other, |it| Expression::Text(it.to_owned()))
    }

    fn table(&mut self, name: &Place) -> Expression {
        self.advance();
        while !self.skip("}") && self.token().kind != TokenKind::End {
            let key = match (self.word(0), self.word(1)) {
                (b"," | b";", _) => {
                    self.at += 1;
                    self.recorder.code(b",");
                    continue;
                }
                (b"[", _) => {
                    self.advance();
                    let key = self.expression(&Place::new());
                    drop((self.advance(), self.advance()));
                    match key {
                        Expression::Text(key) => key,
                        _ => "[]".to_owned(),
                    }
                }
                (_, b"=") => (self.advance(), self.advance()).0,
                _ => "[]".to_owned(),
            };
            // Most elements of a large table are numbers, which need no name.
            let is_named = self.token().kind != TokenKind::Number;
            let name = is_named.then(|| joined(name, &key));
            self.expression(&name.unwrap_or_default());
        }
        Expression::Table
    }

    /// A name or a bracket, and the keys and calls after it. The result has not been noted as read.
    fn suffixed(&mut self, name: &Place) -> Expression {
        let mut value = if self.skip("(") {
            let inner = self.expression(name);
            self.advance();
            inner
        } else {
            let word = self.advance();
            Expression::Place(self.variable(word))
        };
        loop {
            let key = match self.word(0) {
                b"." | b":" => Expression::Text((self.advance(), self.advance()).1),
                b"[" => {
                    self.advance();
                    (self.expression(&Place::new()), self.advance()).0
                }
                word if matches!(word, b"(" | b"{") || self.token().kind == TokenKind::Text => {
                    value = self.call(&value, name);
                    continue;
                }
                _ => return value,
            };
            value = match (value, key) {
                (Expression::Place(place), Expression::Text(key)) => {
                    Expression::Place(joined(&place, &key))
                }
                (Expression::Place(place), _) => {
                    self.note(Tag::Read, &place);
                    Expression::Inside(place)
                }
                (Expression::Inside(place), _) => Expression::Inside(place),
                (_, Expression::Text(key)) => Expression::Place(vec![String::new(), key]),
                _ => Expression::Other,
            };
        }
    }

    /// From the arguments on. `name` is what the result will be assigned to, if anything.
    fn call(&mut self, callee: &Expression, name: &Place) -> Expression {
        self.read(callee);
        let last_word = String::from_utf8_lossy(&self.text[self.tokens[self.at - 1].span.clone()]);
        let callee = match callee {
            Expression::Place(place) => place.clone(),
            Expression::Function(index) => Recorder::function(*index),
            _ => vec![String::new(), last_word.into_owned()],
        };
        let name = if name.is_empty() { &callee } else { name };
        let mut args = Vec::new();
        if self.token().kind == TokenKind::Text {
            args.push(self.string());
        } else if self.skip("(") {
            while !self.skip(")") && self.token().kind != TokenKind::End {
                self.skip(",");
                let is_function = self.word(0) == b"function";
                let own = is_function.then(|| joined(name, "()"));
                args.push(self.expression(own.as_ref().unwrap_or(name)));
            }
        } else {
            args.push(self.table(name));
        }
        let called = callee.last().map_or("", String::as_str);
        let calls_back = CALLERS.contains(&called);
        let tag = if calls_back { Tag::Call } else { Tag::Pass };
        for arg in &args {
            match arg {
                Expression::Function(index) => self.recorder.note(tag, Recorder::function(*index)),
                Expression::Place(place) => self.note(tag, place),
                _ => {}
            }
        }
        self.note(Tag::Call, &callee);
        let is_library = callee.len() == 1 || callee[0] == "table";
        match (called, args.first()) {
            ("require", Some(Expression::Text(module))) => {
                Expression::Place(vec![format!("{module}#module")])
            }
            ("setmetatable", Some(Expression::Table)) => Expression::Table,
            (_, Some(Expression::Place(place) | Expression::Inside(place)))
                if is_library && MUTATORS.contains(&called) =>
            {
                self.note(Tag::Change, place);
                Expression::Other
            }
            _ => Expression::Other,
        }
    }
}
