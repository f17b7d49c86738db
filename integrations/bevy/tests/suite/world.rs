//! What scripts do to the world.

use bevy_app::PostUpdate;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_input::ButtonInput;
use bevy_input::keyboard::KeyCode;
use bevy_math::{IVec2, Mat4, Quat, Vec3};
use bevy_transform::components::Transform;
use yaga::Value;
use yaga_bevy::prelude::*;

use crate::game::{Damage, Enemy, Explode, Game, Health, Score, assert_has, in_each};

#[test]
fn spawn_query_insert_remove_and_despawn() {
    let scripts = [
        "local a, b = bevy.spawn(bevy.Health(1), bevy.Enemy()), bevy.spawn(bevy.Health(2))
         assert(#bevy.query('Health') == 2 and bevy.query('Health', '!Enemy')[1] == b)
         a:remove('Enemy'); b:insert(bevy.Enemy(), bevy.Health(3)); a:despawn(); a:despawn()
         b.name = 'boss'; bevy.score.points = 4; assert(({ [b] = true })[bevy.query('Name')[1]])",
        "a, b = bevy.spawn(bevy.Health(1), bevy.Enemy()), bevy.spawn(bevy.Health(2))
         assert len(bevy.query('Health')) == 2 and bevy.query('Health', '!Enemy') == [b]
         a.remove('Enemy'); b.insert(bevy.Enemy(), bevy.Health(3)); a.despawn(); a.despawn()
         b.name = 'boss'; bevy.score = bevy.Score(4); assert bevy.query('Name')[0] in {b}",
        r#"let a = bevy::spawn_(bevy::Health(1), bevy::Enemy()); let b = bevy::spawn_(bevy::Health(2));
         assert(bevy::query("Health").len() == 2 && bevy::query("Health", "!Enemy")[0] == b);
         a.remove("Enemy"); b.insert(bevy::Enemy(), bevy::Health(3)); a.despawn(); a.despawn();
         b.name = "boss"; bevy::set_score(bevy::Score(4)); assert(b in bevy::query("Name"));"#,
    ];
    in_each(scripts, |game, path, text| {
        game.world().spawn((Health(9), Disabled));
        // An observer of one component finds the others of its bundle.
        game.app
            .add_observer(|on: On<Add<Enemy>>, health: Query<&Health>| {
                assert!(health.contains(on.entity))
            });
        game.spawn(path, text, ());
        game.run(1);
        let [boss] = game.all::<Health>()[..] else {
            panic!()
        };
        assert_eq!(
            (
                *game.get::<Health>(boss),
                game.get::<Name>(boss).as_str(),
                game.score()
            ),
            (Health(3), "boss", 4)
        );
        assert_eq!(game.all::<Enemy>(), [boss]);
    });
}

#[test]
fn messages_and_events_go_both_ways() {
    let scripts = [
        "function on_damage(it) print(it.amount); if it.amount == 1 then bevy.send(bevy.Damage(it.target, 2)); bevy.trigger(bevy.Explode(me)); print(bevy.score.points) end end
         function on_explode(it) print(it.entity == me and 'me' or 'other') end",
        "def on_damage(it):
             print(it.amount)
             if it.amount == 1:
                 bevy.send(bevy.Damage(it.target, 2)); bevy.trigger(bevy.Explode(me)); print(bevy.score.points)
         def on_explode(it): print('me' if it.entity == me else 'other')",
        r#"fn on_damage(it) { print(it.amount); if it.amount == 1 { bevy::send(bevy::Damage(it.target, 2)); bevy::trigger(bevy::Explode(me)); print(bevy::score().points); } }
         fn on_explode(it) { print(if it.entity == me { "me" } else { "other" }); }"#,
    ];
    in_each(scripts, |game, path, text| {
        game.app.add_systems(
            PostUpdate,
            |mut hits: MessageReader<Damage>, mut all: Query<&mut Health>| {
                hits.read()
                    .for_each(|it| all.get_mut(it.target).unwrap().0 -= it.amount);
            },
        );
        let (entity, target) = (
            game.spawn(path, text, ()),
            game.world().spawn(Health(10)).id(),
        );
        game.world()
            .entity_mut(entity)
            .observe(|_: On<Explode>, mut score: ResMut<Score>| score.points = 50);
        game.world().write_message(Damage { target, amount: 1 });
        assert_eq!(game.run(4), ["1", "50", "2", "me"]);
        assert_eq!(*game.get::<Health>(target), Health(7));
        game.world().trigger(Explode { entity: target });
        assert_eq!(game.run(2), ["other"]);
    });
}

#[test]
fn the_three_languages_share_the_components_that_they_define() {
    let mut game = Game::new();
    let lua =
        "bevy.define('Burning', { left = 3, by = me }); me:insert_custom('Burning', { left = 2 })
        print(select(2, pcall(me.insert_custom, me, 'Burning', { lefts = 1 })))
        print(select(2, pcall(bevy.define, 'Health')))";
    let burning = game.spawn("a.lua", lua, Health(5));
    let said = game.run(1);
    assert_has(&said, "Burning has no field `lefts`; did you mean `left`?");
    assert_has(&said, "the game has a component named `Health`");

    let python = "[it] = bevy.query('Burning', 'Health'); it.custom['Burning']['left'] *= 10
        assert it.custom['Burning']['by'] == it and bevy.query('Health', '!Burning') == [me]";
    game.spawn("b.py", python, Health(1));
    game.run(1);
    game.spawn("c.rhai", r#"for it in bevy::query("Burning") { it.custom.Burning.left += 1; it.custom.Burning.by.health.value = 0; }"#, ());
    game.run(1);
    let Some(Value::Map(fields)) = game.world().custom_component(burning, "Burning") else {
        panic!()
    };
    assert!(fields.contains(&("left".into(), 21.into())), "{fields:?}");
    assert_eq!(*game.get::<Health>(burning), Health(0));

    game.world().despawn(burning);
    game.spawn("d.lua", "assert(#bevy.query('Burning') == 0); me:insert_custom('Burning'); me:remove('Burning'); assert(not me:has('Burning'))", ());
    game.run(1);
}

#[test]
fn math_gives_glams_own_results() {
    let scripts = [
        "local turn = glam.Quat.from_rotation_y(0.5) * glam.Quat.from_axis_angle({ 1, 0, 0 }, 0.25)
         point = (glam.Mat4.from_translation(glam.Vec3.Y) * glam.Mat4.from_quat(turn)):inverse():transform_point3(2 * (turn * glam.Vec3(3, 0, 4):normalize()) - glam.Vec3.ONE / 4)
         cell = glam.IVec2(7, -7) / 2 + glam.IVec2.X
         me.transform:look_at(point); me.transform:rotate_y(1); me.transform.rotation.w = me.transform.rotation.w
         assert(not pcall(function() return cell / 0 end) and not pcall(glam.Vec3.ZERO.normalize, glam.Vec3.ZERO))",
        "turn = glam.Quat.from_rotation_y(0.5) * glam.Quat.from_axis_angle((1, 0, 0), 0.25)
         point = (glam.Mat4.from_translation(glam.Vec3.Y) * glam.Mat4.from_quat(turn)).inverse().transform_point3(2 * (turn * glam.Vec3(3, 0, 4).normalize()) - glam.Vec3.ONE / 4)
         cell = glam.IVec2(7, -7) / 2 + glam.IVec2.X
         me.transform.look_at(point); me.transform.rotate_y(1)",
        "let turn = glam::Quat::from_rotation_y(0.5) * glam::Quat::from_axis_angle([1, 0, 0], 0.25);
         let point = (glam::Mat4::from_translation(glam::Vec3::Y) * glam::Mat4::from_quat(turn)).inverse().transform_point3(2 * (turn * glam::Vec3(3, 0, 4).normalize()) - glam::Vec3::ONE / 4);
         let cell = glam::IVec2(7, -7) / 2 + glam::IVec2::X;
         me.transform.look_at(point); me.transform.rotate_y(1);",
    ];
    let turn = Quat::from_rotation_y(0.5) * Quat::from_rotation_x(0.25);
    let moved = 2.0 * (turn * Vec3::new(3.0, 0.0, 4.0).normalize()) - Vec3::ONE / 4.0;
    let point = (Mat4::from_translation(Vec3::Y) * Mat4::from_quat(turn))
        .inverse()
        .transform_point3(moved);
    let rotation =
        Quat::from_rotation_y(1.0) * Transform::default().looking_at(point, Vec3::Y).rotation;
    in_each(scripts, |game, path, text| {
        let entity = game.spawn(path, text, Transform::default());
        game.run(1);
        assert!(
            game.world()
                .script_variable::<Vec3>(entity, "point")
                .unwrap()
                .abs_diff_eq(point, 1e-5)
        );
        assert_eq!(
            game.world().script_variable(entity, "cell"),
            Ok(IVec2::new(4, -3))
        );
        assert!(
            game.get::<Transform>(entity)
                .rotation
                .abs_diff_eq(rotation, 1e-5)
        );
    });
}

#[test]
fn time_and_keys() {
    let scripts = [
        "function on_update() if bevy.key_pressed('KeyW') and bevy.key_just_pressed('KeyW') and not bevy.key_just_released('KeyW') then
           print(bevy.time.delta .. ' ' .. bevy.time.elapsed); bevy.key_pressed('Spaec') end end",
        "def on_update(_):
             if bevy.key_pressed('KeyW') and bevy.key_just_pressed('KeyW') and not bevy.key_just_released('KeyW'):
                 print(bevy.time.delta, bevy.time.elapsed); bevy.key_pressed('Spaec')
         pass",
        r#"fn on_update(dt) { if bevy::key_pressed("KeyW") && bevy::key_just_pressed("KeyW") && !bevy::key_just_released("KeyW") {
           print(`${bevy::time().delta} ${bevy::time().elapsed}`); bevy::key_pressed("Spaec"); } }"#,
    ];
    in_each(scripts, |game, path, text| {
        game.spawn(path, text, ());
        assert!(game.run(2).is_empty());
        game.world()
            .get_resource_or_init::<ButtonInput<KeyCode>>()
            .press(KeyCode::KeyW);
        let said = game.reports(1);
        assert_eq!(said[0].text, "0.125 0.25");
        assert!(said[1].text.contains("did you mean `Space`?"), "{said:?}");
    });
}

#[test]
fn a_script_cannot_break_bevys_own_bookkeeping() {
    let mut game = Game::new();
    game.app
        .script_component::<ChildOf>()
        .script_component::<Children>();
    let resource = game.all::<Score>()[0];
    let text = "local function refused(f) print(select(2, pcall(f))) end
        local child = bevy.spawn(bevy.ChildOf(me))
        assert(me.children.value[1] == child)
        refused(function() me.child_of = bevy.ChildOf(child) end)
        refused(function() me.children = me.children end)
        refused(function() me.target.value:despawn() end)";
    game.spawn("a.lua", text, crate::game::Target(resource));
    let said = game.run(2);
    assert_has(&said, "cannot be its own ancestor");
    assert_has(&said, "Bevy keeps Children up to date itself");
    assert_has(&said, "holds a resource");
}

#[test]
fn an_observer_that_panics_fails_one_call_and_no_later_one() {
    let mut game = Game::new();
    game.app
        .add_observer(|on: On<Add<Health>>, all: Query<&Health>| {
            assert_ne!(all.get(on.entity).unwrap().0, -1)
        });
    let text = "for _, more in ipairs { {}, { bevy.Enemy() } } do
          assert(not pcall(bevy.spawn, bevy.Health(-1), table.unpack(more)))
          print(bevy.spawn(bevy.Health(7), table.unpack(more)).health.value)
        end";
    game.spawn("a.lua", text, ());
    assert_eq!(game.run(1), ["7", "7"]);
}

#[test]
fn an_observer_may_use_custom_components() {
    let mut game = Game::new();
    game.app
        .add_observer(|on: On<Remove<Health>>, mut commands: Commands| {
            let entity = on.entity;
            commands.queue(move |world: &mut World| {
                world.resource_mut::<Score>().points =
                    world.custom_component(entity, "Mark").is_some().into()
            });
        });
    game.spawn(
        "a.lua",
        "bevy.define('Mark'); me:insert_custom('Mark'); me:remove('Health')",
        Health(1),
    );
    game.run(1);
    assert_eq!(game.score(), 1);
}

#[test]
fn a_loop_despawns_every_child() {
    let scripts = [
        "for _ = 1, 4 do bevy.spawn('imp', bevy.ChildOf(me)) end
         print(me.children.value[1].child_of); for _, it in ipairs(me.children.value) do it:despawn() end",
        "for _ in range(4): bevy.spawn('imp', bevy.ChildOf(me))
         print(me.children.value[0].child_of)
         for it in me.children.value: it.despawn()",
        r#"for n in 0..4 { bevy::spawn_("imp", bevy::ChildOf(me)); }
         print(me.children.value[0].child_of); for it in me.children.value { it.despawn(); }"#,
    ];
    in_each(scripts, |game, path, text| {
        game.app
            .script_component::<ChildOf>()
            .script_component::<Children>();
        let parent = game.spawn(path, text, ());
        assert_eq!(game.run(1), [format!("ChildOf(value={parent})")]);
        assert!(game.all::<Name>().is_empty());
    });
}

#[test]
fn two_entities_swap_a_component_through_insert() {
    let scripts = [
        "local other, old = bevy.query('Enemy')[1], me.health; me:insert(other.health); other:insert(old)",
        "[other], old = bevy.query('Enemy'), me.health; me.insert(other.health); other.insert(old)",
        r#"let other = bevy::query("Enemy")[0]; let old = me.health; me.insert(other.health); other.insert(old);"#,
    ];
    in_each(scripts, |game, path, text| {
        let other = game.world().spawn((Enemy, Health(9))).id();
        let own = game.spawn(path, text, Health(5));
        game.run(1);
        assert_eq!([own, other].map(|it| game.get::<Health>(it).0), [9, 5]);
    });
}
