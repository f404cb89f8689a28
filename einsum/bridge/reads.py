"""Finds the work that reaches a program's results through Python, as in `w / y.max().item()`.

No tensor shows what Python does with a number. So the call is traced again with other numbers read
at that line. If that changes nothing, the number was only printed or checked, and needs no work.
"""

from collections.abc import Callable
from itertools import zip_longest

import torch

from .faults import Refusal
from .record import Basis, Node, Window, ancestry
from .trace import Capture
from .tracer import Tracer

MOST_LINES = 8
EVERY, FIRST, LAST = slice(None), slice(1), slice(-1, None)
Attempt = Callable[[Tracer], Capture]


def _changed(tensor: torch.Tensor, part: slice) -> torch.Tensor:
    """Integers stay within their range where they can, since they may be indices."""
    flat = tensor.flatten().clone()
    if flat.is_floating_point() or flat.is_complex():
        flat[part] = (flat.roll(1) + 1 + 2 * flat.abs().max())[part]
    else:
        flat[part] = (flat[part] - 1).abs()
    return flat.view(tensor.shape)


def _following_inputs(tracer: Tracer) -> set[Node]:
    """The calls whose results follow from more than indices and constants."""
    found = set(tracer.nodes[: tracer.first_node])
    for node in tracer.nodes[tracer.first_node :]:
        is_state = not node.operator and node.written()[0].version.storage in tracer.state
        if is_state or any(operand.version.node in found for operand in node.operands):
            found.add(node)
    return found


def _may_hide_work(window: Window, live: set[Node], first_node: int) -> bool:
    """A scalar input is a constant, and an integer that follows from integers is a size."""
    node = window.version.node
    if window.layout.is_real:
        return node.index >= first_node or window.version.storage.elements > 1
    idle = ancestry([node], live) if node.index >= first_node else []
    if any(operand.layout.is_real for n in idle if n.index >= first_node for operand in n.operands):
        return True
    live.update(idle)  # So that a loop of reads does not search them again.
    return False


def with_reads(new_tracer: Callable[[], Tracer], attempt: Attempt) -> Capture:
    found = attempt(tracer := new_tracer())
    if not tracer.reads:
        return found
    live, following, lines = found.live(), _following_inputs(tracer), dict[int, dict[int, int]]()
    for place, (line, window) in enumerate(tracer.reads):
        if window.version.node in following and _may_hide_work(window, live, tracer.first_node):
            lines.setdefault(line, {})[place] = window.layout.elements

    def effect(line: int, part: slice) -> tuple[bool, int]:
        """Whether anything changes, and how many of the numbers that are returned."""
        other = new_tracer()
        other.call_limit = 2 * tracer.calls + 100
        other.on_read = lambda at, tensor: _changed(tensor, part) if at == line else tensor
        try:
            again = attempt(other)
        except (Exception, Refusal):
            return False, 0
        numbers = sum(repr(a) != repr(b) for a, b in zip_longest(found.numbers, again.numbers))
        return bool(numbers) or not found.computes_as(again), numbers

    final = new_tracer()
    for i, (line, sizes) in enumerate(lines.items()):
        matters, numbers = effect(line, EVERY) if i < MOST_LINES else (True, 0)
        ends = (FIRST, LAST) if max(sizes.values()) > 1 else ()
        if matters and i < MOST_LINES and all(effect(line, end)[0] for end in ends):
            final.needed_reads |= dict.fromkeys(sizes, numbers >= sum(sizes.values()))
        elif matters:
            final.note(Basis.LEAST, line, "Python may need only some of these values; none counts")
    return attempt(final) if final.needed_reads or final.assumptions else found
