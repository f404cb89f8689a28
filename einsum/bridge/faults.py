"""The two ways in which the bridge itself gives up on a problem, and whose fault an error is."""

import re
import traceback

NO_KERNEL = re.compile(r"Meta' backend|[Mm]eta (tensor|kernel)|fake impl|data is not allocated")
NO_RULE = re.compile(r"tensor subclass|HigherOrderOperator")
NO_DEVICE = re.compile(r"CUDA enabled|NVIDIA driver|No CUDA GPUs|on CUDA|CUDA' backend")


class WrongInputError(Exception):
    """The problem or the workload is at fault."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line  # Of the reference, where no frame shows it.


class Refusal(BaseException):
    """A valid program that cannot be traced. The reference's `except Exception` lets it pass."""


def summary(error: BaseException) -> str:
    text = str(error).strip().partition("\n")[0]
    return text if isinstance(error, Refusal) else f"{type(error).__name__}: {text}".rstrip(": ")


def _calls(error: BaseException, hook: str) -> list[str]:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    found = [frame.f_locals.get("func") for frame in frames if frame.f_code.co_name == hook]
    return [str(f if hasattr(f, "_schema") else getattr(f, "__name__", f)) for f in found if f]


def refusal_for(error: Exception) -> Refusal:
    """Takes the blame for an error, and names the operator or function that was being traced."""
    names = _calls(error, "__torch_dispatch__") or _calls(error, "__torch_function__")
    what = f"'{names[0].removeprefix('aten.')}'" if names else "this"
    why = "it needs data" if NO_KERNEL.search(str(error)) else summary(error)
    return Refusal(f"{what} cannot be traced: {why}").with_traceback(error.__traceback__)


def is_ours(error: Exception) -> bool:
    """True if it plainly comes from tracing. Faults of shape are RuntimeErrors or IndexErrors."""
    if isinstance(error, (WrongInputError, MemoryError)):
        return False
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    is_slip = isinstance(error, (AttributeError, TypeError, LookupError, NotImplementedError))
    if is_slip and not isinstance(error, IndexError) and _calls(error, "__torch_dispatch__"):
        return True
    is_triton = frames[-1].f_globals.get("__name__", "").startswith("triton.")
    return is_triton or any(sign.search(str(error)) for sign in (NO_KERNEL, NO_RULE, NO_DEVICE))
