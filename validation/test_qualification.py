"""`pygmh validate` passes on this code, covers all that is public, and reports honestly."""

import inspect
import json
import math
import sys

import pytest
from bs4 import BeautifulSoup

import pygmh
from pygmh.cli.main import app
from pygmh.qualify import qualification
from pygmh.qualify.harness import Check, NotRunError, numeric
from pygmh.qualify.qualification import requirements
from pygmh.qualify.steps import PEER, RULE, STEPS, Step

# `datasets` computes nothing, so it needs no requirement.
MODULES = ("datasets", "r", "simulation")
PUBLIC = {
    **{name: getattr(pygmh, name) for name in pygmh.__all__ if name not in MODULES},
    **{f"r.{name}": getattr(pygmh.r, name) for name in pygmh.r.__all__},
    **{f"simulation.{name}": getattr(pygmh.simulation, name) for name in pygmh.simulation.__all__},
    **{f"pygmh {each.callback.__name__}": each.callback for each in app.registered_commands},
}
PUBLIC.pop("__version__", None)
WITH_R = [x for x in requirements() if all(STEPS[step].starts_r for step in x["checks"])]


class Uncalled:
    """What each requirement says that it covers, until one of its steps calls it."""

    def __init__(self, required):
        self._run_step = qualification.run_step
        self._left = [(each["checks"], name) for each in required for name in each["covers"]]

    @property
    def names(self):
        return [name for _, name in self._left]

    def run_step(self, step, use_r=True):
        wanted = {
            sign: (steps, name)
            for steps, name in self._left
            if step in steps
            for sign in signs_of_use(PUBLIC[name])
        }
        before = sys.gettrace()

        def note(sign):
            if sign in wanted and wanted[sign] in self._left:
                self._left.remove(wanted[sign])
                if not any(step in steps for steps, _ in self._left):
                    sys.settrace(before)  # Tracing doubles the time.

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(pygmh.InputError, "__init__", lambda error, *words: note(type(error)))
            if wanted:
                sys.settrace(lambda frame, event, argument: note(frame.f_code))
            try:
                return self._run_step(step, use_r)
            finally:
                sys.settrace(before)


def signs_of_use(public):
    """The code of a function or of a class's methods. An error has none, so its class serves."""
    members = list(vars(public).values()) if inspect.isclass(public) else [public]
    functions = [inspect.unwrap(member) for member in members]
    codes = [each.__code__ for each in functions if hasattr(each, "__code__")]
    # Dataclasses share some generated methods, so a call of one says nothing of this class.
    shared = ("_replace", "__setattr__", "__delattr__")
    return [public, *(code for code in codes if code.co_name not in shared)]


def test_every_public_name_and_command_has_a_requirement():
    assert {name for each in requirements() for name in each["covers"]} == set(PUBLIC)


def test_every_step_has_a_requirement():
    assert {step for each in requirements() for step in each["checks"]} == set(STEPS)


def test_a_name_that_no_step_calls_is_noticed():
    covers = ["zelen_test", "mh_test", "LabelledTable", "DifResult", "InputError"]
    uncalled = Uncalled([{"checks": ["published Zelen test"], "covers": covers}])
    uncalled.run_step("published Zelen test")
    assert uncalled.names == ["mh_test", "DifResult", "InputError"]


@pytest.mark.slow
def test_validate_passes_and_calls_what_it_covers(cli, tmp_path, monkeypatch):
    uncalled = Uncalled(each for each in requirements() if each not in WITH_R)
    monkeypatch.setattr(qualification, "run_step", uncalled.run_step)
    shown = cli("validate", "--no-r", "--out", "evidence").stdout
    assert "Validation passed" in shown
    # That command is the caller here. test_faults.py shows that it can fail.
    assert uncalled.names == ["pygmh validate"]
    report = json.loads((tmp_path / "evidence" / "validation.json").read_text())
    unmet = [row["id"] for row in report["requirements"] if row["status"] != "passed"]
    assert unmet == [each["id"] for each in WITH_R]
    assert "live coin" in report["not_run"][0]["steps"]


@pytest.mark.r
@pytest.mark.slow
def test_the_steps_that_start_r_pass_and_call_what_they_cover(r_package):
    uncalled = Uncalled(WITH_R)
    for name in (name for name, step in STEPS.items() if step.starts_r):
        outcome = uncalled.run_step(name)
        assert [check for check in outcome.checks if check.status == "failed"] == []
        # difR is on CRAN alone, so the environment may lack it.
        assert not outcome.obstacle or outcome.obstacle[0] == "R has no package difR."
    assert uncalled.names == []


def test_without_r_each_step_that_needs_it_says_how_to_get_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(pygmh.r, "is_available", lambda: False)
    for peer in ("peers", "survey"):
        module = sys.modules[f"pygmh.qualify.{peer}"]
        monkeypatch.setattr(module, "live_values", module.live_values.__wrapped__)
    for name in (name for name, step in STEPS.items() if step.starts_r):
        outcome = qualification.run_step(name)
        assert outcome.checks == []
        assert "conda install" in outcome.obstacle[1]


@pytest.fixture
def qualify(monkeypatch):
    """Qualify with these steps alone, each with a requirement of its own."""

    def run(**steps):
        for name, (evidence, checks) in steps.items():
            monkeypatch.setitem(STEPS, name, Step(evidence, "", checks))
        required = [
            {"id": name, "title": name, "risk": "low", "text": "", "covers": [], "checks": [name]}
            for name in steps
        ]
        monkeypatch.setattr(qualification, "requirements", lambda: required)
        return qualification.qualify()

    return run


def test_a_case_counts_once_and_outside_evidence_is_kept_apart(qualify):
    found = qualify(
        peer=(PEER, lambda: [numeric("table", "Q", n, n) for n in range(400)]),
        again=(RULE, lambda: [numeric("table", "Q", 1, 1)]),
        own=(
            RULE,
            lambda: [Check(case, "", "a", "a") for case in "xyz"] + [Check("z", "", "a", "")],
        ),
    )
    assert "passed: 3 (1 against outside evidence, and 2 against our own alone)" in found.conclusion
    assert [row["status"] for row in found.traced] == ["passed", "passed", "failed"]
    assert not found.passed


@pytest.mark.parametrize("checks", [list, lambda: [1 / 0]], ids=["checks nothing", "stops"])
def test_a_step_fails_if_it(qualify, checks):
    assert not qualify(broken=(RULE, checks)).passed


def test_what_was_not_run_comes_first_with_its_cause_and_remedy(qualify):
    def absent():
        raise NotRunError("There is no <abacus>.", "Run `buy <1>`.")

    found = qualify(sums=(RULE, absent), ones=(RULE, lambda: [numeric("", "", 1, 1)]))
    assert [row["status"] for row in found.traced] == ["not run", "passed"]
    assert "no evidence here for sums" in found.conclusion
    assert str(found).startswith("Not run: sums. There is no <abacus>. Run `buy <1>`.")
    page = BeautifulSoup(found.files()["validation.html"], "html.parser")
    assert page.h2.text == "What was not run"
    cells = [cell.text for cell in page.table("td")]
    assert cells == ["sums", "There is no <abacus>.", "Run buy <1>."]
    assert page.table.code.text == "buy <1>"
    date = found.environment["time"][:10]
    assert page.p.text.startswith(f"pygmh {pygmh.__version__}, validated on {date}")


@pytest.mark.parametrize(
    ("expected", "obtained", "status", "digits"),
    [
        (2.0, 2.0, "passed", 15),
        (2.0, 2.002, "failed", 3),
        (0.0, 1e-13, "passed", 13),
        (2.0, math.nan, "failed", 0),
        (math.nan, 2.0, "failed", None),
        (math.inf, 2.0, "failed", None),
        (math.nan, math.nan, "passed", None),
    ],
)
def test_status_and_digits_of_agreement(expected, obtained, status, digits):
    check = numeric("", "statistic", expected, obtained)
    assert (check.status, check.digits) == (status, digits)
