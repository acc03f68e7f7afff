import hotwash
from hotwash.demo import tracks


def test_tables_and_models_are_written_and_read_under_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    tracks.generate().write_csv(tmp_path / "tracks.csv")
    hotwash.analyse("train", "~/tracks.csv", {"target": "threat"}, out="~/first.hw")
    hotwash.load("~/first.hw").save("~/second.hw")
    assert (tmp_path / "first.hw").read_bytes() == (tmp_path / "second.hw").read_bytes()


def test_a_name_that_only_starts_with_a_tilde_is_a_file_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~runs.csv").write_text("x,y\n1,2\n")
    assert hotwash.read_table("~runs.csv").rows() == [(1, 2)]
