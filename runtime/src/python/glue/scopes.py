"""Compiling and importing script files, and running them one statement at a time."""

import __future__

import _imp
import ast
import builtins
import linecache
import marshal
import os
import sys
import tokenize  # noqa: F401  (`decode_source` must not find a script of this name)
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import MAGIC_NUMBER, decode_source, resolve_name
from types import BuiltinFunctionType, CodeType, MethodType, ModuleType
from typing import Any

Namespace = dict[str, Any]

RESULT = "__result__"
SCRIPT = "__script__"
MISSING = object()
FUTURE = __future__.annotations.compiler_flag
# The outline takes a few calls for each level of an expression that Python's compiler accepts.
OUTLINE_RECURSION = 20_000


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


class Code:
    """A compiled file. `functions` has the code of each function in its outline."""

    def __init__(
        self,
        name: str,
        statements: list[CodeType],
        events: list[Any],
        functions: list[tuple[str, int]],
    ) -> None:
        self.name, self.statements, self.events = name, statements, events
        self.stored = statements, events, functions
        found: dict[tuple[str, int], list[CodeType]] = {}
        for code in (inner for it in statements for inner in code_in(it)):
            found.setdefault((code.co_name, code.co_firstlineno), []).append(code)
        self.functions = [
            found[it].pop(0) if found.get(it) else None for it in functions
        ]


def code_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield constant
            yield from code_in(constant)


def compile_text(
    content: str | bytes, name: str, has_result: bool, outliner: Any
) -> Code:
    text = content if isinstance(content, str) else decode(content, name)
    tree = ast.parse(text, name)
    body, has_docstring = tree.body, ast.get_docstring(tree) is not None
    last = body[-1] if len(body) > has_docstring else None
    if has_result and isinstance(last, ast.Expr):
        target = ast.copy_location(ast.Name(RESULT, ast.Store()), last)
        body[-1] = ast.copy_location(ast.Assign([target], last.value), last)
    statements: list[CodeType] = []
    for statement in body:
        # Only a file's first statement is its docstring.
        is_text = statements and isinstance(statement, ast.Expr)
        before: list[ast.stmt] = (
            [ast.copy_location(ast.Pass(), statement)] if is_text else []
        )
        flags = statements[-1].co_flags & FUTURE if statements else 0
        module = ast.Module([*before, statement], [])
        statements.append(compile(module, name, "exec", flags, dont_inherit=True))
    # Tracebacks show lines from here, since the file may be in an archive, or in UTF-16.
    lines = [line + "\n" for line in text.split("\n")]
    linecache.cache[name] = (len(text), None, lines, name)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + OUTLINE_RECURSION)
    try:
        events = outliner.outline(body)
    finally:
        sys.setrecursionlimit(limit)
    return Code(name, statements, events, outliner.functions)


def precompile(text: str | bytes, name: str, outliner: Any) -> bytes:
    return marshal.dumps(compile_text(text, name, True, outliner).stored)


def load_bytecode(data: bytes, name: str) -> Code:
    stored = marshal.loads(data)
    for statement in stored[0]:
        _imp._fix_co_filename(statement, name)  # type: ignore[attr-defined]
    linecache.cache[name] = (0, None, [], name)
    return Code(name, *stored)


class Scope:
    """The top-level variables of one run of a file."""

    def __init__(self, namespace: Namespace, main: Namespace | None = None) -> None:
        self.namespace = namespace
        # For a Script, the Vm's globals.
        self.main = main
        self.code: Any = None
        self.is_reloading = False
        # The id of each value that `import *` has given.
        self.starred: dict[str, int] = {}

    def begin(self, code: Code, is_reloading: bool) -> None:
        self.code, self.is_reloading = code, is_reloading

    def run(self, index: int) -> None:
        statement, namespace = self.code.statements[index], self.namespace
        imports_all = ("*",) in statement.co_consts
        before = dict(namespace) if imports_all else {}
        try:
            exec(statement, namespace)  # noqa: S102
        finally:
            if self.main is None:
                namespace.pop(RESULT, None)
        for name, value in list(namespace.items()) if imports_all else ():
            earlier = before.get(name, MISSING)
            if earlier is value:
                continue
            is_own = earlier is not MISSING and id(earlier) != self.starred.get(name)
            self.starred[name] = id(value)
            if self.is_reloading and is_own:
                namespace[name] = earlier

    def find(self, root: str) -> tuple[int, bool, tuple[object, ...]]:
        """The id of the namespace, whether that is the Vm's, and the value if there is one."""
        name, _, kind = root.partition("#")
        holder = self.namespace
        if kind == "module":
            package = holder.get("__package__")
            holder = sys.modules
            name = resolve_name(name, package) if package else name
        elif kind:
            name = RESULT
        elif self.main is not None and name not in holder and name in self.main:
            return id(self.main), True, (self.main[name],)
        return id(holder), False, (holder[name],) if name in holder else ()

    def assign(self, root: str, *value: object) -> None:
        name = RESULT if root.startswith("#") else root
        if value:
            self.namespace[name] = value[0]
        else:
            self.namespace.pop(name, None)

    def parameters(self) -> object:
        result = self.namespace.get(RESULT)
        if result is not None:
            return result
        names = (name for it in self.code.statements for name in it.co_names)
        modules = [vars(sys.modules[it]) for it in set(names) if it in sys.modules]
        return {
            name: value
            for name, value in self.namespace.items()
            if not (name.startswith("_") or callable(value) or is_code(value))
            and not any(it.get(name, MISSING) is value for it in modules)
        }


def is_code(value: object) -> bool:
    """It asks only the type, since a proxy may fail at any question. A bound method is state."""
    kind = type(value)
    is_routine = kind is not MethodType and hasattr(kind, "__get__")
    if kind is BuiltinFunctionType:
        is_routine = type(getattr(value, "__self__", None)) is ModuleType
    return is_routine or issubclass(kind, (type, ModuleType))


class Importer:
    """Finds modules through the Vm's loader, and makes scopes."""

    def __init__(
        self,
        session: Any,
        find: Callable[[str, list[str] | None], tuple[str, bytes | None] | None],
        run: Callable[[str, bytes, Scope], None],
    ) -> None:
        self.find, self.run = find, run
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
        self.run(spec.origin, spec.loader_state, Scope(vars(module)))

    def new_scope(self, code: Code, is_apart: bool, is_on_disk: bool) -> Scope:
        name = code.name
        if is_apart:
            own = {"__name__": SCRIPT, "__file__": name, "__builtins__": self.fallback}
            return Scope(own, self.main)
        self.main["__file__"] = name
        if is_on_disk:
            # Extension modules beside the file, and imports on other threads, need this.
            folder = os.path.dirname(os.path.abspath(name))
            # The finder remembers which files the folder had.
            sys.path_importer_cache.pop(folder, None)
            if folder in sys.path:
                sys.path.remove(folder)
            sys.path.insert(0, folder)
        return Scope(self.main)


def fallback(main: Namespace) -> Namespace:
    """The builtins of a Script, which lead on to the Vm's globals."""
    common = vars(builtins)

    class Builtins(dict[str, Any]):
        def __getitem__(self, name: str) -> Any:
            return main[name] if name in main else common[name]

    # Parts of CPython read such entries as `__import__` directly.
    return Builtins(common)
