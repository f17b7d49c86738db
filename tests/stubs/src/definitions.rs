//! Checks `.d.rhai` files against Rhai's own writer. It registers what each file declares, and
//! `Engine::definitions` must then give the same file, apart from spacing.
//!
//! Rhai writes no docs for modules and constants, and takes a constant's type from its Rust value,
//! so those are left out of the comparison.

#![forbid(unsafe_code)]

use std::any::TypeId;
use std::process::ExitCode;

use rhai::{Dynamic, Engine, FuncRegistration, Module, NativeCallContext, RhaiFunc, Shared};

fn main() -> ExitCode {
    let mut status = ExitCode::SUCCESS;
    for path in std::env::args().skip(1) {
        let text = std::fs::read_to_string(&path).map_err(|it| it.to_string());
        if let Err(why) = text.and_then(|it| check(&it)) {
            eprintln!("{path}: {why}");
            status = ExitCode::FAILURE;
        }
    }
    status
}

fn check(text: &str) -> Result<(), String> {
    let (mut open, mut docs, mut ours) = (Vec::new(), Vec::new(), Vec::new());
    let mut types = Types::default();
    for line in text.lines().map(str::trim) {
        let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
        let unknown = || format!("`{line}` is no definition");
        match (word, open.last_mut()) {
            ("" | "//", _) => continue,
            ("///", _) => {
                docs.push(line);
                continue;
            }
            ("module", _) => open.push((rest.trim_end_matches([';', ' ', '{']), Module::new())),
            ("}", _) => {
                let (name, inner) = open.pop().ok_or_else(unknown)?;
                open.last_mut()
                    .ok_or_else(unknown)?
                    .1
                    .set_sub_module(name, inner);
            }
            ("const", Some((_, module))) => {
                let (name, _) = rest.split_once(": ").ok_or_else(unknown)?;
                module.set_var(name, true);
                ours.push(format!("const {name}: bool;"));
                docs.clear();
                continue;
            }
            ("fn" | "op", Some((_, module))) => {
                register(module, rest, &docs, &mut types).ok_or_else(unknown)?;
                ours.extend(docs.iter().map(|it| (*it).to_owned()));
            }
            _ => return Err(unknown()),
        }
        docs.clear();
        ours.push(line.to_owned());
    }
    let [(name, module)] = <[_; 1]>::try_from(open).map_err(|_| "the braces do not match")?;
    let mut engine = Engine::new_raw();
    engine.register_static_module(name, module.into());
    let definitions = engine.definitions().with_headers(true);
    let (_, theirs) = definitions.modules().next().ok_or("Rhai wrote nothing")?;
    let words = |text: &str| -> Vec<String> {
        let spaced = text.replace('}', " } ");
        spaced.split_whitespace().map(str::to_owned).collect()
    };
    let (ours, theirs) = (words(&ours.join("\n")), words(&theirs));
    let same = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
    if ours == theirs {
        return Ok(());
    }
    let near = |all: &[String]| all[same.saturating_sub(8)..all.len().min(same + 8)].join(" ");
    Err(format!(
        "it has `{}` where Rhai writes `{}`",
        near(&ours),
        near(&theirs)
    ))
}

/// `definition` is `name(parameters) -> result;`.
fn register(module: &mut Module, definition: &str, docs: &[&str], types: &mut Types) -> Option<()> {
    let (head, result) = definition.strip_suffix(';')?.rsplit_once(") -> ")?;
    let (name, params) = head.split_once('(')?;
    let params = params.split(", ").filter(|it| !it.is_empty());
    let named = |it: &str| {
        if it.contains(':') {
            it.to_owned()
        } else {
            format!("_: {it}")
        }
    };
    let params: Vec<_> = params.map(named).collect();
    let names = params.iter().filter_map(|it| it.split_once(": "));
    let types: Vec<_> = names.map(|it| types.id(it.1)).collect::<Option<_>>()?;
    let func =
        Shared::new(|_: Option<NativeCallContext<'_>>, _: &mut [&mut Dynamic]| Ok(Dynamic::UNIT));
    let function = RhaiFunc::Pure {
        func,
        has_context: false,
        is_pure: true,
        is_volatile: false,
    };
    FuncRegistration::new(name.replace(' ', "$"))
        .with_params_info(params.iter().map(String::as_str).chain([result]))
        .with_comments(docs)
        .set_into_module_raw(module, types, function);
    Some(())
}

/// Rhai tells overloads apart by their Rust types, so each name of a type is given one.
#[derive(Default)]
struct Types(Vec<String>);

impl Types {
    fn id(&mut self, name: &str) -> Option<TypeId> {
        macro_rules! arrays {
            ($($len:literal)*) => { [$(row::<[(); $len]>()),*] };
        }
        fn row<T: 'static>() -> [TypeId; 8] {
            macro_rules! ids {
                ($($len:literal)*) => { [$(TypeId::of::<[T; $len]>()),*] };
            }
            ids!(0 1 2 3 4 5 6 7)
        }
        let index = self.0.iter().position(|it| it == name).unwrap_or_else(|| {
            self.0.push(name.to_owned());
            self.0.len() - 1
        });
        arrays!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
            .as_flattened()
            .get(index)
            .copied()
    }
}
