#!/usr/bin/env python3
"""Turns SOL-ExecBench's published Parquet files into problem folders. Needs pyarrow.

Each row becomes OUT/SUBSET/NAME/ with definition.json, workload.jsonl and reference.py.
"""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import Any

SUBSETS = ("L1", "L2", "Quant", "FlashInfer-Bench")
JSON_COLUMNS = {"axes": dict, "inputs": dict, "outputs": dict, "workloads": list}
OPTIONAL_COLUMNS = ("hf_id", "op_type", "description", "custom_inputs_entrypoint")


def subset_of(path: Path) -> str:
    """The subset that the file, or the nearest folder above it, is named after; else its stem."""
    for part in (path.stem, *reversed(path.absolute().parent.parts)):
        for subset in SUBSETS:
            if f"{part}-".lower().startswith(f"{subset}-".lower()):
                return subset
    return path.stem


def decoded(row: dict[str, Any], column: str) -> Any:
    if not isinstance(row.get(column), str):
        raise ValueError(f"there is no text in the column '{column}'")
    if column not in JSON_COLUMNS:
        return row[column]
    try:
        value = json.loads(row[column])
    except ValueError as error:
        raise ValueError(f"the column '{column}' is not JSON: {error}") from None
    if not isinstance(value, JSON_COLUMNS[column]):
        raise ValueError(f"the column '{column}' holds the wrong kind of JSON")
    return value


def files_of(row: dict[str, Any]) -> dict[str, str]:
    """The definition comes last, so that a folder that has one is whole."""
    definition = {"name": decoded(row, "name")}
    # The benchmark's own reader refuses the empty strings that some rows have.
    definition.update({column: row[column] for column in OPTIONAL_COLUMNS if row.get(column)})
    for column in ("axes", "inputs", "outputs", "reference"):
        definition[column] = decoded(row, column)
    return {
        "reference.py": definition["reference"],
        "workload.jsonl": "".join(json.dumps(line) + "\n" for line in decoded(row, "workloads")),
        "definition.json": json.dumps(definition, indent=2) + "\n",
    }


def write_problem(row: dict[str, Any], parent: Path, written: set[Path]) -> None:
    files = files_of(row)
    name = row["name"]
    if not name or name.startswith(".") or "/" in name or not name.isprintable():
        raise ValueError(f"{name!r} cannot be the name of a folder")
    folder = parent / name
    if folder in written:
        raise ValueError(f"{name!r} comes twice")
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        draft = folder / f".{file}.{os.getpid()}"
        draft.write_text(text, encoding="utf-8")
        draft.replace(folder / file)
    written.add(folder)


def convert(path: Path, output: Path, written: set[Path]) -> list[str]:
    """Returns what went wrong. A bad row does not stop the others."""
    import pyarrow.parquet

    try:
        rows = pyarrow.parquet.ParquetFile(path).read().to_pylist()
    except (OSError, pyarrow.ArrowException) as error:
        return [f"{path}: {error}"]
    errors = []
    for number, row in enumerate(rows, 1):
        try:
            write_problem(row, output / subset_of(path), written)
        except (OSError, TypeError, ValueError) as error:
            errors.append(f"{path}: row {number}: {error}")
    return errors


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="Parquet files, or folders of them")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT")
    arguments = parser.parse_args()
    errors: list[str] = []
    written: set[Path] = set()
    try:
        for path in arguments.paths:
            files = sorted(path.rglob("*.parquet")) if path.is_dir() else [path]
            if not files:
                errors.append(f"{path}: there is no .parquet file in it")
            for file in files:
                errors += convert(file, arguments.output, written)
    except ImportError:
        errors.append("reading Parquet needs pyarrow: pip install pyarrow")
    for error in errors:
        print(f"error: {error}", file=sys.stderr)
    print(f"wrote {len(written)} problems to {arguments.output}")
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
