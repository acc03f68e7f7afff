"""A rule base as one SQL `CASE` expression, for SQLite and PostgreSQL."""

from collections.abc import Iterable

from hotwash.analyses.rulebase.model import RuleBase
from hotwash.errors import InvalidInput
from hotwash.schemas.base import Label
from hotwash.schemas.features import Feature, fold_word
from hotwash.schemas.rulebase import NUMBER_OPS, Condition

# SQLite stores Booleans as numbers.
_STORED_BOOLEANS = {"true": "1", "false": "0"}


def to_sql(base: RuleBase, rule_numbers: bool = False) -> str:
    """An expression for the label that `base` gives or, with `rule_numbers`, for its rule."""
    features = {feature.name: feature for feature in base.features}
    if any(c.column not in features for rule in base.rules for c in rule.conditions):
        raise InvalidInput(
            "These rules read the coarse class of the paper's Boltzmann machine, which a CASE "
            "expression can't work out; learn them with the default method to export SQL."
        )
    lines: list[str] = []
    for number, rule in enumerate(base.rules, 1):
        answer = _literal(number if rule_numbers else rule.label)
        tests = " AND ".join(_test(c, features[c.column]) for c in rule.conditions)
        if tests or not lines:
            # A CASE needs at least one WHEN.
            lines.append(f"  WHEN {tests or '1 = 1'} THEN {answer}")
        else:
            lines.append(f"  ELSE {answer}")
    sql = "\n".join(["CASE", *lines, "END\n"])
    if "\0" in sql:
        raise InvalidInput("A name or word in these rules holds a NUL, which SQL can't; remove it.")
    return sql


def _test(condition: Condition, feature: Feature) -> str:
    """A comparison with NULL is never true, which is the path that the rules state for a blank."""
    value = '"' + feature.name.replace('"', '""') + '"'
    if feature.type == "category":
        value = f"NULLIF(LOWER(TRIM(CAST({value} AS TEXT))), '')"
    if any(" " in fold_word(word) for word in condition.words):
        # The databases share no regular expressions. Two passes close gaps of up to four spaces.
        value = f"REPLACE(REPLACE({value}, '  ', ' '), '  ', ' ')"
    if condition.op in NUMBER_OPS:
        test = f"{value} {condition.op} {condition.cut}"
    elif condition.words:
        words = ", ".join(map(_literal, _spellings(condition.words, feature)))
        test = f"{value} {condition.op.upper()} ({words})"
    else:
        test = f"{value} IS {'NULL' if condition.op == 'blank' else 'NOT NULL'}"
    return f"({test} OR {value} IS NULL)" if condition.or_blank else test


def _spellings(words: Iterable[str], feature: Feature) -> list[str]:
    """What each word can be once a database has trimmed and lowered it.

    SQLite lowers only ASCII letters, and writes a whole number in a REAL column as `1.0`.
    """
    known = {fold_word(word): word for word in feature.words}
    found = []
    for folded in map(fold_word, words):
        word = known[folded].strip(" ").replace("  ", " ").replace("  ", " ")
        found += [folded, word.lower()]
        found += [form.encode().lower().decode() for form in (word, word.upper(), word.title())]
        if known.keys() <= _STORED_BOOLEANS.keys():
            found.append(_STORED_BOOLEANS[folded])
        if folded.removeprefix("-").isdecimal() and f"{folded}.0" not in known:
            found.append(f"{folded}.0")
    return list(dict.fromkeys(found))


def _literal(value: Label) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return str(value).upper()
