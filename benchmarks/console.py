"""How quickly the console's pages open in Chromium, on large tables and a long history.

python -m benchmarks.console pages
"""

import secrets
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks import shapes
from benchmarks.harness import arguments, print_table
from hotwash.demo import air_defence
from hotwash.demo.load import GENERATORS, load_dataset
from hotwash.store.database import Database
from hotwash.store.tables import jobs
from tests.console.browser import SETTLED, Visit, launch
from tests.suite.processes import TOKEN, Services

JOBS, DATASETS, RUNS, COLUMNS, VISITS, ANSWERS = 10_000, 300, 1_000_000, 2000, 3, 20
EVERY_RULE = {"all_rules": True, "max_items": 2, "min_support": 0.1, "min_confidence": 0.53}

# A page is open once it has been painted and its scripts have run, so that it takes keys.
OPEN = """() => {
    const [paint] = performance.getEntriesByName("first-contentful-paint");
    const ready = performance.getEntriesByType("navigation")[0].domContentLoadedEventEnd;
    return paint && ready && Math.max(paint.startTime, ready);
}"""
COMPLETE = f"() => ({SETTLED})() && !document.querySelector('#run:empty') && performance.now()"
KEY_TO_RUN = """async key => {
    const title = document.getElementById("run-title");
    const [before, start] = [title.textContent, performance.now()];
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    do await new Promise(painted => requestAnimationFrame(() => setTimeout(painted)));
    while (title.textContent === before || !title.textContent.startsWith("Run"));
    return performance.now() - start;
}"""


def fill(client, database_url):
    """Store the demo, datasets and jobs. Return a finished job of each kind, and a long one."""
    demo = [job for name in GENERATORS for job in load_dataset(client, name)]
    runs = air_defence.generate().sample(RUNS, with_replacement=True, seed=0)
    client.declare("million", roles=air_defence.ROLES, units=air_defence.UNITS)
    for part in runs.iter_slices(RUNS // 10):
        client.push("million", part)
    client.create_campaign("million", "million")
    wide = shapes.generate(shapes.Shape(COLUMNS, 0, 0, categories=0.1), 400)
    client.push("wide", wide)
    client.create_campaign("wide", "wide")
    for number in range(DATASETS):
        client.push(f"trial-{number}", wide[:20, :20])
    client.push("rules", wide[:, :300])
    rules = client.report(long := client.wait(client.submit("mine", "rules", EVERY_RULE).id)).rules
    for job in demo:
        client.wait(job.id)

    db = Database(database_url)
    with db.writing() as connection:
        real = connection.execute(jobs.select().filter_by(id=long.id)).mappings().one()
        copies = [
            {
                **real,
                "id": secrets.token_hex(6),
                "dataset": "million",
                "idempotency_key": None,
                "state": "failed" if number % 20 == 0 else "succeeded",
                "submitted_at": real["submitted_at"] - 60 * number,
            }
            for number in range(JOBS - len(demo) - 1)
        ]
        connection.execute(jobs.insert(), copies)
    db.close()
    return {job.kind: job.id for job in demo} | {f"{len(rules):,}-rule": long.id}


def timings(page, path, orchestrator):
    times = []
    for _ in range(VISITS + 1):
        before = sum(orchestrator.cpu_times()[:2])
        page.goto(path, wait_until="commit")
        waits = [page.wait_for_function(check).json_value() for check in (OPEN, COMPLETE)]
        times.append([*waits, 1000 * (sum(orchestrator.cpu_times()[:2]) - before)])
    later = [statistics.median(column) for column in zip(*times[1:], strict=True)]
    return [f"{usual:.0f} ({first:.0f})" for usual, first in zip(later, times[0], strict=True)]


def measure(page, reports, orchestrator):
    paths = [
        *("/", "/datasets", "/upload", "/datasets/million", "/datasets/million/analyse/screen"),
        *("/jobs", "/jobs?offset=9900", "/jobs?state=failed&dataset=million", "/operations"),
        *("/models", "/models/demo-threat", "/admin"),
        *("/datasets/wide", "/datasets/wide/analyse/screen", "/campaigns/wide/label"),
        *("/campaigns", "/campaigns/million", "/campaigns/million/label"),
    ]
    pages = {f"{kind} report": f"/jobs/{job}" for kind, job in reports.items()}
    pages |= {path: path for path in paths}
    print_table(
        ["Page: median ms (first visit)", "Open", "Complete", "Orchestrator's CPU"],
        ([name, *timings(page, path, orchestrator)] for name, path in pages.items()),
    )
    waits = []
    for number in range(ANSWERS):
        time.sleep(0.5)
        waits.append(page.evaluate(KEY_TO_RUN, "12"[number % 2]))
    print(f"From a key to the next run: median {statistics.median(waits):.0f} ms, ", end="")
    print(f"longest {max(waits):.0f} ms, over {ANSWERS} answers half a second apart.")


def pages():
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        database_url = f"sqlite:///{folder}/hotwash.db"
        suite = Services(folder, database_url, f"filesystem://{folder}/broker")
        try:
            suite.start_all()
            reports = fill(suite.client(), database_url)
            # First visits then find nothing in the orchestrator's memory.
            suite.stop("orchestrator")
            suite.start_again("orchestrator")
            suite.wait_until_ready()
            with launch(playwright) as browser:
                visit = Visit(browser, suite.url)
                visit.context.request.post("/sign-in", form={"token": TOKEN}, max_redirects=0)
                visit.open("/sign-in")
                measure(visit.page, reports, suite.running["orchestrator"])
                assert not visit.faults, visit.faults
        finally:
            suite.close()


if __name__ == "__main__":
    arguments(__doc__, ["pages"]).parse_args()
    pages()
