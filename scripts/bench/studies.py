"""Our own studies, which need no peer: their reports, and verdicts on what we claim of them."""

from functools import partial

from harness import experiment, show

from dal.report import claims
from dal.report.runs import find_runs

EXPERIMENTS = {
    "label_savings": "label_savings",
    "intervals": "intervals",
    "auto_batch": "auto_batch",
    "plus_table": "plus_table",
    "plus_data_need": "plus_data_need",
    "statements": "labs",
}


def _study(name, options):
    runs, _ = find_runs([experiment(options, name)])  # which writes its own report
    if own := [claim for claim in claims.OURS if claim.experiment == name]:
        show(options, f"claims_{name}", claims.section(runs, {}, own).tables[0].rows)


PARTS = {part: partial(_study, name) for part, name in EXPERIMENTS.items()}
