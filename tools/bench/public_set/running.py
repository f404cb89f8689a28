"""Runs solarc, and measures its time and the memory of all its processes together."""

import json
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SAMPLE_SECONDS = 0.5


@dataclass
class Run:
    lines: list[dict[str, Any]]
    messages: list[str]  # The errors and refusals.
    seconds: float
    cpu_seconds: float  # Of all its processes.
    peak_bytes: int

    @property
    def times(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} s of CPU)"

    def by_workload(self) -> dict[str, dict[str, Any]]:
        return {line["workload"]["uuid"]: line for line in self.lines}


def _memory(pid: int) -> int:
    """The proportional set size of a process and its descendants."""
    total = 0
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            total += int(line.split()[1]) << 10 if line.startswith("Pss:") else 0
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        total += sum(_memory(int(child)) for child in children)
    return total


def children_cpu_seconds() -> float:
    """Of the processes that have ended. Orphans count too, since main adopts them."""
    with suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Solarc:
    def __init__(self, program: Path, scratch: Path) -> None:
        self.program = program
        self.scratch = scratch
        self.empty_cache()

    def empty_cache(self) -> None:
        self.cache = tempfile.mkdtemp(dir=self.scratch)

    def run(self, arguments: Iterable[object]) -> Run:
        command = [str(self.program), *map(str, arguments), "--json"]
        settings = {"SOL_CACHE_DIR": self.cache, "FLASHINFER_TRACE_DIR": str(self.scratch)}
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            cpu_before, start, peak = children_cpu_seconds(), time.monotonic(), 0
            process = subprocess.Popen(
                command, stdout=output, stderr=errors, env=os.environ | settings
            )
            while process.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(SAMPLE_SECONDS)
                peak = max(peak, _memory(process.pid))
            seconds = time.monotonic() - start
            output.seek(0)
            errors.seek(0)
            messages = [m.strip() for m in errors if "error: " in m or "unsupported: " in m]
            if process.returncode < 0:
                messages.append(f"solarc died of signal {-process.returncode}")
            lines = [json.loads(line) for line in output]
            return Run(lines, messages, seconds, children_cpu_seconds() - cpu_before, peak)
