// Reads the fields of many objects, and changes none.

let particles = [];
for i in 0..2000 { particles.push(rules::Particle(game::Vec2(i % 7 * 1.0, 5.0), i % 20)); }

let turn = || {
    let total = 0.0;
    for least in 0..10 {
        for p in particles {
            if p.vel.x > 2.0 && p.life > least { total += p.vel.y; }
        }
    }
    total
};
