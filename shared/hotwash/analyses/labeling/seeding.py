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
    """The model's runs as a matrix of these features, blank where it lacks one, and labels.

    `columns` are all that the new runs have. Those that are no features, such as settings that the
    earlier model read, show that the runs are of the same kind.
    """
    if model is None:
        return np.empty((0, len(features))), []
    if not isinstance(model, LabelingModel):
        raise InvalidInput(f"Labeling can start from a labeling model, not a {model.kind} model.")
    known = {(f.name, f.type): (f, model.examples[:, i]) for i, f in enumerate(model.features)}
    shared = [i for i, f in enumerate(features) if (f.name, f.type) in known]
    unread = set(columns) - {feature.name for feature in features}
    missing = sorted({name for name, _ in known} - {features[i].name for i in shared} - unread)
    if 2 * len(missing) >= len(known):
        raise InvalidInput(f"The earlier model reads {listed(missing)}, which these runs lack.")
    if not shared:
        raise InvalidInput(
            f"The earlier model reads {listed([name for name, _ in known])}, and none of those is "
            "an input here; name them with --outcome."
        )
    matrix = np.full((len(model.examples), len(features)), np.nan)
    for index in shared:
        feature = features[index]
        old, values = known[feature.name, feature.type]
        matrix[:, index] = np.where(np.isnan(values), np.nan, UNSEEN) if old.words else values
        codes = feature.codes()
        for code, word in enumerate(old.words):
            matrix[values == code, index] = codes.get(fold_word(word), UNSEEN)
    return matrix, [model.classes[code] for code in model.example_codes]
