"""BayBE's defaults on a fully measured table, with Mordred descriptors for molecules."""

import json
import time
from functools import cache

import pandas as pd
import torch
from baybe.parameters import SubstanceParameter
from baybe.recommenders import BotorchRecommender
from baybe.searchspace import SearchSpace, SubspaceDiscrete
from baybe.searchspace._filtered import FilteredSubspaceDiscrete
from baybe.targets import NumericalTarget


@cache
def _search_space(columns, molecules):
    """The table's own rows, described once for all seeds."""
    inputs = pd.DataFrame(json.loads(columns))
    substances = [
        SubstanceParameter(name, {smiles: smiles for smiles in inputs[name]}) for name in molecules
    ]
    return SubspaceDiscrete.from_dataframe(inputs, substances)


def run(inputs, molecules, scores, start, batch, rounds, seed):
    """Maximise `scores`. Returns the rows in the order measured, and each round's CPU time."""
    space = _search_space(json.dumps(inputs), tuple(molecules))
    table = space.exp_rep.assign(score=scores)
    objective = NumericalTarget("score").to_objective()
    recommender = BotorchRecommender()
    torch.manual_seed(seed)
    rows, seconds = list(start), []
    for _ in range(rounds):
        began = time.process_time()
        unmeasured = FilteredSubspaceDiscrete.from_subspace(space, ~table.index.isin(rows))
        picks = recommender.recommend(batch, SearchSpace(unmeasured), objective, table.loc[rows])
        seconds.append(time.process_time() - began)
        rows += picks.index.tolist()
    return {"rows": rows, "seconds": seconds}
