//! Supplies the `CORBA::` names that the input uses and does not declare.

use std::collections::HashSet;

use crate::ast::{Decl, DeclKind};
use crate::lexer::Token;
use crate::{Input, Options, Parsed, Unit, parser, preprocess};

const SOURCE: &str = concat!(
    include_str!("preprocess/orb.idl"),
    include_str!("preprocess/corba.idl")
);

/// The names that follow `CORBA::`.
pub(crate) fn names_in(tokens: &[Token]) -> impl Iterator<Item = String> {
    let paths = tokens
        .windows(3)
        .filter(|it| it[0].is("CORBA") && it[1].is("::"));
    paths.map(|it| it[2].text.to_string())
}

/// The declarations inside each opening of a `module CORBA`, such as `org::omg::CORBA`.
fn members(decls: &[Decl]) -> Vec<&Decl> {
    let inside = decls.iter().flat_map(|it| match &it.kind {
        DeclKind::Module(body) if it.name.text == "CORBA" => body.iter().collect(),
        DeclKind::Module(body) => members(body),
        _ => Vec::new(),
    });
    inside.collect()
}

/// A declaration's name, and those of its enumerators.
fn declared_by(decl: &Decl) -> impl Iterator<Item = &str> {
    let body = match &decl.kind {
        DeclKind::Type(it) => &it.body[..],
        _ => &[],
    };
    let entries = body
        .iter()
        .filter(|it| matches!(it.kind, DeclKind::Enumerator(..)));
    [decl].into_iter().chain(entries).map(|it| &*it.name.text)
}

/// Adds a unit with the declarations of the `wanted` names, and with all that those need.
pub(crate) fn supply(mut wanted: Vec<String>, parsed: &mut Parsed) -> Option<()> {
    let own = parsed.units.iter().flat_map(|it| members(&it.decls));
    let own = own.filter(|it| !matches!(it.kind, DeclKind::Forward(_)));
    let own: HashSet<_> = own.flat_map(declared_by).map(str::to_owned).collect();
    wanted.sort_unstable();
    wanted.dedup();
    wanted.retain(|it| !own.contains(it) && SOURCE.contains(it));
    wanted.first()?;

    let output = preprocess::run(
        &Input::memory("orb.idl", SOURCE),
        &Options::default(),
        parsed,
    )?;
    let mut decls = parser::run(&output, &mut HashSet::new(), parsed);
    let (all, source) = (
        Vec::from_iter(members(&decls).into_iter().cloned()),
        &parsed.sources[output.file],
    );
    // Each declaration starts a line.
    let start = |it: &Decl| source.line_range(it.name.span.range().start).start;
    let mut is_used = vec![false; all.len()];
    while let Some(name) = wanted.pop() {
        let found = all
            .iter()
            .position(|it| declared_by(it).any(|it| it == name));
        if let Some(at) = found.filter(|&at| !is_used[at] && !own.contains(&all[at].name.text)) {
            is_used[at] = true;
            let text =
                &source.text()[start(&all[at])..all.get(at + 1).map_or(source.text().len(), start)];
            wanted.extend(
                text.split(|it: char| !it.is_alphanumeric() && it != '_')
                    .map(str::to_owned),
            );
        }
    }
    let used = Vec::from_iter(
        all.into_iter()
            .zip(is_used)
            .filter(|it| it.1)
            .map(|it| it.0),
    );
    used.first()?;
    decls.truncate(1);
    decls[0].kind = DeclKind::Module(used);
    parsed.units.push(Unit {
        file: output.file,
        decls,
    });
    Some(())
}
