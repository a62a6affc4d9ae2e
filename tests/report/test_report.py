import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import pygmh
from pygmh._base.bundled import DEMO
from tests.support.pages import read_page, words

NAMES = {"Q4": "Item<i>one</i>", "Q9": r"Item$\x$", "Q13": "@SUM(1)", "Q18": "日本語</script>"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    data = pd.read_csv(DEMO).rename(columns=NAMES)
    group = data["group"].replace("South", "=1+1")
    result = pygmh.detect_dif(data.iloc[:, 2:], group, reference="North")
    run = tmp_path_factory.mktemp("report") / "run"
    pygmh.write_run(result, run)
    return run


@pytest.fixture(scope="module")
def page(folder):
    return read_page(folder)


def test_the_page_opens_with_a_plain_summary(page):
    opening = words(page.main)[:1500]
    for phrase in ("4 of 20 items are flagged", "does not prove bias", "large (C-) group = =1+1"):
        assert phrase in opening
    assert "6 people with no group" in words(page)
    assert len(page.select(".card[id] polyline[points]")) == 4 * 2


def test_the_page_needs_nothing_else(page):
    assert not page.select("[src], link")
    assert all(link["href"].startswith("#") for link in page.select("[href]"))
    assert all(page.find(id=link["href"][1:]) for link in page.select("a"))


def test_names_appear_as_typed_in_the_page_and_its_plots(page):
    assert not page.find("i")
    assert len(page.select("script")) == 1
    assert set(NAMES.values()) <= {cell.get_text() for cell in page.select("td")}
    assert {*NAMES.values(), "group = =1+1"} <= {label.string for label in page.select("svg text")}


def test_names_never_run_as_formulas(folder):
    book = openpyxl.load_workbook(folder / "results.xlsx")
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {*NAMES.values(), "=1+1"} <= {cell.value for cell in cells}
    assert "f" not in {cell.data_type for cell in cells}
    rows = list(csv.DictReader(io.StringIO((folder / "results.csv").read_text("utf-8-sig"))))
    assert (rows[12]["item"], rows[12]["focal"]) == ("'@SUM(1)", "'=1+1")
    assert pygmh.verify_run(folder).ok


@pytest.mark.r
def test_names_reach_r_as_data(folder):
    assert pygmh.verify_run(folder, r=True).ok


def test_a_comparison_in_which_nothing_is_tested_still_writes_and_verifies(demo, tmp_path):
    scores, group = demo.filter(like="Q").copy(), demo["group"].copy()
    scores.iloc[:12], group.iloc[:12] = np.nan, "East"
    scores.iloc[:6, 0] = scores.iloc[6:12, 1] = 1
    pygmh.write_run(pygmh.detect_dif(scores, group, reference="North"), tmp_path)
    assert pygmh.verify_run(tmp_path).problems == []
    page = read_page(tmp_path)
    assert words(page.select_one(".lead")).startswith("In 1 of 2 comparisons no item could be")
    east = page.find(id="comparison-1")
    assert "too small to classify" in words(page.select_one(".warning"))
    assert east.select_one("a[href='#weaknesses']")
    assert {row["data-plot"].split(" ")[1] for row in east.select("tr[data-plot]")} == {""}


def test_each_plot_has_a_name_of_its_own(page):
    names = [plot["aria-label"] for plot in page.select("svg[role=img]")]
    assert len(names) == len(set(names)) == 8
    assert all(plot.get("role") or plot["aria-hidden"] for plot in page.select("svg"))


def test_a_flagged_items_plot_shows_the_disadvantaged_group_below(page):
    for item, focal_is_lower in {"Q4": True, "Q13": False}.items():
        card = next(each for each in page.select(".card") if NAMES[item] in each.get_text())
        reference, focal = (
            np.mean([int(point.split(",")[1]) for point in line["points"].split()])
            for line in card.select("polyline")
        )
        assert (focal > reference) == focal_is_lower  # Pixels count downwards.
        assert words(card.h4).endswith("group = =1+1" if focal_is_lower else "North")


def test_a_one_is_a_correct_answer_only_under_a_key(demo, page, tmp_path):
    assert "scored 1, against" in words(page)
    assert "answered correctly" not in words(page)
    answers = demo.loc[:, "Q1":"Q16"].map({0: "A", 1: "B"}.get)
    key = dict.fromkeys(answers, "B")
    pygmh.write_run(pygmh.detect_dif(answers, demo["group"], reference="North", key=key), tmp_path)
    assert "of South answered correctly, against" in words(read_page(tmp_path))


@pytest.fixture(scope="module")
def plan_page(tmp_path_factory):
    """Two forms with the same items, and two TRUE/FALSE variables."""
    folder, data = tmp_path_factory.mktemp("plan"), pd.read_csv(DEMO).dropna(subset="group")
    data["south"] = np.where(data["group"] == "South", "TRUE", "FALSE")
    data["third"] = np.where(np.arange(len(data)) % 3 == 1, "TRUE", "FALSE")
    data.to_csv(folder / "form.csv", index=False)
    forms = [f'[[forms]]\nname = "{name}"\nfile = "form.csv"\nitems = "Q*"' for name in "AB"]
    compared = [f'[[comparisons]]\ngroup = "{v}"\nreference = "FALSE"' for v in ("south", "third")]
    (folder / "plan.toml").write_text("\n".join([*forms, *compared]))
    pygmh.run_plan(folder / "plan.toml", folder / "run")
    return read_page(folder / "run")


def test_a_plans_headline_counts_distinct_items(plan_page):
    assert words(plan_page.select_one(".lead")).startswith("4 of 20 items are flagged")


def test_a_comparison_names_its_variable(plan_page):
    assert [words(heading) for heading in plan_page.select(".comparison > h3")] == [
        f"{form}, {variable}: TRUE compared with FALSE"
        for form in "AB"
        for variable in ("south", "third")
    ]
    assert "disadvantages south = TRUE" in words(plan_page)


def test_the_items_to_review_come_first_and_the_long_tables_are_appendices(plan_page):
    assert plan_page.h2["id"] == "review"
    for table in plan_page.select(".grid, table:has(tr[data-plot])"):
        assert not table.find_parent("details", class_="appendix").has_attr("open")
    assert {"All items", "Methods"} <= {words(link) for link in plan_page.select("nav a")}


def test_a_card_names_its_form_and_comparison(plan_page):
    places = [words(card.select_one(".place")) for card in plan_page.select(".card[id]")]
    assert places == [f"{x}, south: TRUE compared with FALSE" for x in "AB" for _ in range(4)]


def test_the_grid_counts_and_links_the_flags(plan_page):
    rows = [row.select("td") for row in plan_page.select(".grid tbody tr")]
    assert [words(cell) for cell in rows[6]] == ["Q4", "A", "1", "2", "C-", "A"]
    links = plan_page.select(".grid a")
    assert len(links) == 8
    for link in links:
        item = words(link.find_parent("tr").td)
        assert words(plan_page.find(id=link["href"][1:]).h4).startswith(f"{item}:")
    assert all(plan_page.find(id=link["href"][1:]) for link in plan_page.select("a"))
