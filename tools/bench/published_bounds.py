#!/usr/bin/env python3
"""Compares our bounds of the public RMSNorm workloads with SOL-ExecBench's published ones.

A published bound holds a fixed 0.0004 ms, which is taken off. What remains must agree with ours
within 2% or 0.0001 ms, the step to which it was rounded.
"""

import argparse
import json
import sys
from pathlib import Path

from common import BIN, ROOT, results_of

OUR_PROBLEMS = {
    **dict.fromkeys(range(210, 213), "fused_add_rmsnorm"),
    **dict.fromkeys(range(230, 236), "rmsnorm"),
}
FIXED_MS = 0.0004


def bounds(solarc: Path, folder: Path, ours: str) -> list[tuple[float, float]]:
    """Our bound and the published one for each workload of a public problem."""
    hidden_size = json.loads((folder / "definition.json").read_bytes())["axes"]["hidden_size"]
    published = json.loads((folder / "metadata.json").read_bytes())["sol"]["per_workload"]
    flags = ["--workload", folder / "workload.jsonl", f"-Dhidden_size={hidden_size['value']}"]
    results = results_of(solarc, ROOT / "problems" / ours, *flags)
    pairs = []
    for result, theirs in zip(results, published, strict=True):
        if result["workload"]["axes"] != theirs["axes"]:
            sys.exit(f"error: the metadata of {folder} is not in the order of its workloads")
        pairs.append((result["t_sol_ms"], theirs["sol_ms"] - FIXED_MS))
    return pairs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds problems 1/ to 235/")
    parser.add_argument("--solarc", type=Path, default=BIN / "solarc")
    arguments = parser.parse_args()
    missing = [number for number in OUR_PROBLEMS if not (arguments.data / str(number)).is_dir()]
    if missing:
        parser.error(f"'{arguments.data}' has no folder {missing[0]}/")

    agreed = total = 0
    print("problem  ours               agree  largest difference")
    for number, ours in OUR_PROBLEMS.items():
        pairs = bounds(arguments.solarc, arguments.data / str(number), ours)
        good = sum(abs(mine - theirs) <= max(0.02 * theirs, 0.0001) for mine, theirs in pairs)
        worst = max(abs(mine - theirs) for mine, theirs in pairs)
        print(f"{number:<8} {ours:<18} {good:>2}/{len(pairs):<2}  {worst:.6f} ms")
        agreed += good
        total += len(pairs)
    print(f"{agreed} of {total} workloads agree")
    return 0 if agreed == total else 1


if __name__ == "__main__":
    sys.exit(main())
