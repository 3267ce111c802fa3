"""Every strategy against every other: paired intervals, and a matrix of wins over data sets."""

from collections.abc import Callable
from itertools import combinations

import pandas as pd

from dal.report import stats
from dal.report.parts import Table, filled_columns

Lead = Callable[[pd.DataFrame, str, str], pd.Series]
"""From metrics and two strategies to the first one's lead in each round. Higher is better."""


def pair_tables(metrics: pd.DataFrame, lead: Lead, about: str, *, is_ratio: bool) -> list[Table]:
    """`about` says what a lead is. If it `is_ratio`, `lead` gives its logarithm."""
    lines, matrix = [], []
    for variant, rows in metrics.groupby("variant", sort=False):
        names = rows["strategy"].unique().tolist()
        wins = pd.DataFrame(0, names, names)
        for first, second in combinations(names, 2):
            if (leads := lead(rows, first, second)).empty:
                continue
            scopes = list(leads.groupby("dataset", sort=False))
            for dataset, own in scopes + [("all", leads)] * (len(scopes) > 1):
                found = stats.across_repeats(own)
                if own is not leads or len(scopes) == 1:
                    wins.loc[first, second] += found.low > 0
                    wins.loc[second, first] += found.high < 0
                text = f"{found.exp():.3f}" if is_ratio else f"{found:+.2f}"
                who = {"dataset": dataset, "variant": variant, "strategy": first, "against": second}
                lines.append(who | {"lead": text})
        counts = wins.assign(**{"all wins": wins.sum(axis=1)}).rename_axis("strategy").reset_index()
        matrix += counts.assign(variant=variant).to_dict("records")
    if not lines:
        return []
    about_pairs = (
        f"Each pair of strategies through all rounds: {about}, with a paired 95% interval."
    )
    about_wins = (
        "On how many data sets the row's strategy beats the column's, with that whole interval on "
        "its side. The intervals are not corrected for their number."
    )
    return [
        Table("pairs", about_pairs, filled_columns(lines)),
        Table("wins", about_wins, filled_columns(matrix)),
    ]
