local function again(value) return yaga.load(yaga.save(value)) end

-- case: plain_values
eq(again(nil), nil); eq(again(false), false); eq(again("é"), "é"); eq(again("\0\255"), "\0\255")
eq(again(math.mininteger), math.mininteger); eq(again(0.1), 0.1); eq(math.type(again(2.0)), "float")
local nan = again(0 / 0); assert(nan ~= nan)
eq(again({ 1, { a = "b", [5] = true }, {} }), { 1, { a = "b", [5] = true }, {} })

-- case: structs_and_enums
eq(again(Vec2(0.1, 2)), Vec2(0.1, 2)); eq(again(Item("axe", 3, { "sharp" })), Item("axe", 3, { "sharp" }))
eq(again(Team.Blue), Team.Blue); eq(again(Layers.Air | Layers.Water), Layers.Air | Layers.Water)
eq(again(Layers()), Layers()); eq(again(Shape.Box(1, 2)), Shape.Box(1, 2)); eq(again(Shape.Point), Shape.Point)
eq(again(game.Full(3)).capacity, 3)
e.path = { Vec2(1, 2) }; local path = again(e.path); path[1].x = 5; eq(xs(e.path), { 1 })

-- case: every_field
e.pos, e.hp, e.team, e.layers, e.shape = Vec2(1, 2), 7, Team.Red, Layers.Air, Shape.Circle(3)
e.tint, e.path, e.bag, e.stats = { 1, 2, 3, 4 }, { Vec2(5, 6) }, { Item("axe") }, { str = 9 }
e:update(1.5)
local twin = again(e)
assert(twin ~= e); eq(live(), 2)
for _, name in ipairs { "sprite", "pos", "hp", "team", "layers", "shape", "tint", "path", "bag", "stats", "age" } do
  eq(twin[name], e[name])
end
local mover = MovableEntity("bat", Vec2(2, 0)); mover:update(1)
mover = again(mover); mover:update(1); eq({ mover.sprite, mover.pos.x, mover.age }, { "bat", 4, 2 })

-- case: subclass_without_its_constructor
local made, Chief = 0, Orc:extend("Chief")
function Chief:init() made = made + 1; Orc.init(self, 5); self.loot = { gold = 3 } end
local chief = again(Chief())
eq(made, 1); assert(yaga.is_a(chief, Chief)); eq(chief.loot, { gold = 3 })
w:add(chief); chief = nil; collect(); w:tick(1); eq(w:find("orc").rage, 6)
e.nick = "x"; eq(again(e).nick, "x")

-- case: sharing_and_cycles
local a, b = Orc(1), Entity("b")
a.target, b.target, a.friend, b.me = b, a, b, b
local all = again({ a, b, a })
assert(all[1] == all[3] and all[1] ~= a and all[1].target == all[2] and all[2].target == all[1])
assert(all[1].friend == all[2] and all[2].me == all[2])

-- case: shared_containers
local bag = { 1 }; bag.self = bag; e.left, e.right, e.by = bag, bag, { [e] = "me" }
local twin = again(e)
assert(twin.left == twin.right and twin.left.self == twin.left and twin.left ~= bag); eq(twin.by[twin], "me")

-- case: private_state
local Angry = State:extend("Angry")
function Angry:enter() end
function Angry:leave() end
function Angry:execute(who) who.hp = who.hp - self.harm end
local state = Angry(); state.harm = 3; e:change_state(state)
local twin = again(e); twin:think(); eq({ twin.hp, e.hp }, { 7, 10 })
e:change_state(game.resting())
fails(function() yaga.save(e) end, "state", "Rust implementation of State")

-- case: long_chain
local head; for _ = 1, 300 do local next = Entity("link"); next.target = head; head = next end
local count = 0; head = again(head); while head do count = count + 1; head = head.target end
eq(count, 300)

-- case: what_cannot_be_saved
fails(function() yaga.save(w) end, "World", "@save")
e.kit = { tools = { 1, print } }
fails(function() yaga.save({ hero = e }) end, "hero.kit.tools[2]", "function")
fails(function() yaga.save(setmetatable({}, {})) end, "metatable")
fails(function() yaga.save(Orc) end, "Orc")
local dead = Entity("dead"); e.kit = nil; e.target = dead; w:kill(dead)
fails(function() yaga.save(e) end, "target", "destroyed")

-- case: two_classes_of_one_name
local first = entity_with({}); local second = entity_with({})
fails(function() yaga.save(first) end, "later class", "Sub"); eq(again(second).sprite, "sub")

-- case: damage
local bytes = yaga.save(Orc(1))
for length = 0, #bytes - 1 do fails(function() yaga.load(bytes:sub(1, length)) end, "cut short") end
fails(function() yaga.load(bytes:sub(1, 40) .. "?" .. bytes:sub(42)) end, "damaged")
fails(function() yaga.load(bytes .. "x") end, "damaged")
fails(function() yaga.load("some other file") end, "not a save")
fails(function() yaga.load(5) end, "bytes")
