//! `Vm`: running scripts, and reaching their globals.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use super::playground::game::{Entity, Team, Vec2};
use yaga::{ErrorKind, Handle, Object, Result, Value, Vm};

use super::stage::{Stage, drivers, fails};

drivers![
    globals,
    missing_global,
    global_of_the_wrong_type,
    function,
    several_results,
    syntax_error,
    runtime_error,
    file_encodings,
    exit_handlers_run_at_the_close,
    heavy_garbage_is_collected_soon,
    waiting_tasks_share_no_traceback,
    recursion_through_the_library_is_an_error,
    a_native_call_sets_a_variable,
    encodings_are_never_guessed,
    line_ends_keep_line_numbers,
    missing_file,
    sibling_file,
    installing_twice,
    fresh_state,
    value_nested_too_deeply,
];

/// Writes a script into a folder whose name has a space.
pub fn write(vm: &Vm, stem: &str, source: impl AsRef<[u8]>) -> Result<PathBuf> {
    // The same case may be running against the other playground.
    let api = super::API.prefix.trim_end_matches(':');
    let folder = crate::scratch()?.join(api).join("my scripts");
    fs::create_dir_all(&folder)?;
    let file = folder.join(stem).with_extension(vm.language().extension());
    fs::write(&file, source)?;
    Ok(file)
}

fn globals(vm: Stage) -> Result<()> {
    fn round_trip<T: Clone + PartialEq + std::fmt::Debug + 'static>(
        vm: &Stage,
        value: T,
    ) -> Result<()> {
        vm.set("given", value.clone())?;
        assert_eq!(vm.eval::<T>("given")?, value);
        Ok(())
    }
    round_trip(&vm, true)?;
    round_trip(&vm, u64::MAX)?;
    round_trip(&vm, 2.5_f32)?;
    round_trip(&vm, "é".to_owned())?;
    round_trip(&vm, vec![0_u8, 255])?;
    round_trip(&vm, Some(Team::Red))?;
    round_trip(&vm, vec![Vec2 { x: 1.0, y: 2.0 }])?;
    round_trip(&vm, BTreeMap::from([("a".to_owned(), 1)]))?;
    round_trip(
        &vm,
        Value::List(vec![Value::Int(1), Value::String("a".into())]),
    )?;
    round_trip(&vm, Handle::new(Entity::new("elf", 0.0, 0.0)))
}

fn missing_global(vm: Stage) -> Result<()> {
    assert_eq!(
        fails(vm.get::<i32>("absent"), &["absent"]).kind(),
        ErrorKind::Member
    );
    fails(vm.function::<(), ()>("absent"), &["absent"]);
    assert_eq!(vm.get::<Option<i32>>("absent")?, None);
    assert!(vm.get::<Object>("absent")?.is_nil());
    Ok(())
}

fn global_of_the_wrong_type(vm: Stage) -> Result<()> {
    vm.set("mass", 300)?;
    assert_eq!(
        fails(vm.get::<String>("mass"), &["mass", "expected string"]).kind(),
        ErrorKind::Type
    );
    assert_eq!(
        fails(vm.get::<u8>("mass"), &["mass", "300"]).kind(),
        ErrorKind::Range
    );
    fails(vm.function::<(), ()>("mass"), &["mass", "function"]);
    fails(
        vm.get::<std::fs::File>("mass"),
        &["File", "no script binding"],
    );
    fails(vm.get::<Entity>("e"), &["Handle"]);
    Ok(())
}

fn several_results(vm: Stage) -> Result<()> {
    vm.run(vm.pick(
        "function split(n) return n, 'left', e end function lone() return 1 end",
        "def split(n): return n, 'left', e\ndef lone(): return 1",
        "let kept = e; let split = |n| [n, \"left\", kept]; fn lone() { 1 }",
    ))?;
    let split = vm.function::<(i32,), ()>("split")?;
    let typed = split.clone().returning::<(u8, String, Handle<Entity>)>()?;
    assert_eq!(typed.clone().call((7,))?, (7, "left".into(), vm.entity()?));
    fails(typed.call((300,)), &["split", "result 1", "300"]);
    fails(
        split.clone().returning::<(u8, u8, Object)>()?.call((7,)),
        &["result 2", "uint8_t"],
    );
    fails(
        split.returning::<(u8, fs::File)>(),
        &["File", "no script binding"],
    );
    let lone = vm.function("lone")?.returning::<(u8, u8)>()?;
    fails(
        lone.call(()),
        &["lone", vm.pick("result 2", "2 results", "2 results")],
    );
    fails(
        vm.function::<(), (u8, u8)>("lone"),
        &["`Function::returning`"],
    );
    Ok(())
}

fn function(vm: Stage) -> Result<()> {
    vm.run(vm.pick(
        "function adder(a, b) return a + b end",
        "def adder(a, b): return a + b",
        "fn adder(a, b) { a + b }",
    ))?;
    let adder = vm.function::<(i32, i32), i32>("adder")?;
    assert_eq!((adder.call((5, 6))?, adder.call((1, 2))?), (11, 3));
    fails(
        adder.call((i32::MAX, 1)),
        &["adder", "result", "2147483648"],
    );

    let one = Vec2 { x: 1.0, y: 1.0 };
    assert_eq!(
        vm.function::<_, Vec2>("adder")?.call((one, one))?,
        one * 2.0
    );
    vm.function::<(i32, i32), ()>("adder")?.call((1, 2))
}

/// Two good lines, and then `third`.
fn third_line(vm: &Stage, third: &str) -> String {
    let declare = vm.pick("", "", "let ");
    format!("{declare}a = 1;\n{declare}b = 2;\n{third}\n")
}

fn syntax_error(vm: Stage) -> Result<()> {
    let file = write(&vm, "syntax_error", third_line(&vm, "a = = 3;"))?;
    let error = fails(vm.run_file(&file), &["syntax_error", ":3"]);
    assert_eq!(
        (error.kind(), error.file(), error.line()),
        (ErrorKind::Syntax, file.to_str(), Some(3))
    );
    assert_eq!(vm.get::<Option<i32>>("a")?, None);
    Ok(())
}

fn runtime_error(vm: Stage) -> Result<()> {
    let error = fails(
        vm.run(&third_line(&vm, "e.hp = \"x\";")),
        &["Entity.hp", "expected int32_t"],
    );
    assert_eq!(error.line(), Some(3), "{error:#}");
    assert_eq!(vm.get::<i32>("b")?, 2);
    Ok(())
}

fn file_encodings(vm: Stage) -> Result<()> {
    let source = format!(
        "{} naïve\r\n{}word = \"café\";\r\n",
        vm.pick("--", "#", "//"),
        vm.pick("", "", "let ")
    );
    let marked = format!("\u{feff}{source}");
    let encodings: [(_, Vec<u8>); 5] = [
        ("utf8", source.clone().into()),
        ("utf8_bom", marked.clone().into()),
        (
            "utf16_le",
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ),
        (
            "utf16_be",
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ),
        ("cr", source.replace('\n', "").into()),
    ];
    for (name, bytes) in encodings {
        vm.run_file(write(&vm, name, bytes)?)?;
        assert_eq!(vm.get::<String>("word")?, "café", "{name}");
        vm.forget("word")?;
    }
    Ok(())
}

fn encodings_are_never_guessed(vm: Stage) -> Result<()> {
    let lines = vm.pick("\nword = '%'", "\n\nword = '%'", "\nlet word = \"%\";");
    let (before, after) = lines.split_once('%').unwrap();
    let legacy = [before.as_bytes(), b"\xee\xf0\xea", after.as_bytes()].concat();
    let unmarked = vm.run_file(write(&vm, "legacy", &legacy)?);
    match vm.language() {
        yaga::Language::Lua => {
            assert_eq!(unmarked.and_then(|()| vm.eval::<u8>("word:byte()"))?, 0xee)
        }
        _ => assert_eq!(
            fails(unmarked, &["legacy", "UTF-8"]).line(),
            Some(vm.pick(0, 3, 2))
        ),
    }
    if vm.language() == yaga::Language::Python {
        vm.run_file(write(
            &vm,
            "declared",
            [b"# coding: cp1251", &*legacy].concat(),
        )?)?;
        assert_eq!(vm.get::<String>("word")?, "\u{43e}\u{440}\u{43a}");
    }
    let marked = vm.run_file(write(&vm, "damaged", [b"\xef\xbb\xbf", &*legacy].concat())?);
    assert_eq!(
        fails(marked, &["damaged", "not UTF-8"]).line(),
        Some(vm.pick(2, 3, 2))
    );
    let wide: Vec<_> = "x = 1;".encode_utf16().flat_map(u16::to_le_bytes).collect();
    fails(
        vm.run_file(write(&vm, "wide", wide)?),
        &["wide", "UTF-16", "byte order mark"],
    );
    Ok(())
}

fn line_ends_keep_line_numbers(vm: Stage) -> Result<()> {
    for end in ["\n", "\r\n", "\r"] {
        let file = write(
            &vm,
            "line_ends",
            third_line(&vm, "e.hp = 0.5;").replace('\n', end),
        )?;
        let error = fails(vm.run_file(&file), &["hp"]);
        assert_eq!(
            (error.file(), error.line()),
            (file.to_str(), Some(3)),
            "{end:?}"
        );
    }
    Ok(())
}

fn missing_file(vm: Stage) -> Result<()> {
    fails(vm.run_file("no such file"), &["no such file"]);
    fails(Vm::for_path("notes.txt"), &["notes.txt", ".lua"]);
    Ok(())
}

/// The class comes from another file, and its override runs after both have ended.
fn sibling_file(vm: Stage) -> Result<()> {
    let library = vm.pick(
        "local Elf = require('game').Entity:extend('Elf')\nfunction Elf:draw() return 'elf' end\nreturn Elf",
        "import game\nclass Elf(game.Entity):\n    def draw(self): return 'elf'",
        "export let Elf = game::Entity::extend(\"Elf\", #{ draw: || \"elf\" });",
    );
    let user = vm.pick(
        "w:add(require('elves')('x'))",
        "import elves\nw.add(elves.Elf('x'))",
        "import \"elves\" as elves;\nlet Elf = elves::Elf;\nw.add(Elf.create(\"x\"));",
    );
    write(&vm, "elves", library)?;
    vm.run_file(write(&vm, "uses_elves", user)?)?;
    assert_eq!(
        super::playground::game::World::draw_all(&vm.world()?)?,
        ["elf"]
    );
    Ok(())
}

fn installing_twice(vm: Stage) -> Result<()> {
    super::playground::install(&vm)?;
    let check = vm.pick(
        "yaga.is_a(e, require('game').Entity)",
        "isinstance(e, __import__('game').Entity)",
        "yaga::is_a(e, game::Entity)",
    );
    assert!(vm.eval::<bool>(check)?);
    Ok(())
}

/// Nothing of one VM shows in the next, though Python's share a process.
fn fresh_state(vm: Stage) -> Result<()> {
    let language = vm.language();
    let import = vm.pick("require 'game'", "import game", "game::World();");
    let probe = vm.pick("e:shout()", "e.shout()", "e.shout();");
    vm.run(vm.pick(
        "function Entity:shout() end",
        "Entity.shout = lambda self: None",
        "let E = game::Entity; E.shout = || ();",
    ))?;
    vm.run(probe)?;
    drop(vm);

    let bare = Vm::new(language)?;
    assert!(bare.get::<Object>("e")?.is_nil());
    fails(bare.run(import), &["game"]);
    drop(bare);
    fails(Stage::new(language, "")?.run(probe), &["shout"]);
    Ok(())
}

fn value_nested_too_deeply(vm: Stage) -> Result<()> {
    let deep = (0..1000).fold(Value::Nil, |inner, _| Value::List(vec![inner]));
    assert_eq!(
        fails(vm.set("deep", deep), &["deep"]).kind(),
        ErrorKind::Recursion
    );
    Ok(())
}

fn exit_handlers_run_at_the_close(vm: Stage) -> Result<()> {
    let entity = vm.entity()?;
    vm.run(
        "import atexit
atexit.register(lambda: e.heal(e.hp))
atexit.register(e.heal, 2)
atexit.unregister(atexit.register(lambda: e.heal(50)))",
    )?;
    drop(vm);
    assert_eq!(entity.borrow()?.hp, 24);
    Ok(())
}

fn heavy_garbage_is_collected_soon(vm: Stage) -> Result<()> {
    vm.run(
        "local big, most = ('x'):rep(1 << 20), 0
        for _ = 1, 200 do Entity(big); most = math.max(most, live()) end
        assert(most < 20, most)",
    )
}

fn waiting_tasks_share_no_traceback(vm: Stage) -> Result<()> {
    vm.run(
        "import traceback
async def fail():
    await yaga.next_frame()
    raise ValueError
async def watch():
    try: await yaga.wait(failing)
    except ValueError as error: depths.add(len(traceback.extract_tb(error.__traceback__)))
depths, failing = set(), yaga.start(fail)
for _ in range(5): yaga.start(watch)",
    )?;
    (0..3).try_for_each(|_| vm.advance(0.1))?;
    vm.run("eq(len(depths), 1)")
}

fn recursion_through_the_library_is_an_error(stage: Stage) -> Result<()> {
    let language = stage.language();
    let (script, error) = stage.pick(
        (
            "local function down() return (('x'):gsub('.', down)) end down()",
            "overflow",
        ),
        (
            "def down(_): return sorted([0], key=down)\ndown(0)",
            "RecursionError",
        ),
        ("fn down(it) { [0].map(down) } down(0)", "recursion"),
    );
    drop(stage);
    let run = move || _ = fails(yaga::Vm::new(language).unwrap().run(script), &[error]);
    if cfg!(target_family = "wasm") {
        run();
        return Ok(());
    }
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    thread.spawn(run)?.join().unwrap();
    Ok(())
}

fn a_native_call_sets_a_variable(vm: Stage) -> Result<()> {
    let (vm, other) = (
        std::rc::Rc::new(vm),
        super::playground::game::Entity::new("elf", 0.0, 0.0),
    );
    let (inner, other) = (std::rc::Rc::downgrade(&vm), yaga::Handle::new(other));
    let swap = move |_: &_| inner.upgrade().unwrap().set("e", other.clone());
    vm.world()?.borrow_mut()?.on_added = Some(super::playground::game::Listener::new(swap));
    vm.run(vm.pick(
        "w:add(e); eq(e.sprite, 'elf')",
        "w.add(e); eq(e.sprite, 'elf')",
        "w.add(e); eq(e.sprite, \"elf\");",
    ))
}
