"""The words of a printed DIF result."""

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh.dif import sentences
from pygmh.dif.settings import Settings


def summary_of(data, **settings):
    result = pygmh.detect_dif(data.filter(like="Q"), data["group"], reference="North", **settings)
    return " ".join(result.summary().split())


def row_of(item, mark):
    return {
        "item": item,
        "dif_class": {"_": "", "?": "A", "*": "A"}.get(mark, mark),
        "inconclusive": mark == "?",
        "pattern": "crossing" * (mark == "*"),
        "effect_size": 0.1,
        "chance_large": np.nan,
        "chance_flag": 0.15,
    }


def with_few_in_the_south(demo, size):
    return demo.drop(demo.index[demo["group"] == "South"][size:])


def test_nothing_classed_is_not_called_nothing_flagged(demo):
    summary = summary_of(with_few_in_the_south(demo, 30))
    assert "people) No item could be classed: fewer than 50 matched people in a group." in summary
    assert "flagged" not in summary.lower()


def test_what_was_not_tested_comes_first(demo):
    summary = summary_of(demo.assign(Q1=1))
    assert "people) 1 item got no class (Q1): everyone has the same score" in summary


def test_an_a_from_few_people_is_called_inconclusive(demo):
    data = with_few_in_the_south(demo, 60)[["group", "Q1", "Q2", "Q3", "Q7", "Q8"]]
    summary = summary_of(data)
    assert "Items by size of DIF: 5 inconclusive." in summary
    assert "large DIF is not ruled out): Q1, Q2, Q3, Q7 and Q8." in summary
    assert "No item is flagged" not in summary


def test_flags_that_depend_on_purification_are_named(demo):
    summary = summary_of(demo)
    assert "Flagged against South: Q18 (CC-), Q4 (C-), Q9" in summary
    assert "Flagged only without purification: Q16 (B+)." in summary
    assert "only with" not in summary_of(demo, purification="none")


@pytest.mark.parametrize(
    ("purified", "unpurified", "shown"),
    [
        ("B-", "A", "B-†"),
        ("A", "C+", "A‡"),
        ("CC-", "BB-", "CC-"),
        ("B-", "B+", "B-†‡"),
        ("", "", "none"),
    ],
)
def test_a_flag_holds_both_ways_only_in_the_same_direction(purified, unpurified, shown):
    assert sentences.marked_class({"dif_class": purified, "class_unpurified": unpurified}) == shown


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("A A A", "A A A", "No item is flagged for review, out of 3."),
        ("B- C+ A", "C- A A", "2 of 3 items are flagged for review."),
        ("_ _ _", "_ _ _", "No item could be classed, so this analysis says nothing about DIF."),
        ("_ A A", "_ A A", "1 of 3 items could not be classed. Those that could be classed have"),
        ("_ A A", "A A B+", "1 of 3 items could be classed in only some comparisons. 1 of 3"),
        (
            "? ? A",
            "B- A A",
            "1 of 3 items is flagged for review. Chance alone would give up to about 1 flag. 1 "
            "other item is inconclusive",
        ),
        (
            "B- A A",
            "C- A A",
            "1 of 3 items is flagged for review. Over all comparisons there are 2 flags of class B "
            "or C. Chance alone would give up to about 1 such flag.",
        ),
        ("? A A", "A A A", "No item is flagged for review, out of 3. But 1 item is inconclusive"),
        ("* A A", "A A A", "1 of 3 items is flagged for review, for DIF that cancels out"),
        ("* A A", "A B+ A", "2 of 3 items are flagged for review, 1 of them for DIF that cancels"),
    ],
)
def test_the_headline_counts_distinct_items(first, second, expected):
    comparisons = [
        sentences.Verdicts(list(map(row_of, "xyz", marks.split())), Settings())
        for marks in (first, second)
    ]
    assert " ".join(sentences.headline(comparisons)).startswith(expected)


def test_the_summary_says_how_scores_were_formed(demo):
    demo.loc[demo.index[demo["group"] == "North"][:7], "Q2"] = np.nan
    assert "prorated from the other answers for 7 people with blanks" in summary_of(demo)
    assert "estimated from the items that they were given" in summary_of(demo, missing="bank")
    assert "never include the 2 field-test items" in summary_of(demo, field_test=["Q4", "Q5"])


def test_the_summary_states_the_design(demo):
    design = pygmh.SamplingDesign(psu=pd.Series(demo.index % 40, name="school"))
    summary = summary_of(demo, design=design)
    assert "40 units of school; 39 df." in summary
    assert "The median design effect is " in summary
