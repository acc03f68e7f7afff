"""The published method: improved gradient boosted decision trees.

Li Hanyu, Qin Ke, Li Jiazhi, Luo Wei and Zhao Kaimin, "A Target Threat Assessment Model Based on
Improved Gradient Boosted Decision Trees" (2017), doi:10.3969/j.issn.1672-9730.2017.10.006.

    Section  Step                                             Done by
    3.2      Code six attributes on nine levels               `nine_level_code`, `profile.AIR_TRACK`
    2.2 (1)  Start from weights that favour type and speed    `prior_weights`, `fitting.ridge`
    2.1      Boost regression trees on squared loss           `TREES`, `learning.boosting`
    2.2 (2)  Choose the number of trees by cross-validation   `fitting.boosted_trees`
    3.3      Compare MAE and R² with a random forest's        `comparison`
"""

from hotwash.analyses.threat.fitting.boosted_trees import BoostedTrees
from hotwash.analyses.threat.fitting.coded_rows import code_attributes
from hotwash.analyses.threat.fitting.stacking import Specification
from hotwash.analyses.threat.fitting.target_scale import fitted_link
from hotwash.analyses.threat.fitting.training_set import TrainingSet
from hotwash.analyses.threat.predictor.coding import NINE_LEVELS, Code
from hotwash.learning.boosting import TreeSettings
from hotwash.schemas.features import fold_word

# Section 2.2 (1) finds that these matter far more than the rest. The factor of 2 is ours.
FAVOURED = {"type": 2.0, "speed": 2.0}

TREES = BoostedTrees(
    # The paper's text names XGBoost and none of its settings, so these are ours. Every tree sees
    # all rows and columns. The bins hold nine levels exactly, and bound the time on other tables.
    TreeSettings(max_depth=4, learning_rate=0.1, max_bin=64),
    # Our reading of the initial weights of section 2.2 (1): a ridge regression as the base margin.
    linear_base=True,
    # Section 3.3 stops after 50 rounds in which the RMSE does not improve.
    patience=50,
    # Ten times the 100 trees at which the paper's own model stops.
    max_trees=1000,
)


def specify(data: TrainingSet) -> Specification:
    """The paper's coding and its one member, for the rows of `data`."""
    coded = code_attributes(data, nine_level_code, prior_weights(data))
    return Specification(data, coded, fitted_link(data.target), {"trees on a linear base": TREES})


def nine_level_code(data: TrainingSet, source: int) -> Code:
    """Section 3.2: an air track's numbers fall from 9 to 1 in equal steps. Others stay as they are.

    Args:
        data: The training rows, with their profile.
        source: The position of a numeric column.
    """
    attribute = data.profile.get(data.features[source].name)
    return Code(source, NINE_LEVELS, 0.0, attribute.top) if attribute else Code(source)


def prior_weights(data: TrainingSet) -> dict[str, float]:
    """Section 2.2 (1): type and speed count for more, unless `data` has the user's own weights."""
    favoured = {name: FAVOURED.get(fold_word(name), 1.0) for name in data.profile}
    return favoured | data.params.weights
