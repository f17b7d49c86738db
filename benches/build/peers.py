"""The API by hand, in mlua and in PyO3."""

from api import Class, Method, probe, rust


def mlua_method(method: Method) -> str:
    types, arguments = [], []
    for name, it in method.params.items():
        if it.rust == "&str":
            types.append("LuaBorrowedStr")
            arguments.append(f"&{name}")
        elif it.rust.startswith("&"):
            types.append(f"LuaUserDataRef<{it.idl}>")
            arguments.append(f"&{name}")
        else:
            types.append(it.rust)
            arguments.append(name)
    names, spelled = ", ".join(method.params), ", ".join(types)
    params = f"{names}: {spelled}" if len(types) == 1 else f"({names}): ({spelled})"
    add = "add_method_mut" if method.mutates else "add_method"
    call = f"this.{method.name}({', '.join(arguments)})"
    return f'        methods.{add}("{method.name}", |_, this, {params}| Ok({call}));\n'


def mlua(api: list[Class]) -> dict[str, str]:
    impls = "".join(
        f"""
impl LuaUserData for {it.name} {{
    fn add_methods<M: LuaUserDataMethods<Self>>(methods: &mut M) {{
{"".join(map(mlua_method, it.methods))}    }}
}}
"""
        for it in api
    )
    constructors = "".join(
        f'    game.set("{it.name}", lua.create_function(|_, ()| Ok({it.name}::new()))?)?;\n'
        for it in api
    )
    source = f"""use mlua::prelude::*;

#[derive(Clone, Copy)]
pub struct Vec2 {{
    x: f32,
    y: f32,
}}

impl FromLua for Vec2 {{
    fn from_lua(value: LuaValue, lua: &Lua) -> LuaResult<Self> {{
        Ok(*LuaUserDataRef::<Self>::from_lua(value, lua)?)
    }}
}}

impl LuaUserData for Vec2 {{
    fn add_fields<F: LuaUserDataFields<Self>>(fields: &mut F) {{
        fields.add_field_method_get("x", |_, this| Ok(this.x));
        fields.add_field_method_get("y", |_, this| Ok(this.y));
        fields.add_field_method_set("x", |_, this, x| Ok(this.x = x));
        fields.add_field_method_set("y", |_, this, y| Ok(this.y = y));
    }}
}}
{rust(api)}{impls}
fn main() -> LuaResult<()> {{
    let lua = Lua::new();
    let game = lua.create_table()?;
    game.set("Vec2", lua.create_function(|_, (x, y)| Ok(Vec2 {{ x, y }}))?)?;
{constructors}    lua.globals().set("game", game)?;
    let answer: i32 = lua.load("game.{probe(api)[0]}():method0(7)").eval()?;
    println!("{{answer}}");
    Ok(())
}}
"""
    return {"src/main.rs": source}


def pyo3(api: list[Class]) -> dict[str, str]:
    source = f"""use pyo3::prelude::*;

#[pyclass(get_all, set_all, from_py_object)]
#[derive(Clone, Copy)]
pub struct Vec2 {{
    x: f32,
    y: f32,
}}

#[pymethods]
impl Vec2 {{
    #[new]
    fn new(x: f32, y: f32) -> Self {{
        Self {{ x, y }}
    }}
}}
{rust(api, "#[pyclass]", "#[pymethods]", "#[new]")}
#[pymodule]
mod game {{
    #[pymodule_export]
    use super::{{Vec2, {", ".join(it.name for it in api)}}};
}}

fn main() -> PyResult<()> {{
    pyo3::append_to_inittab!(game);
    Python::initialize();
    Python::attach(|py| {{
        let code = c"__import__('game').{probe(api)[0]}().method0(7)";
        println!("{{}}", py.eval(code, None, None)?);
        Ok(())
    }})
}}
"""
    build = "fn main() {\n    pyo3_build_config::add_libpython_rpath_link_args();\n}\n"
    return {"src/main.rs": source, "build.rs": build}
