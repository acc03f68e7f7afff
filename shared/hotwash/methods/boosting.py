"""XGBoost trains on a feature matrix, and `Trees` serves the result."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xgboost

from hotwash.models.trees import Trees
from hotwash.schemas.arrays import Array, FloatArray
from hotwash.schemas.features import Feature

# A thread pays for itself only when it has this many cells to itself.
_CELLS_PER_THREAD = 100_000


def to_dmatrix(
    matrix: FloatArray, features: Sequence[Feature], target: Array | None = None, **extras: Any
) -> xgboost.DMatrix:
    """The matrix as XGBoost takes it. `extras` go to `DMatrix`: `weight`, `base_margin`..."""
    kinds = ["c" if feature.type == "category" else "q" for feature in features]
    if "c" in kinds:
        matrix = np.where((np.array(kinds) == "c") & (matrix < 0), np.nan, matrix)
    return xgboost.DMatrix(
        matrix, target, feature_types=kinds, enable_categorical=True, nthread=1, **extras
    )


def new_booster(
    data: xgboost.DMatrix, settings: Mapping[str, Any], watched: Sequence[xgboost.DMatrix] = ()
) -> xgboost.Booster:
    """A booster with no trees yet. It keeps its predictions for `watched` up to date."""
    threads = {"nthread": 1} if data.num_row() * data.num_col() < 2 * _CELLS_PER_THREAD else {}
    return xgboost.Booster({"verbosity": 0, **threads, **settings}, [data, *watched])


def boost(data: xgboost.DMatrix, rounds: int, **settings: Any) -> xgboost.Booster:
    """Fit `rounds` rounds, with XGBoost's own names for the settings."""
    booster = new_booster(data, settings)
    for index in range(rounds):
        booster.update(data, index)
    return booster


def learner_of(booster: xgboost.Booster) -> dict[str, Any]:
    """The booster's own description of itself."""
    return json.loads(booster.save_raw("json"))["learner"]


def base_score(learner: Mapping[str, Any]) -> float:
    return float(learner["learner_model_param"]["base_score"].strip("[]"))


def to_trees(booster: xgboost.Booster) -> Trees:
    """A regression booster's trees. If it was given a base margin, set its `base_score` to 0."""
    learner = learner_of(booster)
    return read_trees(learner["gradient_booster"]["model"]["trees"], base_score(learner))


def read_trees(trees: Sequence[Mapping[str, Any]], base: float) -> Trees:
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
