import pytest

from hotwash.cli.main import main


def test_a_suites_folder_is_sought_under_the_home_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(SystemExit):
        main(["backup", str(tmp_path / "backup.db"), "--dir=~/suite"])
    assert f"no suite in {tmp_path / 'suite'};" in capsys.readouterr().err
