"""A report's table as plain numbers for a program, and as LaTeX for a paper."""

import re

import pandas as pd

from dal.report.parts import Table

NAMES = ("dataset", "variant", "strategy", "against", "run", "lab", "SHA-256")  # never numbers
_NUMBER = r"[-+]?(?:[\d,]*\.?\d+(?:e[-+]?\d+)?|inf)"
_CELL = re.compile(
    rf"(?P<mean>{_NUMBER})(?P<unit>[%x]?)(?: \[(?P<low>{_NUMBER}), (?P<high>{_NUMBER})])?|"
)
_LATEX = {sign: rf"\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\n": " ",
    "\r": " ",
}


def _parts(cells: pd.Series) -> pd.DataFrame | None:
    """Each cell's number, unit and interval, if all that are filled have a number."""
    found = [_CELL.fullmatch(str(cell)) for cell in cells]
    if cells.name in NAMES or not all(found):
        return None
    return pd.DataFrame([own.groupdict() for own in found if own], cells.index, [*_CELL.groupindex])


def as_numbers(rows: pd.DataFrame) -> pd.DataFrame:
    """An interval gets the columns `NAME low` and `NAME high`, and percentages are `NAME (%)`."""
    columns = {}
    for name, cells in rows.items():
        if (parts := _parts(cells)) is None or cells.dtype.kind in "iuf":
            columns[name] = cells
            continue
        name = f"{name} (%)" if parts["unit"].eq("%").any() else name
        for key, heading in {"mean": name, "low": f"{name} low", "high": f"{name} high"}.items():
            if key == "mean" or parts[key].notna().any():
                columns[heading] = pd.to_numeric(
                    parts[key].astype(object).replace(",", "", regex=True)
                )
    return pd.DataFrame(columns)


def as_latex(table: Table) -> str:
    """A `tabular` that needs the package booktabs, under its caption as a comment."""

    def line(cells: list[object]) -> str:
        texts = ["".join(_LATEX.get(sign, sign) for sign in str(cell)) for cell in cells]
        return (
            " & ".join(f"{{}}{text}" if text[:1] in "[*" and text else text for text in texts)
            + r" \\"
        )

    rows = table.rows
    sides = "".join("l" if _parts(cells) is None else "r" for _, cells in rows.items())
    head = [f"% {' '.join(table.caption.split())}", rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    body = [line(list(rows)), r"\midrule", *map(line, rows.to_numpy(object).tolist())]
    return "\n".join([*head, *body, r"\bottomrule", r"\end{tabular}", ""])
