"""The arguments and results of a Python call, taken apart for tracer, reference and worker alike.

A value is a tree of sequences, mappings, pytree nodes and objects. Its leaves are data (tensors,
arrays and numbers) and constants. Anything else may hide a result, and is refused by name.
"""

import copy
import enum
import functools
import sys
import types
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch.utils import _pytree as pytree

from .faults import Refusal

NUMBERS = (bool, int, float, complex)
CONSTANTS = (str, bytes, enum.Enum, slice, range, torch.dtype, torch.layout, torch.memory_format)
INERT = (type(None), type(...), type, torch.device)  # Constants that say nothing of a result.
NUMBER_DTYPES = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.cdouble}

Children = list[tuple[int | str, Any]]
Builder = Callable[[Iterator[Any]], Any]


class Leaf(NamedTuple):
    """The path is the keys and attributes that lead to it, and then its number among the leaves
    that share those: "output", "output1", "output.keys[1]". So sequences count by position
    however they are nested, and all else by name in any order."""

    path: str
    value: Any


@dataclass
class Flat:
    leaves: list[Leaf]
    _build: Builder

    def rebuild(self, values: Iterable[Any]) -> Any:
        """A new tree of the same form, with a value for each leaf."""
        return self._build(iter(values))


@dataclass
class Call:
    """A function with its arguments made. It returns its data by name."""

    function: Callable[..., dict[str, Any]]
    arguments: dict[str, Any]
    parameters: dict[str, torch.Tensor] = field(default_factory=dict)
    buffers: dict[str, torch.Tensor] = field(default_factory=dict)


def is_array(value: Any) -> bool:
    """Of NumPy, or of another library that can lend its memory."""
    return hasattr(type(value), "__dlpack__") and not isinstance(value, torch.Tensor)


def is_number(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    is_scalar = numpy is not None and isinstance(value, (numpy.number, numpy.bool_))
    return is_scalar or (isinstance(value, NUMBERS) and not isinstance(value, enum.Enum))


def is_data(value: Any) -> bool:
    return isinstance(value, torch.Tensor) or is_array(value) or is_number(value)


def as_tensor(value: Any) -> torch.Tensor:
    """Of any data. A number keeps all its digits."""
    if isinstance(value, torch.Tensor):
        return value
    if is_number(value):
        number = value.item() if hasattr(value, "item") else value
        kind = next(kind for kind in NUMBERS if isinstance(number, kind))
        return torch.tensor(number, dtype=NUMBER_DTYPES[kind])
    is_numpy = hasattr(value, "__array_interface__")  # Its strides may be negative.
    return torch.from_dlpack(value.copy() if is_numpy else value)


def _attributes(value: Any) -> dict[str, Any] | None:
    """None unless they are all that it holds, which only a class written in Python ensures."""
    classes = [vars(c) for c in type(value).__mro__ if c not in (object, types.SimpleNamespace)]
    if any(isinstance(members.get("__new__"), types.BuiltinFunctionType) for members in classes):
        return None
    if not hasattr(value, "__dict__") and not hasattr(value, "__slots__"):
        return None
    slots = [n for c in classes for n, m in c.items() if isinstance(m, types.MemberDescriptorType)]
    return getattr(value, "__dict__", {}) | {
        name: getattr(value, name) for name in slots if hasattr(value, name)
    }


def _with_attributes(value: Any, names: Iterable[str], parts: list[Any]) -> Any:
    twin = copy.copy(value)
    for name, part in zip(names, parts, strict=True):
        object.__setattr__(twin, name, part)
    return twin


def _with_items(value: Any, parts: list[Any]) -> Any:
    twin = copy.copy(value) if isinstance(value, dict) else {}
    for key, part in zip(list(value), parts, strict=True):
        twin[key] = part
    return twin


def _key(key: Any) -> str:
    return key if isinstance(key, str) and key.isidentifier() else repr(key)


def _open(value: Any) -> tuple[Children, Callable[[list[Any]], Any]] | None:
    """What a node holds, and how to make its like from other parts."""
    kind: Any = type(value)
    if isinstance(value, (tuple, list, dict)):  # A subclass may hold more than its items.
        items = set(map(id, value.values() if isinstance(value, dict) else value))
        if any(is_data(a) and id(a) not in items for a in getattr(value, "__dict__", {}).values()):
            return None
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return list(enumerate(value)), functools.partial(tuple.__new__, kind)
    if isinstance(value, (tuple, list, deque)):
        return list(enumerate(value)), kind
    if isinstance(value, Mapping):
        return [(_key(k), v) for k, v in value.items()], functools.partial(_with_items, value)
    if node := pytree.SUPPORTED_NODES.get(kind):
        parts, context = node.flatten_fn(value)
        return list(enumerate(parts)), lambda parts: node.unflatten_fn(parts, context)
    if (attributes := _attributes(value)) is not None:
        return list(attributes.items()), functools.partial(_with_attributes, value, attributes)
    return None


class _Flattening:
    """A closure that called itself would hold the tensors until a garbage collection."""

    def __init__(self, root: str, strict: bool) -> None:
        self.root, self.strict = root, strict
        self.leaves: list[Leaf] = []
        self.seen: Counter[str] = Counter()

    def visit(self, item: Any, stem: str, above: tuple[int, ...]) -> Builder:
        is_leaf = is_data(item) or isinstance(item, CONSTANTS + INERT)
        node = None if is_leaf or id(item) in above else _open(item)
        if node:
            (children, make), above = node, (*above, id(item))
            builders = [
                self.visit(part, stem if isinstance(key, int) else f"{stem}.{key}", above)
                for key, part in children
            ]
            return lambda values: make([build(values) for build in builders])
        number, path = self.seen[stem], stem
        if number:
            path += str(number) if stem == self.root else f"[{number}]"
        self.seen[stem] += item is not None
        if self.strict and not is_leaf:
            why = "holds itself" if id(item) in above else "cannot be seen into"
            raise Refusal(f"'{path}' is a {type(item).__name__}, which {why}")
        self.leaves.append(Leaf(path, item))
        return next


def flatten(value: Any, root: str, strict: bool = True) -> Flat:
    """Unless strict, what cannot be seen into is a leaf too, as suits arguments: a function that
    is passed on as it is loses nothing."""
    flattening = _Flattening(root, strict)
    return Flat(flattening.leaves, flattening.visit(value, root, ()))


class Results(NamedTuple):
    data: dict[str, Any]
    constants: dict[str, str]


def results(returned: Any) -> Results:
    """All that a call returned, by path."""
    if isinstance(returned, torch.Tensor):
        return Results({"output": returned}, {})
    leaves = flatten(returned, "output").leaves
    return Results(
        {path: value for path, value in leaves if is_data(value)},
        {path: str(value) for path, value in leaves if isinstance(value, CONSTANTS)},
    )


def declared_results(returned: Any, names: Sequence[str]) -> list[Any]:
    """Of a call whose outputs have names: a dict's by those, a sequence's in order, or the one."""
    if isinstance(returned, dict):
        return [returned[name] for name in names if name in returned]
    if isinstance(returned, (tuple, list)) or type(returned).__name__ == "Array":  # tvm-ffi's.
        return list(returned)
    return [] if returned is None else [returned]
