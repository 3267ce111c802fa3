"""The publishers' archives and the campaigns' files, served from loopback."""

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
from dal.datasets.download import obtain, on_disk
from dal.datasets.functions import FUNCTIONS
from dal.datasets.loading import load_dataset
from dal.datasets.originals import ORIGINALS
from dal.datasets.preparation import content_hash
from dal.errors import DataError, MissingDataError
from dal.settings import DatasetSettings


@pytest.fixture
def mirror(monkeypatch):
    served = SimpleNamespace(body=b"", sent=None, asked=[], busy=0, files={})

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.asked.append(self.path)
            busy = len(served.asked) <= served.busy
            body = served.files.get(self.path, served.body)
            self.send_response(503 if busy else 200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: served.sent])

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


@pytest.fixture
def publish(mirror, monkeypatch):
    """Serves made-up files at a campaign's addresses, and pins the hash of the rows expected."""

    def serve(name, texts, rows):
        original = ORIGINALS[name]
        for address, text in zip(original.addresses, texts, strict=True):
            pack = gzip.compress if address.endswith(".gz") else bytes
            mirror.files[f"/{address}"] = pack(text.encode())
        table = pd.DataFrame(rows, columns=original.columns)
        monkeypatch.setitem(ORIGINALS, name, replace(original, sha256=content_hash(table)))
        return table

    return serve


BARREL = ("crossed_barrel", ["n,theta,r,t,toughness\r\n1,2,3,4,5.5"], [[1, 2, 3, 4, 5.5]])
LAYOUTS = [
    BARREL,
    ("alkox", ["1,2,3,4,5\n" * 2 + "1,2,3,4,6\n"], [[1, 2, 3, 4, 5], [1, 2, 3, 4, 6]]),
    (
        "enamine10k",
        ["id,score,smiles\na,-1,CO \nb,,CN\n" + "c,-2,C\n" * 2],
        [["CO", -1], ["C", -2], ["C", -2]],
    ),
    (
        "borylation_by_electrophile",
        ['electrophile_name,ligand_name,solvent_name,yield\n"a,b",c,d,1\n'],
        [["a,b", "c", "d", 1]],
    ),
    (
        "cn_coupling_by_pair",
        [",electrophile,nucleophile,catalyst,base,miser_area_count\n0,a,b,c,d,1\n"],
        [["a+b", "c", "d", 1]],
    ),
    (
        "additives_by_plate",
        [f"rxn,additives,objective\nr,CO,{n}\n" for n in (1, 2, 3, 4)],
        [[f"plate_{n}", "CO", n] for n in (1, 2, 3, 4)],
    ),
    (
        "photodegradation_by_polymer",
        ["1,0,0,0,7\n", "mat_1,mat_2,mat_3,mat_4,degradation\n1,0,0,0,8\n"],
        [["PCE10", 1, 0, 0, 0, 7], ["WF3", 1, 0, 0, 0, 8]],
    ),
    (
        "pipetting_by_liquid",
        [lines(range(1, 8), [9] * 7), lines([*[8] * 7, 0]), lines([6] * 7)],
        [["dce", *[9] * 7], ["toluene", *[8] * 7], ["water", *[6] * 7]],
    ),
]


@pytest.mark.parametrize(("name", "texts", "rows"), LAYOUTS, ids=[case[0] for case in LAYOUTS])
def test_a_campaign_is_prepared_from_its_files_once(mirror, publish, name, texts, rows):
    expected = publish(name, texts, rows)
    with ThreadPoolExecutor(2) as workers:
        assert set(workers.map(obtain, [name] * 2)) == {on_disk(name)}
    pd.testing.assert_frame_equal(pd.read_csv(on_disk(name)), expected)
    assert len(mirror.asked) == len(texts)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n,theta,r,t,toughness\n1,2,3,4,5.6\n", "SHA-256 of the downloaded table"),
        ("n,theta,r,t,toughness\n", "SHA-256 of the downloaded table"),
        ("<html>", "no column 'n'"),
        ("", "404"),
    ],
    ids=["changed", "empty", "page", "gone"],
)
def test_a_wrong_table_is_refused_and_not_kept(publish, text, message):
    publish("crossed_barrel", [text], BARREL[2])
    with pytest.raises(MissingDataError, match=f"{message}.*Put a copy.*Crossed%20barrel"):
        obtain("crossed_barrel")
    assert not list(Path().rglob("*.csv"))


def test_offline_a_campaign_names_its_address_and_its_place(monkeypatch):
    monkeypatch.delenv("DAL_MIRROR", raising=False)
    address = "https://raw.githubusercontent.com/PV-Lab/Benchmarking/"
    with pytest.raises(MissingDataError, match=f"DAL_OFFLINE.*campaigns.agnp.csv.*{address}"):
        load("agnp")
    monkeypatch.delitem(ORIGINALS, "agnp")
    with pytest.raises(MissingDataError, match=r"^Put a copy of agnp at .*agnp.csv.$"):
        load("agnp")


def test_a_users_copy_of_a_campaign_is_not_checked():
    Path("no-data/campaigns").mkdir(parents=True)
    Path("no-data/campaigns/crossed_barrel.csv").write_text("n,toughness\n1,2\n3,4\n")
    assert len(load("crossed_barrel")) == 2


@pytest.mark.parametrize("locked", ["no-data", "no-data/campaigns"])
def test_beside_a_read_only_folder_a_campaign_goes_to_the_cache(publish, locked):
    publish(*BARREL)
    Path(locked).mkdir(0o555, parents=True)
    assert len(load("crossed_barrel")) == 1
    assert on_disk("crossed_barrel") == Path.cwd() / "cache/campaigns/crossed_barrel.csv"


def test_the_hash_ignores_order_and_spelling_but_not_content():
    def hashed(**columns):
        return content_hash(pd.DataFrame(columns))

    halfway = 1 + 2**-24  # ten digits of it lie nearer to another float32
    plain = hashed(x=["a", "b"], y=[0, halfway])
    assert plain == hashed(x=["b ", "a"], y=[f"{halfway:.10g}", "-0.0"])
    assert plain != hashed(x=["b", "a"], y=[0, halfway])
    assert plain != hashed(x=["a", "b"], z=[0, halfway])


@pytest.mark.parametrize("name", ORIGINALS)
def test_a_pinned_hash_is_that_of_the_prepared_copy(real_data, name):
    if not (path := on_disk(name)):
        pytest.skip(f"DAL_DATA_DIR has no copy of {name}")
    table = pd.read_csv(path)
    assert (tuple(table), content_hash(table)) == (ORIGINALS[name].columns, ORIGINALS[name].sha256)


def test_functions_at_known_points():
    from scipy.optimize import rosen

    x = np.random.default_rng(0).uniform(-1, 1, (3, 10))
    np.testing.assert_allclose(FUNCTIONS["rosenbrock10"].evaluate(x), rosen(x.T))
    assert FUNCTIONS["friedman"].evaluate(np.array([[1, 0.5, 1, 1, 1]]))[0] == pytest.approx(30)
    centre = np.mean(FUNCTIONS["borehole"].bounds, axis=1)[None]
    assert FUNCTIONS["borehole"].evaluate(centre)[0] == pytest.approx(70.87, abs=0.01)
