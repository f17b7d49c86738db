"""Script state in saved games, and `pickle` and `copy` for native values.

Pickles name `_blank`, `_fill`, `_value` and `_exception`, so those never change.
"""

from collections.abc import Callable
from copy import deepcopy
from types import MemberDescriptorType
from typing import Any, ClassVar

State = tuple[bytes, list[object], Any]


class Native:
    """Rust adds these. A value's references are kept apart from its bytes."""

    take: ClassVar[Callable[[object], tuple[bytes, list[object]]]]
    make: ClassVar[Callable[[bytes, list[object], object], Any]]
    blank: ClassVar[Callable[[object], object]]
    maker: ClassVar[Callable[[object], object]]
    fields: ClassVar[Callable[[object], dict[str, object]]]


def slots(cls: type) -> dict[str, MemberDescriptorType]:
    members = (it for base in reversed(cls.__mro__) for it in vars(base).items())
    return {key: it for key, it in members if isinstance(it, MemberDescriptorType)}


def script_fields(instance: object) -> dict[str, object]:
    fields = dict(Native.fields(instance))
    for name, slot in slots(type(instance)).items():
        try:
            fields[name] = slot.__get__(instance)
        except AttributeError:
            continue
    return fields


def set_field(instance: object, name: str, value: object) -> None:
    slot = getattr(type(instance), name, None) if isinstance(name, str) else None
    if isinstance(slot, MemberDescriptorType):
        slot.__set__(instance, value)
    else:
        vars(instance)[name] = value


def _blank(maker: object) -> object:
    return Native.blank(maker)


def _fill(instance: Any, state: State) -> None:
    data, references, fields = state
    Native.make(data, references, instance)
    if hasattr(type(instance), "__setstate__"):
        instance.__setstate__(fields)
    else:
        for name, value in (fields or {}).items():
            set_field(instance, name, value)


def _value(data: bytes, references: list[object]) -> Any:
    return Native.make(data, references, None)


def _exception(cls: Any, data: bytes, references: list[object]) -> Any:
    native = _value(data, references)
    error = Exception.__new__(cls or type(native))
    vars(error).update(vars(native))
    return error


def state_of(instance: object) -> State:
    data, references = Native.take(instance)
    get = getattr(type(instance), "__getstate__", None)
    if get is None or get is getattr(object, "__getstate__", None):
        get = script_fields
    return data, references, get(instance)


def reduce_instance(self: object) -> tuple[object, ...]:
    # The state comes after the blank object, so that it may lead back to that object.
    return _blank, (Native.maker(self),), state_of(self), None, None, _fill


def copy_instance(self: object, memo: dict[int, object] | None = None) -> object:
    state = state_of(self)
    twin = _blank(Native.maker(self))
    if memo is not None:
        memo[id(self)] = twin
        state = deepcopy(state, memo)
    _fill(twin, state)
    return twin


def reduce_value(self: object, _protocol: object = None) -> tuple[object, ...]:
    return _value, Native.take(self)


def deepcopy_value(self: Any, memo: dict[int, object]) -> object:
    try:
        data, references = Native.take(self)
    except TypeError:
        # Rust can still clone what it cannot save.
        return self.__copy__()
    return _value(data, deepcopy(references, memo)) if references else self.__copy__()


def copy_exception(self: Any, memo: dict[int, object] | None = None) -> object:
    twin = Exception.__new__(type(self))
    others = {key: it for key, it in vars(self).items() if key != "__value__"}
    args = self.args
    if memo is not None:
        memo[id(self)] = twin
        args, others = deepcopy((args, others), memo)
    twin.args = args
    vars(twin).update(others, __value__=self.__value__.__copy__().__value__)
    return twin


def reduce_exception(self: Exception) -> tuple[object, ...]:
    others = {key: it for key, it in vars(self).items() if key != "__value__"}
    state = Native.take(self)
    # The bytes name a native class, wherever its module is installed.
    cls = None if type(self) is type(_value(*state)) else type(self)
    return _exception, (cls, *state), {"args": self.args, **others}
