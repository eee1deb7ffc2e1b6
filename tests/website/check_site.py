"""The built website, in Chromium, under a sub-path and with no network. Run by `make docs-test`."""

import re
import shutil
import threading
from functools import cache, partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

SITE = Path(__file__).parents[2] / "_docs"
PAGES = sorted(path.relative_to(SITE).as_posix() for path in SITE.rglob("*.html"))
SUB_PATH = "/some/project/"
DESKTOP, PHONE = {"width": 1400, "height": 900}, {"width": 375, "height": 740}
WIDGET_PAGES = {"guides/widgets.html": 2, "guides/widgets_ar1.html": 4, "guides/widgets_fitting.html": 3}  # sliders
PROSE = """() => {
    const copy = document.querySelector("main").cloneNode(true);
    copy.querySelectorAll("pre, code, script, style, .katex").forEach(node => node.remove());
    return copy.textContent;
}"""
BYTES_LOADED = """() => performance.getEntries().reduce((sum, entry) => sum + (entry.decodedBodySize || 0), 0)"""
RAW_LATEX = re.compile(r"\\[a-zA-Z]{2,}|\$\$|\$[^\s\d$][^$]*\$|[_^]\{")
UNRESOLVED = re.compile(r"\?@[\w-]+|@(?:eq|fig|tbl|sec)-[\w-]+|\{#[\w-]+\}|:::|\]\(")

expect.set_options(timeout=30_000)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


class Markup(HTMLParser):
    """The ids and the link targets of a page."""

    def __init__(self, path):
        super().__init__()
        self.ids, self.links = set(), set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.ids |= {value for name, value in attrs if name == "id"}
        self.links |= {value for name, value in attrs if name in ("href", "src") and value}


markup = cache(Markup)


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    root = tmp_path_factory.mktemp("www")
    mount = root / SUB_PATH.strip("/")
    mount.parent.mkdir()
    mount.symlink_to(SITE)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}{SUB_PATH}"
        server.shutdown()


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, base):
    """Open a page. The test fails if it logs an error or asks for anything outside the site."""
    page, problems = browser.new_page(viewport=DESKTOP), []

    def block(route):
        problems.append(f"asked for {route.request.url}")
        route.abort()

    def open_page(name):
        page.goto(base + name)
        views = page.locator('script[type="application/vnd.jupyter.widget-view+json"]')
        expect(page.locator(".widget-subarea > .lm-Widget")).to_have_count(views.count())
        return page

    page.route(lambda url: not url.startswith(base), block)
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda m: problems.append(f"{m.text} {m.location['url']}") if m.type == "error" else None)
    yield open_page
    page.close()
    assert not problems


def test_the_site_is_built():
    assert {"index.html", "contributing.html", *WIDGET_PAGES} <= set(PAGES), "run `make docs`"


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    broken = []
    for link in markup(SITE / name).links:
        url = urlsplit(urljoin(SUB_PATH + name, link))
        if url.scheme or url.netloc:
            continue
        target = SITE / unquote(url.path).removeprefix(SUB_PATH)
        target = target / "index.html" if target.is_dir() else target
        found = url.path.startswith(SUB_PATH) and target.is_file() and target.suffix != ".ipynb"
        if not found or (url.fragment and target.suffix == ".html" and unquote(url.fragment) not in markup(target).ids):
            broken.append(link)
    assert not broken


@pytest.mark.parametrize("name", PAGES)
def test_page_is_sound(visit, name):
    page = visit(name)
    assert page.locator(".math:not(:has(.katex)), .katex-error").all_text_contents() == []
    assert page.locator('.katex-html [style*="color: rgb(204, 0, 0)"]').all_text_contents() == []  # unknown commands
    prose = page.evaluate(PROSE)
    assert RAW_LATEX.findall(prose) == []
    assert UNRESOLVED.findall(prose) == []
    assert not re.search(r"\wWarning:", page.inner_text("main"))
    assert (SITE / name).stat().st_size <= page.evaluate(BYTES_LOADED) < 5e6  # with its scripts, fonts and pictures
    for size in (DESKTOP, PHONE):
        page.set_viewport_size(size)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]


def picture_changes(charts, before):
    """Whether the charts come to look different from `before`."""
    return any(charts.screenshot() != before for _ in range(20))


def settled_picture(charts):
    shot = charts.screenshot()
    while shot != (shot := charts.screenshot()):
        pass
    return shot


@pytest.mark.parametrize("name", [name for name in PAGES if "dyn-charts" in (SITE / name).read_text(encoding="utf-8")])
def test_controls_change_their_pictures(visit, name):
    page, moved = visit(name), 0
    for widget in page.locator(".widget-subarea:has(.dyn-charts)").all():
        charts = widget.locator(".dyn-charts")
        for control in widget.locator(".widget-slider").all():
            before, readout = settled_picture(charts), control.locator(".widget-readout")
            value, handle = readout.inner_text(), control.get_by_role("slider")
            handle.press("ArrowRight" if float(handle.get_attribute("aria-valuenow")) == 0 else "ArrowLeft")
            expect(readout).not_to_have_text(value)
            assert picture_changes(charts, before), control.inner_text()
            moved += 1
        for play in widget.locator(".widget-play").all():
            before = settled_picture(charts)
            play.locator("button").first.click()
            assert picture_changes(charts, before)
    assert moved >= WIDGET_PAGES.get(name, 1)


def test_search_leads_to_a_page(visit, base):
    page = visit("guides/widgets.html")
    page.locator("#quarto-search button").click()
    page.locator(".aa-Input").fill("jupytext")
    page.locator(".search-result-link").first.click()
    expect(page).to_have_url(re.compile(re.escape(base + "contributing.html")))
    expect(page.locator("main")).to_contain_text("jupytext")
