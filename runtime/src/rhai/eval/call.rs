//! Calls by name: `f(x)`, and `x.f()` on one of Rhai's own values.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use rhai::{Dynamic, FnCallExpr, ImmutableString, Map, Position};
use smallvec::SmallVec;

use super::builtin::Builtin;
use super::closure::Callee;
use super::frame::{Exit, Frame, Invocation, Run, This, Values, located};
use super::tree::{Function, Keyword, Method, Node, NodeKind, Variable, Visibility};
use crate::rhai::global_scope::GlobalScope;
use crate::rhai::library::Module;
use crate::rhai::types::member::Name;
use crate::rhai::types::module::Path;
use crate::rhai::value::{Kind, NativeValue};
use crate::rhai::{Outcome, RawArgs};

/// The cached result of looking up a function by its name and number of arguments.
#[derive(Clone, Default)]
pub(crate) enum Found {
    #[default]
    Nothing,
    /// In the caller's own file.
    Own(Weak<Function>),
    /// In a script that the host ran.
    Main(Weak<Function>),
    /// Some overloads are for one type of `this` (`fn Type.name()`), so each call has to choose.
    Typed,
    /// A global, which nothing else can stand for here.
    Installed(Rc<Path>),
    /// A global, unless the arguments choose a function of the engine or a native method.
    Global(Rc<Path>),
}

pub(crate) struct Call {
    pub name: Name,
    pub args: Box<[Node]>,
    builtin: Builtin,
    /// For `f!()`, which gives the function the caller's variables.
    shares: Option<Visibility>,
    /// The last lookup, and the generation that it is valid for.
    found: RefCell<(u64, Found)>,
}

impl Call {
    pub fn new(call: &FnCallExpr, args: Box<[Node]>, visibility: Visibility) -> Self {
        Self {
            name: Name::new(call.name.clone()),
            args,
            builtin: Builtin::function(call),
            shares: call.capture_parent_scope.then_some(visibility),
            found: RefCell::default(),
        }
    }
}

/// A script function, and the global scope that it runs in.
pub(crate) type Bound = (Rc<Function>, Rc<GlobalScope>);

impl Frame<'_> {
    /// The scopes whose functions this code can call, the nearest first.
    fn global_scopes(&self) -> impl Iterator<Item = &Rc<GlobalScope>> {
        [self.globals, &self.vm.main].into_iter()
    }

    pub(crate) fn function_named(&self, name: &str, count: usize) -> Option<Bound> {
        (self.global_scopes())
            .find_map(|it| Some((it.file.function(name, count, None)?, Rc::clone(it))))
    }

    /// The nearest scope that has a function of this name, with any number of parameters.
    pub(crate) fn globals_defining(&self, name: &str) -> Option<&Rc<GlobalScope>> {
        self.global_scopes().find(|it| it.file.has_function(name))
    }

    /// The callable scopes and then the imported files, since importers see a file's typed methods.
    fn scopes_with_methods(&self) -> impl Iterator<Item = Rc<GlobalScope>> {
        let imports = self.all_imports().into_iter().rev();
        let imported = imports.filter_map(|it| match it.1 {
            Module::File(globals) => Some(globals),
            _ => None,
        });
        self.global_scopes().cloned().chain(imported)
    }

    #[cold]
    fn find(&self, name: &ImmutableString, count: usize, is_method: bool) -> Found {
        if is_method && self.scopes_with_methods().any(|it| it.file.has_typed(name)) {
            return Found::Typed;
        }
        match self.function_named(name, count) {
            Some((it, globals)) if Rc::ptr_eq(&globals, self.globals) => {
                Found::Own(Rc::downgrade(&it))
            }
            Some((it, _)) => Found::Main(Rc::downgrade(&it)),
            // The name is reserved, so an API's own `print` has an underscore.
            None if name == "print" && !is_method => {
                (self.global_function("print_")).map_or(Found::Nothing, Found::Installed)
            }
            None => match self.global_function(name) {
                Some(path) if is_method || self.has_rivals(name, &path) => Found::Global(path),
                path => path.map_or(Found::Nothing, Found::Installed),
            },
        }
    }

    #[inline(always)]
    fn found(&self, cache: &RefCell<(u64, Found)>, find: impl FnOnce() -> Found) -> Found {
        let generation = self.vm.generation.get();
        if cache.borrow().0 != generation {
            cache.replace((generation, find()));
        }
        cache.borrow().1.clone()
    }

    /// The script function that `found` stands for.
    #[inline(always)]
    fn function(&self, found: &Found) -> Option<(Rc<Function>, &Rc<GlobalScope>)> {
        match found {
            Found::Own(function) => Some((function.upgrade()?, self.globals)),
            Found::Main(function) => Some((function.upgrade()?, &self.vm.main)),
            _ => None,
        }
    }

    #[inline(never)]
    pub(crate) fn call(&self, call: &Call, position: Position) -> Run {
        let found = self.found(&call.found, || {
            self.find(&call.name.text, call.args.len(), false)
        });
        if let Some((function, globals)) = self.function(&found) {
            let mut args = self.values(&call.args)?;
            let mut invocation = Invocation::new(&function, globals, position);
            if let Some(visibility) = call.shares {
                invocation.inherited = self.visible(visibility);
            }
            return Ok(self.invoke(invocation, None, &mut args)?);
        }
        match found {
            Found::Installed(path) => self.call_installed(&path, &call.args, position),
            Found::Global(path) => self.call_global_or_engine(&path, call, position),
            _ => self.evaluate_and_call_engine(call, position),
        }
    }

    #[inline(never)]
    fn evaluate_and_call_engine(&self, call: &Call, position: Position) -> Run {
        let (variable, mut args) = self.arguments(call)?;
        self.call_engine(call, variable, &mut args, position)
    }

    /// Evaluates the arguments, except a first one that is a variable. That is returned apart.
    #[inline]
    fn arguments<'c>(&self, call: &'c Call) -> Run<(Option<&'c Variable>, Values)> {
        let variable = match call.args.first().map(|it| &it.kind) {
            Some(NodeKind::Variable(variable)) => Some(&**variable),
            _ => None,
        };
        let rest = &call.args[usize::from(variable.is_some())..];
        Ok((variable, self.values(rest)?))
    }

    #[inline(never)]
    fn call_global_or_engine(&self, global: &Path, call: &Call, position: Position) -> Run {
        let ((variable, mut args), rivals) = (self.arguments(call)?, (global, &call.builtin));
        let place = variable.and_then(|it| Some((self.place(it)?, it)));
        let (variable, is_preferred) = match place {
            Some((place, variable)) => {
                let ask = |it: &mut Dynamic| Ok(self.prefers_global(rivals, Some(it), &mut args));
                let answer = located(place.with(&variable.name, ask), position)?;
                (Some(variable), answer)
            }
            None => {
                self.complete(call, &mut args)?;
                (None, self.prefers_global(rivals, None, &mut args))
            }
        };
        if !is_preferred {
            match self.call_engine(call, variable, &mut args, position) {
                Err(Exit::Error(error)) if call.builtin.is_missing(&error) => {}
                result => return result,
            }
        }
        self.complete(call, &mut args)?;
        Ok(self.call_global(global, None, &mut args, position)?)
    }

    /// Adds the value of the variable that [`arguments`](Self::arguments) left out, if it is missing.
    fn complete(&self, call: &Call, args: &mut Values) -> Run<()> {
        if args.len() < call.args.len() {
            args.insert(0, self.value(&call.args[0])?);
        }
        Ok(())
    }

    /// Calls a function of the engine. Rhai treats `f(x, y)` as `x.f(y)`, so this may change the
    /// variable `x`.
    #[inline(always)]
    fn call_engine(
        &self,
        call: &Call,
        variable: Option<&Variable>,
        args: &mut Values,
        position: Position,
    ) -> Run {
        if let Some(variable) = variable {
            // Rhai passes a copy of a captured variable or a constant, so a callback can use it.
            let place = self.place(variable).filter(|it| !it.is_captured());
            let in_place =
                |first: &mut Dynamic| match first.is_read_only() || NativeValue::is_in(first) {
                    true => Ok(None),
                    false => {
                        let first = (first, self.depth_of(variable));
                        self.note_location(&call.builtin.name, position);
                        self.call_builtin(&call.builtin, Some(first), args, position)
                            .map(Some)
                    }
                };
            let result = place
                .map(|it| it.with(&variable.name, in_place))
                .transpose();
            if let Some((result, _)) = located(result, position)?.flatten() {
                return Ok(result);
            }
            self.complete(call, args)?;
        }
        self.note_location(&call.builtin.name, position);
        let (name, builtin) = (&call.name, &call.builtin);
        let called = match args.first().and_then(|it| Kind::of(it).ok()?) {
            Some(kind) => self.call_on_native(&kind, name, builtin, &mut args[1..], position)?,
            None => None,
        };
        let Some((result, replaced)) = called else {
            // For a native value there is no such function, and Rhai words the error.
            return Ok(self.call_builtin(builtin, None, args, position)?.0);
        };
        if let Some((variable, value)) = variable.zip(replaced) {
            self.overwrite(variable, value)?;
        }
        Ok(result)
    }

    /// Calls a function of the engine, with `this` before `args` if there is one.
    pub(crate) fn call_builtin(
        &self,
        builtin: &Builtin,
        this: This<'_>,
        args: &mut [Dynamic],
        position: Position,
    ) -> Outcome<(Dynamic, bool)> {
        let depth = this.as_ref().map_or(0, |it| it.1);
        let is_in_place = this.is_some();
        let mut all: SmallVec<[_; 4]> = this.map(|it| it.0).into_iter().chain(args).collect();
        let is_container = all.first().is_some_and(|it| it.is_array() || it.is_map());
        if !is_container {
            return self.call_or_expand(builtin, &mut all, is_in_place, position);
        }
        // The function may store any argument in the container, and a callback may store into its
        // elements.
        for arg in &all[1..] {
            located(self.check_storable(arg, depth + 1), position)?;
        }
        if let [list, comparer] = &mut all[..]
            && list.is_array()
            && matches!(
                builtin.name.as_str(),
                "sort" | "sort_by" | "order" | "order_by"
            )
            && !self.vm.state.has_foreign_bindings.get()
        {
            super::closure::bypass_relay(comparer);
        }
        let outer = self.vm.limits.element_depth.replace(depth + 1);
        let result = self.call_or_expand(builtin, &mut all, is_in_place, position);
        self.vm.limits.element_depth.set(outer);
        result
    }

    /// Calls a function of the engine. If no overload takes a view, tries again with a copy of its
    /// contents.
    #[inline]
    fn call_or_expand(
        &self,
        builtin: &Builtin,
        args: &mut RawArgs<'_>,
        is_place: bool,
        position: Position,
    ) -> Outcome<(Dynamic, bool)> {
        let mut result = builtin.call(self, args, is_place, position);
        if result.as_ref().is_err_and(|it| builtin.is_missing(it)) {
            let mut views = Vec::new();
            for (index, arg) in args.iter_mut().enumerate().skip(1) {
                let view = arg.is_variant().then(|| arg.clone());
                if self.vm.expand_view(arg)? {
                    views.extend(view.map(|it| (index, it)));
                }
            }
            if !views.is_empty() {
                match builtin.call(self, args, is_place, position) {
                    Err(error) if builtin.is_missing(&error) => {
                        views.into_iter().for_each(|(at, it)| *args[at] = it);
                    }
                    other => result = other,
                }
            }
        }
        if let (Ok((_, true)), Some(first)) = (&result, args.first()) {
            located(self.check_growth(first), position)?;
        }
        result
    }

    /// The script's `fn` that `this.method(..)` calls, if there is one.
    #[inline]
    pub(crate) fn script_method(
        &self,
        method: &Method,
        count: usize,
        this_types: impl FnOnce() -> [String; 2],
    ) -> Option<Bound> {
        let name = &method.name.text;
        match self.found(&method.found, || self.find(name, count, true)) {
            Found::Nothing => None,
            Found::Typed => {
                let typed = this_types().into_iter().find_map(|ty| {
                    let mut global_scopes = self.scopes_with_methods();
                    global_scopes
                        .find_map(|it| Some((it.file.function(name, count, Some(&ty))?, it)))
                });
                typed.or_else(|| self.function_named(name, count))
            }
            found => {
                (self.function(&found)).map(|(function, globals)| (function, Rc::clone(globals)))
            }
        }
    }

    /// The global that `this.method(..)` may call. It follows a call of
    /// [`script_method`](Self::script_method) that found nothing.
    #[inline]
    pub(crate) fn global_method(&self, method: &Method) -> Option<Rc<Path>> {
        match &method.found.borrow().1 {
            Found::Global(path) => Some(Rc::clone(path)),
            Found::Typed => self.global_function(&method.name.text),
            _ => None,
        }
    }

    /// Calls `this.method(args)` on one of Rhai's own values. Also returns whether `this` may have
    /// changed.
    pub(crate) fn call_method(
        &self,
        method: &Method,
        (this, depth): (&mut Dynamic, usize),
        args: &mut [Dynamic],
        position: Position,
    ) -> Outcome<(Dynamic, bool)> {
        if let Some(keyword) = method.keyword {
            let result = self.keyword_method(keyword, (this, depth), args, position)?;
            return Ok((result, true));
        }
        let entry = |map: &Map| Callee::of(map.get(method.name.text.as_str())?);
        let callee = this.read_lock::<Map>().as_deref().and_then(entry);
        if let Some(callee) = callee {
            let result = self.call_pointer(&callee, Some((this, depth)), args, position)?;
            return Ok((result, true));
        }
        let types = || [self.vm.type_of(this), String::new()];
        if let Some((function, globals)) = self.script_method(method, args.len(), types) {
            let invocation = Invocation::new(&function, &globals, position);
            return Ok((self.invoke(invocation, Some((this, depth)), args)?, true));
        }
        self.note_location(&method.builtin.name, position);
        let builtin = &method.builtin;
        let Some(global) = self.global_method(method) else {
            return self.call_builtin(builtin, Some((this, depth)), args, position);
        };
        if !self.prefers_global((&global, builtin), Some(this), args) {
            match self.call_builtin(builtin, Some((this, depth)), args, position) {
                Err(error) if builtin.is_missing(&error) => {}
                result => return result,
            }
        }
        Ok((
            self.call_global(&global, Some(this), args, position)?,
            false,
        ))
    }

    pub(crate) fn keyword_method(
        &self,
        keyword: Keyword,
        (this, depth): (&mut Dynamic, usize),
        args: &mut [Dynamic],
        position: Position,
    ) -> Outcome {
        match (keyword, Callee::of(this), args) {
            (Keyword::Call, Some(callee), args) => self.call_pointer(&callee, None, args, position),
            (Keyword::Call, None, [function, args @ ..]) => {
                let callee =
                    Callee::of(function).ok_or_else(|| self.mismatch("Fn", function, position))?;
                self.call_pointer(&callee, Some((this, depth)), args, position)
            }
            (Keyword::Call, ..) => Err(self.mismatch("Fn", this, position)),
            (Keyword::Curry, _, args) => self.curry(this, args, position),
            (Keyword::TypeOf, ..) => Ok(self.vm.type_of(this).into()),
            _ => Ok(Dynamic::FALSE),
        }
    }

    /// Records the script's file and line, if the call of `name` may print or warn.
    #[inline]
    pub(crate) fn note_location(&self, name: &str, position: Position) {
        if self.vm.may_warn.get() || matches!(name, "print" | "debug") {
            self.set_location(position);
        }
    }

    #[inline(never)]
    pub(crate) fn set_location(&self, position: Position) {
        self.vm
            .location
            .replace(Some((self.source.clone(), position)));
    }
}
