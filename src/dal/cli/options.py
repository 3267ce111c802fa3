"""The flags that the commands on a user's own files share."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dal.errors import SettingError
from dal.settings import DatasetSettings, RunSettings

if TYPE_CHECKING:
    from dal.campaign.campaign import Campaign

_MANY: dict[str, Any] = {"action": "append", "default": []}
_AIMS = ("target", "maximize", "minimize", "match", "require")
_SINGLE = ("task", "decimal", "dates", "header")
_LISTS = ("missing", "failed", "ignore", "categorical", "inputs", "smiles", "sheet")


def command(verb: str, description: str, out: str, example: str = "") -> argparse.ArgumentParser:
    """Its help opens with the example."""
    parser = argparse.ArgumentParser(
        prog=f"dal {verb}",
        usage=example or None,
        description=description,
        formatter_class=partial(argparse.HelpFormatter, max_help_position=34, width=100),
        add_help=False,
    )
    parser.add_argument("-h", "--help", action="help", help=argparse.SUPPRESS)
    parser.add_argument("--out", required=True, type=path, metavar=out, help="where to write")
    parser.add_argument("--force", action="store_true", help="replace an existing output")
    return parser


def path(text: str) -> Path:
    return Path(text).expanduser()


def add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--missing", metavar="CODE", help="a code for no value, such as -200", **_MANY)
    add("--sheet", metavar="NAME", help="the sheets of a workbook to read", **_MANY)
    add("--header", type=int, metavar="LINE", help="the line with the columns' names")
    add("--encoding", metavar="NAME", help="such as cp1252, or FILE=NAME for one file", **_MANY)
    add("--decimal", choices=["point", "comma"], help="where the file does not show")
    add("--dates", choices=["day-first", "month-first"], metavar="ORDER", help="%(choices)s")


def add_campaign(parser: argparse.ArgumentParser, *, goals: bool = True) -> None:
    add = parser.add_argument
    add("tables", nargs="+", metavar="FILE", help="a table or space, batches, then key=value")
    add("--target", metavar="COL", help="a result to learn everywhere", **_MANY)
    if goals:
        add("--maximize", metavar="COL", help="find the rows where it is highest", **_MANY)
        add("--minimize", metavar="COL", help="or lowest; several goals give trade-offs", **_MANY)
        for name in ("maximize", "minimize"):
            add(f"--{name[:-2]}se", dest=name, help=argparse.SUPPRESS, **_MANY)
        add("--match", metavar="COL=VALUE", help="come as near to a value as possible", **_MANY)
        add("--require", metavar="LIMIT", help='a limit on a result: "purity >= 95"', **_MANY)
    add(
        "--task",
        choices=["auto", "regression", "classification"],
        metavar="TASK",
        help="%(choices)s",
    )
    add("--input", dest="inputs", metavar="COL", help="learn from only these columns", **_MANY)
    add("--ignore", metavar="COL", help="columns not to learn from", **_MANY)
    add("--categorical", metavar="COL", help="columns that hold categories", **_MANY)
    add("--smiles", metavar="COL", help="columns that hold molecules", **_MANY)
    add("--failed", metavar="WORD", help="a result that means: not measurable", **_MANY)
    add_reading(parser)
    add("--seed", type=int, metavar="N", help="fixes all that is random")
    add("--device", help="auto (the default), cpu, cuda, cuda:N or mps")


def parsed(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.Namespace:
    """argparse takes a code such as -200,0 or -- for a flag, so it is tied to its own."""
    words, tied = iter(argv), []
    for word in words:
        takes_any = word in ("--missing", "--failed", "--require")
        tied.append(f"{word}={next(words, '')}" if takes_any else word)
    return parser.parse_intermixed_args(tied)


def reading(args: argparse.Namespace, base: DatasetSettings) -> DatasetSettings:
    """`base` with what the flags say of the files."""
    given: dict[str, Any] = {
        key: value for key in _SINGLE if (value := getattr(args, key, None)) is not None
    }
    lists = {key: [*getattr(base, key), *getattr(args, key, [])] for key in _LISTS}
    if encodings := getattr(args, "encoding", None):
        given["encoding"] = ",".join(encodings)
    return replace(base, **{**given, **lists})


def campaign_arguments(
    args: argparse.Namespace, preset: tuple[str, ...] = ()
) -> tuple[list[Path], dict[str, Any]]:
    """The files, and the keywords of `Campaign`. `preset` are overrides that the user's beat."""
    overrides = [word for word in args.tables if "=" in word and not path(word).exists()]
    paths = [path(word) for word in args.tables if word not in overrides]
    if not paths:
        raise SettingError(f"There is no file {args.tables[0]}. Check the path.")
    settings = RunSettings()  # the schema's defaults are those of `active` and `tutor_plus`
    if overrides or preset:
        from dal.cli.config import composed

        typed = {word.lstrip("+").partition("=")[0] for word in overrides}
        usual = [own for own in ("experiment=active", *preset) if own.split("=")[0] not in typed]
        settings = composed([*usual, *overrides])
    given = {key: value for key in ("seed", "device") if (value := getattr(args, key)) is not None}
    settings = replace(settings, dataset=reading(args, settings.dataset), **given)
    return paths, {key: getattr(args, key, []) for key in _AIMS} | {"settings": settings}


def open_campaign(
    args: argparse.Namespace,
    suffixes: tuple[str, ...] = (),
    *,
    preset: tuple[str, ...] = (),
    synthetic: bool = False,
) -> "Campaign":
    """`--out` is checked before any work."""
    from dal.campaign.goals import parse_goals
    from dal.cli.main import start_torch
    from dal.tables.output import check_out

    paths, keywords = campaign_arguments(args, preset)
    goals = parse_goals(*(keywords[key] for key in _AIMS[1:]))
    targets, dataset = [*args.target, *goals.targets], keywords["settings"].dataset
    check_out(
        args.out,
        args.force,
        paths,
        suffixes,
        targets=targets,
        settings=dataset,
        synthetic=synthetic,
    )
    start_torch()
    from dal.campaign.campaign import Campaign

    return Campaign(*paths, **keywords, progress=True)
