"""`pygmh validate` fails on code with a plausible fault, in any part of the package.

The faults in `faults/` are planted one at a time. The code `right` occurs once in `pygmh/`, in a
function, and becomes `wrong`. A check of `step` must then fail.
"""

import gc
import importlib
import json
import tomllib
from pathlib import Path
from types import CodeType, FunctionType

import pytest

import pygmh
from pygmh.qualify import qualification
from pygmh.qualify.qualification import requirements
from pygmh.qualify.steps import STEPS

FAULTS = {
    name: fault
    for path in sorted(Path(__file__).with_name("faults").glob("*.toml"))
    for name, fault in tomllib.loads(path.read_text(encoding="utf-8")).items()
}
ROOT = Path(pygmh.__file__).parents[1]
# A fault names no file, so it survives a move.
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path.read_text(encoding="utf-8")
    for path in ROOT.glob("pygmh/**/*.py")
}
pytestmark = pytest.mark.slow


def codes_in(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from codes_in(constant)


def plant(fault, monkeypatch):
    """Swap the code of the live functions, which reaches every module that has imported them."""
    holders = [
        name for name, source in SOURCES.items() for _ in range(source.count(fault["right"]))
    ]
    assert len(holders) == 1, "The right text must occur once, so the fault must follow the code."
    name, source = holders[0], SOURCES[holders[0]]
    module = importlib.import_module(name)
    right, wrong = (
        {(x.co_qualname, x.co_firstlineno): x for x in codes_in(compile(text, name, "exec"))}
        for text in (source, source.replace(fault["right"], fault["wrong"]))
    )
    for function in gc.get_referrers(vars(module)):
        if type(function) is FunctionType:
            place = function.__code__.co_qualname, function.__code__.co_firstlineno
            if right.get(place) != wrong.get(place):
                monkeypatch.setattr(function, "__code__", wrong[place])


def as_parameter(name):
    return pytest.param(name, marks=[pytest.mark.r] if STEPS[FAULTS[name]["step"]].starts_r else [])


@pytest.mark.parametrize("name", [as_parameter(name) for name in FAULTS])
def test_a_planted_fault_is_caught(name, tmp_path, monkeypatch):
    # A wrong value must show. An error that the fault happens to raise would prove nothing.
    monkeypatch.chdir(tmp_path)
    plant(FAULTS[name], monkeypatch)
    assert any(check.status == "failed" for check in STEPS[FAULTS[name]["step"]].run())


def test_the_command_fails_and_names_each_fault(cli, tmp_path, monkeypatch):
    for name in (
        "the sparse layout ignores the matching score",
        "every Monte Carlo p-value is 0.5",
        "the summary names the wrong group",
    ):
        plant(FAULTS[name], monkeypatch)
    titles = ["Layouts", "Who is disadvantaged", "Monte Carlo tests"]
    some = [each for each in requirements() if each["title"] in [*titles, "Log-rank scores"]]
    monkeypatch.setattr(qualification, "requirements", lambda: some)
    shown = cli("validate", "--out", "evidence", status=1).stdout
    assert shown.startswith("FAILED layouts, a sparse pool")
    assert "Validation FAILED" in shown
    report = json.loads((tmp_path / "evidence" / "validation.json").read_text())
    assert [row["title"] for row in report["requirements"] if row["status"] == "failed"] == titles
