"""Recognising a column of SMILES, and giving each molecule its one spelling."""

import re
from functools import cache
from importlib.util import find_spec
from typing import Any

import pandas as pd

from dal import progress
from dal.errors import DataError, MissingExtraError
from dal.tables.cells import TEXT, Spelling, place

_ATOM = r"\[[^\[\]\s]+\]|Cl|Br|[BCNOPSFIbcnops*]"
_SMILES = re.compile(rf"(?:{_ATOM})(?:{_ATOM}|[-=#$:/\\().%\d])*")
_STRUCTURE = re.compile(r"[=#(\[]|[a-zC]1.*1|CCC")  # a bond, a branch, a charge, a ring or a chain
_SAMPLE = 50
_MOST = 0.7


@cache
def has_rdkit() -> bool:
    return find_spec("rdkit") is not None


def parse_smiles(smiles: str) -> Any:
    """RDKit's molecule, or None if the text is no SMILES."""
    if not has_rdkit():
        raise MissingExtraError("A column of SMILES", "chem")
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        return Chem.MolFromSmiles(smiles) if len(smiles.split()) == 1 else None


def canonical_smiles(smiles: str) -> str | None:
    """The one spelling of a molecule, or None if the text is no SMILES."""
    molecule = parse_smiles(smiles)
    from rdkit import Chem

    return None if molecule is None else Chem.MolToSmiles(molecule)


def looks_like_smiles(text: pd.Series) -> bool:
    """Whether most cells are SMILES. Codes such as PS and FCC also are, so the column must be
    named so, or else be mostly of carbon compounds or ions, and show some structure."""
    sample = text.dropna().head(100 * _SAMPLE).unique()[:_SAMPLE]
    found = [cell for cell in sample if _SMILES.fullmatch(cell)]
    if not found or len(found) < _MOST * len(sample):
        return False
    if has_rdkit() and sum(parse_smiles(cell) is not None for cell in found) < _MOST * len(sample):
        return False
    large = [cell for cell in found if len(re.findall(_ATOM, cell)) > 2]
    named = "smiles" in str(text.name).lower()
    organic = sum(bool(re.search(r"[Cc\[]", cell)) for cell in found) >= len(found) / 2
    return named or (organic and any(map(_STRUCTURE.search, large)))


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
