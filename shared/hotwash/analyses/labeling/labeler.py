"""A labeler in memory. It holds nothing but the answers, so stored answers rebuild it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from hotwash.analyses.labeling.audit import cohen_kappa
from hotwash.analyses.labeling.calibration import fit_inverse_temperature
from hotwash.analyses.labeling.default.method import Default
from hotwash.analyses.labeling.labels import checked_classes, checked_label, encode_labels
from hotwash.analyses.labeling.layout import layout_of
from hotwash.analyses.labeling.model import MARKER_COLUMNS, Committee, LabelingModel, tempered
from hotwash.analyses.labeling.paper import ActiveLearning, ActiveTriTraining, PreClustered
from hotwash.analyses.labeling.pool import Pool, subsample
from hotwash.analyses.labeling.strategy import Examples, Strategy, stable_sample
from hotwash.analyses.labeling.warm_start import earlier_examples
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

# How many runs a round looks at, and how many labels it learns from. With these limits, an expert's
# wait grows with neither the pool nor the campaign.
ROUND_CANDIDATES = 2000
ROUND_LABELS = 1000
# The frozen model is fitted once, so it can afford more. Its file grows with each label.
FINAL_LABELS = 20_000
# A question keeps away from this many of the latest that other experts hold. Each adds to its cost.
MAX_PENDING = 20

# While a declared class has not turned up, the first two of every six questions search for it. The
# search ends at this many labels, since the class may not be in the pool at all.
SEARCH_QUESTIONS = 2
SEARCH_PERIOD = 6
SEARCH_LABELS = 200

# A label is doubted when another class is this probable. Lower would list ordinary close calls.
STRONG_DOUBT = 0.85
# A class needs this many examples before one is doubted, or too few are left to speak for it.
MIN_EXAMPLES_TO_DOUBT = 4

# With fewer labels than this the probabilities are too rough to judge progress by.
MIN_LABELS_TO_SETTLE = 60
# Progress is judged over the last quarter of the labels, and at least this many, to even out luck.
MIN_RECENT_LABELS = 30
# Labels have stopped helping when those raised the expected accuracy by less than half a point,
MIN_GAIN = 0.005
# or by less in proportion where the classes outside the largest make up less than this share. All
# of a rare class may be less than the usual gain. The share counts as no less than the second.
RARE_SHARE = 0.2
MIN_RARE_SHARE = 0.01


class _Frozen(NamedTuple):
    model: LabelingModel
    held_out: FloatArray
    """Each example's scores from a committee that never saw it."""


class PoolLabeler:
    """Chooses runs for experts and learns from their answers. One thread may use it at a time.

    Args:
        selection: The runs. In every method, a row is one of `Selection.rows`.
        params: The method and its seed.
        classes: The only labels that it takes, if they are known.
        earlier: A model whose labeled runs it learns from too.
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
        self._layout = layout_of(selection, params)

        rng = np.random.default_rng(params.seed)
        self._sample = subsample(self.pool.distinct, ROUND_CANDIDATES, rng)
        sample = self.pool.matrix[self._sample]
        self._encoder = RobustEncoder.fitted(self.pool.features, sample, MARKER_COLUMNS)
        total_variance = float(self._encoder(sample).var(axis=0).sum()) or 1.0
        self._strategy = STRATEGIES[params.method](
            self._encoder.owners, total_variance, params.seed, params.tri_training
        )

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
        rows = self.pool.rows[self._labeled].tolist()
        return dict(zip(rows, self._answers.values(), strict=True))

    def tell(self, rows: Iterable[int], labels: Iterable[Label]) -> None:
        """Record one of `labels` for each of `rows`, in place of any before. This fits nothing."""
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            raise InvalidInput("Give the labels as a list, with one for each row.")
        positions = self.pool.positions(rows)
        given = [checked_label(label) for label in labels]
        if len(positions) != len(given):
            raise InvalidInput(f"There are {len(positions)} rows and {len(given)} labels.")
        self._check_labels(given, "The label")
        self._answers.update(zip(positions.tolist(), given, strict=True))
        if given:
            self._frozen = None

    def tell_column(self, column: pl.Series) -> None:
        """Record the labels in a `column` of the selected rows. A blank is no label."""
        self.tell(self.pool.rows[column.is_not_null().to_numpy()], column.drop_nulls().to_list())

    def forget(self, rows: Iterable[int]) -> None:
        """Take back the labels of these `rows`, so that their runs can be asked again."""
        for position in self.pool.positions(rows, strict=False).tolist():
            if self._answers.pop(position, None) is not None:
                self._frozen = None

    @one_blas_thread
    def ask(self, count: int = 1, exclude: Iterable[int] = ()) -> list[int]:
        """The rows to label next, best first.

        None is labeled or excluded, or identical to a run that is, or to another of them.

        Args:
            count: How many. There are fewer only when the pool runs out.
            exclude: Rows not to ask about, ending with those that other experts are labeling.
        """
        pool = self.pool
        excluded = pool.positions(exclude, strict=False)
        free = pool.kinds_absent_from(np.append(self._labeled, excluded))
        chosen: IntArray = np.empty(0, dtype=np.int64)
        if not self._earlier_labels and len(self) < len(self._cold_start):
            chosen = self._cold_start[free[pool.kinds[self._cold_start]]][:count]
            free[pool.kinds[chosen]] = False

        wanted = count - len(chosen)
        rng = self._strategy.rng(len(self))
        candidates = subsample(pool.distinct[free], max(ROUND_CANDIDATES, 2 * wanted), rng)
        if wanted > 0 and len(candidates):
            pending = np.append(excluded, chosen)[-MAX_PENDING:]
            picks = self._pick(candidates, min(wanted, len(candidates)), pending)
            chosen = np.append(chosen, candidates[picks])
        return pool.rows[chosen].tolist()

    def draw_audit(self, count: int, number: int) -> tuple[list[int], list[Label]]:
        """A simple random sample of the runs left to the model, and the frozen model's guesses.

        Each identical run that is drawn counts, under the first one's row, so it is asked once.

        Args:
            count: The sample's size.
            number: Which audit this is, so that each draws a sample of its own.
        """
        pool = self.pool
        rng = np.random.default_rng([self._strategy.seed, len(self), number])
        free = np.flatnonzero(pool.kinds_absent_from(self._labeled)[pool.kinds])
        drawn = pool.distinct[pool.kinds[rng.permutation(subsample(free, count, rng))]]
        if not len(drawn):
            raise InvalidInput("An audit needs at least one run that has no label yet.")
        guesses = self.freeze().outputs(pool.matrix[drawn])["label"]
        return pool.rows[drawn].tolist(), guesses.tolist()

    @one_blas_thread
    def doubts(self, most: int = 20) -> list[Doubt]:
        """At `most` so many labels, those that the other labels speak most strongly against.

        It costs about a round, unless the model has been frozen since the last answer.
        """
        examples, classes = self._examples(FINAL_LABELS if self._frozen else ROUND_LABELS)
        if examples.classes < 2:
            return []
        held_out = (self._frozen or self._strategy.assess(examples)).held_out
        probabilities = tempered(held_out, self._inverse_temperature(examples, held_out))
        suggested = probabilities.argmax(axis=1)
        strength = probabilities.max(axis=1)
        class_sizes = np.bincount(examples.codes)[examples.codes]
        doubted = np.flatnonzero(
            (suggested != examples.codes)
            & (strength >= STRONG_DOUBT)
            & (class_sizes >= MIN_EXAMPLES_TO_DOUBT)
            & examples.from_this_pool
        )
        return [
            Doubt(
                row=self.pool.rows[examples.ids[index]],
                label=classes[examples.codes[index]],
                suggested=classes[suggested[index]],
                probability=strength[index],
            )
            for index in sorted(doubted, key=lambda index: -strength[index])[:most]
        ]

    @one_blas_thread
    def settled(self) -> bool:
        """Whether more labels have stopped helping, so it is time to audit. It costs two rounds.

        It compares the remaining runs' labels with those that they had before the latest answers.
        Runs that flip between two equally likely classes count for nothing.
        """
        examples, _ = self._examples(ROUND_LABELS)
        recent = np.isin(examples.ids, self._labeled[-max(MIN_RECENT_LABELS, len(self) // 4) :])
        if len(self) < MIN_LABELS_TO_SETTLE or len(set(examples.codes[~recent])) < 2:
            return False
        unlabeled = self.pool.kinds_absent_from(self._labeled)[self.pool.kinds[self._sample]]
        runs = self._encode(self._sample[unlabeled])
        if not len(runs):
            return True

        labels_before = self._strategy.assess(examples[~recent]).committee(runs).argmax(axis=1)
        committee, held_out = self._strategy.assess(examples)
        now = tempered(committee(runs), self._inverse_temperature(examples, held_out))
        gains = now.max(axis=1) - now[np.arange(len(runs)), labels_before]
        minority_share = 1.0 - np.bincount(now.argmax(axis=1)).max() / len(runs)
        rarity = np.clip(minority_share, MIN_RARE_SHARE, RARE_SHARE) / RARE_SHARE
        return bool(gains.mean() < MIN_GAIN * rarity)

    def freeze(self) -> LabelingModel:
        """The model that the answers give, whatever their order and whatever was asked before."""
        self._frozen = self._frozen or self._fit()
        return self._frozen.model

    @one_blas_thread
    def _fit(self) -> _Frozen:
        examples, classes = self._examples(FINAL_LABELS)
        if not len(examples):
            raise InvalidInput("No run has a label yet; label a few before asking for the model.")
        if examples.classes > 1:
            committee, held_out = self._strategy.finish(examples, self._unlabeled)
            inverse_temperature = self._inverse_temperature(examples, held_out)
        else:
            committee = Committee(1, members=[], weights=[])
            held_out = np.ones((len(examples), 1))
            inverse_temperature = 1.0
        model = LabelingModel(
            features=self.pool.features,
            targets=[self._target],
            classes=classes,
            encoder=self._encoder,
            committee=committee,
            inverse_temperature=inverse_temperature,
            examples=self._matrix(examples.ids),
            example_codes=examples.codes,
            layout=self._layout,
        )
        return _Frozen(model, held_out)

    def _inverse_temperature(self, examples: Examples, held_out: FloatArray) -> float:
        kept = ~np.isin(examples.ids, self._cold_start if self._strategy.easy_cold_start else [])
        typical = self._strategy.typical_inverse_temperature
        return fit_inverse_temperature(held_out[kept], examples.codes[kept], typical)

    def _unlabeled(self) -> FloatArray:
        free = self.pool.distinct[self.pool.kinds_absent_from(self._labeled)]
        return self._encode(subsample(free, FINAL_LABELS, self._strategy.rng(0)))

    def _pick(self, candidates: IntArray, count: int, pending: IntArray) -> IntArray:
        """Explore until two classes are seen, and now and then while a declared one is missing."""
        examples, _ = self._examples(ROUND_LABELS)
        runs = self._encode(candidates)
        pending_runs = self._encode(pending)
        searching = (
            examples.classes < len(self.classes or ())
            and len(self) < SEARCH_LABELS
            and len(self) % SEARCH_PERIOD < SEARCH_QUESTIONS
        )
        if examples.classes > 1 and not searching:
            return self._strategy.choose(examples, runs, count, pending_runs)
        seen = np.vstack([examples.dense, pending_runs])
        return self._strategy.explore(seen if len(seen) else runs[:1], runs, count)

    @property
    def _labeled(self) -> IntArray:
        """The positions that have a label, oldest first."""
        return np.fromiter(self._answers, np.int64, len(self))

    @cached_property
    def _cold_start(self) -> IntArray:
        classes = len(self.classes) if self.classes else 2
        return self._sample[self._strategy.cold_start(self._encode(self._sample), classes)]

    def _encode(self, positions: IntArray) -> FloatArray:
        dense = self._encoder(self._matrix(positions))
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
        positions = np.append(np.arange(-len(self._earlier_labels), 0), self._labeled)
        classes, codes = encode_labels([*self._earlier_labels, *self._answers.values()])
        order = np.argsort(positions)
        kept = order[stable_sample(positions[order], codes[order], most)]
        ids = positions[kept]
        return Examples(self._encode(ids), codes[kept], len(classes), ids), classes

    def _check_labels(self, labels: Sequence[Label], subject: str) -> None:
        if self.classes is None:
            if len({*labels, *self._answers.values()}) > MOST_CLASSES:
                raise InvalidInput(f"There can be at most {MOST_CLASSES} different labels.")
        elif unknown := [label for label in set(labels) if label not in self.classes]:
            raise InvalidInput(f"{subject} {unknown[0]!r} is not one of {listed(self.classes)}.")


def warm_up() -> None:
    """Load the libraries and kernels that a campaign uses, so that no expert waits for them."""
    frame = pl.DataFrame({"x": np.linspace(0.0, 1.0, 20)})
    labeler = PoolLabeler(select(Table(frame), PoolParams()), PoolParams())
    labeler.tell(range(12), [0, 1] * 6)
    labeler.ask()
    cohen_kappa(["a", "b"], ["a", "b"])
