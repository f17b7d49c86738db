//! Script files: compiling them, and running their top-level statements.

pub(super) mod import;
pub(super) mod outline;
#[cfg(feature = "reload")]
pub(super) mod reload;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use rhai::{AST, Dynamic, EvalAltResult, FnPtr, ImmutableString, Map};

use super::Outcome;
use super::engine::with_parser_room;
use super::eval::{Closure, Frame, Function, Program, lower};
use super::global_scope::{GlobalScope, SharedVariable};
use super::input::Held;
use super::library::File;
use super::registry::Entry;
use super::value::Kind;
use super::vm::Runtime;
use crate::backend::{Content, Event, RESULT, Role, Scripts};
use crate::binding::{Argument, Sink};
use crate::handle::Token;
use crate::sys::catch_panic;
use crate::{Error, ErrorKind, Object, Result};

/// One compiled version of a script file.
pub(super) struct Code {
    pub name: ImmutableString,
    pub file: Rc<File>,
    pub program: Program,
    /// For a file that can be reloaded, its functions and closures, in the order of its outline.
    pub functions: Vec<Rc<Function>>,
    /// For such a file, the indexes of the statements that are the last to declare their variable.
    last_declarations: HashSet<usize>,
}

/// What `vm::load` calls a scope: a [`GlobalScope`], and its state during a reload.
pub(super) struct Scope {
    pub globals: Rc<GlobalScope>,
    is_reloading: Cell<bool>,
    /// The variables that a reload has removed or shadowed. Closures may still hold them, so a
    /// variable is reused if its name is declared again.
    retired: RefCell<HashMap<ImmutableString, Rc<SharedVariable>>>,
}

impl Scope {
    pub fn retire(&self, name: &ImmutableString) {
        if let Some(variable) = self.globals.variable_named(name) {
            (self.retired.borrow_mut().entry(name.clone())).or_insert(variable);
            self.globals.remove(name);
        }
    }

    pub fn variable_to_reuse(&self, name: &ImmutableString) -> Rc<SharedVariable> {
        let retired = self.retired.borrow_mut().remove(name);
        let known = retired.or_else(|| self.globals.variable_named(name));
        known.unwrap_or_else(|| SharedVariable::new(Dynamic::UNIT))
    }
}

impl Runtime {
    pub(super) fn keep(&self, value: Rc<dyn Any>) -> Object {
        let token = self.registry.borrow_mut().insert(Entry::Loaded(value));
        Object::pinned(self.strong(), token)
    }

    pub(super) fn kept<T: 'static>(&self, token: Token) -> Result<Rc<T>> {
        let value = match self.registry.borrow().get(token) {
            Some(Entry::Loaded(value)) => Rc::clone(value).downcast().ok(),
            _ => None,
        };
        value.ok_or_else(|| Error::of(ErrorKind::Gone, "the script's VM has closed"))
    }

    pub(super) fn parse(&self, name: &str, text: &str, role: Role) -> Result<Code> {
        let engine = self.engine()?;
        let mut known = rhai::Scope::new();
        if engine.strict_variables() {
            let names = self.main.variables().into_iter().map(|it| it.0);
            let library = self.library.borrow();
            let names = names.chain(library.global_names.keys().cloned());
            known.extend(names.map(|it| (it, Dynamic::UNIT)));
        }
        let compile = || {
            let ast = with_parser_room(|| engine.compile_with_scope(&known, text))??;
            self.code(&ast, name, role)
        };
        catch_panic(|| Ok(compile()))?.map_err(|error| self.catch(&error, Some(name)))
    }

    pub(super) fn code(&self, ast: &AST, name: &str, role: Role) -> Outcome<Code> {
        let file = Rc::clone(&self.globals_for(name, role).file);
        Ok(Code {
            program: with_parser_room(|| lower(ast, name, &file, &self.main.file))??,
            name: name.into(),
            file,
            functions: Vec::new(),
            last_declarations: HashSet::new(),
        })
    }

    /// Makes this version's functions the current ones of its file.
    pub(super) fn activate(&self, code: &Rc<Code>) {
        let (file, functions) = (&code.file, &code.program.functions);
        let is_run = file.role == Role::Run;
        let previous = file.active.replace(Rc::downgrade(code));
        let was_active = previous.ptr_eq(&Rc::downgrade(code));
        if (is_run && functions.is_empty()) || (!is_run && was_active) {
            return;
        }
        self.invalidate_caches();
        file.change_functions(|all| {
            if !is_run {
                all.clear();
            }
            for new in functions {
                let same_name = all.entry(new.name.clone()).or_default();
                same_name.retain(|it| {
                    (it.params.len(), &it.this_type) != (new.params.len(), &new.this_type)
                });
                same_name.push(Rc::clone(new));
            }
        });
    }

    pub(super) fn scope_for(&self, code: &Code) -> Rc<Scope> {
        let globals = match code.file.role {
            Role::Run | Role::Module => self.globals_for(&code.name, code.file.role),
            Role::Script | Role::Parameters => {
                crate::vm::when_due(self);
                let globals = GlobalScope::new(Rc::clone(&code.file));
                self.candidates.add(&globals);
                globals
            }
        };
        Rc::new(Scope {
            globals,
            is_reloading: Cell::new(false),
            retired: RefCell::default(),
        })
    }

    /// Runs the top-level statement `only`, or with `None` all of them. Returns the last value, and
    /// whether the file has returned.
    pub(super) fn evaluate(
        &self,
        scope: &Rc<Scope>,
        code: &Code,
        only: Option<usize>,
    ) -> Outcome<(Dynamic, bool)> {
        let engine = self.engine()?;
        let is_last_declaration = only.is_some_and(|it| code.last_declarations.contains(&it));
        let is_reloading = scope.is_reloading.get();
        let rerunning = is_reloading.then(|| (Rc::clone(scope), is_last_declaration));
        let outer = self.rerunning.replace(rerunning);
        let frame = Frame::new(self, &engine, &scope.globals, &code.name);
        let result = self.guarded(|_| frame.run_file(&code.program.statements, only));
        self.rerunning.replace(outer);
        result.or_else(|error| match *error {
            EvalAltResult::Exit(value, _) => Ok((value, true)),
            _ => Err(error),
        })
    }

    /// Like [`evaluate`](Self::evaluate), but keeps the value as the file's result.
    pub(super) fn execute(
        &self,
        scope: &Rc<Scope>,
        code: &Code,
        only: Option<usize>,
    ) -> Outcome<bool> {
        let (value, has_returned) = self.evaluate(scope, code, only)?;
        let is_last = only.is_none_or(|it| it + 1 == code.program.len());
        if matches!(code.file.role, Role::Script | Role::Parameters) && (has_returned || is_last) {
            scope.globals.set(RESULT, value)?;
        }
        Ok(has_returned)
    }

    /// Runs all of a file's statements at once, for code that cannot be reloaded.
    pub(super) fn run_whole(&self, scope: &Rc<Scope>, code: &Rc<Code>) -> Outcome<()> {
        self.activate(code);
        self.execute(scope, code, None).map(drop)
    }

    /// Makes a top-level variable. During a reload it reuses the variable that closures already
    /// share.
    pub(super) fn declare(&self, name: &ImmutableString, value: Dynamic) -> Rc<SharedVariable> {
        let rerunning = self.rerunning.borrow().clone();
        match rerunning {
            Some((scope, true)) => {
                let variable = scope.variable_to_reuse(name);
                variable.replace(value);
                variable
            }
            _ => {
                rerunning.inspect(|it| it.0.retire(name));
                SharedVariable::new(value)
            }
        }
    }
}

fn no_bytecode() -> Error {
    Error::new(
        "Rhai scripts cannot be precompiled: this runtime runs their syntax trees, which Rhai cannot save",
    )
}

impl Scripts for Runtime {
    fn compile(
        &self,
        name: &str,
        content: Content<'_>,
        role: Role,
        _: bool,
    ) -> Result<(Object, Vec<Event>)> {
        let _entered = self.enter();
        match content {
            Content::Source(source) => {
                let mut code = self.parse(name, source.text(name)?, role)?;
                let has_result = matches!(role, Role::Script | Role::Parameters);
                let outline = with_parser_room(|| outline::outline(&code.program, has_result))?;
                code.functions = outline.functions;
                code.last_declarations = outline.declarations.into_values().collect();
                Ok((self.keep(Rc::new(code)), outline.events))
            }
            Content::Bytecode(_) => Err(no_bytecode()),
        }
    }

    fn bytecode_version(&self) -> Result<String> {
        Ok("Rhai".to_owned())
    }

    fn precompile(&self, _: &str, _: &crate::backend::SourceText) -> Result<Vec<u8>> {
        Err(no_bytecode())
    }

    fn new_scope(&self, code: Token, _: Role) -> Result<Object> {
        Ok(self.keep(self.scope_for(&*self.kept(code)?)))
    }

    fn begin_run(&self, scope: Token, code: Token, reload: Option<Token>) -> Result<()> {
        let (_entered, code) = (self.enter(), self.kept::<Code>(code)?);
        let scope = self.kept::<Scope>(scope)?;
        scope.is_reloading.set(reload.is_some());
        if reload.is_none() {
            self.activate(&code);
        }
        // An imported module counts towards the limits of the script that imports it.
        if reload.is_some() || code.file.role != Role::Module {
            self.reset_counts();
        }
        Ok(())
    }

    fn run_statement(&self, scope: Token, code: Token, index: usize) -> Result<bool> {
        let (_entered, code) = (self.enter(), self.kept::<Code>(code)?);
        (self.execute(&self.kept(scope)?, &code, Some(index)))
            .map_err(|error| self.catch(&error, Some(&code.name)))
    }

    fn end_run(&self, _: Token) -> Result<()> {
        self.state.report_near_misses();
        Ok(())
    }

    fn variable(&self, scope: Token, name: &str, result: &mut dyn Sink) -> Result<bool> {
        let _entered = self.enter();
        let scope = self.kept::<Scope>(scope)?;
        let value = match scope.globals.get(name)? {
            None => self.pointer_to(&scope.globals, name)?.map(Dynamic::from),
            value => value,
        };
        value.map_or(Ok(false), |value| {
            result.accept(Held::new(&value).input()).map(|()| true)
        })
    }

    fn function_names(&self, scope: Token) -> Result<Vec<String>> {
        let globals = &self.kept::<Scope>(scope)?.globals;
        let is_own = |value: &Dynamic| {
            let closure = value.read_lock::<FnPtr>().and_then(|it| Closure::of(&it));
            closure.is_some_and(|it| it.is_defined_in(globals))
        };
        let variables = globals.variables().into_iter();
        let closures = variables.filter(|it| it.0 != RESULT && it.1.inspect(is_own) == Some(true));
        let functions = globals.file.functions().into_keys();
        let named =
            functions.filter(|it| globals.file.has_function(it) && rhai::is_valid_identifier(it));
        Ok(named
            .chain(closures.map(|it| it.0))
            .map(String::from)
            .collect())
    }

    fn set_variable(&self, scope: Token, name: &str, value: &dyn Argument) -> Result<()> {
        let _entered = self.enter();
        let value = self.make(|out| value.emit(out))?;
        self.kept::<Scope>(scope)?.globals.set(name, value)
    }

    fn result(&self, scope: Token, result: &mut dyn Sink) -> Result<()> {
        match self.variable(scope, RESULT, result)? {
            true => Ok(()),
            false => result.accept(Held::new(&Dynamic::UNIT).input()),
        }
    }

    fn parameters(&self, scope: Token, result: &mut dyn Sink) -> Result<()> {
        let _entered = self.enter();
        let globals = self.kept::<Scope>(scope)?.globals.clone();
        let returned = globals.get(RESULT)?.filter(|it| !it.is_unit());
        let value = returned.unwrap_or_else(|| {
            let is_type = |it: &Dynamic| matches!(Kind::of(it), Ok(Some(Kind::Type(_))));
            let values = globals.variables().into_iter();
            let values = values.filter_map(|(name, it)| Some((it.copy(&name).ok()?, name)));
            let fields = values.filter(|(value, name)| {
                !(name == RESULT || name.starts_with('_') || value.is_fnptr() || is_type(value))
            });
            let fields = fields.map(|(value, name)| (name.as_str().into(), value));
            fields.collect::<Map>().into()
        });
        result.accept(Held::new(&value).input())
    }
}
