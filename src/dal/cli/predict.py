"""`dal predict`: a table with a model's predictions beside its own columns."""

from dal.cli import options
from dal.settings import DatasetSettings


def main(argv: list[str]) -> None:
    parser = options.command("predict", "Add a model's predictions to a table.", "FILE")
    parser.add_argument("model", type=options.path, metavar="MODEL_DIR")
    parser.add_argument("table", type=options.path, metavar="TABLE")
    options.add_reading(parser)
    args = options.parsed(parser, argv)
    import numpy as np

    from dal.features.categories import name_of
    from dal.features.matching import as_model_saw, warn_of_strangers
    from dal.features.targets import ClassificationTarget
    from dal.models.saved import SavedModel
    from dal.tables.table import Table
    from dal.tables.writing import SUFFIXES, beside, write_like

    options.check_out(args.out, args.force, [args.table], SUFFIXES)
    model = SavedModel.load(args.model)
    table = Table.read(args.table, options.reading(args, DatasetSettings(**model.reading)))
    features = as_model_saw(table, model.encoder)
    warn_of_strangers(features, model.encoder)
    values, half_widths = model.predict(features)
    if isinstance(model.target, ClassificationTarget):
        names = model.target.names
        added = {"prediction": np.array(names)[values.argmax(1)]}
        added |= {
            f"probability_{name_of(name)}": values[:, i].round(7) for i, name in enumerate(names)
        }
    else:
        added = {"prediction": options.short(values), "uncertainty": options.short(half_widths)}
    write_like(beside(table.sheet.cells, added), args.out, table)
    print(f"Wrote {len(features):,} rows to {args.out}.")
