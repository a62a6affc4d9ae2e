import io
import json

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh.tables.kernels import effects
from pygmh.tables.kernels.stack import TableStack

PAIN = ["low", "medium", "high"]
COUNTS = np.array([[[12, 10], [7, 10], [3, 5]], [[6, 4], [9, 11], [8, 12]]])
TREND = 9.64562983700026  # From exact fractions: `plain` in hard_tables.json.


@pytest.fixture
def counted():
    cells = [
        (["drug", "placebo"][i], PAIN[j], "AB"[h], n) for (i, j, h), n in np.ndenumerate(COUNTS)
    ]
    return pd.DataFrame(cells, columns=["arm", "pain", "site", "n"])


@pytest.fixture
def people(counted):
    return counted.loc[counted.index.repeat(counted["n"])].drop(columns="n").reset_index(drop=True)


def test_people_and_counted_rows_give_one_table(people, counted):
    from_people = pygmh.stratified_table(people, "arm", "pain", "site", column_order=PAIN)
    from_counts = pygmh.stratified_table(
        counted, "arm", "pain", ["site"], weight="n", column_order=PAIN
    )
    assert np.array_equal(from_people, COUNTS)
    assert np.array_equal(from_counts, COUNTS)


def test_blanks_are_counted_and_form_no_stratum(people):
    extra = pd.DataFrame({"arm": [None, "drug", "drug"], "pain": "low", "site": ["A", None, " "]})
    table = pygmh.stratified_table(pd.concat([people, extra]), "arm", "pain", "site")
    assert table.left_out == {"no arm": 1, "no site": 2}
    assert table.strata.levels == ("A", "B")


def test_only_the_crossings_that_occur_are_strata(people):
    people["wing"] = pd.Categorical(people["site"].str.lower(), ["a", "b", "unused"])
    table = pygmh.stratified_table(people, "arm", "pain", ["site", "wing"])
    assert table.strata.levels == (("A", "a"), ("B", "b"))


def test_an_ordered_categorical_keeps_its_order_and_unused_levels_are_harmless(people):
    people["pain"] = pd.Categorical(people["pain"], [*PAIN, "unbearable"], ordered=True)
    table = pygmh.stratified_table(people, "arm", "pain", "site")
    assert pygmh.gmh_test(table, "correlation").statistic == pytest.approx(TREND)


def test_numbers_are_scored_by_their_values(people):
    people["pain"] = people["pain"].map({"low": 0, "medium": 0.5, "high": 7})
    table = pygmh.stratified_table(people, "arm", "pain", "site")
    assert pygmh.gmh_test(table, "row_means").statistic == pytest.approx(6.74953533472234)


@pytest.mark.parametrize("scores", [None, "rank", [1, 2, 3]])
@pytest.mark.parametrize("dtype", [object, "category"])
def test_unordered_text_never_gives_a_trend_test(people, scores, dtype):
    table = pygmh.stratified_table(people.astype({"pain": dtype}), "arm", "pain", "site")
    with pytest.raises(ValueError, match=r"no order.*column_order"):
        pygmh.gmh_test(table, "row_means", column_scores=scores)
    summary = pygmh.summarize_table(table).to_frame().set_index("measure")
    assert summary["statistic"].isna().tolist() == [True, True, False, False]
    assert "column_order" in summary.loc["correlation", "note"]


def test_scores_by_label_need_no_order(people):
    table = pygmh.stratified_table(people, "arm", "pain", "site")
    scores = {"low": 1, "medium": 2, "high": 3}
    for given in (scores, pd.Series(scores)):
        assert pygmh.gmh_test(table, "row_means", column_scores=given).statistic == pytest.approx(
            TREND
        )
        assert "medium = 2" in repr(pygmh.summarize_table(table, column_scores=given))


def test_the_treatment_and_the_event_set_the_direction(people):
    people = people[(people["pain"] != "medium") & (people["site"] == "A")]
    table = pygmh.stratified_table(people, "arm", "pain", treatment="placebo", event="low")
    ratio = pygmh.common_risk_ratio(table)
    assert ratio.estimate == pytest.approx((6 / 14) / (12 / 15))
    assert (
        ratio.direction
        == "the risk of pain = low for arm = placebo, divided by the risk for arm = drug"
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"row": "amr"}, "Did you mean 'arm'"),
        ({"row": "pain"}, "different variables"),
        ({"control": "plcebo"}, "Did you mean 'placebo'"),
        ({"column_order": ["low", "high"]}, "Add 'medium'"),
        ({"event": ["low", "hihg"]}, "Did you mean 'high'"),
        ({"weight": "site"}, "row 1 of the data has 'A'"),
        ({"strata": pd.Series([1])}, "column's name"),
        ({"strata": "id"}, "id column"),
    ],
)
def test_bad_input(people, options, words):
    with pytest.raises(ValueError, match=words):
        pygmh.stratified_table(
            people.assign(id=people.index), **{"row": "arm", "column": "pain"} | options
        )


def test_the_command_prints_text_csv_and_json(cli, counted):
    counted.to_csv("trial.csv", index=False)
    command = "table trial.csv --rows arm --columns pain --strata site --weight n".split()
    assert "--column-order" in cli(*command).stdout
    command += ["--column-order", ",".join(PAIN)]
    assert "Nonzero correlation 9.6456 1 0.0019" in " ".join(cli(*command).stdout.split())
    frame = pd.read_csv(io.StringIO(cli(*command, "--format", "csv").stdout))
    assert frame["statistic"][0] == pytest.approx(TREND, rel=1e-13)
    content = json.loads(
        cli(*command, "--format", "json", "--resamples", 99).stdout, parse_constant=pytest.fail
    )
    assert content["results"][1]["measure"] == "correlation_monte_carlo"


def test_the_summary_has_what_sas_prints():
    table = [[[27, 14], [29, 35]], [[23, 53], [10, 32]]]
    summary = pygmh.summarize_table(table, exact=True, conventions="sas")
    printed = repr(summary)
    for figure in ("4.0186", "1.8230", "1.8261", "1.3872", "1.4095", "0.7993", "0.8545", "0.7324"):
        assert figure in printed
    assert max(map(len, printed.splitlines())) <= 100
    assert len(summary.by_stratum) == 6


def test_a_declared_order_of_number_codes_is_kept(people):
    people["pain"] = people["pain"].map({"low": 1, "medium": 3, "high": 2})
    table = pygmh.stratified_table(people, "arm", "pain", "site", column_order=[1, 3, 2])
    assert pygmh.gmh_test(table, "row_means").statistic == pytest.approx(TREND)


def test_a_declared_outcome_that_nobody_had_gives_an_undefined_estimate(people):
    people["died"] = pd.Categorical(["no"] * len(people), ["yes", "no"])
    table = pygmh.stratified_table(people, "arm", "died", event="yes")
    assert table.counts[:, :, 0].tolist() == [[0, 47], [0, 50]]
    assert pygmh.common_odds_ratio(table).reason


def test_a_few_continuous_values_get_a_caution_and_many_labels_are_refused():
    data = pd.DataFrame({"arm": np.arange(1000) % 2, "weight": np.arange(1000) / 7})
    rows = pygmh.summarize_table(pygmh.stratified_table(data[:80], "arm", "weight")).to_frame()
    cautioned = rows["measure"][rows["note"].str.contains("continuous")]
    assert cautioned.tolist() == ["column_means", "general"]
    data["weight"] = [*data["weight"][1:], "<LLOQ"]
    with pytest.raises(ValueError, match=r"numbers but for '<LLOQ'.*write a number"):
        pygmh.stratified_table(data, "arm", "weight")


def test_a_stratum_is_kept_for_its_people_and_not_for_its_weight(people):
    people = people[people["pain"] != "medium"].assign(w=0.001)
    light = pygmh.stratified_table(people, "arm", "pain", "site", sampling_weight="w")
    assert light.usable_strata.all()
    expected = (3 * 6 / 29 + 5 * 4 / 31) / (12 * 8 / 29 + 10 * 12 / 31)
    assert effects.odds_ratio(TableStack.of(light)).value == pytest.approx(expected)
