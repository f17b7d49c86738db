let ship = port::Ship("ark");

// case: trailing_optionals_can_be_left_out
eq(ship.dock("a"), "a None"); eq(ship.dock("a", 2), "a Some(2)");
fails(|| ship.dock(), "1 to 2 arguments");

// case: overloads
eq([port::kind(1), port::kind(1.0), port::kind("a"), port::kind("a", 2), port::kind(true, false)], ["integer", "float", "a", "aa", "pair"]);
eq([port::kind(ship), port::kind(port::Tanker()), port::kind(1 << 40)], ["ship", "tanker", "float"]);
eq([port::Ship().name, ship.hail(), ship.hail(2), port::Ship::extend("Yacht", #{}).create("y").name], ["raft", "ark", "arkark", "y"]);
fails(|| port::kind(e), "no overload takes (Entity)", "kind(int32_t number) or kind(double number)");
fails(|| ship.hail(1, 2), "Ship.hail() or Ship.hail(");

// case: plain_structs
let grown = port::grow(#{ tags: ["a"], colour: "red" });
eq(type_of(grown), "map"); eq(grown, #{ size: 2, tags: ["a"] });
ship.options = grown; eq(ship.options.tags[0], "a"); eq(port::grow(ship.options).size, 3);
fails(|| { ship.options.size = 9; }, "read-only");

// case: required_fields
eq(port::Point(1, 2), port::Point(#{ x: 1, y: 2, layer: 3 })); eq(yaga::load(yaga::save(port::Point(1, 2, "a"))).label, "a");
fails(|| port::Point(#{ x: 1 }), "`y` is missing");
fails(|| { ship.route = [#{}]; }, "`x` is missing");

// case: getters_lend
ship.route = [port::Point(2, 0), port::Point(1, 0)];
let first = ship.route[0];
ship.route.reverse();
first.y = 5; eq(ship.route[1], port::Point(2, 5));
port::wrecks().push(port::Point(7, 8));
let place = port::buoy(0).place;
place.x = 9; eq(port::wrecks()[0].x, 9); eq(place, port::wrecks()[0]);
let buoy = port::buoy(0);
buoy.place = port::Point(1, 1); eq(place.x, 9); eq(port::wrecks()[0].x, 1);
fails(|| port::buoy(1).place, "it has sunk");

// case: a_getter_gives_a_copy
ship.cargo = [1];
let cargo = ship.cargo;
cargo.push(2); eq(type_of(cargo), "array"); eq(ship.cargo, [1]);
