"""What each labeling method provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.cluster.vq import kmeans

from hotwash.models.labeling import Committee
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Examples:
    """Labeled runs, encoded, with their classes numbered from 0."""

    dense: FloatArray
    codes: IntArray
    classes: int

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: IntArray | BoolArray | slice) -> Self:
        return type(self)(self.dense[rows], self.codes[rows], self.classes)

    def extended(self, dense: FloatArray, codes: IntArray) -> Self:
        return type(self)(
            np.vstack([self.dense, dense]), np.append(self.codes, codes), self.classes
        )

    @property
    def own(self) -> BoolArray:
        """Whether each was labeled for this pool, and did not come with an earlier model."""
        return self.dense[:, -1] == 0


@dataclass
class Strategy(ABC):
    """A way to choose runs and to learn from their labels. Runs arrive encoded."""

    owners: IntArray
    """The feature that each encoded column comes from."""
    seed: int
    tri_training: bool = False

    @abstractmethod
    def opening(self, runs: FloatArray, classes: int) -> IntArray:
        """The runs to ask about before there is a model."""

    @abstractmethod
    def explore(self, examples: Examples, runs: FloatArray, count: int) -> IntArray:
        """The runs to ask about while only one class has been seen."""

    @abstractmethod
    def choose(self, examples: Examples, runs: FloatArray, count: int) -> IntArray:
        """The runs whose labels would teach the most."""

    @abstractmethod
    def learn(self, examples: Examples) -> Committee:
        """A committee, fitted quickly enough for an expert to wait for it."""

    @abstractmethod
    def held_out(self, examples: Examples) -> FloatArray:
        """Each example's scores, as `learn` would give them without that example."""

    @abstractmethod
    def finish(self, examples: Examples, unlabeled: FloatArray) -> tuple[Committee, FloatArray]:
        """The final committee and its held-out scores. They don't depend on earlier calls."""

    def rng(self, step: int) -> np.random.Generator:
        """Randomness that follows from the seed and the step, so a rebuilt labeler draws it too."""
        return np.random.default_rng([self.seed, step])


def cluster_centres(runs: FloatArray, count: int, rng: np.random.Generator) -> FloatArray:
    """The centres that k-means finds. There may be fewer than were asked for."""
    return kmeans(runs, min(count, len(runs)), iter=3, thresh=1e-3, rng=rng)[0]
