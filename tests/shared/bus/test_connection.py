import asyncio
import gc

import pytest
from redis.exceptions import ResponseError

from matchbus.bus.connection import REDIS_ERRORS, Bus
from matchbus.bus.replies import Replies
from tests.faults.servers import Single


@pytest.fixture(scope="module")
def servers():
    with Single() as running:
        yield running


@pytest.fixture
async def redis(servers):
    servers.server.call("FLUSHALL")
    connection = Bus(servers.url).shared()
    yield connection
    await connection.close()


async def test_a_pipeline_gives_its_replies_in_order(redis):
    assert await redis.pipeline([]) == []
    assert await redis.pipeline([("SET", "a", 1), ("INCR", "a"), ("GET", "b")]) == [b"OK", 2, None]


async def test_a_pipeline_runs_whole_and_raises_its_first_error(redis):
    with pytest.raises(ResponseError, match="not an integer"):
        await redis.pipeline([("SET", "a", "x"), ("INCR", "a"), ("NONSENSE",), ("SET", "b", 1)])
    assert await redis.call("GET", "b") == b"1"


async def test_callers_at_once_share_one_socket_and_each_get_their_own_reply(redis):
    calls = [redis.pipeline([("ECHO", n), ("CLIENT", "ID")]) for n in range(200)]
    replies = await asyncio.gather(*calls)
    assert [int(echo) for echo, _ in replies] == list(range(200))
    assert len({client for _, client in replies}) == 1


async def test_a_caller_that_is_cancelled_or_fails_harms_no_other(redis):
    await redis.call("PING")
    commands = [("ECHO", "a"), ("ECHO", "b"), ("NONSENSE",), ("BLPOP", "none", 0.05), ("ECHO", "c")]
    calls = [asyncio.create_task(redis.call(*command)) for command in commands]
    await asyncio.sleep(0)
    calls[0].cancel()
    a, b, nonsense, popped, c = await asyncio.gather(*calls, return_exceptions=True)
    assert (type(a), type(nonsense)) == (asyncio.CancelledError, ResponseError)
    assert (b, popped, c) == (b"b", None, b"c")


async def test_a_cancelled_blocking_read_does_not_hold_up_the_next_call(redis):
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(redis.call("BLPOP", "none", 0), 0.1)
    assert await redis.call("ECHO", "next") == b"next"


async def test_a_caller_may_be_cancelled_at_any_step_of_connecting(redis):
    for turns in range(100):
        await redis.close()
        call = asyncio.create_task(redis.call("BLPOP", "none", 1))
        for _ in range(turns):
            await asyncio.sleep(0)
        call.cancel()
        await asyncio.wait([call])
        assert call.cancelled(), turns


async def test_a_caller_that_a_signal_ends_before_it_waits_logs_no_error(redis, caplog):
    replies = Replies(await redis.bus.dial(redis.tag))
    replies.ask(b"BLPOP none 0\r\n")
    replies.ask_all([b"PING\r\n"] * 2)
    replies.close()
    gc.collect()
    assert "never retrieved" not in caplog.text


async def test_every_caller_hears_of_a_lost_connection(redis, servers):
    client = await redis.call("CLIENT", "ID")
    calls = [redis.call("BLPOP", "none", 0), redis.pipeline([("PING",), ("PING",)])]
    waiting = asyncio.gather(*calls, return_exceptions=True)
    await asyncio.sleep(0)
    servers.server.call("CLIENT", "KILL", "ID", client)
    assert [isinstance(error, REDIS_ERRORS) for error in await waiting] == [True, True]
