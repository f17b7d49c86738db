//! Classes, interfaces and callbacks.

use yaga::{Handle, Result, script_export};

use crate::stage::each;

#[script_export(module = "c")]
pub trait Named {
    #[script(getter)]
    fn name(&self) -> &str;
    #[script(setter)]
    fn set_name(&mut self, name: &str);
}

#[script_export(module = "c")]
pub trait Greeter: Named {
    fn greet(&self, whom: Option<&str>) -> String {
        format!("{} greets {}", self.name(), whom.unwrap_or("all"))
    }
}

#[script_export(module = "c")]
pub struct Animal {
    name: String,
    pub legs: u8,
}

#[script_export]
impl Animal {
    #[script(constructor)]
    pub fn called(name: String) -> std::result::Result<Self, &'static str> {
        (!name.is_empty())
            .then_some(Self { name, legs: 4 })
            .ok_or("it needs a name")
    }

    #[script(virtual)]
    pub fn speak(&self, #[script(default = 1)] times: usize) -> String {
        "...".repeat(times)
    }

    #[script(virtual)]
    pub fn eat(&mut self, #[script(inout)] food: &mut u32) -> Result<(bool, String)> {
        *food -= 1;
        Ok((true, self.name.clone()))
    }
}

#[script_export]
impl Animal {
    pub fn twin(&self) -> Self {
        Self {
            name: self.name.clone(),
            legs: self.legs,
        }
    }

    #[deprecated(note = "count them yourself")]
    pub fn outwalks(&self, other: Option<&Self>) -> bool {
        other.is_none_or(|it| it.legs < self.legs)
    }
}

#[script_export]
impl Named for Animal {
    fn name(&self) -> &str {
        &self.name
    }

    fn set_name(&mut self, name: &str) {
        self.name = name.to_uppercase();
    }
}

#[script_export]
impl Greeter for Animal {}

#[script_export]
impl std::ops::Add<&Animal> for &Animal {
    type Output = u8;

    fn add(self, other: &Animal) -> u8 {
        self.legs + other.legs
    }
}

#[script_export]
impl PartialEq for Animal {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

#[script_export(module = "c")]
pub struct Dog(#[script(base)] Animal);

#[script_export]
impl Dog {
    #[script(virtual)]
    pub fn fetch(&self) -> &str {
        "stick"
    }
}

#[script_export]
impl Dog {
    #[script(override)]
    pub fn speak(&self, times: usize) -> String {
        "woof".repeat(times)
    }
}

#[script_export(module = "c")]
pub struct Puppy(#[script(base)] Dog);

#[script_export]
impl Puppy {
    pub fn new() -> Self {
        Self(Dog(Animal {
            name: "Rex".into(),
            legs: 3,
        }))
    }
}

#[script_export(callback, module = "c")]
pub type Judge = fn(name: &str, Vec<u8>) -> (u8, String);

#[script_export(module = "c")]
fn judge(judge: &Judge, who: &Handle<dyn Greeter>) -> Result<String> {
    let (marks, words) = judge.call(&who.name()?, vec![1])?;
    Ok(format!("{marks}, {words}: {}", who.greet(None)?))
}

#[test]
fn members_come_from_many_blocks() {
    each(&yaga::module!("c"), |vm| {
        vm.does(r#"let a = c::Animal("cat"); let p = c::Puppy()"#);
        vm.gives(&[
            ("a->twin().legs", "4"),
            ("a->outwalks(p)", "true"),
            ("p->outwalks(a)", "false"),
            ("a + p", "7"),
            ("a == a->twin()", "true"),
        ]);
        vm.fails(r#"c::Animal("")"#, "Animal: it needs a name");
        vm.fails("c::Animal()", "Animal(string name)");
    });
}

#[test]
fn native_overrides_reach_every_heir() {
    each(&yaga::module!("c"), |vm| {
        vm.does("let p = c::Puppy()");
        vm.gives(&[("p->speak()", r#""woof""#), ("p->fetch()", r#""stick""#)]);
        vm.gives_several("p->eat(5)", r#"[true, "Rex", 4]"#);
        let puppy: Handle<Puppy> = vm.get("p").unwrap();
        assert_eq!(puppy.speak(2).unwrap(), "woofwoof");
        assert_eq!(puppy.fetch().unwrap(), "stick");
    });
}

#[test]
fn scripts_override_virtual_methods() {
    each(&yaga::module!("c"), |vm| {
        vm.raw(
            "local Pug = c.Puppy:extend('Pug')
             function Pug:speak(times) return c.Puppy.speak(self, times) .. '!' end
             function Pug:eat(food) return false, 'no', food * 2 end
             p = Pug()",
            "class Pug(c.Puppy):\n def speak(self, times): return super().speak(times) + '!'\n \
             def eat(self, food): return False, 'no', food * 2\np = Pug()",
            r#"let p = c::Puppy::extend("Pug", #{
                 speak: |times| this.base.speak(times) + "!",
                 eat: |food| [false, "no", food * 2],
               }).create();"#,
        );
        let (pug, mut food) = (vm.get::<Handle<Animal>>("p").unwrap(), 3);
        assert_eq!(pug.speak(1).unwrap(), "woof!");
        assert_eq!(pug.eat(&mut food).unwrap(), (false, "no".into()));
        assert_eq!(food, 6);
    });
}

#[test]
fn a_class_implements_interfaces_by_their_traits() {
    each(&yaga::module!("c"), |vm| {
        vm.does(r#"let p = c::Puppy(); p.name = "max""#);
        vm.raw(
            "function f(name, data) return #name, 'good' end",
            "def f(name, data): return len(name), 'good'",
            r#"let f = |name, data| [name.len(), "good"];"#,
        );
        vm.gives(&[
            (r#"p->greet("you")"#, r#""MAX greets you""#),
            ("c::judge(f, p)", r#""3, good: MAX greets all""#),
        ]);
    });
}

#[test]
fn rust_implements_interfaces_and_callbacks() {
    let cat = <dyn Greeter>::new(Animal::called("cat".into()).unwrap());
    cat.set_name("tom".into()).unwrap();
    let strict = Judge::new(|name, data| Ok((data[0], name.to_lowercase())));
    assert_eq!(judge(&strict, &cat).unwrap(), "1, tom: TOM greets all");
}

#[script_export(module = "ranks")]
#[derive(PartialEq)]
pub struct Rank {
    pub level: i32,
}

#[script_export]
impl Rank {
    pub const LOWEST: Self = Self { level: 0 };

    pub fn new(level: i32) -> Self {
        Self { level }
    }
}

#[script_export]
impl PartialOrd for Rank {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        assert!(self.level >= 0, "no such rank");
        self.level.partial_cmp(&other.level)
    }
}

#[test]
fn objects_are_ordered_by_their_operator() {
    each(&yaga::module!("ranks"), |vm| {
        vm.does("let low = ranks::Rank(1); let high = ranks::Rank(2);");
        vm.gives(&[
            (
                "[low < high, high < low, low < low]",
                "[true, false, false]",
            ),
            (
                "[low > high, high > low, low > low]",
                "[false, true, false]",
            ),
            (
                "[low <= high, high <= low, low >= low]",
                "[true, false, true]",
            ),
        ]);
        vm.gives(&[("ranks::Rank::LOWEST < low", "true")]);
        vm.fails("let result = low < 5", "Rank");
        vm.raw(
            "local all = { high, ranks.Rank(0), low }; table.sort(all); assert(all[2] == low)",
            "class Upside(ranks.Rank):
    def __lt__(self, other): return self.level > other.level
assert sorted([high, ranks.Rank(0), low])[1] is low
assert Upside(2) < Upside(1) and not Upside(1) < Upside(2)",
            "let all = [high, ranks::Rank(0), low]; all.sort(|a, b| a < b);
             if all.map(|it| it.level) != [0, 1, 2] { throw all; }",
        );
    });
}

#[test]
fn ordering_checks_both_objects() {
    each(&yaga::module!("ranks"), |vm| {
        vm.does("let low = ranks::Rank(1); let high = ranks::Rank(2); let bad = ranks::Rank(-1);");
        let both_fail = |part| {
            vm.fails("let result = low < high", part);
            vm.fails("let result = high < low", part);
        };
        let high: Handle<Rank> = vm.get("high").unwrap();
        let borrow = high.borrow_mut().unwrap();
        both_fail("borrowed");
        drop(borrow);
        vm.fails("let result = bad < low", "no such rank");
        vm.does("bad.level = 0; low.level = 1;");
        vm.gives(&[("[bad < low, low < high]", "[true, true]")]);
        Handle::destroy(&high).unwrap();
        both_fail("destroyed");
    });
}

#[script_export(module = "ranks", value)]
#[derive(Clone, Copy, Default)]
pub struct Spot {
    pub x: f32,
}

#[script_export(module = "ranks")]
pub struct Post {
    pub spot: Spot,
}

#[script_export]
impl Post {
    pub fn new() -> Self {
        let spot = Spot::default();
        Self { spot }
    }
}

#[script_export]
impl std::ops::Add<yaga::Object> for Spot {
    type Output = yaga::Object;

    fn add(self, other: yaga::Object) -> yaga::Object {
        other
    }
}

#[test]
fn an_operator_may_keep_its_operand() {
    each(&yaga::module!("ranks"), |vm| {
        vm.does("let own = ranks::Spot(1); let post = ranks::Post();");
        vm.does("let first = own + own; let second = own + post.spot;");
        vm.does("own.x = 2; post.spot.x = 3;");
        vm.gives(&[("[first.x, second.x]", "[2.0, 3.0]")]);
    });
}
