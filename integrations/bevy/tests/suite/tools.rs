//! The canonical IDL, stubs, the debugger and the profiler.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use yaga_bevy::prelude::*;

use crate::game::{Game, LANGUAGES};
use crate::reflection::{Kit, Mana, Sprite};

#[test]
fn stubs_are_written_for_all_that_is_registered() {
    // `tests/run` gives the folder to mypy and lua-language-server.
    let temporary = tempfile::tempdir().unwrap();
    let folder = std::env::var_os("STUBS").map_or_else(|| temporary.path().to_owned(), Into::into);
    let mut game = Game::with(YagaPlugin::default().stubs(&folder), false);
    game.app
        .script_component::<Kit>()
        .script_component::<Sprite>()
        .script_component::<Mana>()
        .script_module(yaga::module!("own"));
    game.app
        .register_type::<bevy_transform::components::GlobalTransform>()
        .script_registered_types();
    game.run(1);
    for (file, line) in [
        ("bevy.lua", "---@field kit bevy.Kit"),
        ("bevy.pyi", "    target: Entity\n"),
        ("own.d.rhai", "fn summon("),
    ] {
        assert!(
            std::fs::read_to_string(folder.join(file))
                .unwrap()
                .contains(line),
            "{file}"
        );
    }
    let api = game.world().script_api();
    for line in [
        "@computed Mana mana;",
        "attribute Score score;",
        "map<Slot, Item> worn;",
        "int16_t grid[2][2];",
        "Go(glam::Vec2 value),",
    ] {
        assert!(api.contains(line), "no `{line}` in {api}");
    }
}

#[test]
fn an_editor_sees_each_vm() {
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let mut game = Game::with(YagaPlugin::default().debugger(port), false);
    game.app.add_mods("mods", crate::mods::patient());
    game.write("mods/pets/main.lua", "");
    LANGUAGES
        .iter()
        .for_each(|it| _ = game.spawn(&format!("a.{it}"), "", ()));
    game.run(1);

    let mut editor = TcpStream::connect(("127.0.0.1", port)).unwrap();
    editor
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    for command in ["initialize", "attach", "configurationDone", "threads"] {
        let request =
            format!(r#"{{"seq":1,"type":"request","command":"{command}","arguments":{{}}}}"#);
        write!(editor, "Content-Length: {}\r\n\r\n{request}", request.len()).unwrap();
    }
    let mut editor = BufReader::new(editor);
    let mut messages = std::iter::repeat_with(|| {
        let mut head = String::new();
        (0..2).for_each(|_| _ = editor.read_line(&mut head).unwrap());
        let mut body = vec![
            0;
            head.trim_start_matches("Content-Length:")
                .trim()
                .parse()
                .unwrap()
        ];
        editor.read_exact(&mut body).unwrap();
        String::from_utf8(body).unwrap()
    });
    let threads = messages.find(|it| it.contains(r#""threads":"#)).unwrap();
    assert!(
        ["\"Lua\"", "\"Python\"", "\"Rhai\"", "mods/pets (Lua)"]
            .iter()
            .all(|it| threads.contains(it)),
        "{threads}"
    );
}

#[test]
fn the_profiler_writes_its_file() {
    let (folder, started) = (tempfile::tempdir().unwrap(), Instant::now());
    let file = folder.path().join("profile.json");
    // A busy machine may give the sampler no turn in one try.
    while !std::fs::read_to_string(&file).is_ok_and(|it| it.contains("busy.lua")) {
        assert!(started.elapsed() < Duration::from_secs(60));
        let mut game = Game::with(YagaPlugin::default().profiler(&file), false);
        game.spawn(
            "busy.lua",
            "function on_update() for _ = 1, 2e6 do end end",
            (),
        );
        game.run(5);
    }
}
