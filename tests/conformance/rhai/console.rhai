fn inspect(value) { yaga::inspect(value) }

// case: plain_values
eq([(), true, 2.0, "a\n"].map(inspect), ["()", "true", "2.0", "\"a\\n\""]);
eq(inspect(#{ b: [1, 2], a: || 1 }), `{"a": <function>, "b": [1, 2]}`);

// case: native_values
eq(inspect([game::Vec2(1, 2), game::Team::Red]), "[Vec2(x=1.0, y=2.0), Team.Red]");
e.path.push(game::Vec2(3, 4));
eq(inspect(e.path), "[Vec2(x=3.0, y=4.0)]");
for part in ["Orc(", "hp=10", `sprite="orc"`, "rage=7"] { has(inspect(Orc.create(7)), part); }
has(inspect(game::Entity), "Entity");

// case: cycles
e.friends = [e];
has(inspect(e), "friends=[Entity<cycle>]");

// case: large_values_are_cut
for part in ["100,", "... 50 more"] { has(inspect(list(1..=150)), part); }
let deep = [];
for i in 0..20 { deep = [deep]; }
eq(inspect(deep), "[[[[[[[[...]]]]]]]]");

// case: traceback
fn inner() { yaga::traceback() }
fn outer() { inner() }
for part in ["<string>:", "in inner", "in outer"] { has(outer(), part); }
