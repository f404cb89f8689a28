"""Lets a generator fill a table of indices in a Python loop at nearly PyTorch's own speed.

Such a write is done at once, on real data, in place of being recorded and replayed later.
"""

from typing import Any

from . import values
from .record import Node, Traced, Version, Window
from .tracer import Tracer, suspended

LARGEST_TABLE = 1 << 20  # Elements.


def _is_table(tensor: Any) -> bool:
    return (
        type(tensor) is Traced
        and not tensor.form.is_real
        and tensor.block.elements <= LARGEST_TABLE
    )


def _open_table(tracer: Tracer, target: Traced) -> Node:
    """Makes the storage's latest version a literal, which nothing has read and so may change."""
    storage = target.block
    latest = storage.latest
    if latest.node.is_open:
        return latest.node
    before = Window(latest, storage.layout, 0)
    values.compute(before)
    node = tracer.new_node(None, (), {}, [])
    node.basis, node.stand_in = values.origin([before])
    node.is_open = True
    node.results.append(Window(Version(storage, node, None), storage.layout, 0))
    assert latest.data is not None
    storage.latest.data = latest.data.to(storage.layout.dtype, copy=True)
    return node


def fill(tracer: Tracer, target: Any, place: Any, item: Any) -> bool:
    """Does target[place] = item, if it is such a write."""
    places = place if isinstance(place, tuple) else (place,)
    is_plain = all(type(part) is int for part in places) and (type(item) is int or _is_table(item))
    if not (tracer.preparing and is_plain and _is_table(target)):
        return False
    with suspended():
        sources = [] if type(item) is int else [item.window()]
        real = values.compute(sources[0]) if sources else item
        node = _open_table(tracer, target)
        values.compute(target.window())[place] = real
    if sources:
        node.basis, node.stand_in = values.origin([*sources, target.window()])
    return True
