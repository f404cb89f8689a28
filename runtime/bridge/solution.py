"""Loads a solution and calls it on the judge's buffer.

All that touches what a solution returned happens inside the timed call, so a tensor that computes
when it is looked at gains nothing. Only the copy out of plain memory follows, in C.
"""

import ctypes
import importlib
import importlib.util
import inspect
import os
import sys
from typing import Any

import torch

from einsum.bridge.programs import model_outputs, open_program

from .guest import Failure, Guest, Reply
from .kernelbench import build_model
from .memory import Form, dtype_name, overlap, share_elements, stored_elements

EXTENSION_MODULE = "benchmark_kernel"


def _import_file(name: str, path: str) -> Any:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _import(solution: dict[str, Any]) -> Any:
    if solution["calling"] == "extension":
        return _import_file(EXTENSION_MODULE, solution["library"])
    if solution["calling"] == "tvm-ffi":
        return importlib.import_module("tvm_ffi").load_module(solution["library"])
    parts = solution["entry_file"].removesuffix(".py").split("/")
    if parts[0] in sys.modules or not all(part.isidentifier() for part in parts):
        return _import_file("solution", os.path.abspath(solution["entry_file"]))
    return importlib.import_module(".".join(parts))


def _require(packages: dict[str, str]) -> None:
    for module, pip_name in packages.items():
        try:
            found = importlib.util.find_spec(module)
        except ImportError:
            found = None
        if not found:
            message = f"{sys.executable} lacks '{module}': install the package {pip_name}"
            raise Failure(Reply.BROKEN, message)


def _takes_outputs(function: Any, inputs: int) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # pybind11 gives its signature only as text.
        return (function.__doc__ or "").partition(") ->")[0].count(": ") > inputs
    needed = [p for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]
    return len(needed) > inputs


def _check(output: dict[str, Any], shape: Any, dtype: str, whose: str) -> None:
    if list(shape) != output["shape"]:
        message = f"{whose} shape {list(shape)}, but the reference returns {output['shape']}"
        raise Failure(Reply.WRONG_SHAPE, f"'{output['name']}' {message}")
    if dtype != output["dtype"]:
        message = f"{whose} dtype {dtype}, but the reference returns {output['dtype']}"
        raise Failure(Reply.WRONG_DTYPE, f"'{output['name']}' {message}")


class Solution(Guest):
    function: Any

    def load(self, request: dict[str, Any]) -> None:
        self.solution = request
        _require(request["packages"])
        os.chdir(request["folder"])
        sys.path.insert(0, request["folder"])
        sys.dont_write_bytecode = True
        name = request["function"]
        self.entry = getattr(_import(request), name, None)
        if not callable(self.entry):
            raise Failure(Reply.UNBUILT, f"{request['entry_file']} does not define '{name}'")

    def _model(self, axes: dict[str, int]) -> Any:
        problem = open_program(self.solution["problem"], "<reference>")
        kind, get_init_inputs, _ = problem.functions(axes)
        kind = kind if self.solution["is_reference"] else self.entry
        return build_model(kind, get_init_inputs, self.device)

    def plan(self, request: dict[str, Any]) -> None:
        slots = [slot | {"argument": i} for i, slot in enumerate(request["slots"])]
        for slot in slots:
            slot["form"] = Form.from_json(slot) if "shape" in slot else None
        self.inputs = [slot for slot in slots if slot["role"] in ("input", "inout")]
        self.outputs = [slot for slot in slots if slot["role"] == "output"]
        self.is_model = (self.solution["problem"] or {}).get(
            "adapter"
        ) == "KernelBench" and isinstance(self.entry, type)
        self.function = self._model(request["axes"]) if self.is_model else self.entry
        self.passes_outputs = not self.is_model and (
            _takes_outputs(self.entry, len(self.inputs))
            if self.solution["guess_style"]
            else self.solution["destination_passing"]
        )
        for output in self.outputs if self.passes_outputs else ():
            declared = output.get("declared", output)
            _check(output, declared["shape"], declared["dtype"], "is declared with")
        if self.solution["compile"]:
            torch.compiler.reset()
            self.function = torch.compile(self.function, dynamic=False)

    def rest(self, _: Any = None) -> None:
        self.results: list[torch.Tensor] = []
        self.function = None
        super().rest()

    def _tensor(self, slot: dict[str, Any]) -> torch.Tensor:
        return slot["form"].at(self.addresses[slot["argument"]], self.device)

    def prepare(self, scalars: dict[str, Any]) -> None:
        self.results = []
        slots = self.inputs + self.outputs if self.passes_outputs else self.inputs
        self.arguments = [self._tensor(s) if s["form"] else scalars[s["name"]] for s in slots]

    def call(self, _: Any) -> None:
        returned = self.function(*self.arguments)
        if self.passes_outputs:
            return
        for output, item in zip(self.outputs, self._in_order(returned), strict=False):
            self._hand_over(output, self._plain(output, item), self.arguments)

    def _in_order(self, returned: Any) -> list[Any]:
        if self.is_model:
            items = list(model_outputs(returned).values()) or [returned]
        elif isinstance(returned, dict):
            items = [returned[o["name"]] for o in self.outputs if o["name"] in returned]
        elif isinstance(returned, (tuple, list)) or type(returned).__name__ == "Array":
            items = list(returned)
        else:
            items = [] if returned is None else [returned]
        if self.outputs and len(items) != len(self.outputs):
            names = ", ".join(output["name"] for output in self.outputs)
            raise Failure(Reply.FAILED, f"it returned {len(items)} values for the outputs {names}")
        return items

    def _plain(self, output: dict[str, Any], item: Any) -> torch.Tensor:
        if not isinstance(item, torch.Tensor):
            if hasattr(item, "__dlpack__"):
                item = torch.from_dlpack(item)
            elif isinstance(item, (bool, int, float, list, tuple)):
                item = torch.tensor(item, dtype=output["form"].dtype)
        if type(item) not in (torch.Tensor, torch.nn.Parameter):
            message = f"'{output['name']}' is a {type(item).__name__}, not a plain tensor"
            raise Failure(Reply.DISGUISED, message)
        _check(output, item.shape, dtype_name(item.dtype), "has")
        if item.layout != torch.strided:
            item = item.to_dense()
        return item.to(self.device).resolve_conj().resolve_neg()

    def _hand_over(self, output: dict[str, Any], tensor: torch.Tensor, inputs: list[Any]) -> None:
        """What the reference stores, the solution must store too, or is timed while it is done."""
        stored = output["stored"]
        if stored and (
            stored_elements(tensor) < stored
            or any(overlap(tensor, t) for t in inputs if isinstance(t, torch.Tensor))
            or any(share_elements(tensor, earlier) for earlier in self.results)
        ):
            self._tensor(output).copy_(tensor.detach())
            self.results.append(tensor)
            return
        self.results.append(tensor)
        sizes = (ctypes.c_int64 * (2 * tensor.dim()))(*tensor.shape, *tensor.stride())
        self.library.job_return(
            self.job,
            output["argument"],
            tensor.data_ptr(),
            tensor.element_size(),
            tensor.dim(),
            sizes,
            stored > 0,
        )
