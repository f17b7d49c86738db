//! `Reflect` types, as scripts see them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bevy_ecs::prelude::*;
use bevy_math::{Rect, Vec2, Vec3};
use bevy_reflect::prelude::*;
use bevy_time::{Timer, TimerMode};
use bevy_transform::components::{GlobalTransform, Transform};
use yaga_bevy::prelude::*;

use crate::game::{Game, Health, LANGUAGES, assert_has, in_each};

#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[reflect(Hash, PartialEq)]
pub enum Slot {
    #[default]
    Hand,
    Head,
    None,
}

#[derive(Reflect, Clone, Debug, Default, PartialEq)]
pub enum Order {
    #[default]
    Idle,
    Go(Vec2),
    Queue {
        first: Vec<Order>,
        repeats: bool,
    },
}

#[derive(Reflect, Clone, Debug, PartialEq)]
pub struct Item {
    pub name: String,
    pub count: u8,
}

#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Default)]
pub struct Kit {
    pub bag: Vec<Item>,
    pub held: Option<Item>,
    pub worn: BTreeMap<Slot, Item>,
    pub prices: HashMap<u32, f32>,
    pub tags: HashSet<String>,
    pub grid: [[i16; 2]; 2],
    pub pair: (bool, Vec2),
    pub route: Vec<(i32, i32)>,
    pub order: Order,
    pub wait: Duration,
    pub end: char,
}

pub fn item(name: &str, count: u8) -> Item {
    Item {
        name: name.into(),
        count,
    }
}

pub fn full_kit() -> Kit {
    Kit {
        bag: vec![item("axe", 2), item("rope", 9)],
        held: Some(item("torch", 4)),
        worn: [(Slot::Head, item("cap", 2))].into(),
        prices: [(7, 1.5)].into(),
        tags: ["rare".to_owned()].into(),
        grid: [[0, 0], [-3, 0]],
        pair: (true, Vec2::new(1.0, 2.0)),
        route: vec![(1, 2)],
        order: Order::Queue {
            first: vec![Order::Go(Vec2::X), Order::Idle],
            repeats: true,
        },
        wait: Duration::from_millis(1500),
        end: 'z',
    }
}

#[test]
fn every_kind_of_type_is_read_and_written() {
    let scripts = [
        "me.kit = bevy.Kit()
         local kit = me.kit
         kit.bag:push(bevy.Item('rope', 1)); kit.bag:push({ name = 'axe', count = 2 })
         local rope = kit.bag[1]
         table.sort(kit.bag, function(a, b) return a.name < b.name end)
         rope.count = 9
         assert(kit.held == nil); kit.held = { 'torch', 3 }; kit.held.count = kit.held.count + 1
         kit.worn[bevy.Slot.Head] = bevy.Item('cap', 1); kit.worn[bevy.Slot.Head].count = 2
         kit.prices = { [7] = 1.5 }; kit.tags = { 'rare' }; kit.grid[2][1] = -3
         kit.pair = { true, { 1, 2 } }; kit.route:push({ 1, 2 }); assert(kit.route[1][2] == 2)
         kit.order = bevy.Order.Queue({ bevy.Order.Go(glam.Vec2.X), kit.order }, true)
         assert(kit.order.kind == 'Queue' and #kit.order.first == 2 and kit == yaga.copy(kit))
         kit.wait = 1.5; kit.end_ = 'z'",
        "me.kit = bevy.Kit()
         kit = me.kit
         kit.bag.append(bevy.Item('rope', 1)); kit.bag.append({'name': 'axe', 'count': 2})
         rope = kit.bag[0]
         kit.bag.sort(key=lambda it: it.name)
         rope.count = 9
         assert kit.held is None; kit.held = ('torch', 3); kit.held.count += 1
         kit.worn[bevy.Slot.Head] = bevy.Item('cap', count=1); kit.worn[bevy.Slot.Head].count = 2
         kit.prices = {7: 1.5}; kit.tags.add('rare'); kit.grid[1][0] = -3
         kit.pair = (True, (1, 2)); kit.route.append((1, 2)); assert kit.route[0] == (1, 2)
         kit.order = bevy.Order.Queue([bevy.Order.Go(glam.Vec2.X), kit.order], True)
         assert kit.order.kind == 'Queue' and len(kit.order.first) == 2 and bevy.Slot.None_.value == 2
         import pickle; assert pickle.loads(pickle.dumps(kit)) == kit
         kit.wait = 1.5; kit.end = 'z'",
        r#"me.kit = bevy::Kit();
         let kit = me.kit;
         kit.bag.push(bevy::Item("rope", 1)); kit.bag.push(#{ name: "axe", count: 2 });
         let rope = kit.bag[0];
         kit.bag.reverse();
         rope.count = 9;
         assert(kit.held == ()); kit.held = ["torch", 3]; kit.held.count += 1;
         kit.worn = #{ Head: bevy::Item("cap", 1) }; kit.worn[bevy::Slot::Head].count = 2;
         kit.prices = #{ "7": 1.5 }; kit.tags = ["rare"]; kit.grid[1][0] = -3;
         kit.pair = [true, [1, 2]]; kit.route.push([1, 2]); assert(kit.route[0][1] == 2);
         kit.order = bevy::Order::Queue([bevy::Order::Go(glam::Vec2::X), kit.order], true);
         assert(kit.order.kind == "Queue" && kit.order.first.len() == 2);
         kit.wait = 1.5; kit.end = 'z';"#,
    ];
    in_each(scripts, |game, path, text| {
        game.app.script_component::<Kit>();
        let entity = game.spawn(path, text, ());
        game.run(1);
        assert_eq!(*game.get::<Kit>(entity), full_kit());
    });
}

#[test]
fn a_long_list_is_spliced_as_pythons_own_is() {
    let mut game = Game::new();
    game.app.script_component::<Kit>();
    let text = "own, seen = [], me.kit.route
        for it in own, seen:
            it.extend((n, n) for n in range(60))
            del it[5:30]
            it[3:5] = [(n, -n) for n in range(20)]
            it.insert(1, (7, 7)); it.pop(0); it.reverse()
        assert list(seen) == own and len(own) == 53";
    game.spawn("list.py", text, Kit::default());
    game.run(1);
}

#[test]
fn mistakes_name_their_place_and_change_nothing() {
    let cases = [
        ("me.kit.held.count = 300", "Item.count"),
        ("me.kit.held.cont = 1", "did you mean `count`"),
        (
            "me.kit.held = bevy.Item('axe')",
            "the field `count` is missing",
        ),
        ("me.kit.grid = 1", "expected int16_t[2][2]"),
        ("me.helth = 1", "did you mean `health`"),
        ("x = me.health", "has no Health"),
        ("me.insert(me.kit.held)", "expected a component, got Item("),
        ("me.insert(me.kit, me.kit)", "Kit is given twice"),
        ("me.has('Kitt')", "did you mean `Kit`"),
    ];
    for extension in LANGUAGES {
        let mut game = Game::new();
        game.app.script_component::<Kit>();
        for (at, (text, expected)) in cases.into_iter().enumerate() {
            let text = match extension {
                "lua" => text
                    .replace("me.insert", "me:insert")
                    .replace("me.has", "me:has"),
                "rhai" => text
                    .replace("bevy.", "bevy::")
                    .replace('\'', "\"")
                    .replace("x =", "let x ="),
                _ => text.to_owned(),
            };
            let entity = game.spawn(&format!("case{at}.{extension}"), &text, full_kit());
            assert_has(&game.errors(1), expected);
            assert_eq!(*game.get::<Kit>(entity), full_kit());
        }
    }
}

static CLONES: AtomicUsize = AtomicUsize::new(0);

#[derive(Component, Reflect, Default)]
#[reflect(Clone)]
struct Counted {
    inner: Vec<Vec3>,
}

impl Clone for Counted {
    fn clone(&self) -> Self {
        CLONES.fetch_add(1, Ordering::Relaxed);
        Self {
            inner: self.inner.clone(),
        }
    }
}

#[test]
fn only_a_write_marks_a_change_and_neither_clones() {
    let scripts = [
        "function on_update()
           local x = me.transform.translation.x + me.transform:forward():length() + me.counted.inner[1].y
           if bevy.score.points > 0 then me.transform.translation.x = x; me.counted.inner[1].x = 5 end
         end",
        "def on_update(_):
             x = me.transform.translation.x + me.transform.forward().length() + me.counted.inner[0].y
             if bevy.score.points > 0:
                 me.transform.translation.x = x; me.counted.inner[0].x = 5
         pass",
        "fn on_update(dt) {
           let x = me.transform.translation.x + me.transform.forward().length() + me.counted.inner[0].y;
           if bevy::score().points > 0 { me.transform.translation.x = x; me.counted.inner[0].x = 5; }
         }",
    ];
    in_each(scripts, |game, path, text| {
        game.app.script_component::<Counted>();
        let entity = game.spawn(
            path,
            text,
            (
                Transform::default(),
                Counted {
                    inner: vec![Vec3::Y],
                },
            ),
        );
        let ticks = |game: &mut Game| {
            let (score, entity) = (
                game.app.world().resource_ref::<crate::game::Score>(),
                game.app.world().entity(entity),
            );
            [
                entity.get_ref::<Transform>().unwrap().last_changed(),
                entity.get_ref::<Counted>().unwrap().last_changed(),
                score.last_changed(),
            ]
        };
        let before = ticks(game);
        game.run(3);
        assert_eq!(ticks(game), before);

        game.world().resource_mut::<crate::game::Score>().points = 1;
        game.run(1);
        assert!(
            ticks(game)
                .iter()
                .zip(before)
                .all(|(now, before)| *now != before)
        );
        assert_eq!(
            (
                game.get::<Transform>(entity).translation.x,
                game.get::<Counted>(entity).inner[0].x
            ),
            (2.0, 5.0)
        );
        assert_eq!(CLONES.load(Ordering::Relaxed), 0);
    });
}

#[test]
fn a_view_follows_its_component_and_then_fails() {
    let mut game = Game::new();
    let text = "local health = me.health
        me:insert(bevy.Enemy()) -- That moves it to another table.
        health.value = 2
        assert(me.health.value == 2)
        me:remove('Health')
        assert(tostring(select(2, pcall(function() health.value = 3 end))):find('has no Health'))
        me.health = bevy.Health(4)
        local other = bevy.spawn(me.health)
        local position = other.health
        other:despawn()
        assert(not other:is_alive() and not other:has('Health'))
        assert(tostring(select(2, pcall(function() return position.value end))):find('despawned'))";
    let entity = game.spawn("view.lua", text, Health(1));
    game.run(1);
    assert_eq!(*game.get::<Health>(entity), Health(4));
}

#[derive(Component, Reflect)]
struct Cooldown {
    timer: Timer,
    area: Rect,
}

#[test]
fn other_crates_types_need_no_more_code() {
    let scripts = [
        "me.cooldown.timer.mode = bevy.TimerMode.Repeating; me.cooldown.timer.duration = 3; me.cooldown.area.max.x = 4
         print(me.global_transform.value.translation.y .. ' ' .. me.name)",
        "me.cooldown.timer.mode = bevy.TimerMode.Repeating; me.cooldown.timer.duration = 3; me.cooldown.area.max.x = 4
         print(me.global_transform.value.translation.y, me.name)",
        "me.cooldown.timer.mode = bevy::TimerMode::Repeating; me.cooldown.timer.duration = 3; me.cooldown.area.max.x = 4;
         print(`${me.global_transform.value.translation.y} ${me.name}`);",
    ];
    in_each(scripts, |game, path, text| {
        game.app
            .script_component::<Cooldown>()
            .register_type::<GlobalTransform>()
            .script_registered_types();
        let cooldown = Cooldown {
            timer: Timer::default(),
            area: Rect::default(),
        };
        let entity = game.spawn(
            path,
            text,
            (
                cooldown,
                GlobalTransform::from_xyz(0.0, 2.5, 0.0),
                Name::new("orc"),
            ),
        );
        assert_eq!(game.run(1), ["2.5 orc"]);
        let Cooldown { timer, area } = game.get(entity);
        assert_eq!(
            (timer.mode(), timer.duration().as_secs(), area.max.x),
            (TimerMode::Repeating, 3, 4.0)
        );
    });
}

#[derive(Component, Reflect)]
pub struct Sprite {
    pub image: Arc<u8>,
    pub size: f32,
}

#[derive(Component, Reflect)]
#[component(immutable)]
struct Team(u8);

#[derive(Component, Reflect, Clone)]
#[reflect(opaque)]
struct Sealed;

mod other {
    #[derive(bevy_ecs::prelude::Component, bevy_reflect::Reflect)]
    pub struct Health(pub f32);

    #[derive(bevy_ecs::prelude::Component, bevy_reflect::Reflect)]
    pub struct Custom<T>(pub T);
}

#[test]
fn awkward_types_work_or_say_why_not() {
    let mut game = Game::new();
    game.app
        .script_component::<Sprite>()
        .script_component::<Team>()
        .script_component::<Sealed>();
    game.app
        .script_component::<other::Health>()
        .script_component::<other::Custom<u8>>();
    let text = "me.sprite.size = 2; me.team = bevy.Team(2); me.suite_health = { 0.5 }; me.custom_u8 = { 7 }
        print(select(2, pcall(function() me.team.value = 3 end)))
        print(select(2, pcall(bevy.Sprite, 1)))";
    let image = Arc::new(9);
    let entity = game.spawn(
        "awkward.lua",
        text,
        (
            Sprite {
                image: image.clone(),
                size: 1.0,
            },
            Team(1),
        ),
    );
    let said = Vec::from_iter(game.reports(1).into_iter().map(|it| it.text));
    assert_has(&said, "scripts do not see `suite::reflection::Sealed`");
    assert_has(&said, "Team is an immutable component");
    assert_has(&said, "needs `#[reflect(Default)]`");
    assert_eq!(said.len(), 3, "{said:#?}");
    assert!(Arc::ptr_eq(&game.get::<Sprite>(entity).image, &image));
    assert_eq!(
        (game.get::<Sprite>(entity).size, game.get::<Team>(entity).0),
        (2.0, 2)
    );
    assert_eq!(
        (
            game.get::<other::Health>(entity).0,
            game.get::<other::Custom<u8>>(entity).0
        ),
        (0.5, 7)
    );
}

#[yaga::script_export(value, module = "bevy")]
#[derive(Component, Reflect, Clone)]
pub struct Mana {
    pub amount: u32,
}

#[yaga::script_export]
impl Mana {
    pub fn spend(&mut self, cost: u32) {
        self.amount -= cost;
    }
}

#[yaga::script_export(module = "own")]
pub fn summon(#[script(context)] world: &mut World, beside: Entity, offset: Vec3) -> Entity {
    let place = world.get::<Transform>(beside).unwrap().translation + offset;
    world
        .spawn((Transform::from_translation(place), Mana { amount: 10 }))
        .id()
}

#[test]
fn the_games_own_module_mixes_in() {
    let scripts = [
        "local imp = require('own').summon(me, glam.Vec3.X); imp.mana = bevy.Mana(imp.mana.amount); imp.mana:spend(3); imp.transform.translation.y = 5",
        "import own; imp = own.summon(me, glam.Vec3.X); imp.mana.spend(3); imp.transform.translation.y = 5",
        "let imp = own::summon(me, glam::Vec3::X); imp.mana.spend(3); imp.transform.translation.y = 5;",
    ];
    in_each(scripts, |game, path, text| {
        game.app
            .script_component::<Mana>()
            .script_module(yaga::module!("own"));
        game.spawn(path, text, Transform::from_xyz(1.0, 0.0, 0.0));
        game.run(1);
        let imp = game.all::<Mana>()[0];
        assert_eq!(
            (
                game.get::<Mana>(imp).amount,
                game.get::<Transform>(imp).translation
            ),
            (7, Vec3::new(2.0, 5.0, 0.0))
        );
    });
}

#[derive(Reflect)]
enum Motion {
    Clip(Arc<u32>),
    Blend(Arc<u32>, Vec<Motion>),
}

#[bevy_reflect::reflect_remote(std::ops::Range<i32>)]
struct Span {
    start: i32,
    end: i32,
}

#[derive(Component, Reflect)]
struct Player {
    motion: Motion,
    #[reflect(remote = Span)]
    frames: std::ops::Range<i32>,
}

#[test]
fn a_remote_field_works_beside_an_enum_that_scripts_cannot_have() {
    let mut game = Game::new();
    game.app.script_component::<Player>();
    let motion = Motion::Blend(Arc::new(1), vec![Motion::Clip(Arc::new(2))]);
    let entity = game.spawn(
        "a.lua",
        "me.player.frames = { 1, 2 }; me.player.frames.end_ = me.player.frames.start + 4",
        Player {
            motion,
            frames: 0..0,
        },
    );
    game.run(1);
    assert_eq!(game.get::<Player>(entity).frames, 1..5);
}
