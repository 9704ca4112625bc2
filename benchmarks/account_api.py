"""An account service that accepts everyone, for both Blokus servers to sign players in with."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

_BODY = b'{"pseudo":"player","id":1}'
_RESPONSE = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(_BODY), _BODY)


def credentials(count: int) -> list[dict[str, Any]]:
    return [{"player_id": n + 1, "access-token": "t", "client": "c"} for n in range(count)]


async def _answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(EOFError, OSError):
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"(?i)content-length: *(\d+)", head)
            await reader.readexactly(int(length[1]) if length else 0)
            writer.write(_RESPONSE)
    writer.close()


@asynccontextmanager
async def account_api() -> AsyncIterator[str]:
    server = await asyncio.start_server(_answer, "127.0.0.1", 0, backlog=1024)
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/api/"
    finally:
        server.close()
