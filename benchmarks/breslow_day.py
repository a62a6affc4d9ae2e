"""How often Breslow-Day rejects a truly common odds ratio, under each rule for withholding it.

    python benchmarks/breslow_day.py [SAMPLES]

pygmh's limit is the largest one here that keeps every design's rate under 7.5% at a nominal 5%.
"""

import itertools
import sys

import numpy as np
import pandas as pd
from scipy.special import chdtrc, expit, logit

from pygmh.tables.kernels import effects, homogeneity
from pygmh.tables.kernels.stack import TableStack

STRATA = [2, 5, 10, 30, 100, 300]
ARMS = [(1, 1), (1, 4), (2, 2), (3, 3), (5, 5), (10, 10), (5, 20), (25, 25), (100, 100)]
CONTROL_RISKS = [0.03, 0.1, 0.4]
ODDS_RATIOS = [1, 3, 10]
LIMITS = [0.1, 0.15, 0.2, 0.3, 0.5, np.inf]


def simulate(
    strata: int, arms: tuple[int, int], risk: float, odds_ratio: float, samples: int
) -> pd.DataFrame:
    """The samples that have a statistic: whether chi-square rejects, and the inflation."""
    random = np.random.default_rng([strata, *arms, round(100 * risk), round(odds_ratio)])
    control = logit(risk) + np.linspace(-0.5, 0.5, strata)
    a, c = (
        random.binomial(people, expit(log_odds), (samples, strata))
        for people, log_odds in zip(arms, (control + np.log(odds_ratio), control), strict=True)
    )
    kept = (a + c > 0) & (a + c < sum(arms))
    stack = TableStack(
        np.array([[a, arms[0] - a], [c, arms[1] - c]], float)[..., kept], kept.sum(1)
    )
    psi = effects.odds_ratio(stack).value
    stack = stack.select((stack.sizes > 1) & (psi > 0) & np.isfinite(psi), np.ones(2, bool))
    pvalues = chdtrc(stack.sizes - 1, homogeneity.breslow_day(stack, tarone=False))
    return pd.DataFrame({"rejects": pvalues < 0.05, "inflation": homogeneity.inflation(stack)})


def main(samples: int = 10_000) -> None:
    rows = []
    for design in itertools.product(STRATA, ARMS, CONTROL_RISKS, ODDS_RATIOS):
        found = simulate(*design, samples)
        for limit in LIMITS:
            given = found["rejects"][found["inflation"] <= limit]
            rows.append((design, limit, len(given) / samples, given.sum() / samples))
    rates = pd.DataFrame(rows, columns=["design", "limit", "given", "rejected"])
    print(f"{rates['design'].nunique()} designs of {samples:,} samples each")
    print("limit  p-value given  worst rate  designs over 7.5%  the worst design")
    for limit, each in rates.groupby("limit"):
        worst = each.sort_values("rejected").iloc[-1]
        over = (each["rejected"] > 0.075).sum()
        print(
            f"{limit:5}{each['given'].mean():15.0%}{worst['rejected']:12.1%}{over:19}  "
            f"{worst['design']}"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
