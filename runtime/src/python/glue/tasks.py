"""Drives the coroutine or generator of a task."""

from collections.abc import Awaitable, Callable, Generator
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any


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
    """For what a function gave that Rust called as a plain one."""
    if not isinstance(result, AsyncGeneratorType):
        result.close()
    raise TypeError(
        f"`{result.__qualname__}` has `yield` or `async`, so calling it runs nothing: "
        "start it with `yaga.start` from a plain function"
    )


async def finish(result: object) -> object:
    return await result if isinstance(result, Awaitable) else result


def resume(coroutine: Any, value: Any, is_error: bool) -> tuple[object, ...]:
    """Gives nothing if it waits again, and otherwise its result."""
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
