"""Reports the lines that the debugger watches, and reaches a stopped frame's variables.

`host` has the functions of `debugger.rs`.
"""

import contextlib
import sys
from _thread import get_ident
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType, MemberDescriptorType, MethodType
from typing import Any

# `inspect.CO_OPTIMIZED`: the code is a function's. That module is slow to import.
IS_FUNCTION = 1
COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
MISSING = object()


class Tee:
    """Stands for `sys.stdout` or `sys.stderr`, and passes each line to the editor too."""

    def __init__(self, name: str, hear: Any) -> None:
        vars(self).update(_name=name, _hear=hear, _stream=getattr(sys, name), _parts=[])

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> Any:
        count = self._stream.write(text)
        self._parts.append(text)
        if text.endswith("\n"):
            self._tell()
        return count

    def flush(self) -> None:
        self._stream.flush()
        self._tell()

    def _tell(self) -> None:
        if self._parts:
            text = "".join(self._parts).encode(errors="backslashreplace").decode()
            self._parts.clear()
            self._hear(self._name, text)


def is_special(name: object) -> bool:
    return not isinstance(name, str) or name.startswith(("__", "."))


def attributes(value: Any) -> dict[str, object] | None:
    """It asks for no attribute by name, so no property runs."""
    kind = type(value)
    if issubclass(kind, (list, tuple, dict, set, frozenset, FunctionType, MethodType)):
        return None
    found = {}
    for base in reversed(kind.__mro__):
        for name, slot in vars(base).items():
            with contextlib.suppress(AttributeError):
                if type(slot) is MemberDescriptorType:
                    found[name] = slot.__get__(value)
    with contextlib.suppress(AttributeError, TypeError):
        found.update(object.__getattribute__(value, "__dict__"))
    return {name: it for name, it in found.items() if not is_special(name)}


def read_locals(frame: FrameType) -> dict[str, Any]:
    snapshot = frame.f_locals
    values = dict(snapshot)
    # The frame keeps the snapshot, which would keep its old values alive.
    if sys.version_info < (3, 13) and frame.f_code.co_flags & IS_FUNCTION:
        snapshot.clear()
    return values


class Tracer:
    def __init__(self, host: Any, main: dict[str, Any]) -> None:
        self.host, self.main, self.thread = host, main, get_ident()
        self.is_woken = False

    def watch(self, is_watching: bool) -> None:
        """Forget what was watched, and start or stop the events."""
        raise NotImplementedError

    def close(self) -> None:
        """It may run while another thread is in `wake`."""

    def start_events(self) -> None:
        """Ask for an event at the next line, on any thread."""
        raise NotImplementedError

    def wake(self) -> None:
        """Called on another thread. The script's next event takes in the changes."""
        self.is_woken = True
        self.start_events()
        # The script may have run meanwhile, and must still tidy up after this.
        self.is_woken = True

    def attend(self) -> None:
        self.is_woken = False
        self.watch(self.host.attend())

    def watches(self, code: CodeType, first: int, last: int) -> bool:
        file = code.co_filename
        # A comprehension on one line belongs to that line of its function.
        is_inline = code.co_name in COMPREHENSIONS and last == code.co_firstlineno
        if is_inline or file.startswith(("<yaga", "<frozen")):
            return False
        defined = 0 if code.co_name == "<module>" else code.co_firstlineno
        name, is_library = file.encode(errors="replace"), self.host.is_library(file)
        return bool(self.host.watches(name, defined, first, last, is_library))

    def report(self, frame: FrameType, line: int) -> None:
        name = frame.f_code.co_filename.encode(errors="replace")
        self.host.at_line(name, line, id(frame))

    def variables(self, frame: FrameType, scope: str) -> list[tuple[str, object]]:
        if scope == "globals":
            # A Script reads the Vm's globals where it has no variable of its own.
            is_script = frame.f_globals.get("__name__") == "__script__"
            values = {**(self.main if is_script else {}), **frame.f_globals}
        else:
            captured = frame.f_code.co_freevars
            values = {
                name: value
                for name, value in read_locals(frame).items()
                if (name in captured) == (scope == "captured")
            }
        return [it for it in values.items() if not is_special(it[0])]

    def run(self, *args: object) -> object:
        """Inside an event there is no tracing, which a time limit may need."""
        return sys.call_tracing(self.host.evaluate, args)

    def evaluate(self, frame: FrameType, scope: str, text: str, name: str) -> object:
        code, module = frame.f_code, frame.f_globals
        if scope == "globals" or code.co_name == "<module>":
            return self.run(text, name, module)
        # In one namespace, so that a comprehension or a lambda sees the locals.
        own = read_locals(frame)
        before = {**module, **own}
        after = dict(before)
        try:
            return self.run(text, name, after)
        finally:
            names = {*own, *code.co_varnames, *code.co_cellvars, *code.co_freevars}
            for key, value in after.items():
                if before.get(key, MISSING) is value:
                    continue
                if key in names:
                    frame.f_locals[key] = value
                    self.host.store_locals(frame)
                    read_locals(frame)
                else:
                    module[key] = value


class Monitor(Tracer):
    """For CPython 3.12 and later. A line that is not watched switches its own event off."""

    def __init__(self, host: Any, main: dict[str, Any]) -> None:
        super().__init__(host, main)
        self.api: Any = vars(sys)["monitoring"]
        self.tool = self.api.DEBUGGER_ID
        if other := self.api.get_tool(self.tool):
            raise RuntimeError(f"another debugger watches Python: {other}")
        self.api.use_tool_id(self.tool, "yaga")
        self.events = {
            self.api.events.LINE: self.on_line,
            self.api.events.JUMP: self.on_jump,
        }
        for event, callback in self.events.items():
            self.api.register_callback(self.tool, event, callback)

    def watch(self, is_watching: bool) -> None:
        if is_watching or self.is_woken:
            self.start_events()
        else:
            self.api.set_events(self.tool, 0)

    def start_events(self) -> None:
        self.api.set_events(self.tool, sum(self.events))
        self.api.restart_events()

    def close(self) -> None:
        events, self.events = self.events, {}
        self.api.set_events(self.tool, 0)
        for event in events:
            self.api.register_callback(self.tool, event, None)
        self.api.free_tool_id(self.tool)

    def on_line(self, code: CodeType, line: int) -> object:
        return self.reach(sys._getframe(1), line)

    def on_jump(self, code: CodeType, start: int, end: int) -> object:
        """A loop on one line has no line event for its later turns."""
        lines = {it[2] for it in code.co_lines() if end < it[1] and it[0] <= start}
        line = lines.pop() if end < start and len(lines) == 1 else None
        # A comprehension is such a loop too, and is no new line.
        if line and not is_comprehension(code, end):
            return self.reach(sys._getframe(1), line)
        return self.api.DISABLE

    def reach(self, frame: FrameType, line: int) -> object:
        if get_ident() != self.thread:
            # Switching it off would hide it from the Vm's thread too.
            return None
        if self.is_woken:
            self.attend()
        if not self.watches(frame.f_code, line, line):
            return self.api.DISABLE
        self.report(frame, line)
        return None


def is_comprehension(code: CodeType, offset: int) -> bool:
    """Whether the loop that starts at this offset fills a list, a set or a dict."""
    import dis

    for it in dis.get_instructions(code):
        if it.offset >= offset and it.opname in ("LIST_APPEND", "SET_ADD", "MAP_ADD"):
            return True
        if it.offset > offset and it.opname == "END_FOR":
            break
    return False


class TraceFunction(Tracer):
    """For older CPythons. Every call is reported, and the lines of those that are watched."""

    def __init__(self, host: Any, main: dict[str, Any]) -> None:
        super().__init__(host, main)
        # By the id of the code, which is kept so that the id stays its own.
        self.watched: dict[int, tuple[bool, CodeType]] = {}
        self.is_on = False

    def watch(self, is_watching: bool) -> None:
        self.watched.clear()
        if is_watching or self.is_woken:
            self.trace(self.on_event, lambda it: self.is_woken or self.watches_code(it))
        elif self.is_on:
            self.trace(None, lambda _: True)

    def start_events(self) -> None:
        self.trace(self.on_event, lambda _: True)

    def trace(self, callback: object, wants_lines: Callable[[CodeType], bool]) -> None:
        frame = sys._current_frames().get(self.thread)
        while frame:
            frame.f_trace_lines, frame = wants_lines(frame.f_code), frame.f_back
        self.host.set_trace(callback)
        self.is_on = callback is not None

    def watches_code(self, code: CodeType) -> bool:
        lines = [it[2] for it in code.co_lines() if it[2]] or [0]
        is_watched = self.watches(code, min(lines), max(lines))
        self.watched[id(code)] = is_watched, code
        return is_watched

    def on_event(self, frame: FrameType, is_line: bool) -> None:
        if self.is_woken:
            self.attend()
        code = frame.f_code
        if not is_line:
            known = self.watched.get(id(code))
            frame.f_trace_lines = known[0] if known else self.watches_code(code)
        elif self.watches(code, frame.f_lineno, frame.f_lineno):
            self.report(frame, frame.f_lineno)


def join(host: Any, session: Any) -> Tracer:
    kind = Monitor if hasattr(sys, "monitoring") else TraceFunction
    tracer = kind(host, vars(session.main))
    for name in ("stdout", "stderr"):
        if getattr(sys, name, None) is not None:
            setattr(sys, name, Tee(name, host.hear))
    return tracer
