"""`dal explain`: a campaign's page."""

from dal.cli import options
from dal.report.explanation_page import SUFFIXES, is_our_page


def main(argv: list[str]) -> None:
    parser = options.command(
        "explain",
        "Write one offline page: where the campaign stands, and what the model has learned.",
        "FILE.html",
        "dal explain candidates.csv batch1.csv --maximize yield --out page.html",
    )
    options.add_campaign(parser)
    args = options.parsed(parser, argv)
    args.force = args.force or is_our_page(args.out)  # each round's page replaces the last
    campaign = options.open_campaign(args, SUFFIXES)
    campaign.explain(args.out, force=args.force)
    print(f"Page: {args.out}")
