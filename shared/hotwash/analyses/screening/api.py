"""`hotwash.screen`, and the surrogate that it saves."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal

import numpy as np

from hotwash.analyses.screening.model import Surrogate
from hotwash.api.analyses import analyse
from hotwash.api.estimator import Estimator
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

        report = hotwash.screen("runs.csv", ["losses", "delay"], out="surrogate.hw")
        report.selected

    Args:
        runs: A table or a file with a row for each run, or for each step of each run.
        targets: The results to explain: numbers, or yes/no.
        method: `default` selects the factors that the runs confirm. `paper` is the published
            method, which keeps the top of a ranking.
        groups: For a target, the factors that experts expect to drive it. They are tried first.
        pinned: Factors to select whatever the runs say.
        top_k: Select this many factors from the top of the ranking, and the pinned ones besides.
        device: Where the networks train. `auto` takes a CUDA GPU if one works.
        seed: The seed of every random choice.
        out: A file in which to save the surrogate, for `hotwash.load`.
        **options: The other fields of `ScreenParams`: `folds`; the paper's `epochs` and
            `residual_rounds`; the filter `where`; and roles, such as `scenario` and `ignore`.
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
    """Predicts a simulation's targets from its factors. `hotwash.load` opens one."""

    @property
    def targets(self) -> list[str]:
        """The targets' names, in the order of `predict`'s columns."""
        return self._model().targets

    def predict(self, X: Any) -> FloatArray:
        """One value for each row, or one column for each of `targets` when there are several.

        For a yes/no target, the value is a probability.

        Args:
            X: A table that has the factors' columns.
        """
        outputs = self._model().outputs(self._matrix(X))
        if len(self.targets) == 1:
            return outputs["score"]
        return np.column_stack([outputs[f"prediction_{name}"] for name in self.targets])
