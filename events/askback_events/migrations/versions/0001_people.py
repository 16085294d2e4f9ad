"""Disabled people, OpenID identities, and finding a token by its id."""

import sqlalchemy as sa
from alembic import op

revision = "0000people"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("people", sa.Column("disabled", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_index("tokens_by_id", "tokens", ["id"])
    op.create_table(
        "identities",
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("person", sa.Text, nullable=False),
    )
