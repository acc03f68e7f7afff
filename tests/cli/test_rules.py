import io
import json

import polars as pl
import pytest

from hotwash import RuleClassifier
from hotwash.cli.main import main
from hotwash.demo import units


@pytest.fixture
def hotwash(tmp_path, monkeypatch, capsys):
    """Runs a command beside `units.csv` and `rules.hw`, and returns its status and output."""
    monkeypatch.chdir(tmp_path)
    units.generate().write_csv("units.csv")
    RuleClassifier().fit(units.generate(), "level").save("rules.hw")

    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        printed = capsys.readouterr()
        return stop.value.code, printed.err if stop.value.code else printed.out

    return run


def test_an_analyst_exports_edits_checks_and_rebuilds_a_rule_base(hotwash, tmp_path):
    fields = json.loads(hotwash("rules rules.hw --format json")[1])
    del fields["rules"][0]
    (tmp_path / "edited.json").write_text(json.dumps(fields))
    before, after = (
        json.loads(hotwash(f"evaluate {name} units.csv --json")[1])["accuracy"]
        for name in ("rules.hw", "edited.json")
    )
    assert after < 0.95 < before
    assert "rows" not in hotwash("rules edited.json")[1]
    assert "% right]" in hotwash("rules edited.json --table units.csv --out new.hw")[1]
    given = pl.read_csv(io.StringIO(hotwash("predict new.hw units.csv")[1]))
    assert (given["prediction"] == given["level"]).mean() == pytest.approx(after)
    assert set(given["rule"]) == {1, 2, 3, 4}


def test_counting_on_the_training_table_gives_the_stored_figures(hotwash):
    assert hotwash("rules rules.hw --table units.csv") == hotwash("rules rules.hw")


def test_sql_gives_labels_or_rule_numbers(hotwash):
    assert "ELSE 'Normal'" in hotwash("rules rules.hw --format sql")[1]
    assert "ELSE 5" in hotwash("rules rules.hw --format sql --rule-numbers")[1]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rules units.csv", "not a usable Hotwash model"),
        ("rules rules.hw --format json --out rules.json", "redirect the output"),
        ("rules rules.hw --table units.csv --out units.csv", "units.csv"),
    ],
)
def test_a_mistake_gets_one_sentence(hotwash, command, message):
    status, printed = hotwash(command)
    assert (status, printed.count("\n")) == (2, 1)
    assert message in printed
