//! The Rust side of `port.idl`.

use crate::sea::tide;

yaga::include_bindings!("port");

#[derive(Default)]
pub struct Sea {
    pub places: Vec<Point>,
    pub depth: i32,
}

#[derive(Default)]
pub struct Ship {
    name: String,
    options: Options,
    route: Vec<Point>,
    cargo: Vec<i32>,
}

impl Ship {
    fn new() -> Self {
        Self::named("raft")
    }

    fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    fn route(&self) -> &Vec<Point> {
        &self.route
    }

    fn route_mut(&mut self) -> &mut Vec<Point> {
        &mut self.route
    }

    fn cargo(&self) -> Vec<i32> {
        self.cargo.clone()
    }

    fn set_cargo(&mut self, cargo: Vec<i32>) {
        self.cargo = cargo;
    }

    fn hail(&self) -> String {
        self.hail_by(1)
    }

    fn hail_by(&self, times: usize) -> String {
        self.name.repeat(times)
    }

    fn dock(&self, bay: &str, berth: Option<i32>) -> String {
        format!("{bay} {berth:?}")
    }
}

pub struct Tanker(Ship);

impl Tanker {
    fn new() -> Self {
        Self(Ship::new())
    }
}

impl AsRef<Ship> for Tanker {
    fn as_ref(&self) -> &Ship {
        &self.0
    }
}

impl AsMut<Ship> for Tanker {
    fn as_mut(&mut self) -> &mut Ship {
        &mut self.0
    }
}

impl Buoy {
    fn place(self, sea: &Sea) -> Result<&Point, &'static str> {
        sea.places.get(self.index as usize).ok_or("it has sunk")
    }

    fn place_mut(self, sea: &mut Sea) -> Result<&mut Point, &'static str> {
        sea.places.get_mut(self.index as usize).ok_or("it has sunk")
    }
}

fn wrecks(sea: &Sea) -> &Vec<Point> {
    &sea.places
}

fn wrecks_mut(sea: &mut Sea) -> &mut Vec<Point> {
    &mut sea.places
}

fn kind(_: i32) -> &'static str {
    "integer"
}

fn kind_of_float(_: f64) -> &'static str {
    "float"
}

fn kind_of_text(text: &str, times: Option<i32>) -> String {
    text.repeat(times.unwrap_or(1) as usize)
}

fn kind_of_ship(_: &Ship) -> &'static str {
    "ship"
}

fn kind_of_tanker(_: &Tanker) -> &'static str {
    "tanker"
}

fn kind_of_pair(_: bool, _: bool) -> &'static str {
    "pair"
}

fn grow(options: Options) -> Options {
    Options {
        size: options.size + 1,
        ..options
    }
}

fn describe(count: u8, share: f32, text: &str, flag: bool) -> String {
    format!("{count} {share} {text} {flag}")
}

fn mask(is_on: bool, bits: u64) -> u64 {
    u64::from(is_on) * (bits % 10)
}

fn buoy(index: u32) -> Buoy {
    Buoy { index }
}

fn depth(sea: Option<&Sea>) -> i32 {
    sea.map_or(-1, |it| it.depth)
}

fn flood(sea: &mut Sea) {
    sea.depth += 1;
}
