//! Each file in `invalid/` marks its faulty lines with `// error` or `// warning`. Exactly those
//! must be reported, and the wording is kept as a snapshot.

use std::fs;
use std::path::Path;

use yaga_idl::Severity;

use super::check;

#[test]
fn each_mistake_is_reported_once_at_its_line() {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("../../../snapshots/diagnostics");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let _bound = settings.bind_to_scope();

    let mut misplaced = Vec::new();
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/tests/invalid");
    for entry in fs::read_dir(dir).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let (mut text, mut expected) = (String::new(), Vec::new());
        for (index, line) in fs::read_to_string(&path).unwrap().lines().enumerate() {
            let (code, mark) = line.rsplit_once(" // ").unwrap_or((line, ""));
            text += &format!("{code}\n");
            match mark {
                "error" => expected.push((index + 1, Severity::Error)),
                "warning" => expected.push((index + 1, Severity::Warning)),
                _ => {}
            }
        }
        let (model, report) = check(&format!("{name}.idl"), text);
        assert!(model.is_none(), "{name} passed the check");
        let lines = report
            .diagnostics
            .iter()
            .map(|it| (report.position(it.span.unwrap()).1, it.severity));
        let found: Vec<_> = lines.collect();
        if found != expected {
            misplaced.push(format!("{name}: expected {expected:?}, found {found:?}"));
        }
        insta::assert_snapshot!(name, report.render(false));
    }
    assert!(misplaced.is_empty(), "{}", misplaced.join("\n"));
}
