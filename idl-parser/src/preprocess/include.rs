//! `#include`.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Fatal, Preprocessor, shorten, starts_directive};
use crate::lexer::Token;
use crate::{Diagnostic, FileId, Span, closest, limits};

impl Preprocessor<'_> {
    pub(super) fn include(&mut self, directive: Span, args: &[Token]) -> Result<(), Fatal> {
        let span = args.first().map_or(directive, |it| it.span);
        let written: String = self.expand(args)?.iter().map(|it| &*it.text).collect();
        let between = |open, close| Some(written.strip_prefix(open)?.split_once(close)?.0);
        let found = match (between('"', '"'), between('<', '>')) {
            (Some(name), _) => self.find(name, true, span),
            (_, Some(name)) => self.find(name, false, span),
            _ => Err(Diagnostic::error(
                span,
                "`#include` needs a file name in `\"\"` or `<>`",
            )),
        };
        let file = match found {
            Ok(file) => file,
            Err(error) => {
                self.report(error);
                self.parsed.incomplete = true;
                return Ok(());
            }
        };
        let guarded = self
            .guards
            .get(&file)
            .is_some_and(|name| self.macros.is_defined(name));
        if guarded || self.once.contains(&file) {
            return Ok(());
        }
        self.includes += 1;
        if self.includes > limits::INCLUDES {
            let message = format!("this passes the limit of {} includes", limits::INCLUDES);
            return Err(Fatal(Diagnostic::error(span, message)));
        }
        if self.stack.len() > limits::INCLUDE_DEPTH {
            let message = format!(
                "includes nest deeper than the limit of {}",
                limits::INCLUDE_DEPTH
            );
            let error = Diagnostic::error(span, message);
            return Err(Fatal(match self.stack.contains(&file) {
                true => error.help("this file includes itself; start it with `#pragma once`"),
                false => error,
            }));
        }
        self.read(file)
    }

    /// Both forms look everywhere; quotes only put the including file's directory first.
    fn find(&mut self, name: &str, quoted: bool, span: Span) -> Result<FileId, Diagnostic> {
        let name = shorten(name).replace('\\', "/");
        let including = self.parsed.sources[span.file()].path();
        let here = including.parent().unwrap_or(Path::new(""));
        let mut dirs: Vec<&Path> = self
            .options
            .include_dirs
            .iter()
            .map(PathBuf::as_path)
            .collect();
        dirs.insert(if quoted { 0 } else { dirs.len() }, here);
        let paths: Vec<PathBuf> = dirs.iter().map(|dir| dir.join(&name)).collect();
        if let Some(path) = paths.iter().find(|path| path.is_file()) {
            let unreadable = |why| Diagnostic::error(span, format!("cannot read `{name}`: {why}"));
            return self.parsed.sources.load(path).map_err(unreadable);
        }
        if matches!(&*name, "orb.idl" | "tao/orb.idl" | "omniORB4/orb.idl") {
            return Ok(self
                .parsed
                .sources
                .builtin("orb.idl", include_str!("orb.idl")));
        }
        let error = Diagnostic::error(span, format!("cannot find the included file `{name}`"))
            .help("name its directory with `-I`, or with `Builder::include_dir`");
        if self.parsed.diagnostics.is_full() {
            return Err(error);
        }
        Err(error.suggest(paths.iter().find_map(|path| similar_file(path)).as_deref()))
    }
}

fn similar_file(path: &Path) -> Option<String> {
    let dir = path
        .parent()
        .filter(|it| !it.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let entries = dir.read_dir().ok()?.flatten();
    let names: Vec<_> = entries
        .filter_map(|it| it.file_name().into_string().ok())
        .collect();
    closest(
        path.file_name()?.to_str()?,
        names.iter().map(String::as_str),
    )
    .map(str::to_owned)
}

/// The macro of an `#ifndef` that wraps the whole file. Knowing it keeps a header that many
/// files include from being scanned for each.
pub(super) fn guard(tokens: &[Token]) -> Option<Rc<str>> {
    let [hash, ifndef, name, ..] = tokens else {
        return None;
    };
    if !hash.is("#") || !ifndef.is("ifndef") {
        return None;
    }
    let mut depth = 0;
    for (at, pair) in tokens.windows(2).enumerate() {
        match &*pair[1].text {
            _ if !starts_directive(&pair[0]) => {}
            "if" | "ifdef" | "ifndef" => depth += 1,
            "else" | "elif" if depth == 1 => return None,
            "endif" if depth == 1 => return (at + 2 == tokens.len()).then(|| name.text.clone()),
            "endif" => depth -= 1,
            _ => {}
        }
    }
    None
}
