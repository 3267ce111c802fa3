"""Lines of a grid as text, with what each cell holds."""

import numpy as np
import pandas as pd

from dal.tables.cells import MISSING, MISSING_NUMBER, is_number, shown
from dal.tables.text import COMMENT


class Lines:
    """Some rows of a grid. The masks, (lines, columns), say which cells are `filled`, and which
    hold a `number` or a `word`. A marker such as N/A is neither."""

    def __init__(self, rows: pd.DataFrame) -> None:
        flat = shown(pd.Series(rows.to_numpy(object).ravel(), dtype=object)).fillna("").str.strip()
        self.index, self.text = rows.index, flat.to_numpy(object).reshape(rows.shape)
        self.filled = self.text != ""
        self.number = is_number(flat).to_numpy(bool).reshape(rows.shape)
        marker = flat.str.lower().isin([*MISSING, *MISSING_NUMBER]).to_numpy().reshape(rows.shape)
        self.word = ~self.number & ~marker
        self.first = self.text[np.arange(len(rows)), self.filled.argmax(1)]
        self.comment = np.array([bool(COMMENT.match(cell)) for cell in self.first], dtype=bool)

    def is_alone(self, row: int, column: int) -> bool:
        """Whether no other row has this text in this column, but for copies of the whole row."""
        alike = self.text[self.text[:, column] == self.text[row, column]]
        return bool((alike == self.text[row]).all())
