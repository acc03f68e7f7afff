"""A model that XGBoost trained, from a file or an object. Nothing else imports XGBoost."""

import json
from os import PathLike
from typing import Any

import numpy as np
import xgboost

from hotwash.atomic_write import user_path
from hotwash.errors import InvalidInput


def learner_of(source: Any) -> dict[str, Any]:
    """The booster's own description of itself."""
    return json.loads(_booster_of(source).save_raw("json"))["learner"]


def _booster_of(source: Any) -> xgboost.Booster:
    """The trees that the source's own `predict` would use."""
    stops_early = False
    try:
        if isinstance(source, xgboost.XGBModel):
            if not np.isnan(source.missing):
                raise InvalidInput(
                    f"Hotwash can't serve missing={source.missing}; train with NaN for a blank."
                )
            source, stops_early = source.get_booster(), True
        elif isinstance(source, str | PathLike):
            if not (path := user_path(source)).is_file():
                raise InvalidInput(f"There is no model file {str(source)!r}.")
            source = xgboost.Booster(model_file=path.absolute())
            stops_early = source.attr("scikit_learn") is not None
        elif not isinstance(source, xgboost.Booster):
            raise InvalidInput("Give from_xgboost a model file, a Booster or an XGBRegressor.")
        source.num_features()
    except InvalidInput:
        raise
    except ValueError:
        raise InvalidInput(
            "This is not a trained XGBoost model; save one with save_model, as .json or .ubj."
        ) from None
    best = source.attr("best_iteration")
    return source[: int(best) + 1] if stops_early and best else source
