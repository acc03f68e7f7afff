"""The `where` filter: one SQL expression that can reach nothing but its table."""

import re

import polars as pl

from hotwash.errors import InvalidInput, UnknownColumn, listed

# Polars' SQL can name files, so an expression is first held to these tokens. With no comments,
# backslashes or other kinds of quote, this pattern and polars agree on where a string ends.
_TOKEN = re.compile(
    r"""\s+ | '[^'\\]*' | "[^"\\]*" | (?P<word>\w+)(?P<call>\s*\()? (?!['"]) | [<>=!+%.,()]
        | -(?!-) | /(?![*/]) | \*""",
    re.VERBOSE,
)
_QUERY_WORDS = {"select", "from", "with", "table", "values"}
_OPERATORS = {"and", "or", "not", "in", "between", "when", "then", "else"}
_FUNCTIONS = {
    *("abs", "ceil", "floor", "round", "sqrt", "exp", "ln", "log10", "pow", "least", "greatest"),
    *("lower", "upper", "length", "starts_with", "ends_with", "coalesce", "cast", "date"),
}
_MOST_BRACKETS = 40


def matches(frame: pl.DataFrame, where: str) -> pl.Series:
    """Whether each row satisfies the expression. A comparison with a blank does not."""
    _refuse_queries(where)
    try:
        expression = pl.sql_expr(where)
        for name in expression.meta.root_names():
            if name not in frame.columns:
                if re.search(rf"[=<>]\s*\"?{re.escape(name)}\b", where):
                    raise InvalidInput(
                        f"There is no column {name!r}; if it is a word, put it in single quotes."
                    )
                raise UnknownColumn(name, frame.columns)
        # Adding it as a column repeats a constant expression for every row.
        mask = frame.with_columns(expression.alias("where")).get_column("where")
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0].rstrip(".")
        raise InvalidInput(f"The filter {where!r} can't be applied: {reason}.") from None
    if mask.dtype != pl.Boolean:
        raise InvalidInput(f"The filter {where!r} must be true or false for a row, like x > 0.")
    return mask.fill_null(False)


def _refuse_queries(where: str) -> None:
    if where.count("(") > _MOST_BRACKETS:
        raise InvalidInput(f"A filter can hold at most {_MOST_BRACKETS} brackets.")
    position = 0
    while position < len(where):
        token = _TOKEN.match(where, position)
        if token is None:
            raise InvalidInput(
                f"The filter can't be read from {where[position : position + 20]!r}; put words in "
                "single quotes and unusual column names in double quotes, with a space before each."
            )
        position = token.end()
        word = (token["word"] or "").lower()
        if word in _QUERY_WORDS:
            raise InvalidInput(
                f"A filter is one expression and can't hold a query; if {token['word']} is a "
                "column, put it in double quotes."
            )
        if token["call"] and word not in _OPERATORS | _FUNCTIONS:
            known = listed(sorted(_FUNCTIONS), most=len(_FUNCTIONS))
            raise InvalidInput(f"A filter can't call {word!r}; its functions are {known}.")
