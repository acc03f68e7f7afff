"""Campaigns as blocks."""

from collections.abc import Sequence

from hotwash.analyses.labeling.view import audit_blocks
from hotwash.errors import counted
from hotwash.reports.blocks import Block, Cell, Facts, Grid, Text
from hotwash.reports.operations import ago, duration
from hotwash.schemas.campaigns import Campaign, CampaignSummary, Progress, SecondLook

_STOPS = {"target": "on its target", "budget": "on its budget", "empty": "with an empty pool"}


def campaign_grid(campaigns: Sequence[CampaignSummary]) -> Grid:
    rows: list[list[Cell]] = [
        [c.name, c.dataset, state_text(c), c.labeled, f"{ago(c.created_at)}, by {c.created_by}"]
        for c in campaigns
    ]
    return Grid("Campaigns", ["Campaign", "Dataset", "State", "Labeled", "Opened"], rows, None)


def campaign_blocks(campaign: Campaign) -> list[Block]:
    facts: dict[str, Cell] = {name: value for name, value in _facts(campaign).items() if value}
    blocks: list[Block] = [Facts(f"Campaign {campaign.name}", facts)]
    if campaign.warnings:
        blocks.append(Text("Needs attention", "\n".join(campaign.warnings)))
    if campaign.criteria:
        blocks.append(Text("Criteria", campaign.criteria))
    if campaign.accuracy:
        blocks += [Text("Accuracy", campaign.accuracy.statement)]
        blocks += audit_blocks(campaign.accuracy.audit)
    if campaign.experts:
        rows: list[list[Cell]] = [
            [e.name, e.answers, e.unsure, duration(e.seconds), duration(e.median_seconds)]
            for e in campaign.experts
        ]
        blocks.append(Grid("Experts", ["Expert", "Answers", "Unsure", "Time", "Median"], rows))
    return blocks


def second_look_grid(looks: Sequence[SecondLook]) -> Grid:
    rows: list[list[Cell]] = [
        [
            look.row,
            look.reason + ", asked again" * look.asked_again,
            look.label,
            "; ".join(
                f"{a.expert}: {'unsure' if a.label is None else a.label}"
                + (f" ({a.note})" if a.note else "")
                for a in look.answers
            ),
            None if look.probability is None else f"{look.suggested} ({look.probability:.0%})",
        ]
        for look in looks
    ]
    columns = ["Row", "Why", "Label", "Answers", "The model suggests"]
    return Grid("Worth a second look", columns, rows, None)


def state_text(progress: Progress) -> str:
    if progress.state == "stopped" and progress.stop_reason in _STOPS:
        return f"stopped {_STOPS[progress.stop_reason]}"
    return progress.state


def _facts(campaign: Campaign) -> dict[str, Cell]:
    agreement, result = campaign.agreement, campaign.result
    kappa = "" if not agreement or agreement.kappa is None else f", kappa {agreement.kappa:.2f}"
    used = "" if campaign.asked is None else f", {campaign.asked:,} used"
    return {
        "Dataset": campaign.dataset,
        "State": state_text(campaign),
        "Labeled by experts": f"{campaign.labeled:,} of {campaign.runs:,} runs",
        "Labels": ", ".join(f"{count.label} {count.runs:,}" for count in campaign.counts),
        "Unsure": campaign.unsure,
        "Budget": campaign.budget and f"{counted(campaign.budget, 'run')}{used}",
        "Target accuracy": campaign.target_accuracy and f"{100 * campaign.target_accuracy:g}%",
        "Agreement": f"{agreement.share:.0%} of {counted(agreement.runs, 'run')}{kappa}"
        if agreement
        else None,
        "Conflicts": campaign.conflicts,
        "Expert time spent": campaign.seconds_spent and duration(campaign.seconds_spent),
        "Expert time saved": duration(campaign.seconds_saved),
        "Result": f"job {result.job}, version {result.model_version} of {result.model}"
        if result
        else None,
    }
