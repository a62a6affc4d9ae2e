"""A summary as tables of text, which the terminal prints and the report sets as a page."""

import math
import textwrap
from collections.abc import Callable, Sequence
from html import escape
from typing import NamedTuple

from pygmh._base import text
from pygmh.tables.analysis import Analysis, Row
from pygmh.tables.build.direction import why_direction_is_needed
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


def sections(analyses: Sequence[Analysis]) -> list[Section]:
    """With several analyses, a table of their main results comes first."""
    overview = _overview(analyses) if len(analyses) > 1 else []
    return [*overview, *map(_section, analyses)]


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


def _section(analysis: Analysis) -> Section:
    rows = analysis.rows
    arms = [row for row in rows if "events" in row]
    nothing = why_no_information(analysis.table)
    if nothing:  # One sentence then stands for all that is undefined.
        rows = [row for row in rows if _shows_a_result(row)]
    tests = [row for row in rows if "statistic" in row]
    estimates = [row for row in rows if "confidence_level" in row]
    blocks = [_arms(arms)] if arms and not analysis.is_pair_of_many else []
    if tests:
        blocks.append(_tests(tests))
    if estimates and not analysis.table.needs_direction:
        blocks += [_estimates(estimates), *_strata(analysis)]
    labels: dict[str, list[str]] = {}
    for row in rows:
        if row.get("note"):
            labels.setdefault(row["note"], []).append(row["label"])
    notes = [f"{_subject(names, analysis, note)}: {note}" for note, names in labels.items()]
    notes += filter(None, map(_remark, tests))
    if nothing:
        notes.insert(0, f"The Cochran-Mantel-Haenszel tests are undefined ({nothing}).")
    return Section(analysis.heading, [*analysis.table.describe(), *analysis.scoring], blocks, notes)


def _remark(test: Row) -> str:
    """What a test's line has no room for."""
    if math.isnan(test["statistic"]):
        return ""
    if test["measure"].endswith("_margin"):
        return f"{test['label']}: the difference is {test['direction']}"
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


def _arms(rows: Sequence[Row]) -> Block:
    lines = [[row["label"], _fraction(row)] for row in rows]
    return Block([_capital(rows[0]["direction"]), "n/N (%)"], lines, [26])


def _tests(rows: Sequence[Row]) -> Block:
    lines = []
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
                pvalue or ("see below" if row.get("df") else ""),
            ]
        )
    width = max(10, *(len(line[-1]) + 2 for line in lines))
    return Block(["Test", "statistic", "df", "p"], lines, [14, 6, width])


def _estimates(rows: Sequence[Row]) -> Block:
    lines = []
    for direction in dict.fromkeys(row["direction"] for row in rows):
        lines.append([f"{_capital(direction)}:"])
        lines += [_estimate(row["label"], row) for row in rows if row["direction"] == direction]
    return Block(["Estimate", "value", f"{_percent(rows[0])} interval"], lines, [14, 26])


def _strata(analysis: Analysis) -> list[Block]:
    strata = analysis.table.strata
    if (
        len(strata.levels) < 2
        or analysis.by_stratum.empty
        or not analysis.table.informative_strata.any()
    ):
        return []
    shown = analysis.by_stratum.head(min(len(strata.levels), _STRATA_SHOWN)).to_dict("records")
    lines = [
        _estimate(strata.describe(h), {str(k): v for k, v in row.items()})
        for h, row in enumerate(shown)
    ]
    if more := len(strata.levels) - len(shown):
        lines.append([f"  ... and {more:,} more, in by_stratum and the JSON"])
    return [Block(["Odds ratio in each stratum", "value", "interval"], lines, [14, 26])]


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
            share, test = "%", "the Cochran-Mantel-Haenszel test"
            if table.sampling is not None:
                share, test = "weighted %", "the design-based test"
            kind = f"n/N ({share}) with {table.columns.describe(0)}", "difference", test
            sizes = [_fraction(found[f"risk_row_{row}"]) for row in (1, 2)]
            estimate = found.get("risk_difference_mn", found["risk_difference"])
            result = _MainResult(analysis, sizes, estimate, found["general"])
        elif "mann_whitney" in found and not table.needs_direction:
            chance = found["mann_whitney"]["direction"].rpartition(
                f" for {table.rows.describe(0)} than "
            )[0]
            kind = f"N, and {chance}", "probability", "van Elteren's test"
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
        if not test["df"]:
            notes.append(f"{analysis.heading}: {test['note']}")
    arms, first = results[0].analysis.table.rows, results[0].estimate
    header = [arms.name, "treatment", "control", estimate_name, f"{_percent(first)} interval", "p"]
    widths = [max(len(x[i]) for x in [header, *lines] if len(x) > 1) + 2 for i in range(1, 6)]
    sentences = [
        f"{sizes_name}, against the control {arms.describe(1)}.",
        f"{first['label']}. The p-value is that of {test_name}, two-sided and not adjusted for "
        "multiplicity.",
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
