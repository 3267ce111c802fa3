"""BoTorch's default GP with qLogNoisyExpectedImprovement, in a simulated lab of ranges.

It names as best the measured row with the highest posterior mean, among those that read in spec.
"""

import numpy as np
import pandas as pd
import torch
from botorch.acquisition.logei import qLogNoisyExpectedImprovement
from botorch.acquisition.objective import GenericMCObjective
from botorch.optim import optimize_acqf
from botorch_job import fitted

from dal.datasets.labs import Lab


def run(kind, seed):
    """Returns the regret after each round."""
    lab = Lab(kind, seed)
    goals, count = lab.problem.goals, len(lab.numbers)
    torch.manual_seed(seed)
    limits = [
        constraint
        for limit in goals.limits
        for constraint in (
            lambda y, limit=limit: limit.low - y[..., 1],
            lambda y, limit=limit: y[..., 1] - limit.high,
        )
    ]
    bounds = torch.tensor([[0.0], [1.0]], dtype=torch.float64).expand(2, count)
    total = torch.arange(count), -torch.ones(count, dtype=torch.float64), -lab.most
    rows, regrets = lab.start(), []
    readings = lab.measure(rows, 0)[goals.targets]
    for turn in range(lab.rounds + 1):
        x = torch.tensor(rows.to_numpy() / lab.spans)
        model = fitted(x, torch.tensor(readings.assign(y=goals.sense("y") * readings["y"]).values))
        if turn:
            means = model.posterior(x).mean[:, 0].detach().numpy()
            best = np.where(goals.feasible(readings), means, -np.inf).argmax()
            regrets.append(lab.regret(rows.iloc[[best]]))
        if turn == lab.rounds:
            return regrets
        objective = GenericMCObjective(lambda y, X=None: y[..., 0])
        acquisition = qLogNoisyExpectedImprovement(
            model, x, objective=objective, constraints=limits or None
        )
        picks, _ = optimize_acqf(
            acquisition,
            bounds,
            q=lab.traits.batch,
            num_restarts=10,
            raw_samples=512,
            sequential=True,
            inequality_constraints=[total] if lab.traits.region == "limited sum" else None,
        )
        batch = pd.DataFrame(picks.numpy() * lab.spans, columns=lab.numbers)
        rows = pd.concat([rows, batch], ignore_index=True)
        readings = pd.concat([readings, lab.measure(batch, turn + 1)[goals.targets]])
    return regrets
