"""A copy of the database at one moment, as gzipped JSON lines that either kind can load."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import msgspec
from sqlalchemy import Connection

from matchbus import Refused
from matchbus_services.storage import backups, ratings
from matchbus_services.storage.database import Database, count
from matchbus_services.storage.locks import lock_everything
from matchbus_services.storage.rollback import rolling_back
from matchbus_services.upgrade.records import OldKey, finish_records, load_records

HEADER = b'{"matchbus_backup":2}\n'
FORMAT_1_HEADER = b'{"matchbus_backup":1}\n'


def back_up(database: Database, output: BinaryIO) -> int:
    """Returns the number of records."""
    records = 0
    with database.snapshot() as connection:
        # Not closed after an error, which would end a part of the data as a whole file ends.
        deflater = zlib.compressobj(3, wbits=zlib.MAX_WBITS | 16)
        output.write(deflater.compress(HEADER))
        for chunk in backups.read_chunks(connection):
            output.write(deflater.compress(msgspec.json.encode(chunk) + b"\n"))
            records += len(chunk.rows)
    output.write(deflater.flush())
    return records


@contextmanager
def private_file(path: Path) -> Iterator[BinaryIO]:
    """Only the owner can read it, and a failure leaves an earlier backup as it was."""
    if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        with path.open("wb") as file:
            yield file
        return
    path = Path(os.path.realpath(path))
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / "backup"
        draft.touch(0o600)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def restore(database: Database, source: BinaryIO, replace: bool) -> int:
    """In one transaction. Returns the number of records."""
    with database.write(may_pause=True) as connection:
        lock_everything(connection)
        count(connection, "accounts", 0)  # Registrations wait too.
        if backups.has_data(connection) and not replace:
            raise Refused(
                "not_empty",
                "This server has accounts, bans or results of its own. "
                "--replace deletes them first.",
            )
        try:
            with rolling_back(connection), gzip.open(source) as lines:
                backups.delete_data(connection)
                records = _load(connection, lines)
        except (OSError, EOFError, ValueError, zlib.error) as error:
            raise Refused(
                "bad_backup", f"That is not a whole matchbus backup: {error}. Nothing was changed."
            ) from None
    return records


def _load(connection: Connection, lines: gzip.GzipFile) -> int:
    header, records = lines.readline(len(HEADER)), 0
    if header == HEADER:
        for chunk in map(msgspec.json.Decoder(backups.Chunk).decode, lines):
            backups.load_chunk(connection, chunk)
            records += len(chunk.rows)
        ratings.rebuild_counts(connection)
    elif header == FORMAT_1_HEADER:
        old = map(msgspec.json.Decoder(OldKey).decode, lines)
        while batch := list(islice(old, backups.CHUNK_ROWS)):
            load_records(connection, batch)
            records += len(batch)
        finish_records(connection)
    else:
        raise ValueError(f"it does not start with {HEADER.decode().strip()}")
    return records
