let Orc = game::Entity::extend("Orc", #{
    init: |rage| { this.base.init("orc", 64, 64); this.rage = rage; },
    update: |dt| { this.base.update(dt); this.rage += 1; },
});

let world = game::World();
world.add(Orc.create(3));
world.tick(0.5);
print(`rage ${world.find("orc").rage}`);
