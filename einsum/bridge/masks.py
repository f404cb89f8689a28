"""Finds the masks that the lowering cannot keep as tests on indices, and lists where they hold.

Such a mask is painted in a loop, spelled out, or made from lengths, positions or a router's picks.
A kernel may skip what it masks, so taking it for data would put the bound too high. Judging a mask
too intricate costs only time.
"""

import math
from collections.abc import Iterable
from enum import IntEnum
from itertools import pairwise, product
from operator import itemgetter
from typing import Any

import torch

from . import values
from .faults import Refusal
from .record import Basis, Layout, Node, Storage, Version, Window, replace

LARGEST_STEERING = 1 << 22  # Elements of an integer input that masks are made from.
MOST_BYTES = 1 << 30  # Of all the tensors that one mask is made from.
MOST_RUNS = 1 << 20
MOST_PATCHES = 100
CROSSING = 4  # Patches that arithmetic makes of two.
LONGEST_LITERAL = 16
MASKING_LEVEL = -9984.0
PART = 1 << 22  # Elements that are searched for runs at a time.
LARGEST_IN_PARTS = 1 << 32
# Where a storage holds, in flat parts; the constant that it is elsewhere; and what that rests on.
Listing = tuple[Iterable[torch.Tensor], float, list[Window]]


class Kind(IntEnum):
    """What a tensor is made of. The lowering follows the first two by itself."""

    REGIONS = 0  # Constants, chosen by tests on indices or by listed masks.
    AFFINE = 1  # An index expression.
    FEW = 2  # Constants, in a pattern that takes computing.
    MANY = 3  # Anything else that follows from indices and known integers.
    DATA = 4


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


FILLS = _names("zeros ones full empty empty_strided scalar_tensor eye") | values.SHAPE_ONLY
MOVES = _names(
    """clone copy _to_copy cat stack constant_pad_nd repeat flip roll tril triu fill zero where
    masked_fill index index_select gather embedding"""
)
COMPARISONS = _names("lt le gt ge eq ne")
LINEAR = _names("add sub rsub neg abs minimum maximum clamp clamp_min clamp_max")
SCALINGS = _names("mul div floor_divide remainder fmod")
SCATTERS = _names("scatter scatter_add index_put index_fill")
KEEP_FEW = SCATTERS | _names("any all amax amin max min sum cumsum")
ON_BITS = _names(
    "bitwise_and bitwise_xor bitwise_or __rshift_ __lshift_ bitwise_right_shift bitwise_left_shift"
)
CHOOSERS = _names("topk sort argmax argmin max min")
USES = _names("where masked_fill masked_scatter mul add sub minimum") | values.PRODUCTS
CARRIERS = _names("clone _to_copy div _softmax sigmoid exp repeat")
UPDATES = _names("masked_fill copy")
HEEDED_ON_DATA = FILLS | CHOOSERS | UPDATES
PLACES = ("index", "indices")


def _stem(node: Node) -> str:
    return node.name.partition(".")[0].removesuffix("_")


def _is_bool(version: Version) -> bool:
    return version.storage.layout.dtype == torch.bool


def _named(node: Node, *names: str) -> list[Window]:
    """The tensors among these arguments."""
    found: list[Window] = []
    for argument, item in zip(node.operator._schema.arguments, node.args, strict=False):
        if argument.name in names:
            replace(item, Window, found.append)
    return found


def _scatters_a_constant(node: Node) -> bool:
    """As in `scores[rows, columns] = -inf`."""
    if node.name not in ("index_put_.default", "index_put.default") or any(node.args[3:]):
        return False
    source = node.operands[-1]
    return source.layout.elements == 1 and source.version.node.operator is None


def _keeps_affine(node: Node, stem: str, affine_operands: int) -> bool:
    if any(isinstance(item, float) and not item.is_integer() for item in node.args):
        return False
    if stem in SCALINGS:
        by_a_number = len(node.operands) == 1 or (stem == "mul" and affine_operands == 1)
        return by_a_number and (stem == "mul" or not node.written()[0].layout.is_real)
    return stem in MOVES or stem in LINEAR or stem in COMPARISONS


class Masks:
    def __init__(self, nodes: list[Node], inputs: dict[str, Window]) -> None:
        self._nodes = nodes
        self._inputs = {window.version.storage for window in inputs.values()}
        self._kinds: dict[Version, Kind] = {}
        self._patches: dict[Version, int] = {}
        self._candidates: dict[Version, None] = {}
        self._forced: set[Version] = set()
        self._origins: set[Version] = set()  # Known integers that indices alone do not give.
        self._labels: set[Storage] = set()  # Compared with something other than 0 or 1.
        self._flags: set[Storage] = set()  # Integer inputs and their copies.
        for name, window in inputs.items():
            layout = window.layout
            is_index = layout.dtype in (torch.int32, torch.int64) and "mask" not in name.lower()
            if is_index and layout.elements <= LARGEST_STEERING:
                self._kinds[window.version] = Kind.MANY
                self._origins.add(window.version)
                self._flags.add(window.version.storage)

    def _kind(self, window: Window) -> Kind:
        return self._kinds.get(window.version, Kind.DATA)

    def _reads_a_passed_mask(self, node: Node, stem: str) -> bool:
        """True for `m == 0` or `m.bool()`, where m is an integer input used only so."""
        storages = [operand.version.storage for operand in node.operands]
        if len(storages) != 1 or storages[0] not in self._flags or storages[0] in self._labels:
            return False
        if stem in ("_to_copy", "clone") and not _is_bool(node.written()[0].version):
            self._flags.add(node.written()[0].version.storage)
            return False
        return _is_bool(node.written()[0].version)

    def _intricate_kind(self, node: Node, stem: str, result: Version) -> Kind:
        if _is_bool(result):
            return Kind.FEW
        if stem in ON_BITS:
            return Kind.DATA  # Packed weights.
        places = {place.version for place in _named(node, *PLACES)}
        contents = [operand for operand in node.operands if operand.version not in places]
        few = all(self._kind(operand) in (Kind.REGIONS, Kind.FEW) for operand in contents)
        keeps = stem in MOVES or stem in KEEP_FEW or torch.Tag.pointwise in node.operator.tags
        return Kind.FEW if few and keeps else Kind.MANY

    def _count_patches(self, node: Node, stem: str, result: Version) -> int:
        """About how many pieces the lowering's expression has."""
        counts = [self._patches.get(operand.version, 0) for operand in node.operands]
        if stem in MOVES or all(_is_bool(operand.version) for operand in node.operands):
            added = len(counts) if stem in ("cat", "stack") else bool(result.previous)
            return min(sum(counts) + added, MOST_PATCHES + 1)
        pairs = CROSSING * counts[0] * counts[-1] if len(counts) > 1 else 0
        return min(sum(counts) + pairs, MOST_PATCHES + 1)

    def _result_kind(self, node: Node, stem: str, result: Version, kinds: list[Kind]) -> Kind:
        if node.operator is None:
            self._patches[result] = result.storage.elements // 2
            return Kind.REGIONS if result.storage.elements <= LONGEST_LITERAL else Kind.FEW
        if stem in FILLS:
            return Kind.REGIONS
        if stem == "arange":
            return Kind.AFFINE if _keeps_affine(node, "add", 0) else Kind.MANY
        widest = max(kinds, default=Kind.MANY)
        if widest == Kind.DATA and stem in CHOOSERS and result.storage.layout.dtype == torch.int64:
            self._origins.add(result)
            return Kind.MANY
        if widest == Kind.DATA or node.is_random or self._reads_a_passed_mask(node, stem):
            return Kind.DATA
        patches = self._patches[result] = self._count_patches(node, stem, result)
        if patches <= MOST_PATCHES and widest == Kind.REGIONS:
            if stem in MOVES or torch.Tag.pointwise in node.operator.tags:
                return Kind.REGIONS
        elif patches <= MOST_PATCHES and widest == Kind.AFFINE:
            if _keeps_affine(node, stem, kinds.count(Kind.AFFINE)):
                return Kind.REGIONS if _is_bool(result) else Kind.AFFINE
        return self._intricate_kind(node, stem, result)

    def _take(self, node: Node) -> None:
        """A truth table is listed last where it is still one, and before a broadcast grows it."""
        stem, kinds = _stem(node), [self._kind(operand) for operand in node.operands]
        if min(kinds, default=None) == Kind.DATA and stem not in HEEDED_ON_DATA:
            return
        results = [window.version for window in node.written()]
        is_use = Kind.DATA in kinds
        for i, operand in enumerate(node.operands if Kind.FEW in kinds else ()):
            version = operand.version
            if kinds[i] != Kind.FEW or not (is_use or _is_bool(version)):
                continue
            grows = results[0].storage.elements > version.storage.elements
            if is_use or not _is_bool(results[0]) or grows:
                self._candidates[version] = None
                kinds[i] = Kind.REGIONS
        for result in results:
            if (kind := self._result_kind(node, stem, result, kinds)) != Kind.DATA:
                self._kinds[result] = kind
        if is_use and stem in SCATTERS and (kinds[0] == Kind.REGIONS or _scatters_a_constant(node)):
            places, count = _named(node, *PLACES), node.operands[-1].layout.elements
            one_by_one = any(place.version.storage.elements >= count for place in places)
            if one_by_one and all(self._kind(place) != Kind.DATA for place in places):
                self._candidates[results[0]] = None
        if stem in UPDATES and results[0].storage in self._inputs:
            self._note_update(node if stem == "masked_fill" else node.operands[-1].version.node)

    def _note_update(self, choice: Node) -> None:
        """Any mask decides which elements of an input change, even one that is data."""
        for mask in _named(choice, "mask", "condition") if _stem(choice) in USES else ():
            if self._kind(mask) == Kind.DATA and _is_bool(mask.version):
                self._candidates[mask.version] = None
                self._forced.add(mask.version)

    def _applied(self) -> set[Version]:
        """What reaches an operator that it can spare work."""
        wanted = set(self._forced)
        for node in reversed(self._nodes):
            stem, results = _stem(node), [window.version for window in node.written()]
            kind = self._kinds.get(results[0], Kind.DATA) if results else Kind.MANY
            carries = kind <= Kind.FEW or (kind == Kind.DATA and stem in CARRIERS)
            if (kind == Kind.DATA and stem in USES) or (carries and results[0] in wanted):
                wanted.update(operand.version for operand in node.operands)
        return wanted

    def find(self) -> list[Version]:
        for node in self._nodes:
            if _stem(node) in COMPARISONS and (
                len(node.operands) > 1 or node.args[1] not in (0, 1)
            ):
                self._labels.update(operand.version.storage for operand in node.operands)
        for node in self._nodes:
            self._take(node)
        wanted = self._applied() if self._candidates else set()
        return [version for version in self._candidates if version in wanted]

    def _sources(self, version: Version) -> set[Version]:
        """What it is made from, as far back as known integers."""
        found, pending = {version}, [version]
        while pending:
            if (latest := pending.pop()) in self._kinds and latest not in self._origins:
                parents = {operand.version for operand in values.needed(latest.node)} - found
                found |= parents
                pending.extend(parents)
        return found

    def _elements(self, version: Version, assume: bool) -> Listing:
        if version not in self._kinds and version not in self._forced:
            return _hits(version, assume)
        storage = version.storage
        window = Window(version, Layout.dense(storage.layout.dtype, (storage.elements,)), 0)
        data = values.compute(window, assume)
        if data.dtype == torch.bool:
            return data.split(PART), 0, [window]
        least = data.min().item() if data.is_floating_point() else 0
        fill = least if least <= MASKING_LEVEL else 0
        return (part != fill for part in data.split(PART)), fill, [window]

    def describe(self, version: Version, assume: bool) -> tuple[dict[str, Any], list[Window]]:
        """Its entry in the graph, empty if it masks nothing, and the tensors that it rests on."""
        sources = self._sources(version)
        layouts = [storage.layout for storage in {source.storage for source in sources}]
        is_fixed = all(s in self._kinds and s not in self._origins for s in sources)
        unknown = {"basis": "least", "fill": 0 if _is_bool(version) else _guess_fill(sources)}
        in_parts = version in self._kinds and _comes_in_parts(version)
        size = sum(layout.elements * layout.dtype.itemsize for layout in layouts)
        if size - in_parts * version.storage.elements > MOST_BYTES:
            return unknown, []
        try:
            find = _parts if in_parts else self._elements
            parts, fill, windows = find(version, assume and not is_fixed)
            runs = _runs(parts)
        except (Refusal, NotImplementedError):
            return unknown, []
        basis, _ = values.origin(windows)
        if runs is None or (basis == Basis.ASSUMED and version in self._forced):
            return unknown | {"fill": fill}, []
        if runs == [0, version.storage.elements] and not _is_bool(version):
            return {}, []
        entry = {"basis": basis.name.lower(), "fill": fill, "runs": runs}
        if is_fixed and not _is_bool(version):
            entry |= _other_value(values.compute(windows[0], False), fill)
        return entry, windows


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
    target, places = node.args[0], _named(node, *PLACES)
    is_fill = _scatters_a_constant(node)
    constants = values.compute(node.args[2] if is_fill else target, assume)
    fill = constants.flatten()[0].item()
    if target.layout.elements != version.storage.elements or not bool((constants == fill).all()):
        return [torch.ones(version.storage.elements, dtype=torch.bool)], 0, []

    def stand_in(window: Window) -> torch.Tensor:
        if window in places:
            return values.compute(window, assume)
        make = torch.zeros if window is target else torch.ones
        return make(window.layout.shape, dtype=torch.bool)

    hits = node.operator(*replace(node.args, Window, stand_in), **node.kwargs)
    flat, (_, shape, strides) = (
        torch.empty(hits.numel(), dtype=torch.bool),
        node.written()[0].layout,
    )
    flat.as_strided(shape, strides).copy_(hits != is_fill)
    return flat.split(PART), fill, places


def _runs(parts: Iterable[torch.Tensor]) -> list[int] | None:
    """The lengths of the runs of false and true in turn. None if they are too many."""
    edges, start, last = [0], 0, False
    for part in parts:
        edges += [start] if bool(part[0]) != last else []
        edges += ((part[1:] ^ part[:-1]).nonzero().flatten() + start + 1).tolist()
        start, last = start + len(part), bool(part[-1])
        if len(edges) > MOST_RUNS:
            return None
    return [end - begin for begin, end in pairwise([*edges, start])]
