"""Stands in for the parts of PyTorch that need a GPU or its compiler, while a program is traced."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import reduce
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from .patching import replaced, unchanged

Rule = Callable[..., Tensor]
IDLE = "synchronize set_device empty_cache Stream Event stream current_stream device".split()
FUSED_KERNELS: list[tuple[Callable[[], bool], Callable[[bool], Any]]] = [
    (torch._C._get_mkldnn_enabled, torch._C._set_mkldnn_enabled),
    (torch.backends.cuda.flash_sdp_enabled, torch.backends.cuda.enable_flash_sdp),  # The CPU's too.
    (torch.backends.mha.get_fastpath_enabled, torch.backends.mha.set_fastpath_enabled),
]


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


@contextmanager
def without_a_gpu() -> Iterator[None]:
    """Also keeps PyTorch from choosing fused CPU kernels, which hide the arithmetic."""
    plain_autocast = torch.autocast.__init__

    def autocast(self: Any, device_type: str, dtype: Any = None, *args: Any, **kwargs: Any) -> None:
        dtype = dtype or (torch.float16 if device_type == "cuda" else None)
        plain_autocast(self, "cpu", dtype, *args, **kwargs)

    # All is imported before anything is replaced, or an import might keep a replacement for good.
    modules = {name: importlib.import_module(name) for name in ("torch._dynamo", *MODULES)}
    replacements = [
        *((modules[name], *member) for name in MODULES for member in MODULES[name].items()),
        *((torch.cuda, name, type(name, (_Idle,), {})) for name in IDLE),
        (torch.cuda, "current_device", lambda: 0),
        (torch.cuda.nvtx, "_nvtx", _Idle()),
        (torch.cuda.profiler, "cudart", _Idle),
        (torch.cuda.profiler, "check_error", _Idle),
        (torch.autocast, "__init__", autocast),
        (torch, "Generator", _CpuGenerator),
        (torch, "compile", unchanged),
        (torch.nn.attention, "sdpa_kernel", lambda *_, **__: nullcontext()),
    ]
    with ExitStack() as stack:
        for replacement in replacements:
            stack.enter_context(replaced(*replacement))
        for is_enabled, enable in FUSED_KERNELS:
            stack.callback(enable, is_enabled())
            enable(False)
        yield
