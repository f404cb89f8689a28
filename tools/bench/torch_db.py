"""Bounds PyTorch's own test operators and modules (op_db and module_db), in float32.

usage: $SOL_PYTHON tools/bench/torch_db.py [--samples N] [--verify] [--only REGEX]

It needs `expecttest` on Python's path, which those databases import. Each sample becomes a problem.
An entry is bounded if all its samples are. The exit status is 1 if any crashes or fails to verify.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from common import BIN
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_modules import module_db
from torch.utils._pytree import tree_leaves, tree_map

# The fork server imports this first, so that the databases are loaded once and not by each trace.
STARTUP = "import torch_db\n"
PROBLEM = """import torch, torch_db
Base, inputs = torch_db.load({kind!r}, {entry}, {sample})
class Model(Base):
    def forward(self, *tensors): return super().forward(*tensors)
def get_inputs(): return inputs
def get_init_inputs(): return []
"""
OUTCOMES = ("bounded", "refused", "crashed")
warnings.simplefilter("ignore")


def operator_samples(entry: Any) -> Iterator[tuple[Any, Any]]:
    for sample in entry.sample_inputs("cpu", torch.float32):
        yield entry.op, ((sample.input, *sample.args), sample.kwargs)


def module_samples(entry: Any) -> Iterator[tuple[Any, Any]]:
    for sample in entry.module_inputs_func(entry, "cpu", torch.float32, False, False):
        if sample.forward_input is not None:
            made, call = sample.constructor_input, sample.forward_input
            yield (entry.module_cls, made.args, made.kwargs), (call.args, call.kwargs)


DATABASES = {"op": (op_db, operator_samples), "module": (module_db, module_samples)}


def load(kind: str, entry: int, sample: int) -> tuple[type, list[torch.Tensor]]:
    """Called by a problem, in the middle of its trace."""
    database, samples = DATABASES[kind]
    with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
        torch.manual_seed(0)
        callee, call = next(islice(samples(database[entry]), sample, None))

    class Model(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.callee = callee if kind == "op" else callee[0](*callee[1], **callee[2]).eval()

        def forward(self, *tensors: torch.Tensor) -> Any:
            given = iter(tensors)
            args, kwargs = tree_map(lambda x: next(given) if torch.is_tensor(x) else x, call)
            return self.callee(*args, **kwargs)

    return Model, list(filter(torch.is_tensor, tree_leaves(call)))


def chosen(samples: Iterator[tuple[Any, Any]], count: int) -> list[int]:
    """Evenly spread among those with the most to do: first ones are often empty, or scalars."""
    torch.manual_seed(0)
    sizes = [
        min((x.numel() for x in tree_leaves(call)[:1] if torch.is_tensor(x)), default=2)
        for _, call in islice(samples, 40)
    ]
    places = [i for i, size in enumerate(sizes) if size > 1] or list(range(len(sizes)))
    return places[:: max(len(places) // count, 1)][:count]


def write_problems(folder: Path, count: int, only: str) -> dict[str, tuple[str, str]]:
    """The kind and name of the entry behind each problem."""
    entries = {}
    for kind, (database, samples) in DATABASES.items():
        for i, entry in enumerate(database):
            name = entry.full_name if kind == "op" else entry.name
            dtypes = entry.supported_dtypes("cpu") if kind == "op" else entry.dtypes
            if torch.float32 in dtypes and re.search(only, name):
                for sample in chosen(samples(entry), count):
                    entries[stem := f"{kind}_{i}_{sample}"] = kind, name
                    text = PROBLEM.format(kind=kind, entry=i, sample=sample)
                    (folder / f"{stem}.py").write_text(text)
    return entries


def solarc(folder: Path, *words: str) -> tuple[dict[str, Any], dict[str, str]]:
    """Each problem's line of JSON, and the first message about it."""
    paths = [folder / "startup", Path(__file__).resolve().parent, os.getenv("PYTHONPATH", "")]
    settings = {
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "SOL_PYTHON": sys.executable,
        "SOL_CACHE_DIR": str(folder / "cache"),
    }
    command = [str(BIN / "solarc"), *words, "--json"]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | settings, capture_output=True, text=True, check=False
    )
    found = re.findall(r"^(?!note)(.*?\b((?:op|module)_\d+_\d+)\b.*)$", done.stderr, re.MULTILINE)
    rows = {row["problem"]: row for row in map(json.loads, done.stdout.splitlines())}
    return rows, {stem: line for line, stem in reversed(found)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--samples", type=int, default=1, help="of each entry (default: 1)")
    parser.add_argument("--verify", action="store_true", help="also run solarc verify")
    parser.add_argument("--only", default="", help="the entries whose names match")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).joinpath("startup").mkdir()
        (folder / "startup/sitecustomize.py").write_text(STARTUP)
        entries = write_problems(folder, options.samples, options.only)
        rows, messages = solarc(folder, *(f"{stem}.py" for stem in entries), "--no-ops")
        worst = dict.fromkeys(entries.values(), 0)
        for stem in (stem for stem in entries if stem not in rows):
            outcome = 1 if "unsupported: " in messages.get(stem, "") else 2
            if outcome > worst[entries[stem]]:
                worst[entries[stem]] = outcome
                print(OUTCOMES[outcome], entries[stem][1], messages.get(stem, ""), flush=True)
        for kind in DATABASES:
            tally = Counter(OUTCOMES[outcome] for key, outcome in worst.items() if key[0] == kind)
            print(f"{kind}_db: {tally.total()} entries,", dict(tally), flush=True)
        failed = 0
        if options.verify:
            verdicts, messages = solarc(folder, "verify", *(f"{stem}.py" for stem in rows))
            statuses = {stem: verdicts.get(stem, {}).get("outcome", "failed") for stem in rows}
            for stem in (stem for stem, status in statuses.items() if status == "failed"):
                print("failed", entries[stem][1], messages.get(stem, ""))
                failed += 1
            print("verify:", dict(Counter(statuses.values())))
    return int(failed > 0 or 2 in worst.values())


if __name__ == "__main__":
    sys.exit(main())
