"""What a test needs from the machine, and what happens when it is not there."""

import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]


def missing(reason):
    """Skip on a developer's machine, but fail in CI, where a skip would hide a broken install."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def shared(path):
    """A public data set that is kept beside the repository, never in it."""
    found = REPOSITORY.parent / "shared" / path
    if not found.exists():
        pytest.skip(f"../shared/{path} is not here")
    return found
