"""`dal fit`: a saved model of the labelled rows."""

from dal.cli import options

EXAMPLE = "dal fit recipes.csv batch1.csv batch2.csv --target yield --out model"


def main(argv: list[str]) -> None:
    parser = options.command("fit", "Save a model of the labelled rows.", "MODEL_DIR", EXAMPLE)
    options.add_campaign(parser)
    args = options.parsed(parser, argv)
    campaign = options.open_campaign(args)
    from dal.models.folder import check_model_folder

    check_model_folder(args.out)
    model = campaign.fit()
    model.save(args.out)
    print(f"{campaign.measurements.describe_columns()}\n{model.describe()}\nWrote {args.out}.")
