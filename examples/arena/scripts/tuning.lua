-- The fields of `Tuning` in arena.idl. One that is left out has its default.
player_speed = 200
player_health = 10
enemy_health = 3
max_enemies = 9
shot_speed = 2 * player_speed
shot_interval = 0.5
