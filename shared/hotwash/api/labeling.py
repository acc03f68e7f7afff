"""Labeling from Python."""

from collections.abc import Iterable, Sequence
from typing import Any

from hotwash.api.predictions import model_matrix
from hotwash.methods.labeling.labeler import PoolLabeler
from hotwash.schemas.arrays import Array
from hotwash.schemas.base import Label, validated
from hotwash.schemas.labeling import LabelMethod, PoolParams
from hotwash.tables.reading import TableSource, load_table
from hotwash.tables.selection import select


class Labeler:
    """Asks about the runs whose labels teach the most, and labels the rest."""

    def __init__(
        self,
        pool: TableSource,
        method: LabelMethod = "default",
        seed: int = 0,
        classes: Sequence[Label] | None = None,
        **options: Any,
    ) -> None:
        params = validated(PoolParams, {"method": method, "seed": seed, **options})
        self._labeler = PoolLabeler(select(load_table(pool), params), params, classes)

    def ask(self, count: int = 1) -> list[int]:
        return self._labeler.ask(count)

    def tell(self, rows: Iterable[int], labels: Iterable[Label]) -> None:
        self._labeler.tell(rows, labels)

    def predict(self, runs: TableSource) -> Array:
        model = self._labeler.freeze()
        return model.outputs(model_matrix(model, load_table(runs).frame))["label"]
