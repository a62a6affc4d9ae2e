"""Checks of purification, matching, layouts, and the direction of each flag."""

import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from shutil import copy
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.bundled import DEMO, bundled
from pygmh.api import detect_dif
from pygmh.dif.input.long import long_responses
from pygmh.dif.result import DifResult
from pygmh.io.write import to_workbook
from pygmh.qualify.harness import (
    BINARY,
    BY_GROUP,
    ITEMS,
    Check,
    Checks,
    analysed,
    command,
    command_table,
    demo,
    found,
    holds,
    numeric,
    odds_ratio,
    same_results,
    says,
    verified,
)
from pygmh.qualify.survey import generated_sample
from pygmh.runs.execute import run_plan
from pygmh.runs.folder import write_run
from pygmh.survey.design import SamplingDesign
from pygmh.verify.verification import verify_run

_Scenario = tuple[str, pd.DataFrame, dict[str, Any]]


def _purifications(data: pd.DataFrame) -> Iterator[_Scenario]:
    for purification in ("median", "stepwise", "iterative", "two-stage"):
        yield f"{purification} purification", data, {"purification": purification}
    # So few people leave classes in doubt, where the thresholds and the intervals decide.
    rules = {"alpha": 0.1, "delta_thresholds": (0.8, 1.3), "effect_size_thresholds": (0.1, 0.2)}
    yield "a small sample, under a programme's own rules", data[:300], rules


def _matchings(data: pd.DataFrame) -> Iterator[_Scenario]:
    person, items = data["id"], data[ITEMS]
    chance = np.random.default_rng(0).random(items.shape)
    yield "scattered blanks, prorated", data.assign(**items.mask(chance < 0.04)), {}
    yield "a random part of a bank", data.assign(**items.mask(chance < 0.4)), {"missing": "bank"}
    booklets = data.assign(
        Q1=data["Q1"].mask(person % 2 == 0), Q17=data["Q17"].mask(person % 3 == 0, 9)
    )
    three_groups = booklets.assign(group=data["group"].mask(person % 5 == 0, "East"))
    yield "booklets and three groups", three_groups, {"missing_codes": [9]}
    coded = booklets.assign(Q2=data["Q2"].mask(person % 7 == 0, 8), form=person % 2)
    naep = {"omitted": [8], "not_reached": [9], "by": coded["form"], "preset": "naep"}
    yield "NAEP's procedure", coded, naep
    yield "field-test items", data, {"field_test": ["Q2", "Q9"], "thick": 40}
    scaled = data.assign(scale=np.sqrt(items.sum(axis=1) + person % 101 / 50))
    yield "the levels of an external score", scaled, {"match": scaled["scale"]}


def _recomputed(scenarios: Iterator[_Scenario]) -> Checks:
    for number, (case, data, options) in enumerate(scenarios):
        file, folder = f"data-{number}.csv", f"run-{number}"
        data.to_csv(file, index=False)
        write_run(analysed(data, **options), folder, data=file)
        yield from verified(case, folder, file)


def purification_checks() -> Checks:
    data = demo()
    settings = analysed(data).settings
    yield Check("the defaults", "purification", "median", settings.purification)
    yield Check("the defaults", "missing", "prorate", settings.missing)
    yield from _recomputed(_purifications(data))


def matching_checks() -> Checks:
    return _recomputed(_matchings(demo()))


def design_checks() -> Checks:
    data = generated_sample()
    design = SamplingDesign(data, weight="weight", psu="unit", design_strata="zone")
    return _recomputed(iter([("a purified survey", data, {"design": design})]))


def privacy_checks() -> Checks:
    data = demo()
    group = data["group"].mask(data.index < 19, "Tenfold").mask(data.index < 9, "Ninefold")
    rare = data["Q10"].where((group == "North") | (data.index > len(data) - 12))
    # A key whose text can occur in a file for no other reason.
    key = dict.fromkeys(ITEMS, "scored") | {"Q1": "quagga"}
    answers = data["Q1"].map({1: "quagga", 0: "zebra"})
    result = analysed(data.assign(group=group, Q1=answers, Q10=rare), key=key, field_test=["Q10"])
    write_run(result, "run")

    case, table = "a group of 9 people", result.table
    yield Check(case, "the groups analysed", "South Tenfold", " ".join(sorted({*table["focal"]})))
    left_out = result.left_out[result.left_out["reason"].str.contains("Ninefold")]
    yield numeric(case, "the people counted as left out", 9, left_out["people"].sum())
    row = table[(table["item"] == "Q10") & (table["focal"] == "South")]
    case, numbers = "an item that few of a group answered", ["statistic", "delta", "smd"]
    yield holds(case, "fewer than 10 answered", 0 < row["n_focal"].item() < 10)
    yield holds(case, "no number is shown", row[[*numbers, "mean_focal"]].isna().all(axis=None))
    showing = [file.name for file in Path("run").iterdir() if b"quagga" in file.read_bytes()]
    yield Check("a run with a key", "the files that show it", "none", " ".join(showing) or "none")
    yield from _subtraction_checks(data)


def _subtraction_checks(data: pd.DataFrame) -> Checks:
    """One person has no sex, and one in South outscores all of North."""
    items = data[BINARY]
    level = items.sum(axis=1).mask(data.index == (data["group"] == "South").idxmax(), 9)
    wrong = np.where(data.index % 400 < 2, "D", np.where(data.index % 3, "B", "C"))
    answers = pd.DataFrame(np.where(items, "A", wrong[:, np.newaxis]), columns=BINARY)
    sex = pd.Series(np.where(data.index % 2, "girls", "boys")).mask(data.index == 0)
    answers.assign(group=data["group"], sex=sex, level=level).to_csv("data.csv", index=False)
    form = f'file = "data.csv", items = "Q*", key = "{"A" * len(BINARY)}", match = "level"'
    plan = f"forms = [{{ {form}, match_codes = 'none' }}]\ncomparisons = ["
    by_group, by_sex = (
        f'{{ group = "{x}", reference = "{y}" }},' for x, y in (("group", "North"), ("sex", "boys"))
    )
    Path("two.toml").write_text(f"{plan}{by_group}{by_sex}]", encoding="utf-8")
    means = run_plan("two.toml", "two").results[["mean_reference", "mean_focal"]]
    case = "two comparisons that differ by one person"
    yield numeric(case, "the means that are withheld", len(BINARY), means.isna().to_numpy().sum())

    Path("options.toml").write_text(f"distractors = true\n{plan}{by_group}]", encoding="utf-8")
    run = run_plan("options.toml", "options")
    is_shown = run.distractors.query("is_key")["n_focal"].notna().to_numpy()
    both = is_shown & run.results["mean_focal"].notna()
    yield holds(
        "one unmatched person", "no item has both the key's count and the mean", ~both.any()
    )
    hidden = run.distractors["n_focal"].isna().groupby(run.distractors["item"]).sum()
    yield holds("a rare option", "its count is never withheld alone", set(hidden) - {0} == {2})


_BOOKLETS = 13
"""With 8 items each, so few cells are filled that the responses are held as a list."""
_PEOPLE_IN_A_FILE = 200


def _layouts(data: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, Any]]:
    """Each layout's name, its scores as a plain frame, and what `detect_dif` is given."""
    import pyarrow

    def long(scores: pd.DataFrame) -> Any:
        rows = scores.melt(ignore_index=False).dropna().reset_index()
        return long_responses(rows.sort_values("index"), "index", "variable", "value")

    dense = data[BINARY]
    yield "a data frame", dense, dense
    yield "an array of bytes", dense, np.ascontiguousarray(dense, np.int8)
    yield "an Arrow table", dense, pyarrow.table(dense)
    yield "long data", dense, long(dense)
    many = dense.iloc[np.arange(40 * len(dense)) % len(dense)].reset_index(drop=True)
    yield f"{len(many):,} people", many, many
    booklets = [dense[n::_BOOKLETS].add_prefix(f"B{n}") for n in range(_BOOKLETS)]
    pool = pd.concat(booklets).sort_index()
    yield "a sparse pool in a data frame", pool, pool
    yield "a sparse pool in long data", pool, long(pool)


def layout_checks() -> Checks:
    """Each item is matched by hand on the final anchors plus itself, among those who had it."""
    data = demo()
    for case, frame, given in _layouts(data):
        group = np.resize(data["group"].to_numpy(object), len(frame))
        table = detect_dif(given, group, reference="North", purification="two-stage").table
        scores, anchors = frame.to_numpy(float), table["anchor"].to_numpy()
        on_anchors = np.nansum(scores[:, anchors], axis=1)
        for item in {0, *np.flatnonzero(~anchors)[-3:], len(anchors) - 2}:
            own = 0 if anchors[item] else np.nan_to_num(scores[:, item])
            expected = odds_ratio(scores[:, item], group == "South", on_anchors + own)
            name = f"{frame.columns[item]}: odds_ratio"
            yield numeric(case, name, expected, table["odds_ratio"][item])


def _files(data: pd.DataFrame) -> dict[str, Callable[[str], object]]:
    """How to write each file. Its name is followed by the options that it needs."""
    import pyreadstat

    def text(content: str, encoding: str = "utf-8") -> Callable[[str], object]:
        return lambda name: Path(name).write_text(content, encoding, newline="")

    def plain(frame: pd.DataFrame, **options: Any) -> Callable[[str], object]:
        return lambda name: frame.to_csv(name, index=False, **options)

    def by_others(name: str) -> object:
        return copy(bundled("validation") / "reference" / name, name)

    items, csv = data.filter(like="Q"), data.to_csv(index=False, lineterminator="\n")
    strings = items.astype(str).agg("".join, axis=1)
    labelled = data.fillna("")
    coded = data.assign(group=data["group"].map({"North": 2, "South": 1}))
    labels = {"group": {2: "North", 1: "South"}}
    header, body = csv.split("\n", 1)
    wordings = ",".join(f"Wording of {name}" for name in data)
    means = ",".join(["Average", "", *items.mean().astype(str)])
    return {
        "decimal-commas.csv": plain(data.astype(dict.fromkeys(items, float)), sep=";", decimal=","),
        "tabs-in-utf-16.txt": plain(data, sep="\t", encoding="utf-16"),
        "title-and-NA.csv": text("Résumé\n\n" + data.to_csv(na_rep="NA"), "cp1252"),
        "shift-jis.csv --encoding cp932 --labels 北=North,南=South": text(
            csv.replace("North", "北").replace("South", "南"), "cp932"
        ),
        "wordings-and-means.csv": text(f"{header}\n{wordings}\n{body}{means}\n"),
        "long.csv --long id,variable,value": plain(data.melt(["id", "group"])),
        "waves.csv --where wave=1": plain(
            pd.concat([data.assign(wave=2, Q1=99), data.assign(wave=1)])
        ),
        f"mplus.dat --names {header}": plain(data, sep=" ", header=False, na_rep="."),
        "strings.csv --split Q": plain(data[["group"]].assign(Q=strings)),
        "fixed-width.dat --fields group:1-5,Q:7-26 --split Q": text(
            "".join(labelled["group"].str.ljust(6) + strings + "\n")
        ),
        "packed.csv.gz": plain(data),
        "packed.csv.zip": plain(data),
        "excel.xlsx": lambda name: Path(name).write_bytes(to_workbook({"Data": data})),
        "arrow.parquet": data.to_parquet,
        "parquet-folder": lambda name: data.to_parquet(name, partition_cols=["Q1"]),
        "value-labels.sav": lambda x: pyreadstat.write_sav(coded, x, variable_value_labels=labels),
        "portable.por": lambda name: pyreadstat.write_por(labelled.rename(columns=str.upper), name),
        "stata.dta": lambda name: pyreadstat.write_dta(labelled, name),
        "transport.xpt": lambda name: pyreadstat.write_xport(labelled, name),
        "demo_first_200.sas7bdat": by_others,
        "demo_first_200.rds": by_others,
        "demo_first_200.RData": by_others,
    }


def file_checks() -> Checks:
    data = pd.read_csv(DEMO, nrows=_PEOPLE_IN_A_FILE)
    expected = analysed(data).table
    options = f"--items {','.join(expected['item'])} {BY_GROUP}"
    for arguments, write in _files(data).items():
        name = arguments.split()[0]
        write(name)
        yield from same_results(name, expected, command_table(f"dif {arguments} {options}"))
    piped = command_table(f"dif - {options}", data.to_csv(index=False).encode())
    yield from same_results("standard input", expected, piped)


# How the demo's responses were made.
_HARDER_FOR = {"South": "Q18 Q4 Q9", "North": "Q13"}


def _from_each_side(data: pd.DataFrame) -> Iterator[tuple[str, DifResult, str, str]]:
    for reference, focal in (("North", "South"), ("South", "North")):
        case = f"the demo, with {reference} as the reference"
        yield case, analysed(data, reference=reference), reference, focal


def _flagged(case: str, where: str, text: str) -> Checks:
    for group, items in _HARDER_FOR.items():
        named = found(r"Q\d+", found(rf"Flagged against {group}: ([^.]*)\.", text)).split()
        yield Check(case, f"{where}: flagged against {group}", items, " ".join(sorted(named)))


def sentence_checks() -> Checks:
    shown = command("demo")
    yield from _flagged("pygmh demo", "the terminal", shown)
    gap = found(r"South scored [\d.]+ SD (\w+) North", shown)
    yield Check("pygmh demo", "the terminal: South's scores against North's", "below", gap)
    yield says("pygmh demo", "the terminal's legend", "A minus is against the focal group", shown)
    row = analysed(pd.read_csv(DEMO)).table.set_index("item").loc["Q4"]
    line = "Q4 {dif_class} {delta:.2f} {delta_se:.2f} {smd:.3f} {effect_size:.3f}".format_map(row)
    yield says("pygmh demo", "the terminal's row for Q4", line, shown)

    for case, result, reference, focal in _from_each_side(pd.read_csv(DEMO)):
        yield from _flagged(case, "the summary", result.summary())
        yield from _flagged(case, "a notebook", result._repr_html_())
        write_run(result, reference)
        page = Path(reference, "report.html").read_text(encoding="utf-8")
        for words in (f"Left of zero disadvantages {focal}", f"A minus disadvantages {focal}"):
            yield says(case, "the report's legend", words, page)
        rows = result.table.set_index("item")
        for group, items in _HARDER_FOR.items():
            named = found(rf"(Q\d+): \w+ DIF \([^)]*\), disadvantages {group}", page).split()
            yield Check(case, f"the report: disadvantages {group}", items, " ".join(sorted(named)))
            flags, sign = rows.loc[items.split()], -1 if group == focal else 1
            yield holds(
                case,
                f"the class, delta and SMD of {items} are {'negative' if sign < 0 else 'positive'}",
                flags["dif_class"].str.endswith("-" if sign < 0 else "+").all()
                and (np.sign(flags[["delta", "smd"]]) == sign).all(axis=None),
            )
        about_q4 = found(r"Q4: \w+ DIF(.*?% of \w+.*?% of \w+)", page)
        south, north = (found(rf"(\d+)% of {group}", about_q4) for group in _HARDER_FOR)
        yield holds(case, "the report: fewer of South got Q4 right", int(south) < int(north))
    yield from _crossing_checks()
    yield from _forged_page_checks(Path("North"))


def _crossing_checks() -> Checks:
    """An item that is flat for South is easier for its low scorers, and harder for its high."""
    rng, group = np.random.default_rng(0), np.repeat(["North", "South"], 1500)
    slopes = np.where((group == "South")[:, np.newaxis] & (np.arange(20) == 0), 0.3, 1.6)
    latent = slopes * rng.normal(size=(3000, 1)) + rng.logistic(size=(3000, 20))
    result = detect_dif(pd.DataFrame(latent > 0, dtype=int), group, reference="North")
    write_run(result, "crossing")
    page = Path("crossing", "report.html").read_text(encoding="utf-8")
    case, words = "an item that is flat for South", "easier for South among low scorers, and harder"
    for name, shown in {"the summary": result.summary(), "the report": page}.items():
        yield says(case, f"{name}: its direction", words, shown)
        yield says(case, f"{name}: it is not negligible", "1 with a pattern, 19 negligible", shown)


def _forged_page_checks(folder: Path) -> Checks:
    page, record = folder / "report.html", folder / "record.json"
    honest, forged = page.read_bytes(), b"No item is flagged."
    page.write_bytes(forged)
    old, new = (hashlib.sha256(content).hexdigest().encode() for content in (honest, forged))
    record.write_bytes(record.read_bytes().replace(old, new))
    case, problems = "a false page with a fresh hash", " ".join(verify_run(folder).problems)
    yield says(case, "verify", "report.html is not the page that the results give", problems)


def doubt_checks() -> Checks:
    data, case = demo(), "too few people for a class"
    result = analysed(data[:80])
    yield says(case, "the summary", "No item could be classed", result.summary())
    yield holds(case, "it does not say that no item is flagged", "is flagged" not in str(result))
    yield says(case, "the column of cautions", "too small", result.table["caution"][0])

    few, case = data[:150], "just enough people, of whom one has no equal"
    smaller = few["group"].value_counts().index[-1]
    score = few[BINARY].sum(axis=1).mask(few.index == (few["group"] == smaller).idxmax(), 9)
    options = {"match": score, "min_group_size": int((few["group"] == smaller).sum())}
    yield says(case, "the note", "thick=3", analysed(few, **options).table["note"][0])
    yield holds(
        case, "thick gives a class", analysed(few, **options, thick=3).table["dif_class"][0]
    )

    result, case = analysed(data[:200]), "too few people to rule out large DIF"
    table = result.table[result.table["dif_class"] == "A"]
    unsure = table["item"][table["delta"].abs() + 1.96 * table["delta_se"] >= 1.5]
    named = found(r"Q\d+", found(r"Inconclusive [^:]*: ([^.]*)\.", result.summary())).split()
    expected, obtained = " ".join(unsure), " ".join(item for item in named if item in BINARY)
    yield Check(
        case, "the right-or-wrong items that are inconclusive", expected or "some", obtained
    )


def _lines(figure: Any) -> dict[str, Any]:
    """Each line's heights, under the name that the legend gives to its colour."""
    legend = figure.legends[0]
    colours = [line.get_color() for line in legend.get_lines()]
    names = dict(zip(colours, (text.get_text() for text in legend.get_texts()), strict=True))
    return {names[line.get_color()]: line for line in figure.axes[0].lines}


def plot_checks() -> Checks:
    from pygmh.report.dif.plots import plot_effects, plot_item, plot_score_distributions

    data = pd.read_csv(DEMO)
    for case, result, _, focal in _from_each_side(data):
        figure: Any = plot_effects(result)
        axes, title = figure.axes[0], figure.get_suptitle()
        yield says(case, "plot_effects: the title", f"Left of zero disadvantages {focal}", title)
        names = {
            y: x.get_text() for y, x in zip(axes.get_yticks(), axes.get_yticklabels(), strict=True)
        }
        points = [line for line in axes.lines if line.get_linestyle() == "None"]
        drawn = {names[y]: x for line in points for x, y in line.get_xydata()}
        for item, delta in result.table.set_index("item")["delta"][["Q4", "Q13"]].items():
            yield numeric(case, f"plot_effects: the point of {item}", delta, drawn[item])

        for item, group in (("Q4", "South"), ("Q13", "North")):
            lines = _lines(plot_item(result, item))
            grid = lines["South"].get_xdata()
            means = {name: np.interp(grid, *x.get_data()).mean() for name, x in lines.items()}
            lower = min(means, key=means.__getitem__)
            yield Check(case, f"plot_item: the lower line of {item}", group, lower)

        anchors = result.table["item"][result.table["anchor"]]
        for group, line in _lines(plot_score_distributions(result)).items():
            scores = data.loc[data["group"] == group, anchors].sum(axis=1)
            x, share = line.get_data()
            name = f"plot_score_distributions: {group}'s"
            yield numeric(case, f"{name} mean score", scores.mean(), x @ share)
            yield holds(case, f"{name} points have 10 people", share.min() * len(scores) > 9.99)
    yield from _plot_floor_checks(data)


def _plot_floor_checks(data: pd.DataFrame) -> Checks:
    """So few people would be plotted in fours and fives, were it not for the floor."""
    from pygmh.report.dif.plots import plot_item

    for people, points in ((9, 0), (19, 1)):
        is_kept = (data["group"] == "North") | ((data["group"] == "South").cumsum() <= people)
        result = analysed(data.assign(Q4=data["Q4"].where(is_kept)), field_test=["Q4"])
        drawn = len(_lines(plot_item(result, "Q4"))["South"].get_xdata())
        yield numeric(
            f"an item that {people} of a group answered", "plot_item: points", points, drawn
        )
