"""A KernelBench model, made as that benchmark makes it."""

import random
import sys
from typing import Any

import torch

MODEL_SEED = 42  # Two models have the same weights only because each starts from this.


def seed_everything(seed: int) -> None:
    random.seed(seed)
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(seed)
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(seed & 0xFFFFFFFF)


def build_model(kind: Any, get_init_inputs: Any, device: torch.device) -> Any:
    """It stays in training mode, and no gradients are kept."""
    torch.set_grad_enabled(False)
    seed_everything(MODEL_SEED)
    arguments = [a.to(device) if isinstance(a, torch.Tensor) else a for a in get_init_inputs()]
    seed_everything(MODEL_SEED)
    return kind(*arguments).to(device)
