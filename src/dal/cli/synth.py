"""`dal synth`: a labelled synthetic table, with an audit."""

from dal.cli import options
from dal.cli.main import start_torch
from dal.progress import notice
from dal.settings import within


def main(argv: list[str]) -> None:
    parser = options.command("synth", "Write labelled rows like those of a table.", "FILE")
    parser.add_argument("--rows", required=True, type=int, metavar="N", help="how many to write")
    options.add_learning(parser)
    args = options.parsed(parser, argv)
    within("--rows", args.rows, 1, 5_000_001)
    from dal.features.decoding import spelt_like
    from dal.tables.writing import SUFFIXES, write_like

    state, settings = options.learning(args, SUFFIXES, preset=("sampler=local",))
    start_torch()
    from dal.nets.device import pick_device
    from dal.tutor.sharing import synthesise

    known, device = state.features.iloc[state.labelled], pick_device(settings.device)
    made = synthesise(known, state.labels, state.task, args.rows, settings, device)
    table = made.features.assign(**{state.target.name: made.labels})
    write_like(spelt_like(table, state.table), args.out, state.table)
    audit = made.audit
    synthetic, real = (
        options.error_text(e, state.task) for e in (audit.synthetic_error, audit.real_error)
    )
    print(
        f"Wrote {len(table):,} rows to {args.out}.\n"
        f"Audit, by a trial on four fifths of the rows, with {audit.held_out:,} held out:\n"
        f"  Use: a forest trained on synthetic rows has {synthetic}; on the real rows, {real}.\n"
        f"  Membership: the nearest-sample test has AUC {audit.membership_auc:.2f}, and chance "
        "has 0.5.\n"
        "This is no formal privacy guarantee."
    )
    for fault in audit.faults(state.task):
        notice(f"Warning, the audit fails: {fault}")
