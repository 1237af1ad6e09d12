"""The Chromium on PATH, driven by Playwright, with no way out to any network."""

import re
import shutil
from contextlib import contextmanager

import pytest

from reference_agent.visualization import visualize
from reference_agent.visualization.page import has_libraries

FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
WIDE = {"width": 1440, "height": 900}


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


class Viewer:
    """A browser tab. `requests` and `errors` gather what a page should never cause."""

    def __init__(self, browser):
        context = browser.new_context(viewport=WIDE, permissions=["clipboard-read", "clipboard-write"])
        self.page = page = context.new_page()
        self.requests, self.errors = [], []
        context.route(re.compile("^(?!file:)"), lambda route: route.abort())
        page.on("request", lambda asked: asked.is_navigation_request() or self.requests.append(asked.url))
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.set_default_timeout(20_000)

    def open(self, path, address=""):
        self.page.goto(path.as_uri() + address)
        self.settle()
        return self.page

    def take_trouble(self):
        """The requests and errors so far, which are then forgotten."""
        trouble, self.requests, self.errors = (self.requests, self.errors), [], []
        return trouble

    def settle(self):
        """Wait until the graph has caught up, and is painted."""
        self.page.evaluate("""async () => {
            const deadline = performance.now() + 20_000;
            do {
                await new Promise(requestAnimationFrame);
                if (performance.now() > deadline) throw new Error("the graph was never drawn");
            } while (document.getElementById("graph").ariaBusy !== "false");
        }""")

    def graph(self, expression):
        """The value of a JavaScript expression over `cy`, the page's Cytoscape."""
        self.settle()
        return self.page.evaluate(f'((cy) => {expression})(document.getElementById("graph")._cyreg.cy)')

    def nodes(self, selector="node"):
        return sorted(self.graph(f"cy.nodes({selector!r}).map((node) => node.id().slice(0, -3))"))

    def click_node(self, node_id):
        position = self.graph(f"cy.getElementById('{node_id}.md').renderedPosition()")
        self.page.locator("#graph").click(position=position)
        self.settle()

    def texts(self, selector):
        return self.page.locator(selector).filter(visible=True).all_text_contents()


# Not for the whole session: while Playwright runs, its event loop makes `asyncio.run` fail in other tests.
@pytest.fixture(scope="module")
def shared_tab():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    if not has_libraries():
        pytest.skip("the viewer's libraries are missing: install npm, then the package again")
    with chromium() as browser:
        yield Viewer(browser)


@pytest.fixture
def viewer(shared_tab):
    """Fails the test if its page made a request or logged an error."""
    yield shared_tab
    shared_tab.page.unroute_all()
    shared_tab.page.set_viewport_size(WIDE)
    shared_tab.page.emulate_media(color_scheme="light")
    shared_tab.page.evaluate("location.protocol === 'file:' && localStorage.clear()")
    assert shared_tab.take_trouble() == ([], [])


@pytest.fixture
def bundle_of(tmp_path):
    """Write `{path: text or bytes}` as a bundle named `shop`."""

    def write(files):
        root = tmp_path / "shop"
        root.mkdir(exist_ok=True)
        for path, content in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content.encode() if isinstance(content, str) else content)
        return root

    return write


@pytest.fixture
def show(viewer, bundle_of):
    """Open a bundle of these files in `viewer`, and return the Playwright page."""
    return lambda files, address="": viewer.open(visualize(bundle_of(files)).path, address)
