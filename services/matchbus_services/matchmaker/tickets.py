from matchbus_services.lobby.desk import Desk
from matchbus_services.lobby.documents import Visit


async def withdraw(desk: Desk, visit: Visit) -> None:
    """Cancel the player's ticket, if any. The caller saves this visit."""
    visit.ticket = None
