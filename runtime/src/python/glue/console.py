"""Evaluating a console's input, and describing values, functions and calls."""

import ast
import sys
import traceback
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

# `inspect.CO_VARARGS`. That module is slow to import.
HAS_VARARGS = 4


def evaluate(text: str, name: str, namespace: dict[str, Any]) -> object:
    """Run the text, and return its last statement's value if that is an expression."""
    tree: Any = compile(text, name, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    last = None
    if tree.body and isinstance(tree.body[-1], ast.Expr):
        expression = ast.Expression(tree.body.pop().value)
        last = compile(expression, name, "eval", dont_inherit=True)
    exec(compile(tree, name, "exec", dont_inherit=True), namespace)  # noqa: S102
    return last and eval(last, namespace)


def calls() -> str:
    frames = traceback.extract_stack(sys._getframe())
    shown = [it for it in frames if not it.filename.startswith("<yaga")]
    lines = ["Traceback (most recent call last):\n", *traceback.format_list(shown)]
    return encodable("".join(lines))


def appearance(value: Any) -> tuple[str, object]:
    """The text before a value's contents, and those as a list or a dict, if it has any."""
    kind: Any = type(value)
    if issubclass(kind, (list, tuple, dict)):
        return ("" if kind in (list, dict) else kind.__name__), value
    if kind in (set, frozenset):
        return kind.__name__, list(value)
    if kind in (FunctionType, BuiltinFunctionType, MethodType):
        return "<function>", None
    if kind.__repr__ is object.__repr__:
        return kind.__name__, dict(getattr(value, "__dict__", ()))
    return encodable(repr(value)), None


def unwrapped(function: object) -> object:
    """The function under any decorators that use `functools.wraps`."""
    seen = []
    while type(function) is FunctionType and function not in seen:
        seen.append(function)
        function = vars(function).get("__wrapped__", function)
    return function


def arity(function: Any) -> tuple[int, int | None] | None:
    """The fewest and the most positional arguments. The most is `None` with `*args`."""
    bound = int(type(function) is MethodType)
    function = function.__func__ if bound else function
    if type(function) is not FunctionType:
        return None
    code = function.__code__
    named = max(code.co_argcount - bound, 0)
    required = max(named - len(function.__defaults__ or ()), 0)
    return required, None if code.co_flags & HAS_VARARGS else named


def function_names(namespace: dict[str, object]) -> list[str]:
    functions = ((name, unwrapped(it)) for name, it in list(namespace.items()))
    return [
        name
        for name, it in functions
        if type(it) is FunctionType and it.__globals__ is namespace
    ]


def encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
