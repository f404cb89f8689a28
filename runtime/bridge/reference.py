"""The judge's trusted helper: makes a PyTorch problem's inputs, and runs its reference on them."""

import copy
import time
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from einsum.bridge.boundary import Results, flatten
from einsum.bridge.faults import Refusal
from solar.bridge.program import Program, seed_everything

from . import own_check
from .arguments import Argument, Signature, Slot, share_memory
from .guest import Failure, Guest, Reply, describe, set_environment
from .memory import Form, bytes_of, copy_memory, overlap
from .outputs import describe_outputs, fits, make_room, returned_slots, tensors_of
from .scratch import Uses
from .weights import first_elements, plain_weights

SURVEY_DRAWS, SURVEY_SECONDS = 16, 0.05  # To find outputs whose shape varies. One is always made.
SAMPLED_ELEMENTS = 4096
STATE_ERROR = 0.01  # Relative, and far above what another order of summation gives.
WIDENED = torch.float32, torch.float16, torch.bfloat16
CASTS = torch.Tensor.float, torch.Tensor.half, torch.Tensor.bfloat16


class InDoubles(TorchFunctionMode):
    """Computes in float64 what asks for 16 or 32 bits."""

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        def widen(value: Any) -> Any:
            return torch.float64 if isinstance(value, torch.dtype) and value in WIDENED else value

        func = torch.Tensor.double if func in CASTS else func
        return func(*map(widen, args), **{k: widen(v) for k, v in (kwargs or {}).items()})


def _sample(tensor: torch.Tensor) -> torch.Tensor:
    some = tensor.reshape(-1)[:: tensor.numel() // SAMPLED_ELEMENTS + 1]
    some = some.view(torch.uint8) if some.element_size() == 1 else some
    return (some.abs() if some.is_complex() else some).double().nan_to_num(0, 0, 0).clone()


def _differ(a: torch.Tensor, b: torch.Tensor) -> bool:
    return a.shape != b.shape or bool((a - b).norm() > STATE_ERROR * b.norm())


class Reference(Guest):
    def load(self, request: dict[str, Any]) -> None:
        set_environment(bytes.fromhex(request["environment"]).split(b"\0"))
        self.program = Program.open(request["problem"])

    def _draw(self, seed: int) -> Iterator[tuple[str, Argument]]:
        """Each with its role. The native call takes the weights too."""
        seed_everything(seed)
        try:
            for name, item in self.program.arguments():
                item = self.program.conform(name, item) if self.native else item
                yield "input", Argument(name, item, self.device, self.native)
                del item
            for name, item in chain(*(w.items() for w in self.program.weights() if self.native)):
                yield "weight", Argument(f"self.{name}", item, self.device, dense=True)
        except Exception as error:
            kind, message = describe(error)
            kind = kind if kind == Reply.NO_MEMORY else Reply.BROKEN
            raise Failure(kind, f"the inputs cannot be made: {message}") from None

    def _inputs(self, seed: int) -> tuple[list[Slot], list[Any]]:
        """In memory of their own. Gives their slots, and each slot's tensor or None."""
        slots: list[Slot] = []
        tensors: list[Any] = []
        self.packed: dict[str, Any] = {}
        keeps_aliases = self.program.keeps_aliases and not self.native
        for role, argument in self._draw(seed):
            self.packed[argument.name] = packed = argument.packed()
            drawn = list(argument.tensors.values()) or [None]
            for slot, tensor in zip(argument.slots(role), drawn, strict=True):
                slot["law"] = self.program.distribution(
                    slot["of"], tensor if argument.tensors else packed
                )
                others = (t for t in tensors if t is not None and tensor is not None)
                is_alias = not keeps_aliases and any(overlap(tensor, t) for t in others)
                slots.append(slot)
                tensors.append(tensor.clone() if is_alias else tensor)
        if keeps_aliases:
            share_memory(slots, tensors)
        return slots, tensors

    def _arguments(self, slots: list[Slot], tensors: list[Any]) -> list[Any]:
        return Signature(slots).arguments(dict(enumerate(tensors)), self.packed)

    def _call(self, seed: int, reseed: bool = False) -> tuple[list[Slot], list[Any], Results]:
        """With reseed, the reference draws other random numbers for the same inputs."""
        slots, tensors = self._inputs(seed)
        versions = [getattr(tensor, "_version", 0) for tensor in tensors]
        watched = enumerate(tensors if self.program.hides_writes else ())
        before = {i: bytes_of(tensor).clone() for i, tensor in watched if tensor is not None}
        arguments = self._arguments(slots, tensors)
        if reseed:
            seed_everything(seed + SURVEY_DRAWS)
        with Uses() if self.program.has_scratch_inputs else nullcontext() as uses:
            results = self.program.results(self.program.function(*arguments))
        for i, (slot, tensor, version) in enumerate(zip(slots, tensors, versions, strict=True)):
            is_changed = getattr(tensor, "_version", 0) != version
            is_changed |= i in before and not torch.equal(before[i], bytes_of(tensor))
            if slot["role"] == "input" and is_changed:
                slot["role"] = slots[slot.get("within", i)]["role"] = "inout"
        if uses:
            uses.mark_scratch(slots, tensors)
        return slots, tensors, results

    def _survey(self, seed: int, slots: list[Slot], first: dict[str, torch.Tensor]) -> None:
        """Where nothing is declared, more calls show what the first cannot."""
        if not first and not any(slot["role"] == "inout" for slot in slots):
            raise Refusal("the reference returns no value and changes no input")
        shapes = {slot["name"]: [torch.Size(slot["shape"])] for _, slot in returned_slots(slots)}
        deadline = time.monotonic() + SURVEY_SECONDS
        for i in range(1, SURVEY_DRAWS):
            for name, shape in [(n, t.shape) for n, t in self._outputs(seed + i).items()]:
                shapes.get(name, []).append(shape)
            if time.monotonic() > deadline:
                break
        for name in (name for name, seen in shapes.items() if len(set(seen)) > 1):
            if self.native:
                raise Refusal(f"the shape of '{name}' varies, which native code cannot return")
            make_room(slots, name, shapes[name])
        if by_chance := self._changed(first, seed, reseed=True):
            if not (name := self._changed(first, seed)):
                raise Refusal(
                    f"the reference draws random numbers, as dropout does, so no solution can "
                    f"match '{by_chance}'{self.program.without_chance}"
                )
            if not self.native:
                raise Refusal(
                    f"'{name}' differs between calls on the same inputs: the reference keeps "
                    "state, or reads memory that it was not given"
                )

    def _changed(self, first: dict[str, torch.Tensor], seed: int, reseed: bool = False) -> str:
        """An output that another call on the same inputs changes, if any."""
        again = self._outputs(seed, reseed).items()
        return next((n for n, t in again if n not in first or _differ(first[n], _sample(t))), "")

    def _outputs(self, seed: int, reseed: bool = False) -> dict[str, torch.Tensor]:
        return tensors_of(self._call(seed, reseed)[2])

    def _first_call(self, seed: int) -> tuple[list[Slot], list[Any], Results]:
        """A format that casts masks does so only where that changes no result."""
        slots, tensors, results = self._call(seed)
        if not self.program.may_cast_masks or all(s.get("dtype") != "bool" for s in slots):
            return slots, tensors, results
        first = {name: (t.dtype, _sample(t)) for name, t in tensors_of(results).items()}
        del tensors, results
        self.program.casts_masks = True
        try:
            cast = self._outputs(seed)
            self.program.casts_masks = cast.keys() == first.keys() and not any(
                t.dtype != first[name][0] or _differ(first[name][1], _sample(t))
                for name, t in cast.items()
            )
            del cast
        except Exception:
            self.program.casts_masks = False
        return self._call(seed)

    def plan(self, request: dict[str, Any]) -> Any:
        """Runs the reference, to see its outputs and which inputs it changes."""
        self.native, seed = request["native"], request["seed"]
        self.program.load(request["workload"], self.device)
        model = self.program.function
        weights = {"weights": first_elements(model), "plain_weights": plain_weights(model)}
        slots, tensors, results = self._first_call(seed)
        describe_outputs(results, slots, tensors)
        self.constants = results.constants
        for _, slot in returned_slots(slots):
            slot["declared"] = self.program.declared(slot["name"])
            slot |= self.program.evaluation(slot["name"])
        surveys = not self.program.declares_outputs
        first = {s["name"]: _sample(tensors[i]) for i, s in returned_slots(slots) if surveys}
        del tensors
        if self.program.has_own_check:
            own_check.try_on_reference(
                self.program,
                lambda: self._arguments(*self._inputs(seed)),
                slots,
                tensors_of(results),
            )
        del results
        if surveys:
            self._survey(seed, slots, first)
        self.signature = Signature(slots)
        self.rest()
        has_trees = any(isinstance(packed, str) for packed in self.packed.values())
        numbers = {name: n for name, n in self.packed.items() if isinstance(n, (int, float))}
        call = {"slots": slots, "constants": self.constants, "has_trees": has_trees}
        call |= {"numbers": numbers, "calling": self.program.calling}
        return call | {"has_own_check": self.program.has_own_check} | weights

    def _place(self, i: int) -> torch.Tensor:
        device = torch.device("cpu") if self.on_host else self.device
        return self.signature.tensor(i, self.addresses, device)

    def draw(self, request: dict[str, Any]) -> Any:
        self.on_host, slots, i = request["on_host"], self.signature.slots, 0
        for _, argument in self._draw(request["seed"]):
            for tensor in argument.tensors.values() or [None]:
                form = None if tensor is None else Form.of(tensor)
                if slots[i].get("of") != argument.name or form != self.signature.forms.get(i):
                    message = f"the shape or dtype of the input '{argument.name}' changes"
                    raise Refusal(f"{message} from draw to draw")
                if tensor is not None:
                    copy_memory(self._place(i), tensor)
                i += 1
            self.packed[argument.name] = argument.packed()
            del argument, tensor
        self.rest()
        return {name: packed for name, packed in self.packed.items() if packed is not None}

    def _in_doubles(self, arguments: list[Any]) -> Any:
        flat, function = flatten(arguments, "", strict=False), self.program.function
        given = [value for _, value in flat.leaves]
        wide = [a.double() if torch.is_tensor(a) and a.dtype in WIDENED else a for a in given]
        if isinstance(function, torch.nn.Module):
            function = copy.deepcopy(function).double()
        torch.set_default_dtype(torch.float64)
        try:
            with InDoubles():
                returned = function(*flat.rebuild(wide))
        finally:
            torch.set_default_dtype(torch.float32)
        for narrow, widened in zip(given, wide, strict=True):
            if widened is not narrow and widened._version:
                narrow.copy_(widened)
        return returned

    def _store(self, results: Results) -> None:
        slots, outputs = self.signature.slots, tensors_of(results)
        returned = {slot["name"]: (i, slot) for i, slot in returned_slots(slots)}
        if outputs.keys() != returned.keys() or results.constants != self.constants:
            raise Refusal("which values the reference returns depends on the inputs' values")
        for name, (i, slot) in returned.items():
            tensor = outputs[name]
            if not fits(slots, slot, tensor.shape):
                raise Refusal(f"the shape of '{name}' depends on the inputs' values")
            if "shape_in" in slot:
                self._place(i).zero_()[: tensor.numel()].copy_(tensor.reshape(-1))
                self._place(slot["shape_in"]).copy_(torch.tensor(tensor.shape))
            else:
                self._place(i).copy_(tensor)

    def _staged(self) -> tuple[list[Any], list[tuple[torch.Tensor, torch.Tensor]]]:
        """The arguments of the last draw, and the bytes to copy back after a call: to and from.
        Scratch inputs are copies, so that the buffer keeps what was drawn."""
        signature, addresses = self.signature, list(self.addresses[: len(self.signature.slots)])
        inputs = [i for slots in signature.inputs.values() for i in slots]
        written = []
        for i in inputs:
            slot = signature.slots[i]
            if self.on_host or slot.get("scratch"):
                where = torch.device("cpu") if self.on_host else self.device
                there = Form.dense(torch.uint8, [slot["bytes"]]).at(addresses[i], where)
                here = there.to(self.device, copy=bool(slot.get("scratch")))
                addresses[i] = here.data_ptr()
                self.copies.append(here)
                if slot["role"] == "inout" and not slot.get("scratch"):
                    written.append((there, here))
        tensors = {i: signature.tensor(i, addresses, self.device) for i in inputs}
        return signature.arguments(tensors, self.packed), written

    def _run(self, precise: bool) -> bool:
        arguments, written = self._staged()
        try:
            returned = self._in_doubles(arguments) if precise else self.program.function(*arguments)
            self._store(self.program.results(returned))
        except (Exception, Refusal):
            if precise:  # Such as for an operator without float64, or too little memory.
                return False
            raise
        for there, here in written:
            there.copy_(here)
        return True

    def _result(self, i: int, offsets: list[int]) -> torch.Tensor:
        """A copy of the output that lies so far from its slot's place."""
        form, slot = self.signature.forms[i], self.signature.slots[i]
        tensor = form.at(self.addresses[i] + offsets[i], self._place(i).device)
        if "shape_in" in slot:
            shape = torch.Size(self._result(slot["shape_in"], offsets).clamp(min=0).tolist())
            tensor = tensor[: shape.numel()].view(shape) if shape.numel() <= len(tensor) else tensor
        return tensor.to(self.device, copy=True)

    def _check(self, frozen: list[int], mixed: bool) -> str | None:
        slots, outputs = self.signature.slots, {}
        for i, slot in returned_slots(slots):
            outputs[slot["name"]] = tensor = self._result(i, frozen)
            if mixed:
                outputs[slot["name"]] = own_check.mixture(tensor, self._result(i, [0] * len(slots)))
        return own_check.complaint(self.program, self._staged()[0], slots, outputs)

    def _measure(self, slot: int, frozen: int, to: int) -> None:
        """The two places are counted from the slot's own."""
        form, address = self.signature.forms[slot], self.addresses[slot]
        where = self._place(slot).device
        inputs = [i for slots in self.signature.inputs.values() for i in slots]
        tensors = {i: self._place(i).to(self.device) for i in inputs}
        arguments = self.signature.arguments(tensors, self.packed)
        named = dict(zip(self.signature.inputs, arguments, strict=True))
        measures = Form.dense(torch.float32, [2, *form.shape]).at(address + to, where)
        for row, start in zip(measures, (address + frozen, address), strict=True):
            output = form.at(start, where).to(self.device)
            row.copy_(self.program.measure(named, output).view(form.shape))

    def run(self, request: dict[str, Any]) -> Any:
        """Answers whether it could be done, if asked for more precision than the reference has.
        A check that fails is answered with its complaint."""
        self.on_host = request["on_host"]
        self.copies: list[torch.Tensor] = []  # The memory of inputs that are not used in place.
        done: bool | str = True
        if "measure" in request:
            self._measure(**request["measure"])
        elif "check" in request:
            done = self._check(**request["check"]) or True
        else:
            done = self._run(request.get("precise", False))
        self.copies.clear()
        self.rest()
        return done
