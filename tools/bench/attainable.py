#!/usr/bin/env python3
"""Holds t_attainable_ms against our tuned kernels, and exits with 1 if it is over 25% off.

Without TRACES it runs each tuned CUDA solution in problems/ on this GPU. The estimate is always
worked out anew, by solarc, from --hw or else from the built-in spec that the traces name.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from common import BIN, ROOT, Trace, json_lines, latency_us, passed, results_of

TUNED = ("tuned", "cublas")
LEAST_US, MOST_ERROR = 2.0, 0.25


def lines_of(program: str, *arguments: object) -> list[Trace]:
    return results_of(shutil.which(program) or BIN / program, *arguments)


def measure() -> list[Trace]:
    solutions = [s for s in sorted(ROOT.glob("problems/*/solutions/*.cu")) if s.stem in TUNED]
    return [t for s in solutions for t in lines_of("solrun", s.parents[1], "--solution", s)]


def estimates_us(traces: list[Trace], spec: str | None) -> list[float]:
    """The traces are of one problem."""
    sol = traces[0]["sol"]
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as workloads:
        workloads.writelines(json.dumps(trace["workload"]) + "\n" for trace in traces)
        workloads.flush()
        options = ["--hw", spec or sol["hardware"], "--clock", sol["clock_mhz"]]
        problem = ROOT / "problems" / traces[0]["definition"]
        bounds = lines_of("solarc", problem, "--workload", workloads.name, *options)
    return [1e3 * bound["t_attainable_ms"] for bound in bounds]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "traces", nargs="*", type=Path, help="of earlier runs, in place of new ones"
    )
    parser.add_argument("--hw", help="a spec, as from solrun calibrate")
    args = parser.parse_args()
    saved = [trace for path in args.traces for trace in json_lines(path.read_text())]
    traces = [t for t in saved or measure() if t["solution"] not in ("baseline", "reference")]
    if not traces or not all(map(passed, traces)):
        sys.exit("there are no tuned kernels among the traces, or some did not pass")
    print(traces[0]["evaluation"]["environment"]["hardware"])
    errors = []
    for name in sorted({trace["definition"] for trace in traces}):
        own = [trace for trace in traces if trace["definition"] == name]
        for trace, estimate in zip(own, estimates_us(own, args.hw), strict=True):
            us = latency_us(trace)
            error = estimate / us - 1
            errors += [abs(error)] if us >= LEAST_US else []
            mark = "(short)" if us < LEAST_US else "OFF" if abs(error) > MOST_ERROR else ""
            axes = " ".join(f"{axis}={size}" for axis, size in trace["workload"]["axes"].items())
            print(f"{name:13}{axes:38}{us:9.2f} us {estimate:9.2f} us {error:+7.1%} {mark}")
    near = sum(error <= MOST_ERROR for error in errors)
    print(
        f"{near} of {len(errors)} workloads from {LEAST_US:g} us are within {MOST_ERROR:.0%}; "
        f"median error {statistics.median(errors):.1%}, worst {max(errors):.1%}"
    )
    return near < len(errors)


if __name__ == "__main__":
    sys.exit(main())
