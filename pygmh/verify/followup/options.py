"""The rows of `distractors.csv`, from an item's stored counts of options."""

import math
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from pygmh.audit.followup import StoredOptions
from pygmh.verify.agreement import UNCHECKED
from pygmh.verify.second.decisions import Rules, fewest_matched, privacy_floor
from pygmh.verify.second.statistics import Row, Table, generalized, screening_row, total

NO_ANSWER, OTHER_ANSWERS = "(no answer)", "(other answers)"


def option_rows(stored: StoredOptions, rules: Rules) -> Iterator[Row]:
    table, is_key, floor = (
        np.array(stored.table, int),
        np.array(stored.is_key),
        privacy_floor(rules),
    )
    sizes, people = table.sum(axis=2).astype(object), table.sum(axis=0)
    wrong = table[:, :, ~is_key & [option != NO_ANSWER for option in stored.options]]
    general = (math.nan, 0, math.nan)
    if wrong[np.all(wrong.any(axis=2), axis=1)].sum(axis=(0, 2)).min() >= floor:
        general = generalized(wrong, wrong.sum(axis=0), "general")
    shown = people >= floor
    if rules["version"] > 2:
        shown = np.array([_shown(counts.tolist(), stored.is_key, floor) for counts in people])
    has_shares = people.sum(axis=1).min() >= floor and not stored.is_withheld[1]
    for column, option in enumerate(stored.options):
        row: Row = {"option": option, "is_key": stored.is_key[column], "note": UNCHECKED}
        for group, name in enumerate(("reference", "focal")):
            row[f"n_{name}"] = row[f"share_{name}"] = math.nan
            if shown[group, column] and not stored.is_withheld[group]:
                row[f"n_{name}"] = int(people[group, column])
            if shown[group, column] and has_shares:
                expected = total(sizes[:, 1] * table[:, group, column].tolist(), sizes[:, group])
                row[f"share_{name}"] = float(expected / sizes[:, 1].sum())
        odds = _against_the_key(
            np.stack([table[:, :, column], table[:, :, is_key].sum(axis=2)], axis=2), rules
        )
        if is_key[column] or people[:, column].min() < floor:
            odds = dict.fromkeys(odds, math.nan)
        yield row | odds | dict(zip(("q_general", "df_general", "p_general"), general, strict=True))


def _shown(counts: list[int], is_key: list[bool], floor: int) -> list[bool]:
    """The rarest count that is left goes too, where the hidden ones add up to a few people."""
    shown = [count >= floor for count in counts]
    for kinds in ({True}, {False}, {True, False}):
        among = [column for column, kind in enumerate(is_key) if kind in kinds]
        left = [column for column in among if shown[column]]
        if left and 0 < sum(counts[column] for column in among if not shown[column]) < floor:
            shown[min(left, key=counts.__getitem__)] = False
    return shown


def right_and_wrong(stored: StoredOptions) -> list[list[list[int]]]:
    """The item's own table, as its options imply it, with the strata in a fixed order."""
    is_key = np.array(stored.is_key)
    return sorted((np.array(stored.table) @ np.column_stack([~is_key, is_key])).tolist())


def _against_the_key(pair: Table, rules: Rules) -> Row:
    """The option and the key are an item's wrong and right answer."""
    row = screening_row(pair, pair.sum(axis=0))
    spread = math.exp(NormalDist().inv_cdf(1 - rules["alpha"] / 2) * row["delta_se"] / 2.35)
    odds = {
        "odds_ratio": row["odds_ratio"],
        "odds_ratio_low": row["odds_ratio"] / spread,
        "odds_ratio_high": row["odds_ratio"] * spread,
        "pvalue": row["pvalue"],
    }
    return dict.fromkeys(odds, math.nan) if fewest_matched(row) < privacy_floor(rules) else odds
