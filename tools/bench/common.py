"""What the benchmarks share: where the programs are, running them, and reading their traces."""

import ctypes
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / "build/bin"
PR_SET_CHILD_SUBREAPER = 36

Trace = dict[str, Any]


def json_lines(text: str | bytes) -> list[Trace]:
    return [json.loads(line) for line in text.splitlines() if line.strip()]


def results_of(*words: object) -> list[Trace]:
    """Runs solarc or solrun with --json. Its messages pass through to stderr."""
    command = [*map(str, words), "--json"]
    results = json_lines(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    return results or sys.exit(f"error: no results from {' '.join(command)}")


def passed(trace: Trace) -> bool:
    return bool(trace["evaluation"]["status"] == "PASSED")


def latency_us(trace: Trace) -> float:
    return 1e3 * float(trace["evaluation"]["performance"]["latency_ms"])


def adopt_orphans() -> None:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def measure(command: list[str], check: bool = True, **settings: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds, and megabytes of the largest process. Without check, only a run
    that reports an error fails."""
    # A child of this process would be charged with Python's memory, so GNU time starts it.
    if not shutil.which("time"):
        sys.exit("error: GNU time is missing (Debian's package 'time')")
    timed = ["time", "--quiet", "-f", "%M", *command]
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(
        timed, env=os.environ | settings, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if (check and done.returncode) or b"error" in done.stderr:
        sys.exit(f"error: {' '.join(command)} failed\n{done.stderr.decode()}")
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return wall, cpu, int(done.stderr.split()[-1]) * 1024 / 1e6
