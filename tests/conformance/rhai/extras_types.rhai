let store = extras::Store();
fn point(x, y) { extras::Point(x, y) }

// case: constants
eq([extras::GREETING, extras::RATIO, `${extras::INITIAL}`, extras::FAVOURITE, extras::Color::Blue.value], ["olé", 0.25, "y", extras::Color::Green, 6]);

// case: nested_and_reopened_modules
eq(extras::geometry::widen(extras::geometry::Size(2), point(3, 0)), 5); eq(extras::geometry::deep::DEPTH, 2);

// case: nested_types_and_statics
store.mode = extras::Store::Mode::Shut;
eq([store.mode.name, extras::Store::Shelf(2).level, extras::Store::SHELVES, extras::Point::diagonal(2)], ["Shut", 2, 3, point(2, 2)]);

// case: typedef
eq(extras::Position(1, 2), point(1, 2));
eq(extras::transpose([[1, 2], [3, 4]]), [[1, 3], [2, 4]]);

// case: struct_inheritance
let p = extras::Point3(1, 2);
eq([p.x, p.y, p.z], [1, 2, 7]); eq(extras::Point3(#{ x: 1, z: 3 }), extras::Point3(1, 0, 3));

// case: union
let reply = extras::Reply::text("hi"); let other = extras::Reply::point(point(1, 2));
eq([reply.kind, reply.text, other.point.y], ["text", "hi", 2]);
fails(|| reply.number, "number");
fails(|| other.point.x = 1, "read-only");

// case: bitset
let stamp = extras::Stamp(7, -8);
eq([stamp.day, stamp.offset], [7, -8]);
fails(|| stamp.day = 8, "8", "0 to 7");
fails(|| extras::Stamp(0, 8), "8", "-8 to 7");

// case: bounds
let limits = extras::Limits("abcd", [1, 2], #{ a: 1 });
fails(|| limits.code = "abcde", "code", "at most 4");
fails(|| limits.pair = [1, 2, 3], "pair", "at most 2");
fails(|| limits.pair.push(3), "at most 2");
fails(|| limits.single["b"] = 2, "at most 1");
fails(|| extras::overlong(), "at most 4");
limits.single["a"] = 2; eq([limits.code, list(limits.pair), yaga::copy(limits.single)], ["abcd", [1, 2], #{ a: 2 }]);

// case: scalar_fields
let limits = extras::Limits(); eq(`${limits.letter}`, "a");
limits.letter = 'é'; limits.data = blob(2, 255); limits.id = -1; limits.flag = true;
eq([`${limits.letter}`, limits.data, limits.id, limits.flag], ["é", blob(2, 255), -1, true]);
fails(|| limits.letter = "ab", "one character");
fails(|| limits.flag = 1, "expected bool");
limits.data[0] = 1; limits.data.push(2); eq(limits.data.to_array(), [1, 255, 2]);

// case: optional_values
eq(store.spot, ()); eq(store.limit, ());
store.spot = point(1, 2); store.spot.x = 5; store.limit = 0;
let old = store.spot;
eq([store.spot, store.limit], [point(5, 2), 0]);
store.spot = (); eq(old.x, 5); eq(store.spot, ());

// case: default_arguments
eq([extras::describe(), extras::describe(point(4, 0)), extras::describe((), extras::Color::Red)], ["-1 Blue", "4 Blue", "-1 Red"]);

// case: recursive_struct
let node = extras::Node(#{ value: 1, next: #{ value: 2 }, children: [#{ value: 3 }] });
node.next.next = extras::Node(4); node.children[0].children.push(node);
eq(extras::total(node), 20);

// case: recursive_struct_nested_too_deeply
fails(|| { let node = extras::Node(); for n in 0..100000 { node = extras::Node(0, node); } }, "deep");
fails(|| { let last = extras::Node(); for n in 0..100000 { last.next = #{}; last = last.next; } }, "deep");

// case: nested_sequences
store.grid = [[1], [2, 3]];
let row = store.grid[1];
store.grid.insert(0, []); row[0] = 9; store.grid[0].push(4); store.table[1][0] = 5;
eq(yaga::copy(store.grid), [[4], [1], [9, 3]]); eq(yaga::copy(store.table), [[0, 0], [5, 0]]);
fails(|| store.table[0][0] = 40000, "40000", "32767");
fails(|| store.grid = [[], [1, "x"]], "grid[1][1]");

// case: maps
let green = extras::Color::Green;
store.by_id[7] = point(1, 2); store.by_id[7].x = 5; store.by_id[-1] = #{ y: 3 };
store.by_color[green] = []; store.by_color[green].push("leaf");
eq([store.by_id.keys(), store.by_id[7], store.by_id[-1]], [[-1, 7], point(5, 2), point(0, 3)]);
eq([store.by_color.keys(), list(store.by_color[green])], [[green], ["leaf"]]);
fails(|| store.by_id["seven"] = point(0, 0), "int32_t");

// case: map_value_views
store.by_id[1] = point(1, 0); store.by_id[2] = point(2, 0);
let one = store.by_id[1]; let two = store.by_id[2];
for key in 3..50 { store.by_id[key] = point(0, 0); }
one.y = 9; eq(store.by_id[1].y, 9);
store.by_id[1] = point(7, 0); store.by_id.remove(2); eq([one, two], [point(1, 9), point(2, 0)]);

// case: readonly_at_any_depth
fails(|| store.origin.x = 1, "read-only");
fails(|| store.corner.x = 1, "read-only");
fails(|| store.trees["oak"].children[0].value = 1, "read-only");
fails(|| store.trees.remove("oak"), "read-only");
let origin = yaga::copy(store.origin); origin.x = 1; eq(store.trees["oak"].children[0].value, 0);

// case: computed_field_writes_back
store.centre.x = 3; eq([store.centre.x, store.writes], [3, 1]);
let centre = store.centre;
centre.y = 4; eq([store.centre, store.writes], [point(3, 4), 2]);
store.evens.push(2); fails(|| store.evens.push(3), "3 is odd");
eq(list(store.evens), [2]);

// case: object
store.held = e; eq(store.held, e);
store.held = (); eq(store.held, ());
e.count = 1; e.report = |text| text + this.count;
eq(extras::poke(e), "hi2"); eq(e.count, 2);

// case: cycle_through_object_and_any
{ let a = extras::Store(); let b = extras::Store(); a.held = [a, Orc.create(1)]; b.note = [b, Orc.create(1)]; }
let fields = holders(yaga::collect().freed);
has(fields, "held"); has(fields, "note"); eq(live(), 1);

// case: inout
let start = point(3, 4); let history = [1];
eq(extras::grow(start, history), [2, point(6, 8), [1, 3]]);
eq([start, history], [point(3, 4), [1]]);

// case: iterator_of_structs
eq(list(extras::diagonals(2)), [point(1, 1), point(2, 2)]);

// case: callback_results
eq(extras::twice(|n| n * 3, 2), 18);
eq(extras::join(|n| [n / 10, n % 10], 42), 402);
fails(|| extras::twice(|n| "x", 2), "Transform", "expected int32_t");
fails(|| extras::join(|n| 1, 2), "Split");

// case: callback_from_rust
let add = extras::adder(5);
eq([add.call(1), extras::twice(add, 1)], [6, 11]);
fails(|| add.call("x"), "expected int32_t");

// case: several_exceptions
let locked = fails(|| extras::open("safe"), ""); let missing = fails(|| extras::open("box"), "");
ok(yaga::is_a(locked, extras::Locked) && yaga::is_a(missing, extras::Missing) && !yaga::is_a(locked, extras::Missing));
eq([locked.tries, missing.key, extras::open("door")], [3, "box", 1]);

// case: interface_inheritance_and_attributes
let Sundial = extras::Clock::extend("Sundial", #{
    init: || { this.name = "sundial"; this.count = 0; },
    step: |by| { this.count += by * 2; this.count },
    split: || [this.count / 60, this.count % 60],
});
let dial = Sundial.create();
eq([extras::wind(dial), extras::step_once(dial)], ["sundial 70 1:10", 72]); ok(yaga::is_a(dial, extras::Named));
let counter = extras::counter();
counter.count = 4; eq(counter.step(1), 5);
fails(|| extras::wind(counter), "expected Clock");

// case: class_that_implements_an_interface
let watch = extras::Watch();
eq([extras::wind(watch), extras::step_once(watch), watch.count], ["watch 65 1:5", 66, 66]); ok(yaga::is_a(watch, extras::Counter));
fails(|| watch.name = "x", "read-only");
let Fast = extras::Watch::extend("Fast", #{ step: |by| this.base.step(by * 10) });
eq(extras::wind(Fast.create()), "watch 110 1:50");

// case: class_without_a_constructor
eq(extras::token(3).id, 3);
fails(|| extras::Token(), "Token", "no constructor");

// case: operator_overloads
let cash = extras::Money(150);
eq([(cash + cash).cents, (cash + "tip").memo, (cash * 2).cents, (cash % 100).cents], [300, "tip", 300, 50]);
fails(|| cash + true, "Money", "+");
fails(|| cash - cash, "Money");

// case: comparisons
let a = extras::Money(1, "a"); let b = extras::Money(2);
ok(a == extras::Money(1, "other") && a != b && a != point(0, 0));
ok(a < b && a <= b && b > a && b >= a && a <= a && !(b < a));

// case: index_operator
let route = extras::Route([point(1, 0), point(2, 0)]);
eq(route[1], point(2, 0));
fails(|| route[1].x = 5, "read-only");

// case: index_operator_panics
fails(|| extras::Route([])[2], "panicked", "out of bounds");

// case: display
eq([extras::Money(150).to_string(), `${extras::Route([point(0, 0)])}`], ["$1.50", "route of 1"]);

// case: parts_of_an_any_field_are_views
let store = extras::Store();
store.note = #{ at: #{ x: 1 }, list: [] };
store.note.at.x = 7; store.note.list.push(3); eq(store.note, #{ at: #{ x: 7 }, list: [3] });

// case: an_iterator_with_a_gap
eq(list(extras::with_gap()), [1, (), 3]);

// case: cycle_through_a_struct_of_the_scripts
let store = extras::Store(); store.style = forms::Style(#{ owner: store }); store.guest = game::Entity("elf");
let style = store.style; store = ();
yaga::collect(); eq(style.owner.guest.sprite, "elf");
style = ();
yaga::collect(); eq(live(), 1);
