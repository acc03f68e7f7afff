import re
import signal
import sqlite3

import pytest
from playwright.sync_api import expect

from hotwash.client import Client
from hotwash.demo import units
from hotwash.errors import Unauthorized


def test_an_operator_sees_a_missing_worker_and_cancels_and_retries_its_job(visit, suite, admin):
    admin.push("waiting", units.generate())
    operator = visit("operator")
    page = operator.page
    expect(page.get_by_text("every queue has a worker")).to_be_visible()
    expect(operator.card("Workers").get_by_text("alive")).to_have_count(2)

    suite.stop("miner", signal.SIGTERM)
    try:
        job = admin.submit("classify", "waiting", {"target": "level", "model": "waited"})
        expect(page.get_by_text("The mining queue has no worker")).to_be_visible()
        expect(operator.card("The mining queue")).to_contain_text(re.compile(r"Waiting\s*1"))
        operator.press("Cancel", page.get_by_role("row", name=job.id))
        expect(page.get_by_text("No job is running or waiting.")).to_be_visible()
    finally:
        suite.start_again("miner")
    operator.open("/jobs?state=cancelled")
    page.get_by_role("link", name=job.id).click()
    expect(operator.card("Log")).to_contain_text(f"Cancelled by {operator.name}.")
    operator.press("Retry")
    expect(page.locator("h1 .badge")).to_have_text("succeeded", timeout=180_000)

    operator.open("/operations")
    for _ in range(5):
        admin.score("waited", units.generate().head(1))
    expect(page.locator(".tile", has_text="Median latency").locator("strong")).to_contain_text("ms")
    suite.stop("scorer")
    try:
        expect(page.get_by_text("The scorer is not available")).to_be_visible()
    finally:
        suite.start_again("scorer")
        suite.wait_until_ready()
    expect(page.locator(".tile", has_text="Requests a second")).to_be_visible()


def test_an_admin_issues_and_revokes_a_token_and_takes_a_backup(visit, suite, tmp_path):
    person = visit("admin")
    page = person.page
    person.press("Admin")
    page.get_by_label("Name").fill("bench-7")
    page.get_by_label("Role").select_option("testbed")
    person.press("Issue token")
    testbed = Client(suite.url, page.get_by_role("textbox", name="The new token").input_value())
    page.keyboard.press("Escape")
    assert testbed.request("GET", "/v1/me").json() == {"name": "bench-7", "role": "testbed"}
    person.press("Sign-in link", page.get_by_role("row", name="bench-7"))
    link = page.get_by_role("textbox", name="Sign-in link").input_value()
    person.press("Done")

    backup = tmp_path / "backup.db"
    backup.write_bytes(person.download("Download a backup"))
    assert ("bench-7",) in sqlite3.connect(backup).execute("SELECT name FROM tokens").fetchall()

    other = visit("expert")
    other.press("Sign out")
    expect(other.page.get_by_label("Token")).to_be_visible()
    other.open(link)
    expect(other.page.get_by_text("This token is for a program")).to_be_visible()
    person.press("Revoke", page.get_by_role("row", name="bench-7"))
    expect(page.get_by_role("row", name="bench-7")).to_contain_text("revoked")
    with pytest.raises(Unauthorized):
        testbed.request("GET", "/v1/me")
