"""Fixtures for every pytest test. KERNFIT_BUILD names the build tree; the default is build/."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("KERNFIT_BUILD", ROOT / "build"))
SKIPPED = 77


class Kernfit:
    """Runs the command and asserts its exit status, unless `status` is None."""

    path = BUILD / "bin" / "kernfit"

    def __call__(self, *args, status=0, env=None, **options):
        result = subprocess.run(
            [self.path, *map(str, args)],
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
            **{"timeout": 120, **options},
        )
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    def json(self, *args, **options):
        return json.loads(self(*args, "--format", "json", **options).stdout)


@pytest.fixture(scope="session")
def kernfit():
    return Kernfit()


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return BUILD


def pytest_sessionfinish(session, exitstatus):
    """Makes CTest show a run in which every test skipped as skipped, not passed."""
    stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
    nothing_failed = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if nothing_failed and stats.get("skipped") and not stats.get("passed"):
        session.exitstatus = SKIPPED
