"""What the page and the terminal show of pooled and earlier results, facts, bundles and options."""

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh._base.bundled import DEMO
from pygmh.report.dif.terminal import run_summary
from tests.support.pages import read_page, table_named, words

pytestmark = pytest.mark.slow

FORM = '[[forms]]\nname = "{0}"\nfile = "{0}.csv"\nitems = "Q*"\nkey = "key.csv"\n'
COMPARISON = '[[comparisons]]\ngroup = "group"\nreference = "North"\n'
OPTIONS = """
pool = true
previous = "earlier"
item_info = "info.csv"
bundles = "task"
distractors = true
"""


@pytest.fixture(scope="module")
def answers():
    """The demo's right-or-wrong items as letters. On Q4, South errs by choosing C."""
    data = pd.read_csv(DEMO).dropna(subset="group").reset_index(drop=True)
    scores = data.loc[:, "Q1":"Q16"]
    wrong = pd.DataFrame(np.random.default_rng(0).choice([*"BC"], scores.shape), columns=[*scores])
    wrong.loc[(data["group"] == "South") & (data.index % 3 > 0), "Q4"] = "C"
    return wrong.mask(scores == 1, "A").assign(group=data["group"])


@pytest.fixture(scope="module")
def finished(answers, tmp_path_factory):
    folder, items = tmp_path_factory.mktemp("year"), [f"Q{number}" for number in range(1, 17)]
    answers[::2].to_csv(folder / "one.csv", index=False)
    answers[1::2].to_csv(folder / "two.csv", index=False)
    pd.DataFrame({"item": items, "key": "A"}).to_csv(folder / "key.csv", index=False)
    tasks = np.repeat(["<b>first</b>", "second", "third", "fourth"], 4)
    pd.DataFrame({"item": items, "task": tasks}).to_csv(folder / "info.csv", index=False)
    # Last time, the DIF of Q4 was in Q1.
    earlier = (answers[items] == "A").astype(int).rename(columns={"Q1": "Q4", "Q4": "Q1"})
    result = pygmh.detect_dif(earlier, answers["group"], reference="North")
    pygmh.write_run(result, folder / "earlier")
    (folder / "plan.toml").write_text(
        OPTIONS + FORM.format("one") + FORM.format("two") + COMPARISON
    )
    return pygmh.run_plan(folder / "plan.toml", folder / "run"), read_page(folder / "run")


def test_the_headline_and_the_table_are_of_the_pooled_results(finished):
    run, page = finished
    assert words(page.select_one(".lead")).startswith("3 of 16 items are flagged")
    shown = table_named(page, "All items of All forms, group: South compared with North")
    assert shown["Delta"].astype(float).tolist() == run.pooled["delta"].round(2).tolist()
    assert "Over all forms, group: South compared with North" in run_summary(run)
    assert all(page.find(id=link["href"][1:]) for link in page.select("a"))


def test_new_repeated_and_cleared_flags_are_listed(finished):
    run, page = finished
    shown = table_named(page, "Flags since the earlier run")["Flag"].to_dict()
    assert shown == {"Q4": "new", "Q9": "repeated", "Q13": "repeated", "Q1": "cleared"}
    assert "1 new, 2 repeated, 0 reversed, 1 cleared" in words(page)
    assert "New flags: Q4 (C-)." in run_summary(run)


def test_facts_and_bundles_are_shown_as_text(finished):
    run, page = finished
    assert not page.find("b")
    assert table_named(page, "Items to review")["task"]["Q4"] == "<b>first</b>"
    assert table_named(page, "Items by their facts")["Items"].tolist() == ["4"] * 4
    bundles = table_named(page.find(id="comparison-1"), "Bundles")
    assert float(bundles["Delta"]["<b>first</b>"]) < 0 < float(bundles["Delta"]["fourth"])
    assert "Bundles by size of DIF" in run_summary(run)


def test_a_flagged_item_shows_who_chose_each_option(finished):
    _, page = finished
    options = table_named(page.find(id="pooled-1-3"), "Who chose each option")
    shares = options[["South", "North"]].map(lambda share: int(share.rstrip("%")))
    assert shares["South"].idxmax() == "C"
    assert shares["South"]["A (key)"] < shares["North"]["A (key)"]
    said = words(page.find(id="pooled-1-3"))
    assert "The groups err differently" in said
    assert "South is drawn more to C, and North to B." in said
    assert "no clear sign that the groups err differently" in words(page.find(id="pooled-1-8"))
    assert "shows the answer key" in words(page.select_one(".warning"))


def test_the_gap_is_cohens_d_and_names_who_is_lower(finished, answers):
    run, page = finished
    form = answers[::2]
    totals = (form.filter(like="Q") == "A").sum(axis=1).groupby(form["group"])
    variance = (totals.var() * (totals.size() - 1)).sum() / (len(form) - 2)
    gap = (totals.mean()["North"] - totals.mean()["South"]) / np.sqrt(variance)
    sentence = f"Overall, South scored {gap:.2f} SD below North, and "
    assert sentence in words(page.find(id="comparison-1"))
    assert sentence in run_summary(run)
