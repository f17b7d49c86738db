//! `yagagen api` and `yagagen diff`.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use super::project;

/// The exit status, stdout and stderr. `a < b` reads the file `b` as standard input.
fn run(dir: impl AsRef<Path>, line: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_yagagen"));
    let (args, stdin) = line.split_once(" < ").unwrap_or((line, ""));
    if !stdin.is_empty() {
        command.stdin(File::open(dir.as_ref().join(stdin)).unwrap());
    }
    let output = command
        .current_dir(dir)
        .args(args.split(' '))
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code().unwrap(),
        text(output.stdout),
        text(output.stderr),
    )
}

/// Each playground's own tests tie its snapshot to what it prints for `--api`.
#[test]
fn both_playgrounds_print_what_the_command_does() {
    let printed = run("../examples/playground", "api engine.idl");
    for example in ["playground", "playground-macros"] {
        let path = format!("../examples/{example}/tests/snapshots/review__script_api.snap");
        let snapshot = fs::read_to_string(path).unwrap();
        let (_, api) = snapshot.split_once("\n---\n").unwrap();
        assert_eq!(printed, (0, api.to_owned(), String::new()), "{example}");
    }
}

#[test]
fn api_reads_files_and_standard_input() {
    let dir = project(&[
        (
            "a.idl",
            "#include <b.idl>\nmodule a { b::T f(long x = N); };",
        ),
        ("inc/b.idl", "module b { struct T {}; };"),
    ]);
    let api = "module a {\n    b::T f(int32_t x = 3);\n};\nmodule b {\n    struct T {};\n};\n";
    for line in ["api a.idl -I inc -D N=3", "api - -I inc -D N=3 < a.idl"] {
        assert_eq!(run(&dir, line), (0, api.into(), String::new()), "{line}");
    }
    for (line, status) in [
        ("api a.idl", 1),
        ("api - < a.idl", 1),
        ("api absent.idl", 2),
        ("api", 2),
    ] {
        let (found, stdout, stderr) = run(&dir, line);
        assert_eq!((found, &*stdout), (status, ""), "{line}");
        assert!(stderr.starts_with("error"), "{stderr}");
    }
}

#[test]
fn diff_lists_changes_and_fails_on_a_break() {
    let dir = project(&[
        ("old.idl", "void f(); void g(long x);"),
        ("game.idl", "#include <more.idl>\nvoid g(long x = 1);"),
        ("inc/more.idl", "#ifdef KEEP\nvoid f();\n#endif"),
        ("bad.idl", "void f()"),
    ]);
    let broken = "breaking: game.f: function removed\n";
    let eased = "compatible: game.g: parameter `x` now has a default\n";
    for (line, status, expected) in [
        ("diff old.idl old.idl", 0, ""),
        ("diff old.idl game.idl -I inc -D KEEP", 0, eased),
        ("diff - game.idl -I inc -D KEEP < old.idl", 0, eased),
        (
            "diff old.idl game.idl -I inc",
            1,
            &format!("{broken}{eased}"),
        ),
    ] {
        assert_eq!(
            run(&dir, line),
            (status, expected.into(), String::new()),
            "{line}"
        );
    }
    let (status, json, _) = run(&dir, "diff old.idl game.idl -I inc --message-format json");
    let first: serde_json::Value = serde_json::from_str(json.lines().next().unwrap()).unwrap();
    let expected =
        serde_json::json!({ "breaking": true, "path": "game.f", "message": "function removed" });
    assert_eq!((status, json.lines().count(), first), (1, 2, expected));
    for (line, cause) in [
        ("diff old.idl bad.idl", "missing `;`"),
        ("diff absent.idl old.idl", "cannot read `absent.idl`"),
        ("diff - -", "only one"),
        ("diff old.idl", "<NEW>"),
    ] {
        let (status, stdout, stderr) = run(&dir, line);
        assert_eq!((status, &*stdout), (2, ""), "{line}");
        assert!(stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn help_explains_each_command() {
    for (line, part) in [
        ("api --help", "sorted by name"),
        ("diff --help", "a wider argument"),
    ] {
        let (status, help, _) = run(".", line);
        assert!(
            status == 0 && help.contains(part) && help.contains("Exit status"),
            "{help}"
        );
    }
}
