"""Learning curves: a labeler's accuracy on held-out runs, as an oracle answers its questions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import hotwash

# The most runs in a pool, and in the sample that measures accuracy. Both keep a trial short.
POOL = 1200
HELD_OUT = 2000
# The labels that each peer gets. The default's aim is to match their accuracy with fewer.
BUDGET = 200
# The questions in a round, as in the paper's experiment.
ROUND = 2
# The labels between two measurements of accuracy, each of which fits the final model.
STEP = 10


@dataclass(frozen=True)
class Trial:
    name: str
    seed: int
    wrong: float
    pool: pl.DataFrame
    answers: np.ndarray
    """What the oracle says of each run in the pool, its mistakes included."""
    pool_truth: np.ndarray
    held_out: pl.DataFrame
    truth: np.ndarray


def read_classes(path: Path) -> tuple[pl.DataFrame, np.ndarray]:
    """A table's inputs and classes. A measured target is split at its median."""
    frame = hotwash.read_table(path)
    target = frame.get_column(frame.columns[-1])
    if target.n_unique() > 20:
        target = target > target.median()
    return frame.drop(target.name), np.unique(target.to_numpy(), return_inverse=True)[1]


def split(
    name: str, frame: pl.DataFrame, classes: np.ndarray, seed: int, wrong: float = 0.0
) -> Trial:
    """A pool of 1,200 runs, or 70% of a small table. A share of the answers name another class."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(frame))
    size = min(POOL, int(0.7 * len(frame)))
    pool = order[:size]
    held_out = order[size : size + HELD_OUT]
    count = classes.max() + 1
    mistakes = (rng.random(size) < wrong) * rng.integers(1, count, size)
    answers = (classes[pool] + mistakes) % count
    return Trial(
        name, seed, wrong, frame[pool], answers, classes[pool], frame[held_out], classes[held_out]
    )


class ForestMargin:
    """Margin sampling with a 100-tree random forest, from ten random runs."""

    def __init__(self, pool: pl.DataFrame, seed: int) -> None:
        from sklearn.ensemble import RandomForestClassifier

        self.categories = {c.name: c.unique().sort() for c in pool if not c.dtype.is_numeric()}
        self.matrix = self._encode(pool)
        self.labels = np.full(len(pool), -1)
        self.rng = np.random.default_rng(seed)
        self.forest = RandomForestClassifier(100, random_state=seed)

    def tell(self, rows: list[int], labels: list[int]) -> None:
        self.labels[rows] = labels
        told = self.labels >= 0
        self.forest.fit(self.matrix[told], self.labels[told])

    def ask(self, count: int) -> list[int]:
        free = self.rng.permutation(np.flatnonzero(self.labels < 0))
        if not len(free) or len(self.labels) - len(free) < 10 or len(self.forest.classes_) < 2:
            return free[:count].tolist()
        votes = np.sort(self.forest.predict_proba(self.matrix[free]), axis=1)
        return free[np.argsort(votes[:, -1] - votes[:, -2], kind="stable")[:count]].tolist()

    def predict(self, frame: pl.DataFrame) -> np.ndarray:
        return self.forest.predict(self._encode(frame))

    def _encode(self, frame: pl.DataFrame) -> np.ndarray:
        columns = [c for c in frame if c.name not in self.categories]
        columns += [
            frame[name] == value for name, values in self.categories.items() for value in values
        ]
        return np.column_stack([c.cast(pl.Float32).to_numpy() for c in columns])


def make_labeler(method: str, trial: Trial):
    if method == "forest":
        return ForestMargin(trial.pool, trial.seed)
    return hotwash.Labeler(trial.pool, method=method, seed=trial.seed)


def play_round(labeler, trial: Trial) -> int:
    """Ask, answer and tell once, and return the number of labels that it took."""
    if rows := labeler.ask(ROUND):
        labeler.tell(rows, trial.answers[rows].tolist())
    return len(rows)


def learning_curve(method: str, trial: Trial) -> Iterator[float]:
    """Held-out accuracy after every `STEP` labels, for ever. A spent pool holds its last."""
    labeler = make_labeler(method, trial)
    while True:
        for _ in range(STEP // ROUND):
            play_round(labeler, trial)
        yield float(np.mean(labeler.predict(trial.held_out) == trial.truth))


def peer_curve(method: str, trial: Trial, cache: Path | None) -> np.ndarray:
    """A peer's curve to `BUDGET` labels. It is slow and doesn't change, so `cache` can keep it."""
    path = cache and cache / f"{method}-{trial.name}-{trial.wrong}-{trial.seed}.npy"
    if path and path.exists():
        return np.load(path)
    curve = np.fromiter(learning_curve(method, trial), float, BUDGET // STEP)
    if path:
        np.save(path, curve)
    return curve


def labels_to_reach(curve: Sequence[float], accuracy: float) -> float:
    """Where the curve first gets there, between checks by a straight line. Infinite if never."""
    reached = np.flatnonzero(np.array(curve) >= accuracy - 1e-9)
    if not len(reached):
        return np.inf
    first = reached[0]
    short = (curve[first] - accuracy) / (curve[first] - curve[first - 1]) if first else 0.0
    return float(STEP * (first + 1 - short))
