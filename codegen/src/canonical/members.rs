//! Fields, methods and operators.

use yaga_idl::outline::{Kind, Node};

use super::{Hole, Outliner, declared};
use crate::model::{
    Callable, Direction, Field, ItemId, ItemKind, Members, Method, OperatorForm, Param, Raises,
    Receiver, Role, Slot,
};

impl<'m> Outliner<'m> {
    /// Those that `id` declares, without the copies that the checker made of inherited ones.
    pub(super) fn members(&mut self, id: ItemId, members: &Members) -> Vec<Node> {
        let (model, mut nodes) = (self.model, Vec::new());
        let base = match &model[id].kind {
            ItemKind::Struct(it) => it.base.and_then(|it| model[it].kind.members()),
            _ => None,
        };
        let copied = base.iter().flat_map(|it| &it.fields);
        let copied = copied.filter(|it| it.computed.is_none()).count();
        for field in &members.fields[copied..] {
            let slot = field.computed.as_ref().and_then(|it| it.slot);
            let node = self.field(field, slot.is_some());
            let first = self.origin(id, slot).map(|(all, at)| &all.fields[at]);
            if first.is_none_or(|it| self.field(it, true) != node) {
                nodes.push(node);
            }
        }
        // An attribute cannot see a base, so there an override has a slot of its own.
        let (role, mut slots) = (self.export.map(|it| &it.role), 0);
        for method in &members.methods {
            slots += usize::from(method.slot.is_some());
            let is_override = matches!(role, Some(&Role::Members { virtuals }) if slots > virtuals);
            nodes.extend(self.method(id, method, is_override));
        }
        for operator in &members.operators {
            let node = declared(Kind::Operator, &operator.decl)
                .with_if(
                    operator.form == OperatorForm::Reflected,
                    Kind::Note,
                    "reflected",
                )
                .with_if(
                    operator.form == OperatorForm::Assigning,
                    Kind::Word,
                    "assigns",
                );
            nodes.push(self.callable(node, &operator.callable));
        }
        nodes
    }

    /// Where the member with this slot was first declared, if that was not in `id`.
    fn origin(&self, id: ItemId, slot: Option<Slot>) -> Option<(&'m Members, usize)> {
        let slot = slot.filter(|it| it.owner != id)?;
        Some((self.model[slot.owner].kind.members()?, slot.index))
    }

    pub(super) fn field(&mut self, field: &Field, is_attribute: bool) -> Node {
        let mut node = declared(Kind::Field, &field.decl);
        if let Some(it) = &field.computed {
            node.children
                .extend(self.raises("getraises", &it.get_raises));
            node.children
                .extend(self.raises("setraises", &it.set_raises));
            let raises = it.get_raises.error.or(it.set_raises.error).is_some();
            node = node
                .with_if(is_attribute || raises, Kind::Word, "attribute")
                .with_if(!is_attribute && !raises, Kind::Word, "computed")
                .with_if(it.copies, Kind::Note, "copied");
        }
        let node = node.with_if(field.readonly, Kind::Word, "readonly");
        self.typed(node, &field.ty, field.default.as_ref())
    }

    fn method(&mut self, id: ItemId, method: &Method, is_override: bool) -> Option<Node> {
        let start = |it: &Method| {
            declared(Kind::Method, &it.decl)
                .with_if(it.receiver == Receiver::Static, Kind::Word, "static")
                .with_if(it.receiver == Receiver::Shared, Kind::Word, "const")
        };
        let mut node = self.callable(start(method), &method.callable);
        let (Some(slot), ItemKind::Class(_)) = (method.slot, &self.model[id].kind) else {
            return Some(node);
        };
        let Some((members, at)) = self.origin(id, method.slot) else {
            let word = if is_override { "override" } else { "virtual" };
            return Some(node.with([Node::new(Kind::Word, word)]));
        };
        let first = &members.methods[at];
        let is_interface = matches!(self.model[slot.owner].kind, ItemKind::Interface(_));
        if is_interface && self.callable(start(first), &first.callable) == node {
            return None;
        }
        // An override has the original's defaults unless it gives others.
        let mut params = method.callable.params.iter().zip(&first.callable.params);
        if params.all(|(a, b)| a.default == b.default) {
            for param in &mut node.children {
                param.children.retain(|it| it.kind != Kind::Value);
            }
        }
        Some(node.with([Node::new(Kind::Word, "override")]))
    }

    fn raises(&self, keyword: &str, raises: &Raises) -> Option<Node> {
        let all = raises.exceptions.iter().map(|&it| self.named(it));
        raises
            .error
            .map(|_| Node::new(Kind::Raises, keyword).with(all))
    }

    pub(super) fn callable(&mut self, node: Node, callable: &Callable) -> Node {
        // An attribute's `out` parameters are the rest of a tuple, and have no names of their own.
        let is_exported = self.export.is_some();
        let is_part = |it: &&Param| is_exported && it.direction == Direction::Out;
        let (parts, params): (Vec<_>, Vec<_>) = callable.params.iter().partition(is_part);
        let mut result = callable.result.as_ref().map(|it| self.ty(it));
        if !parts.is_empty() {
            let parts = parts.iter().map(|it| self.ty(&it.ty));
            result = Some(Node::new(Kind::Several, "").with(result).with(parts));
        }
        let stated = &callable.stated;
        let mut raised = Node::new(Kind::Raises, "raises");
        raised.children.extend(
            stated
                .fallible
                .iter()
                .map(|it| self.hole(format!("fails {}", it.0), Hole::Failure(it.clone()))),
        );
        raised.children.extend(
            stated
                .raises
                .iter()
                .map(|it| self.hole(format!("raises {}", it.0), Hole::Exception(it.clone()))),
        );
        node.with(
            callable
                .role
                .map(|it| Node::new(Kind::Note, format!("role({})", it.name()))),
        )
        .with_if(callable.chains, Kind::Note, "chain")
        .with_if(callable.is_async, Kind::Note, "async")
        .with_if(callable.is_optional, Kind::Note, "optional")
        .with_if(callable.releases_gil, Kind::Note, "release_gil")
        .with(result.map(|it| it.inside(Kind::Type)))
        .with(params.into_iter().map(|it| self.param(it)))
        .with(
            stated
                .results
                .iter()
                .map(|it| Node::new(Kind::ResultName, it)),
        )
        .with(self.raises("raises", &callable.raises))
        .with((!raised.children.is_empty()).then_some(raised))
    }

    fn param(&mut self, param: &Param) -> Node {
        let node = declared(Kind::Param, &param.decl)
            .with_if(param.direction == Direction::Out, Kind::Word, "out")
            .with_if(param.direction == Direction::InOut, Kind::Word, "inout")
            .with_if(param.rest, Kind::Note, "rest")
            .with_if(param.keyword, Kind::Note, "keyword");
        let Some(closure) = &param.closure else {
            return self.typed(
                node,
                &param.ty,
                param.default.as_ref().filter(|_| !param.is_default_implied),
            );
        };
        let callback = self.callable(Node::new(Kind::Callback, &closure.name), &closure.callable);
        self.closures.push(callback);
        let mut ty = Node::new(Kind::BuiltIn, &closure.name);
        if closure.is_optional {
            ty = Node::new(Kind::BuiltIn, "optional").with([ty]);
        }
        let default = param
            .default
            .as_ref()
            .map(|_| Node::new(Kind::Literal, "null").inside(Kind::Value));
        node.with([ty.inside(Kind::Type)]).with(default)
    }
}
