//! Script files: compiling them, and running their top-level statements.

use std::any::Any;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::{Rc, Weak};

use rhai::{AST, Dynamic, EvalAltResult, ImmutableString, Map, Scope};

use super::Outcome;
use super::class::Subclass;
use super::engine::with_parser_room;
use super::eval::{Frame, Program, lower};
use super::input::Held;
use super::library::File;
use super::realm::Realm;
use super::reload::{Reload, Rerun};
use super::store::Entry;
use super::value::Kind;
use super::vm::Runtime;
use crate::error::contain;
use crate::load::{Content, Role, Scripts};
use crate::script::{Argument, Sink, Token};
use crate::{Error, ErrorKind, Object, Result};

/// The variable that holds a `Script`'s result. No script can write its name.
pub(super) const RESULT: &str = "the result";

pub(super) struct Code {
    pub name: ImmutableString,
    pub file: Rc<File>,
    pub program: Program,
}

/// A class that a file's top-level statements made, and the methods that they gave it.
pub(super) struct Made {
    pub class: Weak<Subclass>,
    pub methods: Vec<rhai::Identifier>,
}

/// One run of a file.
pub(super) struct Unit {
    pub realm: Rc<Realm>,
    /// What the file put in each variable, by its path, if that was plain data or a function.
    pub notes: RefCell<BTreeMap<String, Option<Dynamic>>>,
    pub classes: RefCell<Vec<Made>>,
    /// The variables that were declared with a closure as their value.
    pub definitions: RefCell<BTreeSet<ImmutableString>>,
    pub rerun: RefCell<Option<Rerun>>,
}

/// Keeps a unit on the list of those whose top-level statements are running.
struct Loading<'a>(&'a Runtime, Option<Rc<Unit>>);

impl Drop for Loading<'_> {
    fn drop(&mut self) {
        self.0.loading.replace(self.1.take());
    }
}

impl Runtime {
    pub(super) fn keep(&self, value: Rc<dyn Any>) -> Object {
        let token = self.store.borrow_mut().insert(Entry::Loaded(value));
        Object::pinned(self.strong(), token)
    }

    pub(super) fn kept<T: 'static>(&self, token: Token) -> Result<Rc<T>> {
        let value = match self.store.borrow().get(token) {
            Some(Entry::Loaded(value)) => Rc::clone(value).downcast().ok(),
            _ => None,
        };
        value.ok_or_else(|| Error::of(ErrorKind::Gone, "the script's VM has closed"))
    }

    pub(super) fn parse(&self, name: &str, text: &str, role: Role) -> Result<Code> {
        let engine = self.engine()?;
        let mut known = Scope::new();
        if engine.strict_variables() {
            let names = self.globals.variables().into_iter().map(|it| it.0);
            let names = names.chain(
                self.library
                    .borrow()
                    .globals
                    .keys()
                    .cloned()
                    .collect::<Vec<_>>(),
            );
            known.extend(names.map(|it| (it, Dynamic::UNIT)));
        }
        let compile = || {
            self.code(
                &with_parser_room(|| engine.compile_with_scope(&known, text))??,
                name,
                role,
            )
        };
        contain(|| Ok(compile()))?.map_err(|error| self.catch(&error, Some(name)))
    }

    pub(super) fn code(&self, ast: &AST, name: &str, role: Role) -> Outcome<Code> {
        let file = Rc::clone(&self.realm_for(name, role).file);
        Ok(Code {
            program: with_parser_room(|| lower(ast, name, &file, &self.globals.file))??,
            name: name.into(),
            file,
        })
    }

    /// Makes the code's functions the ones that its file has.
    pub(super) fn activate(&self, code: &Rc<Code>) {
        let (file, functions) = (&code.file, &code.program.functions);
        let is_run = file.role == Role::Run;
        let was_active = file
            .active
            .replace(Rc::downgrade(code))
            .ptr_eq(&Rc::downgrade(code));
        if (is_run && functions.is_empty()) || (!is_run && was_active) {
            return;
        }
        self.outdate();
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

    pub(super) fn unit_for(&self, code: &Code) -> Rc<Unit> {
        let realm = match code.file.role {
            Role::Run | Role::Module => self.realm_for(&code.name, code.file.role),
            Role::Script | Role::Parameters => {
                crate::collect::when_due(self);
                let realm = Realm::new(Rc::clone(&code.file));
                self.candidates.add(&realm);
                realm
            }
        };
        Rc::new(Unit {
            realm,
            notes: RefCell::default(),
            classes: RefCell::default(),
            definitions: RefCell::default(),
            rerun: RefCell::default(),
        })
    }

    /// Runs top-level statements.
    pub(super) fn execute(&self, unit: &Rc<Unit>, code: &Rc<Code>) -> Outcome<()> {
        self.activate(code);
        let engine = self.engine()?;
        let _loading = Loading(self, self.loading.replace(Some(Rc::clone(unit))));
        let frame = Frame::new(self, &engine, &unit.realm, &code.name);
        let result = self.guarded(|_| frame.run_file(&code.program.statements));
        let value = result.or_else(|error| match *error {
            EvalAltResult::Exit(value, _) => Ok(value),
            _ => Err(error),
        })?;
        if matches!(code.file.role, Role::Script | Role::Parameters) {
            let name = RESULT.into();
            (unit.realm).insert(code.file.number(&name), self.declare(&name, value, false));
        }
        Ok(())
    }

    /// Runs a unit whose errors go to the host.
    pub(super) fn execute_for_host(&self, unit: &Rc<Unit>, code: &Rc<Code>) -> Result<()> {
        self.reset_counts();
        self.execute(unit, code)
            .map_err(|error| self.catch(&error, Some(&code.name)))
    }
}

fn no_bytecode() -> Error {
    Error::new(
        "Rhai scripts cannot be precompiled: this runtime runs their syntax trees, which Rhai cannot save",
    )
}

impl Scripts for Runtime {
    fn compile(&self, name: &str, content: Content<'_>, role: Role) -> Result<Object> {
        let _entered = self.enter();
        match content {
            Content::Source(source) => {
                let code = self.parse(name, source.text(name)?, role)?;
                Ok(self.keep(Rc::new(code)))
            }
            Content::Bytecode(_) => Err(no_bytecode()),
        }
    }

    fn bytecode_version(&self) -> Result<String> {
        Ok("Rhai".to_owned())
    }

    fn precompile(&self, _: &str, _: &crate::vm::SourceText) -> Result<Vec<u8>> {
        Err(no_bytecode())
    }

    fn new_unit(&self, code: Token, _: Role) -> Result<Object> {
        Ok(self.keep(self.unit_for(&*self.kept(code)?)))
    }

    fn run_unit(&self, unit: Token, code: Token) -> Result<()> {
        let _entered = self.enter();
        let (unit, code) = (self.kept::<Unit>(unit)?, self.kept(code)?);
        let result = self.execute_for_host(&unit, &code);
        unit.survey(&code);
        result
    }

    fn variable(&self, unit: Token, name: &str, result: &mut dyn Sink) -> Result<bool> {
        let _entered = self.enter();
        let unit = self.kept::<Unit>(unit)?;
        let value = match unit.realm.get(name)? {
            None => self.pointer_to(&unit.realm, name)?.map(Dynamic::from),
            value => value,
        };
        value.map_or(Ok(false), |value| {
            result.accept(Held::new(&value).input()).map(|()| true)
        })
    }

    fn set_variable(&self, unit: Token, name: &str, value: &dyn Argument) -> Result<()> {
        let _entered = self.enter();
        let value = self.make(|out| value.emit(out))?;
        self.kept::<Unit>(unit)?.realm.set(name, value)
    }

    fn result(&self, unit: Token, result: &mut dyn Sink) -> Result<()> {
        self.variable(unit, RESULT, result).map(drop)
    }

    fn parameters(&self, unit: Token, result: &mut dyn Sink) -> Result<()> {
        let _entered = self.enter();
        let realm = self.kept::<Unit>(unit)?.realm.clone();
        let value = realm
            .get(RESULT)?
            .filter(|it| !it.is_unit())
            .unwrap_or_else(|| {
                let is_type = |it: &Dynamic| matches!(Kind::of(it), Ok(Some(Kind::Type(_))));
                let values = realm.variables().into_iter();
                let values = values.filter_map(|(name, it)| Some((it.copy(&name).ok()?, name)));
                let fields = values.filter(|(value, name)| {
                    !(name == RESULT || name.starts_with('_') || value.is_fnptr() || is_type(value))
                });
                let fields = fields.map(|(value, name)| (name.as_str().into(), value));
                fields.collect::<Map>().into()
            });
        result.accept(Held::new(&value).input())
    }

    fn begin_reload(&self, old: Token, new: Token) -> Result<Object> {
        let _entered = self.enter();
        Ok(self.keep(Rc::new(Reload::begin(
            self,
            self.kept(old)?,
            self.kept(new)?,
        ))))
    }

    fn rerun(&self, reload: Token, unit: Token) -> Result<()> {
        let _entered = self.enter();
        self.kept::<Reload>(reload)?.rerun(self, self.kept(unit)?)
    }

    fn end_reload(&self, reload: Token, succeeded: bool) -> Result<()> {
        let _entered = self.enter();
        self.kept::<Reload>(reload)?.end(self, succeeded);
        Ok(())
    }
}
