//! Lowers expressions: literals, variables, calls, closures and chains.

use std::rc::Rc;

use rhai::{ASTFlags, Dynamic, Expr, FnCallExpr, FnPtr, Position};

use super::{Lowering, constant, unknown};
use crate::rhai::Outcome;
use crate::rhai::eval::builtin::Builtin;
use crate::rhai::eval::call::Call;
use crate::rhai::eval::custom::Custom;
use crate::rhai::eval::operator::Operator;
use crate::rhai::eval::qualified::Qualified;
use crate::rhai::eval::tree::{
    Chain, Function, Keyword, Link, LinkKind, Method, Node, NodeKind, Property,
};
use crate::rhai::types::member::Name;

impl Lowering<'_, '_> {
    fn all(&mut self, exprs: &[Expr]) -> Outcome<Box<[Node]>> {
        exprs.iter().map(|it| self.expr(it)).collect()
    }

    pub(super) fn expr(&mut self, expr: &Expr) -> Outcome<Node> {
        let position = expr.position();
        let kind = match expr {
            Expr::DynamicConstant(value, _) => match self.closure(value)? {
                Some(function) => NodeKind::Closure(function, [].into()),
                None => constant(Dynamic::clone(value)),
            },
            Expr::BoolConstant(value, _) => constant(*value),
            Expr::IntegerConstant(value, _) => constant(*value),
            Expr::FloatConstant(value, _) => constant(**value),
            Expr::CharConstant(value, _) => constant(*value),
            Expr::StringConstant(value, _) => constant(value.clone()),
            Expr::Unit(_) => constant(()),
            Expr::InterpolatedString(parts, _) => NodeKind::Text(
                self.all(parts)?,
                Builtin::named(rhai::FUNC_TO_STRING).into(),
            ),
            Expr::Array(items, _) => NodeKind::Array(self.all(items)?),
            Expr::Map(parts, _) => {
                let entry = |it: &(rhai::Ident, _)| Ok((it.0.as_str().into(), self.expr(&it.1)?));
                NodeKind::Map(parts.0.iter().map(entry).collect::<Outcome<_>>()?)
            }
            Expr::Variable(parts, ..) if parts.2.is_empty() => {
                NodeKind::Variable(self.variable(&parts.1, position).into())
            }
            Expr::Variable(parts, ..) => {
                NodeKind::Qualified(Qualified::variable(expr, &parts.2, &parts.1).into())
            }
            Expr::ThisPtr(_) => NodeKind::Variable(self.variable(&"this".into(), position).into()),
            Expr::Stmt(block) => {
                let mut block = self.block(block.statements())?;
                match &mut *block.statements {
                    // Rhai wraps a capturing closure in a block, which we do not need.
                    [only] if matches!(only.kind, NodeKind::Closure(..)) => {
                        std::mem::replace(&mut only.kind, NodeKind::Continue)
                    }
                    _ => NodeKind::Block(block.into()),
                }
            }
            Expr::FnCall(call, _) => self.call(call, position)?,
            Expr::Dot(..) | Expr::Index(..) => NodeKind::Chain(self.chain(expr)?.into()),
            Expr::And(parts, _) => NodeKind::And(self.all(parts)?),
            Expr::Or(parts, _) => NodeKind::Or(self.all(parts)?),
            Expr::Coalesce(parts, _) => NodeKind::Coalesce(self.all(parts)?),
            Expr::Custom(custom, _) => {
                self.wants_names = true;
                let visibility = self.visibility;
                NodeKind::Custom(Custom::new(custom, visibility, &mut |it| self.expr(it))?.into())
            }
            _ => return Err(unknown(position)),
        };
        Ok(Node { kind, position })
    }

    /// Lowers the closure that `value` points to, if any. The parser stores closures as constants.
    fn closure(&mut self, value: &Dynamic) -> Outcome<Option<Rc<Function>>> {
        let pointer = value.read_lock::<FnPtr>().filter(|it| it.is_anonymous());
        let definition = pointer.and_then(|it| self.context.definitions.get(it.fn_name()).cloned());
        let Some(definition) = definition else {
            return Ok(None);
        };
        if !self.context.closures.contains_key(&definition.name) {
            let function = self.context.defined(&definition)?;
            self.context
                .closures
                .insert(definition.name.clone(), function);
        }
        Ok(self.context.closures.get(&definition.name).cloned())
    }

    pub(super) fn call(&mut self, call: &FnCallExpr, position: Position) -> Outcome<NodeKind> {
        if std::mem::take(&mut self.is_capturing) {
            let mut parts = self.all(&call.args)?.into_iter().map(|it| it.kind);
            let Some(NodeKind::Closure(function, _)) = parts.next() else {
                return Err(unknown(position));
            };
            let captures = parts.map(|part| match part {
                NodeKind::Variable(variable) => Ok(*variable),
                _ => Err(unknown(position)),
            });
            return Ok(NodeKind::Closure(
                function,
                captures.collect::<Outcome<_>>()?,
            ));
        }
        if call.op_token.is_some() {
            let operator = Operator::new(&call.name, position);
            match &call.args[..] {
                [only] => return Ok(NodeKind::Unary((operator, self.expr(only)?).into())),
                [left, right] => {
                    let parts = (operator, self.expr(left)?, self.expr(right)?);
                    return Ok(NodeKind::Binary(parts.into()));
                }
                _ => {}
            }
        }
        let args = self.all(&call.args)?;
        if call.is_qualified() {
            return Ok(NodeKind::Qualified(Qualified::call(call, args).into()));
        }
        let keyword = match (call.name.as_str(), args.len()) {
            ("call", 1..) => Keyword::Call,
            ("curry", 2..) => Keyword::Curry,
            ("Fn", 1) => Keyword::Fn,
            ("type_of", 1) => Keyword::TypeOf,
            ("is_shared", 1) => Keyword::IsShared,
            ("is_def_var", 1) => Keyword::IsDefVar(self.visibility),
            ("eval", 1) => Keyword::Eval(self.visibility),
            _ => {
                self.wants_names |= call.capture_parent_scope;
                return Ok(NodeKind::Call(
                    Call::new(call, args, self.visibility).into(),
                ));
            }
        };
        self.wants_names |= matches!(keyword, Keyword::IsDefVar(_) | Keyword::Eval(_));
        Ok(NodeKind::Keyword(keyword, args))
    }

    /// Flattens a chain. Rhai nests chains to the right: each node has one link, and says what kind
    /// the next is.
    fn chain(&mut self, mut expr: &Expr) -> Outcome<Chain> {
        let (Expr::Dot(parts, ..) | Expr::Index(parts, ..)) = expr else {
            return Err(unknown(expr.position()));
        };
        let (root, mut links, mut operands) = (self.expr(&parts.lhs)?, Vec::new(), Vec::new());
        while let Expr::Dot(parts, flags, _) | Expr::Index(parts, flags, _) = expr {
            let is_index = matches!(expr, Expr::Index(..));
            let (link, is_last) = match &parts.rhs {
                Expr::Dot(rest, ..) | Expr::Index(rest, ..)
                    if !(is_index && flags.contains(ASTFlags::BREAK)) =>
                {
                    (&rest.lhs, false)
                }
                last => (last, true),
            };
            let first = operands.len();
            let kind = self.link(link, is_index, &mut operands)?;
            links.push(Link {
                kind,
                is_optional: flags.contains(ASTFlags::NEGATED),
                operands: first..operands.len(),
                position: link.start_position(),
            });
            if is_last {
                break;
            }
            expr = &parts.rhs;
        }
        Ok(Chain {
            root,
            links: links.into(),
            operands: operands.into(),
        })
    }

    fn link(&mut self, link: &Expr, is_index: bool, operands: &mut Vec<Node>) -> Outcome<LinkKind> {
        Ok(match link {
            _ if is_index => {
                operands.push(self.expr(link)?);
                LinkKind::Index
            }
            Expr::Property(names, _) => LinkKind::Property(Property {
                name: Name::new(names.2.clone()),
                getter: Builtin::named(names.0.0.clone()),
                setter: Builtin::named(names.1.0.clone()),
                number: Default::default(),
            }),
            Expr::MethodCall(call, _) => {
                operands.extend(self.all(&call.args)?);
                LinkKind::Method(Method {
                    name: Name::new(call.name.clone()),
                    keyword: match (call.name.as_str(), call.args.len()) {
                        ("call", _) => Some(Keyword::Call),
                        ("curry", _) => Some(Keyword::Curry),
                        ("type_of", 0) => Some(Keyword::TypeOf),
                        ("is_shared", 0) => Some(Keyword::IsShared),
                        _ => None,
                    },
                    builtin: Builtin::method(call),
                    found: Default::default(),
                })
            }
            _ => return Err(unknown(link.position())),
        })
    }
}
