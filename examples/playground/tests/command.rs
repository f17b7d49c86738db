//! The binary as a shell sees it. Its output goes into pipes.

use std::path::Path;
use std::process::Command;

use yaga::Language;

/// The exit status, stdout and stderr.
fn playground(args: &[&Path]) -> (Option<i32>, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_playground"))
        .args(args)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code(),
        text(output.stdout),
        text(output.stderr),
    )
}

#[test]
fn a_script_prints_into_a_pipe() {
    for language in Language::enabled() {
        let file = Path::new("scripts/orc").with_extension(language.extension());
        assert_eq!(
            playground(&[&file]),
            (Some(0), "rage 4\n".into(), String::new()),
            "{language}"
        );
    }
}

#[test]
fn an_error_goes_to_stderr_with_its_traceback() {
    for language in Language::enabled() {
        let source = match language {
            Language::Lua => {
                "print('before')\nfunction explode()\n  error('boom')\nend\nexplode()\n"
            }
            Language::Python => {
                "print('before')\ndef explode():\n    raise ValueError('boom')\nexplode()\n"
            }
            _ => "print(\"before\");\nfn explode() {\n    throw \"boom\";\n}\nexplode();\n",
        };
        let name = format!("failing.{}", language.extension());
        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(&name);
        std::fs::write(&file, source).unwrap();
        let (status, stdout, stderr) = playground(&[&file]);
        assert_eq!((status, stdout.as_str()), (Some(1), "before\n"), "{stderr}");
        for part in [&format!("{name}:3"), "boom", "explode"] {
            assert!(stderr.contains(part), "no `{part}` in: {stderr}");
        }
    }
}

#[test]
fn tasks_run_until_none_can() {
    for language in Language::enabled() {
        let (start, bodies) = match language {
            Language::Lua => (
                "yaga = require 'yaga'\nyaga.start(function() BODY; print('done') end)",
                [
                    "yaga.sleep(60)",
                    "error('boom')",
                    "yaga.wait(yaga.Signal())",
                ],
            ),
            Language::Python => (
                "import yaga\n@yaga.start\nasync def main(): BODY; print('done')",
                [
                    "await yaga.sleep(60)",
                    "raise OSError('boom')",
                    "await yaga.wait(yaga.Signal())",
                ],
            ),
            _ => (
                "yaga::start(|| { BODY; print(\"done\"); });",
                [
                    "yaga::sleep(60)",
                    "throw \"boom\"",
                    "yaga::wait(yaga::Signal())",
                ],
            ),
        };
        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tasks");
        let file = file.with_extension(language.extension());
        let outcomes = [
            (0, "done\n", ""),
            (1, "", "boom"),
            (1, "", "nothing is left to wake: 1"),
        ];
        for (body, (status, stdout, part)) in bodies.into_iter().zip(outcomes) {
            std::fs::write(&file, start.replace("BODY", body)).unwrap();
            let got = playground(&[&file]);
            assert_eq!((got.0, got.1.as_str()), (Some(status), stdout), "{got:?}");
            assert!(got.2.contains(part), "{got:?}");
        }
    }
}

#[test]
fn a_file_that_cannot_run_is_named() {
    let missing = Language::enabled().map(|language| format!("missing.{}", language.extension()));
    for name in missing.chain(["playground.idl".to_owned()]) {
        let (status, _, stderr) = playground(&[Path::new(&name)]);
        assert_eq!(status, Some(1));
        assert!(stderr.contains(&name), "{stderr}");
    }
}

#[test]
fn a_wrong_call_shows_the_usage() {
    let (status, _, stderr) = playground(&[]);
    assert_eq!(status, Some(2));
    assert!(stderr.starts_with("usage"), "{stderr}");
}

#[test]
fn it_prints_its_api() {
    let printed = playground(&[Path::new("--api")]);
    assert_eq!(printed, (Some(0), playground::api(), String::new()));
}

#[test]
#[cfg(all(feature = "python", target_os = "linux"))]
fn a_python_beside_the_program_is_the_one_that_runs() {
    use std::fs;

    const WHERE: &str = "
import os, sys
print(os.path.dirname(os.__file__))
print(next(it for it in open('/proc/self/maps') if 'libpython3' in it).split(None, 5)[5].strip())
print('/elsewhere' in sys.path)
";
    let game = Path::new(env!("CARGO_TARGET_TMPDIR")).join("shipped game");
    let _ = fs::remove_dir_all(&game);
    fs::create_dir_all(game.join("python/lib")).unwrap();
    let game = game.canonicalize().unwrap();
    let script = game.join("where.py");
    fs::write(&script, WHERE).unwrap();

    let (_, installed, _) = playground(&[&script]);
    let installed: Vec<_> = installed.lines().map(Path::new).collect();
    let shipped = |it: &Path| game.join("python/lib").join(it.file_name().unwrap());
    let (standard, library) = (shipped(installed[0]), shipped(installed[1]));
    std::os::unix::fs::symlink(installed[0], &standard).unwrap();
    fs::copy(installed[1], &library).unwrap();
    fs::hard_link(env!("CARGO_BIN_EXE_playground"), game.join("game")).unwrap();

    let output = Command::new(game.join("game"))
        .arg(&script)
        .env_clear()
        .envs([("PYTHONHOME", "/elsewhere"), ("PYTHONPATH", "/elsewhere")])
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        format!("{}\n{}\nFalse\n", standard.display(), library.display())
    );
}
