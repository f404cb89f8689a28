"""Traces one call, forwards or through autograd. Whatever it patches or seeds, it restores."""

import random
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any, TypeVar, cast

import torch

from .boundary import Call, as_tensor, flatten, is_number
from .faults import WrongInputError, is_ours, refusal_for
from .functions import OnCpu, intercepting_calls
from .gpu_only import without_a_gpu
from .graph import GraphWriter
from .patching import replaced
from .record import Basis, Node, Traced, Window
from .tracer import Tracer, suspended

SEED = 200
RANDOM = torch.ops.aten.randn.default
NEEDS_AUTOGRAD = re.compile(r"does(n't| not) require grad|requires_grad=False")
Found = TypeVar("Found")
SeedFor = Callable[[str, torch.Tensor], torch.Tensor]


class Capture:
    def __init__(
        self, name: str, writer: GraphWriter, outputs: dict[str, Window], numbers: list[Any]
    ) -> None:
        """The numbers are those that the call returns. They are no outputs: none is stored."""
        self.graph, self.numbers = writer.finish(name, outputs), numbers
        self.inputs, self.nodes = writer.inputs, list(writer.nodes)
        self._writer, self._outputs = writer, outputs
        self._default_dtype = torch.get_default_dtype()

    def live(self) -> set[Node]:
        return self._writer.live(self._outputs.values())

    def computes_as(self, other: "Capture") -> bool:
        keys, unspelled = ("nodes", "values", "outputs"), self._writer.unspelled
        is_same = all(self.graph[key] == other.graph[key] for key in keys)
        return is_same and all(map(torch.equal, unspelled, other._writer.unspelled))

    def answer(self, question: dict[str, Any]) -> dict[str, Any]:
        """Computes what the lowering asks for, from what the call's real tensors hold by now."""
        state, dtype = torch.get_rng_state(), torch.get_default_dtype()
        torch.set_default_dtype(self._default_dtype)
        try:
            return self._writer.answer(question)
        finally:
            torch.set_rng_state(state)
            torch.set_default_dtype(dtype)


def _seed_other_generators() -> None:
    random.seed(SEED)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(SEED)


def _next_draws() -> tuple[float, float]:
    return random.random(), sys.modules["numpy"].random.random() if "numpy" in sys.modules else 0


def _drew_outside_pytorch() -> bool:
    drawn = _next_draws()
    _seed_other_generators()
    return drawn != _next_draws()


class _Autograd:
    is_on = False


def with_autograd_if_needed(attempt: Callable[[], Found]) -> Found:
    """Autograd is off, which is quicker, unless the program turns out to use it."""
    try:
        return attempt()
    except RuntimeError as error:
        if not NEEDS_AUTOGRAD.search(str(error)):
            raise
    with replaced(_Autograd, "is_on", True):
        return attempt()


@contextmanager
def running(tracer: Tracer | None, backward: bool) -> Iterator[None]:
    """The setting in which a program runs, traced or not. Gradients pass through its no_grad."""
    with (
        ExitStack() as stack,
        without_a_gpu(),
        replaced(torch, "no_grad", _GradientsStayOn) if backward else nullcontext(),
        torch.inference_mode(False),
        torch.set_grad_enabled(_Autograd.is_on),
        OnCpu(tracer),
    ):
        stack.callback(random.setstate, random.getstate())
        if numpy := sys.modules.get("numpy"):
            stack.callback(numpy.random.set_state, numpy.random.get_state())
        stack.callback(torch.set_rng_state, torch.get_rng_state())
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        _seed_other_generators()
        torch.default_generator.manual_seed(SEED)
        yield


class _GradientsStayOn(torch.no_grad):
    def __enter__(self) -> None:
        self.prev = torch.is_grad_enabled()


def tensors_in(arguments: dict[str, Any]) -> dict[str, torch.Tensor]:
    flats = [flatten(argument, name, strict=False) for name, argument in arguments.items()]
    return {path: item for flat in flats for path, item in flat.leaves if torch.is_tensor(item)}


def _writable(argument: Any) -> Any:
    flat = flatten(argument, "", strict=False)
    return flat.rebuild(item.clone() if torch.is_tensor(item) else item for _, item in flat.leaves)


def _differentiate(call: Call, seed_for: SeedFor) -> dict[str, torch.Tensor]:
    """Of all real inputs but frozen parameters. seed_for(name, output) gives each output's own."""
    trained = {name: tensor for name, tensor in call.parameters.items() if tensor.requires_grad}
    inputs = {
        name: tensor.requires_grad_()
        for name, tensor in (tensors_in(call.arguments) | trained).items()
        if tensor.is_floating_point() and tensor.dtype.itemsize > 1
    }
    with torch.enable_grad():
        outputs = call.function(*map(_writable, call.arguments.values()))
    outputs = {
        name: output for name, output in outputs.items() if getattr(output, "requires_grad", False)
    }
    if not outputs:
        raise WrongInputError("no output has a gradient with respect to an input")
    gradients = torch.autograd.grad(
        list(outputs.values()),
        list(inputs.values()),
        [seed_for(f"grad_{name}", output) for name, output in outputs.items()],
        allow_unused=True,
    )
    return {f"grad_{n}": g for n, g in zip(inputs, gradients, strict=True) if g is not None}


def perform(call: Call, backward: bool, seed_for: SeedFor) -> dict[str, Any]:
    return _differentiate(call, seed_for) if backward else call.function(*call.arguments.values())


def _stored(output: Traced) -> Window:
    """Bits that are returned as another dtype are stored as that."""
    dtypes = {output.form.dtype, output.block.layout.dtype}
    is_plain = len(dtypes) == 1 or any(d.is_complex or d == torch.float4_e2m1fn_x2 for d in dtypes)
    return (output if is_plain else cast(Traced, output.clone())).window()


def _trace(tracer: Tracer, name: str, prepare: Callable[[], Call], backward: bool) -> Capture:
    def incoming_gradient(output_name: str, output: torch.Tensor) -> torch.Tensor:
        with suspended():
            gradient = tracer.record(RANDOM, (list(output.shape),), {"dtype": output.dtype})
        passed.append((output_name, gradient.window()))
        return gradient

    call = prepare()
    inputs = tensors_in(call.arguments) | call.parameters
    passed = [(key, tracer.lift(tensor).window()) for key, tensor in inputs.items()]
    tracer.state |= {tracer.lift(tensor).block: key for key, tensor in call.buffers.items()}
    tracer.begin()
    tracer.forward_sites = {} if backward else None
    returned = perform(call, backward, incoming_gradient)
    outputs = {
        key: _stored(tracer.lift(as_tensor(item), is_literal=not torch.is_tensor(item)))
        for key, item in returned.items()
        if not is_number(item)
    }
    if _drew_outside_pytorch():
        text = "the problem draws from Python's or NumPy's generator, which got a fixed seed"
        tracer.drew_outside = True
        tracer.note(Basis.SAMPLED, 0, text)
    with suspended():
        writer = GraphWriter(tracer)
        for key, window in passed:
            writer.pass_in(key, window, outputs.values())
        return Capture(name, writer, outputs, list(filter(is_number, returned.values())))


def trace(tracer: Tracer, name: str, prepare: Callable[[], Call], backward: bool) -> Capture:
    """prepare makes the call while tracing is on, so that it allocates nothing."""
    try:
        with running(tracer, backward), intercepting_calls(tracer), tracer:
            return _trace(tracer, name, prepare, backward)
    except Exception as error:
        if is_ours(error):
            raise refusal_for(error) from error
        raise
