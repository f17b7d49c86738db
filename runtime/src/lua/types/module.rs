//! Modules, and the things that are declared in a module or a type.

use crate::Value;
use crate::binding::{
    About, Convert, Emit, Enumerator, Item, ModuleDef, Peek, RecordKind, Variant,
};
use crate::lua::prelude::*;
use crate::sys::suggestion;

#[derive(Clone, Copy)]
pub(crate) enum Scope {
    Module(&'static ModuleDef),
    Type(Type),
}

#[derive(Clone, Copy)]
pub(crate) enum Declared {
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
    pub fn is_lazy(self) -> bool {
        match self {
            Self::Item(Item::Function(_)) => false,
            Self::Item(Item::Variable(_)) => true,
            Self::Variant(record, _) if record.about.deprecated.is_some() => true,
            _ => self.about().deprecated.is_some(),
        }
    }
}

impl Scope {
    /// All that it declares. An earlier item hides a later one of the same name.
    fn declared(self) -> Vec<Declared> {
        let items = |items: &'static [Item]| {
            let visible = items.iter().filter(|it| it.is_visible());
            visible.map(Declared::Item)
        };
        match self {
            Self::Module(module) => items(module.items).collect(),
            Self::Type(Type::Class(class)) => {
                let nested = class.lineage().iter().map(|it| it.nested.items());
                nested.flat_map(items).collect()
            }
            Self::Type(Type::Record(record)) => {
                let is_enum = record.kind == RecordKind::Enum;
                let variants = record.variants.iter().filter(|_| is_enum);
                let variants = variants.map(|it| Declared::Variant(record, it));
                variants.chain(items(record.nested.items())).collect()
            }
            Self::Type(Type::Enumeration(of)) => {
                Vec::from_iter(of.values.iter().map(|it| Declared::Enumerator(of, it)))
            }
        }
    }

    /// Whether its table lacks something that only [`Stack::push_lookup`] finds.
    pub fn has_lazy_items(self) -> bool {
        self.declared().into_iter().any(Declared::is_lazy)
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
        Item::Module(inner) => {
            let name = inner.about.name.spelled(LUA);
            each_module(inner, &format!("{path}.{name}"), visit)
        }
        _ => Ok(()),
    })
}

impl Stack<'_> {
    pub fn install(self, module: &'static ModuleDef) -> Result<()> {
        let name = module.about.name.spelled(LUA);
        self.push_loaded()?;
        let loaded = self.top();
        let is_yaga = std::ptr::eq(module, &raw const crate::vm::YAGA);
        let guest = self.state().guest.get().filter(|_| is_yaga);
        if guest.is_none()
            && self.get_field(loaded, &name)? != api::LUA_TNIL
            && !self.is_script_module(&name)?
        {
            return Err(error!(Other, "Lua already has another module `{name}`"));
        }
        self.push_module(module)?;
        let table = self.top();
        if is_yaga {
            self.define(table, "is_a", is_a)?;
            self.define(table, "copy", copy)?;
        }
        if let Some(guest) = guest {
            return self.install_yaga(loaded, guest);
        }
        each_module(module, &name, &mut |path| {
            self.push_copy(table);
            for step in path.split('.').skip(1) {
                if self.get_field(-1, step)? != api::LUA_TTABLE {
                    self.set_top(table);
                    return self.preload(loaded, path);
                }
                self.replace(-2);
            }
            self.set_field(loaded, path)
        })?;
        // Without the package library, a global is the only way to reach it.
        self.push_globals();
        if self.get_field(-1, "require")? == api::LUA_TNIL {
            self.copy_to_field(-2, &name, table)?;
        }
        Ok(())
    }

    /// Lets `require` find a deprecated module through the one on top, so that it warns.
    fn preload(self, loaded: c_int, path: &str) -> Result<()> {
        let restore = Restore(self, self.top());
        if self.get_field(loaded, "package")? == api::LUA_TTABLE
            && self.get_field(-1, "preload")? == api::LUA_TTABLE
        {
            self.push_copy(restore.1);
            self.push_function(1, |stack| {
                stack.set_top(1);
                stack.push_copy(upvalue(1));
                for step in stack.text(1).unwrap_or_default().split('.').skip(1) {
                    stack.push_text(step)?;
                    stack.index(2)?;
                    stack.keep_above(1);
                }
                Ok(1)
            })?;
            self.set_field(-2, path)?;
        }
        Ok(())
    }

    /// Removes our modules and globals, so that a later VM on the same Lua can install its own.
    pub fn uninstall(self) -> Result<()> {
        self.restore_globals()?;
        self.push_loaded()?;
        let (loaded, mut installed) = (self.top(), self.state().installed().clone());
        if self.uninstall_yaga(loaded)? {
            installed.retain(|it| !std::ptr::eq(*it, &raw const crate::vm::YAGA));
        }
        installed.into_iter().try_for_each(|module| {
            each_module(module, &module.about.name.spelled(LUA), &mut |path| {
                self.clear_field(loaded, path)
            })
        })
    }

    fn push_module(self, module: &'static ModuleDef) -> Result<()> {
        self.reserve(4)?;
        self.push_sized_table(0, module.items.len())?;
        let (table, scope) = (self.top(), Scope::Module(module));
        self.fill(table, scope)?;
        self.push_table()?;
        self.push_copy(-1);
        self.set_metatable(table);
        if scope.has_lazy_items() {
            self.push_table()?;
            self.push_lookup(scope)?;
            self.set_field(-2, "__index")?;
            self.define(-1, "__newindex", move |stack| {
                let name = stack.text(2).unwrap_or_default();
                let is_named = |it: &&Item| it.about().name.is(&name, LUA);
                let mut named = module.items.iter().filter(is_named);
                stack.assign(named.find(|it| matches!(it, Item::Variable(_))), "a module")
            })?;
            // Another metatable would cut the variables off.
            self.push_text("module")?;
            self.set_field(-2, "__metatable")?;
        }
        self.define(-1, "__tostring", move |stack| {
            let name = module.about.name.spelled(LUA);
            stack.push_text(&format!("<module {name}>")).map(|()| 1)
        })?;
        self.pop(1);
        Ok(())
    }

    /// The body of a `__newindex`: calls the setter if `item` is a variable, or else sets the field.
    pub fn assign(self, item: Option<&'static Item>, expected: &str) -> Result<c_int> {
        self.set_top(3);
        match item {
            Some(Item::Variable(variable)) => variable.set(self.state(), self.input(3))?,
            // A script can call the metamethod itself, with anything.
            _ if !self.is_table(1) => return Err(self.input(1).mismatch(expected)),
            _ => self.raw_set(1)?,
        }
        Ok(0)
    }

    /// Puts what a scope declares into a table, except where the table has that name.
    pub fn fill(self, table: c_int, scope: Scope) -> Result<()> {
        self.reserve(4)?;
        for declared in scope.declared().into_iter().filter(|it| !it.is_lazy()) {
            self.push_text(&declared.about().name.spelled(LUA))?;
            self.push_copy(-1);
            let is_taken = self.raw_get(table) != api::LUA_TNIL;
            self.pop(1 + c_int::from(is_taken));
            if !is_taken {
                self.push_declared(declared)?;
                self.raw_set(table)?;
            }
        }
        Ok(())
    }

    pub fn push_declared(self, declared: Declared) -> Result<()> {
        match declared {
            Declared::Item(Item::Module(module)) => self.push_module(module),
            Declared::Item(Item::Function(it)) if crate::vm::is_wait(it) => self.push_wait(it),
            Declared::Item(Item::Function(function)) => self.push_native_function(function),
            Declared::Item(Item::Constant(constant)) => constant.get(self.out()),
            Declared::Item(Item::Variable(variable)) => variable.get(self.state(), self.out()),
            Declared::Item(Item::Record(record)) => self.push_type(Type::Record(record)),
            Declared::Item(Item::Enumeration(it)) => self.push_type(Type::Enumeration(it)),
            Declared::Item(Item::Class(class)) => self.push_type(Type::Class(class)),
            Declared::Item(Item::Alias(_, item)) => self.push_declared(Declared::Item(item)),
            Declared::Variant(record, variant) => self.push_variant(record, variant),
            Declared::Enumerator(enumeration, value) => self.push_enumerator(enumeration, value.1),
        }
    }

    /// Replaces the table on top by an `__index` function that looks in it, then among the
    /// deprecated names. A misspelled enum value is an error, or it would quietly equal nothing.
    pub fn push_lookup(self, scope: Scope) -> Result<()> {
        self.push_function(1, move |stack| {
            stack.set_top(2);
            stack.push_copy(2);
            let is_missing = stack.raw_get(upvalue(1)) == api::LUA_TNIL;
            let Some(name) = &is_missing.then(|| stack.text(2)).flatten() else {
                return Ok((stack.type_at(2) == api::LUA_TSTRING).into());
            };
            let declared = scope.declared();
            let found = declared.iter().find(|it| it.about().name.is(name, LUA));
            match (found, scope) {
                (Some(&it @ Declared::Item(Item::Variable(_))), _) => stack.push_declared(it)?,
                (Some(&found), _) => {
                    stack.state().note_use(found.about())?;
                    stack.push_declared(found)?;
                    stack.copy_to_field(upvalue(1), name, -1)?;
                }
                (None, Scope::Type(ty @ Type::Enumeration(of)))
                    if let Some(method) = of.method(name, Language::Lua) =>
                {
                    stack.push_method(ty, method)?;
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
    let ty = ty.ok_or_else(|| stack.bad_parameter(2, "a type", "class", "is_a"))?;
    stack.return_bool(match stack.native(1)? {
        Some(Native::Instance(_)) if stack.is_subclass(2) => stack.is_instance_of_subclass(1, 2),
        this => this.is_some_and(|it| ty.accepts(&it)),
    })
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
