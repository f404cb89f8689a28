#!/usr/bin/env python3
"""Measures solarc on each problem: a whole process, each further workload, and peak memory.

Times are CPU time (user and system), the best of several runs, with --json sent to /dev/null.
Further workloads are the problem's own, repeated. Memory is measured by GNU time.
"""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

from common import BIN, ROOT, measure


def cpu_seconds(command: list[str], runs: int) -> float:
    """The best of that many runs, or of fewer once they have taken a second."""
    times: list[float] = []
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    while len(times) < runs and sum(times) < 1:
        _, status, usage = os.wait4(os.posix_spawn(command[0], command, {}, file_actions=quiet), 0)
        if status != 0:
            sys.exit(f"error: {' '.join(command)} failed")
        times.append(usage.ru_utime + usage.ru_stime)
    return min(times)


def figures_of(solarc: Path, problem: Path, count: int) -> tuple[float, float, float]:
    """Milliseconds a process, microseconds a further workload, and megabytes."""
    command = [str(solarc), str(problem), "--json"]
    lines = (problem / "workload.jsonl").read_text().splitlines()
    whole = cpu_seconds(command, 20)
    repeats = max(min(count // len(lines), int(1 / whole)), 2)  # At most about a second.
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as many:
        many.write("\n".join(lines * repeats))
        many.flush()
        long_command = [*command, "--workload", many.name]
        further = (cpu_seconds(long_command, 3) - whole) / (len(lines) * (repeats - 1))
        return 1e3 * whole, 1e6 * further, measure(long_command)[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", type=Path, help="default: all in problems/")
    parser.add_argument("--workloads", type=int, default=2000, help="in the long run")
    parser.add_argument("--solarc", type=Path, default=BIN / "solarc")
    arguments = parser.parse_args()
    problems = arguments.problems or sorted(p.parent for p in ROOT.glob("problems/*/problem.ein"))

    def show(name: str, figures: list[float]) -> None:
        print(f"{name:<24} {figures[0]:>10.2f} {figures[1]:>12.1f} {figures[2]:>8.1f}", flush=True)

    print(f"{'problem':<24} {'process ms':>10} {'workload us':>12} {'peak MB':>8}")
    rows = []
    for problem in problems:
        rows.append(figures_of(arguments.solarc, problem, arguments.workloads))
        show(problem.name, list(rows[-1]))
    show("median", [statistics.median(column) for column in zip(*rows, strict=True)])
    show("largest", [max(column) for column in zip(*rows, strict=True)])


if __name__ == "__main__":
    main()
