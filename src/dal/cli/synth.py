"""`dal synth`: a labelled synthetic table, with an audit."""

from dal.cli import options
from dal.errors import SettingError
from dal.progress import notice
from dal.settings import within
from dal.words import error_text

EXAMPLE = "dal synth patients.csv --target outcome --rows 5000 --out synthetic.csv"


def main(argv: list[str]) -> None:
    parser = options.command("synth", "Write labelled rows like a table's.", "FILE", EXAMPLE)
    parser.add_argument("--rows", required=True, type=int, metavar="N", help="how many to write")
    options.add_campaign(parser, goals=False)
    args = options.parsed(parser, argv)
    within("--rows", args.rows, 1, 5_000_001)
    if len(args.target or []) != 1:
        raise SettingError("dal synth takes one --target, the column of labels.")
    from dal.features.decoding import spelt_like
    from dal.tables.writing import SUFFIXES, write_like

    campaign = options.open_campaign(args, SUFFIXES, preset={"sampler": "local"}, synthetic=True)
    from dal.nets.device import pick_device
    from dal.tutor.sharing import AUDITED, synthesise

    known, settings, (name,) = campaign.measurements, campaign.state.settings, campaign.targets
    if known.table is None:
        raise SettingError("dal synth needs a table of real rows, and not a search space.")
    (rows, labels), task = known.labels(name), known.tasks[name]
    real = known.inputs.iloc[rows]
    made = synthesise(real, labels, task, args.rows, settings, pick_device(settings.device))
    table = made.features.assign(**{name: made.labels})
    write_like(spelt_like(table, known.table), args.out, known.table, replace=args.force)
    audit = made.audit
    size = f"{AUDITED:,} synthetic rows (more may give more away), " * (args.rows > AUDITED)
    print(
        f"{known.describe_columns()}\nWrote {len(table):,} rows to {args.out}.\n"
        f"Audit, by a trial on four fifths of the rows, with {size}{audit.held_out:,} held out:\n"
        f"  Use: a forest trained on synthetic rows has {error_text(audit.synthetic_error, task)}; "
        f"on the real rows, {error_text(audit.real_error, task)}.\n"
        f"  Membership: the nearest-sample test has AUC {audit.membership_auc:.2f}, and chance "
        "has 0.5.\n"
        "This is no formal privacy guarantee."
    )
    for fault in audit.faults(task):
        notice(f"Warning, the audit fails: {fault}")
