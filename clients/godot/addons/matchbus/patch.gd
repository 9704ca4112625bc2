## Applies the binary messages of view sync. docs/protocols/patches.md describes the format.

const MAX_DEPTH = 7
const MAX_TEXT_BYTES = (2 << 20) + 64
const GZIP = 3

## What the last sound message gave: the view as UTF-8 JSON, and the message's two numbers.
var text
var acked = 0
var time = 0

var _engine
var _message
var _position = 0
var _sound = true


func _init(engine):
	_engine = engine
	text = engine.to_bytes("")


## False, with nothing changed, if the message is damaged or was made for another text.
func apply(message):
	_message = message
	_position = 0
	_sound = true
	var new_acked = _varint()
	var new_time = _varint()
	var checksum = _byte() << 24 | _byte() << 16 | _byte() << 8 | _byte()
	var new_text = _with_changed_digits(_edited())
	if not _sound or _position != message.size() or _crc32(new_text) != checksum:
		return false
	text = new_text
	acked = new_acked
	time = new_time
	return true


func _edited():
	var count = _varint()
	var edited = _engine.slice(text, 0, text.size() if count == 0 else 0)
	while count > 0 and _sound:
		count -= 1
		var head = _varint()
		var size = head >> 1
		var source = text if head & 1 else _message
		var start = _varint() if head & 1 else _position
		if start + size > source.size() or edited.size() + size > MAX_TEXT_BYTES:
			_sound = false
		elif size > 0:
			edited.append_array(_engine.slice(source, start, start + size))
			_position += 0 if head & 1 else size
	return edited


func _with_changed_digits(edited):
	var digits = []
	var at = 0
	for byte in edited:
		if byte <= 57 and byte >= 48:
			digits.append(at)
		at += 1
	var depth = _varint()
	if depth > MAX_DEPTH:
		_sound = false
		return edited
	for index in _sent((digits.size() + 1) >> 1, depth):
		var pair = _byte()
		edited[digits[2 * index]] ^= pair >> 4
		if 2 * index + 1 < digits.size():
			edited[digits[2 * index + 1]] ^= pair & 15
	return edited


## Reads the `depth` masks over `size` bytes, and returns the indexes of the bytes that follow.
func _sent(size, depth):
	if depth == 0:
		return range(size)
	var indexes = []
	for index in _sent((size + 7) >> 3, depth - 1):
		var byte = _byte()
		var bit = index << 3
		while byte != 0 and bit < size:
			if byte > 127:
				indexes.append(bit)
			byte = byte << 1 & 255
			bit += 1
	return indexes


func _varint():
	var number = 0
	for shift in range(0, 56, 7):
		var byte = _byte()
		number |= (byte & 127) << shift
		if byte < 128:
			return number
	_sound = false
	return 0


func _byte():
	if _position >= _message.size():
		_sound = false
		return 0
	_position += 1
	return _message[_position - 1]


## Godot offers no CRC-32, but gzip ends with one, and is much faster than a loop in GDScript.
func _crc32(bytes):
	if bytes.size() == 0:
		return 0
	var packed = bytes.compress(GZIP)
	var at = packed.size() - 8
	return packed[at] | packed[at + 1] << 8 | packed[at + 2] << 16 | packed[at + 3] << 24
