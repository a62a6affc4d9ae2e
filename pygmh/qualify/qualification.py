"""Running the steps, and their outcome by requirement."""

import tempfile
import textwrap
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import chdir
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from pygmh._base import text
from pygmh._base.bundled import bundled
from pygmh.audit.manifest import software
from pygmh.io.write import to_json
from pygmh.qualify.harness import Check, NotRunError
from pygmh.qualify.peers import known_differences
from pygmh.qualify.steps import OUTSIDE, OWN, STEPS, Step
from pygmh.report.pages import render

REPORT_FILES = ("validation.html", "validation.json")
_FAILURES_SHOWN = 10


def requirements() -> list[dict[str, Any]]:
    source = (bundled("validation") / "requirements.toml").read_text(encoding="utf-8")
    return list(tomllib.loads(source)["requirement"])


@dataclass(frozen=True)
class Outcome:
    step: Step
    checks: list[Check]
    obstacle: tuple[str, ...] = ()
    """Why the step was not run, and how to run it."""


@dataclass(frozen=True, repr=False)
class Qualification:
    requirements: list[dict[str, Any]]
    outcomes: dict[str, Outcome]
    environment: dict[str, str]

    @cached_property
    def checks(self) -> list[dict[str, Any]]:
        return [
            asdict(check)
            | {
                "group": name,
                "evidence": outcome.step.evidence,
                "source": check.source or outcome.step.source,
                "mode": "recorded" if outcome.step.is_recorded else "live",
                "digits": check.digits,
                "status": check.status,
            }
            for name, outcome in self.outcomes.items()
            for check in outcome.checks
        ]

    @property
    def failures(self) -> list[dict[str, Any]]:
        return [check for check in self.checks if check["status"] == "failed"]

    @property
    def passed(self) -> bool:
        return not self.failures

    @cached_property
    def traced(self) -> list[dict[str, Any]]:
        """Each requirement with its cases. One with no check that ran is not met, nor failed."""
        rows = []
        for requirement in self.requirements:
            steps = requirement["checks"]
            counts = _cases(check for check in self.checks if check["group"] in steps)
            status = "failed" if counts["failed"] else "passed" if counts["passed"] else "not run"
            not_run = sum(bool(self.outcomes[name].obstacle) for name in steps)
            rows.append(requirement | counts | {"not_run": not_run, "status": status})
        return rows

    @property
    def evidence(self) -> list[dict[str, Any]]:
        return [
            {"kind": kind, "is_outside": kind in OUTSIDE}
            | _cases(check for check in self.checks if check["evidence"] == kind)
            for kind in (*OUTSIDE, *OWN)
        ]

    @property
    def not_run(self) -> list[dict[str, Any]]:
        by_obstacle = defaultdict(list)
        for name, outcome in self.outcomes.items():
            if outcome.obstacle:
                by_obstacle[outcome.obstacle].append(name)
        return [
            {"steps": steps, "why": why, "how": how} for (why, how), steps in by_obstacle.items()
        ]

    @property
    def conclusion(self) -> str:
        counts = _cases(self.checks)
        sentences = [
            f"Validation {'passed' if self.passed else 'FAILED'}. "
            f"Cases passed: {counts['passed']:,} ({counts['outside']:,} against outside evidence, "
            f"and {counts['own']:,} against our own alone). Failed: {counts['failed']:,}."
        ]
        if steps := sum(len(each["steps"]) for each in self.not_run):
            sentences.append(f"Not run: {text.counted(steps, 'step')}.")
        if unmet := [f"{x['id']} ({x['title']})" for x in self.traced if x["status"] == "not run"]:
            sentences.append(f"There is no evidence here for {text.listing(unmet)}.")
        return " ".join(sentences)

    def __repr__(self) -> str:
        failures = [
            "FAILED {group}, {case}, {name}: expected {expected}, got {obtained}".format(**check)
            for check in self.failures[:_FAILURES_SHOWN]
        ]
        not_run = [
            f"Not run: {', '.join(each['steps'])}. {each['why']} {each['how']}"
            for each in self.not_run
        ]
        cells = {"requirement": [f"{row['id']} {row['title']}" for row in self.traced]}
        headings = {"outside": "outside cases", "own": "own cases", "not_run": "steps not run"}
        for name in ("risk", "outside", "own", "failed", "not_run", "status"):
            cells[headings.get(name, name)] = [str(row[name]) for row in self.traced]
        paragraphs = [_wrapped(failures), _wrapped(not_run), text.columns(cells)]
        return "\n\n".join(filter(None, [*paragraphs, _wrapped([self.conclusion])]))

    def files(self) -> dict[str, str]:
        content: dict[str, Any] = {
            "passed": self.passed,
            "conclusion": self.conclusion,
            "not_run": self.not_run,
            "evidence": self.evidence,
            "environment": self.environment,
            "requirements": self.traced,
            "known_differences": known_differences(),
            "checks": self.checks,
        }
        page = render("validation.html", title="pygmh validation report", **content)
        return dict(zip(REPORT_FILES, (page, to_json(content)), strict=True))


def _cases(checks: Iterable[dict[str, Any]]) -> dict[str, int]:
    """A case counts once, however many numbers and peers it has. One wrong number fails it."""
    checks = list(checks)
    every = {check["case"] for check in checks}
    outside = {check["case"] for check in checks if check["evidence"] in OUTSIDE}
    failed = {check["case"] for check in checks if check["status"] == "failed"}
    return {
        "passed": len(every - failed),
        "outside": len(outside - failed),
        "own": len(every - outside - failed),
        "failed": len(failed),
    }


def _wrapped(sentences: list[str]) -> str:
    wrapper = textwrap.TextWrapper(text.WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(wrapper.fill(text.printable(sentence)) for sentence in sentences)


def qualify(
    *, use_r: bool = True, on_step: Callable[[str], None] = lambda step: None
) -> Qualification:
    required, outcomes = requirements(), dict[str, Outcome]()
    for requirement in required:
        on_step(f"Checking {requirement['id']}: {requirement['title']}")
        for name in requirement["checks"]:
            if name not in outcomes:
                outcomes[name] = run_step(name, use_r)
    environment = software() | {
        "R": _r_versions(outcomes, "live") or "not run",
        "recorded R": _r_versions(outcomes, "recorded"),
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    return Qualification(required, outcomes, environment)


def run_step(name: str, use_r: bool = True) -> Outcome:
    """A step works in an empty folder. One that stops, or that checks nothing, has failed."""
    step, checks = STEPS[name], list[Check]()
    if step.starts_r and not use_r:
        return Outcome(step, [], ("--no-r was given.", "Run `pygmh validate` without it."))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, chdir(scratch):
        try:
            checks.extend(step.run())
        except NotRunError as obstacle:
            return Outcome(step, checks, obstacle.args)
        except Exception as error:  # A broken installation still gets its report.
            checks.append(Check(name, "the step's end", "no error", repr(error)))
    return Outcome(step, checks or [Check(name, "the step's checks", "some", "none")])


def _r_versions(outcomes: dict[str, Outcome], mode: str) -> str:
    sources = (c.source for name, x in outcomes.items() if name.startswith(mode) for c in x.checks)
    versions = {x.partition(" under ")[2].partition(";")[0] for x in sources} - {""}
    return "; ".join(sorted(versions))
