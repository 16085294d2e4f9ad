"""A tab in Chromium that notes every error and every request to another host, and checks pages with axe."""

import shutil
from contextlib import contextmanager
from importlib.resources import files

from playwright.sync_api import sync_playwright

from tests.support.needs import missing

_SERIOUS = """async () => {
    const { violations } = await axe.run(document, { resultTypes: ["violations"], preload: false });
    const serious = violations.filter((each) => ["serious", "critical"].includes(each.impact));
    return serious.flatMap((each) => each.nodes.map((node) => `${each.id}: ${node.html}`));
}"""


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        missing("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


class Tab:
    def __init__(self, context, url):
        self.url = url
        self.faults = []
        self.page = context.new_page()
        self.page.set_default_timeout(90_000)
        self.page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        self.page.on("request", lambda request: request.url.startswith(url) or self.faults.append(request.url))

    def go(self, name):
        """Follow a link."""
        with self.page.expect_navigation():
            self.page.get_by_role("link", name=name).first.click()

    def press(self, name):
        """Send a form."""
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=name).first.click()

    def fill(self, label, text):
        self.page.get_by_label(label).first.fill(text)

    def unfold(self, summary):
        self.page.locator("summary", has_text=summary).first.click()

    def shows(self, *texts):
        """The page has these words, fits its window, and has nothing that axe calls serious."""
        shown = self.page.locator("main").inner_text()
        for text in texts:
            assert text in shown
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), self.page.url
        self.page.evaluate((files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8"))
        assert self.page.evaluate(_SERIOUS) == [], self.page.url
