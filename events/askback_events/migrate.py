"""Brings a database's tables to what this version expects, and refuses one that a later version has changed."""

from pathlib import Path

from sqlalchemy import inspect, text

from askback_events.database import Database
from askback_events.errors import StoreError

_MIGRATIONS = Path(__file__).parent / "migrations"


def known_revisions() -> set[str]:
    """Read from the file names, since importing Alembic would slow every command."""
    return {path.name.partition("_")[0] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py")}


def stored_revision(database: Database) -> str | None:
    with database.read() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        revision: str | None = connection.scalar(text("SELECT max(version_num) FROM alembic_version"))
    if revision is not None and revision not in known_revisions():
        raise StoreError(
            f"The database {database.name} has schema {revision}, which is newer than this askback. "
            "Upgrade askback; nothing was changed."
        )
    return revision


def is_current(database: Database) -> bool:
    return stored_revision(database) == max(known_revisions())


def migrate(database: Database) -> None:
    if is_current(database):
        return
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    with database.exclusive("migrate"):
        if database.is_sqlite:
            with database.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        with database.write() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "heads")
