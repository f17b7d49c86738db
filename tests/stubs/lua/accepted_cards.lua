-- What the stubs of `cards.idl` must accept. It is also run, to show that all of it works.

local cards = require "cards"
local game = require "game"
local yaga = require "yaga"

local Card, Deck, Spot, Suit = cards.Card, cards.Deck, cards.Spot, cards.Suit
local deck, e = Deck(3), game.Entity("orc")

-- Roles.
deck[0] = 9
cards.bet(#deck + deck[0] + deck())
for _, rank in pairs(deck) do assert(deck:has(rank)) end
do
  local held <close> = yaga.copy(deck)
  held:add(4):add(5)
end

---@class Stacked: cards.Deck
local Stacked = Deck:extend("Stacked")
function Stacked:init() Deck.init(self, 1) end

-- Operators and chains.
local spot = (10 - Spot(1, 2)):shift(1):shift(2)
e.pos = 2 * e.pos
cards.beside("at " .. spot .. Suit.Clubs)

-- A struct comes from a list, and unpacks.
e.pos = { 3, 4 }
e.path = { { 1, 2 }, { x = 5 } }
for name, value in pairs(spot) do assert(name and value) end

-- Frozen structs and methods of enums.
deck.scores[Card(Suit.Hearts, 1)] = 11
cards.negate(Suit.trumps():is_red())

-- Tuples, sets, ranges and paths.
deck.best = { "ann", 3 }
cards.bet(deck.best[2])
cards.beside(deck.best[1])
for cell in pairs(cards.grid({ { 1, 2 } })) do cards.bet(cell[1]) end
for member in pairs(cards.union_of({ 1, 2 }, { [5] = true })) do cards.bet(member) end
deck.tags = { "a" }
deck.tags = { b = true }
deck.tags.wild = true
deck.tags.b = nil
deck.tricks = { { 1, { Suit.Clubs } } }
cards.bet(deck.tricks[1][1])
cards.bet(cards.widen({ 1, 4 })[2])

-- Limits and keywords.
deck.players = 4
deck.odds:push(0.5)
cards.bet(100, true)

-- Buffers.
local ramp = cards.ramp(3)
ramp:push(1)
cards.double_all(ramp)
cards.double_all({ 1, 2 })
cards.double_all(deck.weights)
deck.weights = ramp
deck.pixels = "abc"
local pixels = deck.pixels
pixels[1] = 9
game.reverse(pixels)
game.reverse({ 1, 2 })

-- What `additions/cards.lua.extra` declares.
rawset(cards, "winner", function() return "ann" end)
function Spot:zoom(by) return Spot(self.x * by, self.y * by) end
cards.beside(cards.winner(1))
spot:zoom(2):shift(1)
