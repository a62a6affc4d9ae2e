"""A killed worker ends in one message, and a killed command leaves no workers."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import joblib
import pytest

import pygmh

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals"),
]

# The program as it is, except that small jobs go to workers too, who name themselves and wait.
PROGRAM = """
import os, runpy, time
from pygmh._base import workers
from pygmh.simulation import runner
from pygmh.verify import numbers

def wait(*arguments):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)

workers._in = runner._run_batch = numbers.recompute = wait
workers.WORTH_MORE_CORES, numbers._TABLES_FOR_MORE_CORES = -1, 0
runpy.run_module("pygmh", run_name="__main__")
"""
FORM = '[[forms]]\nname = "{}"\nfile = "data.csv"\nitems = "Q1:Q6"\n'
COMMANDS = {
    "run": "run plan.toml --out other",
    "study": "study khalid --replications 1 --workers 2 --out study",
    "power": "power 10 --n-reference 50 --n-focal 50 --shift 1 --workers 2",
    "verify": "verify run",
}


@pytest.fixture
def start(cli, demo):
    """Start a command, and give it and two of its workers once they are at work."""
    if joblib.cpu_count() < 2:
        pytest.skip("one core needs no workers")
    demo.to_csv("data.csv", index=False)
    comparison = '[[comparisons]]\ngroup = "group"\nreference = "North"'
    Path("plan.toml").write_text("".join(map(FORM.format, "ABCD")) + comparison)
    started = []

    def start(name):
        if name == "verify":
            pygmh.run_plan("plan.toml", "run")
        process = subprocess.Popen(
            [sys.executable, "-c", PROGRAM, *COMMANDS[name].split()],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONPATH": str(Path(pygmh.__file__).parents[1])},
            start_new_session=True,
        )
        started.append(process)
        return process, [int(process.stdout.readline()) for _ in range(2)]

    yield start
    for process in started:
        if not process.stdout.closed:  # The test failed, and left this group of processes behind.
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_killed_worker_is_no_failed_check(start, name):
    process, workers = start(name)
    os.kill(workers[0], signal.SIGKILL)
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 2
    assert errors.count("worker process was killed") == 1
    assert "Traceback" not in errors
    assert "Warning" not in errors
    assert ("resumes from its checkpoint" in errors) == (name == "study")
    assert Path("study/checkpoint.json").exists() == (name == "study")


@pytest.mark.parametrize("blow", ["SIGTERM", "SIGKILL"])
@pytest.mark.parametrize("name", ["run", "study"])
def test_a_killed_command_leaves_no_workers(start, name, blow):
    process, _ = start(name)
    process.send_signal(getattr(signal, blow))
    # The workers hold the same pipes, which close only when the last of them has ended.
    assert "Traceback" not in process.communicate(timeout=120)[1]
