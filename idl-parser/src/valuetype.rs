//! Turns each CORBA `valuetype` into a struct or an interface.
//!
//! One that has only state is data, and becomes a struct. One with behaviour becomes an interface,
//! whose attributes are its public state. A struct and an interface cannot inherit from each other,
//! so all the value types that inheritance connects become the same thing.

use std::collections::{HashMap, HashSet};

use crate::Unit;
use crate::ast::{Decl, DeclKind, Keyword, Modifier, OperationKind, TypeDecl, TypeKind};

pub(crate) fn lower(units: &mut [Unit]) {
    // Names are not resolved yet. Mistaking one type for another of its name only makes an
    // interface where a struct would have done.
    let mut related = HashMap::<String, Vec<String>>::new();
    let (mut defined, mut pending) = (HashSet::new(), Vec::new());
    let (mut aliases, mut followed) = (HashMap::new(), HashSet::new());
    each_decl(units, &mut |decl| {
        let name = &decl.name.text;
        match &mut decl.kind {
            DeclKind::Type(it) if it.nullable => {
                it.body.retain(|it| !is_factory(it));
                it.bases.retain(|it| it.last().text != "ValueBase");
                defined.insert(name.clone());
                if has_behaviour(it) {
                    pending.push(name.clone());
                }
                it.bases
                    .iter()
                    .for_each(|base| relate(&mut related, name, &base.last().text));
            }
            DeclKind::Typedef(it) => {
                if let TypeKind::Named(path) = &*it.kind {
                    aliases.insert(name.clone(), path.last().text.clone());
                }
            }
            _ => {}
        }
    });
    let mut bases = Vec::from_iter(related.keys().cloned());
    while let Some(base) = bases.pop() {
        if let Some(target) = aliases.remove(&base).filter(|_| !defined.contains(&base)) {
            relate(&mut related, &base, &target);
            followed.insert(base);
            bases.push(target);
        } else if !defined.contains(&base) && !followed.contains(&base) {
            // It is an interface, or was only declared forward and so becomes one.
            pending.push(base);
        }
    }
    let mut interfaces = HashSet::new();
    while let Some(name) = pending.pop() {
        pending.extend(related.remove(&name).unwrap_or_default());
        interfaces.insert(name);
    }
    each_decl(units, &mut |decl| {
        let name = &decl.name.text;
        let keyword = || match interfaces.contains(name) || !defined.contains(name) {
            true => Keyword::Interface,
            false => Keyword::Struct,
        };
        match &mut decl.kind {
            DeclKind::Forward(it @ Keyword::ValueType) => *it = keyword(),
            DeclKind::Type(it) if it.nullable => become_a(keyword(), it),
            _ => {}
        }
    });
}

fn relate(related: &mut HashMap<String, Vec<String>>, a: &str, b: &str) {
    related.entry(a.to_owned()).or_default().push(b.to_owned());
    related.entry(b.to_owned()).or_default().push(a.to_owned());
}

/// Visits the declarations of every module.
fn each_decl(units: &mut [Unit], visit: &mut dyn FnMut(&mut Decl)) {
    let mut lists = Vec::from_iter(units.iter_mut().map(|it| &mut it.decls));
    while let Some(list) = lists.pop() {
        for decl in list {
            visit(decl);
            if let DeclKind::Module(body) = &mut decl.kind {
                lists.push(body);
            }
        }
    }
}

/// `factory make(in long x);` reads as a method that returns a `factory`. Its older spelling,
/// `init(in long x);`, reads as a constructor.
fn is_factory(decl: &Decl) -> bool {
    let DeclKind::Operation(it) = &decl.kind else {
        return false;
    };
    let result = it.result.as_ref().map(|it| &*it.kind);
    matches!(result, Some(TypeKind::Named(path)) if path.single() == Some("factory"))
        || (it.kind == OperationKind::Constructor && decl.name.text == "init")
}

fn has_behaviour(ty: &TypeDecl) -> bool {
    let acts = |it: &Decl| match &it.kind {
        DeclKind::Operation(it) => it.kind != OperationKind::Callback,
        DeclKind::Field(it) => it.attribute,
        _ => false,
    };
    ty.keyword == Keyword::Interface || ty.bases.len() > 1 || ty.body.iter().any(acts)
}

fn become_a(keyword: Keyword, ty: &mut TypeDecl) {
    ty.keyword = keyword;
    ty.body.retain_mut(|member| {
        let DeclKind::Field(field) = &mut member.kind else {
            return true;
        };
        let is_private = field.modifiers.iter().any(|it| it.0 == Modifier::Private);
        (field.modifiers).retain(|it| !matches!(it.0, Modifier::Public | Modifier::Private));
        field.attribute = keyword == Keyword::Interface;
        !(is_private && field.attribute)
    });
}
