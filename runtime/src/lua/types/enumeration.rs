//! Plain enums and bitmasks. Each value is one userdata, so that it works as a table key.

use super::member::wrong_receiver;
use crate::binding::Convert;
use crate::lua::prelude::*;

impl Stack<'_> {
    pub fn push_enumerator(self, of: &'static Enumeration, number: i64) -> Result<()> {
        let make = || self.push_new_enumerator(of, number);
        self.push_interned(Type::Enumeration(of), number, make)
    }

    /// The number of an argument that must be a value of `of`.
    fn operand(self, index: c_int, of: &'static Enumeration) -> Result<i64> {
        match self.native(index) {
            Ok(Some(Native::Enumerator(own, number))) if std::ptr::eq(own, of) => Ok(number),
            _ => Err(self.input(index).mismatch(of.about.name.text)),
        }
    }

    pub fn set_up_enumeration(self, of: &'static Enumeration, tables: Tables) -> Result<()> {
        let meta = tables.values;
        // Weak, because there are too many sets of flags to keep every one that was ever made.
        self.push_weak_table("v")?;
        self.raw_set_at(meta, Meta::Extra as i64)?;
        self.define(tables.meta, "__call", move |stack| {
            stack.state().note_use(&of.about)?;
            let number = stack.requested_number(of);
            let number = number.map_err(|error| error.in_member(of.about.name.text))?;
            stack.push_enumerator(of, number).map(|()| 1)
        })?;
        self.define_operators(meta, &[])?;
        for (name, or_equal) in [("__lt", false), ("__le", true)] {
            self.define(meta, name, move |stack| {
                let (left, right) = (stack.operand(1, of)?, stack.operand(2, of)?);
                stack.return_bool(left < right || (or_equal && left == right))
            })?;
        }
        self.define(meta, "__newindex", move |_| {
            Err(error!(Member, "a {} cannot be changed", of.about.name.text))
        })?;
        if of.is_flags {
            self.define_flag_operators(of, meta)?;
        }
        self.push_function(0, move |stack| {
            let own = stack.operand(1, of).map_err(|_| wrong_receiver(stack, of.about.name.text, "contains"))?;
            if stack.top() < 2 {
                let message = "contains: expected the flags to look for; if you called it with a dot, use a colon";
                return Err(Error::of(ErrorKind::Type, message));
            }
            let wanted = stack.operand(2, of).map_err(|error| error.in_member("contains"))?;
            stack.return_bool(own & wanted == wanted)
        })?;
        self.push_function(1, move |stack| {
            let number = stack.operand(1, of)?;
            match stack.is_text(2, "value") {
                true => stack.push_int(number),
                _ if stack.is_text(2, "name") => stack.push_name(of, number)?,
                _ if of.is_flags && stack.is_text(2, "contains") => stack.push_copy(upvalue(1)),
                _ if let Some(method) =
                    stack.text(2).and_then(|it| of.method(&it, Language::Lua)) =>
                {
                    stack.push_method(Type::Enumeration(of), method)?;
                }
                _ => return Err(stack.no_member(&stack.receiver()?)),
            }
            Ok(1)
        })?;
        self.set_field(meta, "__index")
    }

    /// Pushes `Red`, `Air|Water`, or nil for no flags.
    fn push_name(self, of: &Enumeration, number: i64) -> Result<()> {
        if let Some(value) = of.values.iter().find(|it| it.1 == number) {
            return self.push_text(value.0.name.text);
        }
        match of.show(number).split_once('.') {
            Some((_, names)) => self.push_text(names),
            None => self.out().nil(),
        }
    }

    /// The number that `Type()` or `Type(number)` asks for.
    fn requested_number(self, of: &'static Enumeration) -> Result<i64> {
        let number = match self.top() - 1 {
            0 => return Ok(of.default),
            1 if self.kind(2) == Some(Kind::Enumerator) => return self.operand(2, of),
            1 => <i64 as Convert<i64>>::read(self.input(2))?,
            given => return Err(error!(Type, "expected 0 to 1 arguments, got {given}")),
        };
        if of.is_valid(number) {
            return Ok(number);
        }
        let name = of.about.name.text;
        Err(error!(Value, "{number} is not a value of {name}"))
    }

    fn define_flag_operators(self, of: &'static Enumeration, meta: c_int) -> Result<()> {
        let define = |name, combine: fn(i64, i64) -> i64| {
            self.define(meta, name, move |stack| {
                let bits = combine(stack.operand(1, of)?, stack.operand(2, of)?);
                stack.push_enumerator(of, bits & of.all_bits()).map(|()| 1)
            })
        };
        define("__bor", |a, b| a | b)?;
        define("__band", |a, b| a & b)?;
        define("__bxor", |a, b| a ^ b)?;
        // Lua passes a lone operand twice.
        define("__bnot", |a, _| !a)
    }
}
