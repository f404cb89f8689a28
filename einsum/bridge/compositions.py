"""Decompositions that PyTorch lacks. Like its own, each only calls other operators."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from .record import Operator

aten = torch.ops.aten
BAG_MODES = ("sum", "mean", "amax")


def _addbmm(c: Tensor, a: Tensor, b: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return torch.addmm(c, a.transpose(0, 1).flatten(1), b.flatten(0, 1), beta=beta, alpha=alpha)


def _trilinear(*args: Any) -> Tensor:
    """Each operand lacks the axes in its list; the fourth list is summed."""
    tensors, lacking, summed = args[:3], args[3:6], args[6]
    letters = "abcdefghijkl"[: tensors[0].dim() + len(lacking[0])]
    *sides, kept = (
        "".join(letter for i, letter in enumerate(letters) if i not in axes)
        for axes in (*lacking, summed)
    )
    return torch.einsum(f"{','.join(sides)}->{kept}", *tensors)


def _grouped_mm(
    a: Tensor, b: Tensor, offs: Tensor | None = None, bias: Any = None, out_dtype: Any = None
) -> Any:
    """The offsets part the rows of a, the columns of b, or the axis that is summed."""
    if bias is not None:
        return NotImplemented
    if offs is None:
        return torch.bmm(a, b).to(out_dtype or a.dtype)
    parts = [slice(*ends) for ends in pairwise([0, *map(int, offs.unbind())])]
    if a.dim() == b.dim():
        return torch.stack([a[:, part] @ b[part] for part in parts]).to(out_dtype or a.dtype)
    out = a.new_zeros(a.shape[-2], b.shape[-1], dtype=out_dtype)
    for group, part in enumerate(parts):
        if a.dim() == 2:
            out[part] = a[part] @ b[group]
        else:
            out[:, part] = a[group] @ b[:, part]
    return out


def _frexp(x: Tensor) -> tuple[Tensor, Tensor]:
    is_plain = x.isfinite() & (x != 0)
    exponent = torch.where(is_plain, x.double().abs().log2().floor() + 1, 0)
    return (x / exponent.exp2()).to(x.dtype), exponent.int()


def _nonzero_static(x: Tensor, *, size: int, fill_value: int = -1) -> Tensor:
    found = x.nonzero()[:size]
    return torch.nn.functional.pad(found, (0, 0, 0, size - len(found)), value=fill_value).clone()


def _rrelu(
    x: Tensor, noise: Tensor, low: float = 1 / 8, high: float = 1 / 3, *options: Any, **_: Any
) -> Tensor:
    if not (options and options[0]):
        return torch.nn.functional.leaky_relu(x, (low + high) / 2)
    return x * noise.copy_(torch.where(x > 0, 1, torch.empty_like(x).uniform_(low, high)))


def _multinomial(odds: Tensor, count: int, replacement: bool = False, **_: Any) -> Tensor:
    if count == 1 or not replacement:
        return (odds / torch.empty_like(odds).exponential_()).topk(count).indices
    edges = odds.cumsum(-1)
    draws = torch.rand(*odds.shape[:-1], count) * edges[..., -1:]
    return torch.searchsorted(edges, draws).clamp_max(odds.shape[-1] - 1)


def _index_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, *how: Any, **rest: Any
) -> Any:
    shape = [-1 if axis == dim % source.dim() else 1 for axis in range(source.dim())]
    return x.scatter_reduce(dim, index.view(shape).expand_as(source), source, *how, **rest)


def _put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    return x.flatten().index_put((index.flatten(),), source.flatten(), accumulate).view(x.shape)


def _as_strided_scatter(x: Tensor, source: Tensor, *place: Any, **rest: Any) -> Tensor:
    out = x.clone()
    out.as_strided(*place, **rest).copy_(source)
    return out


def _pdist(x: Tensor, p: float = 2) -> Tensor:
    first, second = torch.triu_indices(len(x), len(x), 1)
    return torch.norm(x[first] - x[second], p, -1)  # type: ignore[no-any-return]


def _triangular_solve(
    b: Tensor, a: Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> tuple[Tensor, Tensor]:
    x = torch.linalg.solve_triangular(
        a.mT if transpose else a, b, upper=upper != transpose, unitriangular=unitriangular
    )
    return x, a.expand(*x.shape[:-2], -1, -1).clone()


def _replication_pad_backward(gradient: Tensor, x: Tensor, padding: list[int]) -> Tensor:
    for i, before in enumerate(padding[::2]):
        axis = x.dim() - 1 - i
        places = (torch.arange(gradient.shape[axis]) - before).clamp(0, x.shape[axis] - 1)
        shape = (*gradient.shape[:axis], *x.shape[axis:])
        gradient = gradient.new_zeros(shape).index_add_(axis, places, gradient)
    return gradient


def _masked_scatter_backward(gradient: Tensor, mask: Tensor, shape: list[int]) -> Tensor:
    taken = gradient.masked_select(mask)
    return torch.nn.functional.pad(taken, (0, math.prod(shape) - len(taken))).view(shape)


def _shrink_backward(gradient: Tensor, x: Tensor, width: float) -> Tensor:
    return gradient.masked_fill(x.abs() <= width, 0)


def _hann_window(length: int, periodic: bool = True, **options: Any) -> Tensor:
    if length <= 1:
        return torch.ones(length, **options)
    angles = torch.arange(length) * (2 * math.pi / (length - (not periodic)))
    return (0.5 - 0.5 * angles.cos()).to(options.get("dtype") or angles.dtype)


def _scaled_mm_v2(a: Tensor, b: Tensor, *args: Any) -> Tensor:
    """The shapes of the scales tell their recipes. NVFP4 has a second one for the whole tensor."""
    scales_a, _, _, scales_b, _, _, bias, dtype = args[:8]
    out = torch._scaled_mm(a, b, scales_a[0], scales_b[0], out_dtype=torch.float32)
    out = math.prod([*scales_a[1:], *scales_b[1:]], start=out)
    return (out if bias is None else out + bias).to(dtype or a.dtype)


def complex_product(a: Tensor, b: Tensor) -> Any:
    if not a.is_complex():
        return NotImplemented
    return torch.complex(a.real @ b.real - a.imag @ b.imag, a.real @ b.imag + a.imag @ b.real)


def for_each(operator: Operator, *args: Any, **kwargs: Any) -> Any:
    """An operator on lists of tensors, such as _foreach_add_."""
    single = getattr(aten, operator.overloadpacket.__name__.removeprefix("_foreach_"), None)
    if single is None:
        return NotImplemented
    calls = [
        [item[i] if isinstance(item, list) else item for item in args] for i in range(len(args[0]))
    ]
    if single.__name__.startswith("addc") and len(args) > 3:  # A keyword of the single one.
        factors = map(float, args[3]) if torch.is_tensor(args[3]) else [call[3] for call in calls]
        results = [single(*call[:3], value=n) for call, n in zip(calls, factors, strict=True)]
    else:
        results = [single(*call, **kwargs) for call in calls]
    return None if operator._schema.is_mutable else results


DECOMPOSITIONS: dict[Operator, Callable[..., Any]] = {
    aten.addbmm.default: _addbmm,
    aten._trilinear.default: _trilinear,
    aten._grouped_mm.default: _grouped_mm,
    aten._scaled_mm_v2.default: _scaled_mm_v2,
    aten.replication_pad1d_backward.default: _replication_pad_backward,
    aten.replication_pad2d_backward.default: _replication_pad_backward,
    aten.replication_pad3d_backward.default: _replication_pad_backward,
    aten.masked_scatter_backward.default: _masked_scatter_backward,
    aten.hardshrink_backward.default: _shrink_backward,
    aten.softshrink_backward.default: _shrink_backward,
    aten._efficientzerotensor.default: torch.zeros,
    aten.hann_window.default: _hann_window,
    aten.hann_window.periodic: _hann_window,
    aten.frexp.Tensor: _frexp,
    aten.nonzero_static.default: _nonzero_static,
    aten.rrelu_with_noise.default: _rrelu,
    aten.multinomial.default: _multinomial,
    aten.index_reduce.default: _index_reduce,
    aten.put.default: _put,
    aten.as_strided_scatter.default: _as_strided_scatter,
    aten._pdist_forward.default: _pdist,
    aten.triangular_solve.default: _triangular_solve,
}


def cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str = "") -> Tensor:
    """Euclidean distances between many points go through a product, as in PyTorch."""
    many = max(x1.shape[-2], x2.shape[-2]) > 25 or compute_mode == "use_mm_for_euclid_dist"
    if p == 2 and many and not compute_mode.startswith("donot"):
        squares = x1.square().sum(-1, True) + x2.square().sum(-1, True).mT
        return (squares - 2 * (x1 @ x2.mT)).clamp_min(0).sqrt()
    gaps = x1.unsqueeze(-2) - x2.unsqueeze(-3)
    return torch.linalg.vector_norm(gaps, p, -1)  # type: ignore[no-any-return]


def embedding_bag(weight: Tensor, indices: Tensor, offsets: Tensor, *options: Any) -> Any:
    """Takes the arguments of torch.embedding_bag as torch.nn.functional passes them."""
    _, mode, _, scales, has_last_offset, padding = options
    rows = weight[indices] if scales is None else weight[indices] * scales[:, None]
    starts = torch.zeros(len(indices) + 1, dtype=torch.int64)
    bags = starts.index_add_(0, offsets, starts.new_ones(len(offsets))).cumsum(0)[:-1] - 1
    count = len(offsets) - has_last_offset
    if padding is not None:
        bags = bags.masked_fill(indices == padding % len(weight), count)
    spare = padding is not None or has_last_offset  # A bag for what belongs to none.
    out = weight.new_zeros(count + spare, math.prod(weight.shape[1:]))
    out = out.scatter_reduce(
        0, bags[:, None].expand_as(rows), rows, BAG_MODES[mode], include_self=mode == 0
    )
    return out[:count], None, None, None
