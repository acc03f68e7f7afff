import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from hotwash.demo import indicators, tracks, units
from hotwash.schemas.registry import ANALYSES
from tests.console.browser import TABLET

MARKUP = "<img src=x onerror=alert(1)>"
DROP = """text => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "first trial.csv"));
    document.querySelector(".drop").dispatchEvent(
        new DragEvent("drop", { dataTransfer, bubbles: true })
    );
}"""


def run_job(analyst, dataset, kind, **fields):
    """Fill in an analysis's form, and wait on the job's page for its report."""
    analyst.open(f"/datasets/{dataset}/analyse/{kind}")
    for label, value in fields.items():
        analyst.page.get_by_label(label).first.fill(value)
    analyst.press("Start")
    expect(analyst.page.locator("h1 .badge")).to_have_text("succeeded", timeout=180_000)
    analyst.settle()
    return analyst.page.url.rpartition("/")[2]


def test_an_analyst_drops_a_file_corrects_its_reading_and_manages_its_runs(visit, admin):
    analyst = visit("analyst")
    page = analyst.page
    analyst.press("Add runs")
    expect(page.get_by_label("File")).to_be_visible()
    page.wait_for_load_state()
    page.evaluate(DROP, "")
    expect(page.get_by_role("alert")).to_contain_text("empty")
    analyst.forgive("422")
    lines = (f"{n % 3};{n * 7 % 11 + 0.5};{n % 4}" for n in range(30))
    page.evaluate(DROP, "\n".join([f"plan;距离.km;{MARKUP}", *lines]))
    expect(page.locator("#columns")).to_contain_text("30 rows and 3 columns")
    assert "first-trial" not in [dataset.name for dataset in admin.datasets()]
    page.get_by_label("Role of 距离.km").select_option("outcome")
    page.get_by_label("Type of plan").select_option("category")
    expect(page.locator("#columns tbody tr").first).to_contain_text("0, 1, 2")
    analyst.press("Store the runs")
    expect(page.get_by_role("status")).to_have_text("30 runs added.")

    page.get_by_label(f"Role of {MARKUP}").select_option("factor")
    page.get_by_label("Unit of 距离.km").fill("km")
    analyst.press("Save changes")
    assert [(c.name, c.type, c.role, c.unit) for c in admin.dataset("first-trial").columns] == [
        ("plan", "category", "factor", None),
        ("距离.km", "number", "outcome", "km"),
        (MARKUP, "number", "factor", None),
    ]

    page.get_by_label("Show only the runs where").fill('"距离.km" > 10')
    analyst.press("Filter")
    expect(page.locator("#runs tbody tr")).to_have_count(3)
    page.get_by_label("row", exact=True).fill("4")
    analyst.press("Apply")
    expect(page.get_by_role("status")).to_have_text("1 run changed; the dataset has 29.")
    page.get_by_label("Format").select_option("Parquet")
    assert pl.read_parquet(analyst.download("Download")).height == 29
    analyst.press("Withdraw")
    expect(page.locator(".heading")).to_contain_text("0 runs (30 more withdrawn)")
    analyst.press("Restore")
    expect(page.locator(".heading")).to_contain_text("30 runs and")
    analyst.press("Delete dataset")
    expect(page.get_by_role("status")).to_have_text("The dataset is deleted.")


def test_an_analyst_uploads_steps_under_a_key_of_several_columns(visit, admin):
    analyst = visit("analyst")
    page = analyst.page
    analyst.open("/upload")
    lines = (f"{n // 4},{n % 4},{n % 2},{n * 1.5}" for n in range(12))
    page.evaluate(DROP, "\n".join(["trial,tick,side,stock", *lines]))
    page.get_by_label("Role of tick").select_option("step")
    page.get_by_label("Role of side").select_option("entity")
    page.get_by_label("Dataset").fill("steps")
    key = page.get_by_role("combobox", name="Key", exact=True)
    key.first.fill("trial")
    analyst.press("Store the runs")
    expect(page.get_by_role("alert")).to_contain_text("add that column to the key")
    analyst.forgive("409")
    assert "steps" not in [dataset.name for dataset in admin.datasets()]

    key.nth(1).fill("tick")
    analyst.press("Store the runs")
    expect(page.get_by_role("status")).to_have_text("12 runs added.")
    stored = admin.dataset("steps")
    assert stored.key == ["trial", "tick"]
    assert [column.role for column in stored.columns[1:3]] == ["step", "entity"]

    page.get_by_text("The key, new columns, and roles by wildcard").click()
    expect(key.nth(1)).to_have_value("tick")
    key.nth(2).fill("side")
    analyst.press("Declare")
    expect(page.get_by_role("status")).to_have_text("The declaration is saved.")
    assert admin.dataset("steps").key == ["trial", "tick", "side"]


def test_an_analyst_trains_scores_compares_promotes_and_rolls_back(visit, admin):
    admin.push("tracks", tracks.generate())
    analyst = visit("analyst")
    page = analyst.page
    analyst.open("/datasets/tracks/analyse/train")
    page.get_by_label("Target").fill("thraet")
    page.get_by_label("Model").fill("air")
    page.get_by_label("Weights: for").fill("speed")
    page.get_by_label("Weights", exact=True).first.fill("2")
    analyst.press("Start")
    expect(page.get_by_role("alert")).to_contain_text("did you mean 'threat'?")
    analyst.forgive("422")
    page.get_by_label("Target").fill("threat")
    analyst.press("Start")
    expect(page.locator("h1 .badge")).to_have_text("succeeded", timeout=180_000)
    expect(analyst.card("Predicted against actual").locator(".point")).to_have_count(75)
    assert admin.jobs(dataset="tracks")[0].submitted_by == analyst.name
    assert admin.job(admin.jobs(dataset="tracks")[0].id).params["weights"] == {"speed": 2}

    track = {name: value for name, value in tracks.EXAMPLE.items() if name != "id"}
    for name, value in track.items():
        control = page.locator(f"#scoring [data-key={name}]")
        control.select_option(value) if isinstance(value, str) else control.fill(str(value))
    analyst.press("Score")
    score = admin.score("air", [track]).results[0].score
    expect(page.locator("#score strong")).to_have_text(f"{score:.4g}")
    expect(page.locator("#score .figure")).to_contain_text("speed = 450")

    analyst.open("/models/air")
    file = {"name": "air.hw", "mimeType": "application/octet-stream"}
    file["buffer"] = analyst.download("Download")
    analyst.open("/models")
    page.get_by_label("Model", exact=True).fill("air")
    page.get_by_label("Model file").set_input_files(file)
    analyst.press("Upload")
    headers = analyst.card("Side by side").locator("th")
    expect(headers).to_have_text(["Measure", "Version 2", "Version 1 (live)"])
    expect(analyst.card("Side by side")).to_contain_text("RMSE")
    expect(analyst.card("Side by side")).to_contain_text('weights: {"speed": 2.0}')
    expect(page.get_by_role("button", name="Roll back")).to_have_count(0)
    analyst.press("Promote")
    expect(headers).to_have_text(["Measure", "Version 2 (live)", "Version 1"])
    analyst.press("Roll back")
    expect(headers).to_have_text(["Measure", "Version 2", "Version 1 (live)"])
    expect(page.get_by_role("button", name="Roll back")).to_have_count(0)
    assert not [token for token in admin.tokens() if "internal" in token.name]


def test_rules_sort_and_download_and_a_saved_report_needs_no_server(visit, admin, tmp_path):
    admin.push("indicators", indicators.generate())
    analyst = visit("analyst")
    page = analyst.page
    job = admin.job(run_job(analyst, "indicators", "mine"))
    expect(page.locator(".answer")).to_have_text(job.report["summary"])
    lifts = [rule["lift"] for rule in job.report["rules"]]
    assert pl.read_csv(analyst.download("Download CSV"))["Lift"].to_list() == lifts

    saved = tmp_path / "report.html"
    saved.write_bytes(analyst.download("Download report"))
    analyst.requests.clear()
    analyst.open(saved.as_uri())
    expect(analyst.card("Associations").locator(".point").first).to_be_visible()
    page.get_by_role("button", name="Lift").press("Enter")
    shown = analyst.card("Rules").locator("td:nth-child(4)").all_inner_texts()
    assert [float(text) for text in shown] == pytest.approx(sorted(lifts), rel=1e-3)
    assert [url for url in analyst.requests if url.startswith("http")] == []


def test_a_rule_base_shows_its_rules_and_names_the_one_that_decides(visit, admin):
    admin.push("units", units.generate())
    analyst = visit("analyst")
    run_job(analyst, "units", "classify", Target="level", Model="levels")
    expect(analyst.card("Confusion matrix").locator("tbody tr")).to_have_count(3)
    analyst.page.get_by_label("readiness_pct").fill("26")
    analyst.press("Score")
    expect(analyst.page.locator("#score")).to_contain_text("decided: readiness_pct <=")
    analyst.open("/models/levels")
    assert b"CASE" in analyst.download("SQL")
    assert not [url for url in analyst.requests if "plotly" in url]


def test_screening_shows_its_pictures_and_fills_the_form_again(visit, admin):
    x = np.random.default_rng(0).uniform(size=(60, 3))
    admin.push("plan", pl.DataFrame(x, ["a", "b", MARKUP]).with_columns(y=5 * x[:, 2] + x[:, 0]))
    analyst = visit("analyst")
    run_job(analyst, "plan", "screen", Targets="y", Pinned="b")
    for title in ("Importance", "Importance for each target", f"Effect of {MARKUP}", "Training"):
        figure = analyst.page.get_by_role("img", name=title, exact=True)
        expect(figure.locator(".main-svg").first).to_be_visible()
    expect(analyst.page.get_by_role("img", name="Importance", exact=True)).to_contain_text(MARKUP)
    analyst.press("Change and run again")
    expect(analyst.page.get_by_label("Pinned").first).to_have_value("b")


def test_300_columns_with_chinese_names_fit_a_tablet_in_the_dark_theme(visit, admin):
    names = [f"第{n}号阵地" + "发现目标后至首次开火的距离" * (n % 4) for n in range(300)]
    admin.push("宽表", pl.DataFrame(np.random.default_rng(0).normal(size=(20, 300)), names))
    admin.create_campaign("宽表评审", "宽表", labels=["满意", "不满意"])
    person = visit("admin")
    page = person.page
    page.set_viewport_size(TABLET)
    person.press("Theme")
    lists = ["/", "/datasets", "/upload", "/campaigns", "/jobs", "/models", "/operations", "/admin"]
    forms = [f"/datasets/宽表/analyse/{kind}" for kind in ANALYSES] + ["/datasets/宽表/campaign"]
    for path in [
        *lists,
        *forms,
        "/datasets/宽表",
        "/campaigns/宽表评审",
        "/campaigns/宽表评审/label",
    ]:
        person.open(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= TABLET["width"], path
    expect(page.locator(".value")).to_have_count(300)
    expect(page.get_by_role("button", name="不满意")).to_be_in_viewport()
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")
