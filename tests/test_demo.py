"""What `make run` starts, as a process of its own in a scratch folder."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx2

from tests.support.console import csrf_in
from tests.support.needs import REPOSITORY
from tests.support.postgres import free_port
from tests.support.sessions import asking, write_transcript


def start(folder, port, **environ):
    return subprocess.Popen(
        [sys.executable, "-m", "demo", "--port", str(port)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(REPOSITORY), **environ},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@contextmanager
def demo(folder, **environ):
    """A client that has followed the printed link. On the way out, Ctrl-C must end the demo cleanly."""
    port = free_port()
    # The link is printed a moment before the port opens.
    transport = httpx2.HTTPTransport(retries=8)
    client = httpx2.Client(base_url=f"http://127.0.0.1:{port}/console", transport=transport, timeout=90)
    with start(folder, port, **environ) as child, client:
        try:
            client.said = ""
            while "Ctrl-C" not in client.said:
                line = child.stdout.readline()
                assert line, client.said
                client.said += line
            link = re.search(r"http://\S+", client.said)[0]
            client.post(link, data={"csrf": csrf_in(client.get(link))})
            yield client
            child.send_signal(signal.SIGINT)
            assert child.stdout.read().strip().startswith("Stopped.")
            assert child.wait() == 0
        finally:
            child.kill()


def test_every_page_has_something_marked_as_invented_and_a_second_run_goes_on(tmp_path):
    real_home = tmp_path / "real"
    expected = {
        "/": "checkout.py",
        "/history": "rates.py",
        "/privacy": "demo-02",
        "/team": "Hidden: fewer than 5 people",
        "/checkpoints": "public key is",
        "/people": "demo-06",
        "/budgets": "$60.00",
        "/runs": "Retry all",
        "/disputes": "older version",
        "/recipes": "anthropic",
        "/replays": "Finished",
    }
    with demo(tmp_path, ASKBACK_HOME=str(real_home), ASKBACK_DAILY_CAP="nonsense") as client:
        assert "4 read, 3 with a question, 1 silent" in client.said
        assert "unset ASKBACK_DAILY_CAP" in client.said
        for path, words in expected.items():
            page = client.get(path).text
            assert words in page, path
            assert "are invented" in page, path
        replay = re.search(r"/replays/(?!new)[\w-]+", client.get("/replays").text)[0]
        case = re.search(rf"{replay}/cases/\d+", client.get(replay).text)[0]
        form = {"csrf": csrf_in(client.get("/")), "purpose": "Trying the demo"}
        assert "reads a setting with a default" in client.post(case, data=form).text
    assert not real_home.exists()

    with demo(tmp_path) as client:
        assert "Inventing" not in client.said
        assert client.get("/history").text.count("shop · checkout.py") == 1


def test_ones_own_transcripts_get_a_home_with_nothing_invented(tmp_path):
    transcript = write_transcript(tmp_path / "my $session.jsonl", asking())
    with demo(tmp_path, FROM=str(transcript)) as client:
        assert "cart.py" in client.get("/").text
        people = client.get("/people").text
    assert "invented" not in people
    assert "demo-01" not in people


def test_a_taken_port_is_named_before_anything_is_made(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, start(tmp_path, taken.getsockname()[1]) as child:
        said = child.communicate()[0]
    assert child.returncode == 1
    assert "make run PORT=" in said
    assert not (tmp_path / ".demo").exists()
