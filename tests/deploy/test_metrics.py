"""What the running processes report, against what has happened."""

import signal
from unittest.mock import MagicMock

from prometheus_client import REGISTRY
from prometheus_client.parser import text_string_to_metric_families

from matchbus import metrics
from matchbus.bus.lobby import MatchAddress
from matchbus.bus.messages import MatchUpdate
from matchbus_gateway.session.subscription import TIME_EVERY, Feed, MatchSubscription
from matchbus_gateway.session.waiting import refusal
from matchbus_workers.bots.requester import BotRequester
from tests.support.race import GAMES as RACE
from tests.support.stack import Stack, eventually, http_get
from tests.support.tally import GAMES, Add, Explode


def total(stack, name, **labels):
    """Over the processes that a scrape would find now."""
    pages = (http_get(each.ports["metrics"], "/metrics")[1] for each in stack.processes)
    return sum(
        sample.value
        for family in text_string_to_metric_families("".join(pages))
        for sample in family.samples
        if sample.name == f"matchbus_{name}" and labels.items() <= sample.labels.items()
    )


async def start(stack, guest, **options):
    client = await guest(stack.gateway.ws_url)
    await client.create_room("tally", options)
    return await client.start_match()


async def test_the_count_of_a_worker_s_matches_outlives_it(guest):
    with Stack({"grace_seconds": 0.1}, GAMES, lobby=2, matchmaker=0, jobs=0) as stack:
        won, stopped = await start(stack, guest, goal=1), await start(stack, guest)
        await won.play(Add())
        (worker,) = stack.all("worker")
        worker.signal(signal.SIGTERM)
        assert (await stopped.result()).aborted == "server_stopped"
        await eventually(lambda: not worker.running)
        await eventually(lambda: total(stack, "matches_ended_total", how="server_stopped"))
        assert total(stack, "matches_ended_total", game="tally") == 2


async def test_only_a_wait_that_ends_in_a_match_is_measured(guest):
    with Stack({"max_matches": 1}, GAMES | RACE, jobs=0) as stack:
        blocking = await start(stack, guest, goal=1)
        ada, bo = [await guest(stack.gateway.ws_url) for _ in range(2)]
        for client in (ada, bo):
            await client.join_queue("race")
        # By then they have been in a lineup, which the lobby refuses while the worker is full.
        await eventually(lambda: total(stack, "tickets", game="race") == 2)
        await ada.leave_queue()
        await eventually(lambda: total(stack, "tickets", game="race") == 1)
        assert total(stack, "queue_wait_seconds_count") == 0
        await blocking.play(Add())
        await ada.join_queue("race")
        await ada.next_match()
        await eventually(lambda: total(stack, "queue_wait_seconds_count", game="race") == 2)


def test_a_slow_command_is_timed_though_more_follow_it():
    feed = Feed(MatchAddress("match", "shard"), "lagging", MagicMock())
    player = MatchSubscription(MagicMock(), MagicMock(**{"connection.id": 7}))
    player.feed = feed
    for number in range(1, 100):
        player.play(b"{}")
        feed.apply(MatchUpdate("match", -1, -1, 0, [], {}, {7: number - 2 * TIME_EVERY}))
    assert REGISTRY.get_sample_value("matchbus_command_latency_seconds_count", {"game": "lagging"})


async def test_a_logged_error_is_counted(guest):
    with Stack(games=GAMES, matchmaker=0, jobs=0, expected_errors=["game failed"]) as stack:
        match = await start(stack, guest)
        match.play(Explode())
        await match.result()
        assert total(stack, "errors_total") == len(stack.logged_errors()) == 1


def test_a_bot_that_no_process_serves_is_counted():
    def failures():
        labels = {"task": "ask_bot", "result": "failed"}
        return REGISTRY.get_sample_value("matchbus_jobs_total", labels) or 0

    match = MagicMock(aborted=None, **{"record.awaited": [], "wanted_bots.return_value": {0: 1}})
    requester, before = BotRequester(MagicMock(wanting_bots={match})), failures()
    for second in range(61):
        requester.ask(second)
        assert failures() - before == second // 30


def test_a_game_that_quotes_players_in_its_codes_makes_few_series(monkeypatch):
    monkeypatch.setattr(metrics, "_codes", set(metrics._codes))
    ours = metrics.OUR_FAULTS.split("|")
    for code in [*(f"You have no {number}." for number in range(1000)), *ours]:
        assert refusal(code, "").code == code
    codes = {sample.labels["code"] for sample in metrics.REFUSALS.collect()[0].samples}
    assert len(codes) < 500
    assert codes >= {"other", *ours}
