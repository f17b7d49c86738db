import members as m

# case: members_of_an_enum
square = m.Figure.of_side(3)
eq([square.area(), square.area(2), m.Figure.Dot.area(), (square * 2).side], [9, 18, 0, 6])
eq([m.Figure.CORNERS, m.Figure.UNIT.kind, m.Figure.UNIT.area()], [4, "Square", 1])
with fails("Figure.area", "expected int32_t"): square.area("x")

# case: members_of_an_exception
with fails(m.Jam) as caught: m.jam(3)
jam = caught.error
eq([jam.explain(), jam.is_fatal, m.Jam.worst().is_fatal, m.Jam(4).explain()], ["jam 3", False, True, "jam 4"])

# case: native_constants
eq([m.Step.UP.y, m.PRIMES[2], len(m.PRIMES), m.PRICES["sword"], m.FAR > 1e308], [1, 5, 3, 30, True])
with fails("read-only"): m.Step.UP.y = 9
up = copy.copy(m.Step.UP); up.y = 9; eq(m.Step.UP.y, 1)

# case: native_defaults
eq([m.walk(), m.walk({"x": 2}, 5, m.PRICES)], ["0 1 inf 0", "2 0 5 1"])
walker = m.Walker()
eq([walker.heading.y, walker.last.y, walker.lucky[0], walker.rest.y], [1, 1, 2, 0])
