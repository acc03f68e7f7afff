"""The one XGBoost set-up: it trains boosted trees, and converts them to the `Trees` that we serve.

The algorithm is that of Chen and Guestrin, "XGBoost: A Scalable Tree Boosting System" (2016).

    settings = TreeSettings(max_depth=4, learning_rate=0.1, subsample=0.8)
    regression = BoostedRegression(matrix, target, settings, seed=0).grow(200)
    regression.trees()  # a `Trees`, which predicts without XGBoost
    regression.total_gain()  # one importance for each column

    classifier = BoostedClassifier(matrix, labels, settings, classes=3).grow(50)
    classifier.predict(other_rows)

A matrix has NaN for a blank, and a categorical column holds codes from 0. Each booster runs on one
thread and releases the GIL, so give folds or targets to `learning.threads.on_cores`. A seed then
gives the same trees on any number of cores.

XGBoost and `Trees` both compute in float32, which keeps seven digits. The target is centred and
scaled here for training. The intercept of a `Trees` is float32 too, so standardise a target such as
1e9 ± 1 first, and centre such a column.

Importing this module imports XGBoost and scikit-learn, which takes most of a second.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import xgboost

from hotwash.learning.trees.predictor import Trees
from hotwash.schemas.arrays import Array, FloatArray, IntArray

_FLOAT32_MAX = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class TreeSettings:
    """How each tree grows. The names and the defaults are XGBoost's, but for the last."""

    max_depth: int = 6
    """The most splits between a root and a leaf. 0 sets no limit."""
    learning_rate: float = 0.3
    """The factor by which each tree's leaves are shrunk."""
    subsample: float = 1.0
    """The share of rows that each tree learns from, drawn without replacement."""
    colsample_bynode: float = 1.0
    """The share of columns that each split chooses among."""
    reg_lambda: float = 1.0
    """The L2 penalty on leaf values. Under squared error it counts in rows."""
    min_child_weight: float = 1.0
    """The least sum of Hessians in a leaf. Under squared error it counts in rows."""
    max_bin: int = 256
    """The most histogram bins for a numeric column. On small tables, time grows with it."""
    max_cat_to_onehot: int = 9
    """A column with fewer categories is split one against the rest, and any other into two sets.

    Two sets can fit noise when each category has few rows, so it is above XGBoost's own 4.
    """


@dataclass(frozen=True)
class Columns:
    """What is known about a matrix's columns beforehand."""

    categorical: Sequence[int] = ()
    """The positions of the columns that hold category codes."""
    monotone: IntArray | None = None
    """For each column, 1 or -1 if the prediction may only rise or fall with it, and otherwise 0."""
    weights: FloatArray | None = None
    """For each column, its relative chance of being drawn when `colsample_bynode` is below 1."""


_ALL_NUMERIC = Columns()


class _Boosting:
    """An XGBoost booster with its training rows, which grows some rounds at a time."""

    def __init__(
        self,
        matrix: FloatArray,
        labels: Array,
        parameters: Mapping[str, Any],
        columns: Columns,
        sample_weights: FloatArray | None,
    ) -> None:
        self._matrix = _to_float32(matrix)
        self._categorical = {int(column) for column in columns.categorical}
        self._types = ["c" if at in self._categorical else "q" for at in range(matrix.shape[1])]
        self._training = self._dmatrix(
            self._matrix, label=labels, weight=sample_weights, feature_weights=columns.weights
        )
        parameters = {**parameters, "tree_method": "hist", "nthread": 1}
        if columns.monotone is not None and columns.monotone.any():
            parameters["monotone_constraints"] = tuple(columns.monotone.tolist())
        self._booster = xgboost.Booster(parameters, cache=[self._training])
        self.rounds = 0

    def grow(self, rounds: int) -> Self:
        """Boost for `rounds` more rounds."""
        for _ in range(rounds):
            self._booster.update(self._training, self.rounds)
            self.rounds += 1
        return self

    def total_gain(self) -> FloatArray:
        """Each column's importance: how far its splits lowered the loss. Only ratios count."""
        gains = self._booster.get_score(importance_type="total_gain")
        return np.array([gains.get(f"f{at}", 0.0) for at in range(len(self._types))])

    def _dmatrix(self, matrix: FloatArray, **metadata: Any) -> xgboost.DMatrix:
        types = self._types if self._categorical else None
        return xgboost.DMatrix(matrix, feature_types=types, nthread=1, **metadata)


class BoostedRegression(_Boosting):
    """Boosted trees on squared error, starting from the target's mean.

    XGBoost puts a threshold at the least training value that goes right, so all of the gap below it
    goes left. That biases a model of few rows. Here a threshold lies in the middle of its gap, as
    in CART, and the training rows keep their predictions.

    Args:
        matrix: The training rows.
        target: The number to learn for each row.
        settings: How each tree grows.
        seed: Seeds the sampling of rows and columns.
        columns: Which columns are categorical, monotone or favoured.
        validation: Rows for `predict_validation`, by which a caller can stop early.
    """

    def __init__(
        self,
        matrix: FloatArray,
        target: FloatArray,
        settings: TreeSettings,
        seed: int = 0,
        *,
        columns: Columns = _ALL_NUMERIC,
        validation: FloatArray | None = None,
    ) -> None:
        self._mean = float(target.mean())
        # XGBoost makes no split that gains less than 1e-6, whatever the target's unit.
        self._scale = float(np.abs(target - self._mean).max()) or 1.0
        parameters = _parameters(settings, seed, objective="reg:squarederror", base_score=0.0)
        super().__init__(matrix, (target - self._mean) / self._scale, parameters, columns, None)
        self._validation = None if validation is None else self._at_training_values(validation)

    def predict_validation(self) -> FloatArray:
        """What `trees` would predict for the validation rows. Only the new trees cost time."""
        assert self._validation is not None
        margins = self._booster.predict(self._validation, validate_features=False)
        return self._mean + self._scale * margins.astype(np.float64)

    def trees(self, rounds: int | None = None) -> Trees:
        """The trees of the first `rounds` rounds, or of all, with the intercept."""
        booster = self._booster if rounds in (None, self.rounds) else self._booster[:rounds]
        trees = to_trees(describe(booster)["gradient_booster"]["model"]["trees"])
        values = trees.value.copy()
        values[trees.left < 0] *= self._scale
        for column, distinct in self._distinct_values.items():
            splits = (trees.left >= 0) & (trees.feature == column)
            # A threshold outside the training values only parts blanks from numbers.
            thresholds = np.concatenate([[-_FLOAT32_MAX], _midpoints(distinct), [np.inf]])
            values[splits] = thresholds[distinct.searchsorted(values[splits])]
        return replace(trees, value=values, base=np.array([self._mean], np.float32))

    @cached_property
    def _distinct_values(self) -> dict[int, FloatArray]:
        """The sorted training values of each numeric column that has any."""
        return {
            column: np.unique(known)
            for column, values in enumerate(self._matrix.T)
            if column not in self._categorical and len(known := values[~np.isnan(values)])
        }

    def _at_training_values(self, matrix: FloatArray) -> xgboost.DMatrix:
        """Round each number to the nearest training value, so that XGBoost cuts at midpoints."""
        matrix = _to_float32(matrix)
        for column, distinct in self._distinct_values.items():
            values = matrix[:, column]
            nearest = distinct[_midpoints(distinct).searchsorted(values, side="right")]
            matrix[:, column] = np.where(np.isnan(values), np.nan, nearest)
        return self._dmatrix(matrix)


class BoostedClassifier(_Boosting):
    """Boosted trees on log loss, as XGBoost trains and serves them: a baseline for reports.

    Args:
        matrix: The training rows.
        labels: Each row's class, from 0.
        settings: How each tree grows.
        seed: Seeds the sampling of rows and columns.
        classes: How many classes there are. Some may have no row.
        columns: Which columns are categorical, monotone or favoured.
        sample_weights: How many rows each row counts for.
    """

    def __init__(
        self,
        matrix: FloatArray,
        labels: IntArray,
        settings: TreeSettings,
        seed: int = 0,
        *,
        classes: int,
        columns: Columns = _ALL_NUMERIC,
        sample_weights: FloatArray | None = None,
    ) -> None:
        # XGBoost's own first guess is the log odds, which is infinite for a class with no row.
        if classes > 2:
            loss = {"objective": "multi:softprob", "num_class": classes, "base_score": 0.0}
        else:
            loss = {"objective": "binary:logistic", "base_score": 0.5}
        parameters = _parameters(settings, seed, **loss)
        super().__init__(matrix, labels, parameters, columns, sample_weights)

    def predict(self, matrix: FloatArray) -> IntArray:
        """The likeliest class of each row of `matrix`."""
        rows = self._dmatrix(_to_float32(matrix))
        margins = self._booster.predict(rows, output_margin=True, strict_shape=True)
        if margins.shape[1] == 1:
            return (margins[:, 0] > 0).astype(np.int64)
        return margins.argmax(axis=1)


def describe(booster: xgboost.Booster) -> dict[str, Any]:
    """The `learner` object of a booster's JSON model file."""
    return json.loads(booster.save_raw("json"))["learner"]


def to_trees(trees: Sequence[Mapping[str, Any]], intercept: float = 0.0) -> Trees:
    """XGBoost's trees as flat arrays that predict the same margins.

    Args:
        trees: The `trees` of a JSON model file. Their `split_conditions` hold leaves' values too.
        intercept: The margin from which the sum starts.
    """
    sizes = np.array([len(tree["left_children"]) for tree in trees], dtype=np.int32)
    roots = np.cumsum(sizes, dtype=np.int32) - sizes

    def gather(key: str, dtype: type = np.int32) -> Array:
        return np.fromiter(chain.from_iterable(tree[key] for tree in trees), dtype)

    def children(key: str) -> Array:
        within_tree = gather(key)
        return np.where(within_tree < 0, within_tree, within_tree + np.repeat(roots, sizes))

    category_counts = np.zeros(sizes.sum(), dtype=np.int32)
    for root, tree in zip(roots, trees, strict=True):
        if tree["categories_nodes"]:
            category_counts[root + np.array(tree["categories_nodes"])] = tree["categories_sizes"]
    return Trees(
        base=np.array([intercept], dtype=np.float32),
        roots=roots,
        left=children("left_children"),
        right=children("right_children"),
        feature=gather("split_indices"),
        value=gather("split_conditions", np.float32),
        blank_right=gather("default_left") == 0,
        word_counts=category_counts,
        words=gather("categories"),
    )


def _parameters(settings: TreeSettings, seed: int, **loss: Any) -> dict[str, Any]:
    # A caller may derive a seed that is too large for XGBoost's integer.
    return asdict(settings) | loss | {"seed": int(seed) % 2**31}


def _to_float32(matrix: FloatArray) -> FloatArray:
    """A copy that XGBoost accepts. It refuses infinity, which a large float64 would become."""
    return matrix.clip(-_FLOAT32_MAX, _FLOAT32_MAX).astype(np.float32, order="C")


def _midpoints(distinct: FloatArray) -> FloatArray:
    """Between each two sorted values, a float32 above the lower and not above the higher."""
    lower = distinct[:-1]
    higher = distinct[1:]
    return np.maximum(lower / 2 + higher / 2, np.nextafter(lower, higher))
