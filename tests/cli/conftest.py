"""Fixtures that run `explain` and `plan` on a line of options, and return their JSON."""

import pytest


@pytest.fixture
def explain(kernfit):
    return lambda line, status=0: kernfit.json("explain", *line.split(), status=status)


@pytest.fixture
def plan(kernfit):
    return lambda line, status=0: kernfit.json("plan", *line.split(), status=status)
