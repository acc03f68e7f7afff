"""Calls on labeling campaigns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hotwash.client.connection import Connection, once, route
from hotwash.schemas.base import Label
from hotwash.schemas.campaigns import AnswerReceipt, Campaign, CampaignSummary, NextRun, SecondLook
from hotwash.schemas.jobs import Job
from hotwash.schemas.labeling import Share

if TYPE_CHECKING:
    import polars as pl


class CampaignCalls(Connection):
    def create_campaign(self, name: str, dataset: str, **settings: Any) -> Campaign:
        """Open a campaign. `settings` are the fields of `NewCampaign`."""
        body = {"name": name, "dataset": dataset, **settings}
        return self._campaign("POST", json=body, headers=once())

    def campaigns(self, dataset: str | None = None) -> list[CampaignSummary]:
        """The newest campaigns first."""
        params = {} if dataset is None else {"dataset": dataset}
        return self._call(list[CampaignSummary], "GET", route("campaigns"), params=params)

    def campaign(self, name: str) -> Campaign:
        return self._campaign("GET", name)

    def change_campaign(self, name: str, **rules: Any) -> Campaign:
        """Change the given fields of `Rules`. None takes a budget or a target away."""
        return self._campaign("PATCH", name, json=rules, headers=once())

    def next_run(self, campaign: str) -> NextRun:
        """A run, reserved for this token. Its `row` is None when there is nothing to label."""
        path = route("campaigns", campaign, "next")
        return self._call(NextRun, "POST", path, headers=once())

    def answer(
        self, campaign: str, row: int, label: Label | None, note: str = "", *, ruling: bool = False
    ) -> AnswerReceipt:
        """Label a run, or say with None that you are unsure."""
        body = {"row": row, "label": label, "unsure": label is None, "note": note, "ruling": ruling}
        return self._receipt(campaign, "labels", body)

    def undo(self, campaign: str, answer: int | None = None) -> AnswerReceipt:
        """Take back the answer with this number, or else your latest."""
        return self._receipt(campaign, "undo", {"answer": answer})

    def start_audit(self, campaign: str, size: int | None = None) -> Campaign:
        """Freeze the model, and send experts a random sample of the runs that it would label."""
        return self._campaign("POST", campaign, "audits", json={"size": size})

    def cancel_audit(self, campaign: str) -> Campaign:
        return self._campaign("POST", campaign, "audits", "cancel")

    def second_look(self, campaign: str) -> list[SecondLook]:
        """Conflicts, doubted labels, runs that went on after their label, and those left unsure."""
        return self._call(list[SecondLook], "GET", route("campaigns", campaign, "second-look"))

    def ask_again(self, campaign: str, rows: Sequence[int]) -> None:
        """Send each of these runs to one more expert."""
        path = route("campaigns", campaign, "second-look")
        self.request("POST", path, json={"rows": list(rows)}, headers=once())

    def finish_campaign(self, name: str, model: str | None = None, by: Sequence[str] = ()) -> Job:
        """Queue the job that gives every run a label."""
        body = {"model": model, "by": by}
        path = route("campaigns", name, "finish")
        return self._call(Job, "POST", path, json=body, headers=once())

    def reopen_campaign(self, name: str) -> Campaign:
        return self._campaign("POST", name, "reopen", headers=once())

    def campaign_shares(self, name: str, by: Sequence[str] = ()) -> list[Share]:
        """Each label's share of the finished labels, overall and then by group."""
        return self._call(list[Share], "GET", route("campaigns", name, "shares"), params={"by": by})

    def campaign_labels(self, name: str, where: str | None = None) -> "pl.DataFrame":
        """Every run of a finished campaign, with its label, confidence and source."""
        return self._table(route("campaigns", name, "export"), where=where)

    def campaign_answers(self, name: str) -> "pl.DataFrame":
        """The whole record: who said what about which run, when, and how quickly."""
        return self._table(route("campaigns", name, "export", "answers"))

    def delete_campaign(self, name: str, force: bool = False) -> None:
        self.request("DELETE", route("campaigns", name), params={"force": force})

    def _campaign(self, method: str, *parts: str, **options: Any) -> Campaign:
        return self._call(Campaign, method, route("campaigns", *parts), **options)

    def _receipt(self, campaign: str, action: str, body: dict[str, Any]) -> AnswerReceipt:
        path = route("campaigns", campaign, action)
        return self._call(AnswerReceipt, "POST", path, json=body, headers=once())
