//! Items that a macro writes, and items among names that hide the prelude's.

use yaga::script_export;

use crate::stage::each;

#[script_export(error, module = "written")]
#[derive(Clone, Debug, thiserror::Error)]
#[error("it is jammed")]
pub struct Jammed {}

macro_rules! weapon {
    ($name:ident, $sound:expr, $shots:literal, $error:ty) => {
        #[doc = concat!("A ", stringify!($name), " with ", $shots, " shots.")]
        #[script_export(module = "written")]
        pub struct $name;

        #[script_export]
        impl $name {
            /**
             * Makes a noise:
             *
             * * once
             */
            #[script(raises = $error)]
            pub fn fire(#[script(default = $sound)] sound: String) -> yaga::Result<String> {
                Ok(sound.repeat(Self::hidden()))
            }

            #[script(skip)]
            helper!();

            #[cfg(not(test))]
            missing!();
        }
    };
}

macro_rules! helper {
    () => {
        pub fn hidden() -> usize {
            2
        }
    };
}

weapon!(Pistol, "pew", 6, Jammed);

#[test]
fn fragments_mean_what_they_would_written_out() {
    let module = yaga::module!("written");
    each(&module, |vm| {
        vm.gives(&[("written::Pistol::fire()", r#""pewpew""#)]);
        vm.fails("written::Pistol::hidden()", "hidden");
    });
    let api = module.api();
    let lines: Vec<_> = api.lines().map(str::trim).collect();
    let docs = ["/// Makes a noise:", "///", "/// * once"];
    assert!(lines.contains(&"/// A Pistol with 6 shots."), "{api}");
    assert!(lines.windows(3).any(|it| it == docs), "{api}");
    assert!(api.contains("raises (Jammed)"), "{api}");
}

#[allow(dead_code, non_snake_case, unused_macros)]
mod hiding {
    use yaga::script_export;

    struct AsMut;
    struct AsRef;
    struct Fn;
    struct From;
    struct Sized;
    struct ToString;

    macro_rules! matches {
        () => {};
    }

    #[script_export(value, module = "hiding")]
    #[derive(Clone, Default)]
    pub struct Letter {
        pub From: u8,
        pub Value: u8,
    }

    #[script_export]
    impl std::ops::Add for Letter {
        type Output = Self;

        fn add(self, other: Self::Output) -> Self::Output {
            Self {
                Value: self.Value + other.Value,
                ..self
            }
        }
    }

    #[script_export(module = "hiding")]
    #[derive(Clone)]
    pub enum Post {
        Lost,
        Sent { From: u8, String: u8 },
    }

    #[script_export(error, module = "hiding")]
    #[derive(Debug)]
    pub enum Refusal {
        Closed,
    }

    impl std::fmt::Display for Refusal {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("it is closed")
        }
    }

    #[script_export(callback, module = "hiding")]
    pub type Object = fn(letter: Letter);

    #[script_export(module = "hiding")]
    pub struct Office;

    #[script_export]
    impl Office {
        #[script(virtual)]
        pub fn stamp(&self, Value: u8) -> u8 {
            Value + 1
        }
    }

    #[script_export(module = "hiding")]
    pub struct Branch(#[script(base)] Office);

    #[script_export]
    impl Branch {
        pub fn new() -> Self {
            Self(Office)
        }
    }
}

#[test]
fn the_users_names_and_ours_do_not_meet() {
    each(&yaga::module!("hiding"), |vm| {
        vm.does("let a = hiding::Letter(1, 2); let b = hiding::Branch()");
        vm.gives(&[
            ("(a + a).Value", "4"),
            ("hiding::Post::Sent(3, 4).String", "4"),
            ("b->stamp(1)", "2"),
        ]);
    });
}

#[script_export(module = "kinds")]
pub struct Gauge(i32);

#[script_export]
impl Gauge {
    pub fn new() -> Self {
        Self(3)
    }

    pub extern "C" fn plus(&self, more: i32) -> i32 {
        self.0 + more
    }

    pub const fn level(&self) -> i32 {
        self.0
    }

    pub fn either<'a>(&'a self, low: &'a str, high: &'a str) -> &'a str {
        if self.0 < 3 { low } else { high }
    }
}

impl Default for Gauge {
    fn default() -> Self {
        Self::new()
    }
}

#[test]
fn methods_may_be_extern_or_const_or_have_lifetimes() {
    each(&yaga::module!("kinds"), |vm| {
        vm.gives(&[
            ("kinds::Gauge()->plus(4)", "7"),
            ("kinds::Gauge()->level()", "3"),
            (r#"kinds::Gauge()->either("low", "high")"#, r#""high""#),
        ]);
    });
}
