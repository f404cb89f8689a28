"""Changes to PyTorch that last as long as a context."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_originals: list[tuple[Any, str, Any]] = []


@contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    _originals.append((owner, name, original := getattr(owner, name)))
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)
        _originals.pop()


@contextmanager
def redirected(function: Any, stand_in: Callable[..., Any]) -> Iterator[None]:
    """Changes what a Python function does, under whichever names it has been imported."""

    def jump(*args: Any, _stand_in: Any, **kwargs: Any) -> Any:
        return _stand_in(*args, **kwargs)

    function = inspect.unwrap(function)
    with (
        replaced(function, "__code__", jump.__code__),
        replaced(function, "__kwdefaults__", {"_stand_in": stand_in}),
    ):
        yield


@contextmanager
def unpatched() -> Iterator[None]:
    """For importing a module that looks into PyTorch's own functions."""
    with ExitStack() as stack:
        for original in _originals[::-1]:
            stack.enter_context(replaced(*original))
        yield


def unchanged(function: Any = None, *_: Any, **__: Any) -> Any:
    """Stands in for a decorator, with or without arguments."""
    return unchanged if function is None else function
