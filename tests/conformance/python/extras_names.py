import extras as x

# case: renamed
eq(x.shout(x.Label(text="a")), "A"); eq(x.length(x.Span(2, 5)), 3)
with fails("raw_text"): x.Label(raw_text="a")

# case: deprecated
eq(x.yell("a") + x.yell("b"), "AB")

# case: reserved_fields
v = x.Words(1, 2, 3, 4, 5, 6, 7)
eq([v.end, v.from_, v.None_, v.type, v.self, v.match, v.new], [1, 2, 3, 4, 5, 6, 7])
eq(x.Words(from_=1, self=2), x.Words(0, 1, 0, 0, 2))

# case: reserved_methods
v = x.Awkward()
eq([v.end(), v.from_(), v.None_(), v.type(), v.self(), v.match(), v.new(), v.init()], ["end", "from", "None", "type", "self", "match", "new", "init"])
eq([v.destroy(), v.clone(), v.borrow()], ["destroy", "clone", "borrow"])

# case: reserved_parameters
eq(x.digits(None_=7, end=1, from_=2, self=3, type=4, match=5, new=6), 1234567)

# case: reserved_enum_values
v = x.Word
eq([v.None_, v.end, v.type, v.self, v.match, v.new, v.from_], list(v))

# case: names_that_differ_in_case
v = x.Casing(1, 2, 3)
eq([v.fooBar, v.foo_bar, v.FooBar], [1, 2, 3])
