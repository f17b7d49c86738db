//! The options that narrow a type.

use std::collections::BTreeMap;

use yaga::{Bounded, script_export};

use crate::stage::each;

#[script_export(value, module = "l")]
#[derive(Clone, Copy, Default)]
pub struct Tile {
    #[script(bits = 3, default = 2)]
    pub kind: u8,
    #[script(bits = 4)]
    pub slope: i16,
}

#[test]
fn a_field_holds_what_fits_in_its_bits() {
    each(&yaga::module!("l"), |vm| {
        vm.gives(&[("l::Tile().kind", "2")]);
        vm.does("let t = l::Tile(7); t.slope = -8");
        vm.fails("t.kind = 8", "bitfield<3, uint8_t>");
        vm.fails("t.slope = 8", "bitfield<4, int16_t>");
        vm.fails("l::Tile(0, -9)", "bitfield<4, int16_t>");
        vm.gives(&[("t", "Tile(kind=7, slope=-8)")]);
    });
}

#[script_export(module = "l")]
#[script(bound = 2)]
fn echo(text: &str) -> yaga::Result<String> {
    Ok(text.to_owned())
}

#[script_export(callback)]
#[script(bound = 2)]
pub type Namer = fn() -> String;

#[script_export(module = "l")]
fn ask(namer: Namer) -> yaga::Result<String> {
    namer.call()
}

#[script_export(module = "l")]
#[derive(Default)]
pub struct Shelf {
    #[script(bound = 2)]
    pub words: Vec<Bounded<String, 3>>,
    pub index: BTreeMap<Bounded<String, 1>, Bounded<String, 2>>,
    pub pair: Option<[Bounded<String, 1>; 2]>,
}

#[script_export]
impl Shelf {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn letters(&self) -> &[Bounded<String, 1>] {
        &self.words
    }

    pub fn each_letter(&self) -> impl Iterator<Item = Bounded<String, 1>> + use<> {
        self.words.clone().into_iter()
    }

    #[script(virtual, bound = 4)]
    pub fn joined(&self) -> String {
        self.words.concat()
    }

    #[script(getter, bound = 1)]
    pub fn first(&self) -> Option<&str> {
        self.words.first().map(String::as_str)
    }
}

#[test]
fn a_result_has_a_bound() {
    each(&yaga::module!("l"), |vm| {
        vm.gives(&[(r#"l::echo("ab")"#, r#""ab""#)]);
        vm.fails(r#"l::echo("abc")"#, "at most 2 characters");
        vm.raw(
            "long = function() return 'abc' end",
            "long = lambda: 'abc'",
            r#"let long = || "abc";"#,
        );
        vm.fails("l::ask(long)", "at most 2 characters");
        vm.does(r#"let s = l::Shelf(); s.words = ["a", "b"]"#);
        vm.gives(&[
            ("s->letters()", r#"["a", "b"]"#),
            ("s->joined()", r#""ab""#),
        ]);
        vm.does(r#"s.words = ["abc", "de"]"#);
        vm.fails("s->letters()", "at most 1 characters");
        vm.fails("s->joined()", "at most 4 characters");
        vm.fails("let first = s.first", "at most 1 characters");
    });
}

#[test]
fn what_an_iterator_gives_has_a_bound() {
    let api = yaga::module!("l").api();
    assert!(api.contains("iterator<string<1>> each_letter()"), "{api}");
}

#[test]
fn elements_and_keys_have_bounds() {
    each(&yaga::module!("l"), |vm| {
        vm.does("let s = l::Shelf()");
        vm.fails(r#"s.words = ["abcd"]"#, "at most 3 characters");
        vm.fails(r#"s.words = ["a", "b", "c"]"#, "at most 2 elements");
        vm.fails(r#"s.pair = ["a", "bc"]"#, "at most 1 characters");
        vm.run(r#"s.index["a"] = "bc";"#).unwrap();
        for (script, part) in [
            (r#"s.index["ab"] = "c";"#, "at most 1 characters"),
            (r#"s.index["a"] = "bcd";"#, "at most 2 characters"),
        ] {
            let error = vm.run(script).unwrap_err().to_string();
            assert!(error.contains(part), "{error}");
        }
    });
}

#[script_export(module = "l")]
fn corner(grid: &[Vec<yaga::Bounded<String, 2>>], tail: &str) -> (u8, Bounded<String, 3>) {
    (1, format!("{}{tail}", grid[0][0]))
}

#[test]
fn a_bound_holds_at_any_depth() {
    each(&yaga::module!("l"), |vm| {
        vm.gives_several(r#"l::corner([["ab"]], "c")"#, r#"[1, "abc"]"#);
        vm.fails(r#"l::corner([["abc"]], "")"#, "at most 2 characters");
        vm.fails(r#"l::corner([["ab"]], "cd")"#, "at most 3 characters");
    });
}
