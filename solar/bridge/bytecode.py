"""Keeps bytecode in our cache for a PyTorch that was installed without any and cannot be given it,
as in many container images. Most of the time that its import takes is then spent compiling.
"""

import fcntl
import hashlib
import importlib.util
import marshal
import os
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import machinery
from typing import Any

PACKAGES = ("triton", "torch")  # That are compiled ahead, in the order of their import.
BUSY_CORES = 2  # The tracer and the workers' zygote import side by side.
MOST_HELPERS = 16

folder = ""  # Where the bytecode is kept, if any is.


def _entry(source: bytes, path: str) -> str:
    setting = repr((importlib.util.MAGIC_NUMBER, sys.flags.optimize, path)).encode()
    return os.path.join(folder, hashlib.sha256(setting + source).hexdigest())


class _Loader(machinery.SourceFileLoader):
    def source_to_code(self, data: Any, path: Any, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        entry = _entry(data, path)
        with suppress(OSError, EOFError, ValueError, TypeError):
            return marshal.loads(self.get_data(entry))
        code = super().source_to_code(data, path, *args, **kwargs)
        self.set_data(entry, marshal.dumps(code))  # By one rename, or silently not at all.
        return code


def _take_over(packages: str) -> None:
    make_finder = machinery.FileFinder.path_hook(
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (_Loader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )

    def hook(path: str) -> Any:
        if not os.path.join(path, "").startswith(os.path.join(packages, "")):
            raise ImportError
        return make_finder(path)

    sys.path_hooks.insert(0, hook)
    sys.path_importer_cache.pop(packages, None)


def _compile_share(packages: str, share: slice, stop: int) -> None:
    paths = [
        os.path.join(parent, name)
        for package in PACKAGES
        for parent, _, names in os.walk(os.path.join(packages, package))
        for name in names
        if name.endswith(".py")
    ]
    for path in paths[share]:
        if select.select([stop], [], [], 0)[0]:
            return
        with suppress(Exception):  # An import will say what is wrong with the file.
            _Loader("", path).get_code("")


@contextmanager
def _compiling_ahead(packages: str, count: int) -> Iterator[None]:
    """On cores that would be idle. Of all who import at one time, only the first does it."""
    lock, (stop, go_on), helpers = os.open(folder, os.O_RDONLY), os.pipe(), []
    with suppress(OSError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        for i in range(count):
            if (pid := os.fork()) == 0:
                try:
                    os.close(go_on)
                    os.nice(19)
                    _compile_share(packages, slice(i, None, count), stop)
                finally:
                    os._exit(0)
            helpers.append(pid)
    try:
        yield
    finally:
        for descriptor in (lock, stop, go_on):
            os.close(descriptor)
        for pid in helpers:
            os.waitpid(pid, 0)


@contextmanager
def kept_in(cache: str) -> Iterator[None]:
    """Goes around the import of PyTorch. Later imports from beside it are served too."""
    global folder
    spec = importlib.util.find_spec("torch")
    origin, compiled = (spec.origin, spec.cached) if spec else (None, None)
    if not (cache and origin and compiled) or os.path.exists(compiled):
        yield
    elif not sys.dont_write_bytecode and os.access(os.path.dirname(origin), os.W_OK):
        yield  # Python will keep it.
    else:
        folder, packages = cache, os.path.dirname(os.path.dirname(origin))
        _take_over(packages)
        with open(origin, "rb") as file:
            is_first = not os.path.exists(_entry(file.read(), origin))
        idle_cores = min(len(os.sched_getaffinity(0)) - BUSY_CORES, MOST_HELPERS)
        with _compiling_ahead(packages, idle_cores if is_first else 0):
            yield
