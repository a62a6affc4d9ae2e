"""Checks against values that others printed, or that were computed in exact fractions."""

import json
import math
from functools import cache
from typing import Any

import numpy as np

from pygmh._base.bundled import bundled
from pygmh.qualify.harness import Checks, numeric, printed
from pygmh.simulation.abilities import Shape
from pygmh.tables.contrasts import HYPOTHESES
from pygmh.tables.gmh import gmh_test
from pygmh.tables.kernels.batched import SideScores, gmh_tests
from pygmh.tables.kernels.stack import TableStack
from pygmh.tables.quantities import Quantities


def reference(name: str) -> Any:
    return json.loads((bundled("validation") / "reference" / name).read_text(encoding="utf-8"))


def _case_name(case: dict[str, Any]) -> str:
    """Several sources print results for one table, and that is still one case."""
    return _names_of_tables().get(str(case["table"]), str(case["id"]))


@cache
def _names_of_tables() -> dict[str, str]:
    files = ("intervals.json", "published_sas_listing.json", "published.json")
    names = {str(case["table"]): case["id"] for file in files for case in reference(file)}
    return names | {str(table): name for name, table in reference("peer_tables.json").items()}


def _name(options: dict[str, Any], field: str) -> str:
    return " ".join([*(f"{key}={value}" for key, value in options.items()), field])


def published_checks(*kinds: str) -> Checks:
    for case in reference("published.json") + reference("published_sas_listing.json"):
        ours, source = Quantities(case["table"]), f"{case['source']} ({case['url']})"
        for check in (check for check in case["checks"] if check["what"] in kinds):
            for field, expected in check["printed"].items():
                obtained = ours.value(check["what"], check["options"], field)
                name = f"{check['what']} {_name(check['options'], field)}"
                yield printed(_case_name(case), name, expected, obtained, source)


def interval_checks(*kinds: str) -> Checks:
    for case in (case for case in reference("intervals.json") if case["what"] in kinds):
        ours, source = Quantities(case["table"]), f"{case['source']} ({case['url']})"
        if "recomputed" not in case:
            for field, expected in case["printed"].items():
                yield printed(
                    _case_name(case),
                    f"{case['what']} {field}",
                    expected,
                    ours[_quantity(case, field)],
                    source,
                )


def recomputed_interval_checks() -> Checks:
    """Where a source's last digits are off, the expected value is our own recomputation."""
    for case in reference("intervals.json"):
        ours = Quantities(case["table"])
        for field, expected in case.get("recomputed", {}).items():
            obtained = ours[_quantity(case, field)] * (100 if field.endswith("percent") else 1)
            yield numeric(_case_name(case), field, expected, obtained)


def _quantity(case: dict[str, Any], field: str) -> str:
    what, field = case["what"], field.removesuffix("_percent")
    if what == "zelen":
        return f"zelen: {field}"
    method, interval = (what, "wald") if what == "summary_score" else ("mh", what)
    if field in ("z", "pvalue"):
        return f"margin_test method={method}: {'statistic' if field == 'z' else field}"
    return f"risk_difference method={method} interval={interval}: {field}"


def hard_table_checks(*, batched: bool) -> Checks:
    for case in reference("hard_tables.json"):
        ours = Quantities(case["table"])
        for check in case["checks"]:
            options = check["options"]
            in_batch = _batched(TableStack.of(ours.table), options) if batched else {}
            for field in ("statistic", "df", "pvalue"):
                expected = math.nan if check[field] is None else check[field]
                obtained = in_batch[field][0] if batched else ours.value("gmh", options, field)
                yield numeric(_case_name(case), _name(options, field), expected, obtained)


def _batched(stack: TableStack, options: dict[str, Any]) -> dict[str, Any]:
    asked = HYPOTHESES[options["hypothesis"]]
    rows = _scores(asked.scores_rows, options.get("row_scores"), stack.counts.shape[0])
    columns = _scores(asked.scores_columns, options.get("column_scores"), stack.counts.shape[1])
    return gmh_tests(stack, rows, columns)._asdict()


def _scores(is_scored: bool, given: Any, levels: int) -> SideScores:
    if not is_scored:
        return None
    return given if isinstance(given, str) else np.array(given or range(1, levels + 1), float)


def paper_score_checks() -> Checks:
    paper = reference("paper_scores.json")
    table = next(case for case in reference("hard_tables.json") if case["id"] == "paper_table_2")
    for kind in ("logrank", "logrank_ties"):
        scores: Any = gmh_test(
            table["table"], "row_means", column_scores=kind
        ).column_contrasts.scores
        for (stratum, level), expected in np.ndenumerate(paper[kind]):
            name = f"{kind}, stratum {stratum + 1}, category {level + 1}"
            yield printed("paper_table_2", name, expected, scores[stratum, level], paper["source"])


def fleishman_checks() -> Checks:
    for moments, name, expected in (
        ((0, -1), "b", "1.2210"),
        ((0, -1), "d", "-0.0802"),
        ((0.75, 0), "c", "0.1736"),
    ):
        obtained = getattr(Shape.from_moments(*moments), name)
        yield printed(f"skewness and kurtosis {moments}", name, expected, obtained)
