"""Variables as they come from a file that a shell, systemd or Docker has read."""

from pathlib import Path

import pytest

from askback.client.login import Server, save_login, server_in_use
from askback.errors import Invalid
from askback.home import home_path
from askback.settings import Settings, read_settings

PATHS = ["home", "master_key_file", "prices_file", "erasures_file", "embeddings_folder"]


def test_windows_line_ends_change_no_setting(monkeypatch, home):
    values = {
        "ASKBACK_HOME": str(home),
        "ASKBACK_DATABASE_URL": f"sqlite:///{home}/ours.db",
        "ASKBACK_MASTER_KEY_FILE": "~/master.key",
        "ASKBACK_DAILY_CAP": "3",
        "ASKBACK_OIDC_CLIENT_SECRET": "secret",
        "ASKBACK_OIDC_GROUPS_CLAIM": "teams",
    }

    def read_with(ending):
        for name, value in values.items():
            monkeypatch.setenv(name, value + ending)
        return read_settings(), home_path()

    assert read_with("\r") == read_with("")


def test_a_line_with_no_value_counts_as_unset_whatever_its_end(monkeypatch):
    monkeypatch.delenv("ASKBACK_HOME")
    unset, server = read_settings(), Server("https://askback.example", "token")
    save_login(server)

    for field in [*Settings.model_fields, "url"]:
        monkeypatch.setenv(f"ASKBACK_{field}".upper(), "\r")

    assert (read_settings(), server_in_use()) == (unset, server)


def test_a_home_and_a_database_with_a_carriage_return_in_their_names_are_still_found(monkeypatch, tmp_path):
    home, database = tmp_path / "home\r", tmp_path / "ours.db\r"
    home.mkdir()
    database.touch()
    monkeypatch.setenv("ASKBACK_HOME", str(home))
    monkeypatch.setenv("ASKBACK_DATABASE_URL", f"sqlite:///{database}")

    assert (home_path(), read_settings().home, read_settings().database) == (home, home, f"sqlite:///{database}")


@pytest.mark.parametrize("field", PATHS)
def test_a_path_may_begin_with_a_tilde(monkeypatch, field):
    monkeypatch.setenv(f"ASKBACK_{field}".upper(), "~/ours")

    assert getattr(read_settings(), field) == Path.home() / "ours"


@pytest.mark.parametrize(("name", "read"), [("ASKBACK_HOME", home_path), ("ASKBACK_PRICES_FILE", read_settings)])
def test_a_tilde_without_its_slash_is_named(monkeypatch, name, read):
    monkeypatch.setenv(name, "~.askback")

    with pytest.raises(Invalid, match=f"{name} cannot be used: ~.askback is nobody's home"):
        read()
