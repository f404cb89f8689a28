"""Times one problem, the whole set cold and cached, and graphs of growing length."""

import subprocess
import sys
import time
from statistics import median

from .dataset import Problem
from .running import Solarc, children_cpu_seconds

REPEATS = 5
OPERATORS_A_STEP = 5
OPERATORS = (15_000, 30_000, 60_000, 120_000)
RECURRENCE = """import torch
steps = 1
class Model(torch.nn.Module):
    def forward(self, x, w):
        h = x[0]
        for t in range(steps):
            h = torch.tanh(h @ w + x[t] * 0.5)
        return h
def get_inputs():
    return [torch.randn(steps, 8, 64), torch.randn(64, 64)]
def get_init_inputs():
    return []
"""


def _import_torch() -> tuple[float, float]:
    cpu_before, start = children_cpu_seconds(), time.monotonic()
    subprocess.run([sys.executable, "-c", "import os, torch; os._exit(0)"], check=True)
    return time.monotonic() - start, children_cpu_seconds() - cpu_before


def _medians(times: list[tuple[float, float]]) -> str:
    return "{:.2f} s ({:.2f} s of CPU)".format(*map(median, zip(*times, strict=True)))


def measure_speed(solarc: Solarc, problems: list[Problem]) -> None:
    """Leaves the cache filled with the problems' counts."""
    imports, runs = [], []
    for _ in range(REPEATS):
        imports.append(_import_torch())
        solarc.empty_cache()
        run = solarc.run([problems[0].folder])
        runs.append((run.seconds, run.cpu_seconds))
    print(f"Speed\n  import torch: {_medians(imports)}, median of {REPEATS}")
    print(f"  problem {problems[0].number}, cold: {_medians(runs)}, median of {REPEATS}")
    path = solarc.scratch / "recurrence.py"
    path.write_text(RECURRENCE)
    for count in OPERATORS:
        run = solarc.run([path, "-D", f"steps={count // OPERATORS_A_STEP}"])
        print(f"  a loop of {count} operators: {run.times if run.lines else run.messages}")
    solarc.empty_cache()
    for state in ("cold", "cached"):
        run = solarc.run(problem.folder for problem in problems)
        print(f"  {len(run.lines)} workloads, {state}: {run.times}, {run.peak_bytes / 1e9:.2f} GB")
