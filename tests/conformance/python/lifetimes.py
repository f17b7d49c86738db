# case: freed_when_neither_side_holds_it
w.add(Orc(1)); e.target = Orc(2); collect(); eq(live(), 3)
w.clear(); e.target = None; collect(); eq(live(), 1)

# case: cycle_through_a_callback
def make():
    world = World()
    world.add(Orc(1)); world.on_added = lambda who: world
make()
has(holders(yaga.collect().freed), "on_added"); eq(live(), 1)

# case: cycle_through_a_script_field
a, b = Entity("a"), Entity("b"); a.target = b; b.friend = a; del a, b
has(holders(yaga.collect().freed), "target"); eq(live(), 1)

# case: cycle_of_native_fields
a, b = Entity("a"), Entity("b"); a.target = b; b.target = a; del a, b
a = Orc(1); a.target = a; del a
yaga.collect(); eq(live(), 1)

# case: cycle_through_a_sequence
world, orc = World(), Orc(1); world.add(orc); orc.homes = [{"world": world}]; del world, orc
yaga.collect(); eq(live(), 1)

# case: cycle_through_a_private_field
class Owned(State):
    def enter(self, who): self.owner = who
    def execute(self, who): pass
    def leave(self, who): pass
Entity("a").change_state(Owned())
yaga.collect(); eq(live(), 1)

# case: reachable_cycle_is_kept
a, b = Orc(1), Orc(2); a.target = b; b.friend = a; w.add(a); del a, b
a = Orc(3); a.target = a; pos = a.pos; del a
eq(len(yaga.collect().freed), 0); eq(live(), 4)
eq([w.find("orc").target.friend.rage, pos.x], [1, 64])

# case: view_of_itself_in_a_field
class Selfish(Entity):
    def __init__(self): super().__init__("selfish"); self.p = self.pos
w.add(Selfish()); collect(); eq(w.find("selfish").p.x, 0)
w.clear(); collect(); eq(live(), 1)

# case: destroyed
p, path, other = e.pos, e.path, Entity("elf")
other.target = e; w.add(e); w.kill(e); eq(live(), 1)
for use in [
    lambda: e.hp, lambda: p.x, lambda: w.add(e), lambda: setattr(e, "hp", 1),
    lambda: e.heal(), lambda: len(path), lambda: setattr(other, "pos", p), lambda: other.target.hp,
]:
    with fails(ReferenceError, "Entity", "destroyed"): use()
has(repr(e), "destroyed")

# case: lent
kept = []
def visit(guest): guest.heal(5); kept.extend([guest, guest.pos]); w.add(guest)
eq(game.with_guest(visit), 15)
with fails(ReferenceError, "Entity", "lent"): kept[0].hp
with fails(ReferenceError, "Entity", "lent"): kept[1].x = 1
w.tick(1); eq(live(), 1)

# case: loan_ends_on_an_error
kept = []
def visit(guest): kept.append(guest); guest.nick = "x"; raise ValueError("boom")
with fails(ValueError, "boom"): game.with_guest(visit)
with fails("lent"): kept[0].heal()
eq(live(), 1)

# case: declared_exception
small = World(1)
small.add(e)
with fails(game.Full, Exception) as caught: small.add(e)
eq(caught.error.capacity, 1)

# case: exception_crosses_an_override
w.add(entity_with(update=lambda self, dt: World(0).add(e)))
with fails(game.Full): w.tick(1)

# case: error_value_crosses_rust
thrown = KeyError(7)
def on_hurt(self, amount): raise thrown
w.add(entity_with(update=lambda self, dt: self.take_damage(1), on_hurt=on_hurt))
with fails() as caught: w.tick(1)
assert caught.error is thrown

# case: panic
with fails(Exception, "panicked", "divide by zero"): game.divide(1, 0)
eq(game.divide(7, 2), (3, 1))

# case: runaway_recursion
sub = entity_with(on_hurt=lambda self, amount: self.take_damage(0))
with fails(RecursionError): sub.take_damage(1)
sub.heal(1); eq(sub.hp, 10)

# case: use_from_another_thread
import threading
pos, errors = e.pos, []
def work():
    for use in [lambda: e.hp, e.heal, lambda: pos.x, lambda: w.add(e), lambda: Entity("elf")]:
        with fails("thread") as caught: use()
        errors.append(caught.error)
thread = threading.Thread(target=work); thread.start(); thread.join()
eq(len(errors), 5); eq(e.hp, 10)

# case: dropped_on_another_thread
import threading
looped = Orc(1); looped.me = looped
box = [Entity("elf"), Orc(1), Entity("tmp").pos, looped]; del looped
thread = threading.Thread(target=lambda: (box.clear(), gc.collect())); thread.start(); thread.join()
yaga.collect(); eq(live(), 1)

# case: weak_reference
import weakref
orc = Orc(1); ref = weakref.ref(orc); w.add(orc); del orc
collect(); eq(ref().rage, 1)
w.clear(); collect(); eq(ref(), None)

# case: finalizer_touches_an_object
class Mortal(Entity):
    def __del__(self): self.pos.x = 1; e.heal(self.hp)
w.add(Mortal("mortal")); collect(); eq(e.hp, 10)
w.clear(); collect(); eq([e.hp, live()], [20, 1])

# case: finalizer_stores_an_object_away
saved = []
class Phoenix(Orc):
    def __del__(self): saved.append(self); w.add(self)
Phoenix(1); collect()
w.tick(1); eq([saved[0].hp, saved[0].rage], [10, 2])
del Phoenix.__del__; saved.clear(); w.clear(); collect(); eq(live(), 1)

# case: finalizer_runs_as_the_vm_closes
class Guard:
    def __del__(self, w=w, e=e, Orc=Orc, Exception=Exception):
        try: w.add(Orc(1)); w.tick(1); e.pos.x = 1
        except Exception: pass
guard = Guard()
w.add(Orc(1)); eq(live(), 2)
