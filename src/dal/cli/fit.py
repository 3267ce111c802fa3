"""`dal fit`: the best small model of the labelled rows."""

from dataclasses import replace

from dal.cli import options
from dal.cli.main import start_torch
from dal.errors import SettingError


def main(argv: list[str]) -> None:
    parser = options.command("fit", "Make a small network from the labelled rows.", "MODEL_DIR")
    options.add_learning(parser)
    args = options.parsed(parser, argv)
    state, settings = options.learning(args)
    if args.out.is_file():
        raise SettingError(f"{args.out} is a file, and a model is a folder. Choose another --out.")
    if not len(state.labels):
        raise SettingError(f"No row has a label in {state.target.name!r}. Begin with dal suggest.")
    start_torch()
    from dal.models.saved import FILES
    from dal.nets.device import pick_device
    from dal.tutor.fit import fit_and_check

    known, pool = state.features.iloc[state.labelled], state.features[state.target.isna()]
    model = fit_and_check(
        known, state.labels, state.task, settings, pick_device(settings.device), pool
    )
    reading = {"missing": settings.dataset.missing, "dates": settings.dataset.dates}
    replace(model, target_name=state.target.name, reading=reading).save(args.out)
    scores, (params, flops) = model.scores, model.cost
    ours, plain, guess = (
        options.error_text(scores[f"{k}_error"], state.task)
        for k in ("held_out", "baseline", "guess")
    )
    print(
        f"Held-out score, on {scores['held_out']:,} of the {scores['labels']:,} labels: {ours}.\n"
        f"Baselines there: a plain network of {scores['baseline_params']:,} parameters has "
        f"{plain}, and a constant guess has {guess}.\n"
        f"The model was then refitted on all labels: {params:,} parameters, {flops:,} FLOPs a "
        f"row, {(args.out / FILES[1]).stat().st_size / 1000:.1f} kB of weights.\n"
        f"Wrote {args.out}."
    )
