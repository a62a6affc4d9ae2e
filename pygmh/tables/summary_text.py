"""A summary as tables of text, which the terminal prints and the report sets as a page."""

import math
import textwrap
from collections.abc import Callable, Sequence
from html import escape
from typing import NamedTuple

from pygmh._base import text
from pygmh.tables.analysis import Analysis, Row
from pygmh.tables.build.direction import why_direction_is_needed
from pygmh.tables.contrasts import HYPOTHESES
from pygmh.tables.estimate import Estimate, remark_on_weights
from pygmh.tables.kernels.differences import RATE_INTERVALS
from pygmh.tables.results import why_no_information

_STRATA_SHOWN = 20


class Block(NamedTuple):
    """A table whose first column is text. A line of one cell is a heading within it."""

    header: Sequence[str]
    lines: list[list[str]]
    widths: Sequence[int]
    """Of the other columns, in a terminal."""


class Section(NamedTuple):
    heading: str
    sentences: list[str]
    blocks: list[Block]
    notes: list[str]


def sections(analyses: Sequence[Analysis], all_strata: str = "`by_stratum`") -> list[Section]:
    """The main results, and then a section for each analysis.

    `all_strata` says where the reader finds the strata that are not shown.
    """
    settings = analyses[0].settings
    is_asked = settings.intervals or settings.margin is not None or settings.exact
    overview = _overview(analyses) if is_asked or len(analyses) > 1 else []
    details = [_section(analysis, all_strata) for analysis in analyses]
    if overview and not details[0].heading:
        details[0] = details[0]._replace(heading="All results")
    return [*overview, *details]


def estimate_by_stratum(analysis: Analysis) -> Estimate | None:
    """The estimate whose strata are shown, if there are several to show."""
    table, settings = analysis.table, analysis.settings
    if not analysis.estimates or table.needs_direction:
        return None
    if table.shape[2] < 2 or not table.informative_strata.any():
        return None
    odds_ratio, _, difference = analysis.estimates
    return difference if settings.intervals or settings.margin is not None else odds_ratio


def as_text(parts: Sequence[Section], respell: Callable[[str], str] = str) -> str:
    """`respell` rewrites the settings that sentences name, before the lines are wrapped."""
    paragraphs = []
    for heading, sentences, blocks, notes in parts:
        title = [f"== {heading} =="] if heading else []
        paragraphs += [[*title, *map(respell, sentences)], *map(_block_lines, blocks)]
        paragraphs.append(list(map(respell, notes)))
    wrapper = textwrap.TextWrapper(text.WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return "\n\n".join(
        "\n".join(wrapper.fill(text.printable(line)) for line in lines)
        for lines in paragraphs
        if lines
    )


def as_html(parts: Sequence[Section]) -> str:
    """For a notebook and for the report. The classes keep MathJax off dollars in labels."""
    html = []
    for heading, sentences, blocks, notes in parts:
        html += [_element("h2", heading)] if heading else []
        html += [_element("p", " ".join(sentences)), *map(_block_html, blocks)]
        html += [_element("p", note, ' class="note"') for note in notes]
    return "\n".join(['<div class="tex2jax_ignore mathjax_ignore">', *html, "</div>"])


def _block_html(block: Block) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        first, *others = cells
        if not others:
            style = "text-align: left; font-weight: 400; font-style: italic"
            shown = _element("th", first, f' colspan="{len(block.header)}" style="{style}"')
        else:
            indent = "; padding-left: 1.5rem" if first.startswith(" ") else ""
            shown = _element(tag, first.strip(), f' style="text-align: left{indent}"')
        numbers = "".join(_element(tag, cell, ' class="n"') for cell in others)
        return f"<tr>{shown}{numbers}</tr>"

    head, body = line("th", block.header), "\n".join(line("td", cells) for cells in block.lines)
    return f'<div class="wide"><table><thead>{head}</thead><tbody>\n{body}\n</tbody></table></div>'


def _element(tag: str, words: str, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{escape(text.printable(words))}</{tag}>"


def _block_lines(block: Block) -> list[str]:
    room = text.WIDTH - sum(block.widths)
    room = min(room, max(len(line[0]) for line in [block.header, *block.lines] if len(line) > 1))
    lines = []
    for first, *others in [block.header, *block.lines]:
        if others and len(first) > room:
            lines.append(first)
            first = ""
        cells = (f" {cell}".rjust(width) for cell, width in zip(others, block.widths, strict=False))
        lines.append(f"{first:{room}}{''.join(cells)}".rstrip())
    return lines


def _section(analysis: Analysis, all_strata: str) -> Section:
    rows = [row for row in analysis.rows if _is_shown(row["measure"], analysis)]
    arms = [row for row in rows if row["measure"].startswith("risk_row")]
    adjusted = [row for row in rows if row["measure"].startswith("adjusted_risk_row")]
    rows = [row for row in rows if "risk_row" not in row["measure"]]
    nothing = why_no_information(analysis.table)
    if nothing:  # One sentence then stands for all that is undefined.
        rows = [row for row in rows if _shows_a_result(row)]
    tests = [row for row in rows if "statistic" in row]
    estimates = [row for row in rows if "confidence_level" in row]
    blocks = []
    if arms and not analysis.is_pair_of_many:
        blocks.append(_arms(arms, RATE_INTERVALS[analysis.settings.rate_interval]))
        rows += [row | {"label": f"The proportion for {row['label']}"} for row in arms]
    if adjusted and not nothing:
        blocks.append(_adjusted_rates(adjusted))
        rows += [row | {"label": f"The adjusted proportion for {row['label']}"} for row in adjusted]
    if tests:
        blocks.append(_tests(tests))
    if estimates and not analysis.table.needs_direction:
        blocks += [_estimates(estimates), *_strata(analysis, all_strata)]
    labels: dict[str, list[str]] = {}
    for row in rows:
        if row.get("note"):
            labels.setdefault(row["note"], []).append(row["label"])
    notes = [f"{_subject(names, analysis, note)}: {note}" for note, names in labels.items()]
    notes += filter(None, map(_remark, tests))
    if nothing:
        notes.insert(0, f"The Cochran-Mantel-Haenszel tests are undefined ({nothing}).")
    return Section(analysis.heading, [*analysis.table.describe(), *analysis.scoring], blocks, notes)


def _is_shown(measure: str, analysis: Analysis) -> bool:
    """A 2 x 2 table shows each result once. The tidy rows and SAS's listing have the rest."""
    table, settings = analysis.table, analysis.settings
    if table.shape[:2] != (2, 2) or settings.conventions == "sas":
        return True
    hypothesis = measure.removesuffix("_monte_carlo")
    if hypothesis in HYPOTHESES:
        if measure == "general":
            return table.sampling is not None  # Otherwise it is the Cochran-Mantel-Haenszel test.
        # Rank scores differ between the strata, which makes a test of its own.
        asked = HYPOTHESES[hypothesis]
        return (
            hypothesis == "general"
            or (asked.scores_rows and isinstance(settings.row_scores, str))
            or (asked.scores_columns and isinstance(settings.column_scores, str))
        )
    is_logit = "logit" in measure and settings.zero_correction is None
    return not (is_logit or measure.endswith("column_2"))


def _remark(test: Row) -> str:
    """What a test's line has no room for."""
    if math.isnan(test["statistic"]):
        return ""
    if test["measure"].endswith("_margin"):
        return f"{test['label']}: the difference is {test['direction']}"
    if "z" in test and not test["measure"].startswith("mh"):
        return f"{test['label']}: {test['direction']}"
    if "nominal_pvalue" in test and math.isnan(test["pvalue"]):
        nominal = text.pvalue(test["nominal_pvalue"])
        return f"{test['label']}: the nominal p-value, which other programs print, is {nominal}"
    return ""


def _shows_a_result(row: Row) -> bool:
    has_value = not math.isnan(
        row["estimate"] if "estimate" in row else row.get("pvalue", math.nan)
    )
    return has_value and not row["measure"].endswith("column_2")


def _subject(labels: Sequence[str], analysis: Analysis, note: str) -> str:
    if analysis.table.needs_direction and note.startswith("withheld"):
        return "Ratios and differences"
    return "; ".join(labels)


def _arms(rows: Sequence[Row], method: str) -> Block:
    header = [_capital(rows[0]["direction"]), "n/N (%)"]
    lines = [[row["label"], _fraction(row)] for row in rows]
    with_interval = [row for row in rows if "confidence_level" in row]
    if not with_interval:
        return Block(header, lines, [26])
    lines = [[*line, _percent_interval(row)] for line, row in zip(lines, rows, strict=True)]
    return Block([*header, f"{_percent(with_interval[0])} {method}"], lines, [26, 22])


def _adjusted_rates(rows: Sequence[Row]) -> Block:
    lines = [[row["label"], f"{row['estimate']:.1%}", _percent_interval(row)] for row in rows]
    header = [_capital(rows[0]["direction"]), "%", f"{_percent(rows[0])} Wald"]
    return Block(header, lines, [10, 22])


def _percent_interval(row: Row) -> str:
    low, high = row.get("low", math.nan), row.get("high", math.nan)
    return "undefined" if math.isnan(low) else f"{low:.1%} to {high:.1%}"


def _tests(rows: Sequence[Row]) -> Block:
    lines, has_z = [], any("z" in row for row in rows)
    for row in rows:
        pvalue = text.pvalue(row.get("pvalue", math.nan))
        if not math.isnan(row.get("pvalue_se", math.nan)):
            pvalue += f" (SE {row['pvalue_se']:.4f})"
        statistic = (
            _figures(row["statistic"])[0]
            if row["measure"] == "zelen"
            else text.number(row["statistic"])
        )
        lines.append(
            [
                row["label"],
                statistic or "see below",
                str(row.get("df") or ""),
                *([text.number(row.get("z", math.nan))] if has_z else []),
                pvalue or ("see below" if row.get("df") else ""),
            ]
        )
    width = max(10, *(len(line[-1]) + 2 for line in lines))
    if has_z:
        return Block(["Test", "statistic", "df", "z", "p"], lines, [14, 6, 10, width])
    return Block(["Test", "statistic", "df", "p"], lines, [14, 6, width])


def _estimates(rows: Sequence[Row]) -> Block:
    lines = []
    for direction in dict.fromkeys(row["direction"] for row in rows):
        lines.append([f"{_capital(direction)}:"])
        lines += [_estimate(row["label"], row) for row in rows if row["direction"] == direction]
    return Block(["Estimate", "value", f"{_percent(rows[0])} interval"], lines, [14, 26])


def _strata(analysis: Analysis, all_strata: str) -> list[Block]:
    estimate, strata = estimate_by_stratum(analysis), analysis.table.strata
    if estimate is None:
        return []
    every = estimate.by_stratum(analysis.settings.confidence_level)
    shown = every.head(_STRATA_SHOWN)
    lines = []
    for h, entries in enumerate(shown.to_dict("records")):
        row = {str(name): value for name, value in entries.items()}
        weight = "" if math.isnan(row["weight"]) else f"{row['weight']:.1%}"
        lines.append([*_estimate(strata.describe(h), row), weight])
    if more := len(strata.levels) - len(shown):
        lines.append([f"  ... and {more:,} more, in {all_strata}"])
    if remark := remark_on_weights(every):
        lines.append([f"  {remark}"])
    name = _capital(estimate.measure.replace("_", " "))
    return [Block([f"{name} in each stratum", "value", "interval", "weight"], lines, [14, 26, 9])]


class _MainResult(NamedTuple):
    analysis: Analysis
    sizes: list[str]
    estimate: Row
    test: Row


def _overview(analyses: Sequence[Analysis]) -> list[Section]:
    """A table for each kind of result, so that one caption is true of all its lines."""
    kinds: dict[tuple[str, str, str], list[_MainResult]] = {}
    omitted = []
    for analysis in analyses:
        table, found = analysis.table, {row["measure"]: row for row in analysis.rows}
        if "risk_difference" in found and not table.needs_direction:
            share = "%" if table.sampling is None else "weighted %"
            estimate, test = found[_main_estimate(analysis)], found[_main_test(analysis)]
            name = "difference" if "difference" in estimate["measure"] else "odds ratio"
            kind = f"n/N ({share}) with {table.columns.describe(0)}", name, _test_name(test)
            sizes = [_fraction(found[f"risk_row_{row}"]) for row in (1, 2)]
            result = _MainResult(analysis, sizes, estimate, test)
        elif "mann_whitney" in found and not table.needs_direction:
            chance = found["mann_whitney"]["direction"].rpartition(
                f" for {table.rows.describe(0)} than "
            )[0]
            kind = f"N, and {chance}", "probability", "van Elteren's test, two-sided"
            sizes = [f"{people:,.15g}" for people in table.people_by(0)]
            result = _MainResult(analysis, sizes, found["mann_whitney"], found["van_elteren"])
        else:
            if table.control is None:  # Otherwise its pairs of arms follow.
                omitted.append(f"Not shown: {analysis.heading}: {_why_omitted(analysis)}")
            continue
        kinds.setdefault(kind, []).append(result)
    overview = [_main_results(results, *kind) for kind, results in kinds.items()]
    if overview:
        overview[-1].notes.extend(omitted)
    return overview


def _main_estimate(analysis: Analysis) -> str:
    """The measure that was asked for, or else the risk difference with its score interval."""
    settings = analysis.settings
    if analysis.table.sampling is not None:
        return "risk_difference"
    if settings.intervals:
        return f"risk_difference_{settings.intervals[0]}".removesuffix("_wald")
    if settings.margin is None and (settings.exact or settings.conventions):
        return "exact" if settings.exact else "odds_ratio"
    return "risk_difference_mn"


def _main_test(analysis: Analysis) -> str:
    settings = analysis.settings
    if analysis.table.sampling is not None:
        return "general"
    if settings.margin is not None:
        is_own = settings.intervals[:1] == ("summary_score",)
        return "risk_difference_summary_score_margin" if is_own else "risk_difference_margin"
    return "exact" if settings.exact else "mh_corrected" if settings.conventions == "r" else "mh"


def _test_name(test: Row) -> str:
    if test["measure"].endswith("_margin"):
        kind, _, claim = test["label"].partition(": ")
        sides = "two-sided" if " is not " in claim else "one-sided"
        return f"the {kind} test that the {claim}, {sides}"
    names = {
        "general": "the design-based test",
        "exact": "the exact test",
        "mh": "the Cochran-Mantel-Haenszel test",
        "mh_corrected": "the corrected Mantel-Haenszel test",
    }
    return f"{names[test['measure']]}, two-sided"


def _why_omitted(analysis: Analysis) -> str:
    if analysis.table.needs_direction:
        return why_direction_is_needed(analysis.table)
    nothing = why_no_information(analysis.table)
    return nothing or "it has no difference or probability, so see its tests below"


def _main_results(
    results: Sequence[_MainResult], sizes_name: str, estimate_name: str, test_name: str
) -> Section:
    lines, notes, by = [], [], ""
    for analysis, sizes, estimate, test in results:
        if analysis.by != by:
            by = analysis.by
            lines.append([f"{by}:"])
        label, *figures = _estimate(estimate["treatment"], estimate)
        lines.append([label, *sizes, *figures, text.pvalue(test["pvalue"]) or "see below"])
        for note in filter(None, dict.fromkeys([test["note"], estimate["note"]])):
            notes.append(": ".join(filter(None, [analysis.heading, note])))
    arms, first = results[0].analysis.table.rows, results[0].estimate
    header = [arms.name, "treatment", "control", estimate_name, f"{_percent(first)} interval", "p"]
    widths = [max(len(x[i]) for x in [header, *lines] if len(x) > 1) + 2 for i in range(1, 6)]
    sentences = [
        f"{sizes_name}, against the control {arms.describe(1)}.",
        f"{first['label']}. The p-value is that of {test_name} and not adjusted for multiplicity.",
    ]
    return Section("Main results", sentences, [Block(header, lines, widths)], notes)


def _estimate(label: str, row: Row) -> list[str]:
    estimate, low, high = _figures(row["estimate"], row["low"], row["high"])
    return [f"  {label}", estimate or "undefined", f"{low} to {high}" if low else ""]


def _figures(*values: float) -> list[str]:
    """Four decimals, or powers of ten where those would show little but zeros."""
    if 1e-14 < max((abs(value) for value in values if not math.isnan(value)), default=0) < 1e-3:
        return ["" if math.isnan(value) else f"{value:.2e}" for value in values]
    return [text.number(value) for value in values]


def _fraction(row: Row) -> str:
    share = "" if math.isnan(row["estimate"]) else f" ({100 * row['estimate']:.1f}%)"
    return f"{row['events']:,.15g}/{row['n']:,.15g}{share}"


def _percent(row: Row) -> str:
    return f"{100 * row['confidence_level']:g}%"


def _capital(words: str) -> str:
    return words[0].upper() + words[1:]
