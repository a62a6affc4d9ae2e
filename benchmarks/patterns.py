"""The column `pattern` beside logistic regression: power and false rates on the same data.

    python benchmarks/patterns.py [REPLICATIONS]

It prints the tables of docs/studies.md. The regression is of an item's score on the total score,
the group and their product. It is the proportional-odds model, which for two scores is logistic.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import chdtrc, expit, logit
from statsmodels.miscmodels.ordinal_model import OrderedModel

from pygmh.simulation import Design
from pygmh.simulation.replicate import Replication, events

ITEMS, BATCH = 20, 25
SHIFTS = {"uniform": 0.6, "non-uniform": 0.9, "spread": 0.9}
METHODS = ["class", "pattern", "either", "ΔR² rule", "χ² alone"]


def log_likelihood(counts, X):
    """The maximum, by Fisher scoring. `counts` is `[item, row of X, score]`."""
    cuts = counts.shape[2] - 1
    # logit P(score > k) = intercept k + X b. `design` is [row, k, parameter].
    design = np.concatenate(
        [np.broadcast_to(np.eye(cuts), (len(X), cuts, cuts)), np.repeat(X[:, None], cuts, 1)], 2
    )
    margin, people = counts.sum(axis=1) + 0.01, counts.sum(axis=2, keepdims=True)
    above = 1 - np.cumsum(margin, axis=1)[:, :-1] / margin.sum(axis=1, keepdims=True)
    parameters = np.column_stack([logit(above), np.zeros((len(counts), X.shape[1]))])
    # Score k's chance is P(score > k - 1) - P(score > k).
    difference = np.eye(cuts + 1, cuts, -1) - np.eye(cuts + 1, cuts)
    # A trace of every score keeps the fit finite where nobody has one.
    padded = counts + 1e-7 * people

    def evaluate(parameters):
        above = expit(np.einsum("rkp,ip->irk", design, parameters))
        chances = np.maximum(above @ difference.T + np.eye(cuts + 1)[0], 1e-300)
        return above, chances, (padded * np.log(chances)).sum(axis=(1, 2))

    above, chances, value = evaluate(parameters)
    for _ in range(100):
        slopes = difference @ ((above * (1 - above))[..., None] * design)
        slopes = slopes.reshape(len(counts), -1, design.shape[2])
        gradient = slopes.mT @ (padded / chances).reshape(len(counts), -1, 1)
        information = slopes.mT @ ((people / chances).reshape(len(counts), -1, 1) * slopes)
        step = np.linalg.solve(information, gradient)[..., 0]
        if (step * gradient[..., 0]).sum(axis=1).max() < 1e-4:
            return (counts * np.log(chances)).sum(axis=(1, 2))
        before = value
        for _ in range(30):  # Halve any step that overshoots.
            above, chances, value = evaluate(parameters + step)
            if not (worse := value < before - 1e-8).any():
                break
            step[worse] /= 2
        parameters += step
    raise RuntimeError("The regression did not converge.")


def regress(samples):
    """Each item's χ² on 2 df and Nagelkerke's ΔR², indexed `[item, replication]`."""
    people, scores = samples.shape[1], int(samples.max()) + 1
    totals = ITEMS * (scores - 1) + 1
    row = np.repeat([0, totals], people // 2) + samples.sum(axis=2, dtype=int)
    table = np.arange(ITEMS) * len(samples) + np.arange(len(samples))[:, None, None]
    cells = (table * 2 * totals + row[:, :, None]) * scores + samples
    shape = (ITEMS * len(samples), 2 * totals, scores)
    counts = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)
    total, group = np.tile(np.linspace(-2, 2, totals), 2), np.repeat([0, 1], totals)
    X = np.column_stack([total, group, total * group])
    null, matched, full = (log_likelihood(counts, X[:, :terms]) for terms in (0, 1, 3))
    gain = np.exp(2 * (null - matched) / people) - np.exp(2 * (null - full) / people)
    nagelkerke = gain / (1 - np.exp(2 * null / people))
    return 2 * (full - matched).reshape(ITEMS, -1), nagelkerke.reshape(ITEMS, -1)


def check_against_statsmodels():
    for model in ("3pl", "graded"):
        sample = Replication(make_design(model, "non-uniform", 300, -1), 0, 0).sample()
        total, group, y = sample.sum(axis=1) / ITEMS, np.repeat([0, 1], 300), sample[:, 0]
        matched, full = (
            OrderedModel(y, np.column_stack(X), distr="logit").fit(method="bfgs", disp=False)
            for X in ([total], [total, group, total * group])
        )
        most = 1 - np.exp(2 * full.llnull / 600)
        r2 = [(1 - np.exp(-fit.llr / 600)) / most for fit in (matched, full)]
        ours = [each[0, 0] for each in regress(sample[None])]
        np.testing.assert_allclose(ours, [full.llr - matched.llr, r2[1] - r2[0]], rtol=1e-3)


def make_design(model, pattern, size, impact, seed=0):
    conditions = {"items": ITEMS, "model": model, "group_size": size, "focal_mean": impact}
    if pattern != "none":
        conditions |= {"dif_share": 0.1, "pattern": pattern, "shift": SHIFTS[pattern]}
    prefix = "false_" if pattern == "none" else ""
    analysis = {"measure": [f"{prefix}flag", f"{prefix}review"]}
    return Design.checked({"seed": seed, "conditions": conditions, "analysis": analysis})


def simulate(design, replications):
    """The share of the counted items that each method marks, in each replication."""
    for start in range(0, replications, BATCH):
        numbers = range(start, min(start + BATCH, replications))
        (counted, flag), (_, review) = events(design, 0, numbers)
        chi_square, r2 = regress(np.array([Replication(design, 0, n).sample() for n in numbers]))
        pvalue = chdtrc(2, np.maximum(chi_square, 0))
        marks = [flag, review & ~flag, review, (pvalue < 0.05) & (r2 >= 0.035), pvalue < 0.01]
        yield from ((np.array(marks) & counted).sum(axis=1) / counted.sum(axis=0)).T


def main(replications=300):
    check_against_statsmodels()
    cells = [
        (model, pattern, size, impact)
        for pattern in ("non-uniform", "spread", "uniform", "none")
        for model in ("rasch", "2pl", "3pl", "graded")
        if pattern != "spread" or model == "graded"
        for size in (200, 1000, 5000)
        for impact in (0, -1)
    ]
    rates, errors = {}, {}
    for seed, cell in enumerate(cells):
        shares = 100 * pd.DataFrame(simulate(make_design(*cell, seed), replications))
        rates[cell], errors[cell] = shares.mean(), shares.sem().max()
    for pattern in dict.fromkeys(cell[1] for cell in cells):
        digits = int(pattern == "none")
        print(f"\n{pattern}: percent without impact / with it\n")
        print(f"| Items | People | {' | '.join(METHODS)} | SE |\n|---|{'--:|' * 7}")
        for model, _, size, _ in (cell for cell in cells if cell[1] == pattern and not cell[3]):
            pair = [(model, pattern, size, impact) for impact in (0, -1)]
            both = zip(*map(rates.get, pair), strict=True)
            entries = " | ".join(f"{a:.{digits}f} / {b:.{digits}f}" for a, b in both)
            print(f"| {model} | {size:,} | {entries} | {max(map(errors.get, pair)):.1f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
