"""The special methods that stand for methods with roles."""

from collections.abc import Iterable, Iterator
from typing import Any

SPECIAL = {
    "Length": "__len__",
    "Contains": "__contains__",
    "Assign": "__setitem__",
    "Call": "__call__",
}


def add(cls: type, role: str, name: str, is_virtual: bool) -> None:
    """Calling the method by its name reaches any override."""

    def forward(self: object, /, *args: object, **keywords: object) -> Any:
        return getattr(self, name)(*args, **keywords)

    def iterate(self: object) -> Iterator[object]:
        items: Iterable[object] = getattr(self, name)()
        return iter(items)

    def enter(self: object) -> object:
        return self

    def close(self: object, *_exception: object) -> None:
        getattr(self, name)()

    # `inspect` then shows the method's signature.
    vars(forward)["__wrapped__"] = vars(cls)[name]
    members: dict[str, object]
    if role == "Iterate":
        members = {"__iter__": iterate}
    elif role == "Close":
        members = {"__enter__": enter, "__exit__": close}
    else:
        members = {SPECIAL[role]: forward if is_virtual else vars(cls)[name]}
    for special, member in members.items():
        type.__setattr__(cls, special, member)
