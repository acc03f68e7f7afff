import json
import operator
import sqlite3

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sa

from hotwash import HotwashError, RuleClassifier
from hotwash.analyses.model_file import from_bytes, from_user_file, to_bytes
from hotwash.analyses.rulebase.predictor.forms import from_json, to_json, to_text
from hotwash.analyses.rulebase.predictor.sql import to_sql
from hotwash.demo import units
from hotwash.tables.matrix import to_matrix

NUMBER, WORD, FLAG = 'speed "max"; --', "o'kind\n%s :x", "armed"
WORDS = ["it's", 'say "hi"', "a;b", "two\nlines", "Élevé", "高", "back\\slash", "7"]
LABELS = ["Hi'gh", "Low;\n--"]
COMPARE = {"<=": operator.le, "<": operator.lt, ">=": operator.ge, ">": operator.gt}


def random_rules(rng):
    def condition():
        op = str(rng.choice([*COMPARE, "in", "not in", "blank", "not blank"]))
        if "blank" in op:
            return {"column": [NUMBER, WORD][rng.integers(2)], "op": op}
        if op in COMPARE:
            column, value = NUMBER, float(rng.choice([-0.1, 0.3, 1e-7, 2]))
        elif rng.random() < 0.3:
            column, value = FLAG, True
        else:
            column, value = WORD, rng.choice(WORDS, 3).tolist()
        return {"column": column, "op": op, "value": value, "or_blank": bool(rng.random() < 0.3)}

    rules = [
        {"conditions": [condition() for _ in range(size)], "label": LABELS[rng.integers(2)]}
        for size in (3, 3, 2, 2, 1, 0)
    ]
    columns = [
        {"name": NUMBER, "type": "number"},
        {"name": WORD, "type": "category", "words": WORDS},
        {"name": FLAG, "type": "category", "words": ["false", "true"]},
    ]
    fields = {"target": "y", "classes": LABELS, "rules": rules, "columns": columns}
    return from_json(json.dumps(fields).encode())


def awkward_rows():
    numbers = pl.DataFrame({NUMBER: [-0.1, 0.3, 0.1 + 0.2, 1e-7, 0.0, 2.0, 9.0, None]})
    words = pl.DataFrame({WORD: [*WORDS, "unseen", " IT'S ", 'say   "hi"', "ÉLEVÉ", None]})
    flags = pl.DataFrame({FLAG: [True, False, None]})
    return numbers.join(words, how="cross").join(flags, how="cross")


def by_hand(rules, row):
    """The number of the rule that fires, read off as the printed instructions say."""

    def holds(condition):
        value = row[condition.column]
        if value is None or "blank" in condition.op:
            return (value is None) == (condition.op != "not blank") and (
                "blank" in condition.op or condition.or_blank
            )
        if condition.op in COMPARE:
            return COMPARE[condition.op](value, float(condition.cut))
        named = str(value).lower().split() in [word.lower().split() for word in condition.words]
        return named == (condition.op == "in")

    return next(n for n, rule in enumerate(rules, 1) if all(map(holds, rule.conditions)))


def outputs(base, frame):
    answers = base.outputs(to_matrix(frame, base.features))
    return answers["label"].tolist(), answers["rule"].tolist()


@pytest.mark.parametrize("seed", range(10))
def test_applying_the_rules_by_hand_gives_the_same_answers(seed):
    base, frame = random_rules(np.random.default_rng(seed)), awkward_rows()
    assert outputs(base, frame)[1] == [by_hand(base.rules, r) for r in frame.iter_rows(named=True)]
    assert len(to_text(base).splitlines()) == 2 + len(base.rules)


def test_learned_rules_and_their_figures_can_be_checked_by_hand():
    frame = units.generate(1)
    model = RuleClassifier(simplicity=0.2).fit(frame, "level")
    fired = np.array([by_hand(model.rules_, row) for row in frame.iter_rows(named=True)])
    assert (model.predict_rule(frame) == fired).all()
    for number, rule in enumerate(model.rules_, 1):
        levels = frame["level"].filter(fired == number)
        assert (rule.support, rule.precision) == (len(levels), (levels == rule.label).mean())


def test_sql_gives_the_same_answers_whatever_the_names_and_words(database_url):
    frame = awkward_rows()
    engine = sa.create_engine(database_url.replace("postgresql:", "postgresql+psycopg:"))
    connection = engine.raw_connection()
    cursor = connection.cursor()
    mark = "?" if engine.name == "sqlite" else "%s"
    cursor.execute("CREATE TABLE runs (n INTEGER, a DOUBLE PRECISION, b TEXT, c BOOLEAN)")
    insert = f"INSERT INTO runs VALUES ({', '.join([mark] * 4)})"
    cursor.executemany(insert, frame.with_row_index().rows())
    for old, new in zip("abc", frame.columns, strict=True):
        quoted = new.replace('"', '""')
        cursor.execute(f'ALTER TABLE runs RENAME {old} TO "{quoted}"')
    for seed in range(30):
        base = random_rules(np.random.default_rng(seed))
        cursor.execute(f"SELECT {to_sql(base)}, {to_sql(base, True)} FROM runs ORDER BY n")
        assert cursor.fetchall() == list(zip(*outputs(base, frame), strict=True))
    connection.close()
    engine.dispose()


def test_a_lone_rule_is_valid_sql():
    sql = RuleClassifier(max_rules=1).fit(np.arange(6.0)[:, None], [3, 3, 3, 3, 4, 4]).to_sql()
    assert sqlite3.connect(":memory:").execute(f"SELECT {sql}").fetchall() == [(3,)]


def test_sql_is_refused_for_rules_that_read_the_coarse_class():
    x = np.random.default_rng(0).random((300, 6))
    with pytest.raises(HotwashError, match="Boltzmann"):
        RuleClassifier("paper").fit(x, x.sum(axis=1) > 3).to_sql()


@pytest.mark.parametrize("method", ["default", "paper"])
def test_the_model_file_and_the_json_hold_the_whole_model(method):
    base, later = RuleClassifier(method).fit(units.generate(), "level").model_, units.generate(1)
    encodings = ("utf-8", "utf-8-sig", "utf-16", "utf-16-be")
    for data in (to_bytes(base), *map(to_json(base).encode, encodings)):
        again = from_user_file(data)
        assert to_bytes(again) == to_bytes(base)
        assert outputs(again, later) == outputs(base, later)


@pytest.fixture(scope="module")
def exported():
    return RuleClassifier().fit(units.generate(), "level").to_json()


def test_an_edit_changes_the_answers_and_drops_the_old_figures(exported):
    fields = json.loads(exported)
    near = {"column": "distance_km", "op": "<", "value": 10}
    fields["rules"].insert(0, {"conditions": [near], "label": "High"})
    base = from_bytes(to_bytes(from_json(json.dumps(fields).encode())))
    assert set(outputs(base, units.generate().filter(pl.col("distance_km") < 10))[0]) == {"High"}
    assert {rule.support for rule in base.rules} == {None}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"column": "guns"', '"column": "gnus"', "did you mean 'guns'"),
        ('"column": "guns"', '"column": "branch"', "tests the category 'branch' with '>'"),
        ('"value": ["advancing"]', '"value": "advance"', "names 'advance', but the words"),
        ('"label": "High"', '"label": "Hihg"', "gives 'Hihg', but the classes are"),
        ('"op": ">"', '"op": "=>"', r"In rule \d, .*op"),
        ('"value": 20.0', '"value": NaN', r"In rule \d, .*finite"),
        (', "value": 20.0', "", "'>' needs a number"),
        ('"conditions": []', '"conditions": [{"column": "guns", "op": "blank"}]', "The last rule"),
        ('"rules": [', '"rules": [{"conditions": [], "label": "Low"},', "Rule 1 has no conditions"),
        ('"rules": [', '"rules": [,', "not valid JSON.* line 5"),
        ('"rules"', '"rule"', "has no `rules`"),
        ('"classes": [', '"classes": [1, ', "all words or all numbers"),
        ('"name": "tanks"', '"name": "guns"', "same name"),
        ('"name": "tanks"', '"name": "\\ud800"', "not valid JSON"),
    ],
)
def test_a_faulty_edit_is_told_what_to_fix(exported, old, new, message):
    assert old in exported
    with pytest.raises(HotwashError, match=message):
        from_user_file(exported.replace(old, new).encode())


def test_json_in_a_legacy_encoding_is_told_to_become_utf_8(exported):
    with pytest.raises(HotwashError, match="save it as UTF-8"):
        from_user_file(exported.replace("High", "Élevé").encode("cp1252"))


def test_the_text_has_the_tables_units(exported):
    with_unit = exported.replace('"name": "distance_km",', '"name": "distance_km", "unit": "km",')
    assert "if distance_km <= 40 km and guns > 20 then High  [64 rows, 98.4% right]" in to_text(
        from_json(with_unit.encode())
    )
