"""Sends what scripts write, their warnings and their finalizers' errors to the host."""

import io
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any

Place = tuple[str | None, int | None]
Say = Callable[[str, str, Place], bool]


class Stream(io.TextIOBase):
    """Makes one message of what is written up to a line's end, as by one `print`."""

    encoding = "utf-8"

    def __init__(self, name: str, say: Say, caller: Callable[[], Place]) -> None:
        self.kind, self.say, self.caller = name, say, caller
        self.original: Any = getattr(sys, name, None)
        self.thread = threading.get_ident()
        self.parts: list[str] = []
        self.place: Place = (None, None)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return int(self.original.fileno())

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if threading.get_ident() != self.thread:
            self.pass_on(text)
        elif text:
            if not self.parts:
                self.place = self.caller()
            self.parts.append(text)
            if text.endswith("\n"):
                self.flush()
        return len(text)

    def flush(self) -> None:
        if self.parts and threading.get_ident() == self.thread:
            text, self.parts = encodable("".join(self.parts)), []
            if not self.say(self.kind, text.removesuffix("\n"), self.place):
                self.pass_on(text)

    def pass_on(self, text: str) -> None:
        if self.original is not None:
            self.original.write(text)
            self.original.flush()


def encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def capture(
    session: Any,
    say: Say,
    fail: Callable[[BaseException], bool],
    caller: Callable[[], Place],
) -> None:
    show, hook = warnings.showwarning, sys.unraisablehook

    def warn(
        message: Any, category: Any, filename: str, lineno: int, *rest: Any, **more: Any
    ) -> None:
        text = encodable(f"{category.__name__}: {message}")
        place = (encodable(filename), lineno if lineno > 0 else None)
        if not say("warning", text, place):
            show(message, category, filename, lineno, *rest, **more)

    def unraisable(event: Any) -> None:
        if event.exc_value is None or not fail(event.exc_value):
            hook(event)

    session.undo.callback(setattr, warnings, "showwarning", show)
    warnings.showwarning, sys.unraisablehook = warn, unraisable
    for name in ("stdout", "stderr"):
        stream = Stream(name, say, caller)
        session.undo.callback(stream.flush)
        setattr(sys, name, stream)
