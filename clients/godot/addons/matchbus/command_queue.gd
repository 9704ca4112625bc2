## Numbers a match's commands, and keeps each until the server has answered it.

const JsonWriter = preload("json_writer.gd")

## A burst, as after an outage, must stay under the gateway's limit on input.
const WINDOW_MS = 250
const COST_PER_WINDOW = 150
const PLAY = '{"type":"play","n":%d,"local":%d,"command":%s%s}'

## Null from a drop until the next snapshot.
var link = null

var _match_field
var _engine
var _writer
var _pending = []
var _last_number = 0
var _last_sent = 0
var _window_ends = 0
var _spent = 0


func _init(match_id, engine):
	_match_field = ',"match":"%s"' % match_id
	_engine = engine
	_writer = JsonWriter.new(engine)


func add(command, local, answer):
	var json = _writer.write(command, answer)
	if json != "":
		_last_number += 1
		var cost = 1 + (_writer.bytes >> 8)
		_pending.append(
			{"n": _last_number, "json": json, "local": local, "cost": cost, "answer": answer}
		)
		flush()


func flush():
	if link == null or _last_sent == _last_number:
		return
	if _engine.now_ms() >= _window_ends:
		_window_ends = _engine.now_ms() + WINDOW_MS
		_spent = 0
	for command in _pending:
		if command.n > _last_sent:
			if _spent + command.cost > COST_PER_WINDOW:
				return
			_spent += command.cost
			_last_sent = command.n
			var named = _match_field if command.n == 1 else ""
			link.send(PLAY % [command.n, command.local, command.json, named])


## Answers the commands that a snapshot accounts for.
func settle(snapshot):
	for rejected in snapshot.rejected:
		reject(rejected)
	for answer in _take_up_to(snapshot.forgotten):
		answer.refuse("result_unknown", "The command is done, but may have been refused.")
	acknowledge(snapshot.acked)


## If Redis lost commands that it had acknowledged, the numbers go back with it.
func send_again_after(acked, new_link):
	link = new_link
	_last_number = acked
	_last_sent = acked
	for command in _pending:
		_last_number += 1
		command.n = _last_number
	flush()


func acknowledge(number):
	for answer in _take_up_to(number):
		answer.accept()


func reject(push):
	for command in _pending:
		if command.n == push.n:
			_pending.erase(command)
			command.answer.refuse(push.code, push.reason)
			return


func take_all():
	return _take_up_to(_last_number)


func _take_up_to(number):
	var answers = []
	while _pending.size() > 0 and _pending[0].n <= number:
		answers.append(_pending.pop_front().answer)
	return answers
