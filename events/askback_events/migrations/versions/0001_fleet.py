"""What servers and workers tell each other outside the log."""

import sqlalchemy as sa
from alembic import op

revision = "0000fleet"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "chores",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("due_at", sa.BigInteger, nullable=False),
        sa.Column("done_at", sa.BigInteger),
    )
    op.create_table(
        "pauses",
        sa.Column("provider", sa.Text, primary_key=True),
        sa.Column("until", sa.BigInteger, nullable=False),
    )
