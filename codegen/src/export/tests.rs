//! Tests of the macro's text. The `attribute-check` crate tests that it compiles and runs.

use proc_macro2::TokenStream;
use quote::quote;

/// The output, with `p` for the runtime's private module, as in the code for an IDL.
fn expand(options: TokenStream, item: TokenStream) -> String {
    let output = super::script_export(options, item, Some("game")).to_string();
    crate::backend::pretty(output.replace(":: yaga :: __private", "p").parse().unwrap())
}

#[test]
fn the_output_matches_its_snapshots() {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("../../../snapshots/macros");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let _bound = settings.bind_to_scope();
    let cases = [
        (
            "value",
            quote!(value),
            quote! {
                /// A place.
                pub struct Point { #[script(default = 1.0)] pub x: f32, hidden: u8 }
            },
        ),
        (
            "class",
            quote!(module = "game.units"),
            quote! {
                pub struct Orc { #[script(base)] entity: Entity, #[script(readonly)] pub end: u8 }
            },
        ),
        (
            "block",
            quote!(),
            quote! {
                impl Orc {
                    /// Makes one.
                    pub fn new(#[script(default = 1)] rage: u8) -> Self {}
                    #[deprecated(since = "1.0.0", note = "use `roar`")]
                    #[script(virtual)]
                    pub fn shout(&mut self, text: &str) -> Result<bool> {}
                }
            },
        ),
        (
            "enum",
            quote!(),
            quote!(
                pub enum Team {
                    Red,
                    Blue = 5,
                }
            ),
        ),
        (
            "error",
            quote!(error),
            quote!(
                pub enum LoadError {
                    Io(io::Error),
                    Empty,
                }
            ),
        ),
        (
            "trait",
            quote!(),
            quote!(
                pub trait State: Named {
                    fn enter(&mut self);
                }
            ),
        ),
        (
            "callback",
            quote!(callback),
            quote!(
                pub type Listener = fn(who: &Handle<Orc>);
            ),
        ),
        (
            "condition",
            quote!(value),
            quote! {
                pub struct Stats { #[cfg(feature = "debug")] pub frames: u32 }
            },
        ),
    ];
    for (name, options, item) in cases {
        insta::assert_snapshot!(name, expand(options, item));
    }
}

#[test]
fn a_misuse_keeps_the_item_and_gives_the_fix() {
    let cases = [
        ("valeu", "struct S;", "did you mean `value`?"),
        ("value, error", "struct S;", "do not go together"),
        ("value = 1", "struct S;", "takes no value"),
        ("module", "struct S;", "needs a value"),
        ("module = game", "struct S;", "put it in quotes"),
        ("module = \"a-b\"", "struct S;", "cannot name a module"),
        ("", "struct S<'a>(&'a str);", "owns its data"),
        (
            "",
            "struct S { pub end: u8, pub end_: u8 }",
            "already `end_`",
        ),
        (
            "",
            "struct S(#[script(base)] A, #[script(base)] B);",
            "one base class",
        ),
        (
            "module = \"a\", within = T",
            "struct S;",
            "do not go together",
        ),
        (
            "value",
            "struct S(#[script(base)] A, #[script(base)] B);",
            "an ordinary field",
        ),
        ("error", "struct S(#[script(base)] A);", "no option `base`"),
        (
            "",
            "#[script(bound = 1)] fn S() {}",
            "needs a single result",
        ),
        ("", "mod S;", "another file"),
        ("value", "mod S { pub fn f() {} }", "no option `value`"),
        ("value, plain, frozen", "struct S;", "do not go together"),
        ("plain, opaque", "struct S;", "do not go together"),
        ("script, within = T", "trait S {}", "do not go together"),
        (
            "",
            "trait S { #[script(optional)] fn f(&self); }",
            "no option `optional`",
        ),
        (
            "script",
            "trait S { #[script(setter)] fn set_f(&mut self, f: u8); }",
            "no option `setter`",
        ),
        (
            "",
            "impl S { #[script(copy)] pub fn f(&self) -> u8 {} }",
            "goes with `getter`",
        ),
        (
            "",
            "impl S { pub async fn f(&self) {} }",
            "hold its borrows",
        ),
        ("", "trait S { async fn f(&self); }", "`async"),
        ("", "enum S {}", "at least one variant"),
        ("", "static S: u8 = 1;", "goes on a struct"),
        ("", "fn S(a: impl Into<u8>) {}", "take a concrete type"),
        ("", "fn S() -> impl Display {}", "name the type"),
        ("", "#[script(results = 1)] fn S() {}", "takes a name"),
        (
            "",
            "#[script(results = a)] fn S(a: u8) -> u8 {}",
            "already `a`",
        ),
        (
            "",
            "impl S { #[script(getter, raises = E)] pub fn f(&self) -> u8 {} }",
            "do not go together",
        ),
        ("", "fn S(a: &'static str) {}", "only for the call"),
        ("", "unsafe fn S() {}", "safe wrapper"),
        ("", "fn S(&self) {}", "the whole `impl` block"),
        ("", "fn S(#[script(inout)] a: u8) {}", "is a `&mut T`"),
        ("", "type S = fn();", "(callback)"),
        ("", "trait S { type T; }", "only methods"),
        ("", "trait S { fn make(); }", "takes `&self`"),
        (
            "",
            "trait S { fn f(&self) where Self: Sized; }",
            "remove the bound",
        ),
        ("", "impl S { getters!(hp); }", "mark it `#[script(skip)]`"),
        ("", "impl Add for S { forward!(); }", "a whole `impl` block"),
        ("", "impl Default for S {}", "export a method"),
        (
            "",
            "impl S { #[script(virtual)] pub fn f() {} }",
            "give it `&self`",
        ),
        (
            "",
            "impl S { #[script(getter)] pub fn f(&self) {} }",
            "write a getter",
        ),
        (
            "",
            "impl S { #[script(setter)] pub fn set_f(&mut self, f: u8) {} }",
            "needs its getter",
        ),
        (
            "",
            "impl S { #[script(operator = Pow)] pub fn f(self) {} }",
            "no such operator",
        ),
        (
            "",
            "impl S { #[script(operator = Add)] pub fn f(self) {} }",
            "one plain operand",
        ),
        (
            "",
            "impl S { #[script(role = size)] pub fn f(&self) -> u8 {} }",
            "no such role",
        ),
        (
            "",
            "impl S { #[script(role)] pub fn f(&self) -> u8 {} }",
            "`role = length`",
        ),
        (
            "",
            "impl S { #[script(role = length)] pub fn f(&self, a: u8) -> u8 {} }",
            "takes no parameters",
        ),
        (
            "",
            "impl S { #[script(role = call)] pub fn f() {} }",
            "only a method can have a role",
        ),
        (
            "",
            "impl S { #[script(getter, role = length)] pub fn f(&self) -> u8 {} }",
            "do not go together",
        ),
        (
            "",
            "impl S { #[script(operator = Neg, role = call)] pub fn f(self) -> S {} }",
            "do not go together",
        ),
        ("", "#[script(role = call)] fn S() {}", "no option `role`"),
        (
            "",
            "impl S { #[script(reflected)] pub fn f(&self, a: u8) -> S {} }",
            "goes with `operator`",
        ),
        (
            "",
            "impl S { #[script(operator = Neg, reflected)] pub fn f(self) -> S {} }",
            "only arithmetic on two operands",
        ),
        (
            "",
            "fn S(#[script(keyword)] a: u8, #[script(rest)] b: Vec<u8>) {}",
            "passed by position",
        ),
        (
            "",
            "trait S { fn f(&self, #[script(keyword)] a: u8); }",
            "cannot have a `keyword`",
        ),
        ("", "fn S(#[script(min)] a: u8) {}", "`min = 0`"),
        ("", "#[script(min = 0)] fn S() {}", "needs a single result"),
        ("", "#[script(max = 9)] fn S() {}", "needs a single result"),
        ("", "#[script(buffer)] fn S() {}", "needs a single result"),
        (
            "",
            "fn S(#[script(buffer)] a: Vec<f32>) {}",
            "write `&mut [T]`",
        ),
        ("frozen", "struct S;", "goes with `value`"),
        (
            "value, frozen",
            "struct S(#[script(base)] A);",
            "cannot have a base",
        ),
        (
            "value, extends = KeyError",
            "struct S;",
            "goes with `error`",
        ),
        (
            "error, extends = KeyErorr",
            "struct S;",
            "such as `KeyError`",
        ),
        (
            "",
            "#[script(release_gil)] fn S(f: impl Fn()) {}",
            "cannot release the GIL",
        ),
        (
            "",
            "#[script(release_gil)] fn S(#[script(context)] a: &Scene) {}",
            "cannot release the GIL",
        ),
        (
            "",
            "impl S { #[script(virtual, release_gil)] pub fn f(&self) {} }",
            "do not go together",
        ),
    ];
    for (options, item, fix) in cases {
        let output = expand(options.parse().unwrap(), item.parse().unwrap());
        let (kept, error) = output.split_once("::core::compile_error!").expect(item);
        assert!(
            kept.contains(" S") && !kept.contains("#[script"),
            "{output}"
        );
        assert!(
            error.contains(fix) && !error.contains("compile_error"),
            "{output}"
        );
    }
}

#[test]
fn a_flag_keeps_its_doc_comment() {
    let item = quote::quote! {
        bitflags::bitflags! {
            pub struct Keys: u8 {
                /// Either one.
                const SHIFT = 1;
            }
        }
    };
    let code = super::script_export(quote::quote!(flags), item, Some("game")).to_string();
    let expected = quote::quote!(about("SHIFT").doc("Either one.")).to_string();
    assert!(code.contains(&expected), "{code}");
}

#[test]
fn an_older_editions_names_work_or_are_refused() {
    let expand = |item: &str| super::script_export(quote!(), item.parse().unwrap(), Some("game"));
    let code = expand("struct Id { pub gen: u32 }").to_string();
    assert!(
        code.contains(". r#gen") && !code.contains(". gen"),
        "{code}"
    );
    let code = expand("struct Job { pub async: bool }").to_string();
    assert!(
        code.starts_with("struct Job") && code.contains("cannot read this"),
        "{code}"
    );
}
