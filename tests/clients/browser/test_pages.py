import gzip
import re

import httpx
from websockets.datastructures import Headers
from websockets.http11 import Request

from matchbus_gateway.net.pages import Pages


def test_pages_come_compressed_under_a_strict_policy_and_are_revalidated(stack):
    origin = f"http://127.0.0.1:{stack.gateway.ports['http']}"
    with httpx.Client(base_url=origin, trust_env=False) as http:
        for path in ("/", "/matchbus.js", "/games/blokus/game.js"):
            response = http.get(path)
            policy = response.headers["Content-Security-Policy"]
            assert policy.startswith("default-src 'self';")
            assert "unsafe" not in policy
            assert response.headers["Content-Encoding"] == "gzip"
            again = http.get(path, headers={"If-None-Match": response.headers["ETag"]})
            assert (again.status_code, again.content) == (304, b"")
        for path in ("/protocol.d.ts", "/games/blokus/%2e%2e/game.py", "/games/tally/game.js"):
            assert http.get(path).status_code == 404


def test_a_missing_folder_costs_only_its_own_game_and_any_file_name_is_served(tmp_path):
    (tmp_path / "żółw 1.svg").write_text("<svg/>")
    pages = Pages({"/games/lost/": tmp_path / "missing", "/games/turtle/": tmp_path}, {})
    request = Request("/", Headers({"Accept-Encoding": "gzip"}))
    assert pages.respond("/games/lost/game.js", "", request) is None
    response = pages.respond("/games/turtle/%C5%BC%C3%B3%C5%82w%201.svg", "", request)
    assert gzip.decompress(response.body) == b"<svg/>"


def test_a_file_is_found_however_its_address_is_escaped(tmp_path):
    (tmp_path / "ship@2x (1).svg").write_text("<svg/>")
    pages, request = Pages({"/games/sea/": tmp_path}, {}), Request("/", Headers())
    # As a browser sends it, and as the import map names it.
    for name in ("ship@2x%20(1).svg", "ship%402x%20%281%29.svg"):
        assert pages.respond(f"/games/sea/{name}", "", request).body == b"<svg/>"


def test_a_file_is_kept_for_good_only_under_the_address_of_its_own_content(tmp_path):
    """In a deploy, the page of one release may ask a gateway of the other for its files."""

    def release(script):
        (tmp_path / "index.html").write_text('<script type="module" src="./a.js"></script>')
        (tmp_path / "a.js").write_text(script)
        return Pages({"/": tmp_path}, {})

    def get(pages, query, **headers):
        return pages.respond("/a.js", query, Request("/a.js", Headers(headers)))

    old, new = release("old"), release("new")
    index = new.respond("/", "", Request("/", Headers()))
    assert index.headers["Cache-Control"] == "no-cache"
    (query,) = re.findall(r'src="./a.js\?(.*?)"', index.body.decode())
    assert "immutable" in get(new, query).headers["Cache-Control"]
    assert get(new, "").headers["Cache-Control"] == "no-cache"

    wrong = get(old, query)
    assert (wrong.body, wrong.headers["Cache-Control"]) == (b"old", "no-cache")
    kept = {"If-None-Match": wrong.headers["ETag"]}
    assert get(old, query, **kept).headers["Cache-Control"] == "no-cache"
    assert get(new, query, **kept).body == b"new"
