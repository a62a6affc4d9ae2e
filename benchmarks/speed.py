"""pygmh beside its peers, in one run: python benchmarks/speed.py

Each peer must first agree with pygmh. A time is the best of several calls, from the array to the
finished table. Peers that are not installed are left out: fast-mlsirm needs Python 3.12, and the R
peers need Rscript (and difR, as in r_scripts/difr.R).
"""

import shutil
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.stats.contingency_tables import StratifiedTable

import pygmh
from pygmh.simulation import Item, simulate_test


def sitting(people, items, steps=1):
    """A Rasch or partial credit test in which a tenth of the items have DIF of 0.6 logits."""
    offsets = np.linspace(-1, 1, steps) if steps > 1 else np.zeros(1)
    bank = [Item(model="partial_credit", b=b + offsets) for b in np.linspace(-2, 2, items)]
    responses, group = simulate_test(
        bank, people // 2, people // 2, dif_items=range(0, items, 10), shift=0.6, focal_mean=-0.5
    )
    order = np.random.default_rng(0).permutation(people)
    return responses.to_numpy()[order], (group == "focal").to_numpy(np.int8)[order]


def seconds(call):
    """The best of as many calls as fit in three seconds, which rides out a busy neighbour."""
    times = [timeit.timeit(call, number=1) for _ in range(2)]
    while sum(times) < 3:
        times.append(timeit.timeit(call, number=1))
    return min(times)


def analyse(responses, group, purification="none"):
    return pygmh.detect_dif(responses, group, reference=0, purification=purification).table


def require_agreement(table, statistics, odds_ratios):
    # Below a deviation of 0.5 each peer has its own rule: see validation/known_differences.toml.
    corrected = (table["statistic"] > 0).to_numpy()
    np.testing.assert_allclose(table["statistic"][corrected], np.array(statistics)[corrected], 1e-8)
    np.testing.assert_allclose(table["odds_ratio"], odds_ratios, 1e-8)


def statsmodels_loop(responses, group):
    stratum, results = responses.sum(axis=1), []
    for item in responses.T:
        cells = np.bincount(4 * stratum + 2 * group + 1 - item, minlength=4 * stratum.max() + 4)
        tables = cells.reshape(-1, 2, 2)
        table = StratifiedTable(np.moveaxis(tables[tables.sum(axis=(1, 2)) > 1], 0, 2) * 1.0)
        results.append((table.test_null_odds(correction=True).statistic, table.oddsratio_pooled))
    return zip(*results, strict=True)


def peer_seconds(responses, group):
    table, times = analyse(responses, group), {}
    if find_spec("fast_mlsirm"):
        from fast_mlsirm.dif import detect_dif_mantel_haenszel

        call = partial(detect_dif_mantel_haenszel, responses, group, fdr_q=0.05)
        require_agreement(table, call()["chi2_mh"], call()["alpha_mh"])
        times["fast-mlsirm"] = seconds(call)
    require_agreement(table, *statsmodels_loop(responses, group))
    times["a StratifiedTable loop"] = seconds(partial(statsmodels_loop, responses, group))
    if shutil.which("Rscript"):
        with tempfile.TemporaryDirectory() as scratch:
            data, output = Path(scratch, "data.csv"), Path(scratch, "output.csv")
            pd.DataFrame(np.column_stack([group, responses])).to_csv(data, index=False)
            script = Path(__file__).with_name("peers.R")
            subprocess.run(["Rscript", script, data, output], check=True)
            for peer, rows in pd.read_csv(output).groupby("peer"):
                require_agreement(table, rows["statistic"], rows["odds_ratio"])
                times[peer] = rows["seconds"].iloc[0]
    return times


def report(work, ours, others):
    ratios = "; ".join(
        f"{time / ours:,.1f} × {name} ({1000 * time:,.1f} ms)" for name, time in others.items()
    )
    print(f"| {work} | {1000 * ours:,.1f} ms | {ratios} |", flush=True)


def pool(people, items):
    """Long data: each person saw 40 items, in overlapping forms of 400 people."""
    generator = np.random.default_rng(0)
    person = np.repeat(np.arange(people), 40)
    item = (person // 400 * 20 + np.tile(np.arange(40), people)) % items
    logit = generator.normal(size=people)[person] - generator.normal(size=items)[item]
    score = generator.logistic(size=len(item)) < logit - 0.6 * (person % 2) * (item % 50 == 0)
    rows = pd.DataFrame({"person": person, "item": item, "score": score.astype(np.int8)})
    return pygmh.long_responses(rows, "person", "item", "score"), np.arange(people) % 2


def purified_peer_seconds(responses, group):
    if not find_spec("fast_mlsirm"):
        return {}
    from fast_mlsirm.dif import detect_dif_mantel_haenszel_purified

    options = {"fdr_q": 0.05, "max_rounds": 10, "min_anchor_items": 4}
    call = partial(detect_dif_mantel_haenszel_purified, responses, group, **options)
    assert list(call()["anchor"]) == list(analyse(responses, group, "median")["anchor"])
    return {"fast-mlsirm, purified": seconds(call)}


def main():
    packages = ["pygmh", "numpy", "scipy", "pandas"]
    if find_spec("fast_mlsirm"):
        packages.append("fast-mlsirm")
    print(f"Python {sys.version.split()[0]},", *(f"{p} {metadata.version(p)}" for p in packages))
    print("| work | pygmh | times as fast as |\n|---|---|---|")
    responses, group = sitting(100_000, 60)
    plain, peers = seconds(partial(analyse, responses, group)), peer_seconds(responses, group)
    report("100,000 × 60 int8, no purification", plain, peers)

    purified = purified_peer_seconds(responses, group)
    for method in ("median", "stepwise"):
        report(
            f"the same, `{method}`", seconds(partial(analyse, responses, group, method)), purified
        )

    small = sitting(2000, 40)
    report("2,000 × 40", seconds(partial(analyse, *small)), peer_seconds(*small))

    on_int8 = {f"{name} on int8": peers[name] for name in peers if name == "fast-mlsirm"}
    booklets = pd.DataFrame(responses, dtype=float)
    for booklet in range(4):
        booklets.iloc[booklet::4, 10 * booklet : 10 * booklet + 10] = np.nan
    scattered = pd.DataFrame(responses, dtype=float).mask(
        np.random.default_rng(0).random(responses.shape) < 0.01
    )
    for work, data in {
        "100,000 × 60 float DataFrame, four booklets": (booklets, group),
        "the same with 1% scattered blanks instead": (scattered, group),
        "100,000 × 60 with five categories": sitting(100_000, 60, steps=4),
    }.items():
        report(work, seconds(partial(analyse, *data)), on_int8)

    million = sitting(1_000_000, 60)
    defaults = seconds(partial(analyse, *million, "median"))
    report("1,000,000 × 60, `median`", defaults, purified_peer_seconds(*million))
    tenfold = seconds(partial(analyse, *million))
    print(f"| 1,000,000 × 60 | {1000 * tenfold:.1f} ms | takes {tenfold / plain:.1f} × as long |")

    pairs = np.eye(2)[np.random.default_rng(0).integers(0, 2, (2, 100_000))].transpose(0, 2, 1)
    report("`gmh_test`, 100,000 matched pairs", seconds(partial(pygmh.gmh_test, pairs)), {})
    for people, items in ((10_000, 500), (100_000, 5000)):
        for method in ("none", "median", "stepwise"):
            work = f"{people:,} people, 40 of {items:,} items each, `{method}`"
            report(work, seconds(partial(analyse, *pool(people, items), method)), {})

    def program(*arguments):
        return partial(
            subprocess.run, [sys.executable, *arguments], check=True, capture_output=True
        )

    bare = {"`import pandas`": seconds(program("-c", "import pandas"))}
    report("`pygmh --help`", seconds(program("-m", "pygmh", "--help")), bare)


if __name__ == "__main__":
    main()
