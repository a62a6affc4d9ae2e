import warnings

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh import r
from pygmh._base.labels import Blank


def evaluate(code):
    return r.session.robjects().r(code)


def is_identical(first, second):
    return evaluate("identical")(first, second)[0]


@pytest.mark.r
def test_a_table_keeps_its_labels_and_their_order():
    table = r.from_r(evaluate("UCBAdmissions"))
    assert (table.rows.name, table.columns.levels) == ("Admit", ("Male", "Female"))
    assert table.counts[0, 1, 2] == 202
    assert evaluate(
        "function(x) all(x == UCBAdmissions) && identical(dimnames(x), dimnames(UCBAdmissions))"
    )(r.to_r(table))[0]


@pytest.mark.r
def test_xtabs_with_numbers_na_and_several_strata():
    table = r.from_r(
        evaluate("xtabs(~ cyl + am + vs + gear, within(mtcars, am[1:2] <- NA), addNA = TRUE)")
    )
    assert (table.rows.scores, table.shape, table.left_out) == ((4, 6, 8), (3, 2, 6), {"no am": 2})
    assert table.counts[0, 1, table.strata.levels.index((1, 4))] == 6


@pytest.mark.r
def test_text_labels_are_scored_only_when_their_order_is_meant():
    hair = evaluate("HairEyeColor")
    with pytest.raises(ValueError, match="no order"):
        pygmh.gmh_test(r.from_r(hair), "correlation")
    ordered = r.from_r(hair, ordered=True)
    assert r.from_r(r.to_r(ordered)).rows.scores == (1, 2, 3, 4)


@pytest.mark.r
def test_a_data_frame_comes_back_identical():
    frame = evaluate(
        """data.frame(i = c(1L, NA, 3L), x = c(0.5, NA, 2), b = c(TRUE, NA, FALSE),
        s = c("NA", NA, "system('x')"), f = factor(c("low", NA, "high"), c("low", "mid", "high"),
        ordered = TRUE), row.names = c("p", "q", "r"))"""
    )
    converted = r.from_r(frame)
    assert converted.isna().sum().tolist() == [1] * 5
    assert (converted.loc["p", "s"], list(converted["f"].cat.categories)) == (
        "NA",
        ["low", "mid", "high"],
    )
    assert is_identical(r.to_r(converted), frame)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: r.to_r([[1, 2], [3, 4]]),
        lambda: r.from_r(None),
        lambda: r.compare_table([[1, 2], [3, 4]]),
        lambda: r.compare_dif([[0], [1]], [0, 1], reference=0),
    ],
)
def test_without_r_each_call_says_what_to_install(attempt, monkeypatch):
    monkeypatch.setattr(r.session, "_obstacle", lambda: "rpy2 is not installed")
    with pytest.raises(ImportError, match=r"Install R 4\.5 or later and rpy2"):
        attempt()


@pytest.mark.r
def test_numbers_as_r_labels_are_sorted_and_stay_numbers():
    table = r.from_r(evaluate("as.table(matrix(1:6, 2, dimnames = list(1:2, c(10, 0, 5))))"))
    assert (table.columns.scores, table.counts[0, :, 0].tolist()) == ((0, 5, 10), [3, 5, 1])
    doses = pd.DataFrame({"dose": pd.Categorical([0, 5, 0.5], ordered=True)})
    assert list(r.from_r(r.to_r(doses))["dose"]) == [0, 5, 0.5]


@pytest.mark.r
def test_an_ftable_is_stratified():
    table = r.from_r(evaluate("ftable(UCBAdmissions)"))
    expected = evaluate("mantelhaen.test(UCBAdmissions, correct = FALSE)$statistic")[0]
    assert pygmh.gmh_test(table).statistic == pytest.approx(expected)


@pytest.mark.r
@pytest.mark.parametrize(
    ("levels", "event"),
    [("0:1", 1), ("c('no', 'yes')", "yes"), ("c(FALSE, TRUE)", True), ("c(FALSE, TRUE)", "TRUE")],
)
def test_estimates_wait_for_the_event(levels, event):
    counts = evaluate(f"matrix(c(30, 10, 10, 30), 2, dimnames = list(c('a', 'b'), {levels}))")
    withheld = pygmh.common_risk_ratio(r.from_r(counts))
    assert np.isnan(withheld.estimate)
    assert "until the event is named" in withheld.reason
    assert pygmh.common_risk_ratio(r.from_r(counts, event=event, control="a")).estimate == 3


@pytest.mark.r
def test_a_data_frame_refuses_a_tables_keywords():
    with pytest.raises(pygmh.InputError, match="give them to stratified_table"):
        r.from_r(evaluate("mtcars"), event=1)


def by_rpy2_alone(method, value):
    from rpy2.robjects import default_converter, pandas2ri

    with (default_converter + pandas2ri.converter).context() as rules, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return getattr(rules, method)(value)


# Where the second assertion of these two tests fails, rpy2 is mended and our step can go.
@pytest.mark.r
@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("c(1L, NA)", {0: 1}),
        ("c(TRUE, NA)", {0: True}),
        ("c('a', NA)", {0: "a"}),
        ("addNA(factor(c('a', NA)))", {0: "a"}),
        ("factor(c(5, 10))", {0: 5, 1: 10}),
        ("as.Date('2020-01-31')", {0: "2020-01-31"}),
    ],
)
def test_what_rpy2_gets_wrong_from_r(code, expected):
    frame = evaluate(f"data.frame(x = {code})")
    assert r.from_r(frame)["x"].dropna().to_dict() == expected
    assert by_rpy2_alone("rpy2py", frame)["x"].dropna().tolist() != list(expected.values())


@pytest.mark.r
@pytest.mark.parametrize(
    ("frame", "code"),
    [
        (pd.DataFrame({"x": [2**40]}), "x = 2^40"),
        (pd.DataFrame({"x": [0.5, np.nan]}), "x = c(0.5, NA)"),
        (pd.DataFrame({"x": pd.Categorical([10, 5])}), "x = factor(c(10, 5))"),
        (pd.DataFrame({"x": [1, None]}, dtype="int64[pyarrow]"), "x = c(1L, NA)"),
        (pd.DataFrame({"x": ["a", Blank("N/A")]}), "x = c('a', NA)"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "x = 1L, x = 2L, check.names = FALSE"),
    ],
)
def test_what_rpy2_gets_wrong_to_r(frame, code):
    expected, columns = evaluate(f"data.frame({code})"), evaluate("as.list")
    assert is_identical(r.to_r(frame), expected)
    assert not is_identical(columns(by_rpy2_alone("py2rpy", frame)), columns(expected))


@pytest.mark.r
def test_rpy2_alone_loses_labels_and_misnumbers_rows():
    assert type(by_rpy2_alone("rpy2py", evaluate("UCBAdmissions"))) is np.ndarray
    assert list(by_rpy2_alone("py2rpy", pd.DataFrame({"x": [7]})).rownames) == ["0"]
    assert list(by_rpy2_alone("rpy2py", evaluate("data.frame(x = 7)")).index) == ["1"]
