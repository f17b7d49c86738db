// Sends events through a native bus, which calls the script's listeners.

fn listener(bonus) {
    |source, amount| if source == "trap" { amount } else { amount + bonus }
}

let events = ["hit", "heal", "burn"];
let bus = rules::Bus();
for event in events {
    for bonus in 1..5 { bus.on(event, listener(bonus)); }
}

let turn = || {
    let total = 0.0;
    for i in 0..8000 { total += bus.emit(events[i % 3], "orc", i % 50); }
    total
};
