"""Gives every axis of a definition its value for one workload."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from .faults import WrongInputError

LARGEST_EXPONENT = 128
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


def _evaluate(node: ast.expr, axes: dict[str, int]) -> Any:
    if isinstance(node, ast.Constant) and isinstance(node.value, (int, float)):
        return node.value
    if isinstance(node, ast.Name):
        if node.id not in axes:
            raise ValueError(f"'{node.id}' has no value yet")
        return axes[node.id]
    if isinstance(node, ast.UnaryOp) and type(node.op) in OPERATORS:
        return OPERATORS[type(node.op)](_evaluate(node.operand, axes))
    if isinstance(node, ast.BinOp) and type(node.op) in OPERATORS:
        left, right = _evaluate(node.left, axes), _evaluate(node.right, axes)
        if isinstance(node.op, ast.Pow) and abs(right) > LARGEST_EXPONENT:
            raise ValueError("the power is too large")
        return OPERATORS[type(node.op)](left, right)
    raise ValueError("only numbers, axes and + - * / // % ** may be used")


def _whole(value: Any) -> int:
    number = float(value) if isinstance(value, str) else value
    if number != int(number):
        raise ValueError(f"{value} is no whole number")
    return int(number)


def resolve_axes(declared: dict[str, Any], given: dict[str, int]) -> dict[str, int]:
    """Constants first, then the workload's values over them, then expressions in file order."""
    axes, name = dict(given), ""
    try:
        for name, axis in declared.items():
            if "value" in axis:
                axes.setdefault(name, _whole(axis["value"]))
        for name, axis in declared.items():
            if "expression" in axis:
                tree = ast.parse(axis["expression"], mode="eval")
                axes[name] = _whole(_evaluate(tree.body, axes))
    except (ValueError, TypeError, SyntaxError, ArithmeticError) as error:
        raise WrongInputError(f"axis '{name}': {error}") from None
    return axes


def resolve_shape(owner: str, shape: list[Any], axes: dict[str, int]) -> tuple[int, ...]:
    extents = []
    for item in shape:
        if not (isinstance(item, str) and (item.isdecimal() or item in axes)):
            raise WrongInputError(f"the shape of '{owner}' uses {item!r}, which has no value")
        extents.append(int(item) if item.isdecimal() else axes[item])
        if extents[-1] < 0:
            raise WrongInputError(f"axis '{item}' of '{owner}' is negative: {extents[-1]}")
    return tuple(extents)
