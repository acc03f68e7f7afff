"""Calls on datasets."""

import io
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

from hotwash.client.connection import Connection, json_body, once, route
from hotwash.errors import InvalidInput
from hotwash.schemas.base import validated
from hotwash.schemas.datasets import (
    Batch,
    Change,
    Changed,
    Dataset,
    DatasetSummary,
    Declaration,
    PushOptions,
    Receipt,
    short_key,
)
from hotwash.tables.files import file_bytes

if TYPE_CHECKING:
    import polars as pl

_PARQUET = "application/vnd.apache.parquet"


class DatasetCalls(Connection):
    def push(
        self,
        dataset: str,
        runs: "Iterable[Mapping[str, Any]] | str | PathLike[str] | pl.DataFrame | Any",
        *,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Receipt:
        """Add dicts, a polars or pandas DataFrame, or a file. A retry never adds them twice.

        The options are `replace`, those of `read_table`, and a `key`, `roles` and `units` as
        `declare` takes them. A push that is refused stores nothing and declares nothing.
        """
        query = validated(PushOptions, options).model_dump(exclude_defaults=True)
        for field, given in query.items():
            if isinstance(given, dict):
                query[field] = [f"{name}={value}" for name, value in given.items()]
        body, media_type = _body(runs)
        headers = {"Content-Type": media_type, **once(idempotency_key)}
        path = route("datasets", dataset, "runs")
        return self._call(Receipt, "POST", path, params=query, content=body, headers=headers)

    def declare(self, dataset: str, **declaration: Any) -> Dataset:
        """Set `types`, `roles` or `units` by column, the `key`, or `allow_new_columns`.

        The key is one column's name, or a list such as `["run", "step"]`.
        """
        body = validated(Declaration, declaration).model_dump(exclude_unset=True)
        if "key" in body:
            body["key"] = short_key(body["key"])
        return self._call(Dataset, "PUT", route("datasets", dataset), json=body)

    def datasets(self) -> list[DatasetSummary]:
        return self._call(list[DatasetSummary], "GET", route("datasets"))

    def dataset(self, name: str) -> Dataset:
        return self._call(Dataset, "GET", route("datasets", name))

    def runs(
        self, dataset: str, where: str | None = None, row_column: str | None = None
    ) -> "pl.DataFrame":
        """The runs in use, in order. `row_column` names a first column for each one's `row`."""
        import polars as pl

        query = {"where": where, "row_column": row_column}
        response = self.request(
            "GET",
            route("datasets", dataset, "runs"),
            params={name: value for name, value in query.items() if value},
            headers={"Accept": _PARQUET},
        )
        return pl.read_parquet(io.BytesIO(response.content))

    def batches(self, dataset: str, before: int | None = None, limit: int = 100) -> list[Batch]:
        """The pushes, newest first."""
        query = {"limit": limit} | ({} if before is None else {"before": before})
        return self._call(list[Batch], "GET", route("datasets", dataset, "batches"), params=query)

    def withdraw(self, dataset: str, batch: int | None = None, row: int | None = None) -> Changed:
        """Take one push, or one run, out of every later analysis."""
        return self._change(dataset, batch, row, "withdraw")

    def restore(self, dataset: str, batch: int | None = None, row: int | None = None) -> Changed:
        return self._change(dataset, batch, row, "restore")

    def delete_dataset(self, name: str) -> None:
        self.request("DELETE", route("datasets", name))

    def _change(self, dataset: str, batch: int | None, row: int | None, change: Change) -> Changed:
        if (batch is None) == (row is None):
            raise InvalidInput(f"Name either a batch or a row to {change}.")
        what = ("runs", row) if batch is None else ("batches", batch)
        return self._call(Changed, "POST", route("datasets", dataset, *what, change))


def _body(runs: Any) -> tuple[bytes, str]:
    if isinstance(runs, str | PathLike):
        return file_bytes(runs), "application/octet-stream"
    if hasattr(runs, "columns"):
        from hotwash.tables.formats.frames import to_polars
        from hotwash.tables.writing import table_bytes

        return table_bytes(to_polars(runs), "parquet"), _PARQUET
    if not isinstance(runs, Iterable):
        raise InvalidInput("Give the runs as a list of dicts, a DataFrame or a file's path.")
    records = [runs] if isinstance(runs, Mapping) else list(runs)
    return json_body(records), "application/json"
