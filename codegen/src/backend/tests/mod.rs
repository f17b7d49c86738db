//! Tests of the generated text. The `corpus-check` crate tests that it compiles and runs.

use yaga_idl::{Input, Options};

use super::generate;
use crate::builder::load;

/// Every generated Rust file, each behind its name.
fn generated(name: &str, bytes: impl Into<Vec<u8>>) -> String {
    let (model, report) = load(&[Input::memory(name, bytes)], &Options::default());
    assert_eq!(report.render(false), "");
    let files = generate(&model.unwrap()).into_iter();
    let files = files.filter(|it| it.name.ends_with(".rs"));
    let files = files.map(|it| format!("// ==== {} ====\n{}", it.name, it.text));
    files.collect::<Vec<_>>().join("\n")
}

#[test]
fn the_code_matches_its_snapshots() {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("../../../../snapshots/generated");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let _bound = settings.bind_to_scope();
    for (name, text) in [
        ("values", include_str!("values.idl")),
        ("objects", include_str!("objects.idl")),
        ("engines", include_str!("engines.idl")),
        ("calls", include_str!("calls.idl")),
    ] {
        insta::assert_snapshot!(name, generated(&format!("{name}.idl"), text));
    }
}

#[test]
fn encodings_and_line_endings_give_the_same_code() {
    let text = "module m {\n/** Caf\u{e9},\n * twice. */\nstruct S {\n/// \u{a3}\n\
                string s = \"na\u{ef}ve\";\n};\n};\n";
    let marked = format!("\u{feff}{text}");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    let forms: [(_, Vec<u8>); 5] = [
        ("BOM", marked.clone().into()),
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("CR", text.replace('\n', "\r").into()),
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE", utf16(u16::to_be_bytes)),
    ];
    let expected = generated("m.idl", text);
    assert!(expected.contains("/// Caf\u{e9},") && expected.contains("// m.idl:6: string S.s"));
    for (name, bytes) in forms {
        assert_eq!(generated("m.idl", bytes), expected, "{name}");
    }
}

#[test]
fn only_a_comment_may_have_other_bytes() {
    let rest = "\nstruct S { string s; };";
    let expected = generated("m.idl", format!("// cafe{rest}"));
    assert_eq!(
        generated("m.idl", [b"// caf\xe9", rest.as_bytes()].concat()),
        expected
    );
    for bytes in [
        &b"\nconst string S = \"caf\xe9\";"[..],
        b"\nstruct Caf\xe9 {};",
    ] {
        let (_, report) = load(&[Input::memory("m.idl", bytes)], &Options::default());
        let text = report.render(false);
        assert!(
            text.contains("m.idl:2") && text.contains("not valid UTF-8"),
            "{text}"
        );
    }
}

/// The rustdoc of the one struct that has `doc`, as rustc would read it, and the whole code.
fn documented(doc: &str) -> (Vec<String>, String) {
    let comment = doc.replace('\n', "\n/// ");
    let code = generated("m.idl", format!("/// {comment}\nstruct S {{}};"));
    let items = syn::parse_file(&code).unwrap().items;
    let attributes = items.into_iter().flat_map(|item| match item {
        syn::Item::Struct(it) => it.attrs,
        _ => Vec::new(),
    });
    let lines = attributes.filter_map(|it| {
        let value = &it.meta.require_name_value().ok()?.value;
        let text: syn::LitStr = syn::parse_quote!(#value);
        Some(text.value()[1..].to_owned())
    });
    (lines.collect(), code)
}

#[test]
fn docs_stay_text() {
    let doc = r#"*/ ]] /* "a" 'b' \n \" "] fn injected() {} \"#;
    let (lines, code) = documented(doc);
    assert_eq!(lines, [doc]);
    assert!(code.contains(&format!("{doc:?}")), "{code}");
}

#[test]
fn the_text_of_a_method_stays_text() {
    let odd = r#"*/ \" // = ; ), \\"#;
    let idl = format!(
        "class C {{\n/// {odd}\n/// Two.\n@deprecated(\"{odd}\") void f(string s = \"{odd}\");\n\
         /// {odd}\nvoid g(); virtual void h(); void i(); }};"
    );
    let (model, _) = load(&[Input::memory("m.idl", idl)], &Options::default());
    let code = generate(&model.unwrap()).swap_remove(0).text;
    syn::parse_file(&code).unwrap();
    let read = odd.replace("\\\"", "\"").replace("\\\\", "\\");
    for part in [
        format!(".doc({:?}).deprecated(&{read:?})", format!("{odd}\nTwo.")),
        format!("Value::String({read:?}.into())"),
        format!("about(\"g\").doc({odd:?})"),
        ".to(super::C::i) // m.idl:6".into(),
    ] {
        assert!(code.contains(&part), "{part} is not in {code}");
    }
}

#[test]
fn code_in_docs_is_no_doctest() {
    let fenced = ["````text", "```", "e:heal()", "```", "````"];
    assert_eq!(documented("```\ne:heal()\n```").0, fenced);
    let indented = ["```text", "Use:", "    e:heal()", "```"];
    assert_eq!(documented("Use:\n    e:heal()").0, indented);
}

#[test]
fn only_records_without_references_or_cycles_are_plain() {
    let text = "enum E { A }; interface I {};
        struct Flat { E e; sequence<string> s; @computed I i; };
        struct HoldsFlat { map<string, Flat> a; Flat b; };
        struct Open { any a; };
        struct Refers { I i; };
        struct HoldsRefers { sequence<Refers> r; Flat f; };
        struct Cycle { sequence<Cycle> c; };
        struct HoldsCycle { Cycle c; };";
    let model = load(&[Input::memory("m.idl", text)], &Options::default()).0;
    let model = model.unwrap();
    let items = model.items.iter().zip(super::plain::find(&model));
    let plain = items.filter(|it| it.1).map(|it| &it.0.decl.name.script);
    assert_eq!(plain.collect::<Vec<_>>(), ["E", "Flat", "HoldsFlat"]);
}

#[test]
fn the_code_grows_in_step_with_the_idl() {
    let size = |count: usize| {
        let class = |it| format!("class C{it} {{ virtual C0 f(long a); }};\n");
        generated("m.idl", (0..count).map(class).collect::<String>()).len()
    };
    assert!(size(200) < size(20) * 11);
}
