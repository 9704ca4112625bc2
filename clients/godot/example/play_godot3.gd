extends Node
## Plays Blokus against three bots, with random moves. Attach it to any node of a scene.

const Blokus = preload("blokus.gd")

export var url = "ws://127.0.0.1:8081/v1/ws"


func _ready():
	Matchbus.add_game(Blokus)
	Matchbus.connect("match_started", self, "_on_match_started")
	Matchbus.connect("room_changed", self, "_on_room_changed")
	Matchbus.connect_to_server(url)
	Matchbus.sign_in_guest("Ada")
	var table = {"bots": ["easy", "easy", "easy"], "start": true}
	var answer = yield(Matchbus.create_room(Blokus.GAME, table), "completed")
	if not answer.ok:
		print(answer.reason)


func _on_match_started(started):
	started.connect("view_changed", self, "_move_if_mine")
	started.connect("event_received", self, "_move_if_mine")
	started.connect("ended", self, "_on_ended")


## The view and both events of Blokus say whose turn it is.
func _move_if_mine(news):
	if news.turn in Matchbus.current_match.seats:
		Matchbus.current_match.play(Blokus.PlaceRandom.new())


## A match that fails at its start has no first view, so only the room tells of its end.
func _on_room_changed(room):
	if room != null and room.last_match != null and Matchbus.current_match == null:
		_on_ended(room.last_match.outcome)


func _on_ended(outcome):
	if outcome != null:
		print("ranks: ", outcome.ranks)
	get_tree().quit()
