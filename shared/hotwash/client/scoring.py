"""Calls on the scorer."""

from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from hotwash.client.connection import Connection, route
from hotwash.errors import InvalidInput
from hotwash.schemas.scoring import Scores, ServedModel


class ScoringCalls(Connection):
    def score(
        self,
        name: str,
        rows: Iterable[Mapping[str, Any]] | Any,
        explain: bool = False,
        version: int | None = None,
    ) -> Scores:
        """Score dicts, or a polars or pandas DataFrame, with the live version or a given one.

        A row that can't be scored has an `error`, and the others are scored all the same.
        """
        options = {"explain": explain, "version": version}
        return self._call(
            Scores,
            "POST",
            route("models", name, "score"),
            scorer=True,
            params={key: value for key, value in options.items() if value not in (None, False)},
            headers={"Content-Type": "application/json"},
            content=_body(rows),
        )

    def served_model(self, name: str, version: int | None = None) -> ServedModel:
        """The fields, words and ranges that a model takes."""
        params = {} if version is None else {"version": version}
        return self._call(ServedModel, "GET", route("models", name), scorer=True, params=params)


def _body(rows: Any) -> bytes:
    if hasattr(rows, "to_dicts"):
        rows = rows.to_dicts()
    elif hasattr(rows, "to_dict"):
        rows = rows.to_dict("records")
    if isinstance(rows, str | Mapping) or not isinstance(rows, Iterable):
        raise InvalidInput("Give the rows as a list of dicts, or as a DataFrame.")
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    return orjson.dumps({"rows": list(rows)}, default=str, option=options)
