"""A file's runs, from the first question to the labeled table."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from hotwash.analyses.labeling.analysis import finish
from hotwash.analyses.labeling.labeler import PoolLabeler
from hotwash.analyses.labeling.run_index import RunIndex
from hotwash.analyses.labeling.shares import group_rows
from hotwash.analyses.running import Result
from hotwash.api.files import read_model
from hotwash.cli.label.experts import Oracle, Person
from hotwash.cli.label.journal import Journal
from hotwash.cli.label.session import Session
from hotwash.cli.output import progress_bar
from hotwash.errors import InvalidInput, counted
from hotwash.learning.devices import choose_device
from hotwash.schemas.analysis import EVERY_ROW
from hotwash.schemas.base import Label
from hotwash.schemas.features import fold_word
from hotwash.schemas.labeling import VERDICTS, LabelParams, LabelReport, PoolParams, SessionParams
from hotwash.tables.outputs import beside
from hotwash.tables.selection import Selection, select
from hotwash.tables.table import Table
from hotwash.tables.targets import check_target


def label_file(
    table: Table,
    params: LabelParams,
    session: SessionParams,
    answers: Path | None,
    start_from: Path | None,
) -> Result[LabelReport]:
    journal = Journal(answers)
    params = _as_begun(params, journal)
    selection = _select(table, params, session.oracle)
    index = RunIndex(table, selection, params)
    _check_same_questions(index, journal)
    # Whatever the end would refuse is refused before an expert spends time.
    group_rows(selection, params.by)
    if params.device == "cuda":
        choose_device(params.device)
    earlier: Any = read_model(start_from) if start_from else None
    columns = [index.last_known(n) for n in (params.target, session.oracle) if n]
    known = [label for column in columns for label in column.drop_nulls().unique().sort()]
    known += getattr(earlier, "classes", [])
    saved = [entry.label for entry in journal.entries if entry.label is not None]
    classes = _classes(session.classes, known, saved)

    labeler = PoolLabeler(selection, params, classes, earlier)
    if params.target is not None:
        labeler.tell_column(columns[0])
    sitting = Session(labeler, index, journal, session)
    if session.oracle is not None:
        truth = dict(zip(selection.rows.tolist(), columns[-1].to_list(), strict=True))
        sitting.run(Oracle(truth), replay=True)
    else:
        if journal.entries:
            print(
                f"Carrying on from {counted(len(labeler), 'label')} in {answers}.", file=sys.stderr
            )
        sitting.run(Person(classes, session.criteria, table.units))

    with progress_bar() as progress:
        result = finish(labeler, selection, params, progress, sitting.history.latest_audit)
    assert result.table is not None
    if session.oracle is not None:
        result.report.oracle_accuracy = _match(result.table, columns[-1])
    return replace(result, table=beside(index.frame, result.table))


def _as_begun(params: LabelParams, journal: Journal) -> LabelParams:
    """Saved answers are read as they were given, unless the options say otherwise."""
    begun: dict[str, Any] = {"per_run": params.per_run or journal.per_run}
    if journal.read_settings and "learn_from" not in params.model_fields_set:
        begun["learn_from"] = "all"
    return params.model_copy(update=begun)


def _check_same_questions(index: RunIndex, journal: Journal) -> None:
    """An answer on one row is no verdict on its run, nor the other way round."""
    if not journal.entries or index.selection.structure.runs is None:
        return
    by_row = journal.per_run == [EVERY_ROW]
    about = f"The answers in {str(journal.path)!r} are about {'single rows' if by_row else 'runs'}"
    if by_row == bool(index.merged):
        raise InvalidInput(
            f"{about}; drop --per-run, or start afresh with --answers and a new file."
        )
    if by_row:
        print(
            f"{about}, and so is this sitting. To judge whole runs, start afresh with --answers "
            "and a new file.",
            file=sys.stderr,
        )


def _select(table: Table, params: LabelParams, oracle: str | None) -> Selection:
    """Neither the target nor the oracle is ever an input."""
    if oracle is not None:
        if oracle == params.target:
            raise InvalidInput("The target's labels are all known at the start; drop --target.")
        check_target(table, oracle, "class")
        if params.target is None:
            return select(table, params.model_copy(update={"target": oracle}))
        return select(table, params.model_copy(update={"ignore": [*params.ignore, oracle]}))
    if params.target is not None:
        return select(table, params)
    return select(table, PoolParams(**params.model_dump(include=set(PoolParams.model_fields))))


def _classes(named: list[Label], known: list[Label], saved: list[Label]) -> list[Label]:
    """The labels on offer. One typed as `1` is the same class as a column's number 1."""
    if not named and {fold_word(label) for label in known + saved} <= set(VERDICTS):
        named = list(VERDICTS)
    typed = {fold_word(label): label for label in known + saved}
    classes = list(dict.fromkeys([typed.get(fold_word(n), n) for n in named] + known + saved))
    if len(classes) < 2:
        raise InvalidInput(f"The only label so far is {classes[0]!r}; name each with --class.")
    return classes


def _match(labels: pl.DataFrame, truth: pl.Series) -> float | None:
    """The share of the model's labels that match the truth, where that is known."""
    made = labels.get_column("source") == "model"
    share = (
        (labels.get_column("label").cast(truth.dtype, strict=False) == truth).filter(made).mean()
    )
    return share if isinstance(share, float) else None
