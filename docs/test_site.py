"""The built manual as an auditor files it: opened from disk, on screen and on paper.

It needs the dependency groups `docs` and `test`: python -m pytest docs
"""

import base64
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from selenium.webdriver.support.wait import WebDriverWait

import pygmh

pytestmark = pytest.mark.browser

DOCS = Path(__file__).parent
# What is wider than its box, or reaches past the column of text.
CUT_OFF = """
const edge = document.querySelector("article").getBoundingClientRect().right + 1;
return [...document.querySelectorAll(`article :is(${arguments[0]})`)]
  .filter(e => e.getBoundingClientRect().right > edge || e.scrollWidth > e.clientWidth + 4)
  .map(e => e.textContent.trim().slice(0, 60));
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "sphinx", "-qW", DOCS, folder], check=True)
    return folder


def test_every_link_and_resource_is_a_file_of_the_site(site):
    pages = {
        page: BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser")
        for page in [*site.glob("*.html"), *site.glob("api/*.html"), *site.glob("course/*.html")]
    }
    anchors = {page: {tag["id"] for tag in soup.select("[id]")} for page, soup in pages.items()}
    for page, soup in pages.items():
        for tag in soup.select("[href], [src]"):
            address = urlsplit(tag.get("href") or tag.get("src") or "")
            if address.netloc:
                assert tag.name == "a", f"{page.name} loads {address.geturl()}"
                continue
            target = (page.parent / unquote(address.path)).resolve() if address.path else page
            assert target.is_file(), f"{page.name} links to {address.path}"
            assert not address.fragment or address.fragment in anchors[target], address.geturl()


def test_every_public_name_has_its_page(site):
    modules = ["datasets", "r", "simulation"]
    names = [name for name in pygmh.__all__ if name not in modules]
    names += [f"{module}.{name}" for module in modules for name in getattr(pygmh, module).__all__]
    assert [name for name in names if not (site / "api" / f"pygmh.{name}.html").exists()] == []


@pytest.mark.parametrize("width", [760, 1280])
def test_no_table_formula_or_example_is_cut_off(site, browser, width):
    browser.set_window_size(width, 900)
    cut = {}
    for page in sorted(DOCS.glob("**/*.md")):
        browser.get((site / page.relative_to(DOCS).with_suffix(".html")).as_uri())
        cut[page.name] = browser.execute_script(CUT_OFF, "table, pre, math, .math, .sig")
    assert {page: found for page, found in cut.items() if found} == {}


def test_no_formula_is_cut_off_on_a_phone(site, browser):
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        for page in [site / "methods.html", *site.glob("course/*.html")]:
            browser.get(page.as_uri())
            assert browser.execute_script(CUT_OFF, ".math, .math math") == []
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_each_notebook_has_its_pictures_its_solutions_and_a_download(site):
    pages = sorted(site.glob("course/*.html"))
    assert len(pages) == 5
    for page in pages:
        soup = BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser")
        assert soup.select(".cell_output img[alt]")
        assert len(soup.select("#exercises details")) == 3
        assert soup.select("a[href$='.ipynb']")


def test_formulas_are_typeset(site, browser):
    browser.get((site / "methods.html").as_uri())
    top, bottom = browser.find_elements("css selector", ".math mfrac > *")[:2]
    assert top.rect["y"] + top.rect["height"] <= bottom.rect["y"]
    assert "\\" not in browser.find_element("tag name", "article").text


def test_search_finds_the_words_that_people_use(site, browser):
    browser.get(f"{(site / 'search.html').as_uri()}?q=Excel")
    WebDriverWait(browser, 30).until(
        lambda _: browser.find_elements("css selector", "#search-results a[href^='files.html']")
    )


def test_paper_shows_the_end_of_every_rule(site, browser, tmp_path):
    browser.get((site / "methods.html").as_uri())
    (tmp_path / "methods.pdf").write_bytes(base64.b64decode(browser.print_page()))
    command = ["pdftotext", "-raw", "-enc", "UTF-8", tmp_path / "methods.pdf", "-"]
    paper = "".join(subprocess.check_output(command, encoding="utf-8").split())
    cells = browser.find_elements("css selector", "article td:not(:has(math))")
    assert len(cells) > 20
    assert [cell.text for cell in cells if "".join(cell.text.split()) not in paper] == []
