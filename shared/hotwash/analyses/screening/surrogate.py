"""The surrogate that a screening fits, as `hotwash.load` opens it."""

from typing import Any

import numpy as np

from hotwash.analyses.screening.model import Surrogate
from hotwash.api.estimator import Estimator
from hotwash.schemas.arrays import FloatArray


class SurrogateModel(Estimator[Surrogate]):
    """Predicts a simulation's targets from its factors."""

    @property
    def targets(self) -> list[str]:
        return self._model().targets

    def predict(self, X: Any) -> FloatArray:
        """One value for each row, or one column for each of `targets` when there are several.

        For a yes/no target, the value is a chance.
        """
        outputs = self._model().outputs(self._matrix(X))
        if len(self.targets) == 1:
            return outputs["score"]
        return np.column_stack([outputs[f"prediction_{name}"] for name in self.targets])
