"""Drives the coroutine or generator of a task."""

from collections.abc import Awaitable, Callable, Generator
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any

Place = tuple[str | None, int | None]


class Wait:
    """What `yaga.sleep` gives. The scheduler already knows what the task waits for."""

    def __await__(self) -> Generator[Any, Any, Any]:
        return (yield self)

    __iter__ = __await__


WAIT = Wait()


def begin(function: Callable[..., Any], *args: object) -> Any:
    result = function(*args)
    if isinstance(result, (CoroutineType, GeneratorType)):
        return result
    if isinstance(result, AsyncGeneratorType):
        raise TypeError("a task that is an `async def` waits with `await`, not `yield`")
    return finish(result)


def refuse(result: Any) -> None:
    """Raise an error for a generator or coroutine that a plain call from Rust returned."""
    if not isinstance(result, AsyncGeneratorType):
        result.close()
    raise TypeError(
        f"`{result.__qualname__}` has `yield` or `async`, so calling it runs nothing: "
        "start it with `yaga.start` from a plain function"
    )


async def finish(result: object) -> object:
    return await result if isinstance(result, Awaitable) else result


def resume(coroutine: Any, value: Any, is_error: bool) -> tuple[object, ...]:
    """Returns `()` if it waits again, and otherwise a tuple of its result."""
    try:
        if not is_error:
            coroutine.send(value)
        elif issubclass(
            value if isinstance(value, type) else type(value), BaseException
        ):
            coroutine.throw(value)
        else:
            coroutine.throw(RuntimeError(value))
    except StopIteration as stop:
        if stop is value:
            raise
        return (stop.value,)
    return ()


def describe(function: Any) -> tuple[str | None, Place]:
    """A function's name, and where it is defined."""
    function = getattr(function, "func", function)
    code = getattr(function, "__code__", None)
    place = (code.co_filename, code.co_firstlineno) if code else (None, None)
    name = getattr(function, "__qualname__", None)
    return (None if not name or "<lambda>" in name else name), place


def position(coroutine: Any) -> Place:
    """Where the innermost of the coroutines that wait for each other is."""
    place: Place = (None, None)
    while isinstance(coroutine, (CoroutineType, GeneratorType)):
        if isinstance(coroutine, CoroutineType):
            frame, coroutine = coroutine.cr_frame, coroutine.cr_await
        else:
            frame, coroutine = coroutine.gi_frame, coroutine.gi_yieldfrom
        if frame and not frame.f_code.co_filename.startswith("<yaga"):
            place = frame.f_code.co_filename, frame.f_lineno
    return place
