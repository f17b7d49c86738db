from yaga import inspect

# case: plain_values
eq([inspect(it) for it in (None, True, 2.0, "a\n")], ["None", "True", "2.0", '"a\\n"'])
eq(inspect({"a": eq, "b": [1, 2]}), '{"a": <function>, "b": [1, 2]}')


class Plain:
    def __init__(self):
        self.a = (1, {2})


class Broken:
    def __repr__(self):
        raise ValueError("no text")


eq(inspect(Plain()), 'Plain{"a": tuple[1, set[2]]}')
eq(inspect([Broken()]), "[<ValueError: no text>]")

# case: native_values
eq(inspect([Vec2(1, 2), Team.Red]), "[Vec2(x=1.0, y=2.0), Team.Red]")
e.path.append(Vec2(3, 4))
eq(inspect(e.path), "[Vec2(x=3.0, y=4.0)]")
has(inspect(Orc(7)), "Orc(", "hp=10", 'sprite="orc"', "rage=7")
has(inspect(Entity), "Entity")

# case: cycles
e.friends = [e]
has(inspect(e), "friends=[Entity<cycle>]")
items = []
items.append(items)
eq(inspect(items), "[<cycle>]")

# case: large_values_are_cut
has(inspect(list(range(1, 151))), "100,", "... 50 more")
deep = []
for _ in range(20):
    deep = [deep]
eq(inspect(deep), "[[[[[[[[...]]]]]]]]")


# case: traceback
def inner():
    return yaga.traceback()


def outer():
    return inner()


has(outer(), '"<string>", line', "in inner", "in outer")
assert "<yaga" not in outer()
