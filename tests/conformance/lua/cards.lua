local cards = require "cards"
local Card, Deck, Spot, Suit = cards.Card, cards.Deck, cards.Spot, cards.Suit
local deck = Deck(3)

local function values(iterable)
  local all = {}
  for _, value in pairs(iterable) do all[#all + 1] = value end
  return all
end

-- case: roles
eq(#deck, 3); eq(values(deck), { 1, 2, 3 }); eq(deck(), 3); eq(#deck, 2)
deck[0] = 9; eq(deck[0], 9); assert(deck:has(9))
local twin = yaga.copy(deck)
twin(); eq(#twin, 1); eq(#deck, 2)
fails(function() deck[0] = "x" end, "rank", "expected uint8_t")

-- case: a_role_reaches_the_override
local Stacked = Deck:extend("Stacked")
function Stacked:draw() return 42 end
local stacked = Stacked(2)
eq(stacked(), 42); eq(#stacked, 2); eq(values(stacked), { 1, 2 })

-- case: the_close_role
fails(function() local held <close> = deck; assert(held.is_open); error("boom") end, "boom")
eq(deck.is_open, false)

-- case: an_index_alone_is_not_iterable
local shoe = cards.Shoe()
eq(shoe[1], 8)
fails(function() for _ in ipairs(shoe) do end end, "not iterable")
fails(function() for _ in pairs(shoe) do end end)
fails(function() shoe[1] = 0 end, "read-only")

-- case: operators_on_the_right
eq(10 - Spot(1, 2), Spot(9, 8)); eq(2 * Vec2(1, 2), Vec2(2, 4))
e.pos = { 1, 2 }; eq(3 * e.pos, Vec2(3, 6))
fails(function() return Spot(1, 2) - 10 end, "Spot")

-- case: chains
assert(rawequal(deck:add(4):add(5), deck)); eq(#deck, 5)
local spot = Spot(1, 2)
spot:shift(1):shift(2); eq(spot.x, 4)

-- case: a_struct_from_a_list
e.pos = { 3, 4 }; eq(e.pos, Vec2(3, 4))
e.path = { { 1, 2 }, { x = 5 } }; eq(xs(e.path), { 1, 5 })
eq(Vec2(1, 1) + { 1, 2 }, Vec2(2, 3))
fails(function() e.pos = { 1, 2, 3 } end, "Vec2")
fails(function() e.pos = { 1 } end, "Vec2")
eq(e.pos, Vec2(3, 4))

-- case: a_struct_unpacks
local seen = {}
for name, value in pairs(Vec2(3, 4)) do seen[name] = value end
eq(seen, { x = 3, y = 4 })

-- case: a_struct_takes_a_scripts_methods
function Vec2:dot(other) return self.x * other.x + self.y * other.y end
e.pos = { 1, 2 }
eq(Vec2(1, 2):dot(Vec2(3, 4)), 11); eq(e.pos:dot(e.pos), 5)
function Vec2:zero() self.x = 0 end
e.pos:zero(); eq(e.pos.x, 0)

-- case: a_frozen_struct_is_a_key
local ace = Card(Suit.Hearts, 1)
eq(({ [ace] = "ace" })[Card(Suit.Hearts, 1)], "ace")
deck.scores[ace] = 11; eq(deck.scores[Card(Suit.Hearts, 1)], 11); eq(deck.scores[{ Suit.Hearts, 1 }], 11)
for card in pairs(deck.scores) do eq(card, ace) end
fails(function() ace.rank = 2 end, "rank")
eq(yaga.load(yaga.save({ [ace] = 1 }))[ace], 1)

-- case: a_plain_enum_has_methods
assert(Suit.Hearts:is_red() and not Suit.Clubs:is_red()); eq(Suit.trumps(), Suit.Hearts)
eq(#values(Suit), 2)

-- case: exported_values_concatenate
eq("at " .. Vec2(1, 2), "at Vec2(x=1.0, y=2.0)"); eq(Suit.Clubs .. "!", "Suit.Clubs!")
has("failed: " .. fails(function() deck:deal(9) end), "failed: ")

-- case: untagged_tries_the_exact_type_first
eq(math.type(cards.echo(5.0)), "float"); eq(math.type(cards.echo(5)), "integer")

-- case: tuples
deck.best = { "ann", 3 }; eq(deck.best, { "ann", 3 })
fails(function() deck.best = { "ann" } end, "best")
fails(function() deck.best[2] = 4 end)
for cell, text in pairs(cards.grid({ { 1, 2 } })) do eq(cell, { 1, 2 }); eq(text, "(1, 2)") end

-- case: sets
eq(cards.union_of({ 1, 2 }, { [2] = true, [5] = true }), { [1] = true, [2] = true, [5] = true })
deck.tags.wild = true; deck.tags.old = true; deck.tags.old = nil
eq(deck.tags, { wild = true }); eq(deck.tags.old, nil)
deck.tricks = { { 1, { Suit.Clubs } } }; assert(deck.tricks[1][2][Suit.Clubs])
fails(function() deck.tricks[1][2][Suit.Hearts] = true end, "read-only")
fails(function() deck.tags = { 1 } end, "tags")
local tags = deck.tags
deck.tags = {}; eq(yaga.load(yaga.save(tags)), { wild = true })

-- case: ranges_and_paths
eq(cards.widen({ 1, 4 }), { 0, 5 }); eq(cards.beside("a.txt"), "a.bak")

-- case: limits
fails(function() deck.players = 9 end, "players", "9 is out of range"); eq(deck.players, 2)
fails(function() table.insert(deck.odds, -0.5) end, "out of range")
fails(function() deck.odds = { 0 / 0 } end, "out of range"); eq(#deck.odds, 0)
fails(function() cards.bet(0) end, "chips", "out of range")
eq(cards.bet(100, true), 200)

-- case: buffers
local ramp = cards.ramp(3)
cards.double_all(ramp); eq(ramp, { 0, 2, 4 }); eq(cards.total(ramp), 6)
local list = { 1, 2 }
cards.double_all(list); eq(list, { 2, 4 })
deck.weights = { 1, 2 }; cards.double_all(deck.weights); eq(deck.weights, { 2, 4 })
eq(yaga.load(yaga.save(ramp)), { 0, 2, 4 })

-- case: a_byte_field_is_live
deck.pixels = "abc"
local pixels = deck.pixels
pixels[1] = 9; eq(deck.pixels[1], 9); eq(game.reverse(pixels), "cb\9")

-- case: errors_keep_their_class
eq(fails(function() deck:deal(9) end).wanted, 9)
fails(function() cards.refuse("value") end, "a bad hand: timed out")
fails(function() cards.read_rules("no such file") end, "read_rules")
local token = {}
assert(rawequal(select(2, pcall(cards.relay, function() error(token) end)), token))

-- case: a_function_is_a_value
local minus = game.subber
eq(minus(3, 1), 2)
