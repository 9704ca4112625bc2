"""The files of the browser client, read once and served from memory."""

import gzip
import hashlib
import json
import mimetypes
from collections.abc import Mapping
from importlib.resources.abc import Traversable
from typing import NamedTuple
from urllib.parse import quote, unquote

from websockets.http11 import Request, Response

from matchbus.logs import log
from matchbus_gateway.net.index_page import with_addresses
from matchbus_gateway.net.upgrade import header, response

POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
    "Vary": "Accept-Encoding",
}
FOR_GOOD = {"Cache-Control": "max-age=31536000, immutable"}

# Python's own table, since the system's differs from one machine to the next.
_types = mimetypes.MimeTypes()


class _File(NamedTuple):
    headers: dict[str, str]
    plain: bytes
    gzipped: bytes
    query: str
    """What an address ends with to name this content."""


class Pages:
    def __init__(self, folders: Mapping[str, Traversable], versions: Mapping[str, int]) -> None:
        """`folders` are by the path they are served under, such as `/` or `/games/worms/`.

        `/build.json` tells an open page whether there is newer code, and for which `versions`.
        """
        self._pages: dict[str, _File] = {}
        for prefix, folder in folders.items():
            if folder.is_dir():
                self._add(prefix, folder)
            else:
                log.warning("page folder missing", path=prefix, folder=str(folder))
        if index := self._pages.get("/"):
            queries = {path: file.query for path, file in self._pages.items() if path[-1] != "/"}
            html, import_map = with_addresses(index.plain.decode(), queries)
            self._serve("/index.html", html.encode(), f"{POLICY}; script-src 'self' {import_map}")
        if folders:
            contents = sorted((path, file.query) for path, file in self._pages.items())
            files = hashlib.sha256(json.dumps([contents, versions]).encode()).hexdigest()[:16]
            self._serve("/build.json", json.dumps({"files": files, "games": versions}).encode())

    def _add(self, prefix: str, folder: Traversable) -> None:
        for entry in folder.iterdir():
            path = prefix + quote(entry.name)
            if entry.name.startswith((".", "__")) or entry.name.endswith((".py", ".d.ts")):
                continue
            if entry.is_dir():
                self._add(f"{path}/", entry)
            else:
                self._serve(path, entry.read_bytes())

    def _serve(self, path: str, body: bytes, policy: str = POLICY) -> None:
        kind = _types.guess_type(path)[0] or "application/octet-stream"
        digest = hashlib.sha256(body).hexdigest()[:16]
        own = {"Content-Security-Policy": policy, "Content-Type": kind, "ETag": f'W/"{digest}"'}
        file = _File(HEADERS | own, body, gzip.compress(body, 6), f"v={digest}")
        self._pages[path.removesuffix("index.html")] = self._pages[path] = file

    def respond(self, path: str, query: str, request: Request) -> Response | None:
        # Browsers leave `@` and `(` as they are, and `quote` does not.
        if not (file := self._pages.get(quote(unquote(path)))):
            return None
        # In a deploy the address may name another release's content, so ours must not be kept.
        headers = file.headers | FOR_GOOD if query == file.query else file.headers
        if header(request, "If-None-Match") == headers["ETag"]:
            return response(304, b"", headers)
        if "gzip" in header(request, "Accept-Encoding"):
            return response(200, file.gzipped, headers | {"Content-Encoding": "gzip"})
        return response(200, file.plain, headers)
