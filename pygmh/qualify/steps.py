"""Every step of `pygmh validate`, and whose evidence it is. The requirements name these steps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pandas as pd

from pygmh.qualify import (
    dif,
    efficacy,
    patterns,
    peers,
    r_package,
    readers,
    references,
    runs,
    scoring,
    simulated,
    survey,
    tables,
)
from pygmh.qualify.comparison import comparison_checks
from pygmh.qualify.harness import Checks
from pygmh.qualify.peers import statsmodels_checks

PUBLISHED, PEER = OUTSIDE = ("published values", "other software's own functions")
SCRIPT, SECOND, RULE = OWN = ("our own scripts", "our second implementation", "stated rules")


@dataclass(frozen=True)
class Step:
    evidence: str
    source: str
    """Where the expected values come from. A check may name its own."""
    run: Callable[[], Checks]
    is_recorded: bool = False
    """Whether the expected values were printed or stored earlier."""
    starts_r: bool = False


def _published(run: Callable[..., Checks], *kinds: str) -> Step:
    return Step(PUBLISHED, "output that others printed", partial(run, *kinds), is_recorded=True)


def _in_fractions(run: Callable[[], Checks]) -> Step:
    return Step(SCRIPT, "worked beforehand, in exact fractions", run, is_recorded=True)


def _verified(run: Callable[[], Checks]) -> Step:
    return Step(SECOND, "verify, which counts the tables again and recomputes every number", run)


def _stated(run: Callable[[], Checks]) -> Step:
    return Step(RULE, "the documented rules", run)


def _in_r(name: str, evidence: str, checks: Callable[[pd.DataFrame], Checks]) -> dict[str, Step]:
    """One step on R's output as it was recorded, and one on what R gives here."""
    peer = survey if name in ("svyglm", "withReplicates") else peers
    return {
        f"recorded {name}": Step(
            evidence, "R", lambda: checks(peer.recorded_values()), is_recorded=True
        ),
        f"live {name}": Step(evidence, "R", lambda: checks(peer.live_values()), starts_r=True),
    }


_TABLES, _INTERVALS = references.published_checks, references.interval_checks

STEPS: dict[str, Step] = {
    "published generalized tests": _published(_TABLES, "gmh"),
    "published Mantel-Haenszel tests": _published(_TABLES, "mh", "mh_exact"),
    "published estimates": _published(_TABLES, "odds_ratio", "risk_ratio", "risk_difference"),
    "published diagnostics": _published(_TABLES, "breslow_day", "mantel_fleiss"),
    "published intervals": _published(
        _INTERVALS, "summary_score", "newcombe", "mn", "binomial", "klingenberg"
    ),
    "published Zelen test": _published(_INTERVALS, "zelen"),
    "published efficacy table": _published(partial(efficacy.reference_checks, is_rerun=False)),
    "ratesci": Step(
        PEER, "ratesci", partial(efficacy.reference_checks, is_rerun=True), is_recorded=True
    ),
    "signs and crude estimates": Step(PEER, "statsmodels and SciPy", efficacy.signed_checks),
    "trend across strata": Step(PEER, "statsmodels", efficacy.stratum_trend_checks),
    "conventions": Step(SCRIPT, "worked by hand from the counts", efficacy.convention_checks),
    "main results": _stated(efficacy.main_result_checks),
    "published scores": _published(references.paper_score_checks),
    "published shapes": Step(
        PUBLISHED,
        "Fidalgo and Quintanilla (2018), section 3.1",
        references.fleishman_checks,
        is_recorded=True,
    ),
    "statsmodels": Step(PEER, "statsmodels", statsmodels_checks),
    "SciPy": Step(PEER, "scipy.stats", tables.scipy_checks),
    "worked steps": Step(
        PEER, "vcdExtra's recorded output", tables.explain_checks, is_recorded=True
    ),
    "hard tables": _in_fractions(partial(references.hard_table_checks, batched=False)),
    "batched hard tables": _in_fractions(partial(references.hard_table_checks, batched=True)),
    "recomputed intervals": Step(
        SCRIPT,
        "our recomputation of published cases",
        references.recomputed_interval_checks,
        is_recorded=True,
    ),
    "enumerated tables": Step(SCRIPT, "every table with those margins", tables.monte_carlo_checks),
    "counted rows": Step(SCRIPT, "pandas.crosstab", tables.counting_checks),
    "table directions": Step(SCRIPT, "worked by hand from the counts", tables.direction_checks),
    "layouts": Step(SCRIPT, "the odds ratio, worked by hand", dif.layout_checks),
    "a year by hand": Step(SCRIPT, "worked by hand from the answers", runs.by_hand_checks),
    "purification": _verified(dif.purification_checks),
    "matching": _verified(dif.matching_checks),
    "a survey's run": _verified(dif.design_checks),
    "table runs": _verified(tables.table_run_checks),
    "a plan": _verified(runs.plan_checks),
    "files": Step(RULE, "the same responses in memory", dif.file_checks),
    "text files": _stated(readers.text_checks),
    "names of columns": _stated(readers.headerless_checks),
    "where and id": _stated(readers.selection_checks),
    "encodings": _stated(readers.encoding_checks),
    "workbooks": _stated(readers.workbook_checks),
    "SPSS, Stata and SAS files": _stated(readers.statistical_checks),
    "R files": Step(RULE, "the files that R had imported", readers.r_file_checks),
    "fixed-width files": _stated(readers.fixed_width_checks),
    "archives and Parquet": _stated(readers.container_checks),
    "key files": _stated(readers.key_checks),
    "a committee's review": _stated(runs.review_checks),
    "result files": _stated(runs.result_file_checks),
    "a killed worker": _stated(runs.killed_worker_checks),
    "a killed run": _stated(runs.killed_run_checks),
    "scoring": Step(RULE, "the same responses as plain scores", scoring.scoring_checks),
    "scales": Step(RULE, "each scale, analysed alone", runs.scale_checks),
    "conditional logistic regression": Step(
        PEER, "statsmodels' ConditionalLogit", patterns.crossing_checks
    ),
    "patterns": Step(RULE, "items that were made to have them", patterns.pattern_checks),
    "small samples": Step(
        SCRIPT, "the posterior, summed over a grid", patterns.small_sample_checks
    ),
    "class rules": Step(RULE, "the rules of difR and jMetrik", patterns.class_rule_checks),
    "item analysis": Step(SCRIPT, "the textbook formulas, in pandas", scoring.inspection_checks),
    "accidents": _stated(scoring.accident_checks),
    "refusals": _stated(scoring.refusal_checks),
    "privacy": _stated(dif.privacy_checks),
    "sentences": Step(RULE, "the DIF that was put into the demo", dif.sentence_checks),
    "doubts": _stated(dif.doubt_checks),
    "plots": Step(RULE, "the demo's DIF, scores and results", dif.plot_checks),
    "comparisons": Step(
        RULE, "SAS's and difR's output, with errors put in", comparison_checks, is_recorded=True
    ),
    "changed runs": _stated(runs.record_checks),
    "wrong values": _stated(runs.self_checks),
    "generators": Step(RULE, "the models' formulas", simulated.generator_checks),
    "studies": Step(RULE, "detect_dif, and the test's level", simulated.study_checks),
    "power": Step(RULE, "the chance that was asked for", simulated.power_checks),
    "differences in Python": Step(RULE, "the register", peers.python_checks, is_recorded=True),
    "differences in SAS": Step(RULE, "the register", peers.sas_checks),
    **_in_r("differences in R", RULE, peers.difference_checks_in_r),
    **_in_r("mantelhaen.test", PEER, partial(peers.r_checks, peer="mantelhaen.test")),
    **_in_r("vcdExtra", PEER, partial(peers.r_checks, peer="vcdExtra")),
    **_in_r("coin", PEER, partial(peers.r_checks, peer="coin")),
    **_in_r("difR", PEER, partial(peers.r_checks, peer="difR")),
    **_in_r("base R", SCRIPT, partial(peers.r_checks, peer="base R")),
    **_in_r("svyglm", PEER, partial(survey.survey_checks, peer="svyglm")),
    **_in_r("withReplicates", SCRIPT, partial(survey.survey_checks, peer="withReplicates")),
    "verify --r": Step(SCRIPT, "the run's own R script", runs.base_r_checks, starts_r=True),
    "the R package": Step(PEER, "base R's own functions", r_package.number_checks, starts_r=True),
    "R's help pages": Step(RULE, "their examples", r_package.example_checks, starts_r=True),
    "rpy2": Step(RULE, "what R itself holds", peers.conversion_checks, starts_r=True),
    "difR through rpy2": Step(PEER, "difR's difMH", peers.difr_checks, starts_r=True),
}
