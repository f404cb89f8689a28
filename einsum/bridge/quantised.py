"""Decompositions of fake quantisation, and of products with packed weights."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .record import Operator

aten = torch.ops.aten


def _fake(x: Tensor, scale: Any, zero: Any, low: int, high: int) -> tuple[Tensor, Tensor]:
    """Also where the value fits, which is where the gradient passes."""
    code = (x.float() * (1 / scale)).round() + zero
    return ((code.clamp(low, high) - zero) * scale).to(x.dtype), (code >= low) & (code <= high)


def _fake_by_channel(x: Tensor, scale: Tensor, zero: Tensor, axis: int, *ends: int) -> Any:
    shape = [-1 if i == axis % x.dim() else 1 for i in range(x.dim())]
    return _fake(x, scale.view(shape), zero.view(shape), *ends)


def _fake_if_enabled(x: Tensor, scale: Tensor, zero: Tensor, enabled: Tensor, *ends: int) -> Any:
    return _fake(x, scale.view(()), zero.view(()), *ends) if enabled else (x.clone(), x == x)


def _int4_product(x: Tensor, packed: Tensor, group: int, scales_and_zeros: Tensor) -> Any:
    """CUDA's layout: a tile has 8 rows, each in 4 lanes, and a word has 4 pairs of columns."""
    if packed.dim() != 4:
        return NotImplemented
    words = packed.unflatten(2, (8, 4)).permute(0, 2, 1, 4, 3)[:, :, :, :, None, :, None]
    shifts = 4 * torch.arange(4)[:, None, None] + 16 * torch.arange(2)
    codes = ((words >> shifts.int()) & 15).reshape(8 * len(packed), -1, group)
    scales, zeros = scales_and_zeros.transpose(0, 1)[:, :, None].unbind(-1)
    return x @ ((codes - 8).to(x.dtype) * scales + zeros).flatten(1).T


DECOMPOSITIONS: dict[Operator, Callable[..., Any]] = {
    aten.fake_quantize_per_tensor_affine_cachemask.default: _fake,
    aten.fake_quantize_per_channel_affine_cachemask.default: _fake_by_channel,
    aten._fake_quantize_per_tensor_affine_cachemask_tensor_qparams.default: _fake_if_enabled,
    aten._weight_int4pack_mm.default: _int4_product,
    aten._weight_int8pack_mm.default: lambda x, w, scales: (x @ w.to(x.dtype).T) * scales,
}
