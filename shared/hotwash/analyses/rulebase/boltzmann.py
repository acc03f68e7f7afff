"""IDC's first layer: a restricted Boltzmann machine over the attributes and the class."""

from dataclasses import dataclass

import numpy as np

from hotwash.analyses.rulebase.examples import Examples
from hotwash.analyses.rulebase.predictor.coarse import BooleanCoding, likeliest_class
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.rulebase import CoarseLayer, FirstLayer

TEMPERATURES = (1.0, 0.5, 0.25)
HIDDEN_UNITS = 53
STAGES, STEPS, BATCH = 10, 20, 32
"""At each temperature there are `STAGES` points of the training curve, `STEPS` batches apart."""
_RATE = 0.2
_MOST_ROWS, _CURVE_ROWS = 10_000, 300


def capped_sigmoid(net: FloatArray, temperature: float, cap: float) -> FloatArray:
    """The chance that a unit turns on. It stops short of 0 and 1, where learning would stall."""
    return 0.5 + 0.5 * np.tanh(0.5 * np.clip(net / temperature, -cap, cap))


def relevance(visible: FloatArray, classes: FloatArray, owners: IntArray, count: int) -> FloatArray:
    """Each attribute's weight: the highest correlation of one of its units with one class."""
    centred, targets = visible - visible.mean(axis=0), classes - classes.mean(axis=0)
    spread = np.outer(np.linalg.norm(centred, axis=0), np.linalg.norm(targets, axis=0))
    correlations = np.abs(centred.T @ targets) / np.maximum(spread, 1e-12)
    weights = np.zeros(count)
    np.maximum.at(weights, owners, correlations.max(axis=1))
    return weights / (weights.max() or 1.0)


@dataclass
class Machine:
    """Its outer units are the attributes' and then the classes'."""

    weights: FloatArray
    outer_bias: FloatArray
    hidden_bias: FloatArray
    visible: int
    cap: float

    def learn(
        self, outer: FloatArray, scale: FloatArray, temperature: float, rng: np.random.Generator
    ) -> None:
        """One step of contrastive divergence. `scale` is each outer unit's relevance."""
        hidden = capped_sigmoid(outer @ self.weights + self.hidden_bias, temperature, self.cap)
        net = (rng.random(hidden.shape) < hidden) @ self.weights.T + self.outer_bias
        dreamed = capped_sigmoid(net, temperature, self.cap)
        # Exactly one class unit is on.
        class_net = net[:, self.visible :] / temperature
        odds = np.exp(class_net - class_net.max(axis=1, keepdims=True))
        dreamed[:, self.visible :] = odds / odds.sum(axis=1, keepdims=True)
        echo = capped_sigmoid(dreamed @ self.weights + self.hidden_bias, temperature, self.cap)
        rate = _RATE * temperature**2 / len(outer)
        self.weights += rate * scale[:, None] * (outer.T @ hidden - dreamed.T @ echo)
        self.outer_bias += rate * (outer - dreamed).sum(axis=0)
        self.hidden_bias += rate * (hidden - echo).sum(axis=0)

    def coarse_class(self, visible: FloatArray, temperature: float) -> IntArray:
        weights = self.weights / temperature
        net = visible @ weights[: self.visible] + self.hidden_bias / temperature
        class_bias = self.outer_bias[self.visible :] / temperature
        return likeliest_class(net, weights[self.visible :], class_bias)

    def layer(self, column: str, temperature: float) -> CoarseLayer:
        weights = (self.weights / temperature).round(5).tolist()
        return CoarseLayer(
            column=column,
            weights=weights[: self.visible],
            class_weights=weights[self.visible :],
            hidden_bias=(self.hidden_bias / temperature).round(5).tolist(),
            class_bias=(self.outer_bias[self.visible :] / temperature).round(5).tolist(),
        )


def train_boltzmann_machine(
    examples: Examples, column: str, cap: float, seed: int
) -> tuple[CoarseLayer, FirstLayer]:
    """Train at each temperature in turn. `column` names the coarse class."""
    examples = examples.sample(_MOST_ROWS, seed)
    rng = np.random.default_rng(seed)
    coding = BooleanCoding(examples.features)
    visible = coding(examples.matrix).astype(np.float32)
    classes = np.eye(len(examples.classes), dtype=np.float32)[examples.truth]
    weights = relevance(visible, classes, coding.owners, len(examples.features))
    outer = np.hstack([visible, classes])
    scale = np.concatenate([weights[coding.owners], np.ones(len(examples.classes))])
    start = scale[:, None] * rng.normal(0, 0.05, (len(scale), HIDDEN_UNITS))
    machine = Machine(start, np.zeros(len(scale)), np.zeros(HIDDEN_UNITS), len(coding.owners), cap)

    chances = examples.weights / len(examples)
    watched = rng.choice(len(examples), _CURVE_ROWS, p=chances)
    errors = []
    for temperature in np.repeat(TEMPERATURES, STAGES):
        for batch in rng.choice(len(examples), (STEPS, BATCH), p=chances):
            machine.learn(outer[batch], scale, temperature, rng)
        coarse = machine.coarse_class(visible[watched], temperature)
        errors.append(float((coarse != examples.truth[watched]).mean()))
    named = {examples.features[c].name: round(float(weights[c]), 4) for c in examples.by_name}
    return machine.layer(column, TEMPERATURES[-1]), FirstLayer(relevance=named, errors=errors)
