#!/usr/bin/env python3
"""Runs problems with their own reference as the solution. Each should pass every workload, take no
less than its bound, and score 0.5 against itself. Exits with 1 if one does not.

Arguments after -- go to solrun.
"""

import argparse
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import BIN, Trace, json_lines, passed

SCORE_MARGIN = 0.03


def faults(traces: list[Trace]) -> list[str]:
    found = []
    for trace in traces:
        evaluation, sol = trace["evaluation"], trace["sol"]
        if not passed(trace):
            found.append(f"{evaluation['status']}: {evaluation['log']}")
        elif sol["score"] is None:
            found.append(f"{sol['no_score']} {evaluation['log']}")
        elif "below_bound" in sol["flags"]:
            found.append("a time is below its bound")
    return list(dict.fromkeys(fault.partition("\n")[0][:160] for fault in found))


def try_problem(args: argparse.Namespace, flags: list[str], problem: Path) -> bool | None:
    """None if there was no time left for it."""
    if time.monotonic() > args.deadline:
        return None
    command = [args.solrun, problem, "--solution=reference", "--fresh-baseline", "--json", *flags]
    start = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    traces = json_lines(done.stdout)
    found = faults(traces) if traces else [done.stderr.strip()]
    score = statistics.fmean(trace["sol"]["score"] or 0 for trace in traces) if traces else 0
    ok = not found and abs(score - 0.5) <= SCORE_MARGIN
    print(
        f"{problem.name:>6} {sum(map(passed, traces)):2}/{len(traces):<2} score {score:.3f} "
        f"{time.monotonic() - start:5.1f} s{'' if ok else '  MISSED'}  {'; '.join(found)}",
        flush=True,
    )
    if args.traces:
        with args.traces.open("a") as file:
            file.write(done.stdout)
    return ok


def main() -> int:
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="+", type=Path)
    parser.add_argument("--solrun", default=BIN / "solrun", help="the program")
    parser.add_argument("--jobs", type=int, default=1, help="runs that take turns on the device")
    parser.add_argument("--seconds", type=float, default=1e9, help="start none after so long")
    parser.add_argument("--traces", type=Path, help="a file to add all traces to")
    args = parser.parse_args(words[:split])
    args.deadline = time.monotonic() + args.seconds
    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(lambda p: try_problem(args, words[split + 1 :], p), args.problems))
    print(
        f"{results.count(True)} met, {results.count(False)} missed, {results.count(None)} not run"
    )
    return 1 if False in results else 0


if __name__ == "__main__":
    sys.exit(main())
