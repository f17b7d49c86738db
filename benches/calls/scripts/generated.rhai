// The cases that need a subclass.

fn case_subclass(Orc, n) {
    let orc = ();
    for i in 0..n { orc = Orc.create(); }
    n * orc.rage / 3.0
}

fn prepare(name) {
    let world = game::World();
    switch name {
        "override" => {
            let Orc = game::Entity::extend("Orc", #{ update: |seconds| { this.age += 2 * seconds; } });
            world.add(Orc.create());
            world
        }
        "subclass" => game::Entity::extend("Orc", #{ init: || { this.base.init(); this.rage = 3; } }),
        "virtual" => {
            world.add(game::Entity::extend("Idler", #{}).create());
            world
        }
        "frame" => {
            let target = game::Vec2(1048576.0, 0.0);
            let Seeker = game::Entity::extend("Seeker", #{
                update: |seconds| {
                    let pos = this.pos;
                    let ahead = target - pos;
                    this.pos = pos + ahead * (seconds / ahead.length());
                },
            });
            for i in 0..10000 { world.add(Seeker.create()); }
            world
        }
        _ => prepare_common(name),
    }
}
