// What Rhai's users write in place of a subclass: an object map that holds the native object.

fn case_subclass(update, n) {
    let orc = ();
    for i in 0..n { orc = #{ entity: game::Entity(), rage: 3, update: update }; }
    n * orc.rage / 3.0
}

fn prepare(name) {
    let world = game::World();
    switch name {
        "override" => {
            let update = |seconds| { this.entity.age += 2 * seconds; };
            world.add(#{ entity: game::Entity(), update: update });
            world
        }
        "subclass" => |seconds| {},
        "virtual" => {
            world.add(#{ entity: game::Entity() });
            world
        }
        "frame" => {
            let target = game::Vec2(1048576.0, 0.0);
            let update = |seconds| {
                let pos = this.entity.pos;
                let ahead = target - pos;
                this.entity.pos = pos + ahead * (seconds / ahead.length());
            };
            for i in 0..10000 { world.add(#{ entity: game::Entity(), update: update }); }
            world
        }
        _ => prepare_common(name),
    }
}
