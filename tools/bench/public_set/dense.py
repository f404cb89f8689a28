"""An independent count of everything that a reference executes: PyTorch's FlopCounterMode.

The bridge's tracer only supplies tensors without data; no lowering or counting of ours is used.
"""

import json
import math
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from einsum.bridge.trace import running
from einsum.bridge.tracer import Tracer
from solar.bridge.calls import make_call
from solar.bridge.formats.definition import ExecBench

from .dataset import Problem


def dense_count(problem: Problem, workload: dict[str, Any]) -> tuple[int, int]:
    """The contraction FLOPs, and the bytes of all inputs and outputs that are not scalars."""
    program = ExecBench("dense", json.dumps(problem.definition))
    tracer = Tracer("dense", None)
    with running(tracer, backward=False), tracer:
        call = make_call(program, workload)
        tracer.begin()
        with FlopCounterMode(display=False) as counter:
            outputs = call.function(*call.arguments.values())
        inputs = [t for t in call.arguments.values() if isinstance(t, torch.Tensor) and t.dim()]
        size = sum(math.prod(t.shape) * t.dtype.itemsize for t in (*inputs, *outputs.values()))
    return counter.get_total_flops(), size
