"""Joins a file's new run to its earlier one.

The file runs again in the same namespace, where a `class` statement refills the class that is
there. Afterwards the variables are settled, and each old function is given its successor's code,
so that whatever holds it follows.
"""

import builtins
import enum
import gc
import types
import weakref
from collections.abc import Callable, Mapping
from types import CodeType, FunctionType
from typing import Any

MISSING = object()
# Descriptors that are bound to one class and its layout.
LAYOUT = (types.MemberDescriptorType, types.GetSetDescriptorType)

# All the versions of one function that are still held.
versions: "weakref.WeakKeyDictionary[FunctionType, weakref.WeakSet[FunctionType]]"
versions = weakref.WeakKeyDictionary()


class Reload:
    def __init__(self, code: CodeType, units: Any) -> None:
        self.code, self.units = code, units
        self.reruns: list[Rerun] = []

    def rerun(self, unit: Any) -> None:
        self.reruns.append(Rerun(unit, self.units))
        self.reruns[-1].run(self.code)

    def end(self, succeeded: bool) -> None:
        for rerun in self.reruns:
            if succeeded:
                rerun.join()
            else:
                rerun.take_back()
        if any(it.classes for it in self.reruns):
            # The classes that were not kept are still among their bases' subclasses.
            gc.collect()


class Rerun:
    def __init__(self, unit: Any, units: Any) -> None:
        self.unit, self.units = unit, units
        self.before = dict(unit.namespace)
        # The members that each refilled class had.
        self.classes: dict[type, dict[str, Any]] = {}
        # The new classes that an old one could not stand for.
        self.replacements: list[type] = []
        self.paired: set[FunctionType] = set()
        self.build = builtins.__build_class__

    def run(self, code: CodeType) -> None:
        builtins.__build_class__ = self.build_class
        try:
            self.unit.execute(code)
        finally:
            builtins.__build_class__ = self.build

    def earlier_class(self, qualified: str) -> Any:
        found: Any = None
        members: Mapping[str, Any] = self.before
        for part in qualified.split("."):
            found = members.get(part)
            if not self.unit.is_class(found):
                return None
            members = self.classes.get(found) or vars(found)
        return found if found.__qualname__ == qualified else None

    def build_class(self, body: Any, name: str, /, *bases: Any, **options: Any) -> Any:
        is_own = getattr(body, "__globals__", None) is self.unit.namespace
        old = self.earlier_class(body.__qualname__) if is_own else None
        if old is None:
            return self.build(body, name, *bases, **options)
        meta, prepared, options = types.prepare_class(
            name, types.resolve_bases(bases), options
        )

        def make(name: str, bases: Any, members: Any, /, **options: Any) -> Any:
            cell = members.get("__classcell__")
            new = meta(name, bases, members, **options)
            if not fits(old, new):
                self.replacements.append(new)
                return new
            self.classes.setdefault(old, members_of(old))
            refill(old, members_of(new))
            if cell is not None:
                # This is what `super()` reads.
                cell.cell_contents = old
            retarget(new, old)
            disown(new)
            return old

        maker: Any = make
        maker.__prepare__ = lambda *_, **__: prepared
        return self.build(body, name, *bases, metaclass=maker, **options)

    def take_back(self) -> None:
        for cls, members in self.classes.items():
            refill(cls, members)
        for cls in self.replacements:
            disown(cls)
        restore(self.unit.namespace, self.before)

    def join(self) -> None:
        unit = self.unit
        for cls, before in self.classes.items():
            after = members_of(cls)
            notes = unit.inner.setdefault(cls.__qualname__, {})
            refill(cls, self.settle_all(notes, before, after))
        after = dict(unit.namespace)
        for name, value in self.before.items():
            # A function that is still the one of the earlier run was not defined again.
            is_stale = after.get(name) is value and unit.notes.get(name) is value
            if is_stale and unit.defines(value):
                del after[name]
        restore(unit.namespace, self.settle_all(unit.notes, self.before, after))

    def settle_all(self, notes: Any, before: Any, after: Any) -> dict[Any, Any]:
        settled = {}
        for name in {**before, **after}:
            old, new = before.get(name, MISSING), after.get(name, MISSING)
            value = old if old is new else self.settle(notes, name, old, new)
            if value is not MISSING:
                settled[name] = value
        return settled

    def settle(self, notes: Any, name: Any, old: Any, new: Any) -> Any:
        """The value that a variable should have."""
        unit, given = self.unit, notes.pop(name, MISSING)
        if unit.is_table(new) and id(given) in unit.inner:
            restore(given, self.settle_all(unit.inner[id(given)], given, new))
            new = given
        elif unit.defines(given):
            new = self.follow(given, new)
        elif unit.is_class(new) and new is not given and new not in self.classes:
            unit.inner.pop(new.__qualname__, None)
        if new is not MISSING:
            notes[name] = unit.note(new)
        if isinstance(name, str) and name.startswith("__") and name.endswith("__"):
            is_machinery = name != self.units.RESULT
            if is_machinery and new is not MISSING:
                return new
        if matches(old, given):
            return old if matches(old, notes.get(name, MISSING)) else new
        # State of which no copy was kept gives way only to code.
        is_replaced = given is self.units.OPAQUE and self.units.is_code(new)
        return new if is_replaced else old

    def follow(self, old: Any, new: Any) -> Any:
        """Lead the holders of `old` to the code of `new`, and give the one to keep."""
        if old is new or type(old) is not type(new):
            return new
        if not isinstance(old, FunctionType):
            for pair in zip(self.units.wrapped(old), self.units.wrapped(new)):
                if self.unit.defines(pair[0]):
                    self.follow(*pair)
            return new
        if (
            old.__qualname__ != new.__qualname__
            or old.__globals__ is not new.__globals__
        ):
            return new
        if old in self.paired:
            return old if old.__code__ is new.__code__ else new
        self.paired.add(old)
        if old.__code__.co_freevars == new.__code__.co_freevars:
            self.join_cells(old, new)
        group = versions.get(old) or weakref.WeakSet([old])
        for earlier in list(group):
            become(earlier, new)
        group.add(new)
        versions[old] = versions[new] = group
        return old if old.__code__ is new.__code__ else new

    def join_cells(self, old: FunctionType, new: FunctionType) -> None:
        """A closure keeps its state, but a decorator gets its new arguments."""
        is_decorator = hasattr(new, "__wrapped__")
        for kept, fresh in zip(old.__closure__ or (), new.__closure__ or ()):
            held, value = self.units.content(kept), self.units.content(fresh)
            if self.units.OPAQUE is held or self.units.OPAQUE is value:
                continue
            if self.unit.defines(held):
                value = self.follow(held, value)
            elif not (is_decorator or isinstance(held, type)):
                value = held
            kept.cell_contents = fresh.cell_contents = value


def matches(value: Any, note: Any) -> bool:
    """Whether `value` is what `note` was made from, and has not changed."""
    kind = type(note)
    if value is note or type(value) is not kind:
        return value is note
    if kind is dict:
        same_keys = value.keys() == note.keys()
        return same_keys and all(matches(value[it], note[it]) for it in note)
    if kind in (list, tuple):
        return len(value) == len(note) and all(map(matches, value, note))
    is_plain = kind in (int, float, complex, str, bytes, set, frozenset)
    return is_plain and bool(value == note)


def restore(target: dict[Any, Any], wanted: dict[Any, Any]) -> None:
    for name in target.keys() - wanted.keys():
        del target[name]
    target.update(wanted)


def become(old: FunctionType, new: FunctionType) -> None:
    if old.__code__.co_freevars == new.__code__.co_freevars:
        old.__code__ = new.__code__
        old.__defaults__, old.__kwdefaults__ = new.__defaults__, new.__kwdefaults__
        old.__doc__ = new.__doc__
        vars(old).update({k: v for k, v in vars(new).items() if k not in vars(old)})
    else:
        old.__code__ = forwarder(len(old.__code__.co_freevars))
        old.__defaults__, old.__kwdefaults__ = None, {"_successor": new}


def forwarder(cells: int) -> CodeType:
    """Code that calls `_successor`. A function can take only code with as many cells as it has."""
    names = "".join(f"cell{it}, " for it in range(cells))
    text = (
        f"def outer({names}):\n"
        " def forward(*args, _successor, **options):\n"
        f"  lambda: ({names})\n"
        "  return _successor(*args, **options)\n"
        " return forward"
    )
    made: dict[str, Callable[..., FunctionType]] = {}
    exec(compile(text, "<yaga reload>", "exec"), made)  # noqa: S102
    return made["outer"](*range(cells)).__code__


def fits(old: Any, new: Any) -> bool:
    """Whether the old class can stand for the new one."""
    if type(old) is not type(new) or old.__bases__ != new.__bases__:
        return False
    if isinstance(old, enum.EnumMeta):
        values = [
            [(k, v.value) for k, v in it.__members__.items()] for it in (old, new)
        ]
        return values[0] == values[1]
    return all(
        vars(old).get(it) == vars(new).get(it) for it in ("__slots__", "_fields")
    )


def members_of(cls: type) -> dict[str, Any]:
    """The members that can move from one version of a class to another."""
    members = {k: v for k, v in vars(cls).items() if not isinstance(v, LAYOUT)}
    members.pop("_abc_impl", None)
    if isinstance(cls, enum.EnumMeta):
        methods = (FunctionType, property, staticmethod, classmethod)
        return {k: v for k, v in members.items() if isinstance(v, methods)}
    return members


def refill(cls: type, members: dict[str, Any]) -> None:
    present = members_of(cls)
    for name in present.keys() - members.keys() - {"__doc__", "__module__"}:
        type.__delattr__(cls, name)
    for name, value in members.items():
        if present.get(name, MISSING) is not value:
            type.__setattr__(cls, name, value)


def disown(cls: object) -> None:
    """Until it is collected, a search of subclasses by name must not find it."""
    if isinstance(cls, type):
        type.__setattr__(cls, "__name__", f"{cls.__name__} (not kept)")


def retarget(new: type, old: type) -> None:
    """A base or metaclass that keeps a registry has just been given the class that is not kept."""
    hooks = any("__init_subclass__" in vars(it) for it in new.__mro__[1:-1])
    if not hooks and type(new).__module__ in (
        "builtins",
        "abc",
        "enum",
        "typing",
        "yaga",
    ):
        return
    for holder in gc.get_referrers(new):
        if type(holder) is dict:
            holder.update({key: old for key, it in holder.items() if it is new})
        elif type(holder) is list:
            is_listed = any(it is old for it in holder)
            kept = [it for it in holder if not (is_listed and it is new)]
            holder[:] = [old if it is new else it for it in kept]
        elif type(holder) is set:
            holder.discard(new)
            holder.add(old)
