"""The user's declarations applied to a data frame whose columns are typed already."""

import pandas as pd

from dal.errors import look_up
from dal.settings import DatasetSettings


def as_declared(features: pd.DataFrame, stated: DatasetSettings) -> pd.DataFrame:
    """With only the `inputs`, without what is to `ignore`, and with the `categorical` as such."""
    for name in [*stated.inputs, *stated.ignore, *stated.categorical]:
        look_up(dict.fromkeys(features.columns), name, "column")
    kept = [name for name in stated.inputs or features if name not in stated.ignore]
    return features.astype(dict.fromkeys(stated.categorical, "category"))[kept]
