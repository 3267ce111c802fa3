"""`dal best`: the recipe to use, and a batch to confirm it."""

from dal.cli import options
from dal.cli.suggest import write_batch
from dal.errors import SettingError

EXAMPLE = "dal best campaign.yaml --confirm 4 --out confirm.xlsx"


def main(argv: list[str]) -> None:
    about = "Name the recipe to use, how sure that is, and what to do next."
    parser = options.command("best", about, "FILE", EXAMPLE, needs_out=False)
    parser.add_argument(
        "--confirm", type=options.whole_number, metavar="N", help="write N rows that check it"
    )
    options.add_campaign(parser)
    args = options.parsed(parser, argv)
    if args.confirm and not args.out:
        raise SettingError("--confirm writes a batch. Name its file with --out.")
    from dal.report.curves import calibration_lines
    from dal.report.recipe import recipe_lines
    from dal.tables.writing import SUFFIXES, write_like

    campaign = options.open_campaign(args, SUFFIXES)
    if campaign.state.problem.curves.measured and not args.confirm:
        found = campaign.calibration()
        lines, table = calibration_lines(found), found.table
    else:
        recipe = campaign.recipe()
        lines, table = recipe_lines(recipe.summary), recipe.table
    if args.confirm:
        lines.append(write_batch(campaign, campaign.confirm_cells(recipe, args.confirm), args))
    elif args.out:
        write_like(table, args.out, campaign.measurements.table, replace=args.force)
        lines.append(f"Wrote the recipe to {args.out}.")
    print("\n".join(lines))
