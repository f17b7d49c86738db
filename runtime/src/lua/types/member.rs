//! Functions, methods and operators, which every kind of type shares.

use std::ffi::c_int;
use std::mem::ManuallyDrop;

use super::metatable::Type;
use crate::backend::Backend;
use crate::binding::{Field, Function, Native, Op, Operator, Out};
use crate::lua::LUA;
use crate::lua::fast::layout::Value;
use crate::lua::ffi::stack::Stack;
use crate::lua::ffi::trampoline::Kind;
use crate::lua::ffi::version::ffi;
use crate::{Error, ErrorKind, Result};

/// The error for a method whose first argument is not the value that it works on.
#[cold]
pub(crate) fn wrong_receiver(stack: Stack<'_>, owner: &str, method: &str) -> Error {
    let got = if stack.top() == 0 {
        "nothing".to_owned()
    } else {
        stack.input(1).type_name()
    };
    // `Base:update(dt)` is a base call gone wrong, and already has its colon.
    let fix = if stack.top() > 0 && matches!(stack.kind(1), Some(Kind::Type)) {
        format!("call it on a value, or as `{owner}.{method}(self, ...)`")
    } else {
        format!("call it with a colon, as in `value:{method}(...)`")
    };
    let message = format!("expected {owner} as `self`, got {got}; {fix}");
    Error::of(ErrorKind::Type, message).in_member(format_args!("{owner}.{method}"))
}

/// With a dot, the first argument is taken for the receiver, and then one is missing.
#[cold]
fn suspect_dot(error: Error, method: &Function, given: usize) -> Error {
    if given + 1 != usize::from(method.required) {
        return error;
    }
    let hint = "if you called it with a dot, use a colon";
    Error::of(error.kind(), format_args!("{}; {hint}", error.message()))
}

impl Stack<'_> {
    pub fn push_native_function(self, function: &'static Function) -> Result<()> {
        self.push_late_thunk(
            #[inline(always)]
            move |stack, deferred| {
                function.call_in(Some(stack.vm.state()), None, stack.args(1), || {
                    stack.out_through(deferred)
                })
            },
        )
    }

    /// Pushes a method or a static function of `owner`.
    pub fn push_method(self, owner: Type, method: &'static Function) -> Result<()> {
        if !method.is_method {
            return self.push_native_function(method);
        }
        let Type::Class(class) = owner else {
            return self.push_thunk(move |stack, out| stack.call_on_any(owner, method, out));
        };
        self.push_late_thunk(
            #[inline(always)]
            move |stack, deferred| match stack.instance(1) {
                Some(object) if object.is_a(class) => object.as_native(
                    #[inline(always)]
                    |this| stack.call_on(this, method, || stack.out_through(deferred)),
                ),
                _ => stack.call_on_any(Type::Class(class), method, stack.out_through(deferred)),
            },
        )
    }

    #[inline(never)]
    fn call_on_any(self, owner: Type, method: &'static Function, out: Out<'_>) -> Result<()> {
        let fits = |this: &Native<'_>| match owner {
            Type::Class(class) => class.accepts(this),
            Type::Record(record) => this.record().is_some_and(|it| it.derives_from(record)),
            Type::Enumeration(_) => false,
        };
        match &self.native(1)? {
            Some(this) if fits(this) => self.call_on(this, method, || out),
            _ => Err(wrong_receiver(
                self,
                owner.about().name.text,
                &method.about.name.spelled(LUA),
            )),
        }
    }

    #[inline(always)]
    fn call_on<'o>(
        self,
        this: &Native<'_>,
        method: &'static Function,
        out: impl FnOnce() -> Out<'o>,
    ) -> Result<()> {
        let args = self.args(2);
        let given = args.count();
        let outcome = method.call_in(Some(self.vm.state()), Some(this), args, out);
        outcome.map_err(|error| suspect_dot(error, method, given))
    }

    /// Lists a field in a table that [`look_up_field`](Self::look_up_field) reads.
    pub fn list_field(self, table: c_int, field: &'static Field) -> Result<()> {
        self.push_static(field);
        self.set_field(table, &field.about.name.spelled(LUA))
    }

    /// Pushes what a private table has for the second argument, and gives it if it is a field.
    #[inline(always)]
    pub fn look_up_field(self, table: c_int) -> Option<&'static Field> {
        let found = match (
            self.value(table).and_then(Value::table),
            self.value(2).and_then(Value::name),
        ) {
            (Some(table), Some(name)) => {
                let value = table.get(name).unwrap_or(Value::NIL);
                self.push_value(value);
                value.pointer()?
            }
            _ => {
                self.push_copy(2);
                (self.raw_get(table) == ffi::LUA_TLIGHTUSERDATA).then(|| self.userdata(-1))?
            }
        };
        // SAFETY: scripts cannot reach the table, and only `list_field` puts pointers in it.
        Some(unsafe { &*found.cast() })
    }

    /// Pushes the result of `operator[]` for the second argument, if that applies. A name that
    /// no overload takes is only a missing member.
    pub fn subscript(self, this: &Native<'_>) -> Result<bool> {
        let key = self.input(2);
        let applies = this.declares(Op::Index)
            && (self.type_at(2) != ffi::LUA_TSTRING || this.takes(Op::Index, key));
        if applies {
            this.operate(Op::Index, Some(key), self.out())?;
        }
        Ok(applies)
    }

    /// Fails for a write to what `operator[]` gives, which would be lost.
    pub fn refuse_subscript(self, this: &Native<'_>) -> Result<()> {
        if self.type_at(2) == ffi::LUA_TSTRING || !this.declares(Op::Index) {
            return Ok(());
        }
        Err(Error::of(
            ErrorKind::Member,
            format_args!("{}'s operator[] is read-only", this.type_name()),
        ))
    }

    /// Gives a metatable `==`, `tostring`, and the operators that `tables` declare.
    pub fn define_operators(self, meta: c_int, kind: Kind, tables: &[&[Operator]]) -> Result<()> {
        let declares = |op| tables.iter().copied().flatten().any(|it| it.op == op);
        self.define(meta, "__tostring", move |stack| stack.print_value(kind))?;
        self.define(meta, "__eq", |stack| {
            // Lua asks about any two userdata, and one that has been finalized equals nothing.
            let equal = match (stack.native(1), stack.native(2)) {
                (Ok(Some(left)), Ok(_)) => left.compare(Op::Eq, stack.input(2))?,
                _ => false,
            };
            stack.push_bool(equal);
            Ok(1)
        })?;
        for (op, name) in [(Op::Lt, "__lt"), (Op::Le, "__le")] {
            if declares(op) || declares(Op::Lt) {
                self.define(meta, name, move |stack| {
                    stack.push_bool(stack.left_operand()?.compare(op, stack.input(2))?);
                    Ok(1)
                })?;
            }
        }
        let arithmetic = [
            (Op::Add, "__add"),
            (Op::Sub, "__sub"),
            (Op::Mul, "__mul"),
            (Op::Div, "__div"),
            (Op::Rem, "__mod"),
            (Op::Neg, "__unm"),
        ];
        for (op, name) in arithmetic.into_iter().filter(|it| declares(it.0)) {
            let meta = self.absolute(meta);
            self.push_thunk(
                #[inline(always)]
                move |stack, out| match stack.value(1).and_then(|it| stack.vm.inline_in(it)) {
                    Some(left) => stack.operate(&ManuallyDrop::new(Native::Inline(left)), op, out),
                    None => stack.operate_on_any(op, out),
                },
            )?;
            self.set_field(meta, name)?;
        }
        Ok(())
    }
}

impl<'a> Stack<'a> {
    #[inline(always)]
    fn operate(self, left: &Native<'_>, op: Op, out: Out<'_>) -> Result<()> {
        // Lua passes a lone operand twice.
        let count = c_int::from(op != Op::Neg);
        let overload = left.overload(op, (count == 1).then(|| self.input(2)))?;
        overload.call(Some(left), self.some_args(2, count), out)
    }

    #[inline(never)]
    fn operate_on_any(self, op: Op, out: Out<'_>) -> Result<()> {
        self.operate(&self.left_operand()?, op, out)
    }

    #[inline(always)]
    fn left_operand(self) -> Result<Native<'a>> {
        self.native(1)?.ok_or_else(
            #[cold]
            || {
                let (left, right) = (self.input(1).type_name(), self.input(2).type_name());
                let message =
                    format!("{right}'s operators need it on the left, and there is a {left} there");
                Error::of(ErrorKind::Type, message)
            },
        )
    }
}
