## One socket's life: its requests, and the pings that find out when it has died.

const PING_MS = 2000
const UNANSWERED_PINGS = 5
## What 32 kbit/s carries between two pings.
const BYTES_PER_PING = 8000.0
const NORMAL_CLOSE = 1000

## The latest round trip, in ms.
var latency = 0

var _engine
var _socket
var _polled = []
var _waiting = {}
var _last_id = 0
var _leave_id = 0
var _announced = false
var _pinged_at
## Counts pings and not time, so that a stall of the game is not taken for silence.
var _silence = 0


func _init(engine, url):
	_engine = engine
	_socket = engine.new()
	_socket.open(url)
	_pinged_at = engine.now_ms()


func poll():
	var messages = _socket.poll()
	if messages.size() > 0:
		_silence = 0
	_polled = messages
	return messages


## Allows the next message the time that its size may need, unless it has come already.
func expect(bytes):
	if _polled.back() is String and _polled.back().begins_with('{"type":"large"'):
		_silence = -int(bytes / BYTES_PER_PING)


## True once, when the socket has connected.
func just_opened():
	var opened = _socket.has_opened and not _announced
	_announced = _socket.has_opened
	if opened:
		_silence = 0
	return opened


func has_closed():
	return _socket.has_closed


## Godot 4 drops a `goodbye` that arrives with the close frame, but that frame repeats its code.
func goodbye_in_close_frame():
	if _socket.close_reason == "" or _socket.close_code != NORMAL_CLOSE:
		return null
	var reason = "The server closed the connection: %s." % _socket.close_reason
	return {"type": "goodbye", "code": _socket.close_reason, "reason": reason, "retry": false}


func send(text):
	_socket.send(text)


## `json` is an object that lacks only its id. `take` gives `waiter` back.
func send_request(json, waiter):
	_last_id += 1
	_waiting[_last_id] = waiter
	if waiter.get("leaves"):
		_leave_id = _last_id
	send('{"id":%d,%s' % [_last_id, json.trim_prefix("{")])


func is_leaving():
	return _waiting.has(_leave_id)


func take(id):
	if id == 0:
		latency = _engine.now_ms() - _pinged_at
	var waiter = _waiting.get(id)
	_waiting.erase(id)
	return waiter


## Pings if it is time to. False once the gateway has been silent for too long.
func keep_alive():
	if _engine.now_ms() - _pinged_at >= PING_MS:
		_pinged_at = _engine.now_ms()
		_silence += 1
		if _announced:
			send('{"type":"ping"}')
	return _silence <= UNANSWERED_PINGS


## Returns the waiters that got no answer.
func close():
	_socket.close()
	return _waiting.values()
