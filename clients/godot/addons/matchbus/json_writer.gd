## Godot's own writer leaves control characters bare, and the server could not read those.

const MAX_MESSAGE_BYTES = 16 * 1024
## The most that the protocol adds to a command or a request.
const ENVELOPE_BYTES = 96
const MAX_DEPTH = 64
## Godot 3 cuts off the digits of a much larger number.
const MAX_FLOAT = 1e200

## The size of the last message, with its envelope.
var bytes = 0

var _engine
var _problem = ""


## What `write` gave, to be part of a later message.
class Written:
	var json

	func _init(text):
		json = text


func _init(engine):
	_engine = engine


## JSON of plain values and of generated classes. Failing that, it refuses `answer` and gives "".
func write(value, answer):
	_problem = ""
	var text = _engine.escape_surrogates(_value(value, 0))
	bytes = _engine.to_bytes(text).size() + ENVELOPE_BYTES
	if _problem != "":
		answer.refuse("bad_message", _problem)
	elif bytes > MAX_MESSAGE_BYTES:
		answer.refuse("too_long", "The message is too long.")
	else:
		return text
	return ""


func _value(value, depth):
	if depth > MAX_DEPTH or _problem != "":
		return _fail("It is nested too deeply.")
	if typeof(value) == TYPE_OBJECT and not is_instance_valid(value):
		return _fail("A freed object cannot be sent.")
	if value is Written:
		return value.json
	if value is Object and value.has_method("to_data"):
		value = value.to_data()
	if value is Dictionary:
		var pairs = ""
		for key in value:
			pairs += "," + _string(str(key)) + ":" + _value(value[key], depth + 1)
		return "{" + pairs.trim_prefix(",") + "}"
	if typeof(value) >= TYPE_ARRAY:  # The packed arrays follow it.
		var items = ""
		for item in value:
			items += "," + _value(item, depth + 1)
		return "[" + items.trim_prefix(",") + "]"
	return _scalar(value)


func _scalar(value):
	if _engine.is_text(value):
		return _string(str(value))
	if value is bool or value is int:
		return str(value).to_lower()
	if value is float and abs(value) < MAX_FLOAT:
		return ("%.15f" % value).rstrip("0").trim_suffix(".")
	if typeof(value) == TYPE_NIL:
		return "null"
	return _fail("%s cannot be sent as JSON." % [value])


func _string(text):
	var escaped = text.replace("\\", "\\\\").replace('"', '\\"')
	if escaped.strip_escapes() == escaped:
		return '"' + escaped + '"'
	var letters = ""
	for letter in escaped:
		# Godot 3 keeps a NUL within a text, but gives it as "", and `replace` cannot find it.
		var code = 0 if letter == "" else _engine.to_bytes(letter)[0]
		letters += letter if code >= 32 else "\\u%04x" % code
	return '"' + letters + '"'


func _fail(problem):
	_problem = problem if _problem == "" else _problem
	return ""
