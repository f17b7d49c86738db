//! Modules, and the things that are declared in a module or a type.

use std::ffi::c_int;

use super::metatable::Type;
use crate::backend::Backend;
use crate::binding::{
    About, Convert, Emit, Enumeration, Enumerator, Item, ModuleDef, Native, Peek, Record,
    RecordKind, Variant,
};
use crate::lua::LUA;
use crate::lua::ffi::stack::Stack;
use crate::lua::ffi::trampoline::upvalue;
use crate::lua::ffi::version::ffi;
use crate::sys::suggestion;
use crate::{Error, ErrorKind, Result, Value};

#[derive(Clone, Copy)]
pub(crate) enum Scope {
    Module(&'static ModuleDef),
    Type(Type),
}

#[derive(Clone, Copy)]
enum Declared {
    Item(&'static Item),
    Variant(&'static Record, &'static Variant),
    Enumerator(&'static Enumeration, &'static Enumerator),
}

impl Declared {
    fn about(self) -> &'static About {
        match self {
            Self::Item(item) => item.about(),
            Self::Variant(_, variant) => &variant.about,
            Self::Enumerator(_, value) => &value.0,
        }
    }

    /// Whether it stays out of its table, so that each use is seen and can warn.
    fn is_deferred(self) -> bool {
        match self {
            Self::Item(Item::Function(_)) => false,
            Self::Item(Item::Variable(_)) => true,
            Self::Variant(record, _) if record.about.deprecated.is_some() => true,
            _ => self.about().deprecated.is_some(),
        }
    }
}

impl Scope {
    /// An earlier one hides a later one of the same name.
    fn declared(self) -> Vec<Declared> {
        let items = |items: &'static [Item]| {
            items
                .iter()
                .filter(|it| it.is_visible())
                .map(Declared::Item)
        };
        match self {
            Self::Module(module) => items(module.items).collect(),
            Self::Type(Type::Class(class)) => class
                .lineage()
                .iter()
                .flat_map(|it| items(it.nested.items()))
                .collect(),
            Self::Type(Type::Record(record)) => {
                let variants = if record.kind == RecordKind::Enum {
                    record.variants
                } else {
                    &[]
                };
                variants
                    .iter()
                    .map(|it| Declared::Variant(record, it))
                    .chain(items(record.nested.items()))
                    .collect()
            }
            Self::Type(Type::Enumeration(of)) => of
                .values
                .iter()
                .map(|it| Declared::Enumerator(of, it))
                .collect(),
        }
    }

    /// Whether its table lacks something that only [`Stack::push_lookup`] finds.
    pub fn defers(self) -> bool {
        self.declared().into_iter().any(Declared::is_deferred)
    }
}

/// Visits a module and those nested in it, with the names that `require` knows them by.
fn each_module(
    module: &'static ModuleDef,
    path: &str,
    visit: &mut dyn FnMut(&str) -> Result<()>,
) -> Result<()> {
    visit(path)?;
    module.items.iter().try_for_each(|item| match item {
        Item::Module(inner) => each_module(
            inner,
            &format!("{path}.{}", inner.about.name.spelled(LUA)),
            visit,
        ),
        _ => Ok(()),
    })
}

impl Stack<'_> {
    pub fn install(self, module: &'static ModuleDef) -> Result<()> {
        let name = module.about.name.spelled(LUA);
        self.push_loaded()?;
        let loaded = self.top();
        let is_yaga = std::ptr::eq(module, &raw const crate::vm::YAGA);
        let guest = self.vm.state().guest.get().filter(|_| is_yaga);
        if guest.is_none()
            && self.get_field(loaded, &name)? != ffi::LUA_TNIL
            && !self.is_script_module(&name)?
        {
            return Err(Error::new(format_args!(
                "Lua already has another module `{name}`"
            )));
        }
        self.push_module(module)?;
        let table = self.top();
        if is_yaga {
            self.define(table, "is_a", is_a)?;
            self.define(table, "copy", copy)?;
        }
        if let Some(guest) = guest {
            return self.offer_yaga(loaded, guest);
        }
        each_module(module, &name, &mut |path| {
            self.push_copy(table);
            for step in path.split('.').skip(1) {
                if self.get_field(-1, step)? != ffi::LUA_TTABLE {
                    self.set_top(table);
                    return self.preload(loaded, path);
                }
                self.replace(-2);
            }
            self.set_field(loaded, path)
        })?;
        // Without the package library, a global is the only way to reach it.
        self.push_globals();
        if self.get_field(-1, "require")? == ffi::LUA_TNIL {
            self.push_copy(table);
            self.set_field(-3, &name)?;
        }
        Ok(())
    }

    /// Lets `require` find a deprecated module through the one on top, so that it warns.
    fn preload(self, loaded: c_int, path: &str) -> Result<()> {
        let top = self.top();
        if self.get_field(loaded, "package")? == ffi::LUA_TTABLE
            && self.get_field(-1, "preload")? == ffi::LUA_TTABLE
        {
            self.push_copy(top);
            self.push_function(1, |stack| {
                stack.set_top(1);
                stack.push_copy(upvalue(1));
                for step in stack.text(1).unwrap_or_default().split('.').skip(1) {
                    let handler = stack.push_handler();
                    stack.push_accessor();
                    stack.push_copy(2);
                    stack.push_text(step)?;
                    stack.call(handler, 1)?;
                    stack.keep_above(1);
                }
                Ok(1)
            })?;
            self.set_field(-2, path)?;
        }
        self.set_top(top);
        Ok(())
    }

    /// Makes room for the modules of a later VM around the same Lua.
    pub fn uninstall(self) -> Result<()> {
        self.restore_globals()?;
        self.push_loaded()?;
        let (loaded, mut installed) = (self.top(), self.vm.state().installed.borrow().clone());
        if self.withdraw_yaga(loaded)? {
            installed.retain(|it| !std::ptr::eq(*it, &raw const crate::vm::YAGA));
        }
        installed.into_iter().try_for_each(|module| {
            each_module(module, &module.about.name.spelled(LUA), &mut |path| {
                self.push_nil();
                self.set_field(loaded, path)
            })
        })
    }

    fn push_module(self, module: &'static ModuleDef) -> Result<()> {
        self.reserve(1)?;
        self.push_table()?;
        let (table, scope) = (self.top(), Scope::Module(module));
        self.fill(table, scope)?;
        if scope.defers() {
            self.push_table()?;
            self.add_fallback(table, scope)?;
            self.guard_variables(table, module)?;
        }
        self.label_module(table, module)
    }

    /// Puts what a scope declares into a table, except where the table has that name.
    pub fn fill(self, table: c_int, scope: Scope) -> Result<()> {
        for declared in scope.declared().into_iter().filter(|it| !it.is_deferred()) {
            let name = declared.about().name.spelled(LUA);
            let taken = self.get_field(table, &name)? != ffi::LUA_TNIL;
            self.pop(1);
            if !taken {
                self.push_declared(declared)?;
                self.set_field(table, &name)?;
            }
        }
        Ok(())
    }

    pub fn push_item(self, item: &'static Item) -> Result<()> {
        self.push_declared(Declared::Item(item))
    }

    fn push_declared(self, declared: Declared) -> Result<()> {
        match declared {
            Declared::Item(Item::Module(module)) => self.push_module(module),
            Declared::Item(Item::Function(it)) if crate::vm::is_wait(it) => self.push_wait(it),
            Declared::Item(Item::Function(function)) => self.push_native_function(function),
            Declared::Item(Item::Constant(constant)) => constant.get(self.out()),
            Declared::Item(Item::Variable(variable)) => variable.get(self.vm.state(), self.out()),
            Declared::Item(Item::Record(record)) => self.push_type(Type::Record(record)),
            Declared::Item(Item::Enumeration(enumeration)) => {
                self.push_type(Type::Enumeration(enumeration))
            }
            Declared::Item(Item::Class(class)) => self.push_type(Type::Class(class)),
            Declared::Item(Item::Alias(_, item)) => self.push_declared(Declared::Item(item)),
            Declared::Variant(record, variant) => self.push_variant(record, variant),
            Declared::Enumerator(enumeration, value) => self.push_enumerator(enumeration, value.1),
        }
    }

    /// Pops a table for [`push_lookup`](Self::push_lookup), and makes that `table`'s `__index`.
    pub fn add_fallback(self, table: c_int, scope: Scope) -> Result<()> {
        self.push_lookup(scope)?;
        self.push_table()?;
        self.insert(-2);
        self.set_field(-2, "__index")?;
        self.set_metatable(table);
        Ok(())
    }

    /// Replaces the table on top by an `__index` function that looks in it, then among the
    /// deprecated names. A misspelled enum value is an error, or it would quietly equal nothing.
    pub fn push_lookup(self, scope: Scope) -> Result<()> {
        self.push_function(1, move |stack| {
            stack.set_top(2);
            stack.push_copy(2);
            let Some(name) = stack
                .text(2)
                .filter(|_| stack.raw_get(upvalue(1)) == ffi::LUA_TNIL)
            else {
                return Ok((stack.type_at(2) == ffi::LUA_TSTRING).into());
            };
            let declared = scope.declared();
            match (
                declared.iter().find(|it| it.about().name.is(name, LUA)),
                scope,
            ) {
                (Some(&found @ Declared::Item(Item::Variable(_))), _) => {
                    stack.push_declared(found)?
                }
                (Some(&found), _) => {
                    stack.vm.state().note_use(found.about());
                    stack.push_declared(found)?;
                    stack.push_copy(-1);
                    stack.set_field(upvalue(1), name)?;
                }
                (None, Scope::Type(Type::Enumeration(of))) => {
                    let hint =
                        suggestion(name, declared.iter().map(|it| it.about().name.spelled(LUA)));
                    let message = format!("{} has no value `{name}`{hint}", of.about.name.text);
                    return Err(Error::of(ErrorKind::Member, message));
                }
                (None, _) => {}
            }
            Ok(1)
        })
    }
}

/// `yaga.is_a(value, class)`
fn is_a(stack: Stack<'_>) -> Result<c_int> {
    stack.set_top(2);
    let ty = stack.type_at_index(2);
    let ty = ty.ok_or_else(|| {
        stack
            .input(2)
            .mismatch("a type")
            .at_name("class")
            .in_member("is_a")
    })?;
    let answer = match (stack.native(1)?, ty) {
        (Some(Native::Instance(_)), Type::Class(_)) if stack.is_subclass(2) => {
            stack.is_instance_of_subclass(1, 2)
        }
        (Some(this), Type::Class(class)) => class.accepts(&this),
        (Some(this), Type::Record(record)) => {
            this.record().is_some_and(|it| it.derives_from(record))
        }
        (Some(Native::Enumerator(own, _)), Type::Enumeration(of)) => std::ptr::eq(own, of),
        _ => false,
    };
    stack.push_bool(answer);
    Ok(1)
}

/// `yaga.copy(value)`
fn copy(stack: Stack<'_>) -> Result<c_int> {
    stack.set_top(1);
    let copied = match stack.input(1).peek()? {
        Peek::Native(native) => native.copy(stack.out()),
        Peek::Table => <Value as Convert<Value>>::read(stack.input(1))
            .and_then(|value| Emit::<Value>::emit(&value, stack.out())),
        _ => Ok(()),
    };
    copied.map(|()| 1).map_err(|error| error.in_member("copy"))
}
