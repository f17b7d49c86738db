# Each case sets the scene for the function of its name in tests/suite/host.rs.

# case: writes_reach_rust
e.pos.x = 3; e.pos.scale(2)
p = e.pos; p.y = 4
e.path.append(Vec2(1, 2)); e.bag.append(Item("axe")); e.bag[0].tags.append("x"); e.stats["str"] = 5; e.tint[1] = 0.5
e.team = Team.Blue; e.layers = Layers.Air | Layers.Water; e.shape = Shape.Circle(2)

# case: view_is_refused_when_rust_reorders
e.path = [Vec2(1), Vec2(2)]; p = e.path[0]

# case: failing_override
def explode():
    raise ValueError("boom")  # fails here
def update(self, dt):
    if dt == 1: explode()
    Entity.update(self, dt)
w.add(entity_with(update=update))

# case: error_keeps_its_value
thrown = ValueError(); thrown.code = 7
def fail(): raise thrown
def check():
    with fails() as caught: w.add(e)
    assert caught.error is thrown

# case: exception_reaches_rust
def overfill(): World(0).add(e)
def raise_full(): raise game.Full(5)

# case: outlives_the_vm
orc = Orc(3); w.on_added = lambda who: who.heal()

# case: rust_closure_as_callback
def notify(): listener = w.on_added; listener(e)

# case: runaway_recursion
sub = entity_with(on_hurt=lambda self, amount: self.take_damage(0))

# case: handed_to_another_vm
guest = entity_with(draw=lambda self: Entity.draw(self) + self.mark)
guest.mark = "!"
def greet(other):
    w.add(other); other.heal(1)
    with fails("another VM"): other.nick = "x"
    return other.draw() + w.draw_all()[0]
