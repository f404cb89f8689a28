"""Captures the graph of any Python call, in the caller's own process.

The call gets traced stand-ins for its tensors, which share their data. A module holds those while
it runs, and has its own attributes back afterwards.
"""

import inspect
from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any

import torch
from torch.nn import Module

from .boundary import Call, as_tensor, flatten, is_array, results
from .record import Traced
from .trace import Capture, tensors_in, trace
from .tracer import Tracer, suspended


def _restore(holder: Any, saved: Any) -> None:
    holder.clear()
    (holder.extend if isinstance(holder, list) else holder.update)(saved)


class _StandIns(ExitStack):
    def __init__(self, tracer: Tracer) -> None:
        super().__init__()
        self._tracer = tracer
        self._made: dict[torch.Tensor, Traced] = {}  # So that tied weights stay one object.
        self._modules: set[Module] = set()

    def _of(self, item: Any, name: str) -> Any:
        if is_array(item):  # A tensor that the call makes on its memory is an input.
            with suspended():
                tensor = as_tensor(item)
                item = tensor.numpy() if hasattr(item, "__array_interface__") else item
            self._of(tensor, name)
        if not torch.is_tensor(item) or isinstance(item, Traced):
            return item
        if item not in self._made:
            made = self._made[item] = self._tracer.lift(item)
            made._is_param = isinstance(item, torch.nn.Parameter)
            self._tracer.state[made.block] = name
        return self._made[item]

    def of_argument(self, argument: Any, name: str) -> Any:
        flat = flatten(argument, name, strict=False)
        return flat.rebuild(self._of(item, path) for path, item in flat.leaves)

    def put_in(self, root: Module) -> None:
        for path, module in root.named_modules(self._modules):
            for holder in (vars(module), *vars(module).values()):
                if type(holder) in (dict, OrderedDict, list):
                    self.callback(_restore, holder, saved := holder.copy())
                    for key, item in enumerate(saved) if type(saved) is list else saved.items():
                        if torch.is_tensor(item):
                            holder[key] = self._of(item, f"{path}.{key}".lstrip("."))


def _positional_names(function: Any, count: int) -> list[str]:
    names = []
    with suppress(ValueError):  # A built-in function may have no signature.
        parameters = inspect.signature(function).parameters.values()
        names = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL][:count]
    return names + [f"input{i}" for i in range(len(names), count)]


def capture(
    fn: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None = None,
    *,
    backward: bool = False,
    lowered: Collection[str] | None = None,
    filename: str | None = None,
) -> Capture:
    """The graph of fn(*args, **kwargs), or of its gradients. Operators that are not among lowered
    are decomposed, if it is given. Lines are those of filename, or else of the file that has fn."""
    if not isinstance(args, (tuple, list)):
        raise TypeError(f"args is a {type(args).__name__}, and not a tuple of arguments")
    keywords = dict(kwargs or {})
    owner = getattr(fn, "__self__", fn)
    root = owner if isinstance(owner, Module) else None
    function = inspect.unwrap(fn.forward if isinstance(fn, Module) else fn)
    filename = filename or getattr(getattr(function, "__code__", None), "co_filename", "")
    tracer = Tracer(str(filename), None if lowered is None else frozenset(lowered))
    given = dict(zip(_positional_names(function, len(args)), args, strict=True)) | keywords

    def call(*items: Any) -> dict[str, torch.Tensor]:
        """A tensor that the call leaves in an argument, as in a cache, is a result too."""
        arguments = dict(zip(given, items, strict=True))
        passed = set(tensors_in(arguments).values())
        parts = items[: len(args)], {name: arguments[name] for name in keywords}
        returned = fn(*parts[0], **parts[1]) if root is None else tracer.call_in(root, fn, *parts)
        left = {path: item for path, item in tensors_in(arguments).items() if item not in passed}
        return {path: as_tensor(item) for path, item in results(returned).data.items()} | left

    def prepare() -> Call:
        arguments = {name: stand_ins.of_argument(item, name) for name, item in given.items()}
        if root is None:
            return Call(call, arguments)
        stand_ins.put_in(root)
        return Call(call, arguments, dict(root.named_parameters()))

    with torch.compiler.set_stance("force_eager"), _StandIns(tracer) as stand_ins:
        tracer.has_closure, tracer.on_module = True, stand_ins.put_in
        return trace(tracer, getattr(fn, "__name__", type(fn).__name__), prepare, backward)
