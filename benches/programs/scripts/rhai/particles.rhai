// Particles fall, and each is replaced by a new one when its life ends.

let gravity = game::Vec2(0.0, -0.25);
let particles = [];
for i in 0..2000 { particles.push(rules::Particle(game::Vec2(i % 7 * 1.0, 5.0), i % 20 + 1)); }

let turn = || {
    for frame in 0..5 {
        for (p, i) in particles {
            p.vel = p.vel + gravity;
            p.pos = p.pos + p.vel * 0.125;
            p.life -= 1;
            if p.life == 0 { particles[i] = rules::Particle(game::Vec2(i % 7 * 1.0, 5.0), 20); }
        }
    }
    particles[0].pos.length() + particles[1].pos.length()
};
