import shlex

import numpy as np
import polars as pl
import pytest

from hotwash.errors import InvalidInput
from hotwash.tables.long_form import refuse_long_form
from hotwash.tables.table import Table
from hotwash.tables.where import matches
from tests.tables.saved import read

MESSAGE = "one value of a run, not a run"


def runs(seed, count=60):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "run": range(count),
            "speed": random.random(count),
            "plan": random.choice(["hold", "flank"], count),
            "share": random.random(count),
            "cost": random.uniform(500, 900, count),
        }
    )


def melted(seed, index, variable="variable", value="value"):
    frame = runs(seed).unpivot(
        ["share", "cost"], index=index, variable_name=variable, value_name=value
    )
    order = np.random.default_rng(seed).permutation(frame.columns)
    return frame.select(*order).sample(fraction=1, shuffle=seed % 2 == 1, seed=seed)


def is_refused(frame, targets, **declared):
    try:
        refuse_long_form(Table(frame, **declared), targets)
    except InvalidInput as error:
        return MESSAGE in str(error)
    return False


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("index", "variable", "value"),
    [
        (["run"], "variable", "value"),
        (["run", "speed", "plan"], "Metric", "Value"),
        (["speed", "plan"], "name", "value"),
        (["run", "speed"], "kpi", "score"),
        (["speed"], "indicator", "amount"),
        (["run", "plan"], "what", "value"),
    ],
)
def test_a_melted_table_is_refused(seed, index, variable, value):
    frame = melted(seed, index, variable, value)
    assert is_refused(frame, [value])
    assert is_refused(frame.with_row_index("unnamed_0"), [value])
    assert not is_refused(frame.filter(pl.col(variable) == "cost"), [value])


def test_an_analysis_with_no_target_is_refused_too():
    assert is_refused(melted(0, ["run", "speed"]), [])


def test_a_declared_factor_is_believed():
    assert not is_refused(melted(0, ["speed"], "name"), ["value"], roles={"name": "factor"})


@pytest.mark.parametrize("variable", ["variable", "Metric name"])
def test_the_advised_filter_leaves_one_row_for_each_run(variable):
    frame = melted(1, ["run", "speed"], variable)
    with pytest.raises(InvalidInput) as refusal:
        refuse_long_form(Table(frame), ["value"])
    where = shlex.split(str(refusal.value).partition("--where")[2])[0]
    assert sorted(frame.filter(matches(frame, where))["run"]) == list(range(60))


def test_no_filter_is_advised_where_it_would_drop_the_settings():
    with pytest.raises(InvalidInput, match="Pivot") as refusal:
        refuse_long_form(Table(melted(0, ["run"])), ["value"])
    assert "--where" not in str(refusal.value)


@pytest.mark.parametrize(
    "names",
    [
        ("scenario", "plan", "value"),
        ("run", "plan", "value"),
        ("run", "side", "losses"),
        ("neighbours", "metric", "accuracy"),
        ("seed", "name", "losses"),
    ],
)
def test_a_crossed_design_with_one_result_is_no_long_form(names):
    random = np.random.default_rng(0)
    plans = np.tile(["a", "b", "c"], 20)
    result = random.normal(10, 1, 60) + 8 * (plans == "b")
    frame = pl.DataFrame(dict(zip(names, [np.repeat(range(20), 3), plans, result], strict=True)))
    assert not is_refused(frame, [names[-1]])


def test_a_study_that_varies_one_parameter_at_a_time_is_no_long_form():
    frame = pl.DataFrame(
        {
            "parameter": ["speed"] * 10 + ["range"] * 10,
            "value": [*range(10)] * 2,
            "losses": np.random.default_rng(0).random(20),
        }
    )
    assert not is_refused(frame, ["losses"])
    assert not is_refused(frame.with_row_index("run"), ["losses"])


def test_a_scavetool_export_is_read_and_then_refused():
    rows = "".join(
        f"r{run},itervar,,,hosts,{run},\nr{run},scalar,Net.a,delay,,,0.{run}\n"
        f"r{run},scalar,Net.a,drops,,,{run}\n"
        for run in range(9)
    )
    frame = read("run,type,module,name,attrname,attrvalue,value\n" + rows).frame
    assert is_refused(frame, ["value"])
    assert not is_refused(frame.filter(name="delay"), ["value"])


def test_a_scavetool_exports_words_among_numbers_are_no_strays():
    rows = "".join(
        f"r{run},runattr,,,network,Net,\nr{run},itervar,,,load,0.{run},\n"
        f"r{run},itervar,,,hosts,{100 + run},\nr{run},scalar,Net.a,delay,,,1.{run}5\n"
        f"r{run},scalar,Net.a,drops,,,{run}\n"
        for run in range(30)
    )
    frame = read("run,type,module,name,attrname,attrvalue,value\n" + rows).frame
    assert is_refused(frame, ["value"])


def test_a_variable_that_holds_words_is_not_advised_away_as_missing():
    rows = "".join(
        f"{run},plan,hold\n{run},speed,0.{run}5\n{run},cost,{500 + run}\n" for run in range(30)
    )
    assert is_refused(read("run,variable,value\n" + rows).frame, ["value"])
