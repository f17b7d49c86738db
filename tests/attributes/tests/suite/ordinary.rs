//! Standard types, closures and errors that Rust programs use without a thought.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::num::NonZero;
use std::rc::Rc;
use std::sync::Arc;

use yaga::{ErrorKind, script_export};

use crate::stage::each;

#[derive(Debug, thiserror::Error)]
#[error("cannot read the level")]
struct Unreadable(#[source] std::num::ParseIntError);

type Step = Box<dyn FnMut(i32) -> i32>;

thread_local!(static KEPT: RefCell<Option<Step>> = RefCell::default());

macro_rules! export {
    ($($item:item)*) => { $(#[script_export(module = "o")] $item)* };
}

export! {
    fn join(words: &[&str]) -> Rc<str> { words.join("-").into() }
    fn longer(a: Rc<str>, b: Arc<str>) -> Arc<str> { if a.len() > b.len() { Arc::from(&*a) } else { b } }
    fn trim(text: Cow<'_, str>) -> Cow<'static, str> { text.trim().to_owned().into() }
    fn share(gold: u32, ways: NonZero<u32>) -> Option<NonZero<u32>> { NonZero::new(gold / ways) }
    fn even(number: i32) -> Result<i32, ()> { if number % 2 == 0 { Ok(number) } else { Err(()) } }
    fn level(text: &str) -> Result<i32, Unreadable> { text.parse().map_err(Unreadable) }

    fn count(numbers: &[i32], test: impl Fn(i32) -> bool) -> usize { numbers.iter().filter(|it| test(**it)).count() }
    fn twice<F>(mut step: F) -> i32 where F: FnMut(i32) -> i32 { let once = step(1); step(once) }
    fn attempt(action: &dyn Fn(&str) -> yaga::Result<i32>) -> i32 { action("x").unwrap_or(-1) }
    fn maybe(action: Option<Box<dyn FnOnce() -> i32>>) -> i32 { action.map_or(0, |it| it()) }
    fn keep(action: Box<dyn FnMut(i32) -> i32>) { KEPT.set(Some(action)); }
}

#[script_export(module = "o")]
pub struct Hand(Vec<String>);

#[script_export]
impl Hand {
    pub fn new(cards: Vec<String>) -> Self {
        Self(cards)
    }

    pub fn cards(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

#[test]
fn standard_types() {
    each(&yaga::module!("o"), |vm| {
        vm.gives(&[
            (r#"o::join(["a", "b"])"#, r#""a-b""#),
            (r#"o::longer("ab", "c")"#, r#""ab""#),
            (r#"o::trim(" a ")"#, r#""a""#),
            ("o::share(7, 2)", "3"),
            ("o::even(2)", "2"),
        ]);
        vm.fails("o::share(7, 0)", "ways");
        vm.fails("o::even(1)", "even");
    });
}

#[test]
fn an_iterator_may_borrow_its_object() {
    each(&yaga::module!("o"), |vm| {
        vm.does(r#"let hand = o::Hand(["a", "b"])"#);
        vm.raw(
            "all = ''; for _, card in pairs(hand:cards()) do all = all .. card end",
            "all = ''.join(hand.cards())",
            r#"let all = ""; for card in hand.cards() { all += card; }"#,
        );
        vm.gives(&[("all", r#""ab""#)]);
    });
}

#[test]
fn a_closure_is_a_callback() {
    each(&yaga::module!("o"), |vm| {
        vm.raw(
            "function big(n) return n > 1 end; function next(n) return n + 1 end
             function five() return 5 end; function bad(_) error('boom') end",
            "big, next, five = lambda n: n > 1, lambda n: n + 1, lambda: 5\ndef bad(_): raise Exception('boom')",
            r#"let big = |n| n > 1; let next = |n| n + 1; let five = || 5; let bad = |n| { throw "boom"; };"#,
        );
        vm.gives(&[
            ("o::count([1, 2, 3], big)", "2"),
            ("o::twice(next)", "3"),
            ("o::attempt(bad)", "-1"),
            ("o::maybe(five)", "5"),
            ("o::maybe(nil)", "0"),
        ]);
        vm.fails("o::count([1], bad)", "boom");
        vm.fails("o::count([1], next)", "expected bool");
        vm.fails("o::count([1], 5)", "expected a function");
        vm.does("o::keep(next)");
        assert_eq!(KEPT.take().unwrap()(41), 42);
    });
}

#[test]
fn an_errors_source_reaches_the_script() {
    each(&yaga::module!("o"), |vm| {
        vm.raw(
            "text = select(2, pcall(o.level, 'x'))",
            "try: o.level('x')\nexcept Exception as error: text = f'{error}: {error.__cause__}'",
            r#"let text = ""; try { o::level("x"); } catch (error) { text = `${error}`; }"#,
        );
        let text: String = vm.get("text").unwrap();
        assert!(
            text.contains("cannot read the level: invalid digit"),
            "{text}"
        );
    });
}

#[test]
fn rust_reads_an_errors_kind_and_bare_message() {
    each(&yaga::module!("o"), |vm| {
        let error = vm.run("missing()").unwrap_err();
        assert!(error.to_string().contains("<string>"), "{error}");
        assert_eq!(error.line(), Some(1));
        assert!(!error.message().contains("<string>"), "{}", error.message());
        assert_eq!(
            yaga::Error::from(std::io::Error::other("x")).kind(),
            ErrorKind::Io
        );
    });
}

#[test]
fn the_host_passes_containers() {
    type Routes = HashMap<String, Vec<(i32, BTreeSet<u8>)>>;
    yaga::convertible!(Routes);
    let routes = Routes::from([("a".into(), vec![(1, BTreeSet::from([2, 3]))])]);
    each(&yaga::module!("o"), |vm| {
        vm.set("routes", routes.clone()).unwrap();
        assert_eq!(vm.get::<Routes>("routes").unwrap(), routes);
    });
}

/// The error of the language's own crate is what the script raised.
#[cfg(feature = "python")]
#[test]
fn a_python_error_passes_through() {
    use yaga::pyo3::{PyResult, exceptions::PyStopAsyncIteration};

    #[script_export(module = "o_python")]
    fn stop() -> PyResult<()> {
        Err(PyStopAsyncIteration::new_err(7))
    }

    let vm = yaga::Vm::python().unwrap();
    vm.install(yaga::module!("o_python")).unwrap();
    let script = "import o_python\ntry: o_python.stop()\nexcept StopAsyncIteration as error: code = error.args[0]";
    vm.run(script).unwrap();
    assert_eq!(vm.get::<i32>("code").unwrap(), 7);
}
