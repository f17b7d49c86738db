import inspect
import pydoc

import engine
import extras as x
import forms

def shows(value, text): eq(str(value), text); eq(repr(value), text)
def signed(value, text): eq(str(inspect.signature(value)), text)
def helps(value, *parts): has(pydoc.plain(pydoc.render_doc(value)), *parts)

# case: modules_and_types
shows(game, "<module 'game' (native)>"); shows(x.geometry, "<module 'extras.geometry' (native)>")
shows(Entity, "<class 'game.Entity'>"); shows(State, "<class 'game.State'>"); has(Orc, "Orc")
shows(Vec2, "<class 'game.Vec2'>"); shows(Team, "<enum 'Team'>"); shows(game.Full, "<class 'game.Full'>")

# case: instances
has(e, "<Entity 0x"); has(repr(Orc(1)), "<Orc 0x"); has(game.resting(), "<State 0x")
class Chief(Orc): pass
has(Chief(1), "<Chief 0x")
e.note = 1; has(e, "<Entity 0x")
w.add(e); w.kill(e); has(e, "<Entity 0x", "(destroyed)>")
class Detour(x.Route): pass
shows(Detour([]), "route of 0")

# case: values
shows(Vec2(1, 2), "Vec2(x=1.0, y=2.0)"); shows(x.Money(150), "$1.50")
shows(Shape.Point, "Shape.Point"); shows(Shape.Circle(2), "Shape.Circle(radius=2.0)")
eq(str(Team.Red), "Team.Red"); eq(str(Layers.Air | Layers.Water), "Layers.Air|Water"); eq(str(e.layers), "Layers()")
eq(repr(Team.Red), "<Team.Red: 1>")
shows(game.Full(3), "Full(capacity=3)")

# case: views
e.path = [{"x": 1}]; e.stats = {"luck": 2}; e.bag = [{"name": "a", "tags": ["b"]}]
shows(e.pos, "Vec2(x=0.0, y=0.0)"); shows(e.path, "[Vec2(x=1.0, y=0.0)]"); shows(e.stats, '{"luck": 2}')
shows(e.bag[0], 'Item(name="a", count=1, tags=["b"])')

# case: callables
shows(x.adder(1), "<Transform(int32_t value)>"); shows(game.countdown(1), "<iterator>")
shows(game.subber, "<native subber(int32_t a, int32_t b)>"); has(e.heal, "bound method Entity.heal")

# case: signatures
signed(game.divide, "(a, b)"); signed(game.countdown, "(from_)"); signed(Entity.live_count, "()")
signed(Entity.heal, "(self, /, amount=1)"); signed(e.heal, "(amount=1)"); signed(Vec2().scale, "(factor)")
signed(Entity, "(sprite, x=0.0, y=0.0)"); signed(Orc, "(rage)")
signed(Item, "(name='', count=1, tags=[])"); signed(Shape.Circle, "(radius=0.0)"); signed(game.Full, "(capacity=0)")
signed(x.describe, "(point=None, color=<Color.Blue: 6>)"); signed(x.Route.__getitem__, "(self, other, /)")
signed(forms.join, "(separator, *parts)")
class Crowded(game.Full):
    def __init__(self, why): super().__init__(0)
signed(Crowded, "(why)")

# case: help
helps(game, "FUNCTIONS", "countdown(from_)\n", "Counts down to 1.", "class Entity", "MAX_HP = 100")
helps(game.divide, "in module game", "divide(a, b)", "Truncating division.")
helps(Entity, "Entity(sprite, x=0.0, y=0.0)", "heal(self, /, amount=1)", "Static methods", "live_count()")
helps(e.heal, "heal(amount=1)", "up to `MAX_HP`"); helps(Entity.alive, "Whether `hp` is above zero.")
helps(Vec2, "Vec2(x=0.0, y=0.0)", "scale(self, /, factor)"); helps(Shape.Circle, "Circle(radius=0.0)")
helps(Team, "Red"); helps(game.Full, "no room"); helps(e.path, "append"); helps(yaga, "collect()"); helps(x, "geometry")
helps(engine, "add_node(name)", "class Node", "node_count")
