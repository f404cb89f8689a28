"""Holds solarc against PyTorch on seeded random programs of views, writes, masks and products.

Each program is written twice, in spellings drawn apart, and many share a file. Three things must
hold: `solarc verify` passes, both spellings count alike, and no input has more bytes read than the
elements whose change moves an output, nor more written than changed. All values are positive and
only added and multiplied, so nothing cancels and that test is sharp.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

try:
    import torch
except ImportError:
    sys.exit(77)

HEAD = """import torch
import torch.nn.functional as F
def painted(shape, places):
    mask = torch.zeros(shape, dtype=torch.bool)
    for i, j in places:
        mask[i, j] = True
    return mask
def put(x, place, y):
    x[place] = y
    return x
"""
PROGRAMS_IN_A_FILE = 10
FILES_IN_A_COMMAND = 100


class Program:
    """Every tensor is a matrix. A step is a list of spellings of one statement."""

    def __init__(self, seed):
        self.seed, self.random = seed, random.Random(seed)
        self.inputs, self.steps, self.tensors, self.scope = {}, [], [], {}
        exec(HEAD, self.scope)
        self.tensors.append(self.fresh(self.extent(), self.extent()))
        kinds = [self.view, self.copy, self.arithmetic, self.masked, self.gather, self.scatter]
        kinds += [self.product, self.product, self.attention, self.write, self.write]
        kinds += [self.bias, self.bias]
        for _ in range(self.random.randint(2, 7)):
            x = self.random.choice(self.tensors[-2:])
            self.random.choice(kinds)(x, *self.scope[x].shape)
        last, other = self.tensors[-1], self.random.choice(self.tensors)
        both = self.random.random() < 0.3
        self.results = [f"{name} * 2" for name in [last, other][: 1 + both]]

    def extent(self):
        return self.random.randint(2, 5)

    def fresh(self, rows, columns):
        name = f"x{len(self.inputs)}_"
        self.inputs[name] = (rows, columns)
        self.scope[name] = torch.rand(rows, columns) + 0.5
        return name

    def shaped(self, rows, columns):
        """Some tensor of this shape, old or new."""
        names = [n for n in self.tensors if self.scope[n].shape == (rows, columns)]
        names += [f"{n}.T" for n in self.tensors if self.scope[n].shape == (columns, rows)]
        reuses = names and self.random.random() < 0.5
        return self.random.choice(names) if reuses else self.fresh(rows, columns)

    def define(self, *spellings):
        name = f"t{len(self.steps)}_"
        self.run(*(f"{name} = {spelling}" for spelling in spellings))
        self.tensors.append(name)

    def run(self, *spellings):
        exec(spellings[0], self.scope)
        self.steps.append(spellings)

    def part(self, extent):
        begin = self.random.randint(0, extent - 2)
        end = self.random.randint(begin + 2, extent)
        return begin, end, 2 if end - begin > 2 and self.random.random() < 0.4 else 1

    def rows(self, extent):
        """The number of some rows, which may repeat, and spellings of their list."""
        count, step = self.extent(), self.random.randint(1, 3)
        spelled, rows = self.random.choice(
            [
                (f"torch.arange({count}) * {step} % {extent}", lambda i: i * step % extent),
                (f"torch.arange({count}) // 2 % {extent}", lambda i: i // 2 % extent),
                (f"torch.arange({count}) ** 2 % {extent}", lambda i: i * i % extent),
                (None, lambda i: self.random.randrange(extent)),
            ]
        )
        listed = f"torch.tensor({[rows(i) for i in range(count)]})"
        return count, [listed, spelled or listed]

    def mask(self, rows, columns, least=-1):
        """Spellings of one matrix of truth values."""
        i, j = f"torch.arange({rows})[:, None]", f"torch.arange({columns})"
        ones, k = f"torch.ones({rows}, {columns})", self.random.randint(least, 2)
        kinds = [
            [f"({j} <= {i} + {k})", f"{ones}.tril({k}).bool()", f"({ones}.triu({k + 1}) == 0)"],
            [f"(({i} + {j}) % 2 == 0)", f"(({i} - {j}) ** 2 % 2 < 1)"],
            [f"({i} != {k % rows}).expand({rows}, {columns})"],
        ]
        spellings = kinds[0] if least > 0 else self.random.choice(kinds)
        truths = eval(spellings[0], self.scope)
        return [
            *spellings,
            f"torch.tensor({truths.tolist()})",
            f"painted({(rows, columns)}, {truths.nonzero().tolist()})",
        ]

    def view(self, x, rows, columns):
        a, b, step = self.part(rows)
        self.define(
            *self.random.choice(
                [
                    [f"{x}.T", f"{x}.permute(1, 0)", f"{x}.transpose(0, 1)"],
                    [f"{x}[{a}:{b}:{step}]", f"{x}.narrow(0, {a}, {b - a})[::{step}]"],
                    [f"{x}.detach()", f"{{'a': [{x}]}}['a'][0][None].squeeze(0)"],
                ]
            )
        )

    def copy(self, x, rows, columns):
        y = self.shaped(self.extent(), columns)
        kinds = [
            [f"{x}.clone()", f"torch.empty_like({x}).copy_({x})", f"{x} * 1"],
            [f"{x}.flip(0)", f"{x}[torch.arange({rows - 1}, -1, -1)]"],
            [f"{x}.roll(1, 0)", f"torch.cat([{x}[-1:], {x}[:-1]])"],
            [f"{x}.reshape({columns}, {rows}).clone()"],
            [
                f"{x}.repeat(2, 1)",
                f"torch.cat([{x}, {x}])",
                f"torch.stack([{x}, {x}]).flatten(0, 1)",
            ],
            [f"torch.cat([{x}, {y}])", f"torch.cat([{x}.T, {y}.T], 1).T"],
            [f"F.pad({x}, (0, 0, 1, 0))", f"torch.cat([{x}.new_zeros(1, {columns}), {x}])"],
        ]
        self.define(*self.random.choice(kinds if rows < 6 else kinds[:4]))

    def arithmetic(self, x, rows, columns):
        y = self.shaped(rows, columns)
        self.define(
            *self.random.choice(
                [
                    [f"{x} + {y}", f"torch.add({y}, {x})", f"{x}.clone().add_({y})"],
                    [f"{x} * {y}", f"{x}.clone().mul_({y})"],
                    [f"{x}.log1p()"],
                    [f"{x}.sum(1, keepdim=True) * {y}"],
                    [f"{x}.cumsum(0)"],
                ]
            )
        )

    def masked(self, x, rows, columns):
        forms = ["{x} * {m}", "torch.where({m}, {x}, 0)", "{x}.masked_fill(~{m}, 0)"]
        forms += ["put({x}.clone(), ~{m}, 0)", "{m}.to({x}.dtype) * {x}"]
        masks = self.mask(rows, columns)
        self.define(*(form.format(x=x, m=m) for form in forms for m in masks))

    def bias(self, x, rows, columns):
        """One row, added to all rows or put in the place of some."""
        b, m = self.fresh(1, columns), f"(torch.arange({rows}) % 2 == 0)"
        self.define(
            *self.random.choice(
                [
                    [f"{x} + {b}", f"{b}.repeat({rows}, 1) + {x}", f"{x}.clone().add_({b})"],
                    [
                        f"torch.cat([{x}, {b}.expand(2, -1)])",
                        f"torch.cat([{x}, {b}, {b}])",
                        f"put({b}.repeat({rows + 2}, 1), slice({rows}), {x})",
                    ],
                    [
                        f"torch.where({m}[:, None], {b}, {x})",
                        f"put({x}.clone(), slice(0, None, 2), {b})",
                        f"put({x}.clone(), torch.arange(0, {rows}, 2), {b})",
                    ],
                ]
            )
        )

    def gather(self, x, rows, columns):
        forms = ["{x}[{i}]", "{x}.index_select(0, {i})", "F.embedding({i}, {x})"]
        forms += [f"{{x}}.gather(0, ({{i}})[:, None].expand(-1, {columns}))"]
        lists = self.rows(rows)[1]
        self.define(*(form.format(x=x, i=i) for form in forms for i in lists))

    def scatter(self, x, rows, columns):
        count, lists = self.rows(rows)
        y = self.shaped(count, columns)
        base = self.random.choice([f"{x}.clone()", f"{x}.new_zeros({rows}, {columns})"])
        forms = self.random.choice(
            [
                ["put({b}, {i}, {y})", "{b}.index_put(({i},), {y})", "{b}.index_copy(0, {i}, {y})"],
                ["{b}.index_add(0, {i}, {y})", "{b}.index_put_(({i},), {y}, True)"],
            ]
        )
        self.define(*(form.format(b=base, i=i, y=y) for form in forms for i in lists))

    def product(self, x, rows, columns):
        y = self.shaped(columns, self.random.choice([rows, self.extent()]))
        self.define(
            f"{x} @ {y}",
            f"F.linear({x}, {y}.T)",
            f"torch.einsum('ik,kj->ij', {x}, {y})",
            f"({y}.T @ {x}.T).T",
        )

    def attention(self, x, rows, columns):
        """Fresh factors before and after the softmax keep its sums from cancelling."""
        s = f"({x}.log1p().log1p() * {self.fresh(rows, columns)})"
        forms = ["{s}.masked_fill(~{m}, -torch.inf)", "({s} - 1e9 * ~{m})"]
        forms += ["torch.where({m}, {s}, -9000)", "({s} + (1 - {m}.to({x}.dtype)) * -200)"]
        masks, y = self.mask(rows, columns, least=1), self.fresh(rows, columns)
        self.define(
            *(f"{form.format(s=s, x=x, m=m)}.softmax(1) * {y}" for form in forms for m in masks)
        )

    def write(self, x, rows, columns):
        a, b, step = self.part(rows)
        place, kind = f"slice({a}, {b}, {step})", self.random.randrange(4)
        if kind == 0:
            y = self.fresh(len(range(a, b, step)), columns)
            self.run(
                f"{x}[{a}:{b}:{step}] = {y}",
                f"{x}[torch.arange({a}, {b}, {step})] = {y}",
                f"{x}.copy_(put({x}.clone(), {place}, {y}))",
                f"{x}.copy_({x}.slice_scatter({y}, 0, {a}, {b}, {step}))",
            )
        elif kind == 1:
            count, lists = self.rows(rows)
            y = self.fresh(count, columns)
            forms = ["{x}[{i}] = {y}", "{x}.copy_({x}.index_put(({i},), {y}))"]
            self.run(*(form.format(x=x, i=i, y=y) for form in forms for i in lists))
        else:
            forms = [
                ["{x}.add_({y} * {m})", "{x}.copy_(torch.where({m}, {x} + {y}, {x}))"],
                ["{x}.mul_({m})", "{x}.masked_fill_(~{m}, 0)", "{x}[~{m}] = 0"],
            ][kind - 2]
            masks, y = self.mask(rows, columns), self.fresh(rows, columns)
            self.run(*(form.format(x=x, y=y, m=m) for form in forms for m in masks))

    def lines(self, twin):
        """The statements, with names of their own. The last one lists the results."""
        choice = random.Random(2 * self.seed + twin).choice
        lines = [*map(choice, self.steps), f"t_ = [{', '.join(self.results)}]"]
        return [self.renamed(line, twin) for line in lines]

    def renamed(self, text, twin):
        return re.sub(r"\b([xt]\d*_)", rf"\g<1>{self.seed}{'ab'[twin]}", text)

    def needs(self, wanted):
        """For each wanted input, how many of its elements move an output, and how many change."""
        code = compile("\n".join(self.lines(0)), "", "exec")
        names = [self.renamed(name, 0) for name in self.inputs]
        given = [torch.rand(shape) + 0.5 for shape in self.inputs.values()]

        def run():
            after = [tensor.clone() for tensor in given]
            exec(code, scope := self.scope | dict(zip(names, after, strict=True)))
            results = scope[self.renamed("t_", 0)]
            return torch.cat([tensor.flatten() for tensor in after + results])

        first, before = run(), torch.cat([tensor.flatten() for tensor in given])
        seen = torch.ones(len(first), dtype=torch.bool)
        seen[: len(before)] = first[: len(before)] != before
        changed = seen[: len(before)].split([tensor.numel() for tensor in given])
        found, first = {}, first[seen]
        for name, tensor, own in zip(self.inputs, given, changed, strict=True):
            if name not in wanted:
                continue
            moving, flat = 0, tensor.view(-1)
            for place, value in enumerate(flat.tolist()):
                flat[place] = value + 0.25
                moving += not torch.equal(run()[seen], first)
                flat[place] = value
            found[name] = moving, int(own.sum())
        return found


def write_file(path, programs):
    """Returns the numbers of the lines of each program's two spellings."""
    twins = [(program, twin) for program in programs for twin in (0, 1)]
    inputs = {p.renamed(n, twin): shape for p, twin in twins for n, shape in p.inputs.items()}
    lines = [*HEAD.splitlines(), "class Model(torch.nn.Module):"]
    lines.append(f"    def forward(self, {', '.join(inputs)}):")
    spans = {}
    for program, twin in twins:
        own = program.lines(twin)
        spans[program.seed, twin] = range(len(lines) + 1, len(lines) + len(own) + 1)
        lines += [f"        {line}" for line in own]
    names = [program.renamed("t_", twin) for program, twin in twins]
    lines.append(f"        return {{{', '.join(f'{name!r}: {name}' for name in names)}}}")
    lines.append(f"def get_inputs(): return [torch.rand(s) + 0.5 for s in {[*inputs.values()]}]")
    path.write_text("\n".join([*lines, "def get_init_inputs(): return []\n"]))
    return spans


def faults_of(program, result, spans):
    tensors = {row["name"]: (row["read"] // 4, row["written"] // 4) for row in result["tensors"]}
    counted = {n: [tensors[program.renamed(n, twin)] for twin in (0, 1)] for n in program.inputs}
    for name, needed in program.needs({n for n in counted if any(map(any, counted[n]))}).items():
        counts = counted[name]
        if any(count > most for own in counts for count, most in zip(own, needed, strict=True)):
            yield f"too high: {name} is read and written {counts}, but only {needed} matter"
        elif counts[0] != counts[1]:
            yield f"spelling: {name} is read and written {counts}"
    flops = [
        sum(op["flops"]["contraction"] for op in result["ops"] if op["line"] in spans[key])
        for key in ((program.seed, 0), (program.seed, 1))
    ]
    if flops[0] != flops[1]:
        yield f"spelling: the products have {flops} FLOPs"


def solarc(program, *arguments):
    done = subprocess.run([program, *arguments, "--json"], capture_output=True, text=True)
    return {row["problem"]: row for row in map(json.loads, done.stdout.splitlines())}, done.stderr


def check(command, batches, folder, every=1):
    """Yields each program that has a fault, with its faults."""
    paths = [folder / f"p{programs[0].seed}_{len(programs)}.py" for programs in batches]
    spans = [write_file(*pair) for pair in zip(paths, batches, strict=True)]
    results, errors = solarc(command, *paths)
    verdicts, more_errors = solarc(command, "verify", *paths[::every])
    suspects = []
    for path, programs, own in zip(paths, batches, spans, strict=True):
        passed = verdicts.get(path.stem, {}).get("outcome") == "passed"
        if path.stem in results and (passed or path not in paths[::every]):
            found = ((p, list(faults_of(p, results[path.stem], own))) for p in programs)
            yield from (pair for pair in found if pair[1])
        elif len(programs) > 1:
            suspects += [[program] for program in programs]
        else:
            said = [line for line in (errors + more_errors).splitlines() if path.name in line]
            yield programs[0], ["not counted, or not verified", *said]
    if suspects:
        yield from check(command, suspects, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solarc")
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--programs", type=int, default=100)
    parser.add_argument("--only", type=int, nargs="+", help="the seeds to run, in place of those")
    parser.add_argument("--verify-every", type=int, default=1, help="file; that takes longest")
    arguments = parser.parse_args()
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    seeds = arguments.only or range(arguments.seed, arguments.seed + arguments.programs)
    each, findings = PROGRAMS_IN_A_FILE, 0
    for start in range(0, len(seeds), each * FILES_IN_A_COMMAND):
        programs = [Program(seed) for seed in seeds[start : start + each * FILES_IN_A_COMMAND]]
        batches = [programs[i : i + each] for i in range(0, len(programs), each)]
        with tempfile.TemporaryDirectory() as folder, torch.no_grad():
            found = check(arguments.solarc, batches, Path(folder), arguments.verify_every)
            for program, faults in found:
                findings += 1
                print(f"seed {program.seed}: {program.inputs}", *faults, sep="\n  ")
                print("", *program.lines(0), "", *program.lines(1), sep="\n    ", flush=True)
        print(f"{start + len(programs)} programs, {findings} with a finding", flush=True)
    sys.exit(findings > 0)


if __name__ == "__main__":
    main()
