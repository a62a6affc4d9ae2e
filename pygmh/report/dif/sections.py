"""The report's view of each comparison: its rows, its plots, and a card for each item to review."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from pygmh._base import text
from pygmh._base.limits import PRIVATE_GROUP
from pygmh.audit import manifest
from pygmh.dif import sentences
from pygmh.dif.result import MatchedCounts
from pygmh.dif.sentences import Outline, Row, Verdicts
from pygmh.dif.settings import Settings
from pygmh.dif.statistics.pattern import LEAST_SHARE_GAP, LEVEL
from pygmh.report.dif import profiles, svg, wording
from pygmh.report.dif.profiles import Curve, EffectScale, ItemProfile
from pygmh.report.dif.stored import StoredComparison, StoredRun
from pygmh.report.dif.svg import Bars, EffectPanel, Frame
from pygmh.report.dif.wording import FollowUp
from pygmh.report.pages import Note

_NEGLIGIBLE_SHARE = 0.01
_MOST_PLACES_NAMED = 3


class Card(NamedTuple):
    """An item to review, with its words and its plots."""

    row: Row
    id: str
    kind: str
    """Its size, or else its pattern."""
    direction: str
    """Empty for a pattern, which has no one direction."""
    evidence: str
    """What was seen among matched people, as a phrase."""
    remarks: list[str]
    frame: Frame
    curves: list[Curve]
    packed_plot: str
    bars: Bars | None
    options: dict[str, list[Row]]
    """The item's rows of the distractors, under each form's name if it is pooled."""


@dataclass(frozen=True, eq=False)
class Section:
    """One comparison, on one form or over all of them."""

    id: str
    heading: str
    verdicts: Verdicts
    counts: MatchedCounts
    forms: Sequence[StoredComparison]
    """What the rows rest on."""
    distractors: list[Row]

    @property
    def rows(self) -> list[Row]:
        return self.verdicts.rows

    @property
    def settings(self) -> Settings:
        return self.verdicts.settings

    @cached_property
    def legend(self) -> list[str]:
        return svg.legend(self.rows[0])

    def explain_signs(self, negative: str, positive: str) -> str:
        return sentences.explain_signs(self.rows[0], self.settings, negative, positive)

    def notes_of(self, row: Row) -> list[Note]:
        """A pooled row also has the cautions of its forms, each after the forms' names."""
        notes = [Note(row["note"])] if row["note"] else []
        if "forms" in row and row["caution"]:
            opening, *parts = self._form_lists.split(row["caution"])
            notes += [Note(opening)] if opening else []
            notes += map(Note, parts[1::2], parts[::2])
        return notes

    @cached_property
    def _form_lists(self) -> re.Pattern[str]:
        names = (re.escape(text.printable(each.analysis.form)) for each in self.forms)
        name = f"(?:{'|'.join(names)})"
        return re.compile(rf"(?:^|(?<=\.) )({name}(?:(?:, | and )(?:{name}|[\d,]+ more))*): ")

    @cached_property
    def cards(self) -> list[Card]:
        return [self._card(row) for row in self.verdicts.to_review]

    def card_id(self, row: Row) -> str:
        """Empty if the row has no card."""
        return self._card_ids.get(row["item"], "")

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {row["item"]: position for position, row in enumerate(self.rows)}

    @cached_property
    def _card_ids(self) -> dict[str, str]:
        prefix = self.id.replace("comparison", "item")
        items = (row["item"] for row in self.verdicts.to_review)
        return {item: f"{prefix}-{self._positions[item]}" for item in items}

    def _card(self, row: Row) -> Card:
        position = self._positions[row["item"]]
        profile, pattern = self._profiles[position], row["pattern"]
        options: dict[str, list[Row]] = {}
        for option in (x for x in self.distractors if x["item"] == row["item"]):
            options.setdefault(option["form"] if "forms" in row else "", []).append(option)
        return Card(
            row,
            self.card_id(row),
            pattern or sentences.SIZES[sentences.verdict(row)],
            "" if pattern else sentences.direction(row, self.settings),
            self._describe_pattern(row, profile) if pattern else self._describe_means(row, profile),
            self._remarks(row),
            self.frames[self._frame_numbers[position]],
            profile.curves,
            self.packed_plots[position],
            _bars(row, profile),
            options,
        )

    def _remarks(self, row: Row) -> list[str]:
        is_reversed = any(row["item"] in (x.verdicts.settings.reverse or ()) for x in self.forms)
        remarks = {
            "Flagged only with purification.": sentences.needs_purification(row),
            "Its DIF may differ between the forms.": row.get("p_forms", 1) < self.settings.alpha,
            "Its scores are shown reversed.": is_reversed,
        }
        return [remark for remark, applies in remarks.items() if applies]

    def _describe_pattern(self, row: Row, profile: ItemProfile) -> str:
        words = sentences.describe_pattern(row, self.settings)
        if row["pattern"] == "crossing" and self.settings.wording == "test":
            words = f"the item is {words}"
        names, shares = profile.merged_shares()
        if not _has_shape(row) or len(names) < 3 or (shares[0] == shares[1]).all():
            return words
        _, focal = sentences.group_names(row)
        excess = shares[1] - shares[0]
        # On each side, the scores whose difference is at least half of that side's largest.
        more, less = (
            text.listing(list(compress(names, side >= side.max() / 2)), "or")
            for side in (excess, -excess)
        )
        joint = "; also," if row["pattern"] == "crossing" else ":"
        return f"{words}{joint} {focal} scored {more} more often, and {less} less often"

    def _describe_means(self, row: Row, profile: ItemProfile) -> str:
        if not len(profile.matching_scores):
            return "too few were matched to show their scores"
        reference, focal = sentences.group_names(row)
        scores = profile.scores
        of_reference, of_focal = (profile.shares @ scores).round(8)
        if _has_few_unmatched(row, profile):
            # The whole group's mean is published. With the matched one, it would give the answers
            # of the few unmatched people by subtraction.
            of_reference, of_focal = row["mean_focal"] - row["smd"], row["mean_focal"]
        if len(scores) == 2:
            span, did = scores[1] - scores[0], self._name_higher_score(row["item"], profile)
            if _may_show_means(row, profile):
                of_reference, of_focal = ((x - scores[0]) / span for x in (of_reference, of_focal))
                return f"{of_focal:.0%} of {focal} {did}, against {of_reference:.0%} of {reference}"
            often = f"{'less' if row['smd'] < 0 else 'more'} often than {reference}"
            return f"{focal} {did} {often}, by {100 * abs(row['smd']) / span:.0f} percentage points"
        scale = f"(scores run from {scores[0]:g} to {scores[-1]:g})"
        if _may_show_means(row, profile):
            against = f"against {of_reference:.2f} for {reference}"
            return f"{focal} averaged {of_focal:.2f}, {against} {scale}"
        side = "below" if row["smd"] < 0 else "above"
        return f"{focal} averaged {abs(row['smd']):.2f} {side} {reference} {scale}"

    def _name_higher_score(self, item: str, profile: ItemProfile) -> str:
        """Without a key, a 1 may as well mean "agree"."""
        is_correct = item in self._keyed_items and self.settings.wording == "test"
        return "answered correctly" if is_correct else f"scored {profile.scores[-1]:g}"

    @cached_property
    def _keyed_items(self) -> set[str]:
        return {
            row["item"]
            for form in self.forms
            for row, is_keyed in zip(form.verdicts.rows, form.shared.is_keyed, strict=True)
            if is_keyed
        }

    @cached_property
    def _profiles(self) -> list[ItemProfile]:
        return profiles.item_profiles(self.counts, self.forms[0].details.design_effect)

    @cached_property
    def _frame_numbers(self) -> list[int]:
        """Items with the same scores share a frame, which is numbered by the first of them."""
        first: dict[bytes, int] = {}
        return [first.setdefault(p.scores.tobytes(), n) for n, p in enumerate(self._profiles)]

    @cached_property
    def _matching_axis_title(self) -> str:
        if len(self.forms) > 1:
            return svg.ON_OWN_FORM
        form = self.forms[0]
        return svg.matching_axis_title(form.shared.match, form.analysis.lowest, form.analysis.step)

    @cached_property
    def frames(self) -> dict[int, Frame]:
        x = svg.x_axis([profile.curves[0] for profile in self._profiles], self._matching_axis_title)
        numbers = dict.fromkeys(self._frame_numbers)
        return {number: Frame(x, _score_axis(self._profiles[number])) for number in numbers}

    @cached_property
    def packed_plots(self) -> list[str]:
        """Each item's plot, as `dif.js` reads it."""
        return [
            f"{number} {self.frames[number].pack(profile)}"
            for number, profile in zip(self._frame_numbers, self._profiles, strict=True)
        ]


def _score_axis(profile: ItemProfile) -> svg.Axis:
    if profile.scores.tolist() == [0, 1]:
        return svg.y_axis(0, 1, "Share who scored 1", ".0%")
    low, high = profile.scores[[0, -1]] if len(profile.scores) > 1 else (0, 1)
    return svg.y_axis(low, high, "Mean score")


def _bars(row: Row, profile: ItemProfile) -> Bars | None:
    if len(profile.scores) <= 2:
        return None
    names, shares = profile.merged_shares()
    if len(names) < 2:
        return None
    if _may_show_means(row, profile):
        return Bars.of_shares(names, shares)
    return Bars.of_excess(names, shares) if _has_shape(row) else None


def _has_shape(row: Row) -> bool:
    """An item that crosses may meet the rule for shape too, although `pattern` names only one."""
    return bool(row["pattern"] and row["p_shape"] < LEVEL and row["share_gap"] >= LEAST_SHARE_GAP)


def _has_few_unmatched(row: Row, profile: ItemProfile) -> bool:
    return bool(0 < row["n_focal"] - profile.people[1].sum() < PRIVATE_GROUP)


def _may_show_means(row: Row, profile: ItemProfile) -> bool:
    """Not if the mean is withheld, nor if a few unmatched people move it enough to be seen."""
    is_nearly_all = profile.people[1].sum() >= (1 - _NEGLIGIBLE_SHARE) * row["n_focal"]
    is_usable = is_nearly_all or not _has_few_unmatched(row, profile)
    return bool(is_usable and not math.isnan(row["mean_focal"]))


@dataclass(frozen=True, eq=False)
class FormSection(Section):
    """One comparison on one form."""

    followed: FollowUp

    @property
    def stored(self) -> StoredComparison:
        return self.forms[0]

    @cached_property
    def outline(self) -> Outline:
        return self.stored.outline

    @cached_property
    def bundles(self) -> Verdicts:
        return Verdicts(self.followed.bundles, self.settings)

    @property
    def is_weakened(self) -> bool:
        return bool(self.stored.details.cautions or self.verdicts.counts[""])

    @cached_property
    def left_out(self) -> dict[object, list[str]]:
        """By focal group, and under None for all the comparisons of the analysis."""
        analysis = self.stored.analysis
        account = ((each.reason, each.people, each.focal) for each in analysis.left_out)
        return sentences.describe_left_out(account, len(analysis.comparisons))

    @property
    def gaps(self) -> list[str]:
        rows = (row for row in self.followed.gaps if not math.isnan(row["gap"]))
        return [f"{wording.describe_gap(row, self.verdicts)}." for row in rows]

    @property
    def effect_panels(self) -> list[EffectPanel]:
        deviations = np.array(self.stored.details.standard_deviations, float)
        effects = profiles.effect_intervals(self.verdicts, self.counts, deviations, self.stored.df)
        return [
            panel
            for _, alike in effects.dropna(subset="effect").groupby("is_polytomous")
            for panel in svg.effect_panels(alike, EffectScale.of(alike, self.settings))
        ]

    @property
    def distributions(self) -> tuple[Frame, list[Curve]]:
        details = self.stored.details
        weights, names = (
            None if x is None else np.array(x) for x in (details.score_weights, details.level_names)
        )
        curves = profiles.score_distributions(np.array(details.score_counts), weights, names)
        highest = max(curve.y.max(initial=0.01) for curve in curves)
        y = svg.y_axis(0, min(1.1 * highest, 1), "Share of the group", ".0%")
        return Frame(svg.x_axis(curves, self._matching_axis_title), y), curves


def form_sections(run: StoredRun) -> list[FormSection]:
    names = manifest.GAPS, manifest.FACT_COUNTS, manifest.BUNDLES, manifest.DISTRACTORS
    verdicts = [each.verdicts for each in run.comparisons]
    followed = wording.follow_up(verdicts, (run.tables[name] for name in names))
    return [
        FormSection(
            id=f"comparison-{number}",
            heading=wording.place_name(each.verdicts.rows[0]),
            verdicts=each.verdicts,
            counts=each.counts,
            forms=[each],
            distractors=own.distractors,
            followed=own,
        )
        for number, (each, own) in enumerate(zip(run.comparisons, followed, strict=True), start=1)
    ]


def pooled_sections(run: StoredRun, forms: Sequence[FormSection]) -> list[Section]:
    distractors = {section.stored: section.distractors for section in forms}
    return [
        Section(
            id=f"pooled-{number}",
            heading=f"All forms, {wording.place_name(each.verdicts.rows[0])}",
            verdicts=each.verdicts,
            counts=each.counts,
            forms=each.forms,
            distractors=[row for form in each.forms for row in distractors[form]],
        )
        for number, each in enumerate(run.pooled, start=1)
    ]


class Weakness(NamedTuple):
    words: str
    places: str
    """The comparisons or forms concerned. It is empty if the report has only one."""


def weaknesses(sections: Sequence[Section]) -> list[Weakness]:
    """Why items have no class, and the cautions. Each is said once, with where it holds."""
    unclassed: dict[str, list[tuple[Section, Row]]] = defaultdict(list)
    cautions: dict[str, dict[Section, None]] = defaultdict(dict)
    for section in sections:
        own = section.stored.details.cautions if isinstance(section, FormSection) else ()
        for caution in own:
            cautions[caution][section] = None
        for row in section.rows:
            if not row["dif_class"]:
                unclassed[row["note"]].append((section, row))
            for note in section.notes_of(row):
                if note.scope:
                    cautions[f"On some forms: {note.text}"][section] = None

    def name(concerned: Sequence[Section]) -> str:
        if len(concerned) == len(sections):
            return "" if len(sections) == 1 else "Every comparison"
        if len(concerned) > _MOST_PLACES_NAMED:
            return f"{len(concerned):,} of the {len(sections):,} comparisons"
        return "; ".join(section.heading for section in concerned)

    found = []
    for reason, entries in unclassed.items():
        concerned = list(dict.fromkeys(section for section, _ in entries))
        items = list(dict.fromkeys(row["item"] for _, row in entries))
        if len(entries) == sum(len(section.rows) for section in concerned):
            opening = "No item could be classed"
        else:
            which = text.listing(items, most=5)
            opening = f"{text.counted(len(items), 'item')} got no class ({which})"
        found.append(Weakness(f"{opening}: {reason}.", name(concerned)))
    return found + [Weakness(words, name(list(where))) for words, where in cautions.items()]
