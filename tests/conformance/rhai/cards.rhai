let deck = cards::Deck(3);

// case: roles
eq(deck.len(), 3); eq(list(deck), [1, 2, 3]); eq(deck.call(), 3); eq(deck.len(), 2);
deck[0] = 9; eq(deck[0], 9); ok(9 in deck); ok(!(1 in deck));
deck[1] += 1; eq(deck[1], 3);
let twin = yaga::copy(deck);
twin.call(); eq(twin.len(), 1); eq(deck.len(), 2);
fails(|| { deck[0] = "x"; }, "rank", "expected uint8_t");

// case: a_role_reaches_the_override
let stacked = cards::Deck::extend("Stacked", #{ draw: || 42 }).create(2);
eq(stacked.call(), 42); eq(stacked.len(), 2); eq(list(stacked), [1, 2]);

// case: an_index_alone_is_not_iterable
let shoe = cards::Shoe();
eq(shoe[1], 8);
fails(|| list(shoe), "cannot loop over Shoe");
fails(|| { shoe[1] = 0; }, "cannot be written");

// case: operators_on_the_right
eq(10 - cards::Spot(1, 2), cards::Spot(9, 8)); eq(2 * game::Vec2(1, 2), game::Vec2(2, 4));
e.pos = [1, 2]; eq(3.0 * e.pos, game::Vec2(3, 6));
fails(|| cards::Spot(1, 2) - 10, "Spot");

// case: operators_that_assign
let same = deck;
deck += 7; eq(same.len(), 4);
let spot = cards::Spot(1, 2);
spot += [1, 1]; eq(spot, cards::Spot(2, 3));

// case: chains
eq(deck.add(4).add(5), deck); eq(deck.len(), 5);
let spot = cards::Spot(1, 2);
spot.shift(1).shift(2); eq(spot.x, 4);

// case: a_struct_from_a_list
e.pos = [3, 4]; eq(e.pos, game::Vec2(3, 4));
e.path = [[1, 2], #{ x: 5 }]; eq(xs(e.path), [1, 5]);
eq(game::Vec2(1, 1) + [1, 2], game::Vec2(2, 3));
fails(|| { e.pos = [1, 2, 3]; }, "Vec2");
fails(|| { e.pos = [1]; }, "Vec2");
eq(e.pos, game::Vec2(3, 4));

// case: a_struct_unpacks
eq(list(game::Vec2(3, 4)), [3, 4]);

// case: a_struct_takes_a_scripts_methods
fn Vec2.dot(other) { this.x * other.x + this.y * other.y }
fn Vec2.zero() { this.x = 0; }
fn Entity.is_orc() { this.sprite == "orc" }
e.pos = [1, 2];
eq(game::Vec2(1, 2).dot(game::Vec2(3, 4)), 11); eq(e.pos.dot(e.pos), 5); ok(e.is_orc());
e.pos.zero(); eq(e.pos.x, 0);
fails(|| deck.dot(1), "dot");

// case: a_frozen_struct_is_a_key
let ace = cards::Card(cards::Suit::Hearts, 1);
deck.scores[ace] = 11; eq(deck.scores[cards::Card(cards::Suit::Hearts, 1)], 11);
eq(deck.scores.keys(), [ace]);
fails(|| { ace.rank = 2; }, "rank");
eq(yaga::load(yaga::save(ace)), ace);

// case: a_plain_enum_has_methods
ok(cards::Suit::Hearts.is_red() && !cards::Suit::Clubs.is_red()); eq(cards::Suit::trumps(), cards::Suit::Hearts);
eq(list(cards::Suit), [cards::Suit::Clubs, cards::Suit::Hearts]);

// case: exported_values_concatenate
eq("at " + game::Vec2(1, 2), "at Vec2(x=1.0, y=2.0)"); eq(cards::Suit::Clubs + "!", "Suit.Clubs!");

// case: untagged_tries_the_exact_type_first
eq(type_of(cards::echo(5.0)), "f64"); eq(type_of(cards::echo(5)), "i64");

// case: tuples
deck.best = ["ann", 3]; eq(deck.best, ["ann", 3]);
fails(|| { deck.best = ["ann"]; }, "best");
fails(|| { deck.best[1] = 4; }, "");
eq(cards::grid([[1, 2]]).values(), ["(1, 2)"]);

// case: sets
eq(cards::union_of([1, 2], [2, 5]), [1, 2, 5]);
deck.tags.push("wild"); deck.tags.push("old"); deck.tags.remove("old");
eq(list(deck.tags), ["wild"]); ok("wild" in deck.tags); ok(!("old" in deck.tags));
deck.tricks = [[1, [cards::Suit::Clubs]]]; ok(cards::Suit::Clubs in deck.tricks[0][1]);
fails(|| { deck.tags = [1]; }, "tags");
let tags = deck.tags;
deck.tags = []; eq(list(yaga::load(yaga::save(tags))), ["wild"]);

// case: ranges_and_paths
eq(cards::widen(1..4), 0..5); eq(cards::widen([1, 4]), 0..5); eq(cards::beside("a.txt"), "a.bak");

// case: limits
fails(|| { deck.players = 9; }, "players", "9 is out of range"); eq(deck.players, 2);
fails(|| deck.odds.push(-0.5), "out of range"); eq(deck.odds.len(), 0);
fails(|| cards::bet(0), "chips", "out of range");
eq(cards::bet(100, true), 200);

// case: buffers
let ramp = cards::ramp(3);
cards::double_all(ramp); eq(ramp, [0, 2, 4]); eq(cards::total(ramp), 6);
fails(|| cards::double_all([1, 2]), "in place");
deck.weights = [1, 2]; cards::double_all(deck.weights); eq(deck.weights, [2, 4]);
eq(yaga::load(yaga::save(ramp)), [0.0, 2.0, 4.0]);

// case: a_byte_field_is_live
deck.pixels = "abc".to_blob();
let pixels = deck.pixels;
pixels[0] = 100; eq(deck.pixels[0], 100); eq(game::reverse(pixels), "cbd".to_blob());

// case: errors_keep_their_class
eq(fails(|| deck.deal(9), "").wanted, 9);
fails(|| cards::refuse("value"), "a bad hand: timed out");
fails(|| cards::read_rules("no such file"), "read_rules");
eq(fails(|| cards::relay(|| { throw #{ code: 7 }; }), "").code, 7);

// case: a_function_is_a_value
let minus = game::subber;
eq(minus.call(3, 1), 2); eq([true, false].map(cards::negate), [false, true]);
