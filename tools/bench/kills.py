#!/usr/bin/env python3
"""Ends runs of solrun at random moments, or fills their disk, and checks that nothing is lost.

After each, the exit code is not 0, the results are whole lines, every result that was announced on
stdout is among them, no process is left, and the same run then passes with the same cache.
"""

import argparse
import contextlib
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from common import BIN, adopt_orphans, json_lines, passed

WORKLOADS = 16
PROBLEM = "kernel twice { dim N; input X: f32[N]; output Y: f32[N]; Y[i] = 2 * X[i]; }\n"
SOLUTIONS = {
    "c": "void run(const float *x, float *y, long n) { while (n--) y[n] = 2 * x[n]; } // ",
    "py": "def run(x):\n    return 2 * x\n# ",
}
ENDINGS = {
    "SIGKILL": (os.kill, signal.SIGKILL),
    "SIGKILL to the group": (os.killpg, signal.SIGKILL),
    "Ctrl-C": (os.killpg, signal.SIGINT),
}
CACHES = ("empty", "edited", "warm")


class Lost(Exception):
    """A promise was broken."""


class Bench:
    def __init__(self, solrun: Path, folder: Path, language: str) -> None:
        self.disk = folder / "disk"
        self.results = self.disk / "results.jsonl"
        self.solution = folder / f"solution.{language}"
        self.source = SOLUTIONS[language]
        self.disk.mkdir()
        (folder / "twice.ein").write_text(PROBLEM)
        sizes = ",".join(str(4096 + i) for i in range(WORKLOADS))
        self.command = [str(solrun), str(folder / "twice.ein"), f"-DN={sizes}", "--device=cpu"]
        self.command += ["--solution", str(self.solution), "--json", "-o", str(self.results)]
        self.environment = os.environ | {
            "SOL_CACHE_DIR": str(self.disk / "cache"),
            "SOL_LOCK_DIR": str(folder),
            "TMPDIR": str(self.disk),
        }

    def prepare(self, cache: str) -> None:
        """The next run builds everything, only the solution, or nothing."""
        if cache != "warm":
            self.solution.write_text(f"{self.source}{time.time_ns()}\n")
        if cache == "empty":
            shutil.rmtree(self.disk / "cache", ignore_errors=True)

    def start(self) -> subprocess.Popen[bytes]:
        self.results.unlink(missing_ok=True)
        return subprocess.Popen(
            self.command,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def finish(self, run: subprocess.Popen[bytes]) -> tuple[int, str]:
        """Returns how many workloads passed, and what was said on stderr."""
        announced, errors = run.communicate(timeout=600)
        await_orphans()
        saved = self.results.read_bytes() if self.results.exists() else b""
        if saved[-1:] not in (b"", b"\n") or not saved.startswith(announced):
            raise Lost("a result is torn or missing")
        count = sum(map(passed, json_lines(saved)))
        if run.returncode == 0 and count < WORKLOADS:
            raise Lost("the exit code is 0")
        return count, errors.decode(errors="replace")

    def run_whole(self) -> float:
        """Returns the seconds that it took."""
        start = time.monotonic()
        saved, errors = self.finish(self.start())
        if saved < WORKLOADS:
            raise Lost(f"the next run fails: {errors}")
        return time.monotonic() - start


def await_orphans() -> None:
    """What a run leaves behind falls to this process, and must end by itself."""
    deadline = time.monotonic() + 10
    with contextlib.suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                time.sleep(0.005)
        raise Lost("a process is left")


def kills(bench: Bench, count: int, chance: random.Random) -> None:
    seconds = {}
    for cache in CACHES:
        bench.prepare(cache)
        seconds[cache] = bench.run_whole()
    tally: Counter[int] = Counter()
    while tally.total() < count:
        cache = chance.choice(CACHES)
        bench.prepare(cache)
        name = chance.choice(list(ENDINGS))
        run = bench.start()
        time.sleep(chance.uniform(0, seconds[cache]))
        send, number = ENDINGS[name]
        send(run.pid, number)
        saved, _ = bench.finish(run)
        if run.returncode != 0:
            tally[saved] += 1
        bench.run_whole()
    print(f"{count} kills, nothing lost; by results saved: {dict(sorted(tally.items()))}")


def full_disk(bench: Bench, count: int) -> None:
    """The disk grows by a page each time, from none to what a cold run needs, and beyond."""
    tally: Counter[int] = Counter()
    for pages in range(1, count + 1):
        mount = ["mount", "-t", "tmpfs", "disk", str(bench.disk), "-o"]
        subprocess.run([*mount, f"nr_blocks={pages}"], check=True)
        try:
            bench.prepare("empty")
            saved, errors = bench.finish(bench.start())
            if saved < WORKLOADS and "No space left" not in errors:
                raise Lost(f"with {pages} pages, the cause is not named: {errors}")
            tally[saved] += 1
            subprocess.run([*mount, "remount,size=256m"], check=True)
            bench.run_whole()
        finally:
            subprocess.run(["umount", "--lazy", str(bench.disk)], check=True)
    print(f"{count} sizes of disk, nothing lost; by results saved: {dict(sorted(tally.items()))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--language", choices=SOLUTIONS, default="c")
    parser.add_argument("--full-disk", action="store_true", help="mounts; use under unshare -rm")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--solrun", type=Path, default=BIN / "solrun")
    arguments = parser.parse_args()
    adopt_orphans()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.solrun, Path(folder), arguments.language)
        try:
            if arguments.full_disk:
                full_disk(bench, arguments.count)
            else:
                kills(bench, arguments.count, random.Random(arguments.seed))
        except Lost as lost:
            sys.exit(f"error: {lost}")


if __name__ == "__main__":
    main()
