//! One text for a script in all three languages, with one statement to a line.
//!
//! | Text | Means |
//! |---|---|
//! | `let x = ...` | A top-level variable. `local x = ...` is the same, but in Lua a local. |
//! | `{\| a: 1 \|}`, `[\| 1 \|]`, `(\| 1 \|)` | A map, a list, and a function that takes nothing |
//! | `x[#0]`, `LEN(x)`, `PUSH(x, 1)` | The first element, the length, and appending |
//! | `x->f()`, `f.call()`, `game::Vec2` | A method, a function in a variable, and a module's member |
//! | `def f(a): x; y` | A function whose result is `y`. Top-level variables are changed with `SET x = ...`. |
//! | `class C` ... `end`, `C.create()` | A subclass of `Entity` whose methods are the `def`s, and a new instance |
//! | `WAIT f()` | A call that waits |
//! | `for 3: x` | A loop, in which `i` is 1, 2 and 3 |

use yaga::Language::{self, Lua, Python};

fn pick<T>(language: Language, lua: T, python: T, rhai: T) -> T {
    match language {
        Lua => lua,
        Python => python,
        _ => rhai,
    }
}

fn expression(language: Language, text: &str) -> String {
    let mut text = text.to_owned();
    while let Some(start) = text.find("PUSH(") {
        let comma = start + text[start..].find(", ").unwrap();
        let list = &text[start + 5..comma];
        let call = pick(
            language,
            format!("table.insert({list}, "),
            format!("{list}.append("),
            format!("{list}.push("),
        );
        text.replace_range(start..comma + 2, &call);
    }
    let words = text.split(' ').map(|word| match word.strip_suffix(':') {
        Some(key) => pick(
            language,
            format!("{key} ="),
            format!("\"{key}\":"),
            word.to_owned(),
        ),
        None => word.to_owned(),
    });
    let mut text = words.collect::<Vec<_>>().join(" ");
    for index in 0..40 {
        text = text.replace(
            &format!("[#{index}]"),
            &format!("[{}]", index + usize::from(language == Lua)),
        );
    }
    let spellings = [
        ("{|", "{", "{", "#{"),
        ("|}", "}", "}", "}"),
        ("[|", "{", "[", "["),
        ("|]", "}", "]", "]"),
        ("(|", "(function() return", "(lambda:", "(||"),
        ("|)", "end)", ")", ")"),
        ("->", ":", ".", "."),
        (".call(", "(", "(", ".call("),
        (".create(", "(", "(", ".create("),
        ("WAIT ", "", "await ", ""),
        ("self", "self", "self", "this"),
        ("::", ".", ".", "::"),
        ("LEN(", "#(", "len(", "len("),
    ];
    (spellings.iter()).fold(text, |text, it| {
        text.replace(it.0, pick(language, it.1, it.2, it.3))
    })
}

fn line(language: Language, line: &str, class: &mut Option<String>) -> String {
    let translate = |text: &str| expression(language, text);
    if let Some(name) = line.strip_prefix("class ") {
        *class = Some(name.to_owned());
        return pick(
            language,
            format!("{name} = game.Entity:extend(\"{name}\")"),
            format!("class {name}(game.Entity):"),
            format!("let {name} = game::Entity::extend(\"{name}\", #{{"),
        );
    }
    if line == "end" {
        *class = None;
        return pick(language, "", "", "});").to_owned();
    }
    if let Some((head, body)) = line.strip_prefix("def ").and_then(|it| it.split_once(": ")) {
        let (effects, result) = body.rsplit_once("; ").unwrap_or(("", body));
        let names = effects
            .split("SET ")
            .skip(1)
            .map(|it| it.split(' ').next().unwrap());
        let globals: String = names.map(|it| format!("global {it}; ")).collect();
        let end = if effects.is_empty() { "" } else { "; " };
        let (effects, result) = (translate(&effects.replace("SET ", "")), translate(result));
        let def = if body.contains("WAIT ") {
            "async def"
        } else {
            "def"
        };
        let (name, params) = head.trim_end_matches(')').split_once('(').unwrap();
        let (lua, python, rhai) = match class {
            None => (
                head.to_owned(),
                format!("{def} {head}"),
                (format!("fn {head}"), ""),
            ),
            Some(class) => (
                format!("{class}:{head}"),
                format!("  {def} {name}(self, {params})"),
                (format!("{name}: |{params}|"), ","),
            ),
        };
        return pick(
            language,
            format!("function {lua} {effects}{end}return {result} end"),
            format!("{python}: {globals}{effects}{end}return {result}"),
            format!("{} {{ {effects}{end}{result} }}{}", rhai.0, rhai.1),
        );
    }
    if let Some((count, body)) = line.strip_prefix("for ").and_then(|it| it.split_once(": ")) {
        let body = translate(body);
        return pick(
            language,
            format!("for i = 1, {count} do {body} end"),
            format!("for i in range(1, {count} + 1): {body}"),
            format!("for i in 1..={count} {{ {body}; }}"),
        );
    }
    let (start, rest) = match line.split_once(' ') {
        _ if line.is_empty() => return String::new(),
        Some(("//", comment)) => return format!("{} {comment}", pick(language, "--", "#", "//")),
        Some(("let", rest)) => (pick(language, "", "", "let "), rest),
        Some(("local", rest)) => (pick(language, "local ", "", "let "), rest),
        _ => ("", line),
    };
    format!("{start}{}{}", translate(rest), pick(language, ";", "", ";"))
}

pub fn translate(language: Language, text: &str) -> String {
    let mut class = None;
    text.lines()
        .map(|it| line(language, it.trim(), &mut class) + "\n")
        .collect()
}

/// Seeded random numbers.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, count: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % count
    }
}

/// The seeds of a property test, which `CONFORMANCE_SEEDS` multiplies.
pub fn seeds(each: u64) -> std::ops::Range<u64> {
    0..each * std::env::var("CONFORMANCE_SEEDS").map_or(4, |it| it.parse().unwrap())
}
