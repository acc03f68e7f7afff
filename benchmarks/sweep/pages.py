"""Every whole page of the console in Chromium, until its late parts and figures have arrived."""

import statistics

from benchmarks.sweep.timing import Timing, watched
from benchmarks.sweep.tour import cases
from hotwash_orchestrator.console.routes import PAGES
from tests.console.browser import SETTLED, Visit
from tests.suite.processes import TOKEN

VISITS = 3
COMPLETE = f"() => ({SETTLED})() && !document.querySelector('#run:empty') && performance.now()"


def timings(browser, visitor):
    stage = visitor.stage
    visit, plain = Visit(browser, stage.services.url), Visit(browser, stage.peer_url)
    visit.context.request.post("/sign-in", form={"token": TOKEN}, max_redirects=0)
    peer = statistics.median(_seconds(plain.page, "/page") for _ in range(VISITS))
    templates = [r.path for module in PAGES for r in module.router.routes if "GET" in r.methods]
    for template in templates:
        for case in cases(visitor, template):
            path = visitor.path(template)
            if _is_page(stage.client.request("GET", path)):
                with watched(lambda: [stage.services.running["orchestrator"]]) as seen:
                    first, *later = (_seconds(visit.page, path) for _ in range(VISITS))
                name, usual = f"{template} {case}".strip(), statistics.median(later)
                yield Timing("console", name, usual, seen.megabytes, peer, first=first)
    assert not visit.faults, visit.faults
    for each in (visit, plain):
        each.context.close()


def _is_page(answer):
    is_download = "content-disposition" in answer.headers
    return not is_download and answer.text.lstrip().lower().startswith("<!doctype")


def _seconds(page, path):
    page.goto(path)
    return page.wait_for_function(COMPLETE).json_value() / 1000
