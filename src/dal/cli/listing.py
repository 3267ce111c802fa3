"""`dal list`: the choices of each config group, a line each."""

import argparse
from importlib.metadata import entry_points

from dal.configs import CONF, GROUPS
from dal.errors import look_up

_PURPOSES = ("a first look", "the papers", "a comparison, on any data", "our own studies")
_PLURALS = {"strategies": "strategy", **{f"{group}s": group for group in GROUPS}}


def choices(group: str) -> dict[str, str]:
    """Names with their descriptions, which are their files' first comments."""
    found = {}
    for path in sorted((CONF / group).glob("*.yaml")):
        lines = path.read_text(encoding="utf-8").splitlines()
        found[path.stem] = next(line[2:] for line in lines if not line.startswith("# @"))
    if group == "strategy":
        for point in entry_points(group="dal.strategies"):
            found.setdefault(point.name, f"A plug-in: {point.value}")
    return found


def _by_purpose(group: str) -> dict[str, dict[str, str]]:
    """The choices under headings. An experiment names its own, in a comment `# For: ...`."""
    if group != "experiment":
        return {"": choices(group)}
    sections: dict[str, dict[str, str]] = {purpose: {} for purpose in _PURPOSES}
    for name, text in choices(group).items():
        config = (CONF / group / f"{name}.yaml").read_text(encoding="utf-8")
        sections[config.partition("# For: ")[2].partition("\n")[0]][name] = text
    return sections


def _whereabouts(name: str) -> str:
    from dal.datasets.campaigns import CAMPAIGNS
    from dal.datasets.catalog import SOURCES
    from dal.datasets.download import on_disk

    if name not in (*SOURCES, *CAMPAIGNS):
        return "your file" if name == "table" else "built in"
    return "on disk" if on_disk(name) else "not on disk"


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="dal list", usage="dal list experiment", description="List what can be chosen."
    )
    parser.add_argument("group", nargs="?", help=f"one of: {', '.join(GROUPS)}")
    asked = parser.parse_args(argv).group
    if asked:
        asked = _PLURALS.get(asked, asked)
        look_up(dict.fromkeys(GROUPS), asked, "group")
    for group in [asked] if asked else GROUPS:
        print(f"{group}:")
        for purpose, described in _by_purpose(group).items():
            print(f"  {purpose}:\n" * bool(purpose), end="")
            for name, text in described.items():
                where = f"{_whereabouts(name):13}" if group == "dataset" else ""
                print(f"{'  ' * bool(purpose)}  {name:22}{where}{text}")
