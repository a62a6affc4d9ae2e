"""The R package, installed from this checkout for the tests that call it."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from pygmh._base.bundled import bundled


@pytest.fixture(scope="session")
def r_library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r-library")
    command = ["R", "CMD", "INSTALL", "--no-byte-compile", f"--library={folder}"]
    subprocess.run([*command, bundled("r_scripts") / "pygmh"], check=True, capture_output=True)
    return folder


@pytest.fixture(scope="session")
def python_for_r(tmp_path_factory):
    """reticulate activates a conda environment, whose `javareconf` hangs under R CMD check.

    It leaves a virtual environment over the same packages alone.
    """
    if os.name == "nt" or not Path(sys.prefix, "conda-meta").is_dir():
        return sys.executable
    folder = tmp_path_factory.mktemp("python")
    venv.create(folder, system_site_packages=True, symlinks=True)
    return str(folder / "bin" / "python")


@pytest.fixture
def r_package(r_library, python_for_r, monkeypatch):
    monkeypatch.setenv("R_LIBS", str(r_library), prepend=os.pathsep)
    monkeypatch.setenv("RETICULATE_PYTHON", python_for_r)
