"""The wheels, once they are installed for the Python that runs this."""

import importlib.metadata
import subprocess
import sys
import sysconfig
import tempfile
import unittest

from support import Case


class Python(Case):
    command: tuple[str, ...] = (sys.executable, "-u", "-X", "dev", "-c")

    def test_links_no_interpreter(self) -> None:
        files = importlib.metadata.files("physics") or []
        (library,) = (str(it.locate()) for it in files if it.suffix == ".so")
        needed = subprocess.check_output(["readelf", "-d", library], text=True)
        self.assertIn("NEEDED", needed)
        self.assertNotRegex(needed, "liblua|libpython|RUNPATH|RPATH")

    def test_misuse_is_an_error(self) -> None:
        self.check(
            """
            import physics
            world = physics.World()
            body = world.add_body(physics.BodyType.Dynamic, {"y": 1})
            world.remove_body(body)
            for line in ["step('soon')", "step(-1)", "body_of(body)", "position(body)"]:
                try:
                    eval("world." + line)
                except Exception as error:
                    print(type(error).__name__, error)
            world.gravity.x = 2
            print(world.gravity)
            """,
            "TypeError World.step: seconds: expected float, got",
            "seconds must be positive",
            "expected Collider, got Body",
            "Missing",
            "Vec2(x=2.0, y=-9.81)",
        )

    def test_a_listener_may_fail_or_change_the_world(self) -> None:
        self.check(
            """
            import gc, physics
            world = physics.World()
            for _ in range(2):
                last = world.add_body(physics.BodyType.Dynamic, {})
                world.add_collider(last, physics.Shape.Ball(1))
            class Remover(physics.ContactListener):
                def started(self, a, b):
                    world.remove_body(last)
                    raise KeyboardInterrupt
                def stopped(self, a, b):
                    print("stopped")
                    raise SystemExit(4)
            world.listener = Remover()
            gc.collect()
            try:
                world.step(0.01)
            except KeyboardInterrupt:
                print("interrupted")
            world.step(0.01)
            """,
            "interrupted",
            "stopped",
            status=4,
        )

    def test_the_interpreter_is_left_as_it_was(self) -> None:
        self.check(
            """
            import builtins, signal, sys
            def state():
                handlers = [signal.getsignal(it) for it in signal.valid_signals()]
                lists = sys.path, sys.meta_path, vars(builtins), handlers
                return [list(it) for it in lists], sys.modules["__main__"], sys.stdout
            before = state()
            import probe
            print(state() == before, probe.__doc__)
            try:
                probe.limit_memory()
            except RuntimeError as error:
                print(error)
            """,
            "True Shows what",
            "does not own its interpreter",
        )

    def test_exit_drops_all_that_is_alive_after_every_handler(self) -> None:
        self.check(
            """
            import atexit
            atexit.register(lambda: print("handler", held.speak()))
            import probe
            held, ring = probe.Witness("held"), probe.Witness("ring")
            ring.other = ring.field = ring
            class Kept(probe.Witness):
                def __del__(self):
                    print("finalized", self.speak())
            probe.keep(Kept("kept"))
            class Global:
                def __del__(self):
                    try:
                        held.speak()
                    except ReferenceError:
                        print("too late")
            last = Global()
            """,
            "handler held",
            "finalized kept",
            "dropped held",
            "dropped kept",
            "dropped ring",
            "too late",
        )

    def test_first_imported_by_an_exit_handler(self) -> None:
        self.check(
            """
            import atexit
            @atexit.register
            def handler():
                import probe
                probe.keep(probe.Witness("kept"))
            """,
            "dropped kept",
        )

    def test_removing_the_exit_handlers_leaves_it_open(self) -> None:
        self.check(
            """
            import atexit, probe
            atexit._clear()
            print(probe.level)
            """,
            "1",
        )

    def test_imported_too_late(self) -> None:
        self.check(
            """
            import gc
            gc.set_threshold(10**9)
            class Ring:
                def __del__(self):
                    try:
                        import probe
                    except ImportError as error:
                        print(error)
            Ring.itself = Ring()
            del Ring
            """,
            "while Python is shutting down",
        )

    def test_a_host_restarts_python(self) -> None:
        source = """
            #include <Python.h>
            int main(int count, char **args) {
                for (int turn = 0; turn < 2; turn++) {
                    Py_Initialize();
                    PyRun_SimpleString(args[1]);
                    Py_Finalize();
                }
            }
            """
        flags = "-I{INCLUDEPY} -L{LIBDIR} -L{LIBPL} -Wl,-rpath,{LIBDIR} -rdynamic"
        flags += " -lpython{LDVERSION} {LIBS} {SYSLIBS}"
        with tempfile.TemporaryDirectory() as folder:
            host = f"{folder}/host"
            build = ["cc", "-o", host, "-xc", "-"]
            build += flags.format_map(sysconfig.get_config_vars()).split()
            subprocess.run(build, input=source, text=True, check=True)
            self.command = (host,)
            self.check(
                """
                try:
                    import probe
                    print(probe.level)
                except ImportError as error:
                    print(error)
                """,
                "1",
                "shut down and restarted",
                PYTHONHOME=sys.base_prefix,
                PYTHONPATH=sysconfig.get_path("platlib"),
            )

    def test_exit_while_a_daemon_thread_is_called_back(self) -> None:
        script = """
            import functools, sys, threading, time
            inside = threading.Event()
            def idle(*_):
                inside.set()
                while True:
                    time.sleep(0.001)
            def work():
                import probe
                async def task():
                    idle()
                probe.yaga.start(task)
                other = staticmethod(functools.partial(idle))
                members = {"speak": other if WAY == "object" else idle}
                witness = type("Idler", (probe.Witness,), members)("idler")
                probe.advance(1) if WAY == "task" else probe.ask(witness)
            class Slow:
                def __del__(self, sleep=time.sleep):
                    sleep(0.1)
            sys.slow = Slow()
            threading.Thread(target=work, daemon=True).start()
            inside.wait()
            """
        for way in ("task", "function", "object"):
            with self.subTest(way):
                self.check(script.replace("WAY", repr(way)))

    def test_a_forked_child_has_a_copy(self) -> None:
        self.check(
            """
            import os, probe
            witness = probe.Witness("both")
            if os.fork():
                print(os.wait()[1] == 0)
            else:
                print(witness.speak())
            """,
            "both",
            "dropped both",
            "True",
            "dropped both",
        )

    def test_other_threads_run_and_are_refused(self) -> None:
        self.check(
            """
            import probe, sys, threading, time
            witnesses = [probe.Witness("passed")]
            def work():
                try:
                    witnesses.pop().speak()
                except RuntimeError as error:
                    print(error)
                del sys.modules["probe"], sys.modules["probe.probe"]
                try:
                    import probe
                except ImportError as error:
                    print(error)
            thread = threading.Thread(target=work)
            thread.start()
            while thread.is_alive():
                pass
            def spin():
                while True:
                    try:
                        probe.Witness("never")
                    except (RuntimeError, ReferenceError):
                        time.sleep(0)
            threading.Thread(target=spin, daemon=True).start()
            """,
            "only on the thread that made their Vm or first imported their module",
            "in use on the thread that first imported it",
            "dropped passed",
        )

    def test_plain_data_crosses_a_process_pool(self) -> None:
        self.check(
            """
            import copy, multiprocessing, probe
            with multiprocessing.get_context("fork").Pool(2) as pool:
                print(pool.map(copy.copy, [probe.Note("a")]), pool.map(probe.Note, "b"))
            """,
            '[Note(text="a")] [Note(text="b")]',
        )

    def test_exit_while_a_daemon_thread_converts_an_argument(self) -> None:
        self.check(
            """
            import physics, sys, threading, time
            inside = threading.Event()
            class Endless:
                def __float__(self):
                    inside.set()
                    while True:
                        time.sleep(0.001)
            class Slow:
                def __del__(self, sleep=time.sleep):
                    sleep(0.1)
            sys.slow = Slow()
            threading.Thread(target=physics.Vec2, args=[Endless()], daemon=True).start()
            inside.wait()
            """
        )

    def test_a_thread_that_imported_it_ends(self) -> None:
        self.check(
            """
            import threading
            def work():
                global old
                import probe
                old = probe.Witness("old")
            thread = threading.Thread(target=work)
            thread.start()
            thread.join()
            import probe
            print(probe.Witness("new").speak())
            try:
                old.speak()
            except ReferenceError as error:
                print(error)
            """,
            "dropped old",
            "dropped new",
            "new",
            "has closed",
        )

    def test_imported_again_and_nested(self) -> None:
        self.check(
            """
            import importlib, sys, probe.inner, physics
            first, world = probe, physics.World()
            probe.level = 5
            for name in [it for it in sys.modules if it.startswith(("probe", "physics"))]:
                del sys.modules[name]
            import probe, physics
            from probe.inner import DEPTH
            print(probe is first, importlib.reload(probe).level, DEPTH)
            print(isinstance(world, physics.World))
            del sys.modules["probe"], sys.modules["physics"]
            from physics import World
            from probe import *
            print(isinstance(world, World), by_hand.__name__, Witness.__module__)
            """,
            "True 5 2",
            "True",
            "True by_hand probe",
        )

    def test_a_failed_start_can_be_repeated(self) -> None:
        self.check(
            """
            import sys
            try:
                import probe
            except RuntimeError as error:
                print(error, [it for it in sys.modules if "probe" in it or "yaga" in it])
            import probe
            print(probe.level)
            """,
            "no device []",
            "1",
            PROBE_FAILS_ONCE="1",
        )

    def test_under_another_name(self) -> None:
        self.check(
            """
            import importlib.util as util, pathlib
            (library,) = pathlib.Path(util.find_spec("probe").origin).parent.glob("*.so")
            spec = util.spec_from_file_location("other.probe", library)
            try:
                spec.loader.exec_module(util.module_from_spec(spec))
            except ImportError as error:
                print(error)
            """,
            "`other.probe` holds the API `probe`",
        )

    def test_two_modules_keep_apart(self) -> None:
        self.check(
            """
            import pickle, subprocess, sys, physics, probe, yaga
            print(yaga is physics.yaga, yaga is probe.yaga)
            try:
                probe.ask(physics.World())
            except TypeError as error:
                print(error)
            data = pickle.dumps((probe.Note("a"), physics.Vec2(1, 2)))
            load = "import pickle, sys; print(*pickle.load(sys.stdin.buffer))"
            subprocess.run([sys.executable, "-c", load], input=data, check=True)
            witness = probe.Witness("two")
            witness.world = physics.World()
            print(probe.by_hand(witness))
            """,
            "True False",
            "expected Witness, got",
            'Note(text="a") Vec2(x=1.0, y=2.0)',
            "two",
            "dropped two",
        )

    def test_the_vm_runs_tasks_and_files(self) -> None:
        self.check(
            """
            import probe, tempfile
            from probe import yaga
            async def task():
                try:
                    await yaga.sleep(1)
                    print("woke")
                    await yaga.sleep(100)
                finally:
                    print("cancelled")
            yaga.start(task)
            for _ in range(3):
                probe.advance(0.5)
            with tempfile.NamedTemporaryFile(suffix=".py", buffering=0) as file:
                file.write(b"6 * 7")
                print(probe.run_file(file.name))
            """,
            "woke",
            "42",
            "cancelled",
        )


if __name__ == "__main__":
    unittest.main()
