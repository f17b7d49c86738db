"""Python's part in a reload: what values are made of, and how functions get new code.

`backend::Sort` says what each sort of value means.
"""

import enum
import functools
import gc
import sys
import warnings
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from types import (
    AsyncGeneratorType,
    BuiltinFunctionType,
    CellType,
    CodeType,
    CoroutineType,
    FunctionType,
    GeneratorType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

TABLE, COPIED, CLASS, FUNCTION, CONSTANT, OPAQUE, FOREIGN = range(7)
MISSING = object()
SCALARS = (type(None), bool, int, float, complex, str, bytes)
CACHE = type(functools.lru_cache(len))
# The types of which all the state can be seen.
TRANSPARENT = (
    object,
    list,
    dict,
    set,
    deque,
    OrderedDict,
    defaultdict,
    SimpleNamespace,
)
# The types that hold values and never change, each with the attributes that make it.
WRAPPERS: dict[type, tuple[str, ...]] = {
    property: ("fget", "fset", "fdel"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    MethodType: ("__func__", "__self__"),
}
DEFAULTS = ("__defaults__", "__kwdefaults__")
IMMUTABLE_TYPE, HEAP_TYPE = 1 << 8, 1 << 9


def layout_of(kind: type) -> type:
    """The built-in type that its objects are made by."""
    makers = (it for it in kind.__mro__ if "__new__" in vars(it))
    return next(it for it in makers if type(vars(it)["__new__"]) is BuiltinFunctionType)


def is_constant(value: Any, depth: int = 3) -> bool:
    kind = type(value)
    if issubclass(kind, (tuple, frozenset)):
        return depth > 0 and all(is_constant(it, depth - 1) for it in value)
    if issubclass(kind, (*SCALARS, enum.Enum)):
        return True
    if getattr(getattr(kind, "__dataclass_params__", None), "frozen", False):
        return True
    is_standard = kind.__module__.partition(".")[0] in sys.stdlib_module_names
    is_standard = is_standard and kind not in (MethodType, BuiltinFunctionType)
    hashing: object = kind.__hash__
    return is_standard and hashing not in (None, object.__hash__)


def shape(value: Any) -> tuple[int, int, int]:
    """The sort, tag and base."""
    kind = type(value)
    if kind is FunctionType:
        return FUNCTION, id(value.__code__), 0
    if issubclass(kind, type):
        is_fixed = value.__flags__ & (IMMUTABLE_TYPE | HEAP_TYPE) != HEAP_TYPE
        if is_fixed or "__native__" in vars(value):
            return FOREIGN, 0, 0
        return CLASS, hash(repr(layout_of_class(value))), id(value.__bases__[0])
    if issubclass(kind, (ModuleType, BuiltinFunctionType)):
        return FOREIGN, 0, 0
    if is_constant(value):
        return CONSTANT, hash((id(kind), repr(value))), 0
    if kind in WRAPPERS or kind is functools.partial or issubclass(kind, tuple):
        return COPIED, hash(kind.__name__), id(kind)
    if kind is CACHE or layout_of(kind) in TRANSPARENT:
        return TABLE, hash(kind.__name__), id(kind)
    return OPAQUE, 0, id(kind)


def layout_of_class(cls: Any) -> list[object]:
    """What two classes must agree in for one to take the other's members."""
    names = [it.__name__ for it in (cls, type(cls), *cls.__bases__)]
    members: Any = cls.__members__.items() if isinstance(cls, enum.EnumMeta) else ()
    fixed = [vars(cls).get(it) for it in ("__slots__", "_fields")]
    return [*names, *fixed, *((name, it.value) for name, it in members)]


def is_machinery(name: str, member: object) -> bool:
    """Whether a class's member is what Python or a decorator has worked out from the others."""
    return name.startswith("__") and name.endswith("__") and not is_routine(member)


def is_routine(member: object) -> bool:
    return type(member) in (FunctionType, *WRAPPERS)


def members_of(cls: type) -> dict[str, object]:
    """The members that can move from one version of a class to another."""
    layout = (MemberDescriptorType, GetSetDescriptorType)
    members = {k: v for k, v in vars(cls).items() if type(v) not in layout}
    members.pop("_abc_impl", None)
    if issubclass(cls, (enum.Enum, tuple)):
        return {k: v for k, v in members.items() if is_routine(v) or k == "__doc__"}
    return members


def slots_of(kind: type) -> dict[str, MemberDescriptorType]:
    classes = (it for it in kind.__mro__ if "__slots__" in vars(it))
    members = (it for cls in classes for it in vars(cls).items())
    return {name: it for name, it in members if type(it) is MemberDescriptorType}


def own_dict(value: object) -> dict[str, object]:
    try:
        found: dict[str, object] = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}
    return found


def cells_of(function: FunctionType) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or ()))


def attributes(value: Any) -> dict[Any, object]:
    kind = type(value)
    if issubclass(kind, type):
        members = members_of(value).items()
        return {name: it for name, it in members if not is_machinery(name, it)}
    found = dict(own_dict(value))
    getters: dict[str, Callable[[], object]]
    if kind is FunctionType:
        found.update({it: getattr(value, it) for it in DEFAULTS})
        cells = cells_of(value).items()
        getters = {k: functools.partial(getattr, v, "cell_contents") for k, v in cells}
        getters.pop("__class__", None)
    else:
        slots = slots_of(kind).items()
        getters = {name: functools.partial(it.__get__, value) for name, it in slots}
    for name, get in getters.items():
        try:
            found[name] = get()
        except (AttributeError, ValueError):
            continue
    return found


def parts(value: Any) -> tuple[list[object], list[tuple[object, object]]]:
    """The elements and the entries."""
    kind = type(value)
    if kind in WRAPPERS:
        return [getattr(value, it) for it in WRAPPERS[kind]], []
    if kind is functools.partial:
        return [value.func, value.args, value.keywords], []
    layout: Any = object if issubclass(kind, type) else layout_of(kind)
    if issubclass(layout, dict):
        return [], list(layout.items(value))
    if layout is set:
        return [], [(it, True) for it in set.__iter__(value)]
    is_sequence = issubclass(layout, (list, tuple, deque))
    items = list(layout.__iter__(value)) if is_sequence else []
    return items, list(attributes(value).items())


def entry(owner: Any, key: str) -> tuple[object, ...]:
    """The value, if there is one."""
    kind = type(owner)
    if issubclass(kind, dict):
        found = dict.get(owner, key, MISSING)
    elif issubclass(kind, type):
        found = vars(owner).get(key, MISSING)
    else:
        found = own_dict(owner).get(key, MISSING)
        if found is MISSING and key in slots_of(kind):
            found = attributes(owner).get(key, MISSING)
    return () if found is MISSING else (found,)


def set_entry(owner: Any, key: Any, *value: Any) -> None:
    """With no value, it removes the entry."""
    kind = type(owner)
    layout: Any = type if issubclass(kind, type) else layout_of(kind)
    if layout is set:
        (set.add if value else set.discard)(owner, key)
    elif issubclass(layout, dict):
        layout.__setitem__(owner, key, *value) if value else layout.pop(
            owner, key, None
        )
    elif kind is FunctionType and key in cells_of(owner):
        cells_of(owner)[key].cell_contents = value[0] if value else None
    elif layout is type or key in DEFAULTS or key in slots_of(kind):
        base: Any = type if layout is type else object
        base.__setattr__(owner, key, *value) if value else base.__delattr__(owner, key)
    elif value:
        own_dict(owner)[key] = value[0]
    else:
        own_dict(owner).pop(key, None)


def with_items(container: Any, items: list[Any]) -> object:
    kind = type(container)
    if kind in WRAPPERS:
        return kind(*items)
    if kind is functools.partial:
        return functools.partial(items[0], *items[1], **items[2])
    layout: Any = layout_of(kind)
    if layout is tuple:
        return tuple.__new__(kind, items)
    layout.clear(container)
    layout.extend(container, items)
    return container


def running_code(objects: Iterable[Any]) -> Iterator[CodeType]:
    frame = sys._getframe().f_back
    while frame:
        yield frame.f_code
        frame = frame.f_back
    names = {GeneratorType: "gi", CoroutineType: "cr", AsyncGeneratorType: "ag"}
    for it in objects:
        if type(it) in names and getattr(it, f"{names[type(it)]}_frame"):
            yield getattr(it, f"{names[type(it)]}_code")


def parameters_of(code: CodeType) -> tuple[str, ...]:
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


def docstring_of(code: CodeType) -> object:
    first = code.co_consts[0] if code.co_consts else None
    has_docstring = sys.version_info < (3, 14) or code.co_flags & 0x4000000
    return first if has_docstring and type(first) is str else None


def class_of_method(function: FunctionType) -> object:
    owner, members = None, function.__globals__
    for name in function.__qualname__.split(".")[:-1]:
        owner = members.get(name)
        members = dict(getattr(owner, "__dict__", {}))
    return owner


class Reload:
    """The reload of one file."""

    def __init__(
        self, old: Any, new: Any, set_closure: Callable[[object, object], None]
    ) -> None:
        self.old, self.new, self.set_closure = old, new, set_closure
        self.patched: list[tuple[FunctionType, CodeType, dict[str, CellType]]] = []
        self.existing: list[object] = []

    def addresses(self) -> list[int]:
        tracked = gc.get_objects()
        # A dict or a struct that holds no container is not tracked.
        others = (it for it in gc.get_referents(*tracked) if type(it) not in SCALARS)
        self.existing = [*tracked, *(it for it in others if not gc.is_tracked(it))]
        return list(map(id, self.existing))

    def give(self, function: Any, code: CodeType, cells: dict[str, CellType]) -> None:
        old = function.__code__
        if code.co_freevars != old.co_freevars:
            closure = tuple(cells[it] for it in code.co_freevars)
            self.set_closure(function, closure or None)
        with warnings.catch_warnings():
            # A plain function may become a generator.
            warnings.simplefilter("ignore")
            function.__code__ = code
        if function.__doc__ == docstring_of(old):
            function.__doc__ = docstring_of(code)

    def remake(self, function: FunctionType, code: CodeType) -> bool:
        cells, old = cells_of(function), function.__code__
        more = dict(cells)
        if "__class__" in code.co_freevars and (owner := class_of_method(function)):
            more.setdefault("__class__", CellType(owner))
        # Only a top-level statement runs again to work out new defaults.
        lacks_defaults = "<locals>" in function.__qualname__ and not hasattr(
            function, "__wrapped__"
        )
        if lacks_defaults and parameters_of(old) != parameters_of(code):
            return False
        if not more.keys() >= set(code.co_freevars):
            return False
        self.patched.append((function, old, cells))
        self.give(function, code, more)
        return True

    def patch(
        self, pairs: list[tuple[int, int]]
    ) -> tuple[list[tuple[int, int]], list[int], list[int]]:
        """The old and new tags, the functions left with old code, and those that are running."""
        codes = [
            (at, self.old.functions[at], self.new.functions[to]) for at, to in pairs
        ]
        successors = {id(old): (at, new) for at, old, new in codes if old and new}
        gc.collect()
        objects = gc.get_objects()
        running = {id(it) for it in running_code(objects)} & successors.keys()
        unpatched, edited = [], set()
        for function in objects:
            if type(function) is FunctionType and id(function.__code__) in successors:
                old = function.__code__
                index, new = successors[id(old)]
                if not self.remake(function, new):
                    unpatched.append(index)
                elif logic_of(old) != logic_of(new):
                    edited.add(id(function))
        for cache in objects if edited else ():
            if type(cache) is CACHE and id(vars(cache).get("__wrapped__")) in edited:
                cache.cache_clear()
        tags = [(old, id(new)) for old, (_, new) in successors.items()]
        return tags, unpatched, [successors[it][0] for it in running]

    def end(self, succeeded: bool, *values: Any) -> None:
        """The values are pairs: an object that the new code made (a twin), then its original."""
        self.existing = []
        twins = values[::2]
        originals = dict(zip(map(id, twins), values[1::2]))
        classes = [it for it in twins if issubclass(type(it), type)]
        for twin in classes if succeeded else ():
            for name, member in members_of(twin).items():
                if is_machinery(name, member):
                    type.__setattr__(originals[id(twin)], name, member)
        if originals:
            replace_everywhere(originals, {id(values), id(twins), id(classes)})
        for patched in () if succeeded else self.patched:
            self.give(*patched)


def logic_of(code: CodeType) -> object:
    constants = [it for it in code.co_consts if type(it) is not CodeType]
    return code.co_code, code.co_names, repr(constants)


def replace_everywhere(originals: dict[int, Any], skipped: set[int]) -> None:
    """Puts each original where its twin is held, as far as Python lets it."""
    twins, objects = originals.keys(), gc.get_objects()
    classes = [it for it in objects if issubclass(type(it), type)]
    holders = [
        it
        for it in objects
        if id(it) not in skipped and id(it) not in twins
        if not twins.isdisjoint(map(id, gc.get_referents(it)))
    ]
    tuples = [it for it in holders if type(it) is tuple]
    remade = {id(it): tuple(originals.get(id(x), x) for x in it) for it in tuples}
    holders += [
        it
        for it in (objects if remade else ())
        if not remade.keys().isdisjoint(map(id, gc.get_referents(it)))
    ]
    originals = {**originals, **remade}
    # A class's dict must not change behind its back, so classes come first.
    for cls in classes:
        if not originals.keys().isdisjoint(map(id, vars(cls).values())):
            replace_in(cls, originals)
    for holder in holders:
        if id(holder) not in skipped and id(holder) not in twins:
            replace_in(holder, originals)


def replace_in(holder: Any, originals: dict[int, Any]) -> None:
    kind = type(holder)
    if kind is CellType:
        holder.cell_contents = originals.get(
            id(holder.cell_contents), holder.cell_contents
        )
    if kind is CellType or shape(holder)[0] not in (TABLE, CLASS, FUNCTION):
        return
    if id(kind) in originals:
        object.__setattr__(holder, "__class__", originals[id(kind)])
    items, entries = parts(holder)
    for key, value in entries:
        if id(key) in originals:
            set_entry(holder, key)
        if id(key) in originals or id(value) in originals:
            new = [originals.get(id(it), it) for it in (key, value)]
            set_entry(holder, *new)
    if not originals.keys().isdisjoint(map(id, items)):
        # A twin that has added itself to a list, as its original once did, leaves it again.
        members = set(map(id, items))
        while items and id(originals.get(id(items[-1]), MISSING)) in members:
            items.pop()
        with_items(holder, [originals.get(id(it), it) for it in items])
