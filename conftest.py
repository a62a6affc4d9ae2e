"""What `tests/` and `validation/` share: seeded properties, and what happens without R or data."""

import os
import shutil

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from pygmh import r
from pygmh._base.bundled import DEMO
from pygmh.cli.main import app
from tests.support.paths import SHARED
from tests.support.r_package import python_for_r, r_library, r_package  # noqa: F401

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("PYGMH_EXAMPLES", "60")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

NEEDS = {
    "r": (r.is_available, "R with rpy2 is not installed; recorded R output is used instead"),
    "shared": ((SHARED / "data").is_dir, "the real data in ../shared are absent"),
    "browser": (
        lambda: shutil.which("chromedriver") and shutil.which("pdftotext"),
        "Chromium, ChromeDriver or pdftotext is absent",
    ),
    "tex": (lambda: shutil.which("pdflatex"), "pdflatex is absent"),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith("pygmh/r/"):  # A doctest cannot carry a marker of its own.
            item.add_marker("r")


@pytest.fixture(autouse=True)
def _examples_write_in_an_empty_folder(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))


def pytest_runtest_setup(item):
    for marker, (is_present, reason) in NEEDS.items():
        if item.get_closest_marker(marker) and not is_present():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture
def shared():
    return SHARED


@pytest.fixture
def demo():
    return pd.read_csv(DEMO)


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(empty_folder):
    """Run the command in an empty folder, and check its exit status."""

    def run(*arguments, status=0):
        finished = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert finished.exit_code == status, finished.output
        return finished

    return run


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, in a narrow window."""
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    for flag in ["headless", "no-first-run", *(f"disable-{name}" for name in quiet)]:
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as opened:
        opened.set_window_size(640, 800)
        yield opened
