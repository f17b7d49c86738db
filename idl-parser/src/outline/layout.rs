//! The layout of canonical IDL.
//!
//! A member is one line, which depends on no other, so that a change is a few lines of a diff.

use super::names::{Role, Scopes, identifier, needs_alias};
use super::types::{content, is_hidden, quoted, remark, shown, value};
use super::{Kind, Node};

/// The canonical IDL of one top-level module. That of several is theirs in the order of their names.
pub fn print(module: &Node) -> String {
    let scopes = Scopes::new(module);
    Printer { scopes }.declaration(module, module)
}

struct Printer<'a> {
    scopes: Scopes<'a>,
}

fn prefixed(prefix: &str, lines: &str) -> String {
    let line = |it| format!("{prefix}{it}").trim_end().to_owned() + "\n";
    lines.lines().map(line).collect()
}

fn indented(lines: &str) -> String {
    prefixed("    ", lines)
}

fn name(node: &Node) -> String {
    identifier(&node.text, Role::of(node.kind))
}

/// The doc comment, then the annotations that start the declaration's own line.
fn preamble(node: &Node) -> String {
    let docs = Vec::from_iter(node.all(Kind::Doc).map(|it| &*it.text));
    let doc = docs.join("\n\n").replace('\t', "    ");
    let doc = prefixed("", &doc.replace(|it| it != '\n' && is_hidden(it), ""));
    let mut notes = Vec::from_iter(node.all(Kind::Note).map(|it| format!("@{} ", it.text)));
    let advice = node.all(Kind::Deprecated).next();
    notes.extend(advice.map(|it| match &*it.text {
        "" => "@deprecated ".into(),
        advice => format!("@deprecated({}) ", quoted(advice, '"')),
    }));
    if node.kind != Kind::Constructor && needs_alias(&node.text, Role::of(node.kind)) {
        notes.push(format!("@name(\"{}\") ", node.text));
    }
    let bits = node.held(Kind::Type).find(|it| it.kind == Kind::Bits);
    notes.extend(bits.map(|it| format!("@bits({}) ", it.text)));
    notes.sort();
    notes.dedup();
    prefixed("/// ", doc.trim_matches('\n')) + &notes.concat()
}

fn words(node: &Node, known: &[&str]) -> String {
    let present = known.iter().filter(|it| node.has(Kind::Word, it));
    present.map(|it| format!("{it} ")).collect()
}

fn is_computed(field: &Node) -> bool {
    field.has(Kind::Word, "computed") || field.has(Kind::Word, "attribute")
}

/// Where a declaration goes among those of `owner`. Equal ones keep their order, which scripts
/// can see: a struct's fields are its constructor's parameters, and overloads are tried in turn.
fn place<'n>(node: &'n Node, owner: &Node) -> Option<(u8, &'n str, usize)> {
    use Kind::*;
    let group = match node.kind {
        kind if kind.is_scope() => 0,
        Function | Const => 0,
        Field if owner.kind == Module => 0,
        Constructor if owner.kind == Class => 1,
        Field if matches!(owner.kind, Struct | Exception) && !is_computed(node) => {
            return Some((2, "", 0));
        }
        Field => 3,
        Constructor | Method => 4,
        Operator => 5,
        _ => return None,
    };
    Some((group, &node.text, node.all(Param).count()))
}

/// A list in parentheses, which takes several lines only for the sake of doc comments.
fn parenthesised(parts: &[String]) -> String {
    if parts.iter().any(|it| it.contains('\n')) {
        format!("(\n{})", indented(&parts.join(",\n")))
    } else {
        format!("({})", parts.join(", "))
    }
}

impl<'a> Printer<'a> {
    fn declaration(&mut self, node: &'a Node, owner: &Node) -> String {
        let line = match node.kind {
            Kind::Module => self.block("module", node),
            Kind::Struct => self.block("struct", node),
            Kind::Exception => self.block("exception", node),
            Kind::Class => self.block("class", node),
            Kind::Interface => self.block("interface", node),
            Kind::Enum => self.block("enum", node),
            Kind::Bitmask => self.block("bitmask", node),
            Kind::Typedef => format!("typedef {}", self.declarator(node)),
            Kind::Const if !is_constant(node) => {
                let line = format!("{}const {};", preamble(node), self.declarator(node));
                return prefixed("// ", &line);
            }
            Kind::Const => format!("const {}", self.declarator(node)),
            Kind::Field => self.field(node, owner),
            _ => self.callable(node, owner),
        };
        format!("{}{line};\n", preamble(node))
    }

    fn block(&mut self, mut keyword: &str, node: &'a Node) -> String {
        let bases = |kind| Vec::from_iter(node.held(kind).map(|it| self.scopes.ty(it)));
        let mut interfaces = bases(Kind::Implements);
        interfaces.sort();
        let mut tail = match [bases(Kind::Base), interfaces].concat().join(", ") {
            bases if bases.is_empty() => bases,
            bases => format!(" : {bases}"),
        };
        let members = node.children.iter();
        let mut members = Vec::from_iter(members.filter(|it| place(it, node).is_some()));
        members.sort_by_cached_key(|it| place(it, node));
        // Only a union can have both variants and declarations inside it.
        let is_union = is_union(node) && members.iter().any(|it| is_nested(it, node));
        if is_union {
            (keyword, tail) = ("union", " switch (int32_t)".into());
        }
        self.scopes.enter(&node.text);
        let mut body = Vec::new();
        for (index, entry) in node.all(Kind::Entry).enumerate() {
            body.push(self.entry(entry, is_union.then_some(index)));
        }
        for member in members {
            let text = self.declaration(member, node);
            let can_be_said = match node.kind {
                Kind::Enum | Kind::Bitmask => is_union && is_nested(member, node),
                Kind::Exception => {
                    is_nested(member, node) || (member.kind == Kind::Field && !is_computed(member))
                }
                _ => true,
            };
            body.push(prefixed(if can_be_said { "" } else { "// " }, &text));
        }
        self.scopes.leave();
        let body = indented(&body.join(if node.kind == Kind::Module { "\n" } else { "" }));
        let gap = if body.is_empty() { "" } else { "\n" };
        format!("{keyword} {}{tail} {{{gap}{body}}}", name(node))
    }

    /// `case` is its label in a union.
    fn entry(&self, node: &Node, case: Option<usize>) -> String {
        let (start, fields) = (preamble(node), node.all(Kind::Field));
        if let (Some(case), Some(field)) = (case, node.all(Kind::Field).next()) {
            return format!("{start}case {case}: {};\n", self.declarator(field));
        }
        let fields = Vec::from_iter(fields.map(|it| preamble(it) + &self.declarator(it)));
        let rest = match node.held(Kind::Value).next() {
            Some(number) => format!(" = {}", number.text),
            None if fields.is_empty() => String::new(),
            None => parenthesised(&fields),
        };
        format!("{start}{}{rest},\n", name(node))
    }

    /// A type, a name and a value.
    fn declarator(&self, node: &Node) -> String {
        let Some(ty) = node.held(Kind::Type).next() else {
            return name(node);
        };
        let (element, lengths) = self.scopes.declared_type(ty);
        let head = format!("{element} {}{lengths}", name(node));
        let Some(given) = node.held(Kind::Value).next() else {
            return head;
        };
        match (value(given, ty), node.kind) {
            (Some(value), _) => format!("{head} = {value}"),
            (None, Kind::Const) => format!("{head} = {}", shown(given)),
            // What matters most is that scripts may leave it out.
            (None, Kind::Param) => {
                let (ty, given) = (self.scopes.ty(content(ty)), remark(&shown(given)));
                format!("optional<{ty}> {} = null {given}", name(node))
            }
            (None, _) => format!("{head} {}", remark(&format!("= {}", shown(given)))),
        }
    }

    fn field(&self, node: &Node, owner: &Node) -> String {
        // Scripts cannot tell whether a class stores a field.
        let is_noted = node.has(Kind::Word, "computed") && owner.kind != Kind::Class;
        let note = if is_noted { "@computed " } else { "" };
        let (words, declarator) = (
            words(node, &["readonly", "attribute"]),
            self.declarator(node),
        );
        format!("{note}{words}{declarator}{}", self.raises(node))
    }

    fn raises(&self, node: &Node) -> String {
        let clause = |keyword| {
            let all = node.all(Kind::Raises).filter(|it| it.text == keyword);
            let all = all.flat_map(|it| &it.children);
            let mut all = Vec::from_iter(all.map(|it| self.scopes.ty(it)));
            all.sort();
            all.dedup();
            (!all.is_empty()).then(|| format!(" {keyword} ({})", all.join(", ")))
        };
        let keywords = ["raises", "getraises", "setraises"].into_iter();
        keywords.filter_map(clause).collect()
    }

    fn callable(&self, node: &Node, owner: &Node) -> String {
        let (result, outs) = results(node);
        let result = result.map_or("void".into(), |it| self.scopes.ty(it));
        let mut params = Vec::from_iter(node.all(Kind::Param));
        let first_inout = params.iter().position(|it| it.has(Kind::Word, "inout"));
        let at = first_inout.unwrap_or(params.len());
        params.splice(at..at, &outs);
        let param =
            |it: &&Node| preamble(it) + &words(it, &["out", "inout"]) + &self.declarator(it);
        let params = parenthesised(&Vec::from_iter(params.iter().map(param)));
        let head = match node.kind {
            Kind::Constructor if owner.kind == Kind::Class => name(owner),
            Kind::Constructor => format!("static {} {}", name(owner), node.text),
            Kind::Callback => format!("callback {result} {}", name(node)),
            Kind::Operator => format!("{result} {}", node.text),
            _ => {
                let words = words(node, &["static", "virtual", "override"]);
                format!("{words}{result} {}", name(node))
            }
        };
        // Only a value's method shows scripts whether it changes its receiver.
        let is_const = node.kind == Kind::Operator
            || (node.has(Kind::Word, "const")
                && !matches!(owner.kind, Kind::Class | Kind::Interface));
        let qualifier = if is_const { " const" } else { "" };
        // The IDL gives an operator no exceptions, and an override those of the original.
        let can_raise = node.kind != Kind::Operator && !node.has(Kind::Word, "override");
        let raises = if can_raise {
            self.raises(node)
        } else {
            String::new()
        };
        format!("{head}{params}{qualifier}{raises}")
    }
}

/// A callable's result, and the `out` parameters that stand for the rest of several.
fn results(node: &Node) -> (Option<&Node>, Vec<Node>) {
    let Some(result) = node.held(Kind::Type).next() else {
        return (None, Vec::new());
    };
    let names = Vec::from_iter(node.all(Kind::ResultName));
    let all = match result.kind {
        Kind::Several if node.kind != Kind::Operator => &result.children[..],
        _ if result.text == "void" && result.kind == Kind::BuiltIn => &[],
        _ => std::slice::from_ref(result),
    };
    let unnamed = all.len().saturating_sub(names.len());
    let skipped = unnamed.min(1);
    let outs = all.iter().enumerate().skip(skipped).map(|(index, ty)| {
        let name = match index.checked_sub(unnamed) {
            Some(at) => names[at].text.clone(),
            None => format!("result{}", index + 1),
        };
        Node::new(Kind::Param, name)
            .with([Node::new(Kind::Word, "out"), ty.clone().inside(Kind::Type)])
    });
    (all[..skipped].first(), outs.collect())
}

fn is_nested(node: &Node, owner: &Node) -> bool {
    place(node, owner).is_some_and(|it| it.0 == 0)
}

/// Whether each variant has one field, of its own name.
fn is_union(node: &Node) -> bool {
    let fits = |entry: &Node| entry.all(Kind::Field).map(|it| &it.text).eq([&entry.text]);
    node.kind == Kind::Enum && node.all(Kind::Entry).all(fits)
}

/// Whether the IDL allows a constant of this type and value.
fn is_constant(node: &Node) -> bool {
    let mut pair = node.held(Kind::Value).zip(node.held(Kind::Type));
    pair.any(|(it, ty)| it.kind != Kind::List && ty.text != "optional" && value(it, ty).is_some())
}
