fn shows(value, text) { eq(`${value}`, text); eq(value.to_debug(), text); }

// case: modules_and_types
// A module is no value in Rhai.
shows(game::Entity, "<type Entity>"); shows(game::State, "<type State>"); shows(Orc, "<type Orc>");
shows(game::Vec2, "<type Vec2>"); shows(game::Team, "<type Team>"); shows(game::Full, "<type Full>");

// case: instances
has(e, "<Entity 0x"); has(Orc.create(1), "<Orc 0x"); has(game::resting(), "<State 0x");
has(Orc.extend("Chief", #{}).create(1), "<Chief 0x");
e.note = 1; has(e, "<Entity 0x");
w.add(e); w.kill(e); has(e, "<Entity 0x"); has(e, "(destroyed)>");
shows(extras::Route::extend("Detour", #{}).create([]), "route of 0");

// case: values
shows(game::Vec2(1, 2), "Vec2(x=1.0, y=2.0)"); shows(extras::Money(150), "$1.50");
shows(game::Shape::Point, "Shape.Point"); shows(game::Shape::Circle(2), "Shape.Circle(radius=2.0)");
shows(game::Team::Red, "Team.Red"); shows(game::Layers::Air | game::Layers::Water, "Layers.Air|Water"); shows(e.layers, "Layers()");
shows(game::Full(3), "Full(capacity=3)"); shows([game::Team::Red], "[Team.Red]");

// case: views
e.path = [#{ x: 1 }]; e.stats = #{ luck: 2 }; e.bag = [#{ name: "a", tags: ["b"] }];
shows(e.pos, "Vec2(x=0.0, y=0.0)"); shows(e.path, "[Vec2(x=1.0, y=0.0)]"); shows(e.stats, "{\"luck\": 2}");
shows(e.bag[0], "Item(name=\"a\", count=1, tags=[\"b\"])");

// case: callables
shows(game::countdown(1), "<iterator>");
// A callback is one of Rhai's own function pointers.
has(extras::adder(1), "Fn(native_callback)");
