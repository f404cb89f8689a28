"""Makes safetensors files that fit the axes of the workloads whose own files are not at hand."""

import json
from pathlib import Path

import torch

from solar.bridge.axes import resolve_axes, resolve_shape
from solar.bridge.inputs import parse_dtype

from .dataset import Problem

CODES = {torch.int32: "I32", torch.int64: "I64", torch.float32: "F32", torch.bfloat16: "BF16"}


def _tensor(name: str, shape: tuple[int, ...], axes: dict[str, int]) -> torch.Tensor:
    """Sequences of equal length, on distinct pages."""
    if name.endswith("indptr"):
        keys = axes.get("num_kv_indices", axes.get("total_kv", 0))
        total = axes["total_q"] if name == "qo_indptr" else keys
        return torch.arange(shape[0]) * total // max(shape[0] - 1, 1)
    if name.endswith("indices"):
        return torch.randperm(max(axes["num_pages"], shape[0]))[: shape[0]] % axes["num_pages"]
    return torch.randn(shape)


def _save(path: Path, tensors: dict[str, torch.Tensor]) -> None:
    header, data = {}, b""
    for key, tensor in tensors.items():
        raw = bytes(tensor.flatten().view(torch.uint8).tolist())
        offsets = [len(data), len(data) + len(raw)]
        header[key] = {"dtype": CODES[tensor.dtype], "shape": tensor.shape, "data_offsets": offsets}
        data += raw
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def write_index_files(problem: Problem, root: Path) -> None:
    torch.manual_seed(0)
    for workload in problem.workloads:
        axes = resolve_axes(problem.definition["axes"], workload["axes"])
        files: dict[str, dict[str, torch.Tensor]] = {}
        for name, spec in workload["inputs"].items():
            if spec["type"] == "safetensors":
                declared = problem.definition["inputs"][name]
                tensor = _tensor(name, resolve_shape(name, declared["shape"], axes), axes)
                dtype = parse_dtype(name, declared["dtype"])
                files.setdefault(spec["path"], {})[spec["tensor_key"]] = tensor.to(dtype)
        for path, tensors in files.items():
            _save(root / path, tensors)
