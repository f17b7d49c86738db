"""Running scripts, describing their errors, and cleaning up after them."""

import _thread
import atexit
import builtins
import contextlib
import gc
import linecache
import os
import site
import sys
import traceback
import weakref
from collections.abc import Callable
from functools import partial
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

LIBRARIES = (
    "<yaga",
    "<frozen",
    *(
        os.path.normcase(os.path.join(it, ""))
        for it in (
            os.path.dirname(os.__file__),
            site.getusersitepackages(),
            # Windows also lists Python's own folder, which may be the game's too.
            *(it for it in site.getsitepackages() if it.endswith("-packages")),
        )
    ),
)
CODE = (ModuleType, type, FunctionType)
# What a script may replace in `sys`, and the next Vm should not inherit.
SETTINGS = ("argv", "stdin", "stdout", "stderr", "excepthook", "unraisablehook")


class ExitHandlers:
    """Stands in for `atexit` while a Vm is open, since an embedded Python never exits."""

    def __init__(self) -> None:
        self.register, self.unregister = atexit.register, atexit.unregister
        # Each call, and whether it is a library's. A library is imported once for all Vms.
        self.calls: list[tuple[partial[object], bool]] = []

    def open(self) -> None:
        vars(atexit).update(register=self.add, unregister=self.remove)

    def add(self, function: Any, /, *args: object, **keywords: object) -> Any:
        is_lasting = is_library(sys._getframe(1).f_code.co_filename)
        self.calls.append((partial(function, *args, **keywords), is_lasting))
        return function

    def remove(self, function: object) -> None:
        self.calls = [it for it in self.calls if it[0].func != function]

    def run(self) -> None:
        for call, _ in reversed(list(self.calls)):
            try:
                call()
            except BaseException:  # noqa: BLE001
                traceback.print_exc()
        # Its handler switches it off for good.
        weakref.finalize._shutdown = False  # type: ignore[attr-defined]

    def close(self) -> None:
        self.calls = [it for it in self.calls if it[1]]
        vars(atexit).update(register=self.register, unregister=self.unregister)


exit_handlers = ExitHandlers()


def is_extension(module: object) -> bool:
    loader = vars(module).get("__loader__") if isinstance(module, ModuleType) else None
    return isinstance(loader, ExtensionFileLoader)


class Session:
    """What one Vm adds to the interpreter."""

    def __init__(self, watcher: Callable[[str, object], None]) -> None:
        self.path = list(sys.path)
        self.modules = dict(sys.modules)
        self.builtins = dict(vars(builtins))
        self.settings = {it: getattr(sys, it) for it in SETTINGS if hasattr(sys, it)}
        self.recursion_limit = sys.getrecursionlimit()
        self.collecting = gc.isenabled()
        self.callbacks = list(gc.callbacks)
        self.watcher = watcher
        gc.callbacks.append(watcher)
        self.installed = ["__main__"]
        self.undo = contextlib.ExitStack()
        self.main = sys.modules["__main__"] = ModuleType("__main__")
        vars(self.main)["__builtins__"] = builtins
        exit_handlers.open()
        self.undo.callback(exit_handlers.close)

    def run_exit_handlers(self) -> None:
        exit_handlers.run()

    def is_taken(self, name: str, is_function: bool) -> bool:
        """Whether a global has this name. An engine's function may hide a built-in function."""
        if name in vars(self.main):
            return True
        can_hide = is_function and type(vars(builtins).get(name)) is BuiltinFunctionType
        return name in vars(builtins) and not can_hide

    def add_module(self, name: str, doc: str) -> ModuleType:
        module = sys.modules[name] = ModuleType(name, doc or None)
        module.__spec__ = ModuleSpec(name, None, origin="native")
        self.installed.append(name)
        return module

    def run(self, text: str, name: str) -> None:
        exec(compile(text, name, "exec", dont_inherit=True), vars(self.main))  # noqa: S102

    def collect(self) -> None:
        # Freeing an object can let go of another cycle, through Rust.
        for _ in range(8):
            if not gc.collect():
                break

    def withdraw(self) -> None:
        """Take this Vm's modules out of `sys.modules`."""
        modules = dict(sys.modules)
        added = modules.keys() - self.modules.keys()
        scripts = {it for it in added if "." not in it and self.is_script(modules[it])}
        # An extension module, such as numpy's, may refuse to be loaded twice.
        scripts -= {it.partition(".")[0] for it in added if is_extension(modules[it])}
        for name in added:
            if name.partition(".")[0] in scripts:
                sys.modules.pop(name, None)
        for name in self.installed:
            sys.modules.pop(name, None)
            if name in self.modules:
                sys.modules[name] = self.modules[name]
        del modules
        for folder in sys.path:
            if folder not in self.path:
                sys.path_importer_cache.pop(folder, None)
        sys.path[:] = self.path

    def is_script(self, module: object) -> bool:
        """Libraries stay, because extension modules cannot be imported twice."""
        members = getattr(module, "__dict__", {})
        if getattr(members.get("__spec__"), "origin", None) in ("built-in", "frozen"):
            return False
        place = next(iter(members.get("__path__", ())), None) or members.get("__file__")
        if not isinstance(place, str):
            return True
        # A script may add another environment's packages to the path.
        is_package = is_library(place) or "site-packages" in place
        return os.path.dirname(place) not in self.path and not is_package

    def clear(self) -> None:
        """Drop the globals: data first, so that its finalizers still find their code."""
        members = vars(self.main)
        for name in reversed(list(members)):
            if not issubclass(type(members.get(name)), CODE):
                members.pop(name, None)
        gc.collect()
        members.clear()
        members = vars(builtins)
        for name in members.keys() - self.builtins.keys():
            del members[name]
        members.update(self.builtins)
        gc.collect()
        self.undo.close()

    def close(self) -> None:
        # An extension module that a script has imported stays, and needs its own watcher.
        guests = [
            it
            for it in gc.callbacks
            if type(it) is BuiltinFunctionType and it.__name__ == self.watcher.__name__
            if it is not self.watcher and it not in self.callbacks
        ]
        gc.callbacks[:] = [*self.callbacks, *guests]
        flush()
        for name, value in self.settings.items():
            setattr(sys, name, value)
        sys.setrecursionlimit(self.recursion_limit)
        if self.collecting:
            gc.enable()
        linecache.clearcache()
        flush()


class Guest(Session):
    """What an extension module adds to an interpreter that it does not own."""

    def __init__(
        self, watcher: Callable[[str, object], None], extension: ModuleType, name: str
    ) -> None:
        path = extension.__name__
        self.name, self.watcher, self.extension = name, watcher, extension
        # A copy, as by `import *`, would lose the module's variables.
        self.module = extension if path == name else sys.modules.get(name, extension)
        self.existing = set(vars(self.module))
        self.modules = {}
        self.main = sys.modules["__main__"]
        self.undo = contextlib.ExitStack()
        self.thread = _thread._local()
        gc.callbacks.append(watcher)

    def add_module(self, name: str, doc: str) -> ModuleType:
        if name == self.name:
            members = vars(self.module)
            members.update(__doc__=members.get("__doc__") or doc, __extension__=True)
            return self.module
        path = f"{self.name}.yaga" if name == "yaga" else name
        module = ModuleType(path, doc or None)
        module.__spec__ = ModuleSpec(path, None, origin="native")
        if name == "yaga":
            vars(self.module)["yaga"] = self.modules[path] = sys.modules[path] = module
        # Each extension module has its own of these two, and the first gets the name.
        elif name in sys.modules and name != "__script__":
            raise ImportError(f"Python already has another module `{name}`")
        if sys.modules.setdefault(name, module) is module:
            self.modules[name] = module
        return module

    def finish_import(self, close_vm: Callable[[int], None], stamp: int) -> None:
        """The last step of the first import."""
        members, yaga = vars(self.module), self.modules[f"{self.name}.yaga"]
        # A pickle then leads to this module, even in a process that has not imported it.
        for function in vars(yaga).values():
            if type(function) is FunctionType:
                function.__module__ = yaga.__name__
        self.names = [
            it for it in members if it not in self.existing and it[:2] != "__"
        ]
        # PyO3 lists what was added by hand, which would hide the rest from `import *`.
        if "__all__" in members and "__all__" not in self.existing:
            members["__all__"] = list(self.names)
        self.modules |= {
            self.name: self.module,
            self.extension.__name__: self.extension,
        }
        self.share(self.extension)
        self.thread.closer = CloseOnDrop(close_vm, stamp, is_due=True)
        atexit.register(CloseOnDrop(close_vm, stamp, is_due=False))

    def share(self, extension: ModuleType) -> None:
        """Fill a module that Python has made. A second import gives the first one's."""
        members = vars(self.module)
        if extension is not self.module:
            shared = {it: members[it] for it in self.names if it in members}
            # maturin's `__init__.py` uses this name, which only a first import would bind.
            shared.setdefault(extension.__name__.rpartition(".")[2], self.extension)
            vars(extension).update(shared, __doc__=members["__doc__"])
        sys.modules.update(self.modules)

    def run_exit_handlers(self) -> None:
        pass

    def withdraw(self) -> None:
        pass

    def clear(self) -> None:
        gc.collect()
        self.undo.close()

    def close(self) -> None:
        gc.callbacks[:] = [it for it in gc.callbacks if it is not self.watcher]
        # Another thread may then import it afresh.
        for name, module in self.modules.items():
            if sys.modules.get(name) is module:
                del sys.modules[name]


class CloseOnDrop:
    """Closes an extension module's Vm when it is dropped, while Python is still whole.

    `atexit` drops its handlers once all have run, so every one of them still has the API.
    """

    is_finalizing = staticmethod(sys.is_finalizing)

    def __init__(
        self, close_vm: Callable[[int], None], stamp: int, is_due: bool
    ) -> None:
        self.close_vm, self.stamp, self.is_due = close_vm, stamp, is_due

    def __call__(self) -> None:
        self.is_due = True

    def __del__(self) -> None:
        # Registered during exit, it is dropped uncalled. `atexit._clear` would have a caller.
        if not self.is_finalizing() and (self.is_due or not sys._getframe().f_back):
            self.close_vm(self.stamp)


def flush() -> None:
    for name in ("stdout", "stderr"):
        # The stream may be closed, missing, or a script's own object.
        with contextlib.suppress(Exception):
            getattr(sys, name).flush()


def describe(
    error: BaseException, brief: bool
) -> tuple[str, str | None, int | None, str]:
    """The message, file, line and traceback of an error."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith("<yaga"):
        frames = frames.tb_next
    file = line = None
    for frame, number in traceback.walk_tb(frames):
        name = frame.f_code.co_filename
        if file is None or not is_library(name):
            file, line = name, number
    if isinstance(error, SyntaxError) and error.filename:
        file, line, message = str(error.filename), error.lineno, str(error.msg)
    else:
        try:
            message = str(error)
        except Exception:  # noqa: BLE001
            message = "(its __str__ failed)"
    kind = type(error).__name__
    lines = traceback.format_exception(
        type(error), error, frames, limit=-4 if brief else None
    )
    return (
        encodable(f"{kind}: {message}" if message else kind),
        file and encodable(file),
        line if isinstance(line, int) and line > 0 else None,
        encodable("".join(lines)),
    )


def add_global(name: str, value: Any) -> None:
    hidden: Any = vars(builtins).get(name)

    def choose(*args: object, **keywords: object) -> Any:
        """The engine's function for scripts, and the built-in one for libraries."""
        file = sys._getframe(1).f_code.co_filename
        return (hidden if is_library(file) else value)(*args, **keywords)

    setattr(builtins, name, value if hidden is None else choose)


def caller() -> tuple[str | None, int | None]:
    """The file and line of the innermost script that is running."""
    for frame, line in traceback.walk_stack(sys._getframe()):
        if not is_library(frame.f_code.co_filename):
            return encodable(frame.f_code.co_filename), line
    return None, None


def is_library(file: str) -> bool:
    return os.path.normcase(file).startswith(LIBRARIES)


def encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
