extends Node
## What test_slips.py does with the Godot add-on.

var _url = OS.get_environment("URL")


func _ready():
	yield(call(OS.get_environment("SLIP")), "completed")
	get_tree().call_deferred("quit")


func _say(what):
	print("> ", what)


func _say_answer(answer):
	yield(answer, "completed")
	_say("ok" if answer.ok else "%s: %s" % [answer.code, answer.reason])


func _begin(client = Matchbus):
	client.connect_to_server(_url)
	client.sign_in_guest("Ada")
	client.create_room("tally", {"start": true})
	return yield(client, "match_started")


func unreadable():
	var started = yield(_begin(), "completed")
	var target = Node.new()
	var command = {"type": "add", "target": target}
	target.free()
	yield(_say_answer(started.play(command)), "completed")
	yield(_say_answer(Matchbus.add_friend({"id": Matchbus.player.id})), "completed")
	var text = char(0xde42) + "é" + char(0xd83d) + char(0xde42) + char(0xd83d)
	yield(_say_answer(Matchbus.say(text)), "completed")
	var whispered = started.play({"type": "whisper", "text": text})
	_say(yield(started, "event_received").what)
	yield(_say_answer(whispered), "completed")


func sign_in_twice():
	Matchbus.connect_to_server(_url)
	yield(_say_answer(Matchbus.sign_in_guest("Ada")), "completed")
	yield(_say_answer(Matchbus.sign_in_guest("Ada")), "completed")


func move_by_post():
	Matchbus.connect_to_server(_url)
	Matchbus.sign_in_guest("Ada")
	var followed = Matchbus.follow_correspondence("any")
	yield(_say_answer(followed.leave()), "completed")
	yield(_say_answer(followed.leave()), "completed")
	yield(_say_answer(Matchbus.follow_correspondence("any").leave()), "completed")


func long_token():
	Matchbus.connect_to_server(_url, "x".repeat(1500))
	yield(_say_answer(Matchbus.sign_in_guest("Ada")), "completed")


func retry():
	Matchbus.connect_to_server(_url)
	yield(Matchbus.sign_in_guest("Ada"), "completed")
	var frame = Engine.get_idle_frames()
	while Engine.get_idle_frames() == frame:
		var answer = Matchbus.sign_in_guest("Ada")
		if not answer.done:
			yield(answer, "completed")
	_say("a frame between the tries")


func connect_twice():
	Matchbus.connect("state_changed", self, "_connect_if_closed")
	Matchbus.connect_to_server(_url)
	var first = Matchbus.sign_in_guest("Ada")
	Matchbus.connect_to_server(_url)
	var second = Matchbus.sign_in_guest("Ada")
	yield(_say_answer(first), "completed")
	yield(_say_answer(second), "completed")


func _connect_if_closed(state):
	if state == Matchbus.State.CLOSED:
		Matchbus.connect_to_server(_url)


func split_urls():
	Matchbus.connect_to_server(_url.split(","))
	yield(_say_answer(Matchbus.sign_in_guest("Ada")), "completed")


class Part:
	var value = ""

	func to_data():
		return value


func _begin_by_post(player):
	Matchbus.connect_to_server(_url)
	Matchbus.sign_in(player, "long enough", {"register": true})
	yield(Matchbus.create_room("postal", {"bots": ["easy"], "start": true}), "completed")
	var followed = Matchbus.follow_correspondence(Matchbus.room.correspondence)
	while not followed.is_my_turn():
		yield(followed, "view_changed")
	return followed


func close_after_a_reply():
	var followed = yield(_begin_by_post("Godot in a hurry"), "completed")
	var moved = followed.play({"type": "count"})
	var move = followed._moves[0]
	while move.reply == null or not move.reply.ok:
		# The client refuses this itself, so its signal is always ahead of the reply's.
		yield(Matchbus.request("ping", {"id": 0}), "completed")
	Matchbus.close()
	yield(_say_answer(moved), "completed")


func changed_move():
	var followed = yield(_begin_by_post("Godot by post"), "completed")
	var part = Part.new()
	var moved = followed.play({"type": "count", "trouble": part})
	part.value = "changed"
	yield(_say_answer(moved), "completed")
	yield(_say_answer(followed.play(self)), "completed")


func late_wait():
	Matchbus.connect_to_server(_url)
	var accepted = Matchbus.sign_in_guest("Ada")
	var refused = Matchbus.join_room("nowhere")
	_say([accepted.done, refused.done])
	yield(Matchbus.ping(), "completed")
	_say([accepted.done, refused.done])


func free_the_client():
	var client = Matchbus.get_script().new()
	add_child(client)
	var started = yield(_begin(client), "completed")
	yield(get_tree(), "idle_frame")
	var unanswered = started.play({"type": "add"})
	client.free()
	_say([started.live, started.running, unanswered.code])


func leave_in_a_handler():
	var client = Matchbus.get_script().new()
	add_child(client)
	var first = yield(_begin(client), "completed")
	first.connect("ended", self, "_say_ended")
	first.play({"type": "add"})
	yield(first, "event_received")
	client.connect_to_server(_url, client.token)
	var second = yield(client, "match_started")
	second.connect("ended", self, "_say_ended")
	second.play({"type": "add"})
	_say(yield(second, "event_received").total)
	client.close()
	client.queue_free()
	yield(client, "tree_exited")


func _say_ended(_outcome):
	_say("ended")
