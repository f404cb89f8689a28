#!/usr/bin/env python3
"""Measures solrun score and rank on many traces: wall time, CPU time and peak memory.

The traces are copies of one that solrun really wrote, with its 50 samples, under other names and
with other times: 25 submissions of 250 problems with 16 workloads each. GNU time measures.
"""

import argparse
import json
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROBLEMS, WORKLOADS = 250, 16
DEVICE = "NVIDIA B200"


def write_traces(solrun: Path, folder: Path, submissions: int) -> list[str]:
    problem = ROOT / "problems/rmsnorm"
    command = [
        str(solrun),
        str(problem),
        f"--solution={problem}/solutions/tuned.c",
        "--only=1",
        "--json",
    ]
    trace = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    trace["evaluation"]["environment"]["hardware"] = DEVICE
    draw = random.Random(0)
    paths = [folder / "traces" / f"team{i}.jsonl" for i in range(submissions)]
    paths[0].parent.mkdir()
    for path in paths:
        with path.open("w") as out:
            for i in range(PROBLEMS * WORKLOADS):
                ms = draw.uniform(0.01, 1)
                trace.update(definition=f"problem{i // WORKLOADS}", solution=path.stem)
                trace["workload"]["uuid"] = f"{i:036}"
                trace["evaluation"]["performance"]["latency_ms"] = ms
                trace["sol"]["samples_ms"] = [round(ms * draw.gauss(1, 0.01), 6) for _ in range(50)]
                print(json.dumps(trace), file=out)
    return [str(path) for path in paths]


def write_anchors(path: Path) -> None:
    with path.open("w") as out:
        for i in range(PROBLEMS * WORKLOADS):
            names = {"definition": f"problem{i // WORKLOADS}", "uuid": f"{i:036}", "device": DEVICE}
            print(json.dumps({**names, "t_sol_ms": 0.005, "t_baseline_ms": 0.3}), file=out)


def measure(command: list[str], runs: int) -> tuple[float, float, float]:
    """The least wall and CPU seconds of that many runs, and the most megabytes."""
    figures = []
    for _ in range(runs):
        timed = ["time", "--quiet", "-f", "%e %U %S %M", *command]
        result = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        if "error" in result.stderr:
            raise SystemExit(result.stderr)
        wall, user, system, kibibytes = map(float, result.stderr.split()[-4:])
        figures.append((wall, user + system, kibibytes * 1024 / 1e6))
    walls, cpus, sizes = zip(*figures, strict=True)
    return min(walls), min(cpus), max(sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--submissions", type=int, default=25, help="of 4000 traces each")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--solrun", type=Path, default=ROOT / "build/bin/solrun")
    arguments = parser.parse_args()
    if not shutil.which("time"):
        parser.error("GNU time is missing (Debian's package 'time')")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        paths = write_traces(arguments.solrun, folder, arguments.submissions)
        write_anchors(folder / "anchors.jsonl")
        anchors, tree = f"--anchors={folder}/anchors.jsonl", f"{folder}/traces"
        size = sum(Path(path).stat().st_size for path in paths) / 1e6
        print(f"{len(paths) * PROBLEMS * WORKLOADS} traces, {size:.0f} MB")
        print(f"{'command':<24} {'wall s':>7} {'CPU s':>7} {'peak MB':>8}")
        for title, words in {
            "rank --anchors": ["rank", *paths, anchors],
            "score --anchors": ["score", tree, anchors],
            "score --anchors --json": ["score", tree, anchors, "--json"],
            "score --anchors -o": ["score", tree, anchors, "-o", f"{folder}/scored"],
        }.items():
            wall, cpu, peak = measure([str(arguments.solrun), *words], arguments.runs)
            print(f"{title:<24} {wall:>7.2f} {cpu:>7.2f} {peak:>8.0f}", flush=True)


if __name__ == "__main__":
    main()
