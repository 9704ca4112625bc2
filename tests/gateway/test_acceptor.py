"""Whose address a gateway believes, and what it lets a stranger hold."""

import asyncio
import json
import socket
import sys
from contextlib import AsyncExitStack, ExitStack, suppress
from ipaddress import ip_address

import pytest
from websockets.asyncio.client import connect

from matchbus.bus.connection import Bus
from matchbus.node import CannotStart
from matchbus.settings import Settings
from matchbus_client import Disconnected, Refused
from matchbus_gateway.net.addresses import Proxies
from matchbus_gateway.net.proxy_protocol import read_proxy_header
from matchbus_services.lobby.client import read_sessions
from tests.support.balancer import balancer
from tests.support.stack import Stack, eventually, http_get, wait_for

V2 = b"\r\n\r\n\x00\r\nQUIT\n"
PORTS = ("http", "native", "tcp", "published")


def v2(family, *addresses, command=0x21, extra=b""):
    body = b"".join(ip_address(address).packed for address in addresses) + bytes(4) + extra
    return V2 + bytes([command, family]) + len(body).to_bytes(2) + body


def v1(client):
    return f"PROXY TCP4 {client} 192.0.2.1 50000 7777\r\n".encode()


@pytest.fixture(scope="module")
def stack():
    with Stack({"max_connections_per_address": 2}, gateway=0, matchmaker=0, jobs=0) as running:
        running.proxied = running.launch(
            "gateway",
            "tests.gateway.small_acceptor",
            trusted_proxies="127.0.0.0/8,10.0.0.0/8",
            proxy_protocol="all",
        )
        running.direct = running.launch(
            "gateway",
            trusted_proxies="192.0.2.1",
            proxy_protocol="all",
            forwarded_header="X-Forwarded-For",
        )
        for gateway in running.all("gateway"):
            running.wait_until_registered(gateway)
            wait_for(lambda g=gateway: http_get(g.ports["metrics"], "/readyz")[0] == 200)
        yield running


async def rest(reader):
    """All that comes until the gateway closes the socket."""
    with suppress(ConnectionResetError):
        return await reader.read()
    return b""


async def address_of(stack, player):
    bus = Bus(stack.redis_url)
    sessions = await read_sessions(bus)
    await bus.shared().close()
    return next(session.address for session in sessions if session.id == player)


def closed_for(gateway, cause):
    prefix = f'matchbus_disconnects_total{{cause="{cause}"}} '
    lines = http_get(gateway.ports["metrics"], "/metrics")[1].splitlines()
    return sum(float(line.removeprefix(prefix)) for line in lines if line.startswith(prefix))


async def read_header(data):
    """What it makes of bytes that come one at a time, and what it leaves unread."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.setblocking(False)
        reading = asyncio.create_task(read_proxy_header(ours))
        for byte in data:
            theirs.send(bytes([byte]))
            await asyncio.sleep(0)
        theirs.shutdown(socket.SHUT_WR)
        return await reading, ours.recv(100)


@pytest.mark.parametrize(
    ("header", "client"),
    [
        (v1("203.0.113.7"), "203.0.113.7"),
        (v1("203.0.113.77"), "203.0.113.77"),
        (b"PROXY TCP6 2001:db8::1 2001:db8::2 1 2\r\n", "2001:db8::1"),
        (b"PROXY UNKNOWN\r\n", None),
        (v2(0x11, "203.0.113.7", "192.0.2.1", extra=b"\x04\x00\x01x"), "203.0.113.7"),
        (v2(0x21, "2001:db8::1", "2001:db8::2"), "2001:db8::1"),
        (v2(0x11, "203.0.113.7", "192.0.2.1", command=0x20), None),
        (V2 + b"\x20\x00\x00\x00", None),
    ],
)
async def test_a_proxy_header_is_read_and_nothing_after_it(header, client):
    assert await read_header(header + b"next") == (client, b"next")


@pytest.mark.parametrize(
    "header",
    [
        b"GET / HTTP/1.1\r\n",
        v1("example.org"),
        b"PROXY TCP4 \xff\r\n",
        b"PROXY TCP4 " + b"1" * 100,
        v2(0x11, "203.0.113.7"),
        v2(0x11, "203.0.113.7", "192.0.2.1", command=0x31),
    ],
)
async def test_a_bad_proxy_header_is_refused(header):
    with pytest.raises(ValueError):
        await read_header(header)


@pytest.mark.parametrize(
    ("peer", "lines", "client"),
    [
        ("10.0.0.1", ["203.0.113.7"], "203.0.113.7"),
        ("::ffff:10.0.0.1", ["127.0.0.1, 203.0.113.7:4000"], "203.0.113.7"),
        ("10.0.0.1", ["nonsense", "203.0.113.7, 10.0.0.2"], "203.0.113.7"),
        ("10.0.0.1", ["[2001:db8::1]:4000"], "2001:db8::/64"),
        ("10.0.0.1", [], ""),
        ("10.0.0.1", ["10.0.0.2"], ""),
        ("198.51.100.1", ["203.0.113.7"], "198.51.100.1"),
    ],
)
def test_the_forwarded_client_is_the_nearest_hop_that_is_no_proxy(peer, lines, client):
    proxies = Proxies(Settings(trusted_proxies="10.0.0.0/8, fd00::/8", forwarded_header="X"))
    assert proxies.client(proxies.forwarded_client(peer, lines)) == client


@pytest.mark.parametrize(
    "settings",
    [
        {"trusted_proxies": "10.0.0.0/8"},
        {"proxy_protocol": "all"},
        {"forwarded_header": "X-Forwarded-For"},
        {"trusted_proxies": "balancer", "proxy_protocol": "tcp"},
    ],
)
def test_half_a_proxy_set_up_does_not_start(settings):
    with pytest.raises(CannotStart, match="--trusted-proxies"):
        Proxies(Settings(**settings))


@pytest.mark.parametrize(
    ("how", "client"), [("send-proxy", "203.0.113.1"), ("send-proxy-v2", "203.0.113.2")]
)
@pytest.mark.tools
async def test_behind_haproxy_every_port_counts_the_real_client(
    stack, guest, dial, tmp_path, how, client
):
    gateway = stack.proxied
    fronts = {port: (how, [gateway.ports[port]], client) for port in PORTS}
    fronts["other"] = (how, [gateway.ports["native"]], "198.51.100.1")
    with balancer(tmp_path, fronts) as ports:
        for url in (f"ws://127.0.0.1:{ports['http']}/v1/ws", f"tcp://127.0.0.1:{ports['native']}"):
            assert await address_of(stack, (await guest(url)).player.id) == client
        for port in PORTS[1:]:
            before = closed_for(gateway, "too_many")
            await rest(await dial(ports[port]))
            assert closed_for(gateway, "too_many") == before + 1
        with pytest.raises((Disconnected, Refused)):
            await guest(f"ws://127.0.0.1:{ports['http']}/v1/ws")
        assert (await guest(f"tcp://127.0.0.1:{ports['other']}")).player


async def test_a_proxy_that_hides_its_clients_is_not_taken_for_one(stack):
    gateway = stack.proxied
    async with AsyncExitStack() as sockets:
        for _ in range(4):
            sock = socket.create_connection(("127.0.0.1", gateway.ports["http"]))
            sock.sendall(v1("10.0.0.9"))
            websocket = await sockets.enter_async_context(connect(gateway.ws_url, sock=sock))
            await websocket.send(json.dumps({"type": "sign_in_guest", "id": 1, "name": "Hidden"}))
            player = json.loads(await websocket.recv())["result"]["player"]["id"]
            assert await address_of(stack, player) == ""
    assert gateway.log.read_text().count("a trusted proxy named no client") == 1


async def test_no_one_else_can_name_an_address(stack, dial):
    claim = {"X-Forwarded-For": "203.0.113.9"}
    async with connect(stack.direct.ws_url, additional_headers=claim, proxy=None) as websocket:
        await websocket.send(json.dumps({"type": "sign_in_guest", "id": 1, "name": "Liar"}))
        assert (
            await address_of(stack, json.loads(await websocket.recv())["result"]["player"]["id"])
            == ""
        )
    assert "X-Forwarded-For is ignored" in stack.direct.log.read_text()
    request = v1("203.0.113.9") + b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"
    assert (await rest(await dial(stack.direct.ports["http"], request))).startswith(b"HTTP/1.1 400")


async def test_a_proxy_must_send_its_header(stack, dial):
    request = b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"
    assert await rest(await dial(stack.proxied.ports["http"], request)) == b""
    assert closed_for(stack.proxied, "bad_proxy_header") == 1


async def test_unfinished_handshakes_are_capped_by_address(stack, dial):
    port, header = stack.proxied.ports["http"], v1("203.0.113.3")
    before = closed_for(stack.proxied, "too_many")
    idle = [await dial(port, header + b"GET / HT") for _ in range(5)]
    await eventually(
        lambda: sum(reader.at_eof() or bool(reader.exception()) for reader in idle) == 3
    )
    assert closed_for(stack.proxied, "too_many") == before + 3


async def test_idle_sockets_give_way_to_a_prompt_client(stack, dial):
    port = stack.proxied.ports["http"]
    idle = [await dial(port, v1(f"198.51.100.{n}") if n % 2 else b"PR") for n in range(100, 112)]
    request = v1("203.0.113.4") + b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"
    assert (await rest(await dial(port, request))).endswith(b"ok\n")
    assert [await rest(reader) for reader in idle[:5]] == [b""] * 5
    assert not any(reader.at_eof() for reader in idle[5:])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux defers an accept")
def test_a_crowd_whose_requests_come_late_is_not_crowded_out(stack):
    address = ("127.0.0.1", stack.proxied.ports["http"])
    request = b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"
    with ExitStack() as held:
        crowd = [held.enter_context(socket.create_connection(address)) for _ in range(20)]
        for number, sock in enumerate(reversed(crowd)):
            sock.sendall(v1(f"198.51.100.{number}") + request)
            assert sock.recv(100).startswith(b"HTTP/1.1 200")


async def test_all_unread_output_together_is_bounded(stack):
    sock = socket.socket()
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
    sock.connect(("127.0.0.1", stack.proxied.ports["http"]))
    sock.sendall(v1("203.0.113.5"))
    async with connect(stack.proxied.ws_url, sock=sock, max_queue=1, close_timeout=0) as websocket:
        await websocket.send(json.dumps({"type": "sign_in_guest", "id": 1, "name": "Slow"}))
        for _ in range(200):
            await websocket.send(json.dumps({"type": "list_games", "id": 2}))
        await eventually(lambda: closed_for(stack.proxied, "slow_reader"))
