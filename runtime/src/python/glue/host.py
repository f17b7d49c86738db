"""Running scripts, describing their errors, and cleaning up after them."""

import builtins
import contextlib
import gc
import linecache
import os
import sys
import traceback
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
CODE = (ModuleType, type, FunctionType)
# What a script may replace in `sys`, and the next Vm should not inherit.
SETTINGS = ("argv", "stdin", "stdout", "stderr", "excepthook", "unraisablehook")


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
        gc.callbacks.append(watcher)
        self.installed = ["__main__"]
        self.undo = contextlib.ExitStack()
        self.main = sys.modules["__main__"] = ModuleType("__main__")
        vars(self.main)["__builtins__"] = builtins

    def is_taken(self, name: str, is_function: bool) -> bool:
        """Whether a global is. An engine's function may hide a built-in function."""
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
        return os.path.dirname(place) not in self.path and "site-packages" not in place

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
        gc.callbacks[:] = self.callbacks
        flush()
        for name, value in self.settings.items():
            setattr(sys, name, value)
        sys.setrecursionlimit(self.recursion_limit)
        if self.collecting:
            gc.enable()
        linecache.clearcache()
        flush()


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
        is_script = not is_library(file) and "site-packages" not in file
        return (value if is_script else hidden)(*args, **keywords)

    setattr(builtins, name, value if hidden is None else choose)


def caller() -> tuple[str | None, int | None]:
    """The file and line of the innermost script that is running."""
    for frame, line in traceback.walk_stack(sys._getframe()):
        if not is_library(frame.f_code.co_filename):
            return encodable(frame.f_code.co_filename), line
    return None, None


def is_library(file: str) -> bool:
    return file.startswith(("<yaga", "<frozen", STANDARD_LIBRARY))


def encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
