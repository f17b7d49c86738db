//! `strings`, `untagged` and `rest`.

use yaga::{Handle, Language, Vm, script_export};

use crate::stage::each;

#[script_export(strings, module = "fo")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Align {
    #[script(name = "left")]
    Left,
    #[script(name = "center")]
    Center = 5,
    #[script(name = "far-right")]
    FarRight,
}

#[script_export(untagged, module = "fo")]
#[derive(Clone)]
pub enum Content {
    Count(u8),
    Aligned { align: Align },
    Label(Handle<Label>),
    Many(Vec<Content>),
}

#[script_export(module = "fo")]
pub struct Label {
    pub align: Align,
    pub words: Vec<String>,
}

#[script_export]
impl Label {
    pub fn new(
        #[script(default = Align::Center)] align: Align,
        #[script(rest)] words: Vec<String>,
    ) -> Self {
        Self { align, words }
    }

    pub fn count(&self, #[script(rest, bound = 2)] contents: &[Content]) -> usize {
        self.words.len() + contents.len()
    }
}

#[script_export(module = "fo")]
fn echo(content: Content) -> Content {
    content
}

#[script_export(untagged, module = "fo")]
#[derive(Clone)]
pub enum Endless {
    Again(Box<Endless>),
}

#[script_export(module = "fo")]
fn never(_value: Endless) {}

#[test]
fn strings_cross_as_their_names() {
    each(&yaga::module!("fo"), |vm| {
        vm.gives(&[("fo::Label().align", r#""center""#)]);
        vm.fails(r#"fo::Label("centre")"#, r#"did you mean "center"?"#);
        vm.set("side", Align::Left).unwrap();
        vm.gives(&[("side", r#""left""#)]);
        assert_eq!(vm.get::<Align>("side").unwrap(), Align::Left);
    });
}

#[test]
fn untagged_values_are_bare() {
    each(&yaga::module!("fo"), |vm| {
        vm.gives(&[(r#"fo::echo([1, ["left"]])"#, r#"[1, ["left"]]"#)]);
        vm.does("let label = fo::Label()");
        vm.gives(&[("fo::echo(label) == label", "true")]);
        assert!(matches!(vm.get("label"), Ok(Content::Label(_))));
        let forms = "expected Content (uint8_t, Align, Label or sequence<Content>)";
        vm.fails("fo::echo(true)", forms);
        vm.fails("fo::never(1)", "contains itself");
    });
}

#[script_export(module = "fo")]
fn tally(#[script(rest)] amounts: &[u32], #[script(context)] total: &mut u32) {
    *total += amounts.iter().sum::<u32>();
}

#[test]
fn a_context_may_follow_the_rest() {
    each(&yaga::module!("fo"), |vm| {
        let mut total = 1_u32;
        vm.with(&mut total, || vm.does("fo::tally(2, 3)"));
        assert_eq!(total, 6);
    });
}

#[test]
fn the_api_shows_each_form() {
    let api = yaga::module!("fo").api();
    for part in [
        "@strings",
        "@name(\"far-right\")",
        "@untagged",
        "Label(Label value)",
        "Label(Align align = center, @rest sequence<string> words)",
    ] {
        assert!(api.contains(part), "no `{part}` in {api}");
    }
}

#[test]
fn rest_gathers_arguments() {
    each(&yaga::module!("fo"), |vm| {
        vm.does(r#"let label = fo::Label("left", "a", "b")"#);
        vm.gives(&[("label->count()", "2"), ("label->count(1, label)", "4")]);
        vm.fails(
            "label->count(1, 2, 3)",
            "contents: expected at most 2 arguments",
        );
    });
}

#[script_export(untagged, module = "fo_flawed")]
#[derive(Clone)]
pub enum Amount {
    Whole(i32),
}

#[script_export]
impl Amount {
    pub fn is_whole(&self) -> bool {
        true
    }
}

#[test]
fn an_untagged_enum_has_no_methods() {
    for language in Language::enabled() {
        let outcome = Vm::new(language)
            .unwrap()
            .install(yaga::module!("fo_flawed"));
        let error = outcome.unwrap_err().to_string();
        assert!(
            error.contains("`Amount.is_whole` cannot be exported"),
            "{error}"
        );
    }
}
