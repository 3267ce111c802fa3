"""BoTorch's multi-fidelity GP with cost-aware max-value entropy search (GIBBON), on a table."""

import time

import numpy as np
import pandas as pd
import torch
from botorch.acquisition.cost_aware import InverseCostWeightedUtility
from botorch.acquisition.max_value_entropy_search import qMultiFidelityLowerBoundMaxValueEntropy
from botorch.acquisition.utils import project_to_target_fidelity
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskMultiFidelityGP
from botorch.models.cost import AffineFidelityCostModel
from gpytorch.mlls import ExactMarginalLogLikelihood

START = 5  # cheap runs, as we take, and then one costly run
COMPONENTS = 10


def _encoded(inputs):
    """In [0, 1]. Molecules get the leading principal components of RDKit's descriptors."""
    if "smiles" not in inputs:
        x = pd.get_dummies(pd.DataFrame(inputs)).to_numpy(float)
    else:
        from rdkit import Chem
        from rdkit.Chem import Descriptors

        molecules = map(Chem.MolFromSmiles, inputs["smiles"])
        x = pd.DataFrame(map(Descriptors.CalcMolDescriptors, molecules)).dropna(axis=1)
        x = ((x - x.mean()) / x.std()).dropna(axis=1).to_numpy()
        x = np.linalg.svd(x, full_matrices=False)[0][:, :COMPONENTS]
    return (x - x.min(0)) / np.ptp(x, axis=0).clip(1e-300)


def run(inputs, cheap, costly, cost, budget, seed):
    """The rows of its costly runs, and its seconds for each run. What is left of the budget when
    only one costly run can be paid for goes to the best predicted row."""
    torch.manual_seed(seed)
    x, count = _encoded(inputs), len(costly)
    x = torch.tensor(np.r_[np.c_[x, np.ones(count)], np.c_[x, np.zeros(count)]])
    y, costs = torch.tensor([*costly, *cheap], dtype=torch.float64), np.repeat([1, cost], count)
    first = np.random.default_rng(seed).permutation(count)[:START]
    rows, last, began = (
        [*(first + count), first[y[first + count].argmax()]],
        x.shape[1] - 1,
        time.process_time(),
    )
    utility = InverseCostWeightedUtility(AffineFidelityCostModel({last: 1 - cost}, cost))
    while (left := budget - costs[rows].sum()) >= 1:
        model = SingleTaskMultiFidelityGP(x[rows], y[rows, None], data_fidelities=[last])
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        with torch.no_grad():
            if left < 1 + cost:
                values = model.posterior(x[:count, None]).mean.flatten()
            else:
                values = qMultiFidelityLowerBoundMaxValueEntropy(
                    model,
                    x[:count],
                    cost_aware_utility=utility,
                    project=lambda own: project_to_target_fidelity(own, {last: 1.0}, last + 1),
                )(x[:, None])
        values[[row for row in rows if row < len(values)]] = -torch.inf
        rows.append(int(values.argmax()))
    seconds = (time.process_time() - began) / len(rows)
    return {"rows": [int(row) for row in rows if row < count], "seconds": seconds}
