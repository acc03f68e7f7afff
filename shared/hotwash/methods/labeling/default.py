"""The default method: a Gaussian process and a forest, asked about their smallest margins."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import vq

from hotwash.methods.gaussian_process import Kernel, condition, fit_kernel
from hotwash.methods.labeling.forest import grow_forest
from hotwash.methods.labeling.strategy import Examples, Strategy, cluster_centres
from hotwash.models.labeling import Committee
from hotwash.models.process import distances
from hotwash.schemas.arrays import FloatArray, IntArray

_OPENING = 10


@dataclass
class Default(Strategy):
    def opening(self, runs: FloatArray, classes: int) -> IntArray:
        nearest = vq(cluster_centres(runs, _OPENING, self.rng(0)), runs)[0]
        return np.array(list(dict.fromkeys(nearest)))

    def explore(self, examples: Examples, runs: FloatArray, count: int) -> IntArray:
        return np.argsort(-distances(runs, examples.dense).min(axis=1))[:count]

    def choose(self, examples: Examples, runs: FloatArray, count: int) -> IntArray:
        scores = np.sort(self.learn(examples)(runs), axis=1)
        return np.argsort(scores[:, -1] - scores[:, -2])[:count]

    def learn(self, examples: Examples) -> Committee:
        return self.finish(examples, examples.dense)[0]

    def held_out(self, examples: Examples) -> FloatArray:
        return self.finish(examples, examples.dense)[1]

    def finish(self, examples: Examples, unlabeled: FloatArray) -> tuple[Committee, FloatArray]:
        dense, targets = examples.dense.astype(float), np.eye(examples.classes)[examples.codes]
        start = Kernel.initial(int(self.owners[-1]) + 1)
        kernel = fit_kernel(dense[:200], self.owners, targets[:200], start, 10, 1.0)
        posterior = condition(dense, self.owners, targets, kernel)
        forest = grow_forest(dense, examples.codes, examples.classes, self.rng(len(examples)), 50)
        held_out = (targets - posterior.leave_one_out_errors() + forest.out_of_bag) / 2
        return Committee(examples.classes, [posterior.process, forest.trees], [0.5, 0.5]), held_out
