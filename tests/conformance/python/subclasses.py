log = []
class Logged(State):
    def __init__(self, name, action): self.name, self.action = name, action
    def enter(self, who): log.append("enter " + self.name)
    def execute(self, who): self.action(who)
    def leave(self, who): log.append("leave " + self.name)

# case: override_outlives_script_references
w.add(Orc(3)); collect(); yaga.collect(); w.tick(1)
eq([w.find("orc").rage, w.find("orc").age], [4, 1])

# case: init_never_calls_the_base
class Lazy(Entity):
    def __init__(self): pass
with fails("Lazy", "super().__init__"): Lazy()

# case: field_read_before_the_base_init
class Eager(Entity):
    def __init__(self): self.hp; super().__init__("eager")
with fails("Entity", "__init__"): Eager()

# case: base_init_called_twice
class Twice(Entity):
    def __init__(self): super().__init__("a"); super().__init__("b")
with fails("Entity", "init", "once"): Twice()
collect(); eq(live(), 1)

# case: own_constructor_arguments
orc = Orc(rage=3)
eq([orc.rage, orc.sprite, orc.pos.x], [3, "orc", 64])

# case: no_init_takes_the_native_arguments
class Plain(Entity): pass
class Grunt(Orc): pass
eq(Plain("p", 1, y=2).pos, Vec2(1, 2))
with fails(TypeError, "string sprite"): Plain()
eq(Grunt(5).rage, 5)

# case: base_calls_at_any_depth
class Chief(Orc):
    def __init__(self): super().__init__(10)
    def update(self, dt): super().update(dt); self.rage *= 2
class King(Chief):
    def update(self, dt): Chief.update(self, dt); self.rage += 100
king = King()
w.add(king); w.tick(1); eq([king.rage, king.age], [122, 1])

# case: base_of_a_derived_native_class
class Runner(MovableEntity):
    def update(self, dt): super().update(dt); self.ran = True
runner = Runner("runner", Vec2(2, 0))
w.add(runner); w.tick(1); eq([runner.age, runner.pos.x, runner.ran], [1, 2, True])

# case: most_derived_native_class
w.add(MovableEntity("bat", Vec2(2, 0))); collect(); w.tick(1)
bat = w.find("bat")
eq([bat.vel.x, bat.pos.x, bat.age], [2, 2, 1])
e.absorb(bat); eq([e.hp, bat.hp], [20, 0])

# case: is_a
orc, bat = Orc(1), MovableEntity("bat", Vec2())
assert isinstance(orc, Orc) and isinstance(orc, Entity) and isinstance(bat, Entity) and isinstance(game.resting(), State)
assert not (isinstance(e, (Orc, MovableEntity)) or isinstance(5, Entity) or isinstance(w, Entity))
assert isinstance(e.pos, Vec2)

# case: identity
orc = Orc(1)
w.add(e); e.target = orc
assert w.find("orc") is e and e.target is orc and e != orc
eq({e: 1}[w.entities[0]], 1)

# case: abstract_method_missing
class Half(State):
    def enter(self, who): pass
    def leave(self, who): pass
with fails(TypeError, "execute"): Half()
with fails(TypeError, "State"): State()

# case: interface_implemented_in_rust
e.change_state(game.resting()); e.think(); eq(e.hp, 11)
game.resting().execute(e); eq(e.hp, 12)

# case: state_changes_state
e.change_state(Logged("a", lambda who: who.change_state(Logged("b", None))))
collect(); e.think()
eq(log, ["enter a", "leave a", "enter b"])

# case: interface_with_its_own_init
class Healing(State):
    def __init__(self, amount): super().__init__(); self.amount = amount
    def enter(self, who): pass
    def execute(self, who): who.heal(self.amount)
    def leave(self, who): pass
e.change_state(Healing(5)); e.think(); eq(e.hp, 15)

# case: script_field_outlives_script_references
e.nick = "x"; w.add(e); e = None; collect(); yaga.collect()
eq(w.find("orc").nick, "x")

# case: script_fields_and_methods
orc = Orc(1)
orc.tag = "t"; orc.loot = [1]; orc.loot.append(2)
Orc.roar = lambda self, times: self.rage * times
eq([orc.tag, orc.loot, orc.roar(3)], ["t", [1, 2], 3])
assert not hasattr(Orc(1), "tag")

# case: override_calls_a_native_method
sub = entity_with(on_hurt=lambda self, amount: self.heal(1))
sub.take_damage(3); eq(sub.hp, 8)

# case: override_adds_to_the_ticking_world
w.add(entity_with(update=lambda self, dt: w.add(Entity("new"))))
w.tick(1); eq([len(w.entities), w.find("new").age], [2, 0])
w.tick(1); eq(w.find("new").age, 1)

# case: override_kills
w.add(entity_with(update=lambda self, dt: (w.kill(self), w.kill(e)))); w.add(e); w.add(Orc(1))
w.tick(1); eq([len(w.entities), w.entities[0].rage], [1, 2])

# case: override_replaces_the_target
e.target = entity_with(update=lambda self, dt: setattr(e, "target", Entity("other")))
e.target.update(1); eq(e.target.sprite, "other")

# case: override_results
class Sub(Entity):
    def draw(self): return super().draw() + "!"
    def armor(self): return super().armor() + 5
    def update(self, dt): return "ignored"
w.add(e); w.add(Sub("sub"))
eq(w.draw_all(), ["orc", "sub!"]); eq(w.total_armor(), 25); w.tick(1)

# case: override_returns_the_wrong_type
w.add(entity_with(draw=lambda self: 5, armor=lambda self: None))
with fails(TypeError, "override", "draw", "expected string"): w.draw_all()
with fails(TypeError, "override", "armor", "uint8_t"): w.total_armor()

# case: failing_override_runs_once
sub = entity_with(update=lambda self, dt: (log.append(dt), 1 / 0))
w.add(sub)
with fails(ZeroDivisionError): w.tick(1)
with fails(ZeroDivisionError): sub.update(2)
eq(log, [1, 2])

# case: override_added_to_the_class_later
class Grunt(Orc): pass
w.add(Orc(1)); w.add(Grunt(1)); eq(w.draw_all(), ["orc", "orc"])
Orc.draw = lambda self: "late"
eq(w.draw_all(), ["late", "late"])

# case: override_on_one_instance
w.add(e); w.add(Entity("elf")); eq(w.draw_all(), ["orc", "elf"])
e.draw = lambda: e.sprite + "!"
eq(w.draw_all(), ["orc!", "elf"])

# case: native_class_takes_new_methods_only
Entity.shout = lambda self: self.sprite + "!"
eq(e.shout(), "orc!"); eq(Orc(1).shout(), "orc!")
with fails("hp"): Entity.hp = 5

# case: mixin
class Loud:
    def draw(self): return super().draw().upper()
class LoudOrc(Loud, Orc): pass
w.add(LoudOrc(1)); eq(w.draw_all(), ["ORC"])

# case: conflicting_borrow
with fails("Entity", "absorb", "borrowed"): e.absorb(e)
eq(e.hp, 10)

# case: callback
w.on_added = lambda who: log.append(who.sprite + str(len(w.entities))) or "ignored"
w.add(e); w.on_added(e); w.on_added = None; w.add(e)
eq(log, ["orc1", "orc1"])
with fails(TypeError, "Listener"): w.on_added = 5

# case: global_function_named_like_a_method
def update(dt): raise AssertionError("the wrong one")
orc = Orc(1)
e.update(1); orc.update(1); eq([e.age, orc.rage], [1, 2])

# case: override_added_once_calls_are_warm
class Grunt(Orc): pass
a, b = Grunt(1), Grunt(1)
w.add(a); w.add(b)
for _ in range(3): eq(w.total_armor(), 20)
Orc.armor = lambda self: 1
eq(w.total_armor(), 2)
Grunt.armor = lambda self: 2
eq(w.total_armor(), 4)
b.armor = lambda: 5
eq(w.total_armor(), 7)

# case: many_script_fields
def make():
    orc = Orc(0)
    for n in range(1, 21): setattr(orc, f"f{n}", n)
    orc.f1, orc.f20 = -1, -20
    orc.armor = lambda: orc.f19
    return orc
w.add(make()); w.add(make()); collect()
orc = w.find("orc")
eq([orc.f1, orc.f11, orc.f12, orc.f13, orc.f20, w.total_armor()], [-1, 11, 12, 13, -20, 38])

# case: survives_a_cleared_type_cache
import sys
import warnings

def named(name): return type(name, (Entity,), {"__init__": lambda self: Entity.__init__(self, name)})
classes = [named(name) for name in "abc"]
for cls in classes * 3:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        sys._clear_type_cache()
    cls.__init__
    eq([cls().sprite for _ in range(3)], [cls.__name__] * 3)
