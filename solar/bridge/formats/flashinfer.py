"""A definition in a FlashInfer-Bench trace set, with the evaluators that some kinds of them have.

Where many outputs are right, the judge compares a measure of them (runtime/judge/measures.c).
"""

from typing import Any

import torch

from .definition import ExecBench

TOP_P_SLACK = 0.05
SCALE_BYTES = 4  # A page of the indexer's cache has all its fp8 keys, then an f32 scale for each.
INDEX_CACHE = "k_index_cache_fp8"


def _index_cache(shape: torch.Size) -> torch.Tensor:
    """Random bytes would hold NaNs and wild scales."""
    pages, tokens, _, width = shape
    keys = torch.randn(pages, tokens, width - SCALE_BYTES)
    scales = keys.abs().amax(-1, keepdim=True).clamp(min=1e-4) / 448
    parts = (keys / scales).to(torch.float8_e4m3fn), scales
    return torch.cat([part.view(torch.int8).flatten(1) for part in parts], 1).view(shape)


def _index_scores(inputs: dict[str, Any], picks: torch.Tensor) -> torch.Tensor:
    """Falling along each row. Padding scores -inf, and a pick that is not allowed NaN."""
    cache, table, picks = inputs[INDEX_CACHE], inputs["block_table"], picks.long()
    pages, tokens, _, width = cache.shape
    depth = width - SCALE_BYTES
    keys, scales = cache.flatten(1).split([tokens * depth, tokens * SCALE_BYTES], 1)
    page, token = picks.clamp(0, pages * tokens - 1) // tokens, picks % tokens
    chosen = keys.unflatten(1, (tokens, depth))[page, token].view(torch.float8_e4m3fn).float()
    chosen = chosen * scales.contiguous().view(torch.float32)[page, token, None]
    by_head = (inputs["q_index_fp8"].float() @ chosen.mT).relu()
    scores = (by_head * inputs["weights"][..., None]).sum(1)

    listed = (picks // tokens)[..., None] == table[:, None]
    position = listed.int().argmax(-1) * tokens + token
    ordered, order = picks.sort()
    repeated = torch.zeros_like(listed[..., 0]).scatter(1, order[:, 1:], ordered.diff() == 0)
    allowed = listed.any(-1) & (position < inputs["seq_lens"][:, None]) & ~repeated
    scores = scores.where(allowed, torch.nan).where(picks >= 0, -torch.inf)
    return scores.sort(descending=True).values


def _sample_quantiles(inputs: dict[str, Any], samples: torch.Tensor) -> torch.Tensor:
    """Where each lies in the mass of the tokens that may be drawn, the likeliest first; or NaN."""
    probs = inputs["probs"].float().reshape(samples.numel(), -1)
    rows, vocabulary = probs.shape
    falling, order = probs.sort(descending=True, stable=True)
    ahead, allowed = falling.cumsum(1) - falling, falling > 0

    def by_row(name: str) -> torch.Tensor:
        return torch.as_tensor(inputs.get(name, 0), device=probs.device).expand(rows)[:, None]

    k, p = by_row("top_k").long(), by_row("top_p")
    allowed &= (k <= 0) | (falling >= falling.gather(1, (k - 1).clamp(0, vocabulary - 1)))
    allowed &= (p <= 0) | (ahead <= p + TOP_P_SLACK)
    drawn = (order == samples.reshape(rows, 1)) & allowed
    within = torch.rand(rows, 1, device=probs.device) * falling
    quantiles = ((ahead + within) * drawn).sum(1) / (falling * allowed).sum(1)
    return quantiles.where(drawn.any(1), torch.nan)


class FlashInferBench(ExecBench):
    def _hints(self, name: str) -> tuple[str, str]:
        """A name decides nothing here."""
        return "", ""

    def _is_indexer(self) -> bool:
        return self.name.startswith("dsa_topk_indexer")

    def _input(self, name: str) -> Any:
        item, kind = super()._input(name), self.given.get(name, {}).get("type", "random")
        is_packed = self._is_indexer() and name == INDEX_CACHE and kind == "random"
        return _index_cache(item.shape) if is_packed else item

    def evaluation(self, output: str) -> dict[str, Any]:
        if output != next(iter(self.fields["outputs"])):
            return {"optional": self.name.startswith("dsa_sparse_attention")}
        if self.fields.get("op_type") == "sampling" and "probs" in self.fields["inputs"]:
            return {"measure": "quantiles"}
        return {"measure": "scores"} if self._is_indexer() else {}

    def measure(self, inputs: dict[str, Any], output: torch.Tensor) -> torch.Tensor:
        return (_index_scores if self._is_indexer() else _sample_quantiles)(inputs, output)
