"""The public data sets: where each is published, and how its archive becomes a table."""

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from io import BytesIO
from pathlib import PurePosixPath
from typing import Any
from zipfile import ZipFile

import pandas as pd


@dataclass(frozen=True)
class Source:
    """`shape` is rows by features, as published.

    `address` follows the UCI repository's root, and `read` takes the archive there. A set with
    an `openml` number comes from OpenML instead, and one with neither needs a local copy.
    """

    task: str
    shape: tuple[int, int]
    credit: str
    address: str = ""
    read: Callable[[ZipFile], pd.DataFrame] | None = None
    sha256: str | None = None
    openml: int | None = None


def _members(archive: ZipFile, pattern: str) -> list[str]:
    names = [name for name in archive.namelist() if fnmatch(PurePosixPath(name).name, pattern)]
    if not names:
        raise ValueError(f"it holds no file {pattern}")
    return sorted(names)


def _csv(archive: ZipFile, *patterns: str, **options: Any) -> pd.DataFrame:
    names = [name for pattern in patterns for name in _members(archive, pattern)]
    parts = [pd.read_csv(archive.open(name), **options) for name in names]
    return pd.concat(parts, ignore_index=True)


def _table(frame: pd.DataFrame, target: str | int, *drop: str | int) -> pd.DataFrame:
    """Name the target `target`, and the columns of a file with no header x0, x1, ..."""
    features = frame.drop(columns=[target, *drop])
    features.columns = [name if isinstance(name, str) else f"x{name}" for name in features]
    return pd.concat([features, frame[target].rename("target")], axis=1)


def _kegg(archive: ZipFile) -> pd.DataFrame:
    return _table(_csv(archive, "*Relation Network (Directed).data", header=None), 23, 0)


def _ct(archive: ZipFile) -> pd.DataFrame:
    return _table(_csv(archive, "slice_localization_data.csv"), "reference", "patientId")


def _news(archive: ZipFile) -> pd.DataFrame:
    frame = _csv(archive, "OnlineNewsPopularity.csv", skipinitialspace=True)
    return _table(frame, "shares", "url", "timedelta")


def _sgemm(archive: ZipFile) -> pd.DataFrame:
    frame = _csv(archive, "sgemm_product.csv")
    runs = frame.filter(like="Run")
    return frame.drop(columns=runs.columns).assign(target=runs.median(axis=1))


def _blog(archive: ZipFile) -> pd.DataFrame:
    return _table(_csv(archive, "blogData_train.csv", "blogData_test*.csv", header=None), 280)


def _year(archive: ZipFile) -> pd.DataFrame:
    return _table(_csv(archive, "YearPredictionMSD.txt", header=None), 0)


def _protein(archive: ZipFile) -> pd.DataFrame:
    frame = _csv(archive, "CASP.csv")
    return _table(frame, frame.columns[0])


def _bike(archive: ZipFile) -> pd.DataFrame:
    return _table(_csv(archive, "hour.csv"), "cnt", "instant", "dteday", "casual", "registered")


def _activities(archive: ZipFile) -> pd.DataFrame:
    if inner := [name for name in archive.namelist() if name.endswith("HAR Dataset.zip")]:
        archive = ZipFile(BytesIO(archive.read(min(inner, key=len))))
    x, y = (_spaced(archive, f"{part}_train.txt", f"{part}_test.txt") for part in "Xy")
    return _table(pd.concat([x, y[0].rename("class")], axis=1), "class")


def _spaced(archive: ZipFile, *patterns: str) -> pd.DataFrame:
    return _csv(archive, *patterns, sep=r"\s+", header=None)


def _sensorless(archive: ZipFile) -> pd.DataFrame:
    return _table(_spaced(archive, "Sensorless_drive_diagnosis.txt"), 48)


def _satimage(archive: ZipFile) -> pd.DataFrame:
    return _table(_spaced(archive, "sat.trn", "sat.tst"), 36)


def _covertype(archive: ZipFile) -> pd.DataFrame:
    """The two one-hot blocks become categorical columns."""
    frame = _csv(archive, "covtype.data.gz", header=None, compression="gzip")
    blocks = {"area": frame.iloc[:, 10:14], "soil": frame.iloc[:, 14:54]}
    names = {k: k + pd.Series(v.to_numpy().argmax(1) + 1).astype(str) for k, v in blocks.items()}
    return _table(frame.assign(**names), 54, *range(10, 54))


def _seizure(archive: ZipFile) -> pd.DataFrame:
    """Seizure against the other four classes."""
    frame = _csv(archive, "*Seizure Recognition.csv")
    return _table(frame.assign(y=(frame["y"] == 1).astype(int)), "y", frame.columns[0])


SOURCES = {
    "kegg": Source(
        "regression",
        (53_414, 22),
        "Naeem and Asghar",
        "220/kegg+metabolic+relation+network+directed.zip",
        _kegg,
    ),
    "ct": Source(
        "regression",
        (53_500, 384),
        "Graf, Kriegel, Schubert, Pölsterl and Cavallaro",
        "206/relative+location+of+ct+slices+on+axial+axis.zip",
        _ct,
        "9411f92082678169d2a01356f036708498c3ab507f6595919456bbb04a1d942a",
    ),
    "news": Source(
        "regression",
        (39_644, 58),
        "Fernandes, Vinagre, Cortez and Sernadela",
        "332/online+news+popularity.zip",
        _news,
    ),
    "sgemm": Source(
        "regression",
        (241_600, 14),
        "Paredes and Ballester-Ripoll",
        "440/sgemm+gpu+kernel+performance.zip",
        _sgemm,
    ),
    "blog": Source(
        "regression",
        (60_021, 280),
        "Buza",
        "304/blogfeedback.zip",
        _blog,
        "1ba74e5ad920f7cd037502b2968581cc695146a226a73eff52fe8ad875ed4bcf",
    ),
    "year": Source(
        "regression", (515_345, 90), "Bertin-Mahieux", "203/yearpredictionmsd.zip", _year
    ),
    "protein": Source(
        "regression",
        (45_730, 9),
        "Rana",
        "265/physicochemical+properties+of+protein+tertiary+structure.zip",
        _protein,
    ),
    "bike": Source(
        "regression", (17_379, 12), "Fanaee-T and Gama", "275/bike+sharing+dataset.zip", _bike
    ),
    "cpu_act": Source("regression", (8_192, 21), "the DELVE project", openml=197),
    "house_16h": Source(
        "regression", (22_784, 16), "the DELVE project, from the US census", openml=574
    ),
    "wind": Source("regression", (6_574, 14), "Haslett and Raftery", openml=503),
    "adult": Source("classification", (48_842, 14), "Becker and Kohavi", openml=1590),
    "covertype": Source(
        "classification", (581_012, 12), "Blackard", "31/covertype.zip", _covertype
    ),
    "dna": Source("classification", (3_186, 180), "the Statlog project", openml=40670),
    "letter": Source("classification", (20_000, 16), "Slate", openml=6),
    "musk": Source("classification", (6_598, 166), "Dietterich et al.", openml=40666),
    "pendigits": Source("classification", (10_992, 16), "Alpaydin and Alimoglu", openml=32),
    "satimage": Source(
        "classification", (6_435, 36), "Srinivasan", "146/statlog+landsat+satellite.zip", _satimage
    ),
    "seizure": Source("classification", (11_500, 178), "Andrzejak et al.", read=_seizure),
    "sensorless": Source(
        "classification",
        (58_509, 48),
        "Bator",
        "325/dataset+for+sensorless+drive+diagnosis.zip",
        _sensorless,
    ),
    "har": Source(
        "classification",
        (10_299, 561),
        "Anguita, Ghio, Oneto, Parra and Reyes-Ortiz",
        "240/human+activity+recognition+using+smartphones.zip",
        _activities,
    ),
    "shar": Source(
        "classification",
        (10_929, 561),
        "Reyes-Ortiz, Oneto, Samà, Parra and Anguita",
        "341/smartphone+based+recognition+of+human+activities+and+postural+transitions.zip",
        _activities,
        "4ac4ae064227c07045a99551876b54d204837e995e298b6488559e209b3deb09",
    ),
}
