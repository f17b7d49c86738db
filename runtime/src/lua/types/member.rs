//! Functions, methods and operators, which every kind of type shares.

use std::fmt::Display;
use std::mem::ManuallyDrop;

use crate::binding::{Function, Op, Operator, Out};
use crate::lua::prelude::*;

/// The error for a method whose first argument is not the value that it works on.
#[cold]
pub(crate) fn wrong_receiver(stack: Stack<'_>, owner: &str, method: &str) -> Error {
    let got = match stack.top() {
        0 => "nothing".to_owned(),
        _ => stack.input(1).type_name(),
    };
    // In `Base:update(dt)` the script meant to call the base method, and did use a colon.
    let fix = if stack.top() > 0 && matches!(stack.kind(1), Some(Kind::Type)) {
        format!("call it on a value, or as `{owner}.{method}(self, ...)`")
    } else {
        format!("call it with a colon, as in `value:{method}(...)`")
    };
    error!(Type, "expected {owner} as `self`, got {got}; {fix}")
        .in_member(format_args!("{owner}.{method}"))
}

/// In `a.method(b)`, `b` becomes the receiver, so exactly one argument is missing.
#[cold]
fn add_colon_hint(error: Error, method: &Function, given: usize) -> Error {
    if given + 1 != usize::from(method.required) {
        return error;
    }
    let hint = "if you called it with a dot, use a colon";
    Error::of(error.kind(), format_args!("{}; {hint}", error.message()))
}

impl<'a> Stack<'a> {
    /// The error for an argument of `member` that is not what was `expected`.
    #[cold]
    pub fn bad_argument(self, index: c_int, expected: &str, member: impl Display) -> Error {
        self.input(index).mismatch(expected).in_member(member)
    }

    /// The same, with the name of the parameter.
    #[cold]
    pub fn bad_parameter(self, index: c_int, expected: &str, name: &str, member: &str) -> Error {
        let error = self.input(index).mismatch(expected);
        error.at_name(name).in_member(member)
    }

    /// Ends a function whose one result is `value`.
    #[inline]
    pub fn return_bool(self, value: bool) -> Result<c_int> {
        self.push_bool(value);
        Ok(1)
    }

    /// The `__tostring` of a type or a subclass.
    pub fn print_type(self) -> Result<c_int> {
        self.set_top(1);
        let text = format!("<type {}>", self.name_of_type(1));
        self.push_text(&text).map(|()| 1)
    }

    /// The `__tostring` of a value.
    pub fn print_value(self) -> Result<c_int> {
        let this = self.receiver()?;
        let mut subclass = None;
        if let Native::Instance(_) = this {
            self.push_user_value(1, MEMBERS);
            if self.step_to_parent() && self.is_subclass(-1) {
                subclass = Some(self.name_of_type(-1));
            }
        }
        self.push_text(&this.display_as(subclass.as_deref())?)?;
        Ok(1)
    }

    pub fn push_native_function(self, function: &'static Function) -> Result<()> {
        self.push_thunk(
            #[inline(always)]
            move |stack, deferred| {
                function.call_in(Some(stack.state()), None, stack.args(1), || {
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
            return self.push_thunk(move |stack, deferred| {
                stack.call_on_any(owner, method, stack.out_through(deferred))
            });
        };
        self.push_thunk(
            #[inline(always)]
            move |stack, deferred| match stack.instance(1) {
                Some(object) if object.is_a(class) => object.as_native(
                    #[inline(always)]
                    |this| stack.call_on(this, method, || stack.out_through(deferred)),
                ),
                _ => {
                    std::hint::cold_path();
                    stack.call_on_any(Type::Class(class), method, stack.out_through(deferred))
                }
            },
        )
    }

    #[inline(never)]
    fn call_on_any(self, owner: Type, method: &'static Function, out: Out<'_>) -> Result<()> {
        match &self.native(1)? {
            Some(this @ Native::Enumerator(..)) if owner.accepts(this) => {
                self.call_on(&this.clone().into_receiver(), method, || out)
            }
            Some(this) if owner.accepts(this) => self.call_on(this, method, || out),
            _ => {
                let method = method.about.name.spelled(LUA);
                Err(wrong_receiver(self, owner.about().name.text, &method))
            }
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
        let outcome = method.call_in(Some(self.state()), Some(this), args, out);
        outcome.map_err(|error| add_colon_hint(error, method, given))
    }

    /// Pushes the result of `operator[]` for the second argument, if that applies. A name that
    /// no overload takes is only a missing member.
    pub fn subscript(self, this: &Native<'_>) -> Result<bool> {
        let key = self.input(2);
        let applies = this.declares(Op::Index)
            && (self.type_at(2) != api::LUA_TSTRING || this.takes(Op::Index, key));
        if applies {
            self.refuse_ipairs(this)?;
            this.operate(Op::Index, Some(key), self.out())?;
        }
        Ok(applies)
    }

    /// The `__concat` of a value, which joins its text to a string, a number or another value.
    fn concatenate(self) -> Result<c_int> {
        self.set_top(2);
        let mut joined = Vec::new();
        for index in [1, 2] {
            if self.kind(index).is_some() || self.type_at(index) == api::LUA_TNUMBER {
                joined.extend(self.stringify(index)?.bytes());
            } else if let Some(text) = self.bytes(index) {
                joined.extend_from_slice(&text);
            } else if self.push_metafield(index, "__concat")? != api::LUA_TNIL {
                return self.call_at(self.top(), &[1, 2], 1).map(|()| 1);
            } else {
                return Err(error!(
                    Type,
                    "attempt to concatenate a {} value",
                    self.type_name(index)
                ));
            }
        }
        self.push_bytes(&joined).map(|()| 1)
    }

    /// Gives a metatable `==`, `tostring`, `..`, and the operators that `tables` declare.
    pub fn define_operators(self, meta: c_int, tables: &[&[Operator]]) -> Result<()> {
        let declares = |op| tables.iter().copied().flatten().any(|it| it.op == op);
        self.define(meta, "__tostring", |stack| stack.print_value())?;
        self.define(meta, "__concat", |stack| stack.concatenate())?;
        self.define(meta, "__eq", |stack| {
            // Lua asks about any two userdata, and one that has been finalized equals nothing.
            let equal = match (stack.native(1), stack.native(2)) {
                (Ok(Some(left)), Ok(_)) => left.compare(Op::Eq, stack.input(2))?,
                _ => false,
            };
            stack.return_bool(equal)
        })?;
        if declares(Op::Lt) && !declares(Op::Le) {
            self.define(meta, "__le", |stack| {
                stack.return_bool(stack.left_operand()?.compare(Op::Le, stack.input(2))?)
            })?;
        }
        let direct = [
            (Op::Lt, "__lt"),
            (Op::Le, "__le"),
            (Op::Add, "__add"),
            (Op::Sub, "__sub"),
            (Op::Mul, "__mul"),
            (Op::Div, "__div"),
            (Op::Rem, "__mod"),
            (Op::Neg, "__unm"),
        ];
        let has = |op: Op| declares(op) || op.reflected().is_some_and(declares);
        for (op, name) in direct.into_iter().filter(|it| has(it.0)) {
            let meta = self.absolute(meta);
            self.push_thunk(
                #[inline(always)]
                move |stack, deferred| {
                    let out = || stack.out_through(deferred);
                    stack.apply_operator(op, out).or_else(
                        #[cold]
                        |error| {
                            Native::reflect(op, [stack.input(1), stack.input(2)], out)
                                .unwrap_or(Err(error))
                        },
                    )
                },
            )?;
            self.set_field(meta, name)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn operate<'o>(self, left: &Native<'_>, op: Op, out: impl FnOnce() -> Out<'o>) -> Result<()> {
        // Lua passes a lone operand twice.
        let count = c_int::from(op != Op::Neg);
        let overload = left.overload(op, (count == 1).then(|| self.input(2)))?;
        let args = self.some_args(2, count);
        overload.call_in(Some(self.state()), Some(left), args, out)
    }

    #[inline(always)]
    fn apply_operator<'o>(self, op: Op, out: impl FnOnce() -> Out<'o>) -> Result<()> {
        let (stack, index) = (self, 1);
        if let Some(left) = (LuaIn { stack, index }).borrow_inline() {
            return self.operate(&ManuallyDrop::new(Native::Inline(left)), op, out);
        }
        match self.instance(1) {
            Some(object)
                if matches!(op, Op::Lt | Op::Le)
                    && let Some(outcome) = self
                        .instance(2)
                        .and_then(|it| object.compare_fast(op, &it, self.state())) =>
            {
                outcome.map(|it| self.push_bool(it))
            }
            Some(object) => object.as_native(
                #[inline(always)]
                |left| self.operate(left, op, out),
            ),
            None => crate::sys::out_of_line(move || self.operate(&self.left_operand()?, op, out)),
        }
    }

    #[inline(always)]
    fn left_operand(self) -> Result<Native<'a>> {
        self.native(1)?.ok_or_else(
            #[cold]
            || {
                let (left, right) = (self.input(1).type_name(), self.input(2).type_name());
                let message = format!("{right} has no such operator for a {left} on the left");
                Error::of(ErrorKind::Type, message)
            },
        )
    }
}
