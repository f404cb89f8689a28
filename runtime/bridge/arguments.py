"""How a call's arguments get from the reference's helper to a worker, and back to the reference.

Each tensor or array has a slot in the judge's buffer (runtime/judge/described.c). All else travels
in a JSON object, by argument: a number as it is, and any other tree pickled without its tensors.
"""

import base64
import pickle
from collections.abc import Sequence
from typing import Any

import torch

from einsum.bridge.boundary import as_tensor, flatten, is_array, is_number
from einsum.bridge.faults import Refusal

from .memory import Form, overlap, span_bytes

ALIGNMENT = 16  # Of the widest dtype.
LARGEST_TREE = 32000
Slot = dict[str, Any]


class Argument:
    """One draw of it, on the device."""

    def __init__(self, name: str, value: Any, device: torch.device, dense: bool) -> None:
        self.name, self.flat = name, flatten(value, name, strict=False)
        self.tensors: dict[int, torch.Tensor] = {}  # By the number of the leaf.
        self.is_bare = isinstance(value, torch.Tensor) or is_number(value)
        for i, (path, item) in enumerate(self.flat.leaves):
            if isinstance(item, torch.Tensor) or is_array(item):
                tensor = as_tensor(item).detach()
                if tensor.layout != torch.strided or tensor.is_nested:
                    raise Refusal(f"the input '{path}' is a sparse or nested tensor")
                self.tensors[i] = (tensor.contiguous() if dense else tensor).to(device)

    def slots(self, role: str) -> list[Slot]:
        if not self.tensors:
            is_integer = self.is_bare and isinstance(self.packed(), int)
            return [{"name": self.name, "of": self.name, "role": role, "integer": is_integer}]
        leaves = self.flat.leaves
        return [
            {"name": leaves[i].path, "of": self.name, "role": role, **Form.of(tensor).to_json()}
            | {"array": is_array(leaves[i].value)}
            for i, tensor in self.tensors.items()
        ]

    def packed(self) -> Any:
        if self.is_bare:
            value = self.flat.leaves[0].value
            if self.tensors or not isinstance(value, complex):
                return None if self.tensors else value.item() if hasattr(value, "item") else value
        kept = [None if i in self.tensors else x for i, (_, x) in enumerate(self.flat.leaves)]
        try:
            tree = pickle.dumps((self.flat.rebuild(kept), list(self.tensors)))
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise Refusal(f"the input '{self.name}' cannot be passed on: {error}") from None
        if len(tree) > LARGEST_TREE:
            raise Refusal(f"the input '{self.name}' has over {LARGEST_TREE} bytes outside tensors")
        return base64.b64encode(tree).decode()


def share_memory(slots: list[Slot], tensors: list[torch.Tensor | None]) -> None:
    """Of tensors that overlap, the first gets memory for all, and each its place in that."""
    groups: list[dict[int, torch.Tensor]] = []
    for i, tensor in enumerate(tensors):
        if tensor is not None:
            joined = [g for g in groups if any(overlap(tensor, other) for other in g.values())]
            groups = [g for g in groups if not any(g is other for other in joined)]
            groups.append({j: t for g in joined for j, t in g.items()} | {i: tensor})
    for group in (g for g in groups if len(g) > 1):
        start = min(t.data_ptr() for t in group.values()) // ALIGNMENT * ALIGNMENT
        for i, tensor in group.items():
            slots[i] |= {"within": min(group), "offset": tensor.data_ptr() - start, "bytes": 0}
        end = max(t.data_ptr() + span_bytes(t) for t in group.values())
        slots[min(group)]["bytes"] = end - start


class Signature:
    """The slots of a workload, and the arguments over them."""

    def __init__(self, slots: list[Slot]) -> None:
        self.slots = slots
        self.forms = {i: Form.from_json(slot) for i, slot in enumerate(slots) if "shape" in slot}
        self.inputs: dict[str, list[int]] = {}  # The slots of each argument's tensors.
        for i, slot in enumerate(slots):
            if slot["role"] in ("input", "inout"):
                tensors = self.inputs.setdefault(slot.get("of") or slot["name"], [])
                tensors += [i] if i in self.forms else []

    def tensor(self, i: int, addresses: Sequence[int], device: torch.device) -> torch.Tensor:
        slot = self.slots[i]
        return self.forms[i].at(addresses[slot.get("within", i)] + slot.get("offset", 0), device)

    def _passed(self, i: int, tensor: torch.Tensor) -> Any:
        return tensor.cpu().numpy() if self.slots[i].get("array") else tensor

    def arguments(self, tensors: dict[int, torch.Tensor], packed: dict[str, Any]) -> list[Any]:
        return [
            _unpack(name, packed.get(name), [self._passed(i, tensors[i]) for i in slots])
            for name, slots in self.inputs.items()
        ]


def _unpack(name: str, packed: Any, tensors: list[Any]) -> Any:
    if not isinstance(packed, str):
        return tensors[0] if tensors else packed
    tree, places = pickle.loads(base64.b64decode(packed))
    flat = flatten(tree, name, strict=False)
    values = [value for _, value in flat.leaves]
    for i, tensor in zip(places, tensors, strict=True):
        values[i] = tensor
    return flat.rebuild(values)
