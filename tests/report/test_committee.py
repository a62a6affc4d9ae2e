"""What a committee is told: open flags, inconclusive items, pooled flags, notes and gaps."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import pygmh
from tests.support.paths import FIXTURES

FROZEN = FIXTURES / "format_2"
BY_GROUP = ["--items", "Q*", "--group", "group", "--reference", "R"]
pytestmark = pytest.mark.usefixtures("empty_folder")


def sitting(seed, focal, shift=0.0, reference=2000, items=12, impact=0.0):
    """Rasch items, of which Q1 is harder for F by `shift` logits."""
    rng = np.random.default_rng(seed)
    is_focal = np.arange(reference + focal) >= reference
    logits = rng.normal(-impact * is_focal)[:, np.newaxis] - np.linspace(0, 0.5, items)
    logits[is_focal, 0] -= shift
    scores = (rng.logistic(size=logits.shape) < logits) * 1
    names = [f"Q{number}" for number in range(1, items + 1)]
    return pd.DataFrame(scores, columns=names).assign(group=np.where(is_focal, "F", "R"))


def analysed(cli, name, data, *options):
    data.to_csv(f"{name}.csv", index=False)
    shown = cli("dif", f"{name}.csv", *BY_GROUP, "--out", name, *options).stdout
    return pd.read_csv(f"{name}/results.csv").set_index("item"), " ".join(shown.split())


def page_of(run):
    return BeautifulSoup(Path(run, "report.html").read_text("utf-8"), "html.parser")


def table_in(run, name):
    table = page_of(run).find("table", attrs={"aria-label": name})
    rows = [[cell.get_text().strip() for cell in row("td")] for row in table.tbody("tr")]
    return pd.DataFrame(
        rows, columns=[x.get_text().strip() for x in table("tr")[-len(rows) - 1]("th")]
    )


SITTINGS = {
    "inconclusive": lambda: sitting(3, 60, 0.3),
    "unclassed": lambda: sitting(2, 30),
    "absent": lambda: sitting(2, 1000).drop(columns="Q1"),
}


@pytest.mark.parametrize(
    "between", [["inconclusive"], ["absent"], ["absent", "unclassed", "absent", "inconclusive"]]
)
def test_a_flag_stays_open_until_a_conclusive_result(cli, between):
    first, _ = analysed(cli, "run0", sitting(1, 1000, 1))
    assert first["dif_class"]["Q1"] == "C-"
    for number, kind in enumerate(between, start=1):
        earlier = f"run{number - 1}"
        rows, shown = analysed(cli, f"run{number}", SITTINGS[kind](), "--previous", earlier)
        if kind == "absent":
            assert "Other flags that stay open: Q1." in shown
        else:
            assert rows["inconclusive"]["Q1"] == (kind == "inconclusive")
            assert rows.loc["Q1", ["previous_class", "flag_history"]].tolist() == ["C-", "open"]
            assert f"cannot clear: Q1 ({'A?' if kind == 'inconclusive' else 'no class'})" in shown
        inputs = [Path(earlier, "results.csv")]
        inputs += [Path(earlier, "followup.json")] * (
            number > 1 and between[number - 2] == "absent"
        )
        verdict = pygmh.verify_run(f"run{number}", data=inputs)
        assert verdict.problems == []
        assert "the previous run's classes and deltas" in repr(verdict)
    for shift, history in ((1, "repeated"), (-1, "reversed"), (0, "cleared")):
        rows, _ = analysed(cli, history, sitting(5, 1000, shift), "--previous", f"run{number}")
        assert rows["flag_history"]["Q1"] == history
        assert rows["previous_delta"]["Q1"] == first["delta"]["Q1"]
    rows, _ = analysed(cli, "later", sitting(6, 1000, 1), "--previous", "cleared")
    assert rows["flag_history"]["Q1"] == "new"


def planned(name, forms, top):
    for form, data in forms.items():
        data.to_csv(f"{name}{form}.csv", index=False)
    listed = ", ".join(f'{{ name = "{x}", file = "{name}{x}.csv", items = "Q*" }}' for x in forms)
    comparisons = 'comparisons = [{ group = "group", reference = "R" }]'
    Path("plan.toml").write_text(f"{top}\nforms = [{listed}]\n{comparisons}")
    run = pygmh.run_plan("plan.toml", name)
    assert pygmh.verify_run(name).problems == []
    return (run.pooled if len(run.pooled) else run.results).query("item == 'Q1'")


@pytest.mark.parametrize("pool", ["true", "false"])
@pytest.mark.parametrize("second", [SITTINGS["inconclusive"], lambda: sitting(7, 1000)])
def test_another_forms_result_does_not_lose_a_flag(pool, second):
    planned("one", {"A": sitting(1, 1000, 1), "B": SITTINGS["inconclusive"]()}, f"pool = {pool}")
    history = planned("two", {"B": second()}, 'previous = "one"')["flag_history"].item()
    # A conclusive A on one form clears another form's flag, but not a pooled one.
    is_cleared = pool == "false" and second is not SITTINGS["inconclusive"]
    assert history == ("cleared" if is_cleared else "open")
    last = planned("three", {"B": sitting(5, 1000, 1)}, 'previous = "two"')
    assert last["flag_history"].item() == ("new" if is_cleared else "repeated")


def test_a_flag_that_version_2_cleared_without_cause_is_open_again():
    folder = Path(shutil.copytree(FROZEN, "frozen"))
    plan = (folder / "plan.toml").read_text().replace('"weighted"', '"run"')
    (folder / "plan.toml").write_text(plan)
    then = pd.read_csv(folder / "run/results.csv")
    was_cleared = (then["flag_history"] == "cleared") & then["inconclusive"]
    now = pygmh.run_plan(folder / "plan.toml", "next").results
    assert was_cleared.any()
    assert (now["flag_history"][was_cleared] == "open").all()
    assert (
        now["previous_class"][was_cleared].tolist() == then["previous_class"][was_cleared].tolist()
    )


def test_every_class_that_is_shown_has_its_question_mark(cli):
    Path("facts.csv").write_text("item,strand\nQ1,x\nQ2,x\nQ3,x\n")
    then, _ = analysed(cli, "then", SITTINGS["inconclusive"](), "--item-info", "facts.csv")
    unsure = then["inconclusive"]
    assert unsure["Q1"]
    assert pd.read_csv("then/summary.csv")["inconclusive"].item() == unsure.sum()
    assert pd.read_csv("then/flags_by_fact.csv")["inconclusive"].item() == unsure[:3].sum()
    counted = table_in("then", "Items by class")["Of the A, inconclusive (A?)"]
    assert counted.item() == str(unsure.sum())
    now, _ = analysed(cli, "now", sitting(5, 1000, 1), "--previous", "then")
    assert now["previous_inconclusive"].tolist() == unsure.tolist()
    assert table_in("now", "Flags since the earlier run")["Last class"].tolist() == ["A?"]
    assert "The flag is new (last time: A?)" in page_of("now").get_text()


def test_a_pooled_report_reviews_the_pooled_flags():
    forms = [sitting(seed, 40, 1.2) for seed in range(4)] + [sitting(9, 200)]
    forms[4]["Q2"] = forms[4]["Q2"].mask((forms[4]["group"] == "F") & (forms[4].index % 2 == 0), 0)
    forms.append(sitting(10, 6000, reference=6000).drop(columns="Q1"))
    forms[4] = forms[4].drop(columns="Q1")
    for number, form in enumerate(forms):
        form.to_csv(f"{number}.csv", index=False)
    listed = ", ".join(f'{{ file = "{n}.csv", items = "Q*" }}' for n in range(len(forms)))
    Path("plan.toml").write_text(
        f'pool = true\nforms = [{listed}]\ncomparisons = [{{ group = "group", reference = "R" }}]'
    )
    run = pygmh.run_plan("plan.toml", "run")
    on_forms = set(run.results["item"][run.results["dif_class"].str.match("B|C")])
    assert on_forms & {"Q1", "Q2"} == {"Q2"}
    assert table_in("run", "Items to review")["Item"].tolist() == ["Q1"]
    assert [card.h4.get_text()[:3] for card in page_of("run").select(".card[id]")] == ["Q1:"]
    items = table_in("run", "All items of All forms, group: F compared with R")
    assert items["Item"][items["Class"].str.match("B|C")].tolist() == ["Q1"]
    theirs, ours = run.pooled.set_index("item").loc["Q1", ["mean_focal", "smd"]]
    assert f"{theirs:.0%} of group = F scored 1, against {theirs - ours:.0%}" in page_of("run").text
    pooled = run.summary.set_index("form").loc["(pooled)"]
    assert pooled[["items", "A", "C-"]].tolist() == [12, 11, 1]
    assert pygmh.verify_run("run").problems == []


def test_the_note_names_thick_where_following_it_gives_a_class():
    data = sitting(1, 55, reference=70, items=100)

    def table(**options):
        return pygmh.detect_dif(
            data.filter(like="Q"), data["group"], reference="R", **options
        ).table

    assert (table()["dif_class"] == "").all()
    assert table()["note"].str.contains("thick=3").all()
    assert (table(thick=3)["dif_class"] != "").all()
    # Thick matching cannot join people on different forms, nor make up for too few.
    forms = np.where((data["group"] == "F") & (data.index % 4 == 0), "b", "a")
    for rows in (table(by=forms), table(min_group_size=60)):
        assert not rows["note"].str.contains("thick").any()


def multistage(routing, module, seed=1):
    """F is 1 SD below R. Those who score above the median on the first stage get hard items."""
    rng = np.random.default_rng(seed)
    is_focal = np.arange(4000) % 2 == 1
    b = np.repeat([0, -1, 1], [routing, module, module])
    logits = 1.7 * (rng.normal(0.5 - is_focal)[:, np.newaxis] - b)
    scores = (rng.logistic(size=logits.shape) < logits) * 1.0
    is_able = scores[:, :routing].mean(axis=1) > 0.5
    scores[np.ix_(is_able, b < 0)] = scores[np.ix_(~is_able, b > 0)] = np.nan
    return pd.DataFrame(scores).add_prefix("Q").assign(group=np.where(is_focal, "F", "R"))


@pytest.mark.parametrize("stages", [(10, 15), (30, 4)])
def test_a_multistage_test_has_no_gap(cli, stages):
    _, shown = analysed(cli, "run", multistage(*stages))
    assert pd.read_csv("run/gaps.csv")["gap"].isna().all()
    assert "sums may not be comparable" in shown
    assert "is not DIF" not in page_of("run").get_text()
    assert pygmh.verify_run("run", data="run.csv").problems == []


@pytest.mark.parametrize(("options", "has_gap"), [("--missing bank", True), ("--by path", False)])
def test_the_user_declares_whether_sums_are_comparable(cli, options, has_gap):
    data = sitting(1, 1000, items=30, impact=1)
    if has_gap:
        items = data.filter(like="Q")
        data[items.columns] = items.mask(np.random.default_rng(0).random(items.shape) < 0.5)
    analysed(cli, "run", data.assign(path=data.index % 2), *options.split())
    assert pd.read_csv("run/gaps.csv")["gap"].notna().item() == has_gap
    assert pygmh.verify_run("run", data="run.csv").problems == []


def test_rows_that_are_set_aside_are_in_the_results_own_account(cli):
    data = sitting(1, 100, reference=100)
    with_sums = pd.concat(
        [data, data[2:].filter(like="Q").sum().to_frame().T.assign(group="Total")]
    )
    _, shown = analysed(cli, "run", with_sums, "--drop-lines", "2-3")
    for words in ("2 rows of the file, as lines dropped", "1 row of the file, as totals"):
        assert words in shown
        assert words in page_of("run").get_text()
    as_json = cli("dif", "run.csv", *BY_GROUP, "--drop-lines", "2-3", "--format", "json").stdout
    account = json.loads(as_json)["left_out"]
    assert sorted(row["people"] for row in account) == [1, 2]
    assert pygmh.verify_run("run", data="run.csv").problems == []


@pytest.mark.parametrize("name", ["form", "scale"])
def test_a_fact_is_never_taken_for_the_form_or_the_scale(cli, name):
    sitting(1, 100).to_csv("data.csv", index=False)
    Path("facts.csv").write_text(f"item,{name}\nQ1,x\n")
    options = ["--item-info", "facts.csv", "--out", "run"]
    assert "Rename it" in cli("dif", "data.csv", *BY_GROUP, *options, status=2).stderr
