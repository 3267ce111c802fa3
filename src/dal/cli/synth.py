"""`dal synth`: a labelled synthetic table, with an audit."""

from typing import TYPE_CHECKING

from dal.cli import options
from dal.errors import DataError, SettingError
from dal.progress import notice
from dal.settings import within
from dal.words import comma_list, error_text

if TYPE_CHECKING:
    import pandas as pd

    from dal.tables.table import Table

EXAMPLE = "dal synth patients.csv --target outcome --rows 5000 --out synthetic.csv"


def _typed(table: "Table", name: str) -> "pd.Series":
    """A column that was set aside, which may hold anything, with a RangeIndex."""
    from dal.tables.cells import as_text, parse

    cells = table.cells(name).reset_index(drop=True)
    try:
        return parse(cells, table.spelling)
    except DataError:
        return as_text(cells, table.spelling)


def main(argv: list[str]) -> None:
    parser = options.command("synth", "Write labelled rows like a table's.", "FILE", EXAMPLE)
    parser.add_argument("--rows", required=True, type=int, metavar="N", help="how many to write")
    options.add_campaign(parser, goals=False)
    args = options.parsed(parser, argv)
    within("--rows", args.rows, 1, 5_000_001)
    if len(args.target or []) != 1:
        raise SettingError("dal synth takes one --target, the column of labels.")
    import pandas as pd

    from dal.features.decoding import spelt_like
    from dal.tables.writing import SUFFIXES, write_like

    campaign = options.open_campaign(args, SUFFIXES, preset={"sampler": "local"}, synthetic=True)
    from dal.nets.device import device_for
    from dal.tutor.identifiers import Disclosure
    from dal.tutor.sharing import AUDITED, synthesise

    if campaign.state.problem.curves:
        raise SettingError("dal synth takes one column as its target, and no curve.")
    known, settings, (name,) = campaign.measurements, campaign.state.settings, campaign.targets
    if known.table is None:
        raise SettingError("dal synth needs a table of real rows, and not a search space.")
    (rows, labels), task = known.labels(name), known.tasks[name]
    unused = pd.DataFrame({own: _typed(known.table, own) for own in known.set_aside})
    real = known.inputs.iloc[rows]
    as_classes = {name} & {*known.table.named(settings.dataset.categorical)}
    made = synthesise(
        real,
        pd.Series(labels, rows, name=name),
        Disclosure.find(real, unused.reindex(rows), known.molecules),
        task,
        args.rows,
        settings,
        device=device_for(settings.device, labels=len(labels)),
        wanted={*known.table.named(settings.dataset.inputs), *as_classes},
    )
    write_like(spelt_like(made.table, known.table), args.out, known.table, replace=args.force)
    audit = made.audit
    size = f"{AUDITED:,} synthetic rows (more may give more away), " * (args.rows > AUDITED)
    print(
        f"Wrote {len(made.table):,} rows of {comma_list(list(made.table))} to {args.out}.\n"
        f"Audit, by a trial on four fifths of the rows, with {size}{audit.held_out:,} held out:\n"
        f"  Use: a forest trained on synthetic rows has {error_text(audit.synthetic_error, task)}; "
        f"on the real rows, {error_text(audit.real_error, task)}.\n"
        f"  Membership: the nearest-sample test has AUC {audit.membership_auc:.2f}, and chance "
        "has 0.5.\n"
        "This is no formal privacy guarantee. Categories are written as they are."
    )
    for fault in made.faults:
        notice(f"Warning, the audit fails: {fault}")
