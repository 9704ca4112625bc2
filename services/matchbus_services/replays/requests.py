from matchbus_services.lobby.desk import Handler

HANDLERS: dict[type, Handler] = {}
