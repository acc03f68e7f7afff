"""A scikit-learn regressor that scores threats, with intervals and explanations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from sklearn.base import RegressorMixin

from hotwash.analyses.threat.importing import calibrated, from_learner
from hotwash.analyses.threat.methods import fit
from hotwash.analyses.threat.model import Threat
from hotwash.analyses.threat.problem import Problem
from hotwash.api.estimator import Estimator, array_names, with_target
from hotwash.api.predictions import model_matrix, rated_rows
from hotwash.errors import InvalidInput
from hotwash.progress import silent
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.threat import TrainParams, TrainReport
from hotwash.tables.outputs import unused_name
from hotwash.tables.selection import Selection
from hotwash.tables.targets import check_target

_LEAST_CALIBRATION_ROWS = 10


class ThreatModel(RegressorMixin, Estimator[Threat]):
    """Learns a score from rated rows of any table. The parameters are those of `hotwash train`.

    `weights` maps attributes to prior weights, and `monotone` maps them to "increasing" or
    "decreasing".
    """

    def __init__(
        self,
        method: Literal["default", "paper"] = "default",
        *,
        weights: Mapping[str, float] | None = None,
        monotone: Mapping[str, Literal["increasing", "decreasing", 1, -1]] | None = None,
        profile: Literal["auto", "air-track", "none"] = "auto",
        coverage: float = 0.9,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.weights = weights
        self.monotone = monotone
        self.profile = profile
        self.coverage = coverage
        self.seed = seed

    def fit(self, X: Any, y: Any, **options: Any) -> Self:
        """Learn the scores. `y` may name a column, and `options` may give roles and `where`."""
        selection, params = self._select(X, y, TrainParams, **options)
        model, _ = fit(Problem.of(selection, params), silent)
        return self._adopt(model, selection)

    def fit_report(self, X: Any, y: Any, **options: Any) -> TrainReport:
        """Fit, and also cross-validate beside the other method and a random forest."""
        from hotwash.analyses.threat.analysis import train

        selection, params = self._select(X, y, TrainParams, **options)
        result = train(selection, params, silent)
        assert isinstance(result.model, Threat)
        self._adopt(result.model, selection)
        return result.report

    def predict(self, X: Any) -> FloatArray:
        matrix = self._matrix(X)
        return self.model_.scores(matrix)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R². `y` may name a column, and then rows in which it is blank are left out."""
        return float(super().score(*self._answered(X, y, sample_weight, "number")))

    def predict_interval(self, X: Any, coverage: float | None = None) -> FloatArray:
        """Each row's low and high end. A blank attribute widens its row's interval."""
        model = self._model()
        if not model.spread.known:
            raise InvalidInput(
                "A model from XGBoost has no intervals yet; call calibrate with rated rows that it "
                "was not trained on."
            )
        return model.intervals(self._matrix(X), model.coverage if coverage is None else coverage)

    def explain(self, X: Any) -> pl.DataFrame:
        """Each attribute's contribution, and then `base`. Each row adds up to its score."""
        model = self._model()
        base, contributions = model.explain(self._matrix(X))
        names = [feature.name for feature in model.features]
        columns = dict(zip(names, contributions.T, strict=True))
        return pl.DataFrame(
            columns | {unused_name("base", names): np.full(len(contributions), base)}
        )

    @classmethod
    def from_xgboost(
        cls,
        source: Any,
        *,
        words: Mapping[str, Sequence[str]] | None = None,
        target: str = "threat",
    ) -> Self:
        """Serve a JSON or UBJSON model file, a `Booster` or an `XGBRegressor` with its own scores.

        `words` gives a category's words in the order of their codes, where the model lacks them.
        `target` is the column that `hotwash evaluate` compares the scores with.
        """
        from hotwash.analyses.threat.boosters import learner_of

        learner = learner_of(source)
        width = int(learner["learner_model_param"]["num_feature"])
        names = learner["feature_names"] or array_names(width)
        return cls.from_model(from_learner(learner, names, words or {}, target))

    def calibrate(self, X: Any, y: Any) -> Self:
        """Give a model from XGBoost its intervals, from rated rows that it was not trained on.

        If `y` has a name, that becomes the column that `hotwash evaluate` compares the scores with.
        """
        model = self._model()
        if model.coding is not None:
            raise InvalidInput("This model has its intervals already; fit it again for new rows.")
        table, target = with_target(self._table(X), y)
        check_target(table, target, "number")
        frame = rated_rows(table, target)
        if frame.height < _LEAST_CALIBRATION_ROWS:
            raise InvalidInput(f"Intervals need at least {_LEAST_CALIBRATION_ROWS} rated rows.")
        truth = frame.get_column(target).cast(pl.Float64).to_numpy()
        model = calibrated(model, model_matrix(model, frame), truth)
        named = isinstance(y, str) or getattr(y, "name", None) == target
        return self._adopt(replace(model, targets=[target]) if named else model)

    def _adopt(self, model: Threat, selection: Selection | None = None) -> Self:
        # XGBoost compares infinity like any other number, and its scores are promised.
        self._takes_infinity = model.coding is None
        return super()._adopt(model, selection)
