let text = forms::Text();

// case: strings_as_arguments_results_and_constants
eq([forms::turn("left"), forms::turn(), forms::turn("right"), forms::turn("end"), forms::MIDDLE], ["center", "right", "end", "left", "center"]);

// case: strings_as_fields_elements_and_keys
text.align = "right"; text.history = ["left", "end"]; text.history[0] = "center";
text.margins = #{ left: 1 }; text.margins["right"] = 2;
eq([text.align, text.history[0], text.history[1], text.margins["left"], text.margins["right"]], ["right", "center", "end", 1, 2]);
eq(yaga::copy(text.margins), #{ left: 1, right: 2 }); eq(forms::Style().align, "right");

// case: strings_suggest_a_value
fails(|| { text.align = "centre"; }, "Text.align", "got \"centre\"; did you mean \"center\"?");
fails(|| { forms::turn("Left"); }, "turn: align", "did you mean \"left\"?");
fails(|| { text.history = ["left", "up"]; }, "history[1]", "(\"left\", \"center\", \"right\" or \"end\"), got \"up\"");
fails(|| { text.margins["rigth"] = 1; }, "did you mean \"right\"?");
fails(|| { text.margins["Align.left"] = 1; }, "expected Align");
fails(|| { text.align = 1; }, "expected Align");
eq(text.align, "left");

// case: the_types_are_not_members
fails(|| forms::Align::left, "Align"); fails(|| forms::Paint::Index(1), "Paint");

// case: overrides_get_and_give_bare_values
let Sub = forms::Text::extend("Sub", #{ flow: |align| forms::turn(align), shade: |paint| #{ x: paint } });
eq(forms::lay_out(Sub.create()), "Center Tinted { tint: Point { x: 1, y: 0 } }");
fails(|| forms::lay_out(forms::Text::extend("Bad", #{ flow: |align| "lft" }).create()), "Text.flow", "did you mean \"left\"?");

// case: untagged_takes_the_first_form
has(forms::describe(3), "Index"); has(forms::describe(3.0), "Index"); has(forms::describe("left"), "Aligned");
has(forms::describe("red"), "Named"); has(forms::describe(extras::Point(1, 2)), "Tinted"); has(forms::describe(#{ y: 7 }), "y: 7");

// case: untagged_lists_its_forms
fails(|| { forms::describe(true); }, "describe: paint", "expected Paint (uint8_t, Align, string or Point), got bool");
fails(|| { forms::describe(300); }, "expected Paint (uint8_t, Align, string or Point)", "as uint8_t: 300 is out of range");
fails(|| { forms::describe(#{ x: "far" }); }, "as Point: x: expected int32_t");

// case: untagged_is_bare_in_scripts
eq(text.paint, 0); text.paint = "red"; eq(text.paint, "red");
text.layers = [1, "end", extras::Point(1, 2)]; eq(text.layers, [1, "end", extras::Point(1, 2)]);
let point = text.shade(#{ x: 1 }); point.x = 2; eq(point, extras::Point(2, 0));
eq(forms::Style("left", 7).paint, 7);

// case: a_write_into_an_untagged_field_is_not_lost
text.paint = extras::Point(1, 2); text.layers = [text.paint];
fails(|| { text.paint.x = 5; }, "read-only");
fails(|| { text.layers[0].x = 5; }, "read-only");
eq(text.paint.x, 1);

// case: untagged_holds_objects_and_refuses_nil
eq(forms::aim(extras::token(3)), "token 3"); eq(forms::aim(#{ x: 4 }), "at 4");
fails(|| { forms::aim(()); }, "expected Target (Token or Point)");
let style = forms::Style(); eq(style.target, extras::Point()); eq(style.owner, ());
let store = extras::Store(); style.owner = store; eq(style.owner, store);

// case: untagged_may_hold_itself
eq(forms::echo([1.5, [2.5], #{ a: [3.5] }]), [1.5, [2.5], #{ a: [3.5] }]);
fails(|| { forms::echo([[1, true]]); }, "echo: json", "got bool");
let endless = []; for i in 0..70 { endless = [endless]; }
fails(|| { forms::echo(endless); }, "nested over 64 deep");

// case: rest_takes_any_number
eq([forms::join("-"), forms::join("-", "a"), forms::join("-", "a", "b", "c")], ["", "a", "a-b-c"]);
eq([forms::sum(), forms::sum(2), forms::sum(2, 3, 4)], [0, 0, 14]); has(forms::mix(1, "red"), "Named");

// case: rest_in_constructors_and_methods
let t = forms::Text("a", "b"); eq(t.add(), 2); eq(t.add("c", "d"), 4); eq(t.words, ["a", "b", "c", "d"]);

// case: rest_takes_many
eq(forms::join("", "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o", "p", "q", "r", "s", "t"), "abcdefghijklmnopqrst");
eq(text.add("a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o", "p", "q", "r", "s", "t"), 20); eq(text.words[1], "b");

// case: rest_errors_name_the_argument
fails(|| { forms::join("-", "a", 2); }, "join: parts[1]: expected string");
fails(|| { forms::join("-", ["a"]); }, "join: parts[0]: expected string");
fails(|| { forms::join(); }, "expected at least 1 argument, got 0", "@rest sequence<string> parts");
fails(|| { forms::sum(1, 1, 2, 3, 4); }, "sum: values: expected at most 3 arguments, got 4");
fails(|| { text.add("a", ()); }, "Text.add: words[1]");
eq(text.add(), 0);

// case: strings_need_not_be_names
eq(forms::Pin().anchor, "top-left"); eq(forms::Pin("2d").anchor, "2d");
