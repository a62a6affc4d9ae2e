"""Who chose each option of an item, among matched people."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from pygmh._base import limits
from pygmh._base.arrays import Flags, Floats, Integers, ratio
from pygmh.dif.followup.bundles import stacked
from pygmh.dif.input.sample import ComparedPeople
from pygmh.dif.input.scored import ChosenOptions
from pygmh.dif.statistics import Columns
from pygmh.dif.tabulate.passes import Pass
from pygmh.tables.kernels import effects
from pygmh.tables.kernels.batched import gmh_tests
from pygmh.tables.kernels.quadratic import chi_square_pvalue
from pygmh.tables.kernels.stack import TableStack

DISTRACTOR_COLUMNS = """
    item option is_key n_reference n_focal share_reference share_focal odds_ratio odds_ratio_low
    odds_ratio_high pvalue q_general df_general p_general note
""".split()
NO_ANSWER, OTHER_ANSWERS = "(no answer)", "(other answers)"
MOST_WRONG_OPTIONS = 30
"""An item that is answered in writing has more. The rarer ones are then counted together."""

_TOO_FEW = f"chosen by fewer than {limits.PRIVATE_GROUP} matched people of a group"
_COMPLEMENTARY = "a count is withheld, since it would show a few people's answers by subtraction"


class OptionTable(NamedTuple):
    """An item's table, with its options in place of its scores."""

    item: int
    options: list[str]
    is_key: Flags
    counts: Integers
    """Indexed `[group, option, stratum]`."""
    unmatched: Integers
    """The positions in the sample of the people who answered, and are in no stratum."""
    is_withheld: tuple[bool, bool] = (False, False)
    """For each group, whether none of its counts may be shown beside the run's other sums."""

    @property
    def is_wrong(self) -> Flags:
        return np.asarray(~self.is_key & (np.array(self.options, object) != NO_ANSWER))

    @property
    def is_hidden(self) -> Flags:
        """The small counts, and those that must go with them, indexed `[group, option]`."""
        return np.array([_hidden(people, self.is_key) for people in self.counts.sum(axis=2)])


def option_tables(
    answers: Sequence[ChosenOptions | None], compared: ComparedPeople, last: Pass
) -> Iterator[OptionTable]:
    """The table of each keyed item that has one, in the strata of the item's own test."""
    group = compared.screening.matcher.on(last.anchors).group
    rows = np.flatnonzero(compared.chosen)
    for item, placed in enumerate(compared.screening.placed(last)):
        if (given := answers[item]) is None or not len(placed.people):
            continue
        options = [*given.labels, OTHER_ANSWERS, NO_ANSWER]
        is_key = np.append(given.is_right, [False, False])
        # Whoever is in the table with no option omitted the item, and -1 picks the last entry.
        option = _shown_as(given, given.chosen[rows[placed.people]])
        shown, option = np.unique(option, return_inverse=True)
        stratum = placed.strata - placed.strata.min()
        counts = np.zeros((2, len(shown), stratum.max() + 1), np.int32)
        np.add.at(counts, (group[placed.people], option, stratum), 1)
        answering, _ = compared.screening.responses.of_item(item)
        unmatched = rows[answering[~np.isin(answering, placed.people)]]
        yield OptionTable(item, [options[x] for x in shown], is_key[shown], counts, unmatched)


def distractor_columns(
    tables: Sequence[OptionTable], items: Sequence[str], alpha: float
) -> Columns:
    """`DISTRACTOR_COLUMNS`, with a row for each option.

    Notes:
        The shares are standardized to the focal group's strata, as in STD P-DIF. An odds ratio
        is Mantel and Haenszel's, among those who chose the option or the key. Above 1, the option
        draws the focal group more. Q general is among those who chose a wrong option, so it asks
        whether the groups err differently, and not whether one errs more often.
    """
    options = [len(table.options) for table in tables]
    is_key = np.concatenate([table.is_key for table in tables])
    people = np.hstack([table.counts.sum(axis=2) for table in tables])
    shares = np.hstack([_standardized_shares(table.counts) for table in tables])
    too_few = people < limits.PRIVATE_GROUP
    # Even the reference group's shares rest on where the focal group's people are.
    is_small = np.repeat(_has_too_few(stacked([table.counts for table in tables])), options)
    is_hidden = np.hstack([table.is_hidden for table in tables])
    by_group = np.repeat(np.transpose([table.is_withheld for table in tables]), options, axis=1)
    people = np.where(is_hidden | by_group, np.nan, people)
    # The reference group's shares are no sums, but with the SMD they give the focal group's.
    shares = np.where(is_hidden | is_small | by_group[1], np.nan, shares)

    pairs = stacked([pair for table in tables for pair in _against_the_key(table)])
    is_withheld = too_few.any(axis=0) | _has_too_few(pairs)
    odds_ratio, log_se = effects.odds_ratios(pairs)
    spread = np.exp(-scipy.special.ndtri(alpha / 2) * log_se)
    against_the_key = {
        "odds_ratio": odds_ratio,
        "odds_ratio_low": odds_ratio / spread,
        "odds_ratio_high": odds_ratio * spread,
        "pvalue": chi_square_pvalue(effects.first_cell_deviations(pairs).chi_square(True), 1),
    }

    # A column of zeros changes no test, and serves an item that nobody got wrong.
    wrong = stacked([table.counts * table.is_wrong[:, np.newaxis] for table in tables])
    general, has_too_few = gmh_tests(wrong), _has_too_few(wrong)
    return {
        "item": np.repeat(np.array([items[table.item] for table in tables], object), options),
        "option": np.array([option for table in tables for option in table.options], object),
        "is_key": is_key,
        **dict(zip(("n_reference", "n_focal"), people, strict=True)),
        **dict(zip(("share_reference", "share_focal"), shares, strict=True)),
        **{name: np.where(is_withheld | is_key, np.nan, x) for name, x in against_the_key.items()},
        "q_general": np.repeat(np.where(has_too_few, np.nan, general.statistic), options),
        "df_general": np.repeat(np.where(has_too_few, 0, general.df), options),
        "p_general": np.repeat(np.where(has_too_few, np.nan, general.pvalue), options),
        "note": np.select(
            [np.where(is_key, too_few.any(axis=0), is_withheld), np.isnan(people).any(axis=0)],
            [_TOO_FEW, _COMPLEMENTARY],
            "",
        ),
    }


def _hidden(people: Integers, is_key: Flags) -> Flags:
    """What the shown counts leave of a total must be nobody, or enough people to hide among.

    The totals are everyone, and, since the mean gives them, the right and the wrong answers.
    """
    hidden = people < limits.PRIVATE_GROUP
    for part in (is_key, ~is_key, np.ones_like(is_key)):
        shown = np.flatnonzero(part & ~hidden)
        if len(shown) and 0 < people[part & hidden].sum() < limits.PRIVATE_GROUP:
            hidden[shown[people[shown].argmin()]] = True
    return hidden


def _shown_as(given: ChosenOptions, chosen: Integers) -> Integers:
    """Positions among the labels, followed by `OTHER_ANSWERS` and `NO_ANSWER`."""
    labels = len(given.labels)
    choosers = np.bincount(chosen[chosen >= 0], minlength=labels)
    wrong = np.flatnonzero(~given.is_right)
    shown_as = np.append(np.arange(labels), labels + 1)
    if np.count_nonzero(choosers[wrong]) > MOST_WRONG_OPTIONS:
        # Options that are equally common are shown or merged together, whatever their order.
        too_rare = np.sort(choosers[wrong])[-MOST_WRONG_OPTIONS - 1]
        shown_as[wrong[choosers[wrong] <= too_rare]] = labels
    return np.asarray(shown_as[chosen])


def _standardized_shares(counts: Integers) -> Floats:
    sizes = counts.sum(axis=1, keepdims=True)
    return ratio((counts * ratio(sizes[1], sizes)).sum(axis=2), sizes[1].sum())


def _against_the_key(table: OptionTable) -> Iterator[Integers]:
    right = table.counts[:, table.is_key].sum(axis=1)
    for option in range(len(table.options)):
        yield np.stack([right, table.counts[:, option]], axis=1)


def _has_too_few(stack: TableStack) -> Flags:
    return np.asarray(stack.total(stack.counts).sum(axis=1).min(axis=0) < limits.PRIVATE_GROUP)
