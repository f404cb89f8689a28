"""Decompositions of antialiased resampling, of sampling a volume, and of fractional pooling."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import torch
from torch import Tensor

from .record import Operator

aten = torch.ops.aten
Filter = tuple[int, Callable[[float], float]]  # Its radius, and its weight at a distance.
NEAREST = 1
BORDER, REFLECTION = 1, 2


def _cubic(x: float) -> float:
    return (1.5 * x - 2.5) * x * x + 1 if x < 1 else ((2.5 - 0.5 * x) * x - 4) * x + 2


def _lanczos(x: float) -> float:
    angle = math.pi * x
    return 3 * math.sin(angle) * math.sin(angle / 3) / angle**2 if x % 1 else float(x == 0)


FILTERS: dict[str, Filter] = {
    "bilinear": (1, lambda x: 1 - x),
    "bicubic": (2, _cubic),
    "lanczos": (3, _lanczos),
}


def _taps(kind: Filter, old: int, new: int, corners: bool, scale: float | None) -> list[Tensor]:
    """The sources of each new element and their weights. Short rows end in weights of 0."""
    step = (old - 1) / max(new - 1, 1) * (new > 1) if corners else 1 / scale if scale else old / new
    (radius, weigh), stretch, rows = kind, max(step, 1), []
    for i in range(new):
        centre, reach = step * (i + 0.5), radius * stretch
        near = range(max(int(centre - reach + 0.5), 0), min(int(centre + reach + 0.5), old))
        distances = {j: abs(j + 0.5 - centre) / stretch for j in near}
        row = {j: weigh(x) for j, x in distances.items() if x < radius and weigh(x)}
        total = sum(row.values())
        rows.append([(j, weight / total) for j, weight in row.items()] or [(0, 0.0)])
    width = max(map(len, rows))
    rows = [row + [(row[-1][0], 0.0)] * (width - len(row)) for row in rows]
    return [torch.tensor([[tap[part] for tap in row] for row in rows]) for part in (0, 1)]


def _resize(kind: Filter, x: Tensor, size: list[int], corners: bool, *scales: Any) -> Tensor:
    out = x
    for new, scale in zip(size[::-1], (*scales, None, None)[1::-1], strict=True):
        places, weights = _taps(kind, out.shape[-1], new, corners, scale)
        out = (out[..., places] * weights).sum(-1).mT
    return (out if x.is_floating_point() else out.round().clamp(0, 255)).to(x.dtype)


def _resize_backward(
    kind: Filter, gradient: Tensor, _: Any, size: list[int], corners: bool, *scales: Any
) -> Tensor:
    out = gradient
    for old, scale in zip(size[:1:-1], (*scales, None, None)[1::-1], strict=True):
        places, weights = _taps(kind, old, out.shape[-1], corners, scale)
        parts = (out[..., None] * weights).flatten(-2)
        out = parts.new_zeros(*out.shape[:-1], old).index_add_(-1, places.flatten(), parts).mT
    return out.to(gradient.dtype)


def _coordinate(unit: Tensor, extent: int, padding: int, corners: bool) -> Tensor:
    span, start = (extent - 1, 0.0) if corners else (extent, -0.5)
    place = (unit + 1) * (span / 2)
    if padding == REFLECTION and span:
        place = span - (place.abs() % (2 * span) - span).abs()
    return (place + start).clamp(0, extent - 1) if padding else place + start


def _grid_sampler_3d(x: Tensor, grid: Tensor, mode: int, padding: int, corners: bool) -> Tensor:
    axes = []
    for unit, extent in zip(grid.unbind(-1)[::-1], x.shape[2:], strict=True):
        place = _coordinate(unit, extent, padding, corners)
        low = place.round() if mode == NEAREST else place.floor()
        taps = [(low, 1)] if mode == NEAREST else [(low, low + 1 - place), (low + 1, place - low)]
        axes.append(
            [(at.clamp(0, extent - 1).long(), w * ((at >= 0) & (at < extent))) for at, w in taps]
        )
    batch = torch.arange(len(x)).view(-1, 1, 1, 1)
    terms = [
        x[batch, :, d, h, w] * (a * b * c)[..., None] for (d, a), (h, b), (w, c) in product(*axes)
    ]
    return sum(terms[1:], terms[0]).movedim(-1, 1)


def _fractional_max_pool(x: Tensor, kernel: list[int], size: list[int], draws: Tensor) -> Any:
    """Each plane has a draw for each axis, which sets where its windows start."""
    rank = len(size)
    planes = x.flatten(-rank).flatten(0, -2)
    draws = draws[: x.shape[0] if x.dim() > rank + 1 else 1].flatten(0, 1)
    places = torch.zeros(len(planes), 1, 1, dtype=torch.int64)
    for axis, (old, new, width) in enumerate(zip(x.shape[-rank:], size, kernel, strict=True)):
        draw, step = (
            draws[:, 1 - axis if rank == 2 else axis, None],
            (old - width) / max(new - 1, 1),
        )
        starts = ((torch.arange(new) + draw) * step).long() - (draw * step).long()
        starts = starts.masked_fill(torch.arange(new) == new - 1, old - width)
        window = starts[:, None, :, None, None] + torch.arange(width)
        places = (places[:, :, None, :, None] * old + window).flatten(3).flatten(1, 2)
    largest, at = planes.gather(1, places.flatten(1)).view(places.shape).max(-1, True)
    shape = (*x.shape[:-rank], *size)
    return largest.view(shape), places.gather(-1, at).view(shape)


DECOMPOSITIONS: dict[Operator, Callable[..., Any]] = {
    operator.default: partial(rule, kind)
    for name, kind in FILTERS.items()
    for suffix, rule in (("", _resize), ("_backward", _resize_backward))
    if (operator := getattr(aten, f"_upsample_{name}2d_aa{suffix}", None))
} | {
    aten.grid_sampler_3d.default: _grid_sampler_3d,
    aten.fractional_max_pool2d.default: _fractional_max_pool,
    aten.fractional_max_pool3d.default: _fractional_max_pool,
}
