"""`matchbus types`."""

import click

from matchbus.runtime.catalog import installed_games
from matchbus_cli.typegen import csharp, gdscript, typescript

WRITERS = {"ts": typescript.game, "gdscript": gdscript.game, "csharp": csharp.game}


@click.command()
@click.argument("game")
@click.option("--lang", type=click.Choice(list(WRITERS)), required=True, help="What to write.")
def types(game: str, lang: str) -> None:
    """Print a game's commands, events, view, options and choices as types for a client."""
    games = installed_games()
    if game not in games:
        raise click.BadParameter(f"the installed games are {', '.join(games)}.", param_hint="GAME")
    rules = games[game]
    try:
        click.echo(WRITERS[lang](rules).encode(), nl=False)
    except (NameError, TypeError) as error:
        raise click.ClickException(f"{game} has a type that cannot be written: {error}") from None
    if not rules.game.events and not rules.game.sync_rate:
        click.echo(f"{game} lists no `events` in its class, so they have no types.", err=True)
