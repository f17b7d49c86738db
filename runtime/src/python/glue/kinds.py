"""The parts of classes, enums and exceptions that are ordinary Python."""

import builtins
import enum
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from operator import attrgetter
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Protocol
from weakref import getweakrefcount  # noqa: F401  (Rust calls it)

# Rust sets it, to hear of each class that a script defines.
defined: Callable[[type, str, str | None], None] | None = None
# And of each method of one, with its file and line.
added: Callable[[type, str, tuple[str, int], bool], None] | None = None


if TYPE_CHECKING:
    from abc import ABCMeta as ProtocolMeta
else:
    ProtocolMeta = type(Protocol)


class Rules(ProtocolMeta):
    """The metaclass of native classes. Its base lets scripts mix in ABCs and protocols."""

    # An object is a native class only by deriving from it.
    __instancecheck__ = type.__instancecheck__
    __subclasscheck__ = type.__subclasscheck__

    def __init__(cls, /, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name in getattr(cls, "__stored__", ()):
            owner = next(it for it in cls.__mro__ if name in vars(it))
            refuse_hiding(cls, name, vars(owner)[name])
        type.__setattr__(cls, "__mixin__", later_mixin(cls))
        if defined:
            module = str(cls.__module__)
            # A file that is run or loaded has no module of its own.
            defined(cls, cls.__name__, None if module.startswith("__") else module)
        for name, value in list(vars(cls).items()):
            note_method(cls, name, value, is_complete=True)

    def __setattr__(cls, name: str, value: object) -> None:
        refuse_native(cls, name)
        if name in getattr(cls, "__stored__", ()):
            refuse_hiding(cls, name, value)
        super().__setattr__(name, value)
        if "__native__" not in vars(cls):
            note_method(cls, name, value, is_complete=False)
        if name in vars(cls).get("__virtual__", ()):
            type.__setattr__(cls, "__is_patched__", True)
            native: Any = cls
            native.__patched__(cls)

    def __delattr__(cls, name: str) -> None:
        refuse_native(cls, name)
        if name in vars(cls).get("__methods__", ()):
            raise AttributeError(
                f"{cls.__name__}.{name} is a native method, so it cannot be deleted"
            )
        super().__delattr__(name)


def note_method(cls: type, name: object, value: object, is_complete: bool) -> None:
    """`is_complete` says that the class has all the methods of its body."""
    if added and type(value) is FunctionType and type(name) is str and name.isascii():
        file = value.__code__.co_filename.encode(errors="backslashreplace").decode()
        added(cls, name, (file, value.__code__.co_firstlineno), is_complete)


def refuse_native(cls: type, name: str) -> None:
    if name in vars(cls).get("__native__", ()):
        raise AttributeError(
            f"{cls.__name__}.{name} is a native member, so it cannot be replaced: "
            "override it in a subclass"
        )


def refuse_hiding(cls: type, name: str, member: object) -> None:
    """A property decides where a write goes. Anything else would keep it from Rust."""
    kind = type(member)
    if kind is MemberDescriptorType or not hasattr(kind, "__set__"):
        raise TypeError(
            f"{cls.__name__}.{name} is a native field, "
            "so set it on each instance, in `__init__`"
        )


def later_mixin(cls: type) -> type | None:
    """The class whose `__init__` comes next after the native one."""
    makers = [it for it in cls.__mro__[:-1] if "__init__" in vars(it)]
    natives = [at for at, it in enumerate(makers) if "__native__" in vars(it)]
    later = makers[natives[0] :] if natives else []
    mixins = (it for it in later if "__native__" not in vars(it))
    # `typing` gives a protocol an `__init__` that only refuses to make the protocol itself.
    return next(
        (
            it
            for it in mixins
            if getattr(vars(it)["__init__"], "__module__", "") != "typing"
        ),
        None,
    )


def init_mixin(instance: object, mixin: type) -> None:
    """Call a mixin's `__init__`. One that needs arguments is left for the script to call."""
    init = vars(mixin)["__init__"]
    if type(init) is FunctionType:
        code = init.__code__
        optional = len(init.__defaults__ or ()) + len(init.__kwdefaults__ or ())
        if code.co_argcount + code.co_kwonlyargcount - optional > 1:
            return
    init(instance)


def object_base(instance: Any, maker: type) -> Any:
    meta = type("Class", (maker, Rules), {"__module__": "yaga"})
    members = {"__module__": "yaga", "__dict__": property(instance.__fields__)}
    return type.__new__(meta, "Object", (instance,), members)


def seal(cls: type, stored: list[str], methods: list[tuple[str, bool]]) -> None:
    """Note which members a finished native class has, and which of them are virtual.

    A script can replace its methods, as `mock.patch` does, and nothing else.
    """
    if stored:
        type.__setattr__(cls, "__stored__", tuple(stored))
    names = {"__native__", "__bases__", "__new__", "__init__", "__setattr__"}
    names.update(vars(cls))
    for base in cls.__bases__:
        names.update(vars(base).get("__native__", ()))
    own = {name for name, _ in methods}
    virtual = {name for name, is_virtual in methods if is_virtual}
    virtual.update(*(vars(base).get("__virtual__", ()) for base in cls.__bases__))
    type.__setattr__(cls, "__methods__", frozenset(own))
    type.__setattr__(cls, "__virtual__", frozenset(virtual))
    type.__setattr__(
        cls, "__native__", frozenset(names - own - {"__doc__", "__module__"})
    )


def deprecated(text: str) -> None:
    """Warn at the nearest line that is a script's."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith("<yaga "):
        level, frame = level + 1, frame.f_back
    warnings.warn(text, DeprecationWarning, stacklevel=level)


def show_deprecations() -> None:
    """By default, Python shows only those of `__main__`, and a game's scripts are elsewhere."""
    if not sys.warnoptions:
        warnings.filterwarnings("once", r"`\w+` is deprecated", DeprecationWarning)


def path_text(path: "os.PathLike[str]") -> str:
    return os.fsdecode(path)


def ends_of(numbers: range) -> tuple[int, int]:
    if numbers.step != 1:
        raise ValueError(f"expected a range with a step of 1, got {numbers!r}")
    return numbers.start, numbers.stop


def to_dict(mapping: Mapping[object, object]) -> dict[object, object]:
    return dict(mapping)


# By the name of Rust's `io::ErrorKind`.
OS_ERRORS = {
    "NotFound": FileNotFoundError,
    "PermissionDenied": PermissionError,
    "AlreadyExists": FileExistsError,
    "ConnectionRefused": ConnectionRefusedError,
    "ConnectionReset": ConnectionResetError,
    "ConnectionAborted": ConnectionAbortedError,
    "BrokenPipe": BrokenPipeError,
    "WouldBlock": BlockingIOError,
    "TimedOut": TimeoutError,
    "Interrupted": InterruptedError,
    "NotADirectory": NotADirectoryError,
    "IsADirectory": IsADirectoryError,
}


def os_error(kind: str, number: int | None, text: str) -> OSError:
    cls = OS_ERRORS.get(kind, OSError)
    if number is None:
        return cls(text)
    # Windows has numbers of its own, from which Python works out `errno`.
    return cls(0, text, None, number) if os.name == "nt" else cls(number, text)


class VariantType(type):
    """The metaclass of variants with fields, which are classes so that `match` takes them."""

    __call__: Any = property(attrgetter("__make__"))

    def __instancecheck__(cls: Any, value: Any) -> bool:
        return type(value) is cls.__enum__ and value.kind == cls.__kind__


def variant(owner: type, kind: str, make: Any, fields: tuple[str, ...]) -> type:
    members = {
        "__module__": owner.__module__,
        "__qualname__": f"{owner.__qualname__}.{make.__name__}",
        "__doc__": make.__doc__,
        "__signature__": LazySignature(make),
        "__match_args__": fields,
        "__enum__": owner,
        "__kind__": kind,
        "__make__": make,
    }
    return VariantType(make.__name__, (), members)


class Deferred:
    """A deprecated member of a type, which warns when it is first read."""

    def __init__(self, get: Callable[[], object]) -> None:
        self.get = get

    def __get__(self, instance: object, owner: type | None = None) -> object:
        return self.get()


def defer(module: ModuleType, name: str, get: Callable[[], object]) -> None:
    """The same for a member of a module."""
    deferred = vars(module).setdefault("__deferred__", {})
    deferred[name] = get
    path = module.__name__

    def find(name: str) -> object:
        if name not in deferred:
            raise AttributeError(f"module {path!r} has no attribute {name!r}")
        return deferred[name]()

    vars(module)["__getattr__"] = find


def deprecate(module: ModuleType, warn: Callable[[], object]) -> None:
    """Warn at the use of any member, since `import` finds a module without asking."""
    base: Any = type(module)

    def find(self: ModuleType, name: str) -> object:
        if not name.startswith("__"):
            warn()
        return base.__getattribute__(self, name)

    module.__class__ = type("module", (base,), {"__getattribute__": find})


class ModuleWithVariables(ModuleType):
    """A module that has variables. They are properties of a subclass of its own."""

    def __dir__(self) -> list[str]:
        members = vars(type(self)).items()
        names = (name for name, it in members if isinstance(it, property))
        return [*super().__dir__(), *names]


def add_variable(
    module: ModuleType,
    name: str,
    read: Callable[[], object],
    write: Callable[[object], None],
) -> None:
    if not isinstance(module, ModuleWithVariables):
        module.__class__ = type("module", (ModuleWithVariables,), {})
    variable = property(lambda _: read(), lambda _, it: write(it), doc=read.__doc__)
    setattr(type(module), name, variable)


static = staticmethod


def signature(positional: int, params: list[tuple[str, list[object]]]) -> object:
    """`positional` counts the receiver and any other parameters that have no name."""
    # Importing it takes longer than starting the interpreter.
    from inspect import Parameter, Signature

    names = [name.lstrip("*=") for name, _ in params]
    made = []
    for name in ("self", "other", "value")[:positional]:
        while name in names:
            name += "_"
        made.append(Parameter(name, Parameter.POSITIONAL_ONLY))
    for name, default in params:
        if name.startswith("*"):
            made.append(Parameter(name[1:], Parameter.VAR_POSITIONAL))
        else:
            value = default[0] if default else Parameter.empty
            kind = (
                Parameter.KEYWORD_ONLY
                if name.startswith("=")
                else Parameter.POSITIONAL_OR_KEYWORD
            )
            made.append(Parameter(name.lstrip("="), kind, default=value))
    return Signature(made)


class LazySignature:
    """The `__signature__` of a type that `make` constructs."""

    def __init__(self, make: Any) -> None:
        self.make = make

    def __get__(self, instance: object, owner: type) -> object:
        # A script's subclass of an exception may have its own `__init__`.
        is_own = instance is None and "__signature__" in vars(owner)
        return self.make.__signature__ if is_own else None


def places(function: Any) -> Iterator[tuple[str, str]]:
    """Each installed module that leads to a native function, and the path from there."""
    pending: list[tuple[str, str, Any]] = []
    for name, module in list(sys.modules.items()):
        members = vars(module) if issubclass(type(module), ModuleType) else {}
        is_native = getattr(members.get("__spec__"), "origin", None) == "native"
        if is_native or "__extension__" in members:
            pending.append((name, "", members))
    seen = set()
    for name, path, members in pending:
        member = members.get(function.__name__)
        if (member.__func__ if type(member) is staticmethod else member) is function:
            yield name, path + function.__name__
        for key, inner in members.items():
            if isinstance(inner, type) and inner not in seen:
                seen.add(inner)
                pending.append((name, f"{path}{key}.", vars(inner)))


def module_of(function: Any) -> str | None:
    return next((module for module, _ in places(function)), None)


def pickled_name(function: Any) -> str:
    return next((path for _, path in places(function)), str(function.__qualname__))


class Declared(Exception):
    """An exception that the API declares."""

    __make__: ClassVar[Any]
    __value__: object

    def __init__(self, /, *args: object, **fields: object) -> None:
        super().__init__(*args)
        self.__value__ = type(self).__make__(*args, **fields).__value__

    def __repr__(self) -> str:
        return str(self)


def exception(name: str, base: type, built_in: str | None) -> type:
    return type(name, (base, getattr(builtins, built_in)) if built_in else (base,), {})


class EnumType(enum.EnumMeta):
    def __call__(cls, /, *args: Any) -> Any:  # type: ignore[override]
        table: Any = cls
        if len(args) > 1:
            raise TypeError(f"{cls.__name__}: expected one number, got {len(args)}")
        value = args[0] if args else table.__default__
        if type(value) is cls:
            return value
        if isinstance(value, bool) or not isinstance(value, (int, float)):
            kind = type(value).__name__
            raise TypeError(f"{cls.__name__}: expected an integer, got {kind}")
        if value not in table._value2member_map_:
            is_set = isinstance(value, int) and not value & ~table.__bits__
            if not (is_set and issubclass(cls, enum.Flag)):
                raise ValueError(f"{value} is not a value of {cls.__name__}")
        return super().__call__(value)


class WarningEnumType(EnumType):
    """For an enum that has deprecated values."""

    def __getattribute__(cls, name: str) -> Any:
        members = type.__getattribute__(cls, "__dict__")
        member = members.get("_member_map_", {}).get(name)
        if member is not None and "__default__" in members:
            member.__used__()
        return super().__getattribute__(name)


class Ordered:
    _value_: Any

    def __lt__(self, other: Any) -> Any:
        same = type(other) is type(self)
        return self._value_ < other._value_ if same else NotImplemented

    def __le__(self, other: Any) -> Any:
        same = type(other) is type(self)
        return self._value_ <= other._value_ if same else NotImplemented


class Enum(Ordered, enum.Enum, metaclass=EnumType):
    pass


class Flags(Ordered, enum.Flag, metaclass=EnumType):
    def contains(self, other: "Flags") -> bool:
        """Whether all of the other's flags are set in this."""
        return other in self

    def __invert__(self) -> Any:
        table: Any = type(self)
        return table(table.__bits__ & ~self._value_)


def enumeration(
    name: str, values: list[tuple[str, int]], is_flags: bool, default: int, warns: bool
) -> type:
    meta = WarningEnumType if warns else EnumType
    bases = (Flags if is_flags else Enum,)
    members = meta.__prepare__(name, bases)
    bits = 0
    for key, number in values:
        members[key] = number
        bits |= number
    members["__bits__"] = bits
    cls = meta(name, bases, members)
    type.__setattr__(cls, "__default__", default)
    return cls
