"""What happens when a worker process is killed, or the process that started it."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pygmh
from pygmh.qualify.check import Check, Checks, holds, says
from pygmh.qualify.harness import attempt

_SECONDS_TO_END = 30
_WITH_TWO_WORKERS = f"""
import os, time
from pygmh._base.workers import in_workers

def work():
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep({2 * _SECONDS_TO_END})

list(in_workers(work, [(), ()], 2))
"""


def killed_worker_checks() -> Checks:
    here = os.getpid()

    def die(*_: object) -> None:
        if os.getpid() != here:
            os.kill(os.getpid(), signal.SIGTERM)

    case = "a worker that is killed"
    with patch("pygmh.simulation.runner._labelled_tally", die):
        finished = attempt("study khalid --replications 1 --workers 2 --out study")
    yield Check(case, "the exit status", "2", str(finished.status))
    yield says(case, "the message", "worker process was killed", finished.errors)
    yield holds(case, "the study keeps its checkpoint", Path("study/checkpoint.json").is_file())


def killed_run_checks() -> Checks:
    """The workers share their parent's output, which therefore closes when the last one ends."""
    with subprocess.Popen(
        [sys.executable, "-c", _WITH_TWO_WORKERS],
        cwd=Path(pygmh.__file__).parents[1],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as run:
        assert run.stdout is not None
        workers = [int(run.stdout.readline()) for _ in range(2)]
        run.kill()
        try:
            run.communicate(timeout=_SECONDS_TO_END)
            have_ended = True
        except subprocess.TimeoutExpired:
            have_ended = False
            for worker in workers:
                os.kill(worker, signal.SIGTERM)
    yield holds("a run that is killed", "its workers end", have_ended)
