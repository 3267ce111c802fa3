"""`dal predict`: a table with a model's predictions beside its own columns."""

from dal.cli import options
from dal.settings import DatasetSettings
from dal.words import comma_list

EXAMPLE = "dal predict model new.csv --out predicted.csv"


def main(argv: list[str]) -> None:
    parser = options.command("predict", "Add a model's predictions to a table.", "FILE", EXAMPLE)
    parser.add_argument("model", type=options.path, metavar="MODEL_DIR", help="from dal fit")
    parser.add_argument("table", type=options.path, metavar="TABLE", help="the rows to predict")
    options.add_flags(parser, "files")
    args = options.parsed(parser, argv)
    from dal.digits import short
    from dal.features.matching import read_inputs
    from dal.models.saved import load
    from dal.tables.ours import beside
    from dal.tables.output import check_out
    from dal.tables.table import Table
    from dal.tables.writing import SUFFIXES, write_like

    model = load(args.model)
    settings = options.stated(args, DatasetSettings(**model.reading))
    targets = [*model.targets, *model.curves]
    check_out(args.out, args.force, [args.table], SUFFIXES, targets=targets, settings=settings)
    table = Table.read(args.table, settings, model.schema.names)
    predicted = model.predict_inputs(read_inputs(table, model.schema, settings))
    added = {
        name: values.to_numpy().round(7)
        if name.startswith("probability")
        else short(values.to_numpy())
        for name, values in predicted.items()
    }
    write_like(beside(table.sheet.cells, added), args.out, table, replace=args.force)
    print(f"Inputs used: {comma_list(model.schema.names)}.")
    print(f"Wrote {len(predicted):,} rows to {args.out}, adding {comma_list(list(added))}.")
