"""Makes one input of a definition as SOL-ExecBench would. Under a tracer nothing is allocated."""

import math
import mmap
import re
from typing import Any

import torch

from einsum.bridge.faults import WrongInputError

WIDE_REALS = (torch.float64, torch.float32, torch.float16, torch.bfloat16)
BINARY_MASKS = ("x_mask", "text_mask", "aspect_ratio_mask", "drop_mask", "attention_mask")
BINARY_WORDS = ("binary", "{0, 1}", "0 or 1", "1.0 for valid", "0.0 for masked")
DECAYS = {"A": (-1.0, -0.001), "A_log": (-5.0, -1.0), "g": (-5.0, 0.0)}
E2M1_MIDPOINTS = (0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0)
Shape = tuple[int, ...]


def parse_dtype(owner: str, name: Any) -> torch.dtype:
    dtype = getattr(torch, "float4_e2m1fn_x2" if name == "float4_e2m1" else str(name), None)
    if not isinstance(dtype, torch.dtype):
        raise WrongInputError(f"'{owner}' has the unknown dtype {name!r}")
    return dtype


def _rule(name: str, about: str, shape: Shape) -> str:
    """The first that matches, of those for the wide real dtypes."""
    stem, about = name.rstrip("0123456789"), about.lower()
    if norm := re.search(r"norm\d*_(weight|bias)$", name):
        return "ones" if norm[1] == "weight" else "zeros"
    is_square = len(shape) >= 2 and shape[-1] == shape[-2]
    is_causal = "attention mask" in about and "causal" in about
    if is_square and (is_causal or name in ("attention_mask", "causal_mask")):
        return "causal"
    if name in BINARY_MASKS or (name.endswith("_mask") and any(w in about for w in BINARY_WORDS)):
        return "binary"
    if name in DECAYS or name == "A_cumsum":
        return name
    if wave := re.fullmatch(r"(cos|sin)(?:_cached)?|rope_(cos|sin)", name):
        return wave[1] or wave[2]
    if re.search(r"(^|_)(rstd|std|var|variance)$", stem):
        return "positive"
    is_softmax = "softmax" in about and "output" in about
    if is_softmax or name in ("attn_weights", "attention_weights", "routing_weights"):
        return "softmax"
    if len(shape) >= 2 and re.search(r"^weight$|_(weights?|projs?|weight_matrix)$", stem):
        return "weight"
    return "normal"


def normal_law(name: str, about: str, shape: Shape) -> tuple[float, float] | None:
    """The mean and deviation of a wide real input, if it is normal or a constant."""
    rule = _rule(name, about, shape)
    if rule == "weight":
        return 0.0, 1 / math.sqrt(max(shape[-1], 1))
    return {"ones": (1.0, 0.0), "zeros": (0.0, 0.0), "normal": (0.0, 1.0)}.get(rule)


def _by_name(name: str, about: str, shape: Shape, dtype: torch.dtype) -> torch.Tensor:
    if law := normal_law(name, about, shape):
        mean, deviation = law
        if not deviation:
            return torch.full(shape, mean)
        return torch.randn(shape) if deviation == 1 else torch.randn(shape) * deviation
    rule = _rule(name, about, shape)
    if rule == "causal":
        return torch.full(shape, torch.finfo(dtype).min, dtype=dtype).triu(1)
    if rule == "binary":
        return torch.randint(2, shape)
    if rule in DECAYS:
        return torch.empty(shape).uniform_(*DECAYS[rule])
    if rule == "A_cumsum":
        return torch.empty(shape).uniform_(-0.1, 0).cumsum(-1)
    normal = torch.randn(shape)
    if rule in ("cos", "sin"):
        angles = normal.clamp(-math.pi, math.pi)
        return angles.cos() if rule == "cos" else angles.sin()
    return normal.softmax(-1) if rule == "softmax" else normal.abs() + 0.1


def _random_e2m1(shape: Shape) -> torch.Tensor:
    """Rounded normal values, two to a byte along the last axis, which halves it."""
    normal = torch.randn((*shape[:-1], shape[-1] // 2, 2) if shape else (2,))
    codes = torch.bucketize(normal.abs(), torch.tensor(E2M1_MIDPOINTS)) + 8 * (normal < 0)
    return (codes[..., 0] + 16 * codes[..., 1]).to(torch.uint8)


def random_input(name: str, about: str, shape: Shape, dtype: torch.dtype) -> torch.Tensor:
    if dtype in WIDE_REALS:
        return _by_name(name, about, shape, dtype).to(dtype)
    if dtype == torch.float4_e2m1fn_x2:
        return _random_e2m1(shape).view(dtype)
    if dtype.is_floating_point:
        return torch.randn(shape).clamp(-2, 2).to(dtype)
    if dtype == torch.bool:
        return torch.randint(2, shape).bool()
    limits = torch.iinfo(dtype)
    return torch.randint(max(limits.min, -1024), min(limits.max + 1, 1024), shape, dtype=dtype)


def stored_input(place: dict[str, Any], dtype: torch.dtype) -> torch.Tensor:
    """A tensor of a file that C has checked. It is mapped, so that data which decides nothing is
    never read. Call it untraced."""
    shape = place["shape"]
    if 0 in shape:
        return torch.empty(shape, dtype=dtype)
    with open(place["path"], "rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    flat = torch.frombuffer(data, dtype=dtype, count=math.prod(shape), offset=place["offset"])
    return flat.view(shape)
