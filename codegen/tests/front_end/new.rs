//! `yagagen new`, short of building what it writes. `.ci/packages` does that.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use yagagen::Language;

use super::project;

const URL: &str = "file:///repositories/yagagen";

/// The exit status, and stdout followed by stderr.
fn new_by(program: &Path, dir: &TempDir, args: &[&str]) -> (i32, String) {
    let mut command = Command::new(program);
    let output = command.current_dir(dir).arg("new").args(args).output();
    let output = output.unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

fn new(dir: &TempDir, args: &[&str]) -> (i32, String) {
    new_by(Path::new(env!("CARGO_BIN_EXE_yagagen")), dir, args)
}

/// What cargo itself reads from a project's manifest.
fn package(dir: &Path) -> serde_json::Value {
    let mut command = Command::new(env!("CARGO"));
    command.args(["metadata", "--no-deps", "--offline", "--format-version=1"]);
    let output = command.current_dir(dir).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let mut all: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    all["packages"][0].take()
}

fn runtime(dir: &Path) -> serde_json::Value {
    let package = package(dir);
    let mut all = package["dependencies"].as_array().unwrap().iter();
    all.find(|it| it["name"] == "yaga-runtime").unwrap().clone()
}

fn runtime_path(dir: &Path) -> PathBuf {
    fs::canonicalize(runtime(dir)["path"].as_str().unwrap()).unwrap()
}

/// Every file below `dir`, in order and on one line.
fn files(dir: &Path) -> String {
    let (mut found, mut pending) = (Vec::new(), vec![dir.to_owned()]);
    while let Some(path) = pending.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => pending.extend(entries.map(|it| it.unwrap().path())),
            Err(_) => found.push(path.strip_prefix(dir).unwrap().display().to_string()),
        }
    }
    found.sort();
    found.join(" ").replace('\\', "/")
}

/// Enough of a checkout to be known as one.
fn checkout(dir: &Path) -> PathBuf {
    for (name, folder) in [
        ("yaga-idl", "idl-parser"),
        ("yaga-macros", "derive-macros"),
        ("yaga-runtime", "runtime"),
        ("yagagen", "codegen"),
    ] {
        let src = dir.join(folder).join("src");
        fs::create_dir_all(&src).unwrap();
        fs::write(src.join("lib.rs"), "").unwrap();
        let manifest = format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n");
        fs::write(src.with_file_name("Cargo.toml"), manifest).unwrap();
    }
    fs::canonicalize(dir.join("runtime")).unwrap()
}

#[test]
fn a_project_has_only_the_files_of_its_path_and_languages() {
    let dir = project(&[]);
    let (status, text) = new(&dir, &["a", "--git", URL, "-l", "rhai,lua", "-l", "lua"]);
    assert_eq!(status, 0);
    assert!(
        text.ends_with("    cd a\n    cargo run\n    cargo test\n") && !text.contains("Python")
    );
    let (a, b) = (dir.path().join("a"), dir.path().join("b"));
    assert_eq!(runtime(&a)["features"], serde_json::json!(["lua", "rhai"]));
    assert_eq!(runtime(&a)["source"], format!("git+{URL}"));
    assert_eq!(
        files(&a),
        ".gitignore .luarc.json .vscode/launch.json Cargo.toml README.md build.rs game.idl scripts/orc.lua \
        scripts/orc.rhai scripts/stubs/game.d.rhai scripts/stubs/game.lua \
        scripts/stubs/yaga.d.rhai scripts/stubs/yaga.lua src/debug.rs src/game.rs src/main.rs src/review.rs \
        src/snapshots/a__review__script_api.snap"
    );
    let args = ["b", "--git", URL, "--attributes", "-l", "rhai"];
    assert_eq!(new(&dir, &args).0, 0);
    assert_eq!(
        files(&b),
        ".gitignore .vscode/launch.json Cargo.toml README.md scripts/orc.rhai scripts/stubs/game.d.rhai \
        scripts/stubs/yaga.d.rhai src/debug.rs src/game.rs src/main.rs src/review.rs \
        src/snapshots/b__review__script_api.snap"
    );
}

#[test]
fn a_wrong_call_names_its_cause_and_writes_nothing() {
    let dir = project(&[("full/README.md", "mine"), ("file", "mine")]);
    checkout(&dir.path().join("yagagen"));
    let before = files(dir.path());
    let long = format!("made/{}", "x".repeat(300));
    let long_name = "x".repeat(250);
    let cases: &[(&[&str], &str)] = &[
        (&["full"], "`full` is not empty: it has `README.md`"),
        (&["absent/../full"], "is not empty"),
        (&["."], "`.` is not empty"),
        (&["file"], "cannot use `file`"),
        (&["file/a"], "cannot use `file/a`"),
        (&[&long, "--name", "a"], "cannot write"),
        // Only the snapshot's name is too long, and many files come before it.
        (&["made/a", "--name", &long_name], "cannot write"),
        (&["3d"], "`3d`: a name starts with a letter"),
        (&["..."], "a name starts with a letter"),
        (&["caf\u{e9}"], "ASCII letters"),
        (&["a", "--name", "a\"b"], "ASCII letters"),
        (&["loop"], "a keyword"),
        (&["Self"], "a keyword"),
        (&["test"], "Rust has a library"),
        (&["deps"], "cargo has a directory"),
        (&["yaga"], "one of its dependencies"),
        (&["Yaga_Runtime"], "one of its dependencies"),
        (&["com1"], "Windows"),
        (&["a", "-l", "ruby"], "lua, python, rhai"),
        (&["a", "--git", URL, "--path", "."], "cannot be used with"),
        (&["a", "--git", ""], "not a URL"),
        (&["a", "--git", "yagagen"], "pass `--path`"),
        (&["a", "--git", "me@host:a/b"], "`ssh://me@host/a/b`"),
        (&["a", "--path", "absent"], "cannot read `absent`"),
        (&["a", "--path", "full"], "`full` is not a checkout"),
        (&["a", "--path", "yagagen/runtime"], "did you mean"),
    ];
    for (args, cause) in cases {
        let (status, text) = new(&dir, args);
        assert!(status == 2 && text.contains(cause), "{args:?}: {text}");
        assert_eq!(files(dir.path()), before, "{args:?}");
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 3, "{args:?}");
    }
    let kept = fs::read_to_string(dir.path().join("full/README.md"));
    assert_eq!(kept.unwrap(), "mine");
}

#[test]
fn a_fresh_repository_counts_as_empty() {
    let dir = project(&[(".git/HEAD", "mine")]);
    let (status, text) = new(&dir, &[".", "--name", "Here"]);
    assert!(status == 0 && !text.contains("cd "), "{text}");
    assert_eq!(package(dir.path())["name"], "Here");
    assert_eq!(fs::read(dir.path().join(".git/HEAD")).unwrap(), b"mine");
}

#[test]
fn a_project_inside_a_workspace_stands_alone() {
    let dir = project(&[("outer/Cargo.toml", "[workspace]\n")]);
    let (status, text) = new(&dir, &["outer/games/a"]);
    assert!(status == 0 && text.contains("`[workspace]` of its own"));
    assert_eq!(package(&dir.path().join("outer/games/a"))["name"], "a");
}

#[cfg(unix)]
#[test]
fn paths_and_urls_stay_text() {
    let dir = project(&[]);
    let odd = "a \"b\" 'c' \\n {{ d }} #\n\r\u{e9}";
    let expected = checkout(&dir.path().join(odd));
    let (status, text) = new(&dir, &["Orc's Keep (2)", "--path", odd]);
    assert!(status == 0 && text.contains(r"cd 'Orc'\''s Keep (2)'"));
    let made = dir.path().join("Orc's Keep (2)");
    assert_eq!(package(&made)["name"], "orcs-keep-2");
    assert_eq!(runtime_path(&made), expected);

    assert_eq!(new(&dir, &["b", "--git", "file:///a b\"]\u{7f}\\c"]).0, 0);
    let source = &runtime(&dir.path().join("b"))["source"];
    assert_eq!(source, "git+file:///a%20b%22]%7F/c");
}

#[cfg(unix)]
#[test]
fn a_relative_path_starts_where_the_command_ran() {
    let dir = project(&[("one/two/file", "")]);
    let expected = checkout(&dir.path().join("yagagen"));
    std::os::unix::fs::symlink("one/two", dir.path().join("link")).unwrap();
    for (place, written) in [
        ("a", "../yagagen"),
        ("link/b", "../../../yagagen"),
        ("link/../c", "../../yagagen"),
        ("yagagen/d", ".."),
    ] {
        assert_eq!(new(&dir, &[place, "--path", "./yagagen/"]).0, 0);
        let made = dir.path().join(place);
        let manifest = fs::read_to_string(made.join("Cargo.toml")).unwrap();
        assert!(manifest.contains(&format!("path = \"{written}/runtime\"")));
        assert_eq!(runtime_path(&made), expected);
    }
}

#[test]
fn by_default_the_crates_come_from_where_the_command_did() {
    // Under `target`, where the program can be linked and need not be copied.
    let root = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let built = Path::new(env!("CARGO_BIN_EXE_yagagen"));
    let program = root.path().join("bin").join(built.file_name().unwrap());
    fs::create_dir(root.path().join("bin")).unwrap();
    fs::hard_link(built, &program).unwrap();
    let installed_from = |source: &str| {
        let key = format!("yagagen {} ({source})", env!("CARGO_PKG_VERSION"));
        let record = serde_json::json!({ "installs": { key: {} } });
        fs::write(root.path().join(".crates2.json"), record.to_string()).unwrap();
        let dir = project(&[]);
        assert_eq!(new_by(&program, &dir, &["a"]).0, 0);
        runtime(&dir.path().join("a"))
    };
    let git = installed_from(&format!("git+{URL}?branch=next#0123abc"));
    assert_eq!(git["source"], format!("git+{URL}?rev=0123abc"));
    let registry = "registry+https://github.com/rust-lang/crates.io-index";
    assert_eq!(installed_from(registry)["source"], registry);
    let here = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("runtime");
    let path = installed_from("path+file:///anywhere")["path"].take();
    assert_eq!(
        fs::canonicalize(path.as_str().unwrap()).unwrap(),
        fs::canonicalize(here).unwrap()
    );
}

#[test]
fn write_stubs_tells_what_it_changed() {
    let dir = project(&[("mine.lua", "")]);
    let write = |api| yagagen::write_stubs(api, &dir, &[Language::Lua]);
    let paths = |names: &[&str]| Vec::from_iter(names.iter().map(|it| dir.path().join(it)));
    let (old, new) = ("module a {}; module b {};", "module a { void f(); };");
    assert_eq!(write(old).unwrap().len(), 3);
    assert_eq!(write(old).unwrap(), paths(&[]));
    assert_eq!(write(new).unwrap(), paths(&["a.lua", "b.lua"]));
    let error = write("module a { lnog f(); };").unwrap_err().to_string();
    assert!(error.contains("not valid IDL") && error.contains("lnog"));
    assert!(write("module mine {};").is_err());
    assert_eq!(files(dir.path()), "a.lua mine.lua yaga.lua");
}
