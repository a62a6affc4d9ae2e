"""The part of the report about one comparison: on one form, or over all the forms."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from pygmh.dif.result import Comparison, DifResult, matched_counts
from pygmh.report import findings, flags, plot_words, svg_plots
from pygmh.report import page_tables as columns
from pygmh.report.dif_cards import Cards
from pygmh.report.followup import FollowUp, followups, place_name
from pygmh.report.page_tables import Column, Table
from pygmh.report.profiles import Curve, EffectScale, effect_intervals, score_distributions
from pygmh.report.svg_plots import EffectPanel, Frame

if TYPE_CHECKING:
    from pygmh.runs.run import Run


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
        return [*findings.not_classed(self.rows), *self.comparison.cautions]

    @property
    def left_out(self) -> list[str]:
        who = findings.left_out(self.result)
        return who[None] + who[self.comparison.focal]

    @property
    def effect_panels(self) -> list[EffectPanel]:
        effects = effect_intervals(self.result, self.comparison).dropna(subset="effect")
        return [
            panel
            for _, alike in effects.groupby("is_polytomous")
            for panel in svg_plots.effect_panels(alike, EffectScale.of(alike, self.result))
        ]

    @property
    def distributions(self) -> tuple[Frame, list[Curve]]:
        curves = score_distributions(self.comparison)
        highest = max(curve.y.max(initial=0.01) for curve in curves)
        y = svg_plots.upward(0, min(1.1 * highest, 1), "Share of the group", ".0%")
        return Frame(svg_plots.across(curves, plot_words.matching_score(self.result)), y), curves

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
            name = findings.comparison_name(own.results[0])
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
    all_rows = iter(flags.records(run.pooled))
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
