"""Input past a limit is refused before it is allocated, under caps on memory and processor time."""

import subprocess
import sys

import pytest

PAST_A_LIMIT = {
    "levels": "pygmh.gmh_test(np.broadcast_to(1, (2, 100_000, 1000)))",
    "cells": "pygmh.gmh_test(np.broadcast_to(1, (150, 150, 10_000)))",
    "strata": "pygmh.gmh_test(np.broadcast_to(1, (2, 2, 10**9)))",
    "count": "pygmh.gmh_test([[1e300, 1], [1, 1]])",
    "continuous columns": (
        "pygmh.gmh_test(pygmh.stratified_table({'a': ids % 2, 'b': ids / 7}, 'a', 'b'), 'general')"
    ),
    "exact support": "pygmh.mh_test(np.full((2, 2), 10**9), exact=True)",
    "resamples": "pygmh.monte_carlo_test([[1, 2], [3, 4]], resamples=10**12)",
    "sampled people": "pygmh.monte_carlo_test(np.full((2, 2), 10**10))",
    "items": "pygmh.detect_dif(np.broadcast_to(1, (10**5, 10**6)), ids % 2, reference=0)",
    "groups": "pygmh.detect_dif(np.ones((10**5, 5)), ids, reference=0)",
    "replications": "pygmh.read_design('khalid', replications=10**9)",
    "conditions": "pygmh.read_design('khalid', conditions=dict.fromkeys('abcd', [*range(99)]))",
    "responses": "pygmh.read_design('khalid', conditions={'items': 5000, 'group_size': 10**7})",
    "plan": "pygmh.run_plan(huge('plan.toml'), 'out')",
    "record": "pygmh.verify_run(huge('record.json').parent)",
}
PROGRAM = """
import os, pathlib, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import numpy as np, pygmh, pygmh.verify.verification, pygmh.runs.execute

ids = np.arange(10**5)

def huge(name):
    with open(name, "wb") as file:
        file.truncate(10**10)
    return pathlib.Path(name)

in_use = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**31,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for attempt in sys.argv[1:]:
    try:
        eval(attempt)
        print("accepted")
    except pygmh.InputError as error:
        print(error)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_each_limit_refuses_before_allocating(tmp_path):
    command = [sys.executable, "-c", PROGRAM, *PAST_A_LIMIT.values()]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    for limit, message in zip(PAST_A_LIMIT, finished.stdout.splitlines(), strict=True):
        assert "past the limit" in message or "less than or equal to" in message, limit
