//! What a reload keeps, applies and lists. Versions are marked as in `reload.rs`.

use std::path::PathBuf;

use yaga::{Handle, Language, Reloaded, Result, Script, Value};

use super::dialect::translate;
use super::files::{Folder, call};
use super::playground::game::{Entity, Team, Vec2, World};
use super::reload::version;
use super::stage::{Stage, drivers};

drivers![
    a_new_line_gets_the_live_object,
    unedited_statements_do_not_run_again,
    an_edited_call_runs_and_is_listed,
    a_default_argument_is_the_live_container,
    what_was_one_stays_one,
    an_alias_can_point_elsewhere,
    structs_and_enums_are_data,
    a_large_map_takes_an_edit,
    a_conflict_is_listed,
    a_field_of_an_object_takes_an_edit,
    a_mark_stays_with_its_record,
    equal_records_cannot_be_told_apart,
    a_stored_function_gets_new_code,
    a_closure_keeps_its_count,
    a_closure_that_needs_more_is_listed,
    a_waiting_call_is_listed,
    lines_follow_the_file,
    what_was_computed_follows,
    importers_follow,
    a_twin_leaves_no_trace,
    a_restarted_task_replaces_the_old,
    a_failure_takes_merged_edits_back,
    parameter_files,
    unusual_top_levels,
];

/// A loaded file, in its first version.
struct Game<'a> {
    vm: &'a Stage,
    folder: Folder,
    text: String,
    script: Script,
}

impl<'a> Game<'a> {
    /// The text is in the dialect.
    fn new(vm: &'a Stage, text: &str) -> Result<Self> {
        let lines = text.lines().map(|line| {
            let (code, only) = line.rsplit_once(" @").unwrap_or((line, "123"));
            format!("{} @{only}\n", translate(vm.language(), code).trim_end())
        });
        Self::native(vm, &lines.collect::<String>())
    }

    fn native(vm: &'a Stage, text: &str) -> Result<Self> {
        vm.on_report(|_| ())?;
        let (folder, text) = (Folder::searched(vm)?, text.to_owned());
        let script = vm.load(folder.write("edited", version(&text, 1))?)?;
        Ok(Self {
            vm,
            folder,
            text,
            script,
        })
    }

    fn try_version(&self, number: u32) -> Result<Reloaded> {
        self.folder.write("edited", version(&self.text, number))?;
        self.vm.reload()
    }

    /// Each listed edit must have this name, and this in its reason.
    #[track_caller]
    fn reload(&self, number: u32, listed: &[(&str, &str)]) -> Result<()> {
        let done = self.try_version(number)?;
        assert!(done.errors.is_empty(), "{:?}", done.errors);
        let got: Vec<_> = done
            .unapplied
            .iter()
            .map(|it| (&*it.name, &*it.reason))
            .collect();
        let fits = got.len() == listed.len()
            && got
                .iter()
                .zip(listed)
                .all(|(a, b)| a.0 == b.0 && a.1.contains(b.1));
        assert!(fits, "{got:?}");
        assert!(
            done.unapplied
                .iter()
                .all(|it| it.file == self.script.path())
        );
        Ok(())
    }

    fn play(&self) -> Result<()> {
        call(&self.script, "play")
    }

    #[track_caller]
    fn sees(&self, want: &str) -> Result<()> {
        assert_eq!(call::<Value>(&self.script, "see")?.to_string(), want);
        Ok(())
    }
}

fn a_new_line_gets_the_live_object(vm: Stage) -> Result<()> {
    let text = "let player = game::Entity(\"p\")\nplayer.hp = 9\nlet follow = player @2";
    let game = Game::new(&vm, text)?;
    let player: Handle<Entity> = game.script.get("player")?;
    player.borrow_mut()?.hp = 3;
    game.reload(2, &[])?;
    assert_eq!(game.script.get::<Handle<Entity>>("follow")?, player);
    assert_eq!((player.borrow()?.hp, Entity::live_count()), (3, 2));
    Ok(())
}

fn unedited_statements_do_not_run_again(vm: Stage) -> Result<()> {
    let game = Game::new(
        &vm,
        "let speed = $V
        local player = game::Entity(\"p\")
        w->add(player)
        for 2: w->add(game::Entity(\"orc\"))
        let squares = [| |]
        for $V: PUSH(squares, i * i)
        def see(): [| speed, squares, LEN(w.entities), w.entities[#0] == player |]",
    )?;
    game.reload(2, &[])?;
    game.reload(3, &[])?;
    game.sees("[3, [1, 4, 9], 3, true]")
}

fn an_edited_call_runs_and_is_listed(vm: Stage) -> Result<()> {
    let text = "let hp = 1 @12\nlet hp = 5 @3\nw->add(game::Entity(\"a\", hp)) @1\nw->add(game::Entity(\"b\", hp)) @23";
    let game = Game::new(&vm, text)?;
    game.reload(2, &[("w.add", "not undone")])?;
    game.reload(3, &[("w.add", "did not run again")])?;
    assert_eq!(
        vm.eval::<u32>(vm.pick("#w.entities", "len(w.entities)", "w.entities.len()"))?,
        2
    );
    Ok(())
}

fn a_default_argument_is_the_live_container(vm: Stage) -> Result<()> {
    let game = Game::native(
        &vm,
        "cache = {'size': $V}
def put(key, into=cache): into[key] = 1 @1
def put(key, value=2, into=cache): into[key] = value @2
def play(): put(str(len(cache)))
def see(): return cache",
    )?;
    game.play()?;
    game.reload(2, &[])?;
    game.play()?;
    game.sees(r#"{"size": 2, "1": 1, "2": 2}"#)
}

fn what_was_one_stays_one(vm: Stage) -> Result<()> {
    let game = Game::new(
        &vm,
        "local cfg = {| speed: $V, audio: {| volume: 1 |}, home: game::Vec2(1, $V) |}
        let audio = cfg[\"audio\"]
        let home = cfg[\"home\"]
        def play(): audio[\"volume\"] = audio[\"volume\"] + 1; home.x = home.x + 1; 0
        def see(): [| cfg[\"speed\"], cfg[\"audio\"][\"volume\"], audio[\"volume\"], cfg[\"home\"] |]",
    )?;
    game.play()?;
    // Rhai's maps are values, so `audio` was a copy all along.
    game.reload(2, &[])?;
    game.play()?;
    game.sees(&format!("[2, {}, 3, Vec2(x=3.0, y=2.0)]", vm.pick(3, 3, 1)))
}

fn an_alias_can_point_elsewhere(vm: Stage) -> Result<()> {
    let game = Game::new(
        &vm,
        "let levels = [| {| size: 1 |}, {| size: 2 |} |]
        def first(): levels[#0]
        let current = first() @1
        let current = levels[#1] @2
        let current = {| size: 3 |} @3
        def see(): [| current[\"size\"], levels[#0][\"size\"], levels[#1][\"size\"] |]",
    )?;
    game.reload(2, &[])?;
    game.sees("[2, 1, 2]")?;
    game.reload(3, &[])?;
    game.sees("[3, 1, 2]")
}

fn structs_and_enums_are_data(vm: Stage) -> Result<()> {
    let game = Game::new(
        &vm,
        "let SPAWN = game::Vec2($V, 1)
        let TEAM = game::Team::Red @1
        let TEAM = game::Team::Blue @2
        let kit = {| at: game::Vec2($V, 0), shape: game::Shape::Circle($V), item: game::Item(\"axe\", $V) |}
        e.kept = SPAWN
        def play(): SPAWN.y = 7; 0
        def see(): [| kit[\"at\"].x, kit[\"shape\"].radius, kit[\"item\"].count, e.kept |]",
    )?;
    game.play()?;
    game.reload(2, &[])?;
    assert_eq!(
        (game.script.get("SPAWN")?, game.script.get("TEAM")?),
        (Vec2 { x: 2.0, y: 7.0 }, Team::Blue)
    );
    game.sees("[2.0, 2.0, 2, Vec2(x=2.0, y=7.0)]")
}

fn a_large_map_takes_an_edit(vm: Stage) -> Result<()> {
    let cell = |at| if at == 40 * 20 + 9 { "$V" } else { "0" };
    let rows = (0..40).map(|y| {
        format!(
            "[| {} |]",
            (0..40)
                .map(|x| cell(40 * y + x))
                .collect::<Vec<_>>()
                .join(", ")
        )
    });
    let hooks = "def play(): map[#20][#8] = 7; map[#3][#3] = 5; 0\ndef see(): [| map[#20][#9], map[#20][#8], map[#3][#3] |]";
    let game = Game::new(
        &vm,
        &format!(
            "let map = [| {} |]\n{hooks}",
            rows.collect::<Vec<_>>().join(", ")
        ),
    )?;
    game.play()?;
    game.reload(2, &[])?;
    game.sees("[2, 7, 5]")
}

fn a_conflict_is_listed(vm: Stage) -> Result<()> {
    let game = Game::new(
        &vm,
        "let score = $V
        let cfg = {| audio: {| volume: $V, pitch: $V |} |}
        let boss = game::Entity(\"boss\", $V)
        let gone = 1 @1
        let used = 1 @1
        def play(): SET score = 50; SET used = 2; cfg[\"audio\"][\"volume\"] = 9; 0
        def see(): [| score, cfg[\"audio\"][\"volume\"], cfg[\"audio\"][\"pitch\"], boss.pos.x, used |]",
    )?;
    game.play()?;
    let changed = "the game has changed it";
    game.reload(
        2,
        &[
            ("used", changed),
            ("score", changed),
            ("cfg.audio.volume", changed),
            ("boss", "keeps its object"),
        ],
    )?;
    assert_eq!(
        (
            game.script.get::<Option<i32>>("gone")?,
            Entity::live_count()
        ),
        (None, 2)
    );
    game.sees("[50, 9, 2, 1.0, 2]")
}

fn a_field_of_an_object_takes_an_edit(vm: Stage) -> Result<()> {
    let game = Game::new(
        &vm,
        "let boss = game::Entity(\"boss\")
        boss.hp = $V
        boss.pos = game::Vec2($V, 0)
        boss.loot = [| $V |]
        def play(): boss.hp = 9; PUSH(boss.loot, 8); 0
        def see(): [| boss.hp, boss.pos.x, boss.loot |]",
    )?;
    game.reload(2, &[])?;
    game.sees("[2, 2.0, [2]]")?;
    game.play()?;
    game.reload(3, &[("boss.hp", "the game has changed it")])?;
    game.sees("[9, 3.0, [3, 8]]")
}

fn a_mark_stays_with_its_record(vm: Stage) -> Result<()> {
    let record = |text| format!("{{| done: 0, run: (| \"{text}\" |) |}}");
    let (new, first, second) = (record("new"), record("first"), record("second"));
    let game = Game::new(
        &vm,
        &format!(
            "let quests = [| {first}, {second} |] @1
            let quests = [| {new}, {first}, {second} |] @2
            def play(): quests[#0][\"done\"] = 1; 0
            def describe(quest): [| quest[\"run\"].call(), quest[\"done\"] |]
            def see(): [| describe(quests[#0]), describe(quests[#1]), LEN(quests) |]"
        ),
    )?;
    game.play()?;
    game.reload(2, &[])?;
    game.sees(r#"[["new", 0], ["first", 1], 3]"#)
}

fn equal_records_cannot_be_told_apart(vm: Stage) -> Result<()> {
    let game = Game::new(
        &vm,
        "let doors = [| {| open: 0 |}, {| open: 0 |} |] @1
        let doors = [| {| open: 0 |}, {| open: 0 |}, {| open: 0 |} |] @2
        def play(): doors[#0][\"open\"] = 1; 0
        def see(): doors",
    )?;
    game.play()?;
    game.reload(2, &[("doors", "cannot tell")])?;
    game.sees(r#"[{"open": 1}, {"open": 0}]"#)
}

fn a_stored_function_gets_new_code(vm: Stage) -> Result<()> {
    let game = Game::native(
        &vm,
        vm.pick(
            "local calls = 0\nlocal function added(who) calls = calls + 1; who.hp = calls * 1$V end\nw.on_added = added",
            "def counter():\n    calls = 0\n    def added(who): nonlocal calls; calls += 1; who.hp = calls * 1$V\n    return added\nw.on_added = counter()",
            "{ let calls = 0; w.on_added = |who| { calls += 1; who.hp = calls * 1$V; }; }\nlet last = 0;",
        ),
    )?;
    let (world, entity) = (vm.world()?, vm.entity()?);
    for number in 1..=3 {
        game.reload(number, &[])?;
        vm.collect()?;
        World::add(&world, &entity)?;
        assert_eq!(entity.borrow()?.hp.cast_unsigned(), number * (10 + number));
    }
    Ok(())
}

fn counters(vm: &Stage, step: &str) -> String {
    let text = vm.pick(
        "function counter(step, unused)\n local n = 0\n return function() n = n + step @1\n return function() n = n + STEP @23\n return n end\nend\n",
        "def counter(step, unused):\n n = 0\n def next():\n  nonlocal n\n  n += step @1\n  n += STEP @23\n  return n\n return next\n",
        "fn counter(step, unused) {\n let n = 0;\n || { n += step; @1\n || { n += STEP; @23\n n } }\n",
    );
    let hooks = "def play(): e.count = counter(5, 1); 0\ndef see(): e.count.call()";
    format!(
        "{}{}",
        text.replace("STEP", step),
        translate(vm.language(), hooks)
    )
}

fn a_closure_keeps_its_count(vm: Stage) -> Result<()> {
    let game = Game::native(&vm, &counters(&vm, "step * $V"))?;
    game.play()?;
    game.sees("5")?;
    game.reload(2, &[])?;
    game.sees("15")?;
    game.reload(3, &[])?;
    game.sees("30")
}

fn a_closure_that_needs_more_is_listed(vm: Stage) -> Result<()> {
    let game = Game::native(&vm, &counters(&vm, "step + unused"))?;
    game.play()?;
    game.reload(
        2,
        &[(
            vm.pick("counter(...)", "next", "counter(...)"),
            "keep their old code",
        )],
    )?;
    game.sees("5")?;
    game.play()?;
    game.sees("6")
}

fn a_waiting_call_is_listed(vm: Stage) -> Result<()> {
    let game = Game::native(
        &vm,
        vm.pick(
            "function step() return $V end\nfunction patrol() while true do yaga.next_frame(); e.hp = step() + $V0 end end",
            "def step(): return $V\nasync def patrol():\n    while True: await yaga.next_frame(); e.hp = step() + $V0",
            "fn step() { $V }\nfn patrol() { loop { yaga::next_frame(); e.hp = step() + $V0; } }",
        ),
    )?;
    game.script.start("patrol", ())?;
    vm.advance(0.1)?;
    game.reload(2, &[("patrol", "running or waiting")])?;
    vm.advance(0.1)?;
    assert_eq!(vm.entity()?.borrow()?.hp, 12);
    Ok(())
}

fn lines_follow_the_file(vm: Stage) -> Result<()> {
    let game = Game::new(
        &vm,
        "// A comment. @2\n// Another. @2\ndef play(): e.hp = \"x\"; 0",
    )?;
    let hook = game.script.function::<(), ()>("play")?.unwrap();
    assert_eq!(hook.call(()).unwrap_err().line(), Some(1));
    game.reload(2, &[])?;
    assert_eq!(hook.call(()).unwrap_err().line(), Some(3));
    Ok(())
}

fn what_was_computed_follows(vm: Stage) -> Result<()> {
    let game = Game::new(
        &vm,
        "local base = 1 @1
        local base = 2 @23
        def scale(x): x * base @12
        def scale(x): x * base * 10 @3
        let costs = [| |]
        def add(x): PUSH(costs, scale(x)); 0
        add(1)
        add(2)
        let total = costs[#0] + costs[#1]
        def see(): [| costs, total |]",
    )?;
    game.reload(2, &[])?;
    game.sees("[[2, 4], 6]")?;
    game.reload(3, &[])?;
    game.sees("[[20, 40], 60]")
}

fn importers_follow(vm: Stage) -> Result<()> {
    let (folder, import) = (Folder::searched(&vm)?, |it| vm.load(it));
    let module = vm.pick(
        "return { speed = $V, home = game.Vec2($V, 0), lives = 3, bonus = function() return $V0 end }",
        "import game\nspeed, home, lives = $V, game.Vec2($V, 0), 3\ndef bonus(): return $V0",
        "export let speed = $V; export let home = game::Vec2($V, 0); export let lives = 3; fn bonus() { $V0 }",
    );
    let user = vm.pick(
        "local tuning = require 'tuning'\nspeed, lives = require('tuning').speed, tuning.lives\nfar = tuning.home.x + speed\nbonus = tuning.bonus()",
        "import tuning\nfrom tuning import speed, lives\nfar = tuning.home.x + speed\nbonus = tuning.bonus()",
        "import \"tuning\" as tuning;\nlet speed = tuning::speed; let lives = tuning::lives;\nlet far = tuning::home.x + speed;\nlet bonus = tuning::bonus();",
    );
    let idle = vm.pick(
        "lives = require('tuning').lives",
        "from tuning import lives",
        "import \"tuning\" as t; let lives = t::lives;",
    );
    let changed = folder.write("tuning", version(module, 1))?;
    let (user, _idle) = (
        import(folder.write("user", user)?)?,
        import(folder.write("idle", idle)?)?,
    );
    user.set("lives", 1)?;
    folder.write("tuning", version(module, 2))?;
    let done = vm.reload()?;
    assert_eq!(
        (done.files, done.unapplied),
        (vec![changed, user.path().to_owned()], vec![])
    );
    assert_eq!(
        (
            user.get("speed")?,
            user.get("far")?,
            user.get("bonus")?,
            user.get("lives")?
        ),
        (2, 4.0, 20, 1)
    );
    if vm.language() == Language::Python {
        let all =
            import(folder.write("all", "from tuning import *\nlives = 9\ndouble = speed * 2")?)?;
        folder.write("tuning", version(module, 3))?;
        vm.reload()?;
        assert_eq!(
            (all.get("speed")?, all.get("double")?, all.get("lives")?),
            (3, 6, 9)
        );
    }
    Ok(())
}

fn a_twin_leaves_no_trace(vm: Stage) -> Result<()> {
    vm.run(&translate(vm.language(), "let everyone = [| |]"))?;
    let game = Game::new(
        &vm,
        "def hire(name): e.last = game::Entity(name); PUSH(everyone, e.last); e.last
        let party = {| size: $V, hero: hire(\"hero\") |}
        def see(): [| party[\"size\"], LEN(everyone), everyone[#0] == party[\"hero\"], e.last == party[\"hero\"] |]",
    )?;
    game.reload(
        2,
        &[("e.last", "keeps its object"), ("party", "not undone")],
    )?;
    vm.collect()?;
    assert_eq!(Entity::live_count(), 2);
    game.sees("[2, 1, true, true]")
}

fn a_restarted_task_replaces_the_old(vm: Stage) -> Result<()> {
    let text = "def tick(amount): e.hp = e.hp + amount; 0\nyaga::every(1, yaga::script(), \"tick\", 1) @12\nyaga::every(1, yaga::script(), \"tick\", 5) @3\nlet unrelated = $V";
    let game = Game::new(&vm, text)?;
    for number in [2, 3] {
        game.reload(number, &[])?;
        vm.advance(1.0)?;
    }
    assert_eq!((vm.entity()?.borrow()?.hp, vm.tasks().left), (16, 1));
    Ok(())
}

fn a_failure_takes_merged_edits_back(vm: Stage) -> Result<()> {
    let game = Game::new(
        &vm,
        "let cfg = {| speed: $V, waves: [| $V |], home: game::Vec2($V, 0) |}
        let gone = 1 @13
        let answer = (| $V |)
        e.hp = \"x\" @2
        def see(): [| cfg[\"speed\"], cfg[\"waves\"], cfg[\"home\"].x, gone, answer.call() |]",
    )?;
    assert_eq!(game.try_version(2)?.errors.len(), 1);
    game.sees("[1, [1], 1.0, 1, 1]")?;
    game.reload(3, &[])?;
    game.sees("[3, [3], 3.0, 1, 3]")
}

fn parameter_files(vm: Stage) -> Result<()> {
    vm.on_report(|_| ())?;
    let folder = Folder::searched(&vm)?;
    let write = |text| folder.write("spawn", translate(vm.language(), text));
    let file: PathBuf = write("let x = 1")?;
    assert_eq!(vm.read_parameters::<Vec2>(&file)?.x, 1.0);
    write("let x = 2")?;
    assert_eq!(vm.reload()?.files, std::slice::from_ref(&file));
    let spawn = vm.watch_parameters::<Vec2>(&file)?;
    write("let z = 3")?;
    assert!(vm.reload()?.errors[0].to_string().contains("`z`"));
    assert_eq!(spawn.get().x, 2.0);
    write("let x = 4")?;
    assert_eq!((vm.reload()?.files, spawn.get().x), (vec![file], 4.0));
    Ok(())
}

/// Files that the runtime cannot simply take statement by statement.
fn unusual_top_levels(vm: Stage) -> Result<()> {
    let locals: String = (1..200).map(|it| format!("local a{it} = $V\n")).collect();
    let full = format!("{locals}x = a199");
    let files = vm.pick(
        vec![
            "do goto set end x = 0 ::set:: x = $V",
            "local a <const>, b <close> = $V, nil\nx = a",
            "local x_ = $V local x_ = x_ x = x_ --[==[ ]] ]==] s = [[\n]] .. '\\'' .. 0x1p-1",
            "x = $V if x then return end x = 0",
            "local _ENV = { env = _ENV }\nenv.x = $V",
            "local t = { f = function() return 0 end, g = function(...) return $V end } x = (t.g)()",
            &full,
        ],
        vec![
            "'''Doc.'''\nfrom __future__ import annotations\n'''Not doc.'''\nx: Missing = $V\nassert __doc__ == 'Doc.'",
            "try:\n    x = $V\nexcept Exception as error:\n    x = 0",
            "x = 0\nif True:\n    for i in range($V): x += 1",
            "import dataclasses\n@dataclasses.dataclass\nclass A:\n    n: int = $V\nx = A().n",
            "import functools\n@functools.cache\ndef f(): return $V\nx = f()",
            "x = sum(map(lambda it: it * $V, [1]))",
        ],
        vec![
            "let x = 0; let f = || x; let x = $V + f.call();",
            "let x = $V; if x > 0 { return; } x = 0;",
            "const A = game::Vec2($V, 0); let x = A.x.to_int();",
            "let x = switch 1 { 1 => $V, _ => 0 };",
            "let x = [1].map(|it| it * $V)[0];",
        ],
    );
    vm.on_report(|_| ())?;
    let folder = Folder::searched(&vm)?;
    for (index, text) in files.iter().enumerate() {
        let script = vm.load(folder.write(&format!("f{index}"), version(text, 1))?)?;
        for number in 1..=3 {
            folder.write(&format!("f{index}"), version(text, number))?;
            let done = vm.reload()?;
            assert_eq!(script.get::<u32>("x")?, number, "{text}\n{done:?}");
        }
    }
    Ok(())
}
