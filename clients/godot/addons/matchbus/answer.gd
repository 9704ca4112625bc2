## What a request or a command returns. Wait for `completed`, which always comes on a later call.

signal completed(answer)

## Whether `completed` has come. It comes only once, so do not wait for it then.
var done = false
## Whether the server did it. If not, `code` and `reason` say why.
var ok = false
## A request's result, as a class of protocol.gd or an array of them.
var result = null
var code = ""
var reason = ""

var _signals


func _init(signals):
	_signals = signals


func accept(value = null):
	ok = true
	result = value
	return _complete()


func refuse(refusal_code, refusal_reason):
	code = refusal_code
	reason = refusal_reason
	return _complete()


func refuse_disconnected(why = ""):
	return refuse("disconnected", "There is no connection." if why == "" else why)


func _complete():
	_signals.append([self, "completed", self])
	return self
