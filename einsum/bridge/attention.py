"""The flash, memory-efficient and cuDNN attention operators and gradients, as plain attention.

They differ in the order of their axes and in how they spell their options, which are read by name.
A gradient is formed from query, key and value alone: a kernel need not read the saved results.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from .record import Operator, named_arguments

aten = torch.ops.aten
Options = dict[str, Any]
BOTTOM_RIGHT = 2  # Of custom_mask_type.


def _option(options: Options, *names: str) -> Any:
    return next((options[name] for name in names if options.get(name) is not None), None)


def _hidden(rows: int, keys: int, options: Options) -> Tensor | None:
    left, right = options.get("window_size_left"), options.get("window_size_right")
    if options.get("window_size"):
        left = options["window_size"] - 1
    if options.get("is_causal") or options.get("custom_mask_type"):
        right = 0
    ends_align = options["is_flash"] or options.get("custom_mask_type") == BOTTOM_RIGHT
    ahead = torch.arange(keys) - torch.arange(rows)[:, None] - (keys - rows) * ends_align
    tests = [side * ahead > n for side, n in ((-1, left), (1, right)) if n is not None and n >= 0]
    return tests[0] | tests[-1] if tests else None


def _attend(options: Options, q: Tensor, k: Tensor, v: Tensor, *gradient: Tensor) -> list[Tensor]:
    """Heads come before tokens. Gives the output and the log of each row's sum, or the gradients of
    the three operands and of the bias."""
    group, dtype = q.shape[1] // k.shape[1], q.dtype
    k, v = (t.repeat_interleave(group, 1) for t in (k, v))
    scale = options["scale"] or q.shape[-1] ** -0.5
    scores = (q.float() @ k.float().mT) * scale
    if (bias := _option(options, "bias", "attn_bias", "attn_mask")) is not None:
        scores = scores + bias
    if (hidden := _hidden(q.shape[2], k.shape[2], options)) is not None:
        scores = scores.masked_fill(hidden, -torch.inf)
    weights = aten._safe_softmax(scores, -1)
    if not gradient:
        kept = torch.dropout(weights, options["dropout_p"], True)
        return [kept.to(dtype) @ v, scores.logsumexp(-1)]
    slopes = weights * (gradient[0] @ v.mT)
    slopes = (slopes - weights * slopes.sum(-1, True)).to(dtype)
    shared = slopes.mT @ q * scale, weights.to(dtype).mT @ gradient[0]
    return [slopes @ k * scale, *(t.unflatten(1, (-1, group)).sum(2) for t in shared), slopes]


def _sequences(options: Options, starts: Tensor, tensors: list[Tensor]) -> Iterator[list[Tensor]]:
    """The operands of each of the sequences that lie end to end."""
    q, k, v, *gradient = tensors
    key_starts = _option(options, "cum_seq_k", "cu_seqlens_k")
    used, pages = _option(options, "seqused_k", "seqlen_k"), options.get("block_table")
    for i, (begin, end) in enumerate(pairwise(map(int, starts))):
        if pages is None:
            pair = [t[:, :, int(key_starts[i]) : int(key_starts[i + 1])] for t in (k, v)]
        else:
            pair = [t[pages[i]].transpose(0, 1).flatten(1, 2)[None] for t in (k, v)]
        pair = pair if used is None else [t[:, :, : int(used[i])] for t in pair]
        yield [q[:, :, begin:end], *pair, *(t[:, :, begin:end] for t in gradient)]


def _decompose(operator: Operator, *args: Any, **kwargs: Any) -> Any:
    options, name = named_arguments(operator, args, kwargs), operator.overloadpacket.__name__
    options["is_flash"] = "flash" in name and "cpu" not in name
    starts = _option(options, "cum_seq_q", "cu_seqlens_q")
    if _option(options, "alibi_slopes", "seqused_k" if starts is None else "") is not None:
        return NotImplemented
    tensors = [
        options[n] for n in ("query", "key", "value", "grad_out", "grad_out_") if n in options
    ]
    is_backward, is_flat = name.endswith("backward"), tensors[0].dim() == 3
    swaps = is_flat or name.startswith(("_flash", "_efficient"))
    tensors = [t[None] if t.dim() == 3 else t for t in tensors]
    tensors = [t.transpose(1, 2) if swaps else t for t in tensors]
    if starts is None or starts.numel() == 0:
        found = _attend(options, *tensors)
    else:
        parts = [_attend(options, *part)[:3] for part in _sequences(options, starts, tensors)]
        found = [torch.cat(pieces, 2) for pieces in zip(*parts, strict=True)]
    for i in range(3 if is_backward else 1):
        found[i] = found[i].transpose(1, 2) if swaps else found[i]
    found = [t[0] if is_flat else t for t in found]
    if _option(options, "bias", "attn_bias") is None:
        del found[3:]
    lengths = iter(t.shape[2] for t in tensors)
    rest = operator._schema.returns[len(found) :]
    results = (*found, *(None if str(r.type) == "Tensor" else next(lengths) for r in rest))
    return results[: len(operator._schema.returns)]


DECOMPOSITIONS = {
    operator.default: partial(_decompose, operator.default)
    for kind in ("flash", "efficient", "cudnn")
    for name in (
        f"_{kind}_attention_forward",
        f"_{kind}_attention_backward",
        f"_scaled_dot_product_{kind}_attention",
        f"_scaled_dot_product_{kind}_attention_backward",
        f"_scaled_dot_product_{kind}_attention_for_cpu",
        f"_scaled_dot_product_{kind}_attention_for_cpu_backward",
    )
    if (operator := getattr(aten, name, None))
}
