//! Ordinary Rust signatures, as written.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::Duration;

use yaga::script_export;

use crate::stage::each;

/// These have the names that the glue uses, and must not be confused with it.
type Result<T> = std::result::Result<T, std::num::ParseIntError>;
type Value = Option<Vec<Id>>;
type Id = u16;

macro_rules! export {
    ($($item:item)*) => { $(#[script_export(module = "s")] $item)* };
}

export! {
    fn result(text: &str) -> Result<i32> { text.parse() }
    fn a0(out: Value) -> Value { out }
    fn about<'a>(tag: &'a str, p: &'a str) -> &'a str { tag.min(p) }
    fn shout(text: String, tail: Option<&str>) -> String { text + tail.unwrap_or("!") }
    fn total(slice: &[i32], array: [i32; 2]) -> i32 { slice.iter().chain(&array).sum() }
    fn rotate(mut queue: VecDeque<u8>) -> VecDeque<u8> { queue.rotate_left(1); queue }
    fn bytes(data: &[u8]) -> Vec<u8> { data.repeat(2) }
    fn swap((number, name): (i32, String)) -> (String, i32) { (name, number) }
    fn pairs(count: usize) -> Vec<(usize, bool)> { (0..count).map(|it| (it, it > 0)).collect() }
    fn halves(text: &str) -> std::result::Result<(&str, &str), &'static str> {
        text.split_once('/').ok_or("no slash")
    }
    fn tally(words: Vec<String>) -> HashMap<String, isize> { words.into_iter().zip(-1..).collect() }
    fn sorted(map: HashMap<String, i64>) -> BTreeMap<String, i64> { map.into_iter().collect() }
    fn boxed(number: Box<i32>, text: Box<str>) -> Box<[String]> { [format!("{number}{text}")].into() }
    fn join(folder: &Path, name: PathBuf) -> PathBuf { folder.join(name).with_extension("png") }
    fn twice(time: Duration) -> Duration { time * 2 }
    fn evens(end: u8) -> Result<impl Iterator<Item = u8>> { Ok((0..end).step_by(2)) }
    fn bump(#[script(inout)] count: &mut u32, by: u32) -> (bool, u32) { *count += by; (true, by) }
    fn greet(
        #[script(default = "you")] name: String,
        #[script(default = 2)] times: u64,
        #[script(default = None)] mark: Option<char>,
    ) -> String { format!("{name} {times} {mark:?}") }
    fn initials(#[script(bound = 2)] text: Option<&str>) -> bool { text.is_some() }
    const LIMITS: [Id; 2] = [1, 9];
}

#[script_export(module = "s", name = "renamed")]
fn r#type() -> char {
    't'
}

#[test]
fn text_and_aliases() {
    each(&yaga::module!("s"), |vm| {
        vm.gives(&[
            (r#"s::result("12")"#, "12"),
            ("s::a0([1, 2])", "[1, 2]"),
            (r#"s::about("b", "a")"#, r#""a""#),
            (r#"s::shout("a", nil)"#, r#""a!""#),
            (r#"s::shout("a", "?")"#, r#""a?""#),
            (r#"s::boxed(1, "a")"#, r#"["1a"]"#),
            ("s::renamed()", r#""t""#),
            ("s::LIMITS", "[1, 9]"),
        ]);
        vm.fails(r#"s::initials("abc")"#, "expected at most 2 characters");
        vm.fails(r#"s::result("x")"#, "result: invalid digit");
    });
}

#[test]
fn containers() {
    each(&yaga::module!("s"), |vm| {
        vm.gives(&[
            ("s::total([1, 2], [3, 4])", "10"),
            ("s::rotate([1, 2, 3])", "[2, 3, 1]"),
            ("s::pairs(2)", "[[0, false], [1, true]]"),
            (r#"s::sorted(s::tally(["a"]))"#, r#"{"a": -1}"#),
        ]);
        vm.does("let data = s::bytes([255, 0])");
        assert_eq!(vm.get::<Vec<u8>>("data").unwrap(), [255, 0, 255, 0]);
        vm.fails("s::total([1], [3])", "array: expected 2 elements, got 1");
        vm.fails("s::pairs(-1)", "count: -1 is out of range");
        vm.raw(
            "sum = 0; for it in s.evens(5) do sum = sum + it end",
            "sum = sum(s.evens(5))",
            "let sum = 0; for it in s::evens(5) { sum += it; }",
        );
        vm.gives(&[("sum", "6")]);
    });
}

#[test]
fn tuples_and_several_results() {
    each(&yaga::module!("s"), |vm| {
        vm.gives_several(r#"s::swap([1, "a"])"#, r#"["a", 1]"#);
        vm.gives_several(r#"s::halves("a/b")"#, r#"["a", "b"]"#);
        vm.gives_several("s::bump(5, 2)", "[true, 2, 7]");
        vm.fails("s::swap([1])", "expected 2 elements, got 1");
        vm.fails("s::swap([1, 2])", "expected string");
        vm.fails(r#"s::halves("a")"#, "no slash");
    });
}

#[test]
fn paths_and_durations() {
    each(&yaga::module!("s"), |vm| {
        vm.gives(&[
            (r#"s::join("", "orc")"#, r#""orc.png""#),
            ("s::twice(0.75)", "1.5"),
        ]);
        vm.fails("s::twice(-1)", "time: -1.0 is out of range for a duration");
    });
}

#[test]
fn defaults_and_the_signature_in_errors() {
    each(&yaga::module!("s"), |vm| {
        vm.gives(&[
            ("s::greet()", r#""you 2 None""#),
            (r#"s::greet("me", 3, "!")"#, r#""me 3 Some('!')""#),
        ]);
        vm.fails(
            "s::greet(1, 2, 3, 4)",
            r#"greet(string name = "you", uint64_t times = 2, optional<char> mark = null)"#,
        );
    });
}
