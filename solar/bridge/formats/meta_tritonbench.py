"""An operator of Meta's TritonBench, loaded by the harness of its own checkout.

A workload is the Nth item of get_input_iter, drawn from a recipe. An implementation is a method
that takes the inputs and returns the function to be timed.
"""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from importlib import import_module
from itertools import islice
from types import CodeType, ModuleType
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from einsum.bridge.boundary import Results, flatten
from einsum.bridge.faults import Refusal, WrongInputError
from einsum.bridge.patching import replaced

from ..program import Arguments, Program, Workload
from ..recipes import CPU, Recipe
from ..scripts import (
    argument_names,
    call_with,
    chosen_number,
    drawing_aside,
    on_device,
    rescaled,
    script_running,
    shapes_of,
    tensors_of,
    with_tensors,
)

WEIGHTS_SEED = 42
HARNESS = "tritonbench.utils"


def _seed_weights() -> None:
    """Two implementations so draw the same ones."""
    torch.default_generator.manual_seed(WEIGHTS_SEED)
    if torch.cuda.is_initialized():
        torch.cuda.default_generators[torch.cuda.current_device()].manual_seed(WEIGHTS_SEED)


def _share_weights(attributes: Iterable[Any]) -> None:
    """An operator may build a model for each implementation, whose results would then differ."""
    first: dict[Any, dict[str, torch.Tensor]] = {}
    for model in (item for item in attributes if isinstance(item, torch.nn.Module)):
        weights = model.state_dict()
        layout = tuple((name, tensor.shape) for name, tensor in weights.items())
        model.load_state_dict(first.setdefault(layout, weights))


def _refuse_nested(*_: Any, **__: Any) -> None:
    raise Refusal("an input is a nested tensor, which cannot be passed to a solution")


class _InputWatch(TorchDispatchMode):
    """Tells whether anything is made from the inputs but tensors of their shape."""

    def __init__(self, inputs: list[torch.Tensor]) -> None:
        super().__init__()
        self._inputs, self.are_used = set(map(id, inputs)), False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        if not name.endswith("_like") and not name.startswith("new_"):
            self.are_used |= any(id(t) in self._inputs for t in tensors_of((args, kwargs)))
        return func(*args, **kwargs or {})


class _Implementation:
    """Is set up once, and then has its tensors pointed at each call's inputs. A set-up that uses
    their values is part of the work, and is repeated in each call."""

    def __init__(
        self, set_up: Callable[[list[Any]], Callable[[], Any]], device: torch.device | None
    ) -> None:
        self._set_up, self._device = set_up, device
        self._function: Callable[[], Any] | None = None
        self._is_repeated = False

    def prepare(self, items: list[Any]) -> None:
        held = with_tensors(items, torch.Tensor.detach)
        self._held = tensors_of(held)
        plain_address = torch.Tensor.data_ptr

        def address(tensor: torch.Tensor) -> Any:
            watch.are_used = True  # For a kernel, which PyTorch does not see.
            return plain_address(tensor)

        with (
            drawing_aside(self._device),
            _InputWatch(self._held) as watch,
            replaced(torch.Tensor, "data_ptr", address),
        ):
            self._function = self._set_up(held)
        has_modules = any(isinstance(item, torch.nn.Module) for item in items)
        self._is_repeated = watch.are_used or has_modules

    def __call__(self, *items: Any) -> Any:
        with torch.no_grad():
            if not self._function:
                self.prepare(list(items))
            assert self._function
            if self._is_repeated:
                return self._set_up(list(items))()
            for held, tensor in zip(self._held, tensors_of(items), strict=True):
                held.data = tensor
            return self._function()


class MetaTritonBench(Program):
    hides_writes = True

    def __init__(self, name: str, text: str) -> None:
        fields = json.loads(text)
        super().__init__(name, fields["file"])
        self.root, self.module_name = fields["root"], fields["module"]

    def _running(self) -> AbstractContextManager[None]:
        return script_running(self.device, self.source)

    def _import(self) -> Any:
        if self.root not in sys.path:
            sys.path.append(self.root)
        try:
            self.harness = import_module(f"{HARNESS}.triton_op")
            return import_module(self.module_name).Operator
        except ModuleNotFoundError as error:
            message = f"the operator needs the module '{error.name}', which {sys.executable} lacks"
            raise Refusal(message) from error

    def execute(self, *wanted: str, code: CodeType | None = None) -> list[Any]:
        """It is a module of a package, and can only be imported."""
        return [self._import()]

    def _open(self, device: torch.device | None, precision: str | None) -> None:
        """Its constructor would make all inputs, only to count them, and fix PyTorch's seed."""
        self.device = device
        with self._running():
            kind = self._import()
            options = ["--op", self.name, "--device", (device or CPU).type]
            options += ["--precision", precision] if precision else []
            parser = import_module(f"{HARNESS}.parser").get_parser()
            with (
                replaced(self.harness, "set_random_seed", lambda: None),
                replaced(self.harness.BenchmarkOperator, "count_example_inputs", lambda _: 0),
            ):
                _seed_weights()
                self.operator = kind(parser.parse_known_args(options)[0], [])
        self.baseline = self.harness.BASELINE_BENCHMARKS.get(self.operator.name)
        if not self.baseline:
            raise Refusal("the operator has no baseline to compare with")

    def _inputs(self) -> Iterator[Any]:
        """In the operator's precision."""
        operator = self.operator
        for number, inputs in enumerate(operator.get_input_iter()):
            operator._cur_input_id, operator.example_inputs = number, inputs
            self.harness.apply_precision(operator, operator.tb_args.precision)
            yield vars(operator).pop("example_inputs")

    def listing(self) -> dict[str, list[Any]]:
        self._open(None, None)
        with (
            self._running(),
            Recipe().noting(),
            replaced(torch.nested, "nested_tensor", _refuse_nested),
        ):
            shapes = list(map(shapes_of, self._inputs()))
        if not shapes:
            raise WrongInputError("get_input_iter gives no input")
        known = self.harness.REGISTERED_BENCHMARKS[self.operator.name]
        return {
            "workloads": [
                {"uuid": f"input-{number}", "axes": {"input": number, "shapes": text}}
                for number, text in enumerate(shapes, 1)
            ],
            "implementations": [n for n in known if known[n].enabled and n != self.baseline],
        }

    def _choose(self, workload: Workload, device: torch.device | None) -> None:
        """What the operator itself keeps of an input is made once, as weights are."""
        _, number = chosen_number(workload, "input")
        self._open(device, workload.get("precision"))
        with self._running(), (recipe := Recipe()).noting():
            found = list(islice(self._inputs(), number - 1, number))
        if not found:
            raise WrongInputError(f"the operator has fewer than {number} inputs")
        inputs, self.recipe = found[0], recipe
        self.keywords = list(inputs) if isinstance(inputs, dict) else []
        self.items = list(inputs.values() if self.keywords else inputs)
        _seed_weights()
        for name, item in list(vars(self.operator).items()):
            leaves = flatten(item, name, strict=False).leaves
            if any(getattr(leaf, "is_meta", False) is True for _, leaf in leaves):
                setattr(self.operator, name, recipe.make(item, device or CPU))
        with self._running():
            _share_weights(vars(self.operator).values())

    def _set_up(self, name: str, items: list[Any]) -> Any:
        _seed_weights()
        self.operator.example_inputs = tuple(items)
        return call_with(getattr(self.operator, name), items, self.keywords)

    def load(self, workload: Workload, device: torch.device | None) -> None:
        self._choose(workload, device)
        self.reference = _Implementation(partial(self._set_up, self.baseline), device)
        self.function = self.reference

    def arguments(self) -> Arguments:
        device = self.device or CPU
        items = on_device(self.recipe.make(self.items, device), device)
        if self.device is None:  # What it makes while it is set up is no part of the call.
            self.reference.prepare(items)
        elif not self.recipe.is_random(self.items):
            items = rescaled(items)
        method = getattr(self.operator, self.baseline)
        cells = [cell.cell_contents for cell in method.__closure__ or ()]
        method = partial(cells[0], None) if cells else method  # Registering hides its parameters.
        names = argument_names(method, len(items) - len(self.keywords), self.keywords)
        self.calling = {"keywords": self.keywords}
        return zip(names, items, strict=True)

    def results(self, returned: Any) -> Results:
        entries = returned.items() if isinstance(returned, dict) else ()
        self.calling["keys"] = [str(k) for k, item in entries if item is not None]
        return super().results(returned)

    def _compared(self, function: Callable[..., Any], *items: Any) -> Any:
        """An implementation may add entries of its own to a dict, such as a profile."""
        returned, keys = function(*items), self.calling["keys"]
        if not keys or not isinstance(returned, dict):
            return returned
        return {key: item for key, item in returned.items() if str(key) in keys}

    def adopt(self, entry: Any, workload: Workload, device: torch.device) -> Any:
        """A module only names one of the operator's own (runtime/judge/candidate.c)."""
        if not isinstance(entry, ModuleType):
            return lambda *items: call_with(entry, items, self.calling["keywords"])
        self._choose(workload, device)
        set_up = partial(self._set_up, entry.IMPLEMENTATION)
        return partial(self._compared, _Implementation(set_up, device))
