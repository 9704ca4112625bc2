"""Requests for leaderboards and past matches. They read them outside the ledger."""

from matchbus.native.matchmaking import GetHistory, GetLeaderboard, PastMatch, Standing
from matchbus_services.lobby.allowances import ROWS
from matchbus_services.lobby.desk import Asker, Desk, Handler
from matchbus_services.matchmaker.queues import find_queue
from matchbus_services.results.ratings import leaderboard_key, ratings_key
from matchbus_services.results.records import decode_ratings, decode_record, history_key


async def leaderboard(desk: Desk, asker: Asker, request: GetLeaderboard) -> list[Standing]:
    queue = find_queue(desk.games, request.game, request.mode).name
    page = await _page(desk, asker, request)
    call = desk.ledger.line.call
    ids = await call("ZRANGE", leaderboard_key(queue), *page, "REV")
    found = await call("MGET", *(ratings_key(id.decode()) for id in ids)) if ids else []
    return [
        Standing(rank, ratings.player, ratings.skills[queue].rating, ratings.skills[queue].matches)
        for rank, ratings in enumerate(map(decode_ratings, filter(None, found)), request.offset + 1)
    ]


async def history(desk: Desk, asker: Asker, request: GetHistory) -> list[PastMatch]:
    key = history_key(request.player or asker.visit.player.id)
    page = await _page(desk, asker, request)
    return list(map(decode_record, await desk.ledger.line.call("LRANGE", key, *page)))


async def _page(desk: Desk, asker: Asker, request: GetLeaderboard | GetHistory) -> tuple[int, int]:
    await desk.spend(ROWS, asker.visit.player.id, request.limit)
    return request.offset, request.offset + request.limit - 1


HANDLERS: dict[type, Handler] = {GetLeaderboard: leaderboard, GetHistory: history}
