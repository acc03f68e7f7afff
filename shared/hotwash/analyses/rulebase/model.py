"""An ordered list of rules. It predicts from the very conditions that are printed."""

from collections.abc import Sequence
from functools import cache
from typing import Self

import numpy as np

from hotwash.analyses.rulebase.predictor.coarse import CoarseClassifier, class_feature
from hotwash.errors import InvalidInput, UnknownColumn, listed
from hotwash.jit import compiled
from hotwash.learning.kernels import Bound
from hotwash.learning.model import Model, State, require
from hotwash.schemas.arrays import Array, BoolArray, FloatArray, IntArray
from hotwash.schemas.base import Label
from hotwash.schemas.features import Feature, fold_word
from hotwash.schemas.rulebase import NUMBER_OPS, WORD_OPS, Condition, Rule, RuleFile

# The kernel reads three flat arrays, so that scoring a row makes no Python call:
#
#     tests    | rule 0 | rule 0 | rule 1 | ...     one record for each condition, in order
#     ends     | 2 | 3 | ...                        where each rule's tests end
#     flags    | unseen | code 0 | code 1 | ...     a stretch for each test of a category
#
# A number passes from `low` to `high`. A category passes if its flag is set, among the
# `flag_count` flags from `start`. A blank passes if `blank` is set.
_TEST = np.dtype(
    [
        ("column", np.int64),
        ("low", np.float64),
        ("high", np.float64),
        ("start", np.int64),
        ("flag_count", np.int64),
        ("blank", np.bool_),
    ],
    align=True,
)


class RuleBase(Model):
    """A fitted or hand-edited rule base, checked and compiled.

    Args:
        file: Its rules, classes and columns, and the paper's Boltzmann machine if it has one.
    """

    kind = "rulebase"
    takes_unseen_words = True

    def __init__(self, file: RuleFile) -> None:
        self.file = file
        self.features = file.columns
        self.targets = [file.target]
        self.rules = file.rules
        self.classes = file.classes
        self.units = {feature.name: feature.unit for feature in self.features if feature.unit}
        readable = list(self.features)
        self._coarse = None
        if file.coarse:
            self._coarse = CoarseClassifier(file.coarse, self.features, len(self.classes))
            readable.append(class_feature(file.coarse.column, self.classes))
        _check_order(self.rules)
        ends = np.cumsum([len(rule.conditions) for rule in self.rules])
        self._match = Bound(_first_match, len(readable), (*_compile(self.rules, readable), ends))
        self.rule_classes: IntArray = _rule_classes(self.rules, self.classes)
        """Each rule's label, as a position in `classes`."""
        self._labels = np.array(self.classes)[self.rule_classes]

    def __reduce__(self) -> tuple[type, tuple[RuleFile]]:
        return RuleBase, (self.file,)

    def fired(self, matrix: FloatArray) -> IntArray:
        """The position, from 0, of the rule that decides each row of `matrix`."""
        return self._match(self._coarse.appended(matrix) if self._coarse else matrix)

    def outputs(self, matrix: FloatArray) -> dict[str, Array]:
        fired = self.fired(matrix)
        return {"label": self._labels[fired], "rule": fired + 1}

    def measured(self, matrix: FloatArray, truth: IntArray) -> "RuleBase":
        """The same rules, with their figures on the rows of `matrix`.

        `truth` is each row's class, as a position in `classes`.
        """
        fired = self.fired(matrix)
        decided = np.bincount(fired, minlength=len(self.rules)).tolist()
        right = np.bincount(fired, self.rule_classes[fired] == truth, len(self.rules)).tolist()
        rules = [
            rule.model_copy(update={"support": rows, "precision": hits / rows if rows else None})
            for rule, rows, hits in zip(self.rules, decided, right, strict=True)
        ]
        return RuleBase(self.file.model_copy(update={"rules": rules}))

    def state(self) -> State:
        spec = self.file.model_dump(exclude={"columns", "target"}, exclude_none=True)
        return State(self.features, self.targets, spec, {})

    @classmethod
    def restore(cls, state: State) -> Self:
        features, targets, spec, _ = state
        require(len(targets) == 1, "a rule base has one target")
        return cls(RuleFile.model_validate(spec | {"columns": features, "target": targets[0]}))


def _check_order(rules: Sequence[Rule]) -> None:
    if rules[-1].conditions:
        raise InvalidInput("The last rule must have no conditions, so that every row is decided.")
    for number, rule in enumerate(rules[:-1], 1):
        if not rule.conditions:
            raise InvalidInput(
                f"Rule {number} has no conditions, so no later rule could fire; move or remove it."
            )


def _rule_classes(rules: Sequence[Rule], classes: Sequence[Label]) -> IntArray:
    positions = {label: position for position, label in enumerate(classes)}
    if len(positions) < len(classes) or len({isinstance(label, str) for label in classes}) > 1:
        raise InvalidInput("The classes must differ, and be all words or all numbers.")
    for number, rule in enumerate(rules, 1):
        if rule.label not in positions:
            raise InvalidInput(
                f"Rule {number} gives {rule.label!r}, but the classes are {listed(classes)}; "
                "correct it, or add it to `classes`."
            )
    return np.array([positions[rule.label] for rule in rules])


def _compile(rules: Sequence[Rule], features: Sequence[Feature]) -> tuple[Array, BoolArray]:
    """The arrays `tests` and `flags`."""
    columns = {feature.name: index for index, feature in enumerate(features)}
    if len(columns) < len(features):
        raise InvalidInput("Two of the rule base's columns have the same name; remove one.")
    codes = cache(lambda column: features[column].codes())
    tests = []
    flags = bytearray()
    for number, rule in enumerate(rules, 1):
        for condition in rule.conditions:
            if condition.column not in columns:
                raise UnknownColumn(condition.column, columns)
            column = columns[condition.column]
            _check_condition(condition, features[column], codes(column), number)
            own_flags = _category_flags(condition, features[column], codes(column))
            blank = condition.or_blank or condition.op == "blank"
            tests.append((column, *_interval(condition), len(flags), len(own_flags), blank))
            flags += own_flags
    return np.array(tests, dtype=_TEST), np.array(flags, dtype=np.bool_)


def _check_condition(
    condition: Condition, feature: Feature, codes: dict[str, float], number: int
) -> None:
    if condition.op in (WORD_OPS if feature.type == "number" else NUMBER_OPS):
        ops = NUMBER_OPS if feature.type == "number" else WORD_OPS
        raise InvalidInput(
            f"Rule {number} tests the {feature.type} {feature.name!r} with {condition.op!r}; "
            f"its tests are {listed([*ops, 'blank', 'not blank'])}."
        )
    for word in condition.words:
        if fold_word(word) not in codes:
            raise InvalidInput(
                f"Rule {number} names {word!r}, but the words of {feature.name!r} are "
                f"{listed(feature.words)}; correct it, or add it to that column's `words`."
            )


def _interval(condition: Condition) -> tuple[float, float]:
    """The closed interval of the numbers that meet the condition."""
    cut = condition.value
    if not isinstance(cut, float):
        return (np.inf, -np.inf) if condition.op == "blank" else (-np.inf, np.inf)
    if condition.op.startswith("<"):
        return -np.inf, cut if condition.op == "<=" else float(np.nextafter(cut, -np.inf))
    return cut if condition.op == ">=" else float(np.nextafter(cut, np.inf)), np.inf


def _category_flags(condition: Condition, feature: Feature, codes: dict[str, float]) -> bytearray:
    if not condition.words:
        return bytearray()
    flags = bytearray([condition.op == "not in"]) * (len(feature.words) + 1)
    for word in condition.words:
        flags[int(codes[fold_word(word)]) + 1] = condition.op == "in"
    return flags


@compiled
def _first_match(matrix: FloatArray, arrays: tuple[Array, BoolArray, IntArray]) -> IntArray:
    """Each row leaves a rule at its first failed test, and the list at its first match."""
    tests, flags, ends = arrays
    fired = np.empty(len(matrix), dtype=np.int64)
    for row in range(len(matrix)):
        rule = 0
        index = 0
        while index < ends[rule]:
            test = tests[index]
            value = matrix[row, test.column]
            if np.isnan(value):
                holds = test.blank
            elif test.flag_count:
                is_seen = 0 <= value < test.flag_count - 1
                holds = flags[test.start + (int(value) + 1 if is_seen else 0)]
            else:
                holds = test.low <= value <= test.high
            if holds:
                index += 1
            else:
                index = ends[rule]
                rule += 1
        fired[row] = rule
    return fired
