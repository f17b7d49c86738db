import extras
import forms
text = forms.Text()

# case: strings_as_arguments_results_and_constants
eq([forms.turn("left"), forms.turn(), forms.turn("right"), forms.turn("end"), forms.MIDDLE], ["center", "right", "end", "left", "center"])

# case: strings_as_fields_elements_and_keys
text.align = "right"; text.history = ["left", "end"]; text.history[0] = "center"
text.margins = {"left": 1}; text.margins["right"] = 2
eq([text.align, text.history[0], text.history[1], text.margins["left"], text.margins["right"]], ["right", "center", "end", 1, 2])
eq(dict(text.margins), {"left": 1, "right": 2}); eq(forms.Style().align, "right")

# case: strings_suggest_a_value
with fails(ValueError, "Text.align", "got \"centre\"; did you mean \"center\"?"): text.align = "centre"
with fails("turn: align", "did you mean \"left\"?"): forms.turn("Left")
with fails("history[1]", "(\"left\", \"center\", \"right\" or \"end\"), got \"up\""): text.history = ["left", "up"]
with fails("did you mean \"right\"?"): text.margins["rigth"] = 1
with fails("expected Align"): text.margins["Align.left"] = 1
with fails(TypeError, "expected Align"): text.align = 1
eq(text.align, "left")

# case: the_types_are_not_members
assert not hasattr(forms, "Align") and not hasattr(forms, "Paint")

# case: overrides_get_and_give_bare_values
class Sub(forms.Text):
    def flow(self, align): return forms.turn(align)
    def shade(self, paint): return {"x": paint}
eq(forms.lay_out(Sub()), "Center Tinted { tint: Point { x: 1, y: 0 } }")
Sub.flow = lambda self, align: "lft"
with fails("Text.flow", 'did you mean "left"?'): forms.lay_out(Sub())

# case: untagged_takes_the_first_form
has(forms.describe(3), "Index"); has(forms.describe(3.0), "Index"); has(forms.describe("left"), "Aligned")
has(forms.describe("red"), "Named"); has(forms.describe(extras.Point(1, 2)), "Tinted"); has(forms.describe({"y": 7}), "y: 7")

# case: untagged_lists_its_forms
with fails(TypeError, "describe: paint", "expected Paint (uint8_t, Align, string or Point), got bool"): forms.describe(True)
with fails(OverflowError, "expected Paint (uint8_t, Align, string or Point)", "as uint8_t: 300 is out of range"): forms.describe(300)
with fails("as Point: x: expected int32_t"): forms.describe({"x": "far"})

# case: untagged_is_bare_in_scripts
eq(text.paint, 0); text.paint = "red"; eq(text.paint, "red")
text.layers = [1, "end", extras.Point(1, 2)]; eq(text.layers, [1, "end", extras.Point(1, 2)])
point = text.shade({"x": 1}); point.x = 2; eq(point, extras.Point(2, 0))
eq(forms.Style("left", 7).paint, 7)

# case: a_write_into_an_untagged_field_is_not_lost
text.paint = extras.Point(1, 2); text.layers = [text.paint]
with fails("read-only"): text.paint.x = 5
with fails("read-only"): text.layers[0].x = 5
eq(text.paint.x, 1)

# case: untagged_holds_objects_and_refuses_nil
eq(forms.aim(extras.token(3)), "token 3"); eq(forms.aim({"x": 4}), "at 4")
with fails("expected Target (Token or Point)"): forms.aim(None)
style = forms.Style(); eq(style.target, extras.Point()); eq(style.owner, None)
store = extras.Store(); style.owner = store; eq(style.owner, store)

# case: untagged_may_hold_itself
eq(forms.echo([1.5, [2.5], {"a": [3.5]}]), [1.5, [2.5], {"a": [3.5]}])
with fails("echo: json", "got bool"): forms.echo([[1, True]])
endless = []; endless.append(endless)
with fails("nested over 64 deep"): forms.echo(endless)

# case: rest_takes_any_number
eq([forms.join("-"), forms.join("-", "a"), forms.join("-", "a", "b", "c")], ["", "a", "a-b-c"])
eq([forms.sum(), forms.sum(2), forms.sum(2, 3, 4)], [0, 0, 14]); has(forms.mix(1, "red"), "Named")

# case: rest_in_constructors_and_methods
t = forms.Text("a", "b"); eq(t.add(), 2); eq(t.add("c", "d"), 4); eq(t.words, ["a", "b", "c", "d"])

# case: rest_takes_many
eq(forms.join("", "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o", "p", "q", "r", "s", "t"), "abcdefghijklmnopqrst")
eq(text.add("a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o", "p", "q", "r", "s", "t"), 20); eq(text.words[1], "b")

# case: rest_errors_name_the_argument
with fails(TypeError, "join: parts[1]: expected string"): forms.join("-", "a", 2)
with fails("join: parts[0]: expected string"): forms.join("-", ["a"])
with fails("expected at least 1 argument, got 0", "@rest sequence<string> parts"): forms.join()
with fails("sum: values: expected at most 3 arguments, got 4"): forms.sum(1, 1, 2, 3, 4)
with fails("Text.add: words[1]"): text.add("a", None)
eq(text.add(), 0)
eq([forms.join(separator="-"), forms.sum(scale=2)], ["", 0])
with fails(TypeError, "`parts` takes positional arguments only"): forms.join("-", parts=["a"])
with fails(TypeError, "`separator` is given twice"): forms.join("-", "a", "b", separator="+")

# case: strings_need_not_be_names
eq(forms.Pin().anchor, "top-left"); eq(forms.Pin("2d").anchor, "2d")
