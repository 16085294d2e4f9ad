from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from askback_events.schema import metadata


def test_the_migrations_make_the_tables_that_the_code_describes(each_world):
    each_world.http()  # Imports every module that describes a table.
    ours = {"include_name": lambda name, kind, _: kind != "table" or name in metadata.tables}

    with each_world.service.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=ours), metadata) == []
