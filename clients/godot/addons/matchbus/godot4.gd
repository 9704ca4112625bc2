extends RefCounted
## All that is particular to Godot 4: a few functions, and an instance for each WebSocket.

## Enough for what arrives during a long scene load.
const BUFFER_BYTES = 8 << 20
const BUFFER_PACKETS = 1 << 15

var has_opened = false
var has_closed = false
var close_code = -1
var close_reason = ""

var _peer = WebSocketPeer.new()


static func now_ms():
	return Time.get_ticks_msec()


static func run_while_paused(node):
	node.process_mode = Node.PROCESS_MODE_ALWAYS


static func parse_json(text):
	return JSON.parse_string(text)


static func is_text(value):
	return value is String or value is StringName


static func to_bytes(text):
	return text.to_utf8_buffer()


## Its strings hold whole characters.
static func escape_surrogates(json):
	return json


static func slice(bytes, start, end):
	return bytes.slice(start, end)


func open(url):
	_peer.inbound_buffer_size = BUFFER_BYTES
	_peer.max_queued_packets = BUFFER_PACKETS
	has_closed = _peer.connect_to_url(url) != OK


## The messages since the last call: a string for each text, and bytes for the others.
func poll():
	_peer.poll()
	var state = _peer.get_ready_state()
	has_opened = has_opened or state == WebSocketPeer.STATE_OPEN
	if state == WebSocketPeer.STATE_CLOSED:
		has_closed = true
		close_code = _peer.get_close_code()
		close_reason = _peer.get_close_reason()
	var messages = []
	var size = 0
	while _peer.get_available_packet_count() > 0:
		var packet = _peer.get_packet()
		size += packet.size()
		messages.append(packet.get_string_from_utf8() if _peer.was_string_packet() else packet)
	# A buffer that fills can drop messages without a sign. Resuming brings a snapshot.
	if 2 * size > BUFFER_BYTES or 2 * messages.size() > BUFFER_PACKETS:
		has_closed = true
		return []
	return messages


func send(text):
	if _peer.get_ready_state() == WebSocketPeer.STATE_OPEN and _peer.send_text(text) != OK:
		has_closed = true


func close():
	_peer.close()
