extends "requests.gd"
## A matchbus client. Add it as an autoload, so that it outlives each scene.
## After any drop it connects and resumes by itself. requests.gd has its requests and other signals.

signal state_changed(state)
signal player_changed(player)
## The room is null once the player has left it.
signal room_changed(room)
## Connect to the match's signals here. Its first view follows at once.
signal match_started(started)

enum State { CONNECTING, OPEN, RECONNECTING, CLOSED }

const Answer = preload("answer.gd")
const Correspondence = preload("correspondence.gd")
const JsonWriter = preload("json_writer.gd")
const Link = preload("link.gd")
const Match = preload("match.gd")
const Protocol = preload("protocol.gd")

const FINAL_REFUSALS = ["bad_token", "bad_message", "too_long", "banned", "replaced", "bad_version"]
const FINAL_VIEW_RETRY_MS = 500
const SIGN_OUTS = ["sign_out", "delete_account"]

var state = State.CLOSED
var player = null
var room = null
## The running match, or the room's last.
var current_match = null
## Store it, and give it to `connect_to_server` to resume an earlier visit.
var token = ""
## The latest round trip, in ms.
var latency = 0

var _engine
var _writer
var _urls = []
var _games = {}
var _link = null
var _followed = []
var _held_requests = []
## Each waits here, as object, name and argument, until the client's state is whole.
var _signals = []
var _attempts = 0
var _failures = 0
var _retry_at = 0
var _final_view_at = INF
var _goodbye_reason = ""


func _init():
	_engine = load("res://addons/matchbus/godot%d.gd" % Engine.get_version_info().major)
	_engine.run_while_paused(self)
	_writer = JsonWriter.new(_engine)


## `urls` is one URL, such as "ws://127.0.0.1:8081/v1/ws", or an array to be tried in turn.
func connect_to_server(urls, resume_token: String = ""):
	state = State.CLOSED  # With no signal, since a listener would take it for the end.
	close()
	if resume_token == "" and player != null:
		_set_player(null)
	_urls = [urls] if _engine.is_text(urls) else Array(urls)
	token = resume_token
	_goodbye_reason = ""
	_attempts = 0
	_retry_at = 0
	_set_state(State.CONNECTING)


## Gives a game's views and events as its classes. `types` is a script that `matchbus types` wrote.
func add_game(types):
	_games[types.GAME] = types


## Returns a correspondence.gd, which keeps the match's view current until it is closed.
func follow_correspondence(id: String):
	var followed = Correspondence.new(id, _games, _engine, _signals)
	_followed.append(followed)
	if state == State.CLOSED:
		followed.disconnect_for_good(_goodbye_reason)
	return followed


## Sends any request, and returns its answer.gd. The named methods call this.
func request(type: String, fields: Dictionary = {}):
	var answer = Answer.new(_signals)
	if fields.has("id"):  # It would replace the number that the answer is known by.
		return answer.refuse("bad_message", "A request has no field `id`.")
	var leaves = type == "leave_room" or type in SIGN_OUTS or fields.get("leave")
	var waiter = {"type": type, "answer": answer, "leaves": leaves}
	var message = fields.duplicate()
	message["type"] = type
	var json = _writer.write(message, answer)
	if json != "":
		_held_requests.append([json, waiter])
		_send_held()
	return answer


## Drops the connection for good. The player keeps their place for a while.
func close():
	_set_state(State.CLOSED)
	_drop()
	_send_held()
	if current_match != null:
		current_match.disconnect_for_good(_goodbye_reason)
	_close_followed()


func _process(_delta):
	if _link == null and state != State.CLOSED and _engine.now_ms() >= _retry_at:
		_link = Link.new(_engine, _urls[_attempts % _urls.size()])
		_attempts += 1
	if _link != null:
		_poll(_link)
	if state == State.OPEN and _engine.now_ms() >= _final_view_at:
		_ask_for_final_view()
	if current_match != null:
		current_match.flush()
	for followed in _followed.duplicate():
		if followed.closed:
			_followed.erase(followed)
		else:
			followed.poll(self)
	_emit_signals()


func _notification(what):
	if what == NOTIFICATION_PREDELETE:
		close()
		_signals.clear()  # It and the objects in it would keep each other alive.


func _poll(link):
	var messages = link.poll()
	var has_closed = link.has_closed()
	if link.just_opened():
		_resume()
	for message in messages:
		if _link != link:
			return
		if message is String:
			_receive(_engine.parse_json(message))
		elif current_match != null and not current_match.receive_patch(message):
			_drop()  # Resuming brings a snapshot.
		_emit_signals()
	if _link == link and has_closed and link.goodbye_in_close_frame() != null:
		_receive(link.goodbye_in_close_frame())
	if _link == link and (has_closed or not link.keep_alive()):
		_drop()


func _close_followed():
	for followed in _followed:
		followed.disconnect_for_good(_goodbye_reason)


## What listeners add waits for the next call, or a loop that tries again would never let it end.
func _emit_signals():
	for _each in range(_signals.size()):
		var next = _signals.pop_front()
		if next[0] is Answer:
			next[0].done = true
		next[0].emit_signal(next[1], next[2])


## Requests wait for the answer to a leave, which ends the match. A command of it that came after
## a request to join the same world again would pass for the new stay's.
func _send_held():
	while _held_requests.size() > 0 and state != State.CONNECTING:
		if state != State.OPEN:
			_held_requests.pop_front()[1].answer.refuse_disconnected(_goodbye_reason)
		elif _link.is_leaving():
			return
		else:
			_link.callv("send_request", _held_requests.pop_front())


## A request of the client's own. Its answer goes to the method `then`, with `arguments`.
func _ask(message, then, arguments = []):
	var waiter = {"type": message.type, "answer": Answer.new(_signals), "then": [then, arguments]}
	var json = _writer.write(message, waiter.answer)
	if json == "":
		callv(then, [waiter.answer] + arguments)
	else:
		_link.send_request(json, waiter)


func _resume():
	if token == "":
		_set_state(State.OPEN)
	else:
		_ask({"type": "resume", "token": token}, "_resumed")


func _drop():
	if _link != null:
		for waiter in _link.close():
			waiter.answer.refuse_disconnected(_goodbye_reason)
		_link = null
	if current_match != null:
		current_match.suspend()
	if state == State.CLOSED:
		return
	# Until it has tried every URL once, it is still connecting.
	if state != State.CONNECTING or _attempts >= _urls.size():
		_set_state(State.RECONNECTING)
	# Godot 3 starts every run with the same random numbers, so the clock spreads the retries.
	var pause = int(min(50 << int(min(_failures, 5)), 1000))
	_retry_at = _engine.now_ms() + pause + hash(str(_engine.now_ms(), token)) % pause
	_failures += 1


func _receive(data):
	var push = Protocol.read_push(data)
	if push == null:  # A newer server's.
		return
	if has_signal(push.TYPE + "_received"):
		_signals.append([self, push.TYPE + "_received", push])
	match push.TYPE:
		"reply", "refusal":
			var waiter = _link.take(push.id)
			latency = _link.latency
			if waiter != null:
				_answered(waiter, push)
				_send_held()
		"probe":
			_link.send('{"type":"caught_up"}')
		"large":
			_link.expect(push.bytes)
		"correspondence_update":
			for followed in _followed:
				followed.notice(push.summary)
		"room":
			_set_room(push.room, room != null and room.id != push.room.id)
		"room_left":
			_set_room(null, true)
		"goodbye":
			if push.retry or push.code == "idle":
				_drop()
			else:
				_goodbye_reason = push.reason
				close()
		_:
			if push.TYPE == "snapshot":
				_follow(push)
			if current_match != null:
				current_match.receive(push, _link)


func _answered(waiter, push):
	var answer = waiter.answer
	if push.TYPE == "refusal":
		answer.refuse(push.code, push.reason)
	else:
		var result = Protocol.read_result(waiter.type, push.result)
		if result is Protocol.Welcome or waiter.type in SIGN_OUTS:
			_set_player(result)
		answer.accept(result)
	if waiter.has("then"):
		callv(waiter.then[0], [answer] + waiter.then[1])


func _resumed(answer):
	if not answer.ok:
		if not answer.code in FINAL_REFUSALS:
			_drop()
			return
		_set_player(null)
		var data = {"type": "goodbye", "code": answer.code, "reason": answer.reason, "retry": false}
		_signals.append([self, "goodbye_received", Protocol.read_push(data)])
	_set_state(State.OPEN)


func _follow(snapshot):
	if current_match != null:
		# A resume repeats the end until the room has heard of it.
		if current_match.id == snapshot.match_ and (current_match.running or snapshot.final):
			return
		current_match.end(null)
	current_match = Match.new(snapshot, _games.get(snapshot.game), _engine, _signals)
	_signals.append([self, "match_started", current_match])


func _set_player(welcome):
	player = null if welcome == null else welcome.player
	token = "" if welcome == null else welcome.token
	_signals.append([self, "player_changed", player])
	if player == null:
		_close_followed()
	_set_room(null if welcome == null else welcome.room, true)


## With `missed`, a match that is not this room's will never say that it ended.
func _set_room(new_room, missed):
	if new_room != room:
		_signals.append([self, "room_changed", new_room])
	room = new_room
	if not missed or current_match == null or (room != null and room.match_ == current_match.id):
		return
	var last = null if room == null else room.last_match
	if last == null or last.match_ != current_match.id:
		current_match.end(null)
		current_match = null
	else:
		current_match.missed_outcome = last.outcome
		_ask_for_final_view()


func _ask_for_final_view():
	_final_view_at = INF
	if current_match != null and current_match.running and current_match.missed_outcome != null:
		var message = {"type": "get_final_view", "match": current_match.id}
		_ask(message, "_end_missed_match", [current_match])


func _end_missed_match(answer, missed):
	if answer.code == "unavailable":
		_final_view_at = _engine.now_ms() + FINAL_VIEW_RETRY_MS
	else:
		missed.end(null, answer.result)


func _set_state(new_state):
	if new_state == State.OPEN:
		_failures = 0
		for followed in _followed:
			followed.look_again()
	if new_state == state:
		return
	state = new_state
	_signals.append([self, "state_changed", state])
	_send_held()
