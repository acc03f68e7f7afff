"""Tables in long form, where a row holds one value of a run and another column names that value."""

import re
import shlex

import polars as pl

from hotwash.errors import InvalidInput, listed
from hotwash.tables.names import snake_case
from hotwash.tables.table import Table
from hotwash.tables.where import matches

_VALUE = re.compile(r"val|values?|(metric|variable|scalar|measured)_value|数?值")
_VARIABLE = re.compile(
    r"(var|variable|metric|measure|measurement|indicator|statistic|stat|quantity|kpi|reporter|"
    r"parameter|param|attribute|observable|output|response)s?(_name)?|变量|指标"
)
# Tidyr's defaults. They also name plans and agents, so they count only beside a `value`.
_LABEL = re.compile(r"name|key|tag|field")
_RUN = re.compile(r"(run|trial|sim|simulation|experiment|eval)_?(id|no|nr|num|number|uuid)?|id")
# These differ between the rows of one run, and are no second value.
_OF_THE_ROW = re.compile(r"row|row_name|index|unnamed_\d+|units?")
# The columns of the CSV that OMNeT++'s scavetool exports.
_SCAVETOOL = {"run", "type", "module", "name", "attrname", "attrvalue"}
# Rows whose runs are looked at. A table's layout is the same throughout, so a few are enough.
_PROBES = 32
# Plans seldom differ tenfold in one result, and different quantities often do.
_OTHER_SCALE = 10


def refuse_long_form(table: Table, targets: list[str], where: str | None = None) -> None:
    """Stop if a run is spread over rows. A column with a declared role names no variables."""
    frame = table.frame
    if where:
        frame = frame.filter(matches(frame, where))
    if table.plain or frame.height < 2:
        return
    if set(frame.columns) >= _SCAVETOOL:
        if frame.get_column("name").n_unique() > 1:
            raise InvalidInput(
                "Each row of this OMNeT++ export is one value of a run, not a run. Pivot it to one "
                "row for each run, with a column for each iteration variable and each scalar."
            )
        return
    value = next(iter(_named(frame, _VALUE) or targets), frame.columns[-1])
    for variable, dtype in frame.schema.items():
        is_candidate = dtype == pl.String and variable != value and variable not in table.roles
        if is_candidate and _names_the_values(frame, variable, value):
            raise _refusal(frame, variable, value)


def mixes_variables(frame: pl.DataFrame, name: str, is_word: pl.Series) -> bool:
    """Whether a `value` column holds words for some variables, and numbers for the others."""
    if set(frame.columns) >= _SCAVETOOL:
        return name in ("attrvalue", "value")
    if not _VALUE.fullmatch(snake_case(name)):
        return False
    for variable in _named(frame, _VARIABLE) + _named(frame, _LABEL):
        column = frame.get_column(variable)
        with_words = column.filter(is_word)
        repeats = with_words.n_unique() < len(with_words)
        if repeats and not column.filter(~is_word).is_in(with_words.unique().implode()).any():
            return True
    return False


def _named(frame: pl.DataFrame, pattern: re.Pattern[str]) -> list[str]:
    return [name for name in frame.columns if pattern.fullmatch(snake_case(name))]


def _names_the_values(frame: pl.DataFrame, variable: str, value: str) -> bool:
    """A crossed design has the same shape, so the names or the scales must tell the two apart."""
    says_value = bool(_VALUE.fullmatch(snake_case(value)))
    says_variable = bool(_VARIABLE.fullmatch(snake_case(variable)))
    if not says_value and not says_variable:
        return False
    runs = [name for name in _named(frame, _RUN) if name not in (variable, value)]
    if says_value and says_variable and runs:
        return _spread_over_rows(frame, runs, variable) is not None
    is_named = says_value and (says_variable or bool(_LABEL.fullmatch(snake_case(variable))))
    if not (is_named or says_variable or runs):
        return False
    rows = _spread_over_rows(frame, _shared_columns(frame, variable, value), variable)
    if rows is None:
        return False
    return is_named or (says_variable and bool(runs)) or _differ_in_scale(rows, variable, value)


def _shared_columns(frame: pl.DataFrame, variable: str, value: str) -> list[str]:
    """The columns that would hold the same in all rows of a run."""
    of_the_row = {variable, value, *_named(frame, _OF_THE_ROW)}
    return [name for name in frame.columns if name not in of_the_row]


def _spread_over_rows(frame: pl.DataFrame, key: list[str], variable: str) -> pl.DataFrame | None:
    """The rows of a few runs, if most of those runs have rows for several variables."""
    if not key:
        # With nothing to tell runs apart, the table could as well list one result for each plan.
        return None
    probes = frame.select(key).gather_every(frame.height // _PROBES + 1)
    rows = frame.join(probes, on=key, how="semi", nulls_equal=True)
    counts = rows.group_by(key).agg(pl.col(variable).n_unique()).get_column(variable)
    return rows if 2 * (counts > 1).sum() > len(counts) else None


def _differ_in_scale(rows: pl.DataFrame, variable: str, value: str) -> bool:
    """Whether every value of one variable is far larger than every value of another."""
    if not rows.schema[value].is_numeric():
        return False
    size = pl.col(value).cast(pl.Float64).abs()
    ranges = rows.group_by(group=variable).agg(least=size.min(), most=size.max())
    # A plan under which nothing happens gives only zeros, which have no scale.
    smallest = pl.col("most").filter(pl.col("most") > 0).min()
    return bool(ranges.select(pl.col("least").max() > _OTHER_SCALE * smallest).item())


def _refusal(frame: pl.DataFrame, variable: str, value: str) -> InvalidInput:
    names = frame.get_column(variable).drop_nulls().unique(maintain_order=True)
    advice = f"Pivot the table to one row for each run, with a column for each {variable!r}"
    # A filter would drop the settings too, unless they have columns of their own.
    settings = set(_shared_columns(frame, variable, value)) - set(_named(frame, _RUN))
    if settings and frame.schema[value].is_numeric():
        column = variable.replace('"', '""')
        word = names[-1].replace("'", "''")
        condition = f"\"{column}\" = '{word}'"
        is_simple = variable.isidentifier() and word.replace(" ", "_").isidentifier()
        quoted = f"\"{variable} = '{word}'\"" if is_simple else shlex.quote(condition)
        advice += f", or keep one of them, as --where {quoted} does"
    return InvalidInput(
        f"Each row is one value of a run, not a run: {value!r} holds {listed(names, 4)} by turns. "
        f"{advice}."
    )
