"""A file of TritonBench-T or -G: functions, a line of #, and a test that calls them.

A workload is the Nth call of the test, which runs again for each draw, or the Nth size of the
file's timing script, which is drawn from a recipe.
"""

import ast
import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial, reduce
from importlib import import_module
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock

import torch

from einsum.bridge.faults import Refusal, WrongInputError, summary
from einsum.bridge.functions import OnCpu
from einsum.bridge.patching import replaced

from ..program import MODULE, Arguments, Program, Workload
from ..recipes import CPU, Recipe
from ..scripts import (
    argument_names,
    call_with,
    chosen_number,
    drawing_aside,
    on_device,
    rescaled,
    script_running,
    shapes_of,
    tensors_of,
    with_tensors,
)
from .tritonbench_calls import (
    OnCall,
    Reached,
    ScriptCall,
    empty_filled,
    imports_of,
    run_test,
    split_file,
    timed_calls,
    watched,
)

LARGEST_CALL = 8 << 30  # Bytes of inputs and outputs. The judge holds several copies.
UNWRITTEN = 96
ONLY_ON_GPU = re.compile(r"not implemented (on the CPU|for ')")


def _function_at(root: Any, path: str) -> Any:
    """A solution that names its own entry point has that for every function."""
    if not isinstance(root, ModuleType):
        return root
    try:
        return reduce(getattr, path.split("."), root)
    except AttributeError:
        raise WrongInputError(f"the solution does not define '{path}'") from None


def _perform(call: ScriptCall) -> Any:
    """Of what only a GPU can compute, the test gets zeros."""
    try:
        return call.perform()
    except RuntimeError as error:
        if not ONLY_ON_GPU.search(str(error)):
            raise
    return with_tensors(_shapes_returned(call), partial(torch.zeros_like, device=CPU))


def _shapes_returned(call: ScriptCall) -> Any:
    with Recipe(may_read=False).noting():
        items = with_tensors(call.items(), torch.empty_like)
        return call_with(call.function, items, list(call.kwargs))


def _bytes_moved(call: ScriptCall) -> int:
    """Its results count where their shapes can be told without data."""
    tensors = tensors_of(call.items())
    with suppress(Exception):
        tensors += tensors_of(_shapes_returned(call))
    return sum(tensor.numel() * tensor.element_size() for tensor in tensors)


def _shows_filling(zeros: torch.Tensor, again: torch.Tensor, filled: torch.Tensor) -> bool:
    """Reals may differ a little from call to call, with the order of their sums."""
    if not zeros.shape == again.shape == filled.shape:
        return False
    if bool(((zeros == 0) & (filled == filled.new_full((), UNWRITTEN))).any()):
        return True
    is_exact = not (zeros.is_floating_point() or zeros.is_complex())
    return is_exact and torch.equal(zeros, again) and not torch.equal(zeros, filled)


def _leaves_unwritten(
    function: Any, items: list[Any], keywords: list[str], device: torch.device
) -> bool:
    """Whether part of a result follows from whatever torch.empty found."""
    results = []
    for value in (0, 0, UNWRITTEN):
        with drawing_aside(device), empty_filled(value):
            copies = with_tensors(items, torch.clone)
            results.append(tensors_of(call_with(function, copies, keywords)))
    return any(_shows_filling(*tensors) for tensors in zip(*results, strict=False))


def _differentiated(returned: Any) -> torch.Tensor:
    for tensor in tensors_of(returned):
        if tensor.requires_grad:
            return tensor
    raise WrongInputError("the test calls backward, but no result has a gradient")


def _call_backward(call: Callable[[list[Any]], Any], items: list[Any], trained: list[int]) -> Any:
    """The last item is the gradient of the result."""
    *items, gradient = items
    for i in trained:
        items[i] = items[i].detach().requires_grad_()
    with torch.enable_grad():
        returned = call(items)
    leaves = [items[i] for i in trained]
    gradients = torch.autograd.grad(_differentiated(returned), leaves, gradient, allow_unused=True)
    return {"forward": returned, "gradients": gradients}


class TritonBenchT(Program):
    hides_writes = True

    def __init__(self, name: str, text: str) -> None:
        fields = json.loads(text)
        self.file, self.timing_script = fields["file"], fields.get("timing_script")
        functions, self.test = split_file(self.file)
        super().__init__(name, functions)
        aliases = (alias for node in imports_of(functions) for alias in node.names)
        self.imported = {alias.asname or alias.name for alias in aliases}

    def _running(self, device: torch.device | None) -> AbstractContextManager[None]:
        return script_running(device, self.file + (self.timing_script or ""))

    def _execute(self, device: torch.device | None) -> None:
        with self._running(device):
            self.execute()
            self.module = sys.modules[MODULE]
            self.imported |= self._add_test_imports(self.module)

    def _add_test_imports(self, module: ModuleType) -> set[str]:
        """Upstream runs functions and test as one file, so they may rely on what that imports."""
        before = set(vars(module))
        for node in ast.parse(self.file[len(self.source) :]).body:
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                with suppress(ImportError):
                    exec(ast.unparse(node), found := dict[str, Any]())
                    vars(module).update(found | vars(module))
        return vars(module).keys() - before

    def _watch(self, on_call: OnCall) -> dict[str, Any]:
        return watched(vars(self.module), self.imported, on_call)

    def _run_test(self, on_call: OnCall) -> None:
        run_test(self.test, self.name, self._watch(on_call))

    def _without_kernels(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def _dry_run(self) -> AbstractContextManager[Any]:
        """In which the test runs for the listing."""
        return nullcontext()

    def _dry_call(self, perform: Callable[[], Any]) -> Any:
        return perform()

    def _list_tests(self) -> list[Workload]:
        """A call that raises, as the test expects, has no values to compare."""
        calls: list[Workload | None] = []

        def note(call: ScriptCall) -> Any:
            calls.append(None)
            axes = {"test": len(calls), "shapes": shapes_of(call.items())}
            returned = self._dry_call(partial(_perform, call))
            if isinstance(returned, (torch.optim.Optimizer, torch.nn.Module, torch.autocast)):
                kind = type(returned).__name__
                raise Refusal(f"'{call.path}' returns an object of {kind}, and computes no value")
            calls[-1] = {"uuid": f"test-{len(calls)}", "axes": axes}
            return returned

        def noted(differentiate: Callable[..., Any]) -> Callable[..., Any]:
            def backward(*args: Any, **kwargs: Any) -> Any:
                if calls and calls[-1]:
                    calls[-1]["axes"]["backward"] = True
                return self._dry_call(partial(differentiate, *args, **kwargs))

            return backward

        with (
            self._running(None),
            self._without_kernels(),
            self._dry_run(),
            replaced(torch.Tensor, "backward", noted(torch.Tensor.backward)),
            replaced(torch.autograd, "grad", noted(torch.autograd.grad)),
        ):
            self._run_test(note)
        return list(filter(None, calls))

    def _list_sizes(self, warnings: list[str]) -> list[Workload]:
        workloads, too_large = [], []
        with self._running(None), self._without_kernels():
            with Recipe().noting():
                calls = [first() for first in timed_calls(self.timing_script, self._watch)]
            for number, call in enumerate(calls, 1):
                axes = {"size": number, "shapes": shapes_of(call.items())}
                if _bytes_moved(call) > LARGEST_CALL:
                    too_large.append(str(number))
                else:
                    workloads.append({"uuid": f"size-{number}", "axes": axes})
        if too_large:
            warnings.append(
                f"calls that take over {LARGEST_CALL >> 30} GiB are run only if asked for: "
                f"-D size={','.join(too_large)}"
            )
        return workloads

    def listing(self) -> dict[str, list[Any]]:
        self._execute(None)
        tests, sizes, warnings = self._list_tests(), [], list[str]()
        if not tests:
            raise WrongInputError("the test calls no function from above the line of #")
        try:
            sizes = self._list_sizes(warnings) if self.timing_script else []
        except (Exception, Refusal) as error:
            warnings.append(f"the test's calls are timed, as its script fails: {summary(error)}")
        tests = [test | {"timed": not sizes} for test in tests]
        return {"workloads": tests + sizes, "warnings": warnings}

    def _test_call(self) -> ScriptCall:
        count = 0

        def count_to(call: ScriptCall) -> Any:
            nonlocal count
            if (count := count + 1) == self.number:
                raise Reached(call)
            return _perform(call)

        try:
            with self._running(self.device):
                self._run_test(count_to)
        except Reached as reached:
            return reached.call
        raise WrongInputError(f"the test makes only {count} calls")

    def _test_is_random(self) -> bool:
        assert self.device
        with drawing_aside(self.device):
            first, second = (tensors_of(self._test_call().items()) for _ in range(2))
        pairs = zip(first, second, strict=False)
        raw = ([t.detach().contiguous().flatten().view(torch.uint8) for t in p] for p in pairs)
        return not all(torch.equal(*pair) for pair in raw)

    def _timed_call(self) -> tuple[Recipe, ScriptCall]:
        with self._running(self.device), self._without_kernels(), (recipe := Recipe()).noting():
            script = self.timing_script
            sizes = timed_calls(script, self._watch, self.number) if script else []
            if self.number > len(sizes):
                raise WrongInputError(f"there are {len(sizes)} sizes for timing")
            return recipe, sizes[self.number - 1]()

    def load(self, workload: Workload, device: torch.device | None) -> None:
        self.kind, self.number = chosen_number(workload, "test", "size")
        self.device, self.backward = device, workload["axes"].get("backward")
        self.may_leave_unwritten = "empty" in self.source
        self.is_random: bool | None = None
        self.timed: tuple[Recipe, ScriptCall] | None = None
        self._execute(device)
        self.function = partial(self._call, self.module)

    def _draw(self) -> tuple[ScriptCall, list[Any]]:
        if self.kind == "test":
            if self.is_random is None and self.device:
                self.is_random = self._test_is_random()
            call = self._test_call()
            return call, call.items()
        recipe, call = self.timed = self.timed or self._timed_call()
        self.is_random = recipe.is_random(call.items())
        return call, recipe.make(call.items(), self.device or CPU)

    def arguments(self) -> Arguments:
        call, items = self._draw()
        items = on_device(items, self.device or CPU)
        items = rescaled(items) if self.device and not self.is_random else items
        function, keywords = _function_at(self.module, call.path), list(call.kwargs)
        names = argument_names(function, len(call.args), keywords)
        self.calling = {"path": call.path, "keywords": keywords}
        if self.device and self.may_leave_unwritten:
            with self._running(self.device):
                if _leaves_unwritten(function, items, keywords, self.device):
                    raise Refusal("the reference leaves part of its result uninitialised")
            self.may_leave_unwritten = False
        if self.backward:
            trained = [i for i, item in enumerate(items) if getattr(item, "requires_grad", False)]
            self.calling["trained"] = trained
            with self._running(self.device):
                copies = with_tensors(items, torch.clone)
                result = _differentiated(call_with(function, copies, keywords))
            names, items = [*names, "grad_output"], [*items, torch.randn_like(result)]
        return zip(names, with_tensors(items, torch.Tensor.detach), strict=True)

    def _call(self, root: Any, *items: Any) -> Any:
        function = _function_at(root, self.calling["path"])
        call = partial(call_with, function, keywords=self.calling["keywords"])
        moves = self.device == CPU and "cuda" in self.source
        with OnCpu(None) if moves else nullcontext():
            if "trained" in self.calling:
                return _call_backward(call, list(items), self.calling["trained"])
            return call(items)

    def evaluation(self, output: str) -> dict[str, Any]:
        """An input that is written and returned, as with out=, is checked in its place too."""
        return {"same_as": None}

    def adopt(self, entry: Any, workload: Workload, device: torch.device) -> Any:
        self.device = device
        _function_at(entry, self.calling["path"])
        if isinstance(entry, ModuleType):
            self._add_test_imports(entry)
        return partial(self._call, entry)


class TritonBenchG(TritonBenchT):
    """Its calls are listed without a GPU: on tensors without data, and with no kernel launched."""

    @contextmanager
    def _without_kernels(self) -> Iterator[None]:
        kernels = import_module("triton.runtime.jit").KernelInterface
        properties = MagicMock(multi_processor_count=1)
        with (
            replaced(kernels, "__getitem__", lambda *_: MagicMock()),
            replaced(torch.cuda, "get_device_properties", lambda *_: properties),
        ):
            yield

    def _dry_run(self) -> AbstractContextManager[Any]:
        return Recipe().noting()

    def _dry_call(self, perform: Callable[[], Any]) -> Any:
        """It may fail for want of a GPU, unless the test is one that expects failures."""
        try:
            return perform()
        except Exception:
            if "except" in self.file[len(self.source) :]:
                raise
            return MagicMock()
