//! Modules: `import`, `export`, and names such as `game::Entity`.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use rhai::{Dynamic, EvalAltResult, Expr, FnCallExpr, ImmutableString, Namespace, Position};

use super::frame::{Frame, Invocation, Local, Run, Values, located};
use super::hand_off::constant_expr;
use super::tree::{Node, NodeKind, Variable};
use crate::rhai::Outcome;
use crate::rhai::global_scope::GlobalScope;
use crate::rhai::library::Module;
use crate::rhai::types::module::{Action, Path};

/// A variable that is passed with no copy, and its position among the arguments.
type LentArgument<'a> = (usize, RefMut<'a, Dynamic>);

pub(crate) struct Qualified {
    pub modules: Vec<ImmutableString>,
    pub name: ImmutableString,
    /// `None` for a variable.
    pub args: Option<Box<[Node]>>,
    /// The parsed expression without its arguments, for a host's module that only Rhai can look
    /// into.
    parsed: Expr,
    /// The installed item that the name last resolved to, and the generation that this is valid
    /// for.
    installed: RefCell<Option<(u64, Rc<Path>)>>,
}

impl Qualified {
    pub fn variable(parsed: &Expr, namespace: &Namespace, name: &ImmutableString) -> Self {
        Self {
            modules: namespace.path.iter().map(|it| it.name.clone()).collect(),
            name: name.clone(),
            args: None,
            parsed: parsed.clone(),
            installed: RefCell::default(),
        }
    }

    pub fn call(call: &FnCallExpr, args: Box<[Node]>) -> Self {
        let parsed = FnCallExpr {
            namespace: call.namespace.clone(),
            name: call.name.clone(),
            args: Default::default(),
            op_token: None,
            ..*call
        };
        let parsed = Expr::FnCall(parsed.into(), call.namespace.position());
        Self {
            args: Some(args),
            ..Self::variable(&parsed, &call.namespace, &call.name)
        }
    }

    pub fn is_call(&self) -> bool {
        self.args.is_some()
    }

    fn spelled(&self) -> String {
        format!("{}::{}", self.modules.join("::"), self.name)
    }
}

impl Frame<'_> {
    fn imported(&self, alias: &str) -> Option<Module> {
        let find = |all: &RefCell<Vec<(ImmutableString, Module)>>| {
            Some(all.borrow().iter().rfind(|it| it.0 == alias)?.1.clone())
        };
        // A function's own file comes before the blocks of a caller in another.
        let frames = || std::iter::successors(Some(self), |it| it.caller);
        let mut own = frames().filter(|it| Rc::ptr_eq(&it.globals.file, &self.globals.file));
        let in_blocks = self.vm.has_block_imports.get();
        (in_blocks
            .then(|| own.find_map(|it| find(&it.imports)))
            .flatten())
        .or_else(|| find(&self.globals.file.imports))
        .or_else(|| frames().find_map(|it| find(&it.imports)))
        .or_else(|| find(&self.vm.main.file.imports))
    }

    #[inline(never)]
    pub(crate) fn qualified(&self, name: &Qualified, position: Position) -> Run {
        let generation = self.vm.generation.get();
        let known = match &*name.installed.borrow() {
            Some((seen, path)) if *seen == generation => Some(Rc::clone(path)),
            _ => None,
        };
        match (known, &name.args) {
            (Some(path), Some(args)) => self.call_installed(&path, args, position),
            (Some(path), None) => Ok(self.read_installed(&path, position)?),
            (None, _) => self.resolve(name, position),
        }
    }

    fn resolve(&self, name: &Qualified, position: Position) -> Run {
        let (first, mut rest) = (&name.modules[0], &name.modules[1..]);
        let mut module = self.imported(first);
        if module.is_none() && first == "global" && rest.is_empty() && name.args.is_none() {
            let variable = self.globals.variable_named(&name.name);
            let missing = || EvalAltResult::ErrorVariableNotFound(name.spelled(), position);
            let value = variable.ok_or_else(missing)?.copy(&name.name);
            return Ok(located(value, position)?);
        }
        while let (Some(Module::File(globals)), [next, later @ ..]) = (&module, rest) {
            let imports = globals.file.imports.borrow().clone();
            let inner = imports.into_iter().rfind(|it| it.0 == *next);
            let missing = || EvalAltResult::ErrorModuleNotFound(name.modules.join("::"), position);
            (module, rest) = (Some(inner.ok_or_else(missing)?.1), later);
        }
        let prefix = match &module {
            Some(Module::File(globals)) => return self.in_file(globals, name, position),
            Some(Module::Host(_)) => return self.in_host_module(name, position),
            Some(Module::Installed(path)) => path,
            None => first,
        };
        let steps = [prefix].into_iter().chain(rest).chain([&name.name]);
        let path = Vec::from_iter(steps.map(ImmutableString::as_str)).join("::");
        let path = self.vm.library.borrow().paths.get(&path).cloned();
        let is_usable = |it: &Rc<Path>| match name.args {
            Some(_) => it.target.is_some(),
            None => it.value.is_some() || it.constant.is_some() || it.function().is_some(),
        };
        let Some(path) = path.filter(is_usable) else {
            let is_installed = self.vm.library.borrow().prefixes.contains(prefix.as_str());
            return match is_installed || module.is_some() {
                true => Err(self.not_in_module(name, position)?.into()),
                false => self.in_host_module(name, position),
            };
        };
        // An alias that some block imports can mean different modules at different times, so is not
        // cached.
        if !self.vm.block_aliases.borrow().contains(first) {
            name.installed
                .replace(Some((self.vm.generation.get(), Rc::clone(&path))));
        }
        match &name.args {
            Some(args) => self.call_installed(&path, args, position),
            None => Ok(self.read_installed(&path, position)?),
        }
    }

    fn not_in_module(&self, name: &Qualified, position: Position) -> Run<EvalAltResult> {
        let Some(args) = &name.args else {
            let name = name.spelled();
            return Ok(EvalAltResult::ErrorVariableNotFound(name, position));
        };
        let values = self.values(args)?;
        let types: Vec<_> = values.iter().map(|it| self.vm.type_of(it)).collect();
        let signature = format!("{} ({})", name.spelled(), types.join(", "));
        Ok(EvalAltResult::ErrorFunctionNotFound(signature, position))
    }

    fn in_file(&self, globals: &Rc<GlobalScope>, name: &Qualified, position: Position) -> Run {
        match &name.args {
            None if let Some(variable) = globals.exported(&name.name) => {
                Ok(located(variable.copy(&name.name), position)?)
            }
            Some(args)
                if let Some(function) = globals.file.function(&name.name, args.len(), None)
                    && !function.is_private =>
            {
                let invocation = Invocation::new(&function, globals, position);
                Ok(self.invoke(invocation, None, &mut self.values(args)?)?)
            }
            _ => Err(self.not_in_module(name, position)?.into()),
        }
    }

    fn in_host_module(&self, name: &Qualified, position: Position) -> Run {
        let (Some(args), Expr::FnCall(call, _)) = (&name.args, &name.parsed) else {
            return Ok(self.hand_off(None, &name.parsed)?.flatten_clone());
        };
        // The function may change a variable that is its first argument.
        let variable = match args.first().map(|it| &it.kind) {
            Some(NodeKind::Variable(variable)) => {
                self.place(variable).map(|it| (it, &variable.name))
            }
            _ => None,
        };
        let variable = variable.filter(|it| !it.0.is_captured());
        let values = self.values(&args[usize::from(variable.is_some())..])?;
        let mut call = call.clone();
        call.args
            .extend(variable.is_some().then_some(Expr::ThisPtr(position)));
        call.args
            .extend(values.into_iter().map(|it| constant_expr(it, position)));
        let call = Expr::FnCall(call, position);
        let result = match variable {
            Some((place, name)) => place.with(name, |it| self.hand_off(Some(it), &call)),
            None => self.hand_off(None, &call),
        };
        Ok(result?.flatten())
    }

    pub(crate) fn read_installed(&self, path: &Path, position: Position) -> Outcome {
        self.note_location("", position);
        located(self.vm.guarded(|vm| Ok(path.read(vm)?)), position)
    }

    #[inline]
    pub(crate) fn call_installed(&self, path: &Path, args: &[Node], position: Position) -> Run {
        let (mut values, mut lent) = self.values_lending(args)?;
        self.note_location("", position);
        let mut args = smallvec::SmallVec::<[_; 6]>::new();
        values.iter_mut().for_each(|it| args.push(it));
        if let Some((at, value)) = &mut lent {
            args.insert(*at, value);
        }
        let call = || located(self.vm.guarded(|vm| path.call(vm, &args)), position);
        Ok(match path.target {
            // These may suspend a task, or ask which line has called them.
            Some(Action::Wait(_) | Action::Start(_)) => self.waiting(position, call),
            target => {
                if let Some(Action::Traceback) = target {
                    self.vm.traceback.set(self.traceback(position));
                }
                call()
            }
        }?)
    }

    /// Evaluates the arguments of a native function, which only reads them. So one local array or
    /// map is lent in place of a copy, if no later argument can change it. That one is returned
    /// apart.
    #[inline(always)]
    fn values_lending(&self, args: &[Node]) -> Run<(Values, Option<LentArgument<'_>>)> {
        let is_inert =
            |it: &&Node| matches!(it.kind, NodeKind::Constant(_) | NodeKind::Variable(_));
        let container = |node: &Node| {
            let NodeKind::Variable(variable) = &node.kind else {
                return None;
            };
            let local = self.locals[variable.slot?].try_borrow_mut().ok()?;
            let found = RefMut::filter_map(local, |it| match it {
                Local::Value(it) if it.is_array() || it.is_map() || it.is_blob() => Some(it),
                _ => None,
            });
            found.ok()
        };
        let mut last_first = args.iter().rev().take_while(is_inert);
        let Some(after) = last_first.position(|it| container(it).is_some()) else {
            return Ok((self.values(args)?, None));
        };
        let at = args.len() - 1 - after;
        let mut values = self.values(&args[..at])?;
        values.extend(self.values(&args[at + 1..])?);
        // An earlier argument may have changed or captured the variable.
        let lent = container(&args[at]);
        if lent.is_none() {
            values.insert(at, self.value(&args[at])?);
        }
        Ok((values, lent.map(|it| (at, it))))
    }

    /// Runs a call that may suspend the task. Records its line, and marks the running functions as
    /// waiting.
    #[inline(never)]
    fn waiting(&self, position: Position, call: impl FnOnce() -> Outcome) -> Outcome {
        let frames = || std::iter::successors(Some(self), |it| it.caller);
        let counts = || frames().filter_map(|it| Some(&it.function?.waiting_calls));
        self.set_location(position);
        counts().for_each(|it| it.set(it.get() + 1));
        let result = call();
        counts().for_each(|it| it.set(it.get() - 1));
        result
    }

    #[inline(never)]
    pub(crate) fn import(&self, path: &Node, alias: &ImmutableString, is_top_level: bool) -> Run {
        let value = self.value(path)?;
        let name = value.read_lock::<ImmutableString>().map(|it| it.clone());
        let name = name.ok_or_else(|| self.mismatch("string", &value, path.position))?;
        let module = located(self.find_module(&name, path.position), path.position)?;
        if is_top_level {
            // Every instance of a `Script` repeats the same import, which must not invalidate the
            // caches.
            if self.globals.file.import(alias, module) {
                self.vm.invalidate_caches();
            }
            return Ok(Dynamic::UNIT);
        }
        if self.vm.block_aliases.borrow_mut().insert(alias.clone()) {
            self.vm.has_block_imports.set(true);
            self.vm.invalidate_caches();
        }
        self.imports.borrow_mut().push((alias.clone(), module));
        Ok(Dynamic::UNIT)
    }

    #[inline(never)]
    pub(crate) fn export(&self, variable: &Variable, alias: &ImmutableString) -> Run {
        let number = variable
            .top_level
            .filter(|&it| self.globals.variable(it).is_some());
        let missing =
            || EvalAltResult::ErrorVariableNotFound(variable.name.to_string(), variable.position);
        let number = number.ok_or_else(missing)?;
        self.globals.file.export(alias.clone(), number);
        Ok(Dynamic::UNIT)
    }
}
