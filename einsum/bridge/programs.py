"""The two kinds of program: a definition's `run`, and a KernelBench `Model`."""

import ast
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from inspect import isfunction, signature, unwrap
from types import CodeType, ModuleType
from typing import Any, Protocol

import torch

from .axes import resolve_axes, resolve_shape
from .boundary import Call
from .faults import WrongInputError
from .inputs import WIDE_REALS, normal_law, parse_dtype, random_input, read_safetensors
from .record import leaves
from .tracer import suspended

Workload = dict[str, Any]


class Program(Protocol):
    name: str
    code: CodeType

    def prepare(self, workload: Workload) -> Call: ...

    def constants(self) -> dict[str, int]:
        """The sizes that a workload may override, though it need not."""


def _execute(code: CodeType, *wanted: str) -> list[Any]:
    """Runs the module afresh, so that nothing lasts from one workload to the next."""
    module = sys.modules["reference"] = ModuleType("reference")
    exec(code, module.__dict__)
    for name in wanted:
        if not callable(getattr(module, name, None)):
            raise WrongInputError(f"the reference does not define '{name}'")
    return [getattr(module, name) for name in wanted]


def _passed(item: Any) -> Any:
    """An input has a dense storage of its own, which holds what it broadcasts only once."""
    if not isinstance(item, torch.Tensor):
        return item
    stored = item.detach()
    for axis, stride in enumerate(item.stride()):
        stored = stored.narrow(axis, 0, 1) if stride == 0 and item.shape[axis] > 1 else stored
    stored = stored.clone(memory_format=torch.contiguous_format)
    return stored if stored.shape == item.shape else stored.expand(item.shape)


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


class Definition:
    name_rules = True  # An input's name decides its distribution. Not so in FlashInfer-Bench.

    def __init__(self, name: str, text: str, filename: str) -> None:
        self.name = name
        self.fields = json.loads(text)
        self.code = compile(self.fields["reference"], filename, "exec", dont_inherit=True)

    def constants(self) -> dict[str, int]:
        declared = {name: axis for name, axis in self.fields["axes"].items() if "value" in axis}
        return resolve_axes(declared, {})

    def _input(self, name: str, given: dict[str, Any], axes: dict[str, int]) -> Any:
        declared = self.fields["inputs"][name]
        if given.get("type") == "scalar":
            return given["value"]
        dtype = parse_dtype(name, declared.get("dtype"))
        if declared.get("shape") is None:
            with suspended():
                return random_input("", "", (), dtype).item()
        shape = resolve_shape(name, declared["shape"], axes)
        if given.get("type") == "values":
            return torch.tensor(given["values"], dtype=dtype).view(shape)
        if given.get("type") == "safetensors":
            with suspended():
                return read_safetensors(given["path"], given["tensor_key"], shape, dtype)
        tensor = random_input(*self._hints(name), shape, dtype)
        return tensor.softmax(-1) if self._is_probability(name) else tensor

    def _hints(self, name: str) -> tuple[str, str]:
        about = self.fields["inputs"][name].get("description") or ""
        return (name, about) if self.name_rules else ("", "")

    def _is_probability(self, name: str) -> bool:
        return name == "probs" and self.fields.get("op_type") == "sampling"

    def law(self, name: str, workload: Workload, item: Any) -> Any:
        """All there is to say of how an input is drawn: a fixed number, or the mean and deviation
        of a tensor's elements. None if it takes more. The item is one draw."""
        kind = workload["inputs"].get(name, {}).get("type", "random")
        if kind == "scalar":
            return item
        is_plain = kind == "random" and not self._is_probability(name)
        if is_plain and getattr(item, "dtype", None) in WIDE_REALS:
            return normal_law(*self._hints(name), tuple(item.shape))
        return None

    def _custom_inputs(
        self, generate: Any, given: Workload, axes: dict[str, int], device: torch.device
    ) -> Workload:
        names = [n for n in self.fields["inputs"] if given.get(n, {}).get("type") == "custom"]
        if not names:
            return {}
        if generate is None:
            raise WrongInputError(f"'{names[0]}' is custom, but no custom_inputs_entrypoint is set")
        scalars = {name: spec["value"] for name, spec in given.items() if spec["type"] == "scalar"}
        made = generate({**axes, **scalars}, device)
        for name in names:
            if name not in made:
                raise WrongInputError(f"{generate.__name__} returns no '{name}'")
        return {name: made[name] for name in names}

    def _outputs(self, returned: Any) -> dict[str, torch.Tensor]:
        declared = self.fields["outputs"]
        if isinstance(returned, dict):
            returned = [returned[name] for name in declared if name in returned]
        elif not isinstance(returned, (tuple, list)):
            returned = [] if returned is None else [returned]
        if len(returned) != len(declared):
            raise WrongInputError(
                f"run returns {len(returned)} of the {len(declared)} declared outputs"
            )
        return {
            name: item
            if isinstance(item, torch.Tensor)
            else torch.tensor(item, dtype=parse_dtype(name, declared[name].get("dtype")))
            for name, item in zip(declared, returned, strict=True)
        }

    def functions(self) -> tuple[Callable[..., dict[str, torch.Tensor]], Any]:
        """run, made to return its outputs by name, and the maker of custom inputs or None."""
        entry = self.fields.get("custom_inputs_entrypoint")
        run, *generate = _execute(self.code, "run", *([entry] if entry else []))
        _check_parameters(run, list(self.fields["inputs"]))
        return lambda *items: self._outputs(run(*items)), generate[0] if entry else None

    def inputs(
        self, generate: Any, workload: Workload, device: torch.device
    ) -> Iterator[tuple[str, Any]]:
        """Makes them one by one, so that each can be freed before the next."""
        axes, given = resolve_axes(self.fields["axes"], workload["axes"]), workload["inputs"]
        custom = self._custom_inputs(generate, given, axes, device)
        for name in self.fields["inputs"]:
            if name in custom:
                yield name, custom.pop(name)
                continue
            with nullcontext() if device.type == "cpu" else device:
                item = self._input(name, given.get(name, {}), axes)
            yield name, item
            del item

    def prepare(self, workload: Workload) -> Call:
        run, generate = self.functions()
        made = self.inputs(generate, workload, torch.device("cpu"))
        return Call(run, {name: _passed(item) for name, item in made})


class KernelBenchFile:
    def __init__(self, name: str, text: str, filename: str) -> None:
        self.name = name
        self.text = text
        self.code = compile(text, filename, "exec", dont_inherit=True)

    def constants(self) -> dict[str, int]:
        (get_inputs,) = _execute(self.code, "get_inputs")
        return {name: n for name, n in get_inputs.__globals__.items() if type(n) is int}

    def _with_axes(self, axes: dict[str, int]) -> CodeType:
        """Repeats each axis after every top-level assignment, so that derived sizes follow."""
        tree = ast.parse(self.text)
        body: list[ast.stmt] = []
        for statement in tree.body:
            body.append(statement)
            if isinstance(statement, (ast.Assign, ast.AnnAssign)):
                body.extend(ast.parse(f"globals().update({axes!r})").body)
        tree.body = body
        return compile(tree, self.code.co_filename, "exec", dont_inherit=True)

    def functions(self, axes: dict[str, int]) -> list[Any]:
        """Model, get_init_inputs and get_inputs. The axes replace module-level integers."""
        if unknown := axes and axes.keys() - self.constants().keys():
            raise WrongInputError(f"the file sets no integer '{min(unknown)}' at its top level")
        code = self._with_axes(axes) if axes else self.code
        return _execute(code, "Model", "get_init_inputs", "get_inputs")

    def prepare(self, workload: Workload) -> Call:
        kind, get_init_inputs, get_inputs = self.functions(workload["axes"])
        model = kind(*get_init_inputs())
        arguments = model_inputs(model, [_passed(item) for item in get_inputs()])
        return Call(
            lambda *items: model_outputs(model(*items)),
            arguments,
            dict(model.named_parameters()),
            dict(model.named_buffers()),
        )


def open_program(description: dict[str, Any], filename: str) -> Any:
    kind = KernelBenchFile if description["adapter"] == "KernelBench" else Definition
    program = kind(description["name"], description["text"], filename)
    if isinstance(program, Definition):
        program.name_rules = description["adapter"] == "ExecBench"
    return program


def model_inputs(model: Any, items: list[Any]) -> dict[str, Any]:
    names = list(signature(model.forward).parameters)
    if len(names) < len(items):
        names = [f"input{i}" for i in range(len(items))]
    return dict(zip(names, items, strict=False))


def model_outputs(returned: Any) -> dict[str, torch.Tensor]:
    tensors = [t for t in leaves(returned) if isinstance(t, torch.Tensor)]
    return {f"output{i or ''}": tensor for i, tensor in enumerate(tensors)}
