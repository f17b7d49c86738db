let Orc = game::Entity::extend("Orc", #{
    draw: || `an orc at x = ${this.bounds.x}`,
});

fn adder(a, b) {
    a + b
}

let orc = Orc.create(game::Rect(0, 0, 64, 64));
let difference = game::subber(10, 3);
