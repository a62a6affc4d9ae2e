"""What a cell means: options under a key, recoded words, signed scales and half points."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pygmh
from pygmh._base.errors import InputError

WORDS = ["never", "Rarely", "yes, often", "<=always"]


@pytest.fixture
def right(demo):
    return demo.loc[:599, "Q1":"Q6"]


@pytest.fixture
def rated(demo):
    """Four items with scores from 0 up to 3."""
    return demo.loc[:599, "Q17":"Q20"]


def table(data, **options):
    return pygmh.detect_dif(data, np.arange(600) % 2, reference=0, **options).table


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected)


def chosen(scores, right, wrong):
    """Raw answers that the options `right` would score as given."""
    return np.where(scores, *(np.resize(np.array(x, object), len(scores)) for x in (right, wrong)))


def with_options(data, right, wrong, key=None, **options):
    keys = dict.fromkeys(data, "scored") | {"Q1": right[0] if key is None else key}
    return table(data.assign(Q1=chosen(data["Q1"], right, wrong)), key=keys, **options)


@pytest.mark.parametrize(
    "options",
    [
        ["10²", "102", "20"],
        ["x2", "x²", "x₂", "2x"],
        ["12,000", "12", "120"],
        ["12", "12.000", "1.200"],
        ["Mg", "Na", "Fe"],
        ["Na", "K", "Cl"],
        ["Co", "CO", "C"],
        ["AA", "Aa", "aa"],
        ["mW", "MW", "kW"],
        ["no", "yes", "maybe"],
        ["N", "O", "H", "C", "He"],
        ["A", "B", "AB", "O"],
        ["II", "I", "III"],
        ["V", "I", "X", "IV"],
        ["x", "y", "0", "2x"],
        [4, 2, 8, 16],
        [1, 2, 4, 8],
        [0, -1, 1],
        [3, 6, 9, 12],
        [100, 99, 101],
        [2, 1, 3, "none"],
        ["<", ">", "="],
        ["+", "-", "0"],
        ["|x|", "x", "-x"],
    ],
    ids=str,
)
def test_distinct_options_stay_distinct_and_are_no_codes(right, options):
    assert_same(with_options(right, options[:1], options[1:]), table(right))


@pytest.mark.parametrize(
    "spellings",
    [
        ["B", "b", " B.", "Ｂ"],
        ["Paris", "PARIS", "paris"],
        ["No", "no"],
        ["2", 2.0, "2,0"],
        ["BC", "bc"],
    ],
    ids=str,
)
def test_spellings_of_one_option_are_credited_alike(right, spellings):
    assert_same(with_options(right, spellings, ["A"]), table(right))


@pytest.mark.parametrize("options", [["March", "march", "May", "Mars"], ["3.1", "3.10", "31", "3"]])
def test_spellings_that_may_be_two_options_are_refused_until_the_key_lists_them(right, options):
    key = "|".join(options[:2])
    with pytest.raises(InputError, match=re.escape(f"write the key as {key}.")):
        with_options(right, options[:1], options[1:])
    assert_same(with_options(right, options[:2], options[2:], key), table(right))


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ([2, 1, 3, 4], 9),
        ([2, 1, 3, 4], "X"),
        ([2, 1, 4], -99),
        (["T", "F"], "X"),
        (["Paris", "Lyon"], 99),
        (["Paris", "Lyon"], "Not reached"),
        (["Paris", "Lyon"], "-"),
        (["G", "F", "H", "J"], "Z"),
    ],
    ids=str,
)
def test_a_code_among_options_is_refused_until_the_user_says_what_it_is(right, options, code):
    arguments = (right, options[:1], [*options[1:], code])
    with pytest.raises(InputError, match=rf"value {code} .*omitted='{code}"):
        with_options(*arguments)
    assert_same(with_options(*arguments, omitted=[code]), table(right))
    assert_same(with_options(*arguments, as_is="Q1"), table(right))


@pytest.mark.parametrize("key", ["A|C", "c | a", ["A", "C"], {"C", "A"}])
def test_an_item_may_have_several_right_answers(right, key):
    assert_same(with_options(right, ["A", "C"], ["B", "D"], key), table(right))


@pytest.mark.parametrize(
    "key",
    [
        "BDA|CCAB",
        "BDA|C cab",
        "B, D, A|C, C, A, B",
        ["B", "D", ("A", "C"), "C", "A", "B"],
        pd.DataFrame({"key": ["B", "D", "A|C", "C", "A", "B"]}),
        pd.DataFrame([["B", "D", "A|C", "C", "A", "B"]], columns=[f"Q{n}" for n in range(1, 7)]),
        pl.DataFrame({"item": [f"Q{n}" for n in (1, 2, 3, 3, 4, 5, 6)], "key": list("BDACCAB")}),
        pl.Series(["B", "D", "A|C", "C", "A", "B"]),
    ],
)
def test_every_form_of_a_key(right, key):
    answers = dict(zip(right, ["B", "D", "AC", "C", "A", "B"], strict=True))
    raw = {
        x: chosen(right[x], list(answers[x]), sorted(set("ABCD") - set(answers[x]))) for x in right
    }
    assert_same(table(raw, key=key), table(right))


def test_a_key_of_the_wrong_length_is_refused(right):
    with pytest.raises(InputError, match="5 answers for 6 items"):
        table(right, key="B,D,A,C,C")
    with pytest.raises(InputError, match=r"nobody chose.*each of the 6 items"):
        table(right, key="BDACC")


@pytest.mark.parametrize(
    "recode",
    [
        {word: score for score, word in enumerate(WORDS)},
        "NEVER=0, rarely = 1,yes, often=2,<=always=3",
        {"*": {"never": 0, "rarely": 1}}
        | {f"Q{n}": "yes, often=2,<=always=3" for n in range(17, 22)},
    ],
)
def test_words_are_recoded(rated, recode):
    assert_same(table(rated.map(WORDS.__getitem__), recode=recode), table(rated))


def test_codes_are_recoded_by_item_and_to_blanks(right):
    codes = right.assign(Q1=chosen(right["Q1"], [10, 11], [70, 79]), Q2=right["Q2"] + 1.0)
    codes.loc[:29, "Q2"] = 0
    recode = {"Q1": "10=1,11=1,70=0,79=0", "Q2": {0: None, 1: 0, 2: 1}}
    assert_same(table(codes, recode=recode), table(right.assign(Q2=right["Q2"][30:])))


def test_a_mapping_to_one_score_leaves_the_other_scores_alone(rated):
    assert_same(table(rated, recode="3=2"), table(rated.clip(upper=2)))


def test_recoded_scores_are_real_however_low_or_far_apart(right):
    found = table(right, recode="0=-1,1=4")
    assert found["smd"].tolist() == pytest.approx(5 * table(right)["smd"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"recode": "0=1,1=2,2=3"}, "'Q18' and 'Q20' have the value 3 .*the rules leave out"),
        ({"recode": "never"}, "no mapping to scores"),
        ({"recode": "never=O,rarely=1"}, "'never=O' gives no score"),
        ({"recode": {"a": "b"}}, "must be a whole, half or quarter point"),
        ({"recode": "a=1,A=2"}, "two scores"),
        ({"recode": {"": 0}}, "missing='zero'"),
        ({"recode": {"Q17": {1: 0}, 2: 1}}, "one mapping for all items"),
        ({"recode": {"q17": {1: 0}}}, "Did you mean 'Q17'"),
        ({"recode": "9=0", "missing_codes": 9}, "both missing_codes and recode"),
        ({"recode": "3=4", "max_score": 3}, "score 4, outside 0 to 3"),
        ({"recode": "3=2", "key": "1111"}, "both a key and a recode"),
        ({"min_score": 1}, r"value 0 .*missing_codes='0'"),
        ({"min_score": 3, "max_score": 3}, "below max_score"),
        ({"reverse": "Q7"}, "reverse item 'Q7' does not occur"),
        ({"as_is": "Q7"}, "as_is item 'Q7' does not occur"),
    ],
)
def test_settings_that_cannot_be_honoured_are_refused(rated, options, words):
    with pytest.raises(InputError, match=words):
        table(rated, **options)


@pytest.mark.parametrize("kind", [float, str])
@pytest.mark.parametrize(("lowest", "step"), [(-2, 1), (0, 0.5), (0, 0.25), (-1, 0.5)])
def test_signed_scores_and_part_points_stay_in_their_own_points(rated, lowest, step, kind):
    found = table((lowest + step * rated).astype(kind), min_score=lowest or None)
    expected = table(rated)
    expected[["smd", "smd_se", "mean_reference", "mean_focal"]] *= step
    expected[["mean_reference", "mean_focal"]] += lowest
    assert_same(found, expected)


def test_an_omitted_answer_scores_zero_on_a_signed_scale(rated):
    signed = rated - 1
    assert_same(table(signed.replace(0, 9), min_score=-1, omitted=9), table(signed, min_score=-1))


def test_points_out_of_a_whole_are_read(rated):
    assert_same(table(rated.map("{:.2f} / 3".format)), table(rated))


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([-2, -1, 0, 1, 2], r"score\. If the scale goes down to -2.*min_score='-2'"),
        ([-9, -8, 0, 1], r"scores\. For an item that was not given.*missing_codes=\['-9', '-8'"),
        ([0, 0.33, 0.67, 1], r"values 0.33 and 0.67 .*points\. Give each.*`scoring`"),
        ([10, 11, 70, 79], r"codes for scores\. Give each.*`scoring`"),
        ([0, 1, "M"], r"scores\. For an item that was not given.*missing_codes='M'"),
        (["1 - never", 2, "3 - always"], "steps of a scale.*`recode`"),
        (["0", "1/2", "1"], "value 1/2 "),
        (["1/2", "1/3"], "values 1/2 and 1/3 "),
    ],
)
def test_the_likeliest_remedy_comes_first(right, values, words):
    with pytest.raises(InputError, match=words):
        table(right.assign(Q1=np.resize(np.array(values, object), 600)))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_data_frames_keep_their_item_names(demo, convert):
    items, group = demo.filter(like="Q"), demo["group"]
    expected = pygmh.detect_dif(items, group, reference="North").table
    # A table without an index is paired by position, whatever the group's index is.
    found = pygmh.detect_dif(convert(items), group.set_axis(group.index[::-1]), reference="North")
    assert_same(found.table, expected)
    long = pygmh.long_responses(convert(demo.melt(["id", "group"])), "id", "variable", "value")
    assert_same(pygmh.detect_dif(long, long.per_person("group"), reference="North").table, expected)
