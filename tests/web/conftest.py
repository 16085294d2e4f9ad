import pytest

from tests.support.console import Console
from tests.support.loops import words_only  # noqa: F401


@pytest.fixture
def console(world):
    return Console(world)
