import io

import polars as pl
import pytest

import hotwash
from hotwash.cli.main import main
from hotwash.demo import pre_experiment as demo
from hotwash.tables.table import Table


def test_the_demos_job_finds_its_true_factors_and_no_others():
    runs, (_, params) = demo.generate(), demo.JOBS[0]
    report = hotwash.screen(Table(runs, roles=demo.ROLES, units=demo.UNITS), **params, folds=2)
    assert (runs.height, len(report.factors)) == (620, 49)
    found = {t.name: {f.name for f in t.factors if f.selected} for t in report.targets}
    assert found == demo.TRUE_FACTORS


def test_design_run_screen_and_design_again(tmp_path, capfd):
    def hotwash_command(*words):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, words)))
        assert stopped.value.code == 0
        return capfd.readouterr().out

    factors, runs, report = (tmp_path / name for name in ("factors.csv", "runs.csv", "report.json"))
    demo.FACTORS.write_csv(factors)
    plan = pl.read_csv(io.StringIO(hotwash_command("design", factors, "--scenarios", 120)))
    demo.simulate(plan).write_csv(runs)
    report.write_text(hotwash_command("screen", runs, "--target", "losses", "--folds", 2, "--json"))
    hotwash_command("design", factors, "--report", report, "--out", tmp_path / "next.csv")

    follow_up = hotwash.read_table(tmp_path / "next.csv")
    varied = {name for name in demo.FACTORS["name"] if follow_up[name].n_unique() > 1}
    assert varied == demo.TRUE_FACTORS["losses"]
    assert set(follow_up["seed"]).isdisjoint(plan["seed"])
    assert demo.simulate(follow_up)["losses"].std() > 5
    with pytest.raises(hotwash.HotwashError, match="not a screening report"):
        hotwash.design(factors, report=runs)
