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
            let Ok(modules) = case.modules else { continue };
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
    for case in awkward::CASES {
        if let Err(diagnostics) = case.modules {
            panic!("{} was refused:\n{diagnostics}", case.file);
        }
    }
    check(awkward::CASES);
}

#[test]
#[cfg_attr(not(has_corpus), ignore = "YAGA_CORPUS names no corpus")]
fn at_least_58_in_60_corpus_files_work() {
    let total = corpus::CASES.len();
    assert!(total > 0, "YAGA_CORPUS must list some files");
    let refusals = corpus::CASES.iter().filter_map(|it| it.modules.err());
    let refusals: Vec<_> = refusals.collect();
    println!("{} of {total} files generate", total - refusals.len());
    assert!(refusals.len() * 30 <= total, "{}", refusals.join("\n"));
    for diagnostics in refusals {
        let mut lines = diagnostics
            .lines()
            .skip_while(|it| !it.starts_with("error"));
        let (message, place) = (lines.next().unwrap(), lines.next().unwrap());
        let line = place.rsplit(':').nth(1).unwrap_or_default();
        let names_the_construct = message.contains('`') && message.contains("not supported");
        assert!(names_the_construct, "{diagnostics}");
        assert!(line.parse::<u32>().is_ok(), "{diagnostics}");
    }
    check(corpus::CASES);
}
