"""What the judge tells of a model's parameters, which it never sees itself."""

from typing import Any

import torch

MOST_NAMED, MOST_SAMPLED = 8, 64


def _parameters(model: Any) -> dict[str, torch.Tensor]:
    named = model.named_parameters() if isinstance(model, torch.nn.Module) else ()
    return {name: p for name, p in named if not torch.nn.parameter.is_lazy(p) and p.numel()}


def first_elements(model: Any) -> dict[str, float]:
    some = list(_parameters(model).items())[:MOST_SAMPLED]
    return {name: float(p[(0,) * p.dim()].detach().real.float().nan_to_num()) for name, p in some}


def has_other_weights(model: Any, reference: dict[str, float]) -> bool:
    """A parameter that has another name here is looked for among all."""
    own = first_elements(model)
    return any(own[n] != x if n in own else x not in own.values() for n, x in reference.items())


def plain_weights(model: Any) -> str | None:
    """Those that are all 0 or all 1, as a normalisation's are, for a message."""
    plain = [n for n, p in _parameters(model).items() if not p.any() or bool((p == 1).all())]
    return ", ".join(plain[:MOST_NAMED] + ["..."] * (len(plain) > MOST_NAMED)) or None
