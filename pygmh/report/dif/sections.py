"""A report's section for each comparison, with a card for each flagged item."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from pygmh._base.labels import answer_form
from pygmh._base.limits import PRIVATE_GROUP
from pygmh.dif.followup.history import is_flagged
from pygmh.dif.input.keys import ALREADY_SCORED
from pygmh.dif.result import Comparison, DifResult, MatchedCounts, matched_counts
from pygmh.report import pages as columns
from pygmh.report.dif import svg, wording
from pygmh.report.dif.followup import FollowUp, followups, place_name
from pygmh.report.dif.profiles import (
    Curve,
    EffectScale,
    ItemProfile,
    effect_intervals,
    item_profiles,
    score_distributions,
)
from pygmh.report.dif.svg import Bars, EffectPanel, Frame
from pygmh.report.dif.wording import Row
from pygmh.report.pages import Column, Table

if TYPE_CHECKING:
    from pygmh.runs.run import Run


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
        return svg.group_names(row["group"], row["reference"], row["focal"])

    @cached_property
    def counts(self) -> dict[str, int]:
        return wording.size_counts(self.rows)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {row["item"]: position for position, row in enumerate(self.rows)}

    def link_of(self, row: Row) -> str:
        target = f"{self.id.replace('comparison', 'item')}-{self._positions[row['item']]}"
        return target if is_flagged(row["dif_class"]) else ""

    @cached_property
    def flags(self) -> list[Flag]:
        return [self._flag(row) for row in wording.flagged(self.rows)]

    def _flag(self, row: Row) -> Flag:
        position = self._positions[row["item"]]
        profile = self._profiles[position]
        remarks = []
        if wording.needs_purification(row):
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
            wording.SIZES[wording.verdict(row)],
            wording.disadvantaged(row),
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
        focal, reference = (wording.named(row["group"], row[x]) for x in ("focal", "reference"))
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
        title = svg.matching_score(self.results[0])
        x = svg.across(curves, title if len(self.results) == 1 else svg.ON_OWN_FORM)
        return {kind: Frame(x, _score_axis(self._profiles[kind])) for kind in set(self._kinds)}

    @cached_property
    def packed(self) -> list[str]:
        """Each item's plot, as `dif.js` reads it."""
        return [
            f"{kind} {self.frames[kind].packed(profile.matching_scores, profile.means)}"
            for kind, profile in zip(self._kinds, self._profiles, strict=True)
        ]


def _score_axis(profile: ItemProfile) -> svg.Axis:
    if profile.scores.tolist() == [0, 1]:
        return svg.upward(0, 1, "Share who scored 1", ".0%")
    low, high = profile.scores[[0, -1]] if len(profile.scores) > 1 else (0, 1)
    return svg.upward(low, high, "Mean score")


def _has_few_unmatched(row: Row, profile: ItemProfile) -> bool:
    return bool(0 < row["n_focal"] - profile.people[1].sum() < PRIVATE_GROUP)


def _may_show_means(row: Row, profile: ItemProfile) -> bool:
    """Not a withheld mean, nor a whole group's that its few unmatched people could have moved."""
    is_nearly_all = profile.people[1].sum() >= (1 - _NEGLIGIBLE_SHARE) * row["n_focal"]
    is_usable = is_nearly_all or not _has_few_unmatched(row, profile)
    return bool(is_usable and not math.isnan(row["mean_focal"]))


@dataclass(frozen=True, eq=False)
class Section(Cards):
    """One comparison on one form."""

    comparison: Comparison
    followed: FollowUp

    @property
    def result(self) -> DifResult:
        return self.results[0]

    @cached_property
    def cautions(self) -> list[str]:
        return [*wording.not_classed(self.rows), *self.comparison.cautions]

    @property
    def left_out(self) -> list[str]:
        who = wording.left_out(self.result)
        return who[None] + who[self.comparison.focal]

    @property
    def effect_panels(self) -> list[EffectPanel]:
        effects = effect_intervals(self.result, self.comparison).dropna(subset="effect")
        return [
            panel
            for _, alike in effects.groupby("is_polytomous")
            for panel in svg.effect_panels(alike, EffectScale.of(alike, self.result))
        ]

    @property
    def distributions(self) -> tuple[Frame, list[Curve]]:
        curves = score_distributions(self.comparison)
        highest = max(curve.y.max(initial=0.01) for curve in curves)
        y = svg.upward(0, min(1.1 * highest, 1), "Share of the group", ".0%")
        return Frame(svg.across(curves, svg.matching_score(self.result)), y), curves

    def table(self, extra: list[Column]) -> Table:
        def of(name: str) -> list[Any]:
            return [row[name] for row in self.rows]

        is_purified = len(self.comparison.passes) > 1
        shown = [
            columns.words("Item", of("item")),
            columns.classes("Class", self.rows),
            columns.deltas("Delta", of("delta")),
            columns.numbers("SE", of("delta_se")),
            columns.numbers("Effect size", of("effect_size"), 3),
            columns.pvalues("p", of("pvalue")),
            columns.pvalues("Adjusted p", of("p_adjusted")),
            columns.numbers("Focal mean", of("mean_focal")),
            columns.numbers("Reference mean", of("mean_reference")),
            columns.counts("Matched people", of("n_matched")),
            columns.numbers("Delta, not purified", of("delta_unpurified") if is_purified else []),
            columns.labels("Anchor", ("yes" if each else "no" for each in of("anchor"))),
            *extra,
            columns.words("Note", of("note")),
        ]
        return Table.of(f"All items of {self.heading}", shown, self.packed)

    @property
    def passes(self) -> Table:
        history = self.result.history
        steps = history[history["focal"] == self.comparison.focal]
        changes = {"Set aside before this pass": "dropped", "Brought back": "restored"}
        shown = [
            columns.counts("Pass", steps["pass"]),
            columns.counts("Anchors", steps["anchors"]),
            *(
                columns.words(heading, [", ".join(map(str, items)) for items in steps[name]])
                for heading, name in changes.items()
            ),
        ]
        return Table.of(f"Purification of {self.heading}", shown)


def sections_of(run: "Run") -> list[Section]:
    sections: list[Section] = []
    for each, followed in zip(run.analyses, followups(run), strict=True):
        for comparison, own in zip(each.result.comparisons, followed, strict=True):
            name = wording.comparison_name(own.results[0])
            section = Section(
                id=f"comparison-{len(sections) + 1}",
                heading=f"{each.label}, {name}" if each.label else name,
                rows=own.results,
                matched=matched_counts(each.result, comparison),
                results=[each.result],
                distractors=own.distractors,
                comparison=comparison,
                followed=own,
            )
            sections.append(section)
    return sections


def pooled_sections(run: "Run", sections: list[Section]) -> list[Cards]:
    """Each pooled comparison. `sections` are those of the forms."""
    found: list[Cards] = []
    all_rows = iter(wording.records(run.pooled))
    for pool in run.pools:
        results = [run.analyses[position].result for position in pool.analyses]
        for matched in pool.counts:
            rows = list(islice(all_rows, len(matched.sizes)))
            forms = [
                each
                for each in sections
                if each.result in results and each.rows[0]["focal"] == rows[0]["focal"]
            ]
            cards = Cards(
                id=f"pooled-{len(found) + 1}",
                heading=f"All forms, {place_name(rows[0])}",
                rows=rows,
                matched=matched,
                results=[each.result for each in forms],
                distractors=[row for each in forms for row in each.distractors],
            )
            found.append(cards)
    return found
