"""A regression model that XGBoost trained elsewhere, as a threat model with the same scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from hotwash.analyses.threat.assembly import background
from hotwash.analyses.threat.calibration import blank_changes, calibrate
from hotwash.analyses.threat.model import Threat
from hotwash.analyses.threat.predictor.blend import Blend
from hotwash.analyses.threat.predictor.link import EXPONENTIAL, LOGISTIC, STRAIGHT, Link
from hotwash.analyses.threat.predictor.spread import Spread
from hotwash.errors import InvalidInput, UnknownColumn, listed
from hotwash.learning.trees.predictor import MOST_WORDS, Trees
from hotwash.schemas.arrays import Array, FloatArray
from hotwash.schemas.features import Feature

SHAPES = {
    "reg:squarederror": STRAIGHT,
    "reg:absoluteerror": STRAIGHT,
    "reg:pseudohubererror": STRAIGHT,
    "reg:quantileerror": STRAIGHT,
    "reg:squaredlogerror": STRAIGHT,
    "reg:logistic": LOGISTIC,
    "reg:gamma": EXPONENTIAL,
    "reg:tweedie": EXPONENTIAL,
    "count:poisson": EXPONENTIAL,
}


def from_learner(
    learner: Mapping[str, Any],
    names: Sequence[str],
    words: Mapping[str, Sequence[str]],
    target: str,
) -> Threat:
    """`learner` is a booster's description, and `words` gives categories' words in code order."""
    _refuse_what_cannot_be_served(learner)
    shape = SHAPES[learner["objective"]["name"]]
    base = float(learner["learner_model_param"]["base_score"].strip("[]"))
    if shape != STRAIGHT:
        base = np.log(base if shape == EXPONENTIAL else base / (1 - base))
    booster = learner["gradient_booster"]
    model = booster.get("gbtree", booster)["model"]
    trees = _read_trees(model["trees"], base)
    if trees.words.max(initial=0) >= MOST_WORDS:
        raise InvalidInput(f"Hotwash can't serve a category with more than {MOST_WORDS} words.")
    # Newer releases of XGBoost keep dropout's weights beside the trees.
    if weights := booster.get("weight_drop") or model.get("weight_drop"):
        sizes = np.diff(trees.roots, append=len(trees.left))
        leaves = trees.value * np.repeat(weights, sizes).astype(np.float32)
        trees = replace(trees, value=np.where(trees.left < 0, leaves, trees.value))
    trees = Trees.restore(trees.arrays(), len(names))

    for name in words:
        if name not in names:
            raise UnknownColumn(name, names)
    stored = model.get("cats", {}).get("enc") or [{"values": []}] * len(names)
    features = [_feature(n, each, words.get(n)) for n, each in zip(names, stored, strict=True)]
    columns = [_typical_values(trees, index, feature) for index, feature in enumerate(features)]
    blend, spread = Blend(features, trees), Spread.unknown(len(names))
    return Threat(features, [target], None, blend, Link(shape), spread, background(columns, names))


def calibrated(model: Threat, matrix: FloatArray, truth: FloatArray) -> Threat:
    """The imported model with intervals, from rated rows that it was not trained on."""
    errors, changes = model.scores(matrix) - truth, blank_changes(model, matrix)
    spread = calibrate(matrix, errors, np.arange(len(truth)), changes)
    rows = background(matrix.T, [feature.name for feature in model.features])
    return replace(model, spread=spread, background=rows)


def _refuse_what_cannot_be_served(learner: Mapping[str, Any]) -> None:
    objective, outputs = learner["objective"]["name"], learner["learner_model_param"]["num_target"]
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


def _read_trees(trees: Sequence[Mapping[str, Any]], base: float) -> Trees:
    """Trees in XGBoost's JSON layout, where `split_conditions` also holds the leaves' values."""
    sizes = np.array([len(tree["left_children"]) for tree in trees], dtype=np.int32)
    roots = np.cumsum(sizes, dtype=np.int32) - sizes

    def gather(key: str, dtype: type = np.int32) -> Array:
        return np.array([value for tree in trees for value in tree[key]], dtype=dtype)

    def children(key: str) -> Array:
        local = gather(key)
        return np.where(local < 0, local, local + np.repeat(roots, sizes))

    word_counts = np.zeros(sizes.sum(), dtype=np.int32)
    for root, tree in zip(roots, trees, strict=True):
        if tree["categories_nodes"]:
            word_counts[root + np.array(tree["categories_nodes"])] = tree["categories_sizes"]
    return Trees(
        base=np.array([base], dtype=np.float32),
        roots=roots,
        left=children("left_children"),
        right=children("right_children"),
        feature=gather("split_indices"),
        value=gather("split_conditions", np.float32),
        blank_right=gather("default_left") == 0,
        word_counts=word_counts,
        words=gather("categories"),
    )


def _feature(name: str, stored: Mapping[str, Any], given: Sequence[str] | None) -> Feature:
    """A category whose words nobody recorded takes its codes as numbers, as XGBoost does."""
    words = [str(word) for word in (stored["values"] if given is None else given)]
    if given is None and "offsets" in stored:
        # XGBoost counts characters where it should count bytes, and so cuts other scripts short.
        if not all(0 <= byte < 128 for byte in stored["values"]):
            raise InvalidInput(
                f"XGBoost does not keep non-ASCII words, such as those of {name!r}, intact; pass "
                f"them in the order of their codes, as words={{{name!r}: [...]}}."
            )
        text = bytes(stored["values"]).decode()
        words = [text[start:end] for start, end in pairwise(stored["offsets"])]
    if not all(word.strip() for word in words):
        raise InvalidInput(
            f"Column {name!r} has an empty word, which Hotwash takes for a blank; give it a name "
            f"among all the words in the order of their codes, as words={{{name!r}: [...]}}."
        )
    feature = Feature(name=name, type="category" if words else "number", words=words)
    if len(set(feature.codes().values())) < len(words):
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
    cuts = trees.value[splits]
    return np.append(cuts, np.nextafter(cuts, -np.inf)).astype(np.float64)
