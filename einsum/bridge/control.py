"""PyTorch's operators for control flow, as the Python that they stand for.

Its own versions compile their functions first, which a trace can neither follow nor afford.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, _higher_order_ops
from torch.utils._pytree import tree_leaves, tree_map

Function = Callable[..., Any]


def _slices(xs: Any, dim: int) -> list[Any]:
    count = tree_leaves(xs)[0].shape[dim]
    return [tree_map(lambda x, i=i: x.select(dim, i), xs) for i in range(count)]


def _stacked(steps: list[Any], dim: int) -> Any:
    def stack(*parts: Any) -> Tensor | None:
        return None if parts[0] is None else torch.stack(parts, dim if dim <= parts[0].dim() else 0)

    return tree_map(stack, *steps)


def _cond(pred: Any, true_fn: Function, false_fn: Function, operands: Any = ()) -> Any:
    return (true_fn if pred else false_fn)(*operands)


def _while_loop(cond_fn: Function, body_fn: Function, carried_inputs: Any) -> Any:
    while cond_fn(*carried_inputs):
        carried_inputs = body_fn(*carried_inputs)
    return carried_inputs


def _scan(combine_fn: Function, init: Any, xs: Any, *, dim: int = 0, reverse: bool = False) -> Any:
    order, steps = -1 if reverse else 1, []
    for x in _slices(xs, dim)[::order]:
        init, y = combine_fn(init, x)
        steps.append(y)
    return init, _stacked(steps[::order], dim % tree_leaves(xs)[0].dim())


def _associative_scan(
    combine_fn: Function, xs: Any, dim: int, reverse: bool = False, combine_mode: str = ""
) -> Any:
    order = -1 if reverse else 1
    steps = _slices(xs, dim)[::order]
    for i in range(1, len(steps)):
        steps[i] = combine_fn(steps[i - 1], steps[i])
    return _stacked(steps[::order], dim)


def _map(f: Function, xs: Any, *args: Any) -> Any:
    return _stacked([f(x, *args) for x in _slices(xs, 0)], 0)


STAND_INS: dict[Function, Function] = {
    _higher_order_ops.cond: _cond,
    _higher_order_ops.while_loop: _while_loop,
    _higher_order_ops.scan: _scan,
    _higher_order_ops.associative_scan: _associative_scan,
    _higher_order_ops.map: _map,
}
