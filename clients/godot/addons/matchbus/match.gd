## A match as one client follows it. The client's `match_started` gives it.

## Replace all state with the view. It comes first, after any gap, and with each patch.
signal view_changed(view)
## The next event after the view, with none missing and none repeated.
signal event_received(event)
signal live_changed(live)
## The outcome is null if the player left first, or the client closed.
signal ended(outcome)

const Answer = preload("answer.gd")
const CommandQueue = preload("command_queue.gd")
const Patch = preload("patch.gd")

var id = ""
var game = ""
## The game's version, which a migration raises.
var version = 0
## This connection's seats. An observer has none.
var seats = []
## The latest view of the first seat, or an observer's.
var view = null
## The latest view of each of `seats`.
var views = []
## The match time, in ms, of the latest view or event.
var time = 0
var running = true
## False from a drop until the next view, while the match stands still, and after its end.
var live = false
var outcome = null
## Of an end during a drop, while its final view is awaited.
var missed_outcome = null

var _engine
var _signals
var _types
var _commands
var _patch


func _init(snapshot, types, engine, signals):
	id = snapshot.match_
	game = snapshot.game
	_types = types
	_engine = engine
	_signals = signals
	_commands = CommandQueue.new(id, engine)


## Sends a command for seat `seats[local]`, which applies exactly once whatever drops meanwhile.
## It is a dictionary or one of the game's generated classes. The answer comes once it is journaled.
func play(command, local: int = 0):
	var answer = Answer.new(_signals)
	if not running:
		_refuse_as_over(answer)
	elif local < 0 or local >= max(1, seats.size()):
		answer.refuse("bad_message", "`local` is no index into `seats`.")
	else:
		_commands.add(command, local, answer)
	return answer


# The client calls the rest.


func flush():
	_commands.flush()


func suspend():
	_commands.link = null
	_set_live(false)


func receive(push, link):
	if not running:
		return
	match push.TYPE:
		"update":
			time = push.time
			for data in push.events:
				var event = data if _types == null else _types.read_event(data)
				if event != null:  # A later version of the game may have added it.
					_signals.append([self, "event_received", event])
			_set_live(true)
		"snapshot":
			_show_snapshot(push)
			_commands.send_again_after(push.acked, link)
			_set_live(true)
		"ack":
			_commands.acknowledge(push.n)
		"rejected":
			_commands.reject(push)
		"stalled":
			_set_live(false)
		"ended":
			if push.match_ == id:
				end(push.outcome)


## False if the patch is damaged.
func receive_patch(message):
	if not running:
		return true
	if not _patch.apply(message):
		return false
	var data = _engine.parse_json(_patch.text.get_string_from_utf8())
	_show(data if seats.size() > 1 else [data], _patch.time)
	_commands.acknowledge(_patch.acked)
	_set_live(true)
	return true


func end(final_outcome, last_snapshot = null):
	if not running:
		return
	if last_snapshot != null:
		_show_snapshot(last_snapshot)
	running = false
	outcome = missed_outcome if final_outcome == null else final_outcome
	suspend()
	for answer in _commands.take_all():
		_refuse_as_over(answer)
	_signals.append([self, "ended", outcome])


func disconnect_for_good(reason):
	for answer in _commands.take_all():
		answer.refuse_disconnected(reason)
	end(null)


func _show_snapshot(snapshot):
	seats = snapshot.seats
	version = snapshot.version
	_patch = Patch.new(_engine)
	_show(snapshot.views if snapshot.views.size() > 0 else [snapshot.view], snapshot.time)
	_commands.settle(snapshot)


func _show(each, at):
	views = []
	for data in each:
		views.append(data if _types == null else _types.read_view(data))
	view = views[0]
	while views.size() < seats.size():
		views.append(view)
	views.resize(seats.size())
	time = at
	_signals.append([self, "view_changed", view])


func _set_live(value):
	if value != live:
		live = value
		_signals.append([self, "live_changed", live])


func _refuse_as_over(answer):
	answer.refuse("match_over", "The match is over.")
