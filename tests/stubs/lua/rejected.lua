-- What the stubs must reject. Each line names the diagnostic that it must get.

local cards = require "cards"
local engine = require "engine"
local extras = require "extras"
local forms = require "forms"
local game = require "game"
local members = require "members"
local port = require "port"

local e = game.Entity("orc")

e:heal("a lot") --> param-type-mismatch
game.subber(1) --> missing-parameter
game.Entity(1) --> param-type-mismatch
game.area(game.Team.Red) --> param-type-mismatch
game.suber(1, 2) --> undefined-field
forms.join("-", 1) --> param-type-mismatch
members.Figure.UNIT:area("x") --> param-type-mismatch
members.walk(members.FAR) --> param-type-mismatch
e.hp = "full" --> assign-type-mismatch
e.pos.z = 1 --> inject-field
e.path:push(1) --> param-type-mismatch
engine.add_node("a").align = "centre" --> assign-type-mismatch
engine.describe(true) --> param-type-mismatch
extras.yell("a") --> deprecated

---@class Troll: game.Entity
local Troll = game.Entity:extend("Troll")

-- An override's parameters have the types of the method that it overrides.
function Troll:update(seconds)
  game.Entity(seconds) --> param-type-mismatch
end

function Troll:on_hurt(amount)
  game.Entity.on_hurt(self, amount, true) --> redundant-parameter
end

local deck, spot = cards.Deck(3), cards.Spot()

-- Roles and operators.
cards.Deck() --> missing-parameter
cards.beside(deck()) --> param-type-mismatch
cards.beside(deck[0]) --> param-type-mismatch
cards.beside(10 - spot) --> param-type-mismatch
cards.bet(spot .. "!") --> param-type-mismatch
deck:add(1):add("x") --> param-type-mismatch
cards.bet(cards.Suit.Clubs:is_red()) --> param-type-mismatch

-- Tuples, sets, ranges, paths, limits and buffers.
deck.best = { 3, 4 } --> assign-type-mismatch
cards.bet(cards.Deck(1).best[1]) --> param-type-mismatch
deck.tags = "text" --> assign-type-mismatch
cards.union_of(1, {}) --> param-type-mismatch
cards.beside(cards.union_of({}, {})[1]) --> param-type-mismatch
cards.widen(4) --> param-type-mismatch
cards.beside(1) --> param-type-mismatch
deck.players = "two" --> assign-type-mismatch
cards.double_all("ab") --> param-type-mismatch
cards.ramp(1):push("x") --> param-type-mismatch

-- Hand-written additions.
spot:zoom("in") --> param-type-mismatch
cards.winner() --> missing-parameter

-- Overloads, required fields, tasks and a script's variables.
port.kind(print) --> param-type-mismatch
port.Ship():hail("twice") --> param-type-mismatch
port.Ship().route = { { x = 1 } } --> missing-fields
port.buoy(port.tide(1)) --> param-type-mismatch
port.buoy(me) --> param-type-mismatch
