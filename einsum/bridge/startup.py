"""Sets PyTorch up for quick tracing, once a process."""

import gc
import importlib
import sys
import warnings
from typing import Any

import torch
from torch import _decomp, _meta_registrations

from . import gpu_only

OLDEST_TORCH = "2.10"
SYMBOLIC_SHAPES = "torch.fx.experimental.symbolic_shapes"
NATIVE_KEYS = (
    "Meta",
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
    "CompositeImplicitAutograd",
)
_libraries: list[Any] = []  # A registration ends with its library.


def _prefer_native_meta_kernels() -> None:
    """PyTorch overrides its C++ meta kernels with far slower Python ones, for symbolic shapes.
    This keeps only those Python kernels that have no C++ counterpart."""
    overrides = getattr(_meta_registrations, "_meta_lib_dont_use_me_use_register_meta", None)
    if overrides is None:
        return
    overrides._destroy()
    _libraries.append(library := torch.library.Library("aten", "IMPL", "Meta"))
    for operator, kernel in (_decomp.decomposition_table | _decomp.meta_table).items():
        if getattr(operator, "namespace", None) != "aten":
            continue
        name = operator.name()
        if torch._C._dispatch_has_kernel(name) and not any(
            torch._C._dispatch_has_kernel_for_dispatch_key(name, key) for key in NATIVE_KEYS
        ):
            library.impl(operator, kernel)


def _unchanged(function: Any = None, *_: Any, **__: Any) -> Any:
    return _unchanged if function is None else function


class _CompilerNotYetImported(gpu_only.StandIn):
    """PyTorch's decompositions import its compiler, which takes seconds, only to disable it."""

    is_package = True
    disable = staticmethod(_unchanged)


class _SymPyNotYetImported(gpu_only.StandIn):
    """Meta kernels import SymPy for tests on symbolic sizes, which here are plain integers."""

    guard_or_false = guard_or_true = guard_size_oblivious = statically_known_true = bool
    expect_true = staticmethod(lambda test, skip=0: test)
    is_nested_int = staticmethod(lambda _: False)
    sym_and = staticmethod(lambda *tests: all(tests))
    sym_or = staticmethod(lambda *tests: any(tests))


def _prefer_plain_operators() -> None:
    """Keeps PyTorch from choosing fused CPU kernels, which hide the arithmetic."""
    torch._C._set_mkldnn_enabled(False)
    torch.backends.cuda.enable_flash_sdp(False)  # The CPU's too.
    torch.backends.mha.set_fastpath_enabled(False)
    torch.compile = _unchanged


def start(many_problems: bool) -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    sys.modules.setdefault("torch._dynamo", _CompilerNotYetImported("torch._dynamo"))
    if not many_problems and SYMBOLIC_SHAPES not in sys.modules:
        _SymPyNotYetImported(SYMBOLIC_SHAPES).install()
    _prefer_native_meta_kernels()
    _prefer_plain_operators()
    gpu_only.replace_modules()
    if many_problems:  # Or each problem's process would import these.
        importlib.import_module(SYMBOLIC_SHAPES)
        if "numpy" in sys.modules:
            importlib.import_module("numpy.random")
    # A trace only grows, so looking for garbage in it is wasted time.
    gc.freeze()
    gc.disable()
