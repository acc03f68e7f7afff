"""IDC's step 2: a restricted Boltzmann machine over the attributes and the class.

The paper gives the hidden units, the temperatures and a capped activation. It leaves the training
open, so this uses one-step contrastive divergence.

    hidden    h  h  h  ...  h              every hidden unit is joined to every visible one
    visible   a  a  a  ...  a  c  c  c     the attributes' Boolean units, then one for each class
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from hotwash.analyses.rulebase.examples import Examples
from hotwash.analyses.rulebase.predictor.coarse import BooleanCoding, likeliest_class
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.rulebase import CoarseLayer, FirstLayer

TEMPERATURES = (1.0, 0.5, 0.25)
"""The paper's annealing schedule."""
HIDDEN_UNITS = 53
"""The paper's machine has 83, 53 and 13 units. The other two sizes follow the table."""

# The paper gives none of the following. Together they make 600 small updates, whatever the table.
_STAGES = 10
"""The points of the training curve at each temperature."""
_BATCHES_PER_STAGE = 20
"""The updates between two points of the curve."""
_BATCH_ROWS = 32
"""A common size of mini-batch."""
_LEARNING_RATE = 0.2
"""At temperature 1. It is large because the updates are few."""
_INITIAL_SCALE = 0.05
"""The standard deviation of the first weights: small, so that no unit starts saturated."""
_MAX_ROWS = 10_000
"""Training draws only 19,200 rows, so coding many more would be wasted."""
_CURVE_ROWS = 300
"""The rows on which the curve is measured, which gives it a standard error under 3 points."""


def capped_sigmoid(net: FloatArray, temperature: float, cap: float) -> FloatArray:
    """The chance that a unit with the input `net` turns on: sigmoid(net / `temperature`).

    The argument is clamped to ±`cap`, which keeps it short of 0 and 1, where learning stalls.
    """
    return expit(np.clip(net / temperature, -cap, cap))


def relevance(units: FloatArray, classes: FloatArray, owners: IntArray, count: int) -> FloatArray:
    """Each attribute's weight, from 0 to 1: the highest correlation of a unit of its with a class.

    Args:
        units: The attributes' Boolean units, of shape (rows, units).
        classes: Each row's class, one-hot.
        owners: The attribute that each unit comes from.
        count: The number of attributes.
    """
    units = units - units.mean(axis=0)
    classes = classes - classes.mean(axis=0)
    norms = np.outer(np.linalg.norm(units, axis=0), np.linalg.norm(classes, axis=0))
    # A constant unit has a norm of 0, and gets a correlation of 0.
    correlations = np.abs(units.T @ classes) / np.maximum(norms, 1e-12)
    weights = np.zeros(count)
    np.maximum.at(weights, owners, correlations.max(axis=1))
    return weights / (weights.max() or 1.0)


@dataclass
class BoltzmannMachine:
    """The machine's parameters while it is trained."""

    weights: FloatArray
    """Of shape (visible units, hidden units)."""
    visible_bias: FloatArray
    hidden_bias: FloatArray
    attribute_units: int
    """How many of the visible units are the attributes'. The rest are the classes'."""
    cap: float
    """The bound on the sigmoid's argument."""

    def update(
        self, visible: FloatArray, scale: FloatArray, temperature: float, rng: np.random.Generator
    ) -> None:
        """One step of contrastive divergence.

        Args:
            visible: A batch of rows, as visible units.
            scale: Each visible unit's relevance, by which its weights learn faster.
            temperature: The current one of `TEMPERATURES`.
            rng: Draws the hidden units' states.
        """
        hidden = self._hidden_given(visible, temperature)
        states = rng.random(hidden.shape) < hidden
        net = states @ self.weights.T + self.visible_bias
        reconstruction = capped_sigmoid(net, temperature, self.cap)
        # Exactly one class unit is on.
        class_units = np.s_[:, self.attribute_units :]
        reconstruction[class_units] = softmax(net[class_units] / temperature, axis=1)
        hidden_again = self._hidden_given(reconstruction, temperature)

        rate = _LEARNING_RATE * temperature**2 / len(visible)
        gradient = visible.T @ hidden - reconstruction.T @ hidden_again
        self.weights += rate * scale[:, None] * gradient
        self.visible_bias += rate * (visible - reconstruction).sum(axis=0)
        self.hidden_bias += rate * (hidden - hidden_again).sum(axis=0)

    def coarse_class(self, units: FloatArray, temperature: float) -> IntArray:
        """The likeliest class, at `temperature`, of each row of the attributes' `units`."""
        weights = self.weights / temperature
        net = units @ weights[: self.attribute_units] + self.hidden_bias / temperature
        class_bias = self.visible_bias[self.attribute_units :] / temperature
        return likeliest_class(net, weights[self.attribute_units :], class_bias)

    def layer(self, column: str, temperature: float) -> CoarseLayer:
        """The machine at `temperature`, as a model file holds it. `column` names its output."""
        weights = (self.weights / temperature).round(5).tolist()
        return CoarseLayer(
            column=column,
            weights=weights[: self.attribute_units],
            class_weights=weights[self.attribute_units :],
            hidden_bias=(self.hidden_bias / temperature).round(5).tolist(),
            class_bias=(self.visible_bias[self.attribute_units :] / temperature).round(5).tolist(),
        )

    def _hidden_given(self, visible: FloatArray, temperature: float) -> FloatArray:
        return capped_sigmoid(visible @ self.weights + self.hidden_bias, temperature, self.cap)


def train_boltzmann_machine(
    examples: Examples, column: str, cap: float, seed: int
) -> tuple[CoarseLayer, FirstLayer]:
    """Train at each temperature in turn. It returns the machine, and what the report shows of it.

    Args:
        examples: The rows to learn from.
        column: The name to give the coarse class.
        cap: The bound on the sigmoid's argument, the paper's ρ.
        seed: Seeds the first weights and every draw.
    """
    examples = examples.sample(_MAX_ROWS, seed)
    rng = np.random.default_rng(seed)
    coding = BooleanCoding(examples.features)
    units = coding(examples.matrix).astype(np.float32)
    classes = np.eye(len(examples.classes), dtype=np.float32)[examples.truth]
    visible = np.hstack([units, classes])
    attribute_weights = relevance(units, classes, coding.owners, len(examples.features))
    scale = np.concatenate([attribute_weights[coding.owners], np.ones(len(examples.classes))])
    machine = BoltzmannMachine(
        weights=scale[:, None] * rng.normal(0, _INITIAL_SCALE, (len(scale), HIDDEN_UNITS)),
        visible_bias=np.zeros(len(scale)),
        hidden_bias=np.zeros(HIDDEN_UNITS),
        attribute_units=len(coding.owners),
        cap=cap,
    )

    chances = examples.weights / len(examples)
    curve_rows = rng.choice(len(examples), _CURVE_ROWS, p=chances)
    errors = []
    for temperature in np.repeat(TEMPERATURES, _STAGES):
        for batch in rng.choice(len(examples), (_BATCHES_PER_STAGE, _BATCH_ROWS), p=chances):
            machine.update(visible[batch], scale, temperature, rng)
        coarse = machine.coarse_class(units[curve_rows], temperature)
        errors.append(float((coarse != examples.truth[curve_rows]).mean()))
    by_name = {
        examples.features[index].name: round(float(attribute_weights[index]), 4)
        for index in examples.by_name
    }
    return machine.layer(column, TEMPERATURES[-1]), FirstLayer(relevance=by_name, errors=errors)
