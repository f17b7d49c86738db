"""A large API, and its plain Rust. Every binding exposes these types and bodies."""

import random
from dataclasses import dataclass

METHODS = 25


@dataclass(frozen=True)
class Type:
    idl: str
    rust: str
    # Rust that turns the parameter `$` into an i64, or the i64 `n` into a result.
    code: str


@dataclass(frozen=True)
class Method:
    name: str
    mutates: bool
    params: dict[str, Type]
    result: Type | None
    # Keeps the optimiser from merging two methods.
    salt: int


@dataclass(frozen=True)
class Class:
    name: str
    methods: list[Method]


INT = Type("int32_t", "i32", "i64::from($)")
INT_RESULT = Type("int32_t", "i32", "n as i32")
OBJECT = Type("", "", "$.state")

# Each with its share, in percent.
ARITIES = {0: 25, 1: 38, 2: 22, 3: 10, 4: 5}
PARAMS = {
    INT: 22,
    Type("uint32_t", "u32", "i64::from($)"): 8,
    Type("float", "f32", "$ as i64"): 20,
    Type("double", "f64", "$ as i64"): 5,
    Type("bool", "bool", "i64::from($)"): 10,
    Type("string", "&str", "$.len() as i64"): 12,
    Type("Vec2", "Vec2", "($.x + $.y) as i64"): 9,
    OBJECT: 8,
    Type("sequence<float>", "Vec<f32>", "$.len() as i64"): 3,
    Type("optional<int32_t>", "Option<i32>", "i64::from($.unwrap_or(1))"): 3,
}
RESULTS = {
    None: 36,
    INT_RESULT: 15,
    Type("float", "f32", "n as f32"): 14,
    Type("bool", "bool", "n > 0"): 14,
    Type("string", "String", "n.to_string()"): 7,
    Type("Vec2", "Vec2", "Vec2 { x: n as f32, y: 1.0 }"): 7,
    Type("sequence<int32_t>", "Vec<i32>", "vec![n as i32]"): 3,
    Type("optional<int32_t>", "Option<i32>", "i32::try_from(n).ok()"): 4,
}


def classes(count: int) -> list[Class]:
    """Signatures are drawn one by one, so that classes do not repeat each other."""
    draw = random.Random(1)

    def param(index: int) -> Type:
        [drawn] = draw.choices(list(PARAMS), list(PARAMS.values()))
        other = f"Class{draw.randrange(index + 1)}"
        return Type(other, f"&{other}", OBJECT.code) if drawn is OBJECT else drawn

    def method(index: int, number: int) -> Method:
        salt = index * METHODS + number
        if number == 0:
            return Method("method0", True, {"a0": INT}, INT_RESULT, salt)
        [arity] = draw.choices(list(ARITIES), list(ARITIES.values()))
        [result] = draw.choices(list(RESULTS), list(RESULTS.values()))
        params = {f"a{at}": param(index) for at in range(arity)}
        mutates = result is None or draw.random() < 0.2
        return Method(f"method{number}", mutates, params, result, salt)

    return [
        Class(f"Class{index}", [method(index, number) for number in range(METHODS)])
        for index in range(count)
    ]


def probe(api: list[Class]) -> tuple[str, int]:
    """The class on which every program calls `method0(7)`, and the right answer."""
    return api[-1].name, 7 + api[-1].methods[0].salt


def rust_method(method: Method) -> str:
    params = [f"{name}: {it.rust}" for name, it in method.params.items()]
    terms = [it.code.replace("$", name) for name, it in method.params.items()]
    this = "&mut self" if method.mutates else "&self"
    arrow = f" -> {method.result.rust}" if method.result else ""
    lines = [
        f"    pub fn {method.name}({', '.join([this, *params])}){arrow} {{",
        f"        let n = {' + '.join(['self.state', str(method.salt), *terms])};",
    ]
    if method.mutates:
        lines.append("        self.state = n;")
    if method.result:
        lines.append(f"        {method.result.code}")
    return "\n".join([*lines, "    }\n"])


def rust(
    api: list[Class], on_struct: str = "", on_impl: str = "", on_new: str = ""
) -> str:
    """The classes, with whatever attributes a binding puts on them."""
    return "".join(
        f"""
{on_struct}
pub struct {it.name} {{
    state: i64,
}}

{on_impl}
impl {it.name} {{
    {on_new}
    pub fn new() -> Self {{
        Self {{ state: 0 }}
    }}
{"".join(map(rust_method, it.methods))}}}
"""
        for it in api
    )
