"""Makes one input of a definition as SOL-ExecBench would. Under a tracer nothing is allocated."""

import json
import math
import mmap
import re
from typing import Any

import torch

from .faults import WrongInputError

WIDE_REALS = (torch.float64, torch.float32, torch.float16, torch.bfloat16)
BINARY_MASKS = ("x_mask", "text_mask", "aspect_ratio_mask", "drop_mask", "attention_mask")
BINARY_WORDS = ("binary", "{0, 1}", "0 or 1", "1.0 for valid", "0.0 for masked")
DECAYS = {"A": (-1.0, -0.001), "A_log": (-5.0, -1.0), "g": (-5.0, 0.0)}
E2M1_MIDPOINTS = (0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0)
SAFETENSORS_DTYPES = {
    "BOOL": torch.bool,
    "U8": torch.uint8,
    "I8": torch.int8,
    "I16": torch.int16,
    "I32": torch.int32,
    "I64": torch.int64,
    "F8_E4M3": torch.float8_e4m3fn,
    "F8_E5M2": torch.float8_e5m2,
    "F16": torch.float16,
    "BF16": torch.bfloat16,
    "F32": torch.float32,
    "F64": torch.float64,
}
Shape = tuple[int, ...]


def parse_dtype(owner: str, name: Any) -> torch.dtype:
    dtype = getattr(torch, "float4_e2m1fn_x2" if name == "float4_e2m1" else str(name), None)
    if not isinstance(dtype, torch.dtype):
        raise WrongInputError(f"'{owner}' has the unknown dtype {name!r}")
    return dtype


def _mask(name: str, about: str, shape: Shape, dtype: torch.dtype) -> torch.Tensor | None:
    is_square = len(shape) >= 2 and shape[-1] == shape[-2]
    is_causal = "attention mask" in about and "causal" in about
    if is_square and (is_causal or name in ("attention_mask", "causal_mask")):
        return torch.full(shape, torch.finfo(dtype).min, dtype=dtype).triu(1)
    if name in BINARY_MASKS or (name.endswith("_mask") and any(w in about for w in BINARY_WORDS)):
        return torch.randint(2, shape)
    return None


def _by_name(name: str, about: str, shape: Shape, dtype: torch.dtype) -> torch.Tensor:
    stem = name.rstrip("0123456789")
    if norm := re.search(r"norm\d*_(weight|bias)$", name):
        return torch.full(shape, float(norm[1] == "weight"))
    if (mask := _mask(name, about, shape, dtype)) is not None:
        return mask
    if name in DECAYS:
        return torch.empty(shape).uniform_(*DECAYS[name])
    if name == "A_cumsum":
        return torch.empty(shape).uniform_(-0.1, 0).cumsum(-1)
    normal = torch.randn(shape)
    if wave := re.fullmatch(r"(cos|sin)(?:_cached)?|rope_(cos|sin)", name):
        angles = normal.clamp(-math.pi, math.pi)
        return angles.cos() if "cos" in wave.groups() else angles.sin()
    if re.search(r"(^|_)(rstd|std|var|variance)$", stem):
        return normal.abs() + 0.1
    is_softmax = "softmax" in about and "output" in about
    if is_softmax or name in ("attn_weights", "attention_weights", "routing_weights"):
        return normal.softmax(-1)
    if len(shape) >= 2 and re.search(r"^weight$|_(weights?|projs?|weight_matrix)$", stem):
        return normal / math.sqrt(max(shape[-1], 1))
    return normal


def _random_e2m1(shape: Shape) -> torch.Tensor:
    """Rounded normal values, two to a byte along the last axis, which halves it."""
    normal = torch.randn((*shape[:-1], shape[-1] // 2, 2) if shape else (2,))
    codes = torch.bucketize(normal.abs(), torch.tensor(E2M1_MIDPOINTS)) + 8 * (normal < 0)
    return (codes[..., 0] + 16 * codes[..., 1]).to(torch.uint8)


def random_input(name: str, about: str, shape: Shape, dtype: torch.dtype) -> torch.Tensor:
    if dtype in WIDE_REALS:
        return _by_name(name, about.lower(), shape, dtype).to(dtype)
    if dtype == torch.float4_e2m1fn_x2:
        return _random_e2m1(shape).view(dtype)
    if dtype.is_floating_point:
        return torch.randn(shape).clamp(-2, 2).to(dtype)
    if dtype == torch.bool:
        return torch.randint(2, shape).bool()
    limits = torch.iinfo(dtype)
    return torch.randint(max(limits.min, -1024), min(limits.max + 1, 1024), shape, dtype=dtype)


def read_safetensors(path: str, key: str, shape: Shape, dtype: torch.dtype) -> torch.Tensor:
    """Maps the file, so that data which decides nothing is never read. Call it untraced."""
    try:
        with open(path, "rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        start = 8 + int.from_bytes(data[:8], "little")
        header = json.loads(data[8:start])
        if key not in header:
            raise WrongInputError(f"{path} has no tensor '{key}'")
        entry = header[key]
        if tuple(entry["shape"]) != shape or SAFETENSORS_DTYPES.get(entry["dtype"]) != dtype:
            raise WrongInputError(
                f"'{key}' in {path} is {entry['dtype']} {entry['shape']}, "
                f"but {dtype} {list(shape)} is declared"
            )
        if 0 in shape:
            return torch.empty(shape, dtype=dtype)
        offset = start + entry["data_offsets"][0]
        return torch.frombuffer(data, dtype=dtype, count=math.prod(shape), offset=offset).view(
            shape
        )
    except (OSError, ValueError, KeyError, TypeError, IndexError) as error:
        raise WrongInputError(f"{path} is no valid safetensors file: {error}") from None
