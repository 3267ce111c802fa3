"""Recognising a column of SMILES, and giving each molecule its one spelling."""

import re

import pandas as pd

from dal import progress
from dal.errors import DataError
from dal.features.molecules import canonical_smiles, has_rdkit, parse_smiles
from dal.tables.cells import TEXT, Spelling, place

_ATOM = r"\[[^\[\]\s]+\]|Cl|Br|[BCNOPSFIbcnops*]"
_SMILES = re.compile(rf"(?:{_ATOM})(?:{_ATOM}|[-=#$:/\\().%\d])*")
_STRUCTURE = re.compile(r"[=#(\[]|[a-zC]1.*1")  # a bond, a branch, a charge or a ring
_SAMPLE = 50
_MOST = 0.7


def looks_like_smiles(text: pd.Series) -> bool:
    """Whether most cells are SMILES. Codes such as BCC and FCC also are, so the column must be
    named so, show some structure, or list many molecules of three atoms or more."""
    sample = text.dropna().head(100 * _SAMPLE).unique()[:_SAMPLE]
    found = [cell for cell in sample if _SMILES.fullmatch(cell)]
    if not found or len(found) < _MOST * len(sample):
        return False
    if has_rdkit() and sum(parse_smiles(cell) is not None for cell in found) < _MOST * len(sample):
        return False
    large = [cell for cell in found if len(re.findall(_ATOM, cell)) > 2]
    named = "smiles" in str(text.name).lower()
    return named or len(large) >= 8 or any(map(_STRUCTURE.search, large))


def read_smiles(text: pd.Series, spelling: Spelling) -> pd.Series:
    """Canonical SMILES. A cell that is none is quoted with its line."""
    codes, distinct = pd.factorize(text)
    molecules = []
    for code, cell in enumerate(progress.track(list(distinct), "reading molecules")):
        molecules.append(canonical_smiles(cell))
        if molecules[-1] is None:
            raise DataError(
                f"{place(text[codes == code], spelling)} is not a SMILES. Mend it, or declare the "
                "column categorical (--categorical or dataset.categorical)."
            )
    return pd.Series(pd.array([*molecules, None], dtype=TEXT)[codes], text.index, name=text.name)
