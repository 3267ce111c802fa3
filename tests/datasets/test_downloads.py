"""The publishers' archives, served from loopback."""

import gzip
import io
import shutil
import ssl
import subprocess
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from dal.datasets.catalog import SOURCES
from dal.datasets.functions import FUNCTIONS
from dal.datasets.loading import load_dataset
from dal.errors import DataError, MissingDataError
from dal.settings import DatasetSettings


@pytest.fixture
def mirror(monkeypatch):
    served = SimpleNamespace(body=b"", sent=None, asked=[], busy=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.asked.append(self.path)
            busy = len(served.asked) <= served.busy
            self.send_response(503 if busy else 200 if served.body else 404)
            self.send_header("Content-Length", str(len(served.body)))
            self.end_headers()
            self.wfile.write(served.body[: served.sent])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        served.server = server
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("DAL_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("DAL_OFFLINE")
        monkeypatch.setattr("dal.datasets.download.BACKOFF_SECONDS", 0)
        yield served
        server.shutdown()


@pytest.fixture
def repacked(monkeypatch):
    for name, source in SOURCES.items():
        monkeypatch.setitem(SOURCES, name, replace(source, sha256=None))


def archive(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        for name, content in members.items():
            file.writestr(name, content)
    return buffer.getvalue()


def load(name):
    return load_dataset(DatasetSettings(name))


def lines(*rows, gap=","):
    return "".join(gap.join(map(str, row)) + "\n" for row in rows)


SPACED = {
    f"d/{p}_{s}.txt": text
    for s in ("train", "test")
    for p, text in (("X", "  0.5 -1.0\n"), ("y", "4\n"))
}
CASP = archive({"CASP.csv": "RMSD,F1,F2\n7.5,1,2\n"})


@pytest.mark.parametrize(
    ("name", "file"), [("bike", "bike"), ("sgemm", "sgemm"), ("blog", "blogfeedback")]
)
def test_an_archive_gives_the_prepared_table(real_data, mirror, repacked, monkeypatch, name, file):
    prepared, mirror.body = load(name), (real_data / f"publisher/{file}.zip").read_bytes()
    monkeypatch.setenv("DAL_DATA_DIR", "elsewhere")
    fetched = load(name)
    assert fetched.features.shape == SOURCES[name].shape == prepared.features.shape
    np.testing.assert_allclose(np.sort(fetched.labels), np.sort(prepared.labels), rtol=1e-5)
    assert mirror.asked == [f"/{SOURCES[name].address}"]


@pytest.mark.parametrize(
    ("name", "head", "first"),
    [
        ("ct", "slice_localization_data.csv", 21.803851),
        ("news", "OnlineNewsPopularity.csv", 593),
        ("year", "YearPredictionMSD.txt", 2001),
        ("sensorless", "Sensorless_drive_diagnosis.txt", 1),
        ("seizure", "Epileptic Seizure Recognition.csv", 0),
    ],
)
def test_the_first_lines_of_the_publishers_files(real_data, monkeypatch, name, head, first):
    Path(f"{name}.zip").write_bytes(
        archive({f"in/{head}": (real_data / "publisher/heads" / head).read_bytes()})
    )
    monkeypatch.setenv("DAL_DATA_DIR", ".")
    data = load(name)
    assert data.features.shape[1] == SOURCES[name].shape[1] and data.labels[0] == pytest.approx(
        first
    )


@pytest.mark.parametrize(
    ("name", "body", "last", "label"),
    [
        (
            "kegg",
            archive({"Relation Network (Directed).data": lines(["aac", *range(1, 24)])}),
            22,
            23,
        ),
        ("protein", CASP, 2, 7.5),
        ("har", archive({"UCI HAR Dataset.zip": archive(SPACED)}), -1, 4),
        ("shar", archive(SPACED), -1, 4),
        (
            "satimage",
            archive(dict.fromkeys(["sat.trn", "sat.tst"], lines(range(37), gap=" "))),
            35,
            36,
        ),
        (
            "covertype",
            archive(
                {
                    "covtype.data.gz": gzip.compress(
                        lines([*[9] * 10, 1, *[0] * 5, 1, *[0] * 37, 5]).encode()
                    )
                }
            ),
            "soil3",
            5,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_archives_of_the_publishers_layout(mirror, repacked, name, body, last, label):
    mirror.body = body
    data = load(name)
    assert (data.features.iloc[0, -1], data.labels[0]) == (last, label)


@pytest.mark.parametrize(
    ("body", "sent", "message"),
    [
        (CASP, 40, "cut short"),
        (CASP[:40], None, "corrupt"),
        (b"<html>", None, "corrupt"),
        (b"", None, "404"),
    ],
    ids=["cut", "half", "page", "gone"],
)
def test_a_bad_download_is_named_and_not_kept(mirror, body, sent, message):
    mirror.body, mirror.sent = body, sent
    with pytest.raises(MissingDataError, match=f"{message}.*fetch http://127.0.0.1.*protein.zip"):
        load("protein")
    mirror.body, mirror.sent = CASP, None
    assert load("protein").labels[0] == 7.5


def test_a_busy_server_is_asked_four_times(mirror):
    mirror.body, mirror.busy = CASP, 7
    with pytest.raises(MissingDataError, match="503"):
        load("protein")
    assert len(mirror.asked) == 4
    assert load("protein").labels[0] == 7.5 and len(mirror.asked) == 8


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not on the PATH")
def test_an_expired_certificate_is_named(mirror, monkeypatch):
    Path("issued").touch()
    Path("ca.cnf").write_text(
        "[ca]\ndefault_ca = own\n[own]\ndatabase = issued\nnew_certs_dir = .\nserial = serial\n"
        "default_md = sha256\nx509_extensions = host\npolicy = names\n"
        "[names]\ncommonName = supplied\n[host]\nsubjectAltName = IP:127.0.0.1\n"
    )
    for line in (
        "req -newkey rsa:2048 -nodes -keyout key.pem -out request.pem -subj /CN=127.0.0.1",
        "ca -batch -config ca.cnf -selfsign -create_serial -keyfile key.pem -in request.pem "
        "-startdate 20200101000000Z -enddate 20200102000000Z -out old.pem",
    ):
        subprocess.run(["openssl", *line.split()], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("old.pem", "key.pem")
    mirror.server.socket = context.wrap_socket(mirror.server.socket, server_side=True)
    monkeypatch.setenv("DAL_MIRROR", f"https://127.0.0.1:{mirror.server.server_port}")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "old.pem")
    with pytest.raises(MissingDataError, match=r"no secure connection.*certificate has expired"):
        load("protein")


def test_a_data_folder_that_is_not_there_yet_is_made(mirror, monkeypatch):
    monkeypatch.setenv("DAL_DATA_DIR", "new/data")
    mirror.body = CASP
    load("protein")
    assert Path("new/data/protein.zip").read_bytes() == CASP and not Path("cache").exists()


def test_a_wrong_hash_is_refused(mirror):
    mirror.body = CASP
    with pytest.raises(MissingDataError, match="SHA-256"):
        load("blog")


def test_workers_download_once(mirror):
    mirror.body = CASP
    with ThreadPoolExecutor(4) as workers:
        assert [len(data) for data in workers.map(load, ["protein"] * 4)] == [1] * 4
    assert len(mirror.asked) == 1


def test_openml_sets_are_fetched_once_and_lose_their_name_columns(monkeypatch):
    asked = []

    def fetch(data_id, **_):
        asked.append(data_id)
        return SimpleNamespace(
            data=pd.DataFrame({"molecule_name": ["m", "n"], "f1": [1, 2]}), target=["0", "1"]
        )

    monkeypatch.setattr("sklearn.datasets.fetch_openml", fetch)
    monkeypatch.delenv("DAL_OFFLINE")
    assert [list(load("musk").features) for _ in range(2)] == [["f1"]] * 2 and asked == [40666]


def test_a_damaged_copy_is_named(monkeypatch):
    Path("kegg.csv.gz").write_bytes(gzip.compress(b"a,target\n" + b"1,2\n" * 500)[:-20])
    monkeypatch.setenv("DAL_DATA_DIR", ".")
    with pytest.raises(DataError, match="not a whole copy of kegg"):
        load("kegg")


def test_functions_at_known_points():
    from scipy.optimize import rosen

    x = np.random.default_rng(0).uniform(-1, 1, (3, 10))
    np.testing.assert_allclose(FUNCTIONS["rosenbrock10"].evaluate(x), rosen(x.T))
    assert FUNCTIONS["friedman"].evaluate(np.array([[1, 0.5, 1, 1, 1]]))[0] == pytest.approx(30)
    centre = np.mean(FUNCTIONS["borehole"].bounds, axis=1)[None]
    assert FUNCTIONS["borehole"].evaluate(centre)[0] == pytest.approx(70.87, abs=0.01)
