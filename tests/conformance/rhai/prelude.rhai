// Runs before every case.
let e = game::Entity("orc");
let w = game::World();

fn eq(got, want) { if !(got == want) { throw `got ${got}, want ${want}`; } }
fn ok(condition) { eq(condition, true); }
fn has(text, part) { if !`${text}`.contains(part) { throw "no `" + part + "` in: " + `${text}`; } }

// Returns the error, whose text must have every part.
fn fails(f, part) {
    let caught = [];
    try { f.call(); } catch (error) { caught.push(error); }
    if caught.is_empty() { throw `it did not fail with: ${part}`; }
    has(caught[0], part);
    if part != "panicked" && `${caught[0]}`.contains("panicked") { throw caught[0]; }
    caught[0]
}
fn fails(f, a, b) { let error = fails(f, a); has(error, b); error }
fn fails(f, a, b, c) { let error = fails(f, a, b); has(error, c); error }

fn live() { game::Entity::live_count() }
fn list(items) { let all = []; for item in items { all.push(item); } all }
fn xs(path) { let all = []; for point in path { all.push(point.x); } all }

// The fields that a report's tallies name.
fn holders(tallies) {
    let text = "";
    for tally in tallies { for field in tally.held_by { text += " " + field; } }
    text
}

let Orc = game::Entity::extend("Orc", #{
    init: |rage| { this.base.init("orc", 64, 64); this.rage = rage; },
    update: |dt| { this.base.update(dt); this.rage += 1; },
});

// An instance of a new subclass of Entity with these methods.
fn entity_with(methods) { game::Entity::extend("Sub", methods).create("sub") }
