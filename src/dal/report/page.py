"""A report on disk: report.html, its plots and its tables."""

import base64
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader

from dal import files
from dal.errors import FolderError
from dal.report import (
    active,
    active_tutor,
    best_rows,
    dolan_more,
    labs,
    pictures,
    tutor,
    uncertainty,
)
from dal.report.integrity import PAGE, check_page, write_own
from dal.report.parts import Section, Table, house_style, render
from dal.report.runs import Group, Run, pooled
from dal.report.table_files import as_latex, as_numbers
from dal.tables.writing import csv_text

SECTIONS: dict[str, Callable[[Group], Section]] = {
    "active": active.section,
    "best_rows": best_rows.section,
    "best_rows_first": best_rows.section,
    "labs": labs.section,
    "dolan_more": dolan_more.section,
    "uncertainty": uncertainty.section,
    "tutor": tutor.section,
    "pictures": pictures.section,
    "active_tutor": active_tutor.section,
}


def _notes(group: Group) -> list[str]:
    notes = []
    for run in group.runs:
        if run.record["status"] != "done":
            state = "failed" if run.record["status"] == "failed" else "is unfinished"
            notes.append(f"The run {run.path} {state}. {run.record.get('error') or ''}".strip())
        for name, about in run.record["data"].items():
            shape, published = about["shape"], about.get("published_shape", about["shape"])
            if shape != published:
                notes.append(
                    f"{name} has {shape[0]:,} rows of {shape[1]} features here, which is not the "
                    f"published shape of {published[0]:,} by {published[1]}."
                )
        notes += [f"Left out: {name}. {why}" for name, why in run.record["left_out"].items()]
    return list(dict.fromkeys(notes))


def _section(group: Group) -> Section:
    section = Section(group.title)
    if any((run.path / "metrics.csv").is_file() for run in group.runs):
        try:
            section = SECTIONS[group.config["protocol"]](group)
        except KeyError as error:
            paths = ", ".join(str(run.path) for run in group.runs)
            raise FolderError(f"The files of {paths} lack {error}. Run it anew.") from error
    section.notes[:0] = _notes(group)
    return section


def _about(runs: Sequence[Run], faults: Sequence[str]) -> Section:
    lines = [
        {
            "run": run.path.name,
            "experiment": run.config["experiment"],
            "status": run.record["status"].replace("running", "unfinished"),
            "budget": run.config["budget"],
            "seed": run.config["seed"],
            "repeats": run.config["repeats"],
            "device": run.record.get("device", ""),
            "seconds": f"{run.record.get('seconds', 0):,.0f}",
        }
        for run in runs
    ]
    sets = [
        {"dataset": name, "rows": f"{about['shape'][0]:,}", "features": about["shape"][1]}
        | {"SHA-256": about["sha256"][:12], "made by": about.get("credit", "")}
        for run in runs
        for name, about in run.record["data"].items()
        if about["shape"][0]
    ]
    tables = [Table("runs", "The runs behind this report.", pd.DataFrame(lines))]
    if sets:
        tables.append(Table("data", "Their data.", pd.DataFrame(sets).drop_duplicates()))
    notices = dict.fromkeys(text for run in runs for text in run.record["notices"])
    return Section("Runs and data", [*faults, *notices], tables)


def write_report(
    runs: Sequence[Run], out: Path, faults: Sequence[str] = (), lead: Sequence[Section] = ()
) -> list[Section]:
    """Write report.html, plots/ and tables/ under `out`. Returns the sections of results."""
    check_page(out)
    groups = pooled(runs)
    contents: dict[str, bytes] = {}
    taken: set[str] = set()

    def stem(section: Section, folder: str, name: str) -> str:
        prefix = f"{section.title[:60]}-" if len(groups) > 1 else ""
        first = path = f"{folder}/{files.slug(prefix + name)}"
        while path in taken:
            path = f"{first}-{len(taken)}"
        taken.add(path)
        return path

    images = {}
    with house_style():
        results = [*lead, *map(_section, groups)]
        sections = [*results, _about(runs, faults)]
        for section in sections:
            for table in section.tables:
                path = stem(section, "tables", table.name)
                contents[f"{path}.csv"] = csv_text(as_numbers(table.rows)).encode()
                contents[f"{path}.tex"] = as_latex(table).encode()
            for plot in section.plots:
                path, rendered = (
                    stem(section, "plots", plot.name),
                    render(plot.figure, "png", "pdf"),
                )
                contents |= {f"{path}.{kind}": picture for kind, picture in rendered.items()}
                images[id(plot)] = base64.b64encode(rendered["png"]).decode()
    if len(runs) > 1:
        joint = pd.concat([run.table("metrics").assign(run=run.path.name) for run in runs])
        contents["tables/metrics.csv"] = csv_text(joint.reset_index(drop=True)).encode()
    templates = Environment(loader=PackageLoader("dal.report", "."), autoescape=True)
    page = templates.get_template("page.jinja")
    contents[PAGE] = page.render(sections=sections, png=lambda plot: images[id(plot)]).encode()
    write_own(out, contents)
    return results
