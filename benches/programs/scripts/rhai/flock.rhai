// Boids steer towards their neighbours, and away from those that are too close.

let boids = [];
for i in 0..100 {
    boids.push(game::Boid(game::Vec2(i % 10 * 4.0, i / 10 * 4.0), game::Vec2(i % 3 - 1.0, i % 5 - 2.0)));
}

let turn = || {
    for boid in boids {
        let pull = game::Vec2(0.0, 0.0);
        for other in boids {
            let offset = other.pos - boid.pos;
            let distance = offset.length();
            if distance < 3.0 {
                pull = pull - offset;
            } else if distance < 12.0 {
                pull = pull + offset * 0.0625 + (other.vel - boid.vel) * 0.125;
            }
        }
        boid.vel = boid.vel + pull * 0.03125;
        boid.pos = boid.pos + boid.vel * 0.125;
    }
    boids[0].pos.length()
};
