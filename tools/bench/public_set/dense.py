"""An independent count of everything that a reference executes: PyTorch's FlopCounterMode.

The bridge's tracer only supplies tensors without data; no lowering or counting of ours is used.
"""

import json
import math
from typing import Any

import torch
from bridge.programs import Definition
from bridge.trace import running
from bridge.tracer import Tracer
from torch.utils.flop_counter import FlopCounterMode

from .dataset import Problem


def dense_count(problem: Problem, workload: dict[str, Any]) -> tuple[int, int]:
    """The contraction FLOPs, and the bytes of all inputs and outputs that are not scalars."""
    program = Definition("dense", json.dumps(problem.definition), "dense")
    tracer = Tracer("dense", None)
    with running(tracer, backward=False), tracer:
        call = program.prepare(workload)
        tracer.begin()
        with FlopCounterMode(display=False) as counter:
            outputs = call.function(*call.arguments.values())
        inputs = [t for t in call.arguments.values() if isinstance(t, torch.Tensor) and t.dim()]
        size = sum(math.prod(t.shape) * t.dtype.itemsize for t in (*inputs, *outputs.values()))
    return counter.get_total_flops(), size
