import re
import uuid

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from hotwash.demo import air_defence
from tests.servers import eventually
from tests.step_logs import outbreaks


@pytest.fixture(scope="module")
def dataset(admin):
    runs = air_defence.generate().sample(200, seed=0)
    replay = pl.format("https://testbed.example/replays/{}", "run_id").alias("replay")
    admin.declare("raids", roles=air_defence.ROLES, units=air_defence.UNITS)
    admin.push("raids", runs.with_columns(replay))
    return "raids"


@pytest.fixture
def campaign(admin, dataset):
    name = f"verdicts-{uuid.uuid4().hex[:6]}"
    admin.create_campaign(name, dataset, replay_column="replay", criteria="Stopped <far> out?")
    return name


def shown_row(page, other_than=None):
    title = page.get_by_role("heading", level=1)
    expect(title).to_have_text(re.compile(rf"^Run (?!{other_than}$)\d+$"))
    return int(title.inner_text().split()[1])


def start_labeling(expert, campaign):
    """Open the page, and wait until it has fetched the run after the first as well."""

    def is_ahead(response):
        return response.url.endswith("/next") and response.request.post_data_json["besides"]

    with expert.page.expect_response(is_ahead) as ahead:
        expert.page.goto(f"/campaigns/{campaign}/label")
    ahead.value.finished()
    return shown_row(expert.page), ahead.value.json()["row"]


def record(admin, campaign, length):
    def entries():
        found = admin.request("GET", f"/v1/campaigns/{campaign}/labels").json()[::-1]
        return len(found) >= length and found

    return [(e["row"], e["kind"], e["label"], e["note"]) for e in eventually(entries)]


def test_an_expert_answers_doubts_notes_and_undoes_by_key(visit, admin, campaign):
    expert = visit("expert")
    page, keys = expert.page, expert.page.keyboard
    expert.press("Label runs", page.get_by_role("row", name=campaign))
    first = shown_row(page)
    expect(page.get_by_text("Stopped <far> out?")).to_be_visible()
    expect(expert.card("Outcomes").locator(".value")).to_have_count(18)
    expect(expert.card("Outcomes").locator(".strip .dot").first).to_be_visible()
    run_id = admin.runs("raids")["run_id"][first]
    replay = page.get_by_role("link", name="Replay")
    expect(replay).to_have_attribute("href", f"https://testbed.example/replays/{run_id}")

    keys.press("1")
    second = shown_row(page, first)
    keys.press("n")
    keys.type("under 2 km")
    keys.press("Enter")
    keys.press("?")
    third = shown_row(page, second)
    keys.press("1")
    shown_row(page, third)
    keys.press("u")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Run {third}")
    keys.press("2")
    assert record(admin, campaign, 5) == [
        (first, "label", "satisfied", ""),
        (second, "unsure", None, "under 2 km"),
        (third, "label", "satisfied", ""),
        (third, "undo", None, ""),
        (third, "label", "unsatisfied", ""),
    ]

    expect(page.locator("#last")).to_have_text(f"Run {third}: unsatisfied. Saved.")
    expert.press(campaign)
    expect(page.locator(".tile", has_text="Labeled by experts")).to_contain_text("2of 200")
    expect(page.locator("main")).not_to_contain_text(re.compile("suggests|second look|Delete"))
    expert.press("Your answers")
    expert.press(f"Run {first}")
    expect(expert.card("Outcomes")).to_be_visible()
    # The answer leads back to the list. Closing Chromium's context on the way there can hang.
    with page.expect_navigation():
        keys.press("2")
    expert.settle()
    assert record(admin, campaign, 6)[-1] == (first, "label", "unsatisfied", "")


def test_the_next_run_needs_no_network_and_an_outage_loses_no_answer(visit, admin, campaign):
    expert = visit("expert")
    first, second = start_labeling(expert, campaign)
    expert.context.set_offline(True)
    expert.page.keyboard.press("2")
    assert shown_row(expert.page, first) == second
    expect(expert.page.get_by_role("alert")).to_contain_text("does not answer")
    expert.page.keyboard.press("1")
    expert.page.keyboard.press("1")  # No run is on show, so this one must not count.
    expert.context.set_offline(False)
    assert shown_row(expert.page, second) != first
    expert.forgive("ERR_INTERNET_DISCONNECTED")
    assert record(admin, campaign, 2) == [
        (first, "label", "unsatisfied", ""),
        (second, "label", "satisfied", ""),
    ]


def test_a_held_key_answers_one_run_and_a_used_budget_ends_the_work(visit, admin, campaign):
    admin.change_campaign(campaign, budget=2)
    expert = visit("expert")
    first, second = start_labeling(expert, campaign)
    for _ in range(5):
        expert.page.keyboard.down("1")
    expert.page.keyboard.up("1")
    assert shown_row(expert.page, first) == second
    expert.page.keyboard.press("2")
    expect(expert.page.locator("#run")).to_contain_text("budget")
    assert [label for _, _, label, _ in record(admin, campaign, 2)] == ["satisfied", "unsatisfied"]


def test_an_analyst_opens_audits_rules_on_and_finishes_a_campaign(visit, admin, dataset):
    analyst = visit("analyst")
    page = analyst.page
    analyst.open(f"/datasets/{dataset}/campaign")
    page.get_by_label("Name").fill("评审")
    for index, label in enumerate(["好", "差"]):
        page.get_by_role("textbox", name="Labels").nth(index).fill(label)
    page.get_by_label("Replay column").fill("replay")
    page.get_by_label("Budget").fill("40")
    analyst.press("Open the campaign")
    expect(analyst.card("Budget")).to_contain_text("0 of 40")
    for row in range(10):
        admin.answer("评审", row, "好差"[row % 2])

    page.get_by_text("Change the rules").click()
    page.get_by_label("Budget", exact=True).last.fill("")
    analyst.press("Save the rules")
    assert admin.campaign("评审").budget is None

    page.get_by_text("Audit the model").click()
    page.get_by_label("Size").fill("2")
    analyst.press("Start an audit")
    expect(page.locator("#standing")).to_contain_text("0 of 2 runs")
    for _ in range(2):
        admin.answer("评审", admin.next_run("评审").row, "好")
    analyst.open("/campaigns/评审/runs/0?ruling=true")
    expect(analyst.card("Outcomes")).to_be_visible()
    page.keyboard.press("2")
    expect(page.locator(".tile", has_text="Audited accuracy")).to_contain_text("% to ")
    assert record(admin, "评审", 13)[-1] == (0, "ruling", "差", "")

    page.get_by_text("Finish, and label every run").click()
    analyst.press("Finish")
    expect(page.locator(".answer")).to_contain_text("Experts labeled 12 runs")
    analyst.open("/campaigns/评审")
    analyst.press("Shares and export")
    page.get_by_role("combobox", name="By").first.fill("plan")
    analyst.press("Show the shares")
    expect(analyst.card("Shares by plan")).to_be_visible()
    assert set(pl.read_csv(analyst.download("Export"))["label"]) == {"好", "差"}
    analyst.open("/campaigns/评审")
    analyst.press("Reopen")
    assert admin.campaign("评审").state == "open"
    analyst.press("Delete campaign")
    expect(page.get_by_role("status")).to_have_text("The campaign is deleted.")
    assert "评审" not in [campaign.name for campaign in admin.campaigns()]


def test_an_expert_sees_how_a_runs_results_moved_over_time(visit, admin):
    log = outbreaks(units=2)
    admin.push("outbreaks", log)
    admin.create_campaign("outbreaks", "outbreaks")
    expert = visit("expert")
    row, ahead = start_labeling(expert, "outbreaks")
    charts = expert.card("Over time")
    expect(charts.get_by_role("figure")).to_have_count(2)
    expect(expert.card("Outcomes")).to_contain_text("as the mean over 'unit'")

    for shown in (row, ahead):
        run = log.filter(trial=log["trial"][shown])
        ill = run.group_by("tick").agg(pl.col("ill").mean()).sort("tick")["ill"]
        peak = f"highest {ill.max():.5g} at {ill.arg_max()}."
        chart = charts.get_by_role("img", name=re.compile(f"^ill over tick: from 5 at 0.*{peak}"))
        drawn = re.findall(r"[ML][\d.]+,([\d.]+)", chart.locator(".own").get_attribute("d"))
        assert np.corrcoef(np.array(drawn, dtype=float), ill)[0, 1] < -0.999
        assert chart.locator(".others").bounding_box()["width"] > 200
        expert.page.keyboard.press("1")
    assert [entry[0] for entry in record(admin, "outbreaks", 2)] == [row, ahead]
