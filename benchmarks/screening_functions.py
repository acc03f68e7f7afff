"""Test functions whose real factors are known, padded with inert factors and noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import ndtr

NOISE = 0.2
"""The noise's standard deviation over the function's."""


def ishigami(u):
    x = np.pi * (2 * u - 1)
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def sobol_g(u):
    a = np.array([0, 1, 4.5, 9, 99, 99, 99, 99])
    return np.prod((np.abs(4 * u[:, :8] - 2) + a) / (1 + a), axis=1)


def friedman(u):
    a, b, c, d, e = u[:, :5].T
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def borehole(u):
    low = np.array([0.05, 990, 700, 1120, 9855, 100, 63070, 63.1])
    high = np.array([0.15, 1110, 820, 1680, 12045, 50000, 115600, 116])
    rw, hu, hl, length, kw, r, tu, tl = (low + u[:, :8] * (high - low)).T
    log = np.log(r / rw)
    return 2 * np.pi * tu * (hu - hl) / (log * (1 + 2 * length * tu / (log * rw**2 * kw) + tu / tl))


def morris(u):
    """Morris's function of 20 inputs. Its small coefficients are (-1)^i and (-1)^(i+j)."""
    w = 2 * u[:, :20] - 1
    w[:, [2, 4, 6]] = 2 * (1.1 * u[:, [2, 4, 6]] / (u[:, [2, 4, 6]] + 0.1) - 0.5)
    i = np.arange(1, 21)
    first = np.where(i <= 10, 20.0, (-1.0) ** i)
    second = np.triu(np.where(np.maximum.outer(i, i) <= 6, -15.0, (-1.0) ** np.add.outer(i, i)), 1)
    triples = [(a, b, c) for a in range(5) for b in range(a) for c in range(b)]
    third = -10 * sum(w[:, a] * w[:, b] * w[:, c] for a, b, c in triples)
    return w @ first + np.sum((w @ second) * w, axis=1) + third + 5 * w[:, :4].prod(axis=1)


def interactions(u):
    """No factor has an effect of its own."""
    x = 2 * u - 1
    return x[:, 0] * x[:, 1] + x[:, 2] * x[:, 3] + 0.7 * x[:, 4] * x[:, 5]


def thresholds(u):
    a, b, c, d, e = u[:, :5].T
    return 2.0 * (a > 0.7) + 3.0 * ((b > 0.4) & (c < 0.5)) + 1.5 * (d < 0.15) + 1.0 * (e > 0.5)


def correlated(u):
    """Each real factor has inert neighbours that follow it with a correlation of 0.9."""
    a, b, c, d = u[:, [0, 5, 10, 15]].T
    return 2 * a + np.sin(2 * np.pi * b) + 3 * c * d


@dataclass(frozen=True)
class Function:
    formula: Callable[[np.ndarray], np.ndarray]
    factors: int
    real: tuple[int, ...]
    """The factors with a total effect of about 1% of the variance or more."""
    slight: tuple[int, ...] = ()
    """Factors that enter the formula with less. Selecting one is neither right nor wrong."""
    correlation: float = 0.0

    def runs(self, rows: int, seed: int) -> pl.DataFrame:
        """Factors `x000`, `x001`, ... in an order that hides the real ones, and the target `y`."""
        rng = np.random.default_rng(seed)
        z = rng.standard_normal((rows, self.factors))
        for column in range(1, self.factors if self.correlation else 0):
            own = np.sqrt(1 - self.correlation**2) * z[:, column]
            z[:, column] = self.correlation * z[:, column - 1] + own
        u = ndtr(z)
        y = self.formula(u)
        y = y + NOISE * y.std() * rng.standard_normal(rows)
        frame = pl.DataFrame(u, schema=self.names(range(self.factors)))
        return frame.select(sorted(frame.columns)).with_columns(y=y)

    def names(self, columns) -> list[str]:
        places = np.random.default_rng(self.factors).permutation(self.factors)
        return [f"x{places[column]:03}" for column in columns]


FUNCTIONS = {
    "Ishigami": Function(ishigami, 50, (0, 1, 2)),
    "Sobol-G": Function(sobol_g, 100, (0, 1, 2, 3), slight=(4, 5, 6, 7)),
    "Friedman": Function(friedman, 100, (0, 1, 2, 3, 4)),
    "borehole": Function(borehole, 150, (0, 1, 2, 3, 4), slight=(5, 6, 7)),
    "Morris": Function(morris, 100, tuple(range(10)), slight=tuple(range(10, 20))),
    "interactions": Function(interactions, 50, (0, 1, 2, 3, 4, 5)),
    "thresholds": Function(thresholds, 150, (0, 1, 2, 3, 4)),
    "correlated": Function(correlated, 100, (0, 5, 10, 15), correlation=0.9),
}
