import io
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pygmh
from pygmh.verify.second.table.stored import _starts_with_a_denial

RESPONDERS = {"placebo": 5, "low": 8, "high": 14}
COMMAND = "table trial.csv --rows arm --columns flag --strata site".split()


@pytest.fixture
def trial():
    """Twenty subjects an arm. Nobody responds in week 4, and a blank flag means no."""
    return pd.DataFrame(
        {
            "id": f"{arm}{k}",
            "arm": arm,
            "site": "AB"[k % 2],
            "age": 50 + k,
            "week": week,
            "cured": int(week == 12 and k < responders),
            "flag": "Y" if week == 12 and k < responders else None,
            "grade": ["CR", "PR", "SD", "PD"][(k * 4) // (responders + 20)],
        }
        for week in (4, 12)
        for arm, responders in RESPONDERS.items()
        for k in range(20)
    )


@pytest.fixture
def two_arms(trial):
    return trial[(trial["week"] == 12) & (trial["arm"] != "low")]


def rows_of(summary):
    return summary.to_frame().set_index("measure")


@pytest.mark.parametrize(
    "arms",
    [{"control": "high"}, {"treatment": "placebo"}, {"treatment": "placebo", "control": "high"}],
)
def test_the_control_is_the_denominator(two_arms, arms):
    table = pygmh.stratified_table(two_arms, "arm", "cured", event=1, **arms)
    assert pygmh.common_risk_ratio(table).estimate == pytest.approx(5 / 14)


@pytest.mark.parametrize(
    "labels",
    [
        (0, 1),
        (False, True),
        ("No", "Yes"),
        ("N", "Y"),
        ("non-responder", "responder"),
        ("N", "Yes"),
        ("0: No", "1: Yes"),
        ("1 = no", "2 = yes"),
        ("0 - alive", "1 - dead"),
        ("No", "Yes, cured"),
        ("No response", "Partial or better"),
        ("neg", "pos"),
        ("none", "some"),
    ],
)
def test_ratios_wait_for_the_event_where_its_absence_sorts_first(two_arms, labels):
    data = two_arms.assign(cured=two_arms["cured"].map(dict(enumerate(labels))))
    for table in (
        pygmh.stratified_table(data, "arm", "cured"),
        pd.crosstab(data["arm"], data["cured"]),
    ):
        summary = pygmh.summarize_table(table, exact=True)
        rows = rows_of(summary)
        assert rows[["estimate", "low"]].isna().all(axis=None)
        assert summary.by_stratum["estimate"].isna().all()
        assert rows.loc["mh", "statistic"] == pytest.approx(39 * 180**2 / (20 * 20 * 19 * 21))
        advised = "True" if labels[1] is True else labels[1]
        assert f"`event={advised!r}`" in pygmh.common_odds_ratio(table).reason
        assert "The odds of" not in repr(summary)
        assert pygmh.common_risk_ratio(table, event=labels[1]).estimate == pytest.approx(14 / 5)
        assert pygmh.common_risk_ratio(table, event=labels[0]).estimate == pytest.approx(6 / 15)
        with pytest.raises(pygmh.InputError, match="one-sided"):
            pygmh.mh_test(table, alternative="less")
        one_sided = pygmh.mh_test(table, exact=True, alternative="greater", event=labels[1])
        assert one_sided.pvalue == pytest.approx(stats.hypergeom.sf(13, 40, 19, 20))
    assert _starts_with_a_denial(list(map(str, labels)), version=3)


@pytest.mark.parametrize(
    "labels",
    [("F", "M"), ("N", "S"), (0, 1.5), (1, 2), ("Cured", "Not cured"), ("normal", "raised")],
)
def test_other_pairs_of_levels_need_no_event(two_arms, labels):
    data = two_arms.assign(cured=two_arms["cured"].map(dict(enumerate(labels))))
    table = pygmh.stratified_table(data, "arm", "cured")
    assert pygmh.common_risk_ratio(table).estimate == pytest.approx(6 / 15)
    assert not _starts_with_a_denial(list(map(str, labels)), version=3)


def test_an_event_of_several_levels(two_arms):
    table = pygmh.stratified_table(two_arms, "arm", "grade", event=["CR", "PR"])
    assert table.counts[:, :, 0].tolist() == [[17, 3], [13, 7]]
    assert table.columns.levels[0] == "CR or PR"


def test_each_arm_is_analysed_as_if_the_data_held_only_it_and_the_control(trial):
    data = trial[trial["week"] == 12]
    options = {"control": "placebo", "column_order": ["PD", "SD", "PR", "CR"]}
    scores = {"column_scores": "modridit"}
    table = pygmh.stratified_table(data, "arm", "grade", "site", **options)
    together = pygmh.summarize_table(table, **scores).to_frame()
    for arm, other in (("low", "high"), ("high", "low")):
        pair = pygmh.stratified_table(data[data["arm"] != other], "arm", "grade", "site", **options)
        pd.testing.assert_frame_equal(
            together[together["treatment"] == arm].reset_index(drop=True),
            pygmh.summarize_table(pair, **scores).to_frame(),
        )


def test_the_efficacy_table_from_the_command(cli, trial):
    trial.to_csv("trial.csv", index=False)
    options = "--control placebo --event Y --blank-is-no --by week --id id --where age>=51".split()
    printed = " ".join(cli(*COMMAND, *options).stdout.split())
    assert "high 13/19 (68.4%) 4/19 (21.1%)" in printed
    assert "Cochran-Mantel-Haenszel test" in printed
    assert "Miettinen-Nurminen" in printed
    rows = pd.read_csv(io.StringIO(cli(*COMMAND, *options, "--format", "csv").stdout))
    rows = rows.set_index(["by", "treatment", "measure"]).sort_index()
    assert rows.loc[("week = 4", "low", "mh"), "note"] == "no events: nobody has flag = Y"
    assert rows.loc[("week = 12", "low", "risk_row_1"), ["events", "n"]].tolist() == [7, 19]
    ratio = rows.loc[("week = 12", "high", "odds_ratio")]
    assert ratio["n"] == 38
    assert math.log(ratio["high"] / ratio["estimate"]) == pytest.approx(
        1.959964 * ratio["standard_error"]
    )


@pytest.mark.parametrize(
    ("where", "people"),
    [({"week": 12, "arm": ["low", "high"]}, 40), ("flag=", 93), (["flag!=Y", "age<52"], 6)],
)
def test_a_row_filter(trial, where, people):
    assert pygmh.stratified_table(trial, "arm", "grade", where=where).counts.sum() == people


def test_only_the_people_who_carry_information_are_said_to():
    summary = pygmh.summarize_table([[[12, 8], [6, 14]], [[20, 20], [0, 0]], [[0, 20], [0, 20]]])
    assert "120 people in 3 strata" not in repr(summary)
    assert "rest on 40 people in 1 stratum" in repr(summary)
    assert rows_of(summary).loc[["mh", "risk_difference"], "n_used"].tolist() == [40, 80]


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ([[0, 9], [0, 7]], "no events: nobody has column 1"),
        ([[[3, 4], [0, 0]], [[0, 0], [2, 5]]], "no stratum has people at two levels of row"),
        ([[[3, 0], [4, 0]], [[0, 2], [0, 5]]], "column does not vary in any stratum in which row"),
    ],
)
def test_the_reason_for_no_result_is_the_true_one(table, reason):
    for function in (pygmh.gmh_test, pygmh.mh_test, pygmh.common_odds_ratio, pygmh.zelen_test):
        assert function(table).reason.startswith(reason)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--id id", "60 subjects would be counted more than once"),
        ("--treatment low", "with, in --control"),
        ("--treatment low --control low", "Name two levels"),
        ("--event yes", "Did you mean"),
        ("--blank-is-no", "needs --event"),
        ("--where week=8", "does not occur"),
        ("--where week", "cannot be read"),
        ("--where site>1", "must be numbers"),
        ("--hypothesis row_means", "add --explain"),
        ("--explain --by week", "shows one table"),
        ("--seed 1", "only with --resamples"),
        ("--alternative less", "only with --margin"),
        ("--event Y --zero-correction 0.5", "Name the control"),
        ("--control low --margin 0", "Name the event"),
        ("--confidence-level 0.9", "no interval"),
        ("--fractional-counts", "only to a column of counts"),
        ("--title Primary", "needs --out"),
        ("--sampling-weight age --resamples 9", "sampling design"),
    ],
)
def test_an_option_is_honoured_or_refused(cli, trial, options, words):
    trial.to_csv("trial.csv", index=False)
    assert words in cli(*COMMAND, *options.split(), status=2).stderr


def test_a_second_spelling_of_yes_is_not_counted_as_no(trial):
    trial["flag"] = np.where(trial["week"] == 4, "1", trial["flag"].fillna("N"))
    with pytest.raises(pygmh.InputError, match="name both"):
        pygmh.stratified_tables(trial, "arm", "flag", by="week", event="Y")


def test_fractional_counts_are_refused_until_the_user_says_what_they_are(two_arms):
    data = two_arms.assign(w=1.5)
    with pytest.raises(pygmh.InputError, match=r"sampling_weight.*fractional_counts"):
        pygmh.stratified_table(data, "arm", "cured", weight="w")
    counted = pygmh.stratified_table(data, "arm", "cured", weight="w", fractional_counts=True)
    sampled = pygmh.stratified_table(data, "arm", "cured", sampling_weight="w")
    assert (counted.people.sum(), sampled.people.sum()) == (60, 40)


def test_value_labels_name_the_levels_and_their_codes_stay_the_scores(cli, trial):
    import pyreadstat

    data = trial[trial["week"] == 12]
    coded = data[["cured"]].assign(dose=data["arm"].map({"placebo": 0, "low": 1, "high": 10}))
    labels = {"dose": {0: "placebo", 1: "low", 10: "high"}, "cured": {0: "ill", 1: "well"}}
    pyreadstat.write_sav(coded, "trial.sav", variable_value_labels=labels)
    command = "table trial.sav --rows dose --columns cured --format csv".split()
    printed = cli(*command, "--control", 0, "--event", "well").stdout
    assert printed == cli(*command, "--control", "placebo", "--event", 1).stdout
    rows = pd.read_csv(io.StringIO(printed))
    assert rows["statistic"][0] == pytest.approx(59 * coded.corr().iloc[0, 1] ** 2)
    assert set(rows["control"].dropna()) == {"placebo"}


def test_a_flag_with_one_value_points_to_blank_is_no(two_arms):
    table = pygmh.stratified_table(two_arms, "arm", "flag", event="Y")
    assert table.left_out == {"no flag": 21}
    assert "`blank_is_no`" in repr(pygmh.summarize_table(table))


@pytest.mark.parametrize("other", [("Non-responder", "Responder"), ("N", "Yes"), (None, "Cured")])
def test_an_endpoint_that_spells_the_event_otherwise_is_refused(two_arms, other):
    data = pd.concat(
        two_arms.assign(endpoint=name, value=two_arms["cured"].map(dict(enumerate(labels))))
        for name, labels in {"A": ("N", "Y"), "B": other}.items()
    )
    with pytest.raises(pygmh.InputError, match=r"endpoint = B has value = Y|name both"):
        pygmh.stratified_table(data, "arm", "value", event="Y", where="endpoint=B")
    with pytest.raises(pygmh.InputError, match=r"endpoint = B has value = Y|name both"):
        pygmh.stratified_tables(data, "arm", "value", event="Y", by="endpoint")
    options = {"event": ["Y", other[1]], "blank_is_no": True}
    tables = pygmh.stratified_tables(data, "arm", "value", by="endpoint", **options)
    assert tables["endpoint = B"].counts[:, :, 0].tolist() == [[14, 6], [5, 15]]


def test_a_visit_at_which_nobody_has_the_event_yet_says_what_they_have(trial):
    trial.loc[(trial["week"] == 4) & (trial["grade"] == "CR"), "grade"] = "SD"
    early = pygmh.stratified_table(trial, "arm", "grade", event="CR", where="week=4")
    assert early.counts.sum(axis=(0, 2)).tolist() == [0, 60]
    assert "Nobody here has grade = CR: the responses are PD, PR and SD." in early.describe()
    trial.loc[0, "grade"] = "NE"
    options = {"event": "CR", "by": "week"}
    with pytest.raises(pygmh.InputError, match="column_order"):
        pygmh.stratified_tables(trial, "arm", "grade", **options)
    order = ["NE", "PD", "SD", "PR", "CR"]
    assert len(pygmh.stratified_tables(trial, "arm", "grade", column_order=order, **options)) == 2


@pytest.mark.parametrize(
    ("levels", "event"),
    [
        (["Y"], "N"),
        (["N", "Y", "U"], "N"),
        ([0, 1], 0),
        ([1], 0),
        (["Cured", "Not cured"], "Not cured"),
    ],
)
def test_a_blank_cannot_mean_no_where_no_is_the_event(levels, event):
    data = pd.DataFrame([(x, y) for x in "ab" for y in [*levels, None]], columns=["arm", "y"])
    with pytest.raises(pygmh.InputError, match="itself means no"):
        pygmh.stratified_table(data, "arm", "y", event=event, blank_is_no=True)


def test_grade_0_of_a_scale_may_be_the_event_that_a_blank_lacks():
    data = pd.DataFrame({"arm": list("aaabbb"), "pain": [0, 0, None, 0, 1, 2]})
    table = pygmh.stratified_table(data, "arm", "pain", event=0, blank_is_no=True)
    assert table.counts[:, :, 0].tolist() == [[2, 1], [1, 2]]


def test_value_labels_do_not_choose_the_event(cli, two_arms):
    import pyreadstat

    labels = {"cured": {0: "ill", 1: "well"}}
    pyreadstat.write_sav(two_arms[["arm", "cured"]], "trial.sav", variable_value_labels=labels)
    command = "table trial.sav --rows arm --columns cured".split()
    printed = " ".join(cli(*command, "--out", "run").stdout.split())
    assert "--event well" in printed
    assert "The odds of" not in printed
    assert pygmh.verify_run("run", data="trial.sav").problems == []
    assert "14/20" in cli(*command, "--event", "well").stdout


def test_the_main_results_name_the_endpoints_that_they_lack(two_arms):
    tables = {y: pygmh.stratified_table(two_arms, "arm", y) for y in ("age", "cured", "grade")}
    overview = " ".join(repr(pygmh.summarize_table(tables)).split("== age ==")[0].split())
    assert "Not shown: cured: withheld until the event is named" in overview
    assert "Not shown: grade: it has no difference" in overview


def test_advice_on_several_events(two_arms):
    with pytest.raises(pygmh.InputError, match=r"as a list: \['CR', 'PR'\]"):
        pygmh.stratified_table(two_arms, "arm", "grade", event="CR,PR")
    with pytest.raises(pygmh.InputError, match="name only 'PR' for the same numbers"):
        pygmh.stratified_table(two_arms.query("grade != 'CR'"), "arm", "grade", event=["CR", "PR"])


@pytest.mark.parametrize("people", [20, 300])
def test_a_word_among_numbers_gets_advice_that_works(cli, people):
    data = pd.DataFrame({"arm": ["a", "b"] * (people // 2), "y": [*range(people - 1), "ND"]})
    data.to_csv("y.csv", index=False)
    command = "table y.csv --rows arm --columns y".split()
    finished = cli(*command, status=2 if people > 200 else 0)
    assert '--where "y!=ND"' in " ".join((finished.stdout + finished.stderr).split())
    assert "van Elteren" in cli(*command, "--where", "y!=ND").stdout
