from datetime import datetime

import numpy as np
import polars as pl
import pytest

import hotwash
from hotwash.analyses.labeling.run_index import RunIndex
from hotwash.analyses.labeling.series import MOST_POINTS, RunSeries
from hotwash.cli.label.sparkline import sparkline
from hotwash.errors import InvalidInput
from hotwash.schemas.labeling import PoolParams
from hotwash.tables.selection import select
from hotwash.tables.table import Table
from tests.step_logs import endings, outbreaks, verdict


def series_of(log, row, **options):
    table = Table(log)
    params = PoolParams(**options)
    index = RunIndex(table, select(table, params), params)
    return {one.name: one for one in RunSeries(index, log.columns).with_bands().of(row)}


def test_a_series_is_the_mean_over_entities_and_its_band_is_that_of_all_runs():
    log = outbreaks(range(1, 42), units=3).sample(fraction=1, shuffle=True, seed=0)
    means = log.group_by("trial", "tick").agg(pl.col("ill").mean()).sort("trial", "tick")
    # Once the rows are shuffled, nothing shows that `unit` is an entity.
    found = series_of(log, 0, entity="unit")
    assert list(found) == ["ill", "cured"]
    assert found["ill"].steps == found["ill"].band.steps == list(range(12))
    assert found["ill"].values == pytest.approx(
        means.filter(trial=log["trial"][0])["ill"].to_list()
    )
    band = found["ill"].band
    by_tick = means["ill"].to_numpy().reshape(41, 12)
    expected = np.quantile(by_tick, [0.05, 0.5, 0.95], axis=0)
    assert np.array([band.low, band.median, band.high]) == pytest.approx(expected)


def test_a_long_run_keeps_its_briefest_peak_and_its_blanks():
    ticks = np.arange(20_000)
    load = np.where(ticks == 7777, 50.0, np.sin(ticks / 900))
    one = pl.DataFrame({"load": load, "tick": ticks}).with_columns(
        load=pl.when(~pl.col("tick").is_between(12_000, 14_000)).then("load")
    )
    log = pl.concat(one.with_columns(pl.col("load") * trial, trial=trial) for trial in (1, 2, 3))
    series = series_of(log, 0)["load"]
    assert len(series.steps) <= MOST_POINTS
    assert (series.steps[0], series.steps[-1], series.band) == (0, 19_999, None)
    assert series.values[series.steps.index(7777)] == 50
    line = sparkline(series)[:30]
    assert line.count("█") == 1
    assert " " in line


def test_words_become_levels_and_clock_times_become_seconds():
    log = outbreaks().with_columns(
        phase=pl.when(pl.col("tick") < 3).then(pl.lit("calm")).otherwise(pl.lit("alarm")),
        tick=datetime(2026, 1, 1) + pl.duration(minutes="tick", days="trial"),
    )
    phase = series_of(log, 30)["phase"]
    assert phase.steps == [60 * tick for tick in range(12)]
    assert [phase.categories[int(code)] for code in phase.values] == ["calm"] * 3 + ["alarm"] * 9
    assert sparkline(phase) == "calm → alarm"


def test_a_series_ends_where_the_filter_does():
    assert series_of(outbreaks(), 11, where="tick <= 4")["ill"].steps == [0, 1, 2, 3, 4]


def test_a_labeler_takes_any_row_of_a_run_and_gives_each_row_its_runs_label():
    log = outbreaks(units=2)
    labeler = hotwash.Labeler(log)
    rows = labeler.ask(20)
    assert set(log["tick"][rows]) == {11}
    assert log["trial"][rows].n_unique() == 20
    labels = [verdict(labeler.values(row)) for row in rows]
    labeler.tell([row - 5 for row in rows], labels)
    assert labeler.labels == dict(zip(rows, labels, strict=True))
    assert labeler.steps(0)["cured"][-1] == pytest.approx(endings(log)["cured"][0])
    with pytest.raises(InvalidInput, match="no row 960"):
        labeler.values(960)

    later = outbreaks(range(41, 61), units=2).sample(fraction=1, shuffle=True, seed=0)
    of_trial = labeler.predict(endings(later))
    assert len(set(of_trial)) == 2
    assert labeler.predict(later).tolist() == of_trial[later["trial"].to_numpy() - 41].tolist()
