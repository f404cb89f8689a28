"""Makes tracing quick in a process that does nothing else. A capture works without this."""

import gc
import importlib
import sys
import warnings
from contextlib import nullcontext
from types import ModuleType, SimpleNamespace
from typing import Any

import torch
from torch import _decomp, _meta_registrations

from . import gpu_only
from .patching import unchanged, unpatched
from .shapes import has_meta_kernel
from .tracer import suspended

OLDEST_TORCH = "2.10"
COMPILER = "torch._dynamo"
SYMBOLIC_SHAPES = "torch.fx.experimental.symbolic_shapes"
# Meta kernels import SymPy for these tests on symbolic sizes, which here are plain integers.
SIZE_TESTS = {
    "guard_or_false": bool,
    "guard_or_true": bool,
    "guard_size_oblivious": bool,
    "statically_known_true": bool,
    "expect_true": lambda test, skip=0: test,
    "is_nested_int": lambda _: False,
    "sym_and": lambda *tests: all(tests),
    "sym_or": lambda *tests: any(tests),
}
# What a program tells the compiler has no bearing on a trace.
COMPILER_HINTS = {
    **dict.fromkeys("disable allow_in_graph disallow_in_graph graph_break".split(), unchanged),
    "compiled_autograd": SimpleNamespace(_disable=nullcontext),
}
_kept: list[Any] = []  # A registration ends with its library, and a patch with its context.


def _prefer_native_meta_kernels() -> None:
    """PyTorch overrides its C++ meta kernels with far slower Python ones, for symbolic shapes.
    This keeps only those Python kernels that have no C++ counterpart."""
    overrides = getattr(_meta_registrations, "_meta_lib_dont_use_me_use_register_meta", None)
    if overrides is None:
        return
    overrides._destroy()
    _kept.append(library := torch.library.Library("aten", "IMPL", "Meta"))
    for operator, kernel in (_decomp.decomposition_table | _decomp.meta_table).items():
        if getattr(operator, "namespace", None) != "aten":
            continue
        if torch._C._dispatch_has_kernel(operator.name()) and not has_meta_kernel(operator):
            library.impl(operator, kernel)


class _Deferred(ModuleType):
    """Has a few members of a module that is slow to import, and imports it for any other."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and (name, self.__name__) != ("__path__", COMPILER):
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        with unpatched(), suspended():
            return getattr(importlib.import_module(self.__name__), name)


def _defer(name: str, members: dict[str, Any]) -> None:
    if name not in sys.modules:
        module = sys.modules[name] = _Deferred(name)
        vars(module).update(members)
        package, _, member = name.rpartition(".")
        setattr(importlib.import_module(package), member, module)


def start(many_problems: bool) -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    # PyTorch's decompositions import its compiler, which takes seconds, only to disable it.
    _defer(COMPILER, COMPILER_HINTS)
    for name, members in gpu_only.MODULES.items():
        _defer(name, members)
    _prefer_native_meta_kernels()
    if many_problems:  # Or each problem's process would import these.
        importlib.import_module(SYMBOLIC_SHAPES)
        if "numpy" in sys.modules:
            importlib.import_module("numpy.random")
    else:
        _defer(SYMBOLIC_SHAPES, SIZE_TESTS)
    _kept.append(patches := gpu_only.without_a_gpu())  # A reference is also loaded untraced.
    patches.__enter__()
    # A trace only grows, so looking for garbage in it is wasted time.
    gc.freeze()
    gc.disable()
