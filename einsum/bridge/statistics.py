"""Decompositions of order statistics, histograms and reductions over segments."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor

from .record import Operator

aten = torch.ops.aten
SEGMENT_REDUCTIONS = {
    "sum": (torch.sum, torch.add, 0),
    "mean": (torch.sum, torch.add, 0),
    "prod": (torch.prod, torch.mul, 1),
    "max": (torch.amax, torch.clamp_min, -torch.inf),
    "min": (torch.amin, torch.clamp_max, torch.inf),
}


def _kthvalue(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, ...]:
    found = x.sort(stable=True, dim=dim)
    found = [part.narrow(dim, k - 1, 1) if x.dim() else part for part in found]
    return tuple((part if keepdim else part.squeeze(dim)).clone() for part in found)


def _median(x: Tensor, dim: int, keepdim: bool = False) -> tuple[Tensor, ...]:
    return _kthvalue(x, (x.size(dim) + 1) // 2 if x.dim() else 1, dim, keepdim)


def _picked(x: Tensor, dim: int, keepdim: bool, place: Callable[[Tensor], Tensor]) -> Any:
    """place finds a position along the last axis of the sorted values."""
    found = torch.atleast_1d(x).movedim(dim, -1).sort(stable=True)
    at = place(found.values)
    parts = [part.gather(-1, at).movedim(-1, dim) for part in found]
    return tuple(part if keepdim and x.dim() else part.squeeze(dim) for part in parts)


def _nanmedian(x: Tensor, dim: int, keepdim: bool = False) -> Any:
    def middle(ordered: Tensor) -> Tensor:
        return ((~ordered.isnan()).sum(-1, True) - 1).clamp_min(0) // 2

    return _picked(x, dim, keepdim, middle)


def _mode(x: Tensor, dim: int = -1, keepdim: bool = False) -> Any:
    def end_of_longest_run(ordered: Tensor) -> Tensor:
        starts = torch.searchsorted(ordered.contiguous(), ordered.contiguous())
        return (torch.arange(ordered.shape[-1]) - starts).argmax(-1, True)

    return _picked(x, dim, keepdim, end_of_longest_run)


def _histc(x: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    low, high = (min, max) if min != max else x.aminmax()
    margin = (low == high) * 1.0
    low, high = low - margin, high + margin
    flat = x.flatten()
    place = ((flat - low) * bins / (high - low)).long().clamp(0, bins - 1)
    return x.new_zeros(bins).scatter_add_(0, place, ((flat >= low) & (flat <= high)).to(x.dtype))


def _histogram(
    x: Tensor, bins: Any = 100, *, range: Any = None, weight: Any = None, density: bool = False
) -> tuple[Tensor, Tensor]:
    flat, edges = x.flatten(), bins
    if isinstance(bins, int):
        low, high = range or flat.aminmax()
        margin = (low == high) * 0.5
        steps = torch.arange(bins + 1, dtype=x.dtype) / bins
        edges = torch.lerp(steps * 0 + low - margin, steps * 0 + high + margin, steps)
    place = (torch.bucketize(flat, edges, right=True) - 1).clamp(0, len(edges) - 2)
    inside = ((flat >= edges[0]) & (flat <= edges[-1])).to(x.dtype)
    inside = inside if weight is None else inside * weight.flatten()
    counts = x.new_zeros(len(edges) - 1).scatter_add_(0, place, inside)
    return counts / counts.sum() / edges.diff() if density else counts, edges.clone()


def _segment_reduce(
    data: Tensor, reduce: str, *, axis: int = 0, initial: Any = None, **given: Any
) -> Any:
    lengths, offsets = given.get("lengths"), given.get("offsets")
    bounds: Any = offsets if lengths is None else lengths
    if bounds.dim() > 1:
        key = "offsets" if lengths is None else "lengths"
        rows = zip(data, bounds, strict=True)
        options = {"axis": axis % data.dim() - 1, "initial": initial}
        return torch.stack([_segment_reduce(x, reduce, **options, **{key: b}) for x, b in rows])
    ends = [int(n) for n in bounds]
    (fold, join, identity), parts = SEGMENT_REDUCTIONS[reduce], []
    start = identity if initial is None else initial
    for begin, end in pairwise(ends if lengths is None else accumulate(ends, initial=0)):
        part = data.narrow(axis, begin, end - begin)
        if end == begin:
            empty = torch.nan if reduce == "mean" and initial is None else start
            parts.append(torch.full_like(part.sum(axis), empty))
        else:
            total = join(fold(part, axis), start)  # type: ignore[operator]
            parts.append(total / (end - begin) if reduce == "mean" else total)
    return torch.stack(parts, axis)


DECOMPOSITIONS: dict[Operator, Callable[..., Any]] = {
    aten.kthvalue.default: _kthvalue,
    aten.median.dim: _median,
    aten.median.default: lambda x: _median(x.flatten(), 0)[0],
    aten.nanmedian.dim: _nanmedian,
    aten.nanmedian.default: lambda x: _nanmedian(x.flatten(), 0)[0],
    aten.mode.default: _mode,
    aten.histc.default: _histc,
    aten.histogram.bin_ct: _histogram,
    aten.histogram.bins_tensor: _histogram,
    aten.segment_reduce.default: _segment_reduce,
}
