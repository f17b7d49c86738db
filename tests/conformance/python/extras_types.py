import extras as x
Point, Color, store = x.Point, x.Color, x.Store()

# case: constants
eq([x.GREETING, x.RATIO, x.INITIAL, x.FAVOURITE, Color.Blue.value], ["olé", 0.25, "y", Color.Green, 6])

# case: nested_and_reopened_modules
from extras.geometry.deep import DEPTH
eq(x.geometry.widen(x.geometry.Size(2), Point(3)), 5); eq(DEPTH, 2)

# case: nested_types_and_statics
store.mode = x.Store.Mode.Shut
eq([store.mode.name, x.Store.Shelf(2).level, x.Store.SHELVES, Point.diagonal(2)], ["Shut", 2, 3, Point(2, 2)])

# case: typedef
eq(x.Position(1, 2), Point(1, 2))
eq(x.transpose([[1, 2], [3, 4]]), [[1, 3], [2, 4]])

# case: struct_inheritance
p = x.Point3(1, 2)
eq([p.x, p.y, p.z], [1, 2, 7]); eq(x.Point3(x=1, z=3), x.Point3(1, 0, 3))

# case: union
reply = x.Reply.text("hi")
eq([reply.kind, reply.text, x.Reply.point(Point(1, 2)).point.y], ["text", "hi", 2])
with fails(AttributeError, "number"): reply.number
with fails("read-only"): x.Reply.point(Point()).point.x = 1

# case: bitset
stamp = x.Stamp(7, -8)
eq([stamp.day, stamp.offset], [7, -8])
with fails(OverflowError, "8", "0 to 7"): stamp.day = 8
with fails(OverflowError, "8", "-8 to 7"): x.Stamp(0, 8)

# case: bounds
limits = x.Limits("abcd", [1, 2], {"a": 1})
with fails(ValueError, "code", "at most 4"): limits.code = "abcde"
with fails("pair", "at most 2"): limits.pair = [1, 2, 3]
with fails("at most 2"): limits.pair.append(3)
with fails("at most 1"): limits.single["b"] = 2
with fails("at most 4"): x.overlong()
limits.single["a"] = 2; eq([limits.code, limits.pair, limits.single], ["abcd", [1, 2], {"a": 2}])

# case: scalar_fields
limits = x.Limits(); eq(limits.letter, "a")
limits.letter = "é"; limits.data = b"\0\xff"; limits.id = 2**64 - 1; limits.flag = True
eq([limits.letter, limits.data, limits.id, limits.flag], ["é", b"\0\xff", 2**64 - 1, True])
with fails("one character"): limits.letter = "ab"
with fails(TypeError, "expected bool"): limits.flag = 1

# case: optional_values
eq(store.spot, None); eq(store.limit, None)
store.spot = Point(1, 2); store.spot.x = 5; store.limit = 0
old = store.spot
eq([store.spot, store.limit], [Point(5, 2), 0])
store.spot = None; eq(old.x, 5); eq(store.spot, None)

# case: default_arguments
eq([x.describe(), x.describe(Point(4)), x.describe(color=Color.Red)], ["-1 Blue", "4 Blue", "-1 Red"])

# case: recursive_struct
node = x.Node(value=1, next={"value": 2}, children=[{"value": 3}])
node.next.next = x.Node(4); node.children[0].children.append(node)
eq(x.total(node), 20)

# case: recursive_struct_nested_too_deeply
loop = {}; loop["next"] = loop
with fails("deep"): x.total(loop)
node = last = x.Node()
with fails("deep"):
    for _ in range(100_000): node = x.Node(0, node)
with fails("deep"):
    for _ in range(100_000): last.next = {}; last = last.next

# case: nested_sequences
store.grid = [[1], [2, 3]]
row = store.grid[1]
store.grid.insert(0, []); row[0] = 9; store.grid[0].append(4); store.table[1][0] = 5
eq(store.grid, [[4], [1], [9, 3]]); eq(store.table, [[0, 0], [5, 0]])
with fails(OverflowError, "40000", "32767"): store.table[0][0] = 40000
with fails("grid[1][1]"): store.grid = [[], [1, "x"]]

# case: maps
store.by_id[7] = Point(1, 2); store.by_id[7].x = 5; store.by_id[-1] = {"y": 3}
store.by_color[Color.Green] = []; store.by_color[Color.Green].append("leaf")
eq(store.by_id, {7: Point(5, 2), -1: Point(0, 3)}); eq(dict(store.by_color), {Color.Green: ["leaf"]})
with fails(TypeError, "int32_t"): store.by_id["seven"] = Point()

# case: map_value_views
store.by_id[1] = Point(1); store.by_id[2] = Point(2)
one, two = store.by_id[1], store.by_id[2]
for key in range(3, 50): store.by_id[key] = Point()
one.y = 9; eq(store.by_id[1].y, 9)
store.by_id[1] = Point(7); del store.by_id[2]; eq([one, two], [Point(1, 9), Point(2)])

# case: readonly_at_any_depth
with fails("read-only"): store.origin.x = 1
with fails("read-only"): store.corner.x = 1
with fails("read-only"): store.trees["oak"].children[0].value = 1
with fails("read-only"): del store.trees["oak"]
origin = copy.copy(store.origin); origin.x = 1; eq(store.trees["oak"].children[0].value, 0)

# case: computed_field_writes_back
store.centre.x = 3; eq([store.centre.x, store.writes], [3, 1])
centre = store.centre
centre.y = 4; eq([store.centre, store.writes], [Point(3, 4), 2])
store.evens.append(2)
with fails("3 is odd"): store.evens.append(3)
eq(store.evens, [2])

# case: object
from types import SimpleNamespace
value = []
store.held = value; assert store.held is value
store.held = None; eq(store.held, None)
e.count = 1; e.report = lambda text: text + str(e.count)
eq(x.poke(e), "hi2"); eq(x.poke(SimpleNamespace(count=4, report=str.upper)), "HI")

# case: cycle_through_object_and_any
a, b = x.Store(), x.Store(); a.held = [a, Orc(1)]; b.note = [b, Orc(1)]; del a, b
has(holders(yaga.collect().freed), "held", "note"); eq(live(), 1)

# case: inout
point, history = Point(3, 4), [1]
eq(x.grow(point, history), (2, Point(6, 8), [1, 3]))
eq([point, history], [Point(3, 4), [1]])

# case: iterator_of_structs
eq(list(x.diagonals(2)), [Point(1, 1), Point(2, 2)])

# case: callback_results
eq(x.twice(lambda n: n * 3, 2), 18)
eq(x.join(lambda n: divmod(n, 10), 42), 402)
with fails(TypeError, "Transform", "expected int32_t"): x.twice(lambda n: "x", 2)
with fails(TypeError, "Split"): x.join(lambda n: 1, 2)

# case: callback_from_rust
add = x.adder(5)
eq([add(1), x.twice(add, 1)], [6, 11])
with fails(TypeError, "expected int32_t"): add("x")

# case: several_exceptions
with fails(x.Locked) as locked: x.open("safe")
with fails(x.Missing) as missing: x.open("box")
assert not isinstance(locked.error, x.Missing)
eq([locked.error.tries, missing.error.key, x.open("door")], [3, "box", 1])

# case: interface_inheritance_and_attributes
class Sundial(x.Clock):
    def __init__(self): self.count = 0
    @property
    def name(self): return "sundial"
    def step(self, by): self.count += by * 2; return self.count
    def split(self): return divmod(self.count, 60)
dial = Sundial()
eq([x.wind(dial), x.step_once(dial)], ["sundial 70 1:10", 72]); assert isinstance(dial, x.Named)
counter = x.counter()
counter.count = 4; eq(counter.step(1), 5)
with fails(TypeError, "expected Clock"): x.wind(counter)

# case: class_that_implements_an_interface
watch = x.Watch()
eq([x.wind(watch), x.step_once(watch), watch.count], ["watch 65 1:5", 66, 66]); assert isinstance(watch, x.Counter)
with fails(AttributeError, "read-only"): watch.name = "x"
class Fast(x.Watch):
    def step(self, by): return super().step(by * 10)
eq(x.wind(Fast()), "watch 110 1:50")

# case: class_without_a_constructor
eq(x.token(3).id, 3)
with fails(TypeError, "Token", "no constructor"): x.Token()

# case: operator_overloads
cash = x.Money(150)
eq([(cash + cash).cents, (cash + "tip").memo, (cash * 2).cents, (cash % 100).cents], [300, "tip", 300, 50])
with fails(TypeError, "Money", "+"): cash + True
with fails(TypeError, "Money"): cash - cash

# case: comparisons
a, b = x.Money(1, "a"), x.Money(2)
assert a == x.Money(1, "other") and a != b and a != Point()
assert a < b and a <= b and b > a and b >= a and a <= a and not b < a

# case: index_operator
route = x.Route([Point(1), Point(2)])
eq(route[1], Point(2))
with fails("read-only"): route[1].x = 5

# case: index_operator_panics
with fails("panicked", "out of bounds"): x.Route([])[2]

# case: display
eq([str(x.Money(150)), f"{x.Route([Point()])}"], ["$1.50", "route of 1"])

# case: parts_of_an_any_field_are_views
store = x.Store()
store.note = {"at": {"x": 1}, "list": []}
store.note["at"]["x"] = 7; store.note["list"].append(3); eq(store.note, {"at": {"x": 7}, "list": [3]})

# case: an_iterator_with_a_gap
eq(list(x.with_gap()), [1, None, 3])

# case: cycle_through_a_struct_of_the_scripts
import forms
store = x.Store(); store.style, store.guest = forms.Style(owner=store), Entity("elf")
style = store.style; del store
yaga.collect(); eq(style.owner.guest.sprite, "elf")
del style
yaga.collect(); eq(live(), 1)
