"""A running world's row expires. Those that are there already get a year from now."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    in_a_year = sa.text(str(int(time.time() + 365 * 86_400) * 1000))
    column = sa.Column("expires_at", sa.BigInteger, nullable=False, server_default=in_a_year)
    op.add_column("running_worlds", column)
    op.create_index("ix_running_worlds_expires_at", "running_worlds", ["expires_at"])
