"""A file with Model, get_init_inputs and get_inputs. The model stays in training mode."""

import ast
from contextlib import nullcontext
from inspect import signature
from types import CodeType
from typing import Any

import torch

from einsum.bridge.faults import WrongInputError

from ..program import FILENAME, Arguments, Program, Workload, seed_everything

MODEL_SEED = 42  # Two models have the same weights only because each starts from this.


class KernelBench(Program):
    def constants(self) -> dict[str, int]:
        (get_inputs,) = self.execute("get_inputs")
        return {name: n for name, n in get_inputs.__globals__.items() if type(n) is int}

    def _with_axes(self, axes: dict[str, int]) -> CodeType:
        """Repeats each axis after every top-level assignment, so that derived sizes follow."""
        if unknown := axes.keys() - self.constants().keys():
            raise WrongInputError(f"the file sets no integer '{min(unknown)}' at its top level")
        tree = ast.parse(self.source)
        body: list[ast.stmt] = []
        for statement in tree.body:
            body.append(statement)
            if isinstance(statement, (ast.Assign, ast.AnnAssign)):
                body.extend(ast.parse(f"globals().update({axes!r})").body)
        tree.body = body
        return compile(tree, FILENAME, "exec", dont_inherit=True)

    def _build(self, kind: Any, workload: Workload, device: torch.device | None) -> Any:
        code = self._with_axes(workload["axes"]) if workload["axes"] else None
        own, get_init_inputs, self.get_inputs = self.execute(
            "Model", "get_init_inputs", "get_inputs", code=code
        )
        if device is None:
            return own(*get_init_inputs())
        torch.set_grad_enabled(False)
        seed_everything(MODEL_SEED)
        arguments = [a.to(device) if isinstance(a, torch.Tensor) else a for a in get_init_inputs()]
        seed_everything(MODEL_SEED)
        return (kind or own)(*arguments).to(device)

    def load(self, workload: Workload, device: torch.device | None) -> None:
        self.device = device
        self.function = self._build(None, workload, device)
        self.names = list(signature(self.function.forward).parameters)

    def adopt(self, entry: Any, workload: Workload, device: torch.device) -> Any:
        return self._build(entry, workload, device) if isinstance(entry, type) else entry

    def arguments(self) -> Arguments:
        with self.device or nullcontext():
            items = list(self.get_inputs())
        numbered = [f"input{i}" for i in range(len(items))]
        return zip(self.names if len(self.names) >= len(items) else numbered, items, strict=False)
