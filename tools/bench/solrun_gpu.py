#!/usr/bin/env python3
"""Benchmarks of solrun on a GPU. Each exits with 1 if it misses its target.

timer       solrun's medians against a bare CUPTI loop's, and against each other
loop        the wall time of a whole run of RMSNorm workloads, with its builds cached
guards      the same, with and without confinement and the device lock
memory      the GPU's memory in use, against the size of a workload's tensors
solutions   every CUDA solution in problems/, on all its workloads
references  every problem's emitted CUDA reference, on its first workload
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import BIN, ROOT, Trace, json_lines, latency_us, passed

RMSNORM = ROOT / "problems/rmsnorm"
TUNED = RMSNORM / "solutions/tuned.cu"
HIDDEN_SIZE = 4096
BATCH_SIZES = [1, 16, 128, 512, 2048, 8192, 32768, 180000]
RUNS = 5
LEAST_SHARES = {"rmsnorm/tuned": 0.80, "gemm/cublas": 0.65}


def solrun(args: argparse.Namespace, problem: Path, *flags: object) -> list[Trace]:
    """Returns the traces of one run. Its logs pass through to stderr."""
    command = [args.solrun, problem, "--json", "--solution", *flags]
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=False)
    if not done.stdout:
        sys.exit(f"solrun gave no traces for {problem}")
    if args.traces:
        with args.traces.open("ab") as file:
            file.write(done.stdout)
    return json_lines(done.stdout)


def share_of_bound(trace: Trace) -> float:
    return 1e3 * float(trace["sol"]["t_sol_ms"]) / latency_us(trace)


def print_device(trace: Trace) -> None:
    environment = trace["evaluation"]["environment"]
    print(f"{environment['hardware']}, CUDA {environment['libs']['cuda']}")


def build_bare_loop(folder: str) -> str:
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
    program = f"{folder}/bare_loop"
    command = [f"{toolkit}/bin/nvcc", "-O3", "-std=c++17", "-arch=native", "-o", program]
    command += [str(ROOT / "tools/bench/bare_loop.cu"), str(TUNED), "-lcupti"]
    for root in (toolkit, toolkit / "extras/CUPTI"):
        command += [f"-I{root}/include", f"-L{root}/lib64", f"-Xlinker=-rpath={root}/lib64"]
    subprocess.run(command, check=True)
    return program


def close(a_us: float, b_us: float) -> bool:
    return abs(a_us - b_us) <= max(0.03 * b_us, 0.3)


def timer(args: argparse.Namespace) -> bool:
    sizes = [str(size) for size in BATCH_SIZES]
    defines = [f"-Dhidden_size={HIDDEN_SIZE}", f"-Dbatch_size={','.join(sizes)}"]
    runs: dict[str, list[list[float]]] = {"apart": [], "shifted": [], "solrun": []}
    with tempfile.TemporaryDirectory() as folder:
        program = build_bare_loop(folder)
        for _ in range(RUNS):
            for placement in ("apart", "shifted"):
                printed = subprocess.check_output([program, placement, str(HIDDEN_SIZE), *sizes])
                runs[placement].append([float(word) for word in printed.split()])
            traces = solrun(args, RMSNORM, TUNED, *defines, f"--only=1-{len(sizes)}")
            runs["solrun"].append([latency_us(trace) for trace in traces])
    print_device(traces[0])
    print(f"{'rows':>7}" + "".join(f"{name + ' us':>12} {'spread':>6}" for name in runs))
    ok = True
    for i, size in enumerate(sizes):
        times = {name: [run[i] for run in runs[name]] for name in runs}
        medians = {name: statistics.median(times[name]) for name in runs}
        good = close(medians["solrun"], medians["shifted"])
        good = good and close(max(times["solrun"]), min(times["solrun"]))
        ok = ok and good
        cells = (f"{medians[n]:12.2f} {max(times[n]) - min(times[n]):6.2f}" for n in runs)
        print(f"{size:>7}{''.join(cells)}{'' if good else '  MISSED'}")
    return ok


def loop(args: argparse.Namespace) -> bool:
    flags = ["--workload", args.workload, f"-Dhidden_size={HIDDEN_SIZE}"] if args.workload else []
    traces = solrun(args, RMSNORM, TUNED, *flags)
    print_device(traces[0])
    ok = True
    for title, extra in (("T_b measured", ["--fresh-baseline"]), ("T_b cached", [])):
        seconds = []
        for _ in range(RUNS):
            start = time.perf_counter()
            traces = solrun(args, RMSNORM, TUNED, *flags, *extra)
            seconds.append(time.perf_counter() - start)
            ok = ok and all(map(passed, traces))
        median = statistics.median(seconds)
        print(
            f"{len(traces)} workloads, {title}: median {median:.2f} s "
            f"({min(seconds):.2f} to {max(seconds):.2f})"
        )
    return ok and median < 2


def guards(args: argparse.Namespace) -> bool:
    """With --before, also against a solrun that has none of the guards."""
    unguarded = os.environ | {"SOL_CONFINE": "none", "SOL_LOCK_DIR": "none"}
    variants = {"guarded": (args.solrun, None), "unguarded": (args.solrun, unguarded)}
    if args.before:
        variants["before"] = (args.before, None)
    seconds: dict[str, list[float]] = {name: [] for name in variants}
    for _ in range(RUNS + 1):
        for name, (program, environment) in variants.items():
            command = [program, RMSNORM, "--solution", TUNED]
            start = time.perf_counter()
            subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
            seconds[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(seconds[name][1:]) for name in seconds}
    print(", ".join(f"{name} {median:.3f} s" for name, median in medians.items()))
    return medians["guarded"] < 1.1 * min(medians.values())


def peak_bytes(args: argparse.Namespace, *flags: object) -> tuple[float, Trace]:
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "-lms", "20"]
    with subprocess.Popen(query, stdout=subprocess.PIPE) as watcher:
        (trace,) = solrun(args, RMSNORM, TUNED, "--only=1", "--fresh-baseline", *flags)
        watcher.terminate()
        return 2.0**20 * max(map(int, watcher.communicate()[0].split())), trace


def memory(args: argparse.Namespace) -> bool:
    idle, _ = peak_bytes(args)
    print(f"three contexts and their flush buffers: {idle / 1e9:.2f} GB")
    ok = True
    for flags in (["--iterations=5"], ["--iterations=100"]):
        used, trace = peak_bytes(args, "-Dbatch_size=262144", "-Dhidden_size=4096", *flags)
        copies = (used - idle) / trace["sol"]["bytes"]
        print(f"{flags[0]}: {copies:.2f} copies of {trace['sol']['bytes'] / 1e9:.1f} GB")
        ok = ok and passed(trace) and copies <= 3.2
    return ok


def fill_build_cache(args: argparse.Namespace, jobs: Sequence[tuple[Path, object]]) -> None:
    """Runs side by side, so nothing that these runs measure is used."""
    with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) // 2)) as pool:
        quiet = argparse.Namespace(solrun=args.solrun, traces=None)
        list(pool.map(lambda job: solrun(quiet, *job, "--only=1", "--iterations=1"), jobs))


def solutions(args: argparse.Namespace) -> bool:
    paths = sorted(ROOT.glob("problems/*/solutions/*.cu"))
    fill_build_cache(args, [(path.parents[1], path) for path in paths])
    ok = True
    for path in paths:
        name = f"{path.parents[1].name}/{path.stem}"
        traces = solrun(args, path.parents[1], path)
        if path == paths[0]:
            print_device(traces[0])
        good = [t for t in traces if passed(t) and t["sol"]["score"] is not None]
        shares = [share_of_bound(trace) for trace in good]
        large = [share_of_bound(t) for t in good if t["sol"]["t_sol_ms"] >= 0.05] or [0]
        met = len(good) == len(traces) and max(shares) <= 1
        met = met and min(large) >= LEAST_SHARES.get(name, 0)
        ok = ok and met
        score = sum(trace["sol"]["score"] for trace in good) / len(traces)
        print(
            f"{name:24} {len(good):2}/{len(traces):<2} scored {score:.3f}; where T_SOL >= 50 us, "
            f"{min(large):.1%} to {max(large):.1%} of the roofline{'' if met else '  MISSED'}",
            flush=True,
        )
    return ok


def references(args: argparse.Namespace) -> bool:
    problems = sorted(path.parent for path in ROOT.glob("problems/*/problem.ein"))
    fill_build_cache(args, [(problem, "reference") for problem in problems])
    ok = True
    for problem in problems:
        (trace,) = solrun(args, problem, "reference", "--only=1", "--iterations=5")
        ok = ok and passed(trace) and share_of_bound(trace) <= 1
        print(f"{problem.name:28} {trace['evaluation']['status']}", flush=True)
    return ok


def main() -> int:
    benchmarks = {run.__name__: run for run in (timer, loop, guards, memory, solutions, references)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--solrun", default=BIN / "solrun", help="the program")
    parser.add_argument(
        "--workload", help=f"for loop: workloads to run at hidden size {HIDDEN_SIZE}"
    )
    parser.add_argument("--before", help="for guards: another solrun to compare with")
    parser.add_argument("--traces", type=Path, help="a file to add all traces to")
    args = parser.parse_args()
    return 0 if benchmarks[args.benchmark](args) else 1


if __name__ == "__main__":
    sys.exit(main())
