#!/usr/bin/env python3
"""Shows that the commands' time and memory grow no faster than their input.

Each case is run at a base size and at 10 and 100 times that, with an empty cache. Times are CPU
time, children included, the best of several runs. Memory is that of the largest process, by GNU
time. The last column is the growth of the time from the second size to the third: 10 is linear.
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from common import BIN, ROOT, measure

HEAD = "dim N; input X: f32[N]; output Y: f32[N];"


def program(folder: Path, text: str) -> list[str]:
    (folder / "p.ein").write_text(text)
    return [str(folder / "p.ein"), "-D", "N=4096"]


def kernel(folder: Path, *parts: str) -> list[str]:
    return program(folder, "kernel k {\n" + "\n".join(parts) + "\n}\n")


def records(n: int) -> list[str]:
    lines = (ROOT / "problems/rmsnorm/workload.jsonl").read_text().splitlines()
    return [lines[i % len(lines)] for i in range(n)]


def workloads(folder: Path, n: int) -> list[str]:
    (folder / "w.jsonl").write_text("\n".join(records(n)))
    return [str(ROOT / "problems/rmsnorm"), "--workload", str(folder / "w.jsonl")]


def workloads_in_one_array(folder: Path, n: int) -> list[str]:
    (folder / "w.json").write_text(f"[{','.join(records(n))}]")
    return [str(ROOT / "problems/rmsnorm"), "--workload", str(folder / "w.json")]


def listed_values(folder: Path, n: int) -> list[str]:
    record = {"axes": {"T": n}, "inputs": {"id": [i * 7919 % 4096 for i in range(n)]}}
    (folder / "w.json").write_text(json.dumps(record))
    head = "dim N, T; input id: i32[T] in N; input X: f32[N]; output Y: f32[T];"
    return [*kernel(folder, head, "Y[t] = X[id[t]];"), "--workload", str(folder / "w.json")]


def chained_statements(folder: Path, n: int) -> list[str]:
    lets = [f"let t{i + 1}[i in N] = exp(t{i}[i]) + X[i];" for i in range(n)]
    return kernel(folder, HEAD, "let t0[i in N] = X[i];", *lets, f"Y[i] = t{n}[i];")


def updates_of_one_tensor(folder: Path, n: int) -> list[str]:
    return kernel(folder, HEAD, "Y[i] = X[i];", *["Y[i] = Y[i] * X[i];"] * n)


def layers(folder: Path, n: int) -> list[str]:
    weights = [f"input W{i}: bf16[N, N];" for i in range(n)]
    lets = [f"let t{i + 1}[i in N] = sum(W{i}[i, k] * t{i}[k] for k in N);" for i in range(n)]
    return kernel(folder, HEAD, *weights, "let t0[i in N] = X[i];", *lets, f"Y[i] = t{n}[i];")


def loops(folder: Path, n: int) -> list[str]:
    loop = "for i in N { let a = Y[i] * 2; Y[i] = a + X[i]; }"
    return kernel(folder, HEAD, "Y[i] = X[i];", *[loop] * n)


def statements_in_one_loop(folder: Path, n: int) -> list[str]:
    lets = [f"let t{i + 1} = exp(t{i});" for i in range(n)]
    return kernel(folder, HEAD, "for i in N { let t0 = X[i];", *lets, f"Y[i] = t{n}; }}")


def kernels(folder: Path, n: int) -> list[str]:
    return program(folder, "".join(f"kernel k{i} {{ {HEAD} Y[i] = X[i]; }}\n" for i in range(n)))


def problems(folder: Path, n: int) -> list[str]:
    for i in range(n):
        (folder / f"p{i}").mkdir()
        (folder / f"p{i}/problem.ein").write_text(f"kernel k {{ {HEAD} Y[i] = X[i]; }}")
    return [str(folder), "-D", "N=4096"]


def definition(folder: Path, body: str, workloads: int) -> list[str]:
    tensor = {"shape": ["N"], "dtype": "float32"}
    fields = {"name": "d", "axes": {"N": {}}, "inputs": {"x": tensor}, "outputs": {"y": tensor}}
    reference = f"def run(x):\n{body}    return x\n"
    (folder / "definition.json").write_text(json.dumps(fields | {"reference": reference}))
    return [str(folder), "-D", "N=" + ",".join(str(1000 + i) for i in range(workloads))]


def traced_operators(folder: Path, n: int) -> list[str]:
    return definition(folder, "    x = x.exp()\n" * n, 1)


def traced_workloads(folder: Path, n: int) -> list[str]:
    return definition(folder, "    x = x.exp()\n", n)


def solrun_workloads(folder: Path, n: int) -> list[str]:
    sizes = "N=" + ",".join(str(1000 + i) for i in range(n))
    problem = kernel(folder, HEAD, "Y[i] = 2 * X[i];")
    return [*problem, "-D", sizes, "--solution=reference", "--device=cpu"]


CASES: list[tuple[Callable[[Path, int], list[str]], int]] = [
    (workloads, 500),
    (workloads_in_one_array, 500),
    (listed_values, 10000),
    (chained_statements, 200),
    (updates_of_one_tensor, 200),
    (layers, 200),
    (loops, 200),
    (statements_in_one_loop, 200),
    (kernels, 200),
    (problems, 50),
    (traced_operators, 200),
    (traced_workloads, 16),
    (solrun_workloads, 2),
]


def best_run(command: list[str]) -> tuple[float, float]:
    """Milliseconds and megabytes."""
    runs: list[tuple[float, float]] = []
    while len(runs) < 5 and sum(ms for ms, _ in runs) < 1500:
        with tempfile.TemporaryDirectory() as cache:
            _, seconds, megabytes = measure(command, SOL_CACHE_DIR=cache)
        runs.append((1e3 * seconds, megabytes))
    return min(runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="default: all")
    parser.add_argument("--bin", type=Path, default=BIN)
    arguments = parser.parse_args()
    print(f"{'case':<24} {'base':>6} {'ms at 1x, 10x, 100x':>26} {'MB':>20} {'growth':>7}")
    for make, base in CASES:
        if arguments.cases and make.__name__ not in arguments.cases:
            continue
        tool = arguments.bin / ("solrun" if make is solrun_workloads else "solarc")
        results = []
        for factor in (1, 10, 100):
            with tempfile.TemporaryDirectory() as folder:
                results.append(best_run([str(tool), *make(Path(folder), base * factor), "--json"]))
        times, sizes = zip(*results, strict=True)
        figures = [f"{ms:8.1f}" for ms in times] + [f"{mb:6.1f}" for mb in sizes]
        print(f"{make.__name__:<24} {base:>6}", *figures, f"{times[2] / times[1]:7.1f}", flush=True)


if __name__ == "__main__":
    main()
