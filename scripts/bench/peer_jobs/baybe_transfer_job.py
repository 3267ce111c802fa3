"""BayBE's defaults with a task parameter, on a new task beside rows of earlier ones."""

import pandas as pd
import torch
from baybe import parameters as kinds
from baybe.recommenders import BotorchRecommender
from baybe.searchspace import SearchSpace, SubspaceDiscrete
from baybe.searchspace._filtered import FilteredSubspaceDiscrete
from baybe.targets import NumericalTarget


def _parameter(column, molecules):
    values = sorted(column.unique().tolist())
    if column.name in molecules:
        return kinds.SubstanceParameter(column.name, {smiles: smiles for smiles in values})
    if column.dtype.kind in "if":
        return kinds.NumericalDiscreteParameter(column.name, values)
    return kinds.CategoricalParameter(column.name, values)


def run(inputs, molecules, scores, task, earlier, batch, rounds, seed):
    """The first `earlier` rows are other tasks'. Returns the others in the order measured."""
    table = pd.DataFrame(inputs)
    table = table.loc[:, table.nunique() > 1].astype({task: str})
    tasks = kinds.TaskParameter(
        task, table[task].unique().tolist(), active_values=[table[task].iloc[-1]]
    )
    parameters = [_parameter(table[name], molecules) for name in table if name != task]
    space = SubspaceDiscrete(parameters=[*parameters, tasks], exp_rep=table[earlier:])
    table, objective = table.assign(score=scores), NumericalTarget("score").to_objective()
    torch.manual_seed(seed)
    rows, recommender = list(range(earlier)), BotorchRecommender()
    for _ in range(rounds):
        free = ~space.exp_rep.index.isin(rows)
        left = SearchSpace(FilteredSubspaceDiscrete.from_subspace(space, free))
        picks = recommender.recommend(min(batch, int(free.sum())), left, objective, table.loc[rows])
        rows += picks.index.tolist()
    return rows[earlier:]
