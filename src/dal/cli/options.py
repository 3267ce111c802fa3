"""The flags that the commands on a user's own files share."""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dal.configs import with_overrides
from dal.errors import SettingError
from dal.settings import FLAGS, DatasetSettings, RunSettings, changed

if TYPE_CHECKING:
    from dal.campaign import Campaign
    from dal.problem.campaign_file import Sources

_PER_FILE = ("encoding", "decimal")  # repeated flags, which are kept as one text with commas
_MORE = "For odd files and columns (see docs/commands.md):"
_RARE = ("task", "categorical", "text_model", "smiles", "pending")


def command(
    verb: str, description: str, out: str, example: str = "", *, needs_out: bool = True
) -> argparse.ArgumentParser:
    """Its help opens with the example."""
    parser = argparse.ArgumentParser(
        prog=f"dal {verb}",
        usage=example or None,
        description=description,
        formatter_class=partial(argparse.HelpFormatter, max_help_position=34, width=100),
        add_help=False,
    )
    parser.add_argument("-h", "--help", action="help", help=argparse.SUPPRESS)
    parser.add_argument("--out", required=needs_out, type=path, metavar=out, help="where to write")
    parser.add_argument("--force", action="store_true", help="replace an existing output")
    return parser


def path(text: str) -> Path:
    return Path(text).expanduser()


def add_flags(parser: argparse.ArgumentParser, *groups: str, brief: bool = False) -> None:
    """Add the flags that `DatasetSettings` declares in these groups. A `brief` help only names
    those that a message asks for when they are needed."""
    defaults = DatasetSettings()
    for key, flag in FLAGS.items():
        if flag.group not in groups:
            continue
        repeats = key in ("target", *_PER_FILE) or isinstance(getattr(defaults, key), list)
        options: dict[str, Any] = {"dest": key, "action": "append" if repeats else "store"}
        options |= {"type": int if key == "header" else str, "choices": flag.choices or None}
        name, is_brief = f"--{flag.name or key}", brief and (flag.group == "files" or key in _RARE)
        text = argparse.SUPPRESS if is_brief else flag.help
        parser.add_argument(name, metavar=flag.metavar, help=text, **options)
        if is_brief:
            parser.epilog = f"{parser.epilog or _MORE} {name}"
        if key.endswith("ize"):
            parser.add_argument(f"--{key[:-2]}se", help=argparse.SUPPRESS, **options)


def add_campaign(parser: argparse.ArgumentParser, *, goals: bool = True) -> None:
    add = parser.add_argument
    add("tables", nargs="+", metavar="FILE", help="a table or YAML, batches, then key=value")
    add_flags(parser, "columns", "files", *["goals", "bench"] * goals, brief=goals)
    add("--seed", type=int, metavar="N", help="fixes all that is random")
    add("--device", help="auto (the default), cpu, cuda, cuda:N or mps")


def parsed(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.Namespace:
    """argparse takes a code such as -200,0 or -- for a flag, so it is tied to its own."""
    words, tied = iter(argv), []
    for word in words:
        takes_any = word in ("--missing", "--failed", "--pending", "--require", "--until")
        tied.append(f"{word}={next(words, '')}" if takes_any else word)
    return parser.parse_intermixed_args(tied)


def stated(args: argparse.Namespace, base: DatasetSettings) -> DatasetSettings:
    """`base` with what the flags say."""
    given = {key: getattr(args, key, None) for key in FLAGS}
    return base.stating(given | {key: ",".join(given[key] or []) or None for key in _PER_FILE})


def sources(args: argparse.Namespace, preset: dict[str, str] | None = None) -> "Sources":
    """The files and the settings that the arguments state. The user's overrides beat `preset`."""
    from dal.problem.campaign_file import gather

    words = [word for word in args.tables if "=" in word and not path(word).exists()]
    paths = [path(word) for word in args.tables if word not in words]
    if not paths:
        raise SettingError(f"There is no file {args.tables[0]}. Check the path.")
    overrides = dict(preset or {})
    if words:
        from dal.cli.config import as_values

        overrides |= as_values(words)
    settings = with_overrides(RunSettings(), overrides)
    given = {key: value for key in ("seed", "device") if (value := getattr(args, key)) is not None}
    settings = changed(settings, given | {"dataset": vars(stated(args, settings.dataset))})
    return gather(paths[0], paths[1:], settings, getattr(args, "out", None))


def open_campaign(
    args: argparse.Namespace,
    suffixes: tuple[str, ...] = (),
    *,
    preset: dict[str, str] | None = None,
    synthetic: bool = False,
) -> "Campaign":
    """The campaign that the arguments state. `--out` is checked before any work."""
    from dal.cli.main import start_torch
    from dal.problem.problem import Problem
    from dal.tables.output import check_out

    found = sources(args, preset)
    dataset = found.settings.dataset
    if args.out:
        options: dict[str, Any] = {"targets": Problem.mentioned(dataset), "synthetic": synthetic}
        check_out(args.out, args.force, found.paths, suffixes, settings=dataset, **options)
    start_torch()
    from dal.campaign import Campaign

    return Campaign(found, settings=found.settings, progress=True)


def whole_number(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"give a whole number from 1, not {text!r}")
    return int(text)
