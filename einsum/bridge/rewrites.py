"""Expresses an operator through others: always for masks and `out=`, else where it has no lowering.

Each function is called with tracing on, and returns NotImplemented if it has nothing to offer.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import _decomp

from . import attention, compositions, quantised, resampling, statistics
from .compositions import complex_product
from .record import Operator, Traced, leaves

aten = torch.ops.aten
DECOMPOSITIONS = (
    attention.DECOMPOSITIONS
    | compositions.DECOMPOSITIONS
    | quantised.DECOMPOSITIONS
    | resampling.DECOMPOSITIONS
    | statistics.DECOMPOSITIONS
)
BODY_KEYS = ("CompositeExplicitAutograd", "CPU", "CUDA")
Indices = Sequence[torch.Tensor | None]


def _is_mask(index: torch.Tensor | None) -> bool:
    return index is not None and index.dtype in (torch.bool, torch.uint8)


def _true_places(mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """The same for each use of a mask that has not changed, as in `y[mask] += x[mask]`."""
    if not isinstance(mask, Traced):
        return mask.nonzero().unbind(1)  # type: ignore[no-any-return]
    state = (mask.block.latest, mask.form, mask.start)
    if mask.true_places is None or mask.true_places[0] != state:
        mask.true_places = state, mask.nonzero().unbind(1)
    return mask.true_places[1]


def _positions(tensor: torch.Tensor, indices: Indices) -> list[torch.Tensor | None]:
    positions: list[torch.Tensor | None] = []
    for index in indices:
        if index is None or not _is_mask(index):
            positions.append(index)
            continue
        _check_mask(tensor, index, len(positions))
        positions.extend(_true_places(index))
    return positions


def _check_mask(tensor: torch.Tensor, mask: torch.Tensor, axis: int) -> None:
    if mask.shape != tensor.shape[axis : axis + mask.dim()]:
        raise IndexError(f"a mask of {list(mask.shape)} cannot index {list(tensor.shape)}")


def _index(tensor: torch.Tensor, indices: Indices) -> Any:
    if not any(map(_is_mask, indices)):
        return NotImplemented
    return aten.index.Tensor(tensor, _positions(tensor, indices))


def _index_put_(
    tensor: torch.Tensor, indices: Indices, values: torch.Tensor, accumulate: bool = False
) -> Any:
    if not any(map(_is_mask, indices)):
        return NotImplemented
    *skipped, mask = indices
    if mask is None or accumulate or values.numel() != 1 or any(i is not None for i in skipped):
        return aten.index_put_.default(tensor, _positions(tensor, indices), values, accumulate)
    _check_mask(tensor, mask, len(skipped))
    trailing = (1,) * (tensor.dim() - len(skipped) - mask.dim())
    return tensor.masked_fill_(mask.view(mask.shape + trailing).bool(), values.view(()))


def _index_put(tensor: torch.Tensor, indices: Indices, *rest: Any) -> Any:
    if not any(map(_is_mask, indices)):
        return NotImplemented
    return _index_put_(tensor.clone(), indices, *rest)


def _masked_select(tensor: torch.Tensor, mask: torch.Tensor) -> Any:
    tensor, mask = torch.broadcast_tensors(torch.atleast_1d(tensor), mask)
    return _index(tensor, [mask])


ALWAYS: dict[Operator, Callable[..., Any]] = {
    aten.index.Tensor: _index,
    aten.index_put.default: _index_put,
    aten.index_put_.default: _index_put_,
    aten.masked_select.default: _masked_select,
    aten.mm.default: complex_product,
    aten.bmm.default: complex_product,
    aten._conj.default: aten.conj_physical.default,  # Lazy, by a flag that a layout lacks.
    aten._neg_view.default: aten.neg.default,
    aten.equal.default: lambda a, b: a.shape == b.shape and bool((a == b).all()),
    aten.allclose.default: lambda *args: bool(torch.isclose(*args).all()),
    aten._has_same_storage_numel.default: lambda a, b: (
        a.untyped_storage().size() == b.untyped_storage().size()
    ),
    aten._assert_async.default: lambda *_: None,
    aten._assert_async.msg: lambda *_: None,
    aten._assert_tensor_metadata.default: lambda *_, **__: None,
}


def _signature(operator: Operator) -> list[tuple[str, str]]:
    return [(a.name, str(a.type)) for a in operator._schema.arguments if not a.is_out]


def functional_twin(operator: Operator) -> Operator | None:
    """The overload that returns what an in-place or `out=` one writes."""
    namespace = getattr(torch.ops, operator.namespace)
    name = operator.overloadpacket.__name__
    name = f"__{name[3:]}" if name.startswith("__i") else name.removesuffix("_")
    packet = getattr(namespace, name, None)
    for overload in packet.overloads() if packet else ():
        twin = getattr(packet, overload)
        if not twin._schema.is_mutable and _signature(twin) == _signature(operator):
            return twin
    return None


def through_twin(operator: Operator, twin: Operator, args: Any, kwargs: dict[str, Any]) -> Any:
    names = [argument.name for argument in operator._schema.arguments if argument.is_out]
    targets = [kwargs[name] for name in names] or [args[0]]
    results = leaves(twin(*args, **{k: v for k, v in kwargs.items() if k not in names}))
    for target, result in zip(targets, results, strict=True):
        if names and target.shape != result.shape:
            target.resize_(result.shape)
        target.copy_(result)
    return targets[0] if len(targets) == 1 else tuple(targets)


def python_body(operator: Operator) -> Callable[..., Any] | None:
    """Of a custom operator. One that works without a device comes first, then the CPU's."""
    name = operator.name().replace("::", "/")
    for key in BODY_KEYS if operator.namespace not in ("aten", "prims") else ():
        if f"{name}/{key}" in torch.library._impls:
            device = torch._C._parse_dispatch_key("CUDA" if key == "CUDA" else "CPU")
            kernel = torch.library.get_kernel(operator, device)
            return partial(kernel.call_boxed, torch._C.DispatchKeySet(device))
    return None


def _decompose(operator: Operator, *args: Any, **kwargs: Any) -> Any:
    with torch._C.DisableTorchFunction():  # A function mode would call the whole operator again.
        return operator.decompose(*args, **kwargs)


def decomposition(operator: Operator) -> Callable[..., Any] | None:
    """PyTorch's own. Some end in primitives, which lead back to the plainest ATen operators."""
    if operator.namespace == "prims":
        return getattr(operator, "impl_aten", None)
    if torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), "CompositeImplicitAutograd"):
        return partial(_decompose, operator)
    return DECOMPOSITIONS.get(operator) or _decomp.decomposition_table.get(operator)
