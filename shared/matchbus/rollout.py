"""Compares a process with those that are running, since a deploy may have left something out."""

from dataclasses import fields

from matchbus.bus.connection import REDIS_ERRORS, Bus
from matchbus.bus.registry import Process, survey
from matchbus.logs import log
from matchbus.settings import Settings, flag_name


def optional_flags(settings: Settings) -> list[str]:
    """Those that are set, of the ones that switch something on. Their values may be secret."""
    optional = (each.name for each in fields(Settings) if each.default in ("", None))
    return [flag_name(name) for name in optional if getattr(settings, name)]


async def other_processes(bus: Bus, own: Process) -> list[Process]:
    """The live ones of every role. It waits for Redis."""
    while True:
        try:
            peers = await survey(bus.shared())
            return [seen.process for seen in peers if seen.alive and seen.process.id != own.id]
        except REDIS_ERRORS as error:
            await bus.back_off(error)


def warn_of_omissions(own: Process, others: list[Process]) -> None:
    """Only a warning, since a game or a webhook may be removed on purpose."""
    staying = (each for each in others if each.role == own.role and not each.draining)
    if missing := {part for each in staying for part in _parts(each)} - _parts(own):
        log.warning("this process lacks what others of its role have", missing=sorted(missing))


def _parts(process: Process) -> set[str]:
    return {*process.flags, *(f"the game {name}" for name in process.games)}
