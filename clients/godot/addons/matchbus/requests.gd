extends Node
## Written by `make docs` from the native protocol's messages. Do not edit.

signal room_left_received(push)
## Changes to the watched page. The more watchers there are, the more each one gathers.
signal rooms_received(push)
signal chat_received(push)
signal invitation_received(push)
## The server closes the connection next. If `retry`, connect again and `resume`.
signal goodbye_received(push)
## After `matched`, the room and its match follow.
signal queue_status_received(push)
## One of the player's matches has changed.
##
## `events` lead from the previous revision to this one. If they are null, or a revision was
## missed, get a snapshot. Nothing is sent again after a drop.
signal correspondence_update_received(push)
## `sender` has asked to be friends (`received`), or has accepted (`friend`).
signal friend_news_received(push)


## client.gd overrides this.
func request(_type: String, _fields: Dictionary = {}):
	pass


## `optional` may hold: version.
func sign_in_guest(name: String, optional: Dictionary = {}):
	var fields = optional.duplicate()
	fields["name"] = name
	return request("sign_in_guest", fields)


## Sign in to a built-in account, creating it first if `register` is set.
## `optional` may hold: register, version.
func sign_in(name: String, password: String, optional: Dictionary = {}):
	var fields = optional.duplicate()
	fields["name"] = name
	fields["password"] = password
	return request("sign_in", fields)


## Sign in with what the account service, or `matchbus accounts add`, gave out.
## `optional` may hold: version.
func sign_in_credentials(player_id: int, access_token: String, client: String, optional: Dictionary = {}):
	var fields = optional.duplicate()
	fields["player_id"] = player_id
	fields["access_token"] = access_token
	fields["client"] = client
	return request("sign_in_credentials", fields)


## Sign in with a JWT, or whatever the server's hook takes. The first time makes an account.
##
## That account gets the name in the token, or else `name`.
## `optional` may hold: name, version.
func sign_in_token(token: String, optional: Dictionary = {}):
	var fields = optional.duplicate()
	fields["token"] = token
	return request("sign_in_token", fields)


## Take over the token's player, room and seats from any earlier connection.
## `optional` may hold: version.
func resume(token: String, optional: Dictionary = {}):
	var fields = optional.duplicate()
	fields["token"] = token
	return request("resume", fields)


## Leave any room or queue, and revoke this connection's token.
func sign_out():
	var fields = {}
	return request("sign_out", fields)


## Needs no sign-in.
func ping():
	var fields = {}
	return request("ping", fields)


## The result is a list of `GameInfo`. Needs no sign-in.
func list_games():
	var fields = {}
	return request("list_games", fields)


## The result is a list of `ListedRoom`: open, then full, then playing, each newest first.
##
## With no `limit` it is the first 5,000 of those, oldest first.
## `optional` may hold: game, watch, status, name, limit, after.
func list_rooms(optional: Dictionary = {}):
	var fields = optional.duplicate()
	return request("list_rooms", fields)


func unwatch_rooms():
	var fields = {}
	return request("unwatch_rooms", fields)


## The result is a list of up to 50 `OnlinePlayer` whose names start with `name`.
## `optional` may hold: name.
func find_players(optional: Dictionary = {}):
	var fields = optional.duplicate()
	return request("find_players", fields)


## Create a room, as its master. `bots` lists the levels for the seats after the master's.
##
## Without `auto_start`, the room waits for the master even if its game starts full tables.
## `optional` may hold: options, settings, sit, bots, start, auto_start, leave.
func create_room(game: String, optional: Dictionary = {}):
	var fields = optional.duplicate()
	fields["game"] = game
	return request("create_room", fields)


## Join a room that is waiting for players. With `sit`, a room with no free seat refuses.
## `optional` may hold: sit, leave.
func join_room(room: String, optional: Dictionary = {}):
	var fields = optional.duplicate()
	fields["room"] = room
	return request("join_room", fields)


## Join a room without a seat, whether or not its match is running.
## `optional` may hold: leave.
func observe(room: String, optional: Dictionary = {}):
	var fields = optional.duplicate()
	fields["room"] = room
	return request("observe", fields)


## Leave the room. A seat in a running match is given up for good.
func leave_room():
	var fields = {}
	return request("leave_room", fields)


## The master replaces the options, the settings or both.
## `optional` may hold: options, settings.
func configure_room(optional: Dictionary = {}):
	var fields = optional.duplicate()
	return request("configure_room", fields)


## Move to `seat` or the first free one, or change the team and choices of one's own.
##
## With `extra`, keep the seats already held and take one more for a local player.
## `optional` may hold: seat, team, choices, extra.
func sit(optional: Dictionary = {}):
	var fields = optional.duplicate()
	return request("sit", fields)


## Give up `seat`, or all of one's seats.
## `optional` may hold: seat.
func stand(optional: Dictionary = {}):
	var fields = optional.duplicate()
	return request("stand", fields)


## The master seats a bot, changes its level or, with a null level, removes it.
func set_bot(seat: int, level):
	var fields = {}
	fields["seat"] = seat
	fields["level"] = level
	return request("set_bot", fields)


## The master removes a member, until they invite them. A seat in a running match is safe.
func kick(player: String):
	var fields = {}
	fields["player"] = player
	return request("kick", fields)


## The master starts a match, or another with the same table. Free seats are closed up.
func start_match():
	var fields = {}
	return request("start_match", fields)


## Agree to play again, or turn that down for all. Once everyone seated agrees, it starts.
## `optional` may hold: agree.
func rematch(optional: Dictionary = {}):
	var fields = optional.duplicate()
	return request("rematch", fields)


## Chat to one's room, or from outside a room to the hall; with `to`, to that player only.
## `optional` may hold: to.
func say(text: String, optional: Dictionary = {}):
	var fields = optional.duplicate()
	fields["text"] = text
	return request("say", fields)


## Invite a player to one's own room, or to `room`.
## `optional` may hold: room.
func invite(player: String, optional: Dictionary = {}):
	var fields = optional.duplicate()
	fields["player"] = player
	return request("invite", fields)


## The result is the last `snapshot` of the room's last match, for one who missed its end.
func get_final_view(match_: String):
	var fields = {}
	fields["match"] = match_
	return request("get_final_view", fields)


## Wait for a match. A room's master queues its members as one party.
##
## `local_seats` counts the players at this connection, and `choices` holds each one's picks.
## `optional` may hold: mode, local_seats, choices, timeout_seconds.
func join_queue(game: String, optional: Dictionary = {}):
	var fields = optional.duplicate()
	fields["game"] = game
	return request("join_queue", fields)


func leave_queue():
	var fields = {}
	return request("leave_queue", fields)


## The result is a list of `Standing`.
## `optional` may hold: mode, offset, limit.
func get_leaderboard(game: String, optional: Dictionary = {}):
	var fields = optional.duplicate()
	fields["game"] = game
	return request("get_leaderboard", fields)


## The result is a list of `HistoryEntry`, newest first: one's own, or `player`'s.
## `optional` may hold: player, offset, limit.
func get_history(optional: Dictionary = {}):
	var fields = optional.duplicate()
	return request("get_history", fields)


## The result is a `ReplayInfo`. `seat` asks for that seat's side, if the game allows it.
## `optional` may hold: seat.
func get_replay(match_: String, optional: Dictionary = {}):
	var fields = optional.duplicate()
	fields["match"] = match_
	return request("get_replay", fields)


## The result is a `ReplayPage`. `page` is an index into `ReplayInfo.pages`.
## `optional` may hold: seat.
func get_replay_page(match_: String, page: int, optional: Dictionary = {}):
	var fields = optional.duplicate()
	fields["match"] = match_
	fields["page"] = page
	return request("get_replay_page", fields)


## A guest becomes a built-in account, and keeps their id, seats and history.
func link_password(name: String, password: String):
	var fields = {}
	fields["name"] = name
	fields["password"] = password
	return request("link_password", fields)


## A guest becomes the account of a token that has none yet, and keeps all they have.
func link_token(token: String):
	var fields = {}
	fields["token"] = token
	return request("link_token", fields)


## It ends every other session.
func change_password(password: String, new_password: String):
	var fields = {}
	fields["password"] = password
	fields["new_password"] = new_password
	return request("change_password", fields)


## The result is an `AccountInfo`.
func get_account():
	var fields = {}
	return request("get_account", fields)


## Revoke the token of `session`, or every token and credential but this connection's.
## `optional` may hold: session.
func end_sessions(optional: Dictionary = {}):
	var fields = optional.duplicate()
	return request("end_sessions", fields)


## The result is an `Export`. Ask again with its `next`, until that is null.
## `optional` may hold: offset.
func export_data(optional: Dictionary = {}):
	var fields = optional.duplicate()
	return request("export_data", fields)


## Delete the player for good, and sign out. An account with a password must give it.
## `optional` may hold: password.
func delete_account(optional: Dictionary = {}):
	var fields = optional.duplicate()
	return request("delete_account", fields)


## The result is a list of the player's `CorrespondenceSummary`, the most pressing first.
func list_correspondence():
	var fields = {}
	return request("list_correspondence", fields)


## The result is a `CorrespondenceSnapshot`. Whoever has no seat gets an observer's.
func get_correspondence(match_: String):
	var fields = {}
	fields["match"] = match_
	return request("get_correspondence", fields)


## A game command. The result is a `CorrespondenceUpdate`.
##
## `n` counts the player's accepted commands from 1. If the answer is lost, send the same again:
## it applies once.
## `optional` may hold: local.
func play_correspondence(match_: String, n: int, command, optional: Dictionary = {}):
	var fields = optional.duplicate()
	fields["match"] = match_
	fields["n"] = n
	fields["command"] = command
	return request("play_correspondence", fields)


## Give up one's seats for good.
func leave_correspondence(match_: String):
	var fields = {}
	fields["match"] = match_
	return request("leave_correspondence", fields)


## The result is a `ProfileInfo`.
func get_profile(game: String):
	var fields = {}
	fields["game"] = game
	return request("get_profile", fields)


## Keep a request for all later matches, if the game accepts it. The result is the loadout.
func set_loadout(game: String, request_: Dictionary):
	var fields = {}
	fields["game"] = game
	fields["request"] = request_
	return request("set_loadout", fields)


## The result is the loadout that a match would get now, unless the game refuses it.
func get_loadout(game: String):
	var fields = {}
	fields["game"] = game
	return request("get_loadout", fields)


## The result is a list of `Contact`.
func list_contacts():
	var fields = {}
	return request("list_contacts", fields)


## Ask a player, or the account with that `name`, to be friends. Or accept their request.
## `optional` may hold: player, name.
func add_friend(optional: Dictionary = {}):
	var fields = optional.duplicate()
	return request("add_friend", fields)


## End a friendship, take a request back or turn one down.
func remove_friend(player: String):
	var fields = {}
	fields["player"] = player
	return request("remove_friend", fields)


## Get no chat, invitations or requests from a player, and meet them in no queue.
func block(player: String):
	var fields = {}
	fields["player"] = player
	return request("block", fields)


func unblock(player: String):
	var fields = {}
	fields["player"] = player
	return request("unblock", fields)


## Tell the moderators about a player. The server adds the chat, and keeps `match`'s replay.
## `optional` may hold: match.
func report(player: String, reason: String, optional: Dictionary = {}):
	var fields = optional.duplicate()
	fields["player"] = player
	fields["reason"] = reason
	return request("report", fields)
