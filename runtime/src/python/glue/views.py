"""The methods of sequence and map views that build on the native ones."""

import operator
from abc import ABCMeta, abstractmethod
from collections.abc import (
    Callable,
    Iterable,
    Iterator,
    Mapping,
    MutableMapping,
    MutableSequence,
    MutableSet,
)
from collections.abc import Set as AbstractSet
from copy import copy
from typing import Any


class SequenceMethods(MutableSequence[Any]):
    __slots__ = ()

    @abstractmethod
    def _permute(self, order: list[int]) -> None:
        """Move the element at `order[i]` to `i`. Views follow their elements."""

    def extend(self, values: Iterable[Any]) -> None:
        # One assignment, so that a bad element changes nothing.
        values = values if isinstance(values, str) else list(values)
        self[len(self) :] = values

    def sort(
        self, *, key: Callable[[Any], Any] | None = None, reverse: bool = False
    ) -> None:
        keys = [it if key is None else key(it) for it in list(self)]
        order = sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)
        if len(self) != len(order):
            raise ValueError("the sequence changed size while it was being sorted")
        self._permute(order)

    def reverse(self) -> None:
        self._permute(list(reversed(range(len(self)))))

    def index(self, value: Any, start: int = 0, stop: int | None = None) -> int:
        return list(self).index(value, start, len(self) if stop is None else stop)

    def copy(self) -> Any:
        """A list that shares nothing with the view."""
        return copy(self)

    def __mul__(self, times: int) -> list[Any]:
        return list(self) * times

    __rmul__ = __mul__

    def __imul__(self, times: int) -> Any:
        self[len(self) if times > 0 else 0 :] = list(self) * (times - 1)
        return self

    def __add__(self, other: object) -> Any:
        is_list = isinstance(other, list | SequenceMethods)
        values: Any = other
        return [*self, *values] if is_list else NotImplemented

    def __radd__(self, other: object) -> Any:
        return [*other, *self] if isinstance(other, list) else NotImplemented


class MapMethods(MutableMapping[Any, Any]):
    __slots__ = ()

    @abstractmethod
    def _keys(self) -> list[Any]:
        """The keys as they are now."""

    def __iter__(self) -> Iterator[Any]:
        return iter(self._keys())

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def setdefault(self, key: Any, default: Any = None) -> Any:
        # The map holds a copy of `default`, so a write must go to the map's own value.
        if key not in self:
            self[key] = default
        return self[key]

    def copy(self) -> Any:
        """A dict that shares nothing with the view."""
        return copy(self)

    def __reversed__(self) -> Iterator[Any]:
        return iter(self._keys()[::-1])

    def __or__(self, other: object) -> Any:
        return {**self, **other} if isinstance(other, Mapping) else NotImplemented

    def __ror__(self, other: object) -> Any:
        return {**other, **self} if isinstance(other, Mapping) else NotImplemented

    def __ior__(self, other: Any) -> Any:  # type: ignore[misc]
        self.update(other)
        return self


class SetMethods(MutableSet[Any]):
    __slots__ = ()

    @abstractmethod
    def _keys(self) -> list[Any]:
        """The members as they are now."""

    @classmethod
    def _from_iterable(cls, members: Iterable[Any]) -> set[Any]:
        return set(members)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._keys())

    def copy(self) -> set[Any]:
        return set(self)

    def update(self, *others: Iterable[Any]) -> None:
        for member in set().union(*others):
            self.add(member)

    def difference_update(self, *others: Iterable[Any]) -> None:
        for member in set().union(*others):
            self.discard(member)

    def intersection_update(self, *others: Iterable[Any]) -> None:
        self.difference_update(set(self) - set(self).intersection(*others))

    def symmetric_difference_update(self, other: Iterable[Any]) -> None:
        self.__ixor__(set(other))


def set_view(native: type) -> type:
    def of_copy(name: str) -> Callable[..., Any]:
        return lambda self, *args: getattr(set(self), name)(*args)

    view = combine("SetView", native, SetMethods)
    for name in (
        "union",
        "intersection",
        "difference",
        "symmetric_difference",
        "issubset",
        "issuperset",
        "__repr__",
    ):
        setattr(view, name, of_copy(name))
    for name in ("__eq__", "__lt__", "__le__", "__gt__", "__ge__"):
        setattr(view, name, getattr(AbstractSet, name))
    view.__ne__ = object.__ne__  # type: ignore[method-assign, assignment]
    return view


def sequence_view(native: type) -> type:
    view = combine("SequenceView", native, SequenceMethods)
    for name in ("__lt__", "__le__", "__gt__", "__ge__"):
        setattr(view, name, ordering(getattr(operator, name)))
    return view


def ordering(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        is_list = isinstance(other, list | SequenceMethods)
        return compare(list(self), list(other)) if is_list else NotImplemented

    return method


def map_view(native: type) -> type:
    return combine("MapView", native, MapMethods)


def combine(name: str, native: type, methods: type) -> type:
    return ABCMeta(name, (native, methods), {"__slots__": (), "__module__": "yaga"})
