//! Spells every name for each language, and keeps the spellings apart.

use std::collections::{HashMap, hash_map};
use std::rc::Rc;

use yaga_idl::ast::{self, Annotation, ExprKind, Term};
use yaga_idl::constant::Constant;
use yaga_idl::{Diagnostic, Span};

use super::lookup::{GLOBAL, ScopeId, Symbol};
use super::{Checker, Entry, Sort};
use crate::language::rust::{Case, Identifiers};
use crate::language::{self, Position};
use crate::model::{Decl, ItemId, ItemKind, Location, ModuleId, Name};

/// A name, and where it is declared.
type Claim = (Rc<str>, Span);

/// The names that scripts find in one place.
#[derive(Default)]
pub(super) struct ScriptNames {
    /// Each spelling, with the name that it spells in each language.
    taken: HashMap<String, [Option<Claim>; 3]>,
}

impl ScriptNames {
    pub fn claim(&mut self, name: &Name, span: Span) -> Result<(), Diagnostic> {
        let claim = Some((Rc::from(&*name.script), span));
        // Nearly every name is new and is spelled one way, so one look-up settles it.
        if name.lua == name.python
            && name.lua == name.rhai
            && let hash_map::Entry::Vacant(place) = self.taken.entry(name.lua.clone())
        {
            place.insert([claim.clone(), claim.clone(), claim]);
            return Ok(());
        }
        let spellings = [
            ("Lua", &name.lua),
            ("Python", &name.python),
            ("Rhai", &name.rhai),
        ];
        for (at, (language, spelling)) in spellings.into_iter().enumerate() {
            let Some((other, first)) = self.taken.get(spelling).and_then(|it| it[at].as_ref())
            else {
                continue;
            };
            let error = if **other == name.script {
                Diagnostic::error(span, format!("`{other}` is declared twice"))
            } else {
                let message = format!(
                    "`{}` and `{other}` are both `{spelling}` in {language}",
                    name.script
                );
                Diagnostic::error(span, message).help("give one another name with `@name(\"...\")`")
            };
            return Err(error.note(*first, "first declared here"));
        }
        for (at, (_, spelling)) in spellings.into_iter().enumerate() {
            self.taken.entry(spelling.clone()).or_default()[at].clone_from(&claim);
        }
        Ok(())
    }

    /// Takes the name of the function that sets a module's variable in Rhai.
    fn claim_setter(&mut self, name: &Name, span: Span) -> Result<(), Diagnostic> {
        let setter = format!("set_{}", name.script);
        let [.., rhai] = self.taken.entry(setter.clone()).or_default();
        let Some((_, first)) = rhai.replace((Rc::from(&*name.script), span)) else {
            return Ok(());
        };
        let message = format!(
            "Rhai sets `{}` with `{setter}`, which is taken",
            name.script
        );
        Err(Diagnostic::error(span, message).note(first, "first declared here"))
    }
}

/// Names that must differ both in scripts and in Rust.
#[derive(Default)]
pub(super) struct Namespace {
    pub scripts: ScriptNames,
    pub rust: Identifiers,
}

impl Checker<'_> {
    /// All of a [`Decl`] but its Rust name, which depends on its neighbours.
    pub(super) fn describe(
        &mut self,
        name: &ast::Ident,
        doc: &str,
        annotations: &[Annotation],
        position: Position,
        scope: ScopeId,
    ) -> Decl {
        self.check_name(&name.text, name.span, Position::Other);
        let renamed = self.argument(annotations, "name").and_then(|argument| {
            self.text(argument, scope)
                .inspect(|text| self.check_name(text, argument.span, position))
        });
        let script = renamed.as_deref().unwrap_or(&name.text);
        Decl {
            name: language::script_names(script, position),
            ..self.describe_unnamed(name.span, doc, annotations, scope)
        }
    }

    pub(super) fn describe_unnamed(
        &mut self,
        span: Span,
        doc: &str,
        annotations: &[Annotation],
        scope: ScopeId,
    ) -> Decl {
        let deprecated = self
            .annotation(annotations, "deprecated")
            .map(|annotation| {
                let advice = annotation
                    .args
                    .first()
                    .and_then(|(_, it)| self.text(it, scope));
                printable(&advice.unwrap_or_default())
            });
        let doc = if doc.is_empty() {
            verbatim_comment(annotations).unwrap_or("")
        } else {
            doc
        };
        let source = &self.parsed.sources[span.file()];
        let file = printable(
            &source
                .path()
                .file_name()
                .unwrap_or_default()
                .to_string_lossy(),
        );
        let location = Location {
            file: file.replace('\n', " "),
            line: source.line(span.range().start),
        };
        Decl {
            name: Name::default(),
            doc: printable(doc),
            deprecated,
            location,
        }
    }

    pub(super) fn describe_decl(
        &mut self,
        decl: &ast::Decl,
        position: Position,
        scope: ScopeId,
    ) -> Decl {
        self.describe(&decl.name, &decl.doc, &decl.annotations, position, scope)
    }

    fn check_name(&mut self, name: &str, span: Span, position: Position) {
        if let Some(why) = language::objection_at(name, position) {
            let shown: String = name.escape_debug().take(80).collect();
            self.report(Diagnostic::error(span, format!("`{shown}` cannot be a name")).help(why));
        }
    }

    /// Enters `decl`, which was written as `name`, and gives it its Rust name.
    pub(super) fn claim(
        &mut self,
        space: &mut Namespace,
        decl: &mut Decl,
        name: &ast::Ident,
        case: Case,
    ) {
        if let Err(error) = space.scripts.claim(&decl.name, name.span) {
            self.report(error);
        }
        decl.name.rust = space.rust.claim(&case.apply(&name.text));
    }

    /// Enters the items declared inside a type beside its members.
    pub(super) fn claim_nested(&mut self, owner: ItemId, names: &mut ScriptNames) {
        for id in self.model[owner].nested.clone() {
            let span = self.entries[id.0].decl.name.span;
            if let Err(error) = names.claim(&self.model[id].decl.name, span) {
                self.report(error);
            }
        }
    }

    /// Gives items their script names early, since messages and signatures spell them.
    pub(super) fn describe_items(&mut self) {
        for id in (0..self.entries.len()).map(ItemId) {
            let Entry {
                decl, sort, scope, ..
            } = self.entries[id.0];
            let allowed: &[&str] = match sort {
                Sort::Class => &["rust", "display", "save", "context"],
                Sort::Enum | Sort::DataEnum => &[
                    "rust",
                    "display",
                    "bit_bound",
                    "strings",
                    "untagged",
                    "context",
                ],
                Sort::Union => &["rust", "display", "strings", "untagged"],
                Sort::Struct => &[
                    "rust",
                    "display",
                    "context",
                    "opaque",
                    "frozen",
                    "plain",
                    "required_fields",
                ],
                Sort::Bitmask | Sort::Bitset => &["bit_bound"],
                Sort::Typedef if super::types::is_native(decl) => &["rust"],
                Sort::Typedef => &["default", "external", "range"],
                Sort::Function => &["rust", "context", "range", "release_gil", "async"],
                Sort::Variable => &["optional", "context", "range", "lent", "lent_mut", "copied"],
                Sort::Interface => &["context", "script"],
                Sort::Exception => &["context"],
                Sort::Const if super::native::is_declared(decl) => &["rust"],
                Sort::Callback => &["range"],
                Sort::Const => &[],
            };
            self.expect_annotations(&decl.annotations, allowed);
            let position = self.model[id]
                .owner
                .map_or(Position::Other, |it| self.member_position(it));
            self.model[id].decl = self.describe_decl(decl, position, scope);
        }
    }

    pub(super) fn member_position(&self, owner: ItemId) -> Position {
        match self.sort(owner) {
            Sort::Class | Sort::Interface if !self.is_script(owner) => Position::ClassMember,
            _ => Position::Other,
        }
    }

    /// The last pass: the Rust names of modules and items, and clashes within each module.
    pub(super) fn name_items(&mut self) {
        let mut top = Namespace::default();
        top.rust.reserve("yaga");
        // `test.idl` may hold both `module Test` and loose declarations. The user's `mod test`
        // is for the one that they declared.
        let mut roots = self.model.roots.clone();
        let declared = &self.scopes[GLOBAL.0].names;
        roots.sort_by_key(|it| {
            !matches!(
                declared.get(&*self.module_names[it.0].text),
                Some((Symbol::Module(_), _))
            )
        });
        self.name_modules(roots, &mut top);
        for module in (0..self.model.modules.len()).map(ModuleId) {
            let mut space = Namespace::default();
            if self.model[module].parent.is_none() {
                space.rust.reserve("module");
            }
            let items = self.model[module].items.clone();
            let (declared, error_sets): (Vec<_>, Vec<_>) =
                items.into_iter().partition(|it| it.0 < self.entries.len());
            self.name_declared(&declared, &mut space);
            self.name_modules(self.model[module].children.clone(), &mut space);
            for id in declared.into_iter().chain(error_sets) {
                self.name_generated(id, &mut space.rust);
            }
        }
    }

    fn name_modules(&mut self, modules: Vec<ModuleId>, space: &mut Namespace) {
        for id in modules {
            let (name, mut decl) = (self.module_names[id.0].clone(), self.model[id].decl.clone());
            self.claim(space, &mut decl, &name, Case::Snake);
            self.model[id].decl = decl;
        }
    }

    fn name_declared(&mut self, items: &[ItemId], space: &mut Namespace) {
        let (mut wanted, overloads) = (Vec::new(), self.overload_functions(items));
        for &id in items {
            let Entry {
                decl,
                sort,
                duplicate,
                ..
            } = self.entries[id.0];
            let is_nested = self.model[id].owner.is_some();
            if !is_nested
                && !duplicate
                && !overloads.contains(&id)
                && let Err(error) = space
                    .scripts
                    .claim(&self.model[id].decl.name, decl.name.span)
            {
                self.report(error);
            }
            if let ItemKind::Variable(it) = &self.model[id].kind
                && !it.readonly
                && !duplicate
                && let Err(error) = space.scripts.claim_setter(&it.decl.name, decl.name.span)
            {
                self.report(error);
            }
            let case = match sort {
                Sort::Const => Case::Shouty,
                Sort::Function | Sort::Variable => Case::Snake,
                _ => Case::Camel,
            };
            let name = case.apply(&self.flat_name(id));
            wanted.push((is_nested, name != decl.name.text, id, name));
        }
        // In a clash, a name that is already good Rust stays as it is.
        wanted.sort();
        for (_, _, id, name) in wanted {
            self.model[id].decl.name.rust = space.rust.claim(&name);
        }
    }

    /// An item's declared name behind those of its owners.
    pub(super) fn flat_name(&self, id: ItemId) -> String {
        let name = &self.entries[id.0].decl.name.text;
        match self.model[id].owner {
            Some(owner) => format!("{}_{name}", self.flat_name(owner)),
            None => name.clone(),
        }
    }

    fn name_generated(&mut self, id: ItemId, rust: &mut Identifiers) {
        let item = &mut self.model[id];
        let ext = || format!("{}Ext", item.decl.name.rust.trim_end_matches('_'));
        match &mut item.kind {
            ItemKind::Interface(it) => it.ext_trait = rust.claim(&ext()),
            ItemKind::Class(it) => {
                let mut slots = it.members.methods.iter().filter_map(|it| it.slot);
                it.ext_trait = slots
                    .any(|slot| slot.owner == id)
                    .then(|| rust.claim(&ext()));
            }
            ItemKind::Variable(it) => {
                it.decl.name = item.decl.name.clone();

                if let Some(accessors) = it.computed.as_mut().filter(|_| !it.readonly) {
                    accessors.setter = Some(super::members::setter_name(
                        &it.decl.name.rust,
                        accessors,
                        rust,
                    ));
                }
            }
            ItemKind::ErrorSet(_) => item.decl.name.rust = rust.claim(&item.decl.name.script),
            _ => {}
        }
    }
}

/// ROS 2 keeps comments in `@verbatim(language="comment", text="...")`.
fn verbatim_comment(annotations: &[Annotation]) -> Option<&str> {
    fn text<'a>(annotation: &'a Annotation, key: &str) -> Option<&'a str> {
        let (_, value) = annotation
            .args
            .iter()
            .find(|it| it.0.as_ref().is_some_and(|it| it.text == key))?;
        let ExprKind::Postfix(terms) = &value.kind else {
            return None;
        };
        match &terms[..] {
            [(Term::Literal(Constant::String(text)), _)] => Some(text.trim()),
            _ => None,
        }
    }
    let is_comment =
        |it: &&Annotation| it.name.text == "verbatim" && text(it, "language") == Some("comment");
    text(annotations.iter().find(is_comment)?, "text")
}

/// Drops the characters that rustc refuses in a comment or that would garble a terminal.
fn printable(text: &str) -> String {
    let mut rest = text.as_bytes();
    while let [b' '..=b'~' | b'\n', after @ ..] = rest {
        rest = after;
    }
    if rest.is_empty() {
        return text.to_owned();
    }
    let keep = |it: &char| {
        *it == '\n'
            || !(it.is_control() || matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'))
    };
    text.replace('\t', "    ").chars().filter(keep).collect()
}
