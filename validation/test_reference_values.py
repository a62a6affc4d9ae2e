"""Every published, exact and recorded value, as `pygmh validate` checks them."""

import pytest

from pygmh._base.bundled import bundled
from pygmh.qualify.qualification import run_step
from pygmh.qualify.references import reference
from pygmh.qualify.steps import STEPS


@pytest.mark.parametrize("step", [name for name, step in STEPS.items() if step.is_recorded])
def test_recorded_values(step):
    outcome = run_step(step)
    assert not outcome.obstacle
    assert [check for check in outcome.checks if check.status == "failed"] == []


def test_no_published_case_is_passed_over():
    steps = [step for name, step in STEPS.items() if name.startswith("published")]
    checks = [check for step in steps for check in step.run()]
    cases = reference("published.json") + reference("published_sas_listing.json")
    values = [check["printed"] for case in cases for check in case["checks"]]
    values += [case["printed"] for case in reference("intervals.json") if "recomputed" not in case]
    for case in reference("efficacy.json"):
        if case["url"] and not case.get("is_rerun"):
            values += [*case["printed"].values(), *case.get("weights", {}).values()]
    assert sum("https://" in check.source for check in checks) == sum(map(len, values))
    assert "r_ucb_admissions" not in {check.case for check in checks}, "It is ucb_admissions."


@pytest.mark.shared
@pytest.mark.parametrize("name", ["published.json", "hard_tables.json"])
def test_the_shipped_copy_holds_every_shared_case(name, shared):
    shipped = bundled("validation") / "reference" / name
    assert shipped.read_bytes() == (shared / "cases" / name).read_bytes()
