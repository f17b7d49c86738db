// Spawns objects of a script's subclass. Rust updates each for some frames, and then drops it.

// `subclass` and `create_actor` are in src/rhai.rs, since plain Rhai has no subclasses.
let Orc = subclass(|seconds| {
    this.life -= seconds;
    this.life > 0.0
});
let world = game::World();

let turn = || {
    let alive = 0.0;
    for frame in 0..25 {
        for i in 0..200 { world.add(create_actor(Orc, i % 16 + 1.0)); }
        alive += world.tick(1.0);
    }
    alive
};
