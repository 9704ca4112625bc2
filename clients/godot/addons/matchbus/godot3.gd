extends Reference
## All that is particular to Godot 3: a few functions, and an instance for each WebSocket.

const BUFFER_SETTING = "network/limits/websocket_client/max_in_buffer_kb"
## It holds one message at a time, since each is taken as it arrives.
const BUFFER_KB = 4096
const HIGH_SURROGATES = 0xd800 >> 10
const LOW_SURROGATES = 0xdc00 >> 10

var has_opened = false
var has_closed = false
var close_code = -1
var close_reason = ""

var _client
var _received = []


static func now_ms():
	return OS.get_ticks_msec()


static func run_while_paused(node):
	node.pause_mode = Node.PAUSE_MODE_PROCESS


static func parse_json(text):
	return JSON.parse(text).result


static func is_text(value):
	return value is String


static func to_bytes(text):
	return text.to_utf8()


## `to_utf8` encodes each half of a pair by itself, which the server cannot read.
static func escape_surrogates(json):
	if json.to_utf8().size() == json.length():
		return json
	var escaped = ""
	var at = 0
	while at < json.length():
		var code = json.ord_at(at)
		var next = json.ord_at(at + 1) if at + 1 < json.length() else 0
		if code >> 10 == HIGH_SURROGATES and next >> 10 == LOW_SURROGATES:
			escaped += "\\u%04x\\u%04x" % [code, next]
			at += 1
		else:
			escaped += "\\ufffd" if code >> 10 in [HIGH_SURROGATES, LOW_SURROGATES] else json[at]
		at += 1
	return escaped


static func slice(bytes, start, end):
	return bytes.subarray(start, end - 1) if end > start else PoolByteArray()


func open(url):
	# A new client reads its buffer's size from the project's settings.
	var setting = ProjectSettings.get_setting(BUFFER_SETTING)
	ProjectSettings.set_setting(BUFFER_SETTING, BUFFER_KB)
	_client = WebSocketClient.new()
	ProjectSettings.set_setting(BUFFER_SETTING, setting)
	_client.connect("connection_established", self, "_on_opened")
	_client.connect("data_received", self, "_on_data")
	_client.connect("server_close_request", self, "_on_close_frame")
	_client.connect("connection_closed", self, "_on_closed")
	_client.connect("connection_error", self, "_on_closed")
	has_closed = _client.connect_to_url(url) != OK


## The messages since the last call: a string for each text, and bytes for the others.
func poll():
	_client.poll()
	var messages = _received
	_received = []
	return messages


func send(text):
	if has_opened and not has_closed:
		has_closed = _client.get_peer(1).put_packet(text.to_utf8()) != OK
		_client.poll()  # Otherwise it would leave a frame later.


func close():
	_client.disconnect_from_host()


func _on_opened(_protocol):
	has_opened = true
	# On a wrong path, the gateway answers only text.
	_client.get_peer(1).set_write_mode(WebSocketPeer.WRITE_MODE_TEXT)


func _on_data():
	var peer = _client.get_peer(1)
	var packet = peer.get_packet()
	_received.append(packet.get_string_from_utf8() if peer.was_string_packet() else packet)


func _on_close_frame(code, reason):
	close_code = code
	close_reason = reason
	has_closed = true


func _on_closed(_was_clean = false):
	has_closed = true
