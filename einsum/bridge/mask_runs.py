"""Computes a mask that the lowering asks for, and lists where it holds as the lengths of runs."""

import math
from collections.abc import Collection, Iterable
from itertools import pairwise, product
from operator import itemgetter
from typing import Any

import torch

from . import values
from .faults import Refusal
from .record import Basis, Layout, Version, Window, leaves, replace
from .tracer import SHAPE_FROM_DATA

MOST_BYTES = 1 << 30  # Of all the tensors that one mask is made from.
MOST_RUNS = 1 << 20
MASKING_LEVEL = -9984.0
PART = 1 << 22  # Elements that are searched for runs at a time.
LONG_RUN, ROW_RUNS = 16, 4
LARGEST_IN_PARTS = 1 << 32
CHOOSERS = frozenset("topk sort argmax argmin max min".split())
# Where a storage holds, in flat parts; the constant that it is elsewhere; and what that rests on.
Listing = tuple[Iterable[torch.Tensor], float, list[Window]]


def _sources(version: Version, origin: str, inputs: Collection[Version]) -> set[Version]:
    """What it is made from, as far back as known integers."""
    ends = SHAPE_FROM_DATA | CHOOSERS if origin == "integers" else SHAPE_FROM_DATA
    found, pending = {version}, [] if origin == "data" else [version]
    while pending:
        if (latest := pending.pop()) not in inputs and latest.node.stem not in ends:
            parents = {operand.version for operand in latest.node.operands} - found
            found |= parents
            pending.extend(parents)
    return found


def is_regular(version: Version) -> bool:
    """Of one with data of two values: its runs are too long, or too few a row, to be chance."""
    assert version.data is not None
    data, shape = version.data, version.storage.layout.shape
    changes = sum(
        int((a != b).sum())
        for a, b in zip(data[1:].split(PART), data[:-1].split(PART), strict=True)
    )
    return changes * LONG_RUN <= len(data) or changes <= ROW_RUNS * math.prod(shape[:-1])


def _is_drawn_mask(version: Version) -> bool:
    """Of an input: it has integers that are 0 and 1 by chance, and so is data."""
    if version.storage.layout.is_real or not version.storage.elements:
        return False
    try:
        data = values.compute(version.flat())
    except (Refusal, NotImplementedError):
        return False
    return bool(((data == 0) | (data == 1)).all()) and not is_regular(version)


def describe(
    version: Version, want: str, origin: str, inputs: Collection[Version], assume: bool
) -> tuple[dict[str, Any], list[Window]]:
    """The answer, empty if it masks nothing, and the tensors that it rests on."""
    sources, storage = _sources(version, origin, inputs), version.storage
    is_bool, is_fixed = storage.layout.dtype == torch.bool, origin == "indices"
    if origin == "integers" and any(map(_is_drawn_mask, sources.intersection(inputs))):
        return {}, []
    unknown = {"basis": "least", "fill": 0 if is_bool else _guess_fill(sources)}
    in_parts = origin != "data" and _comes_in_parts(version)
    size = sum(s.elements * s.layout.dtype.itemsize for s in {v.storage for v in sources})
    if size - in_parts * storage.elements > MOST_BYTES:
        return unknown, []
    try:
        find = _hits if want == "scatter" else _parts if in_parts else _elements
        parts, fill, windows = find(version, assume and not is_fixed)
        runs = run_lengths(parts)
    except (Refusal, NotImplementedError):
        return unknown, []
    basis, _ = values.origin(windows)
    if runs is None or (basis, want, origin) == (Basis.ASSUMED, "mask", "data"):
        return unknown | {"fill": fill}, []
    if runs == [0, storage.elements] and not is_bool:
        return {}, []
    answer = {"basis": basis.name.lower(), "fill": fill, "runs": runs}
    if is_fixed and not is_bool:
        answer |= _other_value(values.compute(windows[0], False), fill)
    return answer, windows


def _elements(version: Version, assume: bool) -> Listing:
    data = values.compute(window := version.flat(), assume)
    if data.dtype == torch.bool:
        return data.split(PART), 0, [window]
    least = data.min().item() if data.is_floating_point() else 0
    fill = least if least <= MASKING_LEVEL else 0
    return (part != fill for part in data.split(PART)), fill, [window]


def _guess_fill(sources: set[Version]) -> float:
    numbers = [item for s in sources for item in s.node.args if isinstance(item, float)]
    least = min(numbers, default=0)
    return least if least <= MASKING_LEVEL else 0


def _other_value(data: torch.Tensor, fill: float) -> dict[str, float]:
    """Names the second value of a tensor that has only two."""
    least, most = (end.item() for end in data.aminmax())
    other = most if least == fill else least
    only = all(((part == fill) | (part == other)).all() for part in data.split(PART))
    return {"other": other} if only else {}


def _comes_in_parts(version: Version) -> bool:
    """True for a large comparison, which need not be held all at once."""
    node, (dtype, shape, _) = version.node, version.storage.layout
    is_fresh = not version.previous and version.storage.layout == Layout.dense(dtype, shape)
    is_test = dtype == torch.bool and node.operator and torch.Tag.pointwise in node.operator.tags
    return bool(is_fresh and is_test) and PART < version.storage.elements <= LARGEST_IN_PARTS


def _parts(version: Version, assume: bool) -> Listing:
    node, shape = version.node, version.storage.layout.shape
    args = replace(node.args, Window, lambda w: values.compute(w, assume).expand(shape))
    axis = next(i for i in range(len(shape)) if math.prod(shape[i + 1 :]) <= PART)
    rows = PART // math.prod(shape[axis + 1 :])
    slices = [slice(start, start + rows) for start in range(0, shape[axis], rows)]
    places = product(*map(range, shape[:axis]), slices)
    parts = (node.operator(*replace(args, torch.Tensor, itemgetter(at))).flatten() for at in places)
    return parts, 0, node.operands


def _hits(version: Version, assume: bool) -> Listing:
    """For data scattered into a constant, or the reverse: repeats that with ones into zeros."""
    node = version.node
    target, source, is_put = node.args[0], node.operands[-1], node.stem.startswith("index_put")
    places = [item for item in leaves(node.args[1 if is_put else 2]) if item]
    is_fill = is_put and source.layout.elements == 1 and source.version.node.operator is None
    constants = values.compute(source if is_fill else target, assume)
    fill = constants.flatten()[0].item()
    if target.layout.elements != version.storage.elements or not bool((constants == fill).all()):
        return [torch.ones(version.storage.elements, dtype=torch.bool)], 0, []

    def stand_in(window: Window) -> torch.Tensor:
        if window in places:
            return values.compute(window, assume)
        make = torch.zeros if window is target else torch.ones
        return make(window.layout.shape, dtype=torch.bool)

    hits = node.operator(*replace(node.args, Window, stand_in), **node.kwargs)
    flat = torch.empty(hits.numel(), dtype=torch.bool)
    flat.as_strided(*node.written()[0].layout[1:]).copy_(hits != is_fill)
    return flat.split(PART), fill, places


def run_lengths(parts: Iterable[torch.Tensor]) -> list[int] | None:
    """The lengths of the runs of false and true in turn. None if they are too many."""
    edges, start, last = [0], 0, False
    for part in parts:
        edges += [start] if bool(part[0]) != last else []
        edges += ((part[1:] ^ part[:-1]).nonzero().flatten() + start + 1).tolist()
        start, last = start + len(part), bool(part[-1])
        if len(edges) > MOST_RUNS:
            return None
    return [end - begin for begin, end in pairwise([*edges, start])]
