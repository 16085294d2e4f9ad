"""The product as people install it: from a built package, with the checkout out of reach."""

import json
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.support.needs import REPOSITORY, missing
from tests.support.sessions import asking, write_transcript

PACKAGED = ("pyproject.toml", "README.md", "LICENSE", ".gitignore", "service", "events", "projections")


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def as_wheel(source, folder):
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder / "dist", cwd=source)
    return next((folder / "dist").glob("*.whl"))


def as_git_url(source, _):
    if not shutil.which("git"):
        missing("git is not installed")
    author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for arguments in (("init", "--quiet"), ("add", "."), (*author, "commit", "--quiet", "--message", "All of it")):
        run("git", *arguments, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("packaged", [as_wheel, as_git_url])
def test_it_does_the_main_job_outside_the_checkout(tmp_path, packaged):
    source, site = tmp_path / "source", tmp_path / "site"
    source.mkdir()
    for name in PACKAGED:
        copy = shutil.copytree if (REPOSITORY / name).is_dir() else shutil.copy
        copy(REPOSITORY / name, source / name)
    offline = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-compile")
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, packaged(source, tmp_path))
    shutil.rmtree(source)

    def askback(*arguments):
        # Without `site`, Python never reads the file that points this environment at the checkout.
        environment = {"HOME": str(tmp_path), "PYTHONPATH": f"{site}:{sysconfig.get_path('purelib')}"}
        command = (sys.executable, "-S", site / "bin/askback", *map(str, arguments), "--json")
        return json.loads(run(*command, env=environment, cwd=tmp_path))

    probe = askback("capture", write_transcript(tmp_path / "session.jsonl", asking()))["sessions"][0]["probe_id"]
    assert askback("record", probe, "--pick", "a")["outcome"] in ("passed", "failed")
    assert askback("why", probe)["stages"][-1]["stage"] == "answer"
    assert askback("recipe", "activate", "anthropic")["backend"] == "anthropic"
