"""Keeps a jobs process from dropping what the others would post or keep, as in a rolling deploy."""

from dataclasses import replace
from typing import Any

from matchbus.node import Node
from matchbus.settings import Settings, flag_name
from matchbus_services.jobs.posting import URL_SETTINGS

ELSEWHERE = "(another process has it)"


def storing_settings(node: Node) -> Settings:
    """For deciding what to store and to delete, and never for posting. The process has joined."""
    # A lease that has run out counts until its process is removed, since in an outage all do.
    listed = (seen.process for seen in node.registry.peers)
    staying = [node.process, *(p for p in listed if p.role == "jobs" and not p.draining)]
    flags = {flag for each in staying for flag in each.flags}
    urls: dict[str, Any] = {n: ELSEWHERE for n in URL_SETTINGS.values() if flag_name(n) in flags}
    return replace(
        node.settings,
        replay_days=max(each.replay_days for each in staying),
        replay_megabytes=max(each.replay_megabytes for each in staying),
        **urls,
    )
