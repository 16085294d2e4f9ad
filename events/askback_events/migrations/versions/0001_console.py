"""The console's one-time links and visits."""

import sqlalchemy as sa
from alembic import op

revision = "0000console"
down_revision = "0001"


def upgrade() -> None:
    for name in ("sign_in_links", "visits"):
        op.create_table(
            name,
            sa.Column("hash", sa.Text, primary_key=True),
            sa.Column("person", sa.Text, nullable=False),
            sa.Column("token", sa.Text),
            sa.Column("expires_at", sa.BigInteger, nullable=False),
        )
