"""Any model applied to a table, and its error on rows whose answers are known."""

import numpy as np
import polars as pl

from hotwash.errors import InvalidInput, listed
from hotwash.models.model import Model
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.features import UNSEEN
from hotwash.tables.matrix import to_matrix


def model_matrix(model: Model, frame: pl.DataFrame) -> FloatArray:
    """The model's matrix for a table. A word that the model can't place is refused by name."""
    matrix = to_matrix(frame, model.features)
    for index, feature in enumerate(model.features):
        if feature.type == "category" and not model.takes_unseen_words:
            for row in np.flatnonzero(matrix[:, index] == UNSEEN)[:1]:
                raise InvalidInput(
                    f"Column {feature.name!r} has the unknown word "
                    f"{frame[int(row), feature.name]!r} in row {row}; leave it blank or use one "
                    f"of {listed(feature.words)}."
                )
    return matrix
