"""The routes for players, and for what they have played."""

from litestar import delete, get, put
from litestar.params import JSONBody

from matchbus.model import Player, queue_name
from matchbus.native.account import Export
from matchbus.native.matchmaking import PastMatch, Standing
from matchbus_services.admin import players
from matchbus_services.api.types import AdminArg, Filter, GamesArg, Key, Limit, Offset
from matchbus_services.storage import ratings, results


@get("/players")
async def find_players(
    admin: AdminArg, name: Filter = None, subject: Filter = None
) -> list[Player]:
    """The accounts of a token's `subject`. Or the account `name`, and those online who begin so."""
    return await players.search(admin, name or "", subject)


@get("/players/{player:str}")
async def get_player(admin: AdminArg, player: Key) -> players.PlayerDetails:
    """A player's account, ratings, ban and whereabouts."""
    return await players.describe(admin, player)


@delete("/players/{player:str}")
async def delete_player(admin: AdminArg, player: Key) -> None:
    """Delete a player, and take their name out of others' histories and replays."""
    await players.delete(admin, player)


@get("/players/{player:str}/results")
async def list_results(
    admin: AdminArg, player: Key, offset: Offset = 0, limit: Limit = 20
) -> list[PastMatch]:
    """A player's past matches, newest first."""
    page = await admin.database.read(results.history, player, offset, limit, public_only=False)
    return results.decode_history(page)


@get("/players/{player:str}/export")
async def export_player(admin: AdminArg, player: Key, offset: Offset = 0) -> Export:
    """All that is kept about a player, as `export_data` gives it."""
    return await players.export(admin, player, offset)


@get("/players/{player:str}/profiles/{game:str}")
async def get_profile(admin: AdminArg, games: GamesArg, player: Key, game: Key) -> players.Profile:
    """A player's profile in a game, with its version."""
    return await players.read_profile(admin, player, games.find(game))


@put("/players/{player:str}/profiles/{game:str}")
async def replace_profile(
    admin: AdminArg, games: GamesArg, player: Key, game: Key, data: JSONBody[players.Profile]
) -> players.Profile:
    """Replace a profile, if it is still at `version`."""
    return await players.replace_profile(admin, player, games.find(game), data)


@get("/leaderboards/{game:str}/{mode:str}")
async def get_leaderboard(
    admin: AdminArg, games: GamesArg, game: Key, mode: Key, offset: Offset = 0, limit: Limit = 50
) -> list[Standing]:
    """A page of a mode's ratings, best first."""
    queue = queue_name(game, games.find_mode(game, mode))
    return await admin.database.snapshot(ratings.leaderboard, queue, offset, limit)


ROUTES = [
    find_players,
    get_player,
    delete_player,
    list_results,
    export_player,
    get_profile,
    replace_profile,
    get_leaderboard,
]
