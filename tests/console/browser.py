"""The system's Chromium, kept off the network, and a page that notes whatever goes wrong."""

import shutil

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
SETTLED = "() => !document.querySelector('[aria-busy], .figure:not([data-ink])')"
LAPTOP, TABLET = {"width": 1366, "height": 768}, {"width": 768, "height": 1024}


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


def launch(playwright):
    return playwright.chromium.launch(executable_path=find_chromium(), args=_QUIET)


class Visit:
    """One person's browser. `faults` holds console errors and requests to any other address."""

    def __init__(self, browser, url):
        self.url, self.faults, self.requests = url, [], []
        self.context = browser.new_context(base_url=url, viewport=LAPTOP)
        self.context.set_default_timeout(60_000)
        self.context.on("request", self._note_request)
        self.context.on("weberror", lambda fault: self.faults.append(str(fault.error)))
        self.context.on("console", self._note_message)
        self.page = self.context.new_page()
        self.page.on("dialog", lambda dialog: dialog.accept())

    def open(self, path):
        self.page.goto(path)
        self.settle()

    def settle(self):
        self.page.wait_for_function(SETTLED)

    def press(self, name, within=None):
        """Press a button or follow a link, and wait for what it does."""
        place = within or self.page
        button, link = (place.get_by_role(r, name=name, exact=True) for r in ("button", "link"))
        button.or_(link).first.click()
        self.settle()

    def download(self, name, within=None):
        with self.page.expect_download() as started:
            self.press(name, within)
        return started.value.path().read_bytes()

    def card(self, title):
        return self.page.locator(".block", has=self.page.get_by_role("heading", name=title))

    def forgive(self, text):
        """Chromium logs each refused request. A test that provokes one names it here."""
        assert any(text in fault for fault in self.faults), self.faults
        self.faults = [fault for fault in self.faults if text not in fault]

    def _note_request(self, request):
        self.requests.append(request.url)
        if not request.url.startswith((f"{self.url}/", "data:", "blob:", "file:")):
            self.faults.append(f"an outside request: {request.url}")

    def _note_message(self, message):
        if message.type == "error":
            self.faults.append(message.text)
