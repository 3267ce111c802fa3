"""A campaign's page, which is one offline file, and its short form for a notebook."""

import base64
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from dal.errors import SettingError
from dal.features.smiles import parse_smiles
from dal.report.explanation import Explanation

SUFFIXES = (".html", ".htm")
_MARK = b'<meta name="generator" content="dal explain">'


def is_our_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK in file.read(1000)


def cell_text(value: Any) -> str:
    """A table's cell. A float has five digits, or all those before its point."""
    if pd.isna(value):
        return ""
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1e5 <= abs(float(value)) < 1e15 else f"{value:.5g}"
    return str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else str(value)


def drawing(smiles: Any) -> str:
    """A molecule as the address of an SVG image, or empty text if it is none."""
    molecule = parse_smiles(smiles) if isinstance(smiles, str) else None
    if molecule is None:
        return ""
    from rdkit.Chem.Draw import rdMolDraw2D

    canvas = rdMolDraw2D.MolDraw2DSVG(170, 120)
    canvas.drawOptions().fixedBondLength = 20
    rdMolDraw2D.PrepareAndDrawMolecule(canvas, molecule)
    canvas.FinishDrawing()
    return (
        f"data:image/svg+xml;base64,{base64.b64encode(canvas.GetDrawingText().encode()).decode()}"
    )


def _template(name: str) -> Template:
    templates = Environment(
        loader=PackageLoader("dal.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(cell=cell_text, drawing=drawing, percent="{:.0%}".format)
    return templates.get_template(name)


def page(explanation: Explanation) -> str:
    from dal.report import explanation_plots
    from dal.report.parts import house_style, inline_svg

    with house_style():
        template = _template("explanation.jinja")
        return template.render(explanation=explanation, plots=explanation_plots, svg=inline_svg)


def notebook_view(explanation: Explanation) -> str:
    """Its styles reach nothing outside it, and it draws no plot, so that a cell shows quickly."""
    return _template("explanation_notebook.jinja").render(explanation=explanation)


def check_page_path(path: Path, *, force: bool) -> None:
    """A page replaces an earlier one, and any other file only by `force`."""
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise SettingError(f"The page must be a file that ends in .html, and {path} is not.")
    if path.exists() and not force and not is_our_page(path):
        raise SettingError(f"{path} is not a page that dal wrote. Move it, or choose another name.")
