"""Parts of PyTorch that say how a program runs and not what it computes, made plain for a trace."""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad
from torch.nn.parameter import UninitializedBuffer, UninitializedParameter
from torch.utils import checkpoint

from . import control
from .patching import redirected, replaced, unchanged, unpatched
from .tracer import suspended

CHECKPOINT_OPTIONS = frozenset(
    "use_reentrant preserve_rng_state context_fn determinism_check debug early_stop".split()
)
_plain_enter_dual_level = forward_ad.enter_dual_level
_encode = nn.TransformerEncoder.forward


def _checkpoint(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return function(*args, **{k: v for k, v in kwargs.items() if k not in CHECKPOINT_OPTIONS})


def _trunc_normal(tensor: Tensor, mean: float, std: float, a: float, b: float, **_: Any) -> Tensor:
    """PyTorch draws again until all values fit, which would be a branch on them."""
    tensor.detach().normal_(mean, std).clamp_(a, b)
    return tensor


def _lazy(kind: Any) -> Any:
    make = kind.__new__

    def new(*args: Any, **kwargs: Any) -> Any:
        with suspended():
            return make(*args, **kwargs | {"device": "cpu"})

    return new


def _materialize(self: Any, shape: Any, device: Any = None, dtype: Any = None) -> None:
    tensor = torch.empty(shape, dtype=dtype or self.dtype)
    if isinstance(self, UninitializedParameter):
        tensor = nn.Parameter(tensor, self.requires_grad)
    torch.utils.swap_tensors(self, tensor)


def _encode_padded(
    self: Any, src: Tensor, mask: Any = None, src_key_padding_mask: Any = None, **rest: Any
) -> Tensor:
    """In inference PyTorch packs the tokens, and leaves zeros where the padding was."""
    padding, first = src_key_padding_mask, self.layers[0]
    packs = getattr(self, "use_nested_tensor", False) and mask is None and padding is not None
    followed = torch.is_grad_enabled() and any(t.requires_grad for t in (src, *first.parameters()))
    if not packs or followed or first.training or src.dim() != 3:
        return _encode(self, src, mask, padding, **rest)
    padded = padding.bool()
    if self.mask_check and (padded[:, :-1] & ~padded[:, 1:]).any():
        return _encode(self, src, mask, padding, **rest)
    with replaced(self, "norm", None):
        out = _encode(self, src, mask, padding, **rest).masked_fill(padded[..., None], 0)
    return out if self.norm is None else self.norm(out)


def _enter_dual_level() -> int:
    """Forward derivatives load rules that need the real TorchScript."""
    with unpatched(), suspended():
        importlib.import_module("torch._decomp.decompositions_for_jvp")
    return _plain_enter_dual_level()


def _unfused(name: str) -> tuple[Any, str, Any]:
    module = sys.modules[f"torch.optim.{name}"]
    return module, f"_fused_{name}", getattr(module, f"_single_tensor_{name}")


REPLACEMENTS = [
    (torch.jit._state._enabled, "enabled", False),
    (torch.jit, "freeze", unchanged),
    (torch.jit, "optimize_for_inference", unchanged),
    (forward_ad, "enter_dual_level", _enter_dual_level),
    (nn.DataParallel, "forward", lambda self, *args, **kwargs: self.module(*args, **kwargs)),
    (nn.TransformerEncoder, "forward", _encode_padded),
    (nn.init, "_no_grad_trunc_normal_", _trunc_normal),
    *((kind, "__new__", _lazy(kind)) for kind in (UninitializedParameter, UninitializedBuffer)),
    (nn.parameter.UninitializedTensorMixin, "materialize", _materialize),
    *map(_unfused, ("adam", "adagrad", "sgd")),
]


@contextmanager
def plainly() -> Iterator[None]:
    with ExitStack() as stack:
        for replacement in REPLACEMENTS:
            stack.enter_context(replaced(*replacement))
        for redirection in (*control.STAND_INS.items(), (checkpoint.checkpoint, _checkpoint)):
            stack.enter_context(redirected(*redirection))
        yield
