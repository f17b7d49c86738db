//! Types and values.

use quote::quote;
use yaga_idl::outline::{Kind, Node, limits};

use super::{Hole, Outliner};
use crate::model::{ItemId, ItemKind, Place, RustType, Tokens, Type, Value};

impl Outliner<'_> {
    pub(super) fn typed(&mut self, node: Node, ty: &Type, value: Option<&Value>) -> Node {
        node.with([self.ty(ty).inside(Kind::Type)])
            .with(value.map(|it| self.value(it).inside(Kind::Value)))
    }

    pub(super) fn named(&self, id: ItemId) -> Node {
        Node::new(Kind::Named, self.model.dotted(id))
    }

    pub(super) fn interfaces(&mut self, all: &[ItemId]) -> Vec<Node> {
        let interface = |&id: &ItemId| match self.export {
            Some(export) => self.interface_at(&export.paths[id.0]),
            None => self.named(id).inside(Kind::Implements),
        };
        all.iter().map(interface).collect()
    }

    pub(super) fn interface_at(&mut self, path: &Tokens) -> Node {
        let path = &path.0;
        let ty = self.written(Tokens(quote!(dyn #path)));
        ty.inside(Kind::Implements)
    }

    pub(super) fn written(&mut self, tokens: Tokens) -> Node {
        self.hole(format!("base {}", tokens.0), Hole::Exported(tokens))
    }

    pub(super) fn ty(&mut self, ty: &Type) -> Node {
        let word = |text: &str| Node::new(Kind::BuiltIn, text);
        let bounded = |node: Node, bound: &Option<usize>| {
            node.with(bound.map(|it| Node::new(Kind::BuiltIn, it)))
        };
        match ty {
            Type::Bits { width, storage } => {
                Node::new(Kind::Bits, width).with([self.ty(&Type::Int(*storage))])
            }
            Type::String { bound } => bounded(word("string"), bound),
            Type::Bytes { bound } => bounded(word("sequence").with([word("uint8_t")]), bound),
            Type::Sequence { element, bound } => {
                bounded(word("sequence").with([self.ty(element)]), bound)
            }
            Type::Array { element, len } => Node::new(Kind::Array, len).with([self.ty(element)]),
            Type::Map { key, value, bound } => {
                bounded(word("map").with([self.ty(key), self.ty(value)]), bound)
            }
            Type::Set { element, bound } => bounded(word("set").with([self.ty(element)]), bound),
            Type::Buffer { element, bound } => {
                bounded(word("buffer").with([self.ty(element)]), bound)
            }
            Type::Tuple(parts) => word("tuple").with(parts.iter().map(|it| self.ty(it))),
            Type::Range(number) => word("range").with([self.ty(number)]),
            Type::Limited { number, min, max } => {
                Node::new(Kind::Limited, limits(*min, *max)).with([self.ty(number)])
            }
            Type::Optional(inner) => word("optional").with([self.ty(inner)]),
            Type::Iterator(inner) => word("iterator").with([self.ty(inner)]),
            Type::Boxed(inner) => self.ty(inner),
            Type::Named(id) => self.named(*id),
            Type::Rust(_) if self.is_final => word("any"),
            Type::Rust(it) => self.hole(key(it), Hole::Type(ty.clone())),
            _ => word(&self.model.spell_type(ty)),
        }
    }

    fn value(&mut self, value: &Value) -> Node {
        let entry = |name: &str| Node::new(Kind::Entry, name);
        match value {
            Value::Bool(it) => Node::new(Kind::Literal, it),
            Value::Int(it) => Node::new(Kind::Literal, it),
            Value::Float(it) => Node::new(Kind::Literal, format!("{it:?}")),
            Value::Null => Node::new(Kind::Literal, "null"),
            Value::Native { remark, .. } => Node::new(Kind::Native, remark),
            Value::Char(it) => Node::new(Kind::Text, it),
            Value::String(it) => Node::new(Kind::Text, it),
            Value::Enum { item, index } => {
                let ItemKind::Enum(it) = &self.model[*item].kind else {
                    unreachable!("an enumerator belongs to an enum");
                };
                entry(&it.values[*index].decl.name.script).inside(Kind::Entries)
            }
            Value::Flags { item, bits } => {
                let ItemKind::Bitmask(mask) = &self.model[*item].kind else {
                    unreachable!("flags belong to a bitmask");
                };
                let set = mask.flags.iter().filter(|it| bits >> it.position & 1 == 1);
                Node::new(Kind::Entries, "").with(set.map(|it| entry(&it.decl.name.script)))
            }
            Value::List(all) => Node::new(Kind::List, "").with(all.iter().map(|it| self.value(it))),
            Value::Rust { ty, expression } => {
                let key = format!("{} = {}", key(ty), expression.0);
                self.hole(key, Hole::Value(value.clone()))
            }
        }
    }
}

/// Equal for types that resolve alike.
fn key(ty: &RustType) -> String {
    let limits = ty.limits.iter().map(|it| format!(" {} {}", it.0, it.1.0));
    // Only as a whole result is a tuple several values.
    let place = if ty.place == Place::Result { "->" } else { ":" };
    format!("{place} {}{}", ty.tokens.0, String::from_iter(limits))
}
