"""What the tests of explanations, corrections and MCP share."""

import pytest
from sqlalchemy import select

from askback.corrections.instructions import InstructionFile
from askback.corrections.proposing import Instructions, propose
from askback.corrections.recording import NewCorrection, add
from askback.explain import embeddings
from askback.explain.answering import explain
from askback.explain.views import Asked
from askback_projections.folds.ledger import ledger
from tests.support.fake_secrets import noise
from tests.support.scripted_author import author, stage_of
from tests.support.sessions import digest, edit

SECRET = "ghp_" + noise(36)
RETRY = """\
def backoff_delay(attempt):
    return min(2**attempt, 60)
"""
ABOUT_RETRY = "How is the backoff delay computed?"
CITING = {"answer": "The delay doubles with each attempt, up to 60 (retry.py:2)."}


@pytest.fixture(autouse=True)
def words_only(monkeypatch):
    """Import this into a test module, and its searches download no model."""
    monkeypatch.setattr(embeddings, "installed", lambda: False)
    embeddings.similarity.cache_clear()
    yield
    embeddings.similarity.cache_clear()


def editing(code=RETRY, name="retry.py", **fields):
    """A session that leaves code behind and leads to no probe."""
    return digest(f"Write {name}.", "Done.", edits=[edit(code, f"/home/dev/shop/{name}")], **fields)


def ask(world, question=ABOUT_RETRY, caller=None, **fields):
    return explain(world.service, caller or world.me, Asked(question=question, **fields))


def correct(world, correction, caller=None, failure="It did otherwise.", **fields):
    return add(world.service, caller or world.me, NewCorrection(failure=failure, correction=correction, **fields))


def proposal(world, caller=None, text=""):
    file = InstructionFile(path="AGENTS.md", text=text, sha256=None)
    return propose(world.service, caller or world.me, Instructions(project="0" * 64, files=[file])).proposal


def model_saying(world, explain=CITING, **replies):
    return world.use_model(author(explain=explain, **replies))


def calls_of(model, prompt):
    return [call for call in model.calls if stage_of(call) == prompt]


def spent(world):
    """Today's (committed, in flight) for the deployment."""
    today = select(ledger.c.committed, ledger.c.in_flight).where(
        ledger.c.payer == "deployment", ledger.c.period == world.clock.now.date().isoformat()
    )
    with world.service.database.read() as connection:
        return tuple(connection.execute(today).first() or (0, 0))
