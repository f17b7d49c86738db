let a = ecs::spawn_at(#{ x: 1, y: 2 });
let b = ecs::spawn_at(#{ x: 3, y: 4 });

// case: a_function_takes_the_contexts_that_it_names
ecs::set_wind(#{ x: 5 }); a.drift();
eq(a.place.sum(), 8); eq(ecs::census().run(10), 12);

// case: ids_go_wherever_values_do
let link = ecs::Link(#{ others: [a, b] });
eq(link.target, ()); link.target = b;
link.offsets[a] = #{ x: 1 };
link.target.place.y = 9; link.offsets[a].x = 2; link.offsets[b] = #{ x: 7 };
eq(link.others[1], b); eq(ecs::echo([a]), [a]);
eq(b.place.y, 9); eq(link.offsets[a].x, 2); eq(link.offsets[b].x, 7); eq(ecs::all(), [a, b]);
eq(ecs::heights()[`${b}`], 9); eq(yaga::copy(link), link);
fails(|| { link.target = #{}; }, "expected Entity");
fails(|| { link.target = ecs::Sound::load(0); }, "expected Entity, got Sound");

// case: an_id_hides_its_fields
let sound = ecs::Sound::load(3);
eq(sound, ecs::Sound::load(3)); ok(sound != ecs::Sound::load(4)); eq(`${sound}`, "3");
fails(|| sound.slot, "no member `slot`");
fails(|| ecs::Sound(3), "scripts cannot make one");
let link = ecs::Link(); link.plays[sound] = 2;
eq(link.plays[ecs::Sound::load(3)], 2); eq(link.plays.keys(), [sound]);

// case: a_callback_cannot_use_a_context_that_its_caller_holds
let higher = |x, y| if x.place.y > y.place.y { x } else { y };
fails(|| ecs::pick_holding(higher, a, b), "Entity.place", "World", "already borrowed");
eq(ecs::pick_holding(|x, y| x, a, b), a);
eq(ecs::pick_place(higher, a, b).x, 3);

// case: a_panic_frees_the_context
fails(|| ecs::explode(), "panicked", "boom"); eq(ecs::population(), 2);

// case: a_variable_has_views
let old = ecs::wind();
old.x = 3;
ecs::set_wind(#{ y: 1 });
eq(old.x, 3); eq(ecs::wind(), ecs::Point(0, 1)); eq(ecs::last_wind().x, 3);
fails(|| { let last = ecs::last_wind(); last.x = 1; }, "ecs.last_wind is read-only");
fails(|| ecs::set_wind("north"), "ecs.wind", "expected Point");
