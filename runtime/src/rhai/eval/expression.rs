//! The evaluator's main `match`, and the simpler kinds of expression.

use std::fmt::Write;

use rhai::{Array, Dynamic, EvalAltResult, Expr, FnPtr, ImmutableString, Map, Position};

use super::builtin::Builtin;
use super::closure::Callee;
use super::frame::{
    CALL_STACK, Calls, Exit, Frame, Local, MAX_CALL_DEPTH, RestoreCalls, Run, Values, located,
};
use super::lower::{THIS, lower_inline};
use super::tree::{Keyword, Node, NodeKind, Variable, Visibility};
use crate::rhai::Outcome;
use crate::rhai::engine::with_parser_room;
use crate::rhai::limits::size::Size;

impl Frame<'_> {
    /// Like [`evaluate`](Self::evaluate), with constants and variables handled inline.
    #[inline(always)]
    pub(crate) fn value(&self, node: &Node) -> Run {
        match &node.kind {
            NodeKind::Constant(value) => Ok(value.clone()),
            NodeKind::Variable(variable) => self.read(variable),
            _ => self.evaluate(node),
        }
    }

    pub(crate) fn evaluate(&self, node: &Node) -> Run {
        let position = node.position;
        match &node.kind {
            NodeKind::Constant(value) => Ok(value.clone()),
            NodeKind::Variable(variable) => self.read(variable),
            NodeKind::Qualified(name) => self.qualified(name, position),
            NodeKind::Text(parts, to_string) => self.text(parts, to_string),
            NodeKind::Array(items) => self.array(items),
            NodeKind::Map(entries) => self.map(entries),
            NodeKind::And(parts) => self.any_is(false, parts).map(|it| (!it).into()),
            NodeKind::Or(parts) => self.any_is(true, parts).map(Dynamic::from_bool),
            NodeKind::Coalesce(parts) => self.coalesce(parts),
            NodeKind::Unary(parts) => self.unary(&parts.0, &parts.1),
            NodeKind::Binary(parts) => self.binary(&parts.0, &parts.1, &parts.2),
            NodeKind::Call(call) => self.call(call, position),
            NodeKind::Keyword(keyword, args) => self.keyword(*keyword, args, position),
            NodeKind::Chain(chain) => match self.read_number(chain) {
                Some(number) => Ok(number),
                None => self.chain(chain, None),
            },
            NodeKind::Closure(function, captures) => Ok(self.closure(function, captures)?),
            NodeKind::Custom(custom) => self.custom(custom, position),
            NodeKind::Block(block) => self.block(block),
            NodeKind::Let(declaration) => self.declaration(declaration),
            NodeKind::Assign(assignment) => self.assignment(assignment),
            NodeKind::If(parts) => match self.test(&parts.0)? {
                true => self.block(&parts.1),
                false => self.block(&parts.2),
            },
            NodeKind::Switch(switch) => self.switch(switch),
            NodeKind::Loop(repetition) => self.repeat(repetition, position),
            NodeKind::For(iteration) => self.iterate(iteration, position),
            NodeKind::Try(attempt) => self.attempt(attempt),
            NodeKind::Break(value) => self.leave_with(value, Exit::Break),
            NodeKind::Continue => Err(Exit::Continue),
            NodeKind::Return(value) => self.leave_with(value, Exit::Return),
            NodeKind::Throw(value) => self.throw(value, position),
            NodeKind::Import(parts) => self.import(&parts.0, &parts.1, parts.2),
            NodeKind::Export(parts) => self.export(&parts.0, &parts.1),
        }
    }

    #[inline]
    pub(crate) fn values(&self, nodes: &[Node]) -> Run<Values> {
        let mut values = Values::new();
        self.push_values(nodes, &mut values).map(|()| values)
    }

    #[inline]
    pub(crate) fn push_values(&self, nodes: &[Node], values: &mut Values) -> Run<()> {
        for node in nodes {
            values.push(self.value(node)?);
            // Each value may be a large copy, so a long list checks the limits as it goes.
            if values.spilled() {
                self.tick(node.position)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn read(&self, variable: &Variable) -> Run {
        if let Some(slot) = variable.slot
            && let Ok(local) = self.locals[slot].try_borrow()
            && let Local::Value(value) = &*local
        {
            return Ok(value.clone());
        }
        Ok(self.read_slow(variable)?)
    }

    #[inline(never)]
    fn read_slow(&self, variable: &Variable) -> Outcome {
        let value = match self.place(variable) {
            Some(place) => place.with(&variable.name, |it| Ok(it.clone())),
            None => self.free_name(variable),
        };
        located(value, variable.position)
    }

    /// Resolves a name that is not a variable: an installed global, a function, or a variable that
    /// the host's engine supplies.
    #[inline(never)]
    pub(crate) fn free_name(&self, variable: &Variable) -> Outcome {
        let Variable { name, position, .. } = variable;
        if variable.slot == Some(THIS) {
            return Err(EvalAltResult::ErrorUnboundThis(*position).into());
        }
        let global = self.vm.library.borrow().global_names.get(name).cloned();
        if let Some(path) = global.filter(|it| it.function().is_none()) {
            return self.read_installed(&path, *position);
        }
        if let Some(pointer) = self.pointer_to(name)? {
            return Ok(pointer.into());
        }
        let parts = (None, name.clone(), rhai::Namespace::NONE, 0);
        let value = self.hand_off(None, &Expr::Variable(parts.into(), None, *position))?;
        Ok(value.flatten())
    }

    #[inline]
    pub(crate) fn test(&self, condition: &Node) -> Run<bool> {
        let value = self.value(condition)?;
        (value.as_bool()).map_err(|_| self.mismatch("bool", &value, condition.position).into())
    }

    #[cold]
    pub(crate) fn mismatch(&self, wanted: &str, got: &Dynamic, at: Position) -> Box<EvalAltResult> {
        EvalAltResult::ErrorMismatchDataType(wanted.into(), self.vm.type_of(got), at).into()
    }

    fn any_is(&self, wanted: bool, conditions: &[Node]) -> Run<bool> {
        for condition in conditions {
            if self.test(condition)? == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline(never)]
    fn coalesce(&self, parts: &[Node]) -> Run {
        for part in parts {
            let value = self.value(part)?;
            if !value.is_unit() {
                return Ok(value);
            }
        }
        Ok(Dynamic::UNIT)
    }

    #[inline(never)]
    fn text(&self, parts: &[Node], to_string: &Builtin) -> Run {
        let mut text = String::new();
        for part in parts {
            let mut value = self.value(part)?;
            if !value.is_string() {
                let shown = to_string.call(self, &mut [&mut value], true, part.position);
                // As in Rhai, a value that cannot be printed appears as its type's name.
                value = match shown {
                    Ok((shown, _)) if shown.is_string() => shown,
                    Ok((other, _)) => self.vm.type_of(&other).into(),
                    Err(error)
                        if value.is_variant()
                            && !matches!(*error, EvalAltResult::ErrorFunctionNotFound(..)) =>
                    {
                        return Err(error.into());
                    }
                    Err(_) => self.engine.map_type_name(&value.to_string()).into(),
                };
            }
            let _ = write!(text, "{value}");
            located(self.check_size(Size::of_text(text.len())), part.position)?;
        }
        Ok(text.into())
    }

    /// Evaluates one part of an array or map, whose size so far is `total`.
    fn part(&self, node: &Node, total: &mut Size) -> Run {
        let value = self.value(node)?;
        let checked = total.add(&value, 1).and_then(|()| self.check_size(*total));
        located(checked, node.position)?;
        Ok(value)
    }

    #[inline(never)]
    fn array(&self, items: &[Node]) -> Run {
        let (mut array, mut total) = (Array::with_capacity(items.len()), Size::default());
        for item in items {
            total.elements += 1;
            array.push(self.part(item, &mut total)?);
        }
        Ok(Dynamic::from_array(array))
    }

    #[inline(never)]
    fn map(&self, entries: &[(rhai::Identifier, Node)]) -> Run {
        let (mut map, mut total) = (Map::new(), Size::default());
        for (key, value) in entries {
            total.entries += 1;
            map.insert(key.clone(), self.part(value, &mut total)?);
        }
        Ok(Dynamic::from_map(map))
    }

    #[inline(never)]
    fn keyword(&self, keyword: Keyword, args: &[Node], position: Position) -> Run {
        if let (Keyword::IsShared, NodeKind::Variable(variable)) = (keyword, &args[0].kind)
            && let Some(place) = self.place(variable)
        {
            return Ok(place.is_captured().into());
        }
        let mut values = self.values(args)?;
        let (first, rest) = values.split_at_mut(1);
        let (first, at) = (&mut first[0], args[0].position);
        let text = || {
            let text = first.read_lock::<ImmutableString>().map(|it| it.clone());
            text.ok_or_else(|| self.mismatch("string", first, at))
        };
        let result = match keyword {
            Keyword::Call => {
                let callee = Callee::of(first).ok_or_else(|| self.mismatch("Fn", first, at))?;
                self.call_pointer(&callee, None, rest, position)
            }
            Keyword::Curry => self.curry(first, rest, at),
            Keyword::Fn => {
                let name = text()?;
                let own = self.pointer_to(&name)?;
                own.map_or_else(|| FnPtr::new(name), Ok).map(Dynamic::from)
            }
            Keyword::TypeOf => Ok(self.vm.type_of(first).into()),
            Keyword::IsShared => Ok(Dynamic::FALSE),
            Keyword::IsDefVar(visibility) => {
                let name = text()?;
                Ok(self
                    .visible(visibility)
                    .iter()
                    .any(|it| it.0 == name)
                    .into())
            }
            Keyword::Eval(visibility) => self.eval(&text()?, visibility, at),
        };
        Ok(located(result, position)?)
    }

    pub(crate) fn curry(&self, function: &Dynamic, args: &mut [Dynamic], at: Position) -> Outcome {
        let pointer = function.read_lock::<FnPtr>().map(|it| it.clone());
        let mut pointer = pointer.ok_or_else(|| self.mismatch("Fn", function, at))?;
        pointer.extend(args.iter_mut().map(Dynamic::take));
        let curried = pointer.into();
        self.check_storable(&curried, 0).map(|()| curried)
    }

    fn eval(&self, code: &str, visibility: Visibility, position: Position) -> Outcome {
        let outer = RestoreCalls(Calls::current());
        let run = || {
            if outer.0.depth >= MAX_CALL_DEPTH {
                return Err("the code is nested too deeply".into());
            }
            let depth = outer.0.depth + 1;
            Calls { depth, ..outer.0 }.make_current();
            let mut known = rhai::Scope::new();
            if self.engine.strict_variables() {
                let variables = self.visible(visibility).into_iter();
                known.extend(variables.map(|it| (it.0, Dynamic::UNIT)));
            }
            let files = (&*self.globals.file, &*self.vm.main.file);
            let function = with_parser_room(|| -> Outcome<_> {
                let ast = self.engine.compile_with_scope(&known, code.trim())?;
                let mut functions = ast.iter_fn_def();
                if functions.any(|it| rhai::is_valid_identifier(&it.name)) {
                    return Err(rhai::ParseErrorType::WrongFnDefinition.into());
                }
                lower_inline(&ast, self.source, files, visibility)
            })??;
            let run = || self.statements(&function.body.statements);
            #[cfg(observable)]
            let run = || self.probe.muted(run);
            match crate::sys::stack::with_room(CALL_STACK, run)? {
                Err(Exit::Error(error)) => Err(error),
                result => Ok(result.unwrap_or_else(|_| self.exit_value.take())),
            }
        };
        run().map_err(|error| match *error {
            EvalAltResult::Exit(..) => error,
            _ if error.is_system_exception()
                && !matches!(*error, EvalAltResult::ErrorParsing(..)) =>
            {
                error
            }
            _ => {
                let source = self.source.to_string();
                EvalAltResult::ErrorInFunctionCall("eval".into(), source, error, position).into()
            }
        })
    }
}
