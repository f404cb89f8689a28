"""Does one job, in a process of its own: some workloads of one problem.

The request is the file JOB in the spool folder. The answer for its Nth workload is the file JOB.N,
which holds a graph or a fault.
"""

import gc
import json
import os
import resource
import signal
import traceback
from functools import partial
from pathlib import Path
from typing import Any

from .depends import Dependencies
from .faults import Refusal, WrongInputError
from .functions import OnCpu, replaced
from .programs import open_program
from .sample import sample
from .trace import trace
from .tracer import Tracer

FILENAME = "<reference>"
MEMORY_LIMIT = 3 << 30  # Bytes, beyond what PyTorch itself has taken.
GARBAGE_LIMIT = 200 << 20
LONGEST_MESSAGE = 600


def fault(message: str, line: int = 0, unsupported: bool = False) -> dict[str, Any]:
    return {"fault": message[:LONGEST_MESSAGE], "line": line, "unsupported": unsupported}


def describe(error: BaseException) -> dict[str, Any]:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [
        getattr(error, "line", 0) if isinstance(error, WrongInputError) else 0,
        *(line for frame, line in frames if frame.f_code.co_filename == FILENAME),
    ]
    if isinstance(error, (Refusal, WrongInputError)):
        return fault(str(error), lines[-1], isinstance(error, Refusal))
    if isinstance(error, SyntaxError) and error.filename == FILENAME:
        return fault(f"the reference does not parse: {error.msg}", error.lineno or 0)
    text = str(error).strip().partition("\n")[0]
    if isinstance(error, MemoryError) or "can't allocate memory" in text:
        return fault(f"the reference ran out of memory ({MEMORY_LIMIT >> 30} GiB)", lines[-1])
    if isinstance(error, NotImplementedError) and "Meta" in text:
        name = text.partition(": ")[0]
        return fault(f"the operator '{name}' cannot be traced without data", lines[-1], True)
    return fault(f"the reference raised {type(error).__name__}: {text}".rstrip(": "), lines[-1])


def answer(path: Path, content: dict[str, Any]) -> None:
    draft = path.with_name(path.name + "~")
    draft.write_text(json.dumps(content, separators=(",", ":"), check_circular=False))
    draft.rename(path)


def _data_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()


def _limit_memory() -> None:
    limit = _data_bytes() + MEMORY_LIMIT
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY or limit < soft:
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))


def _do(request: dict[str, Any], workload: dict[str, Any], path: Path) -> dict[str, Any]:
    program = open_program(request["problem"], FILENAME)
    lowered = frozenset(request["operators"])
    if request["sample"]:
        return sample(program, workload, lowered, request["backward"], path)
    prepare = partial(program.prepare, workload)
    return trace(Tracer(FILENAME, lowered), program.name, prepare, request["backward"]).graph


def _do_on_either_device(
    request: dict[str, Any], workload: dict[str, Any], path: Path
) -> dict[str, Any]:
    """A branch on is_cuda goes the CPU's way, unless the reference refuses that."""
    try:
        return _do(request, workload, path)
    except Exception:
        if "is_cuda" not in request["problem"]["text"]:
            raise
    with replaced(OnCpu, "claims_cuda", True):
        return _do(request, workload, path)


def run_job(path: Path, wake: int) -> None:
    """Writes a byte to the descriptor wake after each answer. A hang ends in SIGALRM."""
    request = json.loads(path.read_text(errors="replace"))
    dependencies = Dependencies(str(path.parent))
    named = {spec.get("path") for w in request["workloads"] for spec in w["inputs"].values()}
    _limit_memory()
    collected_at = _data_bytes()
    for i, workload in enumerate(request["workloads"]):
        target = path.with_name(f"{path.name}.{i}")
        signal.alarm(request["timeout"])
        try:
            content = _do_on_either_device(request, workload, target)
            content["depends"] = dependencies.paths(named)
        except BaseException as error:  # Also SystemExit: the reference cannot end the job.
            content = describe(error)
        signal.alarm(0)
        answer(target, content)
        os.write(wake, b".")
        del content
        if _data_bytes() > collected_at + GARBAGE_LIMIT:
            gc.collect()
            collected_at = _data_bytes()
