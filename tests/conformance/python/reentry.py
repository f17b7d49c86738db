# case: collect_inside_an_override
w.add(entity_with(update=lambda self, dt: (w.clear(), yaga.collect(), self.heal())))
orc = entity_with(update=lambda self, dt: self.witness.heal()); orc.target = orc; orc.witness = e; w.add(orc); del orc
w.tick(1); eq(e.hp, 11)
yaga.collect(); eq(live(), 1)

# case: collect_inside_init
class Careful(Entity):
    def __init__(self): self.before = 1; yaga.collect(); super().__init__("c"); self.target = self; yaga.collect()
careful = Careful()
eq([careful.before, careful.target.hp], [1, 10])

# case: collect_inside_a_loan
def visit(guest): guest.target = Orc(1); guest.target.target = guest; yaga.collect(); guest.heal(guest.target.rage)
eq(game.with_guest(visit), 11)
yaga.collect(); eq(live(), 1)

# case: callback_replaces_itself
w.on_added = lambda who: (setattr(w, "on_added", None), yaga.collect(), who.heal())
w.add(e); w.add(e); eq(e.hp, 11)

# case: callback_kills_its_argument
w.on_added = w.kill
w.add(e); eq([len(w.entities), live()], [0, 0])

# case: override_uses_itself_after_its_death
sub = entity_with(on_hurt=lambda self, amount: (w.kill(self), self.heal()))
with fails("destroyed"): sub.take_damage(1)
with fails("destroyed"): w.kill(sub)

# case: init_fails_after_the_base
class Doomed(Entity):
    def __init__(self): super().__init__("d"); raise ValueError("boom")
with fails("boom"): Doomed()
collect(); eq(live(), 1)

# case: init_hands_itself_over
class Early(Entity):
    def __init__(self): w.add(self)
class Late(Entity):
    def __init__(self): super().__init__("late"); w.add(self); w.tick(1)
    def update(self, dt): self.ticked = True
with fails("init"): Early()
eq(len(w.entities), 0); eq(Late().ticked, True)

# case: nested_ticks
inner = World()
inner.add(Orc(1)); w.add(entity_with(update=lambda self, dt: (inner.tick(dt), inner.tick(dt))))
w.tick(1); eq(inner.entities[0].rage, 3)

# case: error_caught_inside_an_override
def update(self, dt):
    with fails(ZeroDivisionError): self.take_damage(1)
w.add(entity_with(update=update, on_hurt=lambda self, amount: 1 / 0))
w.tick(1); w.tick(1); eq(w.entities[0].hp, 8)

# case: argument_is_a_view_of_the_receiver
e.pos.x = 1; e.path.append(e.pos); e.path.append(e.path[0]); e.path.insert(0, e.path[1])
e.path = [e.path[2], e.pos]; eq(xs(e.path), [1, 1])
e.bag.append(Item("a")); e.bag[0].tags.append(e.bag[0].name); eq(e.bag[0].tags, ["a"])

# case: map_changed_during_a_loop
from contextlib import suppress
e.stats = {"a": 1, "b": 2, "c": 3}
with suppress(KeyError, RuntimeError):
    for _ in e.stats.items(): e.stats.clear()
e.stats = {"z": 1}; eq(e.stats, {"z": 1})

# case: sequence_changed_during_a_sort
e.path = [Vec2(3), Vec2(1), Vec2(2)]
def key(p):
    assert len(e.path) < 100, "the sort follows the sequence as it grows, and would never end"
    e.path.append(Vec2()); return p.x
with fails(ValueError): e.path.sort(key=key)
eq(xs(e.path)[:3], [3, 1, 2])

# case: owner_killed_during_a_loop
e.path = [Vec2(), Vec2()]
with fails("destroyed"):
    for _ in e.path: w.kill(e)

# case: override_writes_through_its_fields
class Walker(Entity):
    def __init__(self): super().__init__("walker"); self.home = Vec2(); self.notes = {"steps": 0}; self.target = e
    def update(self, dt):
        self.pos.x += dt; self.home.x += dt; self.notes["steps"] += 1
        self.path.append(self.pos); self.target.heal(); self.target.pos.y = 3
walker = Walker()
w.add(walker); w.tick(1); w.tick(1)
eq([walker.home.x, walker.notes["steps"], xs(walker.path), e.hp, e.pos.y], [2, 2, [1, 2], 12, 3])

# case: subclass_shadows_a_plain_method
class Zoo(World):
    def add(self, entity): self.last = entity.sprite; super().add(entity)
zoo = Zoo(1)
zoo.add(e); eq([zoo.last, len(zoo.entities)], ["orc", 1])

# case: method_on_the_wrong_receiver
with fails(TypeError, "heal"): Entity.heal(w)
with fails(TypeError, "update"): MovableEntity.update(e, 1)
with fails(TypeError, "scale"): Vec2.scale(Rect(), 2)
with fails(): World.__init__(Orc(1))
with fails(TypeError): type(e.path).append(e, Vec2())

# case: object_made_behind_our_back
with fails(): Entity.__new__(Entity).hp
with fails(): w.add(Orc.__new__(Orc))
with fails(): object.__new__(Entity).hp
with fails(): len(object.__new__(type(e.path)))
with fails(): e.__class__ = World; e.entities
with fails(): type("Both", (Entity, World), {})("both").entities
