"""Imports PyTorch once, then forks each worker and the reference's helper (judge/zygote.c).

It never touches a GPU, loads no solution and sees no seed, so every fork starts clean.
"""

import gc
import importlib
import importlib.metadata
import json
import os
import socket
import struct
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from einsum.bridge import bytecode

CHANNEL_FD = 3
GREETING_BYTES = 256
OLDEST_TORCH = "2.10"


def _warm_triton() -> None:
    """Before its first kernel Triton hashes its own files and compiles its link to the driver.
    Neither needs a GPU or a solution, so both are done here, once, while PyTorch is imported."""
    with suppress(Exception):  # Other releases then do it in each worker.
        importlib.import_module("triton.runtime.cache").triton_key()
        singleton = importlib.import_module("triton.backends.nvidia.driver").CudaUtils
        if singleton() is singleton.__new__(singleton):
            singleton.__init__ = lambda self: None


def _start_triton() -> threading.Thread | None:
    try:
        importlib.import_module("triton")
    except Exception:  # A solution that needs it will say so.
        return None
    with suppress(Exception):  # Or each worker's first launch would.
        importlib.import_module("triton.experimental.gluon.nvidia.hopper")
    thread = threading.Thread(target=_warm_triton)
    thread.start()
    return thread


def _become(guest: Any, request: dict[str, Any], channel: int, output: int) -> None:
    judge = request["judge"]
    while os.getppid() != judge:  # Only then can it be tied to the judge's life.
        os.kill(judge, 0)
        time.sleep(0.0002)
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.dup2(channel, CHANNEL_FD)
    os.closerange(CHANNEL_FD + 1, os.sysconf("SC_OPEN_MAX"))
    gc.enable()
    guest.serve(request["home"], request["terms"])


def _fork_orphan(guest: Any, request: dict[str, Any], channel: int, output: int) -> int:
    """Forks twice, so that the judge inherits the process. Returns its number."""
    reader, writer = os.pipe()
    if middle := os.fork():
        os.close(writer)
        os.waitpid(middle, 0)
        with open(reader, "rb") as pipe:
            return int(pipe.read() or 0)
    try:
        os.setsid()
        if pid := os.fork():
            os.setpgid(pid, pid)
            os.write(writer, b"%d" % pid)
        else:
            _become(guest, request, channel, output)
    finally:
        os._exit(0)


def _versions() -> bytes:
    found = {"torch": sys.modules["torch"].__version__}
    with suppress(ImportError):
        found["triton"] = importlib.metadata.version("triton")
    return json.dumps(found).encode().ljust(GREETING_BYTES)


def main(
    control: socket.socket, finder: Any, library_path: str, with_triton: bool, cache: str
) -> None:
    gc.disable()
    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)  # Triton's thread needs the lock briefly for each MiB it hashes.
    with bytecode.kept_in(cache):
        warming = _start_triton() if with_triton else None
        import torch
    sys.setswitchinterval(usual_interval)

    from .guest import open_library
    from .reference import Reference
    from .solution import Solution

    if torch.__version__ < OLDEST_TORCH:
        sys.exit(f"PyTorch {torch.__version__} is too old: {OLDEST_TORCH} is needed")
    library = open_library(library_path)
    if warming:
        warming.join()
    for name in [name for name in sys.modules if name.split(".")[0] in ("einsum", "runtime")]:
        del sys.modules[name]  # A solution may have modules of these names.
    sys.meta_path.remove(finder)
    gc.freeze()
    control.send(_versions())
    while (first := socket.recv_fds(control, 1 << 16, 1))[0]:
        request, channel = json.loads(os.fsdecode(first[0])), first[1][0]
        output = socket.recv_fds(control, 1, 1)[1][0]
        kind = Solution if request["home"] else Reference
        guest = kind(library, request["cuda"], request["ordinal"])
        pid = _fork_orphan(guest, request, channel, output)
        with suppress(OSError):
            os.write(channel, struct.pack("q", pid))
        os.close(channel)
        os.close(output)
    os._exit(0)
