"""Asks PyTorch's meta kernels for the layouts of an operator's results, and remembers them.

Offsets are left out of the question and added to the answer, so that a loop over slices asks once.
"""

from functools import cache
from typing import Any, NamedTuple

import torch
from torch import _decomp

from .faults import Refusal
from .record import Layout, Operator, Window, leaves, operator_name, replace

aten = torch.ops.aten
META_KEYS = (
    "Meta",
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
    "CompositeImplicitAutograd",
)
SHAPE_ONLY = frozenset(
    "zeros_like ones_like full_like empty_like new_zeros new_ones new_full new_empty".split()
)


class Result(NamedTuple):
    layout: Layout
    alias: int  # The operand whose storage it shares, or -1.
    offset: int  # From that operand's.


class Answer(NamedTuple):
    results: list[Any]  # A Result for each tensor. Anything else follows from the layouts.
    container: type | None  # What the operator returns its results in, unless it is one tensor.
    writes: bool = False
    only_views: bool = False
    reads_nothing: bool = False


def untraceable_kind(tensor: torch.Tensor) -> str | None:
    if torch.nn.parameter.is_lazy(tensor):
        return "lazy"
    if tensor.is_nested or tensor.is_quantized:
        return "nested" if tensor.is_nested else "quantised"
    return None if tensor.layout == torch.strided else str(tensor.layout).removeprefix("torch.")


def _least_squares(a: torch.Tensor, b: torch.Tensor, *_: Any, driver: str | None = None) -> Any:
    (*batch, rows, columns), driver = a.shape, driver or "gelsy"
    sides = () if b.shape == a.shape[:-1] or b.dim() == 1 else b.shape[-1:]
    batch = list(torch.broadcast_shapes(batch, b.shape[: -1 - len(sides)]))
    return (
        a.new_empty(*batch, columns, *sides),
        a.new_empty((*batch, *(sides or [1])) if rows > columns and driver != "gelsy" else 0),
        a.new_empty(0 if driver == "gels" else batch, dtype=torch.int64),
        a.new_empty((*batch, min(rows, columns)) if driver in ("gelsd", "gelss") else 0),
    )


META_KERNELS: dict[Operator, Any] = {  # PyTorch has none for these.
    aten.geqrf.default: lambda a: (a.clone(), a.new_empty(*a.shape[:-2], min(a.shape[-2:]))),
    aten.linalg_lstsq.default: _least_squares,
}


def has_meta_kernel(operator: Operator) -> bool:
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    return any(has_kernel(operator.name(), key) for key in META_KEYS)


def _call_meta(operator: Operator, args: Any, kwargs: dict[str, Any]) -> Any:
    if operator is aten._convolution.default:  # PyTorch 2.10 has no meta kernel for it.
        operator, args = aten.convolution.default, args[:9]
    if operator in (aten.abs.default, aten.relu.default) and args[0].is_floating_point():
        operator = aten.neg.default  # Their own kernels import SymPy, which is slow.
    kernel = _decomp.meta_table.get(operator) or _decomp.decomposition_table.get(operator)
    try:
        return (META_KERNELS.get(operator) or operator)(*args, **kwargs)
    except (RuntimeError, IndexError):  # That of index_add trips over an empty source.
        if kernel is None:
            raise
    return kernel(*args, **kwargs)


@cache
def _takes_device(operator: Operator) -> bool:
    return any(argument.name == "device" for argument in operator._schema.arguments)


def _whole(tensor: torch.Tensor) -> Layout:
    """The layout of a fresh result, made to cover a storage of its own exactly once."""
    step = 1
    for stride, extent in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if extent != 1 and stride != step:
            return Layout.dense(tensor.dtype, tuple(tensor.shape))
        step *= extent
    return Layout.of(tensor)


def infer(operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Answer:
    storages: list[int] = []

    def stand_in(window: Window) -> torch.Tensor:
        dtype, shape, strides = window.layout
        tensor = torch.empty_strided(shape, strides, dtype=dtype, device="meta")
        storages.append(tensor.untyped_storage()._cdata)
        return tensor

    def describe(tensor: Any) -> Any:
        if not isinstance(tensor, torch.Tensor):
            return tensor
        if kind := untraceable_kind(tensor):
            raise Refusal(f"'{operator_name(operator)}' makes a {kind} tensor, which is not traced")
        storage = tensor.untyped_storage()._cdata
        if storage not in storages:
            return Result(_whole(tensor), -1, 0)
        return Result(Layout.of(tensor), storages.index(storage), int(tensor.storage_offset()))

    args, kwargs = replace((args, kwargs), Window, stand_in)
    if _takes_device(operator):
        kwargs["device"] = "meta"
    if "pin_memory" in kwargs:
        kwargs["pin_memory"] = None
    if operator is aten.einsum.default:
        return Answer([describe(torch.empty_like(operator(*args, **kwargs)))], None)
    if operator is aten.scaled_dot_product_attention.default:
        return Answer([Result(_attention_layout(*args[:3]), -1, 0)], None)
    returned = _call_meta(operator, args, kwargs)
    container = next((kind for kind in (list, tuple) if isinstance(returned, kind)), None)
    results = [describe(tensor) for tensor in leaves(returned)]
    only_views = all(type(result) is Result and result.alias >= 0 for result in results)
    reads_nothing = operator.overloadpacket.__name__ in SHAPE_ONLY
    return Answer(results, container, operator._schema.is_mutable, only_views, reads_nothing)


def _attention_layout(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> Layout:
    if query.shape[-1] != key.shape[-1] or key.shape[-2] != value.shape[-2]:
        raise RuntimeError("the shapes of query, key and value do not fit together")
    rank = max(query.dim(), key.dim(), value.dim())
    batches = [(1,) * (rank - t.dim()) + tuple(t.shape[:-2]) for t in (query, key, value)]
    batch = tuple(max(extents) for extents in zip(*batches, strict=True))
    return Layout.dense(query.dtype, (*batch, query.shape[-2], value.shape[-1]))
