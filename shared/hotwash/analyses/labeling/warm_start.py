"""An earlier model's labeled runs, as a start for a new pool."""

from collections.abc import Collection, Sequence

import numpy as np

from hotwash.analyses.labeling.model import LabelingModel
from hotwash.errors import InvalidInput, listed
from hotwash.learning.model import Model
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.base import Label
from hotwash.schemas.features import UNSEEN, Feature, fold_word


def earlier_examples(
    model: Model | None, features: Sequence[Feature], columns: Collection[str]
) -> tuple[FloatArray, list[Label]]:
    """The model's runs as a matrix of the new features, blank where it lacks one, and labels.

    Args:
        model: The earlier model, if any.
        features: What the new labeler reads.
        columns: All that the new runs have. Those that are no features, such as settings that the
            earlier model read, show that the runs are of the same kind.
    """
    if model is None:
        return np.empty((0, len(features))), []
    if not isinstance(model, LabelingModel):
        raise InvalidInput(f"Labeling can start from a labeling model, not a {model.kind} model.")
    old_columns = {(old.name, old.type): column for column, old in enumerate(model.features)}
    shared = {
        column: old_columns[new.name, new.type]
        for column, new in enumerate(features)
        if (new.name, new.type) in old_columns
    }
    old_names = [old.name for old in model.features]
    unread = set(columns) - {feature.name for feature in features}
    missing = sorted(set(old_names) - {features[column].name for column in shared} - unread)
    # Runs that lack half of what the model read are most likely from another study.
    if 2 * len(missing) >= len(old_names):
        raise InvalidInput(f"The earlier model reads {listed(missing)}, which these runs lack.")
    if not shared:
        raise InvalidInput(
            f"The earlier model reads {listed(old_names)}, and none of those is an input here; "
            "name them with --outcome."
        )

    matrix = np.full((len(model.examples), len(features)), np.nan)
    for column, old_column in shared.items():
        values = model.examples[:, old_column]
        matrix[:, column] = _recoded(values, model.features[old_column], features[column])
    return matrix, [model.classes[code] for code in model.example_codes]


def _recoded(values: FloatArray, old: Feature, new: Feature) -> FloatArray:
    """Each category under the code that it has in the `new` feature. Numbers stay as they are."""
    if not old.words:
        return values
    recoded = np.where(np.isnan(values), np.nan, UNSEEN)
    new_codes = new.codes()
    for code, category in enumerate(old.words):
        recoded[values == code] = new_codes.get(fold_word(category), UNSEEN)
    return recoded
