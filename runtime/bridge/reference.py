"""The judge's trusted helper: makes a PyTorch problem's inputs, and runs its reference on them."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from einsum.bridge.axes import resolve_axes, resolve_shape
from einsum.bridge.inputs import parse_dtype
from einsum.bridge.programs import Definition, model_inputs, model_outputs, open_program

from .guest import Failure, Guest, Reply, describe
from .kernelbench import build_model, seed_everything
from .memory import Form, copy_memory, dtype_name, overlap, share_elements, stored_elements

FILENAME = "<reference>"
Inputs = Iterator[tuple[str, Any]]


class InDoubles(TorchFunctionMode):
    """Computes in float64 what asks for float32."""

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        def widen(value: Any) -> Any:
            return torch.float64 if value is torch.float32 else value

        func = torch.Tensor.double if func is torch.Tensor.float else func
        return func(*map(widen, args), **{k: widen(v) for k, v in (kwargs or {}).items()})


def _describe_output(name: str, tensor: torch.Tensor, others: list[Any]) -> dict[str, Any]:
    """The others are the inputs, by argument, and then the outputs before this one."""
    slot = {"name": name, "role": "output", **Form.dense(tensor.dtype, tensor.shape).to_json()}
    slot["stored"] = stored_elements(tensor)
    for i, other in enumerate(others):
        if isinstance(other, torch.Tensor) and share_elements(tensor, other):
            slot["stored"] = 0
            if tensor.is_contiguous() and Form.of(tensor) == Form.of(other):
                slot.setdefault("same_as", i)
    return slot


class Reference(Guest):
    function: Callable[..., dict[str, torch.Tensor]]

    def load(self, request: dict[str, Any]) -> None:
        self.program = open_program(request, FILENAME)
        self.model: Any = None

    def _open(self) -> None:
        if isinstance(self.program, Definition):
            self.function, self.generate = self.program.functions()
            return
        kind, get_init_inputs, self.generate = self.program.functions(self.workload["axes"])
        self.model = build_model(kind, get_init_inputs, self.device)
        self.function = lambda *items: model_outputs(self.model(*items))

    def _made(self) -> Inputs:
        if isinstance(self.program, Definition):
            yield from self.program.inputs(self.generate, self.workload, self.device)
            return
        with self.device:
            items = self.generate()
        yield from model_inputs(self.model, items).items()
        if self.native:
            for name, tensor in (*self.model.named_parameters(), *self.model.named_buffers()):
                yield f"self.{name}", tensor

    def _conform(self, name: str, item: Any) -> Any:
        """The native call takes dense tensors, and scalars exactly where they are declared."""
        if isinstance(self.program, Definition):
            declared = self.program.fields["inputs"][name]
            if declared["shape"] is None:
                return item.item() if isinstance(item, torch.Tensor) else item
            if not isinstance(item, torch.Tensor):
                item = torch.tensor(item, dtype=parse_dtype(name, declared["dtype"]))
        return item.contiguous() if isinstance(item, torch.Tensor) else item

    def _inputs(self, seed: int) -> Inputs:
        seed_everything(seed)
        try:
            for name, item in self._made():
                item = self._conform(name, item) if self.native else item
                yield name, item.to(self.device) if isinstance(item, torch.Tensor) else item
                del item
        except Exception as error:
            kind, message = describe(error)
            kind = kind if kind == Reply.NO_MEMORY else Reply.BROKEN
            raise Failure(kind, f"the inputs cannot be made: {message}") from None

    def _declared(self, name: str) -> dict[str, Any]:
        if not isinstance(self.program, Definition):
            return {}
        fields = self.program.fields
        axes, output = resolve_axes(fields["axes"], self.workload["axes"]), fields["outputs"][name]
        shape = resolve_shape(name, output["shape"] or [], axes)
        dtype = dtype_name(parse_dtype(name, output["dtype"]))
        return {"declared": {"shape": shape, "dtype": dtype}}

    def plan(self, request: dict[str, Any]) -> Any:
        """Runs the reference once, to see its outputs and which inputs it changes."""
        self.workload, self.native = request["workload"], request["native"]
        self._open()
        self.slots: list[dict[str, Any]] = []
        self.scalars: dict[str, Any] = {}
        items: list[Any] = []
        for name, item in self._inputs(request["seed"]):
            role = "weight" if name.startswith("self.") else "input"
            slot: dict[str, Any] = {"name": name, "role": role}
            if isinstance(item, torch.Tensor):
                slot |= Form.of(item).to_json()
                item = item.detach()
                if any(overlap(item, t) for t in items if isinstance(t, torch.Tensor)):
                    item = item.clone()
            else:
                slot["integer"] = isinstance(item, int)
                self.scalars[name] = item
            if isinstance(self.program, Definition):
                slot["law"] = self.program.law(name, self.workload, item)
            self.slots.append(slot)
            items.append(item)
        self._describe_results(items)
        self.forms = [Form.from_json(s) if "shape" in s else None for s in self.slots]
        items.clear()
        item = None
        self.rest()
        return self.slots

    def _describe_results(self, items: list[Any]) -> None:
        versions = [getattr(item, "_version", 0) for item in items]
        passed = [i for i, slot in enumerate(self.slots) if slot["role"] == "input"]
        outputs = self.function(*(items[i] for i in passed))
        for i in passed:
            if getattr(items[i], "_version", 0) != versions[i]:
                self.slots[i]["role"] = "inout"
        for name, tensor in outputs.items():
            self.slots.append(_describe_output(name, tensor, items) | self._declared(name))
            items.append(tensor)

    def _place(self, i: int) -> torch.Tensor:
        form = self.forms[i]
        assert form
        return form.at(self.addresses[i], torch.device("cpu") if self.on_host else self.device)

    def draw(self, request: dict[str, Any]) -> Any:
        self.on_host = request["on_host"]
        for i, (name, item) in enumerate(self._inputs(request["seed"])):
            form = Form.of(item) if isinstance(item, torch.Tensor) else None
            if form != self.forms[i]:
                message = f"the shape or dtype of the input '{name}' changes from draw to draw"
                raise Failure(Reply.FAILED, message)
            if form:
                copy_memory(self._place(i), item)
            else:
                self.scalars[name] = item.item() if hasattr(item, "item") else item
            del item
        self.rest()
        return self.scalars

    def _argument(self, i: int) -> Any:
        form = self.forms[i]
        if not form:
            return self.scalars[self.slots[i]["name"]]
        if not self.on_host:
            return self._place(i)
        tensor = torch.empty_strided(form.shape, form.strides, dtype=form.dtype, device=self.device)
        copy_memory(tensor, self._place(i))
        return tensor

    def _in_doubles(self, arguments: list[Any]) -> dict[str, torch.Tensor]:
        wide = [a.double() if getattr(a, "dtype", 0) == torch.float32 else a for a in arguments]
        model, self.model = self.model, self.model and copy.deepcopy(self.model).double()
        torch.set_default_dtype(torch.float64)
        try:
            with InDoubles():
                return self.function(*wide)
        finally:
            torch.set_default_dtype(torch.float32)
            self.model = model

    def run(self, request: dict[str, Any]) -> Any:
        """Answers whether it could be done, if asked for more precision than the reference has."""
        self.on_host = request["on_host"]
        passed = [i for i, slot in enumerate(self.slots) if slot["role"] in ("input", "inout")]
        arguments = [self._argument(i) for i in passed]
        if request["precise"]:
            try:
                outputs = self._in_doubles(arguments)
            except Exception:  # Such as an operator without float64, or too little memory.
                return False
        else:
            outputs = self.function(*arguments)
        for i, tensor in enumerate(outputs.values(), len(self.slots) - len(outputs)):
            if tuple(tensor.shape) != tuple(self.slots[i]["shape"]):
                message = f"the shape of '{self.slots[i]['name']}' depends on the inputs' values"
                raise Failure(Reply.FAILED, message)
            self._place(i).copy_(tensor.detach())
        for i, argument in zip(passed, arguments, strict=True):
            if self.on_host and self.slots[i]["role"] == "inout":
                copy_memory(self._place(i), argument)
        outputs, arguments, tensor, argument = {}, [], None, None
        self.rest()
        return True
