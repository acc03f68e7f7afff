import uuid

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.browser import Visit, find_chromium, launch
from tests.servers import missing
from tests.suite.processes import Services

expect.set_options(timeout=45_000)


@pytest.fixture(scope="package")
def suite(tmp_path_factory):
    """The four services, shared by every test here."""
    folder = tmp_path_factory.mktemp("console")
    services = Services(folder, f"sqlite:///{folder}/hotwash.db", f"filesystem://{folder}/broker")
    try:
        services.start_all()
        yield services
    finally:
        services.close()


@pytest.fixture(scope="package")
def admin(suite):
    with suite.client() as client:
        yield client


@pytest.fixture(scope="package")
def browser():
    if not find_chromium():
        missing("chromium")
    with sync_playwright() as playwright, launch(playwright) as chromium:
        yield chromium


@pytest.fixture
def visit(browser, suite, admin):
    """Signs a new holder of a role in. The test fails on any fault that their browser notes."""
    visits = []

    def sign_in(role):
        person = Visit(browser, suite.url)
        visits.append(person)
        person.name = f"{role}-{uuid.uuid4().hex[:6]}"
        person.page.goto("/sign-in")
        person.page.get_by_label("Token").fill(admin.issue_token(person.name, role).token)
        person.page.keyboard.press("Enter")
        expect(person.page.get_by_role("banner")).to_contain_text(person.name)
        return person

    yield sign_in
    faults = [fault for person in visits for fault in person.faults]
    for person in visits:
        person.context.close()
    assert faults == []
