//! Generates bindings for each file in `awkward/`, and for each entry of the corpus that
//! `YAGA_CORPUS` names. A corpus is a folder whose `MANIFEST.tsv` has a heading, then on each line
//! a file and its include directory.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use yagagen::Builder;

fn main() {
    if let [_, file, include_dir, out_dir] = &env::args_os().collect::<Vec<_>>()[..] {
        let builder = Builder::new().file(file).include_dir(include_dir);
        return builder.out_dir(out_dir).build();
    }
    Builder::new().file("forms.idl").build();

    println!("cargo:rerun-if-changed=awkward");
    let files = fs::read_dir("awkward").unwrap();
    let mut awkward: Vec<_> = files.map(|it| (it.unwrap().path(), ".".into())).collect();
    awkward.sort();
    write_cases("awkward", &awkward);

    println!("cargo:rerun-if-env-changed=YAGA_CORPUS");
    let folder = env::var_os("YAGA_CORPUS").filter(|it| !it.is_empty());
    let corpus = folder.map(|it| read_manifest(Path::new(&it)));
    println!("cargo:rustc-check-cfg=cfg(has_corpus)");
    if corpus.is_some() {
        println!("cargo:rustc-cfg=has_corpus");
    }
    write_cases("corpus", &corpus.unwrap_or_default());
}

fn read_manifest(folder: &Path) -> Vec<(PathBuf, PathBuf)> {
    let path = folder.join("MANIFEST.tsv");
    println!("cargo:rerun-if-changed={}", path.display());
    let manifest = fs::read_to_string(&path)
        .unwrap_or_else(|why| panic!("cannot read {}: {why}", path.display()));
    let entries = manifest.lines().skip(1).map(|line| {
        let mut paths = line.split('\t').map(|it| folder.join(it));
        (paths.next().unwrap(), paths.next().unwrap())
    });
    entries.collect()
}

/// Writes `<group>.rs`, which has a module for each file and the list `CASES`.
fn write_cases(group: &str, files: &[(PathBuf, PathBuf)]) {
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let (mut modules, mut cases) = (String::new(), String::new());
    for (index, (file, include_dir)) in files.iter().enumerate() {
        let name = format!("{group}_{index}");
        let outcome = match generate(file, include_dir, &out_dir.join(&name)) {
            Ok(()) => {
                let all = format!("{name}/__yaga_all.rs");
                writeln!(modules, "mod {name} {{ include!({all:?}); }}").unwrap();
                format!("Ok({name}::modules)")
            }
            Err(diagnostics) => format!("Err({diagnostics:?})"),
        };
        writeln!(
            cases,
            "crate::Case {{ file: {file:?}, modules: {outcome} }},"
        )
        .unwrap();
    }
    let text = format!("{modules}/// Each file.\npub static CASES: &[crate::Case] = &[{cases}];");
    fs::write(out_dir.join(format!("{group}.rs")), text).unwrap();
}

/// Runs the builder in a child process, so that cargo does not repeat the warnings about other
/// people's IDL on every build.
fn generate(file: &Path, include_dir: &Path, out_dir: &Path) -> Result<(), String> {
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command.args([file, include_dir, out_dir]).output().unwrap();
    for line in String::from_utf8_lossy(&output.stdout).lines() {
        if line.starts_with("cargo:rerun-if-changed") {
            println!("{line}");
        }
    }
    let diagnostics = String::from_utf8_lossy(&output.stderr);
    match output.status.code() {
        Some(0) => Ok(()),
        Some(1) => Err(diagnostics.into_owned()),
        _ => panic!("the generator crashed on {}: {diagnostics}", file.display()),
    }
}
