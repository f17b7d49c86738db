//! Saved games from Rust, across VMs and across releases.

use yaga::{Handle, Language, Object, Result, Value, Vm};

use super::playground::game::{Entity, EntityExt, Item, Shape, Team, Vec2};
use super::stage::{Stage, drivers, fails};

drivers![
    from_rust,
    several_languages,
    missing_subclass,
    closed_vm,
    format_version_1,
    any_changed_byte,
    forged,
];

/// Written by the first release, from Lua. It never changes.
const VERSION_1: &[u8] = include_bytes!("../../saves/version-1.save");

fn other_stage(stage: &Stage) -> Result<Stage> {
    let other = Language::enabled().find(|it| *it != stage.language() && *it != Language::Python);
    Stage::new(other.unwrap_or(Language::Lua), "")
}

fn from_rust(stage: Stage) -> Result<()> {
    let all = vec![stage.orc(3)?, stage.entity()?];
    all[0].borrow_mut()?.target = Some(all[1].clone());
    let bytes = yaga::save(&all)?;
    let twins: Vec<Handle<Entity>> = yaga::load(&bytes, &[&stage])?;
    assert!(twins[0] != all[0] && twins[0].borrow()?.target.as_ref() == Some(&twins[1]));
    twins[0].update(1.0)?;
    stage.set("twin", twins[0].clone())?;
    assert_eq!(stage.eval::<i32>("twin.rage")?, 4);
    fails(yaga::load::<i32>(&bytes, &[&stage]), &["expected int32_t"]);

    let table: Object = stage.eval(stage.pick("{ gold = 5 }", "{'gold': 5}", "#{ gold: 5 }"))?;
    let table: Object = yaga::load(&yaga::save(&table)?, &[&stage])?;
    assert_eq!(table.get::<i32>("gold")?, 5);
    Ok(())
}

fn several_languages(stage: Stage) -> Result<()> {
    if Language::enabled().count() < 3 {
        return from_rust(stage);
    }
    let other = other_stage(&stage)?;
    let all = vec![stage.orc(1)?, other.orc(2)?];
    all[0].borrow_mut()?.target = Some(all[1].clone());
    let bytes = yaga::save(&all)?;
    let twins: Vec<Handle<Entity>> = yaga::load(&bytes, &[&other, &stage])?;
    for (vm, twin, rage) in [(&stage, &twins[0], 1), (&other, &twins[1], 2)] {
        vm.set("twin", twin.clone())?;
        assert_eq!(vm.eval::<i32>("twin.rage")?, rage);
    }
    // With one VM, its `Orc` stands for both.
    let twins: Vec<Handle<Entity>> = yaga::load(&bytes, &[&stage])?;
    stage.set("twin", twins[0].clone())?;
    assert_eq!(stage.eval::<i32>("twin.target.rage")?, 2);
    Ok(())
}

fn missing_subclass(stage: Stage) -> Result<()> {
    let (bytes, language) = (yaga::save(&stage.orc(1)?)?, stage.language());
    drop(stage);
    let bare = Vm::new(language)?;
    super::playground::install(&bare)?;
    let loaded = yaga::load::<Handle<Entity>>(&bytes, &[&bare]);
    fails(loaded, &["`Orc`", "no script has defined"]);
    fails(yaga::load::<Handle<Entity>>(&bytes, &[]), &["needs a VM"]);
    Ok(())
}

fn closed_vm(stage: Stage) -> Result<()> {
    let orc = stage.orc(1)?;
    drop(stage);
    fails(yaga::save(&orc), &["VM has closed"]);
    Ok(())
}

fn format_version_1(stage: Stage) -> Result<()> {
    let all: Vec<Handle<Entity>> = yaga::load(VERSION_1, &[&stage])?;
    let (orc, bat) = (all[0].borrow()?, all[1].borrow()?);
    assert_eq!((&*orc.sprite, orc.hp, orc.age), ("orc", 7, 0.5));
    assert_eq!((orc.pos, orc.team), (Vec2 { x: 64.0, y: 64.0 }, Team::Red));
    assert_eq!(orc.layers.bits(), 0b101);
    assert_eq!(orc.shape, Shape::Circle { radius: 2.0 });
    let (name, tags) = ("axe".to_owned(), vec!["sharp".to_owned()]);
    assert_eq!(
        orc.bag,
        [Item {
            name,
            count: 2,
            tags
        }]
    );
    assert_eq!((orc.stats["str"], &*bat.sprite), (9, "bat"));
    assert!(orc.target.as_ref() == Some(&all[1]) && bat.target.as_ref() == Some(&all[0]));
    drop((orc, bat));
    stage.set("orc", all[0].clone())?;
    assert_eq!(stage.eval::<i32>("orc.rage")?, 4);
    assert_eq!(stage.eval::<f32>("orc.target.vel.y")?, -1.0);
    assert_eq!(stage.eval::<Vec<String>>("orc.log")?, ["born", "fed"]);

    let mut newer = VERSION_1.to_vec();
    newer[14] = 3;
    fails(
        yaga::load::<Value>(&newer, &[&stage]),
        &["format version 3"],
    );
    Ok(())
}

fn any_changed_byte(stage: Stage) -> Result<()> {
    for at in 0..VERSION_1.len() {
        let mut bytes = VERSION_1.to_vec();
        bytes[at] ^= 1 << (at % 8);
        fails(yaga::load::<Value>(&bytes, &[&stage]), &["save"]);
    }
    Ok(())
}

/// A save with this body and the right checksum.
fn seal(body: &[u8]) -> Vec<u8> {
    let length = u32::try_from(body.len()).expect("a small body");
    let (length, sum) = (length.to_be_bytes(), crc32fast::hash(body).to_be_bytes());
    [&VERSION_1[..15], b"\x5a", &length, body, b"\x1a", &sum].concat()
}

/// The checksum is no defence against a save that someone has edited.
fn forged(stage: Stage) -> Result<()> {
    // A changed name is a field that was removed.
    stage.on_report(|_| {})?;
    let load = |body: &[u8]| yaga::load::<Object>(&seal(body), &[&stage]);
    let body = &VERSION_1[18..VERSION_1.len() - 5];
    load(body)?;
    for at in (0..body.len()).step_by(3) {
        let mut body = body.to_vec();
        body[at] ^= 1 << (at % 8);
        if let Err(error) = load(&body) {
            assert_ne!(error.kind(), yaga::ErrorKind::Panic, "{error}");
        }
    }
    let refer = |node: u8| [&b"\xd8\x1b\x82\x63ref\x18"[..], &[node]].concat();
    fails(
        load(&[&[0x82][..], &refer(0), &[0x80]].concat()),
        &["no node 0"],
    );
    fails(load(&[0x82, 0x9b, 0x7f, 0, 0, 0, 0, 0, 0, 0]), &["damaged"]);
    let too_deep = if cfg!(target_family = "wasm") {
        "recursion"
    } else {
        "nested over"
    };
    fails(
        load(&[&[0x82][..], &[0x81; 100_000], &[0, 0x80]].concat()),
        &[too_deep],
    );

    // Each of 40 lists has the next twice, so a copy would have 2^40 leaves.
    let mut bomb = [&[0x82][..], &refer(0), &[0x98, 41]].concat();
    for node in 1..=40 {
        bomb.extend([&[0x82][..], &refer(node), &refer(node)].concat());
    }
    bomb.extend([&[0x81, 0x79, 0x10, 0x00][..], &[b'x'; 0x1000]].concat());
    fails(yaga::load::<Value>(&seal(&bomb), &[&stage]), &["as large"]);
    assert_eq!(load(&bomb).is_ok(), stage.language() != Language::Rhai);
    stage.collect().map(drop)
}
