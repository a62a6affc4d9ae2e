"""Patterns, chance, net points, the rule for review and the Methods, in each place they appear."""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh.dif.sentences import describe_pattern
from pygmh.dif.settings import Settings
from pygmh.report.dif import methods
from tests.support.pages import read_page, table_named, words

pytestmark = pytest.mark.usefixtures("empty_folder")


def shown(data, folder="run", **options):
    """The result, its printed text and its page."""
    result = pygmh.detect_dif(data.filter(like="Q"), data["group"], reference="North", **options)
    pygmh.write_run(result, folder)
    return result, " ".join(repr(result).split()), read_page(Path(folder))


def rasch(focal, shifts, reference=3000):
    rng = np.random.default_rng(1)
    is_focal = np.arange(reference + focal) >= reference
    logits = rng.normal(size=(len(is_focal), 1)) - np.outer(is_focal, shifts)
    scores = pd.DataFrame(rng.logistic(size=logits.shape) < logits, dtype=int).add_prefix("Q")
    return scores.assign(group=np.where(is_focal, "South", "North"))


@pytest.mark.parametrize(
    ("low", "high", "on_a_test", "on_a_questionnaire"),
    [
        (
            -1,
            0.9,
            "harder for South among low scorers, and easier among high scorers",
            "South scores lower among low scorers, and higher among high scorers",
        ),
        (0.1, -1.8, "harder for South among high scorers, but hardly so among low scorers", None),
        (2.4, 0.8, "easier for South among low scorers, and less so among high scorers", None),
        (math.inf, -1, "easier for South among low scorers, and harder among high scorers", None),
    ],
)
def test_a_crossing_is_called_one_only_where_the_sides_differ(
    low, high, on_a_test, on_a_questionnaire
):
    row = {"group": "area", "reference": "North", "focal": "South", "dif_class": "A"}
    row |= {"pattern": "crossing", "delta_low": low, "delta_high": high}
    assert describe_pattern(row, Settings()) == on_a_test
    if on_a_questionnaire:
        assert describe_pattern(row, Settings(wording="questionnaire")) == on_a_questionnaire


def with_ends(unmatched=0):
    """At every level South chooses the ends of Q0, and its mean is North's."""
    spreads = {"North": [10, 20, 40, 20, 10], "South": [30, 10, 20, 10, 30]}
    rows = [
        (level, group, score)
        for level in range(4)
        for group, counts in spreads.items()
        for score in np.repeat(range(5), counts)
    ]
    return pd.DataFrame(rows + [(4, "South", 2)] * unmatched, columns=["level", "group", "Q0"])


def test_an_item_with_a_shape_is_reviewed_with_its_shares():
    data = with_ends()
    result, printed, page = shown(data, match=data["level"])
    said = "South and North spread differently over its scores, by up to 20 percentage points"
    for text in (printed, words(page)):
        assert said in text
        assert "Items by size of DIF: 1 with a pattern." in text
        assert "No item is flagged" not in text
    assert "Q0 AA* " in printed
    card = page.select_one(".card[id]")
    assert words(card.h4) == "Q0: shape DIF (AA*)"
    assert "South scored 0 or 4 more often, and 1, 2 or 3 less often" in words(card)
    assert "Share of matched people" in words(card)
    assert said in " ".join(pygmh.plot_item(result, "Q0").get_suptitle().split())


def test_shares_that_would_expose_a_few_unmatched_people_give_way_to_their_differences():
    data = with_ends(unmatched=7)
    card = shown(data, match=data["level"])[2].select_one(".card[id]")
    assert "Share of matched people" not in words(card)
    assert "Excess over the other group" in words(card)


def test_inconclusive_items_are_in_order_of_their_chance():
    result, printed, page = shown(rasch(70, np.linspace(-0.5, 0.5, 14), reference=300))
    rows = result.table.query("inconclusive and pattern == ''")
    expected = rows.sort_values("chance_large", ascending=False)["item"].tolist()
    assert expected != rows["item"].tolist()
    assert table_named(page, "Inconclusive items").index.tolist() == expected
    assert f"likeliest first: {', '.join(expected[:3])}" in printed
    assert page.select_one("nav a[href='#inconclusive']")


def test_the_headline_has_the_flags_that_chance_would_give():
    _, printed, page = shown(rasch(120, [1.5] + [0] * 59, reference=150))
    expected = round(pd.read_csv("run/summary.csv")["flags_by_chance"].item())
    assert expected > 1
    for text in (printed, words(page.select_one(".lead"))):
        assert f"Chance alone would give up to about {expected} flags" in text


def test_what_small_dif_adds_up_to_is_said_although_nothing_is_flagged(cli):
    rasch(20_000, [0.36] * 3 + [0] * 9, reference=20_000).to_csv("data.csv", index=False)
    options = ["--items", "Q*", "--group", "group", "--reference", "North", "--out", "run"]
    printed = " ".join(cli("dif", "data.csv", *options).stdout.split())
    points = pd.read_csv("run/gaps.csv")["net_points"].item()
    assert points < -0.05
    for text in (printed, words(read_page(Path("run")))):
        assert "No item is flagged" in text
        assert (
            "If the anchors are fair, the items set aside lower the mean score of South by "
            f"{-points:.2f} points. That understates DIF that is spread thinly."
        ) in text


def test_a_review_of_class_c_names_the_rest_and_gives_them_no_card():
    result, printed, page = shown(rasch(3000, [1.2, 0.55] + [0] * 10), review="C")
    assert result.table["dif_class"][:3].tolist() == ["C-", "B-", "A"]
    assert table_named(page, "Items to review").index.tolist() == ["Q0"]
    assert table_named(page, "Other items with DIF").index.tolist() == ["Q1"]
    assert "1 of 12 items is flagged for review. 1 other item has moderate" in words(page)
    assert "Flagged against South: Q0 (C-). Only class C is listed for review, and so not Q1" in (
        printed
    )


def test_flagged_means_the_same_items_in_the_headline_and_the_gap(cli):
    rasch(3000, [1.2, 0.55] + [0] * 10).to_csv("data.csv", index=False)
    options = ["--items", "Q*", "--group", "group", "--reference", "North"]
    for review, said in {"B": "2 flagged items.", "C": "2 items in class B or C."}.items():
        printed = cli("dif", "data.csv", *options, "--review", review, "--out", review).stdout
        for text in (" ".join(printed.split()), words(read_page(Path(review)))):
            assert f"without the {said}" in text


def test_the_smd_stands_beside_the_classes_that_it_decides(demo):
    for rule, is_cut in {"measure=smd,b=0.05,c=0.1": True, "c=2": False}.items():
        page = shown(demo, str(is_cut), class_rule=rule)[2]
        assert ("SMD" in map(words, page.select("#all-items th"))) == is_cut


def test_on_a_questionnaire_nobody_is_disadvantaged(demo):
    demo["group"] = demo["group"].mask(demo.index < 300, "East")
    result, printed, page = shown(demo, wording="questionnaire")
    title = pygmh.plot_effects(result, "South").get_suptitle()
    for text in (printed, words(page.main), title):
        assert "South scores lower" in text
        assert not re.search(
            "disadvantag|harder|easier|against the focal group[.,]|Flagged against", text, re.I
        )
    assert "Q13: large DIF (C+), South scores higher" in words(page)


def methods_of(page):
    return words(page.select_one(".methods"))


def test_the_methods_give_the_rule_and_cite_just_what_they_use(demo):
    text = methods_of(shown(demo.loc[:, "group":"Q16"])[2])
    assert (
        "flagged if the absolute value of delta was at least 1 and its test gave p < 0.05. It was "
        "in class C (large DIF) if that value was also at least 1.5 and significantly above 1 "
        "(one-sided p < 0.05)"
    ) in text
    body, references = text.split("References")
    cited = re.findall(r"\((?:after )?(\w+)[^()]*, (\d{4})\)", body)
    listed = re.findall(r"(?:^ |\. )(\w+), [A-Z]\.[^()]*\((\d{4})\)", references)
    assert sorted(cited) == sorted(listed)
    assert ("Mantel", "1959") in cited
    assert "Agresti" not in text


SETTINGS = {
    "missing": ({"missing": "zero"}, "A blank counted as omitted"),
    "missing_codes": ({"missing_codes": [8, 9]}, "counted as blank: 8 and 9."),
    "omitted": ({"omitted": [9]}, "got the item's lowest score: 9."),
    "not_reached": ({"not_reached": [9]}, "out of the item's own table: 9."),
    "max_score": ({"max_score": 3}, "up to 3."),
    "min_score": ({"min_score": 0}, "down to 0."),
    "recode": ({"recode": {0: 0, 1: 1, 2: 2, 3: 2}}, "2 as 2 and 3 as 2."),
    "as_is": ({"as_is": ["Q2"]}, "right as they stood: Q2."),
    "reverse": ({"reverse": ["Q2"], "as_is": ["Q2"]}, "were reversed: Q2."),
    "purification": ({"purification": "stepwise"}, "purified stepwise"),
    "purify_on": ({"purification": "iterative", "purify_on": "class_c"}, "in class C or CC in one"),
    "preset": ({"preset": "difr"}, "delta was above 1, whatever its p-value"),
    "field_test": ({"field_test": ["Q4", "Q5"]}, "field-test items were Q4 and Q5."),
    "field_test_matching": (
        {"field_test": ["Q4"], "field_test_matching": "operational"},
        "on the anchors without its own score",
    ),
    "anchor": ({"anchor": ["Q1", "Q2", "Q3"]}, "The anchors were Q1, Q2 and Q3."),
    "match_levels": ({"match_levels": 7}, "cut into 7 levels"),
    "match_codes": ({"match_codes": [3]}, "were left out: 3."),
    "thick": ({"thick": 4}, "each level had 4 people"),
    "alpha": ({"alpha": 0.02}, "its test gave p < 0.02"),
    "min_group_size": ({"min_group_size": 70}, "at least 70 matched people in each"),
    "min_focal_size": ({"min_focal_size": 30}, "30 matched people in the focal group and 50"),
    "min_total_size": ({"min_total_size": 400}, "and 400 in both"),
    "delta_thresholds": ({"delta_thresholds": (0.8, 2)}, "at least 2 and significantly above 0.8"),
    "effect_size_thresholds": ({"effect_size_thresholds": (0.1, 0.3)}, "also above 0.3, and"),
    "class_rule": (
        {"class_rule": "measure=smd,b=0.05,c=0.1,test=uncorrected,c_test=none"},
        "the SMD was at least 0.05 and its test gave p < 0.05 without the continuity correction",
    ),
    "polytomous_class_rule": ({"preset": "jmetrik"}, "divided by the range of the item's scores"),
    "review": ({"review": "C"}, "Only items with large DIF were listed"),
    "wording": ({"wording": "questionnaire"}, "the focal group scores lower, and a plus"),
}


@pytest.mark.parametrize("name", sorted(methods.DESCRIBED))
def test_each_setting_is_in_the_methods(demo, name):
    options, said = SETTINGS[name]
    if name.startswith("match_"):
        options = options | {"match": demo.filter(like="Q").sum(axis=1)}
    text = methods_of(shown(demo, **options)[2])
    assert said in text
    is_ets = name not in ("preset", "alpha", "delta_thresholds") and not name.endswith("_rule")
    assert ("rule of ETS" in text) == is_ets


def test_the_methods_take_the_size_of_large_dif_from_the_rule(demo):
    text = methods_of(shown(demo, class_rule="c=2", polytomous_class_rule="c=0.4")[2])
    assert "differed by at least 2 in delta, or by over 0.4 in effect size" in text
    assert "true absolute delta is 2 or more" in text


def test_the_methods_say_if_purification_stopped_early():
    data = rasch(3000, [1, -1] * 3)
    assert "did not converge" not in methods_of(shown(data, "median")[2])
    result, _, page = shown(data, purification="two-stage")
    assert not result.converged
    assert "did not converge, so the results are those of the last pass" in methods_of(page)


def test_the_methods_name_the_rule_for_rare_scores_only_if_it_was_used(demo):
    assert "as if it had two" not in methods_of(shown(demo, "plain")[2])
    demo.loc[:7, "Q1"] = 2
    result, _, page = shown(demo)
    assert result.table.loc[0, ["categories", "dif_class"]].tolist() == [3, "A"]
    assert "as if it had two" in methods_of(page)


def test_a_setting_without_words_is_listed_by_name(demo, monkeypatch):
    monkeypatch.setattr(methods, "DESCRIBED", methods.DESCRIBED - {"thick"})
    assert "The setting thick was 4." in methods_of(shown(demo, thick=4)[2])


def test_the_methods_say_where_settings_differ(demo):
    demo.to_csv("form.csv", index=False)
    Path("plan.toml").write_text(
        'forms = [{ name = "A", file = "form.csv", items = "Q*" }, '
        '{ name = "B", file = "form.csv", items = "Q*", field_test = "Q4" }]\n'
        'comparisons = [{ group = "group", reference = "North" }]'
    )
    pygmh.run_plan("plan.toml", "run")
    text = methods_of(read_page(Path("run")))
    assert "both groups were used. For B: Field-test items were never anchors" in text
    assert text.count("Mantel-Haenszel chi-square") == 1
