"""A labeler in memory. It holds nothing but the answers, so stored answers rebuild it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from hotwash.analyses.labeling.calibration import fit_sharpness
from hotwash.analyses.labeling.default import Default
from hotwash.analyses.labeling.labels import checked_classes, checked_label, coded
from hotwash.analyses.labeling.layout import layout_of
from hotwash.analyses.labeling.model import Committee, LabelingModel, probabilities
from hotwash.analyses.labeling.paper import ActiveLearning, ActiveTriTraining, PreClustered
from hotwash.analyses.labeling.pool import Pool, at_most
from hotwash.analyses.labeling.seeding import earlier_examples
from hotwash.analyses.labeling.strategy import Examples, Strategy, steady_sample
from hotwash.errors import InvalidInput, listed
from hotwash.learning.encoder import RobustEncoder
from hotwash.learning.threads import one_blas_thread
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.base import Label
from hotwash.schemas.labeling import Doubt, PoolParams
from hotwash.tables.selection import Selection, select
from hotwash.tables.table import Table
from hotwash.tables.targets import MOST_CLASSES

STRATEGIES: dict[str, type[Strategy]] = {
    "default": Default,
    "paper": PreClustered,
    "al": ActiveLearning,
    "altt": ActiveTriTraining,
}
CANDIDATES = 2000
"""How many runs a round looks at."""
ROUND_LABELS, FINAL_LABELS = 1000, 20_000
"""How many labels a round learns from, and the frozen model."""
_MOST_PENDING, _SEARCH_LABELS = 20, 200
STRONG_DOUBT = 0.85
LEAST_TO_SETTLE, LEAST_GAIN = 60, 0.005


class _Frozen(NamedTuple):
    model: LabelingModel
    held_out: FloatArray
    """Each example's scores from a committee that never saw it."""


class PoolLabeler:
    """Chooses runs for experts and learns from their answers. One thread may use it at a time.

    Rows are those of `Selection.rows`. `classes`, when given, are the only labels that it takes.
    `earlier` is a model whose labeled runs it learns from too.
    """

    def __init__(
        self,
        selection: Selection,
        params: PoolParams,
        classes: Sequence[Label] | None = None,
        earlier: LabelingModel | None = None,
    ) -> None:
        self.pool = Pool(selection)
        self.classes = None if classes is None else checked_classes(classes)
        self._target = (selection.scope.targets or ["label"])[0]
        self._sample = at_most(CANDIDATES, self.pool.firsts, np.random.default_rng(params.seed))
        sample = self.pool.matrix[self._sample]
        self._encoding = RobustEncoder.fitted(self.pool.features, sample, extra_columns=1)
        spread = float(self._encoding(sample).var(axis=0).sum()) or 1.0
        self._strategy = STRATEGIES[params.method](
            self._encoding.owners, spread, params.seed, params.tri_training
        )
        self._layout = layout_of(selection, params)
        self._earlier_runs, self._earlier_labels = earlier_examples(
            earlier, self.pool.features, selection.frame.columns
        )
        self._answers: dict[int, Label] = {}
        """Each labeled position's label, oldest first."""
        self._frozen: _Frozen | None = None
        self._check_labels(self._earlier_labels, "The earlier model's label")

    def __len__(self) -> int:
        return len(self._answers)

    @property
    def answers(self) -> Mapping[int, Label]:
        """Each labeled row's label, oldest first."""
        rows = self.pool.rows[self._told].tolist()
        return dict(zip(rows, self._answers.values(), strict=True))

    def tell(self, rows: Iterable[int], labels: Iterable[Label]) -> None:
        """Record labels. A row that already has one takes the new one. This fits nothing."""
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            raise InvalidInput("Give the labels as a list, with one for each row.")
        positions, given = self.pool.positions(rows), list(map(checked_label, labels))
        if len(positions) != len(given):
            raise InvalidInput(f"There are {len(positions)} rows and {len(given)} labels.")
        self._check_labels(given, "The label")
        self._answers.update(zip(positions.tolist(), given, strict=True))
        if given:
            self._frozen = None

    def tell_column(self, column: pl.Series) -> None:
        """Record the labels in a column of the selected rows. A blank is no label."""
        self.tell(self.pool.rows[column.is_not_null().to_numpy()], column.drop_nulls().to_list())

    def forget(self, rows: Iterable[int]) -> None:
        """Take labels back, so that their runs can be asked again."""
        for position in self.pool.positions(rows, strict=False).tolist():
            if self._answers.pop(position, None) is not None:
                self._frozen = None

    @one_blas_thread
    def ask(self, count: int = 1, exclude: Iterable[int] = ()) -> list[int]:
        """The rows to label next, best first; fewer than `count` only when the pool runs out.

        None is labeled or excluded, or identical to a run that is, or to another of them.
        """
        pool, rng = self.pool, self._strategy.rng(len(self))
        excluded = pool.positions(exclude, strict=False)
        free = pool.unlike(np.append(self._told, excluded))
        chosen: IntArray = np.empty(0, dtype=np.int64)
        if not self._earlier_labels and len(self) < len(self._opening):
            chosen = self._opening[free[pool.kinds[self._opening]]][:count]
            free[pool.kinds[chosen]] = False
        wanted = count - len(chosen)
        runs = at_most(max(CANDIDATES, 2 * wanted), pool.firsts[free], rng)
        if wanted > 0 and len(runs):
            pending = np.append(excluded, chosen)[-_MOST_PENDING:]
            chosen = np.append(chosen, runs[self._pick(runs, min(wanted, len(runs)), pending)])
        return pool.rows[chosen].tolist()

    def draw_audit(self, count: int, number: int) -> tuple[list[int], list[Label]]:
        """A simple random sample of the runs left to the model, and the frozen model's guesses.

        Each identical run that is drawn counts, under the first one's row, so it is asked once.
        """
        pool, rng = self.pool, np.random.default_rng([self._strategy.seed, len(self), number])
        free = np.flatnonzero(pool.unlike(self._told)[pool.kinds])
        drawn = pool.firsts[pool.kinds[rng.permutation(at_most(count, free, rng))]]
        if not len(drawn):
            raise InvalidInput("An audit needs at least one run that has no label yet.")
        guesses = self.freeze().outputs(pool.matrix[drawn])["label"]
        return pool.rows[drawn].tolist(), guesses.tolist()

    @one_blas_thread
    def doubts(self, most: int = 20) -> list[Doubt]:
        """The labels that the other labels speak most strongly against.

        It costs about a round, unless the model has been frozen since the last answer.
        """
        examples, classes = self._examples(FINAL_LABELS if self._frozen else ROUND_LABELS)
        if examples.classes < 2:
            return []
        scores = self._frozen.held_out if self._frozen else self._strategy.assess(examples)[1]
        chances = probabilities(scores, self._sharpness(examples, scores))
        suggested, strength = chances.argmax(axis=1), chances.max(axis=1)
        # Nothing can speak for a class's only few examples.
        known = np.bincount(examples.codes)[examples.codes] > 3
        doubted = (suggested != examples.codes) & (strength >= STRONG_DOUBT) & examples.own & known
        return [
            Doubt(
                row=self.pool.rows[examples.ids[index]],
                label=classes[examples.codes[index]],
                suggested=classes[suggested[index]],
                probability=strength[index],
            )
            for index in sorted(np.flatnonzero(doubted), key=lambda i: -strength[i])[:most]
        ]

    @one_blas_thread
    def settled(self) -> bool:
        """Whether more labels have stopped helping, so it is time to audit. It costs two rounds.

        It compares the remaining runs' labels with those that they had before the latest answers.
        Runs that flip between two equally likely classes count for nothing.
        """
        examples = self._examples(ROUND_LABELS)[0]
        latest = np.isin(examples.ids, self._told[-max(30, len(self) // 4) :])
        if len(self) < LEAST_TO_SETTLE or len(set(examples.codes[~latest])) < 2:
            return False
        runs = self._encode(
            self._sample[self.pool.unlike(self._told)[self.pool.kinds[self._sample]]]
        )
        if not len(runs):
            return True
        before = self._strategy.assess(examples[~latest])[0](runs).argmax(axis=1)
        committee, held_out = self._strategy.assess(examples)
        now = probabilities(committee(runs), self._sharpness(examples, held_out))
        gains = now.max(axis=1) - now[np.arange(len(runs)), before]
        # A rare class is judged by its own size, since all of it is less than the usual gain.
        others = max(1.0 - np.bincount(now.argmax(axis=1)).max() / len(runs), 0.01)
        return bool(gains.mean() < LEAST_GAIN * min(1.0, 5.0 * others))

    def freeze(self) -> LabelingModel:
        """The model that the answers give, whatever their order and whatever was asked before."""
        self._frozen = self._frozen or self._fit()
        return self._frozen.model

    @one_blas_thread
    def _fit(self) -> _Frozen:
        examples, classes = self._examples(FINAL_LABELS)
        if not len(examples):
            raise InvalidInput("No run has a label yet; label a few before asking for the model.")
        committee, sharpness = Committee(1, [], []), 1.0
        held_out: FloatArray = np.ones((len(examples), 1))
        if examples.classes > 1:
            committee, held_out = self._strategy.finish(examples, self._unlabeled)
            sharpness = self._sharpness(examples, held_out)
        model = LabelingModel(
            features=self.pool.features,
            targets=[self._target],
            classes=classes,
            encoding=self._encoding,
            committee=committee,
            sharpness=sharpness,
            examples=self._matrix(examples.ids),
            example_codes=examples.codes,
            layout=self._layout,
        )
        return _Frozen(model, held_out)

    def _sharpness(self, examples: Examples, held_out: FloatArray) -> float:
        strategy = self._strategy
        telling = ~np.isin(examples.ids, self._opening if strategy.easy_opening else [])
        return fit_sharpness(held_out[telling], examples.codes[telling], strategy.usual_sharpness)

    def _unlabeled(self) -> FloatArray:
        free = self.pool.firsts[self.pool.unlike(self._told)]
        return self._encode(at_most(FINAL_LABELS, free, self._strategy.rng(0)))

    def _pick(self, positions: IntArray, count: int, pending: IntArray) -> IntArray:
        """Explore until two classes are seen, and now and then while a declared one is missing."""
        examples = self._examples(ROUND_LABELS)[0]
        runs, waiting = self._encode(positions), self._encode(pending)
        missing = examples.classes < len(self.classes or ()) and len(self) < _SEARCH_LABELS
        if examples.classes > 1 and not (missing and len(self) % 6 < 2):
            return self._strategy.choose(examples, runs, count, waiting)
        seen = np.vstack([examples.dense, waiting])
        return self._strategy.explore(seen if len(seen) else runs[:1], runs, count)

    @property
    def _told(self) -> IntArray:
        return np.fromiter(self._answers, np.int64, len(self))

    @cached_property
    def _opening(self) -> IntArray:
        classes = len(self.classes) if self.classes else 2
        return self._sample[self._strategy.opening(self._encode(self._sample), classes)]

    def _encode(self, positions: IntArray) -> FloatArray:
        dense = self._encoding(self._matrix(positions))
        dense[:, -1] = positions < 0
        return dense

    def _matrix(self, positions: IntArray) -> FloatArray:
        """A negative position counts back through the earlier model's runs."""
        earlier = positions < 0
        matrix = self.pool.matrix[positions.clip(0)]
        matrix[earlier] = self._earlier_runs[positions[earlier]]
        return matrix

    def _examples(self, most: int) -> tuple[Examples, list[Label]]:
        """At most so many examples, whose ids are their positions, and the classes."""
        positions = np.append(np.arange(-len(self._earlier_labels), 0), self._told)
        classes, codes = coded([*self._earlier_labels, *self._answers.values()])
        order = np.argsort(positions)
        kept = order[steady_sample(positions[order], codes[order], most)]
        ids = positions[kept]
        return Examples(self._encode(ids), codes[kept], len(classes), ids), classes

    def _check_labels(self, labels: Sequence[Label], subject: str) -> None:
        if self.classes is None:
            if len({*labels, *self._answers.values()}) > MOST_CLASSES:
                raise InvalidInput(f"There can be at most {MOST_CLASSES} different labels.")
        elif unknown := [label for label in set(labels) if label not in self.classes]:
            raise InvalidInput(f"{subject} {unknown[0]!r} is not one of {listed(self.classes)}.")


def warm_up() -> None:
    """Load the compiled kernels, or compile them, so that no expert's first round waits."""
    frame = pl.DataFrame({"x": np.linspace(0.0, 1.0, 20)})
    labeler = PoolLabeler(select(Table(frame), PoolParams()), PoolParams())
    labeler.tell(range(12), [0, 1] * 6)
    labeler.ask()
