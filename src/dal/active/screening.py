"""The top scores in two steps: every row in bfloat16, and the close ones again in float32."""

from dataclasses import replace

import torch

from dal.active.query import Picks, Query, Space
from dal.nets.mlp import MLP

FEWEST_ROWS = 4096
SAFETY = 3  # times the largest rounding error seen, as a bound on that of the other rows


def has_fast_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def worth_screening(query: Query, count: int) -> bool:
    return (
        query.pool.device.type == "cpu"
        and len(query.pool) >= max(FEWEST_ROWS, 8 * count)
        and all(isinstance(network, MLP) for network in query.committee)
        and has_fast_bfloat16()
    )


def screened_top(space: Space, count: int) -> Picks:
    """Rows are scored again until none is left whose rough score is near enough to matter."""
    query = space.query
    rounded = [replace(n, pass_dtype=torch.bfloat16) for n in query.networks if isinstance(n, MLP)]
    rough = space.features(replace(query, networks=rounded), query.pool)[:, 0]
    scores = torch.full_like(rough, -torch.inf)
    scored = torch.zeros_like(rough, dtype=torch.bool)
    rows = rough.topk(count + count // 8 + 64).indices
    while len(rows):
        scores[rows], scored[rows] = space.features(query, query.pool[rows])[:, 0], True
        margin = SAFETY * (scores - rough)[scored].abs().max()
        ruled_out = rough < scores.topk(count).values[-1] - margin
        rows = (~scored & ~ruled_out).nonzero()[:, 0]
    values, rows = scores.sort(descending=True, stable=True)
    return Picks(rows[:count], values[:count])
