//! The command line and the builder, on real files.

#![cfg(feature = "cli")]

mod editors;
mod new;
mod review;

use std::fs;
use std::process::Command;

use tempfile::TempDir;

fn project(files: &[(&str, &str)]) -> TempDir {
    let dir = TempDir::new().unwrap();
    for (name, text) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    dir
}

/// The exit status and stderr.
fn run(dir: &TempDir, args: &str) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_yagagen"));
    let output = command
        .current_dir(dir)
        .args(args.split_whitespace())
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn exit_status() {
    let dir = project(&[
        ("good.idl", "interface I;"),
        ("bad.idl", "struct A { long x };"),
    ]);
    for (args, status, text) in [
        (
            "check good.idl",
            0,
            "warning: the interface `I` is never defined",
        ),
        ("check bad.idl", 1, "bad.idl:1:18"),
        ("generate bad.idl --out out", 1, "missing `;`"),
        ("check absent.idl", 2, "cannot read `absent.idl`"),
        ("check", 2, "<FILE>"),
        ("check good.idl -D =1", 2, "a macro's name"),
        (
            "generate good.idl --out bad.idl",
            2,
            "cannot write `bad.idl`",
        ),
    ] {
        let (found, stderr) = run(&dir, args);
        assert!(
            found == status && stderr.contains(text),
            "{args}: {found}, {stderr}"
        );
    }
    assert!(!dir.path().join("out").exists());
}

#[test]
fn json_has_one_object_per_diagnostic() {
    let dir = project(&[("a.idl", "struct A {};\nstruct A { /* é */ lnog x; };")]);
    let (status, stderr) = run(&dir, "check a.idl --message-format json");
    let all: Vec<serde_json::Value> = stderr
        .lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect();
    assert_eq!((status, all.len()), (1, 2));
    assert_eq!(all[0]["notes"][0]["line"], 1);
    assert_eq!(
        ["line", "column", "end_column"].map(|key| all[1][key].as_u64().unwrap()),
        [2, 20, 24]
    );
    assert_eq!(all[1]["help"], "did you mean `long`?");
}

#[test]
fn includes_and_defines() {
    let dir = project(&[
        (
            "a.idl",
            "#include <lib/x.idl>\n#include \"inc\\lib\\y.idl\"\nstruct A { m::X x[N]; };",
        ),
        (
            "b.idl",
            "#include <lib/y.idl>\n#if ON\nstruct B { m::Y y; A a; };\n#endif",
        ),
        (
            "inc/lib/x.idl",
            "#include \"y.idl\"\nmodule m { typedef long L[2]; struct X { Y y; }; };",
        ),
        (
            "inc/lib/y.idl",
            "module m { typedef long L[2]; struct Y { L l; }; };",
        ),
        ("other.idl", "module m { typedef short L; };"),
    ]);
    assert_eq!(
        run(&dir, "check a.idl b.idl -I inc -D N=2 -DON"),
        (0, String::new())
    );
    assert!(
        run(&dir, "check a.idl -I inc -D N=0")
            .1
            .contains("must be from 1")
    );
    assert!(
        run(&dir, "check a.idl -D N=2")
            .1
            .contains("cannot find the included file `lib/x.idl`")
    );
    assert!(
        run(&dir, "check inc/lib/y.idl other.idl")
            .1
            .contains("as different types")
    );
}

#[test]
fn include_cycles_need_a_guard() {
    let dir = project(&[
        (
            "once.idl",
            "#pragma once\n#include \"guard.idl\"\nstruct A {};",
        ),
        (
            "guard.idl",
            "#ifndef G\n#define G\n#include \"once.idl\"\n#include \"guard.idl\"\n#endif",
        ),
        ("loop.idl", "#include \"loop.idl\"\n#include \"loop.idl\"\n"),
        ("typo.idl", "#include \"Once.idk\"\n"),
    ]);
    assert_eq!(run(&dir, "check once.idl"), (0, String::new()));
    let (status, stderr) = run(&dir, "check loop.idl");
    assert!(
        status == 1 && stderr.contains("includes itself") && stderr.len() < 500,
        "{stderr}"
    );
    assert!(
        run(&dir, "check typo.idl")
            .1
            .contains("did you mean `once.idl`?")
    );
}

#[test]
fn repeated_includes_are_bounded() {
    let many = |name: &str| format!("#include \"{name}\"\n").repeat(200);
    let big = format!("#if 0\n{}\n#endif", "x ".repeat(30_000));
    let dir = project(&[
        ("a.idl", &many("b.idl")),
        ("b.idl", &many("empty.idl")),
        ("empty.idl", ""),
        ("c.idl", &many("big.idl")),
        ("big.idl", &big),
    ]);
    assert!(
        run(&dir, "check a.idl")
            .1
            .contains("limit of 10000 includes")
    );
    assert!(
        run(&dir, "check c.idl")
            .1
            .contains("limit of 2000000 tokens")
    );
}

#[test]
fn builder_returns_diagnostics_and_keeps_unchanged_output() {
    let dir = project(&[("a.idl", "struct A { T x; };")]);
    let out = dir.path().join("out");
    let builder = yagagen::Builder::new()
        .file(dir.path().join("a.idl"))
        .out_dir(&out);
    let error = builder.clone().try_build().unwrap_err();
    assert!(error.to_string().starts_with("error: unknown type `T`"));
    assert!(
        yagagen::Builder::new()
            .try_build()
            .unwrap_err()
            .to_string()
            .contains("no IDL file")
    );

    let build = || {
        builder.clone().define("T", "long").try_build().unwrap();
        let files = fs::read_dir(&out).unwrap().map(Result::unwrap);
        Vec::from_iter(files.map(|it| (it.path(), it.metadata().unwrap().modified().unwrap())))
    };
    assert_eq!(build(), build());
}

/// `build` prints and exits, so the test runs itself again as the build script.
#[test]
fn build_talks_to_cargo() {
    if let Some(file) = std::env::var_os("YAGAGEN_TEST_FILE") {
        return yagagen::Builder::new().file(file).build();
    }
    let dir = project(&[
        ("a.idl", "#include \"b.idl\""),
        ("b.idl", "interface I;"),
        ("bad.idl", "?"),
    ]);
    let build = |file| {
        Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "build_talks_to_cargo", "--nocapture"])
            .envs([
                ("YAGAGEN_TEST_FILE", file),
                ("OUT_DIR", "out"),
                ("DEP_YAGA_SHIPPED_PYTHON_LIB_DIR", "$ORIGIN/python/lib"),
                ("DEP_YAGA_PYTHON_LIB_DIR", "/py/lib"),
            ])
            .current_dir(&dir)
            .output()
            .unwrap()
    };
    let stdout = String::from_utf8(build("a.idl").stdout).unwrap();
    for line in [
        "cargo:rerun-if-changed=a.idl\n",
        "cargo:rerun-if-changed=b.idl\n",
        "cargo:warning=b.idl:1:11: the interface `I` is never defined",
        "-rpath,$ORIGIN/python/lib\ncargo:rustc-link-arg=-Wl,-rpath,/py/lib\n",
    ] {
        assert!(stdout.contains(line), "{stdout}");
    }
    let failed = build("bad.idl");
    let stderr = String::from_utf8(failed.stderr).unwrap();
    assert_eq!(failed.status.code(), Some(1));
    assert!(
        stderr.starts_with("error: ") && !stderr.contains("panicked"),
        "{stderr}"
    );
}
