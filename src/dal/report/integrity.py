"""Whether a finished run's tables are whole, and whether a report's files are ours to replace."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from dal import files
from dal.errors import FolderError

if TYPE_CHECKING:
    from dal.report.runs import Run

PAGE = "report.html"
_TITLE = b"<title>dal report</title>"
_WRITTEN = ".report.sha256"  # a line for each file that a report has written in this folder

# Besides metrics.csv, by protocol.
_TABLES = {
    "active": ["picks"],
    "dolan_more": ["picks"],
    "uncertainty": ["picks", "uncertainty"],
    "tutor": ["details"],
    "pictures": ["tsne"],
    "active_tutor": ["picks", "tutored"],
}


def find_damage(run: "Run") -> str | None:
    """What is wrong with the tables of a finished run. Its record has their digests, if recent."""
    digests = run.record.get("tables")
    names = digests or [f"{n}.csv" for n in ("metrics", *_TABLES.get(run.config["protocol"], []))]
    for name in names:
        path = run.path / name
        if not path.is_file():
            return f"{name} is gone"
        if digests and files.digest(path) != digests[name]:
            return f"{name} is not as the run wrote it"
        if not digests and not path.read_bytes().endswith(b"\n"):
            return f"{name} is cut short"
    return "metrics.csv is cut short" if not digests and _lacks_lines(run) else None


def _lacks_lines(run: "Run") -> bool:
    """Every repeat of every study has lines, and so has every round in which rows were picked."""
    metrics, config = run.table("metrics"), run.config
    repeats = metrics.groupby([key for key in ("dataset", "variant", "repeat") if key in metrics])
    studies = len(run.record["data"]) * max(1, len(config.get("variants") or ()))
    varied = "repeats" in json.dumps(config.get("variants"))
    if repeats.ngroups < studies * (1 if varied else config["repeats"]):
        return True
    if config["protocol"] == "tutor":
        unpruned = config["tutor"]["shrink"] == "none" or "none" in json.dumps(config["variants"])
        return bool(metrics["model"].iloc[-1] not in ("dnn3", *["dnn2"] * unpruned))
    picks: pd.DataFrame = run.table("picks")
    if picks.empty:
        return False
    rounds = picks.drop(columns="row").drop_duplicates()
    return len(rounds.merge(metrics[rounds.columns].drop_duplicates())) < len(rounds)


def _refusal(path: Path) -> FolderError:
    return FolderError(
        f"{path} is not a file that dal wrote, and the report would replace it. Move it, or "
        "choose another folder with dal report --out."
    )


def check_page(out: Path) -> None:
    """Refuse a folder that is a file, or whose report.html is somebody else's."""
    page = out / PAGE
    if out.is_file():
        raise _refusal(out)
    if page.exists() and not (page.is_file() and _TITLE in page.read_bytes()[:1000]):
        raise _refusal(page)


def write_own(out: Path, contents: Mapping[str, bytes]) -> None:
    """Write these files under `out`, or none if one would replace a file that we did not write.

    The first release kept no list of its files, so all that lie beside its page count as ours.
    """
    check_page(out)
    record = out / _WRITTEN
    ours = set(record.read_text().split()) if record.is_file() else set()
    present = [out / name for name in contents if name != PAGE and (out / name).is_file()]
    if not record.is_file() and (out / PAGE).is_file():
        ours.update(map(files.digest, present))
    ours.update(_digests(content for name, content in contents.items() if name != PAGE))
    for path in present:
        if files.digest(path) not in ours:
            raise _refusal(path)
    files.write(record, "".join(f"{digest}\n" for digest in sorted(ours)))
    for name, content in contents.items():
        files.write(out / name, content)


def _digests(contents: Iterable[bytes]) -> list[str]:
    return [hashlib.sha256(content).hexdigest() for content in contents]
