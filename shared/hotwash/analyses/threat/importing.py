"""A regression model that XGBoost trained elsewhere, as a threat model with the same scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from os import PathLike
from typing import Any

import numpy as np
import xgboost
from scipy.special import logit

from hotwash.analyses.threat.fitting.calibration import blank_changes, calibrate
from hotwash.analyses.threat.model import Threat
from hotwash.analyses.threat.predictor.blend import Blend
from hotwash.analyses.threat.predictor.link import EXPONENTIAL, IDENTITY, LOGISTIC, Link
from hotwash.analyses.threat.predictor.shapley import background_rows
from hotwash.analyses.threat.predictor.spread import Spread
from hotwash.atomic_write import user_path
from hotwash.errors import InvalidInput, UnknownColumn, listed
from hotwash.learning.boosting import describe, to_trees
from hotwash.learning.trees.predictor import MOST_WORDS, Trees
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.features import Feature

# The inverse link of each objective that can be served.
SHAPES = {
    "reg:squarederror": IDENTITY,
    "reg:absoluteerror": IDENTITY,
    "reg:pseudohubererror": IDENTITY,
    "reg:quantileerror": IDENTITY,
    "reg:squaredlogerror": IDENTITY,
    "reg:logistic": LOGISTIC,
    "reg:gamma": EXPONENTIAL,
    "reg:tweedie": EXPONENTIAL,
    "count:poisson": EXPONENTIAL,
}


def learner_of(source: Any) -> dict[str, Any]:
    """The description of `source`, which is a model file, a `Booster` or an `XGBRegressor`."""
    return describe(_booster_of(source))


def from_learner(
    learner: Mapping[str, Any],
    names: Sequence[str],
    categories: Mapping[str, Sequence[str]],
    target: str,
) -> Threat:
    """A threat model without intervals.

    Args:
        learner: A booster's description.
        names: Its columns' names.
        categories: For any column, its categories in the order of their codes.
        target: The name of what it predicts.
    """
    _refuse_what_cannot_be_served(learner)
    shape = SHAPES[learner["objective"]["name"]]
    booster = learner["gradient_booster"]
    model = booster.get("gbtree", booster)["model"]
    trees = to_trees(model["trees"], _base_margin(learner, shape))
    if trees.words.max(initial=0) >= MOST_WORDS:
        raise InvalidInput(f"Hotwash can't serve a category with more than {MOST_WORDS} words.")
    # Newer releases of XGBoost keep dropout's weights beside the trees.
    if weights := booster.get("weight_drop") or model.get("weight_drop"):
        sizes = np.diff(trees.roots, append=len(trees.left))
        leaves = trees.value * np.repeat(weights, sizes).astype(np.float32)
        trees = replace(trees, value=np.where(trees.left < 0, leaves, trees.value))
    # The file came from outside, so its trees get the checks of any model file's.
    trees = Trees.restore(trees.arrays(), len(names))

    for name in categories:
        if name not in names:
            raise UnknownColumn(name, names)
    stored = model.get("cats", {}).get("enc") or [{"values": []}] * len(names)
    features = [
        _feature(name, encoding, categories.get(name))
        for name, encoding in zip(names, stored, strict=True)
    ]
    columns = [_typical_values(trees, index, feature) for index, feature in enumerate(features)]
    return Threat(
        features=features,
        targets=[target],
        coding=None,
        blend=Blend(features, trees),
        link=Link(shape),
        spread=Spread.unknown(len(names)),
        background=background_rows(columns, names),
    )


def calibrated(model: Threat, matrix: FloatArray, truth: FloatArray) -> Threat:
    """The imported `model` with intervals, from a `matrix` of rows new to it and their `truth`."""
    errors = model.scores(matrix) - truth
    spread = calibrate(matrix, errors, np.arange(len(truth)), blank_changes(model, matrix))
    background = background_rows(matrix.T, [feature.name for feature in model.features])
    return replace(model, spread=spread, background=background)


def _booster_of(source: Any) -> xgboost.Booster:
    """The trees that the source's own `predict` would use."""
    stops_early = False
    try:
        if isinstance(source, xgboost.XGBModel):
            if not np.isnan(source.missing):
                raise InvalidInput(
                    f"Hotwash can't serve missing={source.missing}; train with NaN for a blank."
                )
            source = source.get_booster()
            stops_early = True
        elif isinstance(source, str | PathLike):
            if not (path := user_path(source)).is_file():
                raise InvalidInput(f"There is no model file {str(source)!r}.")
            source = xgboost.Booster(model_file=path.absolute())
            stops_early = source.attr("scikit_learn") is not None
        elif not isinstance(source, xgboost.Booster):
            raise InvalidInput("Give from_xgboost a model file, a Booster or an XGBRegressor.")
        # This raises if the booster was never trained.
        source.num_features()
    except InvalidInput:
        raise
    except ValueError:
        raise InvalidInput(
            "This is not a trained XGBoost model; save one with save_model, as .json or .ubj."
        ) from None
    best = source.attr("best_iteration")
    return source[: int(best) + 1] if stops_early and best else source


def _refuse_what_cannot_be_served(learner: Mapping[str, Any]) -> None:
    objective = learner["objective"]["name"]
    outputs = learner["learner_model_param"]["num_target"]
    if learner["gradient_booster"]["name"] == "gblinear":
        raise InvalidInput("Hotwash can't serve the booster 'gblinear'; train with 'gbtree'.")
    if objective not in SHAPES:
        raise InvalidInput(
            f"Hotwash can't serve the objective {objective!r}; train a regression model with one "
            f"of {listed(SHAPES, most=len(SHAPES))}."
        )
    if int(outputs) > 1:
        raise InvalidInput(
            f"Hotwash can't serve a multi-target model, and this one has {outputs} outputs; train "
            "one model for each target or quantile."
        )


def _base_margin(learner: Mapping[str, Any], shape: int) -> float:
    """XGBoost stores its intercept as a score, and the trees add to it before the inverse link."""
    base_score = float(learner["learner_model_param"]["base_score"].strip("[]"))
    if shape == EXPONENTIAL:
        return np.log(base_score)
    return logit(base_score) if shape == LOGISTIC else base_score


def _feature(name: str, stored: Mapping[str, Any], given: Sequence[str] | None) -> Feature:
    """A column whose categories nobody recorded takes its codes as numbers, as XGBoost does."""
    categories = [str(each) for each in (stored["values"] if given is None else given)]
    if given is None and "offsets" in stored:
        # XGBoost counts characters where it should count bytes, and so cuts other scripts short.
        if not all(0 <= byte < 128 for byte in stored["values"]):
            raise InvalidInput(
                f"XGBoost does not keep non-ASCII words, such as those of {name!r}, intact; pass "
                f"them in the order of their codes, as words={{{name!r}: [...]}}."
            )
        text = bytes(stored["values"]).decode()
        categories = [text[start:end] for start, end in pairwise(stored["offsets"])]
    if not all(category.strip() for category in categories):
        raise InvalidInput(
            f"Column {name!r} has an empty word, which Hotwash takes for a blank; give it a name "
            f"among all the words in the order of their codes, as words={{{name!r}: [...]}}."
        )
    feature = Feature(name=name, type="category" if categories else "number", words=categories)
    if len(set(feature.codes().values())) < len(categories):
        raise InvalidInput(
            f"Column {name!r} has words that differ only in case or spacing, which Hotwash takes "
            "for one word; merge them and train again."
        )
    return feature


def _typical_values(trees: Trees, index: int, feature: Feature) -> FloatArray:
    """The file holds no rows, but its splits lie where the rows were."""
    if feature.words:
        return np.arange(len(feature.words), dtype=np.float64)
    splits = (trees.left >= 0) & (trees.feature == index)
    codes = trees.words[np.repeat(splits, trees.word_counts)]
    if len(codes):
        return np.arange(codes.max() + 1, dtype=np.float64)
    thresholds = trees.value[splits]
    return np.append(thresholds, np.nextafter(thresholds, -np.inf)).astype(np.float64)
