//! Each file installs in each language, where a script builds every type with its defaults.

use corpus_check::{Case, awkward, corpus};
use yaga::{Language, Module, Value, Vm};

/// Returns how many values the script built.
fn build_defaults(language: Language, modules: Vec<Module>) -> yaga::Result<usize> {
    let vm = Vm::new(language)?;
    let mut count = 0;
    for module in &modules {
        vm.install(module.clone())?;
    }
    for path in modules
        .iter()
        .flat_map(|it| yaga::__private::value_types(it, language))
    {
        let (module, rest) = (&path[0], path[1..].join("."));
        let script = match language {
            Language::Lua => format!("built = require('{module}').{rest}()"),
            Language::Python => format!("import {module}\nbuilt = {module}.{rest}()"),
            _ => format!("let built = {}();", path.join("::")),
        };
        let failed = |why: &dyn std::fmt::Display| yaga::Error::new(format!("{script}: {why}"));
        match vm.run(&script).and_then(|()| vm.get("built")) {
            Ok(Value::Exported(_)) => count += 1,
            Ok(other) => return Err(failed(&other)),
            Err(error) => return Err(failed(&error)),
        }
    }
    Ok(count)
}

fn check(cases: &[Case]) {
    let mut failures = Vec::new();
    for language in Language::enabled() {
        let mut total = 0;
        for case in cases {
            let modules = case
                .modules
                .unwrap_or_else(|why| panic!("{} was refused:\n{why}", case.file));
            match build_defaults(language, modules()) {
                Ok(count) => total += count,
                Err(error) => failures.push(format!("{} in {language}: {error}", case.file)),
            }
        }
        println!("{language} built {total} values from {} files", cases.len());
        if total < cases.len() {
            failures.push(format!("{language} built only {total} values"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn awkward_files_all_work() {
    check(awkward::CASES);
}

#[test]
#[cfg_attr(not(has_corpus), ignore = "YAGA_CORPUS names no corpus")]
fn corpus_files_all_work() {
    assert!(
        !corpus::CASES.is_empty(),
        "YAGA_CORPUS must list some files"
    );
    check(corpus::CASES);
}
