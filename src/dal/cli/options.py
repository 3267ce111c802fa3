"""The flags that the commands on a user's own files share."""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dal.errors import SettingError
from dal.settings import DatasetSettings, RunSettings

if TYPE_CHECKING:
    from dal.campaign.measurements import Labelling


def command(verb: str, description: str, out: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"dal {verb}", description=description)
    parser.add_argument("--out", required=True, type=path, metavar=out)
    parser.add_argument("--force", action="store_true", help="replace an existing output")
    return parser


def path(text: str) -> Path:
    return Path(text).expanduser()


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the files")
    many: dict[str, Any] = {"action": "append", "default": []}
    group.add_argument(
        "--missing", metavar="CODE", help="a code for no value, such as -200", **many
    )
    group.add_argument("--encoding", help="such as cp1252; by default UTF-8")
    group.add_argument("--decimal", choices=["point", "comma"], help="where the file does not show")
    group.add_argument("--dates", choices=["day-first", "month-first"], help="likewise")


def add_learning(parser: argparse.ArgumentParser) -> None:
    many: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument(
        "tables",
        nargs="+",
        metavar="TABLE",
        help="the table, then any batches, then any key=value settings",
    )
    parser.add_argument("--target", required=True, metavar="COL", help="the column of labels")
    parser.add_argument("--task", choices=["auto", "regression", "classification"])
    parser.add_argument("--ignore", metavar="COL", help="columns not to learn from", **many)
    parser.add_argument("--categorical", metavar="COL", help="columns that hold categories", **many)
    parser.add_argument(
        "--failed", metavar="WORD", help="a label that means: not measurable", **many
    )
    parser.add_argument("--seed", type=int)
    parser.add_argument("--device", help="auto (the default), cpu, cuda, cuda:N or mps")
    add_reading(parser)


def parsed(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.Namespace:
    """argparse takes a code such as -200,0 or -- for a flag, so it is tied to its own."""
    words, tied = iter(argv), []
    for word in words:
        tied.append(f"{word}={next(words, '')}" if word in ("--missing", "--failed") else word)
    return parser.parse_intermixed_args(tied)


def reading(args: argparse.Namespace, base: DatasetSettings) -> DatasetSettings:
    given = {key: getattr(args, key, None) for key in ("task", "decimal", "dates", "encoding")}
    lists: dict[str, Any] = {
        key: [*getattr(base, key), *getattr(args, key, [])]
        for key in ("missing", "ignore", "categorical")
    }
    return replace(base, **{key: value for key, value in given.items() if value}, **lists)


def check_out(
    out: Path, force: bool, inputs: Iterable[Path], suffixes: tuple[str, ...] = ()
) -> None:
    """Before any work: an input is never replaced, and anything else only with --force."""
    if suffixes and out.suffix.lower() not in suffixes:
        raise SettingError(f"--out must end in one of {', '.join(suffixes)}, and {out} does not.")
    if any(source.exists() and out.exists() and source.samefile(out) for source in inputs):
        raise SettingError(
            f"{out} is an input, and inputs are never changed. Choose another --out."
        )
    if out.is_dir() and suffixes:
        raise SettingError(f"{out} is a folder. Give --out the name of a file.")
    if out.exists() and not force and not (out.is_dir() and not any(out.iterdir())):
        raise SettingError(f"{out} exists. Choose another --out, or add --force to replace it.")


def learning(
    args: argparse.Namespace, suffixes: tuple[str, ...] = (), preset: tuple[str, ...] = ()
) -> tuple["Labelling", RunSettings]:
    """The user's files, joined, and the default settings with the user's changes."""
    from dal.campaign.measurements import read_labelling

    overrides = [word for word in args.tables if "=" in word and not path(word).exists()]
    paths = [path(word) for word in args.tables if word not in overrides]
    if not paths:
        raise SettingError(f"There is no file {args.tables[0]}. Check the path.")
    check_out(args.out, args.force, paths, suffixes)
    settings = RunSettings()  # the schema's defaults are those of `active` and `tutor_plus`
    if overrides or preset:
        from dal.cli.config import composed

        typed = {word.lstrip("+").partition("=")[0] for word in overrides}
        usual = [
            word for word in ("experiment=active", *preset) if word.partition("=")[0] not in typed
        ]
        settings = composed([*usual, *overrides])
    given = {key: value for key in ("seed", "device") if (value := getattr(args, key)) is not None}
    declared = reading(args, settings.dataset)
    settings = replace(settings, dataset=declared, **given)
    return read_labelling(paths, args.target, declared, args.failed), settings


def short(values: Any) -> Any:
    """Numbers without the digits that a float32 network does not have: those below a millionth
    of their spread, or of their own size if that is smaller."""
    import numpy as np

    if values is None or values.dtype.kind != "f":
        return values
    sizes = np.minimum(np.abs(values), np.ptp(values) or np.inf).clip(1e-30)
    places = (6 - np.floor(np.log10(sizes))).astype(int)
    return np.array([round(v, p) for v, p in zip(values.tolist(), places.tolist(), strict=True)])


def error_text(error: float, task: str) -> str:
    return f"RMSE {error:.4g}" if task == "regression" else f"accuracy {1 - error:.1%}"
