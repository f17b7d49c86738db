"""Finds a file's top-level statements and its functions, and what each uses.

`backend/outline.rs` says what the events mean.
"""

import ast
from collections.abc import Callable, Iterable
from importlib.util import source_hash
from typing import Any

Place = list[str]
Event = tuple[int, int, Place]

(
    STATEMENT,
    FUNCTION,
    END,
    READ,
    CALL,
    ASSIGN,
    ASSIGN_CONTAINER,
    ASSIGN_SOMETIMES,
    ASSIGN_IN_LOOP,
    CHANGE,
    IMPORT_ALL,
    PASS,
) = range(12)

RESULT = "__result__"
CONTAINERS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)
CONTAINER_TYPES = {"list", "dict", "set", "deque", "defaultdict", "OrderedDict"}
MUTATORS = {"append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse"}
MUTATORS |= {"update", "setdefault", "popitem", "add", "discard", "appendleft"}
# These call a function that they are given, and do not keep it.
CALLERS = {"sorted", "sort", "map", "filter", "min", "max", "reduce", "sub"}
LOOPS = (ast.For, ast.AsyncFor, ast.While, ast.With, ast.AsyncWith)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Scope:
    """A function, a class body or a comprehension."""

    def __init__(self, outer: "Scope | None", is_class: bool = False) -> None:
        self.outer, self.is_class = outer, is_class
        self.bound: set[str] = set()
        self.globals: set[str] = set()

    def hides(self, name: str, is_innermost: bool = True) -> bool:
        if name in self.globals:
            return False
        if name in self.bound and (is_innermost or not self.is_class):
            return True
        return self.outer is not None and self.outer.hides(name, False)


class Outliner:
    def __init__(self) -> None:
        self.events: list[tuple[int, int, Place, Scope | None]] = []
        # The name and first line of each function's code.
        self.functions: list[tuple[str, int]] = []
        self.scope: Scope | None = None
        self.code: list[object] = []
        # What a function that is met now is named after.
        self.name: Place = []
        self.assignment = ASSIGN

    def outline(self, statements: list[ast.stmt]) -> list[Event]:
        for statement in statements:
            self.events.append((STATEMENT, statement.lineno, [], None))
            self.code = []
            self.visit(statement)
            self.end()
        events = []
        for tag, number, place, scope in self.events:
            if place and (not place[0] or (scope and scope.hides(place[0]))):
                if tag not in (CALL, FUNCTION, PASS):
                    continue
                place = ["", place[-1]]
            events.append((tag, number, place))
        return events

    def end(self) -> None:
        digest = source_hash(ascii(self.code).encode())
        self.events.append((END, int.from_bytes(digest, "little"), [], None))

    def note(self, tag: int, place: Place) -> None:
        self.events.append((tag, 0, place, self.scope))

    def bind(self, name: str, tag: int | None = None) -> None:
        if self.scope:
            self.scope.bound.add(name)
        self.note(tag or self.assignment, ["#result" if name == RESULT else name])

    def visit(self, node: Any) -> None:
        if isinstance(node, list):
            self.code.append(len(node))
            for item in node:
                self.visit(item)
        elif not isinstance(node, ast.AST):
            # Python refuses to print a very long integer in decimal.
            self.code.append(hex(node) if type(node) is int else node)
        elif handler := HANDLERS.get(type(node)):
            self.code.append(type(node).__name__)
            handler(self, node)
        else:
            self.code.append(type(node).__name__)
            self.fields(node, node._fields)

    def fields(self, node: Any, names: Iterable[str]) -> None:
        for name in names:
            self.visit(getattr(node, name, None))

    def named(self, name: Place, node: Any) -> None:
        outer, self.name = self.name, name
        self.visit(node)
        self.name = outer

    def place(self, node: Any) -> tuple[Place, bool]:
        """The longest place that an expression starts with, and whether that is all of it."""
        if type(node) is ast.Name:
            self.code.append(node.id)
            return [node.id], True
        if type(node) not in (ast.Attribute, ast.Subscript):
            self.visit(node)
            return [""], True
        place, is_whole = self.place(node.value)
        if type(node) is ast.Attribute:
            key: object = node.attr
            self.code.append(("attribute", key))
        else:
            key = node.slice.value if type(node.slice) is ast.Constant else None
            self.visit(node.slice)
        if is_whole and type(key) is str:
            return [*place, key.encode(errors="replace").decode()], True
        self.note(READ, place)
        return place, False

    def use(self, node: Any, tag: int | None = None) -> None:
        place, is_whole = self.place(node)
        if type(node.ctx) is ast.Load:
            self.note(READ, place)
        elif type(node) is ast.Name:
            self.bind(node.id, tag)
        else:
            self.note((tag or self.assignment) if is_whole else CHANGE, place)

    def assign(self, node: Any) -> None:
        targets = node.targets if type(node) is ast.Assign else [node.target]
        value = node.value
        if type(node) is ast.AnnAssign:
            self.visit(node.annotation)
        if type(node) is ast.AugAssign:
            self.visit(node.op)
            self.note(READ, self.place(node.target)[0])
        elif value is None:
            return
        if type(targets[0]) is ast.Name and targets[0].id == RESULT:
            # Whether a statement is the last one is no part of its text.
            self.code[-1:] = ["Expr"]
            self.visit(value)
            self.bind(RESULT, ASSIGN_CONTAINER if is_container(value) else ASSIGN)
            return
        self.named(name_of(targets[0]), value)
        for target in targets:
            if self.assignment == ASSIGN and is_container(value) and name_of(target):
                self.use(target, ASSIGN_CONTAINER)
            else:
                self.visit(target)

    def call(self, node: ast.Call) -> None:
        first, function = len(self.functions), node.func
        callee, is_whole = self.place(function)
        self.note(READ, callee)
        if type(function) is ast.Lambda:
            callee = ["", f"#{first}"]
        elif not is_whole:
            callee = ["", getattr(function, "attr", "")]
        tag = CALL if callee[-1] in CALLERS else PASS
        for arg in (*node.args, *node.keywords):
            value = arg.value if isinstance(arg, ast.keyword) else arg
            first = len(self.functions)
            self.named([*(self.name or callee), "()"], arg)
            if type(value) is ast.Lambda:
                self.note(tag, ["", f"#{first}"])
            elif name_of(value):
                self.note(tag, name_of(value))
        if type(function) is ast.Attribute and function.attr in MUTATORS:
            self.note(CHANGE, name_of(function.value, is_partial=True))
        self.note(CALL, callee)

    def mapping(self, node: ast.Dict) -> None:
        for key, value in zip(node.keys, node.values):
            self.visit(key)
            text = getattr(key, "value", None)
            is_name = type(text) is str and text.isidentifier()
            self.named([*self.name, str(text) if is_name else "[]"], value)

    def inside(self, scope: Scope, name: Place, body: Callable[[], None]) -> None:
        outer = self.scope, self.name, self.assignment
        self.scope, self.name, self.assignment = scope, name, ASSIGN_SOMETIMES
        body()
        self.scope, self.name, self.assignment = outer

    def own_name(self, node: Any) -> Place:
        is_member = self.scope is not None and self.scope.is_class
        return [*self.name, node.name] if is_member else [node.name]

    def function(self, node: Any) -> None:
        is_lambda = type(node) is ast.Lambda
        self.fields(node, ("name", "decorator_list", "args", "returns"))
        decorators = getattr(node, "decorator_list", ())
        first_line = min(it.lineno for it in (node, *decorators))
        self.functions.append(("<lambda>" if is_lambda else node.name, first_line))
        name = self.name if is_lambda else self.own_name(node)
        self.events.append((FUNCTION, node.lineno, name, None))
        scope, args = Scope(self.scope), node.args
        params = (*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs)
        names = [it and it.arg for it in (*params, args.kwarg)]
        scope.bound.update(filter(None, names))
        outer, self.code = self.code, [type(node).__name__, *names]
        self.inside(scope, [], lambda: self.visit(node.body))
        self.end()
        self.code = outer
        if not is_lambda:
            self.bind(node.name)

    def define_class(self, node: ast.ClassDef) -> None:
        self.fields(node, ("name", "decorator_list", "bases", "keywords"))
        scope = Scope(self.scope, is_class=True)
        self.inside(scope, self.own_name(node), lambda: self.visit(node.body))
        self.bind(node.name)

    def comprehension(self, node: Any) -> None:
        parts = ("generators", "elt", "key", "value")
        self.inside(Scope(self.scope), self.name, lambda: self.fields(node, parts))

    def compound(self, node: Any) -> None:
        outer = self.assignment
        is_loop = isinstance(node, LOOPS) or outer == ASSIGN_IN_LOOP
        self.assignment = ASSIGN_IN_LOOP if is_loop else ASSIGN_SOMETIMES
        self.visit(getattr(node, "iter", None))
        self.fields(node, (it for it in node._fields if it != "iter"))
        self.assignment = outer

    def capture(self, node: Any) -> None:
        """An `except ... as name`, or a pattern that binds a name."""
        name = getattr(node, "name", None) or getattr(node, "rest", None)
        if name:
            self.bind(name, ASSIGN_IN_LOOP)
        self.fields(node, node._fields)

    def declare(self, node: ast.Global | ast.Nonlocal) -> None:
        self.code.append(node.names)
        if self.scope and type(node) is ast.Global:
            self.scope.globals.update(node.names)

    def import_names(self, node: Any) -> None:
        self.fields(node, node._fields)
        for alias in node.names:
            if type(node) is ast.ImportFrom:
                module = "." * node.level + (node.module or "") + "#module"
                if alias.name == "*":
                    self.note(IMPORT_ALL, [module])
                    continue
                self.note(READ, [module, alias.name])
            self.bind(alias.asname or alias.name.partition(".")[0])


def name_of(node: Any, is_partial: bool = False) -> Place:
    """The place that an expression is, or with `is_partial` is inside. Empty if there is none."""
    if type(node) is ast.Name:
        return [node.id]
    if type(node) not in (ast.Attribute, ast.Subscript):
        return []
    outer = name_of(node.value)
    key = node.attr if type(node) is ast.Attribute else getattr(node.slice, "value", 0)
    if outer and type(key) is str and key.isprintable():
        return [*outer, key]
    return name_of(node.value, is_partial=True) if is_partial else []


def is_container(node: Any) -> bool:
    if type(node) is ast.Call:
        return not CONTAINER_TYPES.isdisjoint(name_of(node.func)[-1:])
    if type(node) is ast.BinOp:
        return is_container(node.left)
    return isinstance(node, CONTAINERS)


HANDLERS: dict[type, Callable[[Outliner, Any], None]] = {
    kind: handler
    for kinds, handler in (
        ((ast.Name, ast.Attribute, ast.Subscript), Outliner.use),
        ((ast.Assign, ast.AnnAssign, ast.AugAssign, ast.NamedExpr), Outliner.assign),
        ((ast.Call,), Outliner.call),
        ((ast.Dict,), Outliner.mapping),
        ((ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda), Outliner.function),
        ((ast.ClassDef,), Outliner.define_class),
        (COMPREHENSIONS, Outliner.comprehension),
        ((*LOOPS, ast.If, ast.Try, ast.Match), Outliner.compound),
        ((ast.ExceptHandler, ast.MatchAs, ast.MatchStar), Outliner.capture),
        ((ast.MatchMapping,), Outliner.capture),
        ((ast.Global, ast.Nonlocal), Outliner.declare),
        ((ast.Import, ast.ImportFrom), Outliner.import_names),
    )
    for kind in kinds
}
