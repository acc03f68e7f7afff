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

# How much a block of runs may take while it is encoded, and stay in the processor's cache.
CACHED_BYTES = 1 << 23
# A smaller block is mostly Python's overhead, and a larger one shares out badly among the cores.
MIN_BLOCK_ROWS = 1 << 8
MAX_BLOCK_ROWS = 1 << 13
# A GPU needs a large block to be kept busy, and a bounded one so that any pool fits its memory.
GPU_BLOCK_ROWS = 1 << 18
# The CPU labels fewer runs than this before torch has even loaded.
MIN_GPU_RUNS = 50_000
# The report warns of a class with fewer labels, from which a model can't learn its extent.
FEW_LABELS = 5
# For a run that is identical to labeled ones, the model's vote is worth this many experts'. It is
# under 1, so that the model only breaks their ties.
MODEL_VOTE = 0.5

_LABELING = "Labeling the remaining runs"


def label(
    selection: Selection,
    params: LabelParams,
    progress: Progress,
    earlier: LabelingModel | None = None,
    audit: Audit | None = None,
) -> Result[LabelReport]:
    """Learn from the labels in the target column, and label the other runs.

    Where a run had several rows, no row of the input holds the values that were labeled, so the
    result's table begins with them.

    Args:
        selection: The runs, with a target that is blank where no expert has judged.
        params: The method, the device, and the columns to give shares by.
        progress: Told of each step.
        earlier: The model that a campaign started from, if any.
        audit: The campaign's latest audit, for the report.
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
    """Freeze the `labeler`'s model, and give each run a label, a confidence and a source.

    The other parameters are those of `label`. Learning always runs on the CPU, and only the
    prediction may move to a GPU.
    """
    groups = group_rows(selection, params.by)
    too_few_for_gpu = len(selection.rows) < MIN_GPU_RUNS and params.device == "auto"
    device = choose_device("cpu" if too_few_for_gpu else params.device)
    progress(0.1, "Learning from the experts' labels")
    model = labeler.freeze()
    probabilities = label_runs(model, labeler.pool.matrix, device, stage(progress, 0.3, 0.9))

    progress(0.9, "Counting each label's share")
    answers = labeler.answers
    code_of = {label: code for code, label in enumerate(model.classes)}
    labeled = labeler.pool.positions(answers)
    codes = np.array([code_of[label] for label in answers.values()], dtype=np.int64)
    _apply_expert_labels(probabilities, labeler.pool.kinds, labeled, codes)
    by_expert = np.zeros(len(probabilities), dtype=bool)
    by_expert[labeled] = True
    confidence = probabilities.max(axis=1).astype(np.float64).round(4)
    table = pl.DataFrame(
        {
            "row": selection.rows,
            "label": pl.Series(model.classes, strict=False).gather(probabilities.argmax(axis=1)),
            "confidence": confidence,
            "source": pl.Series(["model", "expert"]).gather(by_expert.astype(np.int8)),
        }
    )
    shares = label_shares(groups, model.classes, probabilities, by_expert, selection.groups)
    commonest = max(shares[: len(model.classes)], key=lambda share: share.share)
    accuracy = _accuracy_sentence(audit, model_labeled=not by_expert.all())
    report = LabelReport(
        summary=(
            f"Experts labeled {counted(len(labeled), 'run')} and the model {(~by_expert).sum():,}; "
            f"{commonest.share:.0%} are {commonest.label}. {accuracy}"
        ).strip(),
        method=params.method,
        device=device,
        gpu_steps=[] if device == "cpu" else ["labeling the remaining runs"],
        scope=selection.scope,
        warnings=_warnings(model, labeler.classes or ()),
        classes=model.classes,
        by_experts=by_expert.sum(),
        by_model=(~by_expert).sum(),
        shares=shares,
        confidence=np.histogram(confidence[~by_expert], bins=10, range=(0.0, 1.0))[0].tolist(),
        doubts=labeler.doubts(),
        audit=audit,
    )
    return Result(report, model, table)


@one_blas_thread
def label_runs(
    model: LabelingModel, matrix: FloatArray, device: str, progress: Progress
) -> FloatArray:
    """Each run's probability of each class, computed block by block.

    Args:
        model: The frozen labeler.
        matrix: The runs, with a column for each of the model's features.
        device: `cpu`, to use every core, or a torch device.
        progress: Told of each block.
    """
    if device != "cpu":
        return np.concatenate(list(_on_gpu(model, matrix, device, progress)))
    # Encoding holds about three doubles for each feature, and two for each column it makes.
    row_bytes = 24 * len(model.features) + 16 * len(model.encoder)
    step = min(MAX_BLOCK_ROWS, max(MIN_BLOCK_ROWS, CACHED_BYTES // row_bytes))
    if len(matrix) <= step:
        return model.probabilities(matrix)
    blocks = np.split(matrix, range(step, len(matrix), step))
    return np.concatenate(on_cores(model.probabilities, blocks, progress, _LABELING))


def _on_gpu(
    model: LabelingModel, matrix: FloatArray, device: str, progress: Progress
) -> Iterator[FloatArray]:
    import torch

    for start in range(0, len(matrix), GPU_BLOCK_ROWS):
        progress(start / len(matrix), _LABELING)
        block = torch.as_tensor(matrix[start : start + GPU_BLOCK_ROWS], device=device)
        yield model.probabilities(block).cpu().numpy()


def _apply_expert_labels(
    probabilities: FloatArray, kinds: IntArray, labeled: IntArray, codes: IntArray
) -> None:
    """An expert's label always wins, and runs identical to labeled ones take their labels."""
    classes = probabilities.shape[1]
    votes_by_kind = np.zeros((kinds.max() + 1, classes), dtype=probabilities.dtype)
    np.add.at(votes_by_kind, (kinds[labeled], codes), 1.0)
    duplicates = np.flatnonzero(votes_by_kind.sum(axis=1)[kinds])
    votes = votes_by_kind[kinds[duplicates]]
    total = votes.sum(axis=1, keepdims=True) + MODEL_VOTE
    probabilities[duplicates] = (votes + MODEL_VOTE * probabilities[duplicates]) / total
    probabilities[labeled] = np.eye(classes)[codes]


def _accuracy_sentence(audit: Audit | None, model_labeled: bool) -> str:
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
    if few := [model.classes[code] for code in np.flatnonzero(counts < FEW_LABELS)]:
        warnings.append(
            f"Fewer than {FEW_LABELS} runs are labeled {listed(few)}; the model may miss others."
        )
    return warnings
