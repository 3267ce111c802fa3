"""Columns of free text, as sentence embeddings or as TF-IDF of character n-grams."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from dal.errors import DataError
from dal.features.embeddings import DEFAULT_MODEL, embedder, has_embeddings
from dal.features.numbered import Numbered
from dal.tables.cells import as_text
from dal.tables.table import Table

TFIDF = "tfidf"
MOST_TERMS = 3000
LENGTH = 3.0  # of an encoded text, which so weighs as much as nine standardised numbers
PROBE, PROBED = "The parcel has not arrived yet.", 8


def _vectorizer(**options: Any) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(
        analyzer="char_wb", ngram_range=(3, 4), sublinear_tf=True, dtype=np.float32, **options
    )


def model_named(name: str) -> str:
    """What --text-model comes to. A folder gets its whole path, so that a saved model finds it."""
    if name == "auto":
        return DEFAULT_MODEL if has_embeddings() else TFIDF
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else name


def in_words(model: str) -> str:
    if model != TFIDF:
        return f"text, by embeddings from {model}"
    return "text, by TF-IDF" + "; the extra `text` gives embeddings" * (not has_embeddings())


@dataclass(frozen=True)
class Text(Numbered):
    """An empty cell is a vector of zeros.

    Attributes:
        model: A sentence embedding model, or "tfidf".
        terms, weights: For TF-IDF, its n-grams and their inverse document frequencies.
        probe: The start of a fixed sentence's embedding, which shows if the model has changed.
    """

    name: str
    model: str = TFIDF
    width: int = 0
    terms: list[str] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    probe: list[float] = field(default_factory=list)

    kind: ClassVar = "text"
    ordered: ClassVar = False
    linear: ClassVar = False
    exported_as: ClassVar[Literal["number", "level"] | None] = None
    known_channels: ClassVar[tuple[str, ...]] = ("cosine", "near")

    @classmethod
    def fit(cls, column: pd.Series, model: str) -> "Text":
        if model != TFIDF:
            (vector,) = embedder(model)([PROBE])
            return cls(str(column.name), model, len(vector), probe=vector[:PROBED].tolist())
        fitted = _vectorizer(max_features=MOST_TERMS).fit(column.dropna().unique())
        terms = fitted.get_feature_names_out().tolist()
        return cls(str(column.name), model, len(terms), terms, fitted.idf_.tolist())

    @cached_property
    def _blocks(self) -> list[Any]:
        """The vectors of `texts`, in order, as far as they have been computed."""
        return []

    def _embedded(self, texts: list[str]) -> Any:
        from scipy import sparse

        if self.model == TFIDF:
            vectorizer = _vectorizer(vocabulary=self.terms)
            vectorizer.idf_ = np.array(self.weights)
            return vectorizer.transform(texts)
        vectors = embedder(self.model)([PROBE, *texts])
        if vectors.shape[1] != self.width or np.abs(vectors[0, :PROBED] - self.probe).max() > 5e-3:
            raise DataError(f"{self.model} has changed since this model was fitted. Fit it again.")
        return sparse.csr_array(vectors[1:])

    def vectors(self, values: np.ndarray) -> np.ndarray:
        """Of length 1, (rows, width)."""
        from scipy import sparse

        if (done := sum(block.shape[0] for block in self._blocks)) < len(self.texts):
            self._blocks[:] = [
                sparse.vstack([*self._blocks, self._embedded(self.texts[done:])], "csr")
            ]
        found, filled = np.zeros((len(values), self.width), np.float32), ~np.isnan(values)
        if filled.any():
            found[filled] = self._blocks[0][values[filled].astype(int)].toarray()
        return found

    def parse(self, table: Table, cells: pd.Series) -> pd.Series:
        return as_text(cells, table.spelling)

    def fault(self) -> str | None:
        sizes = (len(self.terms), len(self.weights)) if self.model == TFIDF else (self.width,)
        sound = {*sizes} == {self.width} and (self.model == TFIDF or len(self.probe) == PROBED)
        return None if sound else f"the terms or the probe of {self.name!r} are not whole"

    def fitted_to(self, values: np.ndarray) -> "Text":
        return self

    def channels(self, values: np.ndarray) -> list[str]:
        return list(self.known_channels)

    def similarity(self, first: np.ndarray, second: np.ndarray, channel: str) -> np.ndarray:
        """A linear kernel and a Gaussian one. Empty cells are a direction of their own."""
        cosines = self.vectors(first).astype(float) @ self.vectors(second).T
        cosines += np.isnan(first)[:, None] & np.isnan(second)
        return cosines.clip(max=1) if channel == "cosine" else np.exp(2 * (cosines.clip(max=1) - 1))

    def encode(self, values: np.ndarray, out: np.ndarray) -> None:
        out[:] = LENGTH * self.vectors(values)
