"""The page of a screening report."""

from hotwash.reports.blocks import Bars, Block, Cell, Grid, HeatMap, Lines, Scatter, Series
from hotwash.schemas.screening import Effect, Factor, ScreenReport, TargetReport

# As much as a page can show legibly. The report's JSON has the rest.
MAX_FACTORS = 40
MAX_CURVES = 12
MAX_TARGETS = 6
# A few factors that were not selected show how sharp the cut is.
RUNNERS_UP = 5
_EFFECT_COLUMNS = ["Share of variance", "Strongest interaction"]


def view(report: ScreenReport) -> list[Block]:
    """The charts and tables of `report`, in the order in which they are shown."""
    top = _drawn(report)
    blocks: list[Block] = [
        Bars(
            "Importance",
            "Gate" if report.method == "paper" else "Mean share of a target's variance",
            [factor.name for factor in top],
            [factor.importance for factor in top],
            [factor.selected for factor in top],
        ),
        _heat_map(report),
        _factors(report),
        _errors(report),
    ]
    if len(report.targets) > 1 or report.one_at_a_time:
        blocks += filter(None, map(_selected_for, report.targets))
    blocks += _curves(report)
    blocks += map(_held_out_runs, report.targets[:MAX_TARGETS])
    return [*blocks, _training(report)]


def _drawn(report: ScreenReport) -> list[Factor]:
    """The top of the ranking, with enough of the rest to show the drop."""
    return report.factors[: min(len(report.selected) + 2 * RUNNERS_UP, MAX_FACTORS)]


def _held_out_runs(target: TargetReport) -> Scatter:
    title = f"Held-out runs: {target.name}"
    return Scatter(title, "Actual", "Predicted", target.actual, target.predicted, True)


def _training(report: ScreenReport) -> Lines:
    series = [
        Series(f"{target.name}: {name}", curve.x, curve.y)
        for target in report.targets[:MAX_TARGETS]
        for name, curve in target.training.items()
    ]
    return Lines("Training", "Epoch", "Mean squared error, standardised", series)


def _factors(report: ScreenReport) -> Grid:
    """The selected factors come first, so that the terminal shows a pinned one however it ranks."""
    ranked = sorted(enumerate(report.factors, 1), key=lambda pair: not pair[1].selected)
    rows = [
        [
            rank,
            factor.name,
            "pinned" if factor.pinned else factor.selected,
            factor.importance,
            _percent(factor.stability),
            factor.effect_on,
            *_effect_cells(factor.effect),
        ]
        for rank, factor in ranked
    ]
    columns = ["Rank", "Factor", "Selected", "Importance", "Folds", "Moves most", *_EFFECT_COLUMNS]
    return Grid("Factors", columns, rows, len(report.selected) + RUNNERS_UP)


def _errors(report: ScreenReport) -> Grid:
    columns = ["Target", "MAE", "MAPE %", "RRMSE", "RRMSE without the selected", "Wilcoxon p"]
    rows: list[list[Cell]] = [
        [_title(t), t.error.mae, t.error.mape, t.error.rrmse, t.ablation.rrmse, t.ablation.p_value]
        for t in report.targets
    ]
    return Grid(f"Errors over {report.folds} folds, and ablation", columns, rows, None)


def _heat_map(report: ScreenReport) -> HeatMap:
    names = [factor.name for factor in _drawn(report)]
    by_target = [{f.name: f.importance for f in target.factors} for target in report.targets]
    return HeatMap(
        "Gates" if report.method == "paper" else "Importance for each target",
        names,
        [target.name for target in report.targets],
        [[importance[name] for importance in by_target] for name in names],
        marked=report.selected,
    )


def _selected_for(target: TargetReport) -> Grid | None:
    selected = [factor for factor in target.factors if factor.selected]
    columns = ["Factor", "Folds", *_EFFECT_COLUMNS, "p of the change"]
    rows = [[f.name, _percent(f.stability), *_effect_cells(f.effect), f.p_value] for f in selected]
    width = len(columns) - all(factor.p_value is None for factor in selected)
    grid = Grid(f"Selected for {_title(target)}", columns[:width], [row[:width] for row in rows])
    return grid if rows else None


def _curves(report: ScreenReport) -> list[Lines]:
    return [
        Lines(
            f"Effect of {factor.name}",
            factor.name,
            factor.effect_on,
            [Series(factor.effect_on, factor.effect.curve.x, factor.effect.curve.y)],
        )
        for factor in report.factors
        if factor.effect and factor.effect_on
    ][:MAX_CURVES]


def _effect_cells(effect: Effect | None) -> list[Cell]:
    if effect is None:
        return [None, None]
    other = effect.interaction
    return [f"{effect.share:.1%}", f"{other.factor} ({other.share:.1%})" if other else None]


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.0%}"


def _title(target: TargetReport) -> str:
    return f"{target.name} = {target.word}" if target.word else target.name
