"""Drop-in matches that a player has left, and that still run."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table("running_worlds", sa.Column("match", Key, primary_key=True))
