import sys

from askback.transcripts import formats
from askback.transcripts.reader import readers
from askback.transcripts.reading import read
from tests.support.agent_files import typed, write_lines

MODULE = """
from askback.transcripts.conversation import Conversation
from askback.transcripts.reader import Reader

def read(source):
    conversation = Conversation(source.path.stem)
    for record in source.records():
        conversation.typed(record["wish"], None, None)
    return conversation

READER = Reader("pi", lambda record: "wish" in record, read, lambda home, environment: [], lambda folder: [])
"""


def test_a_new_format_takes_one_module(tmp_path, monkeypatch):
    (tmp_path / "genie.py").write_text(MODULE)
    monkeypatch.setattr(formats, "__path__", [*formats.__path__, str(tmp_path)])
    readers.cache_clear()
    try:
        [digest] = read(write_lines(tmp_path / "lamp.jsonl", [{"wish": "Fewer bugs"}]))
    finally:
        readers.cache_clear()
        sys.modules.pop(f"{formats.__name__}.genie", None)
    assert (digest.session_id, typed(digest)) == ("lamp", ["Fewer bugs"])
