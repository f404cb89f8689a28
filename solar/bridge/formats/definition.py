"""A definition.json, as solar/problem/definition.c has checked it and written it out."""

import json
from contextlib import nullcontext
from inspect import isfunction, signature, unwrap
from typing import Any

import torch

from einsum.bridge.boundary import Results, declared_results
from einsum.bridge.faults import WrongInputError
from einsum.bridge.record import dtype_name
from einsum.bridge.tracer import suspended

from ..axes import resolve_axes, resolve_shape
from ..inputs import WIDE_REALS, normal_law, parse_dtype, random_input, stored_input
from ..program import Arguments, Program, Workload


def _check_parameters(run: Any, inputs: list[str]) -> None:
    """Arguments go by position, so inputs in another order would be swapped in silence."""
    if not isfunction(run := unwrap(run)) or run.__name__ != "run":
        return
    declared, line = signature(run), run.__code__.co_firstlineno
    names = [p.name for p in declared.parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    for i, (given, name) in enumerate(zip(inputs, names, strict=False), 1):
        if given != name:
            raise WrongInputError(
                f"input {i} is '{given}', but parameter {i} of run is '{name}'; "
                "inputs are passed in the order in which they are listed",
                line,
            )
    try:
        declared.bind(*inputs)
    except TypeError:
        message = f"run takes {len(names)} arguments, but there are {len(inputs)} inputs"
        raise WrongInputError(message, line) from None


class ExecBench(Program):
    declares_outputs = True
    keeps_aliases = False

    def __init__(self, name: str, text: str) -> None:
        self.fields = json.loads(text)
        super().__init__(name, self.fields["reference"])

    def constants(self) -> dict[str, int]:
        declared = {name: axis for name, axis in self.fields["axes"].items() if "value" in axis}
        return resolve_axes(declared, {})

    def load(self, workload: Workload, device: torch.device | None) -> None:
        entry = self.fields.get("custom_inputs_entrypoint")
        self.function, *self.generators = self.execute("run", *([entry] if entry else []))
        _check_parameters(self.function, list(self.fields["inputs"]))
        self.device = device or torch.device("cpu")
        self.axes = resolve_axes(self.fields["axes"], workload["axes"])
        self.given = workload["inputs"]

    def _hints(self, name: str) -> tuple[str, str]:
        """The name and description that decide how an input is drawn."""
        return name, self.fields["inputs"][name].get("description") or ""

    def _is_probability(self, name: str) -> bool:
        return name == "probs" and self.fields.get("op_type") == "sampling"

    def _input(self, name: str) -> Any:
        declared, given = self.fields["inputs"][name], self.given.get(name, {})
        if given.get("type") == "scalar":
            return given["value"]
        dtype = parse_dtype(name, declared.get("dtype"))
        if declared.get("shape") is None:
            with suspended():
                return random_input("", "", (), dtype).item()
        shape = resolve_shape(name, declared["shape"], self.axes)
        if given.get("type") == "values":
            return torch.tensor(given["values"], dtype=dtype).view(shape)
        if given.get("type") == "safetensors":
            with suspended():
                return stored_input(given, dtype)
        tensor = random_input(*self._hints(name), shape, dtype)
        return tensor.softmax(-1) if self._is_probability(name) else tensor

    def _custom_inputs(self) -> dict[str, Any]:
        names = [n for n in self.fields["inputs"] if self.given.get(n, {}).get("type") == "custom"]
        if not names:
            return {}
        if not self.generators:
            raise WrongInputError(f"'{names[0]}' is custom, but no custom_inputs_entrypoint is set")
        scalars = {n: spec["value"] for n, spec in self.given.items() if spec["type"] == "scalar"}
        made = self.generators[0]({**self.axes, **scalars}, self.device)
        for name in names:
            if name not in made:
                raise WrongInputError(f"{self.generators[0].__name__} returns no '{name}'")
        return {name: made[name] for name in names}

    def arguments(self) -> Arguments:
        """Makes them one by one, so that each can be freed before the next."""
        custom = self._custom_inputs()
        for name in self.fields["inputs"]:
            with nullcontext() if self.device.type == "cpu" else self.device:
                item = custom.pop(name) if name in custom else self._input(name)
            yield name, item
            del item

    def results(self, returned: Any) -> Results:
        declared = self.fields["outputs"]
        items = declared_results(returned, declared)
        if len(items) != len(declared):
            message = f"run returns {len(items)} of the {len(declared)} declared outputs"
            raise WrongInputError(message)
        data = {
            name: item
            if isinstance(item, torch.Tensor)
            else torch.tensor(item, dtype=parse_dtype(name, declared[name].get("dtype")))
            for name, item in zip(declared, items, strict=True)
        }
        return Results(data, {})

    def conform(self, name: str, argument: Any) -> Any:
        """Scalars are exactly where they are declared."""
        declared, is_tensor = self.fields["inputs"][name], isinstance(argument, torch.Tensor)
        if declared["shape"] is None:
            return argument.item() if is_tensor else argument
        dtype = parse_dtype(name, declared["dtype"])
        return argument if is_tensor else torch.tensor(argument, dtype=dtype)

    def declared(self, output: str) -> dict[str, Any] | None:
        fields = self.fields["outputs"][output]
        shape = resolve_shape(output, fields["shape"] or [], self.axes)
        return {"shape": shape, "dtype": dtype_name(parse_dtype(output, fields["dtype"]))}

    def distribution(self, name: str, argument: Any) -> Any:
        kind = self.given.get(name, {}).get("type", "random")
        if kind == "scalar":
            return argument
        is_plain = kind == "random" and not self._is_probability(name)
        if is_plain and getattr(argument, "dtype", None) in WIDE_REALS:
            return normal_law(*self._hints(name), tuple(argument.shape))
        return None
