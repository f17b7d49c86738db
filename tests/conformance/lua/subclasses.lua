local log = {}
local function state(name, execute)
  local Logged = State:extend("Logged")
  function Logged:enter() log[#log + 1] = "enter " .. name end
  function Logged:execute(who) execute(who) end
  function Logged:leave() log[#log + 1] = "leave " .. name end
  return Logged()
end

-- case: override_outlives_script_references
w:add(Orc(3)); collect(); yaga.collect(); w:tick(1)
eq({ w:find("orc").rage, w:find("orc").age }, { 4, 1 })

-- case: init_never_calls_the_base
local Lazy = Entity:extend("Lazy")
function Lazy:init() end
fails(function() Lazy() end, "Lazy", "Entity.init")

-- case: field_read_before_the_base_init
local Eager = Entity:extend("Eager")
function Eager:init() local _ = self.hp; Entity.init(self, "eager") end
fails(function() Eager() end, "Entity", "init")

-- case: base_init_called_twice
local Twice = Entity:extend("Twice")
function Twice:init() Entity.init(self, "a"); Entity.init(self, "b") end
fails(function() Twice() end, "Entity", "init", "once")
collect(); eq(live(), 1)

-- case: own_constructor_arguments
local orc = Orc(3)
eq({ orc.rage, orc.sprite, orc.pos.x }, { 3, "orc", 64 })

-- case: no_init_takes_the_native_arguments
local Plain = Entity:extend("Plain")
eq(Plain("p", 1, 2).pos, Vec2(1, 2))
fails(function() Plain() end, "string sprite")
eq(Orc:extend("Grunt")(5).rage, 5)

-- case: base_calls_at_any_depth
local Chief = Orc:extend("Chief")
function Chief:init() Orc.init(self, 10) end
function Chief:update(dt) Orc.update(self, dt); self.rage = self.rage * 2 end
local King = Chief:extend("King")
function King:update(dt) Chief.update(self, dt); self.rage = self.rage + 100 end
local king = King()
w:add(king); w:tick(1); eq({ king.rage, king.age }, { 122, 1 })

-- case: base_of_a_derived_native_class
local Runner = MovableEntity:extend("Runner")
function Runner:update(dt) MovableEntity.update(self, dt); self.ran = true end
local runner = Runner("runner", Vec2(2, 0))
w:add(runner); w:tick(1); eq({ runner.age, runner.pos.x, runner.ran }, { 1, 2, true })

-- case: most_derived_native_class
w:add(MovableEntity("bat", Vec2(2, 0))); collect(); w:tick(1)
local bat = w:find("bat")
eq({ bat.vel.x, bat.pos.x, bat.age }, { 2, 2, 1 })
e:absorb(bat); eq({ e.hp, bat.hp }, { 20, 0 })

-- case: is_a
local orc, bat = Orc(1), MovableEntity("bat", Vec2())
assert(yaga.is_a(orc, Orc) and yaga.is_a(orc, Entity) and yaga.is_a(bat, Entity) and yaga.is_a(game.resting(), State))
assert(not (yaga.is_a(e, Orc) or yaga.is_a(e, MovableEntity) or yaga.is_a(5, Entity) or yaga.is_a(w, Entity)))
assert(yaga.is_a(e.pos, Vec2))

-- case: identity
local orc = Orc(1)
w:add(e); e.target = orc
assert(rawequal(w:find("orc"), e) and rawequal(e.target, orc) and e ~= orc)
eq(({ [e] = 1 })[w.entities[1]], 1)

-- case: abstract_method_missing
local Half = State:extend("Half")
function Half:enter() end
function Half:leave() end
fails(function() Half() end, "execute")
fails(function() State() end, "State")

-- case: interface_implemented_in_rust
e:change_state(game.resting()); e:think(); eq(e.hp, 11)
game.resting():execute(e); eq(e.hp, 12)

-- case: state_changes_state
e:change_state(state("a", function(who) who:change_state(state("b", error)) end))
collect(); e:think()
eq(log, { "enter a", "leave a", "enter b" })

-- case: interface_with_its_own_init
local Healing = State:extend("Healing")
function Healing:init(amount) State.init(self); self.amount = amount end
function Healing:enter() end
function Healing:execute(who) who:heal(self.amount) end
function Healing:leave() end
e:change_state(Healing(5)); e:think(); eq(e.hp, 15)

-- case: script_field_outlives_script_references
e.nick = "x"; w:add(e); e = nil; collect(); yaga.collect()
eq(w:find("orc").nick, "x")

-- case: script_fields_and_methods
local orc = Orc(1)
orc.tag = "t"; orc.loot = { 1 }; table.insert(orc.loot, 2)
function Orc:roar(times) return self.rage * times end
eq({ orc.tag, orc.loot, orc:roar(3) }, { "t", { 1, 2 }, 3 })
eq(Orc(1).tag, nil)

-- case: override_calls_a_native_method
local sub = entity_with { on_hurt = function(self) self:heal(1) end }
sub:take_damage(3); eq(sub.hp, 8)

-- case: override_adds_to_the_ticking_world
w:add(entity_with { update = function() w:add(Entity("new")) end })
w:tick(1); eq({ #w.entities, w:find("new").age }, { 2, 0 })
w:tick(1); eq(w:find("new").age, 1)

-- case: override_kills
w:add(entity_with { update = function(self) w:kill(self); w:kill(e) end }); w:add(e); w:add(Orc(1))
w:tick(1); eq({ #w.entities, w.entities[1].rage }, { 1, 2 })

-- case: override_replaces_the_target
e.target = entity_with { update = function() e.target = Entity("other") end }
e.target:update(1); eq(e.target.sprite, "other")

-- case: override_results
w:add(e); w:add(entity_with {
  draw = function(self) return Entity.draw(self) .. "!" end,
  armor = function(self) return Entity.armor(self) + 5 end,
  update = function() return "ignored" end,
})
eq(w:draw_all(), { "orc", "sub!" }); eq(w:total_armor(), 25); w:tick(1)

-- case: override_returns_the_wrong_type
w:add(entity_with { draw = function() return 5 end, armor = function() end })
fails(function() w:draw_all() end, "override", "draw", "expected string")
fails(function() w:total_armor() end, "override", "armor", "uint8_t")

-- case: failing_override_runs_once
local runs = 0
local sub = entity_with { update = function() runs = runs + 1; error("boom") end }
w:add(sub)
fails(function() w:tick(1) end, "boom"); fails(function() sub:update(1) end, "boom")
eq(runs, 2)

-- case: override_added_to_the_class_later
w:add(Orc(1)); w:add(Orc:extend("Grunt")(1)); eq(w:draw_all(), { "orc", "orc" })
function Orc:draw() return "late" end
eq(w:draw_all(), { "late", "late" })

-- case: override_on_one_instance
w:add(e); w:add(Entity("elf")); eq(w:draw_all(), { "orc", "elf" })
function e:draw() return self.sprite .. "!" end
eq(w:draw_all(), { "orc!", "elf" })

-- case: native_class_takes_new_methods_only
function Entity:shout() return self.sprite .. "!" end
eq(e:shout(), "orc!"); eq(Orc(1):shout(), "orc!")
fails(function() Entity.heal = function() end end, "heal")

-- case: conflicting_borrow
fails(function() e:absorb(e) end, "Entity", "absorb", "borrowed")
eq(e.hp, 10)

-- case: callback
local seen = {}
w.on_added = function(who) seen[#seen + 1] = who.sprite .. #w.entities; return "ignored" end
w:add(e); w.on_added(e); w.on_added = nil; w:add(e)
eq(seen, { "orc1", "orc1" })
fails(function() w.on_added = 5 end, "Listener")

-- case: global_function_named_like_a_method
function update() error("the wrong one") end
local orc = Orc(1)
e:update(1); orc:update(1); eq({ e.age, orc.rage }, { 1, 2 })

-- case: override_added_once_calls_are_warm
local Grunt = Orc:extend("Grunt")
local a, b = Grunt(1), Grunt(1)
w:add(a); w:add(b)
for _ = 1, 3 do eq(w:total_armor(), 20) end
function Orc:armor() return 1 end
eq(w:total_armor(), 2)
function Grunt:armor() return 2 end
eq(w:total_armor(), 4)
function b:armor() return 5 end
eq(w:total_armor(), 7)

-- case: many_script_fields
local function make()
  local orc = Orc(0)
  for n = 1, 20 do orc["f" .. n] = n end
  orc.f1, orc.f20 = -1, -20
  function orc:armor() return self.f19 end
  return orc
end
w:add(make()); w:add(make()); collect()
local orc = w:find("orc")
eq({ orc.f1, orc.f11, orc.f12, orc.f13, orc.f20, w:total_armor() }, { -1, 11, 12, 13, -20, 38 })
