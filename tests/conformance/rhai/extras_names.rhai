// case: renamed
eq(extras::shout(extras::Label(#{ text: "a" })), "A"); eq(extras::length(extras::Span(2, 5)), 3);
fails(|| extras::Label(#{ raw_text: "a" }), "raw_text");

// case: deprecated
eq(extras::yell("a") + extras::yell("b"), "AB");

// case: reserved_fields
let v = extras::Words(1, 2, 3, 4, 5, 6, 7);
eq([v.end, v.from, v.None, v.type, v.self, v.match_, v.new_], [1, 2, 3, 4, 5, 6, 7]);
eq(extras::Words(#{ new_: 1 }).new_, 1);

// case: reserved_methods
let v = extras::Awkward();
eq([v.end(), v.from(), v.None(), v.type(), v.self(), v.match_(), v.new_(), v.init_()], ["end", "from", "None", "type", "self", "match", "new", "init"]);
eq([v.destroy(), v.clone(), v.borrow()], ["destroy", "clone", "borrow"]);

// case: reserved_parameters
eq(extras::digits(1, 2, 3, 4, 5, 6, 7), 1234567);

// case: reserved_enum_values
let all = [
    extras::Word::None, extras::Word::end, extras::Word::type, extras::Word::self,
    extras::Word::match_, extras::Word::new_, extras::Word::from,
];
eq(all.map(|word| word.value), [0, 1, 2, 3, 4, 5, 6]);

// case: names_that_differ_in_case
let v = extras::Casing(1, 2, 3);
eq([v.fooBar, v.foo_bar, v.FooBar], [1, 2, 3]);
