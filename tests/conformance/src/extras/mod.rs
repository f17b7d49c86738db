//! `module extras`.

mod classes;

pub use classes::{Awkward, Route, Store, Token, Watch};

use yaga::{Handle, Object, Result};

yaga::include_bindings!("extras");

impl Point {
    fn diagonal(n: i32) -> Self {
        Self { x: n, y: n }
    }
}

fn total(node: &Node) -> i64 {
    let below = node.children.iter().chain(node.next.as_deref());
    i64::from(node.value) + below.map(total).sum::<i64>()
}

fn transpose(grid: &[Vec<i32>]) -> Grid {
    let column = |n| grid.iter().filter_map(|row| row.get(n).copied()).collect();
    (0..grid.first().map_or(0, Vec::len)).map(column).collect()
}

fn overlong() -> &'static str {
    "too long"
}

fn describe(point: Option<&Point>, color: Color) -> String {
    format!("{} {color:?}", point.map_or(-1, |it| it.x))
}

fn grow(point: &mut Point, history: &mut Vec<i32>) -> usize {
    history.push(point.x);
    *point = Point {
        x: point.x * 2,
        y: point.y * 2,
    };
    history.len()
}

fn diagonals(count: i32) -> impl Iterator<Item = Point> {
    (1..=count).map(Point::diagonal)
}

fn with_gap() -> impl Iterator<Item = Option<i32>> {
    [Some(1), None, Some(3)].into_iter()
}

fn poke(target: &Object) -> Result<String> {
    target.set("count", target.get::<i32>("count")? + 1)?;
    target.call_method("report", ("hi",))
}

fn twice(transform: &Transform, value: i32) -> Result<i32> {
    transform.call(transform.call(value)?)
}

fn adder(amount: i32) -> Transform {
    Transform::new(move |value| Ok(value + amount))
}

fn join(split: &Split, value: i32) -> Result<i32> {
    split.call(value).map(|(high, low)| high * 100 + low)
}

fn open(key: String) -> Result<i32, MissingOrLocked> {
    match key.as_str() {
        "door" => Ok(1),
        "safe" => Err(Locked { tries: 3 }.into()),
        _ => Err(Missing { key }.into()),
    }
}

fn wind(clock: &Handle<dyn Clock>) -> Result<String> {
    clock.set_count(60)?;
    clock.step(5)?;
    let (minutes, seconds) = clock.split()?;
    Ok(format!(
        "{} {} {minutes}:{seconds}",
        clock.name()?,
        clock.count()?
    ))
}

fn step_once(counter: &Handle<dyn Counter>) -> Result<i32> {
    counter.step(1)
}

fn counter() -> Handle<dyn Counter> {
    <dyn Counter>::new(classes::Tally(0))
}

fn token(id: i32) -> Token {
    Token { id }
}

fn span_length(span: std::ops::Range<i32>) -> i32 {
    span.end - span.start
}

fn to_upper(label: &RawLabel) -> String {
    yell(&label.raw_text)
}

fn yell(text: &str) -> String {
    text.to_uppercase()
}

fn digits(a: i32, b: i32, c: i32, d: i32, e: i32, f: i32, g: i32) -> i32 {
    [a, b, c, d, e, f, g]
        .iter()
        .fold(0, |number, digit| number * 10 + digit)
}

fn widen(size: geometry::Size, by: Point) -> i32 {
    size.width + by.x
}
