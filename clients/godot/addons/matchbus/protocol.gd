## Written by `make docs` from the native protocol's messages. Do not edit.


class RoomSettingsOnMasterLoss:
	const END = "end"
	const MIGRATE = "migrate"


class Phase:
	const PLAYING = "playing"
	const STARTING = "starting"
	const WAITING = "waiting"


class Unrated:
	const ABORTED = "aborted"
	const BOTS = "bots"
	const CUSTOM_OPTIONS = "custom_options"
	const DROP_IN = "drop_in"
	const ENDS_WITH_MASTER = "ends_with_master"
	const GUESTS = "guests"
	const PARTY = "party"
	const REMATCH = "rematch"
	const REPEATED = "repeated"
	const UNLISTED = "unlisted"


class ExitCause:
	const GONE = "gone"
	const KICKED = "kicked"
	const LEFT = "left"


class ListedRoomPhase:
	const PLAYING = "playing"
	const STARTING = "starting"
	const WAITING = "waiting"


class ChatScope:
	const HALL = "hall"
	const PRIVATE = "private"
	const ROOM = "room"


class TicketState:
	const CANCELLED = "cancelled"
	const MATCHED = "matched"
	const TIMED_OUT = "timed_out"
	const WAITING = "waiting"


class Relation:
	const BLOCKED = "blocked"
	const FRIEND = "friend"
	const RECEIVED = "received"
	const SENT = "sent"


class FriendStatus:
	const OFFLINE = "offline"
	const ONLINE = "online"
	const PLAYING = "playing"


## What the request changed has been pushed before this.
class ReplyPush:
	const TYPE = "reply"
	var id: int
	var result


## `id` is null if the message was too broken to have one.
class RefusalPush:
	const TYPE = "refusal"
	var id
	var code: String
	var reason: String


class RoomSettings:
	var name = null
	## An unlisted room is joined by its id only.
	var listed: bool = true
	## How long a dropped player keeps a seat in a running match.
	var seat_hold_seconds: float = 120
	## Whether a match goes on under the next master, or ends, once its master is gone.
	var on_master_loss: String = "migrate"


## How a room with given options is filled and started.
class Seating:
	var fewest: int
	var most: int
	## The number of teams, which are of one size unless `drop_in`. 0 is all against all.
	var teams: int = 0
	## How many seats one connection may hold.
	var local_seats: int = 1
	## Otherwise the match starts on the master's word.
	var starts_when_full: bool = false
	## Whether players may take a free seat, or a bot's, while the match runs.
	var drop_in: bool = false
	## How long a drop-in match goes on with no one in its room. None is for ever.
	var empty_seconds = 600
	## Whether the match sleeps in the database between moves, and so may last weeks.
	var correspondence: bool = false


class Player:
	## Starts with `guest:`, `account:` or `outside:`. A guest who registers keeps theirs.
	var id: String
	## An alias of 1 or more, for protocols that need an integer.
	var number: int
	var name: String


class RoomSeat:
	var player = null
	var bot = null
	var team = null
	var choices: Dictionary = {}
	## The player has left the running match.
	var left: bool = false


class MemberView:
	var player
	var away: bool


## How a match ended. One that was cut short has `aborted` set, no ranks, and is unrated.
class Outcome:
	var ranks: Array = []
	var scores = null
	var aborted = null
	var reason = null


class LastMatch:
	var match_: String
	var outcome
	var names: Array


class RoomView:
	var id: String
	var game: String
	var name: String
	var settings
	var options: Dictionary
	## The queue whose ratings the running match counts for, if any.
	var mode
	var seating
	var phase: String
	var master_: String
	var seats: Array
	## Everyone seated, and the first 32 of the others.
	var members: Array
	## A match's observers are not told when this alone changes.
	var member_count: int
	var match_
	var last_match
	## Why the running match, or one that started now, would change no rating.
	var unrated = null
	## The players who have agreed to play again.
	var rematch: Array = []
	## The correspondence match that the room has started. The room has no further use.
	var correspondence = null


## The player's room, on joining it and after each change.
class RoomPush:
	const TYPE = "room"
	var room


class RoomLeftPush:
	const TYPE = "room_left"
	var why: String


class ListedRoom:
	var id: String
	## 1 or more, and unique among the game's rooms.
	var number: int
	var game: String
	var name: String
	var options: Dictionary
	var phase: String
	## The names in the occupied seats.
	var players: Array
	var capacity: int
	## Of a running drop-in match: the free seats and the bots'.
	var open_seats: int = 0
	## The same as `number`.
	var serial: int
	## As the `after` of `list_rooms`, it gives the rooms that follow this one.
	var cursor: String = ""


## Changes to the watched page. The more watchers there are, the more each one gathers.
class RoomsPush:
	const TYPE = "rooms"
	var changed: Array
	var removed: Array


class ChatPush:
	const TYPE = "chat"
	var sender
	var scope: String
	var text: String


class InvitationPush:
	const TYPE = "invitation"
	var sender
	var room: String
	var game: String
	var name: String
	## The room's, or 0 if it is unlisted.
	var number: int


class RejectedPush:
	const TYPE = "rejected"
	var n: int
	var code: String
	var reason: String


## The whole view after event `seq`. It starts a match, and follows any gap or reconnection.
##
## `seats` are this connection's; an observer has none. Commands up to `acked` are done, and the
## latest of those that were turned down are in `rejected`. A command up to `forgotten` may have
## been turned down too. `view` is the first seat's; if the seats' views differ, `views` has each.
## `version` is the game's. A snapshot also follows a migration to a later one.
## If `sync_rate` is not 0, patches keep the view current. `final` marks the view at the end.
class SnapshotPush:
	const TYPE = "snapshot"
	var match_: String
	var game: String
	var seats: Array
	var seq: int
	var time: int
	var acked: int
	var rejected: Array
	var view
	var views: Array = []
	var forgotten: int = 0
	var version: int = 0
	var sync_rate: int = 0
	var final: bool = false


## The events this connection may see, up to event `seq`, at `time` ms of match time.
class UpdatePush:
	const TYPE = "update"
	var seq: int
	var time: int
	var events


## The next view, and the commands that it includes. Over a WebSocket it is `data` alone.
class PatchPush:
	const TYPE = "patch"
	var data: String


## Follows patches once a second. Answer with `caught_up`, or the match's pushes stop.
class ProbePush:
	const TYPE = "probe"


## Commands up to `n` are journaled and applied. Their events came first.
class AckPush:
	const TYPE = "ack"
	var n: int


class EndedPush:
	const TYPE = "ended"
	var match_: String
	var outcome


## The match stands still, as its worker or Redis is away, until an `update` or `snapshot`.
class StalledPush:
	const TYPE = "stalled"


## Keeps a balancer from closing a quiet TCP socket. It needs no answer.
class HeartbeatPush:
	const TYPE = "heartbeat"


## The next WebSocket message has this many `bytes`, so a slow link may seem silent.
class LargePush:
	const TYPE = "large"
	var bytes: int


## The server closes the connection next. If `retry`, connect again and `resume`.
class GoodbyePush:
	const TYPE = "goodbye"
	var code: String
	var reason: String
	var retry: bool


## After `matched`, the room and its match follow.
class QueueStatusPush:
	const TYPE = "queue_status"
	var state: String
	var game: String
	var mode: String
	var waited_seconds: float
	## Tickets in this queue, or 0 once this one has left it.
	var waiting: int


## Times are Unix time.
class CorrespondenceSummary:
	var match_: String
	var game: String
	## The game's.
	var version: int
	## Rises by one with each change.
	var revision: int
	var options: Dictionary
	var seats: Array
	## The seats that the match is waiting for.
	var turn: Array
	## When the game's next timer runs.
	var deadline
	var started_at: float
	var unrated
	var outcome


## One of the player's matches has changed.
##
## `events` lead from the previous revision to this one. If they are null, or a revision was
## missed, get a snapshot. Nothing is sent again after a drop.
class CorrespondenceUpdatePush:
	const TYPE = "correspondence_update"
	var summary
	var time: int
	var events


## `sender` has asked to be friends (`received`), or has accepted (`friend`).
class FriendNewsPush:
	const TYPE = "friend_news"
	var sender
	var relation: String


class Welcome:
	var player
	## Give it to `resume`, on any gateway.
	var token: String
	var room


class GameInfo:
	var name: String
	var title: String
	var version: int
	## JSON Schema, with ranges and defaults.
	var options: Dictionary
	## JSON Schema.
	var choices: Dictionary
	var modes: Dictionary
	var bots: Array
	var maps: Array
	## The path under which gateways serve the game's browser code.
	var page
	## JSON Schema of any one command.
	var commands: Dictionary = {}
	## JSON Schema of any one event. It is empty, and so allows anything, if the game lists none.
	var events: Dictionary = {}
	## JSON Schema. It is empty if the game's `view` declares no type.
	var view: Dictionary = {}
	## JSON Schema, if the game keeps profiles.
	var profile = null
	## JSON Schema of the request of `set_loadout`, if the game has loadouts.
	var loadout_request = null
	## The seconds by which observers see a match late.
	var observer_delay: float = 0
	## Whether anyone without a seat may watch a match.
	var observers: bool = true
	## Whether players may watch a finished match.
	var replays: bool = true


class OnlinePlayer:
	var player
	## In a running match, or watching one.
	var playing: bool


class Standing:
	var rank: int
	var player
	var rating: float
	var matches: int


class PastSeat:
	var name: String
	## The player's id, or None for a bot.
	var player
	var team
	var rating_change
	## Seconds into a drop-in match. A vacant seat of one has no name.
	var joined: float = 0


class HistoryEntry:
	var match_: String
	var game: String
	## The queue whose ratings the match counts for, if any.
	var mode
	## Unix time.
	var ended_at: float
	var seconds: float
	var seats: Array
	var outcome
	var rated: bool
	var unrated = null
	## Tells apart the times that players left a drop-in match. `seconds` is when they did.
	var part = null
	## False while a drop-in match that the player left runs on, and once its replay is gone.
	var has_replay: bool = true


## One seat of a match.
class Seat:
	var name: String
	## The bot's level, or None for a human.
	var bot = null
	var team = null
	## The seat's `Game.choices`, checked and with defaults filled in.
	var choices: Dictionary = {}
	## Limits of the player's client that the rules allow for, as named by its protocol.
	var traits: Array = []
	## In a drop-in match: no one has the seat now, and the next to join may get it.
	var vacant: bool = false
	## The player's id, which is the same in all their matches. None for a bot.
	var player = null
	## The engine's. A game reads it with `Table.loadout`, and finds this empty.
	var loadout: String = ""


class ReplayInfo:
	var match_: String
	var game: String
	var options: Dictionary
	var seats: Array
	var outcome
	## Unix time.
	var ended_at: float
	## The match's length in ms.
	var time: int
	## The match time at which each page begins, from 0.
	var pages: Array
	## The replay can be asked for by any `seat` below this.
	var seat_views: int = 0
	## If so, days may pass between updates, and a viewer should skip them.
	var correspondence: bool = false


## As the `update` push. With view sync, a page's first `patch` holds a whole view.
class ReplayUpdate:
	var seq: int
	var time: int
	var events
	var patch: String = ""


## An observer's view after event `seq`, and the updates from there to the next page.
##
## They are as `version` of the game made them. Where that changes, start again from the view.
class ReplayPage:
	var seq: int
	var time: int
	var view
	var updates: Array
	var version: int = 0


## A sign-in whose token still resumes. Times are Unix time.
class SessionInfo:
	var id: String
	var issued_at: float
	var expires_at: float
	var current: bool


class AccountInfo:
	var player
	var guest: bool
	var has_password: bool = false
	var issuer = null
	var subject = null
	## The newest 100.
	var sessions: Array = []


class PastMatch:
	var match_: String
	var game: String
	## The queue whose ratings the match counts for, if any.
	var mode
	## Unix time.
	var ended_at: float
	var seconds: float
	var seats: Array
	var outcome
	var rated: bool
	var unrated = null
	## Tells apart the times that players left a drop-in match. `seconds` is when they did.
	var part = null


class Export:
	## On the first page, everything but the history.
	var data: Dictionary
	var history: Array
	var next


## As `snapshot`. `view` is null if the match was cut short, or is kept from observers.
class CorrespondenceSnapshot:
	var summary
	var seats: Array
	var time: int
	var acked: int
	var view
	var views: Array = []


class ProfileInfo:
	## Rises with each change of the profile. 0 is a new player's.
	var version: int
	var profile: Dictionary
	## Of the last `set_loadout` that was accepted.
	var request_: Dictionary


class Contact:
	var player: String
	var name: String
	var relation: String
	## Only a friend's is told.
	var status = null


static func read_push(data):
	return _to_push(data)


static func read_result(request_type, data):
	match request_type:
		"sign_in_guest":
			return _to_welcome(data)
		"sign_in":
			return _to_welcome(data)
		"sign_in_credentials":
			return _to_welcome(data)
		"sign_in_token":
			return _to_welcome(data)
		"resume":
			return _to_welcome(data)
		"list_games":
			return _to_game_info_list(data)
		"list_rooms":
			return _to_listed_room_list(data)
		"find_players":
			return _to_online_player_list(data)
		"get_final_view":
			return _to_snapshot_push(data)
		"get_leaderboard":
			return _to_standing_list(data)
		"get_history":
			return _to_history_entry_list(data)
		"get_replay":
			return _to_replay_info(data)
		"get_replay_page":
			return _to_replay_page(data)
		"link_password":
			return _to_welcome(data)
		"link_token":
			return _to_welcome(data)
		"change_password":
			return _to_welcome(data)
		"get_account":
			return _to_account_info(data)
		"export_data":
			return _to_export(data)
		"list_correspondence":
			return _to_correspondence_summary_list(data)
		"get_correspondence":
			return _to_correspondence_snapshot(data)
		"play_correspondence":
			return _to_correspondence_update_push(data)
		"get_profile":
			return _to_profile_info(data)
		"list_contacts":
			return _to_contact_list(data)
	return data


static func _to_reply_push(data):
	var result = ReplyPush.new()
	result.id = int(data["id"])
	result.result = data["result"]
	return result


static func _to_int_or_null(data):
	if data == null:
		return null
	return int(data)


static func _to_refusal_push(data):
	var result = RefusalPush.new()
	result.id = _to_int_or_null(data["id"])
	result.code = data["code"]
	result.reason = data["reason"]
	return result


static func _to_room_settings(data):
	var result = RoomSettings.new()
	if data.has("name"):
		result.name = data["name"]
	if data.has("listed"):
		result.listed = data["listed"]
	if data.has("seat_hold_seconds"):
		result.seat_hold_seconds = data["seat_hold_seconds"]
	if data.has("on_master_loss"):
		result.on_master_loss = data["on_master_loss"]
	return result


static func _to_seating(data):
	var result = Seating.new()
	result.fewest = int(data["fewest"])
	result.most = int(data["most"])
	if data.has("teams"):
		result.teams = int(data["teams"])
	if data.has("local_seats"):
		result.local_seats = int(data["local_seats"])
	if data.has("starts_when_full"):
		result.starts_when_full = data["starts_when_full"]
	if data.has("drop_in"):
		result.drop_in = data["drop_in"]
	if data.has("empty_seconds"):
		result.empty_seconds = data["empty_seconds"]
	if data.has("correspondence"):
		result.correspondence = data["correspondence"]
	return result


static func _to_player(data):
	var result = Player.new()
	result.id = data["id"]
	result.number = int(data["number"])
	result.name = data["name"]
	return result


static func _to_player_or_null(data):
	if data == null:
		return null
	return _to_player(data)


static func _to_room_seat(data):
	var result = RoomSeat.new()
	if data.has("player"):
		result.player = _to_player_or_null(data["player"])
	if data.has("bot"):
		result.bot = data["bot"]
	if data.has("team"):
		result.team = _to_int_or_null(data["team"])
	if data.has("choices"):
		result.choices = data["choices"]
	if data.has("left"):
		result.left = data["left"]
	return result


static func _to_room_seat_or_null(data):
	if data == null:
		return null
	return _to_room_seat(data)


static func _to_room_seat_or_null_list(data):
	var result = []
	for item in data:
		result.append(_to_room_seat_or_null(item))
	return result


static func _to_member_view(data):
	var result = MemberView.new()
	result.player = _to_player(data["player"])
	result.away = data["away"]
	return result


static func _to_member_view_list(data):
	var result = []
	for item in data:
		result.append(_to_member_view(item))
	return result


static func _to_int_list(data):
	var result = []
	for item in data:
		result.append(int(item))
	return result


static func _to_int_list_or_null(data):
	if data == null:
		return null
	return _to_int_list(data)


static func _to_outcome(data):
	var result = Outcome.new()
	if data.has("ranks"):
		result.ranks = _to_int_list(data["ranks"])
	if data.has("scores"):
		result.scores = _to_int_list_or_null(data["scores"])
	if data.has("aborted"):
		result.aborted = data["aborted"]
	if data.has("reason"):
		result.reason = data["reason"]
	return result


static func _to_last_match(data):
	var result = LastMatch.new()
	result.match_ = data["match"]
	result.outcome = _to_outcome(data["outcome"])
	result.names = data["names"]
	return result


static func _to_last_match_or_null(data):
	if data == null:
		return null
	return _to_last_match(data)


static func _to_room_view(data):
	var result = RoomView.new()
	result.id = data["id"]
	result.game = data["game"]
	result.name = data["name"]
	result.settings = _to_room_settings(data["settings"])
	result.options = data["options"]
	result.mode = data["mode"]
	result.seating = _to_seating(data["seating"])
	result.phase = data["phase"]
	result.master_ = data["master"]
	result.seats = _to_room_seat_or_null_list(data["seats"])
	result.members = _to_member_view_list(data["members"])
	result.member_count = int(data["member_count"])
	result.match_ = data["match"]
	result.last_match = _to_last_match_or_null(data["last_match"])
	if data.has("unrated"):
		result.unrated = data["unrated"]
	if data.has("rematch"):
		result.rematch = data["rematch"]
	if data.has("correspondence"):
		result.correspondence = data["correspondence"]
	return result


static func _to_room_push(data):
	var result = RoomPush.new()
	result.room = _to_room_view(data["room"])
	return result


static func _to_room_left_push(data):
	var result = RoomLeftPush.new()
	result.why = data["why"]
	return result


static func _to_listed_room(data):
	var result = ListedRoom.new()
	result.id = data["id"]
	result.number = int(data["number"])
	result.game = data["game"]
	result.name = data["name"]
	result.options = data["options"]
	result.phase = data["phase"]
	result.players = data["players"]
	result.capacity = int(data["capacity"])
	if data.has("open_seats"):
		result.open_seats = int(data["open_seats"])
	result.serial = int(data["serial"])
	if data.has("cursor"):
		result.cursor = data["cursor"]
	return result


static func _to_listed_room_list(data):
	var result = []
	for item in data:
		result.append(_to_listed_room(item))
	return result


static func _to_rooms_push(data):
	var result = RoomsPush.new()
	result.changed = _to_listed_room_list(data["changed"])
	result.removed = data["removed"]
	return result


static func _to_chat_push(data):
	var result = ChatPush.new()
	result.sender = _to_player(data["sender"])
	result.scope = data["scope"]
	result.text = data["text"]
	return result


static func _to_invitation_push(data):
	var result = InvitationPush.new()
	result.sender = _to_player(data["sender"])
	result.room = data["room"]
	result.game = data["game"]
	result.name = data["name"]
	result.number = int(data["number"])
	return result


static func _to_rejected_push(data):
	var result = RejectedPush.new()
	result.n = int(data["n"])
	result.code = data["code"]
	result.reason = data["reason"]
	return result


static func _to_rejected_push_list(data):
	var result = []
	for item in data:
		result.append(_to_rejected_push(item))
	return result


static func _to_snapshot_push(data):
	var result = SnapshotPush.new()
	result.match_ = data["match"]
	result.game = data["game"]
	result.seats = _to_int_list(data["seats"])
	result.seq = int(data["seq"])
	result.time = int(data["time"])
	result.acked = int(data["acked"])
	result.rejected = _to_rejected_push_list(data["rejected"])
	result.view = data["view"]
	if data.has("views"):
		result.views = data["views"]
	if data.has("forgotten"):
		result.forgotten = int(data["forgotten"])
	if data.has("version"):
		result.version = int(data["version"])
	if data.has("sync_rate"):
		result.sync_rate = int(data["sync_rate"])
	if data.has("final"):
		result.final = data["final"]
	return result


static func _to_update_push(data):
	var result = UpdatePush.new()
	result.seq = int(data["seq"])
	result.time = int(data["time"])
	result.events = data["events"]
	return result


static func _to_patch_push(data):
	var result = PatchPush.new()
	result.data = data["data"]
	return result


static func _to_probe_push(data):
	var result = ProbePush.new()
	return result


static func _to_ack_push(data):
	var result = AckPush.new()
	result.n = int(data["n"])
	return result


static func _to_ended_push(data):
	var result = EndedPush.new()
	result.match_ = data["match"]
	result.outcome = _to_outcome(data["outcome"])
	return result


static func _to_stalled_push(data):
	var result = StalledPush.new()
	return result


static func _to_heartbeat_push(data):
	var result = HeartbeatPush.new()
	return result


static func _to_large_push(data):
	var result = LargePush.new()
	result.bytes = int(data["bytes"])
	return result


static func _to_goodbye_push(data):
	var result = GoodbyePush.new()
	result.code = data["code"]
	result.reason = data["reason"]
	result.retry = data["retry"]
	return result


static func _to_queue_status_push(data):
	var result = QueueStatusPush.new()
	result.state = data["state"]
	result.game = data["game"]
	result.mode = data["mode"]
	result.waited_seconds = data["waited_seconds"]
	result.waiting = int(data["waiting"])
	return result


static func _to_room_seat_list(data):
	var result = []
	for item in data:
		result.append(_to_room_seat(item))
	return result


static func _to_outcome_or_null(data):
	if data == null:
		return null
	return _to_outcome(data)


static func _to_correspondence_summary(data):
	var result = CorrespondenceSummary.new()
	result.match_ = data["match"]
	result.game = data["game"]
	result.version = int(data["version"])
	result.revision = int(data["revision"])
	result.options = data["options"]
	result.seats = _to_room_seat_list(data["seats"])
	result.turn = _to_int_list(data["turn"])
	result.deadline = data["deadline"]
	result.started_at = data["started_at"]
	result.unrated = data["unrated"]
	result.outcome = _to_outcome_or_null(data["outcome"])
	return result


static func _to_correspondence_update_push(data):
	var result = CorrespondenceUpdatePush.new()
	result.summary = _to_correspondence_summary(data["summary"])
	result.time = int(data["time"])
	result.events = data["events"]
	return result


static func _to_friend_news_push(data):
	var result = FriendNewsPush.new()
	result.sender = _to_player(data["sender"])
	result.relation = data["relation"]
	return result


static func _to_push(data):
	match data["type"]:
		"reply":
			return _to_reply_push(data)
		"refusal":
			return _to_refusal_push(data)
		"room":
			return _to_room_push(data)
		"room_left":
			return _to_room_left_push(data)
		"rooms":
			return _to_rooms_push(data)
		"chat":
			return _to_chat_push(data)
		"invitation":
			return _to_invitation_push(data)
		"snapshot":
			return _to_snapshot_push(data)
		"update":
			return _to_update_push(data)
		"patch":
			return _to_patch_push(data)
		"probe":
			return _to_probe_push(data)
		"ack":
			return _to_ack_push(data)
		"rejected":
			return _to_rejected_push(data)
		"ended":
			return _to_ended_push(data)
		"stalled":
			return _to_stalled_push(data)
		"heartbeat":
			return _to_heartbeat_push(data)
		"large":
			return _to_large_push(data)
		"goodbye":
			return _to_goodbye_push(data)
		"queue_status":
			return _to_queue_status_push(data)
		"correspondence_update":
			return _to_correspondence_update_push(data)
		"friend_news":
			return _to_friend_news_push(data)
	return null


static func _to_room_view_or_null(data):
	if data == null:
		return null
	return _to_room_view(data)


static func _to_welcome(data):
	var result = Welcome.new()
	result.player = _to_player(data["player"])
	result.token = data["token"]
	result.room = _to_room_view_or_null(data["room"])
	return result


static func _to_game_info(data):
	var result = GameInfo.new()
	result.name = data["name"]
	result.title = data["title"]
	result.version = int(data["version"])
	result.options = data["options"]
	result.choices = data["choices"]
	result.modes = data["modes"]
	result.bots = data["bots"]
	result.maps = data["maps"]
	result.page = data["page"]
	if data.has("commands"):
		result.commands = data["commands"]
	if data.has("events"):
		result.events = data["events"]
	if data.has("view"):
		result.view = data["view"]
	if data.has("profile"):
		result.profile = data["profile"]
	if data.has("loadout_request"):
		result.loadout_request = data["loadout_request"]
	if data.has("observer_delay"):
		result.observer_delay = data["observer_delay"]
	if data.has("observers"):
		result.observers = data["observers"]
	if data.has("replays"):
		result.replays = data["replays"]
	return result


static func _to_game_info_list(data):
	var result = []
	for item in data:
		result.append(_to_game_info(item))
	return result


static func _to_online_player(data):
	var result = OnlinePlayer.new()
	result.player = _to_player(data["player"])
	result.playing = data["playing"]
	return result


static func _to_online_player_list(data):
	var result = []
	for item in data:
		result.append(_to_online_player(item))
	return result


static func _to_standing(data):
	var result = Standing.new()
	result.rank = int(data["rank"])
	result.player = _to_player(data["player"])
	result.rating = data["rating"]
	result.matches = int(data["matches"])
	return result


static func _to_standing_list(data):
	var result = []
	for item in data:
		result.append(_to_standing(item))
	return result


static func _to_past_seat(data):
	var result = PastSeat.new()
	result.name = data["name"]
	result.player = data["player"]
	result.team = _to_int_or_null(data["team"])
	result.rating_change = data["rating_change"]
	if data.has("joined"):
		result.joined = data["joined"]
	return result


static func _to_past_seat_list(data):
	var result = []
	for item in data:
		result.append(_to_past_seat(item))
	return result


static func _to_history_entry(data):
	var result = HistoryEntry.new()
	result.match_ = data["match"]
	result.game = data["game"]
	result.mode = data["mode"]
	result.ended_at = data["ended_at"]
	result.seconds = data["seconds"]
	result.seats = _to_past_seat_list(data["seats"])
	result.outcome = _to_outcome(data["outcome"])
	result.rated = data["rated"]
	if data.has("unrated"):
		result.unrated = data["unrated"]
	if data.has("part"):
		result.part = data["part"]
	if data.has("has_replay"):
		result.has_replay = data["has_replay"]
	return result


static func _to_history_entry_list(data):
	var result = []
	for item in data:
		result.append(_to_history_entry(item))
	return result


static func _to_seat(data):
	var result = Seat.new()
	result.name = data["name"]
	if data.has("bot"):
		result.bot = data["bot"]
	if data.has("team"):
		result.team = _to_int_or_null(data["team"])
	if data.has("choices"):
		result.choices = data["choices"]
	if data.has("traits"):
		result.traits = data["traits"]
	if data.has("vacant"):
		result.vacant = data["vacant"]
	if data.has("player"):
		result.player = data["player"]
	if data.has("loadout"):
		result.loadout = data["loadout"]
	return result


static func _to_seat_list(data):
	var result = []
	for item in data:
		result.append(_to_seat(item))
	return result


static func _to_replay_info(data):
	var result = ReplayInfo.new()
	result.match_ = data["match"]
	result.game = data["game"]
	result.options = data["options"]
	result.seats = _to_seat_list(data["seats"])
	result.outcome = _to_outcome(data["outcome"])
	result.ended_at = data["ended_at"]
	result.time = int(data["time"])
	result.pages = _to_int_list(data["pages"])
	if data.has("seat_views"):
		result.seat_views = int(data["seat_views"])
	if data.has("correspondence"):
		result.correspondence = data["correspondence"]
	return result


static func _to_replay_update(data):
	var result = ReplayUpdate.new()
	result.seq = int(data["seq"])
	result.time = int(data["time"])
	result.events = data["events"]
	if data.has("patch"):
		result.patch = data["patch"]
	return result


static func _to_replay_update_list(data):
	var result = []
	for item in data:
		result.append(_to_replay_update(item))
	return result


static func _to_replay_page(data):
	var result = ReplayPage.new()
	result.seq = int(data["seq"])
	result.time = int(data["time"])
	result.view = data["view"]
	result.updates = _to_replay_update_list(data["updates"])
	if data.has("version"):
		result.version = int(data["version"])
	return result


static func _to_session_info(data):
	var result = SessionInfo.new()
	result.id = data["id"]
	result.issued_at = data["issued_at"]
	result.expires_at = data["expires_at"]
	result.current = data["current"]
	return result


static func _to_session_info_list(data):
	var result = []
	for item in data:
		result.append(_to_session_info(item))
	return result


static func _to_account_info(data):
	var result = AccountInfo.new()
	result.player = _to_player(data["player"])
	result.guest = data["guest"]
	if data.has("has_password"):
		result.has_password = data["has_password"]
	if data.has("issuer"):
		result.issuer = data["issuer"]
	if data.has("subject"):
		result.subject = data["subject"]
	if data.has("sessions"):
		result.sessions = _to_session_info_list(data["sessions"])
	return result


static func _to_past_match(data):
	var result = PastMatch.new()
	result.match_ = data["match"]
	result.game = data["game"]
	result.mode = data["mode"]
	result.ended_at = data["ended_at"]
	result.seconds = data["seconds"]
	result.seats = _to_past_seat_list(data["seats"])
	result.outcome = _to_outcome(data["outcome"])
	result.rated = data["rated"]
	if data.has("unrated"):
		result.unrated = data["unrated"]
	if data.has("part"):
		result.part = data["part"]
	return result


static func _to_past_match_list(data):
	var result = []
	for item in data:
		result.append(_to_past_match(item))
	return result


static func _to_export(data):
	var result = Export.new()
	result.data = data["data"]
	result.history = _to_past_match_list(data["history"])
	result.next = _to_int_or_null(data["next"])
	return result


static func _to_correspondence_summary_list(data):
	var result = []
	for item in data:
		result.append(_to_correspondence_summary(item))
	return result


static func _to_correspondence_snapshot(data):
	var result = CorrespondenceSnapshot.new()
	result.summary = _to_correspondence_summary(data["summary"])
	result.seats = _to_int_list(data["seats"])
	result.time = int(data["time"])
	result.acked = int(data["acked"])
	result.view = data["view"]
	if data.has("views"):
		result.views = data["views"]
	return result


static func _to_profile_info(data):
	var result = ProfileInfo.new()
	result.version = int(data["version"])
	result.profile = data["profile"]
	result.request_ = data["request"]
	return result


static func _to_contact(data):
	var result = Contact.new()
	result.player = data["player"]
	result.name = data["name"]
	result.relation = data["relation"]
	if data.has("status"):
		result.status = data["status"]
	return result


static func _to_contact_list(data):
	var result = []
	for item in data:
		result.append(_to_contact(item))
	return result
