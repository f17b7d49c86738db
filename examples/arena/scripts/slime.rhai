// The slime hops about, roughly toward the player. Each hit makes it smaller and quicker, and it
// slowly grows back.

let HOP_SPEED = 170.0;

// A closure cannot name a variable that is declared below it, but a `fn` can.
fn hop() {
    Hop.create()
}

let Rest = arena::State::extend("Rest", #{
    enter: |who| { who.actor.velocity = arena::Vec2(); },
    update: |who| if who.state_time > who.rest { hop() },
});

let Hop = arena::State::extend("Hop", #{
    enter: |who| {
        let wobble = arena::Vec2::from_angle(arena::random(0, 2 * PI())) * 0.8;
        let way = who.actor.toward(arena::player()) + wobble;
        who.actor.velocity = way.normalize_or_zero() * HOP_SPEED;
    },
    update: |who| if who.state_time > 0.4 { Rest.create() },
});

let Slime = arena::Enemy::extend("Slime", #{
    init: |actor| {
        this.base.init(actor);
        this.rest = 0.6;
        actor.radius = 18;
        this.change_state(Hop.create());
        yaga::every(0.7, this, "grow");
    },
    grow: || { this.actor.radius = min(this.actor.radius + 0.5, 18.0); },
    wounded: || {
        this.base.wounded();
        this.rest /= 2.0;
        this.actor.radius *= 0.8;
    },
});

fn create(actor) {
    Slime.create(actor)
}
