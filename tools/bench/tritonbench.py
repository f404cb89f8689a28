#!/usr/bin/env python3
"""Takes the counts of docs/benchmarks.md on checkouts of the two TritonBench projects.

  tritonbench.py bounds PROBLEMS    how many are bounded, and why the others are not
  tritonbench.py judge PROBLEMS     runs a right solution and a wrong one on each

PROBLEMS is data/TritonBench_T_v1 or data/TritonBench_G_v1 of thunlp's checkout, or Meta's
tritonbench/operators. The right solution is the problem's own code, or an operator's
implementations. The wrong one changes the last quarter of all that the reference writes.

Starting a process on a GPU takes longer than most of these problems. So T and G go through
`solrun serve`, and one solution is right until its first workload comes again, and then wrong.
Side by side, times are too long, so the least sample is held against the bound.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from common import BIN, Trace, json_lines, passed

Row = dict[str, Any]

SPOILING = """
import torch as _torch
from torch.utils._pytree import tree_leaves as _leaves, tree_map_only as _map


def _spoil(tensor):
    flat = tensor.flatten().clone()
    tail = flat[3 * len(flat) // 4 :]
    wide = tail.float() if tail.element_size() == 1 else tail
    is_real = tail.is_floating_point() or tail.is_complex()
    tail.copy_(wide.nan_to_num(0, 0, 0) * 1.5 + 1 if is_real else wide == 0)
    return flat.view(tensor.shape)


def _spoiled(function, *args, **kwargs):
    inputs = [item for item in _leaves((args, kwargs)) if _torch.is_tensor(item)]
    before = [tensor.clone() for tensor in inputs]
    returned = _map(_torch.Tensor, _spoil, function(*args, **kwargs))
    for tensor, old in zip(inputs, before):
        if not _torch.equal(tensor, old):
            tensor.data.copy_(_spoil(tensor.data))
    return returned
"""
RIGHT_THEN_WRONG = """
import right

_kinds = []


class _Function:
    def __init__(self, target):
        self.target = target

    def __getattr__(self, name):
        return _Function(getattr(self.target, name))

    def __call__(self, *args, **kwargs):
        kind = str(_map(_torch.Tensor, lambda t: (t.shape, t.dtype), (args, kwargs)))
        if kind not in _kinds[-1:]:
            _kinds.append(kind)
        if len(_kinds) > 1 and kind == _kinds[0]:
            return _spoiled(self.target, *args, **kwargs)
        return self.target(*args, **kwargs)


def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return _Function(getattr(right, name))
"""
ALWAYS_WRONG = """
_Function.__call__ = lambda self, *args, **kwargs: _spoiled(self.target, *args, **kwargs)
"""
WRONG_METHOD = """
from tritonbench.utils import triton_op as _harness


@_harness.register_benchmark()
def wrong(self, *args, **kwargs):
    function = getattr(self, _harness.BASELINE_BENCHMARKS[self.name])(*args, **kwargs)
    return lambda: _spoiled(function)


Operator.wrong = wrong
"""


def problems_in(folder: Path) -> dict[str, Path]:
    operators = (f for f in folder.glob("*/*.py") if "\nclass Operator(" in f.read_text())
    found = {f.parent.name: f for f in operators} or {f.stem: f for f in folder.glob("*.py")}
    return dict(sorted(found.items()))


def cause(messages: str) -> str:
    found = re.search(r"(?:error|unsupported): (.*)", messages)
    return (found[1] if found else messages.strip().partition("\n")[0])[:200]


def run(*words: object, timeout: float | None = None) -> tuple[list[Trace], str]:
    command = [*map(str, words), "--json"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    except subprocess.TimeoutExpired as late:
        return json_lines(late.stdout or b""), "error: out of time"
    return json_lines(done.stdout), done.stderr


def bounds(options: argparse.Namespace, problems: dict[str, Path]) -> None:
    results, _ = run(options.bin / "solarc", *problems.values())
    by_name = defaultdict(list)
    for result in results:
        by_name[result["problem"]].append(result)
    whole = above = 0
    for name, path in problems.items():
        _, messages = run(options.bin / "solarc", path)  # From the cache, but for what fails.
        if re.search("error: |unsupported: ", messages):
            print(f"{name}: {len(by_name[name])} workloads bounded; {cause(messages)}")
            continue
        whole += 1
        above += any(not result["below_launch"] for result in by_name[name])
    print(f"{whole} of {len(problems)} are bounded in full, {above} above the launch floor")


def report(problem: str, right: list[Trace], wrong: list[Trace], cannot_run: str = "") -> Row:
    failures = {
        f"{t['solution']}: {t['evaluation']['status']}: {t['evaluation']['log'][:300]}": None
        for t in right
        if not passed(t)
    }
    timed = [t["sol"] for t in right if t["evaluation"]["performance"]]
    ratios = [min(sol["samples_ms"]) / sol["t_sol_ms"] for sol in timed if sol["t_sol_ms"]]
    row = {
        "problem": problem,
        "passed": sorted({t["solution"] for t in right} - {f.split(":")[0] for f in failures}),
        "failures": list(failures),
        "cannot_run": cannot_run,
        "timed": len(timed),
        "over_bound": round(min(ratios), 3) if ratios else None,
        "wrong_fails": any(t["evaluation"]["status"] == "INCORRECT_NUMERICAL" for t in wrong),
    }
    print(json.dumps(row), flush=True)
    return row


def choose_workloads(options: argparse.Namespace, paths: list[Path]) -> dict[str, list[Row]]:
    """The largest size of few enough bytes, then the test's calls. Without bounds, which show
    them, a small size and the first call. Listing all at once spares a Python for each."""
    results, _ = run(options.bin / "solarc", *paths)
    if not results:
        patterns = [f"--match={path.stem}" for path in paths]
        run(
            options.bin / "solrun",
            "suite",
            options.problems,
            *patterns,
            "--dry-run",
            "--device=cpu",
        )
    guess: list[Row] = [{"axes": {"size": 2}}, {"axes": {"test": 1}, "timed": False}]
    found: dict[str, list[Row]] = {}
    for result in results:
        own, workload = found.setdefault(result["problem"], guess[:1]), result["workload"]
        if "test" in workload["axes"]:
            own.append(workload | {"timed": False})
        elif result["bytes"]["unfused"] <= options.bytes:
            own[0] = workload
    chosen = {path.stem: found.get(path.stem, guess) for path in paths}
    return {name: own if len(own) > 1 else [*own, guess[1]] for name, own in chosen.items()}


def judge_files(options: argparse.Namespace, paths: list[Path]) -> list[Row]:
    def ask(path: Path, solution: Path, workloads: list[Row]) -> tuple[list[Trace], str]:
        assert service.stdin and service.stdout
        chosen = solution.with_name("workload.jsonl")
        chosen.write_text("\n".join(map(json.dumps, workloads)))
        request = {"id": 1, "problem": path, "solution": solution, "workload": chosen}
        print(json.dumps(request, default=str), file=service.stdin, flush=True)
        answer = json.loads(service.stdout.readline())
        return answer.get("traces", []), cause(answer.get("message", ""))

    command = [options.bin / "solrun", "serve", "--jobs=1", "--memory=1M", *options.flags]
    rows, pipe = [], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as service:
        assert service.stdout
        workloads = choose_workloads(options, paths)
        service.stdout.readline()
        for path in paths:
            (folder := options.scratch / path.stem).mkdir()
            functions = re.split(r"(?m)^#{100,}\s*$", path.read_text())[0]
            (folder / "right.py").write_text(functions + "\nimport torch\n")
            (solution := folder / "own.py").write_text(SPOILING + RIGHT_THEN_WRONG)
            own = workloads[path.stem]
            traces, fault = ask(path, solution, [*own, own[0] | {"uuid": "x", "timed": False}])
            if " size=" in fault or "memory" in fault:  # The reference cannot take that size.
                traces, other = ask(path, solution, [{"axes": {"test": 1}}])
                solution.write_text(SPOILING + RIGHT_THEN_WRONG + ALWAYS_WRONG)
                traces += ask(path, solution, [{"axes": {"test": 1}}])[0]
                fault += f"; {other or 'the test alone was run'}"
            rows.append(report(path.stem, traces[:-1], traces[-1:], fault))
    return rows


def judge_operator(options: argparse.Namespace, path: Path) -> list[Row]:
    def solrun(*names: str) -> tuple[list[Trace], str]:
        words = [*(f"--solution={name}" for name in names), *options.flags, "--only=1"]
        return run(options.bin / "solrun", path, *words, timeout=deadline - time.monotonic())

    deadline = time.monotonic() + options.timeout
    path.write_text(path.read_text() + SPOILING + WRONG_METHOD)
    traces, messages = solrun("?")  # The message names those that there are.
    names = messages.partition("which has ")[2].strip().split(", ")
    if "wrong" in names:
        others = [name for name in names if name != "wrong" and not re.search(options.skip, name)]
        traces, messages = solrun("reference", "wrong", *others)
    right = [trace for trace in traces if trace["solution"] != "wrong"]
    wrong = [trace for trace in traces if trace["solution"] == "wrong"]
    return [report(path.parent.name, right, wrong, "" if right else cause(messages))]


def judge(options: argparse.Namespace, problems: dict[str, Path]) -> None:
    paths = list(problems.values())
    if options.jobs > 1:
        os.environ["SOL_LOCK_DIR"] = "none"
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(options.jobs) as pool:
        options.scratch = Path(name)
        options.scratch.chmod(0o755)
        (config := options.scratch / "config.json").write_text('{"benchmark_reference": false}')
        options.flags += [f"--config={config}", f"--device={options.device}"]
        if options.problems.name == "operators":
            package = options.problems.parent
            shutil.copytree(package, options.scratch / package.name)
            copies = [options.scratch / path.relative_to(package.parent) for path in paths]
            parts = pool.map(partial(judge_operator, options), copies)
        else:
            shares = filter(None, (paths[i :: options.jobs] for i in range(options.jobs)))
            parts = pool.map(partial(judge_files, options), shares)
        rows = [row for part in parts for row in part if row["passed"]]
    ratios = [row["over_bound"] for row in rows if row["over_bound"]]
    print(
        f"{len(rows)} of {len(problems)} pass; the wrong solution fails on "
        f"{sum(row['wrong_fails'] for row in rows)} of those; "
        f"the quickest call took {min(ratios, default=0):.2f} times its bound"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("action", choices=("bounds", "judge"))
    parser.add_argument("problems", type=lambda path: Path(path).resolve())
    parser.add_argument("names", nargs="*", help="only these problems")
    parser.add_argument("--bin", type=Path, default=BIN)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--bytes", type=float, default=5e8, help="the most that a size may move")
    parser.add_argument("--skip", default="^$", help="a pattern of implementations to leave out")
    parser.add_argument("--jobs", type=int, default=1, help="side by side, which spoils the times")
    parser.add_argument("--timeout", type=float, default=1e6, help="for one operator")
    parser.add_argument("--flags", type=str.split, default=[], help="for solrun")
    options = parser.parse_intermixed_args()
    found = problems_in(options.problems)
    problems = {name: found[name] for name in options.names or found}
    (bounds if options.action == "bounds" else judge)(options, problems)


if __name__ == "__main__":
    main()
