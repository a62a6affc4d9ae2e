"""One comparison's items as plots, and a card for each flagged one: on one form, or pooled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pygmh._base.answers import answer_form
from pygmh._base.limits import PRIVATE_GROUP
from pygmh.dif.followup.counts import is_flagged
from pygmh.dif.input.keys import ALREADY_SCORED
from pygmh.dif.result import DifResult, MatchedCounts
from pygmh.report import findings, flags, plot_words, svg_plots
from pygmh.report.flags import Row
from pygmh.report.profiles import Curve, ItemProfile, item_profiles
from pygmh.report.svg_plots import Bars, Frame

_NEGLIGIBLE_SHARE = 0.01


class Flag(NamedTuple):
    """A flagged item, with its words and its plots."""

    row: Row
    id: str
    size: str
    disadvantaged: str
    difference: str
    remarks: list[str]
    frame: Frame
    curves: list[Curve]
    packed: str
    bars: Bars | None
    options: dict[str, list[Row]]
    """The item's rows of the distractors, under each form's name if it is pooled."""


@dataclass(frozen=True, eq=False)
class Cards:
    id: str
    heading: str
    rows: list[Row]
    matched: MatchedCounts
    results: Sequence[DifResult]
    """Those of the forms that the rows rest on."""
    distractors: list[Row]

    @cached_property
    def legend(self) -> list[str]:
        row = self.rows[0]
        return plot_words.group_names(row["group"], row["reference"], row["focal"])

    @cached_property
    def counts(self) -> dict[str, int]:
        return flags.size_counts(self.rows)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {row["item"]: position for position, row in enumerate(self.rows)}

    def link_of(self, row: Row) -> str:
        target = f"{self.id.replace('comparison', 'item')}-{self._positions[row['item']]}"
        return target if is_flagged(row["dif_class"]) else ""

    @cached_property
    def flags(self) -> list[Flag]:
        return [self._flag(row) for row in flags.flagged(self.rows)]

    def _flag(self, row: Row) -> Flag:
        position = self._positions[row["item"]]
        profile = self._profiles[position]
        remarks = []
        if flags.needs_purification(row):
            remarks.append("Flagged only with purification.")
        if row.get("p_forms", 1) < self.results[0].settings.alpha:
            remarks.append("Its DIF may differ between the forms.")
        if any(row["item"] in (result.settings.reverse or ()) for result in self.results):
            remarks.append("Its scores are shown reversed.")
        names, shares = profile.pooled_shares() if len(profile.scores) > 2 else ([], profile.shares)
        options: dict[str, list[Row]] = {}
        for option in (x for x in self.distractors if x["item"] == row["item"]):
            options.setdefault(option["form"] if "forms" in row else "", []).append(option)
        return Flag(
            row,
            self.link_of(row),
            flags.SIZES[flags.verdict(row)],
            findings.disadvantaged(row),
            self._difference(row, profile),
            remarks,
            self.frames[self._kinds[position]],
            profile.curves,
            self.packed[position],
            Bars.of(names, shares) if len(names) > 1 and _may_show_means(row, profile) else None,
            options,
        )

    def _difference(self, row: Row, profile: ItemProfile) -> str:
        if not len(profile.matching_scores):
            return "too few were matched to show their scores"
        focal, reference = (findings.named(row["group"], row[x]) for x in ("focal", "reference"))
        (theirs, ours), scores = profile.shares @ profile.scores, profile.scores
        if _has_few_unmatched(row, profile):
            # The whole group's mean is shown anyway. Beside it, the matched one would tell on them.
            theirs, ours = row["mean_focal"] - row["smd"], row["mean_focal"]
        if len(scores) == 2:
            theirs, ours = ((mean - scores[0]) / (scores[1] - scores[0]) for mean in (theirs, ours))
            did = self._higher_score(row["item"], profile)
            if _may_show_means(row, profile):
                return f"{ours:.0%} of {focal} {did}, against {theirs:.0%} of {reference}"
            often = f"{'less' if row['smd'] < 0 else 'more'} often than {reference}"
            points = 100 * abs(row["smd"]) / (scores[1] - scores[0])
            return f"{focal} {did} {often}, by {points:.0f} percentage points"
        scale = f"(scores run from {scores[0]:g} to {scores[-1]:g})"
        if _may_show_means(row, profile):
            return f"{focal} averaged {ours:.2f}, against {theirs:.2f} for {reference} {scale}"
        side = "below" if row["smd"] < 0 else "above"
        return f"{focal} averaged {abs(row['smd']):.2f} {side} {reference} {scale}"

    def _higher_score(self, item: str, profile: ItemProfile) -> str:
        """Without a key, a 1 may as well mean "agree"."""
        keys = ((result.key or {}).get(item, ALREADY_SCORED) for result in self.results)
        is_keyed = any(answer_form(key) != ALREADY_SCORED for key in keys)
        return "answered correctly" if is_keyed else f"scored {profile.scores[-1]:g}"

    @cached_property
    def _profiles(self) -> list[ItemProfile]:
        return item_profiles(self.matched)

    @cached_property
    def _kinds(self) -> list[int]:
        """Items with the same scores share a frame. This is the position of the first of them."""
        first: dict[bytes, int] = {}
        return [first.setdefault(p.scores.tobytes(), n) for n, p in enumerate(self._profiles)]

    @cached_property
    def frames(self) -> dict[int, Frame]:
        curves = [profile.curves[0] for profile in self._profiles]
        title = plot_words.matching_score(self.results[0])
        x = svg_plots.across(curves, title if len(self.results) == 1 else plot_words.ON_OWN_FORM)
        return {kind: Frame(x, _score_axis(self._profiles[kind])) for kind in set(self._kinds)}

    @cached_property
    def packed(self) -> list[str]:
        """Each item's plot, as `dif.js` reads it."""
        return [
            f"{kind} {self.frames[kind].packed(profile.matching_scores, profile.means)}"
            for kind, profile in zip(self._kinds, self._profiles, strict=True)
        ]


def _score_axis(profile: ItemProfile) -> svg_plots.Axis:
    if profile.scores.tolist() == [0, 1]:
        return svg_plots.upward(0, 1, "Share who scored 1", ".0%")
    low, high = profile.scores[[0, -1]] if len(profile.scores) > 1 else (0, 1)
    return svg_plots.upward(low, high, "Mean score")


def _has_few_unmatched(row: Row, profile: ItemProfile) -> bool:
    return bool(0 < row["n_focal"] - profile.people[1].sum() < PRIVATE_GROUP)


def _may_show_means(row: Row, profile: ItemProfile) -> bool:
    """Not a withheld mean, nor a whole group's that its few unmatched people could have moved."""
    is_nearly_all = profile.people[1].sum() >= (1 - _NEGLIGIBLE_SHARE) * row["n_focal"]
    is_usable = is_nearly_all or not _has_few_unmatched(row, profile)
    return bool(is_usable and not math.isnan(row["mean_focal"]))
