"""The `matchbus` command, with overall bounds small enough for a test to reach."""

from matchbus_cli.main import main
from matchbus_gateway.net import acceptor, connection, pool, upgrade

acceptor.MAX_ARRIVING = 8
acceptor.DEFER_SECONDS = upgrade.HANDSHAKE_SECONDS = upgrade.PAGE_SECONDS = 600
pool.MAX_UNREAD_BYTES_IN_ALL = 1000
connection.MAX_UNREAD_BYTES = 2**30

main()
