//! A save keeps what scripts see: what is shared, what is a view, and which class an object has.

use conformance::ecs::{self, Roster, Weather};
use yaga::{Handle, Language, Object, Result, Value};

use super::dialect::{Random, seeds, translate};
use super::files::{Folder, call, importing};
use super::playground::game::{Entity, EntityExt};
use super::stage::{Stage, drivers, fails};

drivers![
    a_struct_held_twice,
    a_view_follows_its_owner,
    a_char,
    a_shared_string_is_written_once,
    classes_of_one_name_in_two_modules,
    a_class_of_a_script,
    keys_that_another_language_merges,
    a_deep_struct,
    ids_are_mapped_through_a_context,
    a_view_of_a_context,
    any_graph,
    format_version_2,
];

fn run(vm: &Stage, text: &str) -> Result<()> {
    vm.run(&translate(vm.language(), text))
}

fn see(vm: &Stage, list: &str) -> Result<String> {
    run(vm, &format!("let seen = [| {list} |]"))?;
    Ok(vm.get::<Value>("seen")?.to_string())
}

fn a_struct_held_twice(vm: Stage) -> Result<()> {
    let text = "let home = game::Vec2(1, 1)
        e.a = home
        e.b = home
        let twin = yaga::load(yaga::save(e))
        e.a.x = 8
        twin.a.x = 8";
    run(&vm, text)?;
    assert_eq!(see(&vm, "twin.a.x, twin.b.x")?, see(&vm, "e.a.x, e.b.x")?);
    assert_eq!(vm.eval::<f32>("twin.b.x")?, 8.0);
    Ok(())
}

fn a_view_follows_its_owner(vm: Stage) -> Result<()> {
    let text = "let other = game::Entity(\"other\", 3)
        e.path = [| game::Vec2(1, 1), game::Vec2(2, 2) |]
        e.anchor = e.pos
        e.goal = e.path[#1]
        e.route = e.path
        e.outside = other.pos
        let twin = yaga::load(yaga::save(e))
        twin.anchor.x = 5
        twin.goal.x = 6
        twin.route[#0].x = 7
        twin.outside.y = 9";
    run(&vm, text)?;
    assert_eq!(
        see(&vm, "twin.pos.x, twin.path[#1].x, twin.path[#0].x")?,
        "[5.0, 6.0, 7.0]"
    );
    // Its owner is not in the save, so it has come back as a copy.
    assert_eq!(
        see(&vm, "twin.outside.x, other.pos.y, e.pos.x")?,
        "[3.0, 0.0, 0.0]"
    );
    Ok(())
}

fn a_char(vm: Stage) -> Result<()> {
    vm.run("let key = yaga::load(yaga::save(['w', \"w\"]));")?;
    assert_eq!(
        see(&vm, "type_of(key[0]), type_of(key[1])")?,
        r#"["char", "string"]"#
    );
    Ok(())
}

fn a_shared_string_is_written_once(vm: Stage) -> Result<()> {
    vm.set("text", "x".repeat(10_000))?;
    run(&vm, "let all = [| |]\nfor 1000: PUSH(all, text)")?;
    let bytes = yaga::save(&vm.get::<Object>("all")?)?;
    assert!(bytes.len() < 20_000, "{}", bytes.len());
    vm.set("all", yaga::load::<Object>(&bytes, &[&vm])?)?;
    assert_eq!(see(&vm, "LEN(all), all[#39] == text")?, "[1000, true]");
    assert!(yaga::save(&vm.get::<Object>("all")?)?.len() < 20_000);
    Ok(())
}

/// A file whose `make()` gives a `Guard`, which draws as the file's `word`.
fn guard_file(vm: &Stage, word: &str) -> String {
    let text = format!(
        "local word = \"{word}\"
        class Guard
            def draw(): word
        end
        def rename(to): SET word = to; 0
        def make(): Guard.create(\"guard\")"
    );
    let text = translate(vm.language(), &text);
    vm.pick(
        format!("local Guard\n{text}return {{ make = make }}"),
        format!("import game\n{text}"),
        // A module's functions see none of its variables.
        format!("{text}export const make_one = || Guard.create(\"guard\");"),
    )
}

fn classes_of_one_name_in_two_modules(vm: Stage) -> Result<()> {
    let (folder, mut guards) = (Folder::searched(&vm)?, Vec::<Handle<Entity>>::new());
    for name in ["castle", "swamp"] {
        folder.write(name, guard_file(&vm, name))?;
        vm.run(&importing(&vm, name))?;
        guards.push(vm.eval(vm.pick("lib.make()", "lib.make()", "lib::make_one.call()"))?);
    }
    let twins: Vec<Handle<Entity>> = yaga::load(&yaga::save(&guards)?, &[&vm])?;
    assert_eq!([twins[0].draw()?, twins[1].draw()?], ["castle", "swamp"]);
    Ok(())
}

fn a_class_of_a_script(vm: Stage) -> Result<()> {
    let file = Folder::searched(&vm)?.write("post", guard_file(&vm, "first"))?;
    let first = vm.load(&file)?;
    let bytes = yaga::save(&call::<Handle<Entity>>(&first, "make")?)?;
    let draw = || yaga::load::<Handle<Entity>>(&bytes, &[&vm])?.draw();
    let second = vm.load(&file)?;
    second
        .function::<(&str,), ()>("rename")?
        .unwrap()
        .call(("second",))?;
    assert_eq!(draw()?, "first");
    // As in a later run of the game, the only instance of the file stands for the one that is gone.
    drop(first);
    assert_eq!(draw()?, "second");
    let _third = vm.load(&file)?;
    fails(draw(), &["`Guard`", "several other instances"]);
    Ok(())
}

fn keys_that_another_language_merges(vm: Stage) -> Result<()> {
    let other = if vm.language() == Language::Python {
        Value::from(false)
    } else {
        Value::from("0")
    };
    let map = Value::Map(vec![(0.into(), "zero".into()), (other, "other".into())]);
    let loaded = yaga::load::<Object>(&yaga::save(&map)?, &[&vm]);
    match vm.language() {
        Language::Lua => vm
            .set("map", loaded?)
            .and_then(|()| vm.run("eq(map, { [0] = 'zero', ['0'] = 'other' })")),
        _ => {
            fails(loaded, &["two keys"]);
            Ok(())
        }
    }
}

fn a_deep_struct(vm: Stage) -> Result<()> {
    vm.install(conformance::extras::module())?;
    vm.run(vm.pick("extras = require 'extras'", "import extras", ""))?;
    let text = "let tree = extras::Node(0)
        for 40: tree = extras::Node(i, extras::Node(0), [| tree |])
        let twin = yaga::load(yaga::save(tree))";
    run(&vm, text)?;
    assert!(vm.eval::<bool>("twin == tree")?);
    Ok(())
}

/// Provides a world with two entities, after `skipped` others.
fn level(vm: &Stage, skipped: usize) -> Result<Vec<hecs::Entity>> {
    let mut world = hecs::World::new();
    let all: Vec<_> = (0..skipped + 2)
        .map(|x| {
            world.spawn((ecs::Point {
                x: x as f32,
                y: 0.0,
            },))
        })
        .collect();
    vm.provide(Handle::new(world));
    vm.provide(Handle::new(Weather::default()));
    vm.provide(Handle::new(Roster(all[skipped..].to_vec())));
    Ok(all[skipped..].to_vec())
}

fn with_ecs(vm: &Stage) -> Result<()> {
    vm.install(ecs::module())?;
    vm.run(vm.pick("ecs = require 'ecs'", "import ecs", ""))
}

fn ids_are_mapped_through_a_context(vm: Stage) -> Result<()> {
    with_ecs(&vm)?;
    fails(yaga::save(&hecs::Entity::DANGLING), &["Roster"]);
    vm.set("prey", level(&vm, 0)?[1])?;
    vm.run("e.prey = prey;")?;
    let bytes = yaga::save(&vm.entity()?)?;
    let later = level(&vm, 5)?;
    vm.set("twin", yaga::load::<Handle<Entity>>(&bytes, &[&vm])?)?;
    assert_eq!(vm.eval::<hecs::Entity>("twin.prey")?, later[1]);
    Ok(())
}

fn a_view_of_a_context(vm: Stage) -> Result<()> {
    with_ecs(&vm)?;
    vm.set("prey", level(&vm, 0)?[1])?;
    let wind = vm.pick("ecs.wind", "ecs.wind", "ecs::wind()");
    run(&vm, &format!("e.aim = prey.place\ne.breeze = {wind}"))?;
    // The save reads neither, so it does not matter that the entity is gone.
    vm.provide(Handle::new(hecs::World::new()));
    let bytes = yaga::save(&vm.entity()?)?;
    vm.set("prey", level(&vm, 5)?[1])?;
    vm.set("twin", yaga::load::<Handle<Entity>>(&bytes, &[&vm])?)?;
    run(&vm, "twin.aim.y = 2\ntwin.breeze.x = 3")?;
    assert_eq!(
        see(&vm, &format!("twin.aim.x, prey.place.y, {wind}.x"))?,
        "[6.0, 2.0, 3.0]"
    );
    Ok(())
}

/// What a node of a generated graph is made by, how it holds two others, and a number in it.
/// `$` is an entity.
const NODES: &[(&str, &[&str], &str)] = &[
    ("game::Entity(\"e\")", &[".left", ".right"], ".hp"),
    ("Orc.create(1)", &[".left", ".right"], ".rage"),
    ("{| n: 0 |}", &["[\"left\"]", "[\"right\"]"], "[\"n\"]"),
    ("[| 0, 0, 0 |]", &["[#1]", "[#2]"], "[#0]"),
    ("game::Vec2(1, 2)", &[], ".x"),
    ("game::Item(\"axe\")", &[], ".count"),
    ("$.pos", &[], ".x"),
    ("$.path", &[], "[#0].y"),
    ("$.path[#0]", &[], ".y"),
];

/// A save and a load give a graph in which the same writes are seen in the same places.
fn any_graph(vm: Stage) -> Result<()> {
    for seed in seeds(10) {
        let (random, mut lines, mut kinds) = (&mut Random(seed), Vec::new(), Vec::new());
        for node in 0..10 {
            let kind = random.below(if node == 0 { 2 } else { NODES.len() });
            let entities: Vec<_> = (0..node).filter(|&it| kinds[it] < 2).collect();
            let owner = entities
                .get(random.below(entities.len().max(1)))
                .unwrap_or(&0);
            lines.push(format!(
                "let n{node} = {}",
                NODES[kind].0.replace('$', &format!("n{owner}"))
            ));
            lines.extend((kind < 2).then(|| format!("n{node}.path = [| game::Vec2(3, 4) |]")));
            kinds.push(kind);
        }
        let mut numbers: Vec<_> = (0..10)
            .map(|it| format!("[#{it}]{}", NODES[kinds[it]].2))
            .collect();
        for (node, &kind) in kinds.iter().enumerate() {
            numbers.extend(
                (kind < 2)
                    .then(|| [".pos.x", ".path[#0].y"].map(|it| format!("[#{node}]{it}")))
                    .into_iter()
                    .flatten(),
            );
            for edge in NODES[kind].1 {
                let to = random.below(10);
                lines.push(format!("n{node}{edge} = n{to}"));
                numbers.push(format!("[#{node}]{edge}{}", NODES[kinds[to]].2));
            }
        }
        lines.push("let graph = [| n0, n1, n2, n3, n4, n5, n6, n7, n8, n9 |]".to_owned());
        lines.push("let twin = yaga::load(yaga::save(graph))".to_owned());
        let story = lines.join("\n");
        run(&vm, &story)?;
        let all = |root: &str| {
            numbers
                .iter()
                .map(|it| format!("{root}{it}"))
                .collect::<Vec<_>>()
        };
        let want = see(&vm, &all("graph").join(", "))?;
        let mut seen = Vec::new();
        for root in ["twin", "graph"] {
            assert_eq!(
                see(&vm, &all(root).join(", "))?,
                want,
                "{root} of seed {seed}:\n{story}"
            );
            let writes = all(root)
                .into_iter()
                .zip(10..)
                .map(|(it, value)| format!("{it} = {value}\n"));
            run(&vm, &writes.collect::<String>())?;
            seen.push(see(&vm, &all(root).join(", "))?);
        }
        assert_eq!(seen[0], seen[1], "seed {seed}:\n{story}");
    }
    Ok(())
}

/// Written by release 0.2, from Lua. It never changes.
const VERSION_2: &[u8] = include_bytes!("../../saves/version-2.save");

fn format_version_2(vm: Stage) -> Result<()> {
    vm.set("all", yaga::load::<Object>(VERSION_2, &[&vm])?)?;
    let text = "let orc = all[#0]
        orc.anchor.x = 5
        orc.a.x = 8";
    run(&vm, text)?;
    let seen = "orc.rage, orc.hp, orc.pos.x, orc.b.x, orc.target == all[#1], orc.bag[#0].name, orc.team, orc.shape";
    assert_eq!(
        see(&vm, seen)?,
        r#"[4, 7, 5.0, 8.0, true, "axe", Team.Red, Shape.Circle(radius=2.0)]"#
    );
    assert_eq!(see(&vm, "all[#2] == all[#3], LEN(all[#2])")?, "[true, 20]");
    for hp in [7, 8, 8, 9] {
        vm.advance(0.5)?;
        assert_eq!(vm.eval::<i32>("orc.hp")?, hp);
    }
    Ok(())
}
