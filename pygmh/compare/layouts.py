"""Which of pygmh's quantities each cell of their table is. Only names decide, never values."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from pygmh.compare.theirs import ROW_NAMES

Row = Mapping[str, str]
"""A row's cells, under the `key` of each column's name."""


def key(name: str) -> str:
    """Programs change a name's case and punctuation, as R turns P-value into P.value."""
    return re.sub(r"[\W_]", "", name.casefold())


class Quantity(NamedTuple):
    measure: str
    """A `measure` of a table's results, or empty for DIF. It may be one that pygmh lacks."""
    field: str
    """A column of the results."""


Quantities = dict[str, Quantity]


class Layout(NamedTuple):
    name: str
    peer: str
    """As the register of differences calls it."""
    needs: str
    """The columns by which it is known."""
    read: Callable[[Sequence[Row], int], Quantities]
    """The quantity in each column of the row at this position."""
    labels: str = ""
    """Further columns that hold no result."""


IN_STRATUM = "stratum_"
"""This starts the measure of a stratum's own estimate."""

_HYPOTHESES = {
    "nonzerocorrelation": "correlation",
    "rowmeanscoresdiffer": "row_means",
    "generalassociation": "general",
    "cor": "correlation",
    "rmeans": "row_means",
    "cmeans": "column_means",
}
_SAS_LIMITS = {"value": "estimate", "lowercl": "low", "uppercl": "high"}


def _of(measure: str, **fields: str) -> Quantities:
    return {column: Quantity(measure, field) for column, field in fields.items()}


def measure_named(cell: str) -> str:
    return _HYPOTHESES.get(key(cell), cell.casefold().replace(" ", "_"))


def _sas_variables() -> Quantities:
    """The variables of the OUTPUT data set, which also name the rows of some ODS tables."""
    names = {"n": Quantity("general", "n"), "xpeqor": Quantity("zelen", "pvalue")}
    tests = {"cmhcor": "correlation", "cmhrms": "row_means", "cmhga": "general"}
    for name, measure in (tests | {"bdchi": "breslow_day"}).items():
        # SAS gives this p-value however thin the strata are. It cuts DF_CMHRMS to eight letters.
        pvalue = "nominal_pvalue" if name == "bdchi" else "pvalue"
        fields = {name: "statistic", f"df{name}": "df", f"df{name[:5]}": "df", f"p{name}": pvalue}
        names |= _of(measure, **fields)
    for name, measure in {
        "mhor": "odds_ratio",
        "lgor": "odds_ratio_logit",
        "mhrrc1": "risk_ratio",
        "lgrrc1": "risk_ratio_logit",
        "mhrrc2": "risk_ratio_column_2",
        "lgrrc2": "risk_ratio_logit_column_2",
        "rror": f"{IN_STRATUM}odds_ratio",
        "rrc1": f"{IN_STRATUM}risk_ratio",
        "rdif1": f"{IN_STRATUM}risk_difference",
    }.items():
        names |= _of(measure, **{name: "estimate", f"l{name}": "low", f"u{name}": "high"})
    return names | _of("exact", scomor="statistic", xlcomor="low", xucomor="high")


_SAS_VARIABLES = _sas_variables()


def _sas_output(rows: Sequence[Row], at: int) -> Quantities:
    # A stratum's row has its own N, and none of the summary statistics.
    filled = {name: x for name, x in _SAS_VARIABLES.items() if rows[at].get(name, "").strip(".")}
    if all(x.measure.startswith(IN_STRATUM) for name, x in filled.items() if name != "n"):
        filled |= _of(f"{IN_STRATUM}odds_ratio", n="n")
    return filled


def _sas_named_rows(rows: Sequence[Row], at: int) -> Quantities:
    name = rows[at]["name1"]
    column = "nvalue1" if "nvalue1" in rows[at] else "cvalue1"
    return {column: _SAS_VARIABLES.get(key(name), Quantity(name, "statistic"))} if name else {}


def _sas_cmh(rows: Sequence[Row], at: int) -> Quantities:
    measure = measure_named(rows[at]["althypothesis"])
    return _of(measure, value="statistic", df="df", prob="pvalue")


def _sas_ratios(rows: Sequence[Row], at: int) -> Quantities:
    def heading(position: int) -> str:
        row = rows[position] if 0 <= position < len(rows) else {}
        return key(row.get("statistic", "") + row.get("studytype", ""))

    # A listing names the ratio once for both methods, and older ones spread that over two rows.
    words, method = heading(at), key(rows[at].get("method", ""))
    if not words and method == "logit":
        words = heading(at - 1)
    if words == "cohort" and method == "mantelhaenszel":
        words = heading(at + 1)
    kinds = {
        "oddsratio|casecontrol": "odds_ratio{}",
        "col(umn)?1": "risk_ratio{}",
        "col(umn)?2": "risk_ratio{}_column_2",
    }
    kind = next((x for pattern, x in kinds.items() if re.search(pattern, words)), "ratio{}")
    if "method" not in rows[at]:
        return _of(IN_STRATUM + kind.format(""), **_SAS_LIMITS)
    return _of(kind.format("" if method == "mantelhaenszel" else f"_{method}"), **_SAS_LIMITS)


def _sas_common_difference(rows: Sequence[Row], at: int) -> Quantities:
    method = rows[at]["method"]
    suffix = "" if key(method) == "mantelhaenszel" else f"_{measure_named(method)}"
    errors = dict.fromkeys(("stderr", "se"), "standard_error")
    return _of(f"risk_difference{suffix}", **errors, **_SAS_LIMITS)


def _sas_risks(rows: Sequence[Row], at: int) -> Quantities:
    row = key(rows[at]["row"])
    measure = f"{IN_STRATUM}risk_{row.replace('row', 'row_')}"
    # An arm has two intervals there, and pygmh's default is the exact one.
    kind = "exact" if row != "difference" and "exactlowercl" in rows[at] else ""
    return _of(measure, risk="estimate", **{f"{kind}lowercl": "low", f"{kind}uppercl": "high"})


_R_METHODS = {
    "mantelhaenszelchisquaredtestwithcontinuitycorrection": ("mh_corrected", "odds_ratio"),
    "mantelhaenszelchisquaredtestwithoutcontinuitycorrection": ("mh", "odds_ratio"),
    "exactconditionaltestofindependencein2x2xktables": ("exact", "exact"),
    "cochranmantelhaenszeltest": ("general", "general"),
}


def _htest(rows: Sequence[Row], at: int) -> Quantities:
    method = rows[at]["method"]
    test, estimate = _R_METHODS.get(key(method), (method, method))
    return _of(test, statistic="statistic", parameter="df", pvalue="pvalue") | _of(
        estimate, estimate="estimate", conflow="low", confhigh="high", conflevel="confidence_level"
    )


def _vcdextra(rows: Sequence[Row], at: int) -> Quantities:
    measure = measure_named(rows[at][ROW_NAMES])
    return _of(measure, chisq="statistic", df="df", prob="pvalue")


def _difr(rows: Sequence[Row], at: int) -> Quantities:
    row = rows[at]
    quantities = _of("", alphamh="odds_ratio", deltamh="delta", varlambda="log_variance")
    # With other options, the same entries hold a z or an exact test, which pygmh does not give.
    if row.get("mhstat", "MHChisq") == "MHChisq" and row.get("exact", "").casefold() != "true":
        quantities |= _of("", mh="statistic", stat="statistic", pvalue="pvalue")
        if row.get("padjustmethod") in ("BH", "fdr"):
            quantities |= _of("", adjustedp="p_adjusted")
    return quantities


_FOR_TABLES = [
    Layout("SAS's CMH table", "SAS", "althypothesis", _sas_cmh, "statistic"),
    Layout("SAS's table of ratios", "SAS", "statistic|studytype value lowercl", _sas_ratios),
    Layout(
        "SAS's CommonPdiff",
        "SAS",
        "method value lowercl|stderr|se",
        _sas_common_difference,
        "column",
    ),
    Layout("SAS's table of risks", "SAS", "row risk", _sas_risks, "control"),
    Layout("SAS's named rows", "SAS", "name1 nvalue1|cvalue1", _sas_named_rows, "label1 cvalue1"),
    Layout("SAS's OUTPUT data set", "SAS", "|".join(_SAS_VARIABLES.keys() - {"n"}), _sas_output),
    Layout(
        "R's htest",
        "mantelhaen.test",
        "method statistic pvalue",
        _htest,
        "nullvalue dataname alternative",
    ),
    Layout("vcdExtra's table", "vcdExtra", f"{ROW_NAMES} chisq df prob", _vcdextra),
]
_DIFR = Layout(
    "difR's results",
    "difR",
    "mh|stat|alphamh|deltamh|varlambda",
    _difr,
    "mhstat exact padjustmethod",
)


def layout_of(names: Sequence[str], fields: Collection[str], is_dif: bool) -> Layout:
    """The peer's layout that has these columns, or else pygmh's own, whose `fields` are given.

    In any layout, a column such as `odds_ratio.low` is that measure's, whatever its row.
    """
    keys = set(map(key, names))
    own = {key(field): field for field in fields}

    def read_own(rows: Sequence[Row], at: int) -> Quantities:
        if is_dif:
            return _of("", **own)
        if not (measure := measure_named(rows[at].get("measure", ""))):
            return {}
        return _of(IN_STRATUM + measure if rows[at].get("stratum") else measure, **own)

    peers = [_DIFR] if is_dif else [] if "measure" in keys else _FOR_TABLES
    fitting = (x for x in peers if all(keys & {*names.split("|")} for names in x.needs.split()))
    layout = next(
        fitting, Layout("a table with pygmh's names", "", "", read_own, "label direction note")
    )
    parts = {key(name): name.partition(".") for name in names}
    fixed = {
        column: Quantity(measure, field)
        for column, (measure, _, field) in parts.items()
        if field in fields and measure != "conf"
    }
    if is_dif and layout.peer:
        fixed |= _of("", **{name: field for name, field in own.items() if name != "pvalue"})
    return layout._replace(read=lambda rows, at: fixed | layout.read(rows, at))
