"""What the formats share whose inputs come from a script that was written for a GPU."""

import inspect
import io
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import Any

import torch
from torch.overrides import _get_current_function_mode_stack, _pop_mode_temporarily
from torch.utils._python_dispatch import _disable_current_modes

from einsum.bridge.boundary import flatten
from einsum.bridge.faults import WrongInputError
from einsum.bridge.functions import OnCpu
from einsum.bridge.gpu_only import without_a_gpu
from einsum.bridge.patching import replaced, unpatched

from .program import Workload
from .recipes import SEED

LEAST_FACTOR = 0.75
MOST_SHAPES_SHOWN = 3
NEEDS_GPU = ("torch.cuda", "Generator", "autocast")
SEEDERS = (
    (torch, "manual_seed"),
    (torch.random, "manual_seed"),
    (torch.cuda, "manual_seed"),
    (torch.cuda, "manual_seed_all"),
)


@contextmanager
def script_running(device: torch.device | None, text: str) -> Iterator[None]:
    """Untraced, silent, and unable to fix PyTorch's seed. Python's is fixed, since that generator
    may decide shapes. On the CPU, "cuda" means the CPU too."""
    with ExitStack() as stack:
        if device is None:
            stack.enter_context(_disable_current_modes())
            stack.enter_context(unpatched())
            for _ in _get_current_function_mode_stack():
                stack.enter_context(_pop_mode_temporarily())
        if device is None or device.type == "cpu":
            stack.enter_context(OnCpu(None))
            if device is None or any(word in text for word in NEEDS_GPU):
                stack.enter_context(without_a_gpu())
        stack.callback(random.setstate, random.getstate())
        random.seed(SEED)
        for owner, name in SEEDERS:
            stack.enter_context(replaced(owner, name, lambda _: torch.default_generator))
        stack.enter_context(redirect_stdout(io.StringIO()))
        stack.enter_context(torch.enable_grad())
        yield


@contextmanager
def drawing_aside(device: torch.device | None) -> Iterator[None]:
    """For what only a workload's first draw does, which must leave the generators as they were."""
    with ExitStack() as stack:
        gpus = [device] if device and device.type == "cuda" else []
        stack.enter_context(torch.random.fork_rng(gpus))
        if numpy := sys.modules.get("numpy"):
            stack.callback(numpy.random.set_state, numpy.random.get_state())
        yield


def tensors_of(tree: Any) -> list[torch.Tensor]:
    return [item for _, item in flatten(tree, "", strict=False).leaves if torch.is_tensor(item)]


def _with_leaves(tree: Any, change: Callable[[Any], Any]) -> Any:
    flat = flatten(tree, "", strict=False)
    return flat.rebuild(change(item) for _, item in flat.leaves)


def with_tensors(tree: Any, change: Callable[[torch.Tensor], Any]) -> Any:
    return _with_leaves(tree, lambda item: change(item) if torch.is_tensor(item) else item)


def rescaled(tree: Any) -> Any:
    """For inputs that are the same in every draw. A random factor for each real tensor keeps signs,
    zeros, order and symmetry. One of only -1, 0 and 1 may be a label, and stays if it can."""
    reals = [t for t in tensors_of(tree) if t.is_floating_point() or t.is_complex()]
    reals = [t for t in reals if t.element_size() > 1]
    chosen = [t for t in reals if bool(((t != 0) & (t.abs() != 1)).any())] or reals
    scaled = {id(t): t * torch.empty(()).uniform_(LEAST_FACTOR, 1).item() for t in chosen}
    return _with_leaves(tree, lambda item: scaled.get(id(item), item))


def on_device(tree: Any, device: torch.device) -> Any:
    """For the arguments that name a device."""

    def names_one(item: Any) -> bool:
        is_text = isinstance(item, str) and item.partition(":")[0] == "cuda"
        return is_text or (isinstance(item, torch.device) and item.type != "cpu")

    def moved(item: Any) -> Any:
        return type(item)(device) if names_one(item) else item

    return _with_leaves(tree, moved)


def shapes_of(tree: Any) -> str:
    """Tells workloads apart for a reader."""
    shapes = dict.fromkeys("x".join(map(str, t.shape)) for t in tensors_of(tree) if t.dim())
    return ",".join(list(shapes)[:MOST_SHAPES_SHOWN])


def argument_names(function: Any, count: int, keywords: Sequence[str]) -> list[str]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD][:count]
    return [*names, *(f"input{i}" for i in range(len(names), count)), *keywords]


def call_with(function: Any, items: Sequence[Any], keywords: Sequence[str]) -> Any:
    """The last items go by these keywords."""
    count = len(items) - len(keywords)
    return function(*items[:count], **dict(zip(keywords, items[count:], strict=True)))


def chosen_number(workload: Workload, *names: str) -> tuple[str, int]:
    """The one axis of these that a workload has. It counts from 1."""
    axes = workload["axes"]
    given = [name for name in names if name in axes]
    unknown = axes.keys() - {*names, "shapes", "backward"}
    if unknown or len(given) != 1 or type(axes[given[0]]) is not int or axes[given[0]] < 1:
        raise WrongInputError(f"a workload has one axis, {' or '.join(names)}, which counts from 1")
    return given[0], axes[given[0]]
