"""What a program may naturally do to the Python client."""

import asyncio
import itertools
from contextlib import closing

import msgspec
import picows
import psutil
import pytest

from matchbus.native import pushes
from matchbus_client import Client, Disconnected, Match, Refused
from tests.support.stack import PATIENCE, eventually
from tests.support.tally import Add, Added, Count


@pytest.fixture
async def client(stack, guest):
    """It plays Tally alone."""
    client = await guest(stack.gateway.ws_url)
    await client.create_room("tally", start=True)
    await client.next_match()
    return client


async def time_out(awaitable):
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0):
            await awaitable


async def test_a_time_out_does_not_pass_for_the_end_of_the_events_or_the_views(client):
    events, views = client.match.events(Added), client.match.views(Count)
    await anext(views)
    await time_out(anext(events))
    await time_out(anext(views))
    await client.match.play(Add())
    assert await anext(events) == Added(0, 1)
    await client.close()
    with pytest.raises(Disconnected):
        await anext(views)


async def test_a_loop_that_ends_within_an_update_leaves_the_rest_for_the_next():
    match = Match(pushes.Snapshot("m1", "tally", [0], 0, 0, 0, [], msgspec.Raw(b"{}")), print)
    match.receive(pushes.Update(3, 0, msgspec.Raw(b'[1,"two",3]')))
    match.end(Disconnected())
    assert await anext(match.events(int)) == 1
    with pytest.raises(msgspec.ValidationError):
        await anext(match.events(int))
    assert await anext(match.events(int)) == 3


async def test_a_sign_in_or_out_counts_though_its_caller_has_given_up(stack):
    async with Client(stack.gateway.ws_url) as client:
        await time_out(client.sign_in_guest("Ada"))
        with pytest.raises(Refused, match="already_signed_in"):
            await client.sign_in_guest("Ada")
        assert client.player.name == "Ada"
        await time_out(client.sign_out())
        await client.games()
        assert client.player is client.token is None


async def test_opening_again_keeps_the_socket_that_is_signed_in(client):
    await client.open()
    await client.match.play(Add())


async def test_a_client_that_is_closed_while_it_opens_keeps_no_socket():
    hung_up = asyncio.Future()

    async def listen(reader, writer):
        hung_up.set_result(await reader.read())
        writer.close()

    async with await asyncio.start_server(listen, "127.0.0.1", 0) as server:
        client = Client(f"tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        opening = asyncio.gather(client.open(), client.close())
        with pytest.raises(Disconnected, match="closed"):
            await opening
        assert await hung_up == b""


@pytest.mark.parametrize("scheme", ["ws", "tcp"])
async def test_an_opening_that_is_cancelled_keeps_no_socket_and_can_be_done_again(scheme):
    # Unlike a gateway, these never hang up on a socket that does not sign in.
    if scheme == "ws":
        server = await picows.ws_create_server(lambda _: picows.WSListener(), "127.0.0.1", 0)
    else:
        server = await asyncio.get_running_loop().create_server(asyncio.Protocol, "127.0.0.1", 0)
    address = server.sockets[0].getsockname()

    def all_closed():
        return all(each.raddr != address for each in psutil.Process().net_connections())

    with closing(server):
        for turns in itertools.count():
            client = Client(f"{scheme}://127.0.0.1:{address[1]}")
            opening = asyncio.create_task(client.open())
            for _ in range(turns):
                await asyncio.sleep(0)
            cancelled = opening.cancel()
            await asyncio.wait([opening])
            await client.open()
            await client.close()
            await eventually(all_closed, f"the socket to close after {turns} turns")
            if not cancelled:
                break


async def test_an_error_in_on_push_is_reported_and_costs_no_push(client):
    reported = []
    asyncio.get_running_loop().set_exception_handler(lambda _, it: reported.append(it["exception"]))
    client.on_push = lambda push: 1 / 0
    await client.say("hello")
    await client.match.play(Add())
    assert await anext(client.match.events(Added)) == Added(0, 1)
    assert {type(error) for error in reported} == {ZeroDivisionError}


async def test_a_seat_that_is_not_an_integer_holds_up_no_other_command(client):
    odd = [client.match.play(Add(), local) for local in (False, 0.5)]
    async with asyncio.timeout(PATIENCE):
        await client.match.play(Add())
    assert odd[0].result() is None
    assert odd[1].exception().code == "no_seat"


def test_a_wrong_url_fails_at_once_though_it_is_not_the_first():
    with pytest.raises(ValueError, match="is not a ws://"):
        Client(["tcp://127.0.0.1:1", "http://127.0.0.1:1"])


@pytest.mark.parametrize("path", ["", "/ws"])
async def test_a_url_with_a_wrong_path_is_told_the_right_one(stack, path):
    async with Client(stack.gateway.ws_url.replace("/v1/ws", path)) as client:
        with pytest.raises(Disconnected, match="is at /v1/ws"):
            await client.sign_in_guest("Ada")
