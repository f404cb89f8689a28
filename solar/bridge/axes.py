"""The sizes of a definition, which solar/problem/definition.c has checked and written out.

An expression holds only numbers, axes and arithmetic by then, so Python's own evaluation serves.
Only the sizes that shrink.py tries can fail here.
"""

from typing import Any

from einsum.bridge.faults import WrongInputError


def resolve_axes(declared: dict[str, Any], given: dict[str, int]) -> dict[str, int]:
    axes = {name: axis["value"] for name, axis in declared.items() if "value" in axis} | given
    for name, axis in declared.items():
        if "expression" in axis:
            value = eval(axis["expression"], {"__builtins__": {}}, axes)
            if value != int(value):
                raise WrongInputError(f"axis '{name}' is {value}")
            axes[name] = int(value)
    return axes


def resolve_shape(owner: str, shape: list[str], axes: dict[str, int]) -> tuple[int, ...]:
    extents = tuple(int(item) if item.isdecimal() else axes[item] for item in shape)
    if any(extent < 0 for extent in extents):
        raise WrongInputError(f"'{owner}' has the shape {extents}")
    return extents
