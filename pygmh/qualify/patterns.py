"""Checks of what the class does not show, and of a programme's own rule for the classes."""

from typing import Any

import numpy as np
import pandas as pd
import scipy

from pygmh._base.bundled import DEMO
from pygmh.api import detect_dif
from pygmh.qualify.harness import Check, Checks, analysed, command, demo, numeric
from pygmh.tables.gmh import gmh_test


def crossing_checks() -> Checks:
    """Who is in the focal group, given the stratum, regressed on the score and score x place.

    The score test of both terms is Mantel's χ² plus that of crossing.
    """
    from statsmodels.discrete.conditional_models import ConditionalLogit

    data = demo()[:240]
    booklet, total = data["id"] % 2, data.filter(like="Q").sum(axis=1) // 2
    people = data.assign(booklet=booklet, total=total, focal=(data["group"] == "South") * 1)
    strata = people.groupby(["booklet", "total"])
    people = people.assign(stratum=strata.ngroup())[strata["focal"].transform("nunique") == 2]
    by_booklet = people.groupby("booklet")["total"]
    place = (by_booklet.rank() - 0.5) / by_booklet.transform("size")
    results = analysed(data, match=total, by=booklet).table.set_index("item")
    for item in ("Q4", "Q18"):
        terms = np.column_stack([people[item], people[item] * place])
        model = ConditionalLogit(people["focal"].to_numpy(), terms, groups=people["stratum"])
        score, steps = model.score(np.zeros(2)), 1e-4 * np.eye(2)
        information = np.array([model.score(-x) - model.score(x) for x in steps]) / 2e-4
        expected = score @ np.linalg.solve(information, score) - score[0] ** 2 / information[0, 0]
        # The information is a numerical derivative, which is good to about eight digits.
        yield Check(item, "q_crossing", float(expected), float(results["q_crossing"][item]), 1e-6)


def pattern_checks() -> Checks:
    rng, group = np.random.default_rng(0), np.repeat(["R", "F"], 1500)
    ability, is_focal = rng.normal(size=(3000, 1)), (group == "F")[:, np.newaxis]
    slopes = np.where(is_focal & (np.arange(16) == 0), 0.4, 1.6)
    latent = slopes * ability + rng.logistic(size=(3000, 16))
    scores = pd.DataFrame(latent > 0, dtype=int)
    ends = np.where(is_focal[:, 0], 0.6, 2.0)
    scores[15] = (latent[:, 15] > -ends) * 1 + (latent[:, 15] > ends)
    result = detect_dif(scores, group, reference="R", match=ability[:, 0].round().clip(-2, 2))
    case, table = "a flat item, and one whose ends are chosen", result.table
    yield Check(case, "their classes", "A AA", " ".join(table["dif_class"][[0, 15]]))
    yield Check(case, "the items to review", "0 15", " ".join(map(str, result.flagged["item"])))
    yield Check(case, "the flat item's pattern", "crossing", table["pattern"][0])
    counts = np.asarray(result.item_table(15))
    general, mantel = (gmh_test(counts, name).statistic for name in ("general", "row_means"))
    yield numeric(case, "q_shape", general - mantel, table["q_shape"][15])
    shares = counts / counts.sum(axis=1, keepdims=True)
    gaps = np.average(shares[1] - shares[0], axis=1, weights=counts[1].sum(axis=0))
    yield numeric(case, "share_gap", abs(gaps).max(), table["share_gap"][15])


def small_sample_checks() -> Checks:
    """The posterior on a grid of μ and τ, where pygmh integrates μ out by a formula."""
    data = pd.read_csv(DEMO)[:400]
    data.to_csv("data.csv", index=False)
    command("dif data.csv --items Q1:Q16 --group group --reference North --out run")
    results, summary, gaps = (pd.read_csv(f"run/{x}.csv") for x in ("results", "summary", "gaps"))
    delta, error = (results[name].to_numpy() for name in ("delta", "delta_se"))
    tau, mu = np.linspace(0, 5, 201)[:, None, None], np.linspace(-12, 12, 481)[:, None]
    weights = scipy.stats.norm.pdf(delta, mu, np.hypot(tau, error)).prod(axis=2, keepdims=True)
    weights /= weights.sum()
    means = (delta * tau**2 + mu * error**2) / (tau**2 + error**2)
    spread = np.maximum(tau * error / np.hypot(tau, error), 1e-12)
    large = scipy.stats.norm.sf(1.5, means, spread) + scipy.stats.norm.cdf(-1.5, means, spread)
    case = "400 people of the demo"
    for name, values in (("delta_bayes", means), ("chance_large", large)):
        for item in (0, 3):
            expected = float((weights * values).sum(axis=(0, 1))[item])
            yield Check(case, f"{name} of Q{item + 1}", expected, float(results[name][item]), 1e-6)
    yield Check(case, "dif_sd", float((weights * tau).sum()), float(summary["dif_sd"][0]), 1e-6)
    by_chance = 2 * scipy.stats.norm.sf(np.maximum(1.96, 1 / error)).sum()
    yield numeric(case, "flags_by_chance", by_chance, summary["flags_by_chance"][0])
    yield numeric(
        case, "net_points", results["smd"][~results["anchor"]].sum(), gaps["net_points"][0]
    )


def class_rule_checks() -> Checks:
    """Each program's rule as it states it, applied to pygmh's numbers."""
    for people in (150, 300, 600, 1200):
        data, case = demo()[:people], f"{people} people of the demo"
        rows = analysed(data, preset="jmetrik").table
        expected = [_as_jmetrik(row, data) for row in rows.to_dict("records")]
        yield Check(case, "jMetrik's classes", " ".join(expected), " ".join(rows["dif_class"]))
        rows = analysed(data, preset="difr").table.query("categories == 2")
        letters = pd.cut(
            rows["delta"].abs(), [0, 1, 1.5, np.inf], labels=list("ABC"), include_lowest=True
        )
        yield Check(case, "difR's letters", "".join(letters), "".join(rows["dif_class"].str[0]))
    data, case = demo(), "a field-test item on the operational score alone"
    alone = analysed(
        data, field_test=["Q4"], field_test_matching="operational", purification="none"
    )
    matched = analysed(data, match=data.filter(like="Q").drop(columns="Q4").sum(axis=1))
    deltas = (each.table.set_index("item")["delta"]["Q4"] for each in (matched, alone))
    yield numeric(case, "delta", *deltas)


def _as_jmetrik(row: dict[Any, Any], data: pd.DataFrame) -> str:
    if row["categories"] > 2:
        scores, total = data[row["item"]], data.filter(like="Q").sum(axis=1)
        means = scores.groupby([total, data["group"]]).mean().unstack()
        shares = total[data["group"] == "South"].value_counts(normalize=True)
        size = abs((shares * (means["South"] - means["North"])).sum()) / np.ptp(scores)
        return "AA" if size < 0.05 else ("BB" if size < 0.1 else "CC") + "-+"[row["smd"] > 0]
    ratio, spread = row["odds_ratio"], np.exp(1.96 * row["delta_se"] / 2.35)
    if row["p_general"] > 0.05 or 0.65 < ratio < 1.53:
        return "A"
    if ratio < 1:
        return "C+" if ratio < 0.53 and ratio * spread < 0.65 else "B+"
    return "C-" if ratio > 1.89 and ratio / spread > 1.53 else "B-"
