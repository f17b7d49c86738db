-- What the stubs must accept. It is also run, to show that all of it works.

local engine = require "engine"
local extras = require "extras"
local forms = require "forms"
local game = require "game"
local geometry = require "extras.geometry"
local members = require "members"
local yaga = require "yaga"
local yagagraphics = require "yagagraphics"

local e = game.Entity("orc", 1)

-- Arguments take what converts.
yagagraphics.bounds({ { x = 1 }, yagagraphics.Rect(1, 2), yagagraphics.Rect({ width = 3 }) })
game.sum({ 1, 2.5 })
game.sum(e.tint)
geometry.widen({ width = 1 }, extras.Point3())
extras.geometry.widen({}, {})

-- Fields take the same, and give views.
e.pos = { y = 2 }
e.pos.x = 1
e.path = { { x = 1 } }
e.path:push({ x = 2 })
e.path:insert(1, e.pos)
e.path[#e.path + 1] = yaga.copy(e.pos)
e.path:remove():scale(2)
for _, point in ipairs(e.path) do point:scale(point:length()) end
e.bag = { { tags = { "a" } } }
e.bag[1].tags:push("b")
e.stats = { luck = 1 }
e.target = nil

-- Results, operators, enums and flags.
local quotient, remainder = game.divide(7, 2)
for count in game.countdown(quotient + remainder) do e:heal(count) end
e.pos = -(e.pos + e.pos) * 2
e.layers = game.Layers.Air | game.Layers.Water
assert(e.layers:contains(game.Layers.Air) and game.Team.Red.name == "Red")
e.shape = game.Shape.Circle(2)
if e.shape.kind == "Circle" then e.pos:scale(e.shape.radius) end
e:heal(extras.Route({ {} })[0].x + extras.Position.diagonal(1).x + extras.Words(1).end_)
e:heal(extras.Reply.number(1).number)
extras.Store().mode = extras.Store.Mode.Open
assert(forms.join("-", "a", "b") == "a-b")
assert((members.Figure.of_side(1) * 2):area(2) == 8 and members.Figure.UNIT:area() == 1)
assert(members.Jam.worst():explain() and members.walk(members.Step.UP, members.PRIMES[1]))

-- Callbacks and exceptions.
local world = game.World(0)
world.on_added = function(who) return who.hp end
game.with_guest(function(who) who:heal() end)
extras.join(function(value) return value, 1 end, extras.adder(1)(2))
local _, problem = pcall(world.add, world, e)
assert(yaga.is_a(problem, game.Full))

---@class Bat: game.MovableEntity
---@overload fun(): Bat
local Bat = game.MovableEntity:extend("Bat")

function Bat:init()
  game.MovableEntity.init(self, "bat", { x = 1 })
  self.flaps = 0
end

function Bat:update(seconds)
  game.MovableEntity.update(self, seconds)
  self.flaps = self.flaps + 1
end

-- A subclass with no annotations is not checked.
local Elf = game.Entity:extend("Elf")
function Elf:armor() return 1 end

game.World():add(Bat())
game.World():add(Elf("elf"))

-- Ids, string enums, untagged enums, module variables and tasks.
local node = engine.add_node("lamp")
node.position = { x = engine.node_count }
node.align = "center"
assert(engine.describe(1) ~= engine.describe("red") and engine.describe({ x = 1 }))
assert(yaga.start(function(signal) yaga.sleep(yaga.next_frame()); yaga.wait(signal) end, yaga.Signal()):cancel())

-- The stubs of `yaga` are written by hand, so they are compared with the module.
local function read(name)
  local file <close> = assert(io.open(os.getenv("STUBS") .. "/" .. name))
  return file:read("a")
end
local stub, rhai = read("yaga.lua"), read("yaga.d.rhai")
for name in pairs(yaga) do
  assert(stub:find("yaga%." .. name .. "[ (]") and rhai:find(" " .. name .. "[:(]"), name)
end
for name in stub:gmatch("\nfunction yaga%.([%w_]+)%(") do assert(yaga[name], name) end
