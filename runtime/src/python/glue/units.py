"""Compiling and importing script files, and noting what a run of one has made."""

import _imp
import ast
import builtins
import linecache
import marshal
import os
import sys
import tokenize  # noqa: F401  (`decode_source` must not find a script of this name)
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import MAGIC_NUMBER, decode_source
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

Namespace = dict[str, Any]
Notes = dict[object, object]

RESULT = "__result__"
SCRIPT = "__script__"
SCALARS = (type(None), bool, int, float, complex, str, bytes)
# Stands in a note for state of which no copy is kept.
OPAQUE = object()


def version() -> str:
    number = int.from_bytes(MAGIC_NUMBER[:2], "little")
    return f"Python {sys.version_info[0]}.{sys.version_info[1]}, bytecode {number}"


def decode(data: bytes, name: str) -> str:
    try:
        return decode_source(data)
    except (SyntaxError, UnicodeDecodeError) as error:
        start = error.start if isinstance(error, UnicodeDecodeError) else 0
        message = f"{error}: save the file as UTF-8, or give it a `# coding:` line"
        line = data.count(b"\n", 0, start) + 1
        raise SyntaxError(message, (name, line, 1, None)) from None


def compile_text(content: str | bytes, name: str, has_result: bool) -> CodeType:
    text = content if isinstance(content, str) else decode(content, name)
    source: Any = text
    if has_result:
        source = ast.parse(text, name)
        last = source.body[-1] if source.body else None
        is_docstring = len(source.body) == 1 and ast.get_docstring(source) is not None
        if isinstance(last, ast.Expr) and not is_docstring:
            target = ast.copy_location(ast.Name(RESULT, ast.Store()), last)
            source.body[-1] = ast.copy_location(ast.Assign([target], last.value), last)
    code: CodeType = compile(source, name, "exec", dont_inherit=True)
    # Tracebacks show lines from here, since the file may be in an archive, or in UTF-16.
    lines = [line + "\n" for line in text.split("\n")]
    linecache.cache[name] = (len(text), None, lines, name)
    return code


def precompile(text: str | bytes, name: str) -> bytes:
    return marshal.dumps(compile_text(text, name, True))


def load_bytecode(data: bytes, name: str) -> CodeType:
    code: CodeType = marshal.loads(data)
    _imp._fix_co_filename(code, name)  # type: ignore[attr-defined]
    linecache.cache[name] = (0, None, [], name)
    return code


class Unit:
    """One run of a file. Its notes say what the file put in each variable."""

    def __init__(self, namespace: Namespace, largest: int) -> None:
        self.namespace = namespace
        self.largest = largest
        self.file = ""
        self.imports: tuple[str, ...] = ()
        self.notes: Notes = {}
        # The notes of a class by its qualified name, and of a dict of functions by its id.
        self.inner: dict[object, Notes] = {}

    def execute(self, code: CodeType) -> None:
        self.file, self.imports = code.co_filename, code.co_names
        try:
            exec(code, self.namespace)  # noqa: S102
        finally:
            if self.namespace.get("__name__") != SCRIPT:
                self.namespace.pop(RESULT, None)

    def run(self, code: CodeType) -> None:
        before = dict(self.namespace)
        try:
            self.execute(code)
        finally:
            for name, value in list(self.namespace.items()):
                if before.get(name, OPAQUE) is not value:
                    self.notes[name] = self.note(value)

    def defines(self, value: object, depth: int = 3) -> bool:
        """Whether this is one of the file's functions, bare or inside decorators."""
        if type(value) is FunctionType and value.__globals__ is self.namespace:
            return True
        return depth > 0 and any(self.defines(it, depth - 1) for it in wrapped(value))

    def is_class(self, value: object) -> bool:
        module = self.namespace.get("__name__")
        return issubclass(type(value), type) and vars(value).get("__module__") == module

    def is_table(self, value: Any) -> bool:
        """Whether this is a dict of the file's functions, such as a set of handlers."""
        is_small = type(value) is dict and len(value) <= self.largest
        return is_small and any(map(self.defines, value.values()))

    def note(self, value: Any) -> object:
        """Code is noted as itself, and plain data as a copy."""
        if self.is_class(value):
            self.survey(value.__qualname__, dict(vars(value)))
        elif self.is_table(value):
            self.survey(id(value), value)
        elif not is_code(value):
            try:
                return copy(value, [self.largest])
            except (TypeError, RecursionError):
                return OPAQUE
        return value

    def survey(self, key: object, members: Any) -> None:
        if key not in self.inner:
            notes = self.inner[key] = {}
            for name, value in list(members.items()):
                notes[name] = self.note(value)

    def parameters(self) -> object:
        result = self.namespace.get(RESULT)
        if result is not None:
            return result
        modules = [vars(sys.modules[it]) for it in self.imports if it in sys.modules]
        return {
            name: value
            for name, value in self.namespace.items()
            if not (name.startswith("_") or callable(value) or is_code(value))
            and not any(it.get(name, OPAQUE) is value for it in modules)
        }


def is_code(value: object) -> bool:
    """It asks only the type, since a proxy may fail at any question. A bound method is state."""
    kind = type(value)
    is_routine = kind is not MethodType and hasattr(kind, "__get__")
    if kind is BuiltinFunctionType:
        is_routine = type(getattr(value, "__self__", None)) is ModuleType
    return is_routine or issubclass(kind, (type, ModuleType))


def wrapped(value: Any) -> list[Any]:
    """What a decorator's result holds, in an order that is the same for each version."""
    if issubclass(type(value), property):
        return [value.fget, value.fset, value.fdel]
    if type(value) in (staticmethod, classmethod):
        return [value.__func__]
    if type(value) is FunctionType:
        return [content(cell) for cell in value.__closure__ or ()]
    if hasattr(type(value), "__get__"):
        members = getattr(value, "__dict__", {})
        return [members.get("__wrapped__"), members.get("func")]
    return []


def content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return OPAQUE


def copy(value: Any, room: list[int]) -> Any:
    kind = type(value)
    if kind in SCALARS:
        return value
    if kind in (list, tuple, set, frozenset, dict) and len(value) <= room[0]:
        room[0] -= len(value)
        if kind is dict:
            return {copy(key, room): copy(it, room) for key, it in value.items()}
        return kind(copy(it, room) for it in value)
    raise TypeError


class Importer:
    """Finds modules through the Vm's loader, and makes units."""

    def __init__(
        self,
        session: Any,
        find: Callable[[str, list[str] | None], tuple[str, bytes | None] | None],
        run: Callable[[str, bytes, Unit], None],
        largest: int,
    ) -> None:
        self.find, self.run, self.largest = find, run, largest
        self.main: Namespace = vars(session.main)
        self.packages: set[str] = set()
        self.fallback = fallback(self.main)
        # Libraries such as `dataclasses` look a class's module up.
        session.add_module(SCRIPT, "")
        finders: list[Any] = sys.meta_path
        finders.insert(finders.index(PathFinder) if PathFinder in finders else 0, self)
        session.undo.callback(self.withdraw)

    def withdraw(self) -> None:
        finders: list[Any] = sys.meta_path
        finders[:] = [it for it in finders if it is not self]

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        parent, _, last = name.rpartition(".")
        if parent and parent not in self.packages:
            return None
        found = self.find(last, list(path or ()) if parent else None)
        if found is None:
            return None
        place, data = found
        loader: Any = self
        if data is None:
            # As in Python itself, any real module comes before a mere folder.
            other = None if parent else PathFinder.find_spec(name)
            if other and other.loader:
                return None
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = place.split("\0")
        else:
            spec = ModuleSpec(name, loader, origin=place, loader_state=data)
            spec.has_location = True
            if os.path.basename(place) == "__init__.py":
                spec.submodule_search_locations = [os.path.dirname(place)]
        if spec.submodule_search_locations:
            self.packages.add(name)
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        spec = module.__spec__
        self.run(spec.origin, spec.loader_state, Unit(vars(module), self.largest))

    def new_unit(self, code: CodeType, is_apart: bool, is_on_disk: bool) -> Unit:
        name = code.co_filename
        if is_apart:
            own = {"__name__": SCRIPT, "__file__": name, "__builtins__": self.fallback}
            return Unit(own, self.largest)
        self.main["__file__"] = name
        if is_on_disk:
            # Extension modules beside the file, and imports on other threads, need this.
            folder = os.path.dirname(os.path.abspath(name))
            # The finder remembers which files the folder had.
            sys.path_importer_cache.pop(folder, None)
            if folder in sys.path:
                sys.path.remove(folder)
            sys.path.insert(0, folder)
        return Unit(self.main, self.largest)


def fallback(main: Namespace) -> Namespace:
    """The builtins of a Script, which lead on to the Vm's globals."""
    common = vars(builtins)

    class Builtins(dict[str, Any]):
        def __getitem__(self, name: str) -> Any:
            return main[name] if name in main else common[name]

    # Parts of CPython read such entries as `__import__` directly.
    return Builtins(common)
