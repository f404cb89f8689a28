"""Functions on sequences of differing lengths, whose own kernels read those lengths from memory."""

from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

NEVER = -1e30  # The log of a probability of 0. Unlike -inf it leaves gradients finite.
MEAN, SUM = 1, 2


def _integers(items: Any) -> list[int]:
    return [int(item) for item in (items.reshape(-1) if torch.is_tensor(items) else items)]


def _transposed(lengths: list[int]) -> list[int]:
    """From the lengths of the sequences to how many are left at each step, or back."""
    return [sum(length > i for length in lengths) for i in range(lengths[0])]


def pack_padded(x: Tensor, lengths: Tensor, batch_first: bool) -> tuple[Tensor, Tensor]:
    x, counts = x.transpose(0, 1) if batch_first else x, _integers(lengths)
    if len(counts) != x.shape[1] or min(counts) <= 0 or counts != sorted(counts, reverse=True):
        raise RuntimeError("each sequence needs a length above 0, and the longest comes first")
    sizes = _transposed(counts)
    return torch.cat([x[step, :size] for step, size in enumerate(sizes)]), torch.tensor(sizes)


def pad_packed(
    data: Tensor, batch_sizes: Tensor, batch_first: bool, fill: float, total_length: int
) -> tuple[Tensor, Tensor]:
    sizes = _integers(batch_sizes)
    out = data.new_full((max(total_length, len(sizes)), sizes[0], *data.shape[1:]), fill)
    for step, part in enumerate(data.split(sizes)):  # type: ignore[no-untyped-call]
        out[step, : len(part)] = part
    return out.transpose(0, 1) if batch_first else out, torch.tensor(_transposed(sizes))


def _spaced_labels(targets: Tensor, counts: list[int], blank: int) -> Tensor:
    """Each row has a blank before, between and after its labels."""
    labels = torch.full((len(counts), 2 * max(counts) + 1), blank)
    for row, (count, end) in enumerate(zip(counts, accumulate(counts), strict=True)):
        own = targets[row, :count] if targets.dim() == 2 else targets[end - count : end]
        labels[row, 1 : 2 * count : 2] = own
    return labels


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Any,
    target_lengths: Any,
    blank: int = 0,
    reduction: int = MEAN,
    zero_infinity: bool = False,
) -> Tensor:
    steps, counts = _integers(input_lengths), _integers(target_lengths)
    labels = _spaced_labels(targets, counts, blank)
    batched = log_probs if log_probs.dim() == 3 else log_probs[:, None]
    emitted = batched.gather(2, labels.expand(len(batched), -1, -1))
    repeats = labels == pad(labels, (2, 0), value=blank)[:, :-2]
    alpha = torch.where(torch.arange(labels.shape[1]) == 0, 0, NEVER).expand(labels.shape)
    history = [alpha.to(log_probs.dtype)]
    for step in range(max(steps)):
        before = pad(history[-1], (2, 0), value=NEVER)
        ways = [history[-1], before[:, 1:-1], before[:, :-2].masked_fill(repeats, NEVER)]
        history.append(torch.stack(ways).logsumexp(0) + emitted[step])
    ends = [
        history[step][row, max(2 * count - 1, 0) : 2 * count + 1].logsumexp(0)
        for row, (step, count) in enumerate(zip(steps, counts, strict=True))
    ]
    losses = -torch.stack(ends)
    losses = losses.masked_fill(losses > -NEVER / 2, 0 if zero_infinity else torch.inf)
    if reduction == MEAN:
        return (losses / torch.tensor(counts).clamp_min(1)).mean()
    return losses.sum() if reduction == SUM else losses.view(log_probs.shape[1:-1])
