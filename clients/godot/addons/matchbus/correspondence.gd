## Follows one correspondence match until `close()`. The client's `follow_correspondence` gives it.

## Gives the first view, and the view after each change to the match.
signal view_changed(view)
## The match cannot be read, as when there is none with this id. It is then closed.
signal failed(answer)

const Answer = preload("answer.gd")
const JsonWriter = preload("json_writer.gd")

## A push can be lost, and an observer gets none.
const LOOK_MS = 20000
const RETRY_MS = 1000
const PASSING_REFUSALS = ["disconnected", "unavailable", "timeout"]

var id = ""
## Null until the first view.
var summary = null
## This player's seats. An observer has none.
var seats = []
## The view of the first seat, or an observer's. It is null if there is none to show.
var view = null
## The view of each of `seats`.
var views = []
var closed = false

var _engine
var _games
var _signals
var _acked = 0
## Each has its request's `type` and `fields`, the caller's `answer`, and the server's `reply`.
var _moves = []
var _looking = null
var _look_at = 0
var _retry_at = 0
var _goodbye_reason = ""


func _init(match_id, games, engine, signals):
	id = match_id
	_games = games
	_engine = engine
	_signals = signals


func is_my_turn():
	for seat in seats:
		if seat in summary.turn:
			return true
	return false


## Applies exactly once whatever drops meanwhile. The answer comes once the view shows it.
func play(command, local: int = 0):
	var answer = Answer.new(_signals)
	var json = JsonWriter.new(_engine).write(command, answer)
	if json == "":
		return answer
	var fields = {"command": JsonWriter.Written.new(json), "local": local}
	return _add("play_correspondence", fields, answer)


## Gives up the player's seats for good.
func leave():
	return _add("leave_correspondence", {}, Answer.new(_signals))


## Stops following. The player keeps their seats.
func close():
	_stop(Answer.new(_signals).refuse_disconnected(_goodbye_reason))


# The client calls the next four.


func disconnect_for_good(reason):
	_goodbye_reason = reason
	close()


func notice(news):
	if news.match_ == id and (summary == null or news.revision > summary.revision):
		look_again()


func look_again():
	_look_at = 0


func poll(client):
	var reply = _looking if _looking != null or _moves.size() == 0 else _moves[0].reply
	if reply != null:
		if reply.done:
			_answered(client, reply)
	elif client.state == client.State.OPEN and _engine.now_ms() >= _retry_at:
		if _engine.now_ms() >= _look_at:
			_look(client)
		elif _moves.size() > 0:
			_send(client, _moves[0])


func _add(type, fields, answer):
	if closed:
		return answer.refuse_disconnected(_goodbye_reason)
	fields["match"] = id
	_moves.append({"type": type, "fields": fields, "answer": answer, "reply": null})
	return answer


func _look(client):
	_look_at = _engine.now_ms() + LOOK_MS
	_looking = client.get_correspondence(id)


func _send(client, move):
	# A command that is sent again keeps its number, so that it applies once.
	if move.fields.has("command") and not move.fields.has("n"):
		move.fields["n"] = _acked + 1
	move["reply"] = client.request(move.type, move.fields)


func _answered(client, reply):
	var was_look = reply == _looking
	_looking = null
	if reply.code in PASSING_REFUSALS:
		_retry_at = _engine.now_ms() + RETRY_MS
		look_again()
		if _moves.size() > 0:
			_moves[0]["reply"] = null
	elif not was_look:
		_look(client)
	elif not reply.ok:
		_signals.append([self, "failed", reply])
		_stop(reply)
	else:
		_show(reply.result)
		if _moves.size() > 0 and _moves[0].reply != null:
			_finish(_moves.pop_front(), reply)


func _show(snapshot):
	var is_news = summary == null or snapshot.summary.revision != summary.revision
	summary = snapshot.summary
	seats = snapshot.seats
	_acked = snapshot.acked
	if summary.outcome != null:
		_look_at = INF
	if is_news:
		view = _read(snapshot.views[0] if snapshot.views.size() > 0 else snapshot.view)
		views = []
		for local in range(seats.size()):
			views.append(_read(snapshot.views[local]) if snapshot.views.size() > 0 else view)
		_signals.append([self, "view_changed", view])


func _read(data):
	var types = _games.get(summary.game)
	return data if data == null or types == null else types.read_view(data)


func _stop(refusal):
	closed = true
	while _moves.size() > 0:
		_finish(_moves.pop_front(), refusal)


## `refusal` stands for the server's reply to a move that has none.
func _finish(move, refusal):
	var reply = move.reply
	if reply == null or not (reply.ok or reply.code != ""):  # `done` waits for the signal.
		reply = refusal
	if reply.ok:
		move.answer.accept()
	else:
		move.answer.refuse(reply.code, reply.reason)
