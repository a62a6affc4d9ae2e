import json
import math
from itertools import product

import numpy as np
import pytest
from scipy import optimize, stats
from statsmodels.stats.proportion import confint_proportions_2indep

import pygmh
from pygmh._base.bundled import bundled
from pygmh.tables.quantities import Quantities

CASES = json.loads((bundled("validation") / "reference" / "intervals.json").read_text())
METHODS = ["wald", "binomial", "mn", "newcombe", "klingenberg"]
Z = stats.norm.ppf(0.975)


def quantity(case, field):
    what, field = case["what"], field.removesuffix("_percent")
    if what == "zelen":
        return f"zelen: {field}"
    method = "summary_score" if what == "summary_score" else "mh"
    if field == "z" or field.startswith("pvalue"):
        side = "greater" if field == "pvalue_one_sided" else "two-sided"
        call = f"margin_test method={method} margin={case.get('margin', 0)} alternative={side}"
        return f"{call}: {'statistic' if field == 'z' else 'pvalue'}"
    return f"risk_difference method={method} interval={what if method == 'mh' else 'wald'}: {field}"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_published_values(case):
    ours = Quantities(case["table"])
    for field, printed in case["printed"].items():
        value = ours[quantity(case, field)] * (100 if field.endswith("percent") else 1)
        if field in case.get("recomputed", {}):
            assert value == pytest.approx(case["recomputed"][field], rel=1e-9)
        elif "recomputed" in case:
            # The source's limits are off in their last digits, and so is its test.
            z = likeliest_z(case["table"], case.get("margin", 0))
            assert value == pytest.approx(z if field == "z" else stats.norm.sf(z), rel=1e-6)
        else:
            assert value == pytest.approx(
                float(printed), abs=0.6 / 10 ** len(printed.split(".")[1])
            )


@pytest.mark.parametrize("table", [[[56, 14], [48, 32]], [[5, 51], [0, 29]], [[0, 10], [0, 20]]])
def test_one_stratum_gives_statsmodels_newcombe_interval(table):
    (a, b), (c, d) = table
    expected = confint_proportions_2indep(a, a + b, c, c + d, method="newcomb")
    limits = pygmh.common_risk_difference(table).confidence_interval(method="newcombe")
    assert limits == pytest.approx(expected, rel=1e-9)


def likeliest_z(strata, delta):
    """The score statistic, with the restricted risks found by SciPy's optimizer."""
    total = variance = 0
    for (a, b), (c, d) in strata:
        n1, n2, N = a + b, c + d, a + b + c + d
        p = optimize.minimize_scalar(
            lambda p, a=a, c=c, n1=n1, n2=n2: (
                -stats.binom.logpmf([a, c], [n1, n2], [p + delta, p]).sum()
            ),
            bounds=(max(-delta, 0), min(1 - delta, 1)),
            options={"xatol": 1e-13},
        ).x
        w = n1 * n2 / N
        total += w * (a / n1 - c / n2 - delta)
        variance += w**2 * ((p + delta) * (1 - p - delta) / n1 + p * (1 - p) / n2) * N / (N - 1)
    return total / math.sqrt(variance)


@pytest.mark.parametrize(
    "strata",
    [
        [[[9, 1], [3, 7]], [[0, 4], [0, 9]], [[6, 0], [2, 0]]],
        [[[0, 10], [0, 20]], [[0, 7], [0, 5]]],
        [[[3, 999_997], [1, 1_999_999]]],
    ],
)
def test_the_score_limits_are_where_the_likeliest_risks_give_z(strata):
    difference = pygmh.common_risk_difference(strata)
    low, high = difference.confidence_interval(method="mn")
    assert [likeliest_z(strata, x) for x in (low, high)] == pytest.approx([Z, -Z], rel=1e-6)
    assert difference.test(low, alternative="greater").pvalue == pytest.approx(0.025)
    assert difference.test(high, alternative="less").pvalue == pytest.approx(0.025)
    assert difference.test(high).pvalue == pytest.approx(0.05)


@pytest.mark.parametrize("method", METHODS)
def test_no_interval_has_zero_width_or_leaves_the_range(method):
    given = 0
    for a, c in product([0, 1, 6, 7], [0, 1, 10]):
        result = pygmh.common_risk_difference([[[a, 7 - a], [c, 10 - c]]] * 2)
        low, high = result.confidence_interval(method=method)
        if math.isnan(low):
            assert a in (0, 7)
            assert c in (0, 10)
            assert "no width" in result.reason
        else:
            given += 1
            assert -1 <= low <= result.estimate <= high <= 1
            if method == "klingenberg" and (a, c) in ((0, 0), (7, 10)):
                assert high - low == pytest.approx(Z**2 * 3 / 280)  # z² |P| / W², as Q is 0.
            else:
                assert high - low > 0.05
    assert given == {"wald": 8, "binomial": 8}.get(method, 12)


def test_a_ratio_and_a_stratum_get_no_interval_of_zero_width():
    everyone = pygmh.common_risk_ratio([[5, 0], [8, 0]])
    assert everyone.estimate == 1
    assert np.isnan(everyone.confidence_interval()).all()
    strata = pygmh.common_risk_difference([[[0, 5], [0, 5]], [[9, 1], [0, 10]]]).by_stratum()
    assert math.isnan(strata["low"][0])
    assert strata["high"][1] == 1


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda t: pygmh.common_risk_difference(t).test(10), "percentage points"),
        (lambda t: pygmh.common_risk_difference(t).confidence_interval(method="nm"), "'mn'"),
        (lambda t: pygmh.common_odds_ratio(t).confidence_interval(method="mn"), "'wald'"),
        (
            lambda t: pygmh.common_risk_difference(t, method="summary_score").confidence_interval(
                method="mn"
            ),
            "belongs to the Mantel-Haenszel",
        ),
    ],
)
def test_what_does_not_apply_is_refused(call, words):
    with pytest.raises(pygmh.InputError, match=words):
        call([[5, 3], [2, 6]])


@pytest.mark.parametrize("seed", range(4))
def test_zelen_equals_complete_enumeration(seed):
    strata = np.random.default_rng(seed).integers(0, 5, (5, 2, 2)) + np.eye(2, dtype=int)
    strata[1] = strata[0][::-1]  # Equal margins give sets that tie.
    laws = [stats.hypergeom(x.sum(), x[0].sum(), x[:, 0].sum()) for x in strata]
    chances = [
        {a: law.pmf(a) for a in range(law.support()[0], law.support()[1] + 1)} for law in laws
    ]
    first = strata[:, 0, 0]
    sets = np.array(
        [math.prod(map(dict.get, chances, x)) for x in product(*chances) if sum(x) == first.sum()]
    )
    observed = math.prod(map(dict.get, chances, first))
    result = pygmh.zelen_test(strata.tolist())
    assert result.statistic == pytest.approx(observed / sets.sum())
    assert result.pvalue == pytest.approx(sets[sets <= observed * 1.000001].sum() / sets.sum())


def test_klingenbergs_interval_where_no_response_varies():
    # d = Q = 0, W = 15/8 and P = -15/64, so the roots of δ² = z² δ P / W² are -z²/15 and 0.
    difference = pygmh.common_risk_difference([[0, 5], [0, 3]])
    assert difference.confidence_interval(method="klingenberg") == pytest.approx((-(Z**2) / 15, 0))
    assert "too narrow" in difference.interval_row("klingenberg", 0.95)["note"]
    balanced = pygmh.common_risk_difference([[[0, 5], [0, 3]], [[0, 3], [0, 5]]])
    assert np.isnan(balanced.confidence_interval(method="klingenberg")).all()


def test_zelen_refuses_a_table_past_its_limit():
    with pytest.raises(pygmh.InputError, match=r"too many steps.*Breslow-Day"):
        pygmh.zelen_test(np.full((2, 2, 6), 50_000))


def test_breslow_day_withholds_its_pvalue_for_matched_pairs():
    pairs = [[[1, 0], [0, 1]]] * 40 + [[[0, 1], [1, 0]]] * 20
    for tarone in (False, True):
        result = pygmh.breslow_day_test(pairs, tarone=tarone)
        assert math.isnan(result.pvalue)
        assert result.df == 59
        assert "too thin" in result.reason
    assert pygmh.zelen_test(pairs).pvalue == pytest.approx(1)


@pytest.mark.parametrize(("strata", "is_given"), [(25, True), (30, False)])
def test_breslow_day_allows_25_strata_of_20_people(strata, is_given):
    result = pygmh.breslow_day_test([[[6, 4], [3, 7]]] * strata)
    assert math.isnan(result.pvalue) != is_given
