//! The API of `port.idl`, with one attribute on a whole `mod`.

pub use port::{Pilot, Sea};

pub fn module() -> yaga::Module {
    yaga::module!("port")
}

#[yaga::script_export]
mod port {
    #[script(skip)]
    #[derive(Default)]
    pub struct Sea {
        pub places: Vec<Point>,
        pub depth: i32,
    }

    #[script_export(value)]
    #[derive(Clone)]
    pub struct Point {
        pub x: f32,
        pub y: f32,
        pub label: Option<String>,
        #[script(default = 3)]
        pub layer: i32,
    }

    #[script_export(plain)]
    #[derive(Clone, Default)]
    pub struct Options {
        #[script(default = 1)]
        pub size: i32,
        pub tags: Vec<String>,
    }

    pub struct Ship {
        #[script(readonly)]
        pub name: String,
        pub options: Options,
        route: Vec<Point>,
        cargo: Vec<i32>,
    }

    impl Ship {
        pub fn new() -> Self {
            Self::named("raft")
        }

        #[script(constructor)]
        pub fn named(name: &str) -> Self {
            Self {
                name: name.into(),
                options: Options {
                    size: 1,
                    tags: Vec::new(),
                },
                route: Vec::new(),
                cargo: Vec::new(),
            }
        }

        #[script(getter)]
        pub fn route(&mut self) -> &mut Vec<Point> {
            &mut self.route
        }

        #[script(getter, copy)]
        pub fn cargo(&self) -> &Vec<i32> {
            &self.cargo
        }

        #[script(setter)]
        pub fn set_cargo(&mut self, cargo: Vec<i32>) {
            self.cargo = cargo;
        }

        pub fn hail(&self) -> String {
            self.hail_by(1)
        }

        pub fn dock(&self, bay: &str, berth: Option<i32>) -> String {
            format!("{bay} {berth:?}")
        }
    }

    impl Ship {
        #[script(name = "hail")]
        pub fn hail_by(&self, times: usize) -> String {
            self.name.repeat(times)
        }
    }

    pub struct Tanker(#[script(base)] Ship);

    impl Tanker {
        pub fn new() -> Self {
            Self(Ship::new())
        }
    }

    #[script_export(opaque)]
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    pub struct Buoy(usize);

    impl Buoy {
        #[script(getter)]
        pub fn place(self, #[script(context)] sea: &Sea) -> Result<&Point, &'static str> {
            sea.places.get(self.0).ok_or("it has sunk")
        }

        #[script(getter)]
        pub fn place_mut(
            self,
            #[script(context)] sea: &mut Sea,
        ) -> Result<&mut Point, &'static str> {
            sea.places.get_mut(self.0).ok_or("it has sunk")
        }
    }

    #[script_export(getter)]
    pub fn wrecks(#[script(context)] sea: &mut Sea) -> &mut Vec<Point> {
        &mut sea.places
    }

    pub fn kind(_number: i32) -> &'static str {
        "integer"
    }

    #[script_export(name = "kind")]
    pub fn kind_of_float(_number: f64) -> &'static str {
        "float"
    }

    #[script_export(name = "kind")]
    pub fn kind_of_text(text: &str, times: Option<i32>) -> String {
        text.repeat(times.unwrap_or(1) as usize)
    }

    #[script_export(name = "kind")]
    pub fn kind_of_ship(_ship: &Ship) -> &'static str {
        "ship"
    }

    #[script_export(name = "kind")]
    pub fn kind_of_tanker(_ship: &Tanker) -> &'static str {
        "tanker"
    }

    #[script_export(name = "kind")]
    pub fn kind_of_pair(_first: bool, _second: bool) -> &'static str {
        "pair"
    }

    pub fn grow(options: Options) -> Options {
        Options {
            size: next(options.size),
            ..options
        }
    }

    fn next(number: i32) -> i32 {
        number + 1
    }

    pub fn describe(count: u8, share: f32, text: &str, flag: bool) -> String {
        format!("{count} {share} {text} {flag}")
    }

    pub fn mask(#[script(default = true)] is_on: bool, #[script(default = 1)] bits: u64) -> u64 {
        u64::from(is_on) * (bits % 10)
    }

    pub fn buoy(index: usize) -> Buoy {
        Buoy(index)
    }

    pub fn depth(#[script(context)] sea: Option<&Sea>) -> i32 {
        sea.map_or(-1, |it| it.depth)
    }

    pub fn flood(#[script(context)] sea: &mut Sea) {
        sea.depth += 1;
    }

    pub async fn tide(height: i32) -> Result<i32, &'static str> {
        conformance::sea::tide(height).await
    }

    #[script_export(script)]
    pub trait Pilot {
        #[script(getter)]
        fn me(&self) -> String;

        fn on_update(&self, step: i32) -> i32;
        #[script(optional)]
        fn on_hit(&self);
        #[script(optional)]
        fn on_report(&self) -> String;
    }
}
