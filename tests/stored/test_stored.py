"""What users stored opens whole, and a damaged or newer file is refused in words."""

import io
import json
import shutil
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hotwash
from hotwash.analyses.model_file import FORMAT_VERSION, KINDS, from_bytes
from hotwash.cli.main import main
from hotwash.errors import DamagedModel, InvalidInput
from hotwash.serving.readiness import is_ready
from hotwash.store.backup import restore
from hotwash.store.database import Database
from hotwash.tables.matrix import to_matrix
from tests.servers import eventually
from tests.stored.make import answers, half_done
from tests.suite.processes import Services

FOLDERS = sorted(file.parent for file in Path(__file__).parent.glob("*/expected.json"))
MODELS = [file for folder in FOLDERS for file in sorted(folder.glob("*.hw"))]
each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
each_kind = pytest.mark.parametrize("kind", KINDS)


def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def members(kind):
    with zipfile.ZipFile(FOLDERS[-1] / f"{kind}.hw") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


@pytest.mark.parametrize("file", MODELS, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_stored_model_gives_the_answers_that_it_gave(file):
    stored = expected(file.parent)
    predictions = np.ravel(hotwash.load(file).predict(pl.DataFrame(stored["rows"]))).tolist()
    assert predictions == pytest.approx(stored["predictions"][file.stem], rel=1e-4)


@each_folder
def test_a_stored_suite_opens_whole(folder, database_url, tmp_path):
    with closing(Database(database_url)) as db:
        restore(folder / "backup.db", db)
    with closing(Services(tmp_path, database_url, f"filesystem://{tmp_path}/broker")) as services:
        services.start("orchestrator")
        eventually(lambda: is_ready(services.url))
        assert answers(services.client()) == expected(folder)["suite"]


def test_a_half_done_campaign_goes_on_to_its_end(tmp_path):
    folder = FOLDERS[-1]
    stored = expected(folder)["half_done"]
    database_url = f"sqlite:///{tmp_path}/hotwash.db"
    with closing(Database(database_url)) as db:
        restore(folder / "backup.db", db)
    with closing(Services(tmp_path, database_url, f"filesystem://{tmp_path}/broker")) as services:
        services.start("orchestrator")
        services.start("trainer")
        eventually(lambda: is_ready(services.url))
        client = services.client()
        assert half_done(client) == stored

        row = client.next_run("half-done").row
        assert row not in [answer["row"] for answer in stored["answers"]]
        client.answer("half-done", row, True)
        report = client.report(client.wait(client.finish_campaign("half-done").id))
        assert report.by_experts == stored["labeled"] + 1


def test_a_stored_answers_file_carries_on(tmp_path, monkeypatch, capsys):
    for file in FOLDERS[-1].glob("tracks.csv*"):
        shutil.copy(file, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n"))
    given = pl.read_ndjson("tracks.csv.answers.jsonl").select("row", "label").rows()
    with pytest.raises(SystemExit):
        main(["label", "tracks.csv", "--json", "--out", "out.csv"])
    assert json.loads(capsys.readouterr().out)["by_experts"] == len(given) + 1 == 9
    labeled = pl.read_csv("out.csv").with_row_index("place").filter(source="expert")
    assert set(given) < set(labeled.select("place", "label").rows())


def test_a_model_from_a_newer_release_is_refused_by_name():
    newer = FORMAT_VERSION + 1
    with pytest.raises(InvalidInput, match=f"format {newer}, from a newer release"):
        from_bytes(packed({"model.json": json.dumps({"format": newer})}))


@each_kind
@given(st.data())
def test_a_changed_byte_is_noticed(kind, data):
    file, parts = (FOLDERS[-1] / f"{kind}.hw").read_bytes(), members(kind)
    part = parts[data.draw(st.sampled_from([name for name in parts if len(parts[name]) > 40]))]
    damaged = bytearray(file)
    damaged[file.index(part) + data.draw(st.integers(0, len(part) - 1))] ^= 0x10
    with pytest.raises(DamagedModel):
        from_bytes(bytes(damaged))


@each_kind
@given(st.data())
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_file_with_good_checksums_and_wrong_contents_is_refused_or_harmless(kind, data):
    parts = members(kind)
    header = json.loads(parts["model.json"])
    names = [name for name in header["arrays"] if parts[name]]
    if names and data.draw(st.booleans()):
        name = data.draw(st.sampled_from(names))
        array = np.frombuffer(parts[name], header["arrays"][name]["dtype"]).copy()
        wrong = data.draw(st.sampled_from([-1, 0, 1, 7, 255, 2**31 - 1, -(2**31)]))
        array[data.draw(st.integers(0, len(array) - 1))] = np.array(wrong).astype(array.dtype)
        parts[name] = array.tobytes()
    else:
        holder, key = header, data.draw(st.sampled_from(["features", "targets", "spec", "arrays"]))
        while isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 3)):
            holder = holder[key]
            key = data.draw(
                st.sampled_from(list(holder if isinstance(holder, dict) else range(len(holder))))
            )
        holder[key] = data.draw(st.sampled_from([None, -1, 0, 10**9, "x", [], {}, [10**9]]))
        parts["model.json"] = json.dumps(header)
    try:
        model = from_bytes(packed(parts))
        matrix = to_matrix(pl.DataFrame(expected(FOLDERS[-1])["rows"]), model.features)
    except InvalidInput:
        return
    assert {len(output) for output in model.outputs(matrix).values()} == {5}
