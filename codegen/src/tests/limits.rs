//! Input at a limit passes, and input past it gets a short refusal, on a 2 MiB stack.

use std::thread;

use yaga_idl::limits::{DIAGNOSTICS, FILE_BYTES, NESTING};

use super::check;

fn messages(text: String) -> String {
    let run = move || check("test.idl", text).1.render(false);
    thread::Builder::new()
        .stack_size(2 << 20)
        .spawn(run)
        .unwrap()
        .join()
        .unwrap()
}

#[track_caller]
fn refused(text: String, cause: &str) {
    let output = messages(text);
    assert!(output.contains(cause) && output.len() < 1000, "{output}");
    assert_eq!(output.matches("error: ").count(), 1, "{output}");
}

fn nest(open: &str, inner: &str, close: &str, depth: usize) -> String {
    format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

#[test]
fn nesting() {
    let forms: [fn(usize) -> String; 7] = [
        |n| nest("module m {", "", "};", n),
        |n| nest("struct S {", "", "};", n),
        |n| format!("typedef {} T;", nest("sequence<", "long", ">", n)),
        |n| {
            format!(
                "typedef {} T;",
                nest("sequence<@a(1 >> 1) ", "long", ">", n - 1)
            )
        },
        |n| format!("const long N = {};", nest("(", "1", ")", n)),
        |n| {
            format!(
                "struct S {{ long a{} = {}; }};",
                "[1]".repeat(n),
                nest("{", "1", "}", n)
            )
        },
        |n| format!("#if {}\n#endif", nest("(", "1", ")", n)),
    ];
    for form in forms {
        assert_eq!(messages(form(NESTING)), "");
        refused(form(NESTING + 1), "limit of 32");
        refused(form(20_000), "limit of 32");
    }
    let deepest = format!("typedef {} T;", nest("sequence<", "long", ">", NESTING));
    assert_eq!(messages(nest("module m {", &deepest, "};", NESTING)), "");
    let typedefs = lines(100, |n| format!("typedef sequence<T{n}> T{};", n + 1));
    refused(typedefs + "typedef long T0;", "limit of 32");
}

#[test]
fn operator_chains() {
    let sum = |n| format!("const long N = {}0;", "-1 + ".repeat(n));
    assert_eq!(messages(sum(2000)), "");
    refused(sum(50_000), "limit of 8192 tokens");
    assert_eq!(
        messages(format!("const long N = {}1;", "- ".repeat(8000))),
        ""
    );
    assert_eq!(
        messages(format!("#if {}1\n#endif", "1 + ".repeat(50_000))),
        ""
    );
}

#[test]
fn chains_of_declarations() {
    let constants = |n| {
        lines(n, |n| format!("const long C{n} = C{} + 1;", n + 1))
            + &format!("const long C{n} = 0;")
    };
    let typedefs =
        |n| lines(n, |n| format!("typedef T{} T{n};", n + 1)) + &format!("typedef long T{n};");
    let enums = |n| {
        lines(n, |n| format!("enum E{n} {{ V{n} = V{} }};", n + 1))
            + &format!("enum E{n} {{ V{n} }};")
    };
    for chain in [&constants as &dyn Fn(usize) -> String, &typedefs, &enums] {
        assert_eq!(messages(chain(127)), "");
        refused(chain(1000), "limit of 128");
    }
    // Each of these takes more stack for a link than the chains above.
    let links: [fn(usize) -> String; 5] = [
        |n| format!("typedef tuple<@min(0) T{}, long> T{n};", n + 1),
        |n| format!("typedef set<T{}> T{n};", n + 1),
        |n| format!("@max(C{}) typedef long T{n}; const T{n} C{n} = 0;", n + 1),
        |n| format!("const fixed<C{}, 0> C{n} = 1;", n + 1),
        |n| format!("bitmask B{n} {{ @position(F{}) F{n} }};", n + 1),
    ];
    for link in links {
        assert!(messages(lines(1000, link)).contains("limit of 128"));
    }
    let methods = lines(1000, |n| {
        format!("enum E{n} {{ V{n}; void f(E{0} e = V{0}); }};", n + 1)
    });
    assert_eq!(messages(methods + "enum E1000 { V1000 };"), "");
    let backward = lines(1000, |n| format!("typedef T{n} T{};", n + 1));
    assert_eq!(messages(format!("typedef long T0; {backward}")), "");
    let structs = lines(3000, |n| format!("struct S{n} {{ S{} next; }};", n + 1));
    assert_eq!(messages(format!("{structs} struct S3000 {{}};")), "");
    refused(
        format!("{structs} struct S3000 {{ S0 first; }};"),
        "contains itself",
    );
}

#[test]
fn tuples_of_tuples() {
    let doubling =
        |n| lines(n, |n| format!("typedef tuple<T{n}, T{n}> T{};", n + 1)) + "typedef long T0;";
    assert_eq!(messages(doubling(6)), "");
    refused(doubling(30), "limit of 128");
}

#[test]
fn inheritance() {
    let chain = |n| lines(n, |n| format!("class C{} : C{n} {{}};", n + 1)) + "class C0 {};";
    assert_eq!(messages(chain(64)), "");
    refused(chain(1000), "limit of 64");
    let bases = Vec::from_iter((0..257).map(|n| format!("I{n}"))).join(",\n");
    let wide =
        lines(257, |n| format!("interface I{n} {{}};")) + &format!("interface All : {bases} {{}};");
    refused(wide, "limit of 256 bases");
}

#[test]
fn macros() {
    let doubling = lines(40, |n| format!("#define M{} M{n} M{n}", n + 1));
    refused(
        format!("#define M0 {}\n{doubling}M40", "a".repeat(200)),
        "limit of 4 MiB",
    );
    refused(
        lines(100, |n| format!("#define M{} M{n}", n + 1)) + "M100",
        "limit of 64",
    );
    refused(
        format!("#define F(x) x\n{}", nest("F(", "1", ")", 2000)),
        "limit of 64",
    );
    refused("#define F(x) x\nF(1".into(), "missing `)`");
}

#[test]
fn sizes() {
    refused(" ".repeat(FILE_BYTES + 1), "limit of 8 MiB");
    refused(
        format!("struct {} {{}};", "a".repeat(10_000)),
        "limit of 255",
    );
    refused("\u{7f}ELF\0\0\0\0".into(), "not text");
}

#[test]
fn diagnostics() {
    for line in ["struct S { Nope x; };", "long long long;", "$"] {
        let output = messages(lines(1000, |_| line.into()));
        assert_eq!(output.matches("error: ").count(), DIAGNOSTICS);
        assert!(output.ends_with("at most 50 errors and 50 warnings\n"));
    }
}
