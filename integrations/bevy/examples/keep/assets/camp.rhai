// Sends out a raider every three seconds. A save keeps `state`.
let state = #{ sent: 0 };

fn send_raiders() {
    while state.sent < 5 {
        yaga::sleep(3);
        state.sent += 1;
        let place = bevy::Transform::from_xyz(8, state.sent - 3, 0);
        bevy::spawn_(place, bevy::Health(12, 12), bevy::Raider()).attach("raider.rhai");
    }
}

fn on_start() { yaga::start(|| send_raiders()); }
fn on_load() { on_start(); }
