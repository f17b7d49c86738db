"""The C modules in a stock interpreter. `LUA_CPATH` leads to them."""

import os
import subprocess
import unittest

from support import Case


class Lua(Case):
    command = ("lua5.4", "-W", "-e")

    def test_links_no_interpreter(self) -> None:
        library = os.environ["LUA_CPATH"].replace("?", "physics")
        needed = subprocess.check_output(["readelf", "-d", library], text=True)
        self.assertNotRegex(needed, "liblua|libpython")
        imported = subprocess.check_output(["nm", "-Du", library], text=True)
        self.assertIn("lua_pcallk", imported)

    def test_misuse_is_an_error(self) -> None:
        self.check(
            """
            local physics, yaga = require "physics", require "yaga"
            local world = physics.World()
            local body = world:add_body(physics.BodyType.Dynamic, { y = 1 })
            print(pcall(world.step, world, "soon"))
            print(pcall(world.step, world, 0 / 0))
            print(pcall(world.body_of, world, body))
            print(pcall(physics.Body))
            world:remove_body(body)
            print(yaga.is_a(select(2, pcall(world.position, world, body)), physics.Missing))
            world.gravity.x = 2
            print(world.gravity)
            """,
            "World.step: seconds: expected float, got string",
            "seconds must be positive",
            "expected Collider, got Body",
            "false",
            "true",
            "Vec2(x=2.0, y=-9.81)",
        )

    def test_a_listener_may_fail_or_change_the_world(self) -> None:
        self.check(
            """
            local physics = require "physics"
            local world, last = physics.World()
            for _ = 1, 2 do
              last = world:add_body(physics.BodyType.Dynamic, {})
              world:add_collider(last, physics.Shape.Ball(1))
            end
            local Remover, problem = physics.ContactListener:extend("Remover"), {}
            function Remover:started() world:remove_body(last); error(problem) end
            function Remover:stopped() print("stopped") end
            world.listener = Remover()
            collectgarbage()
            print(select(2, pcall(world.step, world, 0.01)) == problem)
            world:step(0.01)
            """,
            "true",
            "stopped",
        )

    def test_closing_drops_all_that_is_alive(self) -> None:
        self.check(
            """
            local probe = require "probe"
            held, ring = probe.Witness("held"), probe.Witness("ring")
            ring.other, ring.field = ring, ring
            local Kept = probe.Witness:extend("Kept")
            probe.keep(Kept("kept"))
            print("end")
            """,
            "end",
            "dropped held",
            "dropped kept",
            "dropped ring",
        )

    def test_finalizers_on_both_sides_of_the_close(self) -> None:
        self.check(
            """
            local probe
            early = setmetatable({}, { __gc = function() print(pcall(probe.Witness, "late")) end })
            probe = require "probe"
            late = setmetatable({}, { __gc = function() print(probe.Witness("last"):speak()) end })
            """,
            "last",
            "dropped last",
            "has closed",
        )

    def test_a_finalizer_cannot_load_it(self) -> None:
        self.check(
            """
            local loader = { __gc = function(it) print(pcall(require, it[1])) end }
            again, first = setmetatable({ "probe" }, loader), setmetatable({ "physics" }, loader)
            require "probe"
            """,
            "false\ta finalizer cannot load this module",
            "false\ta finalizer cannot load this module",
        )

    def test_a_vm_that_outlasts_the_lua_lets_go_of_it(self) -> None:
        self.check('require "probe"', "in reach: false", PROBE_SURVIVES="1")

    def test_exit_from_inside_an_override(self) -> None:
        self.check(
            """
            local probe = require "probe"
            local witness = probe.Witness("busy")
            other = probe.Witness("other")
            function witness:speak() os.exit(3, true) end
            probe.ask(witness)
            """,
            "dropped other",
            status=3,
        )

    def test_required_from_a_coroutine_that_is_then_freed(self) -> None:
        self.check(
            """
            local probe = coroutine.wrap(function() return require "probe" end)()
            collectgarbage()
            collectgarbage()
            local witness = probe.Witness("one")
            function witness:speak() return "override" end
            print(coroutine.wrap(probe.ask)(witness), probe.by_hand(witness))
            probe.keep(witness)
            """,
            "override\toverride",
            "dropped one",
        )

    def test_required_again_and_nested(self) -> None:
        self.check(
            """
            local searchers, probe = #package.searchers, require "probe"
            probe.level = 5
            package.loaded.probe = nil
            print(require "probe" == probe, probe.level, require("probe.inner").DEPTH)
            print(#package.searchers == searchers, getmetatable(_G))
            """,
            "true\t5\t2",
            "true\tnil",
        )

    def test_a_failed_start_can_be_repeated(self) -> None:
        self.check(
            """
            print("<" .. select(2, pcall(require, "probe")) .. ">")
            print(package.loaded.probe, package.loaded.yaga)
            print(require("probe").level, require "yaga" == require "probe.yaga")
            """,
            "<no device>",
            "nil\tnil",
            "1\ttrue",
            PROBE_FAILS_ONCE="1",
        )

    def test_two_modules_keep_apart(self) -> None:
        self.check(
            """
            local physics, probe = require "physics", require "probe"
            local ours, theirs = require "physics.yaga", require "probe.yaga"
            print(require "yaga" == ours, ours == theirs)
            print(ours.copy(physics.Vec2(1, 2)), theirs.copy(probe.Note("a")))
            print(pcall(probe.ask, physics.World()))
            local witness = probe.Witness("two")
            witness.world = physics.World()
            print(probe.by_hand(witness))
            """,
            "true\tfalse",
            'Vec2(x=1.0, y=2.0)\tNote(text="a")',
            "expected Witness, got userdata",
            "two",
            "dropped two",
        )

    def test_the_vm_runs_tasks_and_files_but_limits_nothing(self) -> None:
        self.check(
            """
            local probe, yaga = require "probe", require "yaga"
            yaga.start(function()
              local _ <close> = setmetatable({}, { __close = function() print("cancelled") end })
              yaga.sleep(1)
              print("woke")
              yaga.sleep(100)
            end)
            for _ = 1, 3 do probe.advance(0.5) end
            print(pcall(probe.limit_memory))
            local path = os.tmpname()
            io.open(path, "w"):write("return 6 * 7"):close()
            print(probe.run_file(path))
            os.remove(path)
            """,
            "woke",
            "does not own its interpreter",
            "42",
            "cancelled",
        )


if __name__ == "__main__":
    unittest.main()
