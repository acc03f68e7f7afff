"""Factor screening, and the surrogate that it fits."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal

import numpy as np

from hotwash.api.analyses import analyse
from hotwash.api.estimator import Estimator
from hotwash.models.surrogate import Surrogate
from hotwash.schemas.analysis import Device
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.screening import ScreenReport
from hotwash.tables.reading import TableSource


def screen(
    runs: TableSource,
    targets: str | Sequence[str],
    *,
    method: Literal["default", "paper"] = "default",
    groups: Mapping[str, Sequence[str]] | None = None,
    pinned: str | Sequence[str] = (),
    top_k: int | None = None,
    device: Device = "auto",
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    **options: Any,
) -> ScreenReport:
    """Rank the factors of `runs`, and select those that move `targets`.

    `out` saves the surrogate. `options` are the other fields of `ScreenParams`, such as `where`,
    `scenario` and `folds`.
    """
    options |= {
        "targets": targets,
        "method": method,
        "groups": groups or {},
        "pinned": pinned,
        "top_k": top_k,
        "device": device,
        "seed": seed,
    }
    return analyse("screen", runs, options, out).report


class SurrogateModel(Estimator[Surrogate]):
    """A screening's model of the simulation, as `hotwash.load` opens it."""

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
