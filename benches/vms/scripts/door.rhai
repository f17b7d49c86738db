fn update(dt) {
    let door = Actor3();
    let key = Actor11();
    let goal = Point2(3.0, 4.0, 0.0);
    let facing = Side1::East;
    door.heal(2);
    key.shift(dt, 0.0);
    if facing == Side1::East { door.x = scale7(dt); }
    door.hp + door.x + key.distance(goal.x, goal.y)
}
