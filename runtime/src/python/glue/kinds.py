"""The parts of classes, enums and exceptions that are ordinary Python."""

import abc
import enum
import sys
from collections.abc import Callable
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any, ClassVar
from weakref import getweakrefcount  # noqa: F401  (Rust calls it)

# Rust sets it, to hear of each class that a script defines.
defined: Callable[[type, str, str | None], None] | None = None


class Rules(abc.ABCMeta):
    """The metaclass of native classes. As an ABCMeta, it lets scripts mix in ABCs."""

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

    def __setattr__(cls, name: str, value: object) -> None:
        refuse_native(cls, name)
        if name in getattr(cls, "__stored__", ()):
            refuse_hiding(cls, name, value)
        super().__setattr__(name, value)

    def __delattr__(cls, name: str) -> None:
        refuse_native(cls, name)
        super().__delattr__(name)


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
    return next((it for it in later if "__native__" not in vars(it)), None)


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


def seal(cls: type, stored: list[str]) -> None:
    """Note which members a finished native class has, and which fields are not virtual."""
    if stored:
        type.__setattr__(cls, "__stored__", tuple(stored))
    names = {"__native__", "__bases__", "__new__", "__init__", "__setattr__"}
    names.update(vars(cls))
    for base in cls.__bases__:
        names.update(vars(base).get("__native__", ()))
    type.__setattr__(cls, "__native__", frozenset(names - {"__doc__", "__module__"}))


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

    names = [name.lstrip("*") for name, _ in params]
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
            made.append(Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=value))
    return Signature(made)


class LazySignature:
    """The `__signature__` of a type that `make` constructs."""

    def __init__(self, make: Any) -> None:
        self.make = make

    def __get__(self, instance: object, owner: type) -> object:
        # A script's subclass of an exception may have its own `__init__`.
        is_own = instance is None and "__signature__" in vars(owner)
        return self.make.__signature__ if is_own else None


def module_of(function: Any) -> str | None:
    """The name of the installed module that holds a native function."""
    for name, module in list(sys.modules.items()):
        members = vars(module) if issubclass(type(module), ModuleType) else {}
        is_native = getattr(members.get("__spec__"), "origin", None) == "native"
        is_native |= "__extension__" in members
        if is_native and members.get(function.__name__) is function:
            return name
    return None


class Declared(Exception):
    """An exception that the API declares."""

    __make__: ClassVar[Any]
    __value__: object

    def __init__(self, /, *args: object, **fields: object) -> None:
        super().__init__(*args)
        self.__value__ = type(self).__make__(*args, **fields).__value__

    def __repr__(self) -> str:
        return str(self)


def exception(name: str, base: type) -> type:
    return type(name, (base,), {})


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
