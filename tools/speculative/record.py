#!/usr/bin/env python3
"""Records real rounds of greedy speculative decoding as a workload of problems/spec_accept.

usage: tools/speculative/record.py TEXT FOLDER [--target MODEL] [--draft MODEL] [--rounds B]

Needs torch, transformers and safetensors. A MODEL is a name on the Hugging Face hub or a folder,
and the two must share a vocabulary. Each round continues another stretch of the TEXT file. FOLDER
gets rounds.safetensors and workload.jsonl.
"""

import argparse
import json
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, AutoTokenizer

CONTEXT = 64


def play_round(args: argparse.Namespace, prompts: torch.Tensor) -> dict[str, torch.Tensor]:
    draft = AutoModelForCausalLM.from_pretrained(args.draft).eval()
    target = AutoModelForCausalLM.from_pretrained(args.target).eval()
    tokens = prompts
    for _ in range(args.drafted):
        choice = draft(tokens, logits_to_keep=1).logits.argmax(-1)
        tokens = torch.cat([tokens, choice], dim=1)
    logits = target(tokens, logits_to_keep=args.drafted + 1).logits.float()
    drafted = tokens[:, CONTEXT:]
    accepted = (logits[:, :-1].argmax(-1) == drafted).cumprod(1).sum(1)
    print(f"acceptance length {accepted.float().mean() + 1:.2f} over {len(prompts)} rounds")
    row = torch.minimum(torch.arange(args.drafted + 1), accepted[:, None])
    return {"Logits": logits.contiguous(), "drafted": drafted.int(), "row": row}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("text", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--target", default="openai-community/gpt2")
    parser.add_argument("--draft", default="distilbert/distilgpt2")
    parser.add_argument("--rounds", type=int, default=32)
    parser.add_argument("--drafted", type=int, default=4)
    args = parser.parse_args()
    if not args.text.is_file() or args.rounds < 1 or args.drafted < 1:
        parser.error("give a text file, and at least one round of one token")
    text = args.text.read_text(encoding="utf-8", errors="replace")
    ids = AutoTokenizer.from_pretrained(args.target)(
        " ".join(text.split()), verbose=False
    ).input_ids
    if len(ids) < args.rounds * CONTEXT:
        parser.error(f"the text has {len(ids)} tokens, and each round needs {CONTEXT}")
    with torch.no_grad():
        tensors = play_round(args, torch.tensor(ids[: args.rounds * CONTEXT]).view(-1, CONTEXT))

    args.folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors, args.folder / "rounds.safetensors")
    stored = {"type": "safetensors", "path": "rounds.safetensors"}
    common = {
        "axes": {"B": args.rounds, "K": args.drafted, "V": tensors["Logits"].shape[-1]},
        "tolerance": {"max_atol": 1e-9, "max_rtol": 0, "required_matched_ratio": 1.0},
    }
    inputs = {name: {**stored, "tensor_key": name} for name in tensors}
    workloads = [{"uuid": "random", **common}, {"uuid": "real", **common, "inputs": inputs}]
    (args.folder / "workload.jsonl").write_text("".join(json.dumps(w) + "\n" for w in workloads))


if __name__ == "__main__":
    main()
