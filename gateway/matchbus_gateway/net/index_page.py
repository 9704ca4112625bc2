"""Gives the hall's page the address of each file, which names the file's content."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping


def with_addresses(html: str, queries: Mapping[str, str]) -> tuple[str, str]:
    """The page, and the source by which a Content-Security-Policy allows its import map.

    `queries` are by path. The addresses are relative, since a proxy may add a path prefix.
    """
    addresses = {path: f".{path}?{query}" for path, query in sorted(queries.items())}
    # Under a prefix, `/ui.js` and `./ui.js` are different addresses, but must be one module.
    imports = addresses | {f".{path}": address for path, address in addresses.items()}
    import_map = json.dumps({"imports": imports}, separators=(",", ":"))
    tags = [f'<script type="importmap">{import_map}</script>'] + [
        f'<link rel="modulepreload" href="{address}">'
        for path, address in addresses.items()
        if path.endswith(".js") and not path.startswith("/games/")
    ]
    html = re.sub(r'(?<=")\.(/[^"]+)', lambda link: addresses[link[1]], html)
    digest = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
    return html.replace("<!-- modules -->", "\n".join(tags)), f"'sha256-{digest}'"
