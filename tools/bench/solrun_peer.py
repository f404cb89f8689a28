#!/usr/bin/env python3
"""solrun beside sol-execbench, on a GPU. Each benchmark exits with 1 if it misses its target.

examples  verdicts and latencies of both, for each FOLDER with a solution_*.json
loop      wall times on the first FOLDER: from empty caches, again, and on a rerun under --watch
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import BIN, Trace, json_lines, latency_us, passed

RERUNS = 3
CACHES = ("SOL_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH")


def solution_of(folder: Path) -> Path:
    return min(folder.glob("solution*.json"))


def traces_of(program: list[str], folder: Path, saved: Path) -> list[Trace]:
    """Traces that are there already are used, so that a slow harness can be run beforehand."""
    if not saved.exists():
        flags = ["--solution", str(solution_of(folder)), "--compile-timeout", "600", "--json"]
        done = subprocess.run([*program, folder, *flags], capture_output=True, check=False)
        saved.write_bytes(done.stdout)
        saved.with_suffix(".log").write_bytes(done.stderr)
    return json_lines(saved.read_text())


def verdicts(traces: list[Trace]) -> list[str]:
    return [trace["evaluation"]["status"] for trace in traces]


def compare(name: str, ours: list[Trace], theirs: list[Trace]) -> bool:
    line = f"{name:28} passed {sum(map(passed, ours))}/{len(ours)}"
    line += f", peer {sum(map(passed, theirs))}/{len(theirs)}"
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=False) if passed(a) and passed(b)]
    ok = verdicts(ours) == verdicts(theirs) or not (theirs or any(map(passed, ours)))
    if pairs:
        times = [(latency_us(a), latency_us(b)) for a, b in pairs]
        close = sum(abs(a - b) <= max(0.05 * b, 0.5) for a, b in times)
        ratios = sorted(a / b for a, b in times)
        kernels = max(a["sol"]["kernels"] for a, _ in pairs)
        line += f"; {kernels:g} kernels; {close} within 5% or 0.5 us; ratio {ratios[0]:.3f}"
        line += f" to {ratios[-1]:.3f}, median {statistics.median(ratios):.3f}"
        ok = ok and (kernels > 1 or close == len(pairs))
    print(line + ("" if ok else "  MISSED"), flush=True)
    return ok


def examples(args: argparse.Namespace, scratch: Path) -> bool:
    keep = args.keep or scratch
    keep.mkdir(parents=True, exist_ok=True)
    ok = True
    for folder in args.folders:
        name = f"{folder.parent.name}.{folder.name}"
        ours = traces_of([args.solrun], folder, keep / f"{name}.solrun.jsonl")
        theirs = traces_of(shlex.split(args.peer), folder, keep / f"{name}.peer.jsonl")
        ok = compare(name, ours, theirs) and ok
    return ok


def wall_time(command: list[str], environment: dict[str, str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, env=environment, capture_output=True, check=True)
    return time.perf_counter() - start


def rerun_times(command: list[str], environment: dict[str, str], solution: Path) -> list[float]:
    """From a save that changes the source to the last trace."""
    fields = json.loads(solution.read_text())
    workloads = len((Path(command[1]) / "workload.jsonl").read_text().splitlines())
    seconds = []
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(
        [*command, "--watch"], stdout=pipe, stderr=nowhere, env=environment
    ) as run:
        assert run.stdout
        try:
            for i in range(RERUNS + 1):
                start = time.perf_counter()
                if not all(passed(json.loads(run.stdout.readline())) for _ in range(workloads)):
                    sys.exit("a workload failed under --watch")
                seconds.append(time.perf_counter() - start)
                time.sleep(1)
                fields["sources"][0]["content"] += f"\nSAVE = {i}\n"
                solution.write_text(json.dumps(fields))
        finally:
            run.terminate()
    return seconds[1:]


def loop(args: argparse.Namespace, scratch: Path) -> bool:
    folder, solution = args.folders[0], scratch / "solution.json"
    solution.write_bytes(solution_of(folder).read_bytes())
    flags = [str(folder), "--solution", str(solution), "--json"]
    ours, theirs = [args.solrun, *flags], [*shlex.split(args.peer), *flags]
    colds = []
    for i in range(args.rounds + 1):  # The first only brings both programs in from the disk.
        environment = os.environ | {name: str(scratch / f"{name}.{i}") for name in CACHES}
        colds.append((wall_time(theirs, environment), wall_time(ours, environment)))
        print("from empty caches: peer {:.2f} s, solrun {:.2f} s".format(*colds[-1]), flush=True)
    cold = [statistics.median(times) for times in zip(*colds[1:], strict=True)]
    warm = wall_time(theirs, environment), wall_time(ours, environment)
    watched = warm[0], statistics.median(rerun_times(ours, environment, solution))
    for title, (peer, own) in (("cold", cold), ("again", warm), ("--watch", watched)):
        print(f"{title:8} peer {peer:5.2f} s, solrun {own:5.2f} s: {peer / own:.1f} times sooner")
    return cold[0] >= 2 * cold[1] and watched[0] >= 5 * watched[1]


def main() -> int:
    benchmarks = {run.__name__: run for run in (examples, loop)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--solrun", default=str(BIN / "solrun"), help="the program")
    parser.add_argument("--peer", default="sol-execbench", help="the other harness's command")
    parser.add_argument("--keep", type=Path, help="for examples: a folder for the traces")
    parser.add_argument("--rounds", type=int, default=3, help="for loop: starts from empty caches")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o755)
        return 0 if benchmarks[args.benchmark](args, Path(scratch)) else 1


if __name__ == "__main__":
    sys.exit(main())
