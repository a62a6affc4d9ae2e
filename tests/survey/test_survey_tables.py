"""Stratified tables under a sampling design."""

import io

import numpy as np
import pandas as pd
import pytest

import pygmh
from pygmh import InputError, SamplingDesign, gmh_test, stratified_table
from tests.support.survey import SAMPLE, analysed

SCHOOLS = SamplingDesign(SAMPLE, weight="weight", psu="school")
SMALL = stratified_table(SAMPLE, "group", "Q2", "Q17", treatment="North", event=1, design=SCHOOLS)
LARGE = stratified_table(SAMPLE, "region", "Q18", "Q17", design=SCHOOLS)


def test_an_items_table_gives_its_row():
    result = analysed(SAMPLE, SCHOOLS)
    rows = result.table.set_index("item")
    binary, graded = result.item_table("Q2"), result.item_table("Q18")
    assert graded.people.sum() == rows.loc["Q18", "n_matched"]
    assert gmh_test(graded, "row_means").pvalue == pytest.approx(rows.loc["Q18", "pvalue"])
    assert gmh_test(graded).statistic == pytest.approx(rows.loc["Q18", "q_general"])
    odds_ratio = pygmh.common_odds_ratio(binary)
    assert odds_ratio.estimate == pytest.approx(rows.loc["Q2", "odds_ratio"])
    assert 2.35 * odds_ratio.standard_error == pytest.approx(rows.loc["Q2", "delta_se"])


@pytest.mark.parametrize("scale", [1e-9, 1, 1e20])
def test_the_scale_of_sampling_weights_changes_nothing(scale):
    data = SAMPLE.assign(w=SAMPLE["weight"] * scale).sample(frac=1, random_state=1)
    alone = SamplingDesign(weight=SAMPLE["weight"])
    ours, theirs = (
        pygmh.summarize_table(stratified_table(data, "group", "Q2", "Q17", event=1, **given))
        for given in ({"sampling_weight": "w"}, {"design": alone})
    )
    pd.testing.assert_frame_equal(ours.to_frame(), theirs.to_frame(), rtol=1e-9)


def test_the_matrices_give_the_statistic_and_own_contrasts_the_same_test():
    general = gmh_test(LARGE)
    assert general.df == 6
    assert general.statistic == pytest.approx(general.G @ np.linalg.solve(general.W, general.G))
    np.testing.assert_allclose(general.G_h.sum(axis=0), general.G)
    own = gmh_test(LARGE, column_contrasts=[[0, 1, 2, 3]])
    shifted = gmh_test(LARGE, "row_means", column_scores=1e8 + np.arange(4) * 1e3)
    assert own.statistic == pytest.approx(gmh_test(LARGE, "row_means").statistic, rel=1e-10)
    assert shifted.statistic == pytest.approx(own.statistic, rel=1e-10)


def test_a_rare_light_category_counts_toward_the_rank():
    is_rare = SAMPLE.index == 1
    data = SAMPLE.assign(Q2=SAMPLE["Q2"].mask(is_rare, 2), w=np.where(is_rare, 1e-4, 1))
    assert gmh_test(stratified_table(data, "group", "Q2", sampling_weight="w")).df == 2


def test_each_strata_interval_is_that_of_its_domain():
    by_stratum = pygmh.common_risk_difference(SMALL).by_stratum().set_index("stratum")
    domain = SAMPLE.assign(group=SAMPLE["group"].where(SAMPLE["Q17"] == 1))
    table = stratified_table(domain, "group", "Q2", treatment="North", event=1, design=SCHOOLS)
    interval = pygmh.common_risk_difference(table).confidence_interval()
    assert interval == pytest.approx(tuple(by_stratum.loc[1, ["low", "high"]]))


@pytest.mark.parametrize(
    "call",
    [
        pygmh.mh_test,
        pygmh.breslow_day_test,
        pygmh.monte_carlo_test,
        pygmh.mantel_fleiss,
        lambda table: pygmh.mh_test(table, exact=True),
        lambda table: pygmh.common_odds_ratio(table, method="logit"),
        lambda table: pygmh.common_risk_difference(table, method="summary_score"),
        lambda table: pygmh.common_risk_difference(table).confidence_interval(method="mn"),
        lambda table: pygmh.summarize_table(table, resamples=100),
        lambda table: gmh_test(table, "row_means", column_scores="rank"),
    ],
)
def test_nothing_takes_the_weights_for_counts(call):
    with pytest.raises(InputError, match="sampling design"):
        call(SMALL)


def test_a_test_needs_as_many_df_as_its_rank():
    def with_units(units):
        design = SamplingDesign(psu=(SAMPLE.index % units).to_series(SAMPLE.index, "site"))
        return stratified_table(SAMPLE, "region", "Q18", design=design)

    with pytest.raises(InputError, match=r"rank 6, but the design has only 5 df .*site"):
        gmh_test(with_units(6))
    assert "leaves the design only 2 df" in gmh_test(with_units(8)).tidy_row()["note"]


def test_explain_shows_the_replicate_covariance():
    worked, test = pygmh.explain(LARGE, "row_means"), gmh_test(LARGE, "row_means")
    assert f"Q = G' W⁻ G = {test.statistic:.6g}" in str(worked)
    assert f"≥ F) = {test.pvalue:.6g}" in str(worked)
    assert "V_h" not in str(worked)
    assert r"\frac{d - k + 1}" in worked.to_latex()


def test_the_command_takes_the_design(cli):
    SAMPLE.to_csv("sample.csv", index=False)
    table = "table sample.csv --rows region --columns Q18 --strata Q17".split()
    design = "--sampling-weight weight --psu school".split()
    rows = pd.read_csv(io.StringIO(cli(*table, *design, "--format", "csv").stdout))
    assert rows.set_index("measure").loc["general", "pvalue"] == pytest.approx(
        gmh_test(LARGE).pvalue
    )
    assert "jackknife over 45 units of school" in cli(*table, *design, "--explain").stdout
    assert "--sampling-weight" in cli(*table, "--weight", "weight", status=2).stderr


@pytest.mark.parametrize("function", [gmh_test, pygmh.common_risk_difference])
def test_a_design_beside_a_table_must_be_the_one_that_it_was_counted_with(function):
    assert repr(function(SMALL, design=SCHOOLS)) == repr(function(SMALL))
    other = SamplingDesign(SAMPLE, weight="weight")
    for table, design in ((SMALL.counts, SCHOOLS), (SMALL, other)):
        with pytest.raises(InputError, match=rf"{function.__name__}\(stratified_table\(data"):
            function(table, design=design)


def test_explain_takes_the_design_as_gmh_test_does():
    assert str(pygmh.explain(SMALL, design=SCHOOLS)) == str(pygmh.explain(SMALL))
    with pytest.raises(InputError, match="stratified_table"):
        pygmh.explain(SMALL.counts, design=SCHOOLS)
