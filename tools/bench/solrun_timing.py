#!/usr/bin/env python3
"""Benchmarks of the timing protocol on a GPU. Each exits with 1 if it misses its target.

itself    each PROBLEM's reference as the solution: its mean score is 0.5
steady    queued times of a chain of kernels and of each PROBLEM, on an idle and a busy host
single    one kernel takes as long under queued as under eager
graphs    the chain and each PROBLEM, plain and wrapped in a CUDA graph, under both timings
launches  every way to launch passes, and work that the device launches is in the time

A PROBLEM is a folder in SOL-ExecBench's format and a workload's number, as in problems/115:9.
"""

import argparse
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from common import BIN, ROOT, Trace, latency_us, passed
from solrun_gpu import HIDDEN_SIZE, RMSNORM, TUNED, solrun

FIXTURES = ROOT / "tests/runtime/fixtures"
LAUNCHES = re.findall(r"^    ([A-Z_]+),", (FIXTURES / "launches/launches.h").read_text(), re.M)
ON_OTHER_STREAM, CHILD_US = 100, 200
BUILDS = {
    "launches.cu": "CHAIN|BY_HOST|.*_NODE",
    "child_kernels.json": "BY_HOST|AS_",
    "child_graphs.json": "IN_.*_GRAPH",
}
TIMINGS = ("eager", "queued")

GRAPH_WRAPPER = """
plain, captured = run, []

def run(*arguments):
    if not captured:
        inputs = [a.clone() if torch.is_tensor(a) else a for a in arguments]
        plain(*inputs)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            captured.extend([graph, inputs, plain(*inputs)])
    graph, inputs, outputs = captured
    for kept, argument in zip(inputs, arguments):
        if torch.is_tensor(kept):
            kept.copy_(argument)
    graph.replay()
    return outputs
"""


def run_problem(args: argparse.Namespace, problem: str, *flags: object) -> Trace:
    folder, _, workload = problem.rpartition(":")
    return solrun(args, Path(folder), *flags, f"--only={workload}")[0]


def run_launches(
    args: argparse.Namespace, modes: list[int], timing: str, solution: str = "launches.cu"
) -> list[Trace]:
    flags = ["-DN=1000", f"-DMode={','.join(map(str, modes))}", f"--timing={timing}", args.alone]
    return solrun(args, FIXTURES / "twice.ein", FIXTURES / "launches" / solution, *flags)


def shown(trace: Trace) -> str:
    if not passed(trace):
        return f"{trace['evaluation']['status']}: {trace['evaluation']['log'][:100]}"
    return " ".join([f"{latency_us(trace):.2f} us", *trace["sol"]["flags"]])


def agree(times_us: list[float]) -> bool:
    return max(times_us) - min(times_us) <= max(0.03 * min(times_us), 0.5)


def report(line: str, met: bool) -> bool:
    print(line + ("" if met else "  MISSED"), flush=True)
    return met


def itself(args: argparse.Namespace) -> Iterator[bool]:
    for problem in args.problems:
        flags = ["reference", "--fresh-baseline"]
        traces = [run_problem(args, problem, *flags) for _ in range(args.runs)]
        scores = [trace["sol"]["score"] or 0 for trace in traces]
        mean, each = statistics.fmean(scores), " ".join(f"{score:.3f}" for score in scores)
        idle = 1 - 1e3 * traces[0]["sol"]["busy_ms"] / latency_us(traces[0])
        line = f"{problem}: {shown(traces[0])}, {idle:.0%} gaps; scores {each}, mean {mean:.3f}"
        yield report(line, abs(mean - 0.5) <= 0.015)


@contextmanager
def spinning(processes: int) -> Iterator[None]:
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(processes)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def steady(args: argparse.Namespace) -> Iterator[bool]:
    for problem in ["chain", *args.problems]:
        traces = []
        for busy_cores in (0, len(os.sched_getaffinity(0))):
            with spinning(busy_cores):
                traces += [
                    run_launches(args, [LAUNCHES.index("CHAIN")], "queued")[0]
                    if problem == "chain"
                    else run_problem(args, problem, "reference", "--timing=queued", args.alone)
                    for _ in range(args.runs)
                ]
            print(f"{problem}, {busy_cores} busy:", ", ".join(map(shown, traces[-args.runs :])))
        times = list(map(latency_us, traces))
        yield report(f"{problem}: {min(times):.2f} to {max(times):.2f} us", agree(times))


def single(args: argparse.Namespace) -> Iterator[bool]:
    rows = [1, 128, 2048, 8192, 32768]
    flags = [f"-Dhidden_size={HIDDEN_SIZE}", f"-Dbatch_size={','.join(map(str, rows))}"]
    flags += [f"--only=1-{len(rows)}", args.alone]
    runs = [solrun(args, RMSNORM, TUNED, *flags, f"--timing={timing}") for timing in TIMINGS]
    for size, eager, queued in zip(rows, *runs, strict=True):
        line = f"{size} rows: eager {shown(eager)}, queued {shown(queued)}"
        yield report(line, agree([latency_us(eager), latency_us(queued)]))


def graphs(args: argparse.Namespace) -> Iterator[bool]:
    chains = [LAUNCHES.index("CHAIN"), LAUNCHES.index("CHAIN_AS_GRAPH")]
    for problem in ["chain", *args.problems]:
        for timing in TIMINGS:
            if problem == "chain":
                plain, graph = run_launches(args, chains, timing)
            else:
                definition = Path(problem.rpartition(":")[0], "definition.json")
                wrapped = args.folder / "wrapped.py"
                wrapped.write_text(json.loads(definition.read_text())["reference"] + GRAPH_WRAPPER)
                plain, graph = (
                    run_problem(args, problem, solution, f"--timing={timing}", args.alone)
                    for solution in ("reference", wrapped)
                )
            line = f"{problem}, {timing}: plain {shown(plain)}, graph {shown(graph)}"
            gain = latency_us(plain) / latency_us(graph) if passed(graph) else float("inf")
            yield report(line, timing == "eager" or problem == "chain" or gain < 1.25)


def launches(args: argparse.Namespace) -> Iterator[bool]:
    by_host = LAUNCHES.index("BY_HOST")
    for timing, (solution, names) in itertools.product(TIMINGS, BUILDS.items()):
        modes = [mode for mode, name in enumerate(LAUNCHES) if re.match(names, name)]
        modes += [ON_OTHER_STREAM + mode for mode in modes if mode >= by_host]
        for mode, trace in zip(modes, run_launches(args, modes, timing, solution), strict=True):
            name = LAUNCHES[mode % ON_OTHER_STREAM] + " on another stream" * (
                mode >= ON_OTHER_STREAM
            )
            met = passed(trace) and (mode < by_host or latency_us(trace) >= CHILD_US)
            yield report(f"{timing}, {solution}, {name}: {shown(trace)}", met)


def main() -> int:
    benchmarks = {run.__name__: run for run in (itself, steady, single, graphs, launches)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("problems", nargs="*", metavar="PROBLEM")
    parser.add_argument("--runs", type=int, default=5, help="for itself and steady")
    parser.add_argument("--solrun", default=BIN / "solrun", help="the program")
    parser.add_argument("--traces", type=Path, help="a file to add all traces to")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        args.folder = Path(folder)
        config = args.folder / "config.json"
        config.write_text('{"benchmark_reference": false}')
        args.alone = f"--config={config}"  # Times no baseline.
        return int(list(benchmarks[args.benchmark](args)).count(False) > 0)


if __name__ == "__main__":
    sys.exit(main())
