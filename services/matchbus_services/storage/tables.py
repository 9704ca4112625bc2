"""The schema. A change here needs a migration in migrations/versions. Times are Unix ms."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

REVISION = "0006"
"""Of the newest migration. They sort in the order in which they apply."""

metadata = MetaData()

# Compared byte by byte, as SQLite does, whatever the server's locale.
Key = Text().with_variant(Text(collation="C"), "postgresql")

counters = Table(
    "counters",
    metadata,
    Column("name", Key, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

accounts = Table(
    "accounts",
    metadata,
    Column("player", Key, primary_key=True),
    Column("number", Integer, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("name_key", Key, nullable=False, unique=True),
    # Not unique: look-alikes that were registered before they were refused stay.
    Column("skeleton", Key, nullable=False, index=True),
    Column("caseless_skeleton", Key, nullable=False, index=True),
    Column("password_hash", Text, nullable=False),  # Empty for an issuer's user.
    Column("stamp", Text, nullable=False),
    Column("issuer", Key),
    Column("subject", Key),
    Index("ix_accounts_user", "subject", "issuer", unique=True),
)

# Players who were lately deleted, and may be in results that are still to be recorded.
# For a drop-in match that they had left, `player` is its id, a space and theirs.
deletions = Table(
    "deletions",
    metadata,
    Column("player", Key, primary_key=True),
    Column("deleted_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger, nullable=False, index=True),
)

# Drop-in matches that a player has left, and whose end has not been recorded.
# A row expires too, since a world that Redis loses has no end.
running_worlds = Table(
    "running_worlds",
    metadata,
    Column("match", Key, primary_key=True),
    Column("expires_at", BigInteger, nullable=False, index=True),
)


def _secrets_table(name: str) -> Table:
    return Table(
        name,
        metadata,
        Column("hash", Key, primary_key=True),
        Column("player", Key, nullable=False, index=True),
        Column("number", Integer, nullable=False),
        Column("name", Text, nullable=False),
        Column("stamp", Text, nullable=False),
        Column("issued_at", BigInteger, nullable=False),
        Column("expires_at", BigInteger, nullable=False, index=True),
    )


tokens = _secrets_table("tokens")
credentials = _secrets_table("credentials")

bans = Table(
    "bans",
    metadata,
    Column("subject", Key, primary_key=True),  # A player's id, or an address.
    Column("reason", Text, nullable=False),
    Column("expires_at", BigInteger),
)

results = Table(
    "results",
    metadata,
    Column("match", Key, primary_key=True),
    Column("record", Text, nullable=False),  # JSON of a `PastMatch`.
    Column("expires_at", BigInteger),  # Null while an account's history has it.
)

histories = Table(
    "histories",
    metadata,
    Column("player", Key, primary_key=True),
    Column("ended_at", BigInteger, primary_key=True),
    Column("match", Key, primary_key=True),
    Column("public", Boolean, nullable=False),
    Column("expires_at", BigInteger),  # A guest's.
    sqlite_with_rowid=False,
)

profiles = Table(
    "profiles",
    metadata,
    Column("player", Key, primary_key=True),
    Column("game", Key, primary_key=True),
    Column("version", BigInteger, nullable=False),
    Column("data", Text, nullable=False),  # JSON, as is the request for a loadout.
    Column("request", Text, nullable=False),
    Column("expires_at", BigInteger),  # A guest's.
)

# What `other` is to `player`.
contacts = Table(
    "contacts",
    metadata,
    Column("player", Key, primary_key=True),
    Column("other", Key, primary_key=True, index=True),
    Column("name", Text, nullable=False),
    Column("relation", Text, nullable=False),
    Column("expires_at", BigInteger),  # Set if either is a guest.
    sqlite_with_rowid=False,
)

for _table in (results, histories, profiles, contacts):
    _expiring = _table.c.expires_at.is_not(None)
    Index(
        f"ix_{_table.name}_expires_at",
        _table.c.expires_at,
        sqlite_where=_expiring,
        postgresql_where=_expiring,
    )

ratings = Table(
    "ratings",
    metadata,
    Column("player", Key, primary_key=True),
    Column("queue", Key, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("name", Text, nullable=False),
    Column("mu", Double, nullable=False),
    Column("sigma", Double, nullable=False),
    Column("matches", Integer, nullable=False),
    Column("sort_key", BigInteger, nullable=False),
    Index("ix_ratings_leaderboard", "queue", "sort_key", "player"),
    sqlite_with_rowid=False,
)

# How many of a queue's ratings have `sort_key >> shift == bucket`.
rating_counts = Table(
    "rating_counts",
    metadata,
    Column("queue", Key, primary_key=True),
    Column("shift", Integer, primary_key=True),
    Column("bucket", BigInteger, primary_key=True),
    Column("players", Integer, nullable=False),
    sqlite_with_rowid=False,
)

# How often two accounts have lately been rated against each other, in rooms or by forfeit.
meetings = Table(
    "meetings",
    metadata,
    Column("pair", Key, primary_key=True),
    Column("queued", Boolean, primary_key=True),
    Column("matches", Integer, nullable=False),
    Column("expires_at", BigInteger, nullable=False, index=True),
    sqlite_with_rowid=False,
)

replays = Table(
    "replays",
    metadata,
    Column("match", Key, primary_key=True),
    Column("ended_at", BigInteger, nullable=False, index=True),
    Column("size", Integer, nullable=False),
    Column("packed", LargeBinary, nullable=False),
)

# A row with neither `info` nor `code` has been ordered, and is not yet made.
rendered_replays = Table(
    "rendered_replays",
    metadata,
    Column("match", Key, primary_key=True),
    Column("seat", Integer, primary_key=True),  # -1 for an observer.
    Column("expires_at", BigInteger, nullable=False, index=True),
    Column("size", BigInteger, nullable=False),
    Column("code", Text),
    Column("reason", Text),
    Column("info", LargeBinary),
)

replay_pages = Table(
    "replay_pages",
    metadata,
    Column("match", Key, primary_key=True),
    Column("seat", Integer, primary_key=True),
    Column("page", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# What is still to be posted to the webhook or the account service.
posts = Table(
    "posts",
    metadata,
    Column("match", Key, primary_key=True),
    Column("target", Key, primary_key=True),
    Column("attempts", Integer, nullable=False),
    Column("due_at", BigInteger, nullable=False, index=True),
    Column("body", LargeBinary, nullable=False),
)

# Rewards that the game failed to apply when their result was recorded.
owed_rewards = Table(
    "owed_rewards",
    metadata,
    Column("match", Key, primary_key=True),
    Column("seat", Integer, primary_key=True),
    Column("player", Key, nullable=False, index=True),
    Column("game", Key, nullable=False),
    Column("result", Text, nullable=False),  # JSON of a `Result`.
    Column("due_at", BigInteger, nullable=False, index=True),
)

mutes = Table(
    "mutes",
    metadata,
    Column("player", Key, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("expires_at", BigInteger),
)

reports = Table(
    "reports",
    metadata,
    Column("id", Key, primary_key=True),
    Column("created_at", BigInteger, nullable=False),
    Column("reporter", Key, nullable=False, index=True),
    Column("reporter_name", Text, nullable=False),
    Column("reported", Key, nullable=False, index=True),
    Column("reported_name", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("match", Key, index=True),
    Column("chat", Text, nullable=False),  # JSON of a list of `ChatLine`.
    Column("closed", Boolean, nullable=False),
    Column("expires_at", BigInteger, nullable=False, index=True),
    Index("ix_reports_newest", "closed", "created_at"),
)

audit_log = Table(
    "audit_log",
    metadata,
    Column("id", BigInteger().with_variant(Integer(), "sqlite"), primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Key, nullable=False),
    Column("details", Text, nullable=False),  # JSON.
    Column("expires_at", BigInteger, nullable=False, index=True),
)

# The idempotency keys of `PUT /v1/matches/KEY`.
match_keys = Table(
    "match_keys",
    metadata,
    Column("key", Key, primary_key=True),
    Column("match", Key, nullable=False),
    Column("room", Key, nullable=False),
    Column("request", Text, nullable=False),
    Column("started", Boolean, nullable=False),
    Column("expires_at", BigInteger, nullable=False, index=True),
)

correspondence = Table(
    "correspondence",
    metadata,
    Column("match", Key, primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("running", Boolean, nullable=False),
    Column("due_at", BigInteger, nullable=False, index=True),
    Column("summary", Text, nullable=False),  # JSON of a `CorrespondenceSummary`.
    Column("record", LargeBinary, nullable=False),  # A packed `StoredMatch`.
)

correspondence_players = Table(
    "correspondence_players",
    metadata,
    Column("player", Key, primary_key=True),
    Column("match", Key, primary_key=True),
    Column("seated", Boolean, nullable=False),  # False once they have left.
    sqlite_with_rowid=False,
)
