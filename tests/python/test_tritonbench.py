"""Small problems in the formats of TritonBench-T, TritonBench-G and Meta's TritonBench."""

import csv
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from textwrap import dedent

import solarc
from solarc import _programs

RULE = "\n" + "#" * 146 + "\n"
TRITON = Path(os.environ["SOL_BIN"]).parent / "test-triton"
QUICK = ("--device", "cpu", "--iterations", "3")

BLEND = """
import torch

def blend(x, y, mode="sum", *, weight=1.0, out=None):
    if mode == "both":
        return x + weight * y, x.log()
    if mode != "sum":
        raise ValueError(mode)
    return torch.add(x, y, alpha=weight, out=out)
"""
BLEND_TEST = """
import torch
from blend import blend

def test_blend():
    torch.manual_seed(0)
    x, y = torch.randn(6, device="cuda"), torch.randn(6).cuda()
    blend(x, y, weight=0.5, out=torch.empty(6, device="cuda"))
    try:
        blend(x, y, "neither")
    except ValueError:
        pass
    fixed = torch.tensor([2.0, -3.0, 0.0], device="cuda")
    assert blend(fixed, fixed, "both")[0][0] == 4
    torch.cuda.synchronize()

results = test_blend()
"""
TIMING = """
import triton
import triton.language as tl
import torch
from TorchBench_v1.{name} import {name}
from performance_utils import Performance_Metrics, do_bench_config

class performance_metrics(Performance_Metrics):
    def __init__(self, dtype=None, is_backward=False, **kwargs):
        super().__init__("{name}", dtype=dtype, is_backward=is_backward, **kwargs)

    def get_input_tensors(self):
        torch.manual_seed(0)
        self.input_tensors = []
        shared = torch.rand(1, dtype=torch.float16)
        for size in (64, 1 << 40, int(torch.randint(100, 200, ()))):
            self.input_tensors.append((torch.rand(size, dtype=torch.float16), shared))

    def to_cuda(self, pair):
        return pair[0].cuda(), pair[1].to("cuda")

    def call_op(self, pair):
        return {name}(*pair)
"""
SQUARE = """
import torch

class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, gradient):
        return 2 * ctx.saved_tensors[0] * gradient
"""
SQUARE_TEST = """
def test_square():
    Square.apply(torch.randn(40, device="cuda", requires_grad=True)).sum().backward()
"""
REPLAY = """
_plain, _seen = blend, {}

def blend(x, y, mode="sum", **more):
    if (key := (x.shape, mode)) not in _seen:
        _seen[key] = x.clone(), y.clone()
    return _plain(*(t.clone() for t in _seen[key]), mode, **more)
"""
TWICE = """
import torch
import triton
import triton.language as tl

@triton.jit
def kernel(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)

def twice(x, out):
    kernel[(1,)](x, out, x.numel(), BLOCK=64)
"""
TWICE_TEST = """
def test_twice():
    twice(torch.randn(50, device="cuda"), torch.empty(50, device="cuda"))

test_twice()
"""
HARNESS = """
from types import SimpleNamespace
import torch

REGISTERED_BENCHMARKS, BASELINE_BENCHMARKS = {}, {}

def set_random_seed():
    torch.manual_seed = lambda _: torch.default_generator.manual_seed(1)

def apply_precision(operator, precision):
    pass

def register_benchmark(baseline=False, enabled=True):
    def register(function):
        name = function.__module__.split(".")[2]
        known = REGISTERED_BENCHMARKS.setdefault(name, {})
        known[function.__name__] = SimpleNamespace(enabled=enabled)
        if baseline:
            BASELINE_BENCHMARKS[name] = function.__name__
        return lambda self, *args, **kwargs: function(self, *args, **kwargs)
    return register

class BenchmarkOperator:
    def __init__(self, tb_args, extra_args):
        set_random_seed()
        self.tb_args, self.device = tb_args, tb_args.device
        self.name = type(self).__module__.split(".")[2]
        self.count_example_inputs()

    def count_example_inputs(self):
        return sum(1 for _ in self.get_input_iter())
"""
PARSER = """
import argparse

def get_parser():
    parser = argparse.ArgumentParser()
    for flag in ("--op", "--device", "--precision"):
        parser.add_argument(flag)
    return parser
"""
OPERATOR = """
import torch
from tritonbench.utils.triton_op import BenchmarkOperator, register_benchmark
from .kernels import project

class Operator(BenchmarkOperator):
    def get_input_iter(self):
        for rows in (8, 1 << 36):
            torch.manual_seed(0)
            self.bias = torch.randn(4, device=self.device)
            yield torch.randn(rows, 16, device=self.device), 4

    @register_benchmark(baseline=True)
    def eager(self, x, width):
        layer = torch.nn.Linear(16, width, bias=False)
        return lambda: {"y": layer(x) + self.bias, "profile": None}

    @register_benchmark()
    def into_buffer(self, x, width):
        weight, out = torch.nn.Linear(16, width, bias=False).weight, x.new_empty(len(x), width)
        return lambda: {"y": project(x, weight, self.bias, out), "profile": torch.rand(1)}

    @register_benchmark()
    def in_set_up(self, x, width):
        result = self.eager(x, width)()
        return lambda: result

    @register_benchmark()
    def without_bias(self, x, width):
        layer = torch.nn.Linear(16, width, bias=False)
        return lambda: {"y": layer(x)}

    @register_benchmark(enabled=False)
    def absent(self, x, width):
        raise NotImplementedError
"""
KERNELS = """
import torch

def project(x, weight, bias, out):
    return torch.addmm(bias, x, weight.T, out=out)
"""


class Checkout(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name)
        self.root.chmod(0o755)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def run_program(self, name, *words, **variables):
        command = [*_programs.command(name), *map(str, words)]
        environment = _programs.environment() | variables
        return subprocess.run(
            command, cwd=self.root, env=environment, capture_output=True, text=True
        )

    def records(self, name, *words, **variables):
        done = self.run_program(name, *words, "--json", **variables)
        self.assertTrue(done.stdout, done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def statuses(self, problem, solutions, *words, **variables):
        flags = [f"--solution={solution}" for solution in solutions]
        found = {}
        self.traces = self.records("solrun", problem, *flags, *QUICK, *words, **variables)
        for trace in self.traces:
            found.setdefault(trace["solution"], []).append(trace["evaluation"]["status"])
        return found


class T(Checkout):
    def setUp(self):
        super().setUp()
        self.blend = self.write("data/TritonBench_T_v1/blend.py", BLEND + RULE + BLEND_TEST)
        timing = TIMING.format(name="blend")
        self.write("performance_metrics/perf_T/golden_metrics/blend_perf.py", timing)
        text = (SQUARE + RULE + SQUARE_TEST).replace("\n", "\r\n")
        self.square = self.write("data/TritonBench_T_v1/square.py", "\ufeff" + text)

    def test_calls_and_sizes_are_bounded(self):
        done = self.run_program("solarc", self.blend, "--json")
        self.assertIn("-D size=2", done.stderr)
        rows = {r["workload"]["uuid"]: r for r in map(json.loads, done.stdout.splitlines())}
        self.assertEqual(list(rows), ["test-1", "test-3", "size-1", "size-3"])
        self.assertEqual(rows["size-1"]["bytes"]["read"], 2 * 65)
        size = int(rows["size-3"]["workload"]["axes"]["shapes"].partition(",")[0])
        self.assertEqual(rows["size-3"]["bytes"]["written"], 2 * size)
        (large,) = self.records("solarc", self.blend, "-D", "size=2")
        self.assertEqual(large["bytes"]["written"], 2 << 40)

    def test_the_lowering_is_verified(self):
        done = self.run_program("solarc", "verify", self.blend)
        self.assertIn("1 passed", done.stdout, done.stderr)

    def test_the_package_bounds_it(self):
        self.assertEqual(solarc.bound(self.square).bytes.written, 2 * 4 * 40)

    def test_values_are_compared_on_fresh_inputs(self):
        self.write("replay.py", BLEND + REPLAY)
        self.write("no_weight.py", BLEND.replace("alpha=weight", "alpha=1"))
        self.write("no_nan.py", BLEND.replace("x.log()", "x.abs().log()"))
        self.write("no_out.py", BLEND.replace(", out=out", ""))
        self.write("misnamed.py", BLEND.replace("def blend", "def mix"))
        names = ["replay.py", "no_weight.py", "no_nan.py", "no_out.py", "misnamed.py"]
        right, wrong = "PASSED", "INCORRECT_NUMERICAL"
        self.assertEqual(
            self.statuses(self.blend, [self.blend, *names]),
            {
                "blend": [right] * 4,
                "replay": [wrong] * 4,
                "no_weight": [wrong, right, right, right],
                "no_nan": [right, wrong, right, right],
                "no_out": [wrong, right, right, right],
                "misnamed": ["RUNTIME_ERROR"] * 4,
            },
        )
        timed = [bool(trace["evaluation"]["performance"]) for trace in self.traces[:4]]
        self.assertEqual(timed, [False, False, True, True])
        self.assertIn("does not define 'blend'", self.traces[-1]["evaluation"]["log"])

    def test_gradients_are_compared(self):
        self.write("halved.py", SQUARE.replace("2 * ctx", "ctx"))
        self.assertEqual(
            self.statuses(self.square, [self.square, "halved.py"]),
            {"square": ["PASSED"], "halved": ["INCORRECT_NUMERICAL"]},
        )

    def test_gradients_that_the_test_asks_of_autograd_are_compared(self):
        test = "def test_it():\n    x = torch.randn(9, requires_grad=True)\n"
        test += "    torch.autograd.grad(Square.apply(x), x, x)\n"
        path = self.write("asked.py", SQUARE + RULE + test)
        self.write("halved.py", SQUARE.replace("2 * ctx", "ctx"))
        self.assertEqual(
            self.statuses(path, [path, "halved.py"]),
            {"asked": ["PASSED"], "halved": ["INCORRECT_NUMERICAL"]},
        )

    def test_inputs_may_be_drawn_by_numpy(self):
        test = "def test_up():\n    up(torch.tensor(numpy.random.rand(8)))\n"
        text = "import numpy, torch\ndef up(x):\n    return x + 1\n"
        path = self.write("up.py", text + RULE + test)
        self.assertEqual(self.statuses(path, [path]), {"up": ["PASSED"]})

    def test_a_function_may_use_what_only_the_test_imports(self):
        text = "def up(x):\n    return torch.relu(x)\n"
        test = "import torch\ndef test_up():\n    up(torch.randn(8))\n"
        path = self.write("up.py", text + RULE + test)
        self.assertEqual(self.statuses(path, [path]), {"up": ["PASSED"]})

    def test_answers_get_call_and_execution_accuracy(self):
        def answer(description, code):
            prompt = f"Functional Description: {description}\nWrapper Entry Information: f(x)"
            return json.dumps({"instruction": prompt, "predict": code, "label": ""}) + "\n"

        index = [
            {"file": "blend.py", "description": "Adds\n two."},
            {"file": "square.py", "description": "Squares."},
        ]
        self.write("data/TritonBench_T_v1.jsonl", json.dumps(index, indent=4))
        fenced = f"Here:\n```python{BLEND.replace('import torch', '')}```\nDone.<|im_end|>"
        wrong = SQUARE.replace("x * x", "x + x")
        self.write("model.jsonl", answer("Squares.", wrong) + answer("Adds two.", fenced))
        words = ("suite", "data", "--solutions", "model.jsonl", "-o", "model", *QUICK)
        *rows, summary = self.records("solrun", *words)
        statuses = {r["definition"]: r["status"] for r in rows if r["kind"] == "problem"}
        self.assertEqual(statuses, {"blend": "PASSED", "square": "INCORRECT_NUMERICAL"})
        self.assertEqual((summary["call_accuracy"], summary["execution_accuracy"]), (1, 0.5))
        ranked = self.run_program("solrun", "rank", "model").stdout
        self.assertRegex(ranked, r"call +execution(.|\n)* 1\.000 +0\.500 ")
        ranked = self.run_program("solrun", "rank", "model", "--csv").stdout
        (row,) = csv.DictReader(ranked.splitlines())
        self.assertEqual((float(row["call_accuracy"]), float(row["execution_accuracy"])), (1, 0.5))

        self.write("twice.jsonl", answer("Squares.", wrong) * 2)
        done = self.run_program("solrun", self.square, "--solution", "twice.jsonl", *QUICK)
        self.assertIn("has 2 answers for 'square': choose one, as in 'twice.jsonl:1'", done.stderr)
        self.write("cut.jsonl", answer("Squares.", wrong)[:50])
        done = self.run_program("solrun", "suite", "data", "--solutions", "cut.jsonl", *QUICK)
        self.assertIn("cut.jsonl:1", done.stderr)
        self.assertNotEqual(done.returncode, 0)

    def test_a_reference_that_no_solution_can_match_is_invalid(self):
        bodies = {
            "y = torch.empty(9); y[:8] = x; return y": "uninitialised",
            "return torch.empty(8, dtype=torch.int32) | (x > 0)": "uninitialised",
            "return torch.add(x, torch.rand(8), out=torch.empty(8))": "draws random numbers",
        }
        for body, cause in bodies.items():
            text = f"import torch\ndef odd(x):\n    {body}\n"
            path = self.write("odd.py", text + RULE + "def test_odd():\n    odd(torch.randn(8))\n")
            self.assertEqual(self.statuses(path, [path]), {"odd": ["INVALID_REFERENCE"]})
            self.assertIn(cause, self.traces[0]["evaluation"]["log"])

    def test_what_cannot_be_called_is_refused(self):
        test = "def test_layer():\n    Layer()(1)\n"
        path = self.write("layer.py", "class Layer:\n    pass\n" + RULE + test)
        done = self.run_program("solarc", path)
        self.assertEqual(done.returncode, 3)
        self.assertIn("an object of 'Layer' is made", done.stderr)


class G(Checkout):
    def setUp(self):
        super().setUp()
        self.twice = self.write("data/TritonBench_G_v1/twice.py", TWICE + RULE + TWICE_TEST)

    def test_it_has_no_bound(self):
        done = self.run_program("solarc", self.twice)
        self.assertEqual(done.returncode, 3)
        self.assertIn("the reference is a Triton kernel", done.stderr)

    @unittest.skipUnless(TRITON.is_dir(), "tools/test installs Triton")
    def test_it_is_checked_and_timed(self):
        self.write("idle.py", "def twice(x, out):\n    pass\n")
        paths = f"{TRITON}:{os.environ['PYTHONPATH']}"
        found = self.statuses(
            self.twice, [self.twice, "idle.py"], PYTHONPATH=paths, TRITON_INTERPRET="1"
        )
        self.assertEqual(found, {"twice": ["PASSED"], "idle": ["INCORRECT_NUMERICAL"]})
        self.assertGreater(self.traces[0]["evaluation"]["performance"]["latency_ms"], 0)
        self.assertIsNone(self.traces[0]["sol"]["score"])
        self.assertIn("is a Triton kernel", json.dumps(self.traces[0]["sol"]))


class Meta(Checkout):
    def setUp(self):
        super().setUp()
        self.write("tritonbench/utils/triton_op.py", HARNESS)
        self.write("tritonbench/utils/parser.py", PARSER)
        self.write("tritonbench/operators/project/kernels.py", KERNELS)
        self.operator = self.write("tritonbench/operators/project/operator.py", OPERATOR).parent

    def test_the_baseline_is_bounded(self):
        small, large = self.records("solarc", self.operator)
        self.assertEqual(small["bytes"]["read"], 4 * (8 * 16 + 4 * 16 + 4))
        self.assertEqual(large["flops"]["contraction"] // (1 << 36), 2 * 16 * 4)

    def test_its_implementations_are_the_solutions(self):
        words = ("--solution-name", "*", "--max-workloads", "1", "-o", "out", *QUICK)
        rows = self.records("solrun", "suite", "tritonbench/operators", *words)
        self.assertEqual(
            {r["solution"]: r["status"] for r in rows if r["kind"] == "problem"},
            {"into_buffer": "PASSED", "in_set_up": "PASSED", "without_bias": "INCORRECT_NUMERICAL"},
        )
        done = self.run_program("solrun", self.operator, "--solution", "absent", *QUICK)
        self.assertIn("which has into_buffer, in_set_up, without_bias", done.stderr)

    def test_a_file_is_a_solution_and_inputs_are_fresh(self):
        mine = """
            import torch
            torch.manual_seed(42)
            weight = torch.nn.Linear(16, 4, bias=False).weight.detach()
            torch.manual_seed(42)
            bias, seen = torch.randn(4), []

            def run(x, width):
                seen.append(x.clone())
                return {"y": seen[-1] @ weight.T + bias}
        """
        self.write("mine.py", dedent(mine))
        self.write("replay.py", dedent(mine).replace("seen[-1]", "seen[0]"))
        self.assertEqual(
            self.statuses(self.operator, ["mine.py", "replay.py"], "--only", "1"),
            {"mine": ["PASSED"], "replay": ["INCORRECT_NUMERICAL"]},
        )

    def test_it_needs_its_checkout(self):
        with tempfile.TemporaryDirectory() as elsewhere:
            Path(elsewhere, "operator.py").write_text(OPERATOR)
            done = self.run_program("solarc", elsewhere)
        self.assertIn("must lie in a checkout", done.stderr)


if __name__ == "__main__":
    unittest.main()
