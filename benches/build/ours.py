"""The API through yagagen."""

from api import Class, Method, probe, rust

SCRIPTS = {
    "lua": 'answer = require("game").{}():method0(7)',
    "python": "import game; answer = game.{}().method0(7)",
}


def idl_method(method: Method) -> str:
    result = method.result.idl if method.result else "void"
    params = ", ".join(f"{it.idl} {name}" for name, it in method.params.items())
    const = "" if method.mutates else " const"
    return f"        {result} {method.name}({params}){const};\n"


def main(api: list[Class], language: str, module: str) -> str:
    return f"""
fn main() -> yaga::Result<()> {{
    let vm = yaga::Vm::{language}()?;
    vm.install({module})?;
    vm.run(r#"{SCRIPTS[language].format(probe(api)[0])}"#)?;
    println!("{{}}", vm.get::<i32>("answer")?);
    Ok(())
}}
"""


def attributes(api: list[Class], language: str) -> dict[str, str]:
    export = "#[yaga::script_export]"
    vec2 = """#[yaga::script_export(value)]
#[derive(Clone, Copy, Default)]
pub struct Vec2 {
    pub x: f32,
    pub y: f32,
}
"""
    classes = rust(api, '#[yaga::script_export(module = "game")]', export)
    start = main(api, language, 'yaga::module!("game")')
    return {"src/main.rs": vec2 + classes + start}


def idl(api: list[Class], language: str) -> dict[str, str]:
    classes = "".join(
        f"    class {it.name} {{\n        {it.name}();\n"
        f"{''.join(map(idl_method, it.methods))}    }};\n"
        for it in api
    )
    vec2 = "    struct Vec2 { float x; float y; };\n"
    source = 'yaga::include_bindings!("game");\n' + rust(api)
    return {
        "game.idl": f"module game {{\n{vec2}{classes}}};\n",
        "build.rs": 'fn main() {\n    yagagen::Builder::new().file("game.idl").build();\n}\n',
        "src/main.rs": source + main(api, language, "module()"),
    }
