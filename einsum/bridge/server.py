"""Imports PyTorch once, then forks a process for each job that it is given on stdin, a line each.

Stdin is a socket. A byte sent back on it says that there is news in the spool folder (job.py).
When a job's process ends, the file JOB.end says how. Whatever a reference prints goes nowhere.
"""

import ctypes
import os
import select
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

import torch

from . import startup
from .job import answer, fault, run_job

PR_SET_PDEATHSIG = 1


def _cause(status: int) -> str:
    code = os.waitstatus_to_exitcode(status)
    if code == -signal.SIGALRM:
        return "the reference did not finish in time; SOL_TRACE_TIMEOUT sets the seconds allowed"
    if code == -signal.SIGKILL:
        return "the reference was killed, most likely for want of memory"
    if code < 0:
        return f"the reference crashed: {signal.strsignal(-code)}"
    return f"the reference ended its process with status {code}"


def _fork(job: Path, wake: int) -> int:
    pid = os.fork()
    if pid == 0:
        try:
            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
            nowhere = os.open(os.devnull, os.O_RDWR)
            for descriptor in (0, 1, 2):
                os.dup2(nowhere, descriptor)
            run_job(job, wake)
            os._exit(0)
        finally:
            os._exit(1)
    return pid


def serve(spool: Path, processes: int, wake: int) -> None:
    running: dict[int, Path] = {}
    waiting = b""
    ended, ended_writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(ended_writer)
    while True:
        while b"\n" in waiting and len(running) < processes:
            name, _, waiting = waiting.partition(b"\n")
            job = spool / name.decode()
            running[_fork(job, wake)] = job
        for descriptor in select.select([0, ended], [], [])[0]:
            news = os.read(descriptor, 1 << 16)
            if not news:
                return
            waiting += news if descriptor == 0 else b""
        while running and (child := os.waitpid(-1, os.WNOHANG))[0]:
            job = running.pop(child[0])
            answer(job.with_name(f"{job.name}.end"), fault(_cause(child[1])))
            os.write(wake, b".")


def main() -> None:
    """Arguments: the spool folder, the number of processes, and 1 if many problems will come."""
    spool, processes, many = sys.argv[1:]
    if torch.__version__ < startup.OLDEST_TORCH:
        sys.exit(f"PyTorch {torch.__version__} is too old: {startup.OLDEST_TORCH} is needed")
    startup.start(many_problems=many == "1")
    with suppress(ConnectionError):
        serve(Path(spool), int(processes), wake=os.dup(0))
    shutil.rmtree(spool, ignore_errors=True)  # The caller is gone, and has left it behind.
    os._exit(0)
