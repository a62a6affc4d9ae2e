"""The report as a committee uses it: in a narrow window, and on paper."""

import base64
import io
import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import pygmh
from pygmh.report.dif import page

pytestmark = [pytest.mark.browser, pytest.mark.slow]

LONG = "Reading_Comprehension_Passage_12_Item_{:02}"
GROUPS = [f"District {letter}" for letter in "ABCDEFGHIJKLMNOPQR"]


def written(folder, items, groups, size):
    """The first item is much harder for the second group."""
    generator = np.random.default_rng(1)
    group = pd.Series(np.repeat(groups, size), name="district")
    logit = generator.normal(size=(len(group), 1)) - np.linspace(-1, 1, items)
    logit[group == groups[1], 0] -= 2
    scores = (generator.logistic(size=logit.shape) < logit).astype(int)
    responses = pd.DataFrame(scores, columns=[LONG.format(number) for number in range(items)])
    result = pygmh.detect_dif(responses, group, reference=groups[0])
    pygmh.write_run(result, folder)
    return result


@pytest.fixture(scope="module")
def long_test(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    return folder / "report.html", written(folder, 90, GROUPS[:2], 600).table


@pytest.fixture
def table(browser, long_test):
    page, results = long_test
    browser.get(page.as_uri())
    return results


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
    return browser.execute_script(script, selector)


def printed(browser, folder):
    """The text of each page of the PDF."""
    pdf = folder / "report.pdf"
    pdf.write_bytes(base64.b64decode(browser.execute_cdp_cmd("Page.printToPDF", {})["data"]))
    command = ["pdftotext", "-layout", "-enc", "UTF-8", pdf, "-"]
    return subprocess.check_output(command, encoding="utf-8").split("\f")[:-1]


def test_the_table_sorts_and_filters(browser, table):
    def after_clicking(path):
        browser.find_element("xpath", path).click()
        return texts(browser, "tr[data-plot]:not([hidden]) button")

    by_delta = table.sort_values("delta")["item"].tolist()
    assert after_clicking("//*[@class='comparison']//th/button[text()='Delta']") == by_delta
    assert after_clicking("//*[@class='comparison']//th/button[text()='Delta']") == by_delta[::-1]
    assert after_clicking("//*[@class='comparison']//th/button[text()='p']")[0] == LONG.format(0)
    flagged = table["item"][(table["dif_class"] != "A") | (table["pattern"] != "")]
    assert set(after_clicking("//*[@class='comparison']//label")) == set(flagged)


def test_one_box_finds_any_item_by_its_whole_name_first(browser, demo, tmp_path):
    scores = demo.filter(like="Q").iloc[:, ::-1].rename(columns={"Q20": "XQ1"})
    group = demo["group"].mask(demo.index < 300, "East")
    pygmh.write_run(pygmh.detect_dif(scores, group, reference="North"), tmp_path)
    browser.get((tmp_path / "report.html").as_uri())
    (box,) = browser.find_elements("css selector", "[type=search]")
    box.send_keys("q1")
    names = [line.split()[0] for line in texts(browser, ".found button")]
    assert names[:3] == ["Q1", "Q1", "Q19"]
    box.send_keys("\n")  # The row is in an appendix that is closed.
    plot = browser.find_element("css selector", ".opened svg")
    assert plot.is_displayed()
    assert plot.accessible_name.startswith("Q1: ")
    box.clear()
    box.send_keys("Q4")
    browser.find_element("xpath", "//*[@class='found']//button[contains(., 'South')]").click()
    assert texts(browser, ":target h4")[0].startswith("Q4: large DIF")


def test_the_review_list_fits_a_phone(browser, table):
    size = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    rights = browser.execute_script("""
        const cells = [...document.querySelectorAll('[aria-label="Items to review"] td')];
        return [document.documentElement.scrollWidth,
                ...cells.map((cell) => cell.getBoundingClientRect().left + cell.scrollWidth)]""")
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert len(rights) > 4
    assert max(rights) <= 390


def test_a_plot_stays_dark_on_light_in_forced_dark_colours(browser, table):
    forced = {"forced-colors": "active", "prefers-color-scheme": "dark"}
    features = [{"name": name, "value": value} for name, value in forced.items()]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    browser.execute_cdp_cmd("Emulation.setAutoDarkModeOverride", {"enabled": True})
    heading, plot = (
        imread(io.BytesIO(browser.find_element("css selector", x).screenshot_as_png))[:, :, :3]
        for x in ("h1", ".card svg")
    )
    browser.execute_cdp_cmd("Emulation.setAutoDarkModeOverride", {})
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})
    assert np.median(heading) < 0.2
    assert np.median(plot) > 0.9
    assert plot[-20:].min() < 0.3  # The axis's title.


def test_one_click_draws_an_items_plot_as_the_page_itself_would(browser, table):
    def points(selector):
        lines = browser.find_elements("css selector", f"{selector} polyline")
        pairs = [line.get_dom_attribute("points").split() for line in lines]
        return np.array([[pair.split(",") for pair in line] for line in pairs], int)

    first, second = browser.find_elements("css selector", "tr[data-plot] button")[:2]
    first.click()
    assert points(".opened") == pytest.approx(points("#item-1-0"), abs=1)
    strokes = [
        [
            list(map(int, re.findall(r"\d+", path.get_dom_attribute("d"))))
            for path in browser.find_elements("css selector", f"{within} [class^=spread]")
        ]
        for within in (".opened", "#item-1-0")
    ]
    assert np.array(strokes[0]) == pytest.approx(np.array(strokes[1]), abs=1)
    first.click()
    second.click()
    (plot,) = browser.find_elements("css selector", ".opened svg")
    assert plot.accessible_name.startswith(f"{LONG.format(1)}: ")


def test_long_names_are_legible_in_a_narrow_window(browser, table):
    labels = browser.execute_script("""
        return [...document.querySelectorAll("svg text")].map((label) => {
          const box = label.getBoundingClientRect(), plot = label.closest("svg");
          const { left, right } = plot.getBoundingClientRect();
          const isWhole = left <= box.left && box.right <= right;
          return [label.textContent, 12 * plot.getScreenCTM().a, isWhole];
        })""")
    assert set(table["item"]) <= {name for name, _, _ in labels}
    assert min(size for _, size, _ in labels) > 10.5
    assert all(is_whole for _, _, is_whole in labels)
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_headings_stay_in_view(browser, table):
    top = browser.execute_script("""
        const row = document.querySelectorAll("tr[data-plot]")[80];
        row.scrollIntoView({ block: "end" });
        return row.closest("table").tHead.getBoundingClientRect().top""")
    assert 0 <= round(top) < 150


def test_in_print_headings_repeat_and_no_page_is_nearly_empty(browser, table, tmp_path):
    pages = printed(browser, tmp_path)
    with_rows = [page for page in pages if " yes" in page]
    assert len(with_rows) > 1
    assert all("Anchor" in page for page in with_rows)
    assert min(len(page.split()) for page in pages) > 80


def test_a_packed_page_unpacks_to_the_plain_one(browser, demo, tmp_path, monkeypatch):
    scores = demo.filter(like="Q").rename(columns={"Q4": "<i>\t&amp;\n</template>\f"})
    group = demo["group"].mask(demo.index < 300, "East")
    result, shown = pygmh.detect_dif(scores, group, reference="North"), []
    for most in (1000, 0):
        monkeypatch.setattr(page, "MOST_PLAIN_ROWS", most)
        pygmh.write_run(result, tmp_path / str(most))
        browser.get((tmp_path / str(most) / "report.html").as_uri())
        browser.execute_async_script("""
            document.querySelectorAll("details").forEach((part) => part.open = true);
            setTimeout(arguments[0], 100)""")
        script = """return [...document.querySelectorAll("td")].map((cell) =>
            [cell.innerHTML, cell.dataset.value, cell.closest("tr").dataset.plot,
             cell.textContent && cell.className])"""
        shown.append(browser.execute_script(script))
    assert shown[0] == shown[1] != []


def test_eighteen_groups_print_whole_with_their_flags_plots(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_PLAIN_ROWS", 0)
    result = written(tmp_path, 5, GROUPS, 300)
    browser.get((tmp_path / "report.html").as_uri())
    assert "Every item in every comparison" not in "".join(printed(browser, tmp_path))
    browser.find_element("css selector", "nav a[href='#grid']").click()
    whole = "".join(printed(browser, tmp_path))
    grid = whole[whole.index("Every item in every comparison") :]
    assert all(group in grid for group in GROUPS)
    cells = [line.split()[2:] for line in grid.splitlines() if LONG.format(4) in line]
    assert sum(map(len, cells)) == 17
    flags = len(result.flagged)
    assert whole.count("Share who scored 1") == flags > 0
