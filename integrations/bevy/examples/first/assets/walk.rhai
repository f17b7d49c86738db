fn on_update(seconds) {
    me.transform.translation.x += me.speed.value * seconds;
}
