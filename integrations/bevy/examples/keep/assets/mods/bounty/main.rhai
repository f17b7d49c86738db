// Pays for each raider that is killed.
fn on_killed(killed) {
    if killed.was_raider {
        let score = bevy::score();
        score.gold += 10;
        print(`bounty paid: ${score.gold} gold in all`);
    }
}
