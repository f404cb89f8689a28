"""Notes the files that a reference reads, so that a cached count is dropped when one changes."""

import os
import site
import sys
from collections.abc import Iterable
from typing import Any

import torch.version

from . import bytecode

SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/")


class Dependencies:
    """Make one a process: an audit hook cannot be removed."""

    def __init__(self) -> None:
        installed = (
            sys.prefix,
            sys.base_prefix,
            *site.getsitepackages(),
            bytecode.folder or sys.prefix,
        )
        self._ignored = (*SYSTEM_FOLDERS, *(os.path.join(folder, "") for folder in installed))
        self._modules = set(sys.modules)
        self._opened: set[str] = set()
        self._known: set[str | None] = set()
        sys.addaudithook(self._audit)

    def _audit(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(details[0], (str, os.PathLike)):
            if details[2] & os.O_ACCMODE == os.O_RDONLY:
                self._opened.add(os.fsdecode(details[0]))

    def ignore(self, paths: Iterable[str | None]) -> None:
        """Files that the caller knows of."""
        self._known.update(paths)

    def paths(self) -> list[str]:
        imported = (sys.modules[name].__dict__ for name in set(sys.modules) - self._modules)
        files = (self._opened - self._known) | {module.get("__file__") or "" for module in imported}
        paths = {os.path.abspath(path) for path in files if os.path.isfile(path)}
        return [
            torch.version.__file__,
            *sorted(p for p in paths if not p.startswith(self._ignored)),
        ]
