//! Structs, enums, errors and operators.

use std::cmp::Ordering;
use std::{fmt, ops};

use yaga::{Language, script_export};

use crate::stage::each;

#[script_export(value, module = "v")]
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Meters(pub i32);

#[script_export(module = "v")]
pub type Length = Meters;

#[script_export]
impl Meters {
    pub const MILE: Self = Self(1609);

    pub fn new(kilometers: i32) -> Self {
        Self(kilometers * 1000)
    }

    pub fn extend(&mut self, by: &Self) {
        self.0 += by.0;
    }

    #[script(getter)]
    pub fn centimeters(self) -> i32 {
        self.0 * 100
    }

    #[script(setter)]
    pub fn set_centimeters(&mut self, value: i32) {
        self.0 = value / 100;
    }
}

#[script_export]
impl ops::Mul<i32> for Meters {
    type Output = Self;

    fn mul(self, factor: i32) -> Self::Output {
        Self(self.0 * factor)
    }
}

#[script_export]
impl ops::Mul for Meters {
    type Output = i64;

    fn mul(self, other: Self) -> i64 {
        i64::from(self.0) * i64::from(other.0)
    }
}

#[script_export]
impl PartialOrd for Meters {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.0.partial_cmp(&other.0)
    }
}

#[script_export]
impl fmt::Display for Meters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} m", self.0)
    }
}

#[script_export(value, module = "v")]
#[derive(Clone, Default)]
pub struct Origin;

#[script_export(value, module = "v", name = "Route")]
#[derive(Clone, Default)]
pub struct Path {
    pub ends: (i32, i32),
    #[script(bound = 2)]
    pub legs: Vec<Meters>,
    pub detour: Option<Box<Self>>,
    #[script(skip)]
    pub cache: Option<std::time::Instant>,
}

#[script_export]
impl ops::Index<&str> for Path {
    type Output = Meters;

    fn index(&self, end: &str) -> &Meters {
        assert!(self.cache.is_none());
        &self.legs[usize::from(end == "second")]
    }
}

#[script_export]
impl Path {
    pub fn len(&self) -> usize {
        self.legs.len()
    }
}

const LOUD: isize = 7;

#[script_export(module = "v")]
#[derive(Clone)]
pub enum Volume {
    Quiet = -1,
    #[script(name = "Loud")]
    Noisy = LOUD * 2,
    #[script(skip)]
    Secret,
}

#[script_export]
impl fmt::Display for Volume {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} dB", self.clone() as i32)
    }
}

#[script_export(module = "v")]
#[derive(Clone)]
pub enum Order {
    Wait,
    Walk(Meters),
    Say(String, #[script(default = 3, name = "times")] u8),
}

#[script_export]
impl Order {
    pub fn is_idle(&self) -> bool {
        matches!(self, Self::Wait)
    }
}

bitflags::bitflags! {
    #[script_export(flags, module = "v")]
    #[derive(Clone, Copy)]
    pub struct Keys: u8 {
        const SHIFT = 1;
        const ALT = 4;
        const BOTH = 5;
    }
}

#[script_export(error, module = "v")]
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("cannot read: {0}")]
    Io(#[from] std::io::Error),
    #[error("line {line} is wrong")]
    Syntax { line: u32 },
}

#[script_export(module = "v")]
fn load(line: u32) -> Result<(), LoadError> {
    match line {
        0 => Err(std::io::Error::other("no disk").into()),
        _ => Err(LoadError::Syntax { line }),
    }
}

#[script_export(module = "v")]
fn press(keys: Keys, #[script(default = Volume::Noisy)] volume: Volume) -> (u8, Volume) {
    (keys.bits(), volume)
}

#[script_export(module = "v")]
fn secret() -> Volume {
    Volume::Secret
}

#[test]
fn tuple_and_unit_structs() {
    each(&yaga::module!("v"), |vm| {
        let new = if vm.language() == Language::Rhai {
            "new_"
        } else {
            "new"
        };
        vm.does(&format!(
            "let m = v::Meters::{new}(2); m->extend(v::Length(5))"
        ));
        vm.gives(&[
            ("m.value", "2005"),
            ("m.centimeters", "200500"),
            ("v::Meters::MILE.value", "1609"),
            ("v::Origin()", "Origin()"),
        ]);
        vm.does("m.centimeters = 300");
        vm.gives(&[("m", "Meters(value=3)")]);
    });
}

#[test]
fn operators_and_display() {
    each(&yaga::module!("v"), |vm| {
        vm.does("let m = v::Meters(3); let r = v::Route([1, 2], [m, m * 2])");
        vm.gives(&[
            ("m * m", "9"),
            ("m < m * 2", "true"),
            ("m >= m * 2", "false"),
        ]);
        vm.raw(
            "a = tostring(r['second']); b = tostring(v.Volume.Loud)",
            "a = str(r['second']); b = str(v.Volume.Loud)",
            r#"let a = r["second"].to_string(); let b = v::Volume::Loud.to_string();"#,
        );
        vm.gives(&[("a", r#""6 m""#), ("b", r#""14 dB""#)]);
        vm.fails("r.legs = [m, m, m]", "at most 2 elements");
        vm.fails("r->len(1)", "Route.len()");
    });
}

#[test]
fn a_write_into_a_tuple_is_refused_and_not_lost() {
    each(&yaga::module!("v"), |vm| {
        vm.does("let r = v::Route(); r.ends = [1, 2]; r.detour = v::Route(r.ends)");
        let error = vm.run("r.ends[1] = 9").unwrap_err().to_string();
        assert!(
            error.contains("read-only") || error.contains("'tuple' object"),
            "{error}"
        );
        assert_eq!(vm.get::<Path>("r").unwrap().detour.unwrap().ends, (1, 2));
    });
}

#[test]
fn enums_and_flags() {
    each(&yaga::module!("v"), |vm| {
        vm.gives_several(
            "v::press(v::Keys::SHIFT | v::Keys::ALT)",
            "[5, Volume.Loud]",
        );
        vm.gives_several(
            "v::press(v::Keys::ALT, v::Volume::Quiet)",
            "[4, Volume.Quiet]",
        );
        vm.gives(&[
            ("v::Order::Walk(v::Meters(2)).value.value", "2"),
            (
                r#"v::Order::Say("hi")"#,
                r#"Order.Say(item0="hi", times=3)"#,
            ),
            (r#"v::Order::Say("hi")->is_idle()"#, "false"),
        ]);
        vm.fails("v::secret()", "Volume");
    });
}

#[test]
fn an_error_enum_has_a_kind_and_a_message() {
    each(&yaga::module!("v"), |vm| {
        vm.raw(
            "_, e = pcall(v.load, 0); assert(yaga.is_a(e, v.LoadError))",
            "try: v.load(0)\nexcept v.LoadError as error: e = error",
            "let e = (); try { v::load(0); } catch (error) { e = error; }",
        );
        vm.gives(&[
            ("e.kind", r#""Io""#),
            ("e.message", r#""cannot read: no disk""#),
        ]);
        vm.fails("v::load(3)", "line 3 is wrong");
    });
}
