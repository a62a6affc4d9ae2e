import numpy as np
import pytest
from statsmodels.stats.contingency_tables import StratifiedTable, Table2x2
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep

import pygmh
from pygmh.qualify.peers import comparable_values
from pygmh.tables.quantities import Quantities
from validation.generated import random_table


def test_generated_tables():
    compared = 0
    for seed in range(200):
        table = random_table(seed, 2, 2)
        ours = Quantities(table)
        for name, value in comparable_values(np.moveaxis(table, 2, 0)).items():
            assert ours[name] == pytest.approx(value, rel=1e-9, abs=1e-12, nan_ok=True), (
                seed,
                name,
            )
            compared += 1
    assert compared > 1500


def test_each_stratums_own_estimates():
    table = random_table(3, 2, 2)
    odds, risks, differences = (
        estimator(table).by_stratum()[["estimate", "low", "high"]].to_numpy()
        for estimator in (
            pygmh.common_odds_ratio,
            pygmh.common_risk_ratio,
            pygmh.common_risk_difference,
        )
    )
    for h, stratum in enumerate(np.moveaxis(table, 2, 0)):
        peer, (a, b), (c, d) = Table2x2(stratum), *stratum
        assert odds[h] == pytest.approx([peer.oddsratio, *peer.oddsratio_confint()])
        assert risks[h] == pytest.approx([peer.riskratio, *peer.riskratio_confint()])
        wald = confint_proportions_2indep(a, a + b, c, c + d, method="wald")
        assert differences[h, 1:] == pytest.approx(wald)


def test_its_table_is_accepted():
    table = random_table(7, 2, 2)
    peer = StratifiedTable(table)
    assert pygmh.mh_test(peer, correction=False).statistic == pytest.approx(
        peer.test_null_odds().statistic
    )


def test_adjusted_pvalues(demo):
    responses = demo.filter(like="Q").assign(constant=1)
    table = pygmh.detect_dif(responses, demo["group"], reference="North").table
    expected = multipletests(table["pvalue"][:-1], method="fdr_bh")[1]
    assert table["p_adjusted"][:-1].to_numpy() == pytest.approx(expected, rel=1e-12, abs=0)
