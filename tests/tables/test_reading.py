"""Files as people save them give the clean file's result, or a message that names the cause."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dal.datasets.loading import load_dataset
from dal.errors import DataError
from dal.features.encoder import Encoder
from dal.features.set_aside import without_identifiers
from dal.settings import DatasetSettings
from dal.tables import sheet

CLEAN = "size,kind,day,y\n1.5,a,2024-03-01,0.5\n,b,2024-03-13,1200.25\n3.25,a,2024-04-02,-2\n"
SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "a byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "a title": "Trial results\n\n" + CLEAN,
    "a padded title": "Trial results,,,\n,,,\n" + CLEAN,
    "empty rows and columns": "".join(f",{line},,\n,,,,,,\n" for line in CLEAN.splitlines()),
    "a saved index": "".join(
        f"{i},{line}\n" for i, line in zip(["", 0, 1, 2], CLEAN.splitlines(), strict=True)
    ),
    "a rule under the header": CLEAN.replace("y\n", "y\n---,-,,-\n"),
    "NA": CLEAN.replace("\n,b", "\nNA,b"),
    "#N/A": CLEAN.replace("\n,b", "\n#N/A,b"),
    "a dash": CLEAN.replace("\n,b", "\n-,b"),
    "day first": CLEAN.replace("2024-03-01", "01/03/2024")
    .replace("2024-03-13", "13/03/2024")
    .replace("2024-04-02", "2/4/2024"),
    "month first": CLEAN.replace("2024-03-01", "3/1/24")
    .replace("2024-03-13", "3/13/24")
    .replace("2024-04-02", "4/2/24"),
    "a month's name": CLEAN.replace("2024-03-13", "13 Mar 2024"),
    "thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "the target in capitals": CLEAN.replace(",y", ", Y "),
    "a category in capitals": CLEAN.replace("3.25,a", "3.25,a ").replace("1.5,a", "1.5, a"),
}


def load(path, target="y", **declared):
    return load_dataset(DatasetSettings("table", path=str(path), target=target, **declared))


def read(text, encode="utf-8", **declared):
    Path("t.csv").write_bytes(text.encode(encode))
    return load("t.csv", **declared)


def assert_clean(data):
    assert data.labels.tolist() == [0.5, 1200.25, -2] and list(data.features) == [
        "size",
        "kind",
        "day",
    ]
    np.testing.assert_array_equal(data.features["size"], [1.5, np.nan, 3.25])
    assert data.features["kind"].tolist() == ["a", "b", "a"]
    assert data.features["day"].dt.strftime("%m-%d").tolist() == ["03-01", "03-13", "04-02"]


@pytest.mark.parametrize("how", SAVED)
def test_another_way_of_saving_gives_the_same_table(how):
    assert_clean(read(SAVED[how]))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_workbooks_and_parquet(suffix):
    Path("t.csv").write_text(CLEAN)
    frame = pd.read_csv("t.csv", parse_dates=["day"])
    frame.to_excel("t.xlsx", startrow=2) if suffix == "xlsx" else frame.to_parquet("t.parquet")
    assert_clean(load(f"t.{suffix}"))


def test_declarations():
    assert_clean(read(CLEAN.replace("\n,b", "\n-200.0,b"), missing=["-200"]))
    assert_clean(read(CLEAN, "utf-16", encoding="utf-16"))
    assert read('x,y\n1,"1,234"\n2,5\n', decimal="comma", task="regression").labels[0] == 1.234


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,y\n1,2,3\n", "2 columns named 'y'"),
        ("x,y\n1,2.5\n\n2,oops\n3,1\n", "'oops' in column 'y' on line 4"),
        ("x,y\n1,2.5\n2,no\n3,no\n4,no\n", "'no' in column 'y' on line 3"),
        ('x,y\n1,"1,234"\n2,5\n', "decimal comma or a thousands"),
        ("x,y\n01/02/2024,1\n03/04/2024,2\n", "day or month"),
        ("x,y\n1,2.5\n2,(3.5)\n", r"line 3 of t.csv could mean -3.5, .* reading of 3.5"),
        ("x,y\n(1),2\n(2),3\n4,5\n", "could mean -1,"),
        ("x,y\n1,45%\n2,0.9\n", "line 3 of t.csv stands among percentages, .* 0.9% or 90%"),
        ("x;y\n1;1,5\n2;1,25\n3;1.375\n", "'1.375' .* decimal point or a thousands"),
        ('x,y\n"2,4",1.375\n"3,5",1.625\n', "'1.375' .* decimal point or a thousands"),
        ("x,z,y\ncold,brief,\n1,2,3\n2,3,4\n3,5,6\n", "'cold' in column 'x' on line 2"),
        ("x,y\n1,3\n2,4\n3,6\nreflux,\n", "'reflux' in column 'x' on line 5"),
        ("1,2\n3,4\n", "not a header"),
        ("x,y\n1,2\n3,4,5\n", "Line 3"),
        ("x,y\ninf,2\n3,4\n", "too large"),
        ("x,y\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_another_encoding_names_the_flag():
    with pytest.raises(DataError, match="--encoding"):
        read("é,y\n1,2\n", "cp1252")


@pytest.mark.parametrize(
    ("name", "message"),
    [("t.xlsb", "Save it as xlsx or CSV"), ("t.npz", "numpy.savez"), ("t.raw", "Parquet")],
)
def test_a_format_that_is_not_read_is_named(name, message):
    Path(name).write_bytes(b"PK\x03\x04\0\xff")
    with pytest.raises(DataError, match=message):
        load(name)


def test_limits(monkeypatch):
    with pytest.raises(DataError, match="12,000 columns"):
        read(",".join(f"c{i}" for i in range(12_001)) + "\n1\n")
    with pytest.raises(DataError, match="limit is 1,000"):
        Encoder.fit(pd.DataFrame({"code": pd.Categorical(range(1001))}))
    monkeypatch.setattr(sheet, "MAX_ROWS", 2)
    with pytest.raises(DataError, match="limit of 2 rows"):
        read(CLEAN)


def test_identifiers_are_set_aside_and_never_one_hot():
    frame = pd.DataFrame({"name": [f"p{i}" for i in range(5000)], "ID": range(5000), "x": 1.5})
    assert [column.name for column in Encoder.fit(without_identifiers(frame)).columns] == ["x"]


def test_whitening_parts_near_twins_and_leaves_other_columns_alone():
    a, b, c = np.random.default_rng(0).normal(size=(3, 2000))
    frame = pd.DataFrame({"a": a, "twin": a + 0.5 * b, "c": c})
    white, robust = (
        Encoder.fit(frame, scaling).transform(frame) for scaling in ("white", "robust")
    )
    assert np.corrcoef(robust.T)[0, 1] > 0.85 and np.corrcoef(white.T)[0, 1] < 0.35
    assert (white[:, 2] == robust[:, 2]).all()


@pytest.mark.parametrize(
    ("name", "target", "shape", "first"),
    [
        ("winequality-red.csv", "quality", (1599, 11), 5),
        ("bank.csv", "y", (4521, 16), "no"),
        ("news-sample.csv", "shares", (3000, 59), None),
        ("AirQualityUCI.csv", "C6H6(GT)", (8991, 14), 11.9),
        ("AirQualityUCI.xlsx", "c6h6(gt)", (8991, 14), pytest.approx(11.9, abs=0.05)),
    ],
)
def test_files_as_published(real_data, name, target, shape, first):
    data = load(real_data / "as-saved" / name, target, missing=["-200"])
    assert data.features.shape == shape and (first is None or data.labels[0] == first)
    encoder = Encoder.fit(data.features)
    assert np.isfinite(encoder.transform(data.features)).all() and encoder.width < 70
    if "Air" in name:
        assert (str(data.features["Date"][0].date()), data.features["Time"][0].seconds) == (
            "2004-03-10",
            18 * 3600,
        )
