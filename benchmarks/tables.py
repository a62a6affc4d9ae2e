"""How long one small table takes, as a multiple of statsmodels' time in the same run.

    python benchmarks/tables.py

Each call starts from the bare array, so both sides pay for checking it.
"""

import time
import timeit

import numpy as np
from statsmodels.stats.contingency_tables import StratifiedTable

import pygmh

ROUNDS = 9


def their_odds_ratio(counts):
    table = StratifiedTable(counts)
    return table.oddsratio_pooled, table.oddsratio_pooled_confint()


def our_odds_ratio(counts):
    result = pygmh.common_odds_ratio(counts)
    return result.estimate, result.confidence_interval()


WORK = {
    "mh_test": (pygmh.mh_test, lambda x: StratifiedTable(x).test_null_odds(correction=True)),
    "common_odds_ratio, with its interval": (our_odds_ratio, their_odds_ratio),
    "summarize_table": (pygmh.summarize_table, lambda x: StratifiedTable(x).summary()),
    "summarize_table, as text": (
        lambda x: str(pygmh.summarize_table(x)),
        lambda x: str(StratifiedTable(x).summary()),
    ),
}


def seconds(function, counts, calls):
    return timeit.timeit(lambda: function(counts), timer=time.process_time, number=calls) / calls


def main():
    print(f"{'table':14}{'work':40}{'pygmh':>10}{'statsmodels':>14}{'ratio':>8}")
    for strata in (20, 2_000):
        counts = np.random.default_rng(0).integers(3, 40, (2, 2, strata))
        for name, functions in WORK.items():
            calls = 3 if "summarize" in name else 50
            # The two take turns, and the best round of each counts.
            rounds = [[seconds(each, counts, calls) for each in functions] for _ in range(ROUNDS)]
            ours, theirs = 1e3 * np.min(rounds, axis=0)
            shape = f"2 x 2 x {strata:,}"
            print(f"{shape:14}{name:40}{ours:7.3f} ms{theirs:11.3f} ms{ours / theirs:8.2f}")


if __name__ == "__main__":
    main()
