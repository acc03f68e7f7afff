"""A scikit-learn regressor that scores threats, with intervals and explanations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from sklearn.base import RegressorMixin

from hotwash.analyses.threat.analysis import train
from hotwash.analyses.threat.fitting.training_set import TrainingSet
from hotwash.analyses.threat.importing import calibrated, from_learner, learner_of
from hotwash.analyses.threat.methods import fit
from hotwash.analyses.threat.model import Threat
from hotwash.api.estimator import Estimator, array_names, with_target
from hotwash.api.predictions import model_matrix, rated_rows
from hotwash.errors import InvalidInput
from hotwash.progress import silent
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.threat import TrainParams, TrainReport
from hotwash.tables.outputs import unused_name
from hotwash.tables.selection import Selection
from hotwash.tables.targets import check_target

# The largest of n errors holds a new one n times in n + 1, so 90% takes about ten rows.
_MIN_CALIBRATION_ROWS = 10


class ThreatModel(RegressorMixin, Estimator[Threat]):
    """Learns a score from rated rows of any table. The parameters are those of `hotwash train`.

        model = ThreatModel(monotone={"distance": "decreasing"}).fit("tracks.csv", "threat")
        model.predict(tracks)

    In every method, `X` is a table: a path, a DataFrame, dicts or an array. Its columns are matched
    by name. `y` is one number for each row, or the name of the column of `X` that holds them.

    Args:
        method: "default" stacks a Gaussian process and boosted trees. "paper" is the published
            method: XGBoost on a linear base.
        weights: Prior weights by attribute, from 0 to 100, where the others have 1. If the rows
            leave it open which attribute has an effect, the heavier gets it. At 0 it has none.
        monotone: By attribute, the only way that the score may go as it grows: "increasing" or 1,
            "decreasing" or -1.
        profile: Whether the table holds the paper's six air-track attributes. "auto" recognises
            them, "air-track" insists on them, and "none" treats them like any other columns.
        coverage: The share of true values that intervals should hold, from 0.5 to 0.99.
        seed: Seeds the folds and the sampling. The same rows and seed give the same model.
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
        """Learn `y` from `X`. `options` may give columns' roles, and `where` to filter the rows."""
        selection, params = self._select(X, y, TrainParams, **options)
        model, _ = fit(TrainingSet.of(selection, params), silent)
        return self._adopt(model, selection)

    def fit_report(self, X: Any, y: Any, **options: Any) -> TrainReport:
        """`fit`, with the same arguments, and compare with the other method and a random forest."""
        selection, params = self._select(X, y, TrainParams, **options)
        result = train(selection, params, silent)
        assert isinstance(result.model, Threat)
        self._adopt(result.model, selection)
        return result.report

    def predict(self, X: Any) -> FloatArray:
        """The score of each row of `X`."""
        matrix = self._matrix(X)
        return self.model_.scores(matrix)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of the scores.

        Args:
            X: The rows to score.
            y: Their true values. If it names a column, rows in which that is blank are left out.
            sample_weight: How much each row counts.
        """
        return float(super().score(*self._answered(X, y, sample_weight, "number")))

    def predict_interval(self, X: Any, coverage: float | None = None) -> FloatArray:
        """Each row's low and high end. A blank attribute widens its row's interval.

        Args:
            X: The rows to score.
            coverage: The share of true values to hold, if not the one that the model was given.
        """
        model = self._model()
        if not model.spread.known:
            raise InvalidInput(
                "A model from XGBoost has no intervals yet; call calibrate with rated rows that it "
                "was not trained on."
            )
        return model.intervals(self._matrix(X), model.coverage if coverage is None else coverage)

    def explain(self, X: Any) -> pl.DataFrame:
        """For each row of `X`, each attribute's contribution and `base`. They sum to its score."""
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
        """A model that XGBoost trained elsewhere, which gives the same scores here.

        Args:
            source: A JSON or UBJSON model file, a `Booster` or an `XGBRegressor`.
            words: For a categorical column whose categories the model lacks, their names in the
                order of their codes.
            target: The column that `hotwash evaluate` compares the scores with.
        """
        learner = learner_of(source)
        width = int(learner["learner_model_param"]["num_feature"])
        names = learner["feature_names"] or array_names(width)
        return cls.from_model(from_learner(learner, names, words or {}, target))

    def calibrate(self, X: Any, y: Any) -> Self:
        """Give a model from XGBoost its intervals, from rated rows that it was not trained on.

        Args:
            X: At least ten such rows.
            y: Their true values. If it has a name, that becomes the column that `hotwash evaluate`
                compares the scores with.
        """
        model = self._model()
        if model.coding is not None:
            raise InvalidInput("This model has its intervals already; fit it again for new rows.")
        table, target = with_target(self._table(X), y)
        check_target(table, target, "number")
        frame = rated_rows(table, target)
        if frame.height < _MIN_CALIBRATION_ROWS:
            raise InvalidInput(f"Intervals need at least {_MIN_CALIBRATION_ROWS} rated rows.")
        truth = frame.get_column(target).cast(pl.Float64).to_numpy()
        model = calibrated(model, model_matrix(model, frame), truth)
        named = isinstance(y, str) or getattr(y, "name", None) == target
        return self._adopt(replace(model, targets=[target]) if named else model)

    def _adopt(self, model: Threat, selection: Selection | None = None) -> Self:
        # XGBoost compares infinity like any other number, and its scores are promised.
        self._takes_infinity = model.coding is None
        return super()._adopt(model, selection)
