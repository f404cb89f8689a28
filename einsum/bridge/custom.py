"""Operators that the lowering does not know: those with a Python body, and opaque ones."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch

from . import values
from .faults import Refusal, summary
from .record import (
    Basis,
    Operator,
    Storage,
    Traced,
    Version,
    operator_name,
    replace,
    traced,
    written_arguments,
)

if TYPE_CHECKING:
    from .tracer import Tracer

aten = torch.ops.aten


def enter(tracer: Tracer, operator: Operator, body: Any, *args: Any, **kwargs: Any) -> Any:
    """A body that leaves Python, for a kernel of its own, fails on tensors without data."""
    outer, tracer.in_custom_operator = tracer.in_custom_operator, True
    try:
        with tracer.function_mode:
            return body(*args, **kwargs)
    except (Exception, Refusal) as error:
        if tracer.opaque or tracer.preparing or tracer.lowered is None:
            return NotImplemented
        raise Refusal(
            f"the operator '{operator_name(operator)}' cannot be entered ({summary(error)}); "
            "--opaque bytes leaves it out"
        ) from error
    finally:
        tracer.in_custom_operator = outer


def record_opaque(tracer: Tracer, operator: Operator, args: Any, kwargs: dict[str, Any]) -> Any:
    """For an operator that has neither a lowering nor parts. Nothing proves that it reads an
    operand or changes an input; only that what it makes is data."""
    written = [tracer.lift(tensor) for tensor in written_arguments(operator, args, kwargs)]
    before, first = [tensor.block.latest for tensor in written], len(tracer.nodes)
    if not tracer.opaque or tracer.preparing:
        returned = tracer.record(operator, args, kwargs)
        for tensor, version in zip(written, before, strict=True):
            if tensor.block.latest is version:
                Version(tensor.block, tracer.nodes[-1], version)
                tracer.nodes[-1].results.append(tensor.window())
        return returned
    returned = tracer.record(operator, args, kwargs)
    del tracer.nodes[first:]
    for version in before:
        version.storage.latest = version
    for tensor in written:
        if not _is_from_before(tracer, tensor.block):
            tracer.record(aten.copy_.default, (tensor, _unknown(tracer, tensor)), {})
    text = f"'{operator_name(operator)}' is opaque, so what it reads and does is not counted"
    tracer.note(Basis.LEAST, tracer.site()[0], text)
    return replace(
        returned,
        Traced,
        lambda t: _unknown(tracer, t) if t.block.latest.node.operator is operator else t,
    )


def _is_from_before(tracer: Tracer, storage: Storage) -> bool:
    version = storage.latest
    while version.previous:
        version = version.previous
    return version.node.index < tracer.first_node or storage in tracer.foreign


def _unknown(tracer: Tracer, like: Traced) -> Traced:
    with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
        blank = torch.empty(like.form.shape, dtype=like.form.dtype, device="meta")
    window = values.add_result(tracer.new_node(None, (), {}, []), blank)
    tracer.unknown.add(storage := window.version.storage)
    tracer.state[storage] = "opaque"
    return tracer.record(aten.clone.default, (traced(storage, window.layout, 0),), {})  # type: ignore[no-any-return]
