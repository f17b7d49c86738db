// Marches on the keep, which is at the origin, and hurts whoever is in the way.
fn on_update(seconds) {
    let transform = me.transform;
    transform.translation = transform.translation.move_towards(glam::Vec3::ZERO, seconds);
    for defender in bevy::query("Health", "Transform", "!Raider") {
        if defender.transform.translation.distance(transform.translation) < 1.0 {
            bevy::send(bevy::Damage(defender, 6.0 * seconds));
        }
    }
}
