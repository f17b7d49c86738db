//! The layout of canonical IDL.
//!
//! A member is one line, which depends on no other, so that a change is a few lines of a diff.

use super::names::{Role, Scopes, identifier, needs_alias};
use super::types::{is_hidden, quoted, remark, shown, value};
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
            Kind::Const => format!("const {}", self.declarator(node)),
            Kind::Field => self.field(node, owner),
            _ => self.callable(node, owner),
        };
        format!("{}{line};\n", preamble(node))
    }

    fn block(&mut self, keyword: &str, node: &'a Node) -> String {
        let bases = |kind| Vec::from_iter(node.held(kind).map(|it| self.scopes.ty(it)));
        let mut interfaces = bases(Kind::Implements);
        interfaces.sort();
        let tail = match [bases(Kind::Base), interfaces].concat().join(", ") {
            bases if bases.is_empty() => bases,
            bases => format!(" : {bases}"),
        };
        let members = node.children.iter();
        let mut members = Vec::from_iter(members.filter(|it| place(it, node).is_some()));
        members.sort_by_cached_key(|it| place(it, node));
        self.scopes.enter(&node.text);
        let mut body = Vec::from_iter(node.all(Kind::Entry).map(|it| self.entry(it)));
        if !body.is_empty() && members.iter().any(|it| can_hold(node, it)) {
            body.push(";\n".into());
        }
        for member in members {
            let mark = if can_hold(node, member) { "" } else { "// " };
            body.push(prefixed(mark, &self.declaration(member, node)));
        }
        self.scopes.leave();
        let body = indented(&body.join(if node.kind == Kind::Module { "\n" } else { "" }));
        let gap = if body.is_empty() { "" } else { "\n" };
        format!("{keyword} {}{tail} {{{gap}{body}}}", name(node))
    }

    fn entry(&self, node: &Node) -> String {
        let (start, fields) = (preamble(node), node.all(Kind::Field));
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
        let head = match self.scopes.declared_type(ty) {
            (element, lengths) if node.kind == Kind::Const => {
                format!("{element}{lengths} {}", name(node))
            }
            (element, lengths) => format!("{element} {}{lengths}", name(node)),
        };
        let Some(given) = node.held(Kind::Value).next() else {
            return head;
        };
        let is_plain = given.kind != Kind::List && ty.text != "optional";
        match value(given, ty).filter(|_| node.kind != Kind::Const || is_plain) {
            Some(value) => format!("{head} = {value}"),
            None if given.kind == Kind::Native && given.text.is_empty() => {
                format!("{head} = native")
            }
            None => format!("{head} = native {}", remark(&shown(given))),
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
        let is_const = (node.kind == Kind::Operator && !node.has(Kind::Word, "assigns"))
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

/// False for what attributes can be put on, but installing then refuses.
fn can_hold(owner: &Node, member: &Node) -> bool {
    let has_data = |it: &Node| it.all(Kind::Field).next().is_some();
    match owner.kind {
        Kind::Enum if owner.has(Kind::Note, "untagged") || owner.has(Kind::Note, "strings") => {
            false
        }
        Kind::Enum if owner.all(Kind::Entry).any(has_data) => member.kind != Kind::Field,
        Kind::Enum => matches!(member.kind, Kind::Method | Kind::Constructor),
        kind => kind != Kind::Bitmask,
    }
}
