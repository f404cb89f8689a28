#!/usr/bin/env python3
"""Prints what speculative decoding can gain if every step runs at the speed of light.

usage: tools/speculative/ceilings.py [--drafted K] [--lengths A,B,...] [SOLARC_OPTION]...

Every time is a bound from solarc, which must be on PATH. See docs/speculative.md.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

PROBLEMS = Path(__file__).resolve().parents[2] / "problems"
BATCHES = [2**n for n in range(10)]
CONTEXTS = [1024 * 2**n for n in range(6)]

Point = tuple[int, int]  # Batch and context.


def sweep(name: str, options: list[str]) -> dict[Point, dict]:
    folder = PROBLEMS / name
    command = ["solarc", str(folder), "--workload", str(folder / "model.jsonl")]
    command += ["-DB=" + ",".join(map(str, BATCHES)), "-DS=" + ",".join(map(str, CONTEXTS))]
    try:
        done = subprocess.run(
            [*command, "--json", "--no-ops", *options], stdout=subprocess.PIPE, check=True
        )
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    results = [json.loads(line) for line in done.stdout.splitlines()]
    return {(r["workload"]["axes"]["B"], r["workload"]["axes"]["S"]): r for r in results}


def print_grid(title: str, cell: Callable[[Point], str]) -> None:
    print(f"{title}\n  batch" + "".join(f"{batch:>7} " for batch in BATCHES).rstrip())
    for context in CONTEXTS:
        cells = "".join(f"{cell((batch, context)):>8}" for batch in BATCHES)
        print(f"{context // 1024:>6}K{cells}".rstrip())
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("--drafted", type=int, default=4, help="tokens drafted in a round (4)")
    parser.add_argument(
        "--lengths",
        type=lambda text: [float(item) for item in text.split(",")],
        default=[2.0, 2.6, 3.3],
        help="mean tokens gained in a round, the target's own included (2.0,2.6,3.3)",
    )
    args, options = parser.parse_known_args()
    if args.drafted < 1 or not all(1 <= length <= args.drafted + 1 for length in args.lengths):
        parser.error("a round drafts at least one token, and gains from 1 to one more than that")
    plain = sweep("spec_verify", ["-DT=1", *options])
    verify = sweep("spec_verify", [f"-DT={args.drafted + 1}", *options])
    draft = sweep("spec_draft", options)

    def break_even(point: Point) -> float:
        round_ms = args.drafted * draft[point]["t_sol_ms"] + verify[point]["t_sol_ms"]
        return round_ms / plain[point]["t_sol_ms"]

    def verify_cell(point: Point) -> str:
        mark = "c" if verify[point]["bound_by"] == "compute" else " "
        return f"{verify[point]['t_sol_ms']:.2f}{mark}"

    print_grid("The verify step's T_SOL in ms, by context; c: bound by compute", verify_cell)
    print_grid("The acceptance length that breaks even", lambda p: f"{break_even(p):.2f} ")
    for length in args.lengths:

        def gain_cell(point: Point, length: float = length) -> str:
            gain = length / break_even(point)
            return f"{gain:.2f}{'!' if gain < 1 else ' '}"

        print_grid(f"The speed-up ceiling at acceptance length {length}; !: below 1", gain_cell)


if __name__ == "__main__":
    main()
