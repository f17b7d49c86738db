# Each case goes with the function of its name in tests/suite/ecs.rs.
import ecs


class Hasty(ecs.Mover):
    def update(self, seconds):
        super().update(seconds)
        self.entity.place.x += 10

# case: overrides_use_the_lent_world
def make_plain(): return ecs.Mover(2)
def make_hasty(): return Hasty(2)

# case: a_virtual_call_finds_its_vm
plain, hasty = ecs.Mover(2), Hasty(2)

# case: a_coroutine_sees_each_frame
def frames():
    while True:
        ecs.spawn_at({})
        yield ecs.population
step = frames().__next__

# case: a_task_sees_each_frame
async def wander():
    place = ecs.spawn_at({}).place
    await yaga.next_frame(); ecs.spawn_at({}); ecs.spawn_at({})
    await yaga.next_frame(); place.x = 5
yaga.start(wander)
