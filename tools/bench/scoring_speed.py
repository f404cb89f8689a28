#!/usr/bin/env python3
"""Measures solrun score and rank on many traces: wall time, CPU time and peak memory.

The traces are copies of one that solrun really wrote, with its 50 samples, under other names and
with other times: 25 submissions of 250 problems with 16 workloads each. GNU time measures.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from common import BIN, ROOT, measure, results_of

PROBLEMS, WORKLOADS = 250, 16
DEVICE = "NVIDIA B200"


def write_traces(solrun: Path, folder: Path, submissions: int) -> list[str]:
    problem = ROOT / "problems/rmsnorm"
    (trace,) = results_of(solrun, problem, f"--solution={problem}/solutions/tuned.c", "--only=1")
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--submissions", type=int, default=25, help="of 4000 traces each")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--solrun", type=Path, default=BIN / "solrun")
    arguments = parser.parse_args()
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
            command = [str(arguments.solrun), *words]
            runs = [measure(command, check=False) for _ in range(arguments.runs)]
            wall, cpu, peak = zip(*runs, strict=True)
            print(f"{title:<24} {min(wall):>7.2f} {min(cpu):>7.2f} {max(peak):>8.0f}", flush=True)


if __name__ == "__main__":
    main()
