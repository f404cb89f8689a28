"""Writes a trace as the JSON of docs/graph-format.md, and answers the lowering's questions."""

import math
import re
from functools import cache
from typing import Any

import torch

from . import mask_runs, values
from .faults import Refusal
from .record import (
    Basis,
    Layout,
    ModulePath,
    Node,
    Operator,
    Storage,
    Version,
    Window,
    ancestry,
    dtype_name,
    is_random,
)
from .tracer import SHAPE_FROM_DATA, Tracer, rests_on

LARGEST_KNOWN = 1 << 20  # Elements of a storage whose values are written out.


@cache
def _parameters(operator: Operator) -> list[tuple[str, Any]]:
    return [
        (argument.name, argument.default_value if argument.has_default_value() else None)
        for argument in operator._schema.arguments
    ]


def _identifier(name: str) -> str:
    return re.sub(r"\W|^(?=\d)|^$", "_", name, flags=re.ASCII)


def _is_made_from_indices(node: Node) -> bool:
    """True for a mask or a table; not for state that merely starts from a constant."""
    nodes = ancestry([node])
    return len(nodes) > 1 and not any(n.is_random or n.basis != Basis.EXACT for n in nodes)


class GraphWriter:
    def __init__(self, tracer: Tracer) -> None:
        self.tracer = tracer
        self.inputs: dict[str, Window] = {}
        self.nodes: dict[Node, None] = {}
        self._storages: dict[Storage, int] = {}
        self._values: dict[tuple[int, Layout, int], int] = {}
        self._nodes: list[dict[str, Any]] = []
        self._versions: dict[tuple[int, int], Version] = {}  # By node and storage.
        self._names: set[str] = set()
        self._broadcasts: list[str] = []
        self._modules: dict[ModulePath, int] = {}

    def _unique(self, name: str) -> str:
        name = _identifier(name)
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def add_input(self, name: str, window: Window) -> None:
        """The input is the window's whole storage."""
        storage = window.version.storage
        if storage not in self._storages:
            self._versions[-1, len(self._storages)] = window.version
            self._storages[storage] = len(self._storages)
            layout, repeats = storage.layout, window.layout.elements > storage.elements
            order = sorted(range(len(layout.shape)), key=lambda axis: -layout.strides[axis])
            if layout != Layout.dense(layout.dtype, layout.shape):
                layout = Layout.dense(layout.dtype, tuple(layout.shape[axis] for axis in order))
            name = self._unique(name)
            self.inputs[name] = window = Window(window.version, layout, 0)
            self._broadcasts += [name] if repeats else []
            self._value(window)

    def _adopt(self, window: Window) -> None:
        """Takes in a tensor that was made before the call, and not passed to it."""
        node, name = window.version.node, self.tracer.state.get(window.version.storage)
        is_spelled_out = node.operator is None and node.basis == Basis.EXACT and name is None
        if not is_spelled_out and not _is_made_from_indices(node):
            self.add_input(name or "captured", window)
            return
        for ancestor in ancestry([node]):
            known = all(result.version.storage in self._storages for result in ancestor.written())
            is_fresh = not any(result.version.previous for result in ancestor.written())
            if ancestor not in self.nodes and not (known and is_fresh):
                self._add_node(ancestor)

    def _value(self, window: Window) -> int:
        storage = window.version.storage
        if storage not in self._storages:
            self._adopt(window)
        key = (self._storages[storage], window.layout, window.offset)
        return self._values.setdefault(key, len(self._values))

    def _argument(self, item: Any) -> Any:
        if isinstance(item, Window):
            return {"value": self._value(item)}
        if isinstance(item, (list, tuple)):
            return [self._argument(part) for part in item]
        if isinstance(item, int):
            return item if abs(item) <= 1 << 53 else {"integer": str(item)}
        if isinstance(item, float):
            return item if math.isfinite(item) else {"real": str(item)}
        if isinstance(item, complex):
            return {"complex": [self._argument(item.real), self._argument(item.imag)]}
        if isinstance(item, torch.dtype):
            return dtype_name(item)
        return item if isinstance(item, str) else None

    def _arguments(self, node: Node) -> dict[str, Any]:
        arguments = {}
        for i, (name, default) in enumerate(_parameters(node.operator)):
            item = node.args[i] if i < len(node.args) else node.kwargs.get(name, default)
            arguments[name] = None if name in ("layout", "memory_format") else self._argument(item)
        return arguments

    def _append(self, node: Node, name: str, arguments: Any, results: list[Window | None]) -> None:
        for result in results:
            if result is not None:
                storage = self._storages.setdefault(result.version.storage, len(self._storages))
                self._versions[len(self._nodes), storage] = result.version
        ids = [None if result is None else self._value(result) for result in results]
        self._nodes.append({"op": name, "args": arguments, "results": ids, "line": node.line})
        if node.module:
            self._nodes[-1]["module"] = self._modules.setdefault(node.module, len(self._modules))

    def _add_node(self, node: Node) -> None:
        self.nodes[node] = None
        if node.operator and (
            node.stem not in SHAPE_FROM_DATA or self.tracer.has_lowering(node.operator)
        ):
            self._append(node, node.name, self._arguments(node), node.results)
            return
        for result in node.written():
            data = values.compute(result).flatten().tolist()
            self._append(node, "literal", {"data": self._argument(data)}, [result])

    def _program(self, first_node: int, outputs: dict[str, Window]) -> list[Node]:
        """Dead calls stay, for the report to name, unless one might stop the lowering."""
        made_inputs = {window.version.node for window in self.inputs.values()}
        nodes = [
            node
            for node in self.tracer.nodes[first_node:]
            if node not in made_inputs
            and (node.operator or node.written()[0].version.storage not in self.tracer.state)
        ]
        operators = {id(n.operator): n.operator for n in nodes if n.operator is not None}.values()
        if all(self.tracer.has_lowering(op) and not is_random(op) for op in operators):
            return nodes
        ends = [window.version.storage.latest.node for window in self.inputs.values()]
        live = set(ancestry(ends + [window.version.node for window in outputs.values()]))
        return [node for node in nodes if node in live]

    def finish(self, name: str, first_node: int, outputs: dict[str, Window]) -> dict[str, Any]:
        """Call it with tracing ended."""
        for node in self._program(first_node, outputs):
            if node not in self.nodes:
                self._add_node(node)
        results = [{"name": self._unique(n), "value": self._value(w)} for n, w in outputs.items()]
        return {
            "name": _identifier(name),
            "inputs": [{"name": n, "value": self._value(w)} for n, w in self.inputs.items()],
            "broadcasts": self._broadcasts,
            "outputs": results,
            "values": [
                {
                    "storage": storage,
                    "dtype": dtype_name(layout.dtype),
                    "shape": layout.shape,
                    "strides": layout.strides,
                    "offset": offset,
                }
                for storage, layout, offset in self._values
            ],
            "modules": [{"path": path, "class": name} for path, name in self._modules],
            "nodes": self._nodes,
            "assumptions": [
                {"basis": a.basis.name.lower(), "line": a.line, "text": a.text}
                for a in self.tracer.assumptions
            ],
        }

    def _known_values(self, version: Version, line: int) -> dict[str, Any]:
        if version.storage.layout.is_real or version.storage.elements > LARGEST_KNOWN:
            return {}
        try:
            data = values.compute(window := version.flat(), self.tracer.assume)
        except (Refusal, NotImplementedError):
            return {}
        basis, stand_in = values.origin([window])
        answer = {"basis": basis.name.lower(), "data": data.long().tolist()}
        if stand_in and version.node.stem not in SHAPE_FROM_DATA:  # Those have their assumption.
            answer |= {"text": rests_on("an index", stand_in), "line": line}
        return answer

    def answer(self, question: dict[str, Any]) -> dict[str, Any]:
        version, want = self._versions[question["node"], question["storage"]], question["want"]
        if want == "values":
            return self._known_values(version, question["line"])
        if version.storage.elements == 0:
            return {}
        inputs = {window.version for window in self.inputs.values()}
        answer, windows = mask_runs.describe(
            version, want, question["origin"], inputs, self.tracer.assume
        )
        answer |= {key: self._argument(answer[key]) for key in answer.keys() & {"fill", "other"}}
        if stand_in := values.origin(windows)[1]:
            answer |= {"text": rests_on("a mask", stand_in), "line": version.node.line}
        return answer
