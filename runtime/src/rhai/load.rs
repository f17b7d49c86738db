//! Script files: compiling them, and running their top-level statements.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use rhai::{
    AST, Caches, Dynamic, EvalAltResult, EvalContext, GlobalRuntimeState, ImmutableString, Map,
    Module, Position, Scope, Shared, Stmt,
};

use super::Outcome;
use super::bound::Binding;
use super::class::Subclass;
use super::engine::with_parser_room;
use super::frame::descend;
use super::input::Held;
use super::node::{Node, Place};
use super::realm::{Realm, entry, free_if_unreachable};
use super::reload::{Reload, Rerun};
use super::rewrite::Rewritten;
use super::store::Entry;
use super::syntax::node_expr;
use super::value::Kind;
use super::variables::{Names, Outline, find};
use super::vm::Runtime;
use crate::error::contain;
use crate::load::{Content, Role, Scripts};
use crate::script::{Argument, Sink, Token};
use crate::{Error, ErrorKind, Object, Result};

/// The variable that holds a `Script`'s result. No script can write its name.
pub(super) const RESULT: &str = "the result";

pub(super) struct Code {
    pub name: ImmutableString,
    pub role: Role,
    pub outline: Outline,
    pub rewritten: Rewritten,
}

/// A class that a file's top-level statements made, and the methods that they gave it.
pub(super) struct Made {
    pub class: Weak<Subclass>,
    pub methods: Vec<rhai::Identifier>,
}

/// One run of a file.
#[derive(Default)]
pub(super) struct Unit {
    pub realm: Realm,
    pub file: usize,
    /// What the file put in each variable, by its path, if that was plain data or a function.
    pub notes: RefCell<BTreeMap<String, Option<Dynamic>>>,
    pub classes: RefCell<Vec<Made>>,
    /// The variables that were declared with a closure as their value.
    pub definitions: RefCell<Names>,
    pub rerun: RefCell<Option<Rerun>>,
    /// For a module, what it exports, with the cells of its variables.
    pub module: Cell<Option<Module>>,
}

/// Keeps a unit on the list of those whose top-level statements are running.
struct Loading<'a>(&'a Runtime, Option<Rc<Unit>>);

impl Drop for Loading<'_> {
    fn drop(&mut self) {
        self.0.loading.replace(self.1.take());
    }
}

impl Runtime {
    pub(super) fn globals(&self) -> Realm {
        self.library.borrow().main().realm.clone()
    }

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
        // Only names are given, or the optimizer would copy constants into the code for good.
        let mut known = Scope::new();
        if engine.strict_variables() {
            known.extend(
                self.globals()
                    .cells()
                    .into_keys()
                    .map(|it| (it, Dynamic::UNIT)),
            );
        }
        let compile = || {
            self.code(
                &with_parser_room(|| engine.compile_with_scope(&known, text))?,
                name,
                role,
            )
        };
        contain(|| Ok(compile()))?.map_err(|error| self.catch(&error, Some(name)))
    }

    pub(super) fn code(&self, ast: &AST, name: &str, role: Role) -> Outcome<Code> {
        let file = self.library.borrow_mut().file_for(name, role);
        let is_script = matches!(role, Role::Script | Role::Parameters);
        let mut outline = with_parser_room(|| Outline::new(ast, file, is_script));
        match role {
            // A closure of an earlier run may assign what it has captured.
            Role::Run => {
                let captured = &mut self.library.borrow_mut().captured;
                captured.extend(outline.top.captured.iter().cloned());
                outline.tight.extend(captured.iter().cloned());
            }
            _ => outline.tight.extend(outline.declared.iter().cloned()),
        }
        let place = Place {
            name: name.into(),
            file,
            is_script,
        };
        Ok(Code {
            rewritten: self.rewrite(ast, &place, &outline)?,
            name: place.name,
            role,
            outline,
        })
    }

    /// Makes the code's functions the ones that its file has.
    pub(super) fn activate(&self, code: &Rc<Code>) {
        let (mut library, functions) = (self.library.borrow_mut(), &code.rewritten.functions);
        let file = &mut library.files[code.outline.file];
        if code.role != Role::Run {
            if file.active.ptr_eq(&Rc::downgrade(code)) {
                return;
            }
            let mut module = Module::new();
            module.set_id(code.name.clone());
            for function in functions {
                module.set_script_fn(Shared::clone(function));
            }
            (file.functions, file.active) = (Some(module.into()), Rc::downgrade(code));
        }
        if code.outline.is_script {
            // Old closures may still be held.
            file.bodies
                .retain(|name, _| !rhai::is_valid_identifier(name));
            file.bodies.extend(code.rewritten.bodies.clone());
            return library.outdate();
        }
        for function in functions {
            // A closure can be called from anywhere, long after its file has run.
            if code.role == Role::Run || !rhai::is_valid_identifier(&function.name) {
                library.add_function(Shared::clone(function));
            }
        }
    }

    pub(super) fn unit_for(&self, code: &Code) -> Rc<Unit> {
        let file = code.outline.file;
        let realm = match code.role {
            Role::Run | Role::Module => self.library.borrow().files[file].realm.clone(),
            Role::Script | Role::Parameters => self.new_realm(),
        };
        Rc::new(Unit {
            realm,
            file,
            ..Unit::default()
        })
    }

    /// Runs top-level statements. A module gets the state of the `import` that asked for it.
    pub(super) fn execute(
        &self,
        unit: &Rc<Unit>,
        code: &Rc<Code>,
        importer: Option<&mut GlobalRuntimeState>,
    ) -> Outcome<()> {
        self.activate(code);
        let engine = self.engine()?;
        let mut own = None;
        let global = importer.unwrap_or_else(|| own.insert(self.new_global(&engine)));
        let _loading = Loading(self, self.loading.replace(Some(Rc::clone(unit))));
        let outer = self
            .library
            .borrow()
            .visit(global, unit.file, Some(&unit.realm))?;
        let result = contain(|| {
            Ok(descend(|| match code.role {
                Role::Module => self.evaluate_module(unit, code, global),
                _ => self.evaluate(unit, code, global),
            }))
        });
        outer.restore(global);
        // The importer may be about to call the module's closures.
        global.lib[..2].clone_from_slice(&self.library.borrow().modules());
        result?
    }

    fn evaluate(&self, unit: &Unit, code: &Code, global: &mut GlobalRuntimeState) -> Outcome<()> {
        let (outline, mut scope) = (&code.outline, Scope::new());
        let mut names = outline.top.free.clone();
        if outline.top.is_open {
            names.extend(self.globals().cells().into_keys());
            names.extend(unit.realm.cells().into_keys());
        }
        for name in names {
            if let Some(cell) = find(&unit.realm, &name, &outline.assigned)? {
                let is_tight = outline.top.is_open || outline.tight.contains(&name);
                scope.push_dynamic(name, entry(cell, is_tight));
            }
        }
        global.source = Some(code.name.clone());
        let (engine, mut caches) = (self.engine()?, Caches::new());
        let mut context = EvalContext::new(&engine, global, &mut caches, &mut scope, None);
        #[expect(deprecated, reason = "Rhai marks its volatile API so")]
        let result = context.eval_expression_tree_raw(&(&code.rewritten.statements).into(), false);
        if outline.top.is_open {
            // Only what `eval` declared is not in a cell yet.
            for (name, is_constant, value) in scope.clone_visible().iter_raw() {
                if !value.is_shared() {
                    let value = value.clone();
                    let value = if is_constant {
                        value.into_read_only()
                    } else {
                        value
                    };
                    unit.realm.insert(name.into(), value.into_shared());
                }
            }
        }
        let value = result.or_else(|error| match *error {
            EvalAltResult::Return(value, _) | EvalAltResult::Exit(value, _) => Ok(value),
            _ => Err(error),
        })?;
        if outline.is_script {
            _ = self.declare(&unit.realm, &RESULT.into(), value.flatten(), false);
        }
        Ok(())
    }

    fn evaluate_module(
        &self,
        unit: &Unit,
        code: &Code,
        global: &mut GlobalRuntimeState,
    ) -> Outcome<()> {
        let prelude = Stmt::Expr(node_expr(Node::Prelude(unit.file), [], Position::NONE).into());
        let mut statements = vec![prelude];
        if let rhai::Expr::Stmt(block) = &code.rewritten.statements {
            statements.extend(block.statements().iter().cloned());
        }
        let functions = self.library.borrow().files[unit.file].functions.clone();
        let mut ast = AST::new(statements, functions.unwrap_or_default());
        ast.set_source(code.name.clone());
        let module =
            Module::eval_ast_as_new_raw(&*self.engine()?, &mut Scope::new(), global, &ast)?;
        unit.module.set(Some(module));
        Ok(())
    }

    /// Runs a unit whose errors go to the host.
    pub(super) fn execute_for_host(&self, unit: &Rc<Unit>, code: &Rc<Code>) -> Result<()> {
        self.execute(unit, code, None)
            .map_err(|error| self.catch(&error, Some(&code.name)))
    }
}

impl Unit {
    /// What `import` gives. A variable that no closure can change is exported as its value, since
    /// Rhai would lock a cell during a call on it.
    pub fn exports(&self, code: &Code) -> Module {
        let mut module = self.module.take().unwrap_or_default();
        let fixed = module
            .iter_var()
            .filter(|it| !code.outline.top.captured.contains(it.0));
        let fixed: Vec<_> = fixed
            .map(|it| (it.0.to_owned(), it.1.flatten_clone()))
            .collect();
        for (name, value) in fixed {
            module.set_var(name, value);
        }
        module.build_index();
        module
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
            Content::Text(text) => Ok(self.keep(Rc::new(self.parse(name, text, role)?))),
            Content::Bytecode(_) => Err(no_bytecode()),
        }
    }

    fn bytecode_version(&self) -> Result<String> {
        Ok("Rhai".to_owned())
    }

    fn precompile(&self, _: &str, _: &str) -> Result<Vec<u8>> {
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
        let value = unit.realm.get(name)?.or_else(|| {
            let (realm, file, name) = (unit.realm.clone(), unit.file, name.into());
            let pointer = self
                .library
                .borrow()
                .pointer(Binding { realm, file, name }, false);
            pointer.map(Dynamic::from)
        });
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
                let cells = realm.cells().into_iter();
                let fields = cells.filter(|(name, cell)| {
                    !(name == RESULT || name.starts_with('_') || cell.is_fnptr() || is_type(cell))
                });
                let fields =
                    fields.map(|(name, cell)| (name.as_str().into(), cell.flatten_clone()));
                fields.collect::<Map>().into()
            });
        result.accept(Held::new(&value).input())
    }

    fn discard(&self, unit: Token) {
        if let Ok(unit) = self.kept::<Unit>(unit) {
            free_if_unreachable(&unit.realm);
        }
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
