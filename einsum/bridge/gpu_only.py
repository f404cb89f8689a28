"""Stands in for the parts of PyTorch that need a GPU or its compiler, while a program is traced."""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import reduce
from types import ModuleType, SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from .functions import replaced

Rule = Callable[..., Tensor]
IDLE = "synchronize set_device empty_cache Stream Event stream current_stream device".split()


class _Idle:
    """A stream, an event or a device's context: with one CPU there is nothing to order."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return _Idle

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: Any) -> None:
        pass


class _CpuGenerator(torch.Generator):
    def __new__(cls, device: Any = None) -> "_CpuGenerator":
        return super().__new__(cls)


def _grid(*extents: int) -> list[Tensor]:
    """An index for each axis, which broadcast against each other."""
    return [
        torch.arange(extent).view(-1, *[1] * (len(extents) - 1 - axis))
        for axis, extent in enumerate(extents)
    ]


def flex_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    score_mod: Rule | None = None,
    block_mask: Any = None,
    scale: float | None = None,
    enable_gqa: bool = False,
    return_lse: bool = False,
    kernel_options: Any = None,
) -> Any:
    if enable_gqa:
        key, value = (t.repeat_interleave(query.shape[1] // t.shape[1], 1) for t in (key, value))
    scores = (query.float() @ key.float().mT) * (scale or query.shape[-1] ** -0.5)
    places = _grid(*scores.shape)
    scores = score_mod(scores, *places) if score_mod else scores
    if block_mask is not None:
        scores = torch.where(block_mask.mask_mod(*places), scores, -torch.inf)
    out = torch.ops.aten._safe_softmax(scores, -1).to(value.dtype) @ value
    return (out, scores.logsumexp(-1)) if return_lse else out


def _joined(join: Rule) -> Callable[..., Rule]:
    return lambda *rules: lambda *places: reduce(join, (rule(*places) for rule in rules))


def _causal(diagonal: Callable[[int, int], int]) -> Rule:
    return lambda rows, keys: torch.ones(rows, keys, dtype=torch.bool).tril(diagonal(rows, keys))


MODULES: dict[str, dict[str, Any]] = {
    "torch.nn.attention.flex_attention": {
        "flex_attention": flex_attention,
        "create_block_mask": lambda mask_mod, *_, **__: SimpleNamespace(mask_mod=mask_mod),
        "BlockMask": SimpleNamespace,
        "and_masks": _joined(torch.logical_and),
        "or_masks": _joined(torch.logical_or),
    },
    "torch.nn.attention.bias": {
        "causal_upper_left": _causal(lambda rows, keys: 0),
        "causal_lower_right": _causal(lambda rows, keys: keys - rows),
    },
}


class StandIn(ModuleType):
    """Imports the real module for any name that it lacks."""

    is_package = False

    def install(self) -> None:
        package, _, name = self.__name__.rpartition(".")
        sys.modules[self.__name__] = self
        setattr(importlib.import_module(package), name, self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and not (name == "__path__" and self.is_package):
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), name)


@contextmanager
def _any_backend(*_: Any, **__: Any) -> Iterator[None]:
    yield


def replace_modules() -> None:
    """For the rest of the process."""
    torch.nn.attention.sdpa_kernel = _any_backend
    for name, members in MODULES.items():
        module = StandIn(name)
        vars(module).update(members)
        module.install()


@contextmanager
def without_a_gpu() -> Iterator[None]:
    plain_autocast = torch.autocast.__init__

    def autocast(self: Any, device_type: str, dtype: Any = None, *args: Any, **kwargs: Any) -> None:
        dtype = dtype or (torch.float16 if device_type == "cuda" else None)
        plain_autocast(self, "cpu", dtype, *args, **kwargs)

    with ExitStack() as stack:
        for name in IDLE:
            stack.enter_context(replaced(torch.cuda, name, type(name, (_Idle,), {})))
        stack.enter_context(replaced(torch.cuda, "current_device", lambda: 0))
        stack.enter_context(replaced(torch.autocast, "__init__", autocast))
        stack.enter_context(replaced(torch, "Generator", _CpuGenerator))
        yield
