//! Search paths, the game's own files, precompiled scripts and parameter files.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::rc::Rc;

use super::playground::game::{Item, Vec2};
use yaga::{ErrorKind, Language, Result};

use super::files::{Folder, answer_of, answering, call, importing};
use super::stage::{Stage, drivers, fails};

drivers![
    search_path_in_order,
    modules_in_folders,
    a_module_runs_once,
    file_source,
    failing_file_source,
    modules_in_any_encoding,
    names_stay_inside,
    error_in_a_module,
    native_module_comes_first,
    precompiled,
    precompiled_and_unfit,
    parameters,
    parameters_that_do_not_fit,
];

fn search_path_in_order(vm: Stage) -> Result<()> {
    let folder = Folder::new(&vm)?;
    vm.set_search_path(["mod", "base"].map(|it| folder.path.join(it)));
    for stem in ["mod/orcs", "base/orcs", "base/elves"] {
        folder.write(stem, answering(&vm, &format!("\"{stem}\"")))?;
    }
    // The mod's file wins even for an importer that is beside the other.
    folder.write("base/main", importing(&vm, "orcs"))?;
    vm.run_file(folder.name("main"))?;
    let answer = vm.pick("lib.answer()", "lib.answer()", "lib::answer()");
    assert_eq!(vm.eval::<String>(answer)?, "mod/orcs");
    assert_eq!(answer_of(&vm, "elves")?, "base/elves");
    fails(answer_of(&vm, "dwarves"), &["dwarves"]);
    fails(vm.load("dwarves"), &["dwarves", "mod", "base"]);
    Ok(())
}

fn modules_in_folders(vm: Stage) -> Result<()> {
    let folder = Folder::searched(&vm)?;
    folder.write("ai/deep/patrol", answering(&vm, "\"patrol\""))?;
    let index = vm.pick("items/init", "items/__init__", "items");
    folder.write(index, answering(&vm, "\"items\""))?;
    assert_eq!(answer_of(&vm, "ai/deep/patrol")?, "patrol");
    assert_eq!(answer_of(&vm, "items")?, "items");
    Ok(())
}

fn a_module_runs_once(vm: Stage) -> Result<()> {
    let folder = Folder::searched(&vm)?;
    let text = vm.pick(
        "kept = Entity('x')",
        "import game\nkept = game.Entity('x')",
        "export let kept = game::Entity(\"x\");",
    );
    folder.write("once", text)?;
    let user = importing(&vm, "once") + vm.pick("return kept", "lib.kept", "lib::kept");
    let file = folder.write("user", user)?;
    let kept = || {
        vm.load(&file)?
            .result::<yaga::Handle<super::playground::game::Entity>>()
    };
    assert_eq!(kept()?, kept()?);
    Ok(())
}

fn file_source(vm: Stage) -> Result<()> {
    let folder = Folder::new(&vm)?;
    let answer = vm.pick("return lib.answer()", "lib.answer()", "lib::answer()");
    let files = [
        ("scripts/main", importing(&vm, "util")),
        ("scripts/util", answering(&vm, "\"util\"")),
        ("scripts/ai/__init__", String::new()),
        ("scripts/ai/patrol", answering(&vm, "\"patrol\"")),
        ("scripts/doors/door", importing(&vm, "ai/patrol") + answer),
    ];
    let pak = HashMap::from(files.map(|(stem, text)| (folder.name(stem), text)));
    vm.set_search_path(["./scripts/"]);
    vm.set_file_source(move |path| {
        Ok(pak.get(path).ok_or(io::ErrorKind::NotFound)?.clone().into())
    });
    vm.run_file(folder.name("main"))?;
    assert_eq!(answer_of(&vm, "util")?, "util");
    let door = vm.load(folder.name("doors/door"))?;
    assert_eq!(door.result::<String>()?, "patrol");
    fails(vm.run_file(folder.write("on_disk", "")?), &["no such file"]);
    Ok(())
}

fn failing_file_source(vm: Stage) -> Result<()> {
    vm.set_file_source(|path| match path.contains("orcs") {
        true => Err(io::Error::other("the archive is cut short")),
        false => Err(io::ErrorKind::NotFound.into()),
    });
    fails(vm.load("orcs"), &["orcs", "cut short"]);
    fails(answer_of(&vm, "orcs"), &["orcs", "cut short"]);
    Ok(())
}

fn modules_in_any_encoding(vm: Stage) -> Result<()> {
    let (folder, text) = (Folder::searched(&vm)?, answering(&vm, "\"café\""));
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let units = || marked.encode_utf16();
    let encodings: [(_, Vec<u8>); 4] = [
        ("marked", marked.clone().into()),
        ("little", units().flat_map(u16::to_le_bytes).collect()),
        ("big", units().flat_map(u16::to_be_bytes).collect()),
        ("returns", text.replace('\n', "\r").into()),
    ];
    for (name, bytes) in encodings {
        folder.write(name, bytes)?;
        assert_eq!(answer_of(&vm, name)?, "café", "{name}");
    }
    Ok(())
}

fn names_stay_inside(vm: Stage) -> Result<()> {
    let folder = Folder::new(&vm)?;
    let secret = folder.write("secret", answering(&vm, "\"secret\""))?;
    folder.write("inside/sub/other", "")?;
    vm.set_search_path([folder.path.join("inside")]);
    let absolute = secret.with_extension("").display().to_string();
    let names = [
        "../secret",
        "sub/../../secret",
        "..\\secret",
        "..",
        "",
        &absolute,
    ];
    let import = vm.pick("require(name)", "__import__(name)", "import name as it;");
    let refuses_all = || {
        names.iter().try_for_each(|&name| {
            vm.set("name", name.to_owned())?;
            fails(vm.run(import), &[]);
            Ok::<_, yaga::Error>(())
        })
    };
    refuses_all()?;
    let asked = Rc::new(RefCell::new(Vec::new()));
    let log = Rc::clone(&asked);
    vm.set_file_source(move |path| {
        log.borrow_mut().push(path.to_owned());
        Err(io::ErrorKind::NotFound.into())
    });
    refuses_all()?;
    assert!(!asked.take().iter().any(|it| it.contains("secret")));
    Ok(())
}

fn error_in_a_module(vm: Stage) -> Result<()> {
    let folder = Folder::searched(&vm)?;
    let file = folder.write("broken", "\nx = = 1")?;
    let error = fails(answer_of(&vm, "broken"), &[]);
    assert_eq!((error.file(), error.line()), (file.to_str(), Some(2)));
    folder.write("broken", "\n\nabsent();")?;
    let error = fails(answer_of(&vm, "broken"), &["absent"]);
    assert_eq!((error.file(), error.line()), (file.to_str(), Some(3)));
    folder.write("broken", answering(&vm, "\"mended\""))?;
    assert_eq!(answer_of(&vm, "broken")?, "mended");
    Ok(())
}

fn native_module_comes_first(vm: Stage) -> Result<()> {
    let (language, folder) = (vm.language(), Folder::new(&vm)?);
    let text = vm.pick(
        "return { subber = function(a, b) return 0 end }",
        "def subber(a, b): return 0",
        "fn subber(a, b) { 0 }",
    );
    folder.write("game", text)?;
    let subber = vm.pick(
        "return lib.subber(5, 3)",
        "lib.subber(5, 3)",
        "lib::subber(5, 3)",
    );
    let caller = folder.write("caller", importing(&vm, "game") + subber)?;
    assert_eq!(vm.load(&caller)?.result::<i32>()?, 2);
    drop(vm);

    let bare = yaga::Vm::new(language)?;
    assert_eq!(bare.load(&caller)?.result::<i32>()?, 0);
    super::playground::install(&bare)?;
    assert_eq!(bare.load(&caller)?.result::<i32>()?, 2);
    Ok(())
}

fn precompiled(vm: Stage) -> Result<()> {
    let folder = Folder::searched(&vm)?;
    folder.write("util", answering(&vm, "\"util\""))?;
    if vm.language() == Language::Rhai {
        fails(vm.precompile("util.rhai"), &["Rhai", "syntax trees"]);
        return Ok(());
    }
    let text = vm.pick(
        "count = 0 -- a remark\nfunction bump() count = count + 1; return count end\nfunction fail() e.hp = 'x' end\nreturn 7",
        "count = 0 # a remark\ndef bump(): global count; count += 1; return count\ndef fail(): e.hp = 'x'\n7",
        "",
    );
    folder.write("door", text)?;
    for stem in ["util", "door"] {
        let bytes = vm.precompile(folder.name(stem))?;
        assert!(!bytes.windows(6).any(|it| it == b"remark"));
        folder.write(stem, bytes)?;
    }
    let door = folder.name("door");
    fails(vm.load(&door), &["door", "allow_precompiled"]);
    fails(answer_of(&vm, "util"), &["allow_precompiled"]);

    vm.allow_precompiled();
    assert_eq!(answer_of(&vm, "util")?, "util");
    let (first, second) = (vm.load(&door)?, vm.load(&door)?);
    assert_eq!((call(&first, "bump")?, call(&first, "bump")?), (1, 2));
    assert_eq!((call(&second, "bump")?, second.result()?), (1, 7));
    assert_eq!(fails(call::<()>(&first, "fail"), &[&door]).line(), Some(3));
    vm.run_file(&door)?;
    assert_eq!(vm.eval::<i32>("bump()")?, 1);
    if vm.language() == Language::Lua {
        vm.run("local f, why = load(string.dump(bump)); eq(f, nil); has(why, 'binary')")?;
    }
    Ok(())
}

fn precompiled_and_unfit(vm: Stage) -> Result<()> {
    let folder = Folder::new(&vm)?;
    vm.allow_precompiled();
    let run = |bytes: &[u8]| vm.run_file(folder.write("unfit", bytes)?);
    let rest = b"Lua 4.0 (format 1)\nbytecode";
    let other = [b"\x1bYaga", &crc32fast::hash(rest).to_le_bytes()[..], rest].concat();
    let own = vm.language().to_string();
    fails(
        run(&other),
        &["unfit", "for Lua 4.0", &format!("this is {own}")],
    );
    for foreign in [&b"\x1bLuaT\0"[..], b"\xa7\r\r\n\0\0\0\0"] {
        fails(run(foreign), &["unfit", "Vm::precompile"]);
    }
    if vm.language() == Language::Rhai {
        return Ok(());
    }
    let error = fails(vm.precompile(folder.write("bad", "\nx = = 1")?), &[":2"]);
    assert_eq!(error.kind(), ErrorKind::Syntax);
    let good = vm.precompile(folder.write("good", "x = 1")?)?;
    for at in 1..good.len() {
        let mut flipped = good.clone();
        flipped[at] ^= 0x10;
        fails(run(&flipped), &["unfit", "damaged"]);
        fails(run(&good[..at]), &["unfit", "damaged"]);
    }
    run(&good)
}

fn parameters(vm: Stage) -> Result<()> {
    let folder = Folder::new(&vm)?;
    let text = vm.pick(
        "local base = 2\n_spare = 1\nfunction twice(n) return n * 2 end\nname = 'key'\ncount = twice(base)",
        "import game\nfrom math import pi\n_base = 2\ndef twice(n): return n * 2\nname = 'key'\ncount = twice(_base)",
        "const _base = 2;\nfn twice(n) { n * 2 }\nlet name = \"key\";\nconst count = twice(_base);",
    );
    let item: Item = vm.read_parameters(folder.write("item", text)?)?;
    assert_eq!((&*item.name, item.count, item.tags.len()), ("key", 4, 0));
    assert_eq!(vm.get::<Option<i32>>("count")?, None);
    assert_eq!(
        vm.read_parameters::<Item>(folder.write("item", "")?)?.count,
        1
    );
    let text = vm.pick("return { y = 2 }", "{'y': 2}", "#{ y: 2 }");
    let read: Vec2 = vm.read_parameters(folder.write("vector", text)?)?;
    assert_eq!(read, Vec2 { x: 0.0, y: 2.0 });
    Ok(())
}

fn parameters_that_do_not_fit(vm: Stage) -> Result<()> {
    let folder = Folder::new(&vm)?;
    let tags = vm.pick("tags = {'a', 5}", "tags = ['a', 5]", "tags = [\"a\", 5]");
    let cases = [
        ("count = 300", ["count", "300"]),
        ("name = 5", ["name", "expected string"]),
        ("cuont = 1", ["cuont", "did you mean `count`"]),
        (tags, [vm.pick("tags[2]", "tags[1]", "tags[1]"), "string"]),
    ];
    for (line, parts) in cases {
        let file = folder.write("item", format!("{}{line};", vm.pick("", "", "let ")))?;
        let error = fails(vm.read_parameters::<Item>(&file), &parts);
        assert_eq!(error.file(), file.to_str());
    }
    Ok(())
}
