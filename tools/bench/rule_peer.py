#!/usr/bin/env python3
"""Both rules and sol-execbench, on a GPU, with kernels that others wrote.

pick      copies the best that passed of each problem, and ten with CUDA graphs, from RUNS (which
          has PROBLEM/candidates/*.json) and PROBLEMS into FOLDER, with two workloads each
verdicts  runs them side by side; exits with 1 if any verdicts differ
cost      the wall time of both rules, one run at a time; exits with 1 if sound adds 10%
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from common import BIN, Trace

WITH_GRAPHS = 10
FEW_CALLS = {"warmup_runs": 3, "iterations": 12, "benchmark_reference": False}


def write_case(args: argparse.Namespace, candidate: dict[str, Any]) -> None:
    problem = args.problems / str(candidate["task_id"])
    folder = args.folder / f"{problem.name}-{candidate['cand_id']}"
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(problem / "definition.json", folder)
    lines = (problem / "workload.jsonl").read_text().splitlines()
    by_time = sorted(candidate["per_workload"], key=lambda w: w["latency_ms"])
    chosen = by_time[0], by_time[len(by_time) // 3]
    (folder / "workload.jsonl").write_text("".join(lines[w["index"]] + "\n" for w in chosen))
    (folder / "solution.json").write_text(json.dumps(candidate["submit"]))
    (folder / "few.json").write_text(json.dumps(FEW_CALLS))


def pick(args: argparse.Namespace) -> bool:
    found = (json.loads(path.read_text()) for path in sorted(args.runs.glob("*/candidates/*.json")))
    right = [c for c in found if c.get("correct") and c.get("submit")]
    right.sort(key=lambda c: c["sol_score"] or 0)
    best = list({c["task_id"]: c for c in right}.values())
    graphs = [c for c in right if "CUDAGraph" in json.dumps(c["submit"]) and c not in best]
    varied = list({c["task_id"]: c for c in graphs}.values())
    for candidate in best + (varied + [c for c in graphs if c not in varied])[:WITH_GRAPHS]:
        write_case(args, candidate)
    return True


def command(args: argparse.Namespace, harness: str, folder: Path) -> list[str]:
    program = shlex.split(args.peer) if harness == "peer" else [args.solrun, f"--rule={harness}"]
    return [*program, str(folder), "--solution", str(folder / "solution.json"), "--json"]


def traces_of(args: argparse.Namespace, harness: str, folder: Path) -> list[Trace]:
    """Traces that are there already are used."""
    saved = folder / f"{harness}.jsonl"
    if not saved.exists():
        flags = ["--config", str(folder / "few.json"), "--compile-timeout", "600"]
        done = subprocess.run(
            command(args, harness, folder) + flags,
            env=os.environ | {"SOL_LOCK_DIR": "none"},
            capture_output=True,
            check=False,
        )
        saved.write_bytes(done.stdout)
        saved.with_suffix(".log").write_bytes(done.stderr)
    return [json.loads(line) for line in saved.read_text().splitlines()]


def agree(args: argparse.Namespace, folder: Path) -> bool:
    traces = {harness: traces_of(args, harness, folder) for harness in args.harnesses}
    statuses = {h: [t["evaluation"]["status"] for t in found] for h, found in traces.items()}
    logs = {t["evaluation"]["log"][-300:] for found in traces.values() for t in found} - {""}
    same = all(found and found == statuses[args.harnesses[0]] for found in statuses.values())
    shown = " ".join(statuses[args.harnesses[0]]) if same else f"DIFFER {statuses}"
    print("\n    ".join([f"{folder.name:18} {shown}", *logs]), flush=True)
    return same


def cases(args: argparse.Namespace) -> list[Path]:
    return sorted({path for pattern in args.only for path in args.folder.glob(pattern)})


def verdicts(args: argparse.Namespace) -> bool:
    with ThreadPoolExecutor(args.jobs) as pool:
        same = list(pool.map(lambda folder: agree(args, folder), cases(args)))
    print(f"the verdicts are the same for {sum(same)} of {len(same)}")
    return all(same)


def cost(args: argparse.Namespace) -> bool:
    totals = {"sound": 0.0, "benchmark": 0.0}
    for folder in cases(args):
        seconds: dict[str, list[float]] = {rule: [] for rule in totals}
        for rule in [*totals] * args.rounds:
            start = time.perf_counter()
            subprocess.run(command(args, rule, folder), capture_output=True, check=True)
            seconds[rule].append(time.perf_counter() - start)
        print(folder.name, *(f"{rule} {min(s):.2f} s" for rule, s in seconds.items()), flush=True)
        totals = {rule: total + min(seconds[rule]) for rule, total in totals.items()}
    print(f"sound adds {totals['sound'] / totals['benchmark'] - 1:.1%}")
    return totals["sound"] < 1.1 * totals["benchmark"]


def main() -> int:
    steps = {step.__name__: step for step in (pick, verdicts, cost)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=steps)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--runs", type=Path)
    parser.add_argument("--problems", type=Path)
    parser.add_argument("--only", nargs="+", default=["*"], help="patterns of names in FOLDER")
    parser.add_argument("--harnesses", nargs="+", default=["sound", "benchmark", "peer"])
    parser.add_argument("--jobs", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=3, help="for cost: the quickest counts")
    parser.add_argument("--solrun", default=str(BIN / "solrun"), help="the program")
    parser.add_argument("--peer", default="sol-execbench", help="the other harness's command")
    args = parser.parse_args()
    return 0 if steps[args.step](args) else 1


if __name__ == "__main__":
    sys.exit(main())
