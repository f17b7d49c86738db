//! Installs a module: turns its table into qualified names such as `game::Entity`.
//!
//! Rhai has no type values, so each type becomes three things with one name: a variable, a function
//! that constructs it, and a namespace for its members.

use std::any::TypeId;
use std::cell::Cell;
use std::rc::Rc;

use rhai::{Dynamic, FuncRegistration, Module, NativeCallContext, RhaiFunc, Shared};

use super::member::MemberUse;
use crate::Result;
use crate::binding::{
    About, Args, Callable, Class, Constant, Enumeration, Field, Function, Item, ModuleDef, Record,
    Variable, Variant,
};
use crate::rhai::current::native;
use crate::rhai::input::{Held, with_args};
use crate::rhai::value::{Kind, NativeValue, Type};
use crate::rhai::vm::Runtime;
use crate::rhai::{Outcome, RHAI, RawArgs};
use crate::vm::TRACEBACK;

/// Rhai matches no more `Dynamic` parameters than this.
pub(crate) const MAX_ARGUMENTS: usize = 16;

/// What a call of a qualified name does.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    Function(&'static Function),
    Class(&'static Class),
    Variant(&'static Record, &'static Variant),
    Enumeration(&'static Enumeration),
    Extend(&'static Class),
    Read(&'static Variable),
    Assign(&'static Variable),
    /// A function after which the running task is suspended.
    Wait(&'static Function),
    /// A function that starts a task, and records the line that called it.
    Start(&'static Function),
    /// `yaga::traceback`, for which the evaluator first lists its frames.
    Traceback,
    IsA,
    Copy,
}

/// What a qualified name stands for, when it is called and when it is read.
pub(crate) struct Path {
    pub target: Option<Action>,
    pub value: Option<Dynamic>,
    /// A constant is made again for each use, so that no script can change it for the others.
    pub constant: Option<&'static Constant>,
    /// The names along the path that are deprecated.
    pub deprecated: Vec<&'static About>,
    /// For a global, whether other functions may have its name, and the generation that this is
    /// valid for.
    pub has_rivals: Cell<(u64, bool)>,
}

impl Path {
    fn note_use(&self, vm: &Runtime) -> Result<()> {
        self.deprecated
            .iter()
            .try_for_each(|it| vm.state.note_use(it))
    }

    /// The function that it is, if that can be a value.
    pub fn function(&self) -> Option<&'static Function> {
        match self.target? {
            Action::Function(it) | Action::Start(it) => Some(it),
            _ => None,
        }
    }

    /// Whether it can be called with this many arguments.
    pub fn takes(&self, count: usize) -> bool {
        let least = self.function().map_or(0, |it| it.required.into());
        (self.target).is_some_and(|it| (least..=it.most_arguments()).contains(&count))
    }

    /// Whether these arguments choose it over any other function of its name.
    pub fn is_meant_for(&self, args: &RawArgs<'_>) -> bool {
        match (self.target, args) {
            _ if !self.takes(args.len()) => false,
            // Only a method of the value could compete, and a script can call that as a method.
            (Some(Action::Function(function)), [first, ..])
                if NativeValue::is_in(first)
                    && (function.params.first())
                        .is_some_and(|it| it.is_exact_for(Held::new(first).input())) =>
            {
                true
            }
            (Some(Action::Function(function)), _) => {
                with_args(args, |it| function.is_exact_for(it))
            }
            _ => true,
        }
    }

    pub fn read(&self, vm: &Runtime) -> Result<Dynamic> {
        self.note_use(vm)?;
        match (self.constant, &self.value) {
            (Some(constant), _) => vm.make(|out| constant.get(out)),
            (_, Some(value)) => Ok(value.clone()),
            _ if let Some(function) = self.function() => {
                vm.make(|out| out.callable(Callable::of_function(function)))
            }
            _ => Err(crate::Error::new("it is a function, so call it")),
        }
    }

    #[inline]
    pub fn call(&self, vm: &Runtime, args: &RawArgs<'_>) -> Outcome {
        self.note_use(vm)?;
        self.target.ok_or("it is no function")?.call(vm, args)
    }
}

impl Type {
    pub(crate) fn of(item: &Item) -> Option<Self> {
        match *item {
            _ if !item.is_visible() => None,
            Item::Class(class) => Some(Self::Class(class)),
            Item::Record(record) => Some(Self::Record(record)),
            Item::Enumeration(enumeration) => Some(Self::Enumeration(enumeration)),
            Item::Alias(_, item) => Self::of(item),
            Item::Module(_) | Item::Function(_) | Item::Constant(_) | Item::Variable(_) => None,
        }
    }
}

impl Action {
    pub fn call(self, vm: &Runtime, args: &RawArgs<'_>) -> Outcome {
        Ok(match (self, args) {
            (Self::Function(function) | Self::Start(function), _) => {
                vm.call_native(function, None, args)?
            }
            (Self::Wait(function), _) => {
                let _nothing = vm.call_native(function, None, args)?;
                crate::rhai::task::suspend(vm)?
            }
            (Self::Traceback, _) => vm.call_native(&TRACEBACK, None, args)?,
            (Self::Class(class), _) => vm.create(&Type::Class(class), args)?,
            (Self::Variant(record, variant), _) => vm.construct(record, variant, args)?,
            (Self::Enumeration(enumeration), _) => vm.enumerator(enumeration, args)?,
            (Self::Extend(class), _) => vm.extend(&Type::Class(class), args)?,
            (Self::Read(variable), []) => vm.make(|out| variable.get(&vm.state, out))?,
            (Self::Assign(variable), [value]) => {
                variable.set(&vm.state, Held::new(value).input())?;
                Dynamic::UNIT
            }
            (Self::Read(variable), _) => {
                let name = variable.field.about.name.spelled(RHAI);
                return Err(format!("{name}: expected 0 arguments, got {}", args.len()).into());
            }
            (Self::Assign(variable), _) => {
                let name = variable.field.about.name.text;
                return Err(format!("set_{name}: expected 1 argument, got {}", args.len()).into());
            }
            (Self::IsA, [value, ty]) => vm.is_a(value, ty)?.into(),
            (Self::Copy, [value]) => match Kind::of(value)?.as_ref().and_then(Kind::native) {
                Some(native) => vm.make(|out| native.copy(out))?,
                None => value.flatten_clone(),
            },
            (Self::IsA, _) => return Err("is_a: expected 2 arguments, a value and a class".into()),
            (Self::Copy, _) => return Err("copy: expected 1 argument".into()),
        })
    }

    fn most_arguments(self) -> usize {
        match self {
            Self::Function(function) | Self::Wait(function) | Self::Start(function) => {
                function.most()
            }
            Self::Class(class) => class.constructor.map_or(0, |it| it.most()),
            Self::Variant(_, variant) => variant.fields.len().max(1),
            Self::Read(_) | Self::Traceback => 0,
            Self::Enumeration(_) | Self::Assign(_) | Self::Copy => 1,
            Self::Extend(_) | Self::IsA => 2,
        }
    }
}

/// Everything that installing one module adds to a VM.
#[derive(Default)]
pub(crate) struct Installation {
    pub module: Option<Module>,
    pub paths: Vec<(String, Rc<Path>)>,
    pub namespaces: Vec<String>,
    pub member_uses: Vec<MemberUse>,
    pub method_names: Vec<&'static str>,
    pub has_deprecated: bool,
}

/// One namespace that is being filled.
struct Namespace<'a> {
    vm: &'a Runtime,
    all: &'a mut Installation,
    /// The same names for Rhai itself, if they are wanted.
    module: Option<Module>,
    path: String,
    deprecated: Vec<&'static About>,
    /// The types whose namespaces are around this one. An alias can lead back to one of them.
    outer: Vec<usize>,
}

impl Installation {
    /// Lists a module's names for our evaluator. With `is_for_rhai` it also makes what Rhai's own
    /// needs: a module of Rhai's, and `member_uses`.
    pub fn build(vm: &Runtime, table: &'static ModuleDef, is_for_rhai: bool) -> Result<Self> {
        let mut all = Self::default();
        let path = table.about.name.spelled(RHAI).into_owned();
        let deprecated = with_deprecated(&[], &table.about);
        let mut root = Namespace {
            vm,
            all: &mut all,
            module: is_for_rhai.then(Module::new),
            path,
            deprecated,
            outer: Vec::new(),
        };
        root.all.namespaces.push(root.path.clone());
        root.items(table.items)?;
        if std::ptr::eq(table, &raw const crate::vm::YAGA) {
            root.name("is_a", None, Some(Action::IsA), None, None);
            root.name("copy", None, Some(Action::Copy), None, None);
        }
        let Namespace {
            mut module, path, ..
        } = root;
        if let Some(module) = &mut module {
            module.set_id(path).build_index();
        }
        Ok(Self { module, ..all })
    }
}

fn with_deprecated(outer: &[&'static About], about: &'static About) -> Vec<&'static About> {
    let own = about.deprecated.map(|_| about);
    outer.iter().copied().chain(own).collect()
}

impl Namespace<'_> {
    fn name(
        &mut self,
        name: &str,
        about: Option<&'static About>,
        target: Option<Action>,
        constant: Option<&'static Constant>,
        value: Option<Dynamic>,
    ) {
        if let (Some(module), Some(value)) = (&mut self.module, &value) {
            module.set_var(name, value.clone());
        }
        if let (Some(module), Some(target)) = (&mut self.module, target) {
            let call = move |_: Option<NativeCallContext<'_>>, args: &mut RawArgs<'_>| {
                native(|vm| target.call(vm, args))
            };
            let call = RhaiFunc::Method {
                func: Shared::new(call),
                has_context: false,
                is_pure: true,
                is_volatile: true,
            };
            for count in 0..=MAX_ARGUMENTS.min(target.most_arguments().saturating_add(1)) {
                let types = vec![TypeId::of::<Dynamic>(); count];
                let function = FuncRegistration::new(name);
                function.set_into_module_raw(module, types, call.clone());
            }
        }
        let deprecated = about.map_or_else(
            || self.deprecated.clone(),
            |it| with_deprecated(&self.deprecated, it),
        );
        self.all.has_deprecated |= !deprecated.is_empty();
        let path = Path {
            target,
            value,
            constant,
            deprecated,
            has_rivals: Cell::default(),
        };
        (self.all.paths).push((format!("{}::{name}", self.path), Rc::new(path)));
    }

    fn define(&mut self, about: &'static About, target: Option<Action>, value: Option<Dynamic>) {
        self.name(&about.name.spelled(RHAI), Some(about), target, None, value);
    }

    fn nest(
        &mut self,
        about: &'static About,
        fill: impl FnOnce(&mut Namespace<'_>) -> Result<()>,
    ) -> Result<()> {
        let name = about.name.spelled(RHAI);
        let mut inner = Namespace {
            vm: self.vm,
            all: self.all,
            module: self.module.is_some().then(Module::new),
            path: format!("{}::{name}", self.path),
            deprecated: with_deprecated(&self.deprecated, about),
            outer: self.outer.clone(),
        };
        inner.all.namespaces.push(inner.path.clone());
        fill(&mut inner)?;
        if let (Some(module), Some(inner)) = (&mut self.module, inner.module) {
            module.set_sub_module(&*name, inner);
        }
        Ok(())
    }

    fn items(&mut self, items: &'static [Item]) -> Result<()> {
        for item in items {
            let about = item.about();
            match (item, Type::of(item)) {
                (_, Some(ty)) => self.ty(about, &ty)?,
                (Item::Module(table), _) => self.nest(about, |inner| inner.items(table.items))?,
                (Item::Function(function), _) if crate::vm::is_wait(function) => {
                    self.define(about, Some(Action::Wait(function)), None);
                }
                (Item::Function(function), _) if crate::vm::notes_caller(function) => {
                    self.define(about, Some(Action::Start(function)), None);
                }
                (Item::Function(function), _) if std::ptr::eq(*function, &raw const TRACEBACK) => {
                    self.define(about, Some(Action::Traceback), None);
                }
                (Item::Function(function), _) => {
                    self.define(about, Some(Action::Function(function)), None)
                }
                (Item::Variable(variable), _) => {
                    self.define(about, Some(Action::Read(variable)), None);
                    if !variable.field.readonly {
                        let setter = format!("set_{}", about.name.text);
                        self.name(
                            &setter,
                            Some(about),
                            Some(Action::Assign(variable)),
                            None,
                            None,
                        );
                    }
                }
                (Item::Constant(constant), _) => {
                    let make = || self.vm.make_quietly(|out| constant.get(out));
                    let value = self.module.is_some().then(make).transpose()?;
                    self.name(
                        &about.name.spelled(RHAI),
                        Some(about),
                        None,
                        Some(constant),
                        value,
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn ty(&mut self, about: &'static About, ty: &Type) -> Result<()> {
        let target = match *ty {
            Type::Class(class) => Action::Class(class),
            Type::Record(record) => Action::Variant(record, record.default_variant()),
            Type::Enumeration(enumeration) => Action::Enumeration(enumeration),
            Type::Subclass(_) => return Ok(()),
        };
        self.define(about, Some(target), Some(Kind::Type(ty.clone()).wrap()));
        if self.outer.contains(&ty.address()) {
            return Ok(());
        }
        self.nest(about, |inner| {
            inner.outer.push(ty.address());
            match target {
                Action::Class(class) => inner.class(class),
                Action::Variant(record, _) => inner.record(record),
                Action::Enumeration(enumeration) => {
                    for value in enumeration.values {
                        let constant = Kind::Enumerator(enumeration, value.1).wrap();
                        inner.define(&value.0, None, Some(constant));
                    }
                    inner.members(&[], enumeration.methods);
                    Ok(())
                }
                _ => Ok(()),
            }
        })
    }

    fn class(&mut self, class: &'static Class) -> Result<()> {
        self.name("extend", None, Some(Action::Extend(class)), None, None);
        self.name("create", None, Some(Action::Class(class)), None, None);
        // Bases come first, so that a class's own member replaces one of the same name.
        for class in class.lineage().iter().rev() {
            self.members(class.fields, class.methods);
        }
        self.items(class.nested.items())
    }

    fn record(&mut self, record: &'static Record) -> Result<()> {
        for variant in record.variants {
            self.members(variant.fields, &[]);
        }
        self.members(&[], record.methods);
        for variant in record.named_variants() {
            let make = || {
                self.vm
                    .make_quietly(|out| record.construct(variant, Args::Host(&[]), &[], out))
            };
            let value = variant.stored().next().is_none().then(make).transpose()?;
            let target = Action::Variant(record, variant);
            self.define(&variant.about, Some(target), value);
        }
        self.items(record.nested.items())
    }

    fn members(&mut self, fields: &'static [Field], methods: &'static [Function]) {
        let mut all = (fields.iter().map(|it| &it.about)).chain(methods.iter().map(|it| &it.about));
        self.all.has_deprecated |= all.any(|it| it.deprecated.is_some());
        for method in methods {
            self.all.method_names.push(method.about.name.text);
            if !method.is_method {
                self.define(&method.about, Some(Action::Function(method)), None);
            }
        }
        if self.module.is_none() {
            return;
        }
        let usage =
            |about: &About, count| MemberUse(about.name.spelled(RHAI).as_ref().into(), count);
        let member_uses = fields.iter().map(|it| usage(&it.about, None));
        self.all.member_uses.extend(member_uses);
        for method in methods {
            let counts = 0..=method.most().min(MAX_ARGUMENTS);
            let member_uses = counts.map(|count| usage(&method.about, Some(count)));
            self.all.member_uses.extend(member_uses);
        }
    }
}
