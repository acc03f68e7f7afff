"""The `label` analysis: every run of a partly labeled table gets a label."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from hotwash.analyses.labeling.labeler import PoolLabeler
from hotwash.analyses.labeling.model import LabelingModel
from hotwash.analyses.labeling.run_index import run_frame
from hotwash.analyses.labeling.shares import group_rows, label_shares
from hotwash.analyses.running import Result
from hotwash.errors import counted, listed
from hotwash.learning.devices import choose_device
from hotwash.learning.threads import on_cores, one_blas_thread
from hotwash.progress import Progress, stage
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.base import Label
from hotwash.schemas.campaigns import COLUMN_PREFIX
from hotwash.schemas.labeling import Audit, LabelParams, LabelReport
from hotwash.tables.outputs import beside
from hotwash.tables.selection import Selection

_FEWEST_ROWS, _CPU_ROWS, _GPU_ROWS = 1 << 8, 1 << 13, 1 << 18
_CACHED_BYTES = 1 << 23
"""How much a block of runs may take while it is encoded, and stay in the processor's cache."""
_WORTH_A_GPU = 50_000
_FEW_LABELS = 5
_LABELING = "Labeling the remaining runs"


def label(
    selection: Selection,
    params: LabelParams,
    progress: Progress,
    earlier: LabelingModel | None = None,
    audit: Audit | None = None,
) -> Result[LabelReport]:
    """`earlier` is the model that a campaign started from, and `audit` is its latest audit.

    Where a run had several rows, no row of the input holds the values that were labeled, so the
    result's table begins with them.
    """
    progress(0.0, "Reading the experts' labels")
    labeler = PoolLabeler(selection, params, earlier=earlier)
    [target] = selection.scope.targets
    labeler.tell_column(selection.frame.get_column(target))
    result = finish(labeler, selection, params, progress, audit)
    if not selection.summary or result.table is None:
        return result
    runs = run_frame(selection).drop([target] if target.startswith(COLUMN_PREFIX) else [])
    return replace(result, table=beside(runs, result.table))


def finish(
    labeler: PoolLabeler,
    selection: Selection,
    params: LabelParams,
    progress: Progress,
    audit: Audit | None = None,
) -> Result[LabelReport]:
    """Freeze the labeler's model, and give each run a label, a confidence and a source."""
    groups = group_rows(selection, params.by)
    few = len(selection.rows) < _WORTH_A_GPU and params.device == "auto"
    device = choose_device("cpu" if few else params.device)
    progress(0.1, "Learning from the experts' labels")
    model = labeler.freeze()
    chances = label_runs(model, labeler.pool.matrix, device, stage(progress, 0.3, 0.9))

    progress(0.9, "Counting each label's share")
    answers, code_of = labeler.answers, {label: code for code, label in enumerate(model.classes)}
    told = labeler.pool.positions(answers)
    codes = np.array([code_of[label] for label in answers.values()], dtype=np.int64)
    _follow_experts(chances, labeler.pool.kinds, told, codes)
    by_expert = np.zeros(len(chances), dtype=bool)
    by_expert[told] = True
    confidence = chances.max(axis=1).astype(np.float64).round(4)
    table = pl.DataFrame(
        {
            "row": selection.rows,
            "label": pl.Series(model.classes, strict=False).gather(chances.argmax(axis=1)),
            "confidence": confidence,
            "source": pl.Series(["model", "expert"]).gather(by_expert.astype(np.int8)),
        }
    )
    shares = label_shares(groups, model.classes, chances, by_expert, selection.groups)
    common = max(shares[: len(model.classes)], key=lambda share: share.share)
    report = LabelReport(
        summary=(
            f"Experts labeled {counted(len(told), 'run')} and the model {(~by_expert).sum():,}; "
            f"{common.share:.0%} are {common.label}. {_accuracy(audit, not by_expert.all())}"
        ).strip(),
        method=params.method,
        device=device,
        scope=selection.scope,
        warnings=_warnings(model, labeler.classes or ()),
        classes=model.classes,
        by_experts=by_expert.sum(),
        by_model=(~by_expert).sum(),
        shares=shares,
        confidence=np.histogram(confidence[~by_expert], 10, (0.0, 1.0))[0].tolist(),
        doubts=labeler.doubts(),
        audit=audit,
    )
    return Result(report, model, table)


@one_blas_thread
def label_runs(
    model: LabelingModel, matrix: FloatArray, device: str, progress: Progress
) -> FloatArray:
    """Each run's probability of each class: block by block, on every core or on the GPU."""
    if device != "cpu":
        return np.concatenate(list(_on_gpu(model, matrix, device, progress)))
    row_bytes = 24 * len(model.features) + 4 * len(model.encoding.owners)
    step = min(_CPU_ROWS, max(_FEWEST_ROWS, _CACHED_BYTES // row_bytes))
    if len(matrix) <= step:
        return model.probabilities(matrix)
    blocks = np.split(matrix, range(step, len(matrix), step))
    return np.concatenate(on_cores(model.probabilities, blocks, progress, _LABELING))


def _on_gpu(
    model: LabelingModel, matrix: FloatArray, device: str, progress: Progress
) -> Iterator[FloatArray]:
    import torch

    for start in range(0, len(matrix), _GPU_ROWS):
        progress(start / len(matrix), _LABELING)
        block = torch.as_tensor(matrix[start : start + _GPU_ROWS], device=device)
        yield model.probabilities(block).cpu().numpy()


def _follow_experts(chances: FloatArray, kinds: IntArray, told: IntArray, codes: IntArray) -> None:
    """An expert's label always wins, and runs identical to labeled ones take their labels.

    There the model counts as half an expert, so that it only breaks ties.
    """
    votes = np.zeros((kinds.max() + 1, chances.shape[1]), dtype=chances.dtype)
    np.add.at(votes, (kinds[told], codes), 1.0)
    twins = np.flatnonzero(votes.sum(axis=1)[kinds])
    counts = votes[kinds[twins]]
    chances[twins] = (counts + 0.5 * chances[twins]) / (counts.sum(axis=1, keepdims=True) + 0.5)
    chances[told] = np.eye(chances.shape[1])[codes]


def _accuracy(audit: Audit | None, model_labeled: bool) -> str:
    if audit is None or audit.accuracy.value is None:
        return "Only an audit can say how accurate the model is." if model_labeled else ""
    rate = audit.accuracy
    return (
        f"An audit of {counted(rate.runs, 'run')} found the model, as it stood before those "
        f"answers, {rate.value:.1%} accurate ({rate.interval})."
    )


def _warnings(model: LabelingModel, declared: Sequence[Label]) -> list[str]:
    if len(model.classes) == 1:
        return [f"Every label so far is {model.classes[0]!r}, so the model knows no other class."]
    warnings = []
    if unseen := [label for label in declared if label not in model.classes]:
        warnings.append(f"No run is labeled {listed(unseen)} yet, so the model never says so.")
    counts = np.bincount(model.example_codes)
    if few := [c for c, count in zip(model.classes, counts, strict=True) if count < _FEW_LABELS]:
        warnings.append(
            f"Fewer than {_FEW_LABELS} runs are labeled {listed(few)}; the model may miss others."
        )
    return warnings
