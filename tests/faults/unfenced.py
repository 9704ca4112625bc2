"""A worker with fencing off, to show that the checker notices."""

from matchbus.bus.connection import Line
from matchbus_cli.main import main

_insist = Line.insist
Line.insist = lambda line, commands, guards=(): _insist(line, commands)
main()
